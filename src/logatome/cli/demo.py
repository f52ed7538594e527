"""`logatome demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import logatome
from logatome.cli.display import as_typed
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
    if not _can_ask():
        typed = as_typed(folder)
        typer.echo(f"To see yourself beside the machine: logatome serve {typed} --listen")
        typer.echo(f"That takes three minutes. Then: logatome run {typed}")
    elif typer.confirm("Take a three-minute listening test, and see yourself beside the machine?"):
        logatome.serve(folder, jobs=jobs, port=0, listen=True, say=typer.echo)
        print_run(result := logatome.run(folder, jobs=jobs))
        typer.launch(str(result.report))


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
