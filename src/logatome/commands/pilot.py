"""`pilot`: levels and numbers for a listening test, from people's curves or a prediction."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from logatome.analysis.curves.benefits import ladder_benefits
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import fit_curves
from logatome.analysis.curves.planning import Advice, Forecast, Gains, Power, advise, measured_gains
from logatome.analysis.curves.rows import ConditionTrials, require, split_ladders
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import IS_HUMAN, IS_PREDICTION, SIDE, sides
from logatome.design.folds import Fold
from logatome.design.plan import Planner
from logatome.design.settings import MAX_LISTENERS, Design
from logatome.design.track_levels import Ladders
from logatome.engine.machine_trials import run_machines
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.standalone import read_results
from logatome.machines.predictor import Predictor
from logatome.machines.protocol import Machine
from logatome.seeds import derive_seed
from logatome.study.earlier_stimuli import changed_since
from logatome.study.opened import OpenStudy
from logatome.study.study import Study, open_study
from logatome.study.trials import assemble, given_answers, pilot_rows, study_trials
from logatome.trials import HUMANS, SCHEMA, decoded, read_trials_csv

MAX_STEPS = 20

_ENOUGH_RECORDINGS, _FEWEST_TALKERS = 400, 3
"""A prediction from so many recordings and talkers is precise enough to choose levels by."""

_NEEDS_LADDER = "A pilot needs a ladder, such as snr_db = [-12, -6, 0, 6]."
_USUAL_DESIGN = Design(design="shared", listeners=12, recordings=200)


@dataclass(frozen=True)
class LadderPilot:
    """The levels that `pilot` suggests for one condition, and the intervals that it forecasts."""

    curve: Curve
    """The psychometric curve on which the advice rests."""
    unit: str
    advice: Advice | Undefined
    forecasts: Sequence[Forecast]
    """The expected intervals: as planned, with twice the trials, and with twice the listeners."""
    predicted: bool = False
    """Whether the curve is a predictor's."""
    powers: Sequence[Power] = ()
    """For a `benefit`: the power to find it. Unless it is known how listeners differ in it, the
    first is if all gain alike, and the second if gains differ as much as thresholds do."""


@dataclass(frozen=True)
class PilotResult:
    """What `pilot` suggests for each condition that has a ladder of levels."""

    ladders: Sequence[LadderPilot]
    talkers: int
    """How many talkers the planned test has."""
    notes: Sequence[str]


def pilot(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    results: str | Path | None = None,
    pilots: bool = False,
    listener: str | None = None,
    listeners: int | None = None,
    trials: int | None = None,
    steps: int = 5,
    advantage: float = 0.0,
    listener_sd: float | None = None,
    benefit: float | None = None,
    benefit_sd: float | None = None,
) -> PilotResult:
    """Suggest levels for each ladder, and forecast the intervals of a listening test.

    On each ladder the curve is people's, if any have listened. Otherwise it is the last run's
    prediction, or a new one by the study's predictor or a default one. Where that finds no
    threshold, the best machine of the last run stands in. The last run does not count for a
    condition that has changed since in more than its levels. Nothing but the cache is written.

    Parameters
    ----------
    study
        A `Study`, a study file, or its folder.
    out, jobs
        The folder for results and the number of cores, as for `run`.
    results
        A trial table to fit the curves to, in place of the study's trials.
    pilots
        Fit them to the answers of those who tried the test as pilots.
    listener
        The machine or person whose curve to go by.
    listeners, trials
        The number of listeners, and of trials for each on a ladder. By default `[listening]`'s.
    steps
        How many levels to suggest.
    advantage
        How much better than the curve people are expected to do, in the ladder's unit.
    listener_sd
        The standard deviation of people's thresholds, in the ladder's unit.
    benefit
        The size of a benefit that the test should find, in the ladder's unit.
    benefit_sd
        The standard deviation of that benefit among people. By default it is measured, if three
        or more heard two ladders of one kind.

    Returns
    -------
    PilotResult
        For each of the `ladders`: the `curve`, the `advice` on levels, `forecasts`, and `powers`.

    Examples
    --------
    >>> import numpy as np
    >>> audio = np.random.default_rng(0).normal(0, 0.05, (4, 4000))
    >>> corpus = {"audio": audio, "rate_hz": 8000, "word": ["ba", "pa", "ba", "pa"],
    ...           "talker": ["ann", "ann", "bob", "bob"]}
    >>> import polars as pl
    >>> answers = pl.DataFrame({
    ...     "file": "0.wav", "condition": "noise", "level": [-12, -12, -6, -6, 0, 0],
    ...     "response": ["ba", "pa"] * 3, "count": [55, 45, 75, 25, 95, 5]})
    >>> noise = [{"type": "noise", "kind": "white", "snr_db": [-12, -6, 0]}]
    >>> study = logatome.Study(corpus=corpus, conditions={"noise": noise}, responses=answers)
    >>> len(logatome.pilot(study, steps=4).ladders[0].advice.levels)
    4
    """
    for name, value, least, most in (
        ("listeners", listeners, 1, MAX_LISTENERS),
        ("trials", trials, 1, 10**7),
        ("steps", steps, 3, MAX_STEPS),
        ("advantage", advantage, -(10**6), 10**6),
        ("listener_sd", listener_sd, 0, 10**6),
        ("benefit", benefit, -(10**6), 10**6),
        ("benefit_sd", benefit_sd, 0, 10**6),
    ):
        if value is not None and not least <= value <= most:
            raise LogatomeError(
                f"{option(name)} is {value}, but it must be from {least:,} to {most:,}."
            )
    if benefit == 0 or (benefit is None and benefit_sd is not None):
        raise LogatomeError(f"Give the size of the benefit to find, as in {option('benefit', 2)}.")
    if pilots and results:
        raise LogatomeError(f"Give either {option('pilots')} or {option('results')}, not both.")
    with open_study(study, out=out, jobs=jobs) as opened:
        if pilots:
            table, notes = _of_pilots(opened)
        elif results is not None:
            table, notes = _read(Path(results))
        else:
            table, notes = _of_study(opened, listener)
        predictors = sides(table.filter(IS_PREDICTION))
        ladders = {name: c.ladder for name, c in opened.conditions.items() if c.ladder}
        directions = {name: ladder.higher_is_easier for name, ladder in ladders.items()}
        criterion, baseline = opened.settings.analysis.criterion, opened.settings.analysis.baseline
        curves = _chosen(
            fit_curves(
                table,
                higher_is_easier=directions,
                each_person=listener is not None,
                criterion=criterion,
            ),
            listener,
            predictors,
        )
        if opened.settings.listening is None and (listeners is None or trials is None):
            notes.append(
                "The study has no [listening], so the numbers that you did not give are an "
                f"example. Set them with {option('listeners')} and {option('trials')}."
            )
        if opened.settings.listening and opened.settings.listening.track_length:
            notes.append(
                "The levels and intervals are those of a fixed ladder. Adaptive tracks find each "
                "listener's level by themselves, if `track_limits` lie well beyond these levels."
            )
        listeners, planned_trials, talkers = _planned_sizes(opened, listeners)
    trials = trials or planned_trials
    sizes = (listeners, trials), (listeners, 2 * trials), (2 * listeners, trials)
    kinds = {name: (ladder.parameter, ladder.unit) for name, ladder in ladders.items()}
    measured = (
        _gains(split_ladders(table, directions, criterion=criterion), kinds, baseline)
        if benefit
        else {}
    )
    piloted = []
    for curve in curves:
        advice = advise(curve, steps=steps, advantage=advantage, listener_sd=listener_sd)
        forecasts = [
            advice.forecast(listeners=people, trials=each, talkers=talkers)
            for people, each in sizes
            if isinstance(advice, Advice)
        ]
        unit = ladders[curve.condition].unit if curve.condition in ladders else ""
        powers = []
        if benefit and isinstance(advice, Advice):
            known = measured.get(curve.condition)
            if benefit_sd is not None:
                known = replace(known or Gains(), listener_sd=benefit_sd)
            powers = [
                advice.power(benefit, gains, listeners=listeners, trials=trials, talkers=talkers)
                for gains in ([known] if known else [Gains(), Gains(advice.listener_sd)])
            ]
        predicted = curve.listener in predictors
        piloted.append(LadderPilot(curve, unit, advice, forecasts, predicted, powers))
    if listeners == 1:
        notes.append("One listener says nothing of other people, so no interval is forecast.")
    if any(ladder.predicted and isinstance(ladder.advice, Advice) for ladder in piloted):
        notes.append(
            "These levels rest on a prediction for practised listeners with normal hearing, not on "
            "people's answers. To check them, let two or three people try the test (`serve` with "
            f"{option('pilot', True)}), and run this again with {option('pilots', True)}."
        )
    machines = sides(table.filter(~IS_HUMAN, ~IS_PREDICTION))
    if not advantage and any(curve.listener in machines for curve in curves):
        notes.append(
            "Levels from a machine's curve suit people only if they do about as well. Move them "
            f"with {option('advantage')}, or let two or three people listen and run the pilot "
            "on them."
        )
    return PilotResult(piloted, talkers, notes)


def _gains(
    conditions: Mapping[str, ConditionTrials], kinds: Mapping[str, object], baseline: str | None
) -> dict[str, Gains]:
    """For each ladder, how much its benefit varied among the pilot's listeners and talkers. The
    benefit is over the baseline if that is a ladder of the same kind, or else over the first that
    is."""
    heard = [c for c in conditions.values() if c.has_levels and HUMANS in c.pooled]
    heard.sort(key=lambda ladder: ladder.condition != baseline)
    found = {}
    for ladder in heard:
        kind = kinds.get(ladder.condition)
        for other in [c for c in heard if c is not ladder and kinds.get(c.condition) == kind][:1]:
            people = ladder_benefits(other, ladder, each_person=False)[0]
            if "listener" in people.paired_by and (gains := measured_gains(*people.curves)):
                found[ladder.condition] = gains
    return found


def _of_pilots(study: OpenStudy) -> tuple[pl.DataFrame, list[str]]:
    """The pilots' trials, and notes. Where some heard a condition as it is now and others before it
    was edited, only the former count."""
    rows, notes, earlier = pilot_rows(study), [], defaultdict[str, list[str]](list)
    for (listener,), heard in rows.drop_nulls("level").group_by("listener", maintain_order=True):
        for condition in changed_since(study, heard):
            earlier[condition].append(str(listener))
    for condition, names in earlier.items():
        if len(names) < rows.filter(condition=condition)["listener"].n_unique():
            rows = rows.remove(pl.col("listener").is_in(names), condition=condition)
            notes.append(f'Left out of "{condition}", which has changed since: {some_of(names)}.')
        else:
            notes.append(
                f'"{condition}" has changed since the pilots heard it. Their answers tell how it '
                "was before."
            )
    if rows["level"].drop_nulls().n_unique() < 2:
        raise LogatomeError(
            f"No pilot has heard a ladder yet. Start `serve` with {option('pilot', True)}."
        )
    return assemble([rows], study.corpus), notes


def _of_study(study: OpenStudy, listener: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The study's answers and the last run's trials, with a prediction where a ladder has none."""
    answered, notes = given_answers(study)
    table = decoded(study_trials(study, answered)) if answered else SCHEMA.to_frame()
    table = table.select(SCHEMA.names())
    earlier, outdated = _last_run(study)
    table = pl.concat([table, earlier.filter(~SIDE.is_in(sides(table)))])
    name, predictor = _predictor(study, listener, taken=sides(table.filter(~IS_PREDICTION)))
    ladders = {n: set(c.levels) for n, c in study.conditions.items() if c.ladder}
    heard = set() if listener else _ladders(table.filter(IS_HUMAN))
    wanted = [
        ladder
        for ladder, levels in ladders.items()
        if listener in (None, name)
        and ladder not in heard
        and levels != set(table.filter(listener=name, condition=ladder)["level"])
    ]
    problems = []
    if wanted:
        table = table.filter(~(SIDE.eq(name) & pl.col("condition").is_in(wanted)))
        predicted = run_machines(
            study.job_plan(
                machines={name: predictor}, conditions=wanted, folds=(_pilot_fold(study),)
            )
        )
        if predicted.rows is None:
            problems.append(f"The predictor failed: {predicted.failures[name]}")
        else:
            rows = assemble([predicted.rows], study.corpus)
            table = pl.concat([table, rows.select(SCHEMA.names())])
    is_asked_for = pl.col("listener").eq(listener) | SIDE.eq(listener) if listener else pl.lit(True)
    with_curve = _ladders(table.filter(is_asked_for))
    problems += [
        f'"{ladder}" has changed since the last run. Run the study again for its curves.'
        for ladder in outdated
        if ladder in ladders and ladder not in with_curve
    ]
    if not _ladders(table):
        if ladders and not (wanted or problems):
            raise LogatomeError(f'There is no curve of "{listener}". Run the study first.')
        no_ladder = f"{study.name}: no condition has levels. {_NEEDS_LADDER}"
        raise LogatomeError(" ".join(problems) or no_ladder)
    return table, [*notes, *problems]


def _last_run(study: OpenStudy) -> tuple[pl.DataFrame, list[str]]:
    """The last run's trials in the conditions that are still as they were, and the names of the
    conditions that have since been edited or removed."""
    if not (path := study.out / "trials.csv").is_file():
        return SCHEMA.to_frame(), []
    trials = read_trials_csv(path).select(SCHEMA.names())
    outdated = changed_since(study, trials)
    return trials.remove(pl.col("condition").is_in(outdated)), outdated


def _pilot_fold(study: OpenStudy) -> Fold:
    """A fold that tests only as many of the study's talkers as a prediction needs."""
    talkers = list(frozenset().union(*(fold.test for fold in study.folds)))
    talkers.sort(key=lambda talker: derive_seed(study.settings.seed, "pilot", talker))
    each = len(study.corpus.testable) / len(study.corpus.talkers)
    enough = max(_FEWEST_TALKERS, math.ceil(_ENOUGH_RECORDINGS / each))
    return Fold("pilot", frozenset(), frozenset(talkers[:enough]))


def _predictor(study: OpenStudy, listener: str | None, taken: Sequence[str]) -> tuple[str, Machine]:
    """The study's predictor that was asked for, its first one, or else one with no settings."""
    own = {name: machine for name, machine in study.settings.machines.items() if machine.predicts}
    if listener in own:
        return listener, own[listener]
    name = "default predictor" if "predictor" in taken else "predictor"
    return next(iter(own.items()), (name, Predictor()))


def _ladders(trials: pl.DataFrame) -> set[str]:
    """The conditions that were heard at two levels or more."""
    conditions = trials.select("condition", "level").drop_nulls().unique()["condition"]
    return set(conditions.filter(conditions.is_duplicated()))


def _read(path: Path) -> tuple[pl.DataFrame, list[str]]:
    found = read_results(path)
    if found.trials is None:
        raise LogatomeError(f"{path} is a confusion matrix, but a pilot needs trials with levels.")
    if not _ladders(found.trials):
        raise LogatomeError(
            f'{path}: no condition has two or more values in the column "level". {_NEEDS_LADDER}'
        )
    return found.trials, list(found.notes)


def _chosen(
    curves: Sequence[Curve], listener: str | None, predictors: Collection[str]
) -> list[Curve]:
    """One curve for each ladder: people's, a prediction, or the best recogniser's."""
    if listener is not None:
        require(listener, list(dict.fromkeys(curve.listener for curve in curves)), "listener")
        return [curve for curve in curves if curve.listener == listener]

    def rank(curve: Curve) -> tuple[float, ...]:
        threshold = curve.threshold.value
        needs = math.inf if threshold is None else curve.sign * threshold
        is_recogniser = curve.listener not in predictors
        return curve.fit is None, curve.listener != HUMANS, threshold is None, is_recogniser, needs

    conditions = dict.fromkeys(curve.condition for curve in curves)
    return [min((c for c in curves if c.condition == name), key=rank) for name in conditions]


def _planned_sizes(study: OpenStudy, listeners: int | None) -> tuple[int, int, int]:
    """The listeners, the trials of each in one condition, and the talkers of the planned test."""
    design = study.settings.listening or _USUAL_DESIGN
    design = design.model_copy(update={"listeners": listeners or design.listeners, "practice": 0})
    levels = dict.fromkeys(design.conditions or study.conditions, (None,))
    ladders: Ladders = study.listening_test.levels if design.track_length else levels
    plan = Planner(design, study.corpus, ladders, study.settings.seed).plan()
    talkers = {study.corpus.by_file[file].talker for file in plan["file"].unique()}
    return design.listeners, round(len(plan) / design.listeners / len(levels)), len(talkers)
