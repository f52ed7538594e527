"""The web addresses that a listener's page uses, all of them below the listener's own link."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from logatome.audio.files import Pcm, read_audio, read_exact
from logatome.people.listening import roster, sound_checks, ways_out
from logatome.people.listening.actions import ACTIONS, perform
from logatome.people.listening.playback import send_sound
from logatome.people.listening.presence import Presence
from logatome.people.listening.procedure import Procedure, planned
from logatome.people.listening.tables import is_frozen, stimulus_path
from logatome.people.listening.track_stimuli import TrackStimuli, to_play
from logatome.people.store import Database, Store
from logatome.people.web import RequestBody, page, read_json
from logatome.people.withdrawal import Withdrawals

STATIC = Path(__file__).with_name("static")

_LEVEL_WORDS = 8


@dataclass(frozen=True)
class ListenerPages:
    """The endpoints of the listeners' pages."""

    store: Store
    procedure: Procedure
    withdrawals: Withdrawals
    presence: Presence
    before_freezing: Callable[..., None]
    """Raises if the study has been edited since the plan was made. It is told whether the request
    `freezes` the plan."""
    track_stimuli: TrackStimuli

    def routes(self) -> list[Route]:
        """The routes of the listeners' pages."""
        return [
            *self.presence.routes(),
            Route("/listen/{token}/trial/{part}/{trial}", self._trial_sound),
            Route("/listen/{token}/sets", self._closed_sets),
            Route("/listen/{token}/withdraw", self._withdraw, methods=["POST"]),
            Route("/listen/{token}/{act}", self._act, methods=["POST"]),
            Route("/listen/{token}/sound/{name}", self._check_sound),
            Route("/listen/{token}", page("listen")),
        ]

    async def _act(self, request: Request) -> Response:
        """Carry out an action that a listener's page posts, and reply with the listener's new
        state."""
        token, name = request.path_params.values()
        if name not in ACTIONS:
            raise HTTPException(404)
        return await self._reply(token, name, await read_json(request, ACTIONS[name][0]))

    async def _reply(self, token: str, name: str, body: RequestBody) -> Response:
        def work(db: Database, *, may_freeze: bool) -> dict[str, Any] | None:
            listener = roster.by_token(db, token)
            if not (may_freeze or listener["pilot"] or is_frozen(db)):
                return None
            return perform(db, self.procedure, listener, name, body)

        state = await self.track_stimuli.run(
            partial(work, may_freeze=name not in ("start", "answer"))
        )
        if state is None:
            await run_in_threadpool(self.before_freezing, freezes=name == "answer")
            state = await self.track_stimuli.run(partial(work, may_freeze=True))
        assert state is not None
        if state["stage"] in ("withdrawn", "deleted"):  # the page then says that all is deleted
            await run_in_threadpool(self.withdrawals.finish)
        return JSONResponse(state | {"server_waits": token == self.presence.token})

    async def _withdraw(self, request: Request) -> Response:
        """Delete a listener who withdraws, and reply with their way out. That may hold their id,
        which the store no longer has afterwards."""
        token = request.path_params["token"]
        await read_json(request, RequestBody)
        listener = await self.store.run(lambda db: roster.by_token(db, token))
        await self.withdraw(token, by_experimenter=False)
        way = ways_out.of_listener(self.procedure.settings, listener, "withdrawn")
        return JSONResponse({"stage": "withdrawn", **way})

    async def withdraw(self, token: str, *, by_experimenter: bool = True) -> None:
        """Delete the listener of a link from the store, and from all that was made from it."""

        def delete(db: Database) -> bool:
            listener = roster.by_token(db, token)
            answered = roster.withdraw(db, listener, by_experimenter=by_experimenter)
            self.track_stimuli.forget_unanswered(db, self.procedure)
            return answered

        await self.store.run(lambda db: roster.by_token(db, token))
        await run_in_threadpool(self.withdrawals.carry_out, lambda: self.store.call(delete))

    def _path(self, digest: str) -> Path:
        return stimulus_path(self.store.path.parent, digest)

    async def _trial_sound(self, request: Request) -> Response:
        """Send the WAV of the current trial or of one of the next few. It is asked for by number,
        so that its address does not tell the word."""
        token, *numbers = request.path_params.values()
        if not all(number.isdecimal() and len(number) < 10 for number in numbers):
            raise HTTPException(404)
        part, trial = map(int, numbers)

        def work(db: Database) -> str:
            listener = roster.by_token(db, token)
            if (
                self.procedure.stage(listener) != "trials"
                or part != self.procedure.part(listener)
                or not 0 <= trial - listener["trial"] <= self.procedure.ahead
                or trial > self.procedure.sizes[listener["list"], part]
            ):
                raise HTTPException(404)
            if (stimulus := to_play(db, self.procedure, listener, trial))["erased"]:
                raise HTTPException(404)
            return stimulus["digest"]

        path = self._path(await self.track_stimuli.run(work))
        return await send_sound(request, lambda: read_exact(path)[0], self.procedure.rate_hz)

    async def _check_sound(self, request: Request) -> Response:
        token, name = request.path_params.values()
        make = await self.store.run(lambda db: self._maker(db, roster.by_token(db, token), name))
        return await send_sound(request, make, self.procedure.rate_hz)

    async def _closed_sets(self, request: Request) -> Response:
        """Send the labels of every closed set, so that a page can see whether they fit on it."""
        await self.store.run(lambda db: roster.by_token(db, request.path_params["token"]))
        return JSONResponse(self.procedure.labels)

    def _maker(self, db: Database, listener: roster.Listener, name: str) -> Callable[[], Pcm]:
        """Return a function that makes a sound for the listener's sound, headphone or volume check.
        It is called later, so that it does not hold up the database's thread.

        `name` is "sound", the number of a headphone trial, or "level". Raises HTTP 404 if the
        listener is not at a stage that plays that sound.
        """
        stage, puzzle = self.procedure.stage(listener), listener["puzzle"]
        rate_hz, level_dbov = self.procedure.rate_hz, self.procedure.level_dbov
        if stage == "sound" == name:
            return lambda: sound_checks.tones(puzzle, rate_hz=rate_hz, level_dbov=level_dbov)
        if stage == "headphones" and name in map(str, range(sound_checks.HEADPHONE_TRIALS)):
            return lambda: sound_checks.headphone_trial(
                puzzle, int(name), rate_hz=rate_hz, level_dbov=level_dbov
            )
        if name != "level" or stage not in ("level", "trials"):
            raise HTTPException(404)
        words = (planned(db, listener["list"], 0, n + 1) for n in range(_LEVEL_WORDS))
        paths = [self._path(word["digest"]) for word in words if word and not word["erased"]]
        if not (self.procedure.level_by_speech and paths):
            (noise,) = db.execute("SELECT noise FROM plan").fetchone()
            return lambda: np.frombuffer(noise, "<i2")
        return lambda: sound_checks.one_after_another(
            [read_audio(path)[0] for path in paths], rate_hz
        )
