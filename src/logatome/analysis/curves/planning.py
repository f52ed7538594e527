"""From a pilot's curve: levels worth testing, how wide the test's intervals will be, and how likely
it is to find a benefit."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, ndtr

from logatome.analysis.curves import model
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.influence import LevelSample, Term, components_of
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import Floats
from logatome.analysis.variance import FEWEST_TALKERS, ClusteredSample, SamplingVariance

_RISE = 0.12, 0.88
"""The suggested levels span this part of the curve's rise from chance to its ceiling."""

_FEWEST_FOR_A_SPREAD = 3

WANTED_POWER = 0.8
"""Cohen's (1988) convention."""

MOST_LISTENERS, MOST_TRIALS = 1000, 10_000
"""The largest test that is considered in the search for enough power."""

_STUDIES, _MOST_CLUSTERS = 400, 30
"""Margins are those of so many simulated studies. More listeners or talkers than this would add
only degrees of freedom that make little difference."""


@dataclass(frozen=True)
class Forecast:
    """How precise a planned test will be: half the expected width of its 95 % intervals, in the
    ladder's unit. With one listener they are infinite, since that says nothing of other people."""

    listeners: int
    trials: int
    """Of each listener, over all levels of the ladder."""
    threshold_margin: float
    gap_margin: float
    """Of the gap to a machine that varies as much with the talker, but independently of people."""


@dataclass(frozen=True)
class Gains:
    """The standard deviations of a benefit among listeners and among talkers, in the ladder's
    unit."""

    listener_sd: float = 0.0
    talker_sd: float = 0.0


@dataclass(frozen=True)
class Power:
    """How likely a planned test is to find a benefit at p < 0.05, and what it would take to find it
    in 80 % of tests."""

    benefit: float
    gains: Gains
    power: float
    """From 0 to 1, with the planned listeners and trials."""
    listeners_needed: int | None
    """With the planned trials. None if no number of listeners is enough."""
    trials_needed: int | None
    """For each of the planned listeners on each ladder. None if no number is enough."""


@dataclass(frozen=True)
class Advice:
    """The levels that a pilot's curve suggests for the test, and the variances that decide its
    precision."""

    levels: tuple[float, ...]
    accuracies: tuple[float, ...]
    """Expected at those levels, 0 to 1."""
    listener_sd: float
    """Of the threshold, in the ladder's unit."""
    talker_sd: float
    notes: tuple[str, ...]
    information: Floats = field(repr=False, compare=False)
    """(5, 5): Fisher's, on the curve's parameters, of one trial at a level drawn from `levels`."""
    gradient: Floats = field(repr=False, compare=False)
    """(5,): of the threshold in those parameters."""

    def trial_variance(self, trials: int) -> float:
        """The variance of the threshold from the chance of so many trials in all."""
        information = trials * self.information + np.diag(model.PRIOR_PRECISION)
        return float(self.gradient @ np.linalg.solve(information, self.gradient))

    def forecast(self, *, listeners: int, trials: int, talkers: int) -> Forecast:
        """The expected precision if each of `listeners` has `trials`, spread evenly over levels and
        talkers."""
        of_trials = self.trial_variance(listeners * trials)
        threshold, gap = (
            _margins(listeners, talkers, self.listener_sd, self.talker_sd * n**0.5, n * of_trials)[
                0
            ]
            for n in (1, 2)
        )
        return Forecast(listeners, trials, float(np.median(threshold)), float(np.median(gap)))

    def power(
        self, benefit: float, gains: Gains, *, listeners: int, trials: int, talkers: int
    ) -> Power:
        """The power to find `benefit`, if every listener has `trials` on each of two ladders."""

        def power(people: int, each: int) -> float:
            of_trials = 2 * self.trial_variance(people * each)
            margins, sd = _margins(people, talkers, gains.listener_sd, gains.talker_sd, of_trials)
            return float(ndtr((abs(benefit) - margins) / sd).mean())

        return Power(
            benefit,
            gains,
            power(listeners, trials),
            _fewest(range(2, MOST_LISTENERS + 1), lambda people: power(people, trials)),
            _fewest(range(10, MOST_TRIALS + 1, 10), lambda each: power(listeners, each)),
        )


def _fewest(sizes: range, power: Callable[[int], float]) -> int | None:
    place = bisect_left(sizes, WANTED_POWER, key=power)
    return sizes[place] if place < len(sizes) else None


def _margins(
    listeners: int, talkers: int, listener_sd: float, talker_sd: float, of_trials: float
) -> tuple[Floats, float]:
    """Simulate studies of a mean over listeners and talkers. Returns half the width of each one's
    95 % interval, and the true standard error. `of_trials` is the variance due to single trials.
    """
    if talkers < FEWEST_TALKERS:  # the recordings are then sampled in their place
        talkers, talker_sd = _MOST_CLUSTERS, 0.0
    variances = listener_sd**2 / listeners, talker_sd**2 / talkers, of_trials
    error = math.sqrt(sum(variances))
    if listeners < 2:
        return np.array([np.inf]), error
    people, voices = min(listeners, _MOST_CLUSTERS), min(talkers, _MOST_CLUSTERS)
    listener, talker = np.indices((people, voices)).reshape(2, -1)
    cell, rng = np.arange(len(listener)), np.random.default_rng(0)
    means = np.zeros((len(cell), _STUDIES))
    for variance, codes in zip(variances, (listener, talker, cell), strict=True):
        size = codes.max() + 1
        means += rng.normal(0, math.sqrt(variance * size), (size, _STUDIES))[codes]
    sample = ClusteredSample(
        listener=listener, talker=talker, file=talker, word=cell, count=np.ones(len(cell))
    )
    spread = sample.spread((means - means.mean(axis=0)) / len(cell))
    return SamplingVariance(spread.variance, spread.df, np.array(of_trials)).margin[0], error


def measured_gains(baseline: Curve, curve: Curve) -> Gains | None:
    """How a pilot's benefit varies among its listeners and talkers. None with too few listeners."""
    start, end = (c.crossing(c.criterion_share) for c in (baseline, curve))
    if not (start and start.term and end and end.term):
        return None
    sds = _spreads(curve, end.term, -start.term)
    return Gains(sds["listeners"], sds.get("talkers", 0.0)) if "listeners" in sds else None


def advise(
    curve: Curve, *, steps: int = 5, advantage: float = 0.0, listener_sd: float | None = None
) -> Advice | Undefined:
    """Evenly spaced levels between floor and ceiling, and the spreads that decide the intervals.

    `advantage` is how much harder a level the listeners are expected to manage than the pilot did.
    The pilot's curve is not extrapolated: where it stops short, so do the levels, with a note.
    """
    crossing = curve.crossing(curve.criterion_share, as_fitted=True)
    if curve.fit is None or crossing is None or curve.criterion_share < 1e-9:
        return Undefined(curve.threshold.reason)
    if crossing.term is None:
        towards = "higher" if crossing.beyond > 0 else "lower"
        return Undefined(f"{crossing.note}. Extend the ladder to {towards} levels and run it again")
    notes = []
    ceiling = float(expit(curve.fit.parameters[2]))
    ends = [curve.crossing(part * ceiling, as_fitted=True) for part in _RISE]
    for end, limit in zip(ends, ("floor", "ceiling"), strict=True):
        if end and end.beyond:
            notes.append(
                f"The pilot stopped at {end.level:g}, short of the {limit}, and so do the levels. "
                "A pilot with a longer ladder would show more of the curve."
            )
    span = [end.level for end in ends if end] + [crossing.level]
    shift = -curve.sign * advantage
    levels = _rounded(np.linspace(min(span), max(span), steps) + shift)
    share, gradient = model.share_at(curve.fit.parameters, curve.ease(levels - shift))
    accuracies = curve.chance + (1 - curve.chance) * share

    by_parameter = gradient * (1 - curve.chance)
    information = (by_parameter.T / (accuracies * (1 - accuracies))) @ by_parameter / len(levels)
    at_threshold = model.share_at(curve.fit.parameters, curve.ease(np.array([crossing.level])))[1]

    per_logit = abs(crossing.per_share) * curve.criterion * (1 - curve.criterion)
    assumed = curve.sample.rows.assumptions.tally_listener_sd * per_logit / (1 - curve.chance)
    sds = _spreads(curve, crossing.term) | (
        {} if listener_sd is None else {"listeners": listener_sd}
    )
    for kind in ("listeners", "talkers"):
        if kind not in sds:
            sds[kind] = assumed
            notes.append(
                f"The pilot cannot show how {kind} differ, so their thresholds are assumed to "
                f"have a standard deviation of {assumed:.2g}."
            )
    return Advice(
        levels=tuple(levels.tolist()),
        accuracies=tuple(accuracies.tolist()),
        listener_sd=float(sds["listeners"]),
        talker_sd=float(sds["talkers"]),
        notes=tuple(notes),
        information=information,
        gradient=crossing.per_share * at_threshold[0],
    )


def _spreads(curve: Curve, *terms: Term) -> dict[str, float]:
    """The standard deviation of a figure among the `listeners` and among the `talkers` of `curve`,
    as far as there are enough of them. It follows from what they add to the figure's variance."""
    parts, sds = components_of(*terms), {}
    from_trials = sum(
        (t.errors.noise @ t.weights**2 if isinstance(t.errors, LevelSample) else t.independent)[0]
        for t in terms
    )
    for kind, less in (("listeners", 0.0), ("talkers", from_trials)):
        number = parts[kind].df.item() + 1
        if kind in curve.sampled and round(number) >= _FEWEST_FOR_A_SPREAD:
            sds[kind] = math.sqrt(max(parts[kind].variance.item() - less, 0.0) * number)
    return sds


def _rounded(levels: Floats) -> Floats:
    """Evenly spaced levels, rounded to the fewest decimals that keep them about even."""
    spacing = max(levels[1] - levels[0], 1e-9)
    return np.unique(np.round(levels, -math.floor(math.log10(spacing / 2)))) + 0.0
