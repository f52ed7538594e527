import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from logatome.errors import LogatomeError
from logatome.people.store import STORE_NAME, Store, StoreError, Tables, snapshot

FIRST = Tables("notes", [["CREATE TABLE notes (text TEXT UNIQUE)"]])
SECOND = Tables("notes", [*FIRST.versions, ["ALTER TABLE notes ADD COLUMN stars DEFAULT 3"]])


def add(text):
    return lambda db: db.execute("INSERT INTO notes (text) VALUES (?)", (text,)).rowcount


def notes(folder, tables=FIRST):
    with snapshot(folder, tables) as db:
        return [tuple(row) for row in db.execute("SELECT * FROM notes ORDER BY rowid")]


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_an_old_store_opens_and_a_newer_one_is_refused(tmp_path):
    with Store(tmp_path, FIRST) as store:
        store.call(add("a"))
    assert notes(tmp_path, SECOND) == [("a", 3)]
    assert notes(tmp_path, FIRST) == [("a",)]
    Store(tmp_path, SECOND).close()
    with pytest.raises(LogatomeError, match="later release"):
        Store(tmp_path, FIRST)
    with pytest.raises(LogatomeError, match="later release"):
        notes(tmp_path, FIRST)


def test_failed_work_changes_nothing_and_spares_the_work_beside_it(tmp_path):
    def work(number):
        def both(db):
            add(str(number))(db)
            if number % 2:
                raise KeyError(number)

        try:
            store.call(both)
        except KeyError:
            return False
        return True

    with Store(tmp_path, FIRST) as store, ThreadPoolExecutor(16) as pool:
        assert list(pool.map(work, range(200))) == [True, False] * 100
    assert sorted(int(text) for (text,) in notes(tmp_path)) == list(range(0, 200, 2))


def test_a_full_disk_is_reported_and_loses_nothing(tmp_path):
    with Store(tmp_path, FIRST) as store:
        store.call(add("kept"))
        store.call(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
        with pytest.raises(StoreError, match="full"):
            store.call(add("x" * 100_000))
        store.call(add("later"))
    assert notes(tmp_path) == [("kept",), ("later",)]


def test_reading_writes_nothing(tmp_path):
    folder = tmp_path / "a study #1 100%?" if sys.platform != "win32" else tmp_path / "a #1 100%"
    folder.mkdir()
    assert notes(folder) == []
    assert contents(folder) == {}
    with Store(folder, FIRST) as store:
        store.call(add("a"))
        before = contents(folder)
        assert notes(folder) == [("a",)]
        assert contents(folder) == before


def test_a_store_whose_writer_died_in_a_commit_reads_as_before(tmp_path):
    with Store(tmp_path, FIRST) as store:
        store.call(add("a"))
    size = (tmp_path / STORE_NAME).stat().st_size
    dying = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
        "db.execute('PRAGMA cache_size = 1'); db.execute('DELETE FROM notes');"
        "db.executemany('INSERT INTO notes VALUES (?)', [(str(n) * 99,) for n in range(999)]);"
        f"os.kill(os.getpid(), {int(signal.SIGTERM)})"
    )
    subprocess.run([sys.executable, "-c", dying, tmp_path / STORE_NAME], check=False)
    assert (tmp_path / STORE_NAME).stat().st_size > size
    before = contents(tmp_path)
    assert notes(tmp_path) == [("a",)]
    assert contents(tmp_path) == before


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (tmp_path / STORE_NAME).write_bytes(b"not a database" * 100)
    for attempt in (lambda: Store(tmp_path, FIRST), lambda: notes(tmp_path)):
        with pytest.raises(StoreError, match=STORE_NAME):
            attempt()
    assert (tmp_path / STORE_NAME).read_bytes() == b"not a database" * 100


def test_a_result_comes_back_only_after_the_commit(tmp_path):
    with Store(tmp_path, FIRST) as store, ThreadPoolExecutor(1) as pool:
        reader = sqlite3.connect(tmp_path / STORE_NAME, isolation_level=None)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM notes").fetchall()  # a reader holds up every commit
        pending = pool.submit(store.call, add("a"))
        with pytest.raises(TimeoutError):
            pending.result(0.2)
        reader.close()
        assert pending.result() == 1
