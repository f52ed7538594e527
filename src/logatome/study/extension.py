"""The trials of a frozen plan, and those of the listeners whom the study has added since."""

from dataclasses import replace

import polars as pl

from logatome.corpus.model import Recording
from logatome.design.plan import UNDECIDED, Planner
from logatome.errors import LogatomeError
from logatome.people.listening import plan_store
from logatome.people.listening.tables import STIMULI_FOLDER, TABLES
from logatome.people.store import STORE_NAME, snapshot
from logatome.study.drift import about_changed_recordings, why_not_as_stored
from logatome.study.freezing import easiest_first
from logatome.study.opened import OpenStudy
from logatome.study.stored_plan import StoredPlan
from logatome.trials import StimulusKey

_PROBES = 200


def stored_trials(study: OpenStudy) -> pl.DataFrame:
    """The trials of every stored list."""
    with snapshot(study.folder, TABLES) as db:
        return plan_store.planned_trials(db)


def stimulus_keys(trials: pl.DataFrame) -> list[StimulusKey]:
    """The distinct stimuli of a plan's trials, but for those whose level is left to a track."""
    keys = trials.remove(UNDECIDED).select(StimulusKey._fields).unique(maintain_order=True)
    return [StimulusKey(*row) for row in keys.iter_rows()]


def refuse_edited_test(study: OpenStudy) -> None:
    """Raise if the study file asks for another test than the frozen one, which cannot be held."""
    study.listening_test.listening  # noqa: B018  (raises if the section is gone)
    if edits := [edit for edit in study.edits if not edit.is_of_file]:
        raise LogatomeError(
            f"{study.name}: listeners have answered, so the listening plan and its stimuli are "
            "frozen. These edits would change them:\n"
            + "".join(f"  - {edit}\n" for edit in edits[:12])
            + "Undo them to go on with the test; `logatome run` analyses its answers in any case. "
            f"For a new test, copy the study without {STORE_NAME} and {STIMULI_FOLDER}."
        )


def stored_planner(plan: StoredPlan) -> Planner:
    """A planner with a stored plan's design and levels, for its recordings and any newer ones."""
    levels = {name: easiest_first(condition) for name, condition in plan.conditions.items()}
    return Planner(plan.design, plan.with_today, levels, plan.settings["seed"][0])


def added_trials(
    study: OpenStudy, plan: StoredPlan, stored: pl.DataFrame
) -> tuple[pl.DataFrame, dict[str, Recording]]:
    """Plan the trials of listeners who were added after the plan was frozen. Returns these, and the
    corpus's recordings under their names in the plan.

    Raises an error if the new stimuli would not be made as the stored ones were.
    """
    listeners, lists = study.listening_test.listening.listeners, stored["list"].n_unique()
    if listeners <= lists:
        return stored.clear(), plan.found
    recordings = dict(plan.found)
    known = {recording.file for recording in recordings.values()}
    for recording in study.corpus.recordings:
        if recording.file not in known:
            name, taken = recording.file, plan.corpus.by_file
            recordings[f"{name} (later)" if name in taken else name] = recording
    planner = stored_planner(plan)
    design = planner.design.model_copy(update={"listeners": listeners})
    planner = replace(planner, design=design, corpus=study.corpus)
    selected = {each.recording.file for each in planner.selected}
    stored = _without_withdrawn(stored, plan)
    tested = stored.filter(pl.col("session") > 0)["file"].unique().sort()
    if lacking := [f for f in tested if not plan.is_unchanged(f) or plan.names[f] not in selected]:
        causes = [about_changed_recordings(lacking)]
    else:
        today = stored.with_columns(pl.col("file").replace(plan.names))
        added = planner.extension(today, first_round=plan.header.first_round).with_columns(
            pl.col("file").replace({r.file: name for name, r in recordings.items()})
        )
        new = {key.condition for key in stimulus_keys(added) if key not in plan.digests}
        if not (causes := why_not_as_stored(study, plan, new, probes=_PROBES)):
            return added, recordings
    raise LogatomeError(
        f"{study.name}: the frozen plan has {lists} lists, and further ones would not sound like "
        "those:\n"
        + "".join(f"  - {cause}\n" for cause in causes)
        + f"Undo that, or go on with `listeners = {lists}`."
    )


def _without_withdrawn(stored: pl.DataFrame, plan: StoredPlan) -> pl.DataFrame:
    """The planned trials without those of talkers who have withdrawn. If that would leave some
    listener's session empty, all trials are kept."""
    left = stored.remove(pl.col("file").is_in(list({k.file for k in plan.erased} - {*plan.found})))
    sessions = [
        t.filter(pl.col("session") > 0).n_unique(["list", "session"]) for t in (left, stored)
    ]
    return left if sessions[0] == sessions[1] else stored
