"""Curves along each ladder, and the gaps, costs and ratings that are read off them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import polars as pl

from logatome.analysis.curves.calibration import Rating, rate_machines
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import costs_by, fit_curves
from logatome.analysis.curves.gaps import Gap, ladder_gaps
from logatome.analysis.curves.monotonicity import check_monotonicity
from logatome.analysis.curves.reading import Reading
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
from logatome.report.readings import in_words, reading_column, reading_table
from logatome.report.sections.accuracy import CREDIT
from logatome.report.wording import (
    count_column,
    figure_column,
    per_cent,
    points,
    sentence,
    text_column,
)
from logatome.trials.table import HUMANS, attribute_columns

_MOST_FINDINGS = 3
_MOST_VALUES = 20
_MOST_CURVES_TO_SPLIT = 12
_MOST_TO_PAIR = 5

_METHODS = (
    "A psychometric curve with the guessing rate of the closed set and a free ceiling was fitted "
    "to each ladder, and its threshold taken halfway between chance and 100 %."
)
_GAP_METHODS = (
    "Gaps between curves were taken on the recordings that both sides heard, at the threshold and "
    "as the equal-performance SNR increase (EPSI)."
)


def curves(material: Material) -> Section:
    """Nothing unless a condition has at least two levels."""
    if not (material.ladders or material.tracks):
        return Section("curves", "Curves", [])
    trials, directions = material.as_heard, material.directions
    fitted = fit_curves(trials, higher_is_easier=directions, each_person=True)
    pooled = [curve for curve in fitted if curve.listener in material.looks]
    if not pooled:
        return Section("curves", "Curves", [])
    pooled.sort(
        key=lambda c: (
            material.conditions.index(c.condition),
            list(material.looks).index(c.listener),
        )
    )
    ladders = {c.condition: [o for o in pooled if o.condition == c.condition] for c in pooled}
    gaps = ladder_gaps(trials, _pairs(material), higher_is_easier=directions)
    gaps.sort(key=lambda gap: material.conditions.index(gap.condition))
    ratings = (
        rate_machines(trials, clean=material.clean, higher_is_easier=directions)
        if material.gaps is not None
        else []
    )
    blocks = [
        *choice(
            "Ladder", [Folded(name, [figure(material, each)]) for name, each in ladders.items()]
        ),
        *_thresholds(material, pooled, [c for c in fitted if c.listener not in material.looks]),
        *_gaps(material, gaps),
        *_ratings(material, ratings),
        *_costs(material, ladders),
    ]
    findings = [*_findings(material, ladders, gaps), *_rating_finding(material, ratings)]
    return Section("curves", "Curves", blocks, findings, [_METHODS, *[_GAP_METHODS] * bool(gaps)])


def figure(material: Material, curves: Sequence[Curve]) -> Figure:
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
    caption = f"Accuracy along {material.ladder(condition)}. Marks are observed, and lines are fitted{bands}."
    return Figure(name, " ".join([caption, CREDIT, *notes]), table, svg)


def _pairs(material: Material) -> list[tuple[str, str]]:
    """Every two listeners if they are few, or else the first with each of the others."""
    pairs = list(combinations(material.looks, 2))
    return pairs if len(material.looks) <= _MOST_TO_PAIR else pairs[: len(material.looks) - 1]


def _ladder_columns(material: Material, table: pl.DataFrame) -> tuple[list[Column], str]:
    """A column that names the ladders if they are several, and the unit if they share one."""
    ladders = table["condition"].unique()
    units = {material.info(name).unit for name in ladders}
    shared = f" ({min(units)})" if len(units) == 1 and all(units) else ""

    def named(name: str) -> str:
        return name + (f" ({unit})" if (unit := material.info(name).unit) and not shared else "")

    return [text_column("Ladder", "condition", named)] * (len(ladders) > 1), shared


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
    ladder, unit = _ladder_columns(material, table)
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
        ladder, unit = _ladder_columns(material, table)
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


def _gaps(material: Material, gaps: Sequence[Gap]) -> Iterator[Block]:
    if not gaps:
        return
    table = reading_table(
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
    ladder, unit = _ladder_columns(material, table)
    yield Heading("The gap along the ladder")
    yield Table(
        "ladder-gaps",
        "How much easier a level the second listener needs than the first, on the recordings that "
        "both heard: at the threshold, and averaged over the accuracies that both reach (EPSI). "
        f"A positive gap means that the first is the better. {CREDIT}",
        table,
        [
            *ladder,
            material.side_column("First", "first"),
            material.side_column("Second", "second"),
            count_column("Trials", "trials"),
            reading_column(f"At the threshold{unit}", "at_threshold"),
            reading_column(f"EPSI{unit}", "epsi"),
            *[text_column("Matched on", "matched_on")]
            * (set(table["matched_on"]) != {"recording"}),
        ],
    )


def _ratings(material: Material, ratings: Sequence[Rating]) -> Iterator[Block]:
    if not ratings:
        return
    table = reading_table(
        {
            "condition": r.condition,
            "machine": r.rated,
            "trials": r.trials,
            "clean_accuracy": r.accuracy,
            "level": r.level,
        }
        for r in ratings
    )
    ladder, unit = _ladder_columns(material, table)
    yield Heading("Machines rated on people's scale")
    yield Table(
        "calibration",
        "Cox's calibration: the level of impairment at which people do as badly as the machine "
        "does on clean speech. It is a scale only where people's accuracy falls along the ladder.",
        table,
        [
            *ladder,
            material.side_column("Machine", "machine"),
            count_column("Clean trials", "trials"),
            figure_column("Clean accuracy (%)", "clean_accuracy"),
            reading_column(f"People equal that at{unit}", "level"),
        ],
    )


def _costs(material: Material, ladders: dict[str, list[Curve]]) -> Iterator[Block]:
    chosen = list(ladders)[: max(1, _MOST_CURVES_TO_SPLIT // len(material.looks))]
    trials = material.as_heard.filter(pl.col("condition").is_in(chosen))
    tables = [
        Folded(f"By {name}", [_cost_table(material, trials, name)])
        for name in [*attribute_columns(trials), "target"]
        if 1 < trials[name].drop_nulls().n_unique() <= _MOST_VALUES
    ]
    if tables:
        yield Heading("What each attribute costs")
        if len(chosen) < len(ladders):
            yield Paragraph(
                f"On the first {len(chosen)} of the {len(ladders)} ladders: {some_of(chosen)}."
            )
        yield from tables


def _cost_table(material: Material, trials: pl.DataFrame, attribute: str) -> Table:
    costs = costs_by(trials, attribute, higher_is_easier=material.directions)
    rows = (
        _curve_row(cost.curve) | {"value": cost.curve.group, "cost": cost.cost} for cost in costs
    )
    table = material.ordered(reading_table(rows), "listener")
    ladder, unit = _ladder_columns(material, table)
    return Table(
        f"cost-by-{attribute}",
        f"Curves by {attribute}. The cost is how much easier a level each value needs at the "
        "threshold than all the other values together.",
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


def _findings(
    material: Material, ladders: dict[str, list[Curve]], gaps: Sequence[Gap]
) -> Iterator[Paragraph]:
    """For the first ladders, the threshold of the first listener and the gaps of the others."""
    heard_by_people = sorted(ladders, key=lambda name: ladders[name][0].listener != HUMANS)
    for condition in heard_by_people[:_MOST_FINDINGS]:
        first, unit = ladders[condition][0], material.unit(condition)
        who, criterion = material.mention(first.listener), per_cent(first.criterion)
        verb = "reach" if first.listener == HUMANS else "reaches"
        parameter = material.info(condition).parameter or "level"
        if first.threshold.value is None:
            text = f"the threshold of {who} is {in_words(first.threshold, unit)}: {first.threshold.note}."
        else:
            text = f"{who} {verb} {criterion} correct at {parameter} {in_words(first.threshold, unit)}."
        others = [gap for gap in gaps if (gap.condition, gap.first) == (condition, first.listener)]
        others.sort(key=lambda gap: gap.epsi.value if gap.epsi.value is not None else float("inf"))
        told = [_gap_in_words(material, gap) for gap in others[:_MOST_FINDINGS]]
        yield Paragraph(" ".join([text, *told]), lead=f"Along {material.ladder(condition)},")


def _gap_in_words(material: Material, gap: Gap) -> str:
    first, second, unit = (
        material.mention(gap.first),
        material.name(gap.second),
        material.unit(gap.condition),
    )
    averaged = gap.at_threshold.value is None and gap.epsi.value is not None
    size = gap.epsi if averaged else gap.at_threshold
    if size.value is None or size.low is None or size.high is None:
        return f"The gap from {first} to {second} is {in_words(size, unit)}: {size.note}."
    behind = size.value >= 0
    if not behind:
        size = Reading(-size.value, -size.high, -size.low)
    if material.info(gap.condition).parameter == "SNR":
        verb, than = "needs", f"{'more' if behind else 'less'} signal than {first}"
    else:
        verb, than = "is", f"{'behind' if behind else 'ahead of'} {first}"
    amount, _, interval = in_words(size, unit).partition(" (")
    over = ", averaged over the accuracies that both reach" * averaged
    return f"{second} {verb} {amount} {than}{over} ({interval}."


def _rating_finding(material: Material, ratings: Sequence[Rating]) -> Iterator[Paragraph]:
    rated = [rating for rating in ratings if rating.level.value is not None]
    if rated:
        best = max(rated, key=lambda rating: rating.accuracy or 0)
        parameter = material.info(best.condition).parameter or "level"
        yield Paragraph(
            f"{material.name(best.rated)} does as well as people do at {parameter} "
            f"{in_words(best.level, material.unit(best.condition))} along {material.ladder(best.condition)}.",
            lead="On clean speech,",
        )
