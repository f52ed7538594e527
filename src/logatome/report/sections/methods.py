"""A methods paragraph for a paper, and what is needed to repeat the study."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

import polars as pl

from logatome.analysis.groups import IS_HUMAN, SIDE, count_names
from logatome.errors import counted
from logatome.report.blocks import Block, Heading, Paragraph, ReportTable, Section
from logatome.report.context import Context
from logatome.report.data import ReportData
from logatome.report.wording import exact, fixed, joined, text_column
from logatome.trials import HUMANS

_VERSION = version("logatome")
_MAX_LEVELS = 12

TRAINING = {
    "clean": "trained on clean speech",
    "matched": "trained anew in each condition and at each level",
    "mixed": "trained on a mixture of the conditions",
}


def methods(data: ReportData, others: Sequence[Section]) -> Section:
    """The section with a methods paragraph for a paper: the study, then the analyses of the other
    sections."""
    study = [
        *data.context.methods,
        *_conditions(data),
        *_people(data),
        *_machines(data),
    ]
    blocks: list[Block] = [Paragraph(" ".join(study)), _analyses(others)]
    notes = [
        Paragraph(note, lead=f"{name}:")
        for name, machine in data.context.machines.items()
        for note in machine.notes
    ]
    return Section(
        "methods", "Methods", blocks + ([Heading("Notes on the machines"), *notes] if notes else [])
    )


def matrix_methods(others: Sequence[Section]) -> Section:
    """The methods section for a matrix in per cent, which can describe only the analyses."""
    return Section("methods", "Methods", [_analyses(others)])


def _analyses(sections: Sequence[Section]) -> Paragraph:
    made = (text for section in sections if section.blocks for text in section.methods)
    return Paragraph(" ".join([f"The results were analysed with logatome {_VERSION}.", *made]))


def provenance(context: Context) -> Section:
    """The section that lists the versions, the seed and the digests behind the report."""
    items = {"logatome": _VERSION, **context.provenance}
    table = ReportTable(
        "provenance",
        "The versions, seed and digests behind this report.",
        pl.DataFrame({"item": list(items), "value": list(items.values())}),
        [text_column("Item", "item"), text_column("Value", "value")],
    )
    return Section("provenance", "Provenance", [table])


def on_intervals(data: ReportData, what: str, bases: Iterable[tuple[str, str]]) -> str:
    """A sentence on what the intervals of some figures treat as a random sample. `bases` pairs a
    side with such a sample, as in "listeners and talkers"."""
    of_side: dict[str, Counter[str]] = {}
    for side, basis in bases:
        sample, _, talkers = re.sub(r" \(assumed.*?\)", "", basis).partition(", for these ")
        of_side.setdefault(side, Counter())[sample + f" (of these {talkers})" * bool(talkers)] += 1
    whose: dict[str, list[str]] = {}
    for side, samples in of_side.items():
        usual, *others = (sample for sample, _ in samples.most_common())
        elsewhere = f" (in some rows {' or '.join(others)})" if others else ""
        name = f"“{data.name(side)}”" if side in data.machines else data.mention(side)
        whose.setdefault(usual + elsewhere, []).append(name)
    clauses = (
        f"for {joined(names)}, {samples}" if len(whose) > 1 else samples
        for samples, names in whose.items()
    )
    return f"The 95 % intervals of {what} treat as random samples: {'; '.join(clauses)}."


def _conditions(data: ReportData) -> Iterator[str]:
    for name in data.conditions:
        if description := data.info(name).description:
            where = f"In the condition “{name}”, the" if len(data.conditions) > 1 else "The"
            yield f"{where} recordings were {description}."
    by_gain: dict[str, list[str]] = {}
    for name in data.conditions:
        if round(gain_db := data.info(name).gain_db, 1):
            by_gain.setdefault(fixed(gain_db), []).append(f"“{name}”")
    gains = (
        f"{gain} dB" + (f" in {joined(names)}" if len(data.conditions) > 1 else "")
        for gain, names in by_gain.items()
    )
    if by_gain:
        yield (
            "To match the level of the speech and avoid clipping, the stimuli were given an "
            f"overall gain of {'; '.join(gains)}."
        )


def _people(data: ReportData) -> Iterator[str]:
    """Who listened to what, and how their answers came here."""
    names = "kind", "listener", "count", "file", "condition", "level", "stimulus"
    people = data.all_trials.select(names).filter(IS_HUMAN)
    if people.is_empty():
        return
    many = data.mention(HUMANS)
    person = "person" if many == "people" else many.removesuffix("s")
    named = count_names(people, "listener")
    who = counted(named, person, many) if named else data.context.pooled
    who += " and others who are not named" if named and data.people_count is None else ""
    files = count_names(people, "file")
    heard = [f"“{name}”" for name in data.conditions if (HUMANS, name) in data.heard]
    verb = "listened to" if many == "people" else "heard"
    listened = f" {verb} {counted(files, 'recording') if files else 'the words'}"
    listened += f" in {joined(heard)}" if len(data.conditions) > 1 else ""
    yield f"{who}{listened}, and gave {counted(int(people['count'].sum()), 'answer')}."
    for name in (name for name in data.ladders if (HUMANS, name) in data.heard):
        yield from _levels(data, name, people.filter(condition=name)["level"])
    imported = people.filter(pl.col("stimulus").is_null())
    if len(imported) and data.context.methods:
        total = int(imported["count"].sum())
        which = "These" if len(imported) == len(people) else f"Of these, {total:,}"
        tallies = " as tallies that name no listener" * (not imported["listener"].count())
        yield (
            f"{which} answers were collected in a separate experiment and imported{tallies}, so "
            "it could not be verified that the sounds were the same as those described here."
        )


def _levels(data: ReportData, ladder: str, heard: pl.Series) -> Iterator[str]:
    """A sentence on the levels that people heard, unless the condition's description has them."""
    levels, unit = heard.drop_nulls().unique().sort(), data.unit(ladder)
    is_tracked, info = (ladder, HUMANS) in data.tracked, data.info(ladder)
    if levels.is_empty() or (set(heard.unique()) == set(info.levels or ()) and not is_tracked):
        return
    where = data.in_condition(ladder)
    span = f"from {fixed(levels[0])} to {fixed(levels[-1])}{unit}"
    if is_tracked:
        yield f"Their levels{where} followed adaptive tracks, {span}."
        return
    listed = joined(list(map(exact, levels))) + unit if len(levels) <= _MAX_LEVELS else span
    quiet = ", and quiet" if heard.has_nulls() else ""
    yield f"Their levels{where} were {listed}{' SNR' * (info.parameter == 'SNR')}{quiet}."


def _machines(data: ReportData) -> Iterator[str]:
    draws = dict(data.all_trials.group_by(SIDE).agg(pl.max("draw")).iter_rows())
    for name in [*data.machines, *data.predictors]:
        noun = "predictor" if name in data.predictors else "recogniser"
        if (machine := data.context.machines.get(name)) is None:
            yield f"The answers of the {noun} “{name}” were imported."
            continue
        clauses = [machine.description.removesuffix(".")]
        clauses += [TRAINING[machine.train]] if machine.train else []
        clauses += ["adapted to each test talker"] if machine.adapted else []
        clauses += ["choosing among all the words at once"] if machine.semi_open else []
        yield f"The {noun} “{name}” used {', '.join(clauses)}."
        if name in data.predictors:
            yield "Its results are a prediction of people's, and no measure of a recogniser."
        if (draws[name] or 1) > 1:
            yield f"It heard each stimulus in up to {draws[name]} draws of the noise."
