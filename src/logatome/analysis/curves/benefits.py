"""The benefit of one ladder over another, in their unit, paired by listener and recording."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logatome.analysis.codes import present
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.distance import confounded, distance_and_p, without_interval
from logatome.analysis.curves.fitting import Request, fit_all
from logatome.analysis.curves.rows import ConditionTrials, Rows, on_shared_recordings
from logatome.analysis.estimate import Estimate
from logatome.trials import HUMANS


@dataclass(frozen=True)
class LadderBenefit:
    """The benefit of a ladder for one listener: how far its threshold lies from the baseline's."""

    benefit: Estimate
    p: float | None
    curves: tuple[Curve, Curve]
    """On the baseline and on the other ladder, of the trials that were compared."""
    paired_by: tuple[str, ...]
    """Any of "listener" and "recording"."""


def ladder_benefits(
    baseline: ConditionTrials, ladder: ConditionTrials, *, each_person: bool = True
) -> list[LadderBenefit]:
    """The benefit for `humans`, for each machine and for each person who heard both ladders."""
    on_tracks = all(
        HUMANS in c.pooled and c.pooled[HUMANS].tracked.any() for c in (baseline, ladder)
    )
    people = ladder.people if each_person and not on_tracks else ()
    requests: list[Request] = []
    pairings = []
    for listener in dict.fromkeys([*ladder.pooled, *people]):
        one, other = baseline.heard_by(listener), ladder.heard_by(listener)
        if one and other:
            one, other, paired_by = _paired(one, other)
            requests += [(baseline, listener, None, one), (ladder, listener, None, other)]
            pairings.append(paired_by)
    curves = fit_all(requests)
    found = list(map(_benefit, curves[::2], curves[1::2], pairings))
    return [*found, *(_of_each_person(found[0]) if each_person and on_tracks else ())]


def _paired(one: Rows, other: Rows) -> tuple[Rows, Rows, tuple[str, ...]]:
    """The trials of the listeners who heard both ladders, on the recordings heard in both.

    Where that would leave out most trials, the design is not paired in that way, and all are kept.
    """

    def is_most(*parts: Rows) -> bool:
        return all(
            2 * part.count.sum() >= whole.count.sum()
            for part, whole in zip(parts, (one, other), strict=True)
        )

    paired_by = []
    both = np.intersect1d(present(one.listener), present(other.listener))
    if is_most(*(kept := [rows[np.isin(rows.listener, both)] for rows in (one, other)])):
        one, other = kept
        paired_by.append("listener")
    first, second, unit = on_shared_recordings(one, other)
    if is_most(first, second):
        one, other = first, second
        paired_by.append(unit)
    return one, other, tuple(paired_by)


def _benefit(baseline: Curve, curve: Curve, paired_by: tuple[str, ...]) -> LadderBenefit:
    benefit, p = distance_and_p(curve, baseline)
    if curve.errors and (kinds := confounded(baseline, curve)):
        benefit, p = without_interval(benefit, kinds, "condition"), None
    return LadderBenefit(benefit, p, (baseline, curve), paired_by)


def _of_each_person(everyone: LadderBenefit) -> Iterator[LadderBenefit]:
    """Each person's benefit on adaptive tracks, from their thresholds in the joint fits."""
    on_baseline = {own.listener: own for own in everyone.curves[0].people}
    for own in everyone.curves[1].people:
        if own.listener in on_baseline:
            yield _benefit(on_baseline[own.listener], own, ("listener",))
