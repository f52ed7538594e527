"""`logatome record`."""

import typer

import logatome
from logatome.cli.options import HostOption, JobsOption, OutOption, PortOption, StudyArgument


def record(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8766,
) -> None:
    """Prompt talkers and record them in a browser, and print their links."""
    logatome.record(study, out=out, jobs=jobs, host=host, port=port, say=typer.echo)
