"""The text log of E-Prime, and the table that E-DataAid exports from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from logatome.importers.importer import AnswerFile
from logatome.importers.logs import ComponentLog
from logatome.tables.grids import Grid, records_grid, text_grid


class EPrime(ComponentLog):
    """Reads the sound and the `.RESP` of each trial, with the attributes of its block."""

    name = "E-Prime"
    signatures = (("ExperimentName", "Subject"),)
    columns = {"listener": ("Subject",)}
    no_answer = ("NULL",)
    answer = r".+\.RESP"
    properties = {"rt_ms": ("RT",), "verdict": ("ACC",)}
    bookkeeping = (
        r".*\..*|(Procedure|Running)(\[.*)?|VersionPersist|LevelName|Experiment(Name)?"
        r"|Session(Date|Time|Start).*|RandomSeed|(Runtime|Studio)(Version|Capabilities).*"
        r"|ExperimentVersion"
    )

    def parse(self, file: AnswerFile) -> Grid | None:
        if re.match(r"STRING\t[^\r\n]*\s+EXPNAME\t", file.text):
            grid = text_grid(file.path, file.text)  # under rows of types, kinds and levels
            return replace(grid, cells=grid.cells[3:], lines=grid.lines[3:], widths=grid.widths[3:])
        if not re.match(r"\s*\*\*\* Header Start", file.text):
            return None
        return records_grid(file.path, _trials(_frames(file.text)))

    def matches(self, header: Sequence[str]) -> bool:
        return super().matches(header) or any(name.endswith(".RESP") for name in header)


@dataclass
class _Frame:
    """What was logged of a trial, a block or the session, whose `level` is 1."""

    line: int
    level: int
    values: dict[str, str] = field(default_factory=dict)


def _frames(text: str) -> list[_Frame]:
    """The header, as level 0, and the frames. A line `Level:` within a frame is an attribute."""
    frames, within = [_Frame(1, 0)], True
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        name, colon, value = line.partition(":")
        if line.startswith("***"):
            within = "Start" in line
        elif within and colon:
            frames[-1].values[name] = value
        elif level := re.fullmatch(r"Level: *([0-9]{1,3})", line):
            frames.append(_Frame(number, int(level[1])))
    return frames


def _trials(frames: list[_Frame]) -> list[tuple[int, dict[str, str]]]:
    """Each frame with the attributes of those around it, which E-Prime writes after it.

    A frame that holds others is a row only if it took a response itself.
    """
    header, *logged = frames
    around, rows = [header], []
    for before, frame in reversed(list(zip(frames, logged, strict=False))):
        around = [header, *(each for each in around[1:] if each.level < frame.level)]
        inherited = {
            f"{name}[{each.level}]" if name in ("Procedure", "Running") else name: value
            for each in around
            for name, value in each.values.items()
            if "." not in name
        }
        if before.level <= frame.level or any(name.endswith(".RESP") for name in frame.values):
            rows.append((frame.line, {"ExperimentName": ""} | inherited | frame.values))
        around.append(frame)
    return rows[::-1]
