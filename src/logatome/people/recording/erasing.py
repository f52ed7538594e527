"""Erasing the talkers who have withdrawn: takes, copies, rows in manifests, stimuli and verdicts.

The answers that listeners gave to their recordings are the listeners' data. They stay, under names
such as "withdrawn-3/1.wav" and without the talker's attributes. Every step can be done again, and
the store forgets the takes last, so that an erasure which was cut off can be finished.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from logatome.corpus.take_names import take_folder, take_prefix
from logatome.errors import LogatomeError
from logatome.people.listening import tables as listening
from logatome.people.recording import tables as recording
from logatome.people.review import tables as review
from logatome.people.store import Database, Store, snapshot
from logatome.people.withdrawal import Originals
from logatome.storage.atomic import safe_path, write_file
from logatome.storage.digests import file_digest
from logatome.storage.publishing import unpublish_some
from logatome.tables.text import normal, read_text

_WITHDRAWN = "SELECT id FROM talkers WHERE status = 'withdrawn'"


def withdrawn_talkers(folder: Path) -> set[str]:
    """The names of the talkers who have withdrawn from the study in `folder`."""
    with snapshot(folder, recording.TABLES) as db:
        return {n for (n,) in db.execute("SELECT name FROM talkers WHERE status = 'withdrawn'")}


def is_still_heard(folder: Path) -> bool:
    """Whether the listening plan still has takes of a talker who withdrew under release 0.1."""
    with snapshot(folder, recording.TABLES, listening.TABLES) as db:
        found = db.execute(
            """SELECT 1 FROM recordings JOIN talkers ON name = talker
            WHERE status = 'withdrawn' AND file NOT IN (SELECT file FROM takes)"""
        )
        return found.fetchone() is not None


def erase_talkers(folder: Path, audio: Path, prepared: Path, originals: Originals | None) -> None:
    """Erase what the study in `folder` has made of the withdrawn talkers' takes, bar its results.

    The takes themselves are deleted too, if `originals` says where they are.
    """
    if not (names := withdrawn_talkers(folder)):
        return
    with Store(folder, recording.TABLES, listening.TABLES, review.TABLES) as store:
        takes = store.call(
            lambda db: db.execute(f"SELECT file, talker IN ({_WITHDRAWN}) FROM takes").fetchall()
        )
        theirs, others = ({file for file, gone in takes if gone == side} for side in (1, 0))
        if originals:
            for manifest in _manifests(folder, originals.manifest):
                _remove_rows(manifest, theirs, others, store)
            _delete([originals.audio / file for file in theirs])
        # Their takes are known by name too, since the store has forgotten those of an earlier
        # withdrawal, which a running command or release 0.1 may have copied.
        starts = tuple(f"{take_folder(name)}/{take_prefix(name)}" for name in names)

        def is_theirs(file: str) -> bool:
            is_named_so = file.startswith(starts) and file not in others
            return file in theirs or (is_named_so and not (audio / file).exists())

        copies = {safe_path(Path(), file).as_posix() for file in theirs}
        if prepared.is_dir():
            _delete([prepared / file for file in copies])
            unpublish_some(prepared, "prepare", lambda file: file in copies or is_theirs(file))

        def forget(db: Database) -> set[str] | None:
            judged = [row for row in db.execute("SELECT file FROM verdicts") if is_theirs(*row)]
            db.executemany("DELETE FROM verdicts WHERE file = ?", map(tuple, judged))
            planned = db.execute("SELECT file, talker FROM recordings ORDER BY file").fetchall()
            heard = {file: talker for file, talker in planned if is_theirs(file)}
            _erase_babble(db, folder, surely=bool(heard))
            _make_anonymous(db, heard)
            if db.execute("SELECT 1 FROM plan").fetchone() is None:
                return None
            left = db.execute("SELECT digest FROM stimuli WHERE NOT erased")
            return {digest for (digest,) in left}

        if (kept := store.call(forget)) is not None:
            listening.remove_other_stimuli(folder, kept)
        if originals:
            store.call(
                lambda db: db.execute(f"DELETE FROM takes WHERE talker IN ({_WITHDRAWN})").rowcount
            )


def _delete(paths: Collection[Path]) -> None:
    """Delete files, and the talker's folders that this leaves empty."""
    for path in paths:
        path.unlink(missing_ok=True)
    for folder in sorted({path.parent for path in paths}, reverse=True):
        for empty in (folder, folder.parent) if folder.name == "rejected" else (folder,):
            with suppress(OSError):  # it holds other files
                empty.rmdir()


def _manifests(folder: Path, named: Path) -> Iterator[Path]:
    """The study's manifest, and any copy of it that was set aside near it or the study file."""
    for path in sorted({*named.parent.glob("*.csv"), *folder.glob("*.csv"), named}):
        with suppress(LogatomeError):  # it is missing, or no text
            columns = set(re.findall(r"\w+", read_text(path).partition("\n")[0].lower()))
            is_copy = columns >= {"file", "word", "talker", "take"}
            if path == named or (is_copy and not columns & {"response", "listener"}):
                yield path


def _remove_rows(manifest: Path, theirs: set[str], others: set[str], store: Store) -> None:
    """Remove the rows that name one of the files `theirs`, however the table has been edited."""
    names = {normal(Path(f).name) for f in theirs} - {normal(Path(f).name) for f in others}
    names |= set(map(normal, theirs))

    def is_theirs(row: str) -> bool:
        text = normal(row).replace("\\", "/")
        ends = [match.end() for match in re.finditer(r"\.wav", text)]
        starts = [match.end() for match in re.finditer(r"""^|[,;\t"'/ ]""", text)]
        return any(text[start:end] in names for end in ends for start in starts)

    # A row ends at the first line break outside a quoted cell.
    rows = re.findall(r'(?:(?<![^,;\t\n])"(?:[^"]|"")*+"|[^\n])*+\n?', read_text(manifest))
    kept = [row for row in rows if not is_theirs(row)]
    if len(kept) == len(rows):
        return
    text, before = "".join(kept), file_digest(manifest)
    write_file(manifest, text.encode("ascii" if text.isascii() else "utf-8-sig"), durable=True)
    still_ours = "INSERT OR IGNORE INTO manifests SELECT ? FROM manifests WHERE digest = ?"
    store.call(lambda db: db.execute(still_ours, (file_digest(manifest), before)).rowcount)


def _erase_babble(db: Database, folder: Path, *, surely: bool) -> None:
    """Mark stimuli with babble as erased, since babble may hold a withdrawn talker's voice.

    With `surely`, all are marked. Otherwise only those that were written after the first take of a
    talker who has withdrawn. Tracks then get no more of that babble either.
    """
    (since,) = db.execute(
        f"SELECT min(recorded_at) FROM takes WHERE talker IN ({_WITHDRAWN})"
    ).fetchone()
    in_babble = {
        name.removeprefix("conditions.").rsplit(".", 2)[0]
        for (inputs,) in db.execute("SELECT inputs FROM plan")
        for name, (value, _) in json.loads(inputs)["settings"].items()
        if name.endswith(".kind") and value == "babble"
    }
    erased = set()
    for number, condition, digest in db.execute(
        "SELECT id, condition, digest FROM stimuli"
    ).fetchall():
        if condition in in_babble:
            path = listening.stimulus_path(folder, digest)
            if surely or (since and path.exists() and path.stat().st_mtime >= since):
                db.execute("UPDATE stimuli SET erased = 1 WHERE id = ?", (number,))
                erased.add(condition)
    db.executemany(
        "UPDATE stimuli SET erased = 1 WHERE condition = ? AND digest = ''", ((c,) for c in erased)
    )


def _make_anonymous(db: Database, talker_of: dict[str, str]) -> None:
    """Rename these recordings in the plan and its answers, and mark their stimuli as erased."""
    taken = {talker for (talker,) in db.execute("SELECT talker FROM recordings")}
    free = (name for n in range(1, 10**6) if (name := f"withdrawn-{n}") not in taken)
    names = {talker: next(free) for talker in sorted(set(talker_of.values()))}
    db.execute("CREATE TEMP TABLE renamed (old TEXT PRIMARY KEY, new TEXT, name TEXT)")
    db.executemany(
        "INSERT INTO renamed VALUES (?, ?, ?)",
        ((f, f"{names[t]}/{n}.wav", names[t]) for n, (f, t) in enumerate(talker_of.items(), 1)),
    )
    for table, more in (
        ("recordings", ", talker = name, audio = '', attributes = '{}', talker_attributes = '{}'"),
        ("stimuli", ", erased = 1"),
        ("answers", ""),
    ):
        db.execute(f"UPDATE {table} SET file = new{more} FROM renamed WHERE file = old")
    db.execute("DROP TABLE renamed")
