"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyArgument = Annotated[Path, typer.Argument(help="A study file, or its folder.")]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write here, not to results/ beside the study file."),
]
JobsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Use at most N cores, not all.")
]
HostOption = Annotated[
    str, typer.Option(help="Serve on this address. 0.0.0.0 lets other computers in.")
]
PortOption = Annotated[
    int, typer.Option(min=0, max=65535, help="Serve on this port; with 0, on any free one.")
]
