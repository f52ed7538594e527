"""The tables that a user brings to a new study: a list of words, and a manifest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from logatome.audio.files import SUFFIXES
from logatome.corpus.lists import read_words, table_to_words
from logatome.corpus.sources import from_manifest
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, option, some_of
from logatome.tables.grids import Grid
from logatome.tables.read import Table, has_header, read_grids

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_COLUMNS_OF_RESULTS = [["response"], ["listener"], ["fault"]]
_LARGEST_BYTES = 50 * 10**6


def read_word_list(path: Path) -> dict[str, Word]:
    """Read a table of words, or a bare list with one word on each line."""
    grid, *others = grids = read_grids(path)
    if others or grid.cells.width > 1 or has_header(grids, [["word"]]):
        return read_words(path)
    return table_to_words(Table(path, pl.DataFrame({"word": grid.cells.to_series()}), grid.lines))


class Manifest(NamedTuple):
    """A manifest, and the folder to which its files are relative."""

    path: Path
    folder: Path


def locate_manifest(path: Path, audio: Path | None) -> Manifest:
    """Find out whether a manifest's files are relative to itself or to the folder `audio`."""
    return Manifest(path, path.parent if not audio or _leads_into(path, audio) else audio)


def find_manifest(study: Path, audio: Path | None, notes: list[str]) -> Manifest | None:
    """The manifest that lies in the folder of a new `study` or among its `audio`, or else beside
    that folder if it lists recordings in it. Adds to `notes` what looks like one, but is not."""
    found = []
    for path, grids in _tables_in([study, audio] if audio else [study]):
        if has_header(grids, [["file", "word"]]):
            found.append(locate_manifest(path, audio))
        elif _names_audio(grids):
            notes.append(
                f"{path} names recordings, but was not used as a manifest. For that it needs the "
                'columns "file", "word" and, with several talkers, "talker".'
            )
    if audio and not found:
        beside = (path for path, _ in _tables_in([audio.absolute().parent]))
        found = [Manifest(path, path.parent) for path in beside if _leads_into(path, audio)]
    if len(found) > 1:
        raise LogatomeError(
            f"Each of {some_of(each.path for each in found)} could be the manifest. Name one "
            f"with {option('manifest')}, or give {option('pattern')} to go by the files' names."
        )
    return found[0] if found else None


def _leads_into(table: Path, audio: Path) -> bool:
    """Whether a table is a manifest whose files, taken as relative to it, all lie below `audio`."""
    try:
        listed = from_manifest(table, table.parent, {})
    except LogatomeError:
        return False
    folders = {Path(recording.path).parent for recording in listed}
    return all(folder.resolve().is_relative_to(audio.resolve()) for folder in folders)


def _tables_in(folders: Sequence[Path]) -> Iterator[tuple[Path, list[Grid]]]:
    """The readable tables directly in these folders, except those of answers and of faults."""
    paths = {path.resolve(): path for folder in folders for path in sorted(folder.glob("[!.]*"))}
    for path in paths.values():
        with suppress(LogatomeError, OSError):
            if path.suffix.lower() in _TABLE_SUFFIXES and path.stat().st_size <= _LARGEST_BYTES:
                grids = read_grids(path)
                if not has_header(grids, _COLUMNS_OF_RESULTS):
                    yield path, grids


def _names_audio(grids: Sequence[Grid]) -> bool:
    """Whether a table of several columns has the name of an audio file in its first rows."""
    rows = (row for grid in grids if grid.cells.width > 1 for row in grid.cells.head(5).rows())
    return any(cell.lower().endswith(SUFFIXES) for row in rows for cell in row)
