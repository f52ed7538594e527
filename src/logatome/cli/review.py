"""`logatome review`."""

from typing import Annotated

import typer

import logatome
from logatome.cli.options import HostOption, JobsOption, OutOption, PortOption, StudyArgument


def review(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8767,
    export: Annotated[
        bool, typer.Option("--export", help="Only write faulty.csv, and start no server.")
    ] = False,
) -> None:
    """Listen to the flagged and the misheard recordings in a browser, and judge them."""
    logatome.review(study, out=out, jobs=jobs, host=host, port=port, export=export, say=typer.echo)
