"""What the steps for the user's own processing share."""

from typing import Annotated, ClassVar

from pydantic import Field

from logatome.stimuli.step import (
    Ladder,
    Numbers,
    Step,
    in_words,
    within,
)


class OwnStep(Step):
    """A step whose ladder the user names."""

    level: Annotated[Numbers | None, within(-1e9, 1e9)] = None
    """A number of your own, such as a bit rate, or a ladder of them."""
    parameter: str = Field("Level", min_length=1, max_length=60)
    """What to call that number in the report."""
    unit: str = Field("", max_length=20)
    """Its unit."""
    higher_is_easier: bool = True
    """Whether recognition should improve as it rises."""

    ladders: ClassVar = {"level": Ladder("Level", "", higher_is_easier=True)}

    def ladder(self, setting: str) -> Ladder:
        return Ladder(self.parameter, self.unit, self.higher_is_easier)

    def _at_levels(self) -> str:
        if self.level is None:
            return ""
        return f" ({self.parameter}: {in_words(self.level)} {self.unit}".rstrip() + ")"
