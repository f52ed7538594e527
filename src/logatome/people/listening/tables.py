"""The listening test's part of the store. Times are seconds since 1970."""

import re
from collections.abc import Container
from pathlib import Path

from logatome.people.store import Database, Tables
from logatome.storage.atomic import SCRATCH_FILES

STIMULI_FOLDER = "listening-stimuli"
"""In a study's folder: the stimuli of its listening plan."""

_VERSION_1 = (
    """CREATE TABLE plan (
        study TEXT NOT NULL,           -- the name of the study file
        inputs TEXT NOT NULL,          -- JSON: all that the plan and its stimuli were made from
        first_round INTEGER NOT NULL,  -- for how many listeners it was made
        rate_hz INTEGER NOT NULL,
        level_dbov REAL NOT NULL,      -- the active level of its speech
        noise BLOB NOT NULL            -- for calibration: 16-bit little-endian samples
    )""",
    """CREATE TABLE alternatives (
        closed_set TEXT NOT NULL,
        place INTEGER NOT NULL,
        response TEXT NOT NULL,
        label TEXT NOT NULL,
        PRIMARY KEY (closed_set, place)
    ) WITHOUT ROWID""",
    """CREATE TABLE stimuli (
        id INTEGER PRIMARY KEY,
        file TEXT NOT NULL,
        word TEXT NOT NULL,
        closed_set TEXT NOT NULL,
        condition TEXT NOT NULL,
        level REAL,
        digest TEXT NOT NULL
    )""",
    """CREATE TABLE trials (
        list INTEGER NOT NULL,
        session INTEGER NOT NULL,      -- 0 is practice
        trial INTEGER NOT NULL,
        stimulus INTEGER NOT NULL,
        PRIMARY KEY (list, session, trial)
    ) WITHOUT ROWID""",
    """CREATE TABLE listeners (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        list INTEGER NOT NULL,
        pilot INTEGER NOT NULL,
        token TEXT NOT NULL UNIQUE,
        code TEXT NOT NULL,            -- shown on completion
        status TEXT NOT NULL DEFAULT 'active',  -- or screened, excluded, replaced, withdrawn
        participant TEXT UNIQUE,       -- the id with which they came through the open link
        browser TEXT,                  -- the secret of the browser that did
        opened_at REAL,
        consent TEXT,                  -- the text that they agreed to
        consented_at REAL,
        attributes TEXT,               -- JSON: their answers to the questions
        puzzle TEXT,                   -- the seed of the sound checks
        attempt INTEGER NOT NULL DEFAULT 0,     -- failures at the current check
        sound_checked INTEGER NOT NULL DEFAULT 0,
        gain_db REAL,
        headphones TEXT,               -- passed or failed
        device TEXT,
        session INTEGER NOT NULL DEFAULT 1,     -- with the next two: the trial to answer
        practising INTEGER NOT NULL DEFAULT 0,
        trial INTEGER NOT NULL DEFAULT 1,
        plays INTEGER NOT NULL DEFAULT 0,       -- how often that trial has been started
        turn TEXT,                     -- names the run of trials that started it last
        answered_at REAL
    )""",
    """CREATE TABLE answers (
        listener INTEGER NOT NULL,
        session INTEGER NOT NULL,
        practice INTEGER NOT NULL,
        trial INTEGER NOT NULL,
        file TEXT NOT NULL,
        word TEXT NOT NULL,
        condition TEXT NOT NULL,
        level REAL,
        stimulus TEXT NOT NULL,        -- the digest
        response TEXT NOT NULL,
        rt_ms REAL NOT NULL,
        button_row INTEGER NOT NULL,
        button_column INTEGER NOT NULL,
        word_row INTEGER NOT NULL,
        word_column INTEGER NOT NULL,
        interrupted INTEGER NOT NULL,
        answered_at REAL NOT NULL,
        places TEXT NOT NULL,          -- JSON: the row and column of every button
        PRIMARY KEY (listener, session, practice, trial)
    ) WITHOUT ROWID""",
)

_VERSION_2 = (
    # The store describes what was heard, so that the answers need no other file. What version 1
    # did not keep is left empty, until `serve` finds it in the study.
    """CREATE TABLE recordings (
        file TEXT PRIMARY KEY,         -- as in `stimuli` and `answers`
        audio TEXT NOT NULL,           -- its digest
        word TEXT NOT NULL,
        talker TEXT NOT NULL,
        duration_s REAL NOT NULL DEFAULT 0,
        attributes TEXT NOT NULL DEFAULT '{}',          -- JSON
        talker_attributes TEXT NOT NULL DEFAULT '{}'    -- JSON
    ) WITHOUT ROWID""",
    """INSERT INTO recordings (file, audio, word, talker)
    SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'),
        json_extract(value, '$[2]')
    FROM plan, json_each(inputs, '$.recordings') WHERE key IN (SELECT file FROM stimuli)""",
    """INSERT OR IGNORE INTO recordings (file, audio, word, talker)
    SELECT file, '', word, '' FROM stimuli""",  # those that only practice uses
    "UPDATE plan SET inputs = json_remove(inputs, '$.recordings', '$.sets')",
    # JSON: the word's phones, target and attributes.
    "ALTER TABLE alternatives ADD COLUMN details TEXT NOT NULL DEFAULT '{}'",
    # How many lists are handed out. Any further ones only go on with those who have begun.
    "ALTER TABLE plan ADD COLUMN lists INTEGER NOT NULL DEFAULT 0",
    "UPDATE plan SET lists = (SELECT coalesce(max(list), 0) FROM trials)",
    # The procedure as the listener met it: "comfort" or "meter", the meter's reading, and
    # whether practice showed the right answer.
    "ALTER TABLE listeners ADD COLUMN level_set_by TEXT",
    "ALTER TABLE listeners ADD COLUMN level_db_spl REAL",
    "ALTER TABLE listeners ADD COLUMN feedback INTEGER",
    # Of a listener who has withdrawn: a keyed hash by which the open link knows them again.
    "ALTER TABLE listeners ADD COLUMN known_by TEXT",
    # Whether its file was deleted, since it held the voice of a talker who has withdrawn.
    "ALTER TABLE stimuli ADD COLUMN erased INTEGER NOT NULL DEFAULT 0",
)

_VERSION_3 = (
    # The adaptive track of a trial, if any. After a track's first trial, `stimulus` is a row with
    # no level and an empty digest, and each level that is played gets a row of its own.
    "ALTER TABLE trials ADD COLUMN track INTEGER",
    "ALTER TABLE answers ADD COLUMN track TEXT",
    "CREATE INDEX stimuli_by_key ON stimuli (file, condition, level)",
    "CREATE INDEX stimuli_by_digest ON stimuli (digest)",
    # Whether the trial had been started before. Earlier versions said only `interrupted`.
    "ALTER TABLE answers ADD COLUMN heard_twice INTEGER",
    # 1 if the browser reported a gap in the sound. Not all can tell, so it is never 0.
    "ALTER TABLE answers ADD COLUMN underrun INTEGER",
    # Of a listener from the open link: the time of their last step; whether their page is shown,
    # hidden or closed; keyed hashes of the secrets by which it knows them again, as JSON; and the
    # id with which they came to a later session, if that was another.
    "ALTER TABLE listeners ADD COLUMN stepped_at REAL",
    "ALTER TABLE listeners ADD COLUMN page TEXT NOT NULL DEFAULT 'shown'",
    "ALTER TABLE listeners ADD COLUMN proofs TEXT NOT NULL DEFAULT '[]'",
    "ALTER TABLE listeners ADD COLUMN later_id TEXT",
    # Of a listener whose status is withdrawn: whether it was the experimenter who deleted them.
    "ALTER TABLE listeners ADD COLUMN deleted INTEGER NOT NULL DEFAULT 0",
)

TABLES = Tables("listening", [_VERSION_1, _VERSION_2, _VERSION_3])


def is_frozen(db: Database) -> bool:
    """Whether someone other than a pilot has answered."""
    return bool(
        db.execute(
            """SELECT 1 FROM listeners
            WHERE NOT pilot AND EXISTS (SELECT 1 FROM answers WHERE listener = id)"""
        ).fetchone()
    )


def count_lists(db: Database) -> int:
    """How many lists are handed out to listeners."""
    return db.execute("SELECT coalesce(max(lists), 0) FROM plan").fetchone()[0]


def stimulus_path(folder: Path, digest: str) -> Path:
    """The file of a stimulus of the study in `folder`."""
    return folder.joinpath(STIMULI_FOLDER, f"{digest}.wav")


def remove_other_stimuli(folder: Path, kept: Container[str]) -> None:
    """Delete the study's stimuli but for those with the digests `kept`. The user's files stay."""
    for path in (folder / STIMULI_FOLDER).glob("*"):
        is_ours = re.fullmatch(r"[0-9a-f]{32}\.wav", path.name) or path.match(SCRATCH_FILES)
        if is_ours and path.stem not in kept:
            path.unlink(missing_ok=True)


def list_name(number: int) -> str:
    """The name of the first listener on a list."""
    return f"L{number:02}"
