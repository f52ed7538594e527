"""`backup`: one archive of all in a study that cannot be made again."""

import os
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from logatome import progress
from logatome.corpus.labels import label_file
from logatome.corpus.settings import CorpusSettings
from logatome.corpus.sources import audio_files, from_manifest
from logatome.errors import LogatomeError, some_of
from logatome.people.store import STORE_NAME, copy_store, store_errors
from logatome.people.withdrawal import refuse_archive_inside
from logatome.storage.atomic import replacing, safe_name
from logatome.storage.publishing import LEDGER_FOLDER, WORK_FOLDER, published_files
from logatome.study.named_paths import named_paths
from logatome.study.settings import StudyFile, find_study_file
from logatome.study.stored_plan import read_plan
from logatome.study.study import Study, open_study

OUTSIDE = "outside"
"""In the archive: the files that the study uses from elsewhere, each under its full path."""

_COMMENT = b"logatome backup, format 1"
_NOT_KEPT = (WORK_FOLDER, ".git", "__pycache__")


@dataclass(frozen=True)
class Backup:
    """An archive that `backup` wrote."""

    path: Path
    files: int
    """How many files it holds."""
    outside: int
    """How many of them are from outside the study's folder."""


def backup(study: Study | str | Path, archive: str | Path) -> Backup:
    """Write all of a study that cannot be made again into one ZIP archive.

    That is the study's folder without results and caches, and any files that the study names
    outside it. The archive is consistent even while a server runs. It holds people's links and
    details, so keep it private. To restore the study, unpack it into an empty folder.

    Parameters
    ----------
    study
        A study file, its folder, or a `Study` that was loaded from one.
    archive
        The ZIP file, outside the study's folder. An earlier backup of that name is replaced,
        unless it holds files that the study names and that cannot be found now.

    Returns
    -------
    Backup
        Its `path`, the number of its `files`, and how many of those are from `outside` the folder.

    Examples
    --------
    >>> study = logatome.init("digits", preset="digits").path
    >>> logatome.backup(study, "digits.zip").files
    2
    """
    archive = Path(archive).absolute()
    if archive.exists() and not _is_backup(archive):
        raise LogatomeError(f"{archive} exists and is no backup of a study. Choose another name.")
    file = study.path if isinstance(study, Study) else find_study_file(study)
    if file is None:
        raise LogatomeError("A study that was made in memory has no folder to back up.")
    folder = file.absolute().parent.resolve()
    refuse_archive_inside(archive, folder)
    read_plan(folder, lambda: None)  # a lost or damaged store must not replace a good backup
    # The study is closed first, which raises if someone has withdrawn meanwhile.
    with replacing(archive, durable=True) as scratch, ExitStack() as stack:
        named, manifest = _Named(folder), None
        try:
            settings = stack.enter_context(open_study(study)).settings
            manifest = settings.corpus.manifest
            named.find(settings)
        except LogatomeError as error:  # the folder of a broken study is backed up all the same
            named.failure = str(error)
        named.refuse_to_lose(archive)
        _pack(files := _contents(folder, named.files, manifest), scratch)
    for note in named.notes():
        progress.tell(note)
    return Backup(archive, len(files), sum(not p.is_relative_to(folder) for p in named.files))


@dataclass
class _Named:
    """The files that the study in `folder` names, wherever they lie."""

    folder: Path
    files: set[Path] = field(default_factory=set)
    absent: dict[Path, bool] = field(default_factory=dict)
    """The paths outside the folder at which there is nothing, and whether each is a setting."""
    passed_over: set[Path] = field(default_factory=set)
    """The folders that are not copied whole, since they may hold any amount of other things."""
    failure: str | None = None
    """Why not all could be found."""

    def find(self, settings: StudyFile) -> None:
        """Look at each path that the study names, and at its recordings."""
        whole, others = [self.folder], set[Path]()
        for path, is_setting in set(named_paths(settings, self.folder)):
            if path.is_relative_to(self.folder) and not (is_setting and path.exists()):
                continue
            if os.path.isfile(path):
                self.files.add(path)
            elif not os.path.exists(path):
                self.absent[path] = is_setting or self.absent.get(path, False)
            elif is_setting and not self.folder.is_relative_to(path):
                self.files.update(_files_in(path))
                whole.append(path)
            elif path.is_dir() and path != settings.corpus.audio:
                others.add(path)
        self.passed_over = {path for path in others if not any(map(path.is_relative_to, whole))}
        self.files.update(_recordings(settings.corpus, self.folder))

    def refuse_to_lose(self, archive: Path) -> None:
        """Raise if `archive` holds files that the study may still need, but that were not found."""
        places = [OUTSIDE] if self.failure else [_name(path, self.folder) for path in self.absent]
        if not (places and archive.exists()):
            return
        with zipfile.ZipFile(archive) as earlier:
            gone = set(earlier.namelist()) - {_name(path, self.folder) for path in self.files}
        starts = tuple(f"{place}/" for place in places)
        if lost := sorted(name for name in gone if f"{name}/".startswith(starts)):
            raise LogatomeError(
                f"{archive} holds files that a new backup would lack: {some_of(lost, most=3)}. "
                f"Choose another name. {self.failure or 'The study names them, but they are gone.'}"
            )

    def notes(self) -> Iterator[str]:
        """What the backup lacks."""
        if self.failure:
            yield (
                f"The backup may lack files that the study names outside its folder. {self.failure}"
            )
        if missing := sorted(str(path) for path, is_setting in self.absent.items() if is_setting):
            yield f"The backup lacks what the study names but is not there: {some_of(missing)}."
        if folders := sorted(map(str, self.passed_over)):
            yield f"The study names folders that are not copied whole: {some_of(folders)}."


def _contents(folder: Path, named: set[Path], manifest: Path | None) -> dict[str, Path | bytes]:
    """The archive's files by name, listed while no server can change the store."""
    files: dict[str, Path | bytes] = {}
    store = folder / STORE_NAME
    live = store, folder / f"{STORE_NAME}-journal"  # a plain copy of these could be torn

    def list_files() -> None:
        for path in (*_files_in(folder), *named):
            if path not in live and not _is_backup(path):
                files[_name(path, folder)] = path
        if manifest and manifest.is_file():  # `record` rewrites it after every take
            files[_name(manifest, folder)] = manifest.read_bytes()

    if store.exists():
        with store_errors(store), closing(sqlite3.connect(":memory:")) as copy:
            copy_store(store, copy, meanwhile=list_files)
            files[STORE_NAME] = copy.serialize() if store.stat().st_size else b""
    else:
        list_files()
    return files


def _pack(files: dict[str, Path | bytes], archive: Path) -> None:
    archive.touch(0o600)
    with (
        zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed,
        progress.track("Backing up", len(files)) as advance,
    ):
        packed.comment = _COMMENT
        for name, content in sorted(files.items()):
            if isinstance(content, bytes):
                packed.writestr(name, content, zipfile.ZIP_DEFLATED)
            else:
                packed.write(content, name)
            advance(1)


def _name(path: Path, folder: Path) -> str:
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    drive = [safe_name(path.drive.strip(":"))] if path.drive else []
    return "/".join([OUTSIDE, *drive, *path.parts[1:]])


def _is_backup(path: Path) -> bool:
    if path.suffix.lower() == ".wav":  # spares opening each recording
        return False
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as packed:
        return packed.comment == _COMMENT
    return False


def _files_in(folder: Path) -> Iterator[Path]:
    """The files below `folder`, less results, caches, unfinished files and Python environments."""
    results = set[Path]()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_fail):
        place = Path(parent)
        leads_back = place.is_symlink() and place.parent.resolve().is_relative_to(place.resolve())
        if leads_back or "pyvenv.cfg" in names:
            folders.clear()
            continue
        skipped: tuple[str, ...] = _NOT_KEPT
        if place != folder / "prepared":  # kept, so that a restored study runs as it is
            results |= {place / name for name in published_files(place)}
            skipped = (*_NOT_KEPT, LEDGER_FOLDER)
        folders[:] = [name for name in folders if name not in skipped]
        for path in (place / name for name in names):
            is_unfinished = path.name.startswith(".") and path.suffix == ".part"
            if path not in results and not is_unfinished and path.is_file():
                yield path


def _fail(error: OSError) -> None:
    raise error


def _recordings(corpus: CorpusSettings, folder: Path) -> Iterator[Path]:
    """The recordings that a manifest lists. Or, if the study's `folder` lies inside the folder of
    recordings, the audio files there with their label files."""
    if corpus.manifest and corpus.manifest.is_file():
        with corpus.decoding(lambda note: None):  # only the files' names matter here
            listed = from_manifest(corpus.manifest, corpus.audio or corpus.manifest.parent, {})
        yield from (Path(os.path.normpath(recording.path)) for recording in listed)
    elif corpus.audio and corpus.audio in folder.parents:
        for path in map(Path, audio_files(corpus.audio)[0].values()):
            labels = [label_file(path, corpus.labels)] if corpus.labels else []
            yield from filter(Path.is_file, [path, *labels])
