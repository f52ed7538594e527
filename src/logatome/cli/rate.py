"""`logatome rate`."""

from pathlib import Path
from typing import Annotated

import typer

import logatome
from logatome.cli.options import JobsOption


def rate(
    first: Annotated[Path, typer.Argument(help="The trials.csv of one study.")],
    second: Annotated[Path, typer.Argument(help="That of another, with the same ladder.")],
    listener: Annotated[
        str, typer.Option(metavar="NAME", help="Whose answers to use: humans, or a machine.")
    ] = "humans",
    jobs: JobsOption = None,
) -> None:
    """Rate the difficulty of two corpora on the scale of a ladder that both have."""
    for rating in logatome.rate(first, second, listener=listener, jobs=jobs):
        typer.echo(f"{rating.condition}, in the ladder's unit, with 95 % intervals:")
        for what, reading in {
            "Threshold of the first": rating.curves[0].threshold,
            "Threshold of the second": rating.curves[1].threshold,
            "The second is harder by": rating.harder_by,
            "The second, clean, is as hard as the first at": rating.second_as_first,
            "The first, clean, is as hard as the second at": rating.first_as_second,
        }.items():
            typer.echo(f"  {what}: {reading.text()}{f'; {reading.note}' if reading.note else ''}")
