"""Sentences for a report's methods on who took the test, and on the procedure as they met it.

All of it is read from the store, since the settings may have changed between two listeners.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from sqlite3 import Row

from logatome.corpus.words import REJECTION
from logatome.errors import counted
from logatome.people.listening import plan_store, roster
from logatome.people.store import Database

_OF_LISTENERS = "FROM answers JOIN listeners ON id = listener WHERE NOT pilot"


def describe_test(db: Database) -> tuple[list[str], list[str]]:
    """The sentences on the listeners and those on the procedure; none before the first answer."""
    tested = {n for (n,) in db.execute(f"SELECT DISTINCT id {_OF_LISTENERS} AND NOT practice")}
    people = plan_store.listeners(db)
    answering = [person for person in people if person["id"] in tested]
    if not answering:
        return [], []
    return list(_on_listeners(db, people, answering)), list(_on_procedure(db, answering))


def _on_listeners(db: Database, people: list[Row], answering: list[Row]) -> Iterator[str]:
    (sessions,) = db.execute("SELECT max(session) FROM trials").fetchone()
    finished = sum(person["session"] > sessions for person in answering)
    yield (
        f"{counted(len(answering), 'listener')} took the test in a web browser, and {finished} "
        f"completed its {counted(sessions, 'session')}."
    )
    ended = Counter(person["status"] for person in people)
    replaced = sum(person["status"] == "replaced" for person in answering)
    stopped = {person["id"] for person in roster.dropouts(db)}
    handed_on = sum(person["id"] in stopped for person in answering)
    completions = Counter(person["list"] for person in roster.finishers(db))
    flagged = sum(person["headphones"] == "failed" for person in answering)
    for number, what in (
        (ended["screened"], "Not admitted after the questions"),
        (ended["excluded"], "Excluded by the headphone check"),
        (flagged, "Failed the headphone check, and went on"),
        (ended["withdrawn"], "Withdrew or were removed, with their data deleted"),
        (replaced, "Dropped out and were replaced, with their answers kept"),
        (handed_on, "Stopped, and had their list completed by someone else"),
        (sum(n > 1 for n in completions.values()), "Lists that more than one listener completed"),
    ):
        if number:
            yield f"{what}: {number}."


def _on_procedure(db: Database, answering: list[Row]) -> Iterator[str]:
    if (gap_s := _shortest_gap_s(db)) is not None:
        yield f"The shortest time between two sessions of a listener was {_in_words(gap_s)}."
    yield from _with_counts(map(_on_level, answering))
    yield from _with_counts(
        person["headphones"]
        and "Headphones were checked by Huggins pitch (six of six trials, two attempts)"
        for person in answering
    )
    practised = dict(
        db.execute(
            f"SELECT id, count(*) {_OF_LISTENERS} AND practice AND answers.session = 1 GROUP BY id"
        ).fetchall()
    )
    yield from _with_counts(_on_practice(p, practised.get(p["id"], 0)) for p in answering)
    rejects = db.execute("SELECT 1 FROM alternatives WHERE response = ?", [REJECTION]).fetchone()
    choice = "a closed set, or could reject the word" if rejects else "a closed set"
    yield f"Each stimulus was played once, and listeners chose without a time limit from {choice}."
    for marked, what in (
        ("heard_twice", "Played again after an interruption"),
        ("interrupted AND heard_twice IS NOT 1", "Interrupted, and included"),
        ("underrun", "With a gap in the playback during or near the word, as the browser reported"),
    ):
        query = f"SELECT count(*) {_OF_LISTENERS} AND {marked} AND NOT practice"
        if number := db.execute(query).fetchone()[0]:
            yield f"{what}: {counted(number, 'trial')}."


def _with_counts(met: Iterable[str | None]) -> Iterator[str]:
    """Given a sentence on the procedure for each listener, yield each distinct sentence once. If
    listeners differ, each sentence ends with the number to whom it applies."""
    counts = Counter(met)
    for sentence, number in counts.most_common():
        if sentence:
            yield sentence + (f" ({counted(number, 'listener')})." if len(counts) > 1 else ".")


def _on_level(person: Row) -> str:
    if person["level_set_by"] == "meter":
        return f"The level was set to {person['level_db_spl']:g} dB SPL with a calibration noise"
    if person["level_set_by"] == "comfort":
        return "Listeners set a comfortable level"
    return "How the level was set was not recorded"


def _on_practice(person: Row, trials: int) -> str | None:
    feedback = {None: "", 0: ", without feedback", 1: ", with feedback"}[person["feedback"]]
    return f"The test began with {counted(trials, 'practice trial')}{feedback}" if trials else None


def _shortest_gap_s(db: Database) -> float | None:
    """The least time from a listener's last answer in a session to their first in the next."""
    return db.execute(
        f"""SELECT min(gap) FROM (
            SELECT min(answers.answered_at) - lag(max(answers.answered_at))
                OVER (PARTITION BY id ORDER BY answers.session) AS gap
            {_OF_LISTENERS} GROUP BY id, answers.session
        )"""
    ).fetchone()[0]


def _in_words(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    if seconds < 7200:
        return counted(int(seconds // 60), "minute")
    return counted(int(seconds // 3600), "hour")
