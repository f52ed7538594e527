"""`logatome prepare`."""

import typer

import logatome
from logatome.cli.options import JobsOption, OutOption, StudyArgument


def prepare(study: StudyArgument, out: OutOption = None, jobs: JobsOption = None) -> None:
    """Trim, filter, resample and normalise copies of the recordings."""
    folder = logatome.prepare(study, out=out, jobs=jobs)
    typer.echo(f"Wrote the copies to {folder}. People and machines now hear these.")
