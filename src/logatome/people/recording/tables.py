"""The recording's part of the store. Times are seconds since 1970."""

from logatome.people.store import Tables

_VERSION_1 = (
    """CREATE TABLE talkers (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        token TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL DEFAULT 'active',  -- or screened, withdrawn, removed
        consent TEXT,                  -- the text that they agreed to
        consented_at REAL,
        attributes TEXT                -- JSON: their answers to the questions
    )""",
    """CREATE TABLE microphones (      -- one row each time that a talker sets the level
        talker INTEGER NOT NULL,
        name TEXT NOT NULL,            -- chosen by the page
        rate_hz INTEGER NOT NULL,
        gain_db REAL NOT NULL,
        device TEXT NOT NULL,
        browser TEXT NOT NULL,
        applied TEXT NOT NULL,         -- JSON: the settings that the browser says it applied
        PRIMARY KEY (talker, name)
    )""",
    """CREATE TABLE takes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        talker INTEGER NOT NULL,
        upload TEXT NOT NULL,          -- chosen by the page, and the same on a retry
        microphone TEXT NOT NULL,
        word TEXT NOT NULL,
        style TEXT NOT NULL,
        take INTEGER NOT NULL,
        file TEXT NOT NULL,            -- relative to the folder of the recordings
        folded TEXT NOT NULL UNIQUE,   -- the same, as a disk that ignores case sees it
        on_disk INTEGER NOT NULL DEFAULT 0,
        rejected TEXT,                 -- why it is not in the manifest, such as empty or redone
        detail TEXT,
        recorded_at REAL NOT NULL,
        UNIQUE (talker, upload)
    )""",
    """CREATE TABLE skips (
        talker INTEGER NOT NULL,
        word TEXT NOT NULL,
        style TEXT NOT NULL,
        take INTEGER NOT NULL,
        PRIMARY KEY (talker, word, style, take)
    ) WITHOUT ROWID""",
    "CREATE TABLE manifests (digest TEXT PRIMARY KEY)",  # of those that may be on disk and are ours
)

_VERSION_2 = (
    # 0 once the experimenter has asked for the prompt again, so that the talker's tries start anew
    "ALTER TABLE takes ADD COLUMN is_a_try INTEGER NOT NULL DEFAULT 1",
    # Of a talker whose status is withdrawn: whether it was the experimenter who deleted them.
    "ALTER TABLE talkers ADD COLUMN deleted INTEGER NOT NULL DEFAULT 0",
)

TABLES = Tables("recording", [_VERSION_1, _VERSION_2])
