"""A recognition job as the peers get it: files, and who is trained and tested on what."""

import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

STATES = 8
MIXTURES = 4
PASSES = 12


@dataclass(frozen=True)
class System:
    """One closed set in one fold. Recordings are positions in `Job.paths`."""

    alternatives: list[str]
    train: list[int]
    test: list[int]


@dataclass(frozen=True)
class Job:
    """All the systems of a study. The files are 16-bit WAV at `rate_hz`."""

    paths: list[str]
    words: list[str]
    rate_hz: int
    systems: list[System]
    cores: int

    def each(self, work: Callable, items: Iterable) -> list:
        """`work(number, item)` for each item, as many at once as there are cores."""
        with ThreadPoolExecutor(self.cores) as pool:
            return list(pool.map(lambda pair: work(*pair), enumerate(items)))

    def shares(self) -> list[range]:
        """The recordings, divided among the cores."""
        return [range(core, len(self.paths), self.cores) for core in range(self.cores)]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """A text file."""
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def call(folder: Path, command: str) -> None:
    """Run a program, whose arguments hold no spaces, in `folder`."""
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
