"""The listeners whom the study excludes: who, why, and whether it changes the answer."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from logatome.analysis.estimate import Estimate
from logatome.errors import counted, some_of
from logatome.report.blocks import Block, Caveat, Column, Paragraph, ReportTable, Row, Section
from logatome.report.data import ReportData, place_of
from logatome.report.sections.ladder_gaps import measure_gaps
from logatome.report.wording import count_column, exact, figure_column, fixed, text_column
from logatome.trials import HUMANS, OF_EXCLUDED_LISTENER

_TITLE = "Excluded listeners"


class _Figure(NamedTuple):
    """One of the figures about people with which the report opens."""

    estimate: Estimate
    is_difference: bool = False


def excluded(data: ReportData) -> Section:
    """The section on excluded listeners, with the main figures computed both ways. It is empty if
    there are none."""
    theirs = data.left_out.filter(OF_EXCLUDED_LISTENER)
    if theirs.is_empty():
        return Section("excluded", _TITLE, [])
    who = (
        theirs.group_by("listener", reason="excluded_because")
        .agg(trials=pl.sum("count"))
        .sort("listener")
    )
    restored = theirs.with_columns(excluded_because=pl.lit(None, pl.String))
    if not data.all_trials["heard_twice"].any():  # the study does not keep them
        restored = restored.remove("heard_twice")
    both_ways = _both_ways(data, ReportData(pl.concat([data.all_trials, restored]), data.context))
    changed = both_ways.filter(pl.col("change").is_not_null())["figure"]
    effect = (
        f"Keeping them would change {len(changed)} of the {len(both_ways)} main figures: "
        f"{'; '.join(changed.head(3))}{' and others' if len(changed) > 3 else ''}."
        if len(changed)
        else "Keeping them would not change the answer: no main figure would leave its interval, "
        "and no gap or benefit would gain or lose significance."
    )
    lead = f"{counted(len(who), 'listener')} excluded:"
    reasons = who.group_by("reason", maintain_order=True).agg("listener").rows()
    listed = "; ".join(f"{some_of(names)} ({reason})" for reason, names in reasons)
    blocks: list[Block] = [
        Paragraph(f"Their trials are in trials.csv, and in no figure but these. {effect}"),
        ReportTable(
            "excluded",
            "The listeners whom the study excludes.",
            who,
            [
                text_column("Listener", "listener"),
                count_column("Trials", "trials"),
                text_column("Reason", "reason"),
            ],
        ),
        ReportTable(
            "with-excluded",
            "The main figures about people, as reported and with the excluded listeners.",
            both_ways,
            [
                text_column("Figure", "figure"),
                figure_column("As reported", "reported", fixed),
                figure_column("With them", "with_them", fixed),
                Column("Changes?", lambda row: row["change"] or "no", numeric=False),
            ],
        ),
    ]
    methods = f"Excluded from the analysis: {listed}."
    return Section(
        "excluded", _TITLE, blocks, [Caveat(f"{listed}. {effect}", lead=lead)], [methods]
    )


def _both_ways(reported: ReportData, everyone: ReportData) -> pl.DataFrame:
    without, with_them = dict(_figures(reported)), dict(_figures(everyone))
    rows = []
    for name in without | with_them:
        one, other = (side.get(name, _Figure(Estimate())) for side in (without, with_them))
        ends = [(e.value, e.ci_low, e.ci_high) for e in (one.estimate, other.estimate)]
        rows.append((name, *ends[0], *ends[1], _change(one, other)))
    numbers = [side + end for side in ("reported", "with_them") for end in ("", "_low", "_high")]
    schema = {"figure": pl.String} | dict.fromkeys(numbers, pl.Float64) | {"change": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _figures(data: ReportData) -> Iterator[tuple[str, _Figure]]:
    """People's accuracies, thresholds, benefits and gaps to machines, each under a name."""

    def in_points(row: Row, name: str) -> Estimate:
        ends = (row[column] for column in (name, "ci_low", "ci_high"))
        value, low, high = (None if end is None else 100 * end for end in ends)
        return Estimate(value, low, high)

    def off_curves(table: pl.DataFrame | None) -> list[Row]:
        rows = [] if table is None else table.to_dicts()
        return [row for row in rows if HUMANS not in data.curves.get(row["condition"], ())]

    for row in off_curves(data.summary.filter(side=HUMANS)):
        yield f"accuracy in {data.place(place_of(row))} (%)", _Figure(in_points(row, "accuracy"))
    benefits = [] if data.contrasts is None else data.contrasts.filter(listener=HUMANS).to_dicts()
    for row in benefits:
        level = "" if row["level"] is None else f" at {exact(row['level'])}"
        name = f"benefit of {row['condition']} over {row['baseline']}{level} ({row['unit']})"
        yield name, _Figure(Estimate(row["benefit"], row["ci_low"], row["ci_high"]), True)
    for row in off_curves(data.gaps):
        name = f"gap to {row['machine']} in {data.place(place_of(row))} (points)"
        yield name, _Figure(in_points(row, "gap"), True)
    units = {name: f" ({unit})" if (unit := data.info(name).unit) else "" for name in data.curves}
    for name, curves in data.curves.items():
        if HUMANS in curves:
            yield f"threshold in {name}{units[name]}", _Figure(curves[HUMANS].threshold)
    benefits = [] if data.contrasts is None else data.contrasts.filter(listener=HUMANS).to_dicts()
    for row in (row for row in benefits if row["level"] is None):
        benefit = Estimate(row["benefit"], row["ci_low"], row["ci_high"])
        yield f"benefit of {row['condition']} ({row['unit']})", _Figure(benefit, True)
    for gap in measure_gaps(data):
        if gap.first == HUMANS and gap.second not in data.predictors:
            name = f"gap to {gap.second} in {gap.condition}{units[gap.condition]}"
            yield name, _Figure(gap.at_threshold, True)


def _sign(figure: Estimate) -> int:
    """1 or -1 if the interval lies wholly above or below zero, and else 0."""
    return ((figure.ci_low or 0) > 0) - ((figure.ci_high or 0) < 0)


def _change(reported: _Figure, with_them: _Figure) -> str | None:
    """How a figure would read differently with the excluded listeners; None if it would not."""
    one, other = reported.estimate, with_them.estimate
    if one.value is None or other.value is None:
        return None if one.value == other.value else "it is defined only one way"
    if reported.is_difference and _sign(one) != _sign(other):
        if _sign(one) and _sign(other):
            return "it reverses"
        return f"it {'gains' if _sign(other) else 'loses'} significance"
    if one.ci_low is None or one.ci_high is None:
        return None if abs(one.value - other.value) < 0.05 else "it moves, and has no interval"
    return None if one.ci_low <= other.value <= one.ci_high else "it leaves its interval"
