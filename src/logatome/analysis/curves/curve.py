"""One fitted curve, and what can be read off it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit

from logatome.analysis.curves import model
from logatome.analysis.curves.influence import (
    ONE_AT_A_LEVEL,
    Errors,
    LevelSample,
    Term,
    spread_of,
    take_sample,
    with_interval,
)
from logatome.analysis.curves.listeners import ListenersFit
from logatome.analysis.curves.rows import ConditionTrials, Rows, in_bins
from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.groups import Floats
from logatome.analysis.variance import Z
from logatome.errors import some_of
from logatome.trials import HUMANS

HALFWAY = 0.5
"""By default the threshold lies where accuracy is this share of the way from chance to perfect."""

_FLAT = 0.03
"""A curve within this part of its floor or ceiling says nothing on where it rises."""

_BOUND_STEPS = 120
"""The tested range is searched in this many steps for a bound."""

_SURELY_PAST = 1.645
"""A curve is surely past an accuracy by this many standard errors: a one-sided test at 5 %."""

_SURE_RISE = 2.576
"""A curve surely rises where its slope is this many standard errors, a one-sided test at 0.5 %.
The model has only rising curves, so a milder test would let too many flat ones pass."""

_TRACK_POINTS = 10
"""The trials of tracks are shown as this many points, of equally many trials each."""

TOO_FEW = "fewer than two levels were tested"

UNSURE = Undefined("the trials are too few to show that for sure")


@dataclass(frozen=True)
class Crossing:
    """The level at which a fitted curve reaches some accuracy, with what its interval needs."""

    share: float
    """That accuracy, as a share of the way from chance to 100 %."""
    level: float
    """If the tested levels are not shown to reach that accuracy, the one that comes nearest."""
    beyond: int = 0
    """1 if it lies above `level`, -1 if below, 0 if at it."""
    note: str = ""
    term: Term | None = None
    per_share: float = 0.0
    """How far the level moves with the share asked for."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A psychometric curve: one listener's accuracy along a ladder, with rejections as guesses.

    On a fixed ladder the curve of `humans` is that of their pooled answers. On adaptive tracks it
    is one person's curve, placed at the mean of the listeners' thresholds.

    Attributes
    ----------
    listener, condition
        Whose curve it is, and on which ladder.
    threshold, slope, ceiling
        Each an `Estimate`: the level at the accuracy `criterion`, the rise in accuracy (0 to 1) per
        unit of level there, and the accuracy at which the curve levels off.
    tracked
        Whether the levels followed the answers. `people` then has each listener's curve.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> curve = logatome.fit_curves(trials)[0]
    >>> curve.points().columns, curve.band().columns
    (['level', 'trials', 'accuracy'], ['level', 'accuracy', 'ci_low', 'ci_high'])
    """

    listener: str
    condition: str
    group: str | None
    """The value of the attribute, if the curve is of one."""
    higher_is_easier: bool
    notes: tuple[str, ...]
    sample: LevelSample = field(repr=False)
    fit: model.Fit | None = field(repr=False)
    """None with fewer than two levels."""
    errors: Errors | None = field(repr=False)
    """Of what `fit.influence` is about: the accuracies of `sample`, or on tracks the parameters.
    None for one person on tracks."""
    span: Floats = field(repr=False)
    """The lowest and the highest level tested."""
    scale: tuple[float, float] = field(repr=False)
    """The centre and stretch with which level = centre + stretch * ease."""
    stated_criterion: float | None = field(repr=False)
    tracked: bool = False
    """Whether the levels followed the answers."""
    _listeners: tuple[ListenersFit, ConditionTrials, Rows] | None = field(default=None, repr=False)

    @cached_property
    def people(self) -> tuple["Curve", ...]:
        """On tracks, each listener's own curve: the shared shape at their own threshold."""
        if self._listeners is None:
            return ()
        together, ladder, rows = self._listeners
        fits, curves = together.own_fits(), []
        for name, code in ladder.people.items():
            if own := rows[rows.listener == code]:
                curves.append(
                    replace(
                        self,
                        listener=name,
                        sample=track_points(own),
                        fit=fits[code] if len(own.tested) > 1 else None,
                        errors=None,
                        span=span_of(own),
                        _listeners=None,
                    )
                )
        return tuple(curves)

    @property
    def listener_sd(self) -> float | None:
        """The standard deviation of the thresholds of `people`, if there are at least two.

        Like the mean, it includes where the fit puts those whose own threshold is only a bound.
        """
        if len(self.people) < 2 or self.threshold.value is None:
            return None
        places = [
            -own.fit.parameters[0] / np.exp(own.fit.parameters[1]) for own in self.people if own.fit
        ]
        return float(np.std(places, ddof=1) * abs(self.scale[1])) if len(places) > 1 else None

    @property
    def trials(self) -> int:
        """The number of trials behind the curve, at all levels and in quiet."""
        return int(self.sample.trials.sum())

    @property
    def sampled(self) -> tuple[str, ...]:
        """What the intervals treat as drawn at random, such as ("listeners", "talkers")."""
        return self.errors.sampled if self.errors else ("trials",)

    @cached_property
    def levels(self) -> Floats:
        """The levels of `points` in rising order, without quiet."""
        return self.sample.levels[np.isfinite(self.sample.levels)]

    @cached_property
    def chance(self) -> float:
        """The accuracy of guessing: the mean over the trials of 1 / the number of words on
        offer."""
        mass = self.sample.trials
        return float(self.sample.chance @ mass / mass.sum())

    @property
    def criterion(self) -> float:
        """The accuracy at the threshold: as stated, or else halfway from chance to 100 %."""
        return self.stated_criterion or round(self.accuracy_of(HALFWAY), 12)

    @property
    def criterion_share(self) -> float:
        """The accuracy at the threshold, as a share of the way from chance to 100 %."""
        return self.share_of(self.stated_criterion) if self.stated_criterion else HALFWAY

    @property
    def sign(self) -> int:
        """1 if a higher level is easier, else -1."""
        return 1 if self.higher_is_easier else -1

    @cached_property
    def threshold(self) -> Estimate:
        """The level at which the curve has the accuracy `criterion`."""
        if self.criterion_share < 1e-9:
            return Estimate(
                reason=f"guessing alone gives {100 * self.chance:.1f} %, "
                f"so the criterion of {100 * self.criterion:.1f} % is too low"
            )
        reading = self.read(self.crossing(self.criterion_share))
        people = self.people if self.group is None and reading.value is not None else ()
        if unreached := [own.listener for own in people if own.threshold.value is None]:
            note = (
                f"the tracks of {some_of(unreached)} did not reach a threshold, "
                "so the mean rests on an estimate of how far off it lay"
            )
            return replace(reading, reason=note)
        return reading

    @cached_property
    def slope(self) -> Estimate:
        """The slope at the threshold, in accuracy (0 to 1) per unit of level; negative if a higher
        level is harder."""
        if self.fit is None or self.threshold.value is None:
            return Estimate(reason=self.threshold.reason)
        if self._jumps():
            return Estimate(
                reason="the curve rises from floor to ceiling between two tested levels"
            )
        nudged = self.fit.parameters + 1e-6 * np.eye(model.PARAMETERS + 1)[:, 1:]
        ease = np.array([[model.ease_at(each, self.criterion_share)] for each in nudged])
        logs = np.log(model.share_at(nudged, ease)[1][:, 0, 0]) + nudged[:, 1]
        slope = np.exp(logs[0]) * (1 - self.chance) / self.scale[1]
        margin = spread_of(self.term((logs[1:] - logs[0])[None] / 1e-6)).margin[0]
        if np.isnan(margin):
            return Estimate(float(slope), reason=ONE_AT_A_LEVEL)
        if not margin < np.log(1000):
            return Estimate(float(slope), reason="the data do not limit the slope")
        low, high = sorted(float(slope * np.exp(side * margin)) for side in (-1, 1))
        return Estimate(float(slope), low, high)

    @cached_property
    def ceiling(self) -> Estimate:
        """The accuracy at which the curve levels off, if the tested levels get that far."""
        if self.fit is None:
            return Estimate(reason=TOO_FEW)
        value, low, high = (float(x[0]) for x in self._band(np.array([model.QUIET])))
        best = self._shares().max()
        if best < 0.9 * self.share_of(value):
            note = "the curve has not levelled off at the easiest level tested"
            fitted, low_end, _ = self._band(self.ease(self.sample.levels).max(keepdims=True))
            return bound(float(fitted[0]), 1, note, float(fitted[0] - low_end[0]))
        return (
            Estimate(value, reason=ONE_AT_A_LEVEL) if np.isnan(low) else Estimate(value, low, high)
        )

    @cached_property
    def misfit(self) -> float | None:
        """The largest distance between an observed accuracy and the curve, 0 to 1."""
        if self.fit is None:
            return None
        chance = self.sample.chance
        return float(np.abs(chance + (1 - chance) * self._shares() - self.sample.accuracy).max())

    def points(self) -> pl.DataFrame:
        """What was observed: `level` (null for quiet), `trials` and `accuracy`.

        On tracks, each listener's levels are first moved by their distance from the mean
        threshold, and then pooled into a few points of equally many trials.
        """
        sample = self.sample
        return pl.DataFrame(
            {
                "level": pl.Series(sample.levels).replace(np.inf, None),
                "trials": sample.trials.astype(np.int64),
                "accuracy": sample.accuracy,
            }
        )

    def band(self, levels: Sequence[float] | Floats | None = None) -> pl.DataFrame:
        """The curve and its pointwise 95 % band: `level`, `accuracy`, `ci_low` and `ci_high`.

        By default at 61 levels across the tested ones. Levels outside them are left out.
        """
        if levels is None:
            return self._usual_band.clone()
        names = "level", "accuracy", "ci_low", "ci_high"
        if self.fit is None:
            return pl.DataFrame(schema=dict.fromkeys(names, pl.Float64))
        first, last = self.span
        at = np.asarray(levels, dtype=float)
        at = at[(first <= at) & (at <= last)]
        return pl.DataFrame(
            dict(zip(names, (at, *self._band(self.ease(at))), strict=True))
        ).fill_nan(None)

    @cached_property
    def _usual_band(self) -> pl.DataFrame:
        return self.band(np.linspace(self.span[0], self.span[1], 61))

    def level_at(self, accuracy: float) -> Estimate:
        """The level at which the curve has this accuracy, 0 to 1."""
        return self.read(self.crossing(self.share_of(accuracy)))

    def accuracy_of(self, share: float) -> float:
        """The accuracy that lies this share of the way from chance to 100 %."""
        return float(self.chance + (1 - self.chance) * share)

    def share_of(self, accuracy: float) -> float:
        """How far this accuracy lies along the way from chance (0) to 100 % (1)."""
        return (accuracy - self.chance) / (1 - self.chance)

    def ease(self, levels: Floats) -> Floats:
        """Levels rescaled for the model: -1 at the hardest tested level, and 1 at the easiest."""
        return _ease(levels, *self.scale)

    def crossing(self, share: float, *, as_fitted: bool = False) -> Crossing | None:
        """Where the curve is this share of the way from chance to 100 %; None if no curve was
        fitted. With `as_fitted`, the trials need not show that it gets there."""
        if self.fit is None:
            return None
        centre, stretch = self.scale
        ease = model.ease_at(self.fit.parameters, share)
        hardest, easiest = np.sort(self.ease(self.span))
        side, stays = int(ease > easiest) - int(ease < hardest), "stays"
        if not side and not as_fitted:
            side, stays = self._levels_off_at(share), "may stay"
        if side:
            whose = (
                "the listeners' curve"
                if self.listener == HUMANS
                else f"the curve of {self.listener}"
            )
            note = (
                f"{whose} {stays} {'below' if side > 0 else 'above'} "
                f"{100 * self.accuracy_of(share):.1f} % at all tested levels"
            )
            return Crossing(share, float(self.span[int(side == self.sign)]), side * self.sign, note)
        gradient = model.share_at(self.fit.parameters, np.array([ease]))[1]
        per_share = stretch / (gradient[0, 0] * np.exp(self.fit.parameters[1]))
        level, term = centre + stretch * ease, self.term(-per_share * gradient)
        if self._jumps():
            upper = np.clip(np.searchsorted(self.levels, level), 1, len(self.levels) - 1)
            reach = np.abs(self.levels[upper - 1 : upper + 1] - level).max()
            term = replace(term, independent=np.array([(reach / Z) ** 2]), prior=0.0)
        return Crossing(share, float(level), term=term, per_share=float(per_share))

    def _levels_off_at(self, share: float) -> int:
        """1 if the curve may level off without getting above this share, -1 if without getting
        below it, else 0.

        Chance takes the fit of such a curve across the share in many studies, and no finite
        interval holds a crossing that is not there. So towards each end of the ladder the answers
        must reach the share, and the curve must surely get past it or surely still be on its way.
        That is asked of these listeners and recordings, and not of tracks, which seek it out.
        """
        assert self.fit is not None
        if self.tracked:
            return 0
        hardest, easiest = np.sort(self.ease(self.span))
        ease = np.linspace(hardest, easiest, _BOUND_STEPS + 1)
        fitted, gradient = model.share_at(self.fit.parameters, ease)
        error, error_of_rise = (
            np.sqrt(sum(self._variances(each))) for each in (gradient, np.diff(gradient, axis=0))
        )
        accuracy, observed = self.accuracy_of(share), self.sample.accuracy[: len(self.levels)]
        for side in (1, -1) if observed.mean() < accuracy else (-1, 1):
            if (side * (observed - accuracy) < 0).all():
                return side
            end = -1 if side > 0 else 0
            gets_past = (side * (fitted - share) > _SURELY_PAST * error).any()
            still_rises = np.diff(fitted)[end] > _SURE_RISE * error_of_rise[end]
            if not (gets_past or still_rises) and self._level_past(accuracy, side) is None:
                return side
        return 0

    def read(self, crossing: Crossing | None, *also: Term) -> Estimate:
        """The level of a crossing with its 95 % interval, which also takes in the errors in
        `also`."""
        if crossing is None:
            return Estimate(reason=TOO_FEW)
        if crossing.term is None:
            return self.bound_on(crossing)
        spread = spread_of(crossing.term, *also)
        margin = spread.margin[0]
        inside = self.span[0] + margin <= crossing.level <= self.span[1] - margin
        note = "" if inside else "the interval reaches beyond the tested levels"
        return with_interval(crossing.level, spread, note)

    def bound_on(self, crossing: Crossing, accuracy_margin: float = 0.0) -> Estimate:
        """The bound on a crossing that lies beyond the tested levels. See `margin`."""
        margin = self.margin(crossing, accuracy_margin)
        found = bound(crossing.level, crossing.beyond, crossing.note, margin)
        if isinstance(margin, float) and margin > 0:
            return replace(
                found, reason=f"{found.reason}, but that is sure only as far as the bound"
            )
        return found

    def margin(self, crossing: Crossing, accuracy_margin: float = 0.0) -> float | Undefined:
        """How far the 95 % interval of a crossing reaches from its `level`; NaN if it has none.

        For one beyond the tested levels, it reaches back to the nearest level at which the band
        excludes its accuracy, give or take `accuracy_margin`.
        """
        if crossing.term:
            return float(spread_of(crossing.term).margin[0])
        side, accuracy = crossing.beyond * self.sign, self.accuracy_of(crossing.share)
        if (level := self._level_past(accuracy + side * accuracy_margin, side)) is not None:
            return Undefined(f"the answers at level {level:g} do not, so the curve fits them badly")
        back = np.linspace(0, np.ptp(self.span), _BOUND_STEPS + 1)
        fitted, low, high = self._band(self.ease(crossing.level - crossing.beyond * back))
        doubt = np.hypot((high if side > 0 else low) - fitted, accuracy_margin)
        if (excludes := side * (accuracy - fitted) > doubt).any():
            return float(back[excludes.argmax()])
        return np.nan if np.isnan(doubt).any() else UNSURE

    def _level_past(self, accuracy: float, side: int) -> float | None:
        """A fixed level whose observed accuracy is surely above this one, or below it if `side` is
        negative. A fitted curve can miss that where accuracy rises and then falls again."""
        past = side * (self.sample.accuracy - accuracy) * np.isfinite(self.sample.levels)
        if self.tracked or past.max() <= 0:
            return None
        past /= spread_of(Term.of(self.sample, np.eye(len(past)))).margin
        return float(self.sample.levels[np.nanargmax(past)]) if (past > 1).any() else None

    def _shares(self) -> Floats:
        assert self.fit is not None
        return model.share_at(self.fit.parameters, self.ease(self.sample.levels))[0]

    def _jumps(self) -> bool:
        """Whether the observed accuracy is at floor or ceiling at every level."""
        if self.tracked:
            return False
        shares = (self.sample.accuracy - self.sample.chance) / (1 - self.sample.chance)
        best = shares.max()
        return shares.min() < _FLAT * best and bool(
            np.all(np.abs(shares - best / 2) > (0.5 - _FLAT) * best)
        )

    def term(self, gradient: Floats) -> Term:
        """The sampling error of quantities with this gradient (quantities, 5) in the curve's
        parameters."""
        assert self.fit is not None
        return Term(self.errors, self.fit.influence @ gradient.T, *self._variances(gradient))

    def _variances(self, gradient: Floats) -> tuple[Floats, Floats]:
        """Of quantities with this gradient: from trials taken as independent, and from priors."""
        assert self.fit is not None
        independent, prior = (
            np.maximum(((gradient @ covariance) * gradient).sum(axis=1), 0)
            for covariance in (self.fit.covariance, self.fit.prior)
        )
        return independent, prior

    def _band(self, ease: Floats) -> tuple[Floats, Floats, Floats]:
        """The fitted accuracy and the ends of its 95 % interval, which is symmetric in log odds.
        All levels get their median degrees of freedom, or the band would have steps."""
        assert self.fit is not None
        share, gradient = model.share_at(self.fit.parameters, ease)
        p = np.clip(self.chance + (1 - self.chance) * share, 1e-9, 1 - 1e-9)
        spread = spread_of(self.term(gradient * (1 - self.chance)))
        smooth = replace(spread, df=np.full(len(ease), np.median(spread.df) if len(ease) else 1))
        margin = smooth.margin / (p * (1 - p))
        logit = np.log(p / (1 - p))
        return p, expit(logit - margin), expit(logit + margin)


def track_points(rows: Rows) -> LevelSample:
    """The trials of tracks, pooled into a few points of equally many trials."""
    if len(rows.tested) > _TRACK_POINTS:
        shares = np.linspace(0, 1, _TRACK_POINTS + 1)[1:-1]
        rows = in_bins(rows, np.quantile(rows.level[np.isfinite(rows.level)], shares))
    return take_sample(rows)


def span_of(rows: Rows) -> Floats:
    """The lowest and the highest level tested."""
    return tested[[0, -1]] if len(tested := rows.tested) else np.zeros(2)


def bound(value: float, side: int, note: str, *margins: float | Undefined) -> Estimate:
    """An estimate that lies above `value` if `side` is positive, or else below. The bound is the
    one end of its 95 % interval that can be known, so it is moved back by the `margins` of its
    parts, and there is none if one of those is undefined or NaN. Margins add up as they are, not
    as squares: that of a curve which levels off is mostly a distance, and would swamp an error."""
    total = 0.0
    for margin in margins:
        if isinstance(margin, Undefined):
            return Estimate(reason=f"{note}, but {margin.reason}")
        total += margin
    if np.isnan(total):
        return Estimate(reason=f"{note}, and {ONE_AT_A_LEVEL}")
    value -= float(np.sign(side) * total)
    return Estimate(above=value, reason=note) if side > 0 else Estimate(below=value, reason=note)


def _ease(levels: Floats, centre: float, stretch: float) -> Floats:
    return np.where(np.isfinite(levels), (levels - centre) / stretch, model.QUIET)
