"""A study's trial table: the answers of people and machines, joined to the corpus."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from logatome.analysis.tracks import prepared
from logatome.corpus.model import Corpus
from logatome.design.folds import Fold
from logatome.engine.machine_trials import MachineTrials, run_machines
from logatome.errors import LogatomeError, some_of
from logatome.importers.link import read_sections
from logatome.people.listening import plan_store, roster
from logatome.people.listening.tables import TABLES as LISTENING_TABLES
from logatome.people.store import snapshot
from logatome.study.exclusion import Exclusion, with_exclusions, with_heard_twice_excluded
from logatome.study.opened import OpenStudy
from logatome.trials import HUMANS, MACHINE, SCHEMA, coded, complete, decoded, without_left_out


def machine_trials(study: OpenStudy, *, scheduler: str | None = None) -> MachineTrials:
    """Train and test the study's machines, here or on the Dask `scheduler` at this address."""
    if not study.settings.machines:
        return MachineTrials(None, {}, {}, {})
    return run_machines(study.job_plan(), scheduler=scheduler)


def given_answers(study: OpenStudy) -> tuple[list[pl.DataFrame], list[str]]:
    """The imported answers and the listening test's, a frame for each source, and notes on them."""
    levels = {name: condition.levels for name, condition in study.conditions.items()}
    sections, notes = study.settings.responses, []
    if sections and study.frozen_plan and not study.frozen_plan.today:
        sections, notes = (), ["[[responses]] is left out, since the recordings cannot be read."]
    imported = read_sections(sections, study.corpus, levels) if sections else []
    sources = [each.rows for each in imported]
    machines = {name for rows in sources for name in rows.filter(kind=MACHINE)["listener"].unique()}
    if taken := machines & {HUMANS, *study.settings.machines}:
        raise LogatomeError(
            f"{study.name}: [[responses]] has answers of the machine {some_of(sorted(taken))}, "
            "but that name is taken. Give it another."
        )
    if (stored := listening_rows(study)) is not None:
        ours = set(stored["listener"])
        if both := {name for rows in sources for name in rows["listener"].unique() if name in ours}:
            raise LogatomeError(
                f"{study.name}: [[responses]] has listeners with the names of the listening "
                f"test's ({some_of(sorted(both))}), who would count as one. Rename them there."
            )
        sources.append(stored)
    notes += [note for each in imported for note in each.notes]
    return [rows for rows in sources if len(rows)], notes


def listening_rows(study: OpenStudy) -> pl.DataFrame | None:
    """The listening test's answers so far, without pilots and practice. A server may be running."""
    return study.frozen_plan.rows if study.frozen_plan else None


def pilot_rows(study: OpenStudy) -> pl.DataFrame:
    """The answers of those who tried the test as pilots, to recordings that are still there."""
    with snapshot(study.folder, LISTENING_TABLES) as db:
        rows = plan_store.answers(db, pilots=True)
    return rows.filter(pl.col("file").is_in(list(study.corpus.by_file)))


def study_trials(
    study: OpenStudy, sources: Sequence[pl.DataFrame], folds: Sequence[Fold] = ()
) -> pl.DataFrame:
    """The `coded` trial table of these answers, with all that is left out of the figures marked."""
    trials = _assembled(sources, study.tested_corpus, folds, faulty=study.confirmed_faults())
    trials = with_exclusions(trials, [*_exclusions(study), *_dropouts(study, trials)])
    if not study.settings.analysis.keep_heard_twice:  # after the rules, which count every answer
        trials = with_heard_twice_excluded(trials)
    if without_left_out(trials).is_empty():
        raise LogatomeError(
            f"{study.name}: no trial is left once the listeners of analysis.exclude, the "
            "trials that were heard twice and the confirmed faults are left out."
        )
    return trials


def _exclusions(study: OpenStudy) -> list[Exclusion]:
    """The study's rules for excluding listeners, which may still name some who have withdrawn."""
    if not (rules := study.settings.analysis.exclude):
        return []
    with snapshot(study.folder, LISTENING_TABLES) as db:
        people = plan_store.listeners(db)
    gone = {p["name"] for p in people if p["status"] == "withdrawn"}
    gone -= {p["name"] for p in people if p["answered_at"]}  # release 0.1 used their names again
    return [
        rule.model_copy(update={"listeners": [n for n in rule.listeners if n not in gone]})
        for rule in rules
    ]


def _dropouts(study: OpenStudy, trials: pl.DataFrame) -> list[Exclusion]:
    """The rule that leaves out those whose list the open link had someone else complete. Without
    it, the beginnings of those lists would count twice."""
    listening = study.settings.listening
    if not study.frozen_plan or (listening and listening.count_dropouts):
        return []
    with snapshot(study.folder, LISTENING_TABLES) as db:
        names = {person["name"] for person in roster.dropouts(db)}
    answering = tuple(sorted(names.intersection(trials["listener"].unique())))
    reason = "stopped, and someone else completed their list"
    return [Exclusion(listeners=answering, reason=reason)] if answering else []


def _attributes(owner: str, rows: Sequence[Mapping[str, str]]) -> dict[str, list[str | None]]:
    """Attributes as columns. A name that a trial column has is prefixed, as in `talker_level`."""
    columns = {}
    for name in (names := dict.fromkeys(name for row in rows for name in row)):
        column = name
        while column in SCHEMA or (column != name and column in names):
            column = f"{owner}_{column}"
        columns[column] = [row.get(name) or None for row in rows]
    return columns


def _texts(columns: Mapping[str, Sequence[str | None]]) -> pl.DataFrame:
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def _join_new(left: pl.DataFrame, right: pl.DataFrame, on: str) -> pl.DataFrame:
    """Add to `left` those columns of `right` that it lacks, matching rows by the column `on`."""
    new = [name for name in right.columns if name not in left.columns]
    return left.join(right.select(on, *new), on=on, how="left", maintain_order="left")


def assemble(
    sources: Sequence[pl.DataFrame],
    corpus: Corpus,
    folds: Sequence[Fold] = (),
    *,
    faulty: Collection[str] = (),
) -> pl.DataFrame:
    """One trial table from frames of answers, with the word, talker and fold of each `file`."""
    return decoded(_assembled(sources, corpus, folds, faulty=faulty))


def _assembled(
    sources: Sequence[pl.DataFrame],
    corpus: Corpus,
    folds: Sequence[Fold],
    *,
    faulty: Collection[str],
) -> pl.DataFrame:
    """The table of `assemble`, still `coded`."""
    words, recordings = list(corpus.words.values()), corpus.recordings
    targets = {word.id: word.target or word.id for word in words}
    fold_of = {talker: fold.name for fold in folds for talker in fold.test}
    by_word = _texts(
        {
            "word": list(targets),
            "set": [word.set for word in words],
            "target": list(targets.values()),
            **_attributes("word", [word.attributes for word in words]),
        }
    )
    by_talker = _texts(
        {
            "talker": list(corpus.talkers),
            "fold": [fold_of.get(talker) for talker in corpus.talkers],
            **_attributes("talker", list(corpus.talkers.values())),
        }
    )
    by_file = _texts(
        {
            "file": [recording.file for recording in recordings],
            "word": [recording.word for recording in recordings],
            "talker": [recording.talker for recording in recordings],
            **_attributes("recording", [recording.attributes for recording in recordings]),
        }
    ).with_columns(faulty=pl.col("file").is_in(pl.Series(list(faulty), dtype=pl.String).implode()))
    by_file = coded(_join_new(_join_new(by_file, by_talker, "talker"), by_word, "word"))
    sizes = {name: len(members) for name, members in corpus.closed_sets.items()}
    parts = [_join_new(coded(rows), by_file, "file") for rows in sources]
    rows = pl.concat(parts, how="diagonal_relaxed")
    offered = pl.col("set").replace_strict(sizes, default=None, return_dtype=pl.Int64)
    if "prediction" in rows.columns:  # a predictor belongs to no fold of talkers
        rows = rows.with_columns(fold=pl.when(pl.col("prediction").ne_missing(True)).then("fold"))
    trials = complete(
        rows.with_columns(
            response_target=pl.col("response").replace(targets),
            alternatives=pl.coalesce(pl.col("^alternatives$"), offered),
        )
    )
    return prepared(trials)
