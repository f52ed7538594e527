"""The audio of every take, kept in step with the store and the manifest.

A take is entered in the store, then written, then marked as on disk, and then listed in the
manifest. Deleting goes the other way. So wherever the server is killed, the manifest names only
whole files, and the store knows every file.
"""

import io
import itertools
import json
import logging
import os
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import soundfile

from logatome.audio.files import Samples
from logatome.corpus.take_names import take_folder, take_stem
from logatome.errors import LogatomeError, some_of
from logatome.people.recording.erasing import is_still_heard
from logatome.people.recording.script import Prompt, Script
from logatome.people.recording.settings import MAX_TRIES
from logatome.people.recording.talkers import (
    Talker,
    Talkers,
    active,
    by_token,
    is_admitted,
    progress,
)
from logatome.people.store import Database, Store
from logatome.people.withdrawal import Withdrawals
from logatome.storage.atomic import SCRATCH_FILES, replacing, write_file
from logatome.storage.digests import file_digest
from logatome.tables.write import write_csv


class Manifest:
    """Writes the table of accepted takes that `[corpus] manifest` names, from the store. It never
    overwrites a file that someone else has written or edited."""

    def __init__(self, path: Path, store: Store, script: Script) -> None:
        self.path, self._store, self._script = path, store, script
        self._rows: dict[int, pl.DataFrame] = {}
        self._written: str | None = None

    def refuse_foreign(self) -> str | None:
        """Raise an error if the manifest on disk is not one that logatome wrote. Returns its
        digest, or None if there is no file."""
        if not self.path.exists():
            return None
        found = file_digest(self.path)
        known = "SELECT 1 FROM manifests WHERE digest = ?"
        if not self._store.call(lambda db: db.execute(known, (found,)).fetchone()):
            raise LogatomeError(
                f"{self.path}: `logatome record` did not write this manifest, or it has been "
                "edited since, so it is not overwritten. Move it away, and a new one lists the "
                "takes that were recorded here."
            )
        return found

    def forget(self, talker: int) -> None:
        """Drop a talker's remembered rows after their takes changed, so that `write` reads them
        again."""
        self._rows.pop(talker, None)

    def write(self) -> None:
        """Rewrite the manifest from the store, atomically."""
        found = self.refuse_foreign()
        if found != self._written:  # another server of this study has written it
            self._rows.clear()
        table = self._store.call(self._table)
        with replacing(self.path, durable=True) as scratch:
            write_csv(table, scratch)
            new = file_digest(scratch)

            def remember(db: Database) -> None:
                db.execute("DELETE FROM manifests WHERE digest IS NOT ?", (found,))
                db.execute("INSERT OR IGNORE INTO manifests VALUES (?)", (new,))

            self._store.call(remember)  # first, so that a crash leaves a file that is known
        self._written = new

    def _table(self, db: Database) -> pl.DataFrame:
        talkers = active(db)
        for talker in talkers:
            if talker["id"] not in self._rows:
                self._rows[talker["id"]] = self._rows_of(db, talker)
        table = pl.concat(self._rows[talker["id"]] for talker in talkers)
        has_styles = self._script.settings.styles or table["style"].count()
        return table if has_styles else table.drop("style")

    def _rows_of(self, db: Database, talker: Talker) -> pl.DataFrame:
        takes = db.execute(
            """SELECT file, word, ?, nullif(style, ''), CAST(take AS TEXT), max(id) FROM takes
            WHERE talker = ? AND on_disk AND rejected IS NULL GROUP BY word, style, take""",
            (talker["name"], talker["id"]),
        )
        answers = json.loads(talker["attributes"] or "{}")
        return pl.DataFrame(
            [take[:5] for take in takes if take["word"] in self._script.words],
            dict.fromkeys(("file", "word", "talker", "style", "take"), pl.String),
            orient="row",
        ).with_columns(
            pl.lit(answers.get(question.name), pl.String).alias(question.name)
            for question in self._script.questions
        )


@dataclass(frozen=True)
class Take:
    """One attempt of a talker at a prompt: its audio, and the fault found in it, if any."""

    upload: str
    microphone: str
    prompt: Prompt
    samples: Samples
    rate_hz: int
    fault: tuple[str, str] | None
    """Its name, and a sentence about it."""


class Archive:
    """Keeps the audio of the takes in its `folder`, in step with the store and the manifest. Any
    thread may use it."""

    def __init__(
        self, withdrawals: Withdrawals, manifest: Manifest, store: Store, talkers: Talkers
    ) -> None:
        self.folder, self.withdrawals, self._manifest = withdrawals.audio, withdrawals, manifest
        self._store, self._talkers = store, talkers
        self._lock = threading.Lock()
        self.problem: str | None = None
        """Why the manifest is behind the store, if it is."""

    def open(self) -> list[str]:
        """Bring files, store and manifest into step, as is needed after a crash. Returns notes for
        the user on takes that no longer count."""
        self._manifest.refuse_foreign()
        self._store.call(self._talkers.fill)
        notes = self._store.call(self._take_stock)
        self._manifest.write()
        if self._store.call(_has_withdrawn_takes) or is_still_heard(self.withdrawals.folder):
            self.withdrawals.carry_out(lambda: True, self._manifest.path)
        return notes

    def _take_stock(self, db: Database) -> list[str]:
        takes = db.execute(
            "SELECT takes.*, status FROM takes JOIN talkers ON talkers.id = talker"
        ).fetchall()
        for folder in {(self.folder / t["file"]).parent for t in takes if not t["on_disk"]}:
            for scratch in folder.glob(SCRATCH_FILES):
                scratch.unlink()
        for scratch in self._manifest.path.parent.glob(SCRATCH_FILES):
            scratch.unlink()
        takes = [take for take in takes if take["status"] == "active"]
        there = {t["id"] for t in takes if os.path.isfile(os.path.join(self.folder, t["file"]))}
        gone = [t for t in takes if t["on_disk"] and t["id"] not in there]
        if gone and not there:
            raise LogatomeError(
                f"{self.folder} holds none of the {len(gone):,} takes that were recorded for this "
                "study. Put them back, or start a new recording in a folder of its own."
            )
        changed = [(t["id"],) for t in takes if t["on_disk"] != (t["id"] in there)]
        db.executemany("UPDATE takes SET on_disk = NOT on_disk WHERE id = ?", changed)
        notes = []
        if missed := [take["file"] for take in gone if not take["rejected"]]:
            notes.append(f"These files are gone, so they are prompted again: {some_of(missed)}.")
        if unlisted := sorted({take["word"] for take in takes} - set(self._talkers.script.words)):
            notes.append(
                "These words are no longer in the table of words, so their takes are kept but "
                f"left out of the manifest: {some_of(unlisted)}."
            )
        return notes

    @contextmanager
    def _changing(self, token: str) -> Iterator[Talker]:
        with self._lock:
            talker = self._store.call(lambda db: by_token(db, token))
            self._manifest.forget(talker["id"])
            yield talker

    def keep(self, token: str, take: Take) -> str | None:
        """Store a take and its audio, only once even if it is uploaded again. Returns the reason
        why it is rejected, or None."""
        with self._changing(token) as talker:
            entry = self._store.call(lambda db: self._enter(db, talker, take))
            if entry is None:
                return None
            if not entry["on_disk"]:
                wav = io.BytesIO()
                soundfile.write(wav, take.samples, take.rate_hz, "PCM_24", format="WAV")
                write_file(self.folder / entry["file"], wav.getvalue(), durable=True)
                written = "UPDATE takes SET on_disk = 1 WHERE id = ?"
                self._store.call(lambda db: db.execute(written, (entry["id"],)).rowcount)
            if not entry["rejected"]:
                self.update_manifest()
            return entry["rejected"]

    def _enter(self, db: Database, talker: Talker, take: Take) -> sqlite3.Row | None:
        """Enter a take in the store unless it is there, and return its row. Returns None if the
        talker has withdrawn or has no tries left."""
        find = "SELECT * FROM takes WHERE talker = ? AND upload = ?", (talker["id"], take.upload)
        if not is_admitted(talker):
            return None
        if entry := db.execute(*find).fetchone():
            return entry
        so_far = progress(db, talker)
        if so_far.tries[take.prompt] >= MAX_TRIES:
            return None
        rejected: tuple[str | None, str | None] = take.fault or (None, None)
        if not take.fault and take.prompt in so_far.recorded:
            rejected = "surplus", "another window had recorded this prompt already"
        file = self._free_name(db, talker["name"], take.prompt, rejected=bool(rejected[0]))
        db.execute(
            """INSERT INTO takes (talker, upload, microphone, word, style, take, file, folded,
            rejected, detail, recorded_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                *(talker["id"], take.upload, take.microphone, *take.prompt),
                *(file, _folded(file), *rejected, time.time()),
            ),
        )
        return db.execute(*find).fetchone()

    def _free_name(self, db: Database, talker: str, prompt: Prompt, *, rejected: bool) -> str:
        """A file name for a take that no file has, and that differs from all others in more than
        case."""
        folder = take_folder(talker) + ("/rejected" if rejected else "")
        name = take_stem(talker, prompt.word, prompt.style, prompt.take)
        stem = unicodedata.normalize("NFC", f"{folder}/{name}")
        names = (f"{stem}~{n}.wav" if n > 1 else f"{stem}.wav" for n in itertools.count(1))
        return next(
            file
            for file in names
            if not os.path.lexists(self.folder / file)
            and not db.execute("SELECT 1 FROM takes WHERE folded = ?", (_folded(file),)).fetchone()
        )

    def change(self, token: str, work: Callable[[Database, Talker], None]) -> None:
        """Change which takes of a talker are accepted, or the talker's answers, by this `work` on
        the store. The manifest follows, and all files stay."""
        with self._changing(token) as talker:
            self._store.call(lambda db: work(db, talker))
            self.update_manifest()

    def withdraw(self, token: str, *, by_experimenter: bool = False) -> None:
        """Delete all that is known of a talker, every take of theirs, and all made from those."""
        with self._changing(token) as talker:

            def delete(db: Database) -> bool:
                self._talkers.close(db, talker, "withdrawn", by_experimenter=by_experimenter)
                return _has_withdrawn_takes(db)

            self.withdrawals.carry_out(lambda: self._store.call(delete), self._manifest.path)
            self.update_manifest()

    def update_manifest(self) -> None:
        """Rewrite the manifest. If it is locked or has been edited, note the problem and go on,
        since the store has all that is needed to write it later."""
        try:
            self._manifest.write()
            self.problem = None
        except (LogatomeError, OSError) as error:
            if self.problem is None:
                logging.getLogger("logatome").error("The manifest is not up to date. %s", error)
            self.problem = str(error)


def _has_withdrawn_takes(db: Database) -> bool:
    theirs = "SELECT 1 FROM takes JOIN talkers ON talkers.id = talker WHERE status = 'withdrawn'"
    return db.execute(theirs).fetchone() is not None


def _folded(file: str) -> str:
    """A form of a file name that is equal for names which Windows or macOS takes for the same."""
    return unicodedata.normalize("NFD", file.upper().casefold())
