"""Reading each file of a folder of answers."""

from collections.abc import Callable
from pathlib import Path

from logatome.errors import LogatomeError, some_of
from logatome.importers.copies import AnswersSeen, counted_twice
from logatome.importers.importer import AnswerFile, Effects, Importer, NoTrialsError, RawTrials
from logatome.importers.reading import IMPORTERS, open_file, raw_trials
from logatome.importers.settings import ImportSettings
from logatome.tables.grids import Grid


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
    failures, stems, seen = [], dict[str, Path](), AnswersSeen()
    read, effects, guesses = [], Effects(), list[str]()
    for file in files:
        if (first := stems.setdefault(file.stem, file)) != file:  # one session, in two formats
            raise counted_twice(str(first), str(file))
    for file in files:
        try:
            opened = opener(AnswerFile(file, by_machine, settings.encoding, guesses))
            trials = raw_trials(
                *opened, settings, effects, by_machine=by_machine, in_folder=file != path
            )
        except NoTrialsError as error:
            failures.append(error)
            continue
        if file != path:
            seen.add(str(file), trials, trials.table.cells)
        read.append(trials)
    if not read:
        raise failures[0]
    effects.refuse_idle(path)
    notes += [f"Left out {str(error).replace(str(path), path.name, 1)}" for error in failures]
    notes += guesses
    return read
