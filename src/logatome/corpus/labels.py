"""Words cut out of long recordings by Praat TextGrids or HTK label files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from logatome.errors import LogatomeError, some_of
from logatome.tables.text import PraatValues, decode, is_praat, read_text

SUFFIXES = {"textgrid": (".TextGrid", ".textgrid"), "htk": (".lab", ".LAB")}
PAUSES = frozenset({"", "sil", "sp", "<sil>", "<p:>", "pau", "h#", "#"})
"""The labels that stand for a pause, unless the study's table of words lists them."""

_HTK_TICKS_PER_S = 10**7
_HTK_NAME = re.compile(r"""(["'])((?:\\.|(?!\1).)+)\1(?!\S)|(\S+)""")
_HTK_BYTE = re.compile(rb"\\\\|\\([23][0-7]{2})")
_WINDOWS_PATH = re.compile(rb'".*(?:[\w*]\\\d+\.(?:rec|lab)|\\[^23\\"\'].*)"\s*')


class Interval(NamedTuple):
    """A labelled stretch of a file, and the line that gives it."""

    start_s: float
    end_s: float
    label: str
    line: int


def label_file(audio: Path, kind: str) -> Path:
    """The path of the TextGrid or HTK label file that has the same name as an audio file."""
    candidates = [audio.with_suffix(suffix) for suffix in SUFFIXES[kind]]
    return next((path for path in candidates if path.is_file()), candidates[0])


def htk_lines(path: Path, text: str) -> Iterator[tuple[int, str, list[str]]]:
    """The number, the text and the names of each line of one of HTK's files that is not empty.

    HTK puts a name with a space in quotes, and a backslash before a quote or a backslash. It writes
    each byte beyond ASCII as a backslash and three octal digits, so a file with those is all ASCII.
    """

    def unescaped(line: bytes) -> bytes:
        if _WINDOWS_PATH.fullmatch(line):
            return line
        return _HTK_BYTE.sub(lambda m: bytes([int(m[1], 8)]) if m[1] else m[0], line)

    if text.isascii() and "\\" in text:
        text, _ = decode(path, content=b"\n".join(map(unescaped, text.encode().split(b"\n"))))
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if names := [quoted or bare for _, quoted, bare in _HTK_NAME.findall(line)]:
            yield number, line, [re.sub(r"""\\(["'\\])""", r"\1", name) for name in names]


def read_htk_labels(path: Path) -> list[Interval]:
    """Read an HTK label file. A line gives a start and an end in units of 100 ns, and a label."""
    intervals = []
    for number, line, cells in htk_lines(path, read_text(path)):
        if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 16 for cell in cells[:2]):
            raise LogatomeError(
                f"{path}, line {number}: a line of HTK labels has a start and an end, as whole "
                f'numbers of 100 ns, and then the word. This is "{line[:60]}".'
            )
        start_s, end_s = (int(cell) / _HTK_TICKS_PER_S for cell in cells[:2])
        intervals.append(Interval(start_s, end_s, cells[2], number))
    return intervals


def read_textgrid(path: Path, tier: str | None) -> list[Interval]:
    """Read the intervals of a Praat TextGrid: of the named tier, or of its only interval tier."""
    text = read_text(path)
    values = PraatValues(path, text)
    if not is_praat(text) or (values.text(), values.text())[1] != "TextGrid":
        raise LogatomeError(f'{path}: not a TextGrid. In Praat, choose "Save as text file".')
    tiers = list(_interval_tiers(values))
    chosen = [intervals for name, intervals in tiers if tier in (None, name)]
    if len(chosen) != 1:
        names = some_of(f'"{name}"' for name, _ in tiers) or "none"
        raise LogatomeError(
            f"{path}: its interval tiers are {names}. Name the one that has the words with "
            "`tier` under [corpus]."
        )
    return chosen[0]


def _interval_tiers(values: PraatValues) -> Iterator[tuple[str, list[Interval]]]:
    def time() -> float:
        try:
            return float(values.number())
        except ValueError:
            raise values.error("this is not a time in seconds.") from None

    origin_s, _ = time(), time()  # a part of a longer sound can keep that one's times
    for _ in range(values.count()):
        kind, name, _, _ = values.text(), values.text(), time(), time()
        if kind == "IntervalTier":
            yield (
                name,
                [
                    Interval(
                        time() - origin_s, time() - origin_s, values.text().strip(), values.line
                    )
                    for _ in range(values.count())
                ],
            )
        else:
            for _ in range(values.count()):
                time(), values.text()
    values.finish()
