"""The levels that adaptive tracks may take: those of their condition's ladder, within limits.

Machines hear every level of a ladder, and no stimulus on it clips. Both then hold for all that a
track can play. A ladder of SNRs that is too short or coarse for tracks is completed, for all
listeners alike.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from pydantic import ValidationError

from logatome.design.settings import Design
from logatome.design.staircase import Staircase
from logatome.errors import LogatomeError, counted, did_you_mean
from logatome.stimuli.conditions import Condition
from logatome.stimuli.noise import Noise
from logatome.stimuli.protocol import Step, in_words

T = TypeVar("T")
Ladders = Mapping[str, Sequence[float | None]]
"""The levels of each condition that people hear, the easiest first."""

_SHORTEST_DB = 30
"""Without `track_limits`, a ladder of SNRs is continued at both ends until it spans this."""

_FINEST_DB, _COARSEST_DB = 2, 4
"""The spacing of the levels that are added to a ladder of SNRs."""


def _of(setting: dict[str, T] | T | None, condition: str) -> T | None:
    """A condition's value of a setting that is given once for all, or for each by name."""
    return setting.get(condition) if isinstance(setting, dict) else setting


def with_room_for_tracks(
    conditions: Mapping[str, Condition], design: Design | None
) -> dict[str, Condition]:
    """The conditions, with each ladder of SNRs on which tracks run made long and fine enough."""
    completed = dict(conditions)
    if design and design.track_length:
        for name in filter(conditions.__contains__, design.conditions or conditions):
            limits = _of(design.track_limits, name)
            steps = tuple(_completed(step, limits, name) for step in conditions[name].steps)
            completed[name] = replace(conditions[name], steps=steps)
    return completed


def _completed(step: Step, limits: tuple[float, float] | None, condition: str) -> Step:
    """A `noise` step with its ladder of SNRs filled in and continued. Any other is unchanged."""
    if not (isinstance(step, Noise) and (given := step.lists().get("snr_db"))):
        return step
    levels = _filled(sorted(given))
    widest = max((high - low for low, high in pairwise(levels)), default=_COARSEST_DB)
    spacing = max(widest, _FINEST_DB)
    if limits is None:
        beyond = spacing * math.ceil(max(_SHORTEST_DB - levels[-1] + levels[0], 0) / 2 / spacing)
        limits = levels[0] - beyond, levels[-1] + beyond
    if (levels := _filled(sorted({*given, *limits}), spacing)) == sorted(given):
        return step
    try:
        return Noise.model_validate(step.model_dump(exclude_unset=True) | {"snr_db": levels})
    except ValidationError as error:
        raise LogatomeError(
            f'The ladder of "{condition}" cannot be continued from {levels[0]:g} to {levels[-1]:g} '
            f"dB for adaptive tracks: {error.errors()[0]['ctx']['error']} Narrow it with "
            "listening.track_limits."
        ) from None


def _filled(levels: Sequence[float], spacing: float = _COARSEST_DB) -> list[float]:
    """Rising levels, with whole numbers spread evenly over each gap wider than `spacing`."""
    filled = set(levels)
    for low, high in pairwise(levels):
        parts = math.ceil(round((high - low) / spacing, 9))
        filled |= {round(low + (high - low) * part / parts) for part in range(1, parts)}
    return sorted({round(float(level), 9) for level in filled})


def staircases(
    design: Design, ladders: Ladders, criterion: float | None = None
) -> dict[str, Staircase]:
    """The rule of each condition whose levels follow the answers. In an adaptive test, that is each
    one with a ladder."""
    if not design.track_length:
        return {}
    numbers = {name: [x for x in levels if x is not None] for name, levels in ladders.items()}
    if not (tracked := [name for name, levels in numbers.items() if len(levels) > 1]):
        raise LogatomeError(
            'listening: procedure = "adaptive" needs a condition with a ladder, on which the '
            "tracks move, such as snr_db = [-18, -12, -6, 0, 6]."
        )
    for setting in ("track_start", "track_limits"):
        given = getattr(design, setting)
        for name in given if isinstance(given, dict) else ():
            if name not in tracked:
                raise LogatomeError(
                    f'listening.{setting}: people hear no ladder called "{name}".'
                    + did_you_mean(name, tracked)
                )
    return {name: _staircase(design, name, numbers[name], criterion) for name in tracked}


def _staircase(
    design: Design, name: str, ladder: Sequence[float], criterion: float | None
) -> Staircase:
    limits = _of(design.track_limits, name)
    low, high = min(limits or ladder), max(limits or ladder)
    levels = [level for level in ladder if low <= level <= high]
    if len(levels) < 2 or low < min(ladder) or high > max(ladder):
        raise LogatomeError(
            f'listening.track_limits: {low:g} to {high:g} does not suit "{name}", whose levels are '
            f"{in_words(tuple(sorted(ladder)))}. The limits must lie within a ladder and hold at "
            "least two of its levels. Change them, or add levels."
        )
    if (start := _of(design.track_start, name)) is None:
        return Staircase(levels, levels[0], criterion)
    if not low <= start <= high:
        raise LogatomeError(
            f'listening.track_start: {start:g} lies outside the limits of "{name}", which are '
            f"{low:g} and {high:g}."
        )
    return Staircase(levels, min(levels, key=lambda level: abs(level - start)), criterion)


def describe_tracks(design: Design, rules: Mapping[str, Staircase]) -> Iterator[str]:
    """Two sentences on the tracks of each condition: their number, length, aim, start, limits and
    steps."""
    for name, rule in rules.items():
        each = " in each session" if design.sessions > 1 or design.repeat_sessions else ""
        aim = f"{100 * rule.criterion:g} %" if rule.criterion else "halfway from chance to 100 %"
        low, high = min(rule.levels), max(rule.levels)
        span, unit = (high - low, "dB") if "dB" in rule.unit else (len(rule.levels) - 1, "levels")
        yield (
            f"In “{name}”: {counted(design.tracks, 'track')} of {design.track_trials} trials for a "
            f"listener{each}, aimed at {aim} correct, on {len(rule.levels)} levels from {low:g} to "
            f"{f'{high:g} {rule.unit}'.strip()}, starting at {rule.start:g}. A step up and a step "
            f"down together shrink from about {span * rule.first_step:.2g} to "
            f"{span * rule.last_step:.2g} {unit}."
        )
