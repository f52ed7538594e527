"""`logatome serve`."""

from typing import Annotated

import typer

import logatome
from logatome.cli.options import JobsOption, OutOption, StudyArgument


def serve(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: Annotated[
        str, typer.Option(help="Serve on this address. 0.0.0.0 lets other computers in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Serve on this port; with 0, on any free one.")
    ] = 8765,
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
