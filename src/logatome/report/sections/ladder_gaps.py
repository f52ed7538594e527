"""The gap in the unit of a ladder, and machines rated on people's scale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from logatome.analysis.curves.calibration import Rating, ratings_on
from logatome.analysis.curves.gaps import Gap
from logatome.report.blocks import Block, Heading, Paragraph, ReportTable, Section
from logatome.report.data import ReportData
from logatome.report.wording import (
    CREDIT,
    count_column,
    estimate_column,
    estimate_table,
    figure_column,
    in_words,
    text_column,
)
from logatome.trials import HUMANS

_GAPS = "A gap was the distance between two thresholds, on the recordings that both sides heard."
_EPSI = (
    "It was also averaged over the accuracies that both reached, as the equal-performance SNR "
    "increase (EPSI)."
)
_RATINGS = (
    "Following Cox, a recogniser was rated by the level at which people did as well as it did on "
    "clean speech."
)


def gaps_along(data: ReportData, gaps: Sequence[Gap]) -> Section:
    """The part of the section on curves that compares recognisers with people and each other."""
    gaps = [gap for gap in gaps if gap.second not in data.predictors]
    ratings = []
    if data.has_people and data.machines:
        ratings = ratings_on(data.split, data.clean, HUMANS)
    ratings = [
        replace(rating, level=data.if_informative(rating.level, rating.condition))
        for rating in ratings
        if set(data.curves.get(rating.condition, ())) - set(data.predictors)
    ]
    if not data.context.full_report:
        ratings = [rating for rating in ratings if rating.level.value is not None]
    has_epsi = any(gap.epsi.value is not None for gap in gaps)
    methods = [_GAPS] * bool(gaps) + [_EPSI] * has_epsi + [_RATINGS] * bool(ratings)
    return Section("gaps", "Gaps", [*_gaps(data, gaps), *_ratings(data, ratings)], methods=methods)


def _gaps(data: ReportData, gaps: Sequence[Gap]) -> Iterator[Block]:
    if not gaps:
        return
    table = estimate_table(
        {
            "condition": gap.condition,
            "first": gap.first,
            "second": gap.second,
            "matched_on": gap.matched_on,
            "trials": sum(curve.trials for curve in gap.curves or ()),
            "at_threshold": gap.at_threshold,
            "epsi": gap.epsi,
        }
        for gap in gaps
    )
    ladder, unit = data.ladder_columns(table)
    yield Heading("The gap along the ladder")
    yield ReportTable(
        "ladder-gaps",
        "How much easier a level the second listener needs than the first, on the recordings that "
        "both heard: at the threshold, and averaged over the accuracies that both reach (EPSI). "
        f"A positive gap means that the first is the better. {CREDIT}",
        table,
        [
            *ladder,
            data.side_column("First", "first"),
            data.side_column("Second", "second"),
            count_column("Trials", "trials"),
            estimate_column(f"At the threshold{unit}", "at_threshold"),
            estimate_column(f"EPSI{unit}", "epsi"),
            *(
                [text_column("Matched on", "matched_on")]
                if set(table["matched_on"]) != {"recording"}
                else []
            ),
        ],
    )


def _ratings(data: ReportData, ratings: Sequence[Rating]) -> Iterator[Block]:
    if not ratings:
        return
    table = estimate_table(
        {
            "condition": r.condition,
            "machine": r.rated,
            "trials": r.trials,
            "clean_accuracy": r.accuracy,
            "level": r.level,
        }
        for r in ratings
    )
    ladder, unit = data.ladder_columns(table)
    yield Heading("Machines rated on people's scale")
    yield from _rating_finding(data, ratings)
    yield ReportTable(
        "calibration",
        "Cox's calibration: the level of impairment at which people do as badly as the machine "
        "does on clean speech. It is a scale only where people's accuracy falls along the ladder.",
        table,
        [
            *ladder,
            data.side_column("Machine", "machine"),
            count_column("Clean trials", "trials"),
            figure_column("Clean accuracy (%)", "clean_accuracy"),
            estimate_column(f"People equal that at{unit}", "level"),
        ],
    )


def _rating_finding(data: ReportData, ratings: Sequence[Rating]) -> Iterator[Paragraph]:
    rated = [rating for rating in ratings if rating.level.value is not None]
    if rated:
        best = max(rated, key=lambda rating: rating.accuracy or 0)
        parameter = data.info(best.condition).parameter or "level"
        yield Paragraph(
            f"{data.name(best.rated)} does as well as people do at {parameter} "
            f"{in_words(best.level, data.unit(best.condition))} along "
            f"{data.ladder(best.condition)}.",
            lead="On clean speech,",
        )
