"""Reading each file of a folder of answers, and refusing those that are copies of one another."""

from collections.abc import Callable, Hashable
from pathlib import Path

import polars as pl

from logatome.errors import LogatomeError, some_of
from logatome.importers.importer import AnswerFile, Effects, Importer, NoTrialsError, RawTrials
from logatome.importers.reading import IMPORTERS, open_file, raw_trials
from logatome.importers.settings import ImportSettings
from logatome.storage.digests import digest
from logatome.tables.grids import Grid


def refuse_copy(seen: dict[Hashable, str], key: Hashable, name: str) -> None:
    """Refuse the file or section `name` if one that was `seen` has the same `key`, or note it."""
    if key in seen:
        raise LogatomeError(
            f"{seen[key]} and {name} seem to hold the same answers, which would count twice. "
            "Keep one."
        )
    seen[key] = name


def rows_digest(rows: pl.DataFrame) -> str:
    """A key that is the same for two tables with the same rows, within one run."""
    return digest(rows.hash_rows().to_numpy().data)


def answer_files(path: Path) -> tuple[list[Path], list[str]]:
    """The file itself or the files of a folder, and a note on those that are passed over."""
    if not path.is_dir():
        return [path], []
    listed = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$")))
    suffixes = {suffix for importer in IMPORTERS for suffix in importer.suffixes}
    files = [p for p in listed if p.is_file() and p.suffix.lower() in suffixes]
    if not files:
        raise LogatomeError(f"{path}: there is no file of answers in this folder.")
    others = sorted({p.name for p in listed} - {p.name for p in files})
    note = f"{path.name}: passed over {len(others):,} other file(s) or folder(s): "
    return files, [f"{note}{some_of(others, most=4)}."] if others else []


def each_file(
    path: Path,
    settings: ImportSettings,
    notes: list[str],
    *,
    by_machine: bool = False,
    opener: Callable[[AnswerFile], tuple[list[Grid], Importer]] = open_file,
) -> list[RawTrials]:
    """The trials in a file, or in each file of a folder. What is passed over goes to `notes`."""
    files, passed_over = answer_files(path)
    notes += passed_over
    failures, stems, contents = [], dict[Hashable, str](), dict[Hashable, str]()
    read, effects, guesses = [], Effects(), list[str]()
    for file in files:
        refuse_copy(stems, file.stem, str(file))  # one session, saved in two formats
    for file in files:
        try:
            opened = opener(AnswerFile(file, by_machine, settings.encoding, guesses))
            trials = raw_trials(
                *opened, settings, effects, by_machine=by_machine, in_folder=file != path
            )
        except NoTrialsError as error:
            failures.append(error)
            continue
        if file != path and len(trials.table.cells):
            refuse_copy(contents, _session_digest(trials), str(file))
        read.append(trials)
    if not read:
        raise failures[0]
    effects.refuse_idle(path)
    notes += [f"Left out {str(error).replace(str(path), path.name, 1)}" for error in failures]
    notes += guesses
    return read


def _session_digest(trials: RawTrials) -> str:
    """A key that a file shares with its copies. Two people may give the same answers, but not with
    the same response times, so these tell a copy even where only its name gives the listener."""
    cells = trials.table.cells
    is_timed = "rt_ms" in cells.columns and cells["rt_ms"].n_unique() > 2
    named_by_file = "listener" not in trials.taken
    return rows_digest(cells.drop("listener") if is_timed and named_by_file else cells)
