"""The open link, which knows again those who have begun, and gives newcomers a list.

A participant's id is no secret: Prolific's is the same in every study, and SONA's is a short
number. So it leads back to a test only together with a secret: that of a browser in which the
listener has been, the id of a Prolific submission with which they have come, or their own link.
"""

import json
import re
import time
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from logatome.people.listening import places, roster
from logatome.people.listening.procedure import Procedure
from logatome.people.listening.roster import Listener
from logatome.people.listening.ways_out import WAY_OF_STAGE, way_out
from logatome.people.store import Database, Store
from logatome.people.web import RequestBody, keyed_route, page, read_json

OPEN_KEY = "open link"

_LONGEST_ID = 200
_MOST_PROOFS = 20
_PROLIFIC_ID = re.compile(r"[0-9a-f]{24,}")  # of a participant, or of a submission
_PLACEHOLDER = re.compile(r"\{*%[A-Z_]+%\}*")  # in a link that did not come through its panel


class Joining(RequestBody):
    query: dict[str, str]
    browser: Annotated[str, Field(min_length=32, max_length=64)]
    token: str = ""
    """Of the personal link that they have pasted."""
    someone_else: bool = False
    """They say that a test which was begun in this browser is not theirs."""


@dataclass(frozen=True)
class _Visit:
    """Someone's arrival through the open link."""

    db: Database
    procedure: Procedure
    body: Joining

    @property
    def participant(self) -> str | None:
        names = self.procedure.settings.participant_parameter, "PROLIFIC_PID"
        given = (self.body.query.get(name) for name in names)
        return next((text for text in given if text and not _PLACEHOLDER.fullmatch(text)), None)

    @property
    def _from_prolific(self) -> bool:
        if (participant := self.participant) is None:
            return False
        named = participant == self.body.query.get("PROLIFIC_PID")
        return named or bool(_PROLIFIC_ID.fullmatch(participant))

    def _proofs(self) -> list[str]:
        """The secrets that came with the visit, as they are stored."""
        secrets = [f"browser {self.body.browser}"]
        if _PROLIFIC_ID.fullmatch(submission := self.body.query.get("SESSION_ID", "")):
            secrets.append(f"submission {submission}")
        return [roster.keyed_hash(self.db, secret) for secret in secrets]

    def _proven(self, condition: str, *values: object) -> list[Listener]:
        """The listeners who meet an SQL `condition`, and one of whose secrets this visit has."""
        proofs = set(self._proofs())
        return [
            listener
            for listener in self.db.execute(f"SELECT * FROM listeners WHERE {condition}", values)
            if self.body.browser == listener["browser"]
            or self.body.token == listener["token"]
            or proofs.intersection(json.loads(listener["proofs"]))
        ]

    def _identify(self) -> tuple[str, Listener | None]:
        """Who has come: "known" with their row, "begun" with a row if only the browser says so, or
        "consent" for a newcomer. Anything else names the text that turns them away."""
        if self.participant:
            by_id = "?1 IN (participant, later_id)"
            with_id = self.db.execute(f"SELECT 1 FROM listeners WHERE {by_id}", (self.participant,))
            if with_id.fetchone():
                proven = self._proven(by_id, self.participant)
                return ("known", proven[0]) if proven else ("other_browser", None)
            if withdrawn := roster.withdrawn_with_id(self.db, self.participant):
                return self.procedure.stage(withdrawn), None
        if self._is_for_later_session():
            if self._from_prolific:
                return "no_first_session", None
            # A panel may give someone another id for each session.
            waiting = self._unfinished("session > 1")
            return ("begun", waiting[0]) if len(waiting) == 1 else ("other_browser", None)
        if not self.participant and (begun := self._unfinished("participant IS NULL")):
            return "begun", begun[-1]
        return "consent", None

    def _is_for_later_session(self) -> bool:
        later = [str(number) for number in range(2, self.procedure.sessions + 1)]
        return self.body.query.get("session") in later

    def _unfinished(self, condition: str) -> list[Listener]:
        """The unfinished tests that meet an SQL `condition`, and may be this person's."""
        unfinished = f"status = 'active' AND NOT pilot AND session <= ? AND {condition} ORDER BY id"
        found = self._proven(unfinished, self.procedure.sessions)
        if pasted := [listener for listener in found if listener["token"] == self.body.token]:
            return pasted
        # A row without consent is nobody else's. A repeat of this very request finds its own so.
        return [each for each in found if not (self.body.someone_else and each["consented_at"])]

    def _free_list(self) -> int | None:
        return places.free_list(self.db, self.procedure, has_place=self._from_prolific)

    def look(self) -> dict[str, Any]:
        """What the page has to show. It stores nothing of the visit, which may be a scanner's."""
        stage, settings = self._identify()[0], self.procedure.settings
        if stage == "consent" and self._free_list() is None:
            stage = "full"
        if stage == "consent":
            return {"stage": stage, "declined": way_out(settings, "declined", self.participant)}
        if stage in WAY_OF_STAGE:
            return {"stage": stage, **way_out(settings, WAY_OF_STAGE[stage], self.participant)}
        return {"stage": stage}

    def enter(self) -> str:
        """The token of the person's own link. A newcomer takes a list with it. Raises HTTP 409 if
        they are turned away, for the reason that `look` gives."""
        stage, listener = self._identify()
        if stage == "consent" and (number := self._free_list()):
            listener = roster.add_visitor(self.db, number)
            arrival = {"participant": self.participant, "browser": self.body.browser}
            roster.update(self.db, listener, opened_at=time.time(), **arrival)
        elif listener is None:
            raise HTTPException(409)
        elif listener["status"] == "active" and self.participant not in (
            None,
            listener["participant"],
        ):
            roster.update(self.db, listener, later_id=self.participant)
        if listener["status"] == "active":
            proofs = list(dict.fromkeys([*self._proofs(), *json.loads(listener["proofs"])]))
            roster.update(self.db, listener, proofs=json.dumps(proofs[:_MOST_PROOFS]))
        return listener["token"]


@dataclass(frozen=True)
class OpenLink:
    """The endpoints of the open link."""

    store: Store
    procedure: Procedure
    key: str

    def routes(self) -> list[Route]:
        """The routes of its page, all of which need the link's key."""
        return [
            keyed_route("/join/{key}", page("join"), self.key),
            keyed_route("/join/{key}/sets", self._closed_sets, self.key),
            keyed_route("/join/{key}/{step}", self._step, self.key, "POST"),
        ]

    async def _closed_sets(self, request: Request) -> Response:
        return JSONResponse(self.procedure.labels)

    async def _step(self, request: Request) -> Response:
        steps = {"look": _Visit.look, "list": _Visit.enter}
        if (step := steps.get(request.path_params["step"])) is None:
            raise HTTPException(404)
        body = await read_json(request, Joining)

        def work(db: Database) -> object:
            visit = _Visit(db, self.procedure, body)
            if len(visit.participant or "") > _LONGEST_ID:
                raise HTTPException(400)
            return step(visit)

        return JSONResponse(await self.store.run(work))
