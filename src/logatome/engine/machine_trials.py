"""Running all machines of a job plan, and turning their scores into rows of the trial table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
import polars as pl

from logatome import cores, progress, workers
from logatome.corpus.copies import about_aliases, name_key
from logatome.corpus.words import REJECTION
from logatome.engine.cluster import on_cluster
from logatome.engine.jobs import JobPlan, Task, Unit
from logatome.engine.runner import SPEECH_FOR_A_CORE_S, MachineFailure, Runner, do_task
from logatome.engine.spot_check import without_stale_answers
from logatome.errors import LogatomeError, some_of
from logatome.machines.protocol import Arrays
from logatome.progress import Advance
from logatome.trials import MACHINE

_MANY_STIMULI = 20_000
"""So many take even the fastest machine long enough to pay for starting a worker process."""


@dataclass(frozen=True)
class MachineTrials:
    """What the machines answered. A machine that failed anywhere has no trials at all."""

    rows: pl.DataFrame | None
    scores: Mapping[tuple[str, str], pl.DataFrame]
    """For each machine and closed set, a table of each stimulus's score for every word."""
    notes: Mapping[str, Sequence[str]]
    failures: Mapping[str, str]


def run_machines(plan: JobPlan, *, scheduler: str | None = None) -> MachineTrials:
    """Train and test the machines of a plan, as far as the cache has not done so already.

    When a machine fails, the work starts again without it. What was finished is in the cache.
    """
    _check_talkers(plan)
    failures = dict(plan.unavailable) | {
        name: "it predicts thresholds in noise, but no condition has a `noise` step. Add one, "
        'such as noise = [{ type = "noise", snr_db = [-18, -12, -6, 0] }].'
        for name in plan.machines
        if not plan.cells_of(name)
    }

    def do(plan: JobPlan, task: Task) -> dict[Unit, Arrays]:
        if scheduler:
            return on_cluster(scheduler, plan, [[task]], lambda task: None)[0]
        return Runner(plan).do(task)

    for name, machine in plan.machines.items():
        if machine.runs_users_code:
            try:
                plan = without_stale_answers(plan, name, do)
            except MachineFailure as failure:
                failures[name] = failure.cause
    while True:
        units = [u for name in plan.machines if name not in failures for u in plan.units(name)]
        try:
            return _tabulate(plan, _answers(plan, units, scheduler), failures)
        except MachineFailure as failure:
            failures |= dict.fromkeys(failure.machines, failure.cause)


def _check_talkers(plan: JobPlan) -> None:
    tested = frozenset().union(*(fold.test for fold in plan.folds))
    for name, machine in plan.machines.items():
        if machine.learns and not machine.predicts and not all(fold.train for fold in plan.folds):
            raise LogatomeError(
                f'The machine "{name}" has no talker to learn from, since it is never trained on '
                "a talker on whom it is tested. It needs at least two talkers; see also [split]. "
                'With one, use `type = "predictor"` to predict people\'s thresholds in noise, or '
                'a published recogniser with `type = "pretrained"`.'
                + "".join(f" {note}" for note in about_aliases(plan.corpus))
            )
        learned = set(map(name_key, machine.trained_on_talkers))
        if known := {talker for talker in tested if name_key(talker) in learned}:
            raise LogatomeError(
                f'The machine "{name}" was trained on {some_of(sorted(known))}, so it cannot be '
                "tested on them. Leave them out under [split], or rename them if they are "
                "other people."
            )


def _answers(plan: JobPlan, units: Sequence[Unit], scheduler: str | None) -> dict[Unit, Arrays]:
    """The scores of each machine test: from the cache, or computed here or on the cluster."""
    answers = {unit: plan.cache.arrays(plan.answers_key(unit)) or {} for unit in units}
    todo = [unit for unit in units if not answers[unit]]
    if not todo:
        return answers

    # Units that a worker may do never share a task with those that it may not.
    portable = dict.fromkeys(unit for unit in todo if scheduler or plan.is_portable(unit))
    local = [unit for unit in todo if unit not in portable]
    size = partial(_size, plan)
    sent, kept = (
        [sorted(stage, key=size, reverse=True) for stage in plan.stages(some)]
        for some in (list(portable), local)
    )
    total = sum(size(task) for stage in sent + kept for task in stage)
    with progress.track("Machines are listening", total) as advance:
        if scheduler:
            done = on_cluster(scheduler, plan, sent, lambda task: advance(size(task)))
        else:
            done = _on_workers(plan, sent, advance)
        runner = Runner(plan, local, advance)
        for tasks, at_once in _within_memory(plan, kept):
            done += cores.parallel_map(runner.do, tasks, at_once=at_once)
    return answers | {unit: arrays for each in done for unit, arrays in each.items()}


def _size(plan: JobPlan, task: Task) -> int:
    return len(plan.choices[task.first.choice].recordings)


def _on_workers(
    plan: JobPlan, stages: Sequence[Sequence[Task]], advance: Advance
) -> list[dict[Unit, Arrays]]:
    """Do each stage's tasks in this process and, if there is enough to do, in others too."""
    work, done = partial(do_task, plan.for_workers()), []
    for tasks, at_once in _within_memory(plan, stages):
        stimuli = sum(_size(plan, task) * plan.hearings(task.first) for task in tasks)
        is_long = stimuli >= _MANY_STIMULI
        done += workers.parallel_map(work, tasks, advance, known_long=is_long, at_once=at_once)
    return done


def _within_memory(
    plan: JobPlan, stages: Sequence[Sequence[Task]]
) -> Iterator[tuple[list[Task], int]]:
    """The tasks in their order, in groups with the number of each that may be under way at once.
    A task with the speech of several cores, such as a semi-open one, takes the place of as many."""
    count = cores.budget().cores

    def at_once(task: Task) -> int:
        places = max(plan.choices[task.first.choice].duration_s / SPEECH_FOR_A_CORE_S, 1)
        return max(int(count / places), 1)

    for stage in stages:
        yield from ((list(tasks), most) for most, tasks in groupby(stage, at_once))


def _tabulate(
    plan: JobPlan, answers: Mapping[Unit, Arrays], failures: Mapping[str, str]
) -> MachineTrials:
    rows, scores = [], dict[tuple[str, str], list[pl.DataFrame]]()
    notes: dict[str, dict[str, None]] = {}
    files: dict[tuple[str, str, int], pl.Series] = {}
    for unit, arrays in answers.items():
        if (owner := (unit.machine, unit.choice, unit.fold)) not in files:
            files[owner] = pl.Series("file", [r.file for r in plan.material(unit).tested])
        words = [word.id for word in plan.choices[unit.choice].alternatives]
        best = arrays["scores"].argmax(axis=1)
        best[np.isneginf(arrays["scores"]).all(axis=1)] = len(words)
        recordings, draws = np.divmod(np.arange(len(best)), plan.draws(unit))
        file = files[owner].gather(recordings)

        def constant(
            name: str, value: object, kind: type[pl.DataType], n: int = len(file)
        ) -> pl.Series:
            return pl.Series(name, [value], dtype=kind).new_from_index(0, n)

        place = [
            file,
            constant("condition", unit.cell.condition, pl.String),
            constant("level", unit.cell.level, pl.Float64),
            pl.Series("draw", draws + 1),
        ]
        answered = [
            constant("listener", unit.machine, pl.String),
            constant("kind", MACHINE, pl.String),
            constant("prediction", plan.machines[unit.machine].predicts, pl.Boolean),
            constant("alternatives", len(words), pl.Int64),
            pl.Series("response", [*words, REJECTION]).gather(best),
            pl.Series("stimulus", arrays["stimuli"].tolist()).cast(pl.String),
        ]
        rows.append(pl.DataFrame(place + answered))
        columns = [
            pl.Series(f"score_{w}", s) for w, s in zip(words, arrays["scores"].T, strict=True)
        ]
        scores.setdefault((unit.machine, unit.choice), []).append(pl.DataFrame(place + columns))
        notes.setdefault(unit.machine, {}).update(dict.fromkeys(arrays["notes"].tolist()))
    for name, sentences in notes.items():
        if places := plan.cuts_words_for(name):
            sentences.update(dict.fromkeys(places.notes))
        untested = [cell.condition for cell in plan.cells if cell not in plan.cells_of(name)]
        if untested:
            note = (
                f"It makes no prediction for {some_of(dict.fromkeys(untested))}: without a "
                "`noise` step it would know each recording by heart."
            )
            sentences[note] = None
    return MachineTrials(
        pl.concat(rows) if rows else None,
        {owner: pl.concat(parts) for owner, parts in scores.items()},
        {name: list(sentences) for name, sentences in notes.items()},
        failures,
    )
