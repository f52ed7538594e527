"""The secrets in links. Whoever has a link may use it, so none can be guessed."""

import secrets

from starlette.exceptions import HTTPException

from logatome.people.store import Database

EXPERIMENTER = "experimenter"


def new_token() -> str:
    """128 random bits, in letters and digits only, which mail programs leave in one piece."""
    return secrets.token_hex(16)


def stored_key(db: Database, name: str = EXPERIMENTER) -> str:
    """The key of this name. It is made on first use, and stays the same across restarts."""
    db.execute("INSERT OR IGNORE INTO secrets VALUES (?, ?)", (name, new_token()))
    return db.execute("SELECT value FROM secrets WHERE name = ?", (name,)).fetchone()[0]


def require_key(given: str, key: str) -> None:
    """Answer 404 unless `given` is `key`."""
    if not secrets.compare_digest(given.encode(errors="replace"), key.encode()):
        raise HTTPException(404)
