"""Each condition against the baseline, and whether machines agree with people on it."""

from dataclasses import replace

import polars as pl

from logatome.analysis.contrasts import POINTS, UNNAMED_UNIT
from logatome.errors import counted, some_of
from logatome.report.blocks import (
    Block,
    Column,
    Figure,
    Folded,
    Paragraph,
    ReportTable,
    Row,
    Section,
)
from logatome.report.curve_figures import benefit_figure
from logatome.report.data import ReportData
from logatome.report.wording import (
    CREDIT,
    count_column,
    estimate_column,
    figure_column,
    fixed,
    p_column,
    text_column,
)

_AGREEMENT = (
    " A machine “agrees” if it and people both find a benefit, or both a loss, of sizes that do "
    "not differ beyond chance. It “differs” if the sizes do, and is “opposite” if they find "
    "opposite signs. Otherwise that is “undecided”."
)


def benefits(data: ReportData, opening: Figure | None) -> Section:
    """The section on benefits, which is empty with one condition. `opening` is the figure that the
    answer has already."""
    table = data.contrasts
    if table is None:
        return Section("benefits", "Benefits", [])
    if table.is_empty():
        nobody = f"Nobody heard both the baseline “{data.baseline}” and another condition."
        return Section("benefits", "Benefits", [Paragraph(nobody)])
    of_sides = pl.col("listener").is_in(list(data.styles))
    pooled, people = data.ordered(table.filter(of_sides), "listener"), table.filter(~of_sides)
    caption = (
        f"The benefit of each condition over “{data.baseline}”, with its 95 % interval. Positive "
        f"is easier. {CREDIT}{_AGREEMENT if pooled['agreement'].count() else ''}"
    )
    blocks: list[Block] = [
        _table(data, "benefits", caption, pooled, data.side_column(name="listener"))
    ]
    is_drawn = opening is not None and opening.name == "curves-by-condition"
    if not is_drawn and (figure := benefit_figure(data, list(data.styles))):
        blocks.append(figure)
    if people["listener"].n_unique() > 1:
        if one_by_one := _each_person(people):
            blocks.append(Paragraph(one_by_one))
        caption = f"Each listener's benefit over “{data.baseline}”. One person's is far less sure."
        own = _table(
            data, "benefits-by-listener", caption, people, text_column("Listener", "listener")
        )
        blocks.append(Folded("Listener by listener", [own]))
    compared = pooled.drop_nulls("trials").with_columns(pl.col("paired_by").fill_null(""))
    for what, pattern in (("listeners", "listener"), ("recordings", "recording|word")):
        if len(apart := compared.filter(~pl.col("paired_by").str.contains(pattern))):
            names = some_of(f"“{name}”" for name in apart["condition"].unique(maintain_order=True))
            blocks.append(
                Paragraph(
                    f"In {names}, most trials are not known to be of the baseline's {what}. So all "
                    f"trials were used, and a benefit there may include how the {what} differ."
                )
            )
    if data.baseline not in data.ladders and len(data.ladders) > 1:
        blocks.append(
            Paragraph("To compare ladders by their thresholds, make one of them the baseline.")
        )
    return Section("benefits", "Benefits", blocks, methods=_methods(data, compared))


def _methods(data: ReportData, compared: pl.DataFrame) -> list[str]:
    """How the benefits in `compared` were taken."""
    if compared.is_empty():
        return []
    in_points = compared["unit"] == POINTS
    ways = ["the distance between thresholds"] * (not in_points.all())
    ways += ["the difference in accuracy"] * in_points.any()
    shared = ["listener", "recording"] if data.has_people else ["recording"]
    pairs = [x for x in shared if compared["paired_by"].str.contains(x).any()]
    paired = f", paired by {' and '.join(pairs)} where the two shared them" if pairs else ""
    sentences = [
        f"The benefit of a condition over “{data.baseline}” was "
        f"{' or, where there were not two thresholds, '.join(ways)}{paired}."
    ]
    if compared.drop_nulls("p")["listener"].is_duplicated().any():
        sentences.append("The p-values of each listener's benefits had Holm's correction.")
    return sentences


def _table(
    data: ReportData, name: str, caption: str, rows: pl.DataFrame, who: Column
) -> ReportTable:
    units = rows["unit"].unique()
    unit = f" ({units[0]})" if len(units) == 1 and units[0] != UNNAMED_UNIT else ""
    benefit = estimate_column(f"Benefit{unit}", "benefit")
    parts = {"low": "ci_low", "high": "ci_high", "above": "above", "below": "below", "note": "note"}
    with_people = [
        figure_column("Less people's", "beyond_humans", fixed),
        text_column("With people", "agreement"),
    ]
    columns = [
        Column("Condition", lambda row: _condition(data, row), numeric=False),
        who,
        count_column("Trials", "trials"),
        replace(
            benefit,
            cell=lambda row: benefit.cell(
                {**row, **{f"benefit_{k}": row[v] for k, v in parts.items()}}
            ),
        ),
        replace(text_column("Unit", "unit"), needed=len(units) > 1),
        p_column(),
        *(with_people if rows["agreement"].count() else []),
    ]
    return ReportTable(name, caption, rows, columns)


def _level(data: ReportData, row: Row) -> str:
    """The level at which a row of benefits was measured, such as "−6 dB"; empty if it has none."""
    ladder = row["condition"] if row["condition"] in data.ladders else row["baseline"]
    return "" if row["level"] is None else data.level((ladder, row["level"]))


def _condition(data: ReportData, row: Row) -> str:
    return ", ".join(filter(None, [row["condition"], _level(data, row)]))


def _each_person(people: pl.DataFrame) -> str:
    """If the listeners have one benefit each, a sentence on how many of these are positive."""
    own = people.drop_nulls("benefit")
    if own.is_empty() or own.n_unique(["condition", "unit", "level"]) > 1:
        return ""
    better, worse = int((own["benefit"] > 0).sum()), (own["benefit"] < 0).sum()
    return (
        f"Taken one by one, {counted(better, 'listener')} did better in "
        f"“{own['condition'][0]}” and {worse:,} worse."
    )
