"""A plain table of trials or tallies, as people make in a spreadsheet or in R."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar

import polars as pl

from logatome.errors import LogatomeError, option
from logatome.importers.importer import LISTENER_COLUMNS, SCORES, Importer, RawTrials
from logatome.importers.settings import ImportSettings
from logatome.importers.tallies import choice_counts, one_row_a_choice, split_right_and_wrong
from logatome.tables.read import SPREADSHEETS

DELIMITED = (".csv", ".tsv", ".tab")
_TALLIES = ("Freq", "frequency", "n", "counts", "tally")


class PlainTable(Importer):
    """Reads each row as one trial, or as `count` trials. Any table of no known tool is one."""

    suffixes: ClassVar[Sequence[str]] = (*DELIMITED, *SPREADSHEETS, ".txt", "")
    columns = {
        "listener": LISTENER_COLUMNS,
        "word": ("spoken",),
        "file": ("filename",),
        "response": ("transcript", "hypothesis"),
    }
    is_log = False

    def select(self, trials: RawTrials) -> None:
        roles = trials.roles
        if "file" not in roles and (found := trials.unused_column("stimulus")):
            roles["file"] = found
        if not {"response", "correct"} & set(roles) and "correct" not in trials.settings.columns:
            found = trials.unused_column("correct")
            # If most cells are scores it is that column, and the others are refused by their line.
            if found and trials.column(found).str.to_lowercase().is_in(list(SCORES)).mode().all():
                roles["correct"] = found
        counts = [] if {"response", "correct"} & set(roles) else choice_counts(trials)
        may_be_scored = "response" not in roles and trials.settings.columns.get("correct") != ""
        tallied = bool(counts) or (may_be_scored and split_right_and_wrong(trials))
        if "word" not in roles and "target" in roles and (tallied or "file" not in roles):
            roles["word"] = roles.pop("target")
        if counts:
            one_row_a_choice(trials, counts)

    def finish(self, trials: RawTrials) -> None:
        """Raise an error if a column such as R's `Freq` seems to count trials, and the user has not
        said whether it does.
        """
        if "count" in (*trials.roles, *trials.settings.columns):
            return
        cells = trials.table.cells
        stimuli = pl.DataFrame({role: trials.role(role) for role in ("word", "file")})
        for name in filter(None, map(trials.unused_column, _TALLIES)):
            if (
                cells[name].str.contains(r"^\d+$").all()
                and stimuli.with_columns(tally=cells[name]).n_unique() > stimuli.n_unique()
                and not cells.drop(name).is_duplicated().any()
            ):
                raise LogatomeError(
                    f'{trials.table.path}: the column "{name}" may count trials. If it does, call '
                    f'it "count", or say so with {option("columns", {"count": name})}. If not, '
                    f"give an empty name: {option('columns', {'count': ''})}."
                )


def plain_headers(settings: ImportSettings) -> list[Sequence[str]]:
    """Pairs of column names, any of which marks the header of a plain table of trials."""
    response, word, file, correct, level, listener = (
        settings.columns.get(role) or role
        for role in ("response", "word", "file", "correct", "level", "listener")
    )
    responses = (response, *PlainTable.columns["response"])
    stimuli = (word, file, "stimulus", "spoken", "target", "filename")
    rows_of_tallies = (file, "filename", "talker", listener, level, "condition")
    tallies = product((word, "spoken", "stimulus"), rows_of_tallies)
    pairs = [*product(responses, stimuli), (correct, level), (correct, listener), *tallies]
    # A name may be that of several columns, or of a field of the pattern.
    return [*pairs, *([name.split(",")[0] for name in pair] for pair in pairs)]
