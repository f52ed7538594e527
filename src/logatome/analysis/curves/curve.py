"""One fitted curve, and what can be read off it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit

from logatome.analysis.curves import model
from logatome.analysis.curves.reading import Reading, around
from logatome.analysis.curves.rows import MOST_LEVELS, UNKNOWN, Ladder, Rows
from logatome.analysis.curves.sampling import LevelSample, Term, margin_of, take_sample, variance
from logatome.analysis.groups import Floats
from logatome.analysis.sampling import Z

HALFWAY = 0.5
"""The threshold lies where accuracy is this share of the way from chance to perfect."""

_FLAT = 0.03
"""A curve within this part of its floor or ceiling says nothing on where it rises."""

_SHAPE_DOUBT = 0.05
"""The relative standard error of a slope from the assumed shape. A logistic fitted to a normal
ogive is about twice this too steep in the middle."""

_TOO_FEW = "fewer than two levels were tested"


@dataclass(frozen=True)
class Crossing:
    """Where a curve has some accuracy."""

    level: float
    """If the tested levels do not reach that accuracy, the one that comes nearest."""
    beyond: int = 0
    """1 if it lies above `level`, -1 if below, 0 if at it."""
    note: str = ""
    term: Term | None = None
    per_share: float = 0.0
    """How far the level moves with the share asked for."""


@dataclass(frozen=True, eq=False)
class Curve:
    """Accuracy along a ladder, with each rejection credited as a guess."""

    listener: str
    condition: str
    group: str | None
    """The value of the attribute, if the curve is of one."""
    higher_is_easier: bool
    notes: tuple[str, ...]
    sample: LevelSample = field(repr=False)
    fit: model.Fit | None = field(repr=False)
    """None with fewer than two levels."""

    @property
    def trials(self) -> int:
        """At all levels, quiet included."""
        return int(self.sample.trials.sum())

    @property
    def sampled(self) -> tuple[str, ...]:
        """What the intervals treat as drawn at random, such as ("listeners", "talkers")."""
        return self.sample.sampled

    @cached_property
    def levels(self) -> Floats:
        """The tested levels in rising order, without quiet."""
        return self.sample.levels[np.isfinite(self.sample.levels)]

    @cached_property
    def chance(self) -> float:
        """The mean of 1/n over the trials."""
        mass = self.sample.trials
        return float(self.sample.chance @ mass / mass.sum())

    @property
    def criterion(self) -> float:
        """The accuracy at the threshold: halfway from chance to 100 %."""
        return self.accuracy_of(HALFWAY)

    @property
    def sign(self) -> int:
        """1 if a higher level is easier, else -1."""
        return 1 if self.higher_is_easier else -1

    @cached_property
    def threshold(self) -> Reading:
        """The level at which the curve has the accuracy `criterion`."""
        return self.read(self.crossing(HALFWAY))

    @cached_property
    def slope(self) -> Reading:
        """At the threshold, in accuracy (0 to 1) per unit; negative if higher is harder."""
        if self.fit is None or self.threshold.value is None:
            return Reading(note=self.threshold.note)
        if self._jumps():
            return Reading(note="the curve rises from floor to ceiling between two tested levels")
        nudged = self.fit.parameters + 1e-6 * np.vstack([np.zeros(4), np.eye(4)])
        ease = np.array([[model.ease_at(parameters, HALFWAY)] for parameters in nudged])
        logs = np.log(model.share_at(nudged, ease)[1][:, 0, 0]) + nudged[:, 1]
        slope = np.exp(logs[0]) * (1 - self.chance) / _scale(self.levels, self.sign)[1]
        spread = variance(self._term((logs[1:] - logs[0])[None] / 1e-6)).spread
        margin = spread.plus(np.array([_SHAPE_DOUBT**2])).margin[0]
        if not margin < np.log(1000):
            return Reading(float(slope), note="the data do not limit the slope")
        low, high = sorted(float(slope * np.exp(side * margin)) for side in (-1, 1))
        return Reading(float(slope), low, high)

    @cached_property
    def ceiling(self) -> Reading:
        """The accuracy at which the curve levels off, if the tested levels get that far."""
        if self.fit is None:
            return Reading(note=_TOO_FEW)
        value, low, high = (float(x[0]) for x in self._band(np.array([model.QUIET])))
        best = self._shares().max()
        if best < 0.9 * self.share_of(value):
            note = "the curve has not levelled off at the easiest level tested"
            return Reading(above=self.accuracy_of(best), note=note)
        return Reading(value, low, high)

    @cached_property
    def misfit(self) -> float | None:
        """The largest distance between an observed accuracy and the curve, 0 to 1."""
        if self.fit is None:
            return None
        chance = self.sample.chance
        return float(np.abs(chance + (1 - chance) * self._shares() - self.sample.accuracy).max())

    def points(self) -> pl.DataFrame:
        """What was observed: `level` (null for quiet), `trials` and `accuracy`."""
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
        names = "level", "accuracy", "ci_low", "ci_high"
        if self.fit is None:
            return pl.DataFrame(schema=dict.fromkeys(names, pl.Float64))
        first, last = self.levels[[0, -1]]
        at = np.linspace(first, last, 61) if levels is None else np.asarray(levels, dtype=float)
        at = at[(first <= at) & (at <= last)]
        return pl.DataFrame(dict(zip(names, (at, *self._band(self.ease(at))), strict=True)))

    def level_at(self, accuracy: float) -> Reading:
        """The level at which the curve has this accuracy, 0 to 1."""
        return self.read(self.crossing(self.share_of(accuracy)))

    def accuracy_of(self, share: float) -> float:
        """The accuracy that lies this share of the way from chance to 100 %."""
        return float(self.chance + (1 - self.chance) * share)

    def share_of(self, accuracy: float) -> float:
        """The inverse of `accuracy_of`."""
        return (accuracy - self.chance) / (1 - self.chance)

    def ease(self, levels: Floats) -> Floats:
        """Levels on the scale of the model."""
        return _ease(levels, *_scale(self.levels, self.sign))

    def crossing(self, share: float) -> Crossing | None:
        """Where the curve has this share; None if there is no curve."""
        if self.fit is None:
            return None
        centre, stretch = _scale(self.levels, self.sign)
        ease = model.ease_at(self.fit.parameters, share)
        if abs(ease) > 1:
            side = 1 if ease > 0 else -1
            note = (
                f"the curve of {self.listener} stays {'below' if side > 0 else 'above'} "
                f"{100 * self.accuracy_of(share):.1f} % at all tested levels"
            )
            return Crossing(
                float(self.levels[[0, -1]][int(side == self.sign)]), side * self.sign, note
            )
        gradient = model.share_at(self.fit.parameters, np.array([ease]))[1]
        per_share = stretch / (gradient[0, 0] * np.exp(self.fit.parameters[1]))
        level, term = centre + stretch * ease, self._term(-per_share * gradient)
        if self._jumps():
            upper = np.clip(np.searchsorted(self.levels, level), 1, len(self.levels) - 1)
            reach = np.abs(self.levels[upper - 1 : upper + 1] - level).max()
            term = Term(self.sample, term.weights, np.array([(reach / Z) ** 2]))
        return Crossing(float(level), term=term, per_share=float(per_share))

    def read(self, crossing: Crossing | None, *also: Term) -> Reading:
        """The level of a crossing, with an interval that takes in further terms."""
        if crossing is None:
            return Reading(note=_TOO_FEW)
        if crossing.term is None:
            return _bound(crossing.level, crossing.beyond, crossing.note)
        margin = margin_of(crossing.term, *also)
        inside = self.levels[0] + margin <= crossing.level <= self.levels[-1] - margin
        note = "" if inside else "the interval reaches beyond the tested levels"
        return around(crossing.level, margin, note)

    def _shares(self) -> Floats:
        assert self.fit is not None
        return model.share_at(self.fit.parameters, self.ease(self.sample.levels))[0]

    def _jumps(self) -> bool:
        """Whether the observed accuracy is at floor or ceiling at every level."""
        shares = (self.sample.accuracy - self.sample.chance) / (1 - self.sample.chance)
        best = shares.max()
        return shares.min() < _FLAT * best and bool(
            np.all(np.abs(shares - best / 2) > (0.5 - _FLAT) * best)
        )

    def _term(self, gradient: Floats) -> Term:
        """The term of figures with this gradient (figures, 4) in the parameters."""
        assert self.fit is not None
        least = ((gradient @ self.fit.covariance) * gradient).sum(axis=1)
        return Term(self.sample, self.fit.influence @ gradient.T, least)

    def _band(self, ease: Floats) -> tuple[Floats, Floats, Floats]:
        """Accuracy and the ends of its interval, which is symmetric in logits."""
        assert self.fit is not None
        share, gradient = model.share_at(self.fit.parameters, ease)
        p = np.clip(self.chance + (1 - self.chance) * share, 1e-9, 1 - 1e-9)
        margin = variance(self._term(gradient * (1 - self.chance))).spread.margin / (p * (1 - p))
        logit = np.log(p / (1 - p))
        return p, expit(logit - margin), expit(logit + margin)


Request = tuple[Ladder, str, str | None, Rows]
"""A curve to fit: its ladder, listener, group and trials."""


def fit_all(requests: Sequence[Request]) -> list[Curve]:
    """The curves of many requests, fitted in one batch for each number of levels."""
    samples = [take_sample(rows) for *_, rows in requests]
    batches: dict[int, dict[int, list[Floats]]] = {}
    for place, ((ladder, *_), sample) in enumerate(zip(requests, samples, strict=True)):
        tested = sample.levels[np.isfinite(sample.levels)]
        if len(tested) > 1:
            ease = _ease(sample.levels, *_scale(tested, 1 if ladder.higher_is_easier else -1))
            data = [ease, sample.chance, sample.effective_trials, sample.accuracy]
            batches.setdefault(len(ease), {})[place] = data
    fits: dict[int, model.Fit] = {}
    for batch in batches.values():
        fits.update(zip(batch, model.fit(*np.stack(list(batch.values()), axis=1)), strict=True))
    return [
        Curve(
            listener=listener,
            condition=ladder.condition,
            group=group,
            higher_is_easier=ladder.higher_is_easier,
            notes=tuple(_notes(ladder, rows, samples[place])),
            sample=samples[place],
            fit=fits.get(place),
        )
        for place, (ladder, listener, group, rows) in enumerate(requests)
    ]


def distance(first: Curve, second: Curve, share: float = HALFWAY) -> Reading:
    """How much easier a level `second` needs than `first` to have the same share right."""
    start, end = first.crossing(share), second.crossing(share)
    if start is None or end is None:
        return Reading(note=f"{_TOO_FEW} on one side")
    value = first.sign * (end.level - start.level)
    if start.term and end.term:
        note = ", and ".join(dict.fromkeys(first.notes + second.notes))
        return around(value, margin_of(end.term, start.term.times(-1)), note)
    note = ", and ".join(crossing.note for crossing in (start, end) if crossing.note)
    if start.beyond == end.beyond:
        return Reading(note=note)
    return _bound(value, first.sign * (end.beyond - start.beyond), note)


def _notes(ladder: Ladder, rows: Rows, sample: LevelSample) -> Iterator[str]:
    if ladder.binned:
        yield f"the levels were pooled into {MOST_LEVELS} bins of equal width"
    if "talkers" not in sample.sampled:
        why = "no talkers are named" if rows.talker[0] == UNKNOWN else "a curve is of one talker"
        yield f"where {why}, the intervals leave out how talkers differ"


def _bound(value: float, side: int, note: str) -> Reading:
    return Reading(above=value, note=note) if side > 0 else Reading(below=value, note=note)


def _scale(tested: Floats, sign: int) -> tuple[float, float]:
    """The centre and stretch with which level = centre + stretch * ease."""
    return (tested[0] + tested[-1]) / 2, sign * (tested[-1] - tested[0]) / 2


def _ease(levels: Floats, centre: float, stretch: float) -> Floats:
    return np.where(np.isfinite(levels), (levels - centre) / stretch, model.QUIET)
