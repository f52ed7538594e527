"""`logatome serve`."""

from typing import Annotated

import typer

import logatome
from logatome.cli.options import HostOption, JobsOption, OutOption, PortOption, StudyArgument


def serve(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8765,
    listen: Annotated[
        bool,
        typer.Option("--listen", help="Open the next listener's test here, and stop when it ends."),
    ] = False,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Try the test here. Your answers are not data.")
    ] = False,
) -> None:
    """Run the listening test, and print its links."""
    logatome.serve(
        study, out=out, jobs=jobs, host=host, port=port, listen=listen, pilot=pilot, say=typer.echo
    )
