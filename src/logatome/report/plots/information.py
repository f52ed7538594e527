"""The plots of transmitted information: of each feature, and of each feature against the level."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from logatome.analysis.confusions import RowNames, as_confusions, is_trials
from logatome.analysis.curves.fitting import fit_curves
from logatome.analysis.groups import Frame, of_side, sides, trial_table, values
from logatome.analysis.information import TOTAL
from logatome.analysis.information import information as information_of
from logatome.analysis.information_levels import information_along
from logatome.errors import LogatomeError
from logatome.report.drawing.axes import to_axes
from logatome.report.drawing.chart import (
    Chart,
    Layer,
    Line,
    Marks,
    Panel,
    Style,
    numbered_style,
    segments,
)
from logatome.report.plots.arguments import Styles, is_result, on_ladder, one_side, styles_of
from logatome.report.plots.dots import dot_panel, series
from logatome.report.plots.scales import level_axis, level_label, number_axis
from logatome.trials import HUMANS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CORRECTED = "corrected_relative", "relative_low", "relative_high"
"""The columns of `information` that are drawn, where they have no empty cell."""

_TRANSMITTED = "Information transmitted (%)"


def information_table(matrices: Mapping[str, Any], features: Frame | None) -> pl.DataFrame:
    """The transmitted information of each `side`, with the sides together under each feature."""
    table = pl.concat(
        information_of(matrix, features).select(pl.lit(side).alias("side"), pl.all())
        for side, matrix in matrices.items()
    )
    order = pl.Enum(table["feature"].unique(maintain_order=True))
    return table.sort(pl.col("feature").cast(order), maintain_order=True)


def information_chart(table: pl.DataFrame, styles: Mapping[str, Style]) -> Chart:
    """The chart of an `information_table`: a row for each feature, with a dot for each side."""
    figures = ("relative",) * 3 if table[CORRECTED[0]].has_nulls() else CORRECTED
    drawn = list(series(table, ["feature"], figures, styles))
    names = table["feature"].unique(maintain_order=True).to_list()
    return Chart([dot_panel(_TRANSMITTED, names, drawn)], [style for style, _ in drawn])


def level_chart(
    table: pl.DataFrame, titles: Mapping[str, str], label: str, *, higher_is_easier: bool
) -> Chart:
    """Miller and Nicely's figure, from tables of `information_along`: for each side in `titles` a
    panel, in which each feature has a line over an axis of levels named `label`."""
    table = table.with_columns(pl.col("level").fill_null(np.inf)).sort("level", maintain_order=True)
    features = table["feature"].filter(table["feature"] != TOTAL).unique(maintain_order=True)
    styles = [Style(TOTAL), *(numbered_style(name, n) for n, name in enumerate(features))]
    x, quiet = level_axis(label, values(table, "level"), higher_is_easier=higher_is_easier)
    y = number_axis(_TRANSMITTED, min(0, 100 * values(table, CORRECTED[1]).min()), 102, grid=True)
    panels = []
    for side, title in titles.items():
        layers: list[Layer] = []
        for style in styles[::-1]:
            rows = table.filter(side=side, feature=style.name)
            levels = values(rows, "level")
            at = np.nan_to_num(levels, posinf=quiet)
            share, low, high = (100 * values(rows, name) for name in CORRECTED)
            layers += [
                Line(segments(at, at), segments(low, high), style.colour, 0.8, opacity=0.5),
                Line(np.where(np.isinf(levels), np.nan, at), share, style.colour),
                Marks(at, share, style, 4),
            ]
        panels.append(Panel(x, y, layers, title, height_pt=170))
    return Chart(panels, styles)


def information(
    trials: Any,
    features: Frame | None = None,
    *,
    labels: RowNames = None,
    ax: "Axes | None" = None,
    styles: Styles = None,
    legend: bool = True,
) -> "Axes":
    """Plot the share of information transmitted, in total and for each phonetic feature.

    The dots are corrected for small samples and have 95 % intervals. Where that cannot be done for
    all of them, as for a matrix in per cent, all are the plain estimate.

    Parameters
    ----------
    trials
        A Polars or pandas frame of trials, a `Confusions`, or an array of counts or per cent.
    features
        Your own table of features, as for `logatome.information`.
    labels
        For an array, the name of each column. Its rows have the first of these names.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.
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
    >>> ax = logatome.plot.information(logatome.simulated_trials().filter(level=-6))
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['total', 'voicing', 'place']
    """
    if is_result(trials, "relative"):
        table = trials
    elif is_trials(trials):
        trials = trial_table(trials)
        table = information_table(
            {s: of_side(trials, s) for s in sides(trials) or [HUMANS]}, features
        )
    else:
        table = information_table({HUMANS: as_confusions(trials, labels)}, features)
    chart = information_chart(table, styles_of(table["side"], styles, trials))
    return to_axes(chart.panels[0], ax, chart.legend if legend else ())


def information_by_level(
    trials: Frame,
    features: Frame | None = None,
    *,
    side: str | None = None,
    condition: str | None = None,
    ax: "Axes | None" = None,
    unit: str = "",
    legend: bool = True,
) -> "Axes":
    """Plot the information of each phonetic feature against the level (Miller and Nicely, 1955).

    The marks are shares of each feature's entropy, corrected for small samples, on their 95 %
    intervals. On adaptive tracks, each listener is first moved to the mean threshold, and the
    trials are then pooled into a few groups of levels.

    Parameters
    ----------
    trials
        A Polars or pandas frame of trials with the column `level`, whose closed sets have the same
        targets.
    features
        Your own table of features, as for `logatome.information`.
    side
        Whose trials to show: `humans` or a machine. By default the first of `logatome.sides`.
    condition
        The name of the ladder. By default the first.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.
    unit
        The unit of the levels, such as "dB".
    legend
        Whether to name the features in a legend.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = logatome.plot.information_by_level(logatome.simulated_trials(), unit="dB")
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['total', 'voicing', 'place']
    """
    side, style = one_side(trials := trial_table(trials), side)
    trials = of_side(trials, side)
    curve, *people = on_ladder(fit_curves(trials, each_person=True), condition)
    table = information_along(trials, curve, people, features)
    if not table[CORRECTED[0]].count():
        raise LogatomeError(f"There is no information to plot: {table['undefined'][0]}.")
    chart = level_chart(
        table.drop_nulls(CORRECTED),
        {side: style.name},
        level_label(unit),
        higher_is_easier=curve.higher_is_easier,
    )
    return to_axes(chart.panels[0], ax, chart.legend if legend else ())
