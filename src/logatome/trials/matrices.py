"""Confusion matrices as people print them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logatome.corpus.lookup import Names
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, some_of
from logatome.files.grids import Grid
from logatome.files.tables import (
    GROUPED,
    HEADER_WITHIN_ROWS,
    Table,
    has_row_names,
    only_sheet,
    table_under,
)
from logatome.files.text import normal
from logatome.trials.settings import ResultsSettings

Floats = NDArray[np.float64]

_TOTAL = re.compile(r"(?i)((row|column|grand) )?(totals?|sum(me|a|ma)?|all|gesamt|σ|∑|n|trials)\W*")
_SCORE = re.compile(r"(?i)(% ?|per ?cent )?(correct|corr|accuracy|errors?|hits?)\W*|%")
_REJECTED = re.compile(r"(?i)rej(ect(ed|ions?)?)?\.?|(don'?t|do not) know|could ?n[o']t tell")
_ZERO = ("-", "–", "—", ".", "·")


@dataclass(frozen=True)
class Matrix:
    """Responses (columns) to what was spoken (rows)."""

    frame: pl.DataFrame
    """The first column names the spoken word. The others are the spoken words in the same order,
    then other responses, then the rejection `*`."""
    per_cent: bool
    notes: list[str]


def _key(text: str) -> str:
    return normal(text).casefold()


def _layout(grid: Grid) -> tuple[int, int] | None:
    """The header's row and the column of spoken words: where most names agree between the two."""
    best, layout = 1, None
    first = [i for i, cells in enumerate(grid.cells[:, :8]) if (cells != "").any()][:3]
    labels = {i: [_key(text) for text in grid.cells.to_series(i).head(6000)] for i in first}
    for row, cells in enumerate(grid.cells.head(HEADER_WITHIN_ROWS).iter_rows()):
        for column, below in labels.items():
            short = len(grid.widths) > row + 1 and grid.widths[row] < grid.widths[row + 1]
            names = [_key(text) for text in cells[column + (not short) :] if text]
            spoken = [text for text in below[row + 1 :] if text]
            shared = len(set(names) & set(spoken))
            distinct = len(set(spoken)) > len(spoken) / 3 and len(set(names)) > len(names) / 3
            if shared > best and distinct and shared >= (len(set(spoken)) - 1) / 2:
                best, layout = shared, (row, column)
        if layout is not None:
            return layout
    return None


def is_matrix(grids: list[Grid]) -> bool:
    """Whether the names along some row are also the names down a column."""
    return any(_layout(grid) for grid in grids)


def _table(grids: list[Grid]) -> Table:
    """The matrix with its spoken words in the first column."""
    grid, (row, column) = only_sheet([(g, found) for g in grids if (found := _layout(g))])
    cells, widths = grid.cells[:, column:], grid.widths - column
    if not has_row_names(cells[row + 1 :], widths[row + 1 :], widths[row]):
        corner = cells.to_series().clone().scatter(row, "")  # whatever it says, it is no response
        cells = cells.with_columns(corner)
    return table_under(replace(grid, cells=cells, widths=widths), row)


def _numbers(table: Table) -> Floats:
    columns = []
    for name in table.cells.columns[1:]:
        bare = table.with_column(name, table.cells[name].str.strip_chars_end("% "))
        values = bare.numbers(name, missing=_ZERO, decimals=True).fill_null(0)
        table.refuse(values < 0, name, "is negative.")
        table.refuse(values > 10**9, name, "is more than the limit of 1,000,000,000.")
        columns.append(values.to_numpy())
    return np.column_stack(columns)


def _margins(names: list[str], others: Names, cells: Floats) -> list[bool]:
    """Which columns of `cells` are totals or scores. A name that is also a word is that word."""
    margins = []
    for i, name in enumerate(names):
        is_word = others.find(name, fold_case=False) is not None
        rest = cells[:, :i].sum(axis=1)
        adds_up = i == len(names) - 1 and np.allclose(cells[:, i], rest, rtol=0.03) and i > 1
        if len(name) == 1 and name.isalpha() and name != "Σ":  # n and N are phones too
            margins.append(bool(_TOTAL.fullmatch(name)) and not is_word and _is_total(cells, i))
        else:
            named = _TOTAL.fullmatch(name) or _SCORE.fullmatch(name)
            margins.append(bool((adds_up and (named or not is_word)) or (named and not is_word)))
    return margins


def _is_total(cells: Floats, column: int) -> bool:
    """Whether a column is the sum of the others, or the trials behind their per cents."""
    rest = np.delete(cells, column, axis=1).sum(axis=1)
    in_per_cent = np.median(np.abs(rest - 100)) < 2 and cells[:, column].min() > 2
    return bool(np.allclose(cells[:, column], rest, rtol=0.03) or in_per_cent)


def _is_per_cent(table: Table, spoken: list[str], cells: Floats, notes: list[str]) -> bool:
    """Decide by the row totals, allowing for the rounding of each cell."""
    totals = cells.sum(axis=1)
    if (cells == np.rint(cells)).all():
        rounding = np.minimum(np.count_nonzero(cells, axis=1) / 2 + 0.5, 5)
        if not (np.abs(totals - 100) <= rounding).all():
            return False
        notes.append(
            "Every row adds up to about 100, so the matrix was read as per cent. "
            "If it holds counts, say so with `counts`."
        )
        return True
    scale = 1 if np.median(totals) < 2 else 100
    if (off := np.abs(totals / scale - 1) > 0.05).any():
        row = int(off.argmax())
        turned = np.abs(cells.sum(axis=0) / scale - 1).max() <= 0.02
        raise table.error(
            row,
            f'the matrix has fractions, but the row "{spoken[row]}" adds up to {totals[row]:g}, '
            f"not {scale}. "
            + (
                "Its columns do: turn it, so that the spoken words are its rows."
                if turned
                else "Mend the row, or give `per_cent` to read it as it is."
            ),
        )
    return True


def _to_counts(per_cent: Floats, trials: Floats) -> Floats:
    """Whole counts with the given row totals, by largest remainders."""
    exact = per_cent / per_cent.sum(axis=1, keepdims=True) * trials[:, None]
    counts = np.floor(exact)
    rank = np.argsort(np.argsort(counts - exact, axis=1, kind="stable"), axis=1)
    return counts + (rank < (trials - counts.sum(axis=1))[:, None])


def misplaced_rows(spoken: list[str], responses: list[str], cells: Floats) -> list[str]:
    """A warning of rows whose largest cell is off the diagonal, where the rest are near perfect.

    The first columns of `cells` are the spoken words, in the order of the rows.
    """
    right = cells.diagonal() / cells.sum(axis=1)
    off = cells.max(axis=1) > cells.diagonal()
    if not off.any() or off.all() or np.median(right[~off]) < 0.9:
        return []
    rows = [f"{spoken[i]} (under {responses[cells[i].argmax()]})" for i in np.flatnonzero(off)]
    return [
        f"Warning: the largest cell lies off the diagonal in the row(s) {some_of(rows, most=40)}, "
        "though the other rows are near perfect. Check whether they were shifted when the matrix "
        "was copied."
    ]


def _responses(table: Table, spoken: list[str], names: list[str], reject: Names) -> list[str]:
    """Each column's name as the rows spell it. Case counts if that word has its own column."""
    words = Names(spoken)
    taken = {words.find(name, fold_case=False) for name in names}
    found = []
    for name in names:
        word = words.find(name, fold_case=False)
        if word is None and (alike := [w for w in spoken if _key(w) == _key(name)]):
            word = alike[0] if len(alike) == 1 and alike[0] not in taken else None
        rejected = reject.find(name, fold_case=word is None) or (
            word is None and _REJECTED.fullmatch(name)
        )
        found.append(REJECTION if rejected else word or name)
    for name, times in zip(*np.unique(found, return_counts=True), strict=True):
        if times > 1 and name != REJECTION:
            raise LogatomeError(f'{table.path}: two columns stand for the response "{name}".')
    return found


def _spoken(table: Table) -> list[str]:
    labels = table.cells.to_series()
    if (labels == "").any():
        raise table.error((labels == "").arg_true()[0], "this row names no spoken word.")
    if (again := ~pl.Series(map(normal, labels)).is_first_distinct()).any():
        row = again.arg_true()[0]
        raise table.error(row, f'"{labels[row]}" has a row already. Keep one matrix in a file.')
    return labels.to_list()


def read_matrix(grids: list[Grid], settings: ResultsSettings) -> Matrix:
    """The matrix in a file for which `is_matrix` holds, without its totals."""
    table = _table(grids)
    names, notes = table.cells.columns[1:], list[str]()
    blank = pl.DataFrame([cells == "" for cells in table.cells[:, 1:]]).min_horizontal()
    if blank.any():
        notes.append(
            f"Rows without numbers were left out: {some_of(table.cells[:, 0].filter(blank))}."
        )
    table = table.filter(~blank)
    spoken, cells = _spoken(table), _numbers(table)
    total_rows = np.array(_margins(spoken, Names(names), cells.T), dtype=bool)
    total_columns = np.array(_margins(names, Names(spoken), cells[~total_rows]), dtype=bool)
    heard = ~total_rows & cells[:, ~total_columns].any(axis=1)
    if silent := [word for word, drop in zip(spoken, ~heard & ~total_rows, strict=True) if drop]:
        notes.append(f"Rows of only zeros were left out: {some_of(silent)}.")
    if not heard.any():
        raise LogatomeError(f"{table.path}: the matrix has no answers in it.")
    responses = _responses(
        table,
        spoken,
        np.array(names)[~total_columns].tolist(),
        Names([REJECTION, *settings.reject]),
    )
    totals = {
        n: cells[heard, i]
        for i, n in enumerate(names)
        if total_columns[i] and not _SCORE.fullmatch(n)
    }
    table, cells = table.filter(pl.Series(heard)), cells[heard][:, ~total_columns]
    spoken = table.cells.to_series().to_list()
    if REJECTION in spoken:
        raise table.error(spoken.index(REJECTION), "a rejection cannot be spoken. Is it turned?")

    per_cent = settings.per_cent
    if per_cent is None:
        marked = any(column.str.ends_with("%").any() for column in table.cells[:, 1:])
        told = marked or settings.trials_per_row is not None
        per_cent = _is_per_cent(table, spoken, cells, [] if told else notes) or marked
    sums = cells.sum(axis=1)
    if per_cent:
        cells = cells * (100 if np.median(sums) < 2 else 1)
        if settings.trials_per_row is not None:
            cells = _to_counts(cells, np.full(len(cells), float(settings.trials_per_row)))
            per_cent = False
            notes = [
                *notes,
                f"Per cents were turned into {settings.trials_per_row:,} trials a row.",
            ]
    else:
        if settings.trials_per_row is not None:
            raise LogatomeError(
                f"{table.path}: this matrix has counts, so needs no trials per row."
            )
        for name in np.array(names)[~total_columns].tolist():
            if table.cells[name].str.contains(GROUPED).any() or (cells % 1).any():
                table.with_column(name, table.cells[name].replace(_ZERO, "")).whole_numbers(name)
        for name, stated in totals.items():
            if wrong := [w for w, a, b in zip(spoken, stated, sums, strict=True) if a and a != b]:
                notes.append(f'Warning: the row(s) {some_of(wrong)} do not add up to "{name}".')

    others = sorted(set(responses) - set(spoken), key=lambda name: (name == REJECTION, name))
    order = [*spoken, *others]
    square = np.zeros((len(spoken), len(order)))
    np.add.at(square.T, [order.index(name) for name in responses], cells.T)
    if missing := [word for word in spoken if word not in responses]:
        notes.append(
            f"Warning: no column stands for {some_of(missing)}, so no answer to it is right."
        )
    if unspoken := [name for name in others if name != REJECTION and name not in silent]:
        notes.append(unspoken_note(unspoken))
    notes += misplaced_rows(spoken, order, square)
    corner = "spoken" if "spoken" not in order else "spoken \\ response"
    values = square if per_cent else square.astype(np.int64)
    frame = pl.DataFrame({corner: spoken} | dict(zip(order, values.T, strict=True)))
    return Matrix(frame, per_cent, notes)


def unspoken_note(responses: list[str]) -> str:
    """A note on responses that are none of the spoken words."""
    return (
        f"These responses were never spoken, and count as errors: {some_of(responses)}. "
        'If one means "could not tell", name it with `reject`.'
    )
