"""Dots on their intervals, in a row for each category: the form of two of the plots."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from logatome.analysis.codes import number
from logatome.analysis.groups import Floats, values
from logatome.report.drawing.chart import (
    Layer,
    Line,
    Marks,
    Panel,
    Rows,
    Style,
    segments,
)
from logatome.report.plots.scales import per_cent_axis

_TALLEST_PT = 480


def series(
    table: pl.DataFrame, keys: Sequence[str], figures: Sequence[str], styles: Mapping[str, Style]
) -> Iterator[tuple[Style, list[Floats]]]:
    """For each side in the table, its positions and then its columns `figures` in per cent. Each
    distinct combination of the columns `keys` is one position, from 0."""
    columns = [number(table, keys)[0].astype(float), *(100 * values(table, f) for f in figures)]
    for side, style in styles.items():
        if (rows := (table["side"] == side).to_numpy()).any():
            yield style, [column[rows] for column in columns]


def dot_panel(
    label: str,
    names: Sequence[str],
    drawn: Sequence[tuple[Style, list[Floats]]],
    right: Sequence[str] = (),
) -> Panel:
    """A row for each name, in which each of the `series` has its value, low and high limit."""
    alone = len(names) == sum(len(columns[0]) for _, columns in drawn)
    layers: list[Layer] = []
    for place, (style, (at, value, low, high)) in enumerate(drawn):
        rows = at + (0 if alone else 0.72 * ((place + 0.5) / len(drawn) - 0.5))
        layers.append(Line(segments(low, high), segments(rows, rows), style.colour))
        layers.append(Marks(value, rows, style))
    in_row = 1 if alone else len(drawn)
    row_pt = min(12 + 6 * in_row, max(_TALLEST_PT / len(names), 11 + 2 * in_row))
    axis = per_cent_axis(label, [figure for _, columns in drawn for figure in columns[1:]])
    return Panel(axis, Rows(names, right, not alone), layers, height_pt=row_pt * len(names))
