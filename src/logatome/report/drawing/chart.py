"""What a plot consists of: lines, marks, bands and texts, at positions in the units of two axes.

Sizes are in points. All text is plain, and is shown whole: a long name takes several lines.
"""

import math
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

FONT_PT = 9
MAX_LABELS = 40
"""More categories than this are not named one by one."""

# report.css replaces these five colours, and the blue below, in the dark theme.
INK, SOFT, GRID, STRIPE, PAPER = "#000000", "#666666", "#e3e5e8", "#f4f5f7", "#ffffff"

# Okabe and Ito's colours without the yellow, which is faint on white. Shapes differ as well.
_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = ("s", "^", "D", "v", "P", "X", "<")


@dataclass(frozen=True)
class Style:
    """How one listener is named and drawn in a plot.

    Attributes
    ----------
    name
        The text in the legend.
    colour, marker, line
        A colour, a marker and a line style, as Matplotlib names them.
    filled, in_legend
        Whether the marker is filled, and whether the legend has an entry for it.

    Examples
    --------
    >>> styles = {"humans": logatome.plot.Style("Made up", colour="grey")}
    >>> ax = logatome.plot.curves(logatome.simulated_trials(), styles=styles)
    >>> ax.get_legend().get_texts()[0].get_text()
    'Made up'
    """

    name: str
    colour: str = INK
    marker: str = "o"
    filled: bool = True
    in_legend: bool = True
    line: str = "-"


def numbered_style(name: str, number: int) -> Style:
    """The colour and the mark of the series with this number, from 0."""
    return Style(
        name,
        _COLOURS[number % len(_COLOURS)],
        _MARKERS[number % len(_MARKERS)],
        filled=number // len(_COLOURS) % 2 == 0,
    )


@dataclass(frozen=True)
class Line:
    """A line through points. It is broken where one is NaN."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    width_pt: float = 1.2
    dashes: str = "-"
    opacity: float = 1


@dataclass(frozen=True)
class Marks:
    """A marker at each point that is not NaN."""

    x: ArrayLike
    y: ArrayLike
    style: Style
    size_pt: float = 5


@dataclass(frozen=True)
class Band:
    """A pale area between two lines."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str


@dataclass(frozen=True)
class Text:
    """A short text beside a point. `shift_pt` moves it to the right and up."""

    x: float
    y: float
    text: str
    colour: str = INK
    align: Literal["left", "right"] = "left"
    shift_pt: tuple[float, float] = (0, 0)
    strong: bool = False
    """Whether it is bold, and hides what is behind it."""


Layer = Line | Marks | Band | Text


@dataclass(frozen=True)
class Axis:
    """An axis of numbers. `limits` are its left and right, or its bottom and top."""

    label: str
    limits: tuple[float, float]
    ticks: Mapping[float, str] = field(default_factory=dict)
    grid: bool = False

    def legible_ticks(self, length_pt: float) -> dict[float, str]:
        """Every tick, or every second, third and so on, so that their texts stay apart on a
        horizontal axis of this length. They are counted from a word such as "quiet", or from 0."""
        ticks = sorted(self.ticks.items())
        kept = max(range(len(ticks)), key=lambda n: _importance(ticks[n][1]), default=0)
        scale = length_pt / abs(self.limits[1] - self.limits[0])
        for step in range(1, len(ticks)):
            some = ticks[kept % step :: step]
            if all(
                scale * (right - left) > (width_pt(first) + width_pt(second)) / 2 + 2
                for (left, first), (right, second) in pairwise(some)
            ):
                return dict(some)
        return dict(ticks[kept : kept + 1])


def _importance(tick: str) -> tuple[bool, bool]:
    return tick.isalpha(), tick == "0"


@dataclass(frozen=True)
class Rows:
    """A vertical axis of named rows, which lie at 0, 1, 2 and so on from the top."""

    names: Sequence[str]
    right: Sequence[str] = ()
    """A text to the right of each row."""
    striped: bool = False

    @property
    def limits(self) -> tuple[float, float]:
        """The bottom and the top."""
        return len(self.names) - 0.5, -0.5


@dataclass(frozen=True)
class Panel:
    """One pair of axes with what is drawn in them, from back to front."""

    x: Axis
    y: Axis | Rows
    layers: Sequence[Layer]
    title: str = ""
    height_pt: float | None = 180
    """Its height in the report, where long names of rows may need more. None for a square."""
    narrowest_pt: float = 135
    """Panels that would be narrower than this side by side go under each other."""
    widest_pt: float = math.inf


@dataclass(frozen=True)
class Chart:
    """A figure of the report: panels that have the same vertical axis, under one legend."""

    panels: Sequence[Panel]
    legend: Sequence[Style] = ()


def segments(start: ArrayLike, end: ArrayLike) -> ArrayLike:
    """One coordinate of a `Line` that consists of a separate piece from each start to its end."""
    return np.column_stack(np.broadcast_arrays(start, end, np.nan)).ravel()


def printable(text: str) -> str:
    """Text without the control characters that an SVG file cannot hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def width_pt(text: str) -> float:
    """About how wide a line of text is. The reader's computer chooses the font, so this is
    generous."""
    return FONT_PT * sum(map(_width_em, text))


def _width_em(letter: str) -> float:
    if letter in " .,:;'()[]-fijlrtI":
        return 0.35
    if letter in "mwMW%@" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.72 if letter.isupper() else 0.62


def wrapped(text: str, room_pt: float) -> list[str]:
    """Printable text in as few lines as fit this width."""
    text = printable(text)
    if width_pt(text) <= room_pt:
        return [text]
    for letters in range(int(len(text) * room_pt / width_pt(text)), 1, -1):
        lines = textwrap.wrap(text, letters)
        if lines and max(map(width_pt, lines)) <= room_pt:
            return lines
    return [text]
