"""The report: one HTML file that opens offline, with each figure and table also on its own."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from logatome.analysis.confusions import Confusions
from logatome.analysis.curves.fitting import curve_table
from logatome.analysis.groups import IS_HUMAN, count_names
from logatome.analysis.pools import restricted_trials
from logatome.errors import counted
from logatome.report.anonymity import with_people_grouped
from logatome.report.blocks import Paragraph, Section
from logatome.report.context import Context
from logatome.report.data import ReportData
from logatome.report.empty_columns import without_empty_columns
from logatome.report.findings import Findings
from logatome.report.matrix_sets import MatrixSet, choose_matrix_sets, first_sets
from logatome.report.naming import Labels
from logatome.report.phone_figures import level_figures, link_figure
from logatome.report.sections.accuracy import accuracy
from logatome.report.sections.answer import Answer, matrix_answer
from logatome.report.sections.benefits import benefits
from logatome.report.sections.breakdowns import breakdowns
from logatome.report.sections.confusions import TITLE, confusions, view_blocks
from logatome.report.sections.curves import curves
from logatome.report.sections.examples import examples
from logatome.report.sections.excluded import excluded, heard_twice_note
from logatome.report.sections.information import information, voicing
from logatome.report.sections.methods import matrix_methods, methods, provenance
from logatome.report.sections.mistakes import mistakes
from logatome.report.sections.people import people
from logatome.report.sections.prediction import prediction
from logatome.report.sections.rhyme import rhyme
from logatome.report.sections.sharing import sharing
from logatome.report.sections.significance import significance
from logatome.report.writing import write_sections
from logatome.tables.write import write_result
from logatome.trials import HUMANS, LEFT_OUT, SCHEMA, coded, without_left_out

_MORE = Paragraph(
    "adds, where the trials allow: confusions, information and gaps at each level; confusions at "
    "equal accuracy; matrices of phonetic features; breakdowns in more conditions, with their "
    "tables; thresholds by attribute; the recordings that only one side got right; mixed models; "
    "agreement among listeners; and button slips. Ask for it with full_report = true under "
    "[analysis] in a study, or with --full-report for analyze.",
    lead="The full report",
)


def write_report(trials: pl.DataFrame, context: Context, folder: Path) -> list[str]:
    """Write `report.html`, `figures/`, `tables/`, any `thresholds.csv` and any `contrasts.csv`.

    Returns the paragraphs of its answer, for the terminal.
    """
    trials, warnings = restricted_trials(coded(trials).filter(pl.col("count") > 0), context.phones)
    trials, grouped = _anonymous(trials, context)
    data = ReportData(trials, context)
    if files := data.left_out.filter("faulty")["file"].n_unique():
        warnings = [*warnings, f"Confirmed as faulty, and left out: {counted(files, 'recording')}."]
    warnings = [*warnings, *heard_twice_note(data.left_out)]
    conditions = examples(data)  # first, so that the cap on sounds leaves room for them
    findings, full = Findings(data), context.full_report
    # These need the most memory, so they come before the matrices, which keep their trials.
    listeners = people(data)
    answer, scores, by_attribute = Answer(findings), accuracy(findings), breakdowns(findings)
    views, views_left_out = choose_matrix_sets(data)
    data.lists.put_first(matrix for view in views for matrix in view.matrices.values())
    alike = [v for v in views if not any(m.pools_unlike_sets for m in v.matrices.values())]
    results = [
        rhyme(data),
        benefits(data, answer.figure),
        curves(findings, answer.figure),
        prediction(data, findings.ladder_gaps),
        scores,
        confusions(data, views, views_left_out),
        information(
            data,
            first_sets(views, matrices=24 if full else 4),
            detailed=first_sets(views, matrices=4 if full else 1),
            by_level=list(level_figures(data, views)),
        ),
        voicing(data, alike),
        by_attribute,
    ]
    pools = [(view.condition, view.pool, set(view.matrices)) for view in alike]
    del views, alike  # with their trials, to make room for the next analyses
    results += [mistakes(findings, pools), significance(findings), listeners, excluded(findings)]
    opening = answer.section([f for section in results for f in section.findings], warnings)
    sections = [
        opening,
        *results,
        conditions,
        methods(data, sorted(results, key=lambda section: section.anchor != "accuracy")),
        sharing(data, grouped),
        Section("more", "More analyses", [] if full else [_MORE]),
        provenance(context),
    ]
    write_sections(
        [without_empty_columns(section) for section in sections if section.blocks],
        folder,
        title=context.title,
        facts=_facts(data),
        trial_lists=data.lists.by_cell,
        sounds=data.sounds.encoded,
    )
    if data.fitted:
        write_result(curve_table(data.fitted), folder / "thresholds.csv")
    if data.contrasts is not None:
        write_result(data.contrasts, folder / "contrasts.csv")
    return _as_text(opening)


def _anonymous(trials: pl.DataFrame, context: Context) -> tuple[pl.DataFrame, list[str]]:
    """The trials with people's rare answers grouped, and the attributes that lost values by it.
    Trials that are left out keep no attributes, since their people are in no group."""
    kept, grouped = with_people_grouped(
        without_left_out(trials), asked_of_talkers=context.asked_of_talkers, wanted=context.compare
    )
    left_out = trials.filter(LEFT_OUT).select(SCHEMA.names())
    return pl.concat([kept, left_out], how="diagonal") if len(left_out) else kept, grouped


def _as_text(answer: Section) -> list[str]:
    return [f"{paragraph.lead} {paragraph.text}".strip() for paragraph in answer.findings]


def write_matrix_report(matrix: Confusions, context: Context, folder: Path) -> list[str]:
    """Write `report.html`, `figures/` and `tables/` for a confusion matrix in per cent, which has
    no trials. Returns the paragraphs of its answer."""
    context = replace(context, full_report=True)  # one matrix has little to leave out
    labels, view = Labels([HUMANS], context), MatrixSet("", {HUMANS: matrix})
    results = [
        Section(
            "confusions",
            TITLE,
            [*link_figure(labels, view), *view_blocks(labels, view, lambda _: None)],
        ),
        information(labels, [view], detailed=[view]),
    ]
    sections = [
        matrix_answer(labels, matrix),
        *results,
        matrix_methods(results),
        provenance(context),
    ]
    facts = [f"A confusion matrix of {counted(len(matrix.spoken), 'word')}, in per cent"]
    write_sections(sections, folder, title=context.title, facts=facts, trial_lists={}, sounds=[])
    return _as_text(sections[0])


def _facts(data: ReportData) -> list[str]:
    trials = data.all_trials
    predicted = sum(count for (side, _), count in data.heard.items() if side in data.predictors)
    counts = {
        "trial": sum(data.heard.values()) - predicted,
        "predicted trial": predicted,
        "recording": count_names(trials, "file"),
        "talker": count_names(trials, "talker"),
        "word": count_names(trials, "word"),
        "listener": count_names(trials.select("kind", "listener").filter(IS_HUMAN), "listener"),
        "machine": len(data.machines),
        "predictor": len(data.predictors),
        "condition": len(data.conditions) if len(data.conditions) > 1 else 0,
    }
    return [counted(count, noun) for noun, count in counts.items() if count]
