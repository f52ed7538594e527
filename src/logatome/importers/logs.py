"""Finding the trials in a tool's log, where sounds and responses lie in any columns and rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import polars as pl

from logatome.errors import option
from logatome.importers.importer import Importer, NoTrialsError, RawTrials
from logatome.tables.read import Table

AUDIO = r"(?i)\.(wav|flac|mp3|ogg|opus|m4a|aiff?|sph|webm)(\?\S*)?$"


def _sounds(trials: RawTrials) -> list[pl.Series]:
    """The columns that name audio files, with their other cells emptied."""
    found = ((cells, cells.str.contains(AUDIO)) for cells in trials.table.cells)
    return [cells.set(~is_sound, "") for cells, is_sound in found if is_sound.any()]


def _in_one(trials: RawTrials, columns: Sequence[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str([trials.column(None), *columns])).to_series()


def any_filled(trials: RawTrials, columns: Sequence[pl.Series]) -> pl.Series:
    """For each row, whether any of `columns` has something in it."""
    return _in_one(trials, columns) != ""


def with_na_emptied(table: Table) -> Table:
    """A log with `NA` emptied if R has saved it, which shows as `NA` in a column of numbers."""
    numbers = (c for c in table.cells if c.cast(pl.Float64, strict=False).count() and "NA" in c)
    if not any(c.str.contains(r"^(NA|null|[-\d.e]*)$").all() for c in numbers):
        return table
    return replace(table, cells=pl.DataFrame({c.name: c.replace("NA", "") for c in table.cells}))


def sound_names(trials: RawTrials) -> pl.Series:
    """For each row, the names of all its audio files as one text."""
    return _in_one(trials, _sounds(trials))


def plays_sound(trials: RawTrials) -> pl.Series:
    """For each row, whether it names an audio file in any column."""
    return sound_names(trials) != ""


def join_late_answers(trials: RawTrials, answers: Sequence[pl.Series], kinds: pl.Series) -> None:
    """Merge the row of a log that plays a sound with the later row that holds its answer.

    This is done for each kind of row (`kinds`) that plays sounds and holds no answer, except in a
    check at the start, if an answer follows most of them. The answer is always taken the same
    number of rows later, so that an unanswered trial does not get the next key that was pressed.
    """
    heard, said = sound_names(trials), _in_one(trials, answers)
    lasts = (heard != "") & (heard != heard.shift(-1, fill_value=""))  # of one sound's events
    rows = pl.DataFrame(
        {"kind": kinds, "plays": lasts | ((heard != "") & (said != "")), "answers": said != ""}
    ).with_columns(row=pl.int_range(pl.len()))
    plays, row = pl.col("plays"), pl.col("row")
    rows = rows.with_columns(
        next_sound=pl.when(plays).then(row).shift(-1).backward_fill().fill_null(pl.len()),
        next_answer=pl.when("answers").then(row).shift(-1).backward_fill(),
    )
    sounds, answered = list[int](), list[int]()
    for part in rows.filter(plays).partition_by("kind"):
        checks = int(part["answers"].sum())
        late = part[checks:].filter(pl.col("next_answer") < pl.col("next_sound"))
        is_check = not checks or said.gather(late["next_answer"]).n_unique() > 1
        if is_check and not part[checks:]["answers"].any() and len(late) > max(len(part) / 2, 1):
            distance = (late["next_answer"] - late["row"]).mode().sort()[0]
            paired = part[checks:].filter(row + distance < pl.col("next_sound"))["row"]
            sounds += paired.to_list()
            answered += (paired + distance).to_list()
    if sounds:
        joined = {}
        for cells in trials.table.cells:
            first, second = cells.gather(sounds), cells.gather(answered)
            is_own = bool(re.fullmatch(trials.importer.bookkeeping or "", cells.name))
            carried = first.str.contains(AUDIO) | ((second == "") & (not is_own))
            both = first.zip_with(carried, second)
            joined[cells.name] = cells.clone().scatter(answered, both)
        trials.table = replace(trials.table, cells=pl.DataFrame(joined))
        trials.drop(rows["row"].is_in(sounds), "played the sound that a later row answers")


def find_sounds(trials: RawTrials, answered: pl.Series) -> None:
    """If no column of sound files is known yet, take those that name audio files in the `answered`
    rows. Conflicting columns are an error only if the file's name is needed to tell the word."""
    if trials.is_open("file"):
        needed = "word" not in trials.roles or trials.settings.pattern is not None
        trials.choose("file", _sounds(trials), answered if answered.any() else None, ask=needed)


def drop_misplaced(trials: RawTrials, role: str, rows: pl.Series, found: list[pl.Series]) -> None:
    """Leave out those of the `rows` whose sound or response (`role`) is in one of the columns
    `found`, which are not being read. The note on them says how to read those columns too."""
    rows = rows & any_filled(trials, found)
    names = [cells.name for cells in found if (cells.filter(rows) != "").any()]
    every = ",".join(filter(None, [trials.roles.get(role), *names]))
    trials.drop(
        rows,
        f"were answers with their {'sound' if role == 'file' else role} in another column "
        f"({option('columns', {role: every})} reads them too)",
    )


def drop_without_stimulus(trials: RawTrials, answered: pl.Series, others: str) -> None:
    """Leave out the rows that name no stimulus. `others` is the reason for those not `answered`."""
    trials.drop(~trials.has_stimulus() & ~answered, others)
    if "file" in trials.roles:
        drop_misplaced(trials, "file", ~trials.has_stimulus(), _sounds(trials))
    trials.drop(~trials.has_stimulus(), "had a response, but named no sound or word")


class ComponentLog(Importer):
    """A log with a row for each trial, and columns `COMPONENT.PROPERTY` for all that took input."""

    answer: ClassVar[str]
    """A regular expression for the names of the columns that can hold a response."""
    properties: ClassVar[dict[str, Sequence[str]]]
    """For the roles of the response time and the verdict, the properties that hold them."""

    def _answers(self, trials: RawTrials) -> list[pl.Series]:
        told = trials.roles.get("response")
        return [
            cells.replace(list(self.no_answer), "")
            for cells in trials.table.cells
            if cells.name == told or re.fullmatch(self.answer, cells.name)
        ]

    def join(self, trials: RawTrials) -> None:
        trials.table = with_na_emptied(trials.table)
        join_late_answers(trials, self._choices_made(trials), trials.column(None))

    def _choices_made(self, trials: RawTrials) -> list[pl.Series]:
        """The columns of responses, without keys that only go on and so are always the same."""
        answers = self._answers(trials)
        return [c for c in answers if c.filter(c != "").n_unique() > 1] or answers

    def select(self, trials: RawTrials) -> None:
        find_sounds(trials, any_filled(trials, self._answers(trials)))
        if {"word", "file"} & set(trials.roles):
            answered = any_filled(trials, self._choices_made(trials))
            drop_without_stimulus(trials, answered, "were instructions or other routines")
        elif "correct" not in trials.roles:
            raise NoTrialsError(
                f"{trials.table.path}: no column names a sound. Say which has the word or the "
                f"right key, as in {option('columns', {'word': 'NAME'})}, or which says whether "
                f"the answer was right, as in {option('columns', {'correct': 'NAME'})}."
                f"{trials.listed_columns()}"
            )
        if trials.is_open("response") and "correct" not in trials.roles:
            trials.choose("response", self._answers(trials))
        if "response" not in trials.roles:
            return
        unanswered = trials.role("response").is_in(["", *self.no_answer])
        taken = trials.columns_of("response")
        elsewhere = [
            cells
            for cells in self._answers(trials)
            if cells.name not in taken and (cells.filter(~unanswered) == "").all()
        ]
        drop_misplaced(trials, "response", unanswered, elsewhere)
        for role, properties in self.properties.items():
            names = [f"{name.rpartition('.')[0]}.{each}" for name in taken for each in properties]
            found = [name for name in names if name in trials.table.cells.columns]
            if found and trials.is_open(role):
                trials.gather(role, [trials.column(name) for name in found])
