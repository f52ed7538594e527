"""The gap in the unit of a ladder, and machines rated on people's scale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from logatome.analysis.curves.calibration import Rating, rate_machines
from logatome.analysis.curves.distance import distance
from logatome.analysis.curves.gaps import Gap, ladder_gaps
from logatome.analysis.groups import SIDE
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

_MAX_TO_PAIR = 5

_METHODS = (
    "Gaps between curves were taken on the recordings that both sides heard, at the threshold and "
    "as the equal-performance SNR increase (EPSI)."
)


def measure_gaps(data: ReportData) -> list[Gap]:
    """The gaps along each ladder between every two listeners, or if they are many between the first
    and the others.

    A predictor is set only against people, and its distance from them is its error.
    """
    pairs = []
    for curves in data.curves.values():
        sides = [side for side in curves if side not in data.predictors]
        every_two = list(combinations(sides, 2))
        pairs += every_two if len(sides) <= _MAX_TO_PAIR else every_two[: len(sides) - 1]
        pairs += [(HUMANS, side) for side in data.predictors if {HUMANS, side} <= set(curves)]
    if not pairs:
        return []
    gaps = ladder_gaps(
        data.all_trials,
        list(dict.fromkeys(pairs)),
        higher_is_easier=data.directions,
        criterion=data.context.criterion,
    )
    gaps = [g for g in gaps if {g.first, g.second} <= set(data.curves.get(g.condition, ()))]
    gaps = [_as_error(data, gap) if gap.second in data.predictors else gap for gap in gaps]
    return sorted(gaps, key=lambda gap: data.conditions.index(gap.condition))


def _as_error(data: ReportData, gap: Gap) -> Gap:
    """Turn the gap between people and a predictor into the prediction's error. If both heard the
    same recordings, that is the plain difference of the two thresholds that the page shows."""
    whole = [data.curves[gap.condition][side] for side in (gap.first, gap.second)]
    if [curve.trials for curve in whole] != [curve.trials for curve in gap.curves or ()]:
        return gap
    return replace(gap, at_threshold=distance(whole[0], whole[1]))


def gaps_along(data: ReportData, gaps: Sequence[Gap]) -> Section:
    """The part of the section on curves that compares recognisers with people and each other."""
    gaps = [gap for gap in gaps if gap.second not in data.predictors]
    ratings = []
    if data.has_people and data.machines:
        trials = data.all_trials.filter(~SIDE.is_in(data.predictors))
        ratings = rate_machines(trials, clean=data.clean, higher_is_easier=data.directions)
    blocks = [*_gaps(data, gaps), *_ratings(data, ratings)]
    findings = list(_rating_finding(data, ratings))
    return Section("gaps", "Gaps", blocks, findings, ([_METHODS] if gaps else []))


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
