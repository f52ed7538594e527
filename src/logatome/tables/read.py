"""Reading a user's table: finding its header, naming its columns and reading its numbers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.tables.grids import Grid, text_grid, workbook_grids
from logatome.tables.text import folded, normal, read_text
from logatome.tables.write import literal_name

_WORKBOOKS = (".xlsx", ".xlsm")
SPREADSHEETS = (*_WORKBOOKS, ".xls", ".xlsb", ".ods", ".numbers")
T = TypeVar("T")
HEADER_WITHIN_ROWS = 50
GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
"""A number whose point or comma may stand between thousands."""


@dataclass(frozen=True)
class Table:
    """A user's table. Every cell is trimmed text, and an empty cell is ""."""

    path: Path
    cells: pl.DataFrame
    lines: pl.Series
    """The line of the file on which each row stands."""
    separator: str = ""
    unit: str = "line"
    """The word for a place in the file, such as "line" or "row", in messages."""

    def error(self, row: int, problem: str) -> LogatomeError:
        """An error that names the file and the line of `row` (from 0)."""
        return LogatomeError(f"{self.path}, {self.unit} {self.lines[row]}: {problem}")

    def filter(self, keep: pl.Series) -> "Table":
        """The rows for which `keep` is true."""
        return replace(self, cells=self.cells.filter(keep), lines=self.lines.filter(keep))

    def with_column(self, name: str, cells: pl.Series) -> "Table":
        """The table with a column added or replaced."""
        return replace(self, cells=pl.DataFrame(self.cells.to_dict() | {name: cells}))

    def refuse(self, bad: pl.Series, column: str, problem: str) -> None:
        """Raise for the first row that is `bad`, quoting its cell in `column`."""
        if bad.any():
            row = bad.arg_true()[0]
            value = self.cells[column][row]
            shown = value if len(value) <= 60 else f"{value[:60]}…"
            raise self.error(row, f'"{shown}" in the column "{column}" {problem}')

    def recode(self, meaning: Callable[..., str | None], *columns: pl.Series) -> pl.Series:
        """For each row, what `meaning` returns for its cells in `columns`, or null if one is null.

        It is called once for each combination of cells. Its errors get the file and the line.
        """
        cells = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
        numbered = pl.all().cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
        codes = cells.select(numbered.to_physical())  # quicker to compare and join than text
        distinct = codes.with_row_index().drop_nulls()
        distinct = distinct.unique(codes.columns, keep="first", maintain_order=True)
        if distinct.is_empty():
            return pl.repeat(None, len(cells), dtype=pl.String, eager=True).alias("meaning")
        meanings = []
        for row, texts in zip(distinct["index"], cells[distinct["index"]].iter_rows(), strict=True):
            try:
                meanings.append(meaning(*texts))
            except LogatomeError as error:
                raise self.error(row, str(error)) from None
        known = distinct.drop("index").with_row_index()
        places = codes.join(known, on=codes.columns, how="left", maintain_order="left")["index"]
        return pl.Series("meaning", meanings, pl.String).gather(places)

    def ids(self, column: str, what: str) -> list[str]:
        """The names in a column, as of talkers (`what`). None may be empty or repeated."""
        first: dict[str, int] = {}
        names: list[str] = self.cells[column].to_list()
        for row, name in enumerate(names):
            if not name:
                raise self.error(row, f"this row names no {what}.")
            if (earlier := first.setdefault(normal(name), row)) != row:
                raise self.error(
                    row, f'the {what} "{name}" has a row already, on line {self.lines[earlier]}.'
                )
        return names

    def numbers(
        self, column: str, *, missing: Collection[str] = (), decimals: bool = False
    ) -> pl.Series:
        """A column as Float64: null where it is empty, R's `NA`, or in `missing` (lower case).

        A decimal comma is read as a point, unless it could as well stand between thousands
        and the caller does not vouch for `decimals`.
        """
        text = self.cells[column]
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > (text == "").sum():
            if self.separator != ";" and not decimals:
                commas = text.str.contains(",", literal=True)
                if text.filter(commas).str.contains(GROUPED).all():
                    self.refuse(commas, column, _UNCLEAR)
            plain = text.str.normalize("NFKC").str.replace_many(["−", "–", ","], ["-", "-", "."])
            plain = plain.str.replace_all(r"(\d) (\d{3})\b", "${1}${2}")
            values = plain.cast(pl.Float64, strict=False)
        others = text.filter(no_number := ~values.is_finite().fill_null(False)).unique()
        unclear = others.filter(~others.str.to_lowercase().is_in(["", "na", *missing]))
        self.refuse(text.is_in(unclear.implode()), column, "is not a number.")
        return values.set(no_number, None)

    def whole_numbers(self, column: str) -> pl.Series:
        """A column of counts as Int64, null where it is empty."""
        self.refuse(self.cells[column].str.contains(GROUPED), column, _UNCLEAR)
        values = self.numbers(column)
        self.refuse((values < 0) | (values % 1 != 0), column, "is not a whole number, 0 or more.")
        self.refuse(values > 10**9, column, "is more than the limit of 1,000,000,000.")
        return values.cast(pl.Int64)


_UNCLEAR = "could have decimals or thousands. Write it without a mark between thousands."


def _heading(name: str) -> str:
    return re.sub(r"[\s_.\-]+", "", folded(name))


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column called `name`, or else the only one that is but for case, spaces and `_.-`."""
    columns = list(columns)
    if name in columns:
        return name
    key = _heading(name)
    alike = {column for column in columns if key and _heading(column) == key}
    return alike.pop() if len(alike) == 1 else None


def read_grids(path: Path) -> list[Grid]:
    """The cells of a delimited file, or of each sheet of a workbook that has any."""
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS and suffix not in _WORKBOOKS:
        raise LogatomeError(f"{path}: {suffix} files are not read. Save it as .xlsx or as CSV.")
    grids = workbook_grids(path) if suffix in _WORKBOOKS else [text_grid(path, read_text(path))]
    if used := [grid for grid in grids if len(grid.cells)]:
        return used
    raise LogatomeError(f"{path}: the file is empty.")


def _headings(grid: Grid) -> list[set[str]]:
    top = grid.cells.head(HEADER_WITHIN_ROWS).iter_rows()
    return [{_heading(cell) for cell in row if len(cell) < 200} for row in top]


def has_header(grids: Sequence[Grid], candidates: Sequence[Sequence[str]]) -> Sequence[str] | None:
    """Of several sets of column names, the one that stands whole in the highest row, if any."""
    keys = [set(map(_heading, names)) for names in candidates]
    found = (
        (row, rank)
        for grid in grids
        for row, headings in enumerate(_headings(grid))
        for rank, wanted in enumerate(keys)
        if wanted <= headings
    )
    best = min(found, default=None)
    return None if best is None else candidates[best[1]]


def _header_row(grid: Grid, required: Sequence[str]) -> int | None:
    """The first row that has all the required names. With none required, the first full row."""
    if required:
        keys = set(map(_heading, required))
        return next((i for i, row in enumerate(_headings(grid)) if keys <= row), None)
    top = grid.cells.head(HEADER_WITHIN_ROWS).rows()
    left = min(next(i for i, cell in enumerate(row) if cell) for row in top)
    widths = [*grid.widths.head(len(top)), 0]
    filled = [
        sum(map(bool, row)) + (not row[left] or 1 < widths[i] == widths[i + 1] - 1)
        for i, row in enumerate(top)
    ]
    return next(i for i, count in enumerate(filled) if count >= 0.75 * max(filled))


def _lacking(grids: Sequence[Grid], required: Sequence[str]) -> LogatomeError:
    rows = [
        (grid, i, [cell for cell in row if cell])
        for grid in grids
        for i, row in enumerate(grid.cells.head(HEADER_WITHIN_ROWS).rows())
    ]

    def likeness(candidate: tuple[Grid, int, list[str]]) -> tuple[int, int]:
        keys = set(map(_heading, candidate[2]))
        return sum(_heading(name) in keys for name in required), len(candidate[2])

    grid, i, names = max(rows, key=likeness)
    name = next(name for name in required if _heading(name) not in map(_heading, names))
    hint = did_you_mean(name, (n for n in names if n not in required and len(n) < 100))
    if len(names) == 1 and not grid.sheet:
        hint = " Columns need commas, semicolons or tabs between them."
    shown = some_of((f'"{n[:40]}"' for n in names), most=20)
    return LogatomeError(
        f'{grid.path}: there is no column "{name}". Line {grid.lines[i]} has {shown}.{hint}'
    )


def only_sheet(found: Sequence[tuple[Grid, T]]) -> tuple[Grid, T]:
    """The one sheet of a workbook in which a table was `found`. Several are refused."""
    if len(found) > 1:
        sheets = some_of(f'"{grid.sheet}"' for grid, _ in found)
        raise LogatomeError(
            f"{found[0][0].path}: each of the sheets {sheets} could be the table. "
            "Save each as a file of its own, or hide the others."
        )
    return found[0]


def has_row_names(body: pl.DataFrame, widths: pl.Series, header_width: int) -> bool:
    """Whether rows start with a name that has no header cell, as from R's `write.table`."""
    return (
        len(body) > 0
        and (widths == header_width + 1).all()
        and (body.to_series(header_width) != "").any()
        and body.to_series(0).is_unique().all()
    )


def _named(table: Table, header: list[str], wanted: Sequence[str], *, line: int) -> dict[str, str]:
    """The name of each column that is kept, under the name that it has in the grid."""
    spelled = {find_column(header, name): name for name in wanted}
    keys, times = Counter(map(_heading, header)), Counter(header)
    for name in wanted or filter(None, header):
        if times[name] > 1 or (not times[name] and keys[_heading(name)] > 1):
            raise LogatomeError(f'{table.path}, line {line}: two columns are called "{name}".')
    names: dict[str, str] = {}
    taken: set[str] = set()
    for column, name in zip(table.cells.columns, header, strict=False):
        if name or not (wanted or names or (table.cells[column] == "").all()):
            name = "(*)" if name == "*" and wanted else literal_name(spelled.get(name, name))
            while name in taken:
                name += "_"
            names[column] = name
            taken.add(name)
    return names


def table_under(
    grid: Grid, row: int, *, required: Sequence[str] = (), optional: Sequence[str] = ()
) -> Table:
    """The table made of a file's cells, with this `row` (from 0) as its header."""
    body, widths, width = grid.cells[row + 1 :], grid.widths[row + 1 :], grid.widths[row]
    header = list(grid.cells.row(row)[:width])
    if has_row_names(body, widths, width):
        header = ["", *header]
    table = Table(grid.path, body, grid.lines[row + 1 :], grid.separator, grid.unit)
    for column in body.columns[len(header) :]:
        if (beyond := body[column] != "").any():
            raise table.error(
                beyond.arg_true()[0],
                "this row has more cells than the header. A cell with the separator in it, "
                "such as a number with a decimal comma, needs quotation marks around it.",
            )
    names = _named(table, header, [*required, *optional], line=grid.lines[row])
    table = replace(table, cells=pl.DataFrame({new: body[old] for old, new in names.items()}))
    if len(required) > 1:  # files that were joined end to end repeat their header
        first = [(pl.col(old) == text) for old, text in zip(body.columns, header, strict=False)]
        table = table.filter(~body.select(pl.all_horizontal(first)).to_series())
    return table


def grid_table(
    grids: Sequence[Grid], *, required: Sequence[str] = (), optional: Sequence[str] = ()
) -> Table:
    """Find the sheet and the header row among a file's cells, and give the table under it."""
    found = [(grid, row) for grid in grids if (row := _header_row(grid, required)) is not None]
    if not found:
        raise _lacking(grids, required)
    filled = [(g, row) for g, row in found if g.cells.width > 1 and len(g.cells) > row + 1]
    return table_under(*only_sheet(filled or found), required=required, optional=optional)


def read_table(path: Path, *, required: Sequence[str] = (), optional: Sequence[str] = ()) -> Table:
    """Read a table. Columns named in `required` and `optional` come back spelled as given there.

    What stands above the header is passed over, as are blank rows and columns without a name.
    Where no names are given, a first column without a name is kept, and is called "".
    """
    return grid_table(read_grids(path), required=required, optional=optional)
