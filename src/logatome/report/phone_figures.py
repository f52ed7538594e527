"""Two figures of what listeners make of phones: which are confused with which, and how much of each
phonetic feature comes through at each level."""

from collections.abc import Iterator, Sequence
from itertools import compress

import polars as pl

from logatome.analysis.estimate import Undefined
from logatome.analysis.features import feature_classes
from logatome.analysis.groups import CORE
from logatome.analysis.information_levels import information_along
from logatome.report.blocks import Figure, Folded
from logatome.report.data import ReportData
from logatome.report.drawing.chart import Chart
from logatome.report.matrix_sets import MatrixSet
from logatome.report.naming import Labels
from logatome.report.plots.confusions import link_panels, strongest_links
from logatome.report.plots.information import CORRECTED, level_chart
from logatome.report.plots.scales import level_label
from logatome.report.wording import per_cent
from logatome.trials import CODED

_FEWEST_LINKS = 3
_MOST_PANELS = 8
"""Of all figures of information against the level, unless the report is a full one. The first
figure has every side."""


def link_figure(labels: Labels, view: MatrixSet) -> Iterator[Figure]:
    """The picture of each side's strongest confusions, if there are enough for one."""
    order, links = strongest_links(view.matrices)
    if len(links) < _FEWEST_LINKS:
        return
    styles = {side: labels.styles[side] for side in view.matrices}
    phones = len({phone for matrix in view.matrices.values() for phone in matrix.spoken})
    caption = (
        f"What is taken for what{view.aside}. A line leads from what was spoken, on the left, "
        "to what was answered. Its width is the share of the spoken one's trials, from "
        f"{per_cent(min(links['share']))} to {per_cent(max(links['share']))}. Weaker confusions"
        + (", those that occurred once," if links["count"].count() else "")
        + " and rejections are left out."
    )
    if len(order) < phones:
        caption += f" Of {phones} rows, these are the {len(order)} in the strongest confusions."
    chart = Chart(link_panels(order, links, styles, labels.phone))
    yield Figure(view.named("confusion-links"), caption + view.levels, links, chart)


def level_figures(data: ReportData, views: Sequence[MatrixSet]) -> Iterator[Folded]:
    """Miller and Nicely's figure for each ladder and pool of `views` that has phonetic features."""
    panels = 0
    for view in views:
        if view.place or view.condition not in data.curves:
            continue
        curves = [c for side, c in data.curves[view.condition].items() if side in view.matrices]
        if panels and panels + len(curves) > _MOST_PANELS and not data.context.full_report:
            return
        matrix = next(iter(view.matrices.values()))
        has_features = not isinstance(feature_classes(matrix, data.context.features), Undefined)
        if not curves or not has_features:
            continue
        trials = data.all_trials.select(CORE).filter(
            data.pool == view.pool, condition=view.condition
        )
        trials = trials.with_columns(set=pl.lit("", CODED))
        people = data.own_curves(view.condition)
        table = pl.concat(
            information_along(trials, c, people, data.context.features) for c in curves
        )
        drawn = table.drop_nulls(CORRECTED)
        if drawn["level"].drop_nulls().n_unique() < 2:
            continue
        panels += len(curves)
        several = len(data.curves) > 1, len({other.pool for other in views}) > 1
        label = ", ".join(compress((view.condition, view.pool), several))
        info = data.info(view.condition)
        chart = level_chart(
            drawn,
            {side: data.name(side) for side in drawn["side"].unique(maintain_order=True)},
            level_label(info.unit, info.parameter),
            higher_is_easier=curves[0].higher_is_easier,
        )
        caption = (
            f"The information of each phonetic feature at each level{f' ({label})' * bool(label)}, "
            "after Miller and Nicely (1955): the share of its entropy that is transmitted, "
            "corrected for small samples, with 95 % intervals. The total is that of the phones."
        )
        if any((view.condition, curve.listener) in data.tracked for curve in curves):
            caption += " On adaptive tracks, each listener is first moved to the mean threshold."
        if view.condition in data.unlisted:
            caption += " Where levels are many, they are pooled into groups of about equal size."
        yield Folded(label, [Figure(f"information-by-level-{label}", caption, table, chart)])
