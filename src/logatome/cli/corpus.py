"""The commands that make and check a corpus: init, record, prepare, check and review."""

from pathlib import Path
from typing import Annotated

import typer

import logatome
from logatome.cli.display import as_typed, print_notes
from logatome.cli.options import HostOption, JobsOption, OutOption, PortOption, StudyArgument
from logatome.corpus.faults import FAULTS
from logatome.errors import some_of


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the new study.")],
    audio: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A folder of recordings.")
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(help='How to read their names, such as "{talker}_{word}.wav". Else a guess.'),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="In place of a pattern: a table of file, word, talker."),
    ] = None,
    words: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own words: a table, or one on a line.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The code page of tables that are not in Unicode."),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="hillenbrand, ollo, mrt, alphabet, digits or logatomes."),
    ] = None,
    archive: Annotated[
        str | None,
        typer.Option(metavar="PLACE", help="For hillenbrand: a ZIP file, a folder or an address."),
    ] = None,
    frame: Annotated[
        list[str] | None,
        typer.Option(help='For logatomes: a frame such as "a_a" or "b_b = a i u". Repeat it.'),
    ] = None,
    phones: Annotated[
        str, typer.Option(help='For logatomes: the phones that fill the gap, such as "p t k".')
    ] = "",
    jobs: JobsOption = None,
) -> None:
    """Start a study from recordings, a list of words or a preset."""
    study = logatome.init(
        folder,
        audio=audio,
        pattern=pattern,
        manifest=manifest,
        words=words,
        encoding=encoding,
        preset=preset,
        archive=archive,
        frames=frame or (),
        phones=phones,
        jobs=jobs,
    )
    typed = as_typed(folder)
    if study.recordings.is_empty():
        print_notes(study.notes)
        typer.echo(f"Wrote {study.path}, with {study.words} words. Next: logatome record {typed}")
        return
    file, *fields = study.recordings.columns
    first = study.recordings.row(0, named=True)
    source = f"are in {study.manifest}" if study.manifest else f"fit the pattern {study.pattern}"
    typer.echo(f"{len(study.recordings):,} recordings {source}")
    for field in fields:
        values = study.recordings[field].unique(maintain_order=True)
        typer.echo(
            f"  {field} ({len(values):,}): {some_of((v or '(none)' for v in values), most=10)}"
        )
    example = ", ".join(f'{field} "{first[field]}"' for field in fields)
    typer.echo(f"So {first[file]} is {example}.")
    if not (pattern or study.preset or study.manifest):
        typer.echo("If that is wrong, start again in a new folder with --pattern.")
    typer.echo(f"Machines: {', '.join(study.machines)}")
    print_notes(study.notes)
    typer.echo(f"Wrote {study.path}. Next: logatome run {typed}")


def record(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8766,
) -> None:
    """Prompt talkers and record them in a browser, and print their links."""
    logatome.record(study, out=out, jobs=jobs, host=host, port=port, say=typer.echo)


def prepare(study: StudyArgument, out: OutOption = None, jobs: JobsOption = None) -> None:
    """Trim, filter, resample and normalise copies of the recordings."""
    folder = logatome.prepare(study, out=out, jobs=jobs)
    typer.echo(f"Wrote the copies to {folder}. People and machines now hear these.")


def check(study: StudyArgument, out: OutOption = None, jobs: JobsOption = None) -> None:
    """Find faulty recordings, duplicates and gaps in the corpus."""
    result = logatome.check(study, out=out, jobs=jobs)
    print_notes(result.notes)
    typer.echo(f"{len(result.faults):,} of {result.recordings:,} recordings are flagged.")
    found: dict[str, list[str]] = {
        fault: result.faults.filter(fault=fault)["file"].to_list() for fault in FAULTS
    }
    found["duplicate"] = result.duplicates["file"].to_list()
    found["gap"] = [f"{talker} {word}" for talker, word, *_ in result.gaps.iter_rows()]
    for kind, names in found.items():
        typer.echo(f"  {kind:<11}{len(names):>6,}  {some_of(names, most=3)}".rstrip())
    typer.echo(f"Wrote faults.csv, duplicates.csv and gaps.csv to {result.folder}")
    if len(result.faults):
        typer.echo(
            f"A flag removes nothing. To listen and decide: logatome review {as_typed(study)}"
        )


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
