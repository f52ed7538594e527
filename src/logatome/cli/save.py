"""`logatome save`."""

from pathlib import Path
from typing import Annotated

import typer

import logatome
from logatome.cli.options import JobsOption, OutOption, StudyArgument


def save(
    study: StudyArgument,
    machine: Annotated[str, typer.Argument(help="The name of one of the study's machines.")],
    file: Annotated[Path, typer.Argument(help="The new file, such as vowels.npz.")],
    out: OutOption = None,
    jobs: JobsOption = None,
) -> None:
    """Train a machine and save it, to apply it to another corpus."""
    talkers = logatome.save(study, machine, file, out=out, jobs=jobs)
    typer.echo(f"Saved {file}, trained on {len(talkers)} talkers.")
