"""The section on curves: thresholds, confusions at equal accuracy, and what attributes cost."""

from collections.abc import Iterator, Sequence

import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.equal import AtLevel, equally_accurate
from logatome.analysis.curves.fitting import Cost, costs_by
from logatome.analysis.curves.monotonicity import check_monotonicity
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import SIDE, count_names
from logatome.analysis.sampling import basis_in_words
from logatome.errors import counted, some_of
from logatome.report.blocks import (
    Block,
    Column,
    Figure,
    Folded,
    Heading,
    Paragraph,
    ReportTable,
    Section,
    choice,
)
from logatome.report.curve_figures import curve_figure, curves_in
from logatome.report.data import ReportData
from logatome.report.findings import Findings
from logatome.report.matrix_sets import MAX_PHONES, MatrixSet, matrices_of
from logatome.report.sections.confusions import view_blocks
from logatome.report.sections.information import information_blocks
from logatome.report.sections.ladder_gaps import gaps_along
from logatome.report.sections.methods import on_intervals
from logatome.report.wording import (
    count_column,
    estimate_column,
    estimate_table,
    estimated,
    figure_column,
    points,
    text_column,
)
from logatome.trials import HUMANS, attribute_columns

_MAX_VALUES = 20
_MAX_COPIED_ROWS = 2_000_000
"""To set each value of an attribute against all the others takes a copy of the trials for each."""
_MAX_CURVES_TO_SPLIT = 12
_MAX_PAIRS = 4

_METHODS = (
    "Accuracy was fitted as a function of level by a psychometric curve with the guessing rate of "
    "the closed set and a free ceiling. Its threshold is the level at which accuracy is {}."
)
_TRACKS = (
    "On adaptive tracks each listener had a threshold of their own; the threshold given is the "
    "listeners' mean, and the slope is that of one listener."
)


def curves(findings: Findings, opening: Figure | None) -> Section:
    """The section on psychometric curves, which is empty unless a condition has at least two
    levels. `opening` is the figure that the answer has already."""
    data, gaps = findings.data, findings.ladder_gaps
    if not data.curves:
        return Section("curves", "Curves", [])
    pooled = [curve for each in data.curves.values() for curve in each.values()]
    people = [curve for name in data.curves for curve in data.own_curves(name)]
    compared, full = gaps_along(data, gaps), data.context.full_report
    drawn = curves_in(opening)
    figures = [
        Folded(name, [curve_figure(data, [name], gaps)])
        for name, each in data.curves.items()
        if any((name, side) not in drawn for side in each) or (full and len(data.curves) > 1)
    ]
    blocks = [
        *_thresholds(data, pooled, people),
        *choice("Ladder", figures),
        *compared.blocks,
        *(at_equal_accuracy(data) if full else ()),
        *_costs(findings),
    ]
    methods = [_METHODS.format(data.criterion_in_words()), *([_TRACKS] if data.tracks else [])]
    talkers = count_names(data.all_trials, "talker")
    bases = {curve.listener: basis_in_words(list(curve.sampled), talkers) for curve in pooled}
    methods.append(on_intervals(data, "thresholds", bases.items()))
    return Section("curves", "Curves", blocks, methods=[*methods, *compared.methods])


def _curve_row(curve: Curve) -> dict[str, object]:
    return {
        "condition": curve.condition,
        "listener": curve.listener,
        "trials": curve.trials,
        "criterion": curve.criterion,
        "threshold": curve.threshold,
        "slope": curve.slope,
        "ceiling": curve.ceiling,
    }


def _curve_columns(unit: str) -> list[Column]:
    return [
        count_column("Trials", "trials"),
        estimate_column(f"Threshold{unit}", "threshold"),
        estimate_column(f"Slope (points per {unit.strip(' ()') or 'unit'})", "slope", points),
    ]


def _thresholds(
    data: ReportData, pooled: Sequence[Curve], people: Sequence[Curve]
) -> Iterator[Block]:
    table = estimate_table(_curve_row(curve) | _checks(data, curve) for curve in pooled)
    ladder, unit = data.ladder_columns(table)
    ceiling = estimate_column("Ceiling (%)", "ceiling", points)
    checks = [figure_column("Misfit (points)", "misfit"), text_column("Monotonic?", "monotonic")]
    has_checks = bool(table["monotonic"].count())
    caption = (
        f"The threshold is the level at which accuracy is {data.criterion_in_words()}, and the "
        "slope is taken there. Where the curve may not reach a value, a bound is given."
    )
    if data.tracks:
        caption += (
            " On adaptive tracks the threshold is the listeners' mean, and the slope is one "
            "listener's."
        )
    if has_checks:
        caption += (
            " At fixed levels, misfit is the farthest that an observed accuracy lies from the "
            "curve, and the last column says, without any curve, whether accuracy falls from easy "
            "levels to hard."
        )
    yield ReportTable(
        "thresholds",
        caption,
        table,
        [
            *ladder,
            data.side_column(name="listener"),
            *_curve_columns(unit),
            ceiling,
            *(checks if has_checks else []),
        ],
    )
    if len({curve.listener for curve in people}) > 1 and any(curve.fit for curve in people):
        table = data.ordered(estimate_table(map(_curve_row, people)))
        ladder, unit = data.ladder_columns(table)
        figures, caption = [*_curve_columns(unit), ceiling], "The curve of each listener."
        if any(curve.tracked for curve in people):
            caption += " On tracks they have their own thresholds, and share a slope and a ceiling."
        if all(curve.tracked for curve in people):
            figures = figures[:2]
        columns = [*ladder, text_column("Listener", "listener"), *figures]
        own = ReportTable("thresholds-by-listener", caption, table, columns)
        yield Folded("Listener by listener", [own])


def _checks(data: ReportData, curve: Curve) -> dict[str, object]:
    """A curve's misfit and whether it is monotonic. Both are None on tracks, which do not measure
    the accuracy at each level."""
    if curve.tracked:
        return {"misfit": None, "monotonic": None}
    return {"misfit": curve.misfit, "monotonic": _verdict(data, curve)}


def _verdict(data: ReportData, curve: Curve) -> str:
    check = check_monotonicity(curve)
    if worst := next((reversal for reversal in check.reversals if reversal.significant), None):
        harder, easier = (data.level((curve.condition, at)) for at in (worst.harder, worst.easier))
        return f"{check.verdict}: {points(worst.rise)} points better at {harder} than at {easier}"
    return check.verdict


def _costs(findings: Findings) -> Iterator[Block]:
    """What the values of the attributes cost that the user asked to have compared, and in a full
    report those of all the others."""
    data, ladders = findings.data, findings.data.curves
    chosen = list(ladders)[: max(1, _MAX_CURVES_TO_SPLIT // len(data.styles))]
    trials = data.all_trials
    if len(chosen) < len(ladders):
        trials = trials.filter(pl.col("condition").is_in(chosen))
    names = [*attribute_columns(trials), "target"] if data.context.full_report else []
    tables = [
        block
        for name in dict.fromkeys([*data.context.compare, *names])
        if 1 < count_names(trials, name) <= _MAX_VALUES
        for block in _cost_table(data, name, *_costs_by(findings, trials, name))
    ]
    if tables:
        yield Heading("What each attribute costs")
        if names and len(chosen) < len(ladders):
            yield Paragraph(
                f"Of the {len(ladders)} ladders, these are broken down: {some_of(chosen)}."
            )
        yield from tables


def _costs_by(
    findings: Findings, trials: pl.DataFrame, attribute: str
) -> tuple[Sequence[Cost], str | None]:
    """The cost of each value of an attribute, and the value against which they are taken. That is
    None if each is set against all the others."""
    if costs := findings.costs.get(attribute):
        return costs, costs[0].curve.group
    values = trials[attribute].drop_nulls().unique(maintain_order=True)
    # To set each value against all the others takes a copy of the trials for each.
    reference = values[0] if len(values) * len(trials) > _MAX_COPIED_ROWS else None
    costs = costs_by(
        trials,
        attribute,
        reference=reference,
        higher_is_easier=findings.data.directions,
        criterion=findings.data.context.criterion,
    )
    return costs, reference


def _cost_table(
    data: ReportData, attribute: str, costs: Sequence[Cost], reference: str | None
) -> list[Block]:
    def says_something(cost: Cost) -> bool:
        figures, ladder = (cost.cost, cost.curve.threshold), cost.curve.condition
        return all(data.if_informative(figure, ladder) is figure for figure in figures)

    against = "all the other values together" if reference is None else f"“{reference}” does"
    if vague := len(costs) - len(costs := list(filter(says_something, costs))):
        against += (
            f". Left out, with intervals far wider than the levels tested: {counted(vague, 'row')}"
        )
    if not costs:
        return []
    rows = (
        _curve_row(cost.curve) | {"value": cost.curve.group, "cost": cost.cost} for cost in costs
    )
    table = data.ordered(estimate_table(rows), "listener")
    ladder, unit = data.ladder_columns(table)
    shown = ReportTable(
        f"cost-by-{attribute}",
        f"Curves by {attribute}. The cost is how much easier a level each value needs at the "
        f"threshold than {against}.",
        table,
        [
            *ladder,
            data.side_column(name="listener"),
            text_column(
                attribute.capitalize(), "value", data.phone if attribute == "target" else str
            ),
            *_curve_columns(unit),
            estimate_column(f"Cost{unit}", "cost"),
        ],
    )
    return [Folded(f"By {attribute}", [shown])]


def at_equal_accuracy(data: ReportData) -> list[Block]:
    """Confusion matrices at the levels where two listeners are equally accurate: people and each
    recogniser, or without people the first recogniser and the others."""
    ladders = {
        condition: [side for side in curves if side not in data.predictors + data.without_responses]
        for condition, curves in data.curves.items()
        if condition not in data.unlisted
    }
    pairs = [(name, sides[0], other) for name, sides in ladders.items() for other in sides[1:]]
    pairs = [pair for pair in pairs if pair[1] == HUMANS] or pairs
    if not pairs:
        return []
    views = [
        Folded(
            f"{condition}: {data.name(first)} and {data.name(second)}",
            list(_pair(data, condition, first, second)),
        )
        for condition, first, second in pairs[:_MAX_PAIRS]
    ]
    more = (
        f" These are the first {len(views)} of {len(pairs)} pairs."
        if len(pairs) > len(views)
        else ""
    )
    return [
        Heading("Confusions at equal accuracy"),
        Paragraph(
            "Two listeners are compared at the tested levels where they come closest in accuracy, "
            f"so that what differs is the kind of error, and not the amount.{more}"
        ),
        *choice("Compare", views),
    ]


def _pair(data: ReportData, condition: str, first: str, second: str) -> Iterator[Block]:
    needed = pl.col("condition").is_in([condition, data.clean]) & SIDE.is_in([first, second])
    trials = data.core.filter(needed)
    found = equally_accurate(trials, condition, first, second, clean=data.clean)
    if isinstance(found, Undefined):
        yield Paragraph(f"The comparison is {found}.")
        return
    yield Paragraph(
        f"With rejections credited, {' and '.join(_scored(data, side) for side in found)}."
    )
    pools = pl.concat(side.trials for side in found).with_columns(data.pool).partition_by("pool")
    for rows in pools:
        if rows["target"].n_unique() > MAX_PHONES:
            continue
        places = " against ".join(data.place((side.condition, side.level)) for side in found)
        label = f"equal accuracy: {places}" + (f", {rows['pool'][0]}" if len(pools) > 1 else "")
        view = MatrixSet(label, matrices_of(data, rows))
        yield from view_blocks(data, view, data.lists.key)
        yield Folded("Information at these levels", list(information_blocks(data, view)))


def _scored(data: ReportData, side: AtLevel) -> str:
    verb = "score" if side.listener == HUMANS else "scores"
    where = data.where((side.condition, side.level))
    return f"{data.mention(side.listener)} {verb} {estimated(side.accuracy)}{where}"
