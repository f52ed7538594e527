"""The gap in the unit of a ladder, and machines rated on people's scale."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from logatome.analysis.curves.calibration import Rating, rate_machines
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.gaps import Gap, ladder_gaps
from logatome.analysis.curves.reading import Reading
from logatome.report.blocks import (
    Block,
    Heading,
    Paragraph,
    Section,
    Table,
)
from logatome.report.material import Material
from logatome.report.readings import in_words, ladder_columns, reading_column, reading_table
from logatome.report.sections.accuracy import CREDIT
from logatome.report.wording import (
    count_column,
    figure_column,
    per_cent,
    text_column,
)
from logatome.trials.table import HUMANS

_MOST_FINDINGS = 3
_MOST_TO_PAIR = 5

_METHODS = (
    "Gaps between curves were taken on the recordings that both sides heard, at the threshold and "
    "as the equal-performance SNR increase (EPSI)."
)


def gaps_along(material: Material, ladders: dict[str, list[Curve]]) -> Section:
    """The part of the section on curves that compares listeners."""
    trials, directions = material.as_heard, material.directions
    gaps, ratings = [], []
    if len(material.looks) > 1:
        gaps = ladder_gaps(trials, _pairs(material), higher_is_easier=directions)
        gaps.sort(key=lambda gap: material.conditions.index(gap.condition))
    if material.has_people and material.machines:
        ratings = rate_machines(trials, clean=material.clean, higher_is_easier=directions)
    blocks = [*_gaps(material, gaps), *_ratings(material, ratings)]
    findings = [*_findings(material, ladders, gaps), *_rating_finding(material, ratings)]
    return Section("gaps", "Gaps", blocks, findings, [_METHODS] * bool(gaps))


def _pairs(material: Material) -> list[tuple[str, str]]:
    """Every two listeners if they are few, or else the first with each of the others."""
    pairs = list(combinations(material.looks, 2))
    return pairs if len(material.looks) <= _MOST_TO_PAIR else pairs[: len(material.looks) - 1]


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
    ladder, unit = ladder_columns(material, table)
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
    ladder, unit = ladder_columns(material, table)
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


def _findings(
    material: Material, ladders: dict[str, list[Curve]], gaps: Sequence[Gap]
) -> Iterator[Paragraph]:
    """For the first ladders, the threshold of the first listener and the gaps of the others."""
    heard_by_people = sorted(ladders, key=lambda name: ladders[name][0].listener != HUMANS)
    for number, condition in enumerate(heard_by_people[:_MOST_FINDINGS]):
        first, unit = ladders[condition][0], material.unit(condition)
        who, criterion = material.mention(first.listener), per_cent(first.criterion)
        verb = "reach" if first.listener == HUMANS else "reaches"
        parameter = material.info(condition).parameter or "level"
        if first.threshold.value is None:
            text = (
                f"the threshold of {who} is {in_words(first.threshold, unit)}, since "
                f"{first.threshold.note}"
            )
        else:
            text = (
                f"{who} {verb} {criterion} correct at {parameter} {in_words(first.threshold, unit)}"
            )
        others = [gap for gap in gaps if (gap.condition, gap.first) == (condition, first.listener)]
        others.sort(key=lambda gap: gap.epsi.value if gap.epsi.value is not None else float("inf"))
        told = [_gap_in_words(material, gap) for gap in others[: 1 if number else _MOST_FINDINGS]]
        yield Paragraph("; ".join([text, *told]) + ".", lead=f"Along {material.ladder(condition)},")


def _gap_in_words(material: Material, gap: Gap) -> str:
    first, second, unit = (
        material.mention(gap.first),
        material.name(gap.second),
        material.unit(gap.condition),
    )
    averaged = gap.at_threshold.value is None and gap.epsi.value is not None
    size = gap.epsi if averaged else gap.at_threshold
    if size.value is None or size.low is None or size.high is None:
        return f"the gap from {first} to {second} is {in_words(size, unit)}, since {size.note}"
    behind = size.value >= 0
    if not behind:
        size = Reading(-size.value, -size.high, -size.low)
    if material.info(gap.condition).parameter == "SNR":
        verb, than = "needs", f"{'more' if behind else 'less'} signal than {first}"
    else:
        verb, than = "is", f"{'behind' if behind else 'ahead of'} {first}"
    amount, _, interval = in_words(size, unit).partition(" (")
    over = ", averaged over the accuracies that both reach" * averaged
    return f"{second} {verb} {amount} {than}{over} ({interval}"


def _rating_finding(material: Material, ratings: Sequence[Rating]) -> Iterator[Paragraph]:
    rated = [rating for rating in ratings if rating.level.value is not None]
    if rated:
        best = max(rated, key=lambda rating: rating.accuracy or 0)
        parameter = material.info(best.condition).parameter or "level"
        yield Paragraph(
            f"{material.name(best.rated)} does as well as people do at {parameter} "
            f"{in_words(best.level, material.unit(best.condition))} along "
            f"{material.ladder(best.condition)}.",
            lead="On clean speech,",
        )
