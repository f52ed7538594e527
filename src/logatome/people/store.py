"""`responses.sqlite`: all that people tell the server, on disk before it is acknowledged.

The store uses SQLite's rollback journal and not its write-ahead log. So at rest one file holds
everything, a reader writes nothing beside it, and what is deleted is overwritten. While a server
runs, a plain copy of that file may be torn: `copy_store` makes a sound one.
"""

import asyncio
import queue
import re
import secrets
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from logatome.errors import LogatomeError

T = TypeVar("T")
Database = sqlite3.Connection
_Job = tuple[Callable[[Database], Any], Future[Any]]

STORE_NAME = "responses.sqlite"
_WAIT_S = 30


@dataclass(frozen=True)
class Tables:
    """The tables of one part of the store, which has a format version of its own."""

    part: str
    versions: Sequence[Sequence[str]]
    """For each format version from 1, the SQL statements that lead to it. Only ever append, since
    an older store is upgraded by running the statements that it lacks."""


_CORE = Tables("core", [["CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL)"]])


class StoreError(LogatomeError):
    """The store could not be read or written. Nothing of the failed work was kept."""


def _store_error(path: Path, error: object) -> StoreError:
    return StoreError(
        f"{path}: {error}. The disk may be full or read-only, or the file damaged. "
        "Keep the file: it holds people's answers."
    )


def _connect(target: Path | str, *, uri: bool = False) -> Database:
    db = sqlite3.connect(
        target, timeout=_WAIT_S, isolation_level=None, check_same_thread=False, uri=uri
    )
    db.row_factory = sqlite3.Row
    return db


def refuse_damaged_store(db: Database, path: Path) -> None:
    """Raise unless SQLite finds all pages and indexes of the store at `path` in order."""
    (finding,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if finding != "ok":
        raise _store_error(path, finding.splitlines()[-1])


def _upgrade(db: Database, path: Path, parts: Sequence[Tables]) -> None:
    db.execute("CREATE TABLE IF NOT EXISTS versions (part TEXT PRIMARY KEY, version INTEGER)")
    stored = dict(db.execute("SELECT part, version FROM versions").fetchall())
    for tables in (_CORE, *parts):
        version, newest = stored.get(tables.part, 0), len(tables.versions)
        if version > newest:
            raise LogatomeError(
                f"{path}: a later release of logatome wrote it ({tables.part} format {version}; "
                f"this one knows {newest}). Update logatome."
            )
        if version < newest:
            for statements in tables.versions[version:]:
                for statement in statements:
                    db.execute(statement)
            db.execute("REPLACE INTO versions VALUES (?, ?)", (tables.part, newest))


class Store:
    """The store in a study's folder, made or upgraded on opening. Use it in a `with` block.

    Work is a function of the connection. It runs alone and atomically on the store's own thread,
    and its result comes back once its changes are on disk. If it raises, it has changed nothing.
    Work that waits together shares one commit, so a slow disk does not limit the number of people.
    """

    def __init__(self, folder: Path, *parts: Tables) -> None:
        self.path = folder / STORE_NAME
        try:
            self.path.touch(0o600)  # it holds the links, and what people say of themselves
            self._db = _connect(self.path)
            for pragma in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON"):
                self._db.execute(f"PRAGMA {pragma}")
        except (OSError, sqlite3.Error) as error:
            raise _store_error(self.path, error) from None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work_off, daemon=True)
        self._thread.start()
        try:
            self.call(lambda db: refuse_damaged_store(db, self.path))
            self.call(lambda db: _upgrade(db, self.path, parts))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the work that is waiting, and close the database."""
        self._jobs.put(None)
        self._thread.join()
        self._db.close()

    def call(self, work: Callable[[Database], T]) -> T:
        """Run `work` in a transaction, and return its result once that is on disk."""
        return self._submit(work).result()

    async def run(self, work: Callable[[Database], T]) -> T:
        """Run `work` as `call` does, without blocking the server's other requests."""
        return await asyncio.wrap_future(self._submit(work))

    def _submit(self, work: Callable[[Database], T]) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((work, future))
        return future

    def _work_off(self) -> None:
        while True:
            waiting = [self._jobs.get()]
            while not self._jobs.empty():
                waiting.append(self._jobs.get())
            if jobs := [job for job in waiting if job is not None]:
                self._commit(jobs)
            if None in waiting:
                return

    def _commit(self, jobs: list[_Job]) -> None:
        outcomes: list[tuple[Any, Exception | None]]
        try:
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                outcomes = [self._attempt(work) for work, _ in jobs]
        except sqlite3.Error as error:
            outcomes = [(None, _store_error(self.path, error))] * len(jobs)
        for (_, future), (result, failure) in zip(jobs, outcomes, strict=True):
            if failure is None:
                future.set_result(result)
            else:
                future.set_exception(failure)

    def _attempt(self, work: Callable[[Database], Any]) -> tuple[Any, Exception | None]:
        outcome: tuple[Any, Exception | None]
        self._db.execute("SAVEPOINT work")
        try:
            outcome = work(self._db), None
        except Exception as failure:
            if type(failure) in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise  # the disk or the file: SQLite may have rolled back the whole transaction
            self._db.execute("ROLLBACK TO work")
            outcome = None, failure
        self._db.execute("RELEASE work")
        return outcome


@contextmanager
def snapshot(folder: Path, *parts: Tables) -> Iterator[Database]:
    """A copy of the store in memory, in the newest format; with empty tables if there is none.

    It writes nothing in `folder`, and holds up a running server only while it copies.
    """
    path = folder / STORE_NAME
    with store_errors(path), closing(_connect(":memory:")) as db:
        if path.exists():
            copy_store(path, db)
        _upgrade(db, path, parts)
        yield db


@contextmanager
def store_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors in the block into one that names the store at `path`."""
    try:
        yield
    except sqlite3.Error as error:
        raise _store_error(path, error) from None


def copy_store(path: Path, into: Database, meanwhile: Callable[[], object] = lambda: None) -> None:
    """Copy the store at `path` into the database `into`, then call `meanwhile`. No server can
    change the store until both are done.
    """
    # SQLite takes a Windows share only as a path, `file:////server/name`, and not as a host.
    address = re.sub("^file://(?!/)", "file:////", path.absolute().as_uri()) + "?mode=ro"
    try:
        with closing(_connect(address, uri=True)) as source:
            source.execute("BEGIN")
            source.execute("SELECT count(*) FROM sqlite_master")
            source.backup(into)
            meanwhile()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        # The server died in a commit. Undoing that takes writing, so it is done on a copy.
        with tempfile.TemporaryDirectory() as scratch:
            for name in (f"{path.name}-journal", path.name):
                shutil.copyfile(path.with_name(name), Path(scratch, name))
            with closing(_connect(Path(scratch, path.name))) as source:
                source.backup(into)
        meanwhile()


def compact(folder: Path) -> None:
    """Write the store anew. Deleting a row overwrites it, but not the copies that SQLite left in
    unused parts of pages when it moved the row earlier."""
    path = folder / STORE_NAME
    with store_errors(path), closing(_connect(path)) as db:
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute("VACUUM")


EXPERIMENTER = "experimenter"


def new_token() -> str:
    """A secret for a link: 128 random bits as letters and digits, which e-mail leaves whole."""
    return secrets.token_hex(16)


def stored_key(db: Database, name: str = EXPERIMENTER) -> str:
    """The secret that guards a page, such as the experimenter's. It is made on first use and stored
    under `name`, so that the link stays the same across restarts."""
    db.execute("INSERT OR IGNORE INTO secrets VALUES (?, ?)", (name, new_token()))
    return db.execute("SELECT value FROM secrets WHERE name = ?", (name,)).fetchone()[0]
