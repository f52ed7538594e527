"""The trials of a report, with the names and the results that several sections share."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from logatome.analysis.curves.rows import MOST_LEVELS
from logatome.analysis.gaps import accuracy_gap
from logatome.analysis.groups import SIDE, sides
from logatome.analysis.multiple import with_holm
from logatome.analysis.summary import summarise
from logatome.report.blocks import Column, Row
from logatome.report.context import ConditionInfo, Context
from logatome.report.listeners import Cast
from logatome.report.listing import TrialLists
from logatome.report.pools import phonetic_order, pool_of
from logatome.report.sounds import Sounds
from logatome.report.wording import SPACE, exact, text_column
from logatome.trials.table import CLEAN, HUMANS

Place = tuple[str, float | None]
"""A condition and a level."""

PLACE = ("condition", "level")

CORE = (
    *("listener", "kind", "file", "talker", "word", "response", *PLACE, "count", "stimulus"),
    *("set", "alternatives", "target", "response_target"),
)
"""All that most analyses read. They copy rows, and the other columns would double the memory."""


def at(place: Place) -> pl.Expr:
    """Whether a row is of this condition and level."""
    return pl.col("condition").eq(place[0]) & pl.col("level").eq_missing(place[1])


def place_of(row: Row) -> Place:
    """The condition and level of a row."""
    return row["condition"], row["level"]


class Material(Cast):
    """What every section starts from."""

    def __init__(self, trials: pl.DataFrame, context: Context) -> None:
        super().__init__(sides(trials), context)
        self.as_heard = trials
        """With the levels of adaptive tracks, which only curves can use."""
        levels = trials.group_by("condition", maintain_order=True).agg(
            pl.col("level").drop_nulls().n_unique()
        )
        self.tracks = levels.filter(pl.col("level") > MOST_LEVELS)["condition"].to_list()
        tabled = pl.when(~pl.col("condition").is_in(self.tracks)).then("level")
        self.trials = trials.with_columns(tabled) if self.tracks else trials
        self.core = self.trials.select(CORE)
        self.sounds = Sounds(context.stimulus)
        self.lists = TrialLists(self, self.sounds)

    @cached_property
    def places(self) -> list[Place]:
        """In the study's order, each ladder rising with quiet last."""
        found = self.trials.select(PLACE).unique(maintain_order=True)
        order = list(dict.fromkeys([*self.context.conditions, *found["condition"]]))
        return sorted(found.rows(), key=lambda p: (order.index(p[0]), p[1] is None, p[1]))

    @cached_property
    def conditions(self) -> list[str]:
        """Those that have trials."""
        return list(dict.fromkeys(condition for condition, _ in self.places))

    @cached_property
    def ladders(self) -> list[str]:
        """The conditions that have levels."""
        return list(dict.fromkeys(name for name, level in self.places if level is not None))

    @cached_property
    def directions(self) -> dict[str, bool | None]:
        """Whether a higher level is easier, where the study says."""
        return {name: info.higher_is_easier for name, info in self.context.conditions.items()}

    @cached_property
    def clean(self) -> str:
        """The name of the condition that leaves the recordings as they are."""
        return next((n for n, info in self.context.conditions.items() if info.is_clean), CLEAN)

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Accuracy by `side`, condition and level."""
        return self.ordered(summarise(self.core).rename({"listener": "side"}))

    @cached_property
    def gaps(self) -> pl.DataFrame | None:
        """The fair gap of each machine at each place, if both people and machines listened."""
        if not (self.has_people and self.machines):
            return None
        tables = (accuracy_gap(trials, PLACE) for trials in self.each_beside_people())
        return self.ordered(with_holm(pl.concat(tables)), "machine")

    @cached_property
    def main_place(self) -> Place:
        """The place that the answer is about: heard by people, by most listeners, off a ladder
        and first in the study; on a ladder, the easiest level."""
        heard = self.summary.group_by(PLACE).agg(
            people=pl.col("side").eq(HUMANS).any(), sides=pl.len(), accuracy=pl.mean("accuracy")
        )
        ranks = {
            place_of(row): (
                row["people"],
                row["sides"],
                row["level"] is None,
                -self.conditions.index(row["condition"]),
                row["accuracy"],
            )
            for row in heard.iter_rows(named=True)
        }
        return max(self.places, key=ranks.__getitem__)

    @cached_property
    def best_machine(self) -> str | None:
        """The most accurate at the main place, of which the answer says most."""
        there = self.summary.filter(at(self.main_place), pl.col("side") != HUMANS)
        return next(iter(there.sort(-pl.col("accuracy"), maintain_order=True)["side"]), None)

    @cached_property
    def pool(self) -> pl.Expr:
        """For each trial, the name of the closed sets with which it may share a matrix."""
        return pool_of(self.core)

    @cached_property
    def phone_order(self) -> list[str]:
        """As in a lone matrix; or like consonants together, and the rest as in the word list."""
        listed = [word.target or word.id for word in self.context.words.values()]
        return [*(self.context.order or phonetic_order(self.trials["target"].unique())), *listed]

    def each_beside_people(self) -> Iterator[pl.DataFrame]:
        """People's trials with each machine's in turn. All at once would take much memory."""
        for machine in self.machines:
            yield self.core.filter(SIDE.is_in([HUMANS, machine]))

    def ordered(self, table: pl.DataFrame, side: str = "side") -> pl.DataFrame:
        """Rows by condition and level as far as it has them, then by listener."""
        keys = {"condition": self.conditions, "level": None, side: list(self.looks)}
        ranks = [
            pl.col(name) if order is None else pl.col(name).cast(pl.Enum(order))
            for name, order in keys.items()
            if name in table.columns
        ]
        return table.sort(ranks, nulls_last=True, maintain_order=True)

    def info(self, condition: str) -> ConditionInfo:
        """What is known of a condition."""
        return self.context.conditions.get(condition, ConditionInfo(""))

    def unit(self, condition: str) -> str:
        """The unit of a ladder, ready to follow a number."""
        unit = self.info(condition).unit
        return SPACE + unit if unit else ""

    def ladder(self, condition: str) -> str:
        """A ladder inside a sentence."""
        return (
            f"the ladder “{condition}”"
            if self.context.stimulus or len(self.conditions) > 1
            else "the ladder"
        )

    def level(self, place: Place) -> str:
        """Such as "−6 dB". Empty off a ladder."""
        condition, level = place
        if level is None:
            return "quiet" if condition in self.ladders else ""
        return exact(level) + self.unit(condition)

    def place(self, place: Place) -> str:
        """Such as "noise, −6 dB"."""
        if level := self.level(place):
            return f"{place[0]}, {level}" if len(self.conditions) > 1 else level
        return place[0]

    def where(self, place: Place) -> str:
        """The end of a clause that says in which condition, unless that goes without saying."""
        if self.places == [(CLEAN, None)]:
            return ""
        condition, level = place
        inside = f" in the condition “{condition}”" * (len(self.conditions) > 1 or not self.ladders)
        if level is None:
            return inside + " in quiet" * (condition in self.ladders)
        return f"{inside} at {self.info(condition).parameter or 'level'} {self.level(place)}"

    def place_columns(self) -> list[Column]:
        """A column that names the condition and level, unless there is only one."""

        def cell(row: Row) -> str:
            return self.place(place_of(row)) if row["condition"] else "any"

        heading = "Level" if len(self.conditions) == 1 else "Condition"
        return [Column(heading, cell, numeric=False)] * (len(self.places) > 1)

    def condition_columns(self) -> list[Column]:
        """A column that names the condition, unless there is only one."""
        return [text_column("Condition", "condition")] * (len(self.conditions) > 1)
