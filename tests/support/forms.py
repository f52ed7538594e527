"""The ways in which people save one and the same table.

A table is a list of rows, the header first. Cells that are numbers are numbers.
"""

import csv
import io
import unicodedata
from functools import partial

import xlsxwriter


def as_text(rows, separator=",", *, point=".", end="\n", quoting=csv.QUOTE_MINIMAL):
    cells = [[str(c).replace(".", point) if isinstance(c, float) else c for c in r] for r in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(cells)
    return text.getvalue()


def save(rows, path, *, encoding="utf-8", change=None, **options):
    """Write delimited text under the suffix .csv, after `change` has rearranged the rows."""
    path = path.with_suffix(".csv")
    path.write_bytes(as_text(change(rows) if change else rows, **options).encode(encoding))
    return path


def save_workbook(rows, path, *, corner=(0, 0), notes=False):
    path = path.with_suffix(".xlsx")
    with xlsxwriter.Workbook(
        path, {"strings_to_formulas": False, "strings_to_urls": False}
    ) as book:
        if notes:
            book.add_worksheet("Read me").write_column(0, 0, ["Typed in by me", "Do not sort"])
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(corner[0] + number, corner[1], row)
    return path


def _each_text(change):
    return lambda rows: [[change(c) if isinstance(c, str) else c for c in row] for row in rows]


def _every_other_row(change):
    return lambda rows: [_each_text(change)([r])[0] if i % 2 else r for i, r in enumerate(rows)]


def _row_names(rows, corner):
    return [[*corner, *rows[0]], *([str(i), *row] for i, row in enumerate(rows[1:], 1))]


def _changed(change, **options):
    return partial(save, change=change, **options)


FORMS = {
    "semicolons and decimal commas": partial(save, separator=";", point=","),
    "tabs": partial(save, separator="\t"),
    "tabs and decimal commas": partial(save, separator="\t", point=","),
    "workbook": save_workbook,
    "workbook with notes and margins": partial(save_workbook, corner=(2, 1), notes=True),
    "byte-order mark": partial(save, encoding="utf-8-sig"),
    "UTF-16": partial(save, encoding="utf-16", separator="\t", end="\r\n"),
    "UTF-16 big-endian": partial(save, encoding="utf-16-be"),
    "Windows code page": partial(save, encoding="cp1252", separator=";", point=",", end="\r\n"),
    "CR LF": partial(save, end="\r\n"),
    "CR": partial(save, end="\r"),
    "title": _changed(lambda rows: [["Experiment 2, as typed in"], [], *rows]),
    "title and semicolons": _changed(
        lambda rows: [["Experiment 2, as typed in"], *rows], separator=";", point=","
    ),
    "empty rows": _changed(lambda rows: [*rows[:2], [], [""] * len(rows[0]), *rows[2:], [], [" "]]),
    "trailing delimiter": _changed(lambda rows: [[*row, ""] for row in rows]),
    "R write.csv": _changed(partial(_row_names, corner=[""]), quoting=csv.QUOTE_NONNUMERIC),
    "R write.table": _changed(partial(_row_names, corner=[]), separator="\t"),
    "spaces": _changed(lambda rows: [[f" {cell} " for cell in row] for row in rows]),
    "headers in capitals": _changed(lambda rows: [[name.upper() for name in rows[0]], *rows[1:]]),
    "decomposed accents": _changed(_every_other_row(partial(unicodedata.normalize, "NFD"))),
    "IPA look-alikes": _changed(_every_other_row(lambda t: t.replace("g", "ɡ").replace(":", "ː"))),
}
