"""Figures of curves, with their thresholds and the distances between them marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from logatome.analysis.contrasts import POINTS
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import Cost
from logatome.analysis.curves.gaps import Gap
from logatome.analysis.estimate import Estimate
from logatome.corpus.words import REJECTION
from logatome.report.blocks import Figure
from logatome.report.data import ReportData
from logatome.report.drawing.chart import Chart, Style, numbered_style
from logatome.report.plots.curves import MAX_BANDS, Distances, gap_bars, ladder_panel
from logatome.report.plots.scales import level_label
from logatome.report.wording import CREDIT, rounded, sentence

_MAX_PANELS = 3


def leading_gaps(data: ReportData, condition: str, gaps: Sequence[Gap]) -> list[Gap]:
    """The gaps to mark on a ladder's figure, smallest first: those between people and each other
    listener. If no people heard the ladder, the first recogniser takes their place."""
    first = next((s for s in data.curves[condition] if s not in data.predictors), None)

    def size(gap: Gap) -> tuple[bool, float]:
        return gap.at_threshold.value is None, gap.at_threshold.value or gap.epsi.value or 0

    return sorted((g for g in gaps if (g.condition, g.first) == (condition, first)), key=size)


@dataclass(frozen=True)
class _Panel:
    title: str
    curves: Mapping[Style, Curve]
    distances: Distances


def curve_figure(data: ReportData, ladders: Sequence[str], gaps: Sequence[Gap]) -> Figure:
    """The curves of each side, in a panel for each of these ladders."""
    panels = []
    for name in ladders:
        bars = gap_bars(leading_gaps(data, name, gaps), data.predictors, data.unit(name))
        panels.append(
            _Panel(
                name if len(data.curves) > 1 else "",
                {data.styles[side]: curve for side, curve in data.curves[name].items()},
                [(data.styles[first], data.styles[second], text) for first, second, text in bars],
            )
        )
    return _figure(data, f"curves-{ladders[0]}" if len(ladders) == 1 else "curves", panels)


def group_figure(data: ReportData, attribute: str, costs: Sequence[Cost]) -> Figure:
    """A figure with one side's psychometric curve for each value of an attribute, such as each
    dialect, and the distance of each threshold from that of the first value."""
    styled = {
        numbered_style(f"{attribute} {cost.curve.group}", n): cost for n, cost in enumerate(costs)
    }
    first, condition = next(iter(styled)), costs[0].curve.condition
    distances = [
        (first, style, f"difference {rounded(cost.cost, data.unit(condition))}")
        for style, cost in styled.items()
        if style != first and cost.cost.value is not None
    ]
    curves = {style: cost.curve for style, cost in styled.items()}
    panel = _Panel(condition if len(data.curves) > 1 else "", curves, distances)
    return _figure(data, f"curves-by-{attribute}", [panel])


def benefit_figure(data: ReportData, sides: Sequence[str]) -> Figure | None:
    """A figure of the baseline's curve and those of the ladders that are compared with it, with the
    benefits marked. The first few `sides` each get a panel. None if no ladders were compared."""
    if data.contrasts is None:
        return None
    compared = data.contrasts.filter(pl.col("unit") != POINTS, pl.col("trials").is_not_null())
    ladders = [data.baseline, *(name for name in data.curves if name in compared["condition"])]
    styles = {name: numbered_style(name, n) for n, name in enumerate(ladders)}
    panels = []
    for side in (side for side in sides if side in data.curves.get(data.baseline, ())):
        curves = {s: data.curves[n][side] for n, s in styles.items() if side in data.curves[n]}
        distances = [
            (
                styles[data.baseline],
                styles[name],
                f"benefit {rounded(Estimate(*size), data.unit(name))}",
            )
            for name, *size in compared.filter(listener=side)
            .drop_nulls("benefit")
            .select("condition", "benefit", "ci_low", "ci_high")
            .rows()
        ]
        if len(curves) > 1:
            panels.append(
                _Panel(data.name(side) if len(data.styles) > 1 else "", curves, distances)
            )
    return _figure(data, "curves-by-condition", panels[:_MAX_PANELS]) if panels else None


def curves_in(figure: Figure | None) -> set[tuple[str, str]]:
    """The condition and side of each curve in a figure. Curves of single groups do not count."""
    if figure is None or "part" not in figure.numbers.columns or "group" in figure.numbers.columns:
        return set()
    return set(figure.numbers.select("condition", "side").unique().rows())


def _numbers(curve: Curve) -> pl.DataFrame:
    """The observed points and the fitted band of a curve, in one table."""
    keys = {"condition": curve.condition, "side": curve.listener, "group": curve.group}
    named = [pl.lit(value).alias(key) for key, value in keys.items() if value is not None]
    parts = {"observed": curve.points(), "fitted": curve.band()}
    tables = [t.select(*named, pl.lit(part).alias("part"), pl.all()) for part, t in parts.items()]
    return pl.concat(tables, how="diagonal")


def _figure(data: ReportData, name: str, panels: Sequence[_Panel]) -> Figure:
    curves = [curve for panel in panels for curve in panel.curves.values()]
    named = dict.fromkeys(style for panel in panels for style in panel.curves)

    def axis(curve: Curve) -> tuple[str, bool]:
        info = data.info(curve.condition)
        return level_label(info.unit, info.parameter), curve.higher_is_easier

    drawn = []
    for panel in panels:
        own = axis(next(iter(panel.curves.values())))
        beside = [curve for curve in curves if axis(curve) == own]
        drawn.append(ladder_panel(panel.curves, panel.distances, own[0], panel.title, beside))
    has_bands = all(len(panel.curves) <= MAX_BANDS for panel in panels)
    bands = ", with 95 % bands" if has_bands else ""
    marked = {text.split()[0] for panel in panels for *_, text in panel.distances}
    caption = [
        f"Accuracy at each level. Marks are observed, and curves are fitted{bands}. "
        "Upright lines are thresholds."
    ]
    if any(curve.tracked for curve in curves):
        caption.append(
            "On adaptive tracks, the curve is that of a listener with the mean threshold, and the "
            "marks pool trials after each listener is moved to that threshold."
        )
    if "benefit" in marked:
        caption.append(
            "A benefit is taken on the listeners and recordings of both conditions, so it can "
            "differ from the distance between the lines."
        )
    if "gap" in marked:
        caption.append(
            "A gap is taken on the recordings that both heard, weighted alike, so it can differ "
            "from the distance between the lines."
        )
    if any(own.threshold.value is not None for curve in curves for own in curve.people):
        caption.append("Ticks on the axis are the listeners' own thresholds.")
    if REJECTION in data.all_trials["response"]:
        caption.append(CREDIT)
    caption += dict.fromkeys(sentence(note) for curve in curves for note in curve.notes)
    return Figure(
        name, " ".join(caption), pl.concat(map(_numbers, curves)), Chart(drawn, list(named))
    )
