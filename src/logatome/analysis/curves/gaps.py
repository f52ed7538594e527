"""The gap between two listeners in the unit of a ladder, on the recordings that both heard."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.distance import distance, distance_and_p
from logatome.analysis.curves.fitting import Request, fit_all
from logatome.analysis.curves.influence import Term, spread_of, with_interval
from logatome.analysis.curves.rows import (
    ConditionTrials,
    Directions,
    on_shared_recordings,
    require,
    split_ladders,
)
from logatome.analysis.estimate import Estimate
from logatome.analysis.groups import Floats, Frame, ratio
from logatome.trials import HUMANS


@dataclass(frozen=True)
class Gap:
    """How much easier a level `second` needs than `first`: positive if `first` is the better."""

    condition: str
    first: str
    second: str
    at_threshold: Estimate
    epsi: Estimate
    """Averaged over the accuracies that both reach."""
    matched_on: str
    """"recording"; where a side names no files, "talker and word" or "word"."""
    curves: tuple[Curve, Curve] | None
    """Of the shared recordings alone, with their trials and criterion; None if there are none."""
    p: float | None = None
    """The two-sided p-value of `at_threshold` against 0, if that has an interval."""

    def at(self, accuracy: float) -> Estimate:
        """The gap at another accuracy, 0 to 1, such as one below a low ceiling."""
        if self.curves is None:
            return self.at_threshold
        return distance(*self.curves, self.curves[0].share_of(accuracy))


def ladder_gaps(
    trials: Frame,
    pairs: Sequence[tuple[str, str]] | None = None,
    *,
    higher_is_easier: Directions = None,
    criterion: float | None = None,
) -> list[Gap]:
    """The gap between two listeners in the ladder's unit, such as dB: how much easier the level
    must be for the second to be as accurate as the first, on the recordings that both heard.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    pairs
        Pairs of names, each `humans`, a machine or a person. By default `humans` is paired with
        every machine. On a ladder that no person heard, the first recogniser is paired with the
        others, and a predictor with none.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.
    criterion
        The accuracy at the threshold, from 0 to 1. By default halfway from chance to 100 %.

    Returns
    -------
    list of Gap
        One for each ladder and pair. `at_threshold`, `epsi` (the mean over the accuracies that both
        reach) and `at(accuracy)` are each an `Estimate` in the ladder's unit, positive if `first`
        is better than `second`.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> [gap] = logatome.ladder_gaps(trials, [("humans", "machine-a")])
    >>> gap.at_threshold.ci_low < 6 < gap.at_threshold.ci_high
    True
    """
    return gaps_on(split_ladders(trials, higher_is_easier, criterion=criterion).values(), pairs)


def gaps_on(
    ladders: Collection[ConditionTrials], pairs: Sequence[tuple[str, str]] | None
) -> list[Gap]:
    """As `ladder_gaps`, for trials that `split_ladders` has split already."""
    known = list(dict.fromkeys(n for ladder in ladders for n in (*ladder.pooled, *ladder.people)))
    for name in (name for pair in pairs or () for name in pair):
        require(name, known, "listener")
    found: list[tuple[str, str, str, str, int | None]] = []
    requests: list[Request] = []
    for ladder in (ladder for ladder in ladders if ladder.has_levels):
        rivals = [n for n in ladder.pooled if HUMANS in ladder.pooled or n not in ladder.predictors]
        usual = [(rivals[0], other) for other in rivals[1:]]
        for first, second in usual if pairs is None else pairs:
            one, other = ladder.heard_by(first), ladder.heard_by(second)
            if one and other:
                one, other, unit = on_shared_recordings(one, other)
                found.append(
                    (ladder.condition, first, second, unit, len(requests) if one else None)
                )
                if one:
                    requests += [(ladder, first, None, one), (ladder, second, None, other)]
    curves = fit_all(requests)

    def gap(condition: str, first: str, second: str, unit: str, place: int | None) -> Gap:
        if place is None:
            nothing = Estimate(reason=f"{first} and {second} heard no {unit} in common")
            return Gap(condition, first, second, nothing, nothing, unit, None)
        pair = curves[place], curves[place + 1]
        at_threshold, p = distance_and_p(*pair)
        return Gap(condition, first, second, at_threshold, epsi(*pair), unit, pair, p)

    return [gap(*parts) for parts in found]


_TILT = 1e-9
"""Added from level to level, so that a flat stretch of a curve has an inverse."""


def mean_distance(
    first_levels: Floats, first: Floats, second_levels: Floats, second: Floats, *, step: float = 0.5
) -> Floats:
    """The mean distance in level between two curves at equal accuracy (EPSI, the equal-performance
    SNR increase). NaN if the curves have no accuracy in common.

    `first` and `second` are accuracies of shape (cases, levels) that rise with the level. The
    distance is taken at every multiple of `step` along the first curve, then along the second, and
    the two means are averaged.
    """
    there = _one_way(first_levels, first, second_levels, second, step)
    return (there - _one_way(second_levels, second, first_levels, first, step)) / 2


def make_monotonic(accuracy: Floats, trials: Floats) -> Floats:
    """Make accuracies of shape (cases, levels) rise with the level, by isotonic regression weighted
    by `trials`. A tiny slope is added, so that no two are equal."""
    size = len(trials)
    sums = np.pad(np.cumsum(accuracy * trials, axis=1), ((0, 0), (1, 0)))
    counts = np.pad(np.cumsum(trials), (1, 0))
    runs = np.triu(np.ones((size, size), dtype=bool))  # from level i to level j
    means = (sums[:, None, 1:] - sums[:, :-1, None]) / np.where(
        runs, counts[1:] - counts[:-1, None], 1.0
    )
    lowest_ahead = np.minimum.accumulate(means[:, :, ::-1], axis=2)[:, :, ::-1]
    return np.where(runs, lowest_ahead, -np.inf).max(axis=1) + _TILT * np.arange(size)


def epsi(first: Curve, second: Curve) -> Estimate:
    """How much easier a level `second` needs than `first`, averaged over the shared accuracies."""
    if first.fit is None or second.fit is None:
        return Estimate(reason="fewer than two levels were tested on one side")
    if first.tracked or second.tracked:
        return Estimate(
            reason="it needs accuracies at fixed levels, which adaptive tracks do not give"
        )
    (first_levels, first_accuracy), (second_levels, second_accuracy) = (
        _rising(curve, curve.sample.accuracy[None]) for curve in (first, second)
    )
    if min(np.ptp(first_accuracy), np.ptp(second_accuracy)) < 1e-6:
        return Estimate(reason="one of the curves does not fall along the ladder")
    span, split = min(np.ptp(first_levels), np.ptp(second_levels)), [len(first.sample.levels)]
    step = 0.5 if 10 <= span <= 100 else span / 60

    def moved_by(moves: Floats) -> Floats:
        """The distance after each row of `moves` is added to the accuracies of both curves."""
        one, other = (
            _rising(curve, curve.sample.accuracy + move)
            for curve, move in zip((first, second), np.hsplit(moves, split), strict=True)
        )
        return mean_distance(*one, *other, step=step)

    # Each accuracy is moved by its standard error, which smooths over the kinks of the distance.
    noise = np.concatenate([first.sample.noise, second.sample.noise])
    nudges = np.diag(np.sqrt(noise))
    found = moved_by(np.vstack([np.zeros_like(noise), nudges, -nudges]))
    value, (up, down) = float(found[0]), found[1:].reshape(2, -1)
    if np.isnan(value):
        return _apart(first, first_accuracy[0], second, second_accuracy[0])
    if np.isnan(found).any():
        return Estimate(value, reason="the curves share too few accuracies for an interval")
    gradient = (up - down) / (2 * np.sqrt(noise))
    weights = np.vsplit(gradient[:, None], split)
    spread = spread_of(Term.of(first.sample, weights[0]), Term.of(second.sample, weights[1]))

    # The distance bends where a curve is flat. So the delta method gets its second-order term, and
    # each limit is also sought in the least favourable direction (DiCiccio and Efron 1992).
    spread = spread.plus(((up + down - 2 * value) ** 2).sum(keepdims=True) / 2)
    if np.isnan(margin := spread.margin[0]):
        return with_interval(value, spread)
    move = margin * ratio(noise * gradient, noise @ gradient**2)
    ends = [value - margin, value + margin, *moved_by(np.vstack([-move, move]))]
    return Estimate(value, float(np.nanmin(ends)), float(np.nanmax(ends)))


def _rising(curve: Curve, accuracy: Floats) -> tuple[Floats, Floats]:
    """A curve's levels, from the hardest to the easiest and without quiet, and accuracies that are
    made to rise along them. Levels are negated if higher is harder."""
    order = np.arange(len(curve.levels))[:: curve.sign]
    trials = curve.sample.effective_trials[order]
    return curve.sign * curve.levels[order], make_monotonic(accuracy[:, order], trials)


def _apart(first: Curve, one: Floats, second: Curve, other: Floats) -> Estimate:
    """A bound for curves whose rising accuracies, `one` and `other`, do not overlap: the nearer end
    of the interval of their gap at the accuracy midway between them."""
    low, high = min(one[-1], other[-1]), max(one[0], other[0])
    if low > high:
        return Estimate(reason="the two curves share too little range of accuracy")
    gap = distance(first, second, first.share_of((low + high) / 2))
    note = "the two curves share no range of accuracy"
    if other[0] < one[0]:
        return Estimate(above=gap.above if gap.value is None else gap.ci_low, reason=note)
    return Estimate(below=gap.below if gap.value is None else gap.ci_high, reason=note)


def _one_way(
    levels: Floats, own: Floats, other_levels: Floats, other: Floats, step: float
) -> Floats:
    grid = step * np.arange(np.ceil(levels[0] / step - 1e-9), levels[-1] / step + 1e-9)
    accuracy = own @ np.array([np.interp(grid, levels, unit) for unit in np.eye(len(levels))])
    shared = (other[:, :1] <= accuracy) & (accuracy <= other[:, -1:])
    matching = np.array(
        [np.interp(*pair, other_levels) for pair in zip(accuracy, other, strict=True)]
    )
    count = shared.sum(axis=1)
    return ((matching - grid) * shared).sum(axis=1) / np.where(count, count, np.nan)
