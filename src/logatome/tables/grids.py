"""The cells of a delimited file or a workbook, before any row is taken for the header."""

import csv
import io
import re
import threading
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from logatome.errors import LogatomeError
from logatome.tables.text import MAX_FILE_MB, read_bytes
from logatome.tables.write import FORMULA

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 50_000_000
MAX_LINE = 5_000_000
MAX_SHEETS = 200

_BATCH_CELLS = 30_000
_PADDING = "\0\ufeff\u200b" + "".join(filter(str.isspace, map(chr, range(0x3001))))
_FILLED_CELL = r"<(?:\w+:)?c(?:\s[^<>]*[^<>/])?>(?:<(?:\w+:)?v>\d+)?"
_ROW = r"<(?:\w+:)?row[\s>][^<>]*"
_SHARED_TEXT = re.compile(r"<(?:\w+:)?si[\s>/]")
_CSV_LIMIT = threading.Lock()

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


@dataclass(frozen=True)
class Grid:
    """The rows of a file or a sheet that are not blank. Cells are trimmed, composed text."""

    path: Path
    cells: pl.DataFrame
    lines: pl.Series
    widths: pl.Series
    """How many cells each row had in the file, empty ones included."""
    separator: str = ""
    unit: str = "line"
    """The word for a place in the file, such as "line" or "row", in messages."""
    sheet: str = ""


def check_size(path: Path, *, rows: int, columns: int) -> None:
    """Refuse a table that has more rows, columns or cells than can safely be read."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise LogatomeError(
            f"{path}: larger than the limit for a table, which is {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Split it up, or remove what is "
            "not needed."
        )


def tidy(cells: pl.Series) -> pl.Series:
    """Cells trimmed, with accents composed, and without the quote that guards a formula."""
    cells = cells.fill_null("").str.strip_chars(_PADDING)
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
        cells = cells.str.normalize("NFC")
    if cells.str.starts_with("'").any():
        rest = cells.str.strip_prefix("'")
        cells = rest.str.strip_chars().zip_with(rest.str.contains(FORMULA), cells)
    return cells


def without_blank_rows(grid: Grid) -> Grid:
    """The cells of a file without the rows that are wholly empty."""
    if grid.cells.is_empty():
        return grid
    used = grid.cells.select(pl.any_horizontal(pl.all() != "")).to_series()
    return replace(
        grid,
        cells=grid.cells.filter(used),
        lines=grid.lines.filter(used),
        widths=grid.widths.filter(used),
    )


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row[1]) + 1
        if size > _BATCH_CELLS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def rows_grid(path: Path, rows: Iterable[Row], *, separator: str = "", unit: str = "line") -> Grid:
    """A grid from rows of any widths, taken a batch at a time to bound the memory."""
    parts, lines, widths = [pl.DataFrame()], list[int](), list[int]()
    width = 1
    for batch in _batches(rows):
        starts, texts = zip(*batch, strict=True)
        lengths = list(map(len, texts))
        lines += starts
        widths += lengths
        width = max(width, *lengths)
        check_size(path, rows=len(lines), columns=width)
        if min(lengths) < width:
            texts = tuple(row + [""] * (width - len(row)) for row in texts)
        flat = tidy(pl.Series(list(chain.from_iterable(texts)), dtype=pl.String))
        parts.append(pl.DataFrame({str(i): flat.gather_every(width, i) for i in range(width)}))
    cells = pl.concat(parts, how="diagonal", rechunk=True).fill_null("")
    numbers = (pl.Series(values, dtype=pl.Int64) for values in (lines, widths))
    return without_blank_rows(Grid(path, cells, next(numbers), next(numbers), separator, unit))


def records_grid(
    path: Path, records: Sequence[tuple[int, Mapping[str, str]]], *, unit: str = "line"
) -> Grid:
    """A grid from records and their places in a file, with a column for each name in any."""
    names = list(dict.fromkeys(name for _, record in records for name in record))
    check_size(path, rows=len(records), columns=len(names))
    rows = ((place, [record.get(name, "") for name in names]) for place, record in records)
    return rows_grid(path, chain([(0, names)], rows), unit=unit)


def _separator(text: str) -> str:
    """Of tab, semicolon and comma, the one that parts most of the first rows, and most evenly."""

    def fit(separator: str) -> tuple[float, int]:
        rows = csv.reader(io.StringIO(text[:100_000], None), delimiter=separator)
        widths = list(islice(filter(None, map(len, rows)), 40))
        parted = Counter(width for width in widths if width > 1)
        if not parted:
            return 0, separator == ","
        width, alike = parted.most_common(1)[0]
        return (parted.total() + alike) / len(widths), width

    return max("\t;,", key=fit)


def _split(path: Path, text: str, separator: str) -> Iterator[Row]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for match in re.finditer(r".*\n|.+", text):
            taken.append(match[0])
            yield match[0]
        taken.append("")

    line = 1
    for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
        if len(taken) > 1:  # a line break in a cell, or a stray quotation mark that swallows rows
            try:
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise LogatomeError(
                    f'{path}, line {line}: a quotation mark (") opens a cell and does not close it.'
                ) from None
        if not taken[0].startswith("```"):  # the fence of a table pasted from Markdown
            yield line, row
        line += len(taken)
        taken.clear()


def _only(content: bytes, kept: Iterable[int]) -> bytes:
    """The content without any byte but those `kept`."""
    return content.translate(None, bytes(set(range(256)).difference(kept)))


def _is_tidy(content: bytes, separator: str) -> bool:
    """Whether `tidy` is sure to change no cell of this text in UTF-8."""
    marks = set(_PADDING + "'") - {"\n", separator}
    suspects = _only(content, [*"".join(marks).encode(), *range(128, 256)]).decode()
    is_composed = suspects.isascii() or unicodedata.is_normalized("NFC", content.decode())
    return is_composed and not any(mark in suspects for mark in marks)


def _widths(content: bytes, separator: str) -> pl.Series:
    """How many cells each line has, in text without quotation marks."""
    cell_ends = _only(content, f"{separator}\n".encode())
    line_ends = np.flatnonzero(np.frombuffer(cell_ends, np.uint8) == ord("\n"))
    return pl.Series(np.diff(line_ends, prepend=-1), dtype=pl.Int64)


def _needs_no_quotes(text: str, separator: str) -> bool:
    """Whether any quotation marks only enclose whole cells that read the same without them. R puts
    such marks around all text."""
    cell = f'[^"{separator}\n]*'
    cell = f'(?:"{cell}"|{cell})'
    return (
        '"' not in text or pl.Series([text]).str.contains(f"^(?:{cell}[{separator}\n])*{cell}$")[0]
    )


def _unquoted_grid(path: Path, text: str, separator: str) -> Grid:
    """The cells of text without quotation marks, which is split many times faster by Polars."""
    content = text.encode() if text.endswith("\n") else text.encode() + b"\n"
    widths, is_tidy = _widths(content, separator), _is_tidy(content, separator)
    check_size(path, rows=len(widths), columns=(width := max(widths.top_k(1))))
    content = separator.join(map(str, range(width))).encode() + b"\n" + content  # a full header
    cells = pl.read_csv(
        content,
        separator=separator,
        quote_char=None,
        infer_schema=False,
        empty_string_is_null=False,
    )
    del content
    if not is_tidy:  # a column at a time, so that the table is never in memory twice
        cells = pl.DataFrame([tidy(cells.drop_in_place(name)) for name in cells.columns])
    lines = pl.int_range(1, len(widths) + 1, eager=True)
    return without_blank_rows(Grid(path, cells, lines, widths, separator))


def text_grid(path: Path, text: str) -> Grid:
    """The cells of text with commas, semicolons or tabs between them."""
    for end in range(MAX_LINE, len(text), MAX_LINE):
        if text.find("\n", end - MAX_LINE, end) < 0:
            raise LogatomeError(f"{path}: a line is past the limit of {MAX_LINE:,} characters.")
    separator = _separator(text)
    height = text.count("\n") + 1
    check_size(path, rows=height, columns=text.count(separator) // height)
    if (
        text
        and not any(mark in text for mark in ("```", "\r"))
        and _needs_no_quotes(text, separator)
    ):
        return _unquoted_grid(path, text.replace('"', ""), separator)
    with _CSV_LIMIT:  # the limit on a cell's length is one for the whole process
        before = csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
        try:
            return rows_grid(path, _split(path, text, separator), separator=separator)
        finally:
            csv.field_size_limit(before)


def _attribute(tags: pl.Series, pattern: str) -> pl.Series:
    return tags.str.extract(rf"""\s{pattern}["']""".replace("=", r"""\s*=\s*["']""")).drop_nulls()


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(letters.upper())))


def _check_sheet(path: Path, xml: str, text_lengths: pl.Series) -> tuple[int, int]:
    """Refuse a workbook's sheet, given as XML, that is too large or has an error such as #N/A.
    Returns its rows times its columns, and the bytes of text that its cells refer to."""
    tags = pl.Series([xml]).str.extract_all(f"{_ROW}|{_FILLED_CELL}")[0]
    is_row = tags.str.contains(f"^{_ROW}")
    cells = tags.filter(~is_row)
    if cells.is_empty():
        return 0, 0
    places = _attribute(cells, r"r=([A-Za-z]+\d+)")
    letters = places.str.extract(r"^(\D{1,7})").unique()
    columns = max(map(_column_number, letters), default=0)
    numbers = places.str.extract(r"(\d{1,12})").cast(pl.Int64)
    if len(places) < len(cells):  # cells that give no place follow one another
        columns += max(is_row.cum_sum().rle().struct.field("len"))
        listed = _attribute(tags.filter(is_row), r"r=(\d{1,12})\d*").cast(pl.Int64)
        numbers = pl.concat([numbers, listed, pl.Series([is_row.sum()], dtype=pl.Int64)])
    rows = max(numbers.top_k(1))
    check_size(path, rows=rows, columns=columns)
    if (failed := cells.filter(cells.str.contains(r"""\st=["']e["']"""))).len():
        place = "".join(_attribute(failed.head(1), r"r=(\w+)"))
        raise LogatomeError(
            f"{path}: the cell {place} holds an error such as #DIV/0! or #N/A. Mend or clear it."
        )
    shared = cells.str.extract(r"""\st=["']s["'].*>(\d{1,9})$""").drop_nulls().cast(pl.Int64)
    return rows * columns, int(text_lengths.gather(shared, null_on_oob=True).sum())


def _check_workbook(path: Path, content: bytes) -> None:
    """Refuse a workbook that is small as a file, but whose cells would fill the memory."""
    too_large = LogatomeError(
        f"{path}: once unpacked, larger than the limit of {MAX_FILE_MB} MB. Save it as CSV."
    )
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_MB * 10**6:
            raise too_large

        def xml(member: zipfile.ZipInfo) -> str:
            with archive.open(member) as file:
                return file.read(member.file_size).decode(errors="replace")

        texts = [m for m in archive.infolist() if "sharedstrings" in m.filename.lower()]
        lengths = [len(item) for m in texts for item in _SHARED_TEXT.split(xml(m))[1:]]
        text_lengths = pl.Series(lengths, dtype=pl.Int64)
        sizes = [_check_sheet(path, xml(m), text_lengths) for m in archive.infolist()]
    check_size(path, rows=sum(cells for cells, _ in sizes) // 100, columns=100)
    if sum(text for _, text in sizes) > MAX_FILE_MB * 10**6:
        raise too_large


def workbook_grids(path: Path) -> list[Grid]:
    """The cells of each visible sheet, with numbers as the text that they would be in CSV."""
    import fastexcel

    content, grids = read_bytes(path), []
    try:
        _check_workbook(path, content)
        workbook = fastexcel.read_excel(content)
        if len(workbook.sheet_names) > MAX_SHEETS:
            raise LogatomeError(f"{path}: it has more than the limit of {MAX_SHEETS} sheets.")
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width:
                cells = pl.DataFrame([tidy(column) for column in sheet.to_polars()])
                lines = pl.int_range(1, len(cells) + 1, eager=True)
                widths = pl.repeat(cells.width, len(cells), eager=True)
                grid = Grid(path, cells, lines, widths, unit=f'sheet "{name}", row', sheet=name)
                grids.append(without_blank_rows(grid))
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        fastexcel.FastExcelError,
        pl.exceptions.PanicException,
    ):
        raise LogatomeError(
            f"{path}: this is not a workbook that can be read. It may be damaged or protected "
            "by a password. Save it again as .xlsx, or as CSV."
        ) from None
    return grids
