"""A command's output files, put in place together once all of them are written."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from logatome.errors import LogatomeError, some_of
from logatome.files.writing import write_file

WORK_FOLDER = ".logatome"
"""Holds the cache and the lists of what we wrote. A folder that has one is never read as corpus."""


def _ledger(folder: Path, name: str) -> Path:
    return folder / WORK_FOLDER / f"{name}.json"


def _read_ledger(folder: Path, name: str) -> dict[str, list[int] | None]:
    try:
        files = json.loads(_ledger(folder, name).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return {
        f: stamp for f, stamp in files.items() if not Path(f).anchor and ".." not in Path(f).parts
    }


def _stamp(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns]


def published_stamp(folder: Path, name: str) -> str | None:
    """Text that identifies the last publication, or None if its files have changed since."""
    files = _read_ledger(folder, name)
    whole = all(stamp and _stamp(folder / file) == stamp for file, stamp in files.items())
    return json.dumps(files) if files and whole else None


@contextmanager
def publishing(folder: Path, name: str) -> Iterator[Path]:
    """Give an empty folder, whose files move into `folder` if the block ends well.

    Files of the last publication of this `name` that are not written again are removed. Any other
    file in `folder` is the user's, and is neither removed nor overwritten.
    """
    for abandoned in (folder / WORK_FOLDER).glob(f"{name}-*.part"):
        shutil.rmtree(abandoned, ignore_errors=True)
    staging = folder / WORK_FOLDER / f"{name}-{secrets.token_hex(4)}.part"
    staging.mkdir(parents=True)
    try:
        yield staging
        new = sorted(p.relative_to(staging).as_posix() for p in staging.rglob("*") if p.is_file())
        old = _read_ledger(folder, name)
        if foreign := [file for file in new if file not in old and (folder / file).exists()]:
            raise LogatomeError(
                f"{folder} holds {some_of(foreign)}, which this command did not write and will "
                "not overwrite. Move that away, or choose another folder with --out."
            )
        write_file(_ledger(folder, name), json.dumps(dict.fromkeys([*old, *new])))
        _remove(folder, old.keys() - set(new))
        for file in new:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (staging / file).replace(folder / file)
        write_file(_ledger(folder, name), json.dumps({f: _stamp(folder / f) for f in new}))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _remove(folder: Path, files: set[str]) -> None:
    for file in files:
        (folder / file).unlink(missing_ok=True)
    parents = {parent for file in files for parent in Path(file).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):  # it still holds other files
            (folder / parent).rmdir()
