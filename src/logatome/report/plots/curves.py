"""The plot of psychometric curves, with their thresholds and the distances between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import fit_curves
from logatome.analysis.curves.gaps import Gap, ladder_gaps
from logatome.analysis.curves.rows import require
from logatome.analysis.groups import Frame, predictors, trial_table
from logatome.report.drawing.axes import to_axes
from logatome.report.drawing.chart import (
    SOFT,
    Band,
    Layer,
    Line,
    Marks,
    Panel,
    Style,
    Text,
)
from logatome.report.plots.arguments import Styles, on_ladder, styles_of
from logatome.report.plots.scales import level_axis, level_label, number_axis
from logatome.report.wording import SPACE, rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Bar = tuple[str, str, str]
Distances = Sequence[tuple[Style, Style, str]]

MAX_BANDS = 4

_MAX_LABELLED = 3
_TICK = Style("", marker="|")


def ladder_panel(
    curves: Mapping[Style, Curve],
    distances: Distances,
    label: str,
    title: str = "",
    beside: Sequence[Curve] = (),
) -> Panel:
    """Observed accuracies and fitted curves in per cent, over an axis of levels named `label`. The
    axis also has room for the curves `beside`, so that neighbouring panels can share it."""
    first = next(iter(curves.values()))
    own = [person.threshold.value for curve in curves.values() for person in curve.people]
    bands = {style: curve.band().to_numpy().T for style, curve in curves.items()}
    every = [*curves.values(), *beside]
    marked = [one.threshold.value for curve in every for one in (curve, *curve.people)]
    axis, quiet = level_axis(
        label,
        np.concatenate([curve.sample.levels for curve in every]),
        higher_is_easier=first.higher_is_easier,
        also=[at for at in marked if at is not None],
    )
    for style, band in bands.items():
        bands[style] = band[:, (band[0] >= axis.limits[0]) & (band[0] <= axis.limits[1])]
    chance = 100 * first.chance
    layers: list[Layer] = [Line(axis.limits, [chance] * 2, SOFT, 0.7, ":")]
    for style, (at, accuracy, low, high) in bands.items():
        if len(curves) <= MAX_BANDS:
            layers.append(Band(at, 100 * low, 100 * high, style.colour))
        layers.append(Line(at, 100 * accuracy, style.colour, 1.3, style.line))
    for style, curve in curves.items():
        at = np.nan_to_num(curve.sample.levels, posinf=quiet)
        layers.append(Marks(at, 100 * curve.sample.accuracy, style, 4))
    layers.append(Marks(np.array(own, float), [2.5] * len(own), _TICK, 7))
    layers.append(_on_easy_side(first, axis.limits, chance, "chance"))
    layers += _thresholds(curves, distances)
    return Panel(axis, number_axis("Correct (%)", 0, 102, grid=True), layers, title)


def _on_easy_side(curve: Curve, ends: Sequence[float], height: float, text: str) -> Text:
    """A text above a horizontal line, at the end where the curves are far above it."""
    if curve.higher_is_easier:
        return Text(max(ends), height, text, SOFT, "right", (-2, 6))
    return Text(min(ends), height, text, SOFT, "left", (3, 6))


def _thresholds(curves: Mapping[Style, Curve], distances: Distances) -> Iterator[Layer]:
    """A line down from each threshold, and a labelled bar for each distance between two."""
    levels = {s: level for s, c in curves.items() if (level := c.threshold.value) is not None}
    for style, level in levels.items():
        yield Line([level] * 2, [0, 100 * curves[style].criterion], style.colour, 0.7)
    texts, chance = [], 100 * next(iter(curves.values())).chance
    above_chance = chance if chance < 20 else 0  # clear of the word "chance"
    if len(levels) <= _MAX_LABELLED:
        for number, style in enumerate(sorted(levels, key=levels.__getitem__)):
            text = Text(levels[style], 0, rounded(curves[style].threshold), style.colour)
            if number:
                texts.append(replace(text, y=above_chance, shift_pt=(3, 6 + 11 * number)))
            else:
                texts.append(replace(text, align="right", shift_pt=(-3, 14)))
    marked = [distance for distance in distances if set(distance[:2]) <= set(levels)]
    for number, (start, end, label) in enumerate(marked[:_MAX_LABELLED]):
        height = 100 * curves[start].criterion * (1 - 0.2 * number)
        ends = [levels[start], levels[end]]
        yield Line(ends, [height] * 2, end.colour, 1.8)
        yield Marks(ends, [height] * 2, replace(_TICK, colour=end.colour))
        # The easy side of a curve is free below it.
        if curves[end].higher_is_easier:
            texts.append(Text(max(ends), height, label, end.colour, "left", (7, -2)))
        else:
            texts.append(Text(min(ends), height, label, end.colour, "right", (-7, -2)))
    yield from (replace(text, strong=True) for text in texts)


def curves(
    trials: Frame | Sequence[Curve],
    *,
    condition: str | None = None,
    ax: "Axes | None" = None,
    unit: str = "",
    distances: Sequence[Bar] = (),
    styles: Styles = None,
    legend: bool = True,
) -> "Axes":
    """Plot accuracy along one ladder, with fitted curves, their 95 % bands and their thresholds.

    Parameters
    ----------
    trials
        A Polars or pandas frame of trials, or curves from `logatome.fit_curves` or `costs_by`.
        From trials, the gaps to the first listener are marked as well.
    condition
        The name of the ladder. By default the first.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.
    unit
        The unit of the levels, such as "dB".
    distances
        Bars between thresholds, each as the names of two curves and a text. A curve is named by
        its listener, or if it has a `group` as "listener, group".
    styles
        A `Style` under the name of each listener whose name, colour or marker is to change.
    legend
        Whether to name the listeners in a legend.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> figure, ax = plt.subplots()
    >>> logatome.plot.curves(logatome.simulated_trials(), ax=ax, unit="dB").get_xlabel()
    'Level (dB)'
    """
    if isinstance(trials, Sequence) and all(isinstance(curve, Curve) for curve in trials):
        fitted = on_ladder(trials, condition)
    else:
        trials = trial_table(trials)
        fitted = on_ladder(fit_curves(trials), condition)
        if not distances:
            gaps = ladder_gaps(trials.filter(condition=fitted[0].condition))
            distances = gap_bars(gaps, predictors(trials), SPACE + unit if unit else "")
    named = {curve_name(curve): curve for curve in fitted}
    styles = styles_of(named, styles, trials)
    for name in (name for distance in distances for name in distance[:2]):
        require(name, list(named), "curve")
    panel = ladder_panel(
        {style: named[name] for name, style in styles.items()},
        [(styles[first], styles[second], text) for first, second, text in distances],
        level_label(unit),
    )
    return to_axes(panel, ax, styles.values() if legend else ())


def gap_bars(gaps: Iterable[Gap], predicting: Sequence[str], unit: str) -> list[Bar]:
    """The labelled bars that mark these gaps between thresholds, as the `distances` of `curves`.
    For a machine in `predicting`, the label says "error" and not "gap"."""
    return [
        (g.first, g.second, f"{'error' if g.second in predicting else 'gap'} {size}{unit}")
        for g in gaps
        if g.at_threshold.value is not None and (size := rounded(g.at_threshold))
    ]


def curve_name(curve: Curve) -> str:
    """The name under which `curves` finds a curve in its `styles` and `distances`."""
    return curve.listener if curve.group is None else f"{curve.listener}, {curve.group}"
