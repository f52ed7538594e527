"""What a report is made of. All text in a block is plain, and is escaped where it is written."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import Any

import polars as pl

from logatome.report.drawing.chart import Chart

Row = Mapping[str, Any]

MAX_ROWS = 500
"""The rows of a table that the page and LaTeX show. Its CSV file has all."""


@dataclass(frozen=True)
class TableCell:
    """One cell of a table: a number, and in smaller type its interval or its counts."""

    text: str
    aside: str = ""
    reason: str | None = None
    """Why it is undefined, or what limits it. It becomes a footnote."""
    strong: bool = False
    sound: int | None = None
    """The key of a sound that the page carries, to play from this cell."""


@dataclass(frozen=True)
class Column:
    """A column of a table: its heading, and a function that makes its cell from a row of
    numbers."""

    heading: str
    cell: Callable[[Row], TableCell | str]
    numeric: bool = True
    needed: bool = True
    """False where it would say the same in every row."""


@dataclass(frozen=True)
class Heading:
    """A title inside a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of text. Its opening words, `lead`, are set in bold."""

    text: str
    lead: str = ""


@dataclass(frozen=True)
class Caveat(Paragraph):
    """A highlighted paragraph on what a reader must know before quoting the numbers near it."""


@dataclass(frozen=True)
class ReportTable:
    """A table on the page. It is also saved as `tables/NAME.csv` from `numbers`, and as
    `tables/NAME.tex` as it is shown."""

    name: str
    caption: str
    numbers: pl.DataFrame
    columns: Sequence[Column]

    @cached_property
    def shown(self) -> list[Column]:
        """The columns that are shown, which leaves out those that would say the same in every
        row."""
        return [column for column in self.columns if column.needed]

    @cached_property
    def rows(self) -> list[list[TableCell]]:
        """The formatted cells of the first `MAX_ROWS` rows."""
        rows = self.numbers.head(MAX_ROWS).iter_rows(named=True)
        cells = ([column.cell(row) for column in self.shown] for row in rows)
        return [[TableCell(c) if isinstance(c, str) else c for c in row] for row in cells]

    @cached_property
    def footnotes(self) -> dict[str, str]:
        """The footnote mark of each reason that a cell gives: a letter, since a digit would pass
        for a power."""
        reasons = dict.fromkeys(cell.reason for row in self.rows for cell in row if cell.reason)
        return {reason: ascii_lowercase[n % 26] * (1 + n // 26) for n, reason in enumerate(reasons)}


@dataclass(frozen=True)
class Download:
    """Numbers that are too many to show, saved as `tables/NAME.csv`."""

    name: str
    caption: str
    numbers: pl.DataFrame


@dataclass(frozen=True)
class Figure:
    """A plot on the page. It is also saved as `figures/NAME.svg`, with its `numbers` as
    `figures/NAME.csv`."""

    name: str
    caption: str
    numbers: pl.DataFrame
    chart: Chart


@dataclass(frozen=True)
class ShadedMatrix:
    """A confusion matrix as the page shows it: responses (columns) to what was spoken (rows)."""

    title: str
    subtitle: str
    spoken: Sequence[str]
    responses: Sequence[str]
    shares: Sequence[Sequence[float | None]]
    """Of each row, from 0 to 1; None in a row that was never spoken."""
    counts: Sequence[Sequence[int]] | None
    trials: int | None = None
    """Its key among the lists of trials that the page carries."""


@dataclass(frozen=True)
class Matrices:
    """Confusion matrices side by side on the page, also saved under `figures/` as SVG and CSV."""

    name: str
    caption: str
    numbers: pl.DataFrame
    matrices: Sequence[ShadedMatrix]


@dataclass(frozen=True)
class Example:
    """One stimulus that the reader can play, with its spectrogram."""

    label: str
    file: str
    sound: int
    """Its key among the sounds that the page carries."""
    spectrogram: str
    """A PNG image in base 64."""
    duration_s: float
    top_khz: float


@dataclass(frozen=True)
class ConditionExamples:
    """The description of a condition, with example stimuli to play."""

    title: str
    description: str
    examples: Sequence[Example]


@dataclass(frozen=True)
class Folded:
    """Detail that stays closed until the reader asks for it."""

    label: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Selector:
    """Several alternative parts of the page, of which the reader picks one to see at a time."""

    label: str
    views: Sequence[Folded]


Block = (
    Heading
    | Paragraph
    | ReportTable
    | Download
    | Figure
    | Matrices
    | ConditionExamples
    | Folded
    | Selector
)


@dataclass(frozen=True)
class Section:
    """A part of the page, with an entry in its contents. One without blocks is left out."""

    anchor: str
    title: str
    blocks: Sequence[Block]
    findings: Sequence[Paragraph] = ()
    """What it adds to the answer at the top of the page."""
    methods: Sequence[str] = ()
    """What it adds to the methods paragraph."""


def choice(label: str, views: Sequence[Folded]) -> Sequence[Block]:
    """Blocks that let the reader pick among the `views` that are not empty. A single one is shown
    directly."""
    filled = [view for view in views if view.blocks]
    if len(filled) > 1:
        return [Selector(label, filled)]
    return filled[0].blocks if filled else []


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block, nested ones too, in the order of the page."""
    for block in blocks:
        yield block
        if isinstance(block, Folded):
            yield from walk(block.blocks)
        elif isinstance(block, Selector):
            yield from walk(block.views)
