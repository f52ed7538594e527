"""The trials behind the cells of the matrices, with their sounds, within a cap on the page."""

from collections.abc import Sequence

import polars as pl

from logatome.analysis.confusions import Confusions
from logatome.report.material import Material
from logatome.report.sounds import MOST_BYTES

MOST_LINES = 50_000
"""Of all lists together. A line is one response to one stimulus, however many gave it."""

_MOST_NAMES = 6
_SOUNDS_OF_RIGHT_ANSWERS = 2
_RIGHT_ANSWERS_WAIT = 8
"""A cell on the diagonal gets one line for so many of a cell of errors."""


def list_trials(material: Material, matrices: Sequence[Confusions]) -> str:
    """Give the page the lists of these matrices, numbered from 0, and say what it got.

    The cells take turns, so each has its first line and sound before any has its second.
    """
    is_right = pl.col("row") == pl.col("column")
    lines = (
        pl.concat(_lines(number, matrix) for number, matrix in enumerate(matrices))
        .sort("count", descending=True, maintain_order=True)
        .with_columns(turn=pl.int_range(pl.len()).over("matrix", "row", "column"))
        .sort(
            pl.col("turn") * pl.when(is_right).then(_RIGHT_ANSWERS_WAIT).otherwise(1),
            "matrix",
            maintain_order=True,
        )
    )
    kept = lines.head(MOST_LINES)
    wanted = kept.filter(~is_right | (pl.col("turn") < _SOUNDS_OF_RIGHT_ANSWERS))
    for stimulus in wanted.select("file", "condition", "level").drop_nulls("file").iter_rows():
        if not material.sounds.is_open:
            break
        material.sounds.add(stimulus)

    names = pl.col("listeners")
    more = pl.format(" and {} more", names.list.len() - _MOST_NAMES)
    shown = names.list.head(_MOST_NAMES).list.join(", ") + pl.when(
        names.list.len() > _MOST_NAMES
    ).then(more).otherwise(pl.lit(""))
    cell = pl.format("{} {} {}", "matrix", "row", "column")
    for key, file, condition, level, word, response, count, listeners in kept.select(
        cell.alias("cell"), "file", "condition", "level", "word", "response", "count", shown
    ).iter_rows():
        sound = material.sounds.key((file, condition, level))
        line = [
            sound,
            file,
            material.label(word),
            material.label(response),
            count,
            listeners or None,
        ]
        material.trial_lists.setdefault(key, []).append(line)
    return _what_is_listed(material, int(kept["count"].sum()), int(lines["count"].sum()))


def _lines(number: int, matrix: Confusions) -> pl.DataFrame:
    assert matrix.source is not None
    source = matrix.source
    return (
        source.sample.rows.with_columns(row=source.row, column=source.column)
        .group_by(
            "row", "column", "file", "condition", "level", "word", "response", maintain_order=True
        )
        .agg(pl.sum("count"), listeners=pl.col("listener").drop_nulls().unique(maintain_order=True))
        .with_columns(matrix=pl.lit(number))
    )


def _what_is_listed(material: Material, listed: int, trials: int) -> str:
    text = "Click a cell to see its trials"
    if material.context.stimulus:
        reached = (
            "has room for every error's"
            if material.sounds.is_open
            else "is reached, so some errors have no"
        )
        text += (
            f" and hear them. The page carries {len(material.sounds.encoded):,} stimuli, sample for "
            f"sample: errors first, and {_SOUNDS_OF_RIGHT_ANSWERS} right answers a cell. Its cap of "
            f"{MOST_BYTES // 10**6} MB of audio {reached} sound"
        )
    if listed < trials:
        text += f". The lists are capped at {MOST_LINES:,} lines, and hold {listed:,} of {trials:,} trials"
    return text + "."
