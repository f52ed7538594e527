"""The distance between two curves along their ladder: a gap, a cost or a benefit."""

from collections.abc import Iterable

import numpy as np

from logatome.analysis.codes import NOBODY
from logatome.analysis.curves.curve import TOO_FEW, UNSURE, Curve, bound
from logatome.analysis.curves.influence import spread_of, with_interval
from logatome.analysis.estimate import Estimate


def distance(first: Curve, second: Curve, share: float | None = None) -> Estimate:
    """How much easier a level the curve `second` needs than `first` to be equally far above chance.

    `share` is how far, from 0 to 1. By default each curve is taken at its threshold.
    """
    return distance_and_p(first, second, share)[0]


def distance_and_p(
    first: Curve, second: Curve, share: float | None = None
) -> tuple[Estimate, float | None]:
    """The `distance`, and its two-sided p-value against 0 if it has an interval."""
    if share is None and (low := [c for c in (first, second) if c.criterion_share < 1e-9]):
        return low[0].threshold, None
    start, end = (
        c.crossing(c.criterion_share if share is None else share) for c in (first, second)
    )
    if start is None or end is None:
        return Estimate(reason=f"{TOO_FEW} on one side"), None
    value = first.sign * (end.level - start.level)
    if start.term and end.term:
        spread = spread_of(end.term, -start.term)
        note = ", and ".join(dict.fromkeys(first.notes + second.notes))
        found = with_interval(value, spread, note)
        return found, None if found.ci_low is None else float(spread.p_value(np.array([value]))[0])
    notes = (
        crossing.note + _which(curve, other)
        for crossing, curve, other in ((start, first, second), (end, second, first))
        if crossing.note
    )
    note = ", and ".join(dict.fromkeys(notes))
    if start.beyond == end.beyond:
        return Estimate(reason=note), None
    side = first.sign * (end.beyond - start.beyond)
    margins = [first.margin(start), second.margin(end)]
    tested = np.ptp([first.span, second.span])
    if any(isinstance(margin, float) and margin > tested for margin in margins):
        margins = [UNSURE]
    return bound(value, side, note, *margins), None


def _which(curve: Curve, other: Curve) -> str:
    """Words such as " in “noise”" that tell a curve from another of the same listener."""
    if curve.condition != other.condition:
        return f" in “{curve.condition}”"
    if curve.group != other.group:
        return " for the rest" if curve.group is None else f" for “{curve.group}”"
    return ""


def confounded(first: Curve, second: Curve) -> set[str]:
    """Which of "listener" and "talker" are confounded with the difference between two curves.

    That is so if the curves do not have the same listeners (or talkers), and one has only a single
    one. That person's own effect cannot be told from the difference of interest.
    """
    found = set()
    for kind in ("listener", "talker"):
        one, other = (np.unique(getattr(curve.sample.rows, kind)) for curve in (first, second))
        if not np.array_equal(one, other) and any(
            len(c) == 1 and c[0] != NOBODY for c in (one, other)
        ):
            found.add(kind)
    return found


def without_interval(figure: Estimate, kinds: set[str], cause: str) -> Estimate:
    """Replace the interval of a difference by the reason why it has none, if the difference is
    confounded with a single listener or talker (`kinds`). `cause` names what was being compared.
    A bound is the end of an interval, and goes too."""
    if not kinds or (figure.value, figure.above, figure.below) == (None, None, None):
        return figure
    reason = (
        f"there is no interval, since one side has only one {min(kinds)}, whose own effect cannot "
        f"be told from that of the {cause}"
    )
    if figure.value is None:
        reason = f"{figure.reason}, and {reason}"
    return Estimate(figure.value, reason=reason)


def if_informative(figure: Estimate, curves: Iterable[Curve]) -> Estimate:
    """A level or a distance along a ladder, made undefined if its interval is more than twice as
    wide as all the levels at which the ladder's `curves` were tested."""
    ends = [end for curve in curves for end in curve.span]
    if figure.ci_low is None or figure.ci_high is None or not ends:
        return figure
    if figure.ci_high - figure.ci_low <= 2 * (max(ends) - min(ends)):
        return figure
    return Estimate(reason="its interval is far wider than the range of the levels tested")
