"""Listing the recordings in a folder or a manifest, before any audio is read."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from operator import itemgetter
from pathlib import Path

from logatome.audio.files import LONGEST_S, LOSSY_SUFFIXES, SUFFIXES
from logatome.corpus import labels
from logatome.corpus.lookup import Files, Names
from logatome.corpus.model import Recording
from logatome.corpus.pattern import Pattern
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.storage.publishing import LEDGER_FOLDER, WORK_FOLDER, published_files
from logatome.tables.read import read_table
from logatome.tables.text import normal

Known = Mapping[str, Collection[str]]
"""The ids in the study's tables, under "word" and "talker", for those tables that it has."""

LONE_TALKER = "talker"
"""The id of the one talker of a corpus that names none."""


def _resolver(known: Known, what: str) -> Callable[[str], str]:
    """Make a function that turns a spelling of a word or talker into its id: the one in the study's
    table or, without a table, the first spelling that was seen."""
    names = Names(list(known[what])) if what in known else None
    first_spellings: dict[str, str] = {}

    @cache
    def resolve(text: str) -> str:
        if not text:
            raise LogatomeError(f"the {what} is empty.")
        if names is None:
            return first_spellings.setdefault(normal(text), text)
        if (name := names.find(text)) is None:
            hint = did_you_mean(text, known[what]) or f" It has {some_of(known[what])}."
            raise LogatomeError(f'the {what} "{text}" is not in the table of {what}s.{hint}')
        return name

    return resolve


def _lone_talker(source: str, fields: Collection[str], known: Known) -> str:
    """The name of the corpus's only talker, or "" if "talker" is among the `fields` that the
    manifest or the file names give. Raises an error about `source` if there may be several talkers.
    """
    if "talker" in fields:
        return ""
    if meant := [name for name in fields if re.search("talker|speaker|spk", name, re.IGNORECASE)]:
        raise LogatomeError(f'{source}. If "{meant[0]}" says who spoke, call it "talker".')
    talker, *others = known.get("talker", [LONE_TALKER])
    if others:
        raise LogatomeError(f"{source}, but the table of talkers lists {len(others) + 1}.")
    return talker


def from_folder(
    folder: Path, pattern_text: str, known: Known, *, labelled: bool = False
) -> tuple[list[Recording], list[str]]:
    """List the recordings in a folder whose names fit the pattern, with notes on the other files.

    `labelled` files have no word yet: `cut_by_labels` gives them theirs.
    """
    pattern = Pattern(pattern_text, known=known)
    if not labelled and "word" not in pattern.fields:
        raise LogatomeError(
            f'The pattern "{pattern_text}" has no {{word}}. It can be the name of a '
            'subfolder too, as in "{word}/{talker}.wav".'
        )
    lone = _lone_talker(f'The pattern "{pattern_text}" has no {{talker}}', pattern.fields, known)
    word_of, talker_of = _resolver(known, "word"), _resolver(known, "talker")
    recordings, unmatched = [], []
    paths, notes = some_audio_files(folder)
    for file, path in paths.items():
        if (fields := pattern.parse(file)) is None:
            unmatched.append(file)
            continue
        try:
            written = fields.pop("word", "")
            word = "" if labelled else word_of(written)
            talker = talker_of(fields.pop("talker", lone))
        except LogatomeError as error:
            raise LogatomeError(f"{path}: {error}") from None
        recordings.append(Recording(file, path, word, talker, fields))
    if not recordings:
        raise LogatomeError(
            f'{folder}: no file fits the pattern "{pattern_text}". It has {some_of(unmatched)}.'
            + (" For anything, write {_} in place of *." if "*" in pattern_text else "")
        )
    note = (
        f'{len(unmatched):,} audio file(s) do not fit the pattern "{pattern_text}" '
        f"and were left out: {some_of(unmatched)}."
    )
    if copies := _lossy_copies(recordings):
        notes.append(
            f"{len(copies):,} Ogg or MP3 file(s) were left out, since a lossless file has the same "
            f"word, talker and attributes: {some_of(sorted(copies))}."
        )
        recordings = [r for r in recordings if r.file not in copies]
    return recordings, [note, *notes] if unmatched else notes


def is_lossy(recording: Recording) -> bool:
    """Whether a recording's file is in a format that discards some of the sound."""
    return recording.file.lower().endswith(LOSSY_SUFFIXES)


def _lossy_copies(recordings: Sequence[Recording]) -> set[str]:
    """The lossy files whose names say the same as that of a lossless file."""

    def said(recording: Recording) -> tuple[str, ...]:
        return recording.word, recording.talker, *recording.attributes.values()

    lossy = list(filter(is_lossy, recordings))
    lossless = {said(r) for r in recordings if not is_lossy(r)} if lossy else ()
    return {recording.file for recording in lossy if said(recording) in lossless}


def _stretch_name(file: str, start_s: float, end_s: float | None) -> str:
    if not 0 <= start_s < (LONGEST_S if end_s is None else end_s) <= LONGEST_S:
        raise LogatomeError(f"the start must be before the end, and both from 0 to {LONGEST_S} s.")
    stem, suffix = posixpath.splitext(file)
    return f"{stem}@{round(start_s * 1000)}{suffix}"


def cut_by_labels(
    files: Sequence[Recording], kind: str, tier: str | None, known: Known
) -> list[Recording]:
    """Cut long files into one recording for each word in their label files. Each gets a `take`,
    counted for its talker and word."""
    word_of, takes = _resolver(known, "word"), Counter[tuple[str, str]]()
    pauses = labels.PAUSES - set(known.get("word", ()))
    recordings: dict[str, Recording] = {}
    for whole in files:
        path = labels.label_file(Path(whole.path), kind)
        found = labels.read_htk_labels(path) if kind == "htk" else labels.read_textgrid(path, tier)
        for start_s, end_s, label, line in (each for each in found if each.label not in pauses):
            try:
                word, name = word_of(label), _stretch_name(whole.file, start_s, end_s)
                if name in recordings:
                    raise LogatomeError("another word starts at the same time.")
            except LogatomeError as error:
                raise LogatomeError(f"{path}, line {line}: {error}") from None
            takes[whole.talker, word] += 1
            attributes = {"take": str(takes[whole.talker, word]), **whole.attributes}
            recordings[name] = Recording(
                name, whole.path, word, whole.talker, attributes, start_s, end_s
            )
    if not recordings:
        raise LogatomeError(f"{path}: neither this nor any other file of labels names a word.")
    return [recordings[name] for name in sorted(recordings)]


def from_manifest(path: Path, folder: Path, known: Known) -> list[Recording]:
    """The recordings of a manifest whose files are relative to `folder`.

    A row with `start` or `end` (in seconds) is a stretch of its file, named `STEM@MILLISECONDS`.
    """
    table = read_table(path, required=["file", "word"], optional=["talker", "start", "end"])
    lone = _lone_talker(f'{path}: there is no column "talker"', table.cells.columns, known)
    starts, ends = (
        table.numbers(name).to_list() if name in table.cells.columns else [None] * len(table.cells)
        for name in ("start", "end")
    )
    word_of, talker_of = _resolver(known, "word"), _resolver(known, "talker")
    locate = _locator(folder)
    recordings, missing = [], []
    first_line: dict[str, int] = {}
    rows = table.cells.drop("start", "end", strict=False).iter_rows(named=True)
    for position, (row, start_s, end_s, line) in enumerate(
        zip(rows, starts, ends, table.lines, strict=True)
    ):
        written = row.pop("file")
        try:
            word, talker = word_of(row.pop("word")), talker_of(row.pop("talker", lone))
            if (located := locate(written)) is None:
                missing.append(f'"{written}" (line {line})')
                continue
            file, audio_path = located
            if start_s is not None or end_s is not None:
                file = _stretch_name(file, start_s or 0, end_s)
        except LogatomeError as error:
            raise table.error(position, str(error)) from None
        if first_line.setdefault(file, line) != line:
            raise table.error(position, f'"{written}" is on line {first_line[file]} already.')
        recordings.append(Recording(file, audio_path, word, talker, row, start_s, end_s))
    if missing:
        raise LogatomeError(
            f"{path}: {len(missing):,} row(s) name a file that is not in {folder}: "
            f"{some_of(missing, most=20)}."
        )
    if not recordings:
        raise LogatomeError(f"{path}: there is no recording under the header.")
    return sorted(recordings, key=lambda recording: recording.file)


def _locator(folder: Path) -> Callable[[str], tuple[str, str] | None]:
    """Make a function that finds a manifest's file below `folder`, however its path is written.
    That function returns the recording's name and path, or None."""

    @cache
    def present() -> tuple[dict[str, str], Files]:
        paths, _ = audio_files(folder)
        return paths, Files(list(paths))

    def locate(written: str) -> tuple[str, str] | None:
        file = posixpath.normpath(written.replace("\\", "/"))
        path = os.path.join(folder, file)
        if os.path.isfile(path):
            if os.path.isabs(file) and Path(file).is_relative_to(folder):
                file = Path(file).relative_to(folder).as_posix()
            return unicodedata.normalize("NFC", file), path
        paths, files = present()
        found = files.find(written) if written else None
        return None if found is None else (found, paths[found])

    return locate


_OTHER_FORMATS = (".m4a", ".aac", ".webm", ".wma", ".caf", ".au", ".3gp")
_PASSED_OVER = ("__MACOSX", "listening-stimuli")
_composed = partial(unicodedata.normalize, "NFC")


def _fail(error: OSError) -> None:
    raise LogatomeError(f"{error.filename}: this folder cannot be read ({error.strerror}).")


def _walk(folder: Path) -> Iterator[tuple[str, str, bool]]:
    """Yield each visible file below `folder`: its relative name, its path, and whether logatome
    wrote it."""
    visited, ours = {os.path.realpath(folder)}, set[str]()
    for parent, folders, files in os.walk(folder, onerror=_fail, followlinks=True):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if LEDGER_FOLDER in folders or WORK_FOLDER in folders:
            ours.update(_composed(prefix + file) for file in published_files(Path(parent)))
        inner = []
        for name in sorted(folders):
            real = os.path.realpath(os.path.join(parent, name))
            if not (name.startswith(".") or name in _PASSED_OVER or real in visited):
                visited.add(real)
                inner.append(name)
        folders[:] = inner
        for name in files:
            if not name.startswith("."):
                file = _composed(prefix + name)
                yield file, f"{parent}{os.sep}{name}", file in ours


def audio_files(folder: Path) -> tuple[dict[str, str], list[str]]:
    """Find the audio files below a folder. Returns their paths by name, and the names of files in
    formats that are not read, such as M4A.

    A name is composed, relative to `folder`, and has `/`. Hidden files are passed over, and so
    is our own output, unless the folder has no other audio.
    """
    if not folder.is_dir():
        raise LogatomeError(f"{folder}: there is no such folder of recordings.")
    audio, ours, others = list[tuple[str, str]](), list[tuple[str, str]](), list[str]()
    for name, path, is_ours in _walk(folder):
        if name.lower().endswith(SUFFIXES):
            (ours if is_ours else audio).append((name, path))
        elif name.lower().endswith(_OTHER_FORMATS):
            others.append(name)
    found: dict[str, str] = {}
    for name, path in sorted(audio or ours, key=itemgetter(0)):
        if not name.isascii() and name.encode(errors="replace").decode() != name:
            raise LogatomeError(
                f"{path!a}: this name is not in UTF-8, as after unpacking an old archive. Rename "
                "the file, and others with accents."
            )
        if found.setdefault(name, path) != path:
            raise LogatomeError(
                f"{path}: two files have this name, with the accents composed in one and "
                "decomposed in the other. Keep one."
            )
    return found, sorted(others)


def some_audio_files(folder: Path) -> tuple[dict[str, str], list[str]]:
    """Find the audio files below a folder, and raise an error if there is none. Returns their paths
    by name, and a note for the user if some files are in formats that are not read."""
    paths, others = audio_files(folder)
    note = (
        f"{len(others):,} file(s) are in a format that is not read: {some_of(others)}. "
        "To use them, convert them to WAV."
    )
    notes = [note] if others else []
    if not paths:
        problem = f"{folder}: there are no WAV, FLAC, AIFF, SPHERE, Ogg or MP3 files in it."
        raise LogatomeError(" ".join([problem, *notes]))
    return paths, notes
