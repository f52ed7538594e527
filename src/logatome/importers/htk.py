"""The output of HTK and of Kaldi: a transcript for each audio file."""

import re
from collections.abc import Iterator
from pathlib import Path

from logatome.corpus.labels import htk_lines
from logatome.errors import LogatomeError
from logatome.importers.importer import AnswerFile
from logatome.importers.plain import DELIMITED, PlainTable
from logatome.tables.grids import Grid, rows_grid

_HEADER = ["file", "response"]
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?")


class Htk(PlainTable):
    """Reads the best hypothesis for each file from a master label file (MLF)."""

    name = "HTK"
    suffixes = (".mlf",)
    transcripts = True

    def parse(self, file: AnswerFile) -> Grid | None:
        is_mlf = re.match(r"\s*#!MLF!#", file.text)
        return rows_grid(file.path, _mlf_rows(file.path, file.text)) if is_mlf else None


class Kaldi(PlainTable):
    """Reads lines of an utterance's id and its words: any machine's file that has no header."""

    name = "Kaldi"
    suffixes = (".hyp", ".tra")
    transcripts = True

    def parse(self, file: AnswerFile) -> Grid | None:
        header = re.search(r'(?im)(^|[,;\t]) *"?(file|response)"? *([,;\t]|$)', file.text[:5000])
        is_named = file.path.name == "text" or file.path.suffix.lower() in self.suffixes
        if not (file.by_machine or is_named) or header or file.path.suffix.lower() in DELIMITED:
            return None
        if file.path.suffix.lower() == ".tra" and not re.search(r"[ \t]\S*[^\d\s]", file.text):
            raise LogatomeError(
                f"{file.path}: this has Kaldi's numbers for words, and not the words. Put it "
                "through utils/int2sym.pl, and save it under a name that does not end in .tra."
            )
        lines = ((n, line.split(maxsplit=1)) for n, line in enumerate(file.text.split("\n"), 1))
        return rows_grid(file.path, [(1, _HEADER), *lines])


def _transcript(labels: list[list[str]]) -> str:
    """The words of lines `[start end] name [score] {name [score]}`, the last name being highest."""
    levels = []
    for fields in labels:
        timed = len(fields) > 2 and fields[0].isdigit() and fields[1].isdigit()
        names = fields[2:] if timed else fields
        scored = len(names) > 1 and _NUMBER.fullmatch(names[1]) and "." in names[1]
        levels.append(
            [n for n in names if not ("." in n and _NUMBER.fullmatch(n))] if scored else names
        )
    depth = max(map(len, levels), default=0)
    return " ".join(names[-1] for names in levels if names and len(names) == depth)


def _mlf_rows(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    yield 1, _HEADER
    file, start, best = None, 0, True
    labels: list[list[str]] = []
    for number, line, names in htk_lines(path, text):
        if line == "#!MLF!#":
            continue
        if file is None:
            if not re.fullmatch(r'"[^"]+"', line):
                raise LogatomeError(
                    f"{path}, line {number}: a file's name in quotation marks belongs here, "
                    f"but there is {line[:60]}."
                )
            file, start, best, labels = names[0], number, True, []
        elif line == ".":
            yield start, [file, _transcript(labels)]
            file = None
        elif re.fullmatch(r'"[^"]+\.(rec|lab)"', line):
            break
        elif line == "///":  # the rest of an N-best list
            best = False
        elif best:
            labels.append(names)
    if file is not None:
        raise LogatomeError(
            f'{path}, line {start}: the labels of "{file}" do not end in a line with a full stop. '
            "The file may be cut short."
        )
