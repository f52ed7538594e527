"""A whole run of a study, from its recordings and answers to its tables and report."""

import io
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path

import polars as pl

from logatome.analysis.sampling import declare
from logatome.analysis.tracks import prepared
from logatome.corpus.faults.phrases import about_phrases
from logatome.engine.machine_trials import MachineTrials
from logatome.errors import LogatomeError, some_of
from logatome.report.context import Context
from logatome.storage.atomic import safe_name
from logatome.storage.cache import code_digest
from logatome.storage.digests import digest
from logatome.storage.publishing import published_stamp, publishing
from logatome.study.drift import Drift
from logatome.study.faulty import renew_faulty
from logatome.study.methods import study_context
from logatome.study.opened import OpenStudy
from logatome.study.trials import given_answers, machine_trials, study_trials
from logatome.tables.write import write_csv, write_result
from logatome.trials import OF_EXCLUDED_LISTENER, decoded, without_left_out

_PUBLICATION = "run"


@dataclass(frozen=True)
class RunResult:
    """What `run` found, and where it wrote it."""

    folder: Path
    _trials: pl.DataFrame
    summary: pl.DataFrame
    """Each listener's accuracy at each condition and level, as in `summary.csv`."""
    answer: Sequence[str]
    """The report's opening paragraphs: thresholds and gaps, and cautions about the machines."""
    notes: Sequence[str]
    failures: Mapping[str, str]
    """Why each of these machines has no trials."""

    @cached_property
    def trials(self) -> pl.DataFrame:
        """The trial table, as in `trials.csv`."""
        return decoded(self._trials)

    @property
    def report(self) -> Path:
        """The HTML report."""
        return self.folder / "report.html"

    def raise_for_failures(self) -> None:
        """Raise if any machine failed."""
        refuse_failures(self.failures)

    def __repr__(self) -> str:
        failed = f"\nFailed: {some_of(self.failures)}" if self.failures else ""
        return "\n".join([*self.answer, f"{self.summary}\nReport: {self.report}{failed}"])

    def _repr_html_(self) -> str:
        failed = f"<p>Failed: {escape(some_of(self.failures))}</p>" if self.failures else ""
        answer = "".join(f"<p>{escape(text)}</p>" for text in self.answer)
        report = f"<p>Report: {escape(str(self.report))}</p>"
        return f"{answer}{self.summary._repr_html_()}{report}{failed}"


def run_study(study: OpenStudy, *, scheduler: str | None = None) -> RunResult:
    """Gather the trials of people and machines, and write the tables and the report."""
    trials, machines, context = gather(study, scheduler)
    summary, answer = _publish(study, trials, machines, context)
    renew_faulty(study)
    study.cache.remove_unused()
    notes = list(context.notes)
    if len(names := trials.filter(OF_EXCLUDED_LISTENER)["listener"].unique().sort()):
        notes.append(f"Excluded: {some_of(names)}. The report says why, and what it changes.")
    return RunResult(study.out, trials, summary, answer, notes, machines.failures)


def gather(
    study: OpenStudy, scheduler: str | None = None
) -> tuple[pl.DataFrame, MachineTrials, Context]:
    """The `coded` trials of people and machines, the machines' own results, and the study's
    description."""
    answered, left_out = given_answers(study)
    machines, drift, notes = _today(study, scheduler)
    notes += left_out
    sources = answered if machines.rows is None else [*answered, machines.rows]
    if not sources:
        refuse_failures(machines.failures)
        raise LogatomeError(
            f"{study.name}: there are no trials to analyse. Add a machine under "
            "[machines.NAME] or answers under [[responses]], or hold the listening test."
        )
    folds = study.folds if machines.rows is not None else ()
    trials = study_trials(study, sources, folds)
    chosen = study.settings.analysis
    trials = declare(
        trials, words_sampled=chosen.words_sampled, tally_listener_sd=chosen.tally_listener_sd
    )
    return trials, machines, study_context(study, machines, drift, notes)


def _today(study: OpenStudy, scheduler: str | None) -> tuple[MachineTrials, Drift, list[str]]:
    """Run the machines on the study as it is now. Returns their trials, how the study differs from
    its frozen plan, and notes on the stimuli.

    If the stimuli cannot be made but people have answered, the machines are reported as failed, and
    no error is raised.
    """
    plan = study.frozen_plan
    try:
        notes = [*study.corpus.notes, *study.stimulus_notes(study.conditions)]
        notes += about_phrases(study.corpus) if study.settings.machines else ()
        machines = machine_trials(study, scheduler=scheduler)
    except (LogatomeError, FileNotFoundError) as error:
        if plan is None or plan.answers.is_empty():
            raise
        failed = MachineTrials(None, {}, {}, dict.fromkeys(study.settings.machines, str(error)))
        note = f"People's answers were analysed as they are stored, without the study: {error}"
        return failed, Drift(changed=frozenset([*study.conditions, *plan.conditions])), [note]
    if plan is None:
        return machines, Drift(), notes
    drift = Drift.of(study, plan)
    return drift.fair_trials(study, plan, machines), drift, [*notes, *drift.notes(study, plan)]


def refuse_failures(failures: Mapping[str, str]) -> None:
    """Raise if there are any, given the cause for each machine."""
    if failures:
        lines = (f'The machine "{name}" failed: {why}' for name, why in sorted(failures.items()))
        raise LogatomeError("\n".join(lines))


def _publish(
    study: OpenStudy, trials: pl.DataFrame, machines: MachineTrials, context: Context
) -> tuple[pl.DataFrame, list[str]]:
    """Write the tables and the report, unless they are up to date. Returns the summary table and
    the paragraphs with which the report opens.
    """
    tables = [trials, context.features, *machines.scores.values()]
    content = digest(
        replace(context, stimulus=None),  # the text of a function differs from run to run
        context.stimulus is not None,
        *(
            part
            for t in tables
            if t is not None
            for part in (t.columns, t.hash_rows().to_numpy().data)
        ),
    )

    def key() -> str:
        return digest("summary", code_digest(), content, published_stamp(study.out, _PUBLICATION))

    if kept := study.cache.value(key()):
        table, answer = json.loads(kept)
        return pl.DataFrame.deserialize(io.StringIO(table), format="json"), answer

    summary, answer = write_results(trials, machines.scores, context, study.out)
    study.cache.keep_value(key(), json.dumps([summary.serialize(format="json"), answer]))
    return summary, answer


def write_results(
    trials: pl.DataFrame,
    all_scores: Mapping[tuple[str, str], pl.DataFrame],
    context: Context,
    out: Path,
) -> tuple[pl.DataFrame, list[str]]:
    """Write the tables and the report into `out`, and return the summary and the answer."""
    from logatome.analysis.accuracy import summarise
    from logatome.report.page import write_report

    summary = summarise(prepared(without_left_out(trials)))
    with publishing(out, _PUBLICATION) as folder:
        write_result(trials, folder / "trials.csv")
        write_result(summary, folder / "summary.csv")
        names = Counter[tuple[str, str]]()
        for (machine, choice), scores in all_scores.items():
            name = safe_name(choice or "all words")
            names[twin := (machine, name.casefold())] += 1  # Windows takes e_e and E_E for one
            name += f" ({names[twin]})" if names[twin] > 1 else ""
            write_csv(scores, folder / "scores" / safe_name(machine) / f"{name}.csv")
        answer = write_report(trials, context, folder)
    return summary, answer
