"""The listening plan of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from logatome.design.balance import Balance, describe
from logatome.design.plan import Planner
from logatome.design.track_levels import describe_tracks
from logatome.people.listening import plan_store
from logatome.people.listening.tables import TABLES, list_name
from logatome.people.store import snapshot
from logatome.storage.publishing import publishing
from logatome.study.extension import added_trials, refuse_edited_test, stored_planner, stored_trials
from logatome.study.opened import OpenStudy
from logatome.study.stored_plan import StoredPlan
from logatome.study.study import Study, open_study
from logatome.tables.write import write_result


@dataclass(frozen=True)
class PlanResult:
    """A listening plan, and where it was written."""

    path: Path
    trials: pl.DataFrame
    """A row for each planned trial, as in `plan.csv`."""
    balance: Balance
    frozen: bool
    """Whether listeners have answered, so that it can no longer change."""
    notes: Sequence[str] = ()
    """What the user should know of the stimuli."""


def plan(
    study: Study | str | Path, *, out: str | Path | None = None, jobs: int | None = None
) -> PlanResult:
    """Allocate trials to listeners, and write `plan.csv`. A frozen plan is written as it stands.

    Parameters
    ----------
    study
        A `Study`, a study file, or its folder.
    out, jobs
        The folder for results and the number of cores, as for `run`.

    Returns
    -------
    PlanResult
        The planned `trials` as a frame, their `balance`, and whether the plan is `frozen`.

    Examples
    --------
    >>> import numpy as np
    >>> audio = np.random.default_rng(0).normal(0, 0.05, (4, 4000))
    >>> corpus = {"audio": audio, "rate_hz": 8000, "word": ["ba", "pa", "ba", "pa"],
    ...           "talker": ["ann", "ann", "bob", "bob"]}
    >>> listening = {"listeners": 3, "design": "shared"}
    >>> len(logatome.plan(logatome.Study(corpus=corpus, listening=listening)).trials)
    12
    """
    with open_study(study, out=out, jobs=jobs) as opened:
        if frozen := opened.frozen_plan:
            trials, planner = _frozen_trials(opened, frozen)
        else:
            trials, planner = opened.planner.plan(), opened.planner
        recordings = [s.recording for s in planner.selected]
        table = trials.filter(pl.col("session") > 0).select(
            pl.col("list")
            .replace_strict({n: list_name(n) for n in trials["list"].unique()})
            .alias("listener"),
            "session",
            "trial",
            "file",
            pl.col("file").replace_strict({r.file: r.talker for r in recordings}).alias("talker"),
            pl.col("file").replace_strict({r.file: r.word for r in recordings}).alias("word"),
            "condition",
            "level",
            *(["track"] if planner.staircases else []),
        )
        notes = [] if frozen else opened.stimulus_notes(planner.levels)
        notes += describe_tracks(planner.design, frozen.staircases if frozen else opened.staircases)
        with publishing(opened.out, "plan") as folder:
            write_result(table, folder / "plan.csv")
    balance = describe(trials, planner)
    if frozen:  # advice on other sizes comes too late
        balance = replace(balance, notes=())
    return PlanResult(opened.out / "plan.csv", table, balance, bool(frozen), notes)


def _frozen_trials(study: OpenStudy, frozen: StoredPlan) -> tuple[pl.DataFrame, Planner]:
    """The trials of a frozen plan for the listeners who have a link or have begun, and a planner
    that holds only the recordings of those trials, with which to describe their balance."""
    refuse_edited_test(study)
    stored = stored_trials(study)
    added, recordings = added_trials(study, frozen, stored)
    with snapshot(study.folder, TABLES) as db:
        begun = [person["list"] for person in plan_store.listeners(db) if person["answered_at"]]
    names = frozen.names | {name: recording.file for name, recording in recordings.items()}
    is_wanted = pl.col("list") <= study.listening_test.listening.listeners
    trials = pl.concat([stored, added]).filter(is_wanted | pl.col("list").is_in(begun))
    trials = trials.with_columns(pl.col("file").replace(names))
    planner, tested = stored_planner(frozen), set(trials.filter(pl.col("session") > 0)["file"])
    kept = tuple(recording for recording in planner.corpus.recordings if recording.file in tested)
    design = planner.design.model_copy(update={"select": (), "session_by": None, "repeats": {}})
    return trials, replace(planner, design=design, corpus=replace(planner.corpus, recordings=kept))
