"""The interface that each tool's importer has, and the raw trials on which it works.

To read another tool's results, subclass `Importer` in a module of its own and add it to
`IMPORTERS` in `reading.py`.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import polars as pl

from logatome.errors import LogatomeError, option, some_of
from logatome.importers.settings import ImportSettings
from logatome.tables.grids import Grid
from logatome.tables.read import Table, find_column
from logatome.tables.text import decode

NO_ANSWER = "had no answer"
LISTENER_COLUMNS = ("participant", "participant_id", "subject", "subject_id", "listener_id")
SCORES = {
    **dict.fromkeys(["1", "1.0", "true", "yes"], "right"),
    **dict.fromkeys(["0", "0.0", "false", "no"], "wrong"),
    **dict.fromkeys(["", "na", "nan", "null"], "missing"),
}
"""What the cells of a column of right and wrong mean, in lower case."""


class NoTrialsError(LogatomeError):
    """A file without trials, such as that of a session given up during the instructions."""


@dataclass
class AnswerFile:
    """A file whose format is not yet known. `by_machine` if the user said a machine answered."""

    path: Path
    by_machine: bool = False
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    """A note on the code page, once the text has been read, if that had to be guessed."""

    @cached_property
    def text(self) -> str:
        """The file's content, decoded."""
        text, guess = decode(self.path, self.encoding)
        if guess:
            self.notes.append(f"{guess} If that is wrong, name another with {option('encoding')}.")
        return text


class Effects:
    """Records whether each import option changed anything in any file, so idle ones are refused."""

    def __init__(self) -> None:
        self._problems: dict[str, str | None] = {}

    def note(self, name: str, value: object, *, worked: bool, problem: str) -> None:
        """Record what an option did in one file. `problem` says why, if it did nothing."""
        spelled = option(name, value)
        self._problems[spelled] = None if worked else self._problems.get(spelled, problem)

    def refuse_idle(self, path: Path) -> None:
        """Raise for an option that did nothing in any file."""
        for spelled, problem in self._problems.items():
            if problem:
                raise LogatomeError(f"{path}: {spelled} has no effect, since {problem}")


@dataclass
class RawTrials:
    """The rows of one file of answers, before any word or recording is looked up.

    The cells of `table` start as the file's text. Reading leaves out the rows that are no trials,
    and ends by giving the columns the names and types of the trial table.
    """

    table: Table
    importer: "Importer"
    settings: ImportSettings
    effects: Effects
    roles: dict[str, str] = field(default_factory=dict)
    """For each role that is known, such as `response`, the file's column that holds it."""
    attributes: dict[str, str] = field(default_factory=dict)
    """For each attribute, the file's column that holds it."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many rows were left out for each reason."""
    scored: bool = False
    """Whether the file says only if each answer was right. A right one has a null response."""
    open_set: bool = False
    """Whether the answers were free, so that guessing gained nothing."""
    gathered: dict[str, list[str]] = field(default_factory=dict)
    """For each column that was made of several of the file's, their names."""
    marks: dict[str, pl.Series] = field(default_factory=dict)
    """What is known of each row besides its cells: its `verdict`, or a gathered role's column."""
    likely_word: str | None = None
    """A column that agrees with the verdicts if it is taken for the spoken word."""
    taken: dict[str, str] = field(default_factory=dict)
    """The roles that the file's own columns got, before a pattern or a default added any."""
    practice_hint: str = ""
    """A sentence on rows that were kept, but that may be practice."""
    reading: str = ""
    """A note on how the file was read, once that has been checked."""

    def column(self, name: str | None) -> pl.Series:
        """The cells of the column with this name in any case, or empty cells if there is none."""
        cells = self.table.cells
        found = name and find_column(cells.columns, name)
        return cells[found] if found else pl.repeat("", len(cells), eager=True)

    def named_column(self, name: str) -> str | None:
        """The file's column that the user means by `name`, with or without the tool's prefix."""
        columns = self.table.cells.columns
        return find_column(columns, name) or find_column(columns, self.importer.prefix + name)

    def role(self, role: str) -> pl.Series:
        """The cells that hold a role such as `word`, or empty cells if no column does."""
        return self.column(self.roles.get(role))

    def listed_columns(self) -> str:
        """A sentence that lists the columns, with the experimenter's own before the tool's."""
        tools = re.compile(self.importer.bookkeeping or "")
        names = sorted(self.table.cells.columns, key=lambda name: bool(tools.fullmatch(name)))
        return f" There are {some_of(names, most=20)}."

    def unused_column(self, *names: str) -> str | None:
        """The first of `names` that the file has as a column, and that has no role yet."""
        free = [name for name in self.table.cells.columns if name not in self.roles.values()]
        return next(filter(None, (find_column(free, name) for name in names)), None)

    def drop(self, rows: pl.Series, reason: str) -> None:
        """Leave out `rows` and count them. The reason completes a phrase such as "12 rows ..."."""
        if count := int(rows.sum()):
            self.left_out[reason] += count
            self.table = self.table.filter(~rows)
            self.marks = {name: cells.filter(~rows) for name, cells in self.marks.items()}

    def put(self, role: str, cells: pl.Series) -> None:
        """Set the cells of a role, which may be gathered from several of the file's columns."""
        name = role
        while name in self.table.cells.columns:
            name += "_"
        self.table = self.table.with_column(self.roles.setdefault(role, name), cells)

    def has_stimulus(self) -> pl.Series:
        """For each row, whether it names a word or a sound file."""
        return (self.role("word") != "") | (self.role("file") != "")

    def is_open(self, role: str) -> bool:
        """Whether a role has no column yet, and the user has not said that there is none."""
        same = next((s for s in (("rt_s", "rt_ms"), ("verdict", "correct")) if role in s), [role])
        return not any(name in self.roles or name in self.settings.columns for name in same)

    def columns_of(self, role: str) -> list[str]:
        """The names of the file's columns that hold a role."""
        return self.gathered.get(self.roles[role], [self.roles[role]])

    def gather(self, role: str, columns: Sequence[pl.Series]) -> None:
        """Give a role to several columns: in each row, to the first of them that is filled."""
        cells = columns[-1]
        source = pl.repeat(cells.name, len(cells), eager=True).set(cells == "", None)
        for other in reversed(columns[:-1]):
            filled = ~other.is_in(["", *self.importer.no_answer])
            cells, source = other.zip_with(filled, cells), source.set(filled, other.name)
        names = [column.name for column in columns]
        self.roles[role] = ",".join(names)
        self.put(role, cells)
        if len(names) > 1:
            self.gathered[self.roles[role]], self.marks[role] = names, source

    def choose(
        self,
        role: str,
        candidates: Sequence[pl.Series],
        rows: pl.Series | None = None,
        *,
        ask: bool = True,
    ) -> None:
        """Decide which of the `candidates` columns hold a role, such as the response.

        Columns that are filled in different `rows` share the role. If two disagree in one row and
        `ask` is true, an error asks the user to choose. A column that always has one value of its
        own, such as a warning tone or a key to continue, is ignored if others vary.
        """
        seen = [cells if rows is None else cells.filter(rows) for cells in candidates]
        values = {cells.name: set(cells.unique()) - {""} for cells in seen}
        varied = [cells for cells in seen if len(values[cells.name]) > 1]
        usual = set[str]().union(*(values[cells.name] for cells in varied))

        def compete(one: pl.Series, other: pl.Series) -> bool:
            return ((one != other) & (one != "") & (other != "")).any()

        kept = [
            cells
            for cells in seen
            if len(own := values[cells.name]) > 1
            or (own and not varied)
            or (own & usual and not any(compete(cells, other) for other in varied))
        ]
        rivals = [f'"{one.name}"' for one in kept if any(compete(one, other) for other in kept)]
        if rivals and ask:
            word = f", or name the column of the word with {option('columns', {'word': 'NAME'})}"
            raise LogatomeError(
                f"{self.table.path}: the {'stimulus' if role == 'file' else role} could be in any "
                f"of the columns {some_of(rivals)}. Say which with "
                f"{option('columns', {role: 'NAME'})}{word if role == 'file' else ''}."
            )
        if kept and not rivals:
            names = {cells.name for cells in kept}
            self.gather(role, [cells for cells in candidates if cells.name in names])


class Importer:
    """All that is particular to the files of one tool. Reading calls the methods in this order."""

    name = "a table"
    """What the user is told that the file was read as."""
    suffixes: ClassVar[Sequence[str]] = ()
    """The extensions, in lower case, by which its files are picked from a folder."""
    signatures: ClassVar[Sequence[Sequence[str]]] = ()
    """Sets of column names. A row that has all of one set is the header of this tool's table."""
    columns: ClassVar[Mapping[str, Sequence[str]]] = {}
    """The tool's names for each role, likeliest first."""
    prefix = ""
    """What the tool puts before the name of a column that the experimenter made."""
    no_answer: ClassVar[Sequence[str]] = ()
    """What it writes as the response when none was given."""
    bookkeeping: str | None = None
    """A regular expression for the names of the columns that are no attributes of a trial."""
    is_log = True
    """Whether it writes a row for each presentation, in their order, practice included."""
    transcripts = False
    """Whether a response is a recogniser's free transcript, and no choice from a closed set."""

    def parse(self, file: AnswerFile) -> Grid | None:
        """The cells of a file that is in a syntax of this tool's own, or None for any other."""
        return None

    def matches(self, header: Sequence[str]) -> bool:
        """Whether this tool wrote a table that has these column names."""
        return any(all(find_column(header, name) for name in names) for names in self.signatures)

    def names_for(self, role: str) -> Sequence[str]:
        """The names under which the column of a role is looked for, likeliest first."""
        return [role, *self.columns.get(role, ())]

    def join(self, trials: RawTrials) -> None:
        """Make one row of a trial that lies in several, before the user's choice of rows."""

    def select(self, trials: RawTrials) -> None:
        """Leave out the rows that are no trials, and fill the roles that depend on the cells."""

    def buttons(self, trials: RawTrials) -> tuple[pl.Series, Sequence[str]]:
        """For translating buttons into words: each trial's response if it may name a button (else
        null), and the list of the buttons."""
        return trials.role("response"), trials.settings.buttons or ()

    def finish(self, trials: RawTrials) -> None:
        """Check or mend the trials that remain, before their cells are turned into numbers."""
