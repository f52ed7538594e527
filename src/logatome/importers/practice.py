"""Recognising the practice trials in a tool's log."""

import re

import polars as pl

from logatome.errors import option
from logatome.importers.importer import RawTrials


def drop_practice(trials: RawTrials) -> None:
    """Leave out the rows of a tool's log that some column marks as practice. Columns that the user
    named in `only` or `skip` are not looked at.
    """
    marks = pl.repeat(False, len(trials.table.cells), eager=True)
    for cells in _may_mark_practice(trials):
        marks |= _marks_practice(cells)
    trials.drop(marks, "were practice")


def _may_mark_practice(trials: RawTrials) -> list[pl.Series]:
    """The columns of a log that have no role, and that no option of the user's names."""
    settings = trials.settings
    in_use = {trials.named_column(name) for name in (*settings.only, *settings.skip)}
    in_use |= {*trials.roles.values()}
    progress = re.compile(r"(?i)checkpoint($|-)|branch-")  # Gorilla: the listener's path so far
    columns = trials.table.cells if trials.importer.is_log else ()
    return [c for c in columns if c.name not in in_use and not progress.match(c.name)]


def point_out_possible_practice(trials: RawTrials) -> None:
    """Tell the user of a label such as `WordsPrac`, which is too unsure a mark to drop trials."""
    for cells in _may_mark_practice(trials):
        marked = cells.filter(cells.str.contains(r"(?i)prac"))
        if 0 < len(marked) < len(cells) and marked.n_unique() == 1 and len(marked[0]) < 40:
            skip = option("skip", {cells.name: marked[0]})
            trials.practice_hint = f' If "{marked[0]}" marks practice, leave that out with {skip}.'
            return


def _marks_practice(cells: pl.Series) -> pl.Series:
    """The rows that a column marks as practice: as a loop's counter, a flag or a label."""
    if re.fullmatch(r"(?i).*prac.*\.this(N|RepN|TrialN)", cells.name):
        return cells != ""
    if re.fullmatch(r"(?i)(is_?)?practi[cs]e", cells.name):
        return cells.str.to_lowercase().is_in(["1", "true", "yes"])
    part = "[ _-]?(trials?|block|phase|list|proc)"
    return cells.str.contains(rf"(?i)^(practi[cs]e({part})?|prac{part})[ _-]?\d*$")
