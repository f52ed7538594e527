"""The review page: which recordings it shows, in which order, and its addresses behind one key.

Nothing in a case, and nothing in the order, tells whether people or a machine misheard it: a
reviewer who knew could clean the corpus in favour of one side. The two sides' evidence comes on
scales of their own, so such cases are ranked only in three broad classes, and shuffled within each.
"""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from logatome import progress
from logatome.audio.features.spectrogram import RANGE_DB, spectrogram
from logatome.audio.files import pcm_to_wav, samples_to_pcm
from logatome.corpus.faults import SEVERAL_WORDS, Fault
from logatome.corpus.model import Corpus, Recording
from logatome.errors import LogatomeError
from logatome.people.review.tables import clear_verdict, current_verdicts, keep_verdict
from logatome.people.store import Store, stored_key
from logatome.people.web import RequestBody, keyed_route, page, read_json
from logatome.seeds import derive_seed
from logatome.storage.digests import digest

_MISHEARD = "It was misheard."
# On the scale of a flag's severity, which is at least 1.
_WRONG_WORD, _MOSTLY_MISHEARD, _SOMETIMES_MISHEARD, _JUDGED_ONLY = 2.0, 0.5, 0.25, 0.0


@dataclass(frozen=True)
class Case:
    """A recording that the reviewer is to judge, with the reason that is shown for it."""

    recording: Recording
    reason: str

    @property
    def key(self) -> str:
        """The id by which the page refers to this case. It changes with the audio, so a page left
        open cannot judge a recording that has since been replaced."""
        return digest(self.recording.file, self.recording.digest, self.recording.word)

    @property
    def is_gone(self) -> bool:
        """Whether its file was deleted during the review, as when its talker withdraws."""
        return not Path(self.recording.path).exists()


def cases(
    corpus: Corpus,
    faults: pl.DataFrame,
    misheard: pl.DataFrame,
    judged: Iterable[str],
    *,
    seed: int,
) -> list[Case]:
    """The readable recordings that are flagged, misheard or have a verdict, the worst first."""
    found = dict.fromkeys(judged, (_JUDGED_ONLY, "It was reviewed before."))
    for file, share in misheard.select("file", "share").iter_rows():
        found[file] = _MOSTLY_MISHEARD if share >= 0.5 else _SOMETIMES_MISHEARD, _MISHEARD
    flags = faults.select("file", "fault", "detail", "severity")
    for file, fault, detail, severity in flags.iter_rows():
        sound = severity, f"{detail[:1].upper()}{detail[1:]}."
        is_misheard = fault == "wrong-word" and not detail.startswith(SEVERAL_WORDS)
        found[file] = (_WRONG_WORD, _MISHEARD) if is_misheard else sound
    order = sorted(found, key=lambda file: (-found[file][0], derive_seed(seed, "review", file)))
    return [Case(corpus.by_file[file], found[file][1]) for file in order if file in corpus.by_file]


STATIC = Path(__file__).with_name("static")

_COLUMNS = 800
_HIGHEST_HZ = 8000


class Verdict(RequestBody):
    verdict: Fault | Literal["fine"] | None
    """None clears the verdict."""


@dataclass
class ReviewPage:
    """The endpoints of the review. `export` writes the list of faulty files, and gives its path."""

    store: Store
    corpus: Corpus
    cases: Sequence[Case]
    title: str
    export: Callable[[], Path]

    def __post_init__(self) -> None:
        self._cases = {case.key: case for case in self.cases}
        self.key = self.store.call(lambda db: stored_key(db, "review"))

    def routes(self) -> list[Route]:
        """The routes of the page, all of which need its secret key."""
        return [
            keyed_route("/review/{key}", page("review"), self.key),
            keyed_route("/review/{key}/cases", self._list, self.key),
            keyed_route("/review/{key}/faulty.csv", self._faulty, self.key),
            keyed_route("/review/{key}/case/{case}", self._show, self.key),
            keyed_route("/review/{key}/case/{case}", self._judge, self.key, "POST"),
        ]

    def _case(self, request: Request) -> Case:
        case = self._cases.get(request.path_params["case"])
        if case is None or case.is_gone:
            raise HTTPException(404)
        return case

    async def _list(self, request: Request) -> Response:
        given = await self.store.run(lambda db: current_verdicts(db, self.corpus.by_file))
        cases = [
            {
                "key": key,
                "file": case.recording.file,
                "label": self.corpus.words[case.recording.word].label,
                "verdict": given.get(case.recording.file),
            }
            for key, case in self._cases.items()
            if not case.is_gone
        ]
        return JSONResponse({"title": self.title, "cases": cases})

    def _faulty(self, request: Request) -> Response:
        return Response(self.export().read_bytes(), media_type="text/csv")

    def _show(self, request: Request) -> Response:
        case, rate_hz = self._case(request), self.corpus.rate_hz
        recording = case.recording
        samples = self.corpus.load(recording)
        pcm = samples_to_pcm(samples)
        starts = np.arange(_COLUMNS) * len(samples) // _COLUMNS
        levels_db = spectrogram(pcm, rate_hz, columns=_COLUMNS)
        top_hz = min(_HIGHEST_HZ, rate_hz / 2)
        shown_db = levels_db[: round(len(levels_db) * 2 * top_hz / rate_hz)]
        greys = np.rint(-255 / RANGE_DB * shown_db[::-1]).astype(np.uint8)
        return JSONResponse(
            {
                "talker": recording.talker,
                "style": recording.attributes.get("style"),
                "reason": case.reason,
                "seconds": len(samples) / rate_hz,
                "top_hz": top_hz,
                "lows": np.minimum.reduceat(samples, starts).tolist(),
                "highs": np.maximum.reduceat(samples, starts).tolist(),
                "greys": base64.b64encode(greys.tobytes()).decode(),
                "wav": base64.b64encode(pcm_to_wav(pcm, rate_hz)).decode(),
            }
        )

    async def _judge(self, request: Request) -> Response:
        verdict = (await read_json(request, Verdict)).verdict
        if verdict:
            await self.store.run(
                lambda db: keep_verdict(db, self._case(request).recording, verdict)
            )
        else:
            await self.store.run(lambda db: clear_verdict(db, self._case(request).recording))
        try:
            await run_in_threadpool(self.export)
        except LogatomeError as error:  # as when a spreadsheet has the list open
            progress.tell(f"The verdict is stored, but the list of faulty files is behind. {error}")
        return JSONResponse(None)
