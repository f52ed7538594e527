"""The procedure of a listening test: which step a listener is at, and what their page is told."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from logatome.corpus.words import REJECTION
from logatome.design.staircase import Outcome, Staircase
from logatome.people.forms import built_in_texts
from logatome.people.listening import plan_store, ways_out
from logatome.people.listening.playback import MOST_GAIN_DB
from logatome.people.listening.roster import Listener
from logatome.people.listening.sound_checks import HEADPHONE_TRIALS, MAX_TONES, shortfall_db
from logatome.people.settings import LISTENING_TEXTS, Listening
from logatome.people.store import Database

ENDED = ("done", "screened", "excluded", "replaced", "withdrawn", "deleted")
"""The stages at which a listener's part in the test is over."""

_AHEAD = 3


@dataclass(frozen=True)
class Procedure:
    """Leads listeners through a test: consent, questions, sound checks, practice and sessions. It
    holds the test's settings, and what the plan has in common for all listeners."""

    settings: Listening
    texts: dict[str, str]
    rate_hz: int
    level_dbov: float
    alternatives: dict[str, list[tuple[str, str]]]
    """The response and the label of each button, by closed set."""
    sizes: dict[tuple[int, int], int]
    """The number of trials, by list and session; session 0 is practice."""
    sessions: int
    staircases: dict[str, Staircase]
    """The rule of each condition whose levels follow the answers."""

    @classmethod
    def load(cls, db: Database, settings: Listening) -> "Procedure":
        """Read the closed sets and the sizes of the sessions from the plan in the store."""
        alternatives: dict[str, list[tuple[str, str]]] = {}
        for name, response, label in db.execute(
            "SELECT closed_set, response, label FROM alternatives ORDER BY closed_set, place"
        ):
            alternatives.setdefault(name, []).append((response, label))
        counted = db.execute("SELECT list, session, count(*) FROM trials GROUP BY 1, 2")
        sizes = {(number, session): size for number, session, size in counted}
        texts = built_in_texts(LISTENING_TEXTS, settings.language) | settings.texts
        plan, sessions = plan_store.header(db), max(session for _, session in sizes)
        assert plan is not None
        sound = plan.rate_hz, plan.level_dbov
        return cls(settings, texts, *sound, alternatives, sizes, sessions, plan.staircases)

    @property
    def ahead(self) -> int:
        """How many trials' sounds may be fetched beyond the current one. On tracks the next sound
        depends on the answer."""
        return 0 if self.staircases else _AHEAD

    @property
    def labels(self) -> list[list[str]]:
        """The labels of the buttons of every closed set."""
        return [[label for _, label in buttons] for buttons in self.alternatives.values()]

    @cached_property
    def _chances(self) -> dict[str, float]:
        sets = ({r for r, _ in buttons} - {REJECTION} for buttons in self.alternatives.values())
        return {word: 1 / len(words) for words in sets for word in words}

    def outcome(self, word: str, response: str) -> Outcome:
        """What an answer counts for on a track."""
        chance = self._chances[word]
        return Outcome(chance if response == REJECTION else float(response == word), chance)

    def stage(self, listener: Listener) -> str:
        """The step that a listener has to do next, such as "consent" or "trials", or the reason why
        there is none, such as "done" or "withdrawn"."""
        if listener["status"] != "active":
            return "deleted" if listener["deleted"] else listener["status"]
        new = listener["answered_at"] is None  # screening that is added later ejects nobody
        checks_headphones = self.settings.headphone_check != "off"
        due = {
            "done": listener["session"] > self.sessions,
            "consent": listener["consented_at"] is None,
            "questions": new and self.settings.questions and listener["attributes"] is None,
            "sound": not listener["sound_checked"],
            "level": listener["gain_db"] is None,
            "headphones": new and checks_headphones and not listener["headphones"],
            "wait": self.wait_s(listener) > 0,
        }
        return next((stage for stage, is_due in due.items() if is_due), "trials")

    def wait_s(self, listener: Listener) -> float:
        """How long it is until the listener's next session opens; 0 or less if it is open."""
        if listener["pilot"] or listener["session"] == 1 or not self.is_between(listener):
            return 0
        if listener["answered_at"] is None:  # all stimuli of their first session were erased
            return 0
        return listener["answered_at"] + 3600 * self.settings.min_gap_hours - time.time()

    @staticmethod
    def is_between(listener: Listener) -> bool:
        """Whether the listener has not yet started their next session or its practice."""
        return listener["turn"] is None and not listener["practising"]

    def offers_practice(self, listener: Listener) -> bool:
        """Whether the listener may choose to practise now."""
        return bool(self.settings.practice) and self.is_between(listener)

    @staticmethod
    def part(listener: Listener) -> int:
        """The session of the plan that the listener is in: 0 while practising."""
        return 0 if listener["practising"] else listener["session"]

    @property
    def level_by_speech(self) -> bool:
        """Whether listeners set the volume while hearing practice words, and not a noise."""
        return self.settings.level == "comfort" and self.settings.practice > 0

    def view(self, db: Database, listener: Listener) -> dict[str, Any]:
        """What the page needs for the listener's stage. It tells nothing of right answers."""
        stage, settings = self.stage(listener), self.settings
        view = {
            "stage": stage,
            "pilot": bool(listener["pilot"]),
            "gain_db": MOST_GAIN_DB if listener["gain_db"] is None else listener["gain_db"],
            "session": listener["session"],
            "sessions": self.sessions,
            "attempt": listener["attempt"],
            "meter_db": None,
            "thresholds": settings.show_thresholds,
        }
        if settings.level == "meter":
            view["meter_db"] = settings.level_db_spl - shortfall_db(self.level_dbov)
        match stage:
            case "questions":
                view["questions"] = [question.shown() for question in settings.questions]
            case "sound":
                view["most_tones"] = MAX_TONES
            case "headphones":
                view["trials"] = HEADPHONE_TRIALS
            case "wait":
                view["wait_s"] = self.wait_s(listener)
            case "trials":
                view |= self._trial_view(db, listener)
        return view | self.way_out(listener)

    def way_out(self, listener: Listener) -> dict[str, Any]:
        """The `code` and `url` with which the listener can now go back to their panel, if any."""
        stage, between = self.stage(listener), self.is_between(listener)
        return ways_out.of_listener(self.settings, listener, stage, between_sessions=between)

    def _trial_view(self, db: Database, listener: Listener) -> dict[str, Any]:
        part, trial = self.part(listener), listener["trial"]
        closed_set = planned(db, listener["list"], part, trial)["closed_set"]
        return {
            "part": part,
            "trial": trial,
            "trials": self.sizes[listener["list"], part],
            "ahead": self.ahead,
            "labels": [label for _, label in self.alternatives[closed_set]],
            "reject": self.settings.reject,
            "offers_practice": self.offers_practice(listener),
        }


def planned(db: Database, number: int, session: int, trial: int) -> Any:
    """The stored stimulus that list `number` has at this session and trial, with its `track`, or
    None. On a track, `track_stimuli.decided` finds its level."""
    return db.execute(
        """SELECT stimuli.*, track FROM trials JOIN stimuli ON id = stimulus
        WHERE list = ? AND session = ? AND trial = ?""",
        (number, session, trial),
    ).fetchone()
