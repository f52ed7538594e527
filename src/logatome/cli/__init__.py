"""Thin commands over the public Python API."""

import gc
import io
import os
import re
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from logatome import LogatomeError, __version__, cores, progress
from logatome.cli import analyze, corpus, experiment
from logatome.cli.display import progress_bar
from logatome.errors import options_spelled

INTERRUPTED = 130

COMMANDS: tuple[Callable[..., None], ...] = (
    *(experiment.demo, corpus.init, corpus.record, corpus.prepare, corpus.check, corpus.review),
    *(experiment.render, experiment.pilot, experiment.plan, experiment.serve, experiment.run),
    *(experiment.backup, experiment.export, experiment.save, analyze.analyze, experiment.rate),
)
"""In the order in which a study needs them."""

app = typer.Typer(
    name="logatome", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Compare human and machine speech recognition: the same sounds, choice and analysis."""


def _as_flag(name: str, value: object) -> str:
    """A keyword of the Python API and its value, as they are typed on the command line."""
    if (name, value) == ("per_cent", False):
        return "--counts"
    singular = {"columns": "column", "keys": "key", "frames": "frame"}
    flag = "--" + singular.get(name, name).replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        values = [f"{key}={item}" for key, item in value.items()]
    elif isinstance(value, list):
        values = [",".join(value)] if name in ("phones", "buttons") else value
    else:
        values = [str(value)]
    return " ".join(
        f'{flag} "{v}"' if re.search(r"[^\w=,.-]", v) else f"{flag} {v}" for v in values
    )


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    """Turn what the user can mend into one message and a failing exit status."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        if jobs := arguments.get("jobs"):
            os.environ["POLARS_MAX_THREADS"] = str(jobs)  # read once, when Polars is imported
        try:
            with options_spelled(_as_flag):
                return command(**arguments)
        except LogatomeError as error:
            message = str(error)
        except BrokenPipeError:
            raise
        except OSError as error:
            message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        except MemoryError:
            message = "The memory ran out. With fewer cores (--jobs 1), less is held at once."
        typer.echo(f"Error: {message}", err=True)
        raise typer.Exit(1)

    return guarded


for _command in COMMANDS:
    app.command()(_without_traceback(_command))


def main() -> None:
    """The `logatome` program."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # work is spread by us; idle BLAS threads only spin
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # IPA on a console that has none
    progress.show_with(progress_bar)
    cores.keep_freed_memory()
    gc.set_threshold(cores.OBJECTS_BETWEEN_COLLECTIONS)  # for the imports too
    try:
        app()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # do not wait for threads that are still computing
            from logatome.child import kill_all

            kill_all()
            print("Stopped. Finished work is kept.", file=sys.stderr, flush=True)
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()  # spares the search for garbage at exit
