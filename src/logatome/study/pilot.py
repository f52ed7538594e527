"""`pilot`: levels and numbers for a listening test, from curves that are already known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import fit_curves
from logatome.analysis.curves.planning import Advice, Forecast, advise
from logatome.analysis.curves.rows import require
from logatome.analysis.figures import Undefined
from logatome.design.plan import Planner
from logatome.design.settings import MOST_LISTENERS, Design
from logatome.errors import LogatomeError
from logatome.study.assembly import assemble
from logatome.study.listening import pilot_rows
from logatome.study.opening import Study, open_study
from logatome.trials.lone import read_results
from logatome.trials.table import HUMAN, HUMANS

MOST_STEPS = 20

_USUAL_DESIGN = Design(design="shared", listeners=12, recordings=200)


@dataclass(frozen=True)
class LadderPilot:
    """What the pilot says about one ladder."""

    curve: Curve
    """The curve on which the advice rests."""
    unit: str
    advice: Advice | Undefined
    forecasts: Sequence[Forecast]
    """For the planned numbers, then for twice the trials, then for twice the listeners."""


@dataclass(frozen=True)
class PilotResult:
    """The advice on each ladder."""

    ladders: Sequence[LadderPilot]
    talkers: int
    """In the planned test."""
    notes: Sequence[str]


def pilot(
    study: str | Path,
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
) -> PilotResult:
    """Suggest levels for each ladder, and forecast the intervals of a listening test.

    The curves come from the trial table `results`, with `pilots` from those who tried the test
    as pilots, or else from the study's last run. They are those of `listener`; by default
    people's, or else those of the machine with the best threshold.
    `listeners`, and `trials` for each listener and ladder, default to the study's `[listening]`.
    `advantage` and `listener_sd` are in the ladder's unit. Nothing but the cache is written.
    """
    for name, value, least, most in (
        ("listeners", listeners, 1, MOST_LISTENERS),
        ("trials", trials, 1, 10**7),
        ("steps", steps, 3, MOST_STEPS),
        ("advantage", advantage, -(10**6), 10**6),
        ("listener_sd", listener_sd, 0, 10**6),
    ):
        if value is not None and not least <= value <= most:
            raise LogatomeError(f"{name} is {value}, but it must be from {least:,} to {most:,}.")
    if pilots and results:
        raise LogatomeError("Give either --pilots or --results, not both.")
    with open_study(study, out=out, jobs=jobs) as opened:
        table, notes = _of_pilots(opened) if pilots else _read(opened, results)
        ladders = {name: c.ladder for name, c in opened.conditions.items() if c.ladder}
        directions = {name: ladder.higher_is_easier for name, ladder in ladders.items()}
        curves = _chosen(
            fit_curves(table, higher_is_easier=directions, each_person=listener is not None),
            listener,
        )
        if opened.settings.listening is None and (listeners is None or trials is None):
            notes.append(
                "The study has no [listening], so the numbers that you did not give are an "
                "example. Set them with --listeners and --trials."
            )
        listeners, planned_trials, talkers = _planned(opened, listeners)
    trials = trials or planned_trials
    sizes = (listeners, trials), (listeners, 2 * trials), (2 * listeners, trials)
    piloted = []
    for curve in curves:
        advice = advise(curve, steps=steps, advantage=advantage, listener_sd=listener_sd)
        forecasts = [
            advice.forecast(listeners=people, trials=each, talkers=talkers)
            for people, each in sizes
            if isinstance(advice, Advice)
        ]
        unit = ladders[curve.condition].unit if curve.condition in ladders else ""
        piloted.append(LadderPilot(curve, unit, advice, forecasts))
    machines = set(table.filter(pl.col("kind") != HUMAN)["listener"].unique())
    if not advantage and any(curve.listener in machines for curve in curves):
        notes.append(
            "Levels from a machine's curve suit people only if they do about as well. Move them "
            "with --advantage, or let two or three people listen and run the pilot on them."
        )
    return PilotResult(piloted, talkers, notes)


def _of_pilots(study: Study) -> tuple[pl.DataFrame, list[str]]:
    rows = pilot_rows(study)
    if rows["level"].drop_nulls().n_unique() < 2:
        raise LogatomeError("No pilot has heard a ladder yet. Start with `logatome serve --pilot`.")
    return assemble([rows], study.corpus, (), faulty=()), []


def _read(study: Study, results: str | Path | None) -> tuple[pl.DataFrame, list[str]]:
    path = study.out / "trials.csv" if results is None else Path(results)
    if results is None and not path.is_file():
        raise LogatomeError(
            f"{path} does not exist. A pilot starts from curves: run the study first, "
            "or name a trial table with --results."
        )
    found = read_results(path)
    if found.trials is None:
        raise LogatomeError(f"{path} is a confusion matrix, but a pilot needs trials with levels.")
    levels = found.trials.select("condition", "level").drop_nulls().unique()
    if not levels["condition"].is_duplicated().any():
        raise LogatomeError(
            f'{path}: no condition has two or more values in the column "level". A pilot needs a '
            "ladder, such as snr_db = [-12, -6, 0, 6]."
        )
    return found.trials, list(found.notes)


def _chosen(curves: Sequence[Curve], listener: str | None) -> list[Curve]:
    """One curve for each ladder."""
    if listener is not None:
        require(listener, list(dict.fromkeys(curve.listener for curve in curves)), "listener")
        return [curve for curve in curves if curve.listener == listener]

    def rank(curve: Curve) -> tuple[bool, bool, float]:
        threshold = curve.threshold.value
        needs = math.inf if threshold is None else curve.sign * threshold
        return curve.fit is None, curve.listener != HUMANS, needs

    conditions = dict.fromkeys(curve.condition for curve in curves)
    return [min((c for c in curves if c.condition == name), key=rank) for name in conditions]


def _planned(study: Study, listeners: int | None) -> tuple[int, int, int]:
    """The listeners, the trials of each in one condition, and the talkers of the planned test."""
    design = study.settings.listening or _USUAL_DESIGN
    design = design.model_copy(update={"listeners": listeners or design.listeners, "practice": 0})
    plan = Planner(design, study.corpus, {"any": (None,)}, study.settings.seed).plan()
    talkers = {study.corpus.by_file[file].talker for file in plan["file"].unique()}
    return design.listeners, round(len(plan) / design.listeners), len(talkers)
