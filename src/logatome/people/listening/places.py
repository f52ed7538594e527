"""When a list of trials is taken, and when it is free again for the open link to hand out.

A listener takes a list by consenting, and holds it until a time that each of their steps puts off.
Nobody is ever thrown out: a list whose hold has run out is given to a newcomer as well, and
whoever comes back goes on where they stopped. A panel does not tell who has left, so a newcomer
gets the list whose hold ends first. That is looked at again when they start the trials, by when
it is clearer who has gone.
"""

import json
import math
import time
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any

from logatome.people.listening import roster
from logatome.people.listening.procedure import Procedure
from logatome.people.listening.roster import Listener
from logatome.people.listening.tables import count_lists
from logatome.people.store import Database

_DAY_S = 24 * 3600
_PAGE_AFTER = {"open": "shown", "hide": "hidden", "close": "closed"}
"""The actions that a page does by itself, and that therefore renew no hold."""
_ACTIVE = "SELECT * FROM listeners WHERE status = 'active' AND NOT pilot"


def _held_until(procedure: Procedure, listener: Listener) -> float:
    """The time at which a listener's hold on their list ends."""
    if listener["browser"] is None:  # a link that the experimenter gave out, and may replace
        if listener["consented_at"]:
            return math.inf
        return 1 if listener["opened_at"] else 0  # long ago, since it may have been a mail scanner
    if listener["session"] > procedure.sessions:
        return math.inf
    settings = procedure.settings
    seen_at = max(listener[step] or 0 for step in ("opened_at", "stepped_at", "answered_at"))
    if listener["session"] > 1:
        return seen_at + 3600 * settings.min_gap_hours + _DAY_S * settings.hold_days
    if listener["page"] == "closed":
        return seen_at - _DAY_S  # so that it ends before the hold of someone who takes a long rest
    # To return a place, people go to the panel's tab. And a phone may close a page without a word.
    return seen_at + 60 * settings.hold_minutes / (2 if listener["page"] == "hidden" else 1)


def _holds(db: Database, procedure: Procedure, holders: Iterable[Listener]) -> dict[int, float]:
    """Until when each list is held by these `holders`. The last list comes first, because
    experimenters give out personal links from list 1 on."""
    until = dict.fromkeys(range(count_lists(db), 0, -1), 0.0)
    for listener in holders:
        if (number := listener["list"]) in until:
            until[number] = max(until[number], _held_until(procedure, listener))
    return until


def free_list(db: Database, procedure: Procedure, *, has_place: bool) -> int | None:
    """The list for a newcomer, or None if the study is full.

    A newcomer `has_place` if their panel sends people only while it has places. If all lists are
    held, someone must then have left just now, and `hold_minutes` need not have passed.
    """
    until = _holds(db, procedure, db.execute(_ACTIVE))
    number = min(until, key=until.__getitem__)
    early_s = 60 * procedure.settings.hold_minutes if has_place else 0
    return number if until[number] <= time.time() + early_s else None


def note_step(db: Database, procedure: Procedure, token: str, action: str) -> None:
    """After an action on a listener's page, renew their hold. A visitor who starts the trials gets
    their list for good, before their page has fetched any of its sounds."""
    listener = roster.by_token(db, token)
    if listener["browser"] is None or listener["status"] != "active":
        return
    if action not in _PAGE_AFTER:
        roster.update(db, listener, page="shown", stepped_at=time.time())
    elif (action, listener["page"]) != ("hide", "closed"):  # a page that closes sends both
        roster.update(db, listener, page=_PAGE_AFTER[action])
    if action == "start" and roster.is_visitor(listener) and procedure.stage(listener) == "trials":
        _enrol(db, procedure, listener)


def _enrol(db: Database, procedure: Procedure, visitor: Listener) -> None:
    """Give a visitor the list that most surely lacks a listener. Other visitors who had that one
    get this visitor's in exchange, until they choose in their turn."""
    active, own = db.execute(_ACTIVE).fetchall(), visitor["list"]
    until = _holds(db, procedure, filterfalse(roster.is_visitor, active))
    number = min(until, key=lambda n: (until[n], n != own))
    for other in filter(roster.is_visitor, active):
        if other["list"] == number:
            roster.update(db, other, list=own)
    roster.enrol(db, visitor, number)


def admitted_to_other_lists(db: Database, procedure: Procedure, listener: Listener) -> list[Any]:
    """The answers to the questions that count towards the quotas when `listener` asks to be
    admitted: for each other list, those of whoever holds it longest."""
    others = db.execute(f"{_ACTIVE} AND attributes NOT NULL AND list != ?", (listener["list"],))
    by_hold = sorted(others, key=lambda other: _held_until(procedure, other))
    return list({other["list"]: json.loads(other["attributes"]) for other in by_hold}.values())
