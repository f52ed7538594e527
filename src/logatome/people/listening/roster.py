"""Which listener has which list of trials. Every list has an active listener, if only in the form
of a link that nobody has opened, and has more if the open link has handed it on (`places.py`).

Someone who comes through the open link is a *visitor* until they start the trials. Their list may
change till then, so only then are they named after it.
"""

import hmac
import itertools
import secrets
import sqlite3

from starlette.exceptions import HTTPException

from logatome.people.listening.tables import count_lists, list_name
from logatome.people.store import Database, new_token, stored_key

Listener = sqlite3.Row

_CODE_LETTERS = "ACDEFHJKLMNPRTUVWXY3479"  # none that looks like another
_VISITOR = "visitor-"
_UNOPENED = "NOT pilot AND opened_at IS NULL AND consented_at IS NULL"


def by_token(db: Database, token: str) -> Listener:
    """The listener of a link. Answers 404 if there is none."""
    if listener := db.execute("SELECT * FROM listeners WHERE token = ?", (token,)).fetchone():
        return listener
    raise HTTPException(404)


def update(db: Database, listener: Listener, **values: object) -> None:
    """Set the named columns of a listener's row in the store."""
    columns = ", ".join(f"{name} = ?" for name in values)
    db.execute(f"UPDATE listeners SET {columns} WHERE id = ?", (*values.values(), listener["id"]))


def _add(db: Database, name: str, number: int, *, pilot: bool) -> str:
    token, code = new_token(), "".join(secrets.choice(_CODE_LETTERS) for _ in range(8))
    db.execute(
        "INSERT INTO listeners (name, list, pilot, token, code) VALUES (?, ?, ?, ?, ?)",
        (name, number, pilot, token, code),
    )
    return token


def _free_name(db: Database, number: int) -> str:
    """The first name on a list that nobody has had. A link that was closed unopened was nobody."""
    used = db.execute(
        f"SELECT name FROM listeners WHERE list = ? AND NOT (status = 'replaced' AND {_UNOPENED})",
        (number,),
    )
    taken, first = {name for (name,) in used}, list_name(number)
    later = (f"{first}-{n}" for n in itertools.count(2))
    return next(name for name in itertools.chain([first], later) if name not in taken)


def fill_lists(db: Database) -> None:
    """Make a link for each list that lacks a listener."""
    active = db.execute("SELECT name, list FROM listeners WHERE status = 'active' AND NOT pilot")
    held = {listener["list"] for listener in active if not is_visitor(listener)}
    for number in sorted(set(range(1, count_lists(db) + 1)) - held):
        _add(db, _free_name(db, number), number, pilot=False)


def hand_out(db: Database, lists: int) -> None:
    """Have a link for each of the first `lists` lists. Unopened links to later ones are closed."""
    db.execute("UPDATE plan SET lists = ?", (lists,))
    db.execute(
        f"""UPDATE listeners SET status = 'replaced'
        WHERE status = 'active' AND {_UNOPENED} AND list > ?""",
        (lists,),
    )
    fill_lists(db)


def add_pilot(db: Database) -> str:
    """Add a pilot listener and return their link's token. Pilots try the lists in turn, and take no
    list away from a real listener."""
    (pilots,) = db.execute("SELECT count(*) FROM listeners WHERE pilot").fetchone()
    return _add(db, f"pilot-{pilots + 1}", pilots % count_lists(db) + 1, pilot=True)


def add_visitor(db: Database, number: int) -> Listener:
    """Add someone who has come through the open link, for now on the list of this `number`."""
    (newest,) = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'listeners'").fetchone()
    return by_token(db, _add(db, f"{_VISITOR}{newest + 1}", number, pilot=False))


def is_visitor(listener: Listener) -> bool:
    """Whether they came through the open link, and have not started the trials."""
    return listener["name"].startswith(_VISITOR)


def enrol(db: Database, visitor: Listener, number: int) -> None:
    """Give a visitor the list of this `number` for good. If its own link is unopened, they take
    that one's place and name."""
    db.execute(
        f"DELETE FROM listeners WHERE list = ? AND status = 'active' AND {_UNOPENED}", (number,)
    )
    update(db, visitor, list=number, name=_free_name(db, number))


def release(db: Database, listener: Listener, status: str) -> None:
    """End a listener's part with this `status`, and make a new link for their list if it needs
    one. Their answers stay in the store."""
    update(db, listener, status=status)
    fill_lists(db)


def withdraw(db: Database, listener: Listener, *, by_experimenter: bool) -> bool:
    """Delete a listener's answers and personal data, and make a new link for their list. Returns
    whether they had answered.

    Their old link then only says who has deleted the data. If they come back through the open link
    with their id, they are led to that message and get no new list.
    """
    known_by = listener["known_by"]
    if listener["participant"]:
        known_by = keyed_hash(db, f"participant {listener['participant']}")
    answers = db.execute("DELETE FROM answers WHERE listener = ?", (listener["id"],)).rowcount
    kept = [listener[column] for column in ("id", "name", "list", "pilot", "token")]
    deleted = listener["deleted"] if listener["status"] == "withdrawn" else by_experimenter
    db.execute(
        """REPLACE INTO listeners (id, name, list, pilot, token, known_by, deleted, code, status)
        VALUES (?, ?, ?, ?, ?, ?, ?, '', 'withdrawn')""",
        [*kept, known_by, deleted],
    )
    fill_lists(db)
    return answers > 0


def withdrawn_with_id(db: Database, participant: str) -> Listener | None:
    """What is left of the listener who had this id and has withdrawn, if there was one."""
    known_by = keyed_hash(db, f"participant {participant}")
    return db.execute("SELECT * FROM listeners WHERE known_by = ?", (known_by,)).fetchone()


def keyed_hash(db: Database, text: str) -> str:
    """A hash by which a `text` is recognised without being stored."""
    return hmac.new(stored_key(db, "withdrawals").encode(), text.encode(), "sha256").hexdigest()


def follow_new_plan(db: Database, lists: int) -> None:
    """Reset the listeners after the plan has changed, which it may before the first answer. A link
    stays valid if its list still exists, but the volume has to be set again."""
    db.execute(
        "UPDATE listeners SET status = 'replaced' WHERE status = 'active' AND (pilot OR list > ?)",
        (lists,),
    )
    db.execute(
        """UPDATE listeners SET gain_db = NULL, practising = 0, plays = 0, turn = NULL
        WHERE status = 'active'"""
    )


def finishers(db: Database) -> list[Listener]:
    """The listeners who have completed their list."""
    return db.execute(
        """SELECT * FROM listeners WHERE status = 'active' AND NOT pilot
        AND session > (SELECT max(session) FROM trials)"""
    ).fetchall()


def dropouts(db: Database) -> list[Listener]:
    """Those who came through the open link and stopped, and whose list another has completed."""
    finished = finishers(db)
    lists, ids = ({listener[column] for listener in finished} for column in ("list", "id"))
    begun = db.execute(
        "SELECT * FROM listeners WHERE status = 'active' AND browser NOT NULL AND answered_at"
    )
    return [each for each in begun if each["list"] in lists and each["id"] not in ids]
