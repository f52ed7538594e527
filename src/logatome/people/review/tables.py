"""The table in the store that holds the reviewer's verdicts on recordings."""

import time
from collections.abc import Mapping

from logatome.corpus.model import Recording
from logatome.people.store import Database, Tables

FINE = "fine"

_VERSION_1 = (
    """CREATE TABLE verdicts (
        file TEXT NOT NULL,
        audio TEXT NOT NULL,           -- the digest of what was judged
        word TEXT NOT NULL,            -- what it was meant to be
        verdict TEXT NOT NULL,         -- fine, empty, wrong-word, truncated or level
        given_at REAL NOT NULL,        -- in seconds since 1970
        PRIMARY KEY (file, audio, word)
    ) WITHOUT ROWID""",
)

TABLES = Tables("review", [_VERSION_1])


def keep_verdict(db: Database, recording: Recording, verdict: str) -> None:
    """Store a verdict, in place of any earlier one."""
    db.execute(
        "REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)",
        (recording.file, recording.digest, recording.word, verdict, time.time()),
    )


def clear_verdict(db: Database, recording: Recording) -> None:
    """Delete the verdict on a recording, if it has one."""
    db.execute(
        "DELETE FROM verdicts WHERE audio = ? AND word = ? AND file = ?",
        (recording.digest, recording.word, recording.file),
    )


def current_verdicts(db: Database, recordings: Mapping[str, Recording]) -> dict[str, str]:
    """The verdict on each file that still has the audio and the word that were judged."""
    rows = db.execute("SELECT file, audio, word, verdict FROM verdicts ORDER BY file")
    return {
        file: verdict
        for file, audio, word, verdict in rows
        if (now := recordings.get(file)) and (now.digest, now.word) == (audio, word)
    }
