"""Accuracy at each level, and the influence of each trial on anything that is computed from it.

A threshold, a slope or a gap is, to first order, a weighted sum of accuracies at levels, or on
tracks of answers. `analysis.variance` turns the trials' influences on that sum into its variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logatome.analysis.codes import NOBODY, Codes, combined, present, ranks
from logatome.analysis.curves.rows import Rows
from logatome.analysis.estimate import Estimate
from logatome.analysis.groups import Floats, ratio, sums
from logatome.analysis.variance import FEWEST_TALKERS, ClusteredSample, Component, SamplingVariance

ONE_AT_A_LEVEL = (
    "there is no interval, since the levels on which this rests each had one listener, talker or "
    "recording, whose own effect cannot be told from the level's"
)


@dataclass(frozen=True, eq=False)
class Errors:
    """What each trial adds to the errors of some estimates, such as the parameters of a curve."""

    rows: Rows
    errors: Floats
    """(rows, estimates), for one trial of each row."""
    share: Floats
    """(rows,): each row's share of its mean."""
    mean: Codes
    """(rows,): which mean that is."""
    importance: Floats
    """(means,): the share of each mean in the variance of a typical figure."""

    def influence(self, weights: Floats) -> Floats:
        """The influence (rows, figures) of one trial on sums of the estimates with these `weights`
        (estimates, figures)."""
        return self.errors @ weights

    @cached_property
    def listener(self) -> Codes:
        """The code of each row's listener, or `NOBODY` throughout if there is only one."""
        several = np.ptp(self.rows.listener) > 0
        return self.rows.listener if several else np.full(len(self.rows), NOBODY)

    @cached_property
    def by_talker(self) -> Self | None:
        """The same errors in one row for each mean, listener and talker, which is far quicker and
        all that their variance needs. None if recordings or words are sampled."""
        rows = self.rows
        if len(present(rows.talker)) < FEWEST_TALKERS or rows.assumptions.words_sampled:
            return None
        cell, row = combined(self.mean, rows.listener, rows.talker)
        count = sums(cell, rows.count)
        errors = np.column_stack([sums(cell, rows.count * each) / count for each in self.errors.T])
        cells = replace(rows[row], count=count)
        share = sums(cell, self.share)
        return replace(self, rows=cells, errors=errors, share=share, mean=self.mean[row])

    @cached_property
    def clustered(self) -> ClusteredSample:
        """These trials as a sample of listeners and talkers."""
        return _joined([self], [1.0])

    @property
    def sampled(self) -> tuple[str, ...]:
        """The names of the things over which the confidence intervals generalise, such as
        listeners or talkers, or else only "trials"."""
        return tuple((self.by_talker or self).clustered.sampled[0]) or ("trials",)


@dataclass(frozen=True, eq=False)
class LevelSample(Errors):
    """One listener's trials, or all people's, summed at each level in rising order. The estimates
    are the accuracies, and a trial has an error only in that of its own level."""

    levels: Floats
    trials: Floats
    effective_trials: Floats
    """As many unweighted trials as would be equally precise (Kish, 1965)."""
    accuracy: Floats
    chance: Floats

    def influence(self, weights: Floats) -> Floats:
        """The influence (rows, figures) of one trial on sums of the accuracies at the levels, with
        these `weights` (levels, figures)."""
        return self.errors * weights[self.mean]

    @property
    def noise(self) -> Floats:
        """The variance of each accuracy if trials were independent. It is taken at Agresti and
        Caffo's (2000) adjusted accuracy, so that it is not 0 at 100 %."""
        p = _adjusted(self.accuracy, self.effective_trials)
        return p * (1 - p) / self.effective_trials

    @cached_property
    def lonely(self) -> NDArray[np.bool_]:
        """Whether each level had only one of the several listeners, talkers or recordings."""
        own, lonely = self.by_talker or self, np.zeros(len(self.levels), bool)
        speech = own.rows.talker if own.clustered.talkers[0] >= FEWEST_TALKERS else own.rows.file
        for codes in (own.listener, speech):
            if np.ptp(codes):
                row = combined(own.mean, codes)[1]
                alone = row[np.bincount(own.mean[row])[own.mean[row]] == 1]
                lonely[own.mean[alone[codes[alone] != NOBODY]]] = True
        return lonely

    @cached_property
    def is_between_listeners(self) -> bool:
        """Whether listeners heard fewer than two of the levels, on average."""
        own = self.by_talker or self
        pairs = len(combined(own.mean, own.listener)[1])
        return len(self.levels) > 1 and own.clustered.listeners[0] > max(pairs / 2, 1)

    @cached_property
    def unnamed(self) -> Floats:
        """The assumed standard error of each accuracy from the listeners behind tallies."""
        rows = self.rows
        tallied = (rows.listener == NOBODY) & (rows.file != NOBODY)
        stimulus = combined(rows.file[tallied], self.mean[tallied])[0]
        fewest = sums(stimulus, rows.count[tallied]).max(initial=0)
        if fewest < 2:
            return np.zeros(len(self.levels))
        above_chance = np.maximum(self.accuracy - self.chance, 0) / (1 - self.chance)
        per_log_odds = above_chance * (1 - self.accuracy) * sums(self.mean, self.share * tallied)
        return rows.assumptions.tally_listener_sd * per_log_odds / fewest**0.5

    @property
    def sampled(self) -> tuple[str, ...]:
        """As `Errors.sampled`, with "unnamed listeners" first if some answers name no listener."""
        return ("unnamed listeners",) * bool(self.unnamed.any()) + super().sampled


def _adjusted(accuracy: Floats, trials: Floats) -> Floats:
    return (accuracy * trials + 1) / (trials + 2)


def take_sample(rows: Rows) -> LevelSample:
    """Sum trials at each level into accuracies."""
    levels = rows.levels
    place = ranks(rows.level, levels)  # often small integers, which take less memory to keep
    step = place.astype(np.intp, copy=False)
    mass = rows.count * rows.weight
    total = sums(step, mass)
    share = mass / total[step]
    accuracy, chance = sums(step, share * rows.credit), sums(step, share * rows.chance)
    accuracy = np.minimum(accuracy, 1)
    effective = total**2 / sums(step, mass * rows.weight)
    risen = _adjusted(np.maximum(accuracy - chance, 0) / (1 - chance), effective)
    information = effective * risen * (1 - risen)
    return LevelSample(
        rows=rows,
        errors=(share / rows.count * (rows.credit - accuracy[step]))[:, None],
        share=share,
        mean=place,
        importance=information / information.sum(),
        levels=levels,
        trials=sums(step, rows.count),
        effective_trials=effective,
        accuracy=accuracy,
        chance=chance,
    )


def errors_of(rows: Rows, errors: Floats) -> Errors:
    """Build the `Errors` of estimates that are means over listeners, such as a threshold on tracks.
    `errors` holds what each row of trials adds to each estimate's error."""
    listener = combined(rows.listener)[0]
    share = rows.count / sums(listener, rows.count)[listener] / (listener.max() + 1)
    return Errors(rows, errors / rows.count[:, None], share, np.zeros_like(listener), np.ones(1))


@dataclass(frozen=True)
class Term:
    """The sampling error that one set of trials adds to some figures, each of which is linearised
    as a weighted sum of the estimates of `errors`."""

    errors: Errors | None
    """None where only the chance of single trials counts."""
    weights: Floats
    """(estimates, figures): the change of each figure with each estimate."""
    independent: Floats
    """(figures,): their variance if trials were independent."""
    prior: Floats | float = 0.0
    """Their variance from what the trials leave open of a curve's shape."""

    @classmethod
    def of(cls, sample: LevelSample, weights: Floats) -> "Term":
        """The error of weighted sums of the observed accuracies, with no fitted curve between."""
        return cls(sample, weights, sample.noise @ weights**2)

    def __neg__(self) -> "Term":
        return replace(self, weights=-self.weights)


def spread_of(*terms: Term) -> SamplingVariance:
    """The variance of figures that are sums of terms, whose trials may share listeners, talkers and
    recordings. It is NaN where it cannot be estimated, for the reason `ONE_AT_A_LEVEL`."""
    zero = np.zeros_like(terms[0].independent)
    variance, df = _two_way(terms)

    # A level with one listener shows nothing of how listeners differ. As for a lonely unit in a
    # survey, it is given the average of the others, if they are the greater part.
    by_level = [(t.errors, t.weights) for t in terms if isinstance(t.errors, LevelSample)]
    lonely = zero
    for sample, weights in by_level:
        parts = sample.noise[:, None] * weights**2
        lonely = np.maximum(lonely, ratio(sample.lonely @ parts, parts.sum(axis=0)))
    variance = variance / np.where(lonely < 0.5, 1 - lonely, np.nan)

    # Where levels have listeners of their own, those are the units, as in a split-plot design.
    if any(sample.is_between_listeners for sample, _ in by_level):
        df = np.minimum(df, components_of(*map(_by_own_levels, terms))["listeners"].df[0])

    tallied = sum((sample.unnamed @ weights for sample, weights in by_level), zero) ** 2
    spread = SamplingVariance(variance, df, sum((term.independent for term in terms), zero))
    return spread.plus(tallied + sum(term.prior for term in terms))


def _by_own_levels(term: Term) -> Term:
    """A copy of the error `term` in which each level's `importance` is its share of the term's
    variance. That decides the degrees of freedom."""
    if not isinstance(term.errors, LevelSample):
        return term
    parts = term.errors.noise * (term.weights**2).sum(axis=1) + 1e-30
    importance = np.maximum(parts / parts.sum(), 1e-9)
    return replace(term, errors=replace(term.errors, importance=importance))


def with_interval(value: float, spread: SamplingVariance, reason: str = "") -> Estimate:
    """One figure with its symmetric 95 % interval, or with the reason why it has none."""
    if np.isnan(spread.margin[0]):
        return Estimate(float(value), reason=ONE_AT_A_LEVEL)
    return Estimate.around(value, spread.margin[0], reason)


def components_of(*terms: Term) -> dict[str, Component]:
    """What the `talkers` with the chance of single trials, the `listeners` and any sampled `words`
    each add to the variance of a sum of terms. The arrays are (1, figures)."""
    sides, influences, sizes = _sampled(terms)
    return _clustered(sides, sizes).components(np.vstack(influences))


def _sampled(terms: Sequence[Term]) -> tuple[list[Errors], list[Floats], list[float]]:
    """For each of the error `terms` that rests on trials: its `errors`, its trials' influences, and
    its mean variance if trials were independent. They are returned as three lists."""
    sides = [term.errors for term in terms if term.errors]
    if all(side.by_talker for side in sides):
        sides = [side.by_talker or side for side in sides]
    terms = [term for term in terms if term.errors]
    influences = [side.influence(term.weights) for side, term in zip(sides, terms, strict=True)]
    return sides, influences, [float(term.independent.mean()) for term in terms]


def _two_way(terms: Sequence[Term]) -> tuple[Floats, Floats]:
    """The clustered variance of a sum of terms, and its degrees of freedom."""
    (estimates, figures), errors = terms[0].weights.shape, terms[0].errors
    if errors and len(terms) == 1 and figures > estimates:  # as in a band, all are mixes of a few
        own = errors.by_talker or errors
        spread = own.clustered.spread(own.influence(np.eye(estimates)), terms[0].weights)
        return spread.variance[0], spread.df[0]
    sides, influences, sizes = _sampled(terms)
    if not sides:
        return np.zeros_like(terms[0].independent), np.ones_like(terms[0].independent)
    if len(sides) == 1 or _speech_is_alike(sides):
        spread = _clustered(sides, sizes).spread(np.vstack(influences))
        return spread.variance[0], spread.df[0]
    # Each side's speech is sampled in its own way, and only the listeners are shared.
    parts = [
        part
        for side, influence in zip(sides, influences, strict=True)
        for name, part in side.clustered.components(influence).items()
        if name != "listeners"
    ]
    together = _joined(sides, sizes, talkers=False).components(np.vstack(influences))
    parts.append(together["listeners"])
    total = np.sum([part.variance[0] for part in parts], axis=0)
    noise = np.sum([part.variance[0] ** 2 / part.df[0] for part in parts], axis=0)
    return total, np.maximum(ratio(total**2, noise), 1)  # Satterthwaite's (1946)


def _speech_is_alike(sides: Sequence[Errors]) -> bool:
    """Whether speech is sampled in the same way in all the sets of trials that are compared. Each
    must have several talkers or, if talkers are few, all or none must have several recordings."""
    talkers = [np.unique(side.rows.talker) for side in sides]
    if len(np.setdiff1d(np.concatenate(talkers), NOBODY)) >= FEWEST_TALKERS:
        return all(len(own) > 1 for own in talkers)
    return len({bool(np.ptp(side.rows.file)) for side in sides}) == 1


def _clustered(sides: Sequence[Errors], sizes: Sequence[float]) -> ClusteredSample:
    return sides[0].clustered if len(sides) == 1 else _joined(sides, sizes)


def _joined(
    sides: Sequence[Errors], sizes: Sequence[float], *, talkers: bool = True
) -> ClusteredSample:
    """Join the sets of trials behind a figure, such as the two curves of a gap, into one sample for
    the clustered variance. `sizes` is roughly the variance that each set contributes."""

    def column(name: str) -> np.ndarray:
        return np.concatenate([getattr(side.rows, name) for side in sides])

    # The degrees of freedom take a mean's variance to be 1 / the weight of its rows.
    shares = np.maximum(ratio(np.array(sizes), np.full(len(sizes), sum(sizes))), 1e-9)
    weights = (s.share / (s.importance[s.mean] * of) for s, of in zip(sides, shares, strict=True))
    return ClusteredSample(
        listener=np.concatenate([side.listener for side in sides]),
        talker=column("talker") if talkers else np.full_like(column("talker"), NOBODY),
        file=column("file"),
        word=column("word"),
        count=column("count"),
        weight=np.concatenate(list(weights)),
        part=np.concatenate(
            [side.mean.astype(np.intp) * len(sides) + n for n, side in enumerate(sides)]
        ),
        words_sampled=sides[0].rows.assumptions.words_sampled,
    )
