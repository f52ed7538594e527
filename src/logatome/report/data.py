"""The trials of a report, with the names and the results that several sections share."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from logatome.analysis.accuracy import summarise
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.distance import if_informative
from logatome.analysis.curves.fitting import curves_on
from logatome.analysis.curves.rows import MAX_LEVELS, ConditionTrials, split_ladders
from logatome.analysis.estimate import Estimate
from logatome.analysis.groups import CORE, IS_HUMAN, SIDE, distinct, predictors, sides
from logatome.analysis.phonetics import phonetic_order
from logatome.analysis.pools import is_rhyme_test, pool_of
from logatome.analysis.tracks import on_track, prepared
from logatome.errors import some_of
from logatome.report.blocks import Column, Row
from logatome.report.context import ConditionInfo, Context
from logatome.report.listing import PageSounds, TrialLists
from logatome.report.naming import Labels
from logatome.report.wording import SPACE, exact, per_cent, text_column
from logatome.trials import CLEAN, HUMANS, LEFT_OUT, WRONG, coded, without_left_out

Place = tuple[str, float | None]
"""A condition and a level."""

PLACE = ("condition", "level")


def at(place: Place) -> pl.Expr:
    """An expression that selects the rows of this condition and level."""
    return pl.col("condition").eq(place[0]) & pl.col("level").eq_missing(place[1])


def place_of(row: Row) -> Place:
    """The condition and level of a row."""
    return row["condition"], row["level"]


def _is_unlisted(heard: pl.DataFrame) -> pl.Series:
    """Whether each trial has a level that no table lists: in its condition, its `side` was
    `tracked` or heard too many levels."""
    cannot_list = pl.col("tracked").any() | (pl.col("level").unique().count() > MAX_LEVELS)
    if not heard.select(cannot_list).item():
        return pl.repeat(False, len(heard), eager=True)
    has_level = pl.col("level").is_not_null()
    return heard.select(has_level & cannot_list.over("condition", "side")).to_series()


class ReportData(Labels):
    """The trials of a report, with the results and wordings that several of its sections share.

    A place is a condition at one level, and a side is one machine or all people pooled.
    """

    def __init__(self, trials: pl.DataFrame, context: Context) -> None:
        trials = coded(trials)
        self.left_out = trials.filter(LEFT_OUT)
        """The trials of faulty recordings and of excluded listeners, which nothing else holds."""
        trials = without_left_out(trials)
        super().__init__(sides(trials), context, predictors=predictors(trials))
        self.all_trials = prepared(trials)
        """All trials that count, those of adaptive tracks included."""
        heard = self.all_trials.select(
            "condition", SIDE, "level", tracked=on_track(self.all_trials)
        )
        self.tracked = set(heard.filter("tracked").select("condition", "side").unique().rows())
        """Each condition and side whose levels followed the answers."""
        is_unlisted = _is_unlisted(heard)
        self.unlisted_trials = self.all_trials.filter(is_unlisted)
        """The trials of tracks, and of sides that heard too many levels to list."""
        self.trials = self.all_trials.remove(is_unlisted) if is_unlisted.any() else self.all_trials
        """The others: those at fixed levels, of which accuracy says something."""
        self.core = self.trials.select(CORE)
        """`trials` with only the columns that most analyses read."""
        self.sounds = PageSounds(context)
        self.lists = TrialLists(self, self.sounds)

    @cached_property
    def conditions(self) -> list[str]:
        """The names of the conditions that have trials, in the study's order."""
        found = distinct(self.all_trials, "condition")
        return [name for name in dict.fromkeys([*self.context.conditions, *found]) if name in found]

    @cached_property
    def places(self) -> list[Place]:
        """Each condition and level that was heard at fixed levels, each ladder rising with quiet
        last."""
        found = self.trials.group_by(PLACE).agg().rows()
        return sorted(found, key=lambda p: (self.conditions.index(p[0]), p[1] is None, p[1]))

    @cached_property
    def ladders(self) -> list[str]:
        """The conditions that have levels."""
        found = set(self.all_trials.group_by(PLACE).agg().drop_nulls()["condition"])
        return [name for name in self.conditions if name in found]

    @cached_property
    def tracks(self) -> list[str]:
        """The conditions in which someone followed adaptive tracks."""
        return [name for name in self.conditions if name in dict(self.tracked)]

    @cached_property
    def unlisted(self) -> list[str]:
        """The conditions whose levels cannot be listed one by one: on tracks, or with too many
        levels."""
        return [name for name in self.conditions if name in self.unlisted_trials["condition"]]

    @cached_property
    def without_responses(self) -> list[str]:
        """The sides whose trials say only whether each answer was right, and not what it was."""
        return sides(self.all_trials.filter(response=WRONG))

    @cached_property
    def split(self) -> dict[str, ConditionTrials]:
        """The trials of each condition, in the form to which curves are fitted."""
        return split_ladders(self.all_trials, self.directions, criterion=self.context.criterion)

    @cached_property
    def fitted(self) -> list[Curve]:
        """The curve of each side and of each person, on every ladder."""
        return curves_on(self.split, each_person=True) if self.ladders else []

    @cached_property
    def curves(self) -> dict[str, dict[str, Curve]]:
        """The fitted curves by ladder and then by side. Ladders that people heard come first."""
        found = {(c.condition, c.listener): c for c in self.fitted if c.fit is not None}
        return {
            name: each
            for name in sorted(self.ladders, key=lambda name: (name, HUMANS) not in found)
            if (each := {side: found[name, side] for side in self.styles if (name, side) in found})
        }

    def own_curves(self, condition: str) -> list[Curve]:
        """The curve of each named person on a ladder."""
        return [
            c for c in self.fitted if c.condition == condition and c.listener not in self.styles
        ]

    @property
    def baseline(self) -> str:
        """The condition with which the others are compared."""
        return self.context.baseline or self.conditions[0]

    @cached_property
    def contrasts(self) -> pl.DataFrame | None:
        """The benefit of each condition over the baseline. None with only one condition."""
        if len(self.conditions) < 2:
            return None
        return self.context.contrasts(self.all_trials, self.baseline)

    @cached_property
    def directions(self) -> dict[str, bool | None]:
        """For each condition, whether a higher level is easier; None where the study does not
        say."""
        return {name: info.higher_is_easier for name, info in self.context.conditions.items()}

    @cached_property
    def clean(self) -> str:
        """The name of the condition that leaves the recordings as they are."""
        return next((n for n, info in self.context.conditions.items() if info.is_clean), CLEAN)

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The accuracy of each `side` in each condition at each fixed level."""
        return self.ordered(summarise(self.core).rename({"listener": "side"}))

    @cached_property
    def heard(self) -> dict[tuple[str, str], int]:
        """The number of trials of each side in each condition that it heard."""
        counts = self.all_trials.group_by(SIDE, "condition").agg(pl.sum("count"))
        return {(side, name): count for side, name, count in counts.rows()}

    @cached_property
    def ranked_conditions(self) -> list[str]:
        """The conditions in the order in which the report takes them up, the main one first.

        In order of importance: the first side, which is people if there are any, heard it most
        often, within a factor of two; most sides heard it; it has curves; it comes early.
        """
        counts = {n: self.heard.get((next(iter(self.styles)), n), 0) for n in self.conditions}

        def rank(name: str) -> tuple[float, ...]:
            sides = sum((side, name) in self.heard for side in self.styles)
            halvings = ((max(counts.values()) - 1) // max(counts[name], 1) // 2).bit_length()
            return not counts[name], halvings, -sides, name not in self.curves

        return sorted(self.conditions, key=rank)

    @cached_property
    def ranked_machines(self) -> list[str]:
        """The recognisers from the most accurate down, over all conditions and levels. Those that
        lack some come after those that have all."""
        means = self.summary.group_by("side").agg(-pl.len().cast(pl.Int64), -pl.mean("accuracy"))
        ranks = {side: rank for side, *rank in means.rows()}
        return sorted(self.machines, key=lambda side: ranks.get(side, [0, 0]))

    @cached_property
    def people_count(self) -> int | None:
        """How many people listened. None if some answers name nobody."""
        names = self.all_trials.select("kind", "listener").filter(IS_HUMAN)["listener"]
        return None if names.has_nulls() else names.n_unique()

    @cached_property
    def is_rhyme_test(self) -> bool:
        """Whether the trials are those of a rhyme test, at fixed levels."""
        return bool(self.places) and is_rhyme_test(self.all_trials)

    def if_informative(self, figure: Estimate, ladder: str) -> Estimate:
        """A level or a distance along this ladder, or undefined if its interval says nothing."""
        return if_informative(figure, self.curves.get(ladder, {}).values())

    @cached_property
    def pool(self) -> pl.Expr:
        """For each trial, the name of its pool: the closed sets that share a confusion matrix."""
        return pool_of(self.all_trials)

    @cached_property
    def phone_order(self) -> list[str]:
        """The order of phones in matrices: as in an imported matrix, or else similar consonants
        together and the rest as in the word list."""
        listed = [word.target or word.id for word in self.context.words.values()]
        return [
            *(self.context.order or phonetic_order(self.all_trials["target"].unique())),
            *listed,
        ]

    def each_beside_people(self, machines: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield the trials of people and one machine, for each machine in turn, to save memory."""
        for machine in machines:
            yield self.core.filter(SIDE.is_in([HUMANS, machine]))

    def ordered(self, table: pl.DataFrame, side: str = "side") -> pl.DataFrame:
        """Sort a table by condition and level, as far as it has them, and then by listener."""
        keys = {"condition": self.conditions, "level": None, side: list(self.styles)}
        ranks = [
            pl.col(name) if order is None else pl.col(name).cast(pl.Enum(order))
            for name, order in keys.items()
            if name in table.columns
        ]
        return table.sort(ranks, nulls_last=True, maintain_order=True)

    def info(self, condition: str) -> ConditionInfo:
        """The description of a condition, which is empty if the study gives none."""
        return self.context.conditions.get(condition, ConditionInfo(""))

    def unit(self, condition: str) -> str:
        """The unit of a ladder, ready to follow a number."""
        unit = self.info(condition).unit
        return SPACE + unit if unit else ""

    def ladder(self, condition: str) -> str:
        """How a sentence refers to a ladder: by its name, unless it is a table's only condition."""
        return (
            f"the ladder “{condition}”"
            if self.context.stimulus or len(self.conditions) > 1
            else "the ladder"
        )

    def level(self, place: Place) -> str:
        """A level with its unit, such as "−6 dB". Empty for a condition without levels."""
        condition, level = place
        if level is None:
            return "quiet" if condition in self.ladders else ""
        return exact(level) + self.unit(condition)

    def place(self, place: Place) -> str:
        """A condition and level as a label, such as "noise, −6 dB"."""
        if level := self.level(place):
            return f"{place[0]}, {level}" if len(self.conditions) > 1 else level
        return place[0]

    def where(self, place: Place) -> str:
        """Words such as " in the condition “noise” at SNR −6 dB", with which to end a sentence.
        Empty if the study has only clean speech."""
        if self.conditions == [CLEAN] and not self.ladders:
            return ""
        condition, level = place
        inside = (
            f" in the condition “{condition}”"
            if len(self.conditions) > 1 or not self.ladders
            else ""
        )
        if level is None:
            return inside + (" in quiet" if condition in self.ladders else "")
        return f"{inside} at {self.info(condition).parameter or 'level'} {self.level(place)}"

    def in_condition(self, condition: str) -> str:
        """Words such as " in “noise”", or nothing if the study has no other condition."""
        return f" in “{condition}”" if len(self.conditions) > 1 else ""

    def place_columns(self) -> list[Column]:
        """A column that names the condition and level, unless there is only one."""

        def cell(row: Row) -> str:
            return self.place(place_of(row)) if row["condition"] else "any"

        heading = "Level" if len(self.conditions) == 1 else "Condition"
        return (
            [Column(heading, cell, numeric=False)]
            if len(self.places) > 1 or bool(self.unlisted)
            else []
        )

    def condition_columns(self) -> list[Column]:
        """A column that names the condition, unless there is only one."""
        return [text_column("Condition", "condition")] if len(self.conditions) > 1 else []

    def criterion_in_words(self) -> str:
        """The accuracy at the thresholds, such as "53.1 %, halfway from guessing to 100 %"."""
        curves = (curve for each in self.curves.values() for curve in each.values())
        criteria = dict.fromkeys(per_cent(curve.criterion) for curve in curves)
        if self.context.criterion is not None:
            return some_of(criteria)
        halfway = "halfway from guessing to 100 %"
        return f"{min(criteria)}, {halfway}" if len(criteria) == 1 else halfway

    def ladder_columns(self, table: pl.DataFrame) -> tuple[list[Column], str]:
        """A column that names the ladders if they are several, and the unit if they share one."""
        ladders = table["condition"].unique()
        units = {self.info(name).unit for name in ladders}
        shared = f" ({min(units)})" if len(units) == 1 and all(units) else ""

        def named(name: str) -> str:
            return name + (f" ({unit})" if (unit := self.info(name).unit) and not shared else "")

        return ([text_column("Ladder", "condition", named)] if len(ladders) > 1 else []), shared
