"""The listeners whom the study excludes: who, why, and whether it changes the answer."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from logatome.analysis.estimate import Estimate
from logatome.errors import counted, some_of
from logatome.report.blocks import Block, Caveat, Column, Paragraph, ReportTable, Section
from logatome.report.data import ReportData
from logatome.report.findings import Finding, Findings
from logatome.report.wording import count_column, figure_column, fixed, sure_sign, text_column
from logatome.trials import CODED, HEARD_TWICE, HUMANS, OF_EXCLUDED_LISTENER, coded

_TITLE = "Excluded listeners"


class _Figure(NamedTuple):
    """One of the figures about people with which the report opens."""

    estimate: Estimate
    is_difference: bool = False


def excluded(findings: Findings) -> Section:
    """The section on excluded listeners, with the main figures computed both ways. It is empty if
    there are none."""
    data = findings.data
    theirs = data.left_out.filter(OF_EXCLUDED_LISTENER)
    if theirs.is_empty():
        return Section("excluded", _TITLE, [])
    who = (
        theirs.group_by("listener", reason="excluded_because")
        .agg(trials=pl.sum("count"))
        .sort("listener")
    )
    restored = theirs.with_columns(excluded_because=pl.lit(None, CODED))
    if not data.all_trials["heard_twice"].any():  # the study does not keep them
        restored = restored.remove("heard_twice")
    everyone = ReportData(pl.concat([coded(data.all_trials), restored]), data.context)
    both_ways = _both_ways(findings, Findings(everyone))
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


def heard_twice_note(trials: pl.DataFrame) -> list[str]:
    """The note that counts the trials which are left out for being heard twice, if any are."""
    twice = trials.filter(excluded_because=HEARD_TWICE)
    if twice.is_empty():
        return []
    note = (
        f"Heard twice after an interruption, and left out: {counted(len(twice), 'trial')} of "
        f"{counted(twice['listener'].n_unique(), 'listener')}, marked in trials.csv."
    )
    if twice["track"].count():
        note += " On an adaptive track, such an answer still decided the next level."
    return [note]


def _both_ways(reported: Findings, everyone: Findings) -> pl.DataFrame:
    without, with_them = dict(_figures(reported)), dict(_figures(everyone))
    rows = []
    for name in without | with_them:
        one, other = (side.get(name, _Figure(Estimate())) for side in (without, with_them))
        ends = [(e.value, e.ci_low, e.ci_high) for e in (one.estimate, other.estimate)]
        rows.append((name, *ends[0], *ends[1], _change(one, other)))
    numbers = [side + end for side in ("reported", "with_them") for end in ("", "_low", "_high")]
    schema = {"figure": pl.String} | dict.fromkeys(numbers, pl.Float64) | {"change": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _figures(findings: Findings) -> Iterator[tuple[str, _Figure]]:
    """People's scores, benefits and gaps to machines, each under a name."""
    data = findings.data

    def unit(finding: Finding, in_points: str) -> str:
        name = in_points if finding.in_points else data.info(finding.condition).unit
        return f" ({name})" if name else ""

    for f in (f for f in findings.scores if f.side == HUMANS):
        what = "accuracy" if f.in_points else "threshold"
        yield f"{what} in {f.condition}{unit(f, '%')}", _Figure(f.estimate)
    for f in (f for f in findings.benefits if f.side == HUMANS):
        name = f"benefit of {f.condition} over {data.baseline}{unit(f, 'points')}"
        yield name, _Figure(f.estimate, True)
    for f in findings.gaps if findings.reference == HUMANS else ():
        yield f"gap to {f.side} in {f.condition}{unit(f, 'points')}", _Figure(f.estimate, True)


def _change(reported: _Figure, with_them: _Figure) -> str | None:
    """How a figure would read differently with the excluded listeners; None if it would not."""
    one, other = reported.estimate, with_them.estimate
    if one.value is None or other.value is None:
        return None if one.value == other.value else "it is defined only one way"
    if reported.is_difference and sure_sign(one) != sure_sign(other):
        if sure_sign(one) and sure_sign(other):
            return "it reverses"
        return f"it {'gains' if sure_sign(other) else 'loses'} significance"
    if one.ci_low is None or one.ci_high is None:
        return None if abs(one.value - other.value) < 0.05 else "it moves, and has no interval"
    return None if one.ci_low <= other.value <= one.ci_high else "it leaves its interval"
