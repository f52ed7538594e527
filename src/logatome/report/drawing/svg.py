"""Painting a chart as SVG, at any width. Text stays text, so that it can be edited."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from logatome.analysis.groups import Floats
from logatome.report.drawing.chart import (
    FONT_PT,
    GRID,
    INK,
    PAPER,
    STRIPE,
    Axis,
    Band,
    Chart,
    Layer,
    Line,
    Marks,
    Panel,
    Rows,
    Style,
    printable,
    width_pt,
    wrapped,
)

PAGE_PT = 504
"""Seven inches: the two columns of a journal."""
PHONE_PT = 268
"""The 358 pixels that a phone of 390 leaves for a figure."""
FONTS = "Arial, Helvetica, 'Liberation Sans', 'DejaVu Sans', sans-serif"

LINE_PT = 11
_AXIS_PT = 38.0
"""The room for an axis of numbers to the left of a panel."""
_UPRIGHT_PT = 90
BOLD = 1.12
"""How much wider bold text is."""
_DASHES = {"-": "none", "--": "4.5 2", ":": "0.8 1.4"}
_ANCHORS = {"left": "start", "centre": "middle", "right": "end"}
_PLUS = np.array([1j**turn * z for turn in range(4) for z in (1.2 - 0.4j, 1.2 + 0.4j, 0.4 + 0.4j)])
_TRIANGLE = np.array([-1.1j, 1 + 0.8j, -1 + 0.8j])
_CORNERS = {
    "s": 0.9 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]),
    "D": 1.25 * np.array([1, 1j, -1, -1j]),
    "^": _TRIANGLE,
    "v": -_TRIANGLE,
    "<": -1j * _TRIANGLE,
    "P": _PLUS,
    "X": _PLUS * 1j**0.5,
    "|": np.array([-1j, 1j]),
}
"""The outline of each marker but the circle, as x + iy around its centre, for a size of 2."""


@dataclass(frozen=True)
class _Frame:
    """Where a panel lies in the figure, in points from the top left."""

    panel: Panel
    left: float
    top: float
    width: float
    height: float

    def x(self, values: ArrayLike) -> Floats:
        low, high = self.panel.x.limits
        return self.left + self.width * (np.atleast_1d(values).astype(float) - low) / (high - low)

    def y(self, values: ArrayLike) -> Floats:
        low, high = self.panel.y.limits
        return self.top + self.height * (high - np.atleast_1d(values).astype(float)) / (high - low)


def to_svg(chart: Chart, width: float = PAGE_PT) -> str:
    """An SVG image of this width in points, with as many panels side by side as have room."""
    first, name_pt = chart.panels[0], 0.36 * width
    left, right, between, lines = _AXIS_PT, 12.0, 18.0, 0
    if isinstance(first.y, Rows):
        name_pt *= 0.8 if first.y.right == first.y.names else 1
        names, ends = ([wrapped(n, name_pt) for n in s] for s in (first.y.names, first.y.right))
        left, right = (
            max([12, *(8 + width_pt(line) for name in side for line in name)])
            for side in (names, ends)
        )
        between, lines = 10, len(names) * max(map(len, names))
    room = width - left - right + between
    most = max(1, int(room / (first.narrowest_pt + between)))
    across = math.ceil(len(chart.panels) / math.ceil(len(chart.panels) / most))
    inner = min(room / across - between, first.widest_pt)
    height = max(first.height_pt or inner, LINE_PT * lines)

    ticks_pt = 15 if first.x.ticks else 2
    parts, top = _legend(chart.legend, left, width)
    for start in range(0, len(chart.panels), across):
        panels = chart.panels[start : start + across]
        labels = [wrapped(panel.x.label, inner + min(between, 2 * right) - 4) for panel in panels]
        centres = [left + column * (inner + between) + inner / 2 for column in range(len(panels))]
        titles, top = _titles([p.title for p in panels], centres, inner + between - 4, top + 6)
        parts += titles
        for column, (panel, centre, label) in enumerate(zip(panels, centres, labels, strict=True)):
            frame = _Frame(panel, centre - inner / 2, top, inner, height)
            parts += text(label, centre, top + height + ticks_pt + 2 + LINE_PT * len(label) / 2)
            if isinstance(panel.y, Rows):
                parts += _rows(frame, panel.y, name_pt, (column == 0, column == len(panels) - 1))
            else:
                parts += _vertical_axis(frame, panel.y, labelled=column == 0)
            parts += _horizontal_axis(frame)
            parts += (part for layer in panel.layers for part in _layer(frame, layer))
        top += height + ticks_pt + 5 + (LINE_PT * max(map(len, labels)) if first.x.label else 0)
    return image(parts, width, top)


def image(parts: Sequence[str], width: float, height: float) -> str:
    """An SVG image of these elements, whose unit is the point."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height:.0f}pt" '
        f'viewBox="0 0 {width} {height:.0f}" font-family="{FONTS}" font-size="{FONT_PT}" '
        f'fill="{INK}">\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _legend(styles: Sequence[Style], left: float, width: float) -> tuple[list[str], float]:
    """The entries in lines at the top of the figure, and the height that they take."""
    entries = [(style, wrapped(style.name, width - 20)) for style in styles if style.in_legend]
    if not entries:
        return [], 0
    sizes = [24 + max(map(width_pt, name)) for _, name in entries]
    x = start = left if left + sum(sizes) <= width else 2
    parts: list[str] = []
    top = bottom = 0.0
    for (style, name), size in zip(entries, sizes, strict=True):
        if x > start and x + size > width + 8:
            x, top = start, bottom
        parts.append(_markers(np.array([x + 4]), np.array([top + 7]), style, 5))
        parts += text(name, x + 12, top + 1.5 + LINE_PT * len(name) / 2, "left")
        x, bottom = x + size, max(bottom, top + 3 + LINE_PT * len(name))
    return parts, bottom + 2


def _titles(
    titles: Sequence[str], centres: Sequence[float], room: float, top: float
) -> tuple[list[str], float]:
    """The titles of a row of panels, and where they end. Over narrow panels they stand upright,
    rather than have a word broken."""
    if not any(titles):
        return [], top
    longest = max((width_pt(word) for title in titles for word in title.split()), default=0)
    is_upright = room < min(BOLD * longest, _UPRIGHT_PT)
    lines = [wrapped(title, _UPRIGHT_PT if is_upright else room / BOLD) for title in titles]
    if is_upright:
        top += 2 + BOLD * max(width_pt(line) for title in lines for line in title)
        placed = (upright_text(title, x, top - 4) for title, x in zip(lines, centres, strict=True))
    else:
        top += 2 + LINE_PT * max(map(len, lines))
        placed = (
            text(title, x, top - 4 - LINE_PT * len(title) / 2, bold=True)
            for title, x in zip(lines, centres, strict=True)
        )
    return [part for parts in placed for part in parts], top


def _rows(frame: _Frame, rows: Rows, name_pt: float, named: tuple[bool, bool]) -> Iterator[str]:
    """Stripes, and the names on those of the left and the right that are `named`."""
    step = frame.height / len(rows.names)
    for top in frame.y(np.arange(0, len(rows.names), 2) - 0.5) if rows.striped else ():
        yield box(frame.left, top, frame.width, step, f'fill="{STRIPE}"')
    for names, x, align in (
        (rows.names if named[0] else (), frame.left - 5, "right"),
        (rows.right if named[1] else (), frame.left + frame.width + 5, "left"),
    ):
        for name, y in zip(names, frame.y(range(len(names))), strict=True):
            yield from text(wrapped(name, name_pt), x, y, align)


def _vertical_axis(frame: _Frame, axis: Axis, *, labelled: bool) -> Iterator[str]:
    left, heights = frame.left, frame.y(list(axis.ticks))
    if axis.grid:
        yield _stroke("".join(f"M{left:.1f} {y:.1f}h{frame.width:.1f}" for y in heights), GRID)
    ticks = "".join(f"M{left:.1f} {y:.1f}h-3" for y in heights)
    yield _stroke(f"M{left:.1f} {frame.top:.1f}v{frame.height:.1f}{ticks}", INK)
    if labelled:
        for y, label in zip(heights, axis.ticks.values(), strict=True):
            yield from text([label], left - 5, y, "right")
        yield (
            f'<text transform="translate(10 {frame.top + frame.height / 2:.1f}) rotate(-90)" '
            f'text-anchor="middle">{escape(printable(axis.label))}</text>'
        )


def _horizontal_axis(frame: _Frame) -> Iterator[str]:
    ticks, bottom = frame.panel.x.legible_ticks(frame.width), frame.top + frame.height
    places = frame.x(list(ticks))
    if frame.panel.x.grid:
        yield _stroke("".join(f"M{x:.1f} {bottom:.1f}V{frame.top:.1f}" for x in places), GRID)
    marks = "".join(f"M{x:.1f} {bottom:.1f}v3" for x in places)
    yield _stroke(f"M{frame.left:.1f} {bottom:.1f}h{frame.width:.1f}{marks}", INK)
    for x, label in zip(places, ticks.values(), strict=True):
        yield from text([label], x, bottom + 10)


def _layer(frame: _Frame, layer: Layer) -> Iterator[str]:
    x = frame.x(layer.x)
    if isinstance(layer, Band):
        low, high = frame.y(layer.low), frame.y(layer.high)
        known = np.isfinite(low + high)
        outline = _path(np.r_[x[known], x[known][::-1]], np.r_[low[known], high[known][::-1]])
        yield f'<path d="{outline}" fill="{layer.colour}" opacity="0.14"/>'
    elif isinstance(layer, Line):
        more = f' stroke-dasharray="{_DASHES[layer.dashes]}"' * (layer.dashes != "-")
        more += f' opacity="{layer.opacity:.2f}"' * (layer.opacity < 1)
        yield _stroke(_path(x, frame.y(layer.y)), layer.colour, layer.width_pt, more)
    elif isinstance(layer, Marks):
        yield _markers(x, frame.y(layer.y), layer.style, layer.size_pt)
    else:
        label = printable(layer.text)
        size, is_left = width_pt(label) * (BOLD if layer.strong else 1), layer.align == "left"
        start = x[0] + layer.shift_pt[0] - (0 if is_left else size)
        start = max(frame.left + 1, min(start, frame.left + frame.width + 10 - size))
        y = frame.y(layer.y)[0] - layer.shift_pt[1]
        if layer.strong:
            yield box(start, y - 5, size, 10, f'fill="{PAPER}" opacity="0.8"')
        anchor = start if is_left else start + size
        yield from text([label], anchor, y, layer.align, layer.colour, bold=layer.strong)


def _path(x: Floats, y: Floats) -> str:
    known = np.isfinite(x + y)
    moves = np.where(np.r_[False, known][:-1], "L", "M")
    return "".join(map("{}{:.1f} {:.1f}".format, moves[known], x[known], y[known]))


def _stroke(path: str, colour: str, width: float = 0.6, more: str = "") -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.2g}"{more}/>'


def box(left: float, top: float, width: float, height: float, paint: str) -> str:
    """A rectangle, with `paint` as its further attributes."""
    return f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" {paint}/>'


def _markers(x: Floats, y: Floats, style: Style, size: float) -> str:
    radius = size / 2
    if style.marker == "o":
        arc = f"a{radius} {radius} 0 1 0"
        outline = f"m{-radius} 0{arc} {size} 0{arc} {-size} 0"
    else:
        steps = np.diff(radius * _CORNERS[style.marker], prepend=0)
        outline = "m" + " ".join(f"{step.real:z.2f} {step.imag:z.2f}" for step in steps)
    known = np.isfinite(x + y)
    path = "".join(f"M{a:.1f} {b:.1f}{outline}z" for a, b in zip(x[known], y[known], strict=True))
    fill = style.colour if style.filled else PAPER
    return f'<path d="{path}" fill="{fill}" stroke="{style.colour}" stroke-width="0.9"/>'


def text(
    lines: Sequence[str],
    x: float,
    y: float,
    align: str = "centre",
    colour: str = INK,
    *,
    bold: bool = False,
) -> Iterator[str]:
    """Lines of text, with `y` halfway between the top of the first and the bottom of the last."""
    looks = f' text-anchor="{_ANCHORS[align]}"' * (align != "left")
    looks += f' fill="{colour}"' * (colour != INK) + ' font-weight="bold"' * bold
    for number, line in enumerate(lines):
        baseline = y + 3 + (LINE_PT - 1) * (number - (len(lines) - 1) / 2)
        if line:
            yield f'<text x="{x:.1f}" y="{baseline:.1f}"{looks}>{escape(line)}</text>'


def upright_text(lines: Sequence[str], x: float, bottom: float) -> Iterator[str]:
    """Bold lines that are read upwards, side by side around `x`."""
    yield f'<g transform="rotate(-90 {x:.1f} {bottom:.1f})">'
    yield from text(lines, x, bottom, "left", bold=True)
    yield "</g>"
