"""What the steps of the user's own processing share: `function`, `command` and `folder`."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from logatome.stimuli.processing import Processor, RememberedProcessing
from logatome.stimuli.protocol import (
    Effect,
    Ladder,
    Numbers,
    Step,
    StepSetup,
    in_words,
    within,
)
from logatome.storage.digests import digest


class CustomStep(Step):
    """A step of the user's own processing, whose ladder has the name and unit that they give it."""

    level: Annotated[Numbers | None, within(-1e9, 1e9)] = None
    """A number of your own, such as a bit rate, or a ladder of them."""
    parameter: str = Field("Level", min_length=1, max_length=60)
    """What to call that number in the report."""
    unit: str = Field("", max_length=20)
    """Its unit."""
    higher_is_easier: bool = True
    """Whether recognition should improve as it rises."""

    ladders: ClassVar = {"level": Ladder("Level", "", higher_is_easier=True)}

    @property
    def has_draws(self) -> bool:
        return False  # the user's code need not be random

    def ladder(self, setting: str) -> Ladder:
        return Ladder(self.parameter, self.unit, self.higher_is_easier)

    def _at_levels(self) -> str:
        if self.level is None:
            return ""
        return f" ({self.parameter}: {in_words(self.level)} {self.unit}".rstrip() + ")"


class Processing(CustomStep):
    """A step that runs the user's code on each sound: a function or a program."""

    parallel: bool = False
    """Set this if it may work on several sounds at once."""

    needs_full_scale: ClassVar = True

    @property
    def portable(self) -> bool:
        return False

    @property
    @abstractmethod
    def name(self) -> str:
        """What to call the code in a message or a report."""

    @abstractmethod
    def processor(self, setup: StepSetup) -> Processor:
        """Load or find the code."""

    def describe(self) -> str:
        return f"processed by {self.name}{self._at_levels()}"

    def prepare(self, setup: StepSetup) -> Effect:
        processor, cache = self.processor(setup), setup.cache
        effect = RememberedProcessing(self.name, processor, self.level, self.parallel, cache)
        # What the ladder is called, and its other levels, change no stimulus.
        others = {*CustomStep.model_fields, "parallel", "function", "folder", "timeout_s"}
        key = None if self.in_memory else digest(self.name, self.model_dump(exclude=others))
        return effect.checked(key, setup)
