"""Accuracy by every attribute, as in Meyer's Figs. 1 to 6."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from logatome.analysis.accuracy import accuracy
from logatome.analysis.gaps import accuracy_gap, outstanding_gaps
from logatome.analysis.groups import CORE, IS_HUMAN, SIDE, distinct, sides
from logatome.analysis.pools import SEMI_OPEN
from logatome.errors import some_of
from logatome.report.blocks import (
    Block,
    Column,
    Figure,
    Folded,
    Paragraph,
    ReportTable,
    Section,
    choice,
)
from logatome.report.data import PLACE, ReportData
from logatome.report.drawing.chart import MAX_LABELS
from logatome.report.findings import Findings
from logatome.report.plots.accuracy import accuracy_chart
from logatome.report.sections.accuracy import (
    ACCURACY_COLUMNS,
    GAP_COLUMNS,
    with_basis,
)
from logatome.report.wording import CREDIT, between, per_cent, points, text_column
from logatome.trials import HUMANS, attribute_columns, coded

MAX_VALUES = 500
"""An attribute with more values than this is a measurement or an id, not a grouping."""

_MAX_DRAWN = 3
_MAX_TABLED = 40
"""Conditions times listeners."""
_VALUE = pl.col("value")
_STANDS_OUT = "The gap stands out"
_METHODS = (
    "Whether the gap for any one word, phone or group differed from that for the others was tested "
    "with Bonferroni's correction."
)


@dataclass(frozen=True)
class _Grouping:
    name: str
    value: pl.Expr
    show: Callable[[str], str] = str
    order: Sequence[str] = ()
    is_attribute: bool = True


def breakdowns(findings: Findings) -> Section:
    """The section with accuracy by each attribute, such as dialect or word, in the main condition.
    A full report has more conditions, and the tables behind the plots."""
    data, full = findings.data, findings.data.context.full_report
    if not data.places or (
        data.unlisted and not full and data.ranked_conditions[0] in data.unlisted
    ):
        return Section("breakdowns", "Breakdowns", [])
    ranked = [name for name in data.ranked_conditions if name in data.summary["condition"]]
    conditions = ranked[: max(_MAX_DRAWN, _MAX_TABLED // len(data.styles)) if full else 1]
    compared = {gap.side for gap in findings.gaps if gap.condition == ranked[0] and data.has_people}
    machine = next((side for side in data.ranked_machines if side in compared), None)
    trials = _on_shared_levels(data, conditions)
    views = []
    searched: list[tuple[_Grouping, pl.DataFrame]] = []
    remarks = []
    for grouping in _groupings(data):
        values = trials.select(grouping.value.drop_nulls().unique(maintain_order=True)).to_series()
        if len(values) > MAX_VALUES:
            remarks.append(f"There is none by {grouping.name}, which has over {MAX_VALUES} values.")
        elif len(values) > 1:
            grouping = replace(grouping, order=_in_order(values, grouping))
            rows = trials.select(*CORE, data.pool, value=grouping.value).drop_nulls("value")
            has_gaps = machine is not None and grouping.is_attribute
            gaps = _gap_table(data, rows, grouping, data.machines) if has_gaps and full else []
            views.append(Folded(grouping.name, list(_blocks(data, rows, grouping, gaps))))
            # Only people have a session or an age, and so no gap is found by those.
            is_shared = has_gaps and machine in sides(rows)
            if is_shared and len(values) <= MAX_LABELS and not _is_fold(trials, grouping):
                searched.append((grouping, rows))
    if set(conditions) & set(data.ladders):
        remarks.append("A ladder is pooled over the levels that most of its listeners heard.")
    if data.unlisted:
        remarks.append("These figures are of fixed levels alone. For the others, see Curves.")
    if len(conditions) < len(ranked):
        remarks.append(
            f"Of the {len(ranked)} conditions, these are broken down: {some_of(conditions)}."
        )
    blocks: list[Block] = [Paragraph(" ".join(remarks))] if views and remarks else []
    found = list(_widest_gap(data, searched, ranked[0], machine)) if machine and searched else []
    blocks += [*found, *choice("By", views)]
    sure = [block for block in found if isinstance(block, Paragraph) and block.lead == _STANDS_OUT]
    return Section("breakdowns", "Breakdowns", blocks, sure, [_METHODS] * bool(found))


def _is_fold(trials: pl.DataFrame, grouping: _Grouping) -> bool:
    """Whether a grouping only repeats the folds, which differ in what the machine learnt from."""
    pairs = trials.select("fold", value=grouping.value).drop_nulls().unique()
    return 1 < len(pairs) == pairs["fold"].n_unique() == pairs["value"].n_unique()


def _on_shared_levels(data: ReportData, conditions: list[str]) -> pl.DataFrame:
    """The trials of these conditions, each at those of its levels that the most sides heard.
    Each machine is a side, and all people together are one."""
    heard = data.summary.group_by(PLACE).len()
    shared = heard.filter(
        pl.col("len") == pl.max("len").over("condition"), pl.col("condition").is_in(conditions)
    )
    if shared.height == heard.height:
        return data.trials
    kept = data.core.select(PLACE).join(
        coded(shared), PLACE, "left", nulls_equal=True, maintain_order="left"
    )
    return data.trials.filter(kept["len"].is_not_null())


def _groupings(data: ReportData) -> Iterator[_Grouping]:
    trials = data.trials
    closed = pl.when(data.pool != SEMI_OPEN).then(data.pool)
    kinds = set(trials.select(closed.drop_nulls().unique()).to_series())
    yield _Grouping(
        "consonants and vowels" if kinds == {"consonants", "vowels"} else "kind of closed set",
        closed,
    )
    yield from (
        _Grouping(name.replace("_", " "), pl.nth(trials.columns.index(name)))
        for name in attribute_columns(trials)
    )
    order = tuple(data.phone_order)
    if (trials["target"] != trials["word"]).any():
        yield _Grouping("target phone", pl.col("target"), data.glossed, order)
    if (
        trials["word"].n_unique() > trials["target"].n_unique()
        or (trials["target"] == trials["word"]).all()
    ):
        yield _Grouping("word", pl.col("word"), data.label, tuple(data.context.words))
    if len(distinct(trials, "set")) > len(kinds):
        yield _Grouping("closed set", pl.col("set"))
    yield _Grouping("session", pl.col("session").cast(pl.String))
    yield _Grouping("talker", pl.col("talker"), is_attribute=False)


def _in_order(values: pl.Series, grouping: _Grouping) -> list[str]:
    """The values of an attribute in the order to show: by size if all are numbers, or else as in
    the word list or the trials."""
    names = values.unique(maintain_order=True).cast(pl.String)
    if not grouping.order and not (sizes := names.cast(pl.Float64, strict=False)).has_nulls():
        return names.gather(sizes.arg_sort()).to_list()
    present = dict.fromkeys(names)
    return [name for name in dict.fromkeys([*grouping.order, *present]) if name in present]


def _sorted(table: pl.DataFrame, grouping: _Grouping) -> pl.DataFrame:
    order = pl.Enum(grouping.order)
    return table.sort(pl.col("condition").rle_id(), _VALUE.cast(order), maintain_order=True)


def _keys(data: ReportData, grouping: _Grouping) -> list[Column]:
    value = text_column(grouping.name.capitalize(), "value", grouping.show)
    return [*data.condition_columns(), value]


def _gap_table(
    data: ReportData, rows: pl.DataFrame, grouping: _Grouping, machines: Sequence[str]
) -> list[ReportTable]:
    """The table of these machines' gaps at each value, if they have any."""
    rows = rows.filter(IS_HUMAN | SIDE.is_in(machines))
    gaps = accuracy_gap(rows, ["condition", "value"]).drop_nulls("value")
    table = ReportTable(
        f"gap-by-{grouping.name}",
        f"The fair gap by {grouping.name}: people minus the machine. {CREDIT}",
        _sorted(data.ordered(gaps, "machine"), grouping),
        [*_keys(data, grouping), data.side_column("Machine", "machine"), *GAP_COLUMNS],
    )
    return [with_basis(table)] if len(gaps) else []


def _blocks(
    data: ReportData, rows: pl.DataFrame, grouping: _Grouping, gaps: Sequence[ReportTable]
) -> Iterator[Block]:
    table = _sorted(data.ordered(accuracy(rows, ["condition", "value"])), grouping)
    views = [
        Folded(label, [_figure(data, part, grouping, label)])
        for label, part in _views(data, rows, table)
    ]
    yield from choice("Show", views)
    if data.context.full_report:
        caption = f"Accuracy by {grouping.name}, with 95 % intervals."
        columns = [*_keys(data, grouping), data.side_column(), *ACCURACY_COLUMNS]
        shown = ReportTable(f"accuracy-by-{grouping.name}", caption, table, columns)
        yield Folded("As tables", [with_basis(shown), *gaps])


def _views(
    data: ReportData, rows: pl.DataFrame, table: pl.DataFrame
) -> Iterator[tuple[str, pl.DataFrame]]:
    """The labelled tables to plot for an attribute: one for each of the first conditions, and
    consonants apart from vowels where every value has both."""
    present = set(table["condition"])
    conditions = [name for name in data.ranked_conditions if name in present][:_MAX_DRAWN]
    few = table["value"].n_unique() <= MAX_LABELS
    for condition in conditions[: None if few else 1]:
        label = condition if len(data.conditions) > 1 else ""
        yield label or "all", table.filter(pl.col("condition") == condition)
        if condition != conditions[0] or not few or not data.context.full_report:
            continue
        kinds = rows.filter(
            pl.col("condition") == condition, pl.col("pool").is_in(["consonants", "vowels"])
        )
        if kinds.select(pl.col("pool").n_unique().over("value").min()).item() == 2:
            for (pool,), part in (
                accuracy(kinds, ["pool", "value"]).partition_by("pool", as_dict=True).items()
            ):
                yield f"{label}, {pool}" if label else str(pool), part


def _figure(data: ReportData, table: pl.DataFrame, grouping: _Grouping, view: str) -> Figure:
    name = f"accuracy-by-{grouping.name}" + (f"-{view}" if view != "all" else "")
    caption = f"Accuracy by {grouping.name}" + (f" ({view})" if view != "all" else "")
    order = _in_order(table["value"], grouping)
    first = data.mention(next(side for side in data.styles if side in table["side"]))
    across = f"Each {grouping.name}, from the hardest to the easiest for {first}"
    drawn = table.sort(_VALUE.cast(pl.Enum(order)), maintain_order=True)
    chart = accuracy_chart(drawn, ["value"], data.styles, grouping.show, across)
    if len(order) > MAX_LABELS:
        return Figure(
            name, f"{caption}. Its CSV file names them, and has the intervals.", table, chart
        )
    return Figure(name, f"{caption}, with 95 % intervals.", table, chart)


def _widest_gap(
    data: ReportData, searched: list[tuple[_Grouping, pl.DataFrame]], condition: str, machine: str
) -> Iterator[Block]:
    """A paragraph that names the talker, word or other attribute value at which the best machine's
    gap to people is significantly larger than elsewhere, or says that there is none.

    `searched` pairs each attribute with its trials.
    """
    comparisons = sum(len(grouping.order) for grouping, _ in searched)
    compared = pl.col("condition").eq(condition) & (IS_HUMAN | SIDE.eq(machine))
    found = [
        (grouping, rows, row)
        for grouping, rows in searched
        for row in outstanding_gaps(
            rows.filter(compared), "value", comparisons=comparisons
        ).to_dicts()
    ]
    inside = data.in_condition(condition)
    inside += ", over all levels" if condition in data.ladders else ""
    if not found:
        names = some_of(grouping.name for grouping, _ in searched)
        yield Paragraph(
            f"from the others{inside}. Broken down by {names}, the gaps between people and "
            f"{data.name(machine)} could differ by chance.",
            lead="No gap stands out",
        )
        return
    grouping, rows, row = max(found, key=lambda each: max(each[2]["ci_low"], -each[2]["ci_high"]))
    interval = between(row["ci_low"], row["ci_high"])
    yield Paragraph(
        f"for the {grouping.name} “{grouping.show(row['value'])}”{inside}: "
        f"{data.mention(HUMANS)} score {per_cent(row['human_accuracy'])} and "
        f"“{data.name(machine)}” {per_cent(row['machine_accuracy'])}, a gap of "
        f"{points(row['gap'])} points ({interval}, allowing for the choice among {comparisons}). "
        f"Elsewhere it is {points(row['gap_elsewhere'])} points.",
        lead=_STANDS_OUT,
    )
    if not data.context.full_report:  # which has this table among the others
        yield Folded(f"The gap by {grouping.name}", _gap_table(data, rows, grouping, [machine]))
