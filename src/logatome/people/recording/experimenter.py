"""The experimenter's page: the talkers' links, progress and takes, behind a key."""

import json
import sqlite3
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from logatome.audio.files import read_audio
from logatome.people.recording.archive import Archive
from logatome.people.recording.script import Prompt
from logatome.people.recording.tables import TABLES
from logatome.people.recording.talkers import (
    Talker,
    Talkers,
    by_token,
    is_admitted,
    progress,
    start_anew,
)
from logatome.people.store import Database, Store, snapshot
from logatome.people.web import RequestBody, keyed_route, page, read_json
from logatome.tables.write import write_csv

_PROCESSING = {
    "autoGainControl": "gain control",
    "noiseSuppression": "noise suppression",
    "echoCancellation": "echo cancellation",
    "voiceIsolation": "voice isolation",
}
_TAKES_ON_A_PAGE = 50
_WAVEFORM_WIDTH = 240


class TalkerAction(RequestBody):
    act: Literal["add", "remove", "unskip", "again", "use", "correct", "delete"]
    token: str = ""
    take: str = ""
    """The name under which a take was uploaded."""
    answers: dict[str, str] = {}
    seen: int | None = None
    """How many talkers the page showed, so that an "add" which arrives twice adds one."""


def _listed(db: Database) -> list[Talker]:
    return db.execute("SELECT * FROM talkers WHERE status != 'removed' ORDER BY id").fetchall()


def _choose_take(db: Database, talker: Talker, order: TalkerAction) -> None:
    """Make a take the accepted one of its prompt ("use"), or accept none and ask "again"."""
    find = "SELECT * FROM takes WHERE talker = ? AND upload = ? AND on_disk"
    take = db.execute(find, (talker["id"], order.take)).fetchone()
    if not take:
        raise HTTPException(409)
    prompt = _prompt_of(take)
    if order.act == "use":
        db.execute(
            """UPDATE takes SET rejected = 'replaced', detail = 'the experimenter chose another'
            WHERE talker = ? AND word = ? AND style = ? AND take = ? AND rejected IS NULL""",
            (talker["id"], *prompt),
        )
        db.execute("UPDATE takes SET rejected = NULL, detail = NULL WHERE id = ?", (take["id"],))
    elif take["rejected"] is None:
        db.execute(
            """UPDATE takes SET rejected = 'redone', detail = 'the experimenter asked for it again'
            WHERE id = ?""",
            (take["id"],),
        )
        start_anew(db, talker, [prompt])


def _prompt_of(take: sqlite3.Row) -> Prompt:
    return Prompt(take["word"], take["style"], take["take"])


def _waveform(path: Path) -> str:
    """An SVG picture of a take and its length. Heights are square roots of the amplitude, so that
    weak consonants show, and full scale fills the picture."""
    samples, rate_hz = read_audio(path)
    columns = np.array_split(np.abs(samples), _WAVEFORM_WIDTH)
    heights = (0.3 + 20 * np.sqrt(column.max(initial=0)) for column in columns)
    lines = "".join(f"M{x + 0.5} {20 - h:.1f}v{2 * h:.1f}" for x, h in enumerate(heights))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WAVEFORM_WIDTH} 40">'
        f'<path d="{lines}" stroke="#0b5fa5"/><text x="99%" y="11" font-size="11" '
        f'font-family="sans-serif" text-anchor="end">{len(samples) / rate_hz:.1f} s</text></svg>'
    )


@dataclass(frozen=True)
class TalkersOverview:
    """The endpoints of the page on which the experimenter follows and manages the talkers."""

    store: Store
    talkers: Talkers
    archive: Archive
    title: str
    key: str

    def routes(self) -> list[Route]:
        """The routes of the page, all of which need its secret key."""
        return [
            keyed_route("/talkers/{key}", page("talkers"), self.key),
            keyed_route("/talkers/{key}/overview", self._overview, self.key),
            keyed_route("/talkers/{key}/takes.csv", self._takes, self.key),
            keyed_route("/talkers/{key}/take/{token}/{take}.wav", self._audio, self.key),
            keyed_route("/talkers/{key}/take/{token}/{take}.svg", self._picture, self.key),
            keyed_route("/talkers/{key}/order", self._order, self.key, "POST"),
        ]

    def _overview(self, request: Request) -> Response:
        """Send the state of all talkers. The query may name one `talker` by their token, to get
        only them and a `page` of their takes, perhaps of one `word`."""
        query = request.query_params
        with snapshot(self.store.path.parent, TABLES) as db:
            talkers = [t for t in _listed(db) if query.get("talker") in (None, t["token"])]
            shown = [self._shown(db, talker) for talker in talkers]
            if "talker" in query and talkers:
                shown[0] |= self._page_of_takes(
                    db, talkers[0], query.get("word"), query.get("page")
                )
        return JSONResponse(
            {
                "title": self.title,
                "prompts": self.talkers.script.size,
                "may_add": self.talkers.names is None,
                "questions": [question.shown() for question in self.talkers.script.questions],
                "problem": self.archive.problem,
                "talkers": shown,
            }
        )

    def _shown(self, db: Database, talker: Talker) -> dict[str, Any]:
        shown = {"name": talker["name"], "token": talker["token"]}
        if not is_admitted(talker):
            return shown | {"stage": self.talkers.view(db, talker)["stage"]}
        owed, so_far = self.talkers.script.prompts(talker["name"]).values(), progress(db, talker)
        recorded, skipped = so_far.recorded.intersection(owed), so_far.skipped.intersection(owed)
        microphones = db.execute(
            "SELECT * FROM microphones WHERE talker = ?", (talker["id"],)
        ).fetchall()
        applied = [json.loads(microphone["applied"]) for microphone in microphones]
        takes = self._newest_takes(db, talker)
        return shown | {
            "stage": "done" if len(recorded | skipped) == len(owed) else "prompts",
            "recorded": len(recorded),
            "left_out": [self._named(prompt) for prompt in owed if prompt in skipped],
            "rejected": sum(take["rejected"] is not None for take in takes),
            "takes": [self._shown_take(take) for take in takes[:1]],
            "answers": json.loads(talker["attributes"]),
            "microphones": sorted(
                {f"{m['device']}, {m['rate_hz']:,} Hz, +{m['gain_db']:g} dB" for m in microphones}
            ),
            "processing": [n for key, n in _PROCESSING.items() if any(a.get(key) for a in applied)],
        }

    def _newest_takes(self, db: Database, talker: Talker) -> list[sqlite3.Row]:
        theirs = "SELECT * FROM takes WHERE talker = ? AND on_disk ORDER BY id DESC"
        takes = db.execute(theirs, (talker["id"],))
        return [take for take in takes if take["word"] in self.talkers.script.words]

    def _page_of_takes(
        self, db: Database, talker: Talker, word: str | None, page: str | None
    ) -> dict[str, Any]:
        takes = [take for take in self._newest_takes(db, talker) if word in (None, take["word"])]
        starts = {str(n): at for n, at in enumerate(range(0, len(takes), _TAKES_ON_A_PAGE), 1)}
        shown = takes[starts.get(page or "", 0) :][:_TAKES_ON_A_PAGE]
        return {
            "takes": [self._shown_take(take) for take in shown],
            "pages": len(starts),
            "words": [(each.id, each.label) for each in self.talkers.script.words.values()],
        }

    def _named(self, prompt: Prompt) -> dict[str, Any]:
        return prompt._asdict() | {"label": self.talkers.script.words[prompt.word].label}

    def _shown_take(self, take: sqlite3.Row) -> dict[str, Any]:
        about = {name: take[name] for name in ("upload", "rejected", "detail")}
        return self._named(_prompt_of(take)) | about

    def _file(self, request: Request) -> Path:
        """The audio of the take that a request names. Answers 404 if there is none."""

        def find(db: Database) -> sqlite3.Row | None:
            theirs = by_token(db, request.path_params["token"])["id"], request.path_params["take"]
            return db.execute(
                "SELECT file FROM takes WHERE talker = ? AND upload = ?", theirs
            ).fetchone()

        if (
            not (take := self.store.call(find))
            or not (self.archive.folder / take["file"]).is_file()
        ):
            raise HTTPException(404)
        return self.archive.folder / take["file"]

    def _audio(self, request: Request) -> Response:
        return FileResponse(self._file(request), media_type="audio/wav")

    def _picture(self, request: Request) -> Response:
        return Response(_waveform(self._file(request)), media_type="image/svg+xml")

    def _takes(self, request: Request) -> Response:
        """Send a CSV table of every take, with why it was rejected and how it was captured."""
        with snapshot(self.store.path.parent, TABLES) as db:
            rows = db.execute(
                """SELECT file, word, talkers.name AS talker, nullif(style, '') AS style, take,
                rejected, detail, datetime(recorded_at, 'unixepoch') AS recorded_utc,
                rate_hz, gain_db, device, browser, applied
                FROM takes JOIN talkers ON talkers.id = takes.talker
                JOIN microphones m ON m.talker = takes.talker AND m.name = microphone
                WHERE on_disk ORDER BY takes.id"""
            )
            columns = [column[0] for column in rows.description]
            table = pl.DataFrame(map(tuple, rows), columns, orient="row", infer_schema_length=None)
        with tempfile.TemporaryDirectory() as folder:
            write_csv(table, path := Path(folder, "takes.csv"))
            return Response(path.read_bytes(), media_type="text/csv")

    async def _order(self, request: Request) -> Response:
        await run_in_threadpool(self._carry_out, await read_json(request, TalkerAction))
        return JSONResponse(None)

    def _carry_out(self, order: TalkerAction) -> None:
        def add(db: Database) -> None:
            if order.seen in (None, len(_listed(db))):
                self.talkers.add(db)

        def unskip(db: Database) -> None:
            talker = by_token(db, order.token)
            start_anew(db, talker, progress(db, talker).skipped)

        match order.act:
            case "add":
                self.store.call(add)
            case "remove":
                self.store.call(lambda db: self.talkers.remove(db, by_token(db, order.token)))
            case "unskip":
                self.store.call(unskip)
            case "again" | "use":
                self.archive.change(order.token, partial(_choose_take, order=order))
            case "correct":
                self.archive.change(order.token, partial(self.talkers.correct, given=order.answers))
            case "delete":
                self.archive.withdraw(order.token, by_experimenter=True)
