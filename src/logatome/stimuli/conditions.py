"""Named chains of steps, and their ladders."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from logatome.stimuli.command import Command
from logatome.stimuli.folder import Folder
from logatome.stimuli.function import Function
from logatome.stimuli.noise import Noise
from logatome.stimuli.protocol import Ladder, Step, levels_of
from logatome.stimuli.steps import G711, Band, Level, Mnru, Resynthesis, Reverb, Vocoder, Warp

MAX_STEPS = 16
LONGEST_NAME = 60

AnyStep = Annotated[
    Band
    | Noise
    | Level
    | Mnru
    | Warp
    | Resynthesis
    | Vocoder
    | Reverb
    | G711
    | Function
    | Command
    | Folder,
    Field(discriminator="type"),
]


def _from_memory(value: Any, read_table: ValidatorFunctionWrapHandler) -> Step:
    """Read one step of a condition, which a Python program may also give as a `Step` object, as a
    bare function, or as a dict of settings whose `function` is a function."""
    if isinstance(value, Step):
        return value
    settings = {"function": value} if callable(value) else value
    if isinstance(settings, dict) and callable(settings.get("function")):
        settings = {"type": "function", **settings}
    return read_table(settings)


def _as_chain(value: Any) -> Any:
    """Let a user write a single step where a list of steps is expected."""
    return [value] if callable(value) or isinstance(value, Step | dict) else value


def _possible_chain(steps: list[AnyStep]) -> list[AnyStep]:
    if len(steps) > MAX_STEPS:
        raise ValueError(f"a condition has at most {MAX_STEPS} steps, not {len(steps):,}.")
    if any(step.replaces_recording for step in steps[1:]):
        raise ValueError(
            'a "folder" takes the place of the recordings, so it must be the first step. To '
            "process the result of other steps, write that with `logatome render` first."
        )
    lists = [f"{name} of step {n}" for n, step in enumerate(steps, 1) for name in step.lists()]
    if len(lists) > 1:
        raise ValueError(
            f"{lists[0]} and {lists[1]} are both lists, but a condition has one ladder. "
            "Make a condition for each value of one of them."
        )
    _refuse_undone_ladder(steps)
    return steps


def _refuse_undone_ladder(steps: list[AnyStep]) -> None:
    """Refuse a ladder of speech levels that would have no effect, because a later step sets the
    level again before any step depends on it."""
    ladder_at = None
    for n, step in enumerate(steps, 1):
        if ladder_at and step.sets_speech_level:
            raise ValueError(
                f"step {n} sets the level of the speech anew, so all levels of step {ladder_at} "
                'would sound the same. Put the ladder of "level" last, or make one of snr_db.'
            )
        if step.needs_full_scale:
            ladder_at = None
        elif step.is_gain and len(levels_of([step])) > 1:
            ladder_at = n


def _distinct_folders(conditions: dict[str, list[AnyStep]]) -> dict[str, list[AnyStep]]:
    seen: dict[str, str] = {}
    for name in conditions:
        if name != name.strip() or not 1 <= len(name) <= LONGEST_NAME:
            raise ValueError(
                f'"{name}" cannot name a condition: a name has 1 to {LONGEST_NAME} characters, '
                "and no space at either end."
            )
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if other != name:
            raise ValueError(
                f'"{other}" and "{name}" would be one folder on Windows and macOS. Rename one.'
            )
    return conditions


ConditionSettings = Annotated[
    dict[
        str,
        Annotated[
            list[Annotated[AnyStep, WrapValidator(_from_memory)]],
            BeforeValidator(_as_chain),
            AfterValidator(_possible_chain),
        ],
    ],
    AfterValidator(_distinct_folders),
]
"""The `[conditions]` section."""


@dataclass(frozen=True)
class Condition:
    """A named chain of steps, of which one may hold a ladder."""

    name: str
    steps: tuple[Step, ...] = ()

    @property
    def is_clean(self) -> bool:
        """Whether the condition leaves the recordings as they are."""
        return not self.steps

    @property
    def levels(self) -> tuple[float | None, ...]:
        """The levels of its ladder in the order of the study file, or `(None,)` without a
        ladder."""
        return levels_of(self.steps)

    @property
    def ladder(self) -> Ladder | None:
        """The name, unit and direction of what its levels measure, or None without a ladder."""
        return next((step.ladder(name) for step in self.steps for name in step.lists()), None)

    def describe(self) -> str:
        """The condition in words, as a phrase that can follow "the recordings were"."""
        return ", then ".join(step.describe() for step in self.steps) or "unprocessed"


def build_conditions(settings: Mapping[str, Sequence[Step]]) -> dict[str, Condition]:
    """The conditions of a study, in the order of its file."""
    return {name: Condition(name, tuple(steps)) for name, steps in settings.items()}
