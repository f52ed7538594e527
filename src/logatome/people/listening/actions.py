"""What a listener's page can post: consent, questions, checks, the start of trials, and answers.

A request for a step that is not the listener's next one changes nothing.

A *turn* is one run of trials in one tab, from a click on the start button, under a random name.
The server counts how often the current trial has been started: by a new turn, or by the answer
before it. So whatever makes a listener start again marks the trial, and a retry does not.
"""

import json
import time
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from starlette.exceptions import HTTPException

from logatome.people.forms import all_understood, has_room
from logatome.people.listening import places, sound_checks
from logatome.people.listening.procedure import Procedure, planned
from logatome.people.listening.roster import Listener, by_token, release, update
from logatome.people.listening.tables import count_lists
from logatome.people.listening.track_stimuli import decided, to_play
from logatome.people.store import Database, new_token
from logatome.people.web import FormAnswers, RequestBody

HEADPHONE_ATTEMPTS = 2


class Attempt(RequestBody):
    attempt: int
    answers: Annotated[list[int], Field(max_length=sound_checks.HEADPHONE_TRIALS)]


class ChosenLevel(RequestBody):
    gain_db: Annotated[float, Field(ge=-60, le=0)]
    device: Annotated[str, Field(max_length=500)]


def consent(db: Database, procedure: Procedure, listener: Listener, body: RequestBody) -> None:
    """Record a listener's consent, with the time and the text that they agreed to."""
    if procedure.stage(listener) == "consent":
        agreed = procedure.texts["consent"]
        update(db, listener, consent=agreed, consented_at=time.time(), puzzle=new_token())


def questions(db: Database, procedure: Procedure, listener: Listener, body: FormAnswers) -> None:
    """Store a listener's answers about themselves if they may take part. Otherwise screen them out,
    and store none of the answers."""
    if procedure.stage(listener) != "questions":
        return
    asked = procedure.settings.questions
    if not all_understood(asked, body.answers):
        raise HTTPException(400)
    admitted = places.admitted_to_other_lists(db, procedure, listener)
    fits = listener["pilot"] or has_room(asked, body.answers, admitted, count_lists(db))
    if fits and all(q.admits(body.answers[q.name]) for q in asked):
        update(db, listener, attributes=json.dumps(body.answers))
    else:
        release(db, listener, "screened")


def sound(db: Database, procedure: Procedure, listener: Listener, body: Attempt) -> None:
    """Pass the sound check if the listener counted the tones rightly, and else draw new tones."""
    if procedure.stage(listener) == "sound" and body.attempt == listener["attempt"]:
        passed = body.answers == [sound_checks.tone_count(listener["puzzle"])]
        attempt = 0 if passed else body.attempt + 1
        update(db, listener, sound_checked=passed, attempt=attempt, puzzle=new_token())


def level(db: Database, procedure: Procedure, listener: Listener, body: ChosenLevel) -> None:
    """Store the volume that the listener has set, which then holds for the whole test."""
    if procedure.stage(listener) == "level":
        set_by = procedure.settings.level
        db_spl = procedure.settings.level_db_spl if set_by == "meter" else None
        update(db, listener, gain_db=body.gain_db, device=body.device)
        update(db, listener, level_set_by=set_by, level_db_spl=db_spl)


def headphones(db: Database, procedure: Procedure, listener: Listener, body: Attempt) -> None:
    """Judge an attempt at the headphone check, which needs all six trials right. A listener who
    fails the last attempt is flagged or excluded, as the study says."""
    if procedure.stage(listener) != "headphones" or body.attempt != listener["attempt"]:
        return
    if body.answers == sound_checks.pitched_noises(listener["puzzle"]):
        update(db, listener, headphones="passed")
    elif body.attempt + 1 < HEADPHONE_ATTEMPTS:
        update(db, listener, attempt=body.attempt + 1, puzzle=new_token())
    else:
        update(db, listener, headphones="failed")
        if procedure.settings.headphone_check == "exclude":
            release(db, listener, "excluded")


_Count = Annotated[int, Field(ge=0, le=10**7)]
_Place = Annotated[int, Field(ge=1, le=10**4)]


class Start(RequestBody):
    turn: Annotated[str, Field(min_length=1, max_length=64)]


class Answer(Start):
    session: _Count
    part: _Count
    trial: _Count
    button: _Count
    places: list[tuple[_Place, _Place]]
    """The row and column of every button, since the page does not know which one is right."""
    rt_ms: Annotated[float, Field(ge=0, le=1e12)]
    interrupted: bool
    go_on: bool
    """Whether the page would play the next trial at once."""


class Underrun(RequestBody):
    session: _Count
    part: _Count
    trial: _Count


def practise(db: Database, procedure: Procedure, listener: Listener, body: RequestBody) -> None:
    """Start the practice trials before the listener's next session, if practice is on offer."""
    if procedure.stage(listener) == "trials" and procedure.offers_practice(listener):
        update(db, listener, practising=True)


def start(db: Database, procedure: Procedure, listener: Listener, body: Start) -> dict[str, Any]:
    """Handle a click on the start button: count the current trial as played, and tell the page
    whether to play it. The first session begins with practice."""
    if procedure.stage(listener) == "trials" and listener["turn"] != body.turn:
        first = listener["session"] == 1 and procedure.offers_practice(listener)
        practising = first or listener["practising"]
        update(db, listener, turn=body.turn, plays=listener["plays"] + 1, practising=practising)
    return {"play": procedure.stage(listener) == "trials"}


def hold(db: Database, procedure: Procedure, listener: Listener, body: Start) -> dict[str, Any]:
    """End a turn whose page has not played the current trial after all, but asks first. The trial
    then does not count as started."""
    if listener["turn"] == body.turn and listener["plays"]:
        update(db, listener, plays=listener["plays"] - 1, turn=new_token())
    return {"held": True}


def underrun(db: Database, procedure: Procedure, listener: Listener, body: Underrun) -> None:
    """Mark an answered trial whose sound may have had a gap. A browser tells this only later."""
    db.execute(
        """UPDATE answers SET underrun = 1
        WHERE listener = ? AND session = ? AND practice = ? AND trial = ?""",
        (listener["id"], body.session, body.part == 0, body.trial),
    )


def answer(db: Database, procedure: Procedure, listener: Listener, body: Answer) -> dict[str, Any]:
    """Store a listener's answer to the current trial, and move on to the next. An answer that is
    sent again changes nothing."""
    if listener["status"] != "active":
        return {"play": False}
    current = listener["session"], procedure.part(listener), listener["trial"]
    if (body.session, body.part, body.trial) == current and listener["plays"]:
        _store(db, procedure, listener, body)
        _advance(db, procedure, listener, body)
        listener = by_token(db, listener["token"])
    elif not db.execute(
        "SELECT 1 FROM answers WHERE listener = ? AND session = ? AND practice = ? AND trial = ?",
        (listener["id"], body.session, body.part == 0, body.trial),
    ).fetchone():
        raise HTTPException(409)
    reply: dict[str, Any] = {"play": listener["plays"] > 0 and listener["turn"] == body.turn}
    if body.part == 0 and procedure.settings.feedback:
        reply["right"] = _right_button(procedure, planned(db, listener["list"], 0, body.trial))
    return reply


def _right_button(procedure: Procedure, stimulus: Any) -> int:
    return [word for word, _ in procedure.alternatives[stimulus["closed_set"]]].index(
        stimulus["word"]
    )


def _store(db: Database, procedure: Procedure, listener: Listener, body: Answer) -> None:
    stimulus = to_play(db, procedure, listener, body.trial)
    alternatives = procedure.alternatives[stimulus["closed_set"]]
    if not body.button < len(alternatives) == len(body.places):
        raise HTTPException(400)
    row = {
        "listener": listener["id"],
        "session": body.session,
        "practice": body.part == 0,
        "trial": body.trial,
        **{name: stimulus[name] for name in ("file", "word", "condition", "level", "track")},
        "stimulus": stimulus["digest"],
        "response": alternatives[body.button][0],
        "rt_ms": body.rt_ms,
        "interrupted": body.interrupted or listener["plays"] > 1,
        "heard_twice": listener["plays"] > 1,
        "answered_at": time.time(),
        "places": json.dumps(body.places),
    }
    row["button_row"], row["button_column"] = body.places[body.button]
    row["word_row"], row["word_column"] = body.places[_right_button(procedure, stimulus)]
    db.execute(f"INSERT INTO answers ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


def _advance(db: Database, procedure: Procedure, listener: Listener, body: Answer) -> None:
    every = procedure.settings.break_every
    then: dict[str, object]
    if body.trial < procedure.sizes[listener["list"], body.part]:
        rests = not body.go_on or (every > 0 and body.trial % every == 0)
        then = {"trial": body.trial + 1, "plays": not rests, "turn": body.turn}
    else:
        then = _after_part(listener)
    if listener["practising"]:
        then["feedback"] = procedure.settings.feedback or bool(listener["feedback"])
    update(db, listener, answered_at=time.time(), **then)


def _after_part(listener: Listener) -> dict[str, object]:
    """Where a listener stands after the last trial of their practice or session."""
    if listener["practising"]:
        return {"trial": 1, "plays": 0, "practising": False}
    return {"trial": 1, "plays": 0, "session": listener["session"] + 1, "turn": None}


def _pass_over_erased(db: Database, procedure: Procedure, token: str, *, playing: bool) -> Listener:
    """Move a listener past any trials whose stimuli were erased when a talker withdrew. If the page
    is `playing`, the trial at which they arrive is started in place of those.

    That waits until they start a session, since practice may come first, or another list.
    """
    while procedure.stage(listener := by_token(db, token)) == "trials":
        part, trial = procedure.part(listener), listener["trial"]
        if procedure.is_between(listener) or not decided(db, procedure, listener, trial)["erased"]:
            break
        if trial < procedure.sizes[listener["list"], part]:
            update(db, listener, trial=trial + 1, plays=playing and listener["plays"] > 0)
        else:
            update(db, listener, **_after_part(listener))
    return listener


def opened(db: Database, procedure: Procedure, listener: Listener, body: RequestBody) -> None:
    """Note when a listener's page is first opened."""
    if listener["opened_at"] is None and listener["status"] == "active":
        update(db, listener, opened_at=time.time())


ACTIONS: dict[str, tuple[type[RequestBody], Callable[..., dict[str, Any] | None]]] = {
    "open": (RequestBody, opened),
    "hide": (RequestBody, lambda *_: None),  # `places.note_step` makes a note of these two
    "close": (RequestBody, lambda *_: None),
    "consent": (RequestBody, consent),
    "questions": (FormAnswers, questions),
    "sound": (Attempt, sound),
    "level": (ChosenLevel, level),
    "headphones": (Attempt, headphones),
    "practise": (RequestBody, practise),
    "start": (Start, start),
    "hold": (Start, hold),
    "answer": (Answer, answer),
    "underrun": (Underrun, underrun),
}
"""The request and the handler of each action, by the last part of its address."""


def perform(
    db: Database, procedure: Procedure, listener: Listener, name: str, body: RequestBody
) -> dict[str, Any]:
    """Carry out one of the `ACTIONS`, and return the listener's new state for their page."""
    reply = ACTIONS[name][1](db, procedure, listener, body) or {}
    places.note_step(db, procedure, listener["token"], name)
    now = _pass_over_erased(db, procedure, listener["token"], playing=bool(reply.get("play")))
    if "play" in reply and not (now["plays"] and procedure.stage(now) == "trials"):
        reply["play"] = False
    return procedure.view(db, now) | reply
