"""Confusion matrices over target phones, from trials or from a matrix that is given as such."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from logatome.analysis.codes import Codes, encode, number
from logatome.analysis.estimate import Estimate
from logatome.analysis.groups import Floats, Frame, one_side, ratio, sums, trial_table
from logatome.analysis.rates import Rate
from logatome.analysis.sampling import Sample
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, some_of
from logatome.trials import as_polars, complete

RowNames = Sequence[object] | None

ONLY_SCORES = "the trials say only whether each answer was right"
"""Why there are no confusions where errors have the response `WRONG`."""

UNLIKE_SETS = "the closed sets differ in their targets, and would count as information"
"""Why a matrix that pools the sets of a rhyme test has no transmitted information."""


@dataclass(frozen=True, eq=False)
class MatrixTrials:
    """The trials behind a confusion matrix, with the matrix row and column of each."""

    sample: Sample
    row: Codes
    column: Codes


@dataclass(frozen=True, eq=False)
class Confusions:
    """A confusion matrix: how often each response was given to each spoken phone or word.

    Attributes
    ----------
    spoken
        The names of the rows.
    responses
        The names of the columns. They start with `spoken`, so right answers lie on the diagonal.
        Responses that were never spoken follow, and the rejection `*` is last if there was one.
    cells
        An array of counts, or of per cent where `trials` is None.

    Examples
    --------
    >>> counts = [[9, 1, 0], [2, 8, 0], [0, 0, 10]]
    >>> logatome.matrix_confusions(counts).shares[0].tolist()
    [0.9, 0.1, 0.0]
    """

    spoken: tuple[str, ...]
    responses: tuple[str, ...]
    cells: Floats
    source: MatrixTrials | None = field(default=None, repr=False)

    @property
    def trials(self) -> int | None:
        """The number of trials in the matrix, or None for a matrix in per cent."""
        return None if self.source is None else round(self.cells.sum())

    @cached_property
    def pools_unlike_sets(self) -> bool:
        """Whether no trial offered all the spoken phones, as in a pooled rhyme test."""
        if self.source is None:
            return False
        offered = pl.max("alternatives") < pl.col("target").unique().len()
        return bool(self.source.sample.rows.select(offered).item())

    @cached_property
    def shares(self) -> Floats:
        """The cells as shares of their rows, from 0 to 1."""
        return ratio(self.cells, self.cells.sum(axis=1, keepdims=True))

    def table(self, *, per_cent: bool = False) -> pl.DataFrame:
        """The matrix as a frame whose first column names what was spoken."""
        counted = self.source is not None and not per_cent
        cells = np.rint(self.cells).astype(np.int64) if counted else 100 * self.shares
        corner = "spoken" if "spoken" not in self.responses else "spoken \\ response"
        return pl.DataFrame({corner: self.spoken} | dict(zip(self.responses, cells.T, strict=True)))

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def accuracy(self) -> Estimate:
        """The share of all responses that are right: the diagonal over all cells."""
        return self._rate(np.ones(len(self.spoken)))

    def mean_of_rows(self) -> Estimate:
        """The mean of the rows' accuracies, which is Meyer's "total accuracy" of a feature."""
        totals = self.cells.sum(axis=1)
        return self._rate(totals.mean() / totals)

    def _rate(self, row_weights: Floats) -> Estimate:
        value = row_weights @ self.cells.diagonal() / (row_weights @ self.cells.sum(axis=1))
        if (source := self.source) is None:
            return Estimate(float(value))
        right = (source.row == source.column).astype(float)
        low, high = Rate.of(source.sample, right, row_weights[source.row]).interval()
        return Estimate(float(value), float(low[0]), float(high[0]))

    def cell_intervals(self) -> pl.DataFrame:
        """Each cell that is not empty: `spoken`, `response`, `count`, `trials` of its row, `share`,
        `ci_low` and `ci_high`. A matrix in per cent has only shares."""
        row, column = np.nonzero(self.cells)
        limits = np.full((2, *self.cells.shape), np.nan)
        if (source := self.source) is not None:
            by_row = Sample(source.sample.rows.with_columns(_row=source.row), ["_row"])
            order = by_row.table()["_row"].to_numpy()
            for response in np.unique(column):
                chosen = (source.column == response).astype(float)
                limits[:, order, response] = Rate.of(by_row, chosen).interval()
        counts = self.cells if source else np.full_like(self.cells, np.nan)
        table = pl.DataFrame(
            {
                "spoken": np.array(self.spoken)[row],
                "response": np.array(self.responses)[column],
                "count": counts[row, column],
                "trials": counts.sum(axis=1)[row],
                "share": self.shares[row, column],
                "ci_low": limits[0, row, column],
                "ci_high": limits[1, row, column],
            }
        )
        return table.fill_nan(None).cast({"count": pl.Int64, "trials": pl.Int64})

    def merged(self, class_of: Callable[[str], str]) -> "Confusions":
        """The matrix of classes of phones, such as voiced and unvoiced. Rejections stay apart."""
        classes = [name if name == REJECTION else class_of(name) for name in self.responses]
        spoken = tuple(dict.fromkeys(classes[: len(self.spoken)]))
        responses = tuple(dict.fromkeys(classes))
        index = np.array([responses.index(name) for name in classes])
        cells = np.zeros((len(spoken), len(responses)))
        np.add.at(cells, (index[: len(self.spoken), None], index), self.cells)
        source = self.source and replace(
            self.source, row=index[self.source.row], column=index[self.source.column]
        )
        return Confusions(spoken, responses, cells, source)


def _labels(
    spoken: Iterable[str], answered: Iterable[str], order: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    rank = {name: place for place, name in enumerate(dict.fromkeys(order))}

    def key(name: str) -> tuple[bool, int, int, str]:
        return name == REJECTION, rank.get(name, len(rank)), len(name) * name.isdigit(), name

    rows = tuple(sorted(spoken, key=key))
    return rows, rows + tuple(sorted(set(answered) - set(rows), key=key))


def confusions(trials: Frame, *, order: Sequence[str] = ()) -> Confusions:
    """The confusion matrix of one side's trials: how often each target phone got each response.

    Words without a target phone stand for themselves. The closed sets must have the same targets,
    as those of one of `target_pools` do.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    order
        The phones in the order of the rows. Any others follow alphabetically.

    Returns
    -------
    Confusions
        The counts, with the trials behind them.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> matrix = logatome.confusions(logatome.of_side(trials, "humans"), order=list("ptkbdg"))
    >>> matrix.spoken, matrix.trials
    (('p', 't', 'k', 'b', 'd', 'g'), 864)
    """
    trials = trial_table(trials)
    rows = one_side(trials, "A confusion matrix")
    if rows.is_empty():
        raise LogatomeError("There are no trials to make a confusion matrix of.")
    check_one_pool(rows)
    (row, targets), (column, answers) = encode(rows["target"]), encode(rows["response_target"])
    spoken, responses = _labels(targets, answers, order)
    row, column = (
        names.cast(pl.Enum(responses)).to_physical().to_numpy().astype(np.intp)[codes]
        for codes, names in ((row, targets), (column, answers))
    )
    sample, shape = Sample(rows), (len(spoken), len(responses))
    cells = sums(row * shape[1] + column, sample.count, shape[0] * shape[1])
    return Confusions(spoken, responses, cells.reshape(shape), MatrixTrials(sample, row, column))


def _has_named_rows(matrix: Any) -> bool:
    """Whether this is a pandas frame whose index names the rows, as that of `crosstab` does."""
    if not hasattr(matrix, "iloc") or matrix.ndim != 2:
        return False
    is_numbered = matrix.index.name is None and list(matrix.index) == list(range(len(matrix)))
    return not is_numbered or list(matrix.columns) == list(range(matrix.shape[1]))


def _labelled_cells(matrix: Any, labels: RowNames) -> tuple[list[str], list[str], Floats]:
    """The names of the rows, those of the columns, and the cells of an array or a data frame."""
    rows: Iterable[object] | None = labels
    columns = rows
    if _has_named_rows(matrix):
        rows, columns, matrix = matrix.index, matrix.columns, matrix.fillna(0)
    elif hasattr(matrix, "columns"):
        frame = as_polars(matrix)
        rows, columns, matrix = frame.to_series(), frame.columns[1:], frame[:, 1:].fill_null(0)
        if set(columns).isdisjoint(map(str, rows)):
            raise LogatomeError(
                "The first column of a matrix must name its rows, as its header does."
            )
    try:
        cells = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise LogatomeError(f"The cells of a confusion matrix must be numbers: {error}") from None
    if cells.ndim != 2:
        raise LogatomeError(f"A confusion matrix has two dimensions, but this has {cells.ndim}.")
    if rows is None or columns is None:
        rows, columns = range(cells.shape[0]), range(cells.shape[1])
    elif labels is not None and len(set(labels)) != cells.shape[1]:
        raise LogatomeError(
            f"labels must give each of the matrix's {cells.shape[1]} columns a name of its own."
        )
    if len(spoken := [str(name) for name in rows]) < len(cells):
        raise LogatomeError("The matrix has more rows than there are labels.")
    return spoken, [str(name) for name in columns], cells


def as_confusions(matrix: Any, labels: RowNames = None) -> Confusions:
    """The confusion matrix of whatever a user may pass for one: an array, a frame or trials."""
    if isinstance(matrix, Confusions):
        return matrix
    if is_trials(matrix):
        return confusions(matrix)
    return matrix_confusions(matrix, labels=labels)


def is_trials(given: Any) -> bool:
    """Whether this is a data frame of trials. In a matrix, some row is named as a column is."""
    columns = {str(name) for name in getattr(given, "columns", ())}
    if not columns or {"word", "response"} <= columns:
        return bool(columns)
    rows = given.index if _has_named_rows(given) else as_polars(given).to_series()
    return columns.isdisjoint(map(str, rows))


def matrix_confusions(
    matrix: Any, *, per_cent: bool | None = None, labels: RowNames = None
) -> Confusions:
    """A confusion matrix from its cells, with a row for what was spoken and a column for each
    response.

    Parameters
    ----------
    matrix
        A two-dimensional array, a frame whose first column names the rows, or a pandas frame whose
        index names them.
    per_cent
        Whether the cells are per cent or shares, and not counts. By default they are counts if all
        are whole numbers, so say so if per cent were rounded.
    labels
        For an array, the name of each column. Its rows have the first of these names. By default
        they are numbered from 0.

    Returns
    -------
    Confusions
        Only a matrix of counts has `trials`, and intervals.

    Examples
    --------
    >>> counts = [[9, 1, 0], [2, 8, 0], [0, 0, 10]]
    >>> logatome.matrix_confusions(counts, labels=["p", "b", "m"]).accuracy().value
    0.9
    """
    order, names, cells = _labelled_cells(matrix, labels)
    if not (np.isfinite(cells).all() and (cells >= 0).all() and cells.any()):
        raise LogatomeError("A confusion matrix needs cells of 0 or more, and not only zeros.")
    row, column = np.nonzero(cells)
    words, answers = np.array(order)[row].tolist(), np.array(names)[column].tolist()
    has_fractions = bool((cells != np.rint(cells)).any())
    if per_cent or (per_cent is None and has_fractions):
        spoken, responses = _labels(set(words), answers, order)
        square = np.zeros((len(spoken), len(responses)))
        places = [responses.index(w) for w in words], [responses.index(a) for a in answers]
        np.add.at(square, places, cells[row, column])
        return Confusions(spoken, responses, square)
    if has_fractions:
        raise LogatomeError("This matrix of counts has fractions. Is it in per cent?")
    tallies = pl.DataFrame({"word": words, "response": answers, "count": cells[row, column]})
    return confusions(complete(tallies), order=order)


def set_targets(trials: pl.DataFrame) -> list[tuple[str, set[str], int]]:
    """For each closed set: its name, the targets spoken, and how many targets it can have at
    most."""
    unspoken = pl.col("alternatives").min() - pl.col("word").n_unique()
    words = trials.select("set", "word", "target", "alternatives")
    words = words[number(words, words.columns)[1]]
    sets = words.group_by("set", maintain_order=True).agg(pl.col("target").unique(), unspoken)
    return [(name, set(seen), len(seen) + max(more, 0)) for name, seen, more in sets.iter_rows()]


def check_one_pool(trials: pl.DataFrame) -> None:
    """Raise an error if the closed sets differ in their targets, and so cannot share a matrix."""
    sets = set_targets(trials)
    if sets and trials["target"].n_unique() > min(most for _, _, most in sets):
        raise LogatomeError(
            f"The closed sets {some_of(name for name, _, _ in sets)} differ in their targets, and "
            "one matrix would count the sets as information. Part them with target_pools(trials)."
        )
