"""How trials are scored and sorted into groups. Every analysis starts here."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logatome.analysis.codes import Codes, number
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.trials import (
    HUMAN,
    HUMANS,
    MACHINE,
    NEVER_NULL,
    as_trials,
    has_types,
    is_filled,
    without_left_out,
)

Floats = NDArray[np.float64]
Columns = str | Sequence[str]

Frame = pl.DataFrame | Any
"""A Polars or a pandas data frame."""

CORE = (
    *NEVER_NULL,
    "listener",
    "file",
    "talker",
    "level",
    "stimulus",
    "draw",
    "prediction",
    "track",
    "session",  # with `trial`, the order by which tracks are recognised
    "trial",
    "words_sampled",
    "tally_listener_sd",
)
"""The columns that most analyses read. They copy rows, and the others would double the memory."""

_MANY_ROWS = 10_000

_MARKS = ("faulty", "excluded_because")

STIMULUS = ("file", "word", "condition", "level")
"""The columns that say which stimulus a trial played."""

SCORED = (
    *STIMULUS,
    *("kind", "listener", "talker", "response", "alternatives", "count", "draw"),
    *("words_sampled", "tally_listener_sd"),
)
"""The columns from which an accuracy and its interval follow."""

IS_HUMAN = pl.col("kind") == HUMAN
CORRECT = pl.col("response") == pl.col("word")
REJECTED = pl.col("response") == REJECTION
CREDITED = pl.when(REJECTED).then(1 / pl.col("alternatives")).otherwise(CORRECT.cast(pl.Float64))
"""The score of a trial in gaps and curves: a rejection counts as a guess among n, so as 1/n."""

IS_PREDICTION = pl.coalesce(pl.col("^prediction$"), False)

SIDE = (
    pl.when(IS_HUMAN).then(pl.lit(HUMANS)).otherwise(pl.col("listener").fill_null(MACHINE))
).alias("side")
"""A machine's name, or `humans` for all people pooled."""


def trial_table(
    trials: Frame, *, needs: Iterable[str] = CORE, every_row: bool = False
) -> pl.DataFrame:
    """The complete trial table of a user's data frame. Every analysis starts with this call.

    The trials of faulty recordings and of excluded listeners are dropped, unless `every_row` is
    set. A Polars frame that has the columns in `needs` already, `coded` or not, is otherwise
    returned as it is.
    """
    is_ready = (
        isinstance(trials, pl.DataFrame)
        and has_types(trials, [*needs, *(name for name in _MARKS if name in trials)])
        and is_filled(trials)
    )
    trials = trials if is_ready else as_trials(trials)
    return trials if every_row else without_left_out(trials)


def sides(trials: Frame) -> list[str]:
    """The names of the sides that have trials. A side is one machine, or all people pooled.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.

    Returns
    -------
    list of str
        `humans` if there are any people, then the machines in the order of the table.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.sides(trials)
    ['humans', 'machine-a', 'machine-b', 'predictor']
    """
    names = trial_table(trials).select(SIDE.unique(maintain_order=True)).to_series()
    return sorted(names, key=lambda name: name != HUMANS)


def predictors(trials: pl.DataFrame) -> list[str]:
    """The names of the machines that predict people's results, and so are no recognisers."""
    return sides(trials.filter(IS_PREDICTION))


def of_side(trials: Frame, side: str) -> pl.DataFrame:
    """The trials of one machine, or of all people.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    side
        A machine's name, or `humans`.

    Returns
    -------
    polars.DataFrame
        A complete trial table, which is empty if that side has no trials.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.of_side(trials, "humans")["listener"].n_unique()
    4
    """
    return trial_table(trials).filter(SIDE.eq(side))


def one_side(trials: pl.DataFrame, what: str) -> pl.DataFrame:
    """The rows with a count above 0. Raises an error, naming the analysis `what`, unless they are
    all people's or all one machine's."""
    rows = trials.filter(pl.col("count") > 0)
    if len(names := sides(rows)) > 1:
        raise LogatomeError(
            f"{what} is of one side, but these trials are of {some_of(names)}. "
            "Choose one with of_side(trials, name)."
        )
    return rows


def distinct(trials: pl.DataFrame, column: str) -> list[Any]:
    """The values of a column, as they first appear. Unlike `trials[column]`, this does not make the
    table write out a constant column and keep it."""
    return trials.select(pl.col(column).unique(maintain_order=True)).to_series().to_list()


def count_names(trials: pl.DataFrame, column: str) -> int:
    """How many different names a column has. A missing name is none."""
    return int(trials.select(pl.col(column).unique(maintain_order=True).count()).item())


def column_names(trials: pl.DataFrame, by: Columns) -> list[str]:
    """`by` as a list of column names. Raises an error for one that the table lacks."""
    names = list(dict.fromkeys([by] if isinstance(by, str) else by))
    for name in names:
        if name not in trials.columns:
            hint = did_you_mean(name, trials.columns)
            raise LogatomeError(f'The trials have no column "{name}".{hint}')
    return names


def values(rows: pl.DataFrame, expression: str | pl.Expr) -> Floats:
    """The value of a column or an expression in each row, as an array of floats."""
    return rows.select(expression).to_series().cast(pl.Float64).to_numpy()


def compact_values(rows: pl.DataFrame, expression: pl.Expr) -> Floats:
    """As `values`, for what is never missing and often the same in every row. It then takes no
    memory."""
    found = rows.select(expression)
    least, most = found.select(least=pl.first().min(), most=pl.first().max()).row(0)
    if least is not None and least == most:
        return np.broadcast_to(float(least), len(rows))
    return values(found, pl.first())


def sums(codes: Codes, amounts: np.ndarray | None, size: int = 0) -> Floats:
    """Add up `amounts` by their integer `codes`, or with None count those. The result has at least
    `size` sums."""
    if amounts is None or len(codes) < _MANY_ROWS:
        return np.bincount(codes, amounts, size).astype(float, copy=False)
    # `bincount` would copy both arrays unless they are writable, which those of Polars are not.
    totals = np.zeros(max(size, int(codes.max()) + 1))
    np.add.at(totals, codes, amounts.astype(float, copy=False))
    return totals


def ratio(above: Floats, below: Floats) -> Floats:
    """`above / below`, and 0 where `below` is 0. A reported number must be undefined there
    instead."""
    if np.count_nonzero(below) == np.size(below):
        return above / below
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below != 0)


def in_order(table: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Sort a result by the columns `by`: people first, numbers rising with quiet last, and names as
    they first appear."""
    if not by or table.is_empty():
        return table
    keys: list[pl.Expr] = []
    for name in by:
        if name == "side":
            keys.append(pl.col(name) != HUMANS)
        by_appearance = pl.lit(pl.Series(number(table, [name])[0]))
        keys.append(pl.col(name) if table.schema[name].is_numeric() else by_appearance)
    return table.sort([key.alias(str(i)) for i, key in enumerate(keys)], nulls_last=True)


def blank(table: pl.DataFrame, columns: Sequence[str], *cases: tuple[pl.Expr, str]) -> pl.DataFrame:
    """Mark results as undefined. Each case is a test of a row and a reason: where one holds,
    `columns` are emptied and the new column `undefined` gets the reason."""
    reason = pl.coalesce(pl.when(holds).then(pl.lit(why)) for holds, why in cases)
    return table.with_columns(undefined=reason).with_columns(
        pl.when(pl.col("undefined").is_null()).then(pl.col(name)).alias(name) for name in columns
    )


def renamed(table: pl.DataFrame, **old_names: str) -> pl.DataFrame:
    """Rename columns, given as `new="old"`. A user's column with a new name gets `_group` added."""
    clashes = {name: f"{name}_group" for name in old_names if name in table.columns}
    return table.rename(clashes).rename({old: new for new, old in old_names.items()})
