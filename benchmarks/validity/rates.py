"""Accuracies, gaps, error ratios, confusions that differ, and tests between conditions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

import logatome
from logatome.analysis import gaps
from logatome.trials import complete
from validity.design import Design, Outcome, coverage, false_positives, found

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def expected(log_odds, sd):
    """The chance of a right answer, when a normal effect is added to these log odds."""
    return expit(np.asarray(log_odds)[..., None] + sd * NODES) @ WEIGHTS / WEIGHTS.sum()


@dataclass(frozen=True)
class Crossed:
    """People and two equal machines hear words by talkers. Effects are normal, in log odds."""

    people: float = 0.8
    machine: float | None = None
    """The accuracies. By default the machines equal people on every word."""
    listeners: int = 20
    talkers: int = 10
    words: int = 12
    takes: int = 1
    listener_sd: float = 0.4
    talker_sd: float = 0.4
    recording_sd: float = 1.0
    word_range: float = 0.8
    """Fixed words lie evenly within this of the mean."""
    word_sd: float = 0.0
    """Words are drawn anew for each study, and declared a sample, if this is not 0."""
    machine_talker_sd: float = 0.0
    """How much each machine has easy talkers of its own."""
    heard_by: int | None = None
    """How many of the listeners hear each recording; all if None."""
    kept: tuple[float, ...] = (1.0,)
    """The share of each talker's recordings that exist, in turn."""
    answered: tuple[float, ...] | None = None
    """The share of the trials that each listener answers, in turn; all if None."""
    tally_sd: float | None = None
    """If given, listeners are not named, and the study declares this of them."""
    copies: int = 1
    """The number of draws of the noise, which the machines all answer alike."""
    redrawn: float = 0.0
    """The share of a machine's answers that are found anew in each draw."""
    without: tuple[str, ...] = ()
    """Columns that the table lacks."""

    def chances(self, rng, runs):
        """Of a right answer by run, listener (then the machines), talker, take and word; and the
        true accuracies of people and of a machine in each run. Under four talkers are the test."""

        def normal(sd, *shape):
            return rng.normal(0, sd, (runs, *shape))

        n, speech = self.listeners, (self.talkers, self.takes, self.words)
        words = np.linspace(-self.word_range, self.word_range, self.words)
        talker = normal(self.talker_sd, 1, self.talkers, 1, 1)
        shared = talker + normal(self.recording_sd, 1, *speech) + words
        shared += normal(self.word_sd, 1, 1, 1, self.words)
        people = normal(self.listener_sd, n, 1, 1, 1)
        people = people + normal(self.listener_sd / 2, n, self.talkers, 1, 1)
        people_var = 1.25 * self.listener_sd**2
        rest = max(people_var - self.machine_talker_sd**2, 0) if self.machine is None else 0
        machines = normal(self.machine_talker_sd, 2, self.talkers, 1, 1)
        machines = machines + normal(rest**0.5, 2, *speech)

        sides, truths = [], []
        for accuracy, own, variance in (
            (self.people, people, people_var),
            (self.machine or self.people, machines, self.machine_talker_sd**2 + rest),
        ):
            within = (variance + self.recording_sd**2 + self.word_sd**2) ** 0.5
            total = np.hypot(within, self.talker_sd)
            level = brentq(lambda x: expected(x + words, total).mean() - accuracy, -20, 20)  # noqa: B023
            sides.append(expit(level + shared + own))
            these = expected(level + talker + words, within).reshape(runs, -1).mean(axis=1)
            truths.append(these if self.talkers < 4 else np.full(runs, accuracy))
        return np.concatenate(sides, axis=1), truths

    def table(self, rng, chances, wrong=None):
        """The trials of independent studies, which the attribute `run` tells apart."""
        run, who, talker, take, word = (index.ravel() for index in np.indices(chances.shape))
        if wrong is None:
            wrong = (word + rng.integers(1, max(self.words, 2), word.size)) % max(self.words, 2)
        response = np.where(rng.random(word.size) < chances.ravel(), word, wrong.ravel())
        recording = (talker * self.takes + take) * self.words + word
        is_human = who < self.listeners
        exists = rng.random((len(chances), recording.max() + 1))[run, recording]
        heard = exists < np.resize(self.kept, self.talkers)[talker]
        if self.heard_by:
            turn = (who + talker * self.takes + take + word * self.heard_by) % self.listeners
            heard &= ~is_human | (turn < self.heard_by)
        if self.answered:
            heard &= ~is_human | (rng.random(who.size) < np.resize(self.answered, who.size)[who])
        columns = {"run": run, "listener": who, "talker": talker, "word": word}
        rows = pl.DataFrame(
            columns | {"file": recording * len(chances) + run, "response": response}
        )
        rows = rows.with_columns(kind=pl.Series(["machine", "human"]).gather(1 * is_human))
        rows, person = rows.filter(heard).drop(self.without), pl.col("kind") == "human"
        if self.tally_sd:
            rows = rows.with_columns(listener=pl.when(~person).then("listener"))
            rows = rows.group_by(rows.columns, maintain_order=True).len("count")
        rows = pl.concat(
            rows.filter(~person | (draw == 1)).with_columns(draw=draw)
            for draw in range(1, self.copies + 1)
        )
        if self.redrawn:
            runs = len(chances)
            file, listener, spoken = (
                rows[name].to_numpy() for name in ("file", "listener", "word")
            )
            chance = chances.reshape(*chances.shape[:2], -1)[file % runs, listener, file // runs]
            anew = np.where(rng.random(len(rows)) < chance, spoken, (spoken + 1) % self.words)
            is_new = rng.random(len(rows)) < self.redrawn
            rows = rows.with_columns(response=np.where(is_new, anew, rows["response"]))
        return complete(
            rows.with_columns(
                alternatives=max(self.words, 2),
                response_target="response",
                words_sampled=bool(self.word_sd),
                tally_listener_sd=self.tally_sd,
            )
        )

    @property
    def first_machine(self):
        return str(self.listeners)

    def without_second_machine(self, trials):
        return trials.filter(pl.col("listener").ne_missing(str(self.listeners + 1)))


def batches(studies: int) -> Iterator[int]:
    return (min(100, studies - done) for done in range(0, studies, 100))


def by_run(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort(pl.col("run").cast(pl.Int64))


def overall(study: Crossed, rng, studies: int) -> dict[str, Outcome]:
    """Each side's accuracy, the gap, the ratio of errors, and the difference of two machines."""
    limits: dict[str, list] = {}
    claims = []
    for runs in batches(studies):
        chances, (people, machine) = study.chances(rng, runs)
        trials = study.table(rng, chances)
        one = study.without_second_machine(trials)
        sides = by_run(logatome.accuracy(one, "run"))
        figures = {
            "people": (sides.filter(side="humans"), "ci", people),
            "machine": (sides.filter(side=study.first_machine), "ci", machine),
        }
        if "file" not in study.without:
            gap = by_run(logatome.accuracy_gap(one, "run"))
            claims.append(gap["p"] < 0.05)
            figures["gap"] = gap, "ci", people - machine
            figures["error ratio"] = gap, "error_ratio", (1 - machine) / (1 - people)
            if study.talkers >= 4 or not study.machine_talker_sd:
                pairs = by_run(logatome.machine_differences(trials, "run"))
                figures["two machines"] = pairs, "ci", np.zeros(runs)
        for name, (table, prefix, truth) in figures.items():
            ends = table.select(f"{prefix}_low", f"{prefix}_high").to_numpy()
            limits.setdefault(name, []).append(np.column_stack([ends, truth]))
    outcomes = {name: coverage(*np.concatenate(each).T) for name, each in limits.items()}
    if claims:
        judge = false_positives if study.machine is None else found
        outcomes["p of the gap"] = judge(pl.concat(claims).to_numpy())
    return outcomes


def each_study(study: Crossed, rng, studies: int) -> Iterator[pl.DataFrame]:
    for runs in batches(studies):
        trials = study.table(rng, study.chances(rng, runs)[0])
        yield from study.without_second_machine(trials).partition_by("run")


def by_word(study: Crossed, rng, studies: int) -> dict[str, Outcome]:
    """Whether any word's gap is significant after Holm's correction, which is Bonferroni's for the
    smallest p."""
    claims = []
    for runs in batches(studies):
        trials = study.without_second_machine(study.table(rng, study.chances(rng, runs)[0]))
        table = logatome.accuracy_gap(trials, ["run", "word"])
        claims += table.group_by("run").agg(pl.min("p") * pl.len() < 0.05)["p"].to_list()
    return {"some word": false_positives(claims)}


def differ_most(study: Crossed, rng, studies: int, *, by: str = "word") -> dict[str, Outcome]:
    """Whether the report would name a word, or a dialect of two talkers, as standing out."""
    claims = []
    for trials in each_study(study, rng, studies):
        trials = trials.with_columns(dialect=pl.col("talker").cast(pl.Int64) // 2)
        named = gaps.outstanding_gaps(trials, by, comparisons=trials[by].n_unique())
        claims.append(len(named) > 0)
    return {f"names a {by}": false_positives(claims)}


def confusions(study: Crossed, rng, studies: int, *, own: float = 0.0) -> dict[str, Outcome]:
    """Whether a confusion is said to differ between two sides with one matrix. Errors go mostly to
    the next words. The share `own` of each side's errors on a recording go to its own favourite."""
    claims = []
    steps = 0.5 ** np.arange(study.words - 1)
    for runs in batches(studies):
        chances = study.chances(rng, runs)[0]
        step = rng.choice(len(steps), chances.shape, p=steps / steps.sum())
        favourite = rng.choice(len(steps), (runs, 2, *chances.shape[2:]), p=steps / steps.sum())
        favourite = favourite[:, 1 * (np.arange(chances.shape[1]) >= study.listeners)]
        step = np.where(rng.random(chances.shape) < own, favourite, step)
        trials = study.table(rng, chances, (np.arange(study.words) + 1 + step) % study.words)
        for run in study.without_second_machine(trials).partition_by("run"):
            table = logatome.compare_confusions(run, study.first_machine).differences
            claims.append((table["p_adjusted"] < 0.05).any())
    return {"some confusion": false_positives(claims)}


def conditions(
    study: Crossed, rng, studies: int, *, anew: str = "recording", sd: float = 1.0
) -> dict[str, Outcome]:
    """Whether two equally easy conditions are said to differ, when the effects of recordings,
    talkers or listeners vary with the condition."""
    axes = {"recording": (2, 3, 4), "talker": (2,), "listener": (1,)}[anew]
    claims = []
    for runs in batches(studies):
        chances = study.chances(rng, runs)[0][:, : study.listeners]
        shape = [size if axis in (0, *axes) else 1 for axis, size in enumerate(chances.shape)]
        trials = pl.concat(
            study.table(rng, expit(np.log(chances / (1 - chances)) + rng.normal(0, sd, shape)))
            .with_columns(condition=pl.lit(name), level=pl.col("run").cast(pl.Float64))
            .with_columns(listener=pl.format("{} of {}", "listener", "run"))
            for name in ("first", "second")
        )
        claims += (logatome.sign_tests(trials)["p"] < 0.05).fill_null(False).to_list()
    return {"paired test": false_positives(claims)}


def design(name: str, measure: Callable = overall, **settings) -> Design:
    return Design(name, partial(measure, Crossed(**settings)))


TYPICAL = Crossed(0.76, 0.65, takes=2, machine_talker_sd=0.4)
USUAL_STUDIES = {
    "typical": {},
    "listeners differ most": {"listener_sd": 0.8, "talker_sd": 0.2, "machine_talker_sd": 0.2},
    "6 talkers differ most": {
        "listener_sd": 0.1, "talker_sd": 0.7, "machine_talker_sd": 0.7, "talkers": 6
    },
    "nobody differs": {"listener_sd": 0.0, "talker_sd": 0.0, "machine_talker_sd": 0.0},
    "people at 96 %": {"people": 0.96, "machine": 0.88},
    "2 listeners a recording": {"heard_by": 2, "talkers": 26},
    "tallies": {"tally_sd": 0.4},
    "people at 99.9 %": {"people": 0.999, "machine": 0.88},
    "one talker": {"talkers": 1, "takes": 10, "talker_sd": 0.0, "machine_talker_sd": 0.0},
}  # fmt: skip

DESIGNS = [
    *(
        Design(f"{name}, {n} listeners", partial(overall, replace(TYPICAL, listeners=n, **changes)))
        for name, changes in USUAL_STUDIES.items()
        for n in (6, 26)
    ),
    design("true gap of 10 points", machine=0.7),
    design("true gap of 10 points, machine ahead", people=0.7, machine=0.8),
    design("true gap of 10 points near the ceiling", people=0.95, machine=0.85),
    design("equal at 80 %"),
    design("equal at 99 % on 60 recordings", people=0.99, talkers=10, words=6),
    design("equal at 90 % on 20 recordings", people=0.9, talkers=10, words=2),
    design("equal at chance on 32 recordings", people=1 / 12, talkers=8, words=4),
    design("gaps by word, 10 recordings each", by_word),
    design("confusions, 10 recordings a word", confusions),
    design("confusions, 40 recordings a word", confusions, takes=4),
    design("differ most, no gap", differ_most),
    design("differ most, 15 points everywhere", differ_most, machine=0.65, word_range=0),
    design("recordings vary with the condition", conditions),
    design("tallies with an SD of 0.8, declared", listener_sd=0.8, tally_sd=0.8),
    # Made to break the methods: few clusters, uneven clusters, tiny cells and repeated answers.
    design("equal at 99.8 % on 120 recordings", people=0.998),
    design("equal at 97 % on 12 recordings of one talker", people=0.97, talkers=1),
    design("equal at 50 % on 4 recordings", people=0.5, talkers=4, words=1, word_range=0),
    design("equal at 98 %, few hard recordings", people=0.98, recording_sd=2.5),
    design("equal at 97 %, few hard talkers", people=0.97, talker_sd=1.5),
    design("equal at 97 %, few poor listeners", people=0.97, listener_sd=1.2, listeners=8),
    design("2 listeners", listeners=2, listener_sd=0.8),
    design("3 listeners and 4 talkers", listeners=3, talkers=4, listener_sd=0.8, talker_sd=0.8),
    design("5 talkers, machines have their own", talkers=5, listener_sd=0.8, machine_talker_sd=0.8),
    design(
        "one talker has most recordings", talkers=6, takes=3, kept=(1, *[0.15] * 5), listeners=8
    ),
    design(
        "one listener gives most answers",
        listeners=9,
        takes=4,
        answered=(1, *[0.05] * 8),
        listener_sd=0.8,
        talker_sd=0.2,
    ),
    design(
        "20 draws at 96 %, mostly alike",
        people=0.96,
        talkers=5,
        words=8,
        recording_sd=1.5,
        copies=20,
        redrawn=0.3,
    ),
    design("each recording heard once", heard_by=1, takes=2),
    design("these 2 talkers", talkers=2, words=50, talker_sd=1.0, people=0.95),
    design("these 3 talkers, 2 takes", talkers=3, takes=2, talker_sd=1.0),
    design("one talker, words far apart", talkers=1, takes=4, word_range=3.0),
    design("words a sample", word_sd=1.0, word_range=0, machine=0.7),
    design("words a sample, one talker", word_sd=1.0, word_range=0, talkers=1, takes=4),
    design("nine equal draws, 2 talkers", talkers=2, copies=9, listeners=6),
    design("nine equal draws, 4 talkers", talkers=4, copies=9, listeners=6, people=0.95),
    design(
        "nine equal draws, no files",
        recording_sd=0,
        talkers=1,
        takes=4,
        copies=9,
        without=("file", "talker"),
    ),
    design("tallies of 2 talkers", talkers=2, words=50, tally_sd=0.4),
    design("gaps by word, 2 recordings each", by_word, talkers=2),
    design("gaps by word at 95 %", by_word, people=0.95),
    design("gaps by word at 50 %, one talker", by_word, people=0.5, talkers=1, takes=8),
    design("confusions, recordings have their own", partial(confusions, own=0.8), people=0.5),
    design(
        "differ most, dialects of 2 talkers",
        partial(differ_most, by="dialect"),
        takes=4,
        listeners=6,
        machine=0.65,
        machine_talker_sd=1.0,
    ),
    design("talkers vary with the condition", partial(conditions, anew="talker"), talkers=5),
    design("listeners vary with the condition", partial(conditions, anew="listener"), listeners=5),
    design("conditions at 98 %, one talker", conditions, people=0.98, talkers=1, takes=2),
]
