"""The axes of numbers, of per cent and of levels, with their limits and ticks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logatome.analysis.groups import Floats
from logatome.report.drawing.chart import Axis
from logatome.report.wording import exact

_MOST_TICKS = 16


def number_axis(label: str, low: float, high: float, *, grid: bool = False) -> Axis:
    """An axis from `low` to `high`, with at most nine ticks at round numbers."""
    power = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= 8)
    ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(label, (low, high), {float(tick): exact(tick) for tick in ticks}, grid)


def per_cent_axis(label: str, shown: Sequence[Floats]) -> Axis:
    """An axis with a little room around these values, which ends at 0 and 100 if they do."""
    known = (every := np.concatenate(shown))[np.isfinite(every)]
    low, high = (known.min(), known.max()) if known.size else (0.0, 100.0)
    margin = max(0.08 * (high - low), 0.5)
    ends = max(low - margin, min(0, low)), min(high + margin, max(100, high))
    return number_axis(label, *ends, grid=True)


def level_axis(
    label: str, tested: Floats, *, higher_is_easier: bool, also: Sequence[float] = ()
) -> tuple[Axis, float]:
    """An axis for the levels `tested`, and the place on it of quiet (an infinite level), which is
    beyond the easy end. It has room for the levels in `also`, which get no ticks."""
    levels = np.unique(tested[np.isfinite(tested)])
    span = np.ptp(levels) or 1.0
    quiet = levels[-1] + span / 6 if higher_is_easier else levels[0] - span / 6
    named = {float(quiet): "quiet"} if np.isinf(tested).any() else {}
    shown = [*levels, *named, *also]
    axis = number_axis(label, min(shown) - span / 20, max(shown) + span / 20)
    are_apart = np.diff(levels).min(initial=span) >= span / _MOST_TICKS
    if are_apart and np.all(levels == levels.round(3)):
        ticks = {float(level): exact(level) for level in levels}
    else:
        ticks = {at: t for at, t in axis.ticks.items() if not named or abs(at - quiet) > span / 8}
    return replace(axis, ticks=ticks | named), quiet


def level_label(unit: str, parameter: str | None = None) -> str:
    """The name of an axis of levels, such as "SNR (dB)"."""
    return (parameter or "Level") + (f" ({unit})" if unit else "")
