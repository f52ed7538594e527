"""The rule of an adaptive track: Kaernbach's (1991) weighted up-down, with a step that shrinks.

A track has a position on its condition's ladder, counted in levels from the easiest, and each trial
is played at the level nearest to that. So the rule is the same for any unit, spacing and direction.
With the criterion p, a right answer moves the position (1 - p) steps towards the hard end, and a
wrong one p steps back. The moves cancel where the listener has the accuracy p.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

_AT_A_LIMIT = 1 / 3
"""A track has run into a limit if this part of its second half was played there."""

_FEWEST_REVERSALS = 4
"""By default the step reaches its final size at this reversal."""

_DRIFT_STEPS = 2
"""A track is still on its way if the two halves of the trials that give its threshold lie more than
this many final steps apart."""


class Outcome(NamedTuple):
    """How a trial of a track was answered."""

    credit: float
    """1 if right, 0 if wrong, and `chance` for a rejection, as in the analysis."""
    chance: float
    """1 / the number of words on offer."""


@dataclass(frozen=True)
class Course:
    """The levels of a track so far, and how often it has changed direction."""

    levels: list[float]
    """The level of each answered trial, and last that of the next trial."""
    reversals: int


@dataclass(frozen=True)
class Staircase:
    """The rule of one condition's tracks. A listening plan stores it, constants included."""

    levels: Sequence[float]
    """The levels that a track may take, the easiest first."""
    start: float
    """The level of the first trial."""
    criterion: float | None = None
    """The accuracy at which it aims; None for halfway from chance to 100 %."""
    unit: str = ""
    """That of the levels, such as "dB SNR"."""
    first_step: float = 1 / 3
    """A move up and a move down together, as a part of the whole ladder."""
    last_step: float = 1 / 10
    shrinking: float = 0.7
    """The factor by which the step shrinks at each reversal, until it is `last_step`."""

    def aim(self, chance: float) -> float:
        """The accuracy at which the track aims, on a trial with this chance of a right guess."""
        return self.criterion or (1 + chance) / 2

    def course(self, outcomes: Sequence[Outcome]) -> Course:
        """Follow a track through its answers so far. Nothing else decides its next level."""
        hardest = len(self.levels) - 1
        position, levels = float(self.levels.index(self.start)), [self.start]
        reversals, last_move = 0, 0.0
        for credit, chance in outcomes:
            move = credit - self.aim(chance)
            reversals += move * last_move < 0
            step = hardest * max(self.first_step * self.shrinking**reversals, self.last_step)
            position, last_move = min(max(position + step * move, 0), hardest), move
            levels.append(self.levels[math.floor(position + 0.5)])
        return Course(levels, reversals)

    def threshold(self, outcomes: Sequence[Outcome]) -> float:
        """The track's own estimate: its mean level after the first quarter of its trials."""
        return fmean(self.course(outcomes).levels[len(outcomes) // 4 :])

    def fault(self, outcomes: Sequence[Outcome]) -> Literal["limit", "unsettled"] | None:
        """Why a finished track's threshold cannot be trusted, or None if it can."""
        course = self.course(outcomes)
        late = course.levels[len(outcomes) // 2 :]
        if max(map(late.count, (self.levels[0], self.levels[-1]))) >= _AT_A_LIMIT * len(late):
            return "limit"
        if course.reversals < _FEWEST_REVERSALS:
            return "unsettled"
        kept = [self.levels.index(level) for level in course.levels[len(outcomes) // 4 :]]
        drift = abs(fmean(kept[: len(kept) // 2]) - fmean(kept[len(kept) // 2 :]))
        final_step = self.last_step * (len(self.levels) - 1)
        return "unsettled" if drift > _DRIFT_STEPS * final_step else None
