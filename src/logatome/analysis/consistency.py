"""Do two listeners go wrong on the same stimuli? Error consistency, and plain agreement."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from logatome.analysis.codes import NOBODY, Codes, codes_of, combined, encode, joint_code, number
from logatome.analysis.groups import (
    CORRECT,
    IS_HUMAN,
    SCORED,
    STIMULUS,
    Columns,
    Floats,
    Frame,
    blank,
    column_names,
    compact_values,
    in_order,
    ratio,
    renamed,
    sums,
    trial_table,
    values,
)
from logatome.analysis.pairing import in_their_order, paired
from logatome.analysis.rates import Rate, wilson
from logatome.analysis.sampling import Sample
from logatome.analysis.variance import Z
from logatome.trials import coded

CEILING = 0.95
"""From this accuracy on, people make too few errors for kappa to be far from zero."""

FEWEST_STIMULI = 5
"""Kappa needs each side to be wrong on so many stimuli, and right on so many."""

_KAPPA = ("kappa", "ci_low", "ci_high", "kappa_min", "kappa_max")
_COUNT = pl.col("count")


class _Kappa:
    """Kappa between each row's being right and `_their_correct`, in each group of a sample.

    It is stratified (Barlow, Lai and Azen, 1991): chance is taken within each condition, level and
    closed set. That both fail in loud noise, or among many words, is no sign of shared errors.
    `mutual` says that the rows are each other's partners.
    """

    def __init__(self, rows: pl.DataFrame, keys: Sequence[str], *, mutual: bool) -> None:
        self.sample, self.mutual = Sample(rows, keys), mutual
        sample = self.sample
        self.stratum, first = sample.within("condition", "level", "set")
        self.stimulus = sample.within(*STIMULUS)[0]
        self.ours, self.theirs = values(rows, CORRECT), values(rows, "_their_correct")
        size = sums(self.stratum, sample.count)
        p, q = (sums(self.stratum, sample.count * side) / size for side in (self.ours, self.theirs))
        self.accuracies = p, q
        """Of both sides, in each stratum."""

        def average(per_stratum: Floats) -> Floats:
            return sums(sample.group[first], size * per_stratum) / sample.trials

        self.expected = by_chance = average(_disagreement(p, q))
        if mutual:
            partners = self._of_other_listeners(q[self.stratum])
            by_chance = sample.average(_disagreement(self.ours, partners))
        self.value = 1 - ratio(sample.average(_disagreement(self.ours, self.theirs)), by_chance)
        self.lowest = 1 - ratio(average(np.minimum(p + q, 2 - p - q)), self.expected)
        self.highest = 1 - ratio(average(np.abs(p - q)), self.expected)

    def _given(self, p: Floats, q: Floats) -> tuple[Floats, Floats]:
        """Cohen's kappa in each group, where by chance the two sides are right with the
        probabilities `p` and `q`, and each trial's influence on it."""
        sample = self.sample
        by_chance = _disagreement(self.ours, q)
        expected = sample.average(by_chance)
        by_chance += (self.theirs - q) * (1 - 2 * p)
        observed = _disagreement(self.ours, self.theirs)
        left = ratio(sample.average(observed), expected)
        by_chance *= sample.of_rows(left)
        by_chance -= observed
        return 1 - left, ratio(sample.mean(by_chance)[1], sample.of_rows(expected))

    def rare_stimuli(self) -> Floats:
        """The number of stimuli in each group with the rarest of four outcomes: one side right,
        that side wrong, the other side right, or the other side wrong."""
        sample = self.sample
        stimulus, first = sample.within(*STIMULUS)
        trials = sums(stimulus, sample.count)
        right = [sums(stimulus, sample.count * side) / trials for side in (self.ours, self.theirs)]
        outcomes = *right, 1 - right[0], 1 - right[1]
        seen = [sums(sample.group[first], share > 1e-9, sample.groups) for share in outcomes]
        return np.min(seen, axis=0)

    def _elsewhere(self) -> list[Floats]:
        """For each row, both sides' accuracy in the same condition, level and closed set, without
        that row's talker (or, where talkers are few, its recording). Among people, the partners'
        is also without that row's listener, who is never their own partner."""
        sample = self.sample
        speech = np.where(sample.few_talkers[sample.group], self.stimulus, sample.talker)
        own, first = combined(self.stratum, speech)
        stratum = self.stratum[first]
        totals = (sums(own, sample.count * each) for each in (1.0, self.ours, self.theirs))
        heard, *right = (sums(stratum, total)[stratum] - total for total in totals)
        ours, theirs = (
            np.where(heard > 0, ratio(there, heard), here[stratum])[own]
            for there, here in zip(right, self.accuracies, strict=True)
        )
        return [ours, self._of_other_listeners(theirs, own) if self.mutual else theirs]

    def _of_other_listeners(self, otherwise: Floats, without: Codes | None = None) -> Floats:
        """For each row, the accuracy of the other listeners in its stratum, less the rows that
        share its code in `without`. Where there are none, it is `otherwise`."""
        sample = self.sample

        def of_others(codes: Codes) -> Iterator[Floats]:
            own, is_named = joint_code(codes, sample.listener), sample.listener != NOBODY
            for amount in (sample.count * self.ours, sample.count):
                yield sums(codes, amount)[codes] - sums(own, amount * is_named)[own]

        right, heard = of_others(self.stratum)
        if without is not None:
            for total, part in zip((right, heard), of_others(without), strict=True):
                total -= part
        return np.divide(right, heard, out=otherwise.copy(), where=heard > 0)

    def limits(self) -> tuple[Floats, Floats]:
        """The 95 % interval: Wilson's, for the place of kappa between its least value and 1.

        Chance is taken from other talkers, as in a jackknife. A talker's own trials have the very
        agreement that is to be measured, and so make kappa and its variance too small.
        """
        sample = self.sample
        centre, influence = self._given(*self._elsewhere())
        shared = _mean_of(sample, self.stimulus, influence)
        answers, floor = sums(self.stimulus, sample.count)[self.stimulus], self.lowest
        if self.mutual:
            influence = 2 * influence - shared
            floor = np.maximum(floor, -ratio(sample.trials, sample.total(answers - 1)))
        margin = sample.spread(influence).at_least(sample.total(shared**2 * answers)).margin
        floor = np.minimum(floor, np.minimum(centre, self.value))
        place, errors = ratio(centre - floor, 1 - floor), self.expected * sample.trials / 2
        size = ratio(place * (1 - place) * (Z * (1 - floor)) ** 2, margin**2)
        low, high = floor + (1 - floor) * np.array(
            wilson(place, np.where(size > 1e-9, size, errors))
        )
        return np.minimum(low, self.value), np.maximum(high, self.value)


def _disagreement(first: Floats, second: Floats) -> Floats:
    """The probability that just one of two listeners is right, if they are right independently with
    the probabilities `first` and `second`."""
    return (1 - 2 * first) * second + first


def _mean_of(sample: Sample, codes: Codes, per_trial: Floats) -> Floats:
    """For each row, the mean of a value over the trials with its code."""
    return (sums(codes, sample.count * per_trial) / sums(codes, sample.count))[codes]


def _kappa(rows: pl.DataFrame, keys: Sequence[str], *, mutual: bool) -> pl.DataFrame:
    kappa = _Kappa(rows, keys, mutual=mutual)
    sample, (low, high) = kappa.sample, kappa.limits()
    table = sample.table(
        stimuli=sample.distinct(*STIMULUS),
        trials=sample.whole(),
        human_accuracy=sample.average(kappa.ours),
        machine_accuracy=sample.average(kappa.theirs),
        kappa=kappa.value,
        ci_low=low,
        ci_high=high,
        kappa_min=kappa.lowest,
        kappa_max=kappa.highest,
    )
    unanimous = [pl.col(f"{side}_accuracy") for side in ("human", "machine")]
    table = blank(
        table,
        _KAPPA,
        (unanimous[0] > 1 - 1e-12, "people made no errors"),
        (unanimous[1] > 1 - 1e-12, "the machine made no errors"),
        (
            pl.col("kappa_max") - pl.col("kappa_min") < 1e-9,
            "one side was always right or always wrong",
        ),
        (
            pl.lit(pl.Series(kappa.rare_stimuli() < FEWEST_STIMULI)),
            f"one side was wrong, or right, on fewer than {FEWEST_STIMULI} stimuli",
        ),
    )
    table = table.with_columns(ceiling=pl.col("human_accuracy") >= CEILING)
    table = table if mutual else in_their_order(table, rows, sample.group)
    return in_order(table, table.columns[: len(keys)])


def error_consistency(trials: Frame, by: Columns = ()) -> pl.DataFrame:
    """Cohen's kappa between a person's and a machine's being right on the same stimulus.

    It is 0 if their errors coincide only by chance. `human_consistency` is the yardstick.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    by
        The name of a column, or several. Each combination of their values gets its own rows.

    Returns
    -------
    polars.DataFrame
        `machine`, the columns of `by`, `stimuli`, `trials` (people's), `human_accuracy`,
        `machine_accuracy`, `kappa` with `ci_low` and `ci_high`, the bounds `kappa_min` and
        `kappa_max` that the two accuracies allow, `undefined`, and `ceiling`, which says that
        people are so good that kappa is near zero by necessity.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.error_consistency(trials)["machine"].to_list()
    ['machine-a', 'machine-b', 'predictor']
    """
    trials = trial_table(trials)
    keys = column_names(trials, by)
    table = _kappa(paired(coded(trials), keep=["set", *keys]), ["_other", *keys], mutual=False)
    return renamed(table, machine="_other")


def _people(trials: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """People's trials of named recordings, `coded`, with only the columns that are needed."""
    rows = coded(trials.select(*dict.fromkeys([*SCORED, "set", *keys])))
    return rows.filter(IS_HUMAN, pl.col("file").is_not_null(), _COUNT > 0)


def _of_others(people: pl.DataFrame, keys: Sequence[str], *amounts: Floats | float) -> list[Floats]:
    """For each row, the sum of each amount over other listeners' trials with the same `keys`. Each
    answer of a tally is taken to come from another listener."""
    alike, listener = joint_code(*codes_of(people, keys)), encode(people["listener"])[0]
    own, count = joint_code(alike, listener), compact_values(people, _COUNT)
    return [
        sums(alike, count * each)[alike]
        - np.where(listener == NOBODY, each, sums(own, count * each)[own])
        for each in amounts
    ]


def human_consistency(trials: Frame, by: Columns = ()) -> pl.DataFrame:
    """Cohen's kappa between two people's being right on the same stimulus. Tallies will do.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    by
        The name of a column, or several. Each combination of their values gets its own rows.

    Returns
    -------
    polars.DataFrame
        The columns of `error_consistency`, less the machine's. There is no row where no two people
        heard the same stimulus.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.human_consistency(trials, by="condition")["stimuli"].to_list()
    [36, 180]
    """
    trials = trial_table(trials)
    keys = column_names(trials, by)
    rows = _people(trials, keys)
    others, right = _of_others(rows, [*STIMULUS, *keys], 1.0, values(rows, CORRECT))
    rows = rows.with_columns(_their_correct=ratio(right, others)).filter(others > 0)
    del others, right
    return _kappa(rows, keys, mutual=True).drop("machine_accuracy")


def agreement(trials: Frame, by: Columns = ()) -> pl.DataFrame:
    """How often two answers of people to one stimulus are the same.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    by
        The name of a column, or several. Each combination of their values gets its own rows.

    Returns
    -------
    polars.DataFrame
        `pairs` (`between` two listeners, or `within` one who heard it again), the columns of `by`,
        `stimuli`, the `trials` that have a partner, `agreement` from 0 to 1 with `ci_low` and
        `ci_high`, and `chance`, the agreement of answers to any two stimuli of a closed set. There
        is no row where there are no such pairs.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.agreement(trials.filter(condition="clean"))["agreement"].item() > 0.8
    True
    """
    trials = trial_table(trials)
    keys = column_names(trials, by)
    people, same = _people(trials, keys), list(dict.fromkeys([*STIMULUS, *keys]))
    between = people.with_columns(
        _pairs=pl.lit("between"),
        _others=_of_others(people, same, 1.0)[0],
        _alike=_of_others(people, [*same, "response"], 1.0)[0],
    )
    people = people.with_columns(_own=number(people, [*same, "listener"])[0])
    within = people.filter(pl.col("listener").is_not_null()).with_columns(
        _pairs=pl.lit("within"),
        _others=_COUNT.sum().over("_own") - 1,
        _alike=_COUNT.sum().over("_own", "response") - 1,
    )
    tables = []
    for part, mutual in ((between, True), (within, False)):
        rows = part.filter(pl.col("_others") > 0)
        sample = Sample(rows, ["_pairs", *keys])
        value, influence = sample.mean(values(rows, pl.col("_alike") / pl.col("_others")))
        if mutual:
            # An answer is also the partner of the others, so what is its own counts twice. The
            # further factor is that of the jackknife for a mean over pairs (Arvesen, 1969).
            stimulus = sample.within(*STIMULUS)[0]
            shared, others = _mean_of(sample, stimulus, influence), values(rows, "_others")
            influence = shared + 2 * (influence - shared) * others / np.maximum(others - 1, 1)
        low, high = Rate(sample, value, influence, sample.trials).interval()
        answers = list(dict.fromkeys([*keys, "set"]))
        popularity = _COUNT.sum().over(*answers, "response") / _COUNT.sum().over(answers)
        table = sample.table(
            stimuli=sample.distinct(*STIMULUS),
            trials=sample.whole(),
            agreement=value,
            ci_low=low,
            ci_high=high,
            chance=sample.average(values(rows, popularity)),
        )
        tables.append(in_order(table, table.columns[1 : len(keys) + 1]))
    return renamed(pl.concat(tables), pairs="_pairs")
