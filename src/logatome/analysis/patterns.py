"""Do machines make people's confusions? All on the stimuli that both heard, weighted alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from logatome.analysis.codes import codes_of, combined
from logatome.analysis.confusions import ONLY_SCORES, check_one_pool
from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.groups import (
    CORRECT,
    IS_HUMAN,
    REJECTED,
    SIDE,
    STIMULUS,
    Floats,
    Frame,
    compact_values,
    sums,
    trial_table,
    values,
)
from logatome.analysis.pairing import shared_trials
from logatome.analysis.rates import Rate, difference
from logatome.analysis.sampling import Sample
from logatome.analysis.similarity import Errors, similarity
from logatome.corpus.words import REJECTION
from logatome.trials import HUMANS, WRONG

_COUNT = pl.col("count")
_FEWEST_ERRORS = 5


@dataclass(frozen=True, eq=False)
class ConfusionComparison:
    """People's confusions beside one machine's."""

    stimuli: int
    human_errors: int
    machine_errors: int
    similarity: Estimate | Undefined
    """The correlation of the two matrices off the diagonal, each row as shares, corrected for
    the noise in both."""
    differences: pl.DataFrame
    """The confusions that differ most: `spoken`, `response`, `human_count`, `human_trials`,
    `machine_count`, `machine_trials`, `human_share`, `machine_share`, `difference` (machine -
    people), `ci_low`, `ci_high`, and `p_adjusted` for the choice among all confusions."""

    def _repr_html_(self) -> str:
        return self.differences._repr_html_()


class _Side:
    """One side's shares of responses in each row. A rejection is spread over the alternatives."""

    def __init__(
        self, by_row: Sample, column: np.ndarray, guess: Floats, width: int, weight: Floats
    ) -> None:
        self.by_row, self.column, self.guess, self.weight = by_row, column, guess, weight
        cell, shape = by_row.group * (width + 1) + column, (by_row.groups, width + 1)
        self.counts, weighted = (
            sums(cell, by_row.count * w, shape[0] * shape[1]).reshape(shape)
            for w in (weight > 0, weight)
        )
        self.size = by_row.total(weight)
        self.offered = np.arange(width) < by_row.groups
        guessed = np.outer(by_row.total(weight * self.guess), self.offered)
        self.shares = (weighted[:, :width] + guessed) / self.size[:, None]

    @cached_property
    def trials(self) -> Floats:
        """The number of independent trials in each row."""
        return self.by_row.independent_trials(self.weight)

    def rate(self, column: int) -> Rate:
        chosen = self.guess * self.offered[column]
        chosen += self.column == column
        return Rate(self.by_row, *self.by_row.mean(chosen, self.weight), self.trials, self.weight)

    def errors(self) -> Errors:
        """The responses of all trials that lie off the diagonal, whatever their weight."""
        row, rows = self.by_row.group, self.by_row.groups
        answered = np.flatnonzero((self.guess == 0) & (self.column != row))
        rejected = np.flatnonzero(self.guess)
        trial = np.append(answered, rejected.repeat(rows))
        column = np.append(self.column[answered], np.tile(np.arange(rows), len(rejected)))
        is_off = column != row[trial]
        trial = trial[is_off]
        return Errors(trial, column[is_off], np.where(self.guess[trial], self.guess[trial], 1))


def _differences(
    people: _Side, machine: _Side, off: np.ndarray, phones: list[str], most: int
) -> pl.DataFrame:
    size = np.abs(machine.shares - people.shares) * off
    order = np.argsort(-size.ravel(), kind="stable")[: min(most, int((size > 1e-12).sum()))]
    row, column = np.unravel_index(order, size.shape)
    figures = np.zeros((4, *size.shape))
    for response in np.unique(column):
        figures[:, :, response] = difference(
            machine.rate(response), people.rate(response).of_people(people.weight)
        )
    value, low, high, p = figures[:, row, column]
    table = {"spoken": np.array(phones)[row], "response": np.array(phones)[column]}
    for name, side in (("human", people), ("machine", machine)):
        table[f"{name}_count"] = side.counts[row, column].astype(np.int64)
        table[f"{name}_trials"] = side.counts.sum(axis=1)[row].astype(np.int64)
    return pl.DataFrame(table).with_columns(
        human_share=people.shares[row, column],
        machine_share=machine.shares[row, column],
        difference=value,
        ci_low=low,
        ci_high=high,
        p_adjusted=np.minimum(p * off.sum(), 1),
    )


def compare_confusions(
    trials: Frame, machine: str, *, most: int = 10
) -> ConfusionComparison | Undefined:
    """Compare people's confusions with one machine's, on the stimuli that both heard.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`. Its
        closed sets must be those of one of `target_pools`.
    machine
        The name of the machine.
    most
        The largest number of differences to list.

    Returns
    -------
    ConfusionComparison or Undefined
        `similarity` is the correlation of the two matrices off the diagonal, corrected for the
        noise in both. The frame `differences` has the confusions that differ most, with intervals
        and corrected p-values.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> len(logatome.compare_confusions(trials, "machine-a", most=3).differences)
    3
    """
    trials = trial_table(trials)
    rows = shared_trials(trials, HUMANS, machine)
    if rows.is_empty():
        return Undefined("people and this machine heard no stimulus in common")
    if rows.select(pl.col("response").eq(WRONG).any()).item():
        return Undefined(ONLY_SCORES)
    check_one_pool(rows)
    rows = rows.with_columns(listener=pl.when(IS_HUMAN).then("listener"))
    by_row = Sample(rows, ["target"], together=STIMULUS)
    spoken = by_row.table()["target"].to_list()
    phones = spoken + sorted(set(rows["response_target"].unique()) - {*spoken, REJECTION})
    column = rows["response_target"].cast(pl.Enum([*phones, REJECTION])).to_physical().to_numpy()
    (stimulus, stimuli), is_human = combined(*codes_of(rows, STIMULUS)), values(rows, IS_HUMAN)
    heard = [sums(stimulus, by_row.count * side) for side in (is_human, 1 - is_human)]
    guess = compact_values(rows, REJECTED / pl.col("alternatives"))
    people, theirs = (
        _Side(by_row, column, guess, len(phones), weight)
        for weight in (is_human, (1 - is_human) * (heard[0] / heard[1])[stimulus])
    )
    del stimulus
    off = ~np.eye(len(spoken), len(phones), dtype=bool)
    errors = [int(side.counts[:, :-1][off].sum()) for side in (people, theirs)]
    weights = people.weight, theirs.weight
    alike = (
        similarity(Sample(rows), by_row.group, people.errors(), len(phones), weights)
        if min(errors) >= _FEWEST_ERRORS
        else Undefined(f"one side made fewer than {_FEWEST_ERRORS} confusions")
    )
    differences = _differences(people, theirs, off, phones, most)
    return ConfusionComparison(len(stimuli), errors[0], errors[1], alike, differences)


def one_sided_recordings(trials: Frame, machine: str) -> pl.DataFrame:
    """The stimuli that most people got right and a machine did not, and the reverse.

    Their numbers are no test: a majority of people is right more often than one equal listener.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    machine
        The name of the machine.

    Returns
    -------
    polars.DataFrame
        `only` (`humans` or the machine's name), `file`, `word`, `condition`, `level`, `talker`, and
        for `human` and `machine` the `_trials`, `_correct` and commonest `_response`. The clearest
        cases come first.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.one_sided_recordings(trials, "machine-b")["only"][0]
    'humans'
    """
    trials = trial_table(trials)
    rows = shared_trials(trials, HUMANS, machine).with_columns(SIDE)
    answers = (
        rows.group_by(*STIMULUS, "side", "response")
        .agg(pl.col("talker").first(), _COUNT.sum())
        .sort("count", "response", descending=[True, False])
    )
    people, theirs = (
        answers.filter(pl.col("side") == side)
        .group_by(STIMULUS)
        .agg(
            *([pl.col("talker").first()] if side == HUMANS else []),
            _COUNT.sum().alias(f"{name}_trials"),
            (_COUNT * CORRECT).sum().alias(f"{name}_correct"),
            pl.col("response").first().alias(f"{name}_response"),
        )
        for side, name in ((HUMANS, "human"), (machine, "machine"))
    )
    ours, its = (pl.col(f"{n}_correct") / pl.col(f"{n}_trials") for n in ("human", "machine"))
    return (
        people.join(theirs, on=STIMULUS, nulls_equal=True)
        .filter((ours - 0.5) * (its - 0.5) < 0)
        .sort(-(ours - its).abs(), -pl.col("human_trials"), *STIMULUS)
        .select(
            pl.when(ours > its).then(pl.lit(HUMANS)).otherwise(pl.lit(machine)).alias("only"),
            pl.all(),
        )
    )
