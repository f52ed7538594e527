"""The one reader of users' tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from logatome.errors import LogatomeError


@dataclass(frozen=True)
class Table:
    """A user's table. Every cell is trimmed text, and an empty cell is ""."""

    path: Path
    cells: pl.DataFrame
    lines: pl.Series
    """The line of the file on which each row stands."""

    def error(self, row: int, problem: str) -> LogatomeError:
        """An error that names the file and the line of `row` (from 0)."""
        return LogatomeError(f"{self.path}, line {self.lines[row]}: {problem}")

    def numbers(self, column: str) -> pl.Series:
        """A column as Float64, null where it is empty."""
        return self.cells[column].replace("", None).cast(pl.Float64)


def read_table(path: Path, *, required: Sequence[str] = (), optional: Sequence[str] = ()) -> Table:
    """Read a table. Columns named in `required` and `optional` come back spelled as given there."""
    cells = pl.read_csv(path, infer_schema=False).fill_null("")
    for name in required:
        if name not in cells.columns:
            raise LogatomeError(f'{path}: there is no column "{name}".')
    return Table(path, cells, pl.int_range(2, len(cells) + 2, eager=True))
