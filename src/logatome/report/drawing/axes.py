"""Painting a panel on a user's Matplotlib axes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from logatome.report.drawing.chart import (
    FONT_PT,
    GRID,
    PAPER,
    STRIPE,
    Band,
    Layer,
    Line,
    Marks,
    Panel,
    Rows,
    Style,
    printable,
    wrapped,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAME_PT = 180


def new_axes(rows: int = 0) -> "Axes":
    """The axes of a new figure of pyplot, tall enough for the names of so many `rows`."""
    import matplotlib.pyplot as plt  # here, because the report does without Matplotlib

    width, height = plt.rcParams["figure.figsize"]
    return plt.subplots(figsize=(width, max(height, 1 + 0.18 * rows)), layout="constrained")[1]


def in_lines(name: str) -> str:
    """A name for a tick or a legend, in several lines if it is long."""
    return "\n".join(wrapped(name, _NAME_PT))


def to_axes(panel: Panel, ax: "Axes | None", legend: Iterable[Style] = ()) -> "Axes":
    """Paint a panel on `ax`, or on a new figure. No text is read as a formula."""
    ax = ax or new_axes(len(panel.y.names) if isinstance(panel.y, Rows) else 0)
    for layer in panel.layers:
        _layer(ax, layer)
    length_pt = 72 * ax.bbox.width / ax.figure.dpi
    ticks = panel.x.legible_ticks(length_pt * 0.8)  # Matplotlib's usual text is larger than ours
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.set_xlabel(printable(panel.x.label), parse_math=False)
    ax.set_title(in_lines(panel.title), parse_math=False)
    if isinstance(panel.y, Rows):
        _rows(ax, panel.y)
    else:
        ax.set_yticks(list(panel.y.ticks), list(panel.y.ticks.values()))
        ax.set_ylabel(panel.y.label)
    for drawn, axis in ((ax.xaxis, panel.x), (ax.yaxis, panel.y)):
        if not isinstance(axis, Rows) and axis.grid:
            drawn.grid(color=GRID)
    ax.set(xlim=panel.x.limits, ylim=panel.y.limits, axisbelow=True)
    if named := [style for style in legend if style.in_legend]:
        _legend(ax, named)
    return ax


def _rows(ax: "Axes", rows: Rows) -> None:
    ax.set_yticks(range(len(rows.names)), [in_lines(name) for name in rows.names], parse_math=False)
    for row, name in enumerate(map(in_lines, rows.right)):
        ax.text(1.02, row, name, va="center", transform=ax.get_yaxis_transform(), parse_math=False)
    for row in range(0, len(rows.names), 2) if rows.striped else ():
        ax.axhspan(row - 0.5, row + 0.5, color=STRIPE, linewidth=0, zorder=0)


def _layer(ax: "Axes", layer: Layer) -> None:
    if isinstance(layer, Band):
        ax.fill_between(layer.x, layer.low, layer.high, color=layer.colour, alpha=0.14, lw=0)
    elif isinstance(layer, Line):
        looks = {"linewidth": layer.width_pt, "linestyle": layer.dashes, "alpha": layer.opacity}
        ax.plot(layer.x, layer.y, color=layer.colour, solid_capstyle="butt", **looks)  # type: ignore[arg-type]
    elif isinstance(layer, Marks):
        # Marks at the edge are drawn whole. In the layout, an empty line would shrink the axes.
        marks = _marks(layer.style)
        ax.plot(layer.x, layer.y, ms=layer.size_pt, clip_on=False, in_layout=False, **marks)
    else:
        backing = {"facecolor": PAPER, "edgecolor": "none", "alpha": 0.8, "pad": 1}
        ax.annotate(
            printable(layer.text),
            (layer.x, layer.y),
            layer.shift_pt,
            textcoords="offset points",
            ha=layer.align,
            va="center",
            size=FONT_PT,
            color=layer.colour,
            weight="bold" if layer.strong else "normal",
            bbox=backing if layer.strong else None,
            parse_math=False,
        )


def _marks(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "marker": style.marker,
        "markerfacecolor": style.colour if style.filled else PAPER,
        "linestyle": "none",
    }


def _legend(ax: "Axes", styles: list[Style]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **_marks(style)) for style in styles]
    stand_ins = ["label"] * len(styles)  # Matplotlib skips a label that starts with _
    legend = ax.legend(
        handles, stand_ins, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0
    )
    for text, style in zip(legend.get_texts(), styles, strict=True):
        text.set(text=in_lines(style.name), parse_math=False)
