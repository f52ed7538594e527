"""Accuracy, Cox's error rates, and the fair gap between people and machines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from logatome.analysis.accuracy import accuracy as accuracy_of
from logatome.analysis.accuracy import error_rates
from logatome.analysis.gaps import accuracy_gap
from logatome.analysis.groups import SIDE
from logatome.analysis.multiple import with_holm
from logatome.analysis.sampling import Assumptions
from logatome.errors import counted
from logatome.report.blocks import (
    Block,
    Column,
    Figure,
    Folded,
    Heading,
    Paragraph,
    ReportTable,
    Section,
)
from logatome.report.data import PLACE, ReportData
from logatome.report.findings import Finding, Findings
from logatome.report.plots.accuracy import accuracy_chart
from logatome.report.sections.methods import on_intervals
from logatome.report.wording import (
    CREDIT,
    count_column,
    figure_column,
    main_column,
    p_column,
    text_column,
    two_places,
)
from logatome.trials import coded

_FEW_ROWS = 16
_INTERVALS = (
    "Accuracy is correct answers over trials. Its intervals are Wilson's, at Korn and Graubard's "
    "effective sample size from a cluster variance."
)
_GAPS = (
    "Differences in accuracy between people and a machine were taken on the stimuli that both "
    "heard, weighted alike. Each limit of their intervals is the further of the clustered t "
    "interval's and Newcombe's."
)
_NO_TRACKS = (
    "These tables are of fixed levels alone. An adaptive track steers towards an accuracy, so how "
    "often it was right says nothing of the listener. Its result is a threshold, under Curves."
)
_TOO_MANY = "A listener who heard too many different levels to list is under Curves, and not here."

ACCURACY_COLUMNS = (
    count_column("Trials", "trials"),
    count_column("Correct", "correct"),
    main_column("Accuracy (%)", "accuracy"),
)
ERROR_COLUMNS = (
    count_column("Trials", "trials"),
    count_column("Substitutions", "substitutions"),
    count_column("Rejections", "rejected"),
    figure_column("Error rate 1 (%)", "substitution_rate"),
    figure_column("Error rate 2 (%)", "error_rate"),
)
GAP_COLUMNS = (
    count_column("Shared stimuli", "stimuli"),
    figure_column("People (%)", "human_accuracy"),
    figure_column("Machine (%)", "machine_accuracy"),
    main_column("Gap (points)", "gap"),
    p_column(),
    figure_column("Relative errors", "error_ratio", two_places),
)


def with_basis(table: ReportTable) -> ReportTable:
    """Add to a table what its intervals generalise over, if any holds only for these few talkers or
    rests on an assumption. It goes in the caption if all rows agree, and else in a column."""
    bases = table.numbers["basis"].drop_nulls().unique()
    if not bases.str.contains("for these|assumed").any():
        return table
    if len(bases) == 1:
        return replace(table, caption=f"{table.caption} Intervals are over {bases[0]}.")
    return replace(table, columns=[*table.columns, text_column("Interval over", "basis")])


def accuracy(findings: Findings) -> Section:
    """The section on accuracy: its tables, Cox's error rates, and the gaps between people and
    machines."""
    data = findings.data
    if not data.places:
        return Section("accuracy", "Accuracy", [])
    gaps = findings.accuracy_gaps
    blocks = [
        *([Paragraph(_NO_TRACKS)] if data.tracks else []),
        *([Paragraph(_TOO_MANY)] if data.unlisted != data.tracks else []),
        *_accuracy(data),
        *(() if gaps is None else _gaps(data, gaps.filter(_is_of(data.machines)))),
        *(() if gaps is None else _prediction_errors(data, gaps.filter(_is_of(data.predictors)))),
        *_faults(data),
    ]
    bases = data.summary.select("side", "basis").drop_nulls().rows()
    methods = [_INTERVALS, on_intervals(data, "accuracies", bases), *_assumptions(data)]
    if gaps is not None and gaps["gap"].count():
        methods.append(_GAPS)
        if gaps.filter(_is_of(data.machines))["p"].count() > 1:
            methods.append("Their p-values had Holm's correction.")
    if data.summary["rejected"].sum() and (data.curves or len(data.heard) > 1):
        methods.append("In curves and differences, a rejection was credited as a guess (1/n).")
    return Section("accuracy", "Accuracy", blocks, methods=methods)


def _is_of(machines: Sequence[str]) -> pl.Expr:
    return pl.col("machine").is_in(pl.Series(machines, dtype=pl.String).implode())


def _assumptions(data: ReportData) -> Iterator[str]:
    """Sentences for the methods on what the intervals assume of words and of unnamed listeners."""
    assumptions = Assumptions.of(data.core)
    if not assumptions.words_sampled:
        yield "The words were taken as fixed."
    if data.summary["basis"].str.contains("assumed").any():
        yield (
            "The unnamed listeners were assumed to differ with a standard deviation of "
            f"{assumptions.tally_listener_sd:g} in the log odds of a right answer."
        )


def score_figure(data: ReportData, scores: Sequence[Finding]) -> Figure:
    """A plot of these accuracies, with a row for each condition, or for each side if there is one
    condition."""
    table = pl.DataFrame(
        [
            (f.side, f.condition, f.trials, f.estimate.value, f.estimate.ci_low, f.estimate.ci_high)
            for f in scores
        ],
        {"side": pl.String, "condition": pl.String, "trials": pl.Int64}
        | dict.fromkeys(["accuracy", "ci_low", "ci_high"], pl.Float64),
        orient="row",
    ).with_columns(pl.col("accuracy", "ci_low", "ci_high") / 100)
    table = data.ordered(table)
    by = ["condition"] if table["condition"].n_unique() > 1 else []
    where = "" if by else data.in_condition(scores[0].condition)
    what = "Accuracy" + (", corrected for guessing" if data.is_rhyme_test else "")
    pooled = " Levels are pooled." if any(len(finding.levels) > 1 for finding in scores) else ""
    chart = accuracy_chart(table, by, data.styles, str, corrected=data.is_rhyme_test)
    return Figure("accuracy", f"{what}{where}, with 95 % intervals.{pooled}", table, chart)


def target_figure(data: ReportData) -> Figure | None:
    """A plot of the accuracy on each target, for a report that has no two scores to compare. None
    if the targets are too many to name."""
    if len(data.summary) != 1 or not 1 < data.core["target"].n_unique() <= _FEW_ROWS:
        return None
    table = accuracy_of(data.core, "target").sort("accuracy", descending=True, maintain_order=True)
    chart = accuracy_chart(table, ["target"], data.styles, data.glossed)
    return Figure("accuracy", "Accuracy on each word or phone, with 95 % intervals.", table, chart)


def _table_at_a_glance(data: ReportData) -> ReportTable:
    """A compact table of accuracy without intervals, with a column for each listener."""
    names = {side: f"accuracy of {side}" for side in data.summary["side"].unique()}
    names = {side: names[side] for side in data.styles if side in names}
    named = data.summary.with_columns(pl.col("side").replace(names))
    return ReportTable(
        "accuracy-at-a-glance",
        "Accuracy in per cent. The next table has the counts and the intervals.",
        named.pivot("side", index=PLACE, values="accuracy"),
        [
            *data.place_columns(),
            *(figure_column(data.name(s), n) for s, n in names.items()),
        ],
    )


def _keys(data: ReportData) -> list[Column]:
    return [*data.place_columns(), data.side_column()]


def _accuracy(data: ReportData) -> Iterator[Block]:
    rejections = [count_column("Rejected", "rejected")] if data.summary["rejected"].sum() else []
    is_long = len(data.summary) > _FEW_ROWS and len(data.styles) > 1
    if is_long:
        yield _table_at_a_glance(data)
    table = ReportTable(
        "accuracy",
        "Accuracy: correct answers over all trials, with 95 % intervals in brackets. The last "
        "column says what each interval treats as a sample.",
        data.summary,
        [
            *_keys(data),
            *ACCURACY_COLUMNS[:2],
            *rejections,
            ACCURACY_COLUMNS[2],
            text_column("Interval over", "basis"),
        ],
    )
    yield Folded("Counts and intervals", [table]) if is_long else table
    if rejections:  # without them, both rates are 100 % less the accuracy
        errors = ReportTable(
            "error-rates",
            "Cox's two error rates. The first is substitutions / (trials − rejections). The second "
            "counts rejections as errors.",
            data.ordered(error_rates(data.core, PLACE)),
            [*_keys(data), *ERROR_COLUMNS],
        )
        yield Folded("Error rates, with and without rejections", [errors])


def _pooling_note(data: ReportData, table: pl.DataFrame) -> str:
    """What a caption says of a table by condition, if some of these have levels."""
    return " Levels are pooled." if set(table["condition"]) & set(data.ladders) else ""


def _gaps(data: ReportData, gaps: pl.DataFrame) -> Iterator[Block]:
    if gaps.is_empty():
        return
    caption = (
        "People's accuracy minus the machine's, on the stimuli that both heard, weighted alike. "
        f"{CREDIT} Relative errors are the machine's errors divided by people's."
    )
    columns = [data.side_column("Machine", "machine"), *GAP_COLUMNS]
    yield Heading("The fair gap")
    keys = data.condition_columns()
    yield with_basis(
        ReportTable("gap", caption + _pooling_note(data, gaps), gaps, [*keys, *columns])
    )
    if data.context.full_report and _pooling_note(data, gaps):
        each = (accuracy_gap(trials, PLACE) for trials in data.each_beside_people(data.machines))
        table = data.ordered(with_holm(pl.concat(each)), "machine")
        shown = ReportTable("gap-by-level", caption, table, [*data.place_columns(), *columns])
        yield Folded("Level by level", [with_basis(shown)])


def _prediction_errors(data: ReportData, gaps: pl.DataFrame) -> Iterator[Block]:
    if gaps.is_empty():
        return
    table = gaps.select(
        "condition",
        "stimuli",
        "human_accuracy",
        predictor="machine",
        predicted_accuracy="machine_accuracy",
        error="gap",
        ci_low="ci_low",
        ci_high="ci_high",
        p_holm="p_holm",
        undefined="undefined",
    )
    yield Heading("The error of the prediction")
    yield ReportTable(
        "prediction-accuracy",
        "People's accuracy minus the predicted one, on the stimuli that both heard. "
        f"{CREDIT}{_pooling_note(data, gaps)}",
        table,
        [
            *data.condition_columns(),
            data.side_column("Predictor", "predictor"),
            *GAP_COLUMNS[:2],
            figure_column("Predicted (%)", "predicted_accuracy"),
            main_column("Error (points)", "error"),
            p_column(),
        ],
    )


def _faults(data: ReportData) -> Iterator[Block]:
    faulty = data.left_out.filter(pl.col("excluded_because").is_null())
    if faulty.is_empty():
        return
    files = faulty["file"].n_unique()
    heard = coded(data.summary.select("side", *PLACE))  # those at fixed levels
    faulty = faulty.with_columns(SIDE).join(heard, heard.columns, how="semi", nulls_equal=True)
    restored = pl.concat([coded(data.core), faulty.select(data.core.columns)])
    versions = {"with": restored, "without": data.core}
    tables = [
        error_rates(trials, PLACE)
        .join(
            accuracy_of(trials, PLACE).drop("trials", "rejected"),
            ["side", *PLACE],
            nulls_equal=True,
        )
        .select(pl.lit(version).alias("faults"), pl.all())
        for version, trials in versions.items()
        if len(trials)
    ]
    yield Heading("With and without confirmed faults")
    yield Paragraph(
        f"A person has confirmed {counted(files, 'recording')} as faulty. Only this table "
        "counts them. All other figures leave them out, for people and machines alike."
    )
    yield ReportTable(
        "faults",
        "Results with and without the confirmed faults, as in Cox's Tables 1 and 2.",
        data.ordered(pl.concat(tables)),
        [*_keys(data), text_column("Faults", "faults"), *ERROR_COLUMNS, ACCURACY_COLUMNS[2]],
    )
