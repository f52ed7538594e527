"""The curves of a trial table: of each listener, and of each value of an attribute."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logatome.analysis.codes import NOBODY, present
from logatome.analysis.curves import model
from logatome.analysis.curves.curve import Curve, span_of, track_points
from logatome.analysis.curves.distance import confounded, distance_and_p, without_interval
from logatome.analysis.curves.influence import errors_of, take_sample
from logatome.analysis.curves.listeners import fit_listeners
from logatome.analysis.curves.rows import (
    MAX_LEVELS,
    ConditionTrials,
    Directions,
    Rows,
    require,
    split_ladders,
)
from logatome.analysis.estimate import Estimate
from logatome.analysis.groups import Floats, Frame
from logatome.analysis.variance import FEWEST_TALKERS
from logatome.trials import HUMANS

Request = tuple[ConditionTrials, str, str | None, Rows]
"""A curve to fit: its ladder, listener, group and trials."""


def fit_all(requests: Sequence[Request]) -> list[Curve]:
    """Fit a curve for each ladder, listener and group. Those of fixed ladders are fitted in
    batches."""
    curves = [_unfitted(*request) for request in requests]
    batches: dict[int, dict[int, list[Floats]]] = {}
    for place, (curve, (ladder, *_, rows)) in enumerate(zip(curves, requests, strict=True)):
        if not np.ptp(curve.span):
            continue
        if curve.tracked:
            curves[place] = _on_tracks(curve, ladder, rows)
        else:
            sample = curve.sample
            data = [curve.ease(sample.levels), sample.chance, sample.effective_trials]
            batches.setdefault(len(sample.levels), {})[place] = [*data, sample.accuracy]
    for batch in batches.values():
        fits = model.fit(*np.stack(list(batch.values()), axis=1))
        for place, fit in zip(batch, fits, strict=True):
            curves[place] = replace(curves[place], fit=fit)
    return curves


def _unfitted(ladder: ConditionTrials, listener: str, group: str | None, rows: Rows) -> Curve:
    tracked = bool(rows.tracked.any())
    sample = track_points(rows) if tracked else take_sample(rows)
    low, high = span = span_of(rows)
    return Curve(
        listener=listener,
        condition=ladder.condition,
        group=group,
        higher_is_easier=ladder.higher_is_easier,
        notes=tuple(_notes(listener in ladder.binned, rows)),
        sample=sample,
        fit=None,
        errors=sample,
        span=span,
        scale=((low + high) / 2, (high - low) / 2 * (1 if ladder.higher_is_easier else -1)),
        stated_criterion=ladder.criterion,
        tracked=tracked,
    )


def _on_tracks(curve: Curve, ladder: ConditionTrials, rows: Rows) -> Curve:
    together = fit_listeners(rows, curve.ease(rows.level))
    return replace(
        curve,
        sample=track_points(replace(rows, level=rows.level - curve.scale[1] * together.offsets)),
        fit=together.fit,
        errors=errors_of(rows, together.errors),
        _listeners=(together, ladder, rows),
    )


def _notes(binned: bool, rows: Rows) -> Iterator[str]:
    if binned:
        yield f"the levels were pooled into {MAX_LEVELS} bins of equal width"
    talkers = len(present(rows.talker))
    if talkers < FEWEST_TALKERS:
        of = "one talker" if talkers == 1 else f"only {talkers} talkers"
        why = f"a curve is of {of}" if talkers else "no talkers are named"
        yield f"where {why}, the intervals leave out how talkers differ"


def fit_curves(
    trials: Frame,
    *,
    higher_is_easier: Directions = None,
    each_person: bool = False,
    criterion: float | None = None,
) -> list[Curve]:
    """Fit a psychometric curve for people and for each machine on every ladder.

    A ladder is a condition with at least two values of `level`. Its trials without a level are in
    quiet, and count towards the ceiling. Adaptive tracks are recognised, and then each listener has
    a threshold of their own.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.
    each_person
        Also give a curve for each named person.
    criterion
        The accuracy at the threshold, from 0 to 1. By default halfway from chance to 100 %.

    Returns
    -------
    list of Curve
        Ladder by ladder, `humans` first, then the machines, then any single people.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> people, *machines = logatome.fit_curves(trials)
    >>> people.listener, people.threshold.ci_low < -10 < people.threshold.ci_high
    ('humans', True)
    """
    ladders = split_ladders(trials, higher_is_easier, criterion=criterion)
    return curves_on(ladders, each_person=each_person)


def curves_on(ladders: Mapping[str, ConditionTrials], *, each_person: bool) -> list[Curve]:
    """As `fit_curves`, for trials that `split_ladders` has split already."""
    requests: list[Request] = []
    for ladder in (ladder for ladder in ladders.values() if ladder.has_levels):
        # People on tracks come with the curve of `humans`.
        apart = each_person and ladder.people and not ladder.pooled[HUMANS].tracked.any()
        for listener in dict.fromkeys([*ladder.pooled, *(ladder.people if apart else ())]):
            if rows := ladder.heard_by(listener):
                requests.append((ladder, listener, None, rows))
    curves = fit_all(requests)
    if each_person:
        curves += [person for curve in curves for person in curve.people]
    return sorted(curves, key=lambda curve: list(ladders).index(curve.condition))


_THRESHOLDS = pl.Schema(
    dict.fromkeys(["listener", "condition"], pl.String())
    | dict.fromkeys(["threshold", "ci_low", "ci_high", "slope", "slope_low"], pl.Float64())
    | dict.fromkeys(["slope_high", "criterion", "listener_sd", "above", "below"], pl.Float64())
    | {"trials": pl.Int64(), "tracked": pl.Boolean(), "note": pl.String()}
)


def threshold_table(
    trials: Frame, *, higher_is_easier: Directions = None, criterion: float | None = None
) -> pl.DataFrame:
    """The threshold of `humans`, each machine and each person, as in `thresholds.csv`.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.
    criterion
        The accuracy at the threshold, from 0 to 1. By default halfway from chance to 100 %.

    Returns
    -------
    polars.DataFrame
        `listener`, `condition`, `threshold` in the ladder's unit with `ci_low` and `ci_high`,
        `slope` (accuracy from 0 to 1, per unit of level) with `slope_low` and `slope_high`,
        `criterion`, `listener_sd` (for `humans` on tracks), `trials` and `tracked`. Where there is
        no threshold, `above` or `below` may bound it, and `note` says why.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> table = logatome.threshold_table(trials, criterion=0.5)
    >>> table.sort("threshold")["listener"][-1]
    'machine-b'
    """
    return curve_table(
        fit_curves(trials, higher_is_easier=higher_is_easier, each_person=True, criterion=criterion)
    )


def curve_table(curves: Iterable[Curve]) -> pl.DataFrame:
    """The rows of `threshold_table` for curves that are fitted already."""
    rows = (
        {
            "listener": curve.listener,
            "condition": curve.condition,
            "threshold": curve.threshold.value,
            "ci_low": curve.threshold.ci_low,
            "ci_high": curve.threshold.ci_high,
            "slope": curve.slope.value,
            "slope_low": curve.slope.ci_low,
            "slope_high": curve.slope.ci_high,
            "criterion": curve.criterion,
            "listener_sd": curve.listener_sd,
            "above": curve.threshold.above,
            "below": curve.threshold.below,
            "trials": curve.trials,
            "tracked": curve.tracked,
            "note": curve.threshold.reason or None,
        }
        for curve in curves
    )
    return pl.DataFrame(list(rows), schema=_THRESHOLDS)


@dataclass(frozen=True)
class Cost:
    """The curve of one value of an attribute, `curve.group`, and what that value costs."""

    curve: Curve
    cost: Estimate
    """How much easier a level it needs at the threshold than the reference does."""
    p: float | None = None
    """The two-sided p-value of `cost` against 0, if that has an interval."""


def costs_by(
    trials: Frame,
    attribute: str,
    *,
    reference: str | None = None,
    higher_is_easier: Directions = None,
    criterion: float | None = None,
) -> list[Cost]:
    """How far each value of an attribute, such as a speaking style, moves the threshold.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    attribute
        The name of its column. Trials without a value are left out.
    reference
        The value with which the others are compared. By default each is compared with all the
        others together.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.
    criterion
        The accuracy at the threshold, from 0 to 1. By default halfway from chance to 100 %.

    Returns
    -------
    list of Cost
        One for each ladder, side and value. `curve` is the curve of the value `curve.group`, and
        `cost` is an `Estimate` of how much easier a level it needs than the reference, in the
        ladder's unit. It has no interval where a value stands for one talker or one listener.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> north, south, *_ = logatome.costs_by(trials, "dialect", reference="north")
    >>> south.curve.group, north.cost.value
    ('south', 0.0)
    """
    requests: list[Request] = []
    pairs: list[tuple[int, int | None]] = []
    for ladder in split_ladders(
        trials, higher_is_easier, by=attribute, criterion=criterion
    ).values():
        if reference is not None:
            require(reference, list(ladder.groups), attribute)
        for listener, heard in ladder.pooled.items() if ladder.has_levels else ():
            rows = heard[heard.group != NOBODY]
            codes = {ladder.groups[code]: code for code in np.unique(rows.group)}
            places = {group: len(requests) + i for i, group in enumerate(codes)}
            requests += [(ladder, listener, g, rows[rows.group == c]) for g, c in codes.items()]
            for group, code in codes.items():
                others = [g for g in codes if g != group and reference in (None, g)]
                if len(others) > 1:
                    pairs.append((places[group], len(requests)))
                    requests.append((ladder, listener, None, rows[rows.group != code]))
                else:
                    pairs.append((places[group], places[others[0]] if others else None))
    curves = fit_all(requests)

    def cost(curve: Curve, other: int | None) -> Cost:
        if other is not None:
            kinds = confounded(curves[other], curve) - {attribute}
            found, p = distance_and_p(curves[other], curve)
            return Cost(curve, without_interval(found, kinds, attribute), None if kinds else p)
        if curve.group == reference:
            return Cost(curve, Estimate(0.0, reason="this is the reference"))
        reason = f"no other {attribute} was heard with which to compare it"
        return Cost(curve, Estimate(reason=reason))

    return [cost(curves[own], other) for own, other in pairs]
