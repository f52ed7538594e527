"""A table of the report as LaTeX that fits the page, however long and wide the table is."""

import textwrap
from collections.abc import Iterator, Sequence

from logatome.report.blocks import ReportTable, TableCell

Row = Sequence[Sequence[str]]
"""The lines of each of its cells."""

_LETTERS_IN_A_LINE = 96
_LINES_ON_A_PAGE = 44
"""Both on the smallest of LaTeX's standard pages, in type of about 8 points."""
_BETWEEN_COLUMNS = 2
_NARROWEST_CELL = 16
_LONGEST_WORD = 32
"""Only a longer word, such as a digest, is broken."""

_NEEDS = r"% Needs \usepackage{booktabs,graphicx}. IPA letters need XeLaTeX or LuaLaTeX."
_AT_MOST_A_LINE_WIDE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "#$%&_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*`"},  # `\\[` and `\\*` are commands
        **dict.fromkeys(map(chr, [*range(32), 127]), " "),
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "×": r"$\times$",
        "→": r"$\rightarrow$",
        "↔": r"$\leftrightarrow$",
        "–": "--",
        "\N{NO-BREAK SPACE}": "~",
    }
)


def escape(text: str) -> str:
    """LaTeX that prints `text`."""
    return text.translate(_ESCAPES)


def table_to_latex(table: ReportTable) -> str:
    """A booktabs table to `\\input`. Where it is too wide, its cells take several lines, and if
    that is not enough it is scaled down. Where it is too long, it is continued on further pages."""
    notes = [rf"\textsuperscript{{{n}}}{escape(reason)}" for reason, n in table.footnotes.items()]
    if len(table.rows) < table.numbers.height:
        notes.append(f"The first {len(table.rows):,} of {table.numbers.height:,} rows.")
    caption = " ".join([escape(table.caption), *notes])
    alignment = "".join("r" if column.numeric else "l" for column in table.shown)
    headings = [TableCell(column.heading) for column in table.shown]
    widths = _widths(headings, table.rows)
    head, *body = (
        [_lines(cell, width, table) for cell, width in zip(row, widths, strict=True)]
        for row in (headings, *table.rows)
    )
    room = _LINES_ON_A_PAGE - _height(head)
    lines = [_NEEDS]
    for number, rows in enumerate(_pages(body, room - len(caption) // 60, room)):
        continued = r"\addtocounter{table}{-1}\caption[]{Continued.}"
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            (continued if number else rf"\caption{{{caption}}}") + r"\smallskip",
            _AT_MOST_A_LINE_WIDE,
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            _row(head, alignment, "b"),
            r"\midrule",
            *(_row(row, alignment, "t") for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def _widths(headings: Sequence[TableCell], rows: Sequence[Sequence[TableCell]]) -> list[int]:
    """The letters that each column may take. While the table is too wide, headings are first
    wrapped to their cells' width, and then the widest columns are narrowed."""
    cells = [
        max((len(f"{row[n].text} {row[n].aside}".strip()) for row in rows), default=0)
        for n in range(len(headings))
    ]
    room = _LETTERS_IN_A_LINE - _BETWEEN_COLUMNS * len(headings)
    widths = [max(width, len(h.text), 1) for width, h in zip(cells, headings, strict=True)]
    if sum(widths) > room:
        widths = [max(n, len(h.text) // 3, 7) for n, h in zip(cells, headings, strict=True)]
    while sum(widths) > room and (widest := max(widths)) > _NARROWEST_CELL:
        widths = [min(width, widest - 1) for width in widths]
    return widths


def _lines(cell: TableCell, width: int, table: ReportTable) -> list[str]:
    """The LaTeX of each line of a cell. An interval stays whole, under its figure if need be."""
    breaks = any(len(word) > _LONGEST_WORD for word in cell.text.split())
    texts = textwrap.wrap(cell.text, width, break_long_words=breaks, break_on_hyphens=False) or [""]
    lines = [rf"\textbf{{{escape(text)}}}" if cell.strong else escape(text) for text in texts]
    if cell.aside and len(f"{texts[-1]} {cell.aside}") <= width:
        lines[-1] += f" {escape(cell.aside)}"
    elif cell.aside:
        lines.append(escape(cell.aside))
    if cell.reason:
        lines[-1] += rf"\textsuperscript{{{table.footnotes[cell.reason]}}}"
    return lines


def _height(row: Row) -> int:
    return max(map(len, row), default=1)


def _pages(rows: Sequence[Row], first_room: int, room: int) -> Iterator[Sequence[Row]]:
    """The rows of each page, where the first has room for `first_room` lines."""
    start, left = 0, first_room
    for number, row in enumerate(rows):
        if _height(row) > left and number > start:
            yield rows[start:number]
            start, left = number, room
        left -= _height(row)
    yield rows[start:]


def _row(row: Row, alignment: str, anchor: str) -> str:
    cells = (
        rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
        if len(lines) > 1
        else lines[0]
        for lines, side in zip(row, alignment, strict=True)
    )
    return " & ".join(cells) + r" \\"
