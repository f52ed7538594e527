"""Praat's text files, long or short: a ResultsMFC, a Collection of them, or a Table."""

from collections.abc import Iterator, Sequence

import polars as pl

from logatome.errors import LogatomeError, option, some_of
from logatome.importers.importer import LISTENER_COLUMNS, AnswerFile, Importer, RawTrials
from logatome.tables.grids import Grid, check_size, rows_grid
from logatome.tables.read import find_column
from logatome.tables.text import PraatValues, is_praat, read_bytes

COLUMNS = ("subject", "stimulus", "response", "goodness", "reactionTime")
"""The columns of the table that Praat's "Collect to Table" makes."""


class Praat(Importer):
    """Reads the results of an ExperimentMFC. The listener is the name of Praat's object."""

    name = "Praat"
    suffixes = (".resultsmfc", ".collection", ".table")
    columns = {"listener": LISTENER_COLUMNS, "file": ("stimulus",), "rt_s": ("reactionTime",)}
    no_answer = ("?",)

    def parse(self, file: AnswerFile) -> Grid | None:
        path = file.path
        if path.suffix.lower() in self.suffixes and read_bytes(path).startswith(b"ooBinaryFile"):
            raise LogatomeError(f'{path}: this is binary. In Praat, choose "Save as text file".')
        return rows_grid(path, _rows(PraatValues(path, file.text))) if is_praat(file.text) else None

    def matches(self, header: Sequence[str]) -> bool:
        """Whether a table is as Praat collected it, or that with columns of the user's own."""
        known = {find_column(COLUMNS, name) for name in header}
        as_collected = None not in known and known >= {"subject", "stimulus"}
        return as_collected or {*COLUMNS[1:]} <= {*header} or {*COLUMNS[:4]} <= {*header}

    def join(self, trials: RawTrials) -> None:
        """Part a stimulus `name|text|text` into its name and the texts that its buttons had."""
        stimuli = trials.role("file")
        if stimuli.str.contains("|", literal=True).any():
            trials.put("file", stimuli.str.replace(r"\|.*", ""))
            if trials.is_open("choices"):
                trials.roles["choices"] = "the texts after |"
                trials.put("choices", stimuli.str.replace(r"^[^|]*\|?", ""))

    def buttons(self, trials: RawTrials) -> tuple[pl.Series, Sequence[str]]:
        """Each trial's pressed button, and the buttons' names in the order of their texts.

        Praat stores only a button's name. Where the texts change from trial to trial, the user must
        give the order, unless the names are `left` and `right`.
        """
        pressed, named = super().buttons(trials)
        settings, choices = trials.settings, trials.role("choices")
        if "choices" not in trials.roles:
            return pressed, named
        pressed = pressed.set(choices == "", None)
        names = sorted(set(pressed.drop_nulls()) - {*settings.reject})
        if named or (settings.keys and choices.n_unique() > 1):
            return pressed, named
        if settings.keys or set(names) <= set(choices.str.split("|").explode()):
            return pressed.clear(len(pressed)), ()
        if set(names) <= {"left", "right"} and (choices.str.count_matches(r"\|") < 2).all():
            return pressed, ("left", "right")
        raise LogatomeError(
            f"{trials.table.path}: each stimulus has the texts of its buttons after a |, but "
            f"nothing tells which of the responses ({some_of(names)}) is which button. List them "
            f"in the order of the texts, as in {option('buttons', names)}."
        )

    def finish(self, trials: RawTrials) -> None:
        """Empty the times and ratings of 0, which Praat writes where it measured nothing."""
        for cells in trials.table.cells:
            zero = cells.str.contains(r"^0*[.,]?0*$")
            is_time = cells.name == trials.roles.get("rt_s")
            if is_time or (zero.all() and cells.name not in trials.roles.values()):
                trials.table = trials.table.with_column(cells.name, cells.set(zero, ""))


def _results(values: PraatValues, kind: str, subject: str) -> Iterator[tuple[int, list[str]]]:
    name, _, version = kind.partition(" ")
    if name != "ResultsMFC":
        raise values.error(
            f'this is a Praat {name[:40]}, not results. In Praat, choose "Extract results" '
            "and save those."
        )
    trials = values.count()
    check_size(values.path, rows=trials, columns=len(COLUMNS))
    for _ in range(trials):
        stimulus, response = values.text(), values.text()
        line = values.line
        goodness = values.number() if version else ""
        seconds = values.number() if version not in ("", "1") else ""
        yield line, [subject, stimulus, response, goodness, seconds]


def _table(values: PraatValues) -> Iterator[tuple[int, list[str]]]:
    yield values.line, [values.text() for _ in range(values.count())]
    for _ in range(values.count()):
        cells = [values.text() for _ in range(values.count())]
        yield values.line, cells


def _rows(values: PraatValues) -> Iterator[tuple[int, list[str]]]:
    values.text()
    kind = values.text()
    if kind == "Table":
        yield from _table(values)
    else:
        yield 1, list(COLUMNS)
        if kind == "Collection":
            for _ in range(values.count()):
                yield from _results(values, values.text(), values.text())
        else:
            yield from _results(values, kind, values.path.stem)
    values.finish()
