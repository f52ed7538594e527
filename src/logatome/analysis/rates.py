"""Intervals for a rate, and for the difference and the ratio of two rates.

A clustered variance is measured from the answers, so it vanishes where they hardly vary: near the
ceiling, and in small cells. Score intervals do not. Each interval here has the one for its width
and the other for its limits near 0 and 100 %.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, gammaincinv, log_ndtr, logit, ndtr, ndtri, stdtr, stdtrit

from logatome.analysis.codes import Codes
from logatome.analysis.groups import Floats, ratio, sums
from logatome.analysis.sampling import Sample
from logatome.analysis.variance import SamplingVariance, Z

_TINY = 1e-12
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()


def wilson(rate: Floats, trials: Floats, z: Floats | float = Z) -> tuple[Floats, Floats]:
    """Wilson's (1927) limits at the normal quantile `z`. Where all trials agree, the limit is
    Clopper and Pearson's (1934) if that is wider, as it is for few trials."""
    rare = np.clip(np.minimum(rate, 1 - rate), 0, 0.5)
    trials = np.maximum(trials, _TINY)
    centre = (trials * rare + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(trials * rare * (1 - rare) + z**2 / 4) / (trials + z**2)
    exact = -np.expm1(log_ndtr(-np.asarray(z)) / trials) * (rare < _TINY)
    near, far = np.clip(centre - half, 0, rare), np.clip(centre + half, exact, 1)
    return np.where(rate > 0.5, 1 - far, near), np.where(rate > 0.5, 1 - near, far)


def logit_normal_reach(group: Codes, events: Floats, trials: Floats, groups: int) -> Floats:
    """How far the 95 % profile-likelihood limit of a rare event's rate lies above its estimate, in
    log odds, if the log odds of clusters such as talkers are normal. 0 without two clusters.

    Near the ceiling a few talkers or listeners make most errors, and a sample that has none of them
    shows a small variance. The spread of its log odds still shows that they exist. The arguments
    have a value for each cluster, whose empirical logit (Haldane 1956) is weighted by its trials.
    """
    weight = ratio(trials, sums(group, trials, groups)[group])
    hits, misses = events + 0.5, trials - events + 0.5
    log_odds = np.log(hits / misses)
    mean = sums(group, weight * log_odds, groups)
    seen, noise, inverse_number = (
        sums(group, weight * each, groups)[:, None]
        for each in ((log_odds - mean[group]) ** 2, 1 / hits + 1 / misses, weight)
    )
    # The likelihood allows each total variance, from the likeliest up, a highest mean.
    likeliest, allowed = np.maximum(seen, noise).clip(_TINY), Z**2 * inverse_number
    growth = np.linspace(0, 1, 13) * (np.sqrt(2 * allowed) + allowed / 2)
    variance = likeliest * np.exp(growth)
    room = variance * (allowed - growth + seen / likeliest) - seen

    def overall(centre: Floats, total: Floats) -> Floats:
        spread = np.sqrt(np.maximum(total - noise, 0))
        return logit(expit(centre[..., None] + spread[..., None] * _NODES) @ _WEIGHTS)

    highest = overall(mean[:, None] + np.sqrt(np.maximum(room, 0)), variance)
    reach = np.where(room >= 0, highest - overall(mean[:, None], likeliest), 0).max(axis=1)
    return np.where(inverse_number[:, 0] < 1 - 1e-9, reach, 0)


@dataclass(frozen=True)
class Rate:
    """A rate, such as accuracy, in each group of a sample, with each trial's influence on it."""

    sample: Sample
    value: Floats
    influence: Floats
    trials: Floats
    """The number of trials that the sample takes as independent."""
    among: Floats | None = None
    """The weight of each row's trials, if they are weighted."""

    @classmethod
    def of(cls, sample: Sample, score: Floats, among: Floats | None = None) -> "Rate":
        """The mean of `score`, with each trial weighted by `among` if that is given."""
        return cls(sample, *sample.mean(score, among), sample.independent_trials(among), among)

    def of_people(self, among: Floats | None = None) -> "Rate":
        """A copy of the rate in which all trials count as independent, even those on one stimulus.

        In a gap they count as one, since a machine's single answer is set against them all. But
        each of people's answers is their own.
        """
        return replace(
            self, trials=self.sample.trials if among is None else self.sample.total(among)
        )

    @cached_property
    def spread(self) -> SamplingVariance:
        """The rate's clustered variance."""
        return self.sample.spread(self.influence)

    def effective_trials(self, variance: Floats) -> Floats:
        """Kish's effective sample size: how many independent trials would give this variance."""
        binomial = self.value * (1 - self.value)
        varies = (variance > _TINY**2) & (binomial > _TINY)
        return np.where(varies, ratio(binomial, variance), self.trials)

    def interval(self) -> tuple[Floats, Floats]:
        """Wilson's 95 % interval at Korn and Graubard's (1998) effective sample size, which allows
        for the clustered variance and its degrees of freedom. With up to three events the near
        limit is Poisson's, as Brown, Cai and DasGupta (2001) advise. The far limit is the
        `logit_normal_reach` where that is further."""
        rare = np.clip(np.minimum(self.value, 1 - self.value), 0, 0.5)
        size = np.minimum(self.effective_trials((self.spread.margin / Z) ** 2), self.sample.trials)
        size = np.where(rare > _TINY, size, _unanimous_trials(self.sample, self.trials))
        near, far = wilson(rare, size)
        events = rare * self.trials
        poisson = ratio(gammaincinv(np.maximum(events, _TINY), 0.05), self.trials)
        near = np.where(np.rint(events) <= 3, np.minimum(near, poisson), near)
        far = np.maximum(far, expit(logit(rare) + self._reach()))
        far = np.maximum(far, _with_unseen(rare, self.trials, Z))
        is_high = self.value > 0.5
        return np.where(is_high, 1 - far, near), np.where(is_high, 1 - near, far)

    def _reach(self) -> Floats:
        """The furthest `logit_normal_reach` of listeners, talkers and sampled words."""
        sample, cells = self.sample, self.sample.cells
        weight = cells.weight if self.among is None else cells.adding @ self.among
        share = ratio(weight, sums(cells.group, weight)[cells.group])
        hits = share * self.value[cells.group] + cells.adding @ self.influence
        rare = np.where(self.value[cells.group] > 0.5, share - hits, hits)
        counts = np.column_stack([rare, share]) * self.trials[cells.group, None]
        reach = np.zeros(sample.groups)
        for group, totals in sample.by_cluster(counts):
            events, trials = np.clip(totals[:, 0], 0, totals[:, 1]), totals[:, 1]
            reach = np.maximum(reach, logit_normal_reach(group, events, trials, sample.groups))
        return reach


def _with_unseen(rate: Floats, trials: Floats, z: Floats | float) -> Floats:
    """A rate, moved away from 0 or 1 by Wilson's limit for what none of `trials` showed.

    Wilson's own interval reaches this far. But the mean of many draws of the noise has a smaller
    variance, and draws cannot show whether other recordings would always fail.
    """
    return rate + (1 - 2 * rate) * z**2 / np.maximum(trials + z**2, _TINY)


def _unanimous_trials(sample: Sample, trials: Floats) -> Floats:
    """Korn and Graubard's effective sample size where all trials agree, and so show no variance:
    the trials, discounted for the degrees of freedom of listeners or talkers, whichever are fewer.
    """
    return trials * (Z / stdtrit(sample.fewest_clusters - 1, 0.975)) ** 2


def unseen_rate(sample: Sample, trials: Floats) -> Floats:
    """The upper limit for the rate of something that happened in none of `trials`."""
    return wilson(np.zeros_like(trials), _unanimous_trials(sample, trials))[1]


def square_and_add(first: Floats, second: Floats, correlation: Floats) -> Floats:
    """Newcombe's distance from a difference to one of its limits, from the distances between each
    of its two terms and that term's own limit."""
    return np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0))


class Difference:
    """`first - second`, for two rates of one sample.

    Each limit is the further of two: that of the t interval with the clustered variance, and that
    of Newcombe's (1998) score interval for paired rates, which takes the trials as independent.
    """

    def __init__(self, first: Rate, second: Rate) -> None:
        self.first, self.second, self.value = first, second, first.value - second.value
        # Transposed, each column lies together in memory.
        found = first.sample.covariance(np.stack([first.influence, second.influence]).T)
        ours, theirs, covariance = found[:, 0, 0], found[:, 1, 1], found[:, 0, 1]
        self._sizes = first.effective_trials(ours), second.effective_trials(theirs)
        continuity = ratio(np.full_like(ours, 0.5), self._sizes[0] * self._sizes[1])
        covariance -= np.clip(covariance, 0, continuity)
        both_vary = np.minimum(ours, theirs) > _TINY**2  # by more than rounding
        self._correlation = np.clip(ratio(covariance, np.sqrt(ours * theirs) * both_vary), -1, 1)

    @cached_property
    def spread(self) -> SamplingVariance:
        """The clustered variance of the difference."""
        return self.first.sample.spread(self.first.influence - self.second.influence)

    def _own_limits(self, z: Floats | float) -> tuple[Floats, ...]:
        limits: list[Floats] = []
        for rate, size in zip((self.first, self.second), self._sizes, strict=True):
            (low, high), unseen = (
                wilson(rate.value, size, z),
                _with_unseen(rate.value, rate.trials, z),
            )
            limits += np.minimum(low, unseen), np.maximum(high, unseen)
        return tuple(limits)

    def score_margins(self, z: Floats | float) -> tuple[Floats, Floats]:
        """How far Newcombe's interval at the normal quantile `z` reaches down, and how far up."""
        first, second = self.first.value, self.second.value
        first_low, first_high, second_low, second_high = self._own_limits(z)
        return (
            square_and_add(first - first_low, second_high - second, self._correlation),
            square_and_add(first_high - first, second - second_low, self._correlation),
        )

    def interval(self, *, comparisons: int = 1) -> tuple[Floats, Floats]:
        """The 95 % limits. They hold for that many `comparisons` at once, by Bonferroni's rule."""
        level = 1 - 0.025 / comparisons
        margin = stdtrit(self.spread.df, level) * np.sqrt(self.spread.variance)
        down, up = np.maximum(self.score_margins(ndtri(level)), margin)
        return np.maximum(self.value - down, -1), np.minimum(self.value + up, 1)

    def p_value(self) -> Floats:
        """The two-sided p-value. It is under 0.05 just where the interval leaves out 0."""
        size = np.abs(self.value)
        low, high = np.zeros_like(size), np.full_like(size, 16 * Z)
        for _ in range(24):  # Bisect for the quantile at which Newcombe's interval reaches 0.
            middle = (low + high) / 2
            is_out = size > np.where(self.value > 0, *self.score_margins(middle))
            low, high = np.where(is_out, middle, low), np.where(is_out, high, middle)
        score = np.where(low > 0, 2 * ndtr(-(low + high) / 2), 1.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            clustered = 2 * stdtr(self.spread.df, -size / np.sqrt(self.spread.variance))
        return np.where(size > _TINY, np.maximum(score, clustered), 1.0)

    def error_ratio(self) -> tuple[Floats, Floats, Floats]:
        """The errors of `second` over those of `first`, with limits; 0 where `first` made none.

        The limits are found like those of the difference, on the logarithm (Zou and Donner 2008).
        """
        sample, above, below = self.first.sample, 1 - self.second.value, 1 - self.first.value
        value = ratio(above, below)
        spread = sample.spread(
            ratio(self.first.influence, below[sample.group])
            - ratio(self.second.influence, above[sample.group])
        )
        margin = stdtrit(spread.df, 0.975) * np.sqrt(spread.variance)
        most_below, least_below, most_above, least_above = (1 - x for x in self._own_limits(Z))

        def apart(larger: Floats, smaller: Floats) -> Floats:
            return np.log(np.maximum(larger, _TINY) / np.maximum(smaller, _TINY))

        down = square_and_add(
            apart(above, least_above), apart(most_below, below), self._correlation
        )
        up = square_and_add(apart(most_above, above), apart(below, least_below), self._correlation)
        down, up = np.exp(np.clip([down, up], margin, 50))
        unseen = ratio(unseen_rate(sample, self.second.trials), below)
        return value, value / down, np.where(above > _TINY, value * up, unseen)


def difference(first: Rate, second: Rate) -> tuple[Floats, Floats, Floats, Floats]:
    """`first - second` on one sample: the value, its limits and its two-sided p-value."""
    found = Difference(first, second)
    return found.value, *found.interval(), found.p_value()
