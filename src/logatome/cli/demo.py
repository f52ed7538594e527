"""`logatome demo`."""

from pathlib import Path
from typing import Annotated

import typer

import logatome
from logatome.cli.options import JobsOption
from logatome.cli.run import print_run


def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The folder of the example study.")
    ] = Path("logatome-demo"),
    jobs: JobsOption = None,
) -> None:
    """Make an example study and run it, offline."""
    typer.echo("The demo's speech is synthetic: eSpeak NG speaks it, not people.")
    print_run(logatome.demo(folder, jobs=jobs))
