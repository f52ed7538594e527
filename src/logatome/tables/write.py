"""Writing tables as CSV in which no text can run as a formula in a spreadsheet."""

import shutil
from pathlib import Path

import polars as pl

from logatome.storage.atomic import replacing, write_file

FORMULA = r"^(?:[=+\-@][\s\S]|[\t\r])"
"""How a cell starts that a spreadsheet would run. The reader removes the quote put before it."""

_MARK = "\N{BYTE ORDER MARK}"
_EXCEL_ROWS = 2**20
_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def _would_run(cells: pl.Expr) -> pl.Expr:
    return cells.str.contains(FORMULA) & ~cells.str.contains(_NUMBER)


def _as_text(cells: pl.Expr) -> pl.Expr:
    return pl.when(_would_run(cells)).then("'" + cells).otherwise(cells)


def as_written(cells: pl.Expr) -> pl.Expr:
    """Cells of a file from `write_csv`, without the quote that it put before formulas."""
    rest = cells.str.strip_prefix("'")
    return pl.when(_would_run(rest)).then(rest).otherwise(cells)


def literal_name(name: str) -> str:
    """A column's name, in brackets if Polars would take it for a pattern of names."""
    return f"({name})" if name.startswith("^") and name.endswith("$") else name


def write_csv(table: pl.DataFrame, path: Path, *, durable: bool = False) -> None:
    """Write UTF-8 CSV atomically, with a quote before text that a spreadsheet would run."""
    with replacing(path, durable=durable) as scratch, scratch.open("wb") as file:
        _without_formulas(table).write_csv(file)


def csv_for_excel(table: pl.DataFrame) -> str:
    """The text of `write_csv`, after a byte-order mark if it is not all ASCII.

    Without the mark, Excel garbles such letters as those of the IPA. With it, Python's `csv` takes
    it for a part of the first column's name. So files that scripts rely on get none.
    """
    text = _without_formulas(table).write_csv()
    return text if text.isascii() else _MARK + text


def write_for_excel(table: pl.DataFrame, path: Path) -> None:
    """Write a table that people are to open or edit in a spreadsheet."""
    write_file(path, csv_for_excel(table))


def write_result(table: pl.DataFrame, path: Path) -> None:
    """Write plain CSV for scripts. If Excel would garble it, `NAME-for-excel.csv` is a copy that it
    reads right, unless the table is too long for Excel anyway."""
    write_csv(table, path)
    if len(table) < _EXCEL_ROWS and not _is_ascii(path):
        copy = path.with_stem(f"{path.stem}-for-excel")
        with replacing(copy) as scratch, scratch.open("wb") as file, path.open("rb") as plain:
            file.write(_MARK.encode())
            shutil.copyfileobj(plain, file, 2**20)


def _is_ascii(path: Path) -> bool:
    with path.open("rb") as file:
        return all(block.isascii() for block in iter(lambda: file.read(2**20), b""))


def _has_formula(table: pl.DataFrame, column: int) -> bool:
    texts = table.select(pl.nth(column).unique(maintain_order=True).cast(pl.String))
    return bool(texts.select(_would_run(pl.first()).any()).item())


def _without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    safe = table.with_columns(
        _as_text(pl.nth(place).cast(pl.String)).alias(name)
        for place, (name, kind) in enumerate(table.schema.items())
        if isinstance(kind, pl.String | pl.Categorical | pl.Enum) and _has_formula(table, place)
    )
    safe.columns = (
        pl.DataFrame({"name": table.columns}).select(_as_text(pl.col("name"))).to_series().to_list()
    )
    return safe
