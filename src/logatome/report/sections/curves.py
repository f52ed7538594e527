"""Curves along each ladder, and the gaps, costs and ratings that are read off them."""

from collections.abc import Iterator, Sequence

import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import costs_by, fit_curves
from logatome.analysis.curves.monotonicity import check_monotonicity
from logatome.errors import some_of
from logatome.report import plots
from logatome.report.blocks import (
    Block,
    Column,
    Figure,
    Folded,
    Heading,
    Paragraph,
    Section,
    Table,
    choice,
)
from logatome.report.material import Material
from logatome.report.readings import ladder_columns, reading_column, reading_table
from logatome.report.sections.accuracy import CREDIT
from logatome.report.sections.equal import at_equal_accuracy
from logatome.report.sections.ladder_gaps import gaps_along
from logatome.report.wording import (
    count_column,
    figure_column,
    per_cent,
    points,
    sentence,
    text_column,
)
from logatome.trials.table import attribute_columns

_MOST_FIGURES = 3
_MOST_VALUES = 20
_MOST_COPIED_ROWS = 2_000_000
_MOST_CURVES_TO_SPLIT = 12

_METHODS = (
    "A psychometric curve with the guessing rate of the closed set and a free ceiling was fitted "
    "to each ladder, and its threshold taken halfway between chance and 100 %."
)


def curves(material: Material) -> Section:
    """Nothing unless a condition has at least two levels."""
    fitted = []
    if material.ladders or material.tracks:
        fitted = fit_curves(
            material.as_heard, higher_is_easier=material.directions, each_person=True
        )
    found = {(curve.condition, curve.listener): curve for curve in fitted}
    ladders = {
        condition: each
        for condition in material.conditions
        if (each := [found[condition, s] for s in material.looks if (condition, s) in found])
    }
    if not ladders:
        return Section("curves", "Curves", [])
    pooled = [curve for each in ladders.values() for curve in each]
    gaps = gaps_along(material, ladders)
    figures = [Folded(name, [_figure(material, each)]) for name, each in ladders.items()]
    blocks = [
        *(
            choice("Ladder", figures)
            if len(figures) > _MOST_FIGURES
            else (view.blocks[0] for view in figures)
        ),
        *_thresholds(material, pooled, [c for c in fitted if c.listener not in material.looks]),
        *gaps.blocks,
        *at_equal_accuracy(material, ladders),
        *_costs(material, ladders),
    ]
    return Section("curves", "Curves", blocks, gaps.findings, [_METHODS, *gaps.methods])


def _figure(material: Material, curves: Sequence[Curve]) -> Figure:
    """The curves of one ladder."""
    condition = curves[0].condition
    info = material.info(condition)
    points_and_bands = [
        part.select(pl.lit(curve.listener).alias("side"), pl.lit(name).alias("part"), pl.all())
        for curve in curves
        for name, part in (("observed", curve.points()), ("fitted", curve.band()))
    ]
    table = pl.concat(points_and_bands, how="diagonal")
    observed, fitted = (
        material.series(table.filter(pl.col("part") == part), along="level")
        for part in ("observed", "fitted")
    )
    name = f"curves-{condition}"
    svg = plots.curves(
        name,
        observed,
        fitted,
        across=(info.parameter or "Level") + f" ({info.unit})" * bool(info.unit),
        chance=100 * curves[0].chance,
        higher_is_easier=curves[0].higher_is_easier,
    )
    bands = ", with 95 % bands" if len(fitted) <= plots.MOST_BANDS else ""
    notes = dict.fromkeys(sentence(note) for curve in curves for note in curve.notes)
    caption = (
        f"Accuracy along {material.ladder(condition)}. Marks are observed, and lines are "
        f"fitted{bands}."
    )
    return Figure(name, " ".join([caption, CREDIT, *notes]), table, svg)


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
        reading_column(f"Threshold{unit}", "threshold"),
        reading_column(f"Slope (points per {unit.strip(' ()') or 'unit'})", "slope", points),
    ]


def _thresholds(
    material: Material, pooled: Sequence[Curve], people: Sequence[Curve]
) -> Iterator[Block]:
    table = reading_table(
        _curve_row(c) | {"misfit": c.misfit, "monotonic": _verdict(material, c)} for c in pooled
    )
    ladder, unit = ladder_columns(material, table)
    ceiling = reading_column("Ceiling (%)", "ceiling", points)
    criteria = some_of(dict.fromkeys(per_cent(curve.criterion) for curve in pooled))
    yield Table(
        "thresholds",
        "The threshold is the level at which accuracy is halfway from chance (1/n) to 100 %, here "
        f"{criteria}, and the slope is taken there. Where the tested levels do not reach a value, "
        "a bound is given. Misfit is the farthest that an observed accuracy lies from the curve. "
        "The last column says, without any curve, whether accuracy falls from easy levels to hard.",
        table,
        [
            *ladder,
            material.side_column(name="listener"),
            *_curve_columns(unit),
            ceiling,
            figure_column("Misfit (points)", "misfit"),
            text_column("Monotonic?", "monotonic"),
        ],
    )
    if len({curve.listener for curve in people}) > 1:
        table = reading_table(map(_curve_row, people))
        ladder, unit = ladder_columns(material, table)
        columns = [*ladder, text_column("Listener", "listener"), *_curve_columns(unit), ceiling]
        caption = "The curve of each listener."
        yield Folded(
            "Listener by listener", [Table("thresholds-by-listener", caption, table, columns)]
        )


def _verdict(material: Material, curve: Curve) -> str:
    check = check_monotonicity(curve)
    if worst := next((reversal for reversal in check.reversals if reversal.significant), None):
        harder, easier = (
            material.level((curve.condition, at)) for at in (worst.harder, worst.easier)
        )
        return f"{check.verdict}: {points(worst.rise)} points better at {harder} than at {easier}"
    return check.verdict


def _costs(material: Material, ladders: dict[str, list[Curve]]) -> Iterator[Block]:
    chosen = list(ladders)[: max(1, _MOST_CURVES_TO_SPLIT // len(material.looks))]
    trials = material.as_heard
    if len(chosen) < len(ladders):
        trials = trials.filter(pl.col("condition").is_in(chosen))
    tables = [
        block
        for name in [*attribute_columns(trials), "target"]
        if 1 < trials[name].drop_nulls().n_unique() <= _MOST_VALUES
        for block in _cost_table(material, trials, name)
    ]
    if tables:
        yield Heading("What each attribute costs")
        if len(chosen) < len(ladders):
            yield Paragraph(
                f"Of the {len(ladders)} ladders, these are broken down: {some_of(chosen)}."
            )
        yield from tables


def _cost_table(material: Material, trials: pl.DataFrame, attribute: str) -> list[Block]:
    values = trials[attribute].drop_nulls().unique(maintain_order=True)
    # To set each value against all the others takes a copy of the trials for each.
    reference = values[0] if len(values) * len(trials) > _MOST_COPIED_ROWS else None
    against = "all the other values together" if reference is None else f"“{reference}” does"
    costs = costs_by(trials, attribute, reference=reference, higher_is_easier=material.directions)
    if not costs:
        return []
    rows = (
        _curve_row(cost.curve) | {"value": cost.curve.group, "cost": cost.cost} for cost in costs
    )
    table = material.ordered(reading_table(rows), "listener")
    ladder, unit = ladder_columns(material, table)
    shown = Table(
        f"cost-by-{attribute}",
        f"Curves by {attribute}. The cost is how much easier a level each value needs at the "
        f"threshold than {against}.",
        table,
        [
            *ladder,
            material.side_column(name="listener"),
            text_column(
                attribute.capitalize(), "value", material.phone if attribute == "target" else str
            ),
            *_curve_columns(unit),
            reading_column(f"Cost{unit}", "cost"),
        ],
    )
    return [Folded(f"By {attribute}", [shown])]
