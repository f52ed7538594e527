"""How even a plan has come out, and which sizes would make it exactly even."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high

import polars as pl

from logatome.design.order import counterbalanced_orders
from logatome.design.plan import Planner
from logatome.design.settings import MAX_LISTENERS

ANSWER_S = 2.0
"""The seconds allowed for an answer and the pause after it, in estimating a session's length."""


@dataclass(frozen=True)
class Span:
    """The smallest and the largest value of a count, shown as in "12 to 14"."""

    least: int
    most: int

    def __str__(self) -> str:
        return f"{self.least:,}" + (f" to {self.most:,}" if self.most > self.least else "")


@dataclass(frozen=True)
class Balance:
    """How large a listening plan is, and how evenly it spreads talkers and words. Practice trials
    are not counted."""

    listeners: int
    sessions: int
    trials: int
    recordings: int
    trials_a_session: Span
    minutes_a_session: Span
    listeners_a_recording: Span
    of_a_talker: Span
    """How many recordings of one talker a listener hears in a condition of a session."""
    of_a_word: Span
    of_a_talker_in_all: Span
    """How many recordings of one talker a listener hears in a condition over all sessions."""
    of_a_word_in_all: Span
    notes: tuple[str, ...]
    """Notes for the user on why the plan is not exactly even, and which sizes would make it so."""


def _span(values: pl.Series, *, cells: int = 0) -> Span:
    """The smallest and largest of `values`, which count trials in each cell of a design. With fewer
    values than `cells`, some cell is empty, so the smallest is 0."""
    numbers = values.to_numpy()
    return Span(int(numbers.min()) if len(numbers) >= cells else 0, int(numbers.max()))


def describe(plan: pl.DataFrame, planner: Planner) -> Balance:
    """Count the trials, recordings, talkers and words in a plan that `planner` made."""
    recordings = [s.recording for s in planner.selected]
    facts = pl.DataFrame(
        {
            "file": [r.file for r in recordings],
            "talker": [r.talker for r in recordings],
            "word": [r.word for r in recordings],
            "minutes": [(r.duration_s + ANSWER_S) / 60 for r in recordings],
        }
    )
    trials = plan.filter(pl.col("session") > 0).join(facts, on="file")
    sessions = trials.group_by("list", "session").agg(pl.len(), pl.col("minutes").sum().ceil())
    heard = trials.filter(pl.col("session") <= planner.design.sessions)
    heard = heard.unique(["list", "file", "condition"])

    def each(name: str, *within: str) -> Span:
        cells = heard.n_unique([*within, "condition"]) * facts[name].n_unique()
        return _span(heard.group_by(*within, "condition", name).len()["len"], cells=cells)

    practised = plan.filter(pl.col("session") == 0).join(heard, on=["list", "file"], how="semi")
    notes = list(_advice(planner))
    again = len(heard) - heard.n_unique(["list", "file"])
    if again and not planner.design.same_recordings:
        notes.append(
            f"There are too few recordings for each to be heard only once: in {again:,} of "
            f"{len(heard):,} trials a listener hears one again, in another condition."
        )
    if len(practised):
        narrowing = "`select`" if planner.staircases else "`select` or `recordings`"
        notes.append(
            "Practice uses recordings that the test asks again, since a listener hears them all. "
            f"Set some aside with {narrowing}."
        )
    return Balance(
        listeners=trials["list"].n_unique(),
        sessions=trials["session"].n_unique(),
        trials=len(trials),
        recordings=trials["file"].n_unique(),
        trials_a_session=_span(sessions["len"]),
        minutes_a_session=_span(sessions["minutes"]),
        listeners_a_recording=_span(heard.group_by("file").agg(pl.n_unique("list"))["list"]),
        of_a_talker=each("talker", "list", "session"),
        of_a_word=each("word", "list", "session"),
        of_a_talker_in_all=each("talker", "list"),
        of_a_word_in_all=each("word", "list"),
        notes=tuple(notes),
    )


def _nearest(size: int, sizes: Sequence[int]) -> str:
    """Of the rising `sizes`, those on either side of `size`, as in "10 or 12"."""
    below, above = [s for s in sizes if s <= size][-1:], [s for s in sizes if s > size][:1]
    return " or ".join(map(str, below + above))


def _multiples(size: int, step: int) -> str:
    return _nearest(size, range(step, size + step + 1, step))


def _advice(planner: Planner) -> Iterator[str]:
    """A sentence on each number that makes the plan uneven, with numbers that would be even."""
    design = planner.design
    cells = Counter((s.session, s.recording.talker, s.recording.word) for s in planner.selected)
    groups, talkers, words = (len(set(column)) for column in zip(*cells, strict=True))
    takes = median_high(cells.values())
    if missing := groups * talkers * words * takes - sum(min(n, takes) for n in cells.values()):
        yield (
            f"It would take {missing:,} more recordings for each of the {talkers} talkers to have "
            f"{groups * takes} of each of the {words} words. What there is, is spread evenly."
        )
    both = math.lcm(talkers, words)
    setting = "track_trials" if design.track_length else "recordings"
    if (size := getattr(design, setting)) and size % both:
        yield (
            f"Talkers and words are both exactly even with `{setting}` = "
            f"{_multiples(size, both)}; words alone with {_multiples(size, words)}."
        )
    elif not size:
        yield from _on_shares(planner, talkers * takes, words * takes)
    if design.overlap % words:
        yield f"Words are exactly even with `overlap` = 0 or {_multiples(design.overlap, words)}."
    lists = design.lists(len(planner.levels))
    fixed = [levels for name, levels in planner.levels.items() if name not in planner.staircases]
    turns = [lists * len(levels) for levels in fixed if design.design == "shared"]
    turns.append(lists)
    if design.blocks:
        turns.append(len(counterbalanced_orders(len(planner.levels))))
    if design.listeners % math.lcm(*turns):
        yield (
            "Recordings, levels and orders of conditions go round evenly with "
            f"{_multiples(design.listeners, math.lcm(*turns))} listeners."
        )


def _on_shares(planner: Planner, of_a_word: int, of_a_talker: int) -> Iterator[str]:
    """If the recordings do not divide evenly among the listeners and sessions, yield advice on
    numbers that would. Each word has `of_a_word` recordings, and each talker `of_a_talker`."""
    design = planner.design
    sessions = 1 if design.session_by else design.sessions
    both = math.gcd(of_a_word, of_a_talker)

    def dividing(total: int, times: int = 1) -> list[int]:
        return [n for n in range(1, min(total, MAX_LISTENERS) + 1) if total % (n * times) == 0]

    if design.design == "split" and both % (design.listeners * sessions):
        if (sizes := dividing(both, sessions))[1:]:
            yield (
                f"Talkers and words do not divide among {design.listeners} listeners. "
                f"They do among {_nearest(design.listeners, sizes)}."
            )
            return
        for name, total in (("talker", of_a_talker), ("word", of_a_word)):
            if total % design.listeners:
                yield (
                    f"A {name}'s {total} recordings do not divide among {design.listeners} "
                    f"listeners. They do among {_nearest(design.listeners, dividing(total))}, "
                    f"and so would {_multiples(total, design.listeners)} recordings."
                )
    if (lists := design.lists(len(planner.levels))) > design.shares and of_a_word % lists:
        yield (
            f"A listener hears each recording in one condition, and a word's {of_a_word} "
            f"recordings do not divide among {lists} conditions. `recordings` sets how many are "
            "heard in each."
        )
    if both % sessions:
        yield (
            f"Talkers and words do not both divide into {sessions} sessions. "
            f"They do into {_nearest(sessions, dividing(both))}."
        )
