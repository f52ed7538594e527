"""Progress and notes on the terminal."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import list2cmdline

import typer

from logatome.progress import Advance


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance]:
    """A bar on standard error that vanishes when done. A log file gets none."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


def print_notes(notes: Iterable[str]) -> None:
    """Print what the user should know, on standard error."""
    for note in notes:
        typer.echo(f"Note: {note}", err=True)


def as_typed(path: Path) -> str:
    """A path as it must be typed in a command."""
    return list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))
