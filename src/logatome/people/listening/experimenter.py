"""The experimenter's page: links, progress and running accuracy, behind a key."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from logatome.people.listening import roster
from logatome.people.listening.procedure import Procedure
from logatome.people.listening.tables import TABLES, count_lists, is_frozen
from logatome.people.listening.track_overview import track_overview
from logatome.people.store import Database, Store, snapshot
from logatome.people.web import RequestBody, keyed_route, page, read_json

_SHOWN = ("id", "name", "token", "pilot", "participant", "headphones", "answered_at")


class ListenerAction(RequestBody):
    act: Literal["pilot", "replace", "delete"]
    listener: int = Field(default=0, ge=0, le=2**62)


@dataclass(frozen=True)
class ListenersOverview:
    """The endpoints of the page on which the experimenter follows and manages the listeners."""

    store: Store
    procedure: Procedure
    title: str
    key: str
    open_key: str | None
    withdraw: Callable[[str], Awaitable[None]]
    """Withdraws the listener of a token."""

    def routes(self) -> list[Route]:
        """The routes of the page, all of which need its secret key."""
        return [
            keyed_route("/experimenter/{key}", page("experimenter"), self.key),
            keyed_route("/experimenter/{key}/overview", self._overview, self.key),
            keyed_route("/experimenter/{key}/order", self._order, self.key, "POST"),
        ]

    async def _overview(self, request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(self._count))

    def _count(self) -> dict[str, Any]:
        """Count each listener's progress and each condition's accuracy. It works on a copy of the
        store, so that no answer has to wait."""
        with snapshot(self.store.path.parent, TABLES) as db:
            tally = "count(*) AS answered, sum(response = word) AS correct"
            tallies = {
                row["listener"]: dict(row)
                for row in db.execute(
                    f"SELECT listener, {tally} FROM answers WHERE NOT practice GROUP BY 1"
                )
            }
            conditions = db.execute(
                f"""SELECT pilot, condition, iif(track IS NULL, level, NULL) AS level, {tally}
                FROM answers JOIN listeners ON id = listener WHERE NOT practice GROUP BY 1, 2, 3"""
            )
            listeners = db.execute(
                """SELECT * FROM listeners WHERE status != 'replaced' OR opened_at OR answered_at
                ORDER BY list, id"""
            )
            return {
                "title": self.title,
                "frozen": is_frozen(db),
                "sessions": self.procedure.sessions,
                "lists": count_lists(db),
                "completed": len({listener["list"] for listener in roster.finishers(db)}),
                "dropouts": [listener["id"] for listener in roster.dropouts(db)],
                "open_key": self.open_key,
                "parameter": self.procedure.settings.participant_parameter,
                "tracks": track_overview(db, self.procedure),
                "conditions": [dict(row) for row in conditions],
                "listeners": [self._shown(row) | tallies.get(row["id"], {}) for row in listeners],
            }

    def _shown(self, listener: roster.Listener) -> dict[str, Any]:
        stage = self.procedure.stage(listener)
        sessions = range(1, self.procedure.sessions + 1)
        return {name: listener[name] for name in _SHOWN} | {
            "stage": "unopened" if stage == "consent" and not listener["opened_at"] else stage,
            "session": listener["session"],
            "code": self.procedure.way_out(listener).get("code"),
            "trials": sum(self.procedure.sizes.get((listener["list"], s), 0) for s in sessions),
        }

    async def _order(self, request: Request) -> Response:
        order = await read_json(request, ListenerAction)

        def work(db: Database) -> str | None:
            if order.act == "pilot":
                return roster.add_pilot(db)
            found = db.execute("SELECT * FROM listeners WHERE id = ?", (order.listener,)).fetchone()
            if found is None:
                raise HTTPException(404)
            if order.act == "delete":
                return found["token"]
            if found["status"] == "active" and self.procedure.stage(found) != "done":
                roster.release(db, found, "replaced")
            return None

        token = await self.store.run(work)
        if token and order.act == "delete":
            await self.withdraw(token)
        return JSONResponse(token if order.act == "pilot" else None)
