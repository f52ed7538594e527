"""The web addresses that a talker's page uses, all of them below the talker's own link."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from logatome.corpus.faults.acoustic import judge_take
from logatome.people.recording.archive import Archive, Take
from logatome.people.recording.script import Prompt
from logatome.people.recording.settings import LONGEST_TAKE_S
from logatome.people.recording.talkers import Talker, Talkers, by_token, is_admitted
from logatome.people.store import Database, Store
from logatome.people.web import FormAnswers, RequestBody, page, read_bytes, read_json

STATIC = Path(__file__).with_name("static")

_NAME_LENGTH = 32
_MAX_MICROPHONES = 1000
_LONGEST_UPLOAD_S = LONGEST_TAKE_S + 10  # with a late start and both margins
_DOUBTS = {
    "empty": ("empty", "nothing was heard"),
    "noise": ("noise", "a cough or another noise, in place of the word or close to it"),
    "several": ("several", "more than one word was heard"),
    "faint": ("level", "far quieter than this talker's other words"),
    "early": ("truncated", "the sound began before the prompt appeared"),
    "endless": ("truncated", "the sound did not end"),
}
"""What the page, which hears the whole stream, may find wrong with a take (see `cutting.js`), and
the fault that is then stored."""
_Name = Annotated[str, Field(min_length=_NAME_LENGTH, max_length=_NAME_LENGTH)]
_Text = Annotated[str, Field(max_length=500)]


class Named(RequestBody):
    name: _Name


class Redo(Named):
    by: Literal["talker", "page"] = "talker"


class Microphone(Named):
    rate_hz: Annotated[int, Field(ge=8000, le=192_000)]
    gain_db: Annotated[float, Field(ge=0, le=30)]
    device: _Text
    browser: _Text
    applied: Annotated[dict[_Text, _Text | bool | int | float], Field(max_length=30)]


def warm_up() -> None:
    """Load the code that judges takes, so that the first talker does not wait for it."""
    judge_take(np.zeros(48_000, np.float32), 48_000)


def _keep_microphone(db: Database, talker: Talker, m: Microphone) -> None:
    (count,) = db.execute(
        "SELECT count(*) FROM microphones WHERE talker = ?", (talker["id"],)
    ).fetchone()
    if not is_admitted(talker) or count >= _MAX_MICROPHONES:
        raise HTTPException(409)
    db.execute(
        "INSERT OR IGNORE INTO microphones VALUES (?, ?, ?, ?, ?, ?, ?)",
        (talker["id"], m.name, m.rate_hz, m.gain_db, m.device, m.browser, json.dumps(m.applied)),
    )


def _take_back(db: Database, talker: Talker, redo: Redo) -> None:
    """Reject an accepted take, so that it is prompted again."""
    why = "the talker took it back" if redo.by == "talker" else "the talker went on speaking"
    db.execute(
        """UPDATE takes SET rejected = 'redone', detail = ?
        WHERE talker = ? AND upload = ? AND rejected IS NULL""",
        (why, talker["id"], redo.name),
    )


@dataclass(frozen=True)
class TalkerPages:
    """The endpoints of the talkers' pages. Each action replies with the talker's new state."""

    store: Store
    talkers: Talkers
    archive: Archive

    def routes(self) -> list[Route]:
        """The routes of the talkers' pages: one for each action, the page, and its texts."""
        acts = {
            "open": self._reply,
            "consent": self._consent,
            "questions": self._questions,
            "microphone": self._microphone,
            "take/{microphone}/{prompt}/{upload}": self._take,
            "skip": self._skip,
            "redo": self._redo,
            "withdraw": self._withdraw,
        }
        return [
            *(Route(f"/record/{{token}}/{at}", act, methods=["POST"]) for at, act in acts.items()),
            Route("/record/{token}", page("record")),
        ]

    async def _reply(
        self,
        request: Request,
        act: Callable[[Database, Talker], None] | None = None,
        rejected: str | None = None,
    ) -> Response:
        def work(db: Database) -> dict[str, Any]:
            if act:
                act(db, by_token(db, request.path_params["token"]))
            return self.talkers.view(db, by_token(db, request.path_params["token"]))

        state = await self.store.run(work)
        if state["stage"] in ("withdrawn", "deleted"):  # the page then says that all is deleted
            await run_in_threadpool(self.archive.withdrawals.finish)
        return JSONResponse(state | {"rejected": rejected})

    async def _consent(self, request: Request) -> Response:
        return await self._reply(request, self.talkers.consent)

    async def _questions(self, request: Request) -> Response:
        answers = (await read_json(request, FormAnswers)).answers
        return await self._reply(request, lambda db, who: self.talkers.answer(db, who, answers))

    async def _microphone(self, request: Request) -> Response:
        body = await read_json(request, Microphone)
        return await self._reply(request, lambda db, who: _keep_microphone(db, who, body))

    async def _skip(self, request: Request) -> Response:
        key = (await read_json(request, Named)).name
        return await self._reply(request, lambda db, who: self.talkers.skip(db, who, key))

    async def _redo(self, request: Request) -> Response:
        take_back = partial(_take_back, redo=await read_json(request, Redo))
        await run_in_threadpool(self.archive.change, request.path_params["token"], take_back)
        return await self._reply(request)

    async def _withdraw(self, request: Request) -> Response:
        await run_in_threadpool(self.archive.withdraw, request.path_params["token"])
        return await self._reply(request)

    async def _take(self, request: Request) -> Response:
        """Receive a take, check it for faults and store it. The request's body is one channel of
        little-endian 32-bit floats, at the microphone's sample rate. The query may name a
        `doubt`."""
        token, microphone, key, upload = request.path_params.values()
        doubt = request.query_params.get("doubt")
        if doubt and doubt not in _DOUBTS:
            raise HTTPException(400)

        def look_up(db: Database) -> tuple[Prompt, int]:
            talker = by_token(db, token)
            prompt = self.talkers.script.prompts(talker["name"]).get(key)
            known = db.execute(
                "SELECT rate_hz FROM microphones WHERE talker = ? AND name = ?",
                (talker["id"], microphone),
            ).fetchone()
            if not (prompt and known and len(upload) == _NAME_LENGTH):
                raise HTTPException(409)
            return prompt, known["rate_hz"]

        prompt, rate_hz = await self.store.run(look_up)
        body = await read_bytes(request, 4 * rate_hz * _LONGEST_UPLOAD_S, within_s=300)
        if not body or len(body) % 4 or not np.isfinite(np.frombuffer(body, "<f4")).all():
            raise HTTPException(400)

        def judge_and_keep() -> str | None:
            samples = np.frombuffer(body, "<f4").clip(-1, 1)
            fault = _DOUBTS[doubt] if doubt else None
            if not fault and (flag := judge_take(samples, rate_hz)):
                fault = flag.fault, flag.detail
            take = Take(upload, microphone, prompt, samples, rate_hz, fault)
            return self.archive.keep(token, take)

        return await self._reply(request, rejected=await run_in_threadpool(judge_and_keep))
