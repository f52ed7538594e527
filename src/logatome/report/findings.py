"""The findings of a study: the few estimates that answer its question, before they are worded.

A finding is about a whole condition, and never about one level of a ladder. It is in the ladder's
unit where the curves give that, and otherwise in percentage points over all the levels heard.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import polars as pl

from logatome.analysis.accuracy import accuracy
from logatome.analysis.contrasts import POINTS
from logatome.analysis.curves.distance import distance_and_p
from logatome.analysis.curves.fitting import Cost, costs_by
from logatome.analysis.curves.gaps import Gap, gaps_on
from logatome.analysis.estimate import Estimate
from logatome.analysis.gaps import accuracy_gap, machine_differences
from logatome.analysis.groups import SIDE
from logatome.analysis.multiple import with_holm
from logatome.analysis.rhyme import corrected_accuracy
from logatome.report.blocks import Row
from logatome.report.data import ReportData
from logatome.report.wording import sure_sign
from logatome.trials import HUMANS

_MAX_TO_PAIR = 5
"""With more sides than this, even a full report compares each only with the first."""
_MAX_GROUPS = 6


@dataclass(frozen=True)
class Finding:
    """One side's score in one condition, or a difference between two scores."""

    side: str
    condition: str
    estimate: Estimate
    in_points: bool
    """True for per cent and percentage points, and False for the unit of the ladder."""
    trials: int
    """How many trials it rests on. For a difference, those of the side that has fewer."""
    levels: tuple[float | None, ...] = ()
    """For a finding in points, the levels over which it is pooled."""
    p_holm: float | None = None
    """For a difference that was one of several tested, its corrected p-value."""
    group: str | None = None
    """The value of an attribute, if it is about those trials alone."""
    agreement: str | None = None
    """For a machine's benefit, how it compares with that of people."""

    @property
    def leaves_out_zero(self) -> bool:
        """Whether its interval lies wholly on one side of zero."""
        return bool(sure_sign(self.estimate))

    @property
    def is_sure(self) -> bool:
        """Whether a difference is more than chance would explain."""
        return self.leaves_out_zero and (self.p_holm or 0) < 0.05


class Findings:
    """The estimates that answer the three questions, each computed when it is first needed.

    Differences have the signs of their tables: a gap is positive where the `reference` did better,
    an error where people did better than predicted, and a benefit where the condition is easier.
    """

    def __init__(self, data: ReportData) -> None:
        self.data = data
        self.reference = next(iter([HUMANS] if data.has_people else data.machines), None)
        """The side from which gaps are measured: people, or else the first recogniser."""

    @cached_property
    def scores(self) -> list[Finding]:
        """Each side's threshold in each condition, or its accuracy where it has none. In a rhyme
        test the accuracy is corrected for guessing."""
        data, found, rest = self.data, {}, self.data.core
        for name, curves in data.curves.items():
            for side, curve in curves.items():
                threshold = data.if_informative(curve.threshold, name)
                found[side, name] = Finding(side, name, threshold, False, curve.trials)
            if reached := [s for s in curves if found[s, name].estimate.value is not None]:
                rest = rest.remove(SIDE.is_in(reached), condition=name)
        score = corrected_accuracy if data.is_rhyme_test else accuracy
        for row in score(rest, "condition").to_dicts() if len(rest) else ():
            value = _in_points(row, "corrected" if data.is_rhyme_test else "accuracy")
            key = row["side"], row["condition"]
            found[key] = Finding(*key, value, True, row["trials"], self._levels(*key))
        return [found[s, c] for s in data.styles for c in data.conditions if (s, c) in found]

    @cached_property
    def gaps(self) -> list[Finding]:
        """The gap from the `reference` to each other recogniser, in each condition."""
        return self._distances(self.data.machines)

    @cached_property
    def errors(self) -> list[Finding]:
        """The error of each prediction, in each condition that people heard."""
        return self._distances(self.data.predictors) if self.data.has_people else []

    @cached_property
    def benefits(self) -> list[Finding]:
        """Each side's benefit of each condition over the baseline. A ladder against a condition
        without levels has one for each level, and so no finding."""
        if (table := self.data.contrasts) is None:
            return []
        whole = table.filter(
            pl.col("listener").is_in(list(self.data.styles)),
            (pl.col("unit") != POINTS) | (pl.len().over("condition", "listener") == 1),
            pl.any_horizontal(pl.col("benefit", "above", "below").is_not_null()),
        )
        return [
            Finding(
                row["listener"],
                row["condition"],
                Estimate(
                    row["benefit"],
                    row["ci_low"],
                    row["ci_high"],
                    above=row["above"],
                    below=row["below"],
                    reason=row["note"] or "",
                ),
                row["unit"] == POINTS,
                min(row["trials"], row["baseline_trials"]),
                () if row["level"] is None else (row["level"],),
                row["p_holm"],
                agreement=row["agreement"],
            )
            for row in whole.to_dicts()
        ]

    @cached_property
    def costs(self) -> dict[str, list[Cost]]:
        """For each attribute with a few values that the user asked to have compared, the curves of
        its values and their distances from that of the first."""
        data, found = self.data, {}
        for name in data.context.compare if data.curves else ():
            values = data.all_trials[name].drop_nulls().unique(maintain_order=True)
            if 1 < len(values) <= _MAX_GROUPS:
                costs = costs_by(
                    data.all_trials,
                    name,
                    reference=values[0],
                    higher_is_easier=data.directions,
                    criterion=data.context.criterion,
                )
                costs = [
                    replace(cost, cost=data.if_informative(cost.cost, cost.curve.condition))
                    for cost in costs
                ]
                found[name] = sorted(costs, key=lambda cost: cost.curve.group != values[0])
        return found

    def of_groups(self, attribute: str) -> tuple[list[Finding], list[Finding]]:
        """The threshold of each value of an attribute in `costs`, and for all but the first its
        distance from the first. They are of the main ladder and its first side."""
        name = next(name for name in self.data.ranked_conditions if name in self.data.curves)
        side = next(iter(self.data.curves[name]))
        thresholds: list[Finding] = []
        distances = []
        for cost in self.costs[attribute]:
            if ((curve := cost.curve).listener, curve.condition) != (side, name):
                continue
            threshold = self.data.if_informative(curve.threshold, name)
            own = Finding(side, name, threshold, False, curve.trials, group=curve.group)
            if thresholds:
                trials = min(own.trials, thresholds[0].trials)
                distances.append((replace(own, estimate=cost.cost, trials=trials), cost.p))
            thresholds.append(own)
        return thresholds, _with_holm(distances)

    @cached_property
    def ladder_gaps(self) -> list[Gap]:
        """The gaps along each ladder from the first side to the others, and in a full report
        between every two if they are few. A predictor is set only against people."""
        data, pairs = self.data, []
        for curves in data.curves.values():
            sides = [side for side in curves if side not in data.predictors]
            every_two = list(combinations(sides, 2))
            has_room = data.context.full_report and len(sides) <= _MAX_TO_PAIR
            pairs += every_two if has_room else every_two[: len(sides) - 1]
            pairs += [(HUMANS, side) for side in data.predictors if {HUMANS, side} <= set(curves)]
        if not pairs:
            return []
        gaps = gaps_on(data.split.values(), list(dict.fromkeys(pairs)))
        kept = [g for g in gaps if {g.first, g.second} <= set(data.curves.get(g.condition, ()))]
        return sorted(map(self._as_shown, kept), key=lambda g: data.conditions.index(g.condition))

    def _as_shown(self, gap: Gap) -> Gap:
        """A gap without figures that say nothing. If people and a predictor heard the same
        recordings, its error is the plain difference of the two thresholds on the page."""
        data, at_threshold, p = self.data, gap.at_threshold, gap.p
        first, second = (data.curves[gap.condition][side] for side in (gap.first, gap.second))
        shared = [curve.trials for curve in gap.curves or ()]
        if gap.second in data.predictors and shared == [first.trials, second.trials]:
            at_threshold, p = distance_and_p(first, second)
        return replace(
            gap,
            at_threshold=data.if_informative(at_threshold, gap.condition),
            epsi=data.if_informative(gap.epsi, gap.condition),
            p=p,
        )

    @cached_property
    def accuracy_gaps(self) -> pl.DataFrame | None:
        """People's accuracy minus each machine's in each condition, over the stimuli that both
        heard at all levels. Holm's correction takes recognisers and predictors apart."""
        data, tables = self.data, []
        heard = set(data.summary["side"])
        for machines in (data.machines, data.predictors) if HUMANS in heard else ():
            each = data.each_beside_people([side for side in machines if side in heard])
            if found := [accuracy_gap(trials, "condition") for trials in each]:
                tables.append(with_holm(pl.concat(found)))
        return data.ordered(pl.concat(tables), "machine") if tables else None

    @cached_property
    def machine_differences(self) -> pl.DataFrame | None:
        """The difference in accuracy between every two recognisers, in each condition."""
        data = self.data
        if len(set(data.summary["side"]) & set(data.machines)) < 2:
            return None
        in_order = pl.concat(data.core.filter(SIDE.eq(side)) for side in data.machines)
        return data.ordered(machine_differences(in_order, "condition"), "first")

    def _distances(self, sides: list[str]) -> list[Finding]:
        """How far each of these sides is from the `reference`, in each condition: between their
        thresholds where both have one, and else in accuracy."""
        found = {(f.side, f.condition): f for f in self._distances_in_points()}
        on_ladders = _with_holm(
            (
                Finding(
                    g.second, g.condition, g.at_threshold, False, min(c.trials for c in g.curves)
                ),
                g.p,
            )
            for g in self.ladder_gaps
            if g.first == self.reference and g.second in sides and g.curves
        )
        for finding in on_ladders:
            key = finding.side, finding.condition
            if finding.estimate.value is not None or key not in found:
                found[key] = finding
        return [found[s, c] for s in sides for c in self.data.conditions if (s, c) in found]

    def _distances_in_points(self) -> Iterator[Finding]:
        if self.reference == HUMANS and self.accuracy_gaps is not None:
            trials = pl.min_horizontal("human_trials", "machine_trials")
            table = self.accuracy_gaps.with_columns(trials=trials)
        elif self.reference != HUMANS and self.machine_differences is not None:
            table = self.machine_differences.filter(first=self.reference).rename(
                {"second": "machine", "difference": "gap", "stimuli": "trials"}
            )
        else:
            return
        for row in table.drop_nulls("gap").to_dicts():
            side, name, gap = row["machine"], row["condition"], _in_points(row, "gap")
            theirs = self._levels(str(self.reference), name)
            levels = tuple(level for level in self._levels(side, name) if level in theirs)
            yield Finding(side, name, gap, True, row["trials"], levels, row["p_holm"])

    def _levels(self, side: str, condition: str) -> tuple[float | None, ...]:
        return tuple(self.data.summary.filter(side=side, condition=condition)["level"])


def _with_holm(tested: Iterable[tuple[Finding, float | None]]) -> list[Finding]:
    """One family of differences, each given with its p-value, with Holm's correction of those."""
    pairs = list(tested)
    table = with_holm(pl.DataFrame({"p": [p for _, p in pairs]}, {"p": pl.Float64}))
    return [replace(f, p_holm=p) for (f, _), p in zip(pairs, table["p_holm"], strict=True)]


def _in_points(row: Row, name: str) -> Estimate:
    """The share in the column `name` of a table, and its interval, in percentage points."""
    value, low, high = (
        None if row[column] is None else 100 * row[column] for column in (name, "ci_low", "ci_high")
    )
    return Estimate(value, low, high, reason=row.get("undefined") or "")
