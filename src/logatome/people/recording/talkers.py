"""The talkers in the store: their links, their progress, and the steps that they go through."""

import itertools
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException

from logatome.people.forms import all_understood, has_room
from logatome.people.recording.script import Prompt, Script
from logatome.people.recording.settings import MAX_TRIES
from logatome.people.store import Database, new_token

Talker = sqlite3.Row


def by_token(db: Database, token: str) -> Talker:
    """The talker of a link. Answers 404 if there is none."""
    if talker := db.execute("SELECT * FROM talkers WHERE token = ?", (token,)).fetchone():
        return talker
    raise HTTPException(404)


def active(db: Database) -> list[Talker]:
    """The talkers who have neither withdrawn nor been screened out, unopened links included."""
    return db.execute("SELECT * FROM talkers WHERE status = 'active' ORDER BY id").fetchall()


def answered_questions(db: Database) -> list[str]:
    """The names of the questions that any talker has answered."""
    names = db.execute("SELECT DISTINCT key FROM talkers, json_each(attributes) ORDER BY key")
    return [name for (name,) in names]


def is_admitted(talker: Talker) -> bool:
    """Whether a talker has consented and passed the questions, and so may record."""
    return talker["status"] == "active" and talker["attributes"] is not None


@dataclass(frozen=True)
class Progress:
    """Which of a talker's prompts are recorded or skipped, and how many tries each has had."""

    recorded: set[Prompt]
    skipped: set[Prompt]
    tries: Counter[Prompt]
    asked_again: set[Prompt]
    """Those that the experimenter has asked for again."""


def progress(db: Database, talker: Talker) -> Progress:
    """Read a talker's progress from the store. Only takes whose audio is on disk count."""
    recorded, asked_again, tries = set(), set(), Counter[Prompt]()
    for word, style, take, rejected, is_a_try in db.execute(
        "SELECT word, style, take, rejected, is_a_try FROM takes WHERE talker = ? AND on_disk",
        (talker["id"],),
    ):
        tries[prompt := Prompt(word, style, take)] += is_a_try
        if rejected is None:
            recorded.add(prompt)
        if not is_a_try:
            asked_again.add(prompt)
    skips = db.execute("SELECT word, style, take FROM skips WHERE talker = ?", (talker["id"],))
    given_up = {Prompt(*row) for row in skips} | {p for p, n in tries.items() if n >= MAX_TRIES}
    return Progress(recorded, given_up - recorded, tries, asked_again)


def start_anew(db: Database, talker: Talker, prompts: Collection[Prompt]) -> None:
    """Give a talker all their tries at these prompts again, also if they had left them out."""
    which = "WHERE talker = ? AND word = ? AND style = ? AND take = ?"
    for change in ("DELETE FROM skips", "UPDATE takes SET is_a_try = 0"):
        db.executemany(f"{change} {which}", [(talker["id"], *prompt) for prompt in prompts])


@dataclass(frozen=True)
class Talkers:
    """Leads talkers through consent, questions and prompts. A request for a step that is not the
    talker's next one changes nothing."""

    script: Script
    names: Collection[str] | None = None
    """The ids in the study's table of talkers. Without a table, talkers are numbered."""

    def fill(self, db: Database, *, more: int = 0) -> None:
        """Make a link for each talker who lacks one, and `more` links besides. The number of a
        talker who has consented is never given out twice."""
        holders = {talker["name"]: talker for talker in active(db)}
        if self.names is None:
            taken = {name for (name,) in db.execute("SELECT name FROM talkers")}
            free = (name for n in itertools.count(1) if (name := f"T{n:02}") not in taken)
            lacking = max(self._places(db) - len(holders), 0) + more
            new = list(itertools.islice(free, lacking))
        else:
            new = [name for name in self.names if name not in holders]
            db.executemany(
                "DELETE FROM talkers WHERE id = ? AND consent IS NULL",
                [(talker["id"],) for name, talker in holders.items() if name not in self.names],
            )
        db.executemany(
            "INSERT INTO talkers (name, token) VALUES (?, ?)", [(name, new_token()) for name in new]
        )

    def _places(self, db: Database) -> int:
        """How many numbered talkers the study asks for, less those whose links were removed."""
        (removed,) = db.execute("SELECT count(*) FROM talkers WHERE status = 'removed'").fetchone()
        return max(self.script.settings.talkers - removed, 1)

    def add(self, db: Database) -> None:
        """Make one more link. It takes the place of a removed one, if there is any."""
        first = "SELECT min(id) FROM talkers WHERE status = 'removed'"
        if not db.execute(f"UPDATE talkers SET status = 'active' WHERE id = ({first})").rowcount:
            self.fill(db, more=1)

    def remove(self, db: Database, talker: Talker) -> None:
        """End a link on which nobody has consented, and make none in its place. The last link
        stays."""
        links, is_unused = (
            len(active(db)),
            talker["status"] == "active" and talker["consent"] is None,
        )
        if self.names is not None or not is_unused or links == 1:
            raise HTTPException(409)
        if links > self._places(db):
            db.execute("DELETE FROM talkers WHERE id = ?", (talker["id"],))
        else:
            db.execute(
                "UPDATE talkers SET status = 'removed', token = ? WHERE id = ?",
                (new_token(), talker["id"]),
            )

    def view(self, db: Database, talker: Talker) -> dict[str, Any]:
        """What a talker's page shows next: the stage, and the questions or prompt that are due."""
        if talker["status"] != "active":
            return {"stage": "deleted" if talker["deleted"] else talker["status"]}
        if talker["consent"] is None:
            return {"stage": "consent"}
        if talker["attributes"] is None:
            return {"stage": "questions", "questions": [q.shown() for q in self.script.questions]}
        prompts, so_far = self.script.prompts(talker["name"]).values(), progress(db, talker)
        left = [p for p in prompts if p not in so_far.recorded and p not in so_far.skipped]
        done = len(prompts) - len(left)
        behind = {"done": done, "total": len(prompts), "last": self._last_take(db, talker)}
        if not left:
            return {"stage": "done", **behind}
        last = db.execute(
            "SELECT gain_db, device FROM microphones WHERE talker = ? ORDER BY rowid DESC",
            (talker["id"],),
        ).fetchone()
        return {
            "stage": "prompts",
            **behind,
            "prompt": self.script.shown(left[0]),
            "may_skip": so_far.tries[left[0]] >= self.script.settings.tries,
            "is_asked_again": left[0] in so_far.asked_again,
            "break_every": self.script.settings.break_every,
            "channel": self.script.channel,
            "has_loud": "loud" in self.script.settings.styles,
            "examples": [word.label for word in itertools.islice(self.script.words.values(), 4)],
            "microphone": last and dict(last),
        }

    def _last_take(self, db: Database, talker: Talker) -> dict[str, str] | None:
        """The take that "Redo" takes back: the talker's newest among those that are accepted."""
        for upload, word in db.execute(
            """SELECT upload, word FROM takes WHERE talker = ? AND on_disk AND rejected IS NULL
            ORDER BY id DESC""",
            (talker["id"],),
        ):
            if word in self.script.words:
                return {"name": upload, "label": self.script.words[word].label}
        return None

    def consent(self, db: Database, talker: Talker) -> None:
        """Record a talker's consent, with the time and the text that they agreed to."""
        attributes = None if self.script.questions else "{}"
        db.execute(
            """UPDATE talkers SET consent = ?, consented_at = ?, attributes = ?
            WHERE id = ? AND status = 'active' AND consent IS NULL""",
            (self.script.texts["consent"], time.time(), attributes, talker["id"]),
        )

    def answer(self, db: Database, talker: Talker, given: Mapping[str, str]) -> None:
        """Store a talker's answers about themselves if they may take part. Otherwise screen them
        out, and store none of the answers."""
        if self.view(db, talker)["stage"] != "questions":
            return
        answers = self._understood(given)
        places = [json.loads(other["attributes"] or "{}") for other in active(db)]
        fits = has_room(self.script.questions, answers, places, len(places))
        if fits and all(q.admits(answers[q.name]) for q in self.script.questions):
            db.execute(
                "UPDATE talkers SET attributes = ? WHERE id = ?",
                (json.dumps(answers), talker["id"]),
            )
        else:
            self.close(db, talker, "screened")

    def correct(self, db: Database, talker: Talker, given: Mapping[str, str]) -> None:
        """Replace a talker's answers at the experimenter's wish. That screens nobody out."""
        if not is_admitted(talker):
            raise HTTPException(409)
        answers = json.dumps(json.loads(talker["attributes"]) | self._understood(given))
        db.execute("UPDATE talkers SET attributes = ? WHERE id = ?", (answers, talker["id"]))

    def _understood(self, given: Mapping[str, str]) -> dict[str, str]:
        """The answers as they are stored. Answers 400 unless each question has a possible one."""
        offered = {choice for question in self.script.questions for choice in question.choices}
        answers = {name: a if a in offered else _one_line(a) for name, a in given.items()}
        if not all_understood(self.script.questions, answers):
            raise HTTPException(400)
        return answers

    def skip(self, db: Database, talker: Talker, key: str) -> None:
        """Let a talker skip the prompt `key`, once they have tried it often enough."""
        prompt = self.script.prompts(talker["name"]).get(key)
        if prompt and progress(db, talker).tries[prompt] >= self.script.settings.tries:
            db.execute("INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?)", (talker["id"], *prompt))

    def close(
        self, db: Database, talker: Talker, status: str, *, by_experimenter: bool = False
    ) -> None:
        """End a talker's part with this `status`: erase all but their name and link, and free their
        place. `erasing.py` deletes their takes."""
        deleted = talker["deleted"] if talker["status"] == "withdrawn" else by_experimenter
        db.execute(
            "REPLACE INTO talkers (id, name, token, status, deleted) VALUES (?, ?, ?, ?, ?)",
            (talker["id"], talker["name"], talker["token"], status, deleted),
        )
        for table in ("microphones", "skips"):
            db.execute(f"DELETE FROM {table} WHERE talker = ?", (talker["id"],))
        self.fill(db)


def _one_line(text: str) -> str:
    """Typed text on one line and without control characters, so that the manifest can hold it."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
