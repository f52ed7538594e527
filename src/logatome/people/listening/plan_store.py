"""Writing the listening plan into the store, and reading the plan and its answers back."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from sqlite3 import Row

import polars as pl

from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import REJECTION, Word
from logatome.design.plan import COLUMNS, UNDECIDED
from logatome.design.staircase import Staircase
from logatome.people.listening import roster
from logatome.people.store import Database
from logatome.trials import HUMAN, SCHEMA, StimulusKey

_ANSWERED = (
    *("file", "word", "response", "condition", "level", "stimulus", "session", "trial", "rt_ms"),
    *("button_row", "button_column", "word_row", "word_column", "track"),
    *("interrupted", "heard_twice", "underrun"),
)


@dataclass(frozen=True)
class PlanHeader:
    """The one row of the table `plan`, whose columns `tables.py` explains."""

    study: str
    inputs: str
    first_round: int
    rate_hz: int
    level_dbov: float
    noise: bytes

    @property
    def staircases(self) -> dict[str, Staircase]:
        """The rule of each condition whose levels follow the answers."""
        rules = json.loads(self.inputs).get("staircases", {})
        return {name: Staircase(**rule) for name, rule in rules.items()}


def header(db: Database) -> PlanHeader | None:
    """What the stored plan was made from; None if the store has no plan."""
    row = db.execute(
        "SELECT study, inputs, first_round, rate_hz, level_dbov, noise FROM plan"
    ).fetchone()
    return PlanHeader(*row) if row else None


def start_plan(db: Database, new: PlanHeader) -> None:
    """Replace the stored plan by one that has no trials yet."""
    for table in ("plan", "alternatives", "recordings", "stimuli", "trials"):
        db.execute(f"DELETE FROM {table}")
    db.execute(
        """INSERT INTO plan (study, inputs, first_round, rate_hz, level_dbov, noise)
        VALUES (:study, :inputs, :first_round, :rate_hz, :level_dbov, :noise)""",
        asdict(new),
    )
    roster.follow_new_plan(db, new.first_round)


def add_trials(
    db: Database,
    trials: pl.DataFrame,
    new_digests: Mapping[StimulusKey, str],
    recordings: Mapping[str, Recording],
    corpus: Corpus,
    *,
    reject: bool,
) -> None:
    """Add trials to the plan, with the stimuli and buttons that it lacks for them.

    `recordings` are those of `corpus`, by their names in the plan. `reject` gives each closed set
    a button for "could not tell".
    """
    known = {tuple(row) for row in db.execute("SELECT file, condition, level FROM stimuli")}
    undecided = trials.filter(UNDECIDED).select(StimulusKey._fields).unique(maintain_order=True)
    new_digests = dict(new_digests) | {
        StimulusKey(*key): "" for key in undecided.iter_rows() if key not in known
    }
    sets = dict(db.execute("SELECT response, closed_set FROM alternatives").fetchall())
    words = {key: recordings[key.file].word for key in new_digests}
    rejection = [(REJECTION, REJECTION)] if reject else []
    for name in {corpus.words[word].set for word in words.values() if word not in sets}:
        buttons = [(word.id, word.label) for word in corpus.closed_sets[name]] + rejection
        db.executemany(
            "INSERT INTO alternatives (closed_set, place, response, label) VALUES (?, ?, ?, ?)",
            ((name, place, *button) for place, button in enumerate(buttons)),
        )
        sets |= {word: name for word, _ in buttons}
    db.executemany(
        """INSERT INTO stimuli (file, condition, level, word, closed_set, digest)
        VALUES (?, ?, ?, ?, ?, ?)""",
        ((*key, words[key], sets[words[key]], digest) for key, digest in new_digests.items()),
    )
    ids = {row[1:]: row[0] for row in db.execute("SELECT id, file, condition, level FROM stimuli")}
    db.executemany(
        "INSERT INTO trials (list, session, trial, stimulus, track) VALUES (?, ?, ?, ?, ?)",
        ((*row[:3], ids[row[3:6]], row[6]) for row in trials.select(COLUMNS.names()).iter_rows()),
    )
    describe_corpus(db, recordings, corpus)


def describe_corpus(db: Database, recordings: Mapping[str, Recording], corpus: Corpus) -> None:
    """Save the talkers, durations, phones and attributes of the plan's recordings and words in the
    store, so that the answers can be analysed even without the corpus."""
    planned = {file for (file,) in db.execute("SELECT file FROM stimuli")}
    db.executemany(
        """INSERT INTO recordings VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (file) DO UPDATE
        SET audio = coalesce(nullif(audio, ''), ?2), talker = ?4, duration_s = ?5,
            attributes = ?6, talker_attributes = ?7""",
        (
            (file, r.digest, r.word, r.talker, r.duration_s, *map(_json, described))
            for file, r in recordings.items()
            if file in planned
            for described in [(r.attributes, corpus.talkers[r.talker])]
        ),
    )
    db.executemany(
        "UPDATE alternatives SET details = ? WHERE response = ?",
        (
            (_json({"phones": w.phones, "target": w.target, "attributes": {**w.attributes}}), w.id)
            for w in corpus.words.values()
        ),
    )


def _json(values: Mapping[str, object]) -> str:
    return json.dumps(dict(values), ensure_ascii=False)


def stored_corpus(db: Database, rate_hz: int) -> Corpus:
    """The plan's words, talkers and recordings as the store describes them. They have no audio."""
    words, talkers, recordings = {}, {}, []
    for row in db.execute("SELECT * FROM alternatives ORDER BY closed_set, place"):
        if (word := row["response"]) != REJECTION:
            details = json.loads(row["details"])
            phones = tuple(details.pop("phones", ()))
            words[word] = Word(word, row["label"], phones, set=row["closed_set"], **details)
    for row in db.execute("SELECT * FROM recordings ORDER BY file"):
        talkers[row["talker"]] = json.loads(row["talker_attributes"])
        named = row["file"], "", row["word"], row["talker"], json.loads(row["attributes"])
        recordings.append(Recording(*named, digest=row["audio"], duration_s=row["duration_s"]))
    return Corpus(words, talkers, tuple(recordings), rate_hz)


def planned_trials(db: Database) -> pl.DataFrame:
    """The trials of every list, in the columns of `design.plan.COLUMNS`."""
    rows = db.execute(
        """SELECT list, session, trial, file, condition, level, track
        FROM trials JOIN stimuli ON id = stimulus ORDER BY list, session, trial"""
    )
    return pl.DataFrame(map(tuple, rows), schema=COLUMNS, orient="row")


def stimulus_digests(db: Database) -> dict[StimulusKey, str]:
    """The digest of each stimulus that has been rendered, practice included."""
    rows = db.execute(
        "SELECT file, condition, level, digest FROM stimuli WHERE digest != '' ORDER BY id"
    )
    return {StimulusKey(file, condition, level): digest for file, condition, level, digest in rows}


def left_to_tracks(db: Database) -> list[StimulusKey]:
    """The recordings that tracks may still need in each condition, at a level of their choosing."""
    rows = db.execute("SELECT file, condition FROM stimuli WHERE digest = '' AND NOT erased")
    return [StimulusKey(file, condition, None) for file, condition in rows]


def erased_stimuli(db: Database) -> frozenset[StimulusKey]:
    """The stimuli that were deleted, since they held the voice of a talker who has withdrawn."""
    rows = db.execute("SELECT file, condition, level FROM stimuli WHERE erased")
    return frozenset(StimulusKey(*row) for row in rows)


def listeners(db: Database) -> list[Row]:
    """The row of each listener who is not a pilot, in the order of their lists."""
    return db.execute("SELECT * FROM listeners WHERE NOT pilot ORDER BY list, id").fetchall()


def answers(db: Database, *, pilots: bool = False) -> pl.DataFrame:
    """The listeners' answers, or else the pilots', as trial columns. Practice is left out."""
    found = db.execute(
        f"""SELECT name, {", ".join(f"answers.{name}" for name in _ANSWERED)}
        FROM answers JOIN listeners ON id = listener WHERE pilot = ? AND NOT practice
        ORDER BY list, id, answers.session, answers.trial""",
        [pilots],
    )
    schema = {name: SCHEMA[name] for name in ("listener", *_ANSWERED)}
    rows = pl.DataFrame(map(tuple, found), schema=schema, orient="row")
    return rows.with_columns(kind=pl.lit(HUMAN), count=pl.lit(1, pl.Int64))


def listener_attributes(db: Database) -> pl.DataFrame:
    """A row for each listener who has answered: the questionnaire and the headphone check."""
    people = db.execute("SELECT * FROM listeners WHERE NOT pilot AND answered_at").fetchall()
    known = [json.loads(person["attributes"] or "{}") for person in people]
    columns = {name: [each.get(name) for each in known] for each in known for name in each}
    if any(person["headphones"] for person in people):
        columns["headphone_check"] = [person["headphones"] for person in people]
    if any(person["status"] != "active" for person in people):
        columns["replaced"] = ["no" if p["status"] == "active" else "yes" for p in people]
    named = {f"listener_{name}": values for name, values in columns.items()}
    named["listener"] = [person["name"] for person in people]
    return pl.DataFrame(named, schema=dict.fromkeys(named, pl.String))
