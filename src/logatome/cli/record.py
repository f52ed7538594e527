"""`logatome record`."""

from typing import Annotated

import typer

import logatome
from logatome.cli.options import JobsOption, OutOption, StudyArgument

HostOption = Annotated[
    str, typer.Option(help="Serve on this address. 0.0.0.0 lets other computers in.")
]
PortOption = Annotated[
    int, typer.Option(min=0, max=65535, help="Serve on this port; with 0, on any free one.")
]


def record(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8766,
) -> None:
    """Prompt talkers and record them in a browser, and print their links."""
    logatome.record(study, out=out, jobs=jobs, host=host, port=port, say=typer.echo)
