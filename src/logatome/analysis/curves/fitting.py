"""The curves of a trial table: of each listener, and of each value of an attribute."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logatome.analysis.curves.curve import Curve, Request, distance, fit_all
from logatome.analysis.curves.reading import Reading
from logatome.analysis.curves.rows import UNKNOWN, Directions, require, split_ladders


def fit_curves(
    trials: pl.DataFrame, *, higher_is_easier: Directions = None, each_person: bool = False
) -> list[Curve]:
    """A curve for `humans` and each machine on every ladder, and if asked for each person.

    A ladder is a condition with at least two levels. Trials with a null level are quiet: they
    count towards the ceiling.
    """
    return fit_all(
        [
            (ladder, listener, None, rows)
            for ladder in split_ladders(trials, higher_is_easier).values()
            if ladder.has_levels
            for listener in dict.fromkeys([*ladder.pooled, *(ladder.people if each_person else ())])
            if (rows := ladder.heard_by(listener))
        ]
    )


@dataclass(frozen=True)
class Cost:
    """The curve of one value of an attribute, `curve.group`, and what that value costs."""

    curve: Curve
    cost: Reading
    """How much easier a level it needs at the threshold than the reference does."""


def costs_by(
    trials: pl.DataFrame,
    attribute: str,
    *,
    reference: str | None = None,
    higher_is_easier: Directions = None,
) -> list[Cost]:
    """For `humans` and each machine on every ladder, a curve for each value of a column.

    Each is compared with the value `reference`, or else with all the other values together.
    Trials whose value is null are in neither.
    """
    requests: list[Request] = []
    pairs: list[tuple[int, int | None]] = []
    for ladder in split_ladders(trials, higher_is_easier, by=attribute).values():
        if reference is not None:
            require(reference, list(ladder.groups), attribute)
        for listener, heard in ladder.pooled.items() if ladder.has_levels else ():
            rows = heard[heard.group != UNKNOWN]
            codes = {ladder.groups[code]: code for code in np.unique(rows.group)}
            places = {group: len(requests) + i for i, group in enumerate(codes)}
            requests += [(ladder, listener, g, rows[rows.group == c]) for g, c in codes.items()]
            for group, code in codes.items():
                others = [g for g in codes if g != group and reference in (None, g)]
                if len(others) > 1:
                    pairs.append((places[group], len(requests)))
                    requests.append((ladder, listener, None, rows[rows.group != code]))
                else:
                    pairs.append((places[group], places[others[0]] if others else None))
    curves = fit_all(requests)

    def cost(curve: Curve, other: int | None) -> Reading:
        if other is not None:
            return distance(curves[other], curve)
        if curve.group == reference:
            return Reading(0.0, note="this is the reference")
        return Reading(note=f"{curve.listener} heard no {attribute} to compare it with")

    return [Cost(curves[own], cost(curves[own], other)) for own, other in pairs]
