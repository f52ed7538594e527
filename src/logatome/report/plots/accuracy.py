"""The plot of accuracy."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from logatome.analysis.accuracy import accuracy as accuracy_of
from logatome.analysis.accuracy import summarise
from logatome.analysis.groups import Columns, Frame, column_names, trial_table
from logatome.analysis.tracks import NO_ACCURACY
from logatome.errors import LogatomeError
from logatome.report.drawing.axes import to_axes
from logatome.report.drawing.chart import MAX_LABELS, Chart, Marks, Panel, Style
from logatome.report.plots.arguments import Styles, is_result, styles_of
from logatome.report.plots.dots import dot_panel, series
from logatome.report.plots.scales import number_axis, per_cent_axis
from logatome.report.wording import exact, points

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def accuracy_chart(
    table: pl.DataFrame,
    by: Sequence[str],
    styles: Mapping[str, Style],
    label: Callable[..., str],
    across: str = "",
    *,
    corrected: bool = False,
) -> Chart:
    """The chart of a table of accuracies, with a row for each value of `by`, named by `label`, or
    else for each side. `across` names the axis if the values are too many to name, and `corrected`
    says that they are corrected for guessing."""
    measure = "Corrected for guessing (%)" if corrected else "Correct (%)"
    figures = "accuracy", "ci_low", "ci_high"
    if not by:
        names = [styles[side].name for side in table["side"]]
        right = ["" if share is None else points(share) for share in table["accuracy"]]
        return Chart(
            [dot_panel(measure, names, [*series(table, ["side"], figures, styles)], right)]
        )
    groups = table.select(by).unique(maintain_order=True).rows()
    if len(groups) <= MAX_LABELS:
        drawn = list(series(table, by, figures, styles))
        panel = dot_panel(measure, [label(*group) for group in groups], drawn)
    else:
        table = table.sort(pl.col("side") != next(iter(styles)), "accuracy", maintain_order=True)
        drawn = list(series(table, by, ["accuracy"], styles))
        panel = Panel(
            number_axis(across or "From the hardest to the easiest", 0, len(groups) + 1),
            per_cent_axis(measure, [value for _, (_, value) in drawn]),
            [Marks(at + 1, value, style, 3) for style, (at, value) in drawn[::-1]],
        )
    return Chart([panel], [style for style, _ in drawn])


def accuracy(
    trials: Frame,
    by: Columns | None = None,
    *,
    ax: "Axes | None" = None,
    label: Callable[..., str] | None = None,
    styles: Styles = None,
    legend: bool = True,
) -> "Axes":
    """Plot each side's accuracy in per cent, as dots on their 95 % intervals.

    Parameters
    ----------
    trials
        A Polars or pandas frame of trials, or a table that `logatome.accuracy` returned.
    by
        The columns whose values each get a row: by default `condition` and `level`, if they vary.
        More than 40 rows are drawn as unnamed columns, from the hardest to the easiest.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.
    label
        A function from the values of `by` to the name of their row.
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
    >>> ax = logatome.plot.accuracy(logatome.simulated_trials(), by="word")
    >>> ax.figure.savefig("accuracy.svg")
    """
    table = trials
    if not is_result(trials, "accuracy"):
        trials = trial_table(trials)
        table = (
            summarise(trials).rename({"listener": "side"})
            if by is None
            else accuracy_of(trials, by)
        )
    if not table["accuracy"].count():
        raise LogatomeError(
            f"There is no accuracy to plot: {NO_ACCURACY if len(table) else 'no trials'}."
        )
    if by is None:
        grouping = table.columns[1 : table.columns.index("trials")]
        by = [name for name in grouping if table[name].n_unique() > 1]
    styles = styles_of(table["side"], styles, trials)
    chart = accuracy_chart(table, column_names(table, by), styles, label or _joined)
    return to_axes(chart.panels[0], ax, chart.legend if legend else ())


def _joined(*parts: object) -> str:
    shown = (exact(p) if isinstance(p, float) else str(p) for p in parts if p is not None)
    return ", ".join(shown) or "none"
