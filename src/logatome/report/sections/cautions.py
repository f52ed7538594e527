"""What a reader must know before quoting the answer."""

from collections.abc import Iterator

import polars as pl

from logatome.analysis.groups import CREDITED, SIDE
from logatome.errors import counted, some_of
from logatome.report.blocks import Caveat, Paragraph
from logatome.report.data import ReportData
from logatome.report.wording import per_cent

_MAX_NOTES = 6
_POOR, _CEILING = 2 / 3, 0.98
"""Shares of the way from chance to 100 %."""


def cautions(data: ReportData) -> Iterator[Paragraph]:
    """What follows the answer: machines that learnt from too few talkers, or are too poor or too
    perfect to rank conditions, and whatever makes a comparison unusual."""
    if not data.context.synthetic_speech:  # which has a stronger warning of its own
        yield from _few_talkers(data)
    if len(data.conditions) > 1 or data.curves:
        yield from _unable_to_rank(data)
    yield from _unusual_comparisons(data)


def _few_talkers(data: ReportData) -> Iterator[Caveat]:
    short = {
        f"“{data.name(name)}”": info.few_talkers
        for name, info in data.context.machines.items()
        if name in data.machines and info.few_talkers
    }
    if short:
        yield Caveat(
            'With so few, type = "encoder" usually recognises better, and type = "predictor" is '
            "made to compare conditions.",
            lead=f"{some_of(short)} learnt from only {counted(min(short.values()), 'talker')}.",
        )


def _unable_to_rank(data: ReportData) -> Iterator[Caveat]:
    count, chance = pl.col("count"), pl.col("chance")
    scores = (
        data.core.filter(pl.col("level").is_null(), pl.col("alternatives") > 1)
        .group_by(SIDE, "condition", maintain_order=True)
        .agg(
            accuracy=(CREDITED * count).sum() / count.sum(),
            chance=(count / pl.col("alternatives")).sum() / count.sum(),
        )
        .with_columns(share=(pl.col("accuracy") - chance) / (1 - chance))
    )
    poor, perfect = [], {}
    for side in [*data.machines, *data.predictors]:
        own = scores.filter(side=side)
        clean = own.filter(condition=data.clean)
        if len(clean) and clean["share"].item() < _POOR:
            poor.append(f"{data.mention(side)} ({per_cent(clean['accuracy'].item())} right)")
        elif clean.is_empty() and (ceiling := _low_ceiling(data, side)):
            poor.append(f"{data.mention(side)} (levelling off at {per_cent(ceiling)} right)")
        at_ceiling = own.filter(
            pl.col("share") >= _CEILING, ~pl.col("condition").is_in(data.ladders)
        )
        if len(at_ceiling) > 1:
            perfect[data.mention(side)] = [f"“{name}”" for name in at_ceiling["condition"]]
    if poor:
        yield Caveat(
            f"{some_of(poor)}. A machine that often fails on undamaged speech need not find hard "
            "what people find hard.",
            lead="Too poor on clean speech to rank conditions:",
        )
    if perfect:
        where = "; ".join(f"{side} in {some_of(names)}" for side, names in perfect.items())
        yield Caveat(
            f"{where}. There are too few errors to rank these conditions. Added noise would part "
            "them.",
            lead="At the ceiling:",
        )


def _low_ceiling(data: ReportData, side: str) -> float | None:
    """The highest accuracy at which a side's curves level off, if all of them level off low; else
    None."""
    best = 0.0
    for curve in (each[side] for each in data.curves.values() if side in each):
        value, high = curve.ceiling.value, curve.ceiling.ci_high
        if value is None or high is None or curve.share_of(high) >= _POOR:
            return None
        best = max(best, value)
    return best or None


def warnings(data: ReportData) -> Iterator[Caveat]:
    """The warnings that bear on the whole report: that the speech is synthetic, or that a machine
    failed."""
    if data.context.synthetic_speech:
        yield Caveat(
            "These figures say nothing of how anyone would fare on real talkers.",
            lead="The speech is synthetic.",
        )
    for name, machine in data.context.machines.items():
        if machine.failure:
            outcome = (
                "Some of its trials are missing." if name in data.styles else "It has no trials."
            )
            yield Caveat(f"{outcome} The cause: {machine.failure}", lead=f"{name} failed.")


def _unusual_comparisons(data: ReportData) -> Iterator[Paragraph]:
    """Notes on what makes a comparison unusual: adapted or semi-open machines, and imported
    answers."""
    machines = {n: info for n, info in data.context.machines.items() if n in data.styles}
    if adapted := [name for name, info in machines.items() if info.adapted]:
        yield Caveat(
            f"{some_of(adapted)} learnt from other speech of each test talker, which people and "
            "the other machines did not.",
            lead="Adapted:",
        )
    if semi_open := [name for name, info in machines.items() if info.semi_open]:
        yield Caveat(
            f"{some_of(semi_open)} chose among all the words at once, not within the closed set.",
            lead="Semi-open:",
        )
    for name, info in machines.items():
        yield from (Caveat(note, lead=f"{name}:") for note in info.notes[:_MAX_NOTES])
        if more := len(info.notes[_MAX_NOTES:]):
            yield Caveat(f"{counted(more, 'more note')}, under Methods.", lead=f"{name}:")
    unverified = dict(
        data.all_trials.lazy()
        .filter(pl.col("stimulus").is_null())
        .group_by(SIDE)
        .agg(pl.sum("count"))
        .collect()
        .iter_rows()
    )
    if unverified and (data.context.stimulus or len(data.styles) > 1):
        whose = (f"{data.mention(s)} ({unverified[s]:,})" for s in data.styles if s in unverified)
        yield Caveat(
            f"Answers of {some_of(whose)} were collected elsewhere, so their stimuli could not be "
            "verified.",
            lead="Imported answers.",
        )
