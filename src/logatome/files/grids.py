"""The cells of a delimited file or a workbook, before any row is taken for the header."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from logatome.errors import LogatomeError
from logatome.files.export import FORMULA

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 50_000_000

_SAMPLE = re.compile(r"(?:\s*\S.*\n){0,40}")
_BATCH_CELLS = 30_000
_END = "\N{END OF TEXT}end"


@dataclass(frozen=True)
class Grid:
    """The rows of a file or a sheet that are not blank. Cells are trimmed, composed text."""

    path: Path
    cells: pl.DataFrame
    lines: pl.Series
    widths: pl.Series
    """How many cells each row had in the file, empty ones included."""
    separator: str = ""
    sheet: str = ""


def check_size(path: Path, *, rows: int, columns: int) -> None:
    """Refuse a table that is past the limits."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise LogatomeError(
            f"{path}: larger than the limit for a table, which is {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Split it up, or remove what is "
            "not needed."
        )


def tidy(cells: pl.Series) -> pl.Series:
    """Cells trimmed and composed, and without the quote that keeps a formula from running."""
    cells = cells.fill_null("").str.strip_chars()
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
        cells = cells.str.normalize("NFC").str.strip_chars().str.strip_chars("\ufeff\u200b")
    if cells.str.starts_with("'").any():
        rest = cells.str.strip_prefix("'")
        cells = rest.str.strip_chars().zip_with(rest.str.contains(FORMULA), cells)
    return cells


def make_grid(
    path: Path,
    cells: pl.DataFrame,
    lines: pl.Series,
    widths: pl.Series,
    *,
    separator: str = "",
    sheet: str = "",
) -> Grid:
    """A grid of tidy cells, less the blank rows."""
    used = cells.select(pl.any_horizontal(False, pl.all() != "")).to_series()
    if not cells.width or not used.any():
        return Grid(path, pl.DataFrame(), lines.clear(), widths.clear(), separator, sheet)
    return Grid(path, cells.filter(used), lines.filter(used), widths.filter(used), separator, sheet)


def _separator(text: str) -> str:
    from clevercsv import Detector

    sample = _SAMPLE.match(text[:200_000].rstrip() + "\n")[0]  # type: ignore[index]
    # Only the outline is shown to the detector, so that no apostrophe or backslash in a cell
    # is taken for a quote or an escape.
    outline = re.sub(r"[^,;\t\n]+", "1", re.sub(r'"[^"\n]*"', "1", sample))
    dialect = Detector().detect(outline[:20_000], delimiters=",;\t", method="consistency")
    return (dialect and dialect.delimiter) or ","


def _batches(path: Path, text: str, separator: str) -> Iterator[tuple[list[list[str]], list[int]]]:
    """Rows with the lines on which they start, a few at a time to bound the memory."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + len(_END)))
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    starts: list[int] = []
    line, size = 1, 0
    for row in reader:
        if size > _BATCH_CELLS:
            yield rows, starts
            rows, starts, size = [], [], 0
        rows.append(row)
        starts.append(line)
        size += len(row) + 1
        line = reader.line_num + 1
    if rows.pop() != [_END]:
        raise LogatomeError(
            f'{path}, line {starts[-1]}: a quotation mark (") is opened and never closed.'
        )
    yield rows, starts[:-1]


def text_grid(path: Path, text: str) -> Grid:
    """The cells of text with commas, semicolons or tabs between them."""
    height = text.count("\n") + 1
    check_size(path, rows=height, columns=1)
    separator = _separator(text)
    check_size(path, rows=height, columns=text.count(separator) // height)
    parts, lines, widths, width = [], [], [], 0
    for rows, starts in _batches(path, text, separator):
        lengths = list(map(len, rows))
        longest = max(lengths, default=0)
        width = max(width, longest)
        check_size(path, rows=height, columns=width)
        if min(lengths, default=0) < longest:
            rows = [row + [""] * (longest - len(row)) for row in rows]
        if longest:
            flat = tidy(pl.Series(list(chain.from_iterable(rows)), dtype=pl.String))
            parts.append(
                pl.DataFrame({str(i): flat.gather_every(longest, i) for i in range(longest)})
            )
            lines.append(pl.Series(starts, dtype=pl.Int64))
            widths.append(pl.Series(lengths, dtype=pl.Int64))
    if not parts:
        raise LogatomeError(f"{path}: the file is empty.")
    cells = pl.concat(parts, how="diagonal").fill_null("")
    return make_grid(path, cells, pl.concat(lines), pl.concat(widths), separator=separator)
