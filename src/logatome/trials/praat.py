"""Praat's text files, long or short: a ResultsMFC, a Collection of them, or a Table."""

import re
from collections.abc import Iterator
from pathlib import Path

from logatome.errors import LogatomeError
from logatome.files.grids import Grid, check_size, rows_grid

COLUMNS = ("subject", "stimulus", "response", "goodness", "reactionTime")
"""Those of the table that Praat's "Collect to Table" makes."""

# Praat reads only the texts and numbers of its files. Names such as `result [1]:` are comments.
_VALUE = re.compile(r'"((?:[^"]++|"")*+)"|(?<!\S)([-+.\d]\S*)|![^\n]*')


def is_praat(text: str) -> bool:
    """Whether Praat wrote this with "Save as text file" or "Save as short text file"."""
    return re.match(r'\s*(File type = )?"ooTextFile', text) is not None


class _Values:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.line, self._text, self._position = path, 1, text, 0
        self._matches = (match for match in _VALUE.finditer(text) if match.lastindex)

    def error(self, problem: str) -> LogatomeError:
        return LogatomeError(f"{self.path}, line {self.line}: {problem}")

    def _next(self, group: int, what: str) -> str:
        if (match := next(self._matches, None)) is None:
            raise self.error("the file ends early. It was cut short, or edited by hand.")
        self.line += self._text.count("\n", self._position, match.start())
        self._position = match.start()
        if match[group] is None:
            raise self.error(f"Praat writes {what} here, but there is {match[0][:40]}.")
        return match[group]

    def text(self) -> str:
        return self._next(1, "a text in quotation marks").replace('""', '"')

    def number(self) -> str:
        return self._next(2, "a number")

    def count(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", number := self.number()):
            raise self.error(f"Praat writes a count here, but there is {number[:40]}.")
        return int(number)

    def finish(self) -> None:
        if next(self._matches, None):
            raise self.error("more follows than the file's own count of trials or rows allows.")


def _results(values: _Values, kind: str, subject: str) -> Iterator[tuple[int, list[str]]]:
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


def _table(values: _Values) -> Iterator[tuple[int, list[str]]]:
    yield values.line, [values.text() for _ in range(values.count())]
    for _ in range(values.count()):
        cells = [values.text() for _ in range(values.count())]
        yield values.line, cells


def _rows(values: _Values) -> Iterator[tuple[int, list[str]]]:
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


def praat_grid(path: Path, text: str) -> Grid:
    """The trials in `COLUMNS`. The subject is the name of the object, as it is in Praat."""
    return rows_grid(path, _rows(_Values(path, text)))
