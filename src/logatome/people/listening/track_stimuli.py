"""The stimulus of a listener's trial, whether the plan fixed its level or a track decides it.

A track may play any level of its ladder, and most are never needed. So the plan names only the
recording, and the stimulus is rendered when a listener first arrives at it. It is on disk and in
the store before anything is sent. The level follows from the stored answers alone, which leaves no
state for a reload or a crash to lose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool

from logatome.people.listening.procedure import Procedure, planned
from logatome.people.listening.roster import Listener
from logatome.people.listening.tables import stimulus_path
from logatome.people.store import Database, Store
from logatome.trials import StimulusKey

T = TypeVar("T")

_AT_A_LEVEL = "FROM stimuli WHERE file = ? AND condition = ? AND level = ?"


class NotRendered(Exception):
    """Raised by work on the store that needs a stimulus which nobody has arrived at before."""

    def __init__(self, stimulus: dict[str, Any]) -> None:
        self.planned_id = stimulus["id"]
        self.key = StimulusKey(stimulus["file"], stimulus["condition"], stimulus["level"])


def decided(db: Database, procedure: Procedure, listener: Listener, trial: int) -> dict[str, Any]:
    """The stimulus of a trial in the listener's present part, as a row of `stimuli` with its
    `track`. On a track it must be the current trial, and `digest` is empty until it is rendered."""
    stimulus = dict(planned(db, listener["list"], procedure.part(listener), trial))
    if stimulus["track"] is None:
        return stimulus
    file, condition = stimulus["file"], stimulus["condition"]
    answers = db.execute(
        """SELECT word, response FROM answers WHERE listener = ? AND session = ? AND NOT practice
        AND condition = ? AND track = ? ORDER BY trial""",
        (listener["id"], listener["session"], condition, stimulus["track"]),
    )
    outcomes = [procedure.outcome(word, response) for word, response in answers]
    level = procedure.staircases[condition].course(outcomes).levels[-1]
    stored = db.execute(f"SELECT * {_AT_A_LEVEL}", (file, condition, level)).fetchone()
    found = dict(stored) if stored else {"level": level, "digest": "", "erased": 0}
    # An erased one needs its level too, since it may have been heard just before.
    return stimulus | found | {"erased": stimulus["erased"] or found["erased"]}


def to_play(db: Database, procedure: Procedure, listener: Listener, trial: int) -> dict[str, Any]:
    """As `decided`, but with a file on disk unless it is erased. If it has none yet, this raises
    `NotRendered`, so call it within work that `TrackStimuli.run` does."""
    stimulus = decided(db, procedure, listener, trial)
    if not (stimulus["digest"] or stimulus["erased"]):
        raise NotRendered(stimulus)
    return stimulus


@dataclass(frozen=True)
class TrackStimuli:
    """Renders and stores each stimulus of the adaptive tracks when a listener first needs it."""

    store: Store
    render: Callable[[StimulusKey], str]
    """Writes a stimulus to its file, so that it survives a power cut, and returns its digest."""

    async def run(self, work: Callable[[Database], T]) -> T:
        """Do `work` on the store, after rendering and storing any stimulus that it lacks."""
        while True:
            try:
                return await self.store.run(work)
            except NotRendered as lacking:
                digest = await run_in_threadpool(self.render, lacking.key)
                await self.store.run(partial(self._add, lacking, digest))

    def _add(self, lacking: NotRendered, digest: str, db: Database) -> None:
        """Add a rendered stimulus, unless another request was first or a withdrawal erased it."""
        if stimulus_path(self.store.path.parent, digest).exists():
            db.execute(
                f"""INSERT INTO stimuli (file, condition, level, word, closed_set, digest)
                SELECT file, condition, ?, word, closed_set, ? FROM stimuli
                WHERE id = ? AND NOT erased AND NOT EXISTS (SELECT 1 {_AT_A_LEVEL})""",
                (lacking.key.level, digest, lacking.planned_id, *lacking.key),
            )
        self._delete_unless_used(db, digest)

    def forget_unanswered(self, db: Database, procedure: Procedure) -> None:
        """Delete the stimuli of tracks to which the store has no answer. After a withdrawal, their
        levels would still tell how that listener had answered. Those now being heard stay."""
        current = {
            decided(db, procedure, listener, listener["trial"])["digest"]
            for listener in db.execute("SELECT * FROM listeners").fetchall()
            if procedure.stage(listener) == "trials"
        }
        unanswered = db.execute(
            """SELECT id, digest FROM stimuli WHERE id NOT IN (SELECT stimulus FROM trials)
            AND digest NOT IN (SELECT stimulus FROM answers)"""
        ).fetchall()
        for number, digest in unanswered:
            if digest not in current:
                db.execute("DELETE FROM stimuli WHERE id = ?", (number,))
                self._delete_unless_used(db, digest)

    def _delete_unless_used(self, db: Database, digest: str) -> None:
        used = db.execute("SELECT 1 FROM stimuli WHERE digest = ? AND NOT erased", (digest,))
        if used.fetchone() is None:
            stimulus_path(self.store.path.parent, digest).unlink(missing_ok=True)
