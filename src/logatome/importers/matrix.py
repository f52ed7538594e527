"""Confusion matrices as people print them: with titles, totals, per cents and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logatome.corpus.lookup import Names
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.results import Results
from logatome.importers.settings import ResultsSettings
from logatome.importers.vocabulary import Vocabulary, unspoken_note
from logatome.tables.grids import MAX_COLUMNS, Grid
from logatome.tables.read import (
    GROUPED,
    HEADER_WITHIN_ROWS,
    Table,
    has_row_names,
    only_sheet,
    table_under,
)
from logatome.tables.text import folded, normal
from logatome.tables.write import literal_name
from logatome.trials import as_text

_ZERO = ("-", "–", "—", ".", "·")
"""What is printed for 0, besides nothing."""

_REJECTED = re.compile(r"(?i)rej(ect(ed|ions?)?)?\.?|(don'?t|do not) know|could ?n[o']t tell")
_TOTAL = re.compile(
    r"(?i)((row|column|grand) )?(total[se]?|sum(me|a|ma)?|somm[ae]|all|gesamt|trials)\W*|[Σ∑]"
    r"|(n|num)[ _.]?(trials|total|responses)"
)
_SCORE = re.compile(
    r"(?i)(% ?|(per ?cent|pct|n|num)[ _.]?)?((in)?correct|corr|accuracy|errors?|hits?|mean|average)"
    r"\W*|%|(n|num)[ _.]?wrong"
)
_SPOKEN = r"\b(spoken|stim|true|truth|actual|reference|target|presented|played|sent)"
_HEARD = r"\b(resp|predict|heard|answer|perceived|recogni|received|chosen)"


@dataclass(frozen=True)
class _Body:
    """A confusion matrix without its rows and columns of totals and scores. The first column of
    `table` names the spoken words."""

    table: Table
    cells: NDArray[np.float64]
    totals: NDArray[np.float64]
    """The total that the file states for each row, or 0."""


def _layout(grid: Grid) -> tuple[int, int] | None:
    """Find a confusion matrix in a sheet, by a row and a column that hold the same names.
    Returns the index of that row (the responses) and of that column (the spoken words), or None."""
    used = [i for i, cells in enumerate(grid.cells[:, :8]) if (cells != "").any()][:3]
    down = {i: list(map(folded, grid.cells.to_series(i).head(MAX_COLUMNS))) for i in used}
    for row, cells in enumerate(grid.cells[:-1].head(HEADER_WITHIN_ROWS).iter_rows()):
        cornerless = grid.widths[row] < grid.widths[row + 1]
        shared = {}
        for column, labels in down.items():
            names = {folded(text) for text in cells[column + (not cornerless) :] if text}
            spoken = [text for text in labels[row + 1 :] if text]
            common = len(names & set(spoken))
            if common > 1 and common >= len(spoken) / 3:
                shared[column] = common
        if shared:
            return row, max(shared, key=lambda column: (shared[column], column))
    return None


def _layouts(grids: list[Grid]) -> list[tuple[Grid, tuple[int, int]]]:
    """The sheets that hold a matrix, mirrored if the spoken words are on the right."""
    found = [(grid, layout) for grid in grids if (layout := _layout(grid))]
    mirrored = (
        replace(g, cells=g.cells[:, ::-1], widths=g.widths * 0 + g.cells.width) for g in grids
    )
    return found or [(grid, layout) for grid in mirrored if (layout := _layout(grid))]


def is_matrix(grids: list[Grid]) -> bool:
    """Whether a file holds a confusion matrix: the names along a row also run down a column."""
    return bool(_layouts(grids))


def _table(grids: list[Grid]) -> tuple[Table, list[str]]:
    """The confusion matrix as a table, still with its totals, and the placeholder names that
    were given to columns without a heading."""
    grid, (row, column) = only_sheet(_layouts(grids))
    cells, widths = grid.cells[:, column:], grid.widths - column
    nameless: list[str] = []
    if not has_row_names(cells[row + 1 :], widths[row + 1 :], widths[row]):
        corner, *others = cells
        cells = cells.with_columns(corner.clone().scatter(row, ""))  # it is never a response
        for other in others:
            if not other[row] and (other[row + 1 :] != "").any():
                nameless.append(f"(no name {len(nameless) + 1})")
                cells = cells.with_columns(other.clone().scatter(row, nameless[-1]))
    return _without_remarks(table_under(replace(grid, cells=cells, widths=widths), row)), nameless


def _without_remarks(table: Table) -> Table:
    """The table without footnotes below the matrix and columns of comments beside it."""
    spoken, *columns = table.cells
    words = set(map(folded, spoken))
    kept = [
        cells
        for cells in columns
        if folded(cells.name) in words
        or cells.str.contains(r"\d").any()
        or not cells.str.contains(r"\p{L}").any()
    ]
    used = spoken.is_in(table.cells.columns)
    for cells in kept:
        used |= cells != ""
    return replace(table, cells=pl.DataFrame({c.name: c for c in (spoken, *kept)})).filter(used)


def _numbers(table: Table) -> NDArray[np.float64]:
    columns = []
    for name in table.cells.columns[1:]:
        bare = replace(
            table, cells=pl.DataFrame({name: table.cells[name].str.strip_chars_end("% ")})
        )
        values = bare.numbers(name, missing=_ZERO, decimals=True).fill_null(0)
        table.refuse(values < 0, name, "is negative.")
        table.refuse(values > 10**9, name, "is more than the limit of 1,000,000,000.")
        columns.append(values.to_numpy())
    return np.column_stack(columns)


def _margins(
    names: list[str], across: list[str], cells: NDArray[np.float64], *, answers: Sequence[str] = ()
) -> NDArray[np.bool_]:
    """For each column of a confusion matrix, whether it holds totals or scores and not responses.

    `names` label the columns of `cells`, and `across` its rows. Transposed, it judges the rows.

    A name such as "Total" or "% correct" is enough, unless a row has that name too. Such a column,
    one called n or N, and a last column whose name is unknown or is that of the last row, are
    totals only if they about equal the sum of the other columns. An n or N beside per cents is also
    taken as the number of trials. Names in `answers`, such as a rejection's, are not unknown.
    """
    words = set(map(normal, across))
    is_word = [normal(name) in words for name in names]
    named = [bool(_TOTAL.fullmatch(name) or _SCORE.fullmatch(name)) for name in names]
    margins = np.array(named) & ~np.array(is_word)
    for i in reversed(np.flatnonzero(~margins)):
        trials = names[i] in ("n", "N") and not is_word[i]
        closes = names[i] == across[-1] and margins[i + 1 :].all() and len(names) > 3
        unknown = not is_word[i] and names[i] not in answers and margins[i + 1 :].all()
        if named[i] or trials or closes or unknown:
            rest = cells[:, ~margins].sum(axis=1) - cells[:, i]
            adds_up = (
                np.isclose(cells[:, i], rest, rtol=0.03).mean() > 0.75 and (~margins).sum() > 2
            )
            behind_per_cent = trials and np.median(np.abs(rest - 100)) < 2 and cells[:, i].min() > 2
            margins[i] = adds_up or behind_per_cent
    return margins


def _find_body(grids: list[Grid], reject: Names) -> _Body:
    """The cells of the matrix in a file, without the rows and columns of totals and scores."""
    table, nameless = _table(grids)
    names, spoken = table.cells.columns[1:], table.cells.to_series().to_list()
    if not (names and spoken):
        raise LogatomeError(f"{table.path}: the matrix has no answers in it.")
    cells = _numbers(table)
    scores = np.array([bool(_SCORE.fullmatch(name)) and name not in spoken for name in names])
    rows = ~_margins(spoken, names, cells[:, ~scores].T)
    rejections = [n for n in names if reject.find(n) or _REJECTED.fullmatch(n) or n == "?"]
    columns = ~_margins(names, spoken, cells[rows], answers=rejections)
    kept = [name for name, keep in zip(names, columns, strict=True) if keep]
    if set(nameless) & set(kept):
        raise LogatomeError(f"{table.path}: a column of the matrix has numbers, but no name.")
    table = table.filter(pl.Series(rows))
    labelled = pl.DataFrame({name: table.cells[name] for name in ("", *kept)})
    totals = cells[rows][:, ~columns & ~scores].max(axis=1, initial=0)
    return _Body(replace(table, cells=labelled), cells[rows][:, columns], totals)


def _responses(body: _Body, spoken: list[str], reject: Names) -> list[str]:
    """The response that each column stands for: a word as the rows spell it, the rejection, or else
    the column's own name.

    Upper and lower case are told apart only for a word that has a column in its exact spelling, or
    that differs from another word only in case.
    """
    names = body.table.cells.columns[1:]
    in_own_case, alike = Vocabulary(spoken, case_sensitive=spoken), Counter(map(folded, spoken))
    with_column = {in_own_case.find(name) for name in names}
    words = Vocabulary(spoken, {w for w in spoken if w in with_column or alike[folded(w)] > 1})
    found = []
    for name in names:
        word = words.find(name)
        rejected = reject.find(name, fold_case=not word) or (not word and _REJECTED.fullmatch(name))
        found.append(REJECTION if rejected else word or name)
    for name, times in Counter(found).items():
        if times > 1 and name != REJECTION:
            raise LogatomeError(f'{body.table.path}: two columns stand for the response "{name}".')
    return found


def _is_per_cent(body: _Body, notes: list[str]) -> bool:
    """Whether the cells are shares and not counts, by the row totals and allowing for rounding."""
    cells, table = body.cells, body.table
    totals = cells.sum(axis=1)
    if any(column.str.ends_with("%").any() for column in table.cells[:, 1:]):
        return True
    if cells.max() > 100:
        return False
    texts = pl.concat(table.cells[:, 1:].get_columns())
    marked = texts.filter(texts.str.contains(r"\d[.,]\d"))
    if len(marked) and marked.str.contains(GROUPED).all() and 2 <= totals.max() < 95:
        return False  # counts with a mark between thousands, which `_check_counts` names
    if not (cells % 1).any():
        rounding = np.minimum(np.count_nonzero(cells, axis=1) / 2 + 0.5, 5)
        if not (np.abs(totals - 100) <= rounding)[totals > 0].all():
            return False
        notes.append(
            "Every row adds up to about 100, so the matrix was read as per cent, which gives no "
            f"intervals. If it holds counts, say so with {option('per_cent', False)}."
        )
        return True
    scale = 1 if totals.max() < 2 else 100
    if (off := (np.abs(totals / scale - 1) > 0.05) & (totals > 0)).any():
        row = int(off.argmax())
        advice = f"Mend the row, or give {option('per_cent', True)} to read it as it is."
        raise table.error(
            row,
            f'the matrix has fractions, but the row "{table.cells[row, 0]}" adds up to '
            f"{totals[row]:g}, not {scale}. {advice}",
        )
    return True


def _check_counts(body: _Body, spoken: list[str]) -> list[str]:
    """Refuse what is no count, and warn of rows that differ from their stated totals."""
    for cells in body.table.cells[:, 1:]:
        body.table.with_column(cells.name, cells.replace(_ZERO, "")).whole_numbers(cells.name)
    wrong = np.flatnonzero((body.totals > 0) & (body.totals != body.cells.sum(axis=1)))
    rows = some_of(spoken[row] for row in wrong)
    return [f"Warning: the row(s) {rows} do not add up to their totals."] if rows else []


def _to_counts(shares: NDArray[np.float64], trials: int) -> NDArray[np.float64]:
    """Whole counts that add up to `trials` in each row, by largest remainders."""
    exact = shares / shares.sum(axis=1, keepdims=True) * trials
    counts = np.floor(exact)
    rank = np.argsort(np.argsort(counts - exact, axis=1, kind="stable"), axis=1)
    return counts + (rank < trials - counts.sum(axis=1, keepdims=True))


def _misplaced_rows(
    spoken: list[str], responses: list[str], cells: NDArray[np.float64]
) -> list[str]:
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


def _arranged(
    cells: NDArray[np.float64], spoken: list[str], responses: list[str], notes: list[str]
) -> tuple[list[str], list[str], NDArray[np.float64]]:
    """The matrix without empty rows, its columns ordered so that the diagonal is correct."""
    heard = cells.any(axis=1)
    rows = [spoken[row] for row in np.flatnonzero(heard)]
    if silent := [word for word in spoken if word not in rows]:
        notes.append(f"Rows without answers were left out: {some_of(silent)}.")
    if missing := [word for word in rows if word not in responses]:
        notes.append(f"Warning: no column stands for {some_of(missing)}, so it is never right.")
    others = sorted(set(responses) - set(rows), key=lambda name: (name == REJECTION, name))
    if unspoken := [name for name in others if name not in (REJECTION, *silent)]:
        notes.append(unspoken_note(unspoken))
    place = {name: i for i, name in enumerate([*rows, *others])}
    arranged = np.zeros((len(rows), len(place)))
    np.add.at(arranged.T, [place[name] for name in responses], cells[heard].T)
    return rows, list(place), arranged


def _stated_direction(grids: list[Grid]) -> str | None:
    """Whether the spoken words are in the "rows" or the "columns", going by a heading such as
    `Response \\ Stimulus`. None unless the headings name both axes.

    The axis that is named first, in or left of the corner cell, is taken for the rows.
    """
    grid, (row, column) = only_sheet(_layouts(grids))
    left = [text for cells in grid.cells[row:, :column].iter_rows() for text in cells]
    above = grid.cells.row(row - 1)[column + 1 :] if row else ()
    names = " ".join([*left, grid.cells[row, column], *above]).replace("_", " ").lower()
    spoken, heard = re.search(_SPOKEN, names), re.search(_HEARD, names)
    if not (spoken and heard) or re.search(r"\b(rows?|col(umn)?s?)\b|[→↓]", names):
        return None
    return "rows" if spoken.start() < heard.start() else "columns"


def _even(totals: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    """Whether a matrix's `totals` along one axis are nearly equal while the `others` are not. That
    suggests that the spoken words lie along this axis."""
    totals, others = totals[totals > 0], others[others > 0]
    if min(len(totals), len(others)) < 2 or 2 <= totals.max() < 10:  # few counts agree by chance
        return False
    spread, other_spread = (np.ptp(each) / each.mean() for each in (totals, others))
    return bool(spread <= (0.05 if len(totals) > 2 else 0.01) and other_spread > 0.05 + 2 * spread)


def _turned(body: _Body) -> _Body:
    table = body.table
    names = [literal_name(name) for name in table.ids("", "response")]
    rows = dict(zip(names, map(list, table.cells[:, 1:].iter_rows()), strict=True))
    cells = pl.DataFrame({"": table.cells.columns[1:]} | rows)
    places = pl.int_range(1, len(cells) + 1, eager=True)
    turned = replace(table, cells=cells, lines=places, unit="column")
    return _Body(turned, body.cells.T, np.zeros(len(cells)))


def read_matrix(grids: list[Grid], settings: ResultsSettings) -> Results:
    """Read the confusion matrix in the cells of a file, without its totals.

    One whose totals contradict the direction in which it would be read is refused.
    """
    body = _find_body(grids, Names([REJECTION, *settings.reject]))
    direction = settings.spoken_in or _stated_direction(grids) or "rows"
    body = _turned(body) if direction == "columns" else body
    if not settings.spoken_in and _even(body.cells.sum(axis=0), body.cells.sum(axis=1)):
        other = "columns" if direction == "rows" else "rows"
        raise LogatomeError(
            f"{body.table.path}: the matrix may be turned, since its {other} add up alike and its "
            f"{direction} do not. Say where the spoken words are: {option('spoken_in', other)} or "
            f"{option('spoken_in', direction)}."
        )
    read = _interpret(body, settings)
    if direction == "columns" and not settings.spoken_in:
        note = "The matrix was turned, since its headings say that the columns were spoken."
        return replace(read, notes=[note, *read.notes])
    return read


def array_matrix(array: Any, labels: Sequence[str] | None, settings: ResultsSettings) -> Results:
    """The matrix in an array. `labels` name its columns, and the first of them its rows too."""
    try:
        cells = np.asarray(array, dtype=np.float64)
        height, width = cells.shape
    except (TypeError, ValueError):
        raise LogatomeError(
            f"Cannot analyse a {type(array).__name__} like this one. Give a path, a Polars or "
            "pandas frame, or a confusion matrix as an array of numbers with two dimensions."
        ) from None
    names = [literal_name(str(name)) for name in (range(height) if labels is None else labels)]
    if not 0 < height <= width == len(names) == len(set(names) - {""}):
        raise LogatomeError(
            f"The array has {height} rows and {width} columns. {option('labels')} must give each "
            "column a name of its own: first the spoken words in the order of the rows, and "
            'then any other response, such as the rejection "*".'
        )
    texts = {name: as_text(pl.Series(column)) for name, column in zip(names, cells.T, strict=True)}
    rows = pl.int_range(height, eager=True)
    table = Table(Path("the array"), pl.DataFrame({"": names[:height]} | texts), rows, unit="row")
    body = _Body(table, _numbers(table), np.zeros(height))
    return _interpret(_turned(body) if settings.spoken_in == "columns" else body, settings)


def _interpret(body: _Body, settings: ResultsSettings) -> Results:
    """Match the columns to the spoken words, and settle whether the cells are counts."""
    reject, notes = Names([REJECTION, *settings.reject]), list[str]()
    table, trials = body.table, settings.trials_per_row
    if not body.cells.any():
        raise LogatomeError(f"{table.path}: the matrix has no answers in it.")
    spoken = table.ids("", "spoken word")
    if REJECTION in spoken:
        raise table.error(
            spoken.index(REJECTION),
            f"a rejection cannot be spoken. If it is turned: {option('spoken_in', 'columns')}.",
        )
    responses = _responses(body, spoken, reject)
    per_cent = settings.per_cent
    if per_cent is None:
        per_cent = _is_per_cent(body, [] if trials else notes)
    if not per_cent:
        if trials:
            raise LogatomeError(f"{table.path}: this matrix has counts, so its trials are known.")
        notes += _check_counts(body, spoken)
    spoken, responses, cells = _arranged(body.cells, spoken, responses, notes)
    notes += _misplaced_rows(spoken, responses, cells)
    if trials:
        cells, per_cent = _to_counts(cells, trials), False
        notes.append(f"The per cents were turned into counts of {trials:,} trials a row.")
    elif per_cent and cells.sum(axis=1).max() < 2:
        cells = 100 * cells
    corner = "spoken" if "spoken" not in responses else "spoken \\ response"
    values = cells if per_cent else cells.astype(np.int64)
    frame = pl.DataFrame({corner: spoken} | dict(zip(responses, values.T, strict=True)))
    return Results(matrix=frame, per_cent=per_cent, notes=notes)
