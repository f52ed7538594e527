"""What a step of a condition is, and what it is given.

A new step subclasses `Step`, gives `describe` and `process`, and joins `conditions.AnyStep`. All
that the rest of the code knows of a step is declared here. A new noise is a `maskers.Masker`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator

from logatome.audio.files import Samples
from logatome.audio.levels import db_to_gain, peak
from logatome.corpus.model import Corpus, Recording
from logatome.seeds import derive_rng
from logatome.settings import Settings
from logatome.storage.cache import Cache
from logatome.storage.digests import digest
from logatome.usercode import is_built_in

if TYPE_CHECKING:
    from logatome.audio.speech_level import SpeechMeter

MAX_LEVELS = 50

Numbers = float | tuple[float, ...]
"""A number, or a ladder of them."""


def within(low: float, high: float, *, whole: bool = False) -> BeforeValidator:
    """A validator for a setting that is one number or a ladder of them, from `low` to `high`."""

    def one(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{value!r} is not a number. Write numbers without quotes or units.")
        if not low <= value <= high:
            raise ValueError(f"{value} is not between {low:g} and {high:g}.")
        if whole and value % 1:
            raise ValueError(f"{value} is not a whole number.")
        return value + 0.0  # also turns -0.0 into 0.0

    def check(value: Any) -> Numbers | None:
        if not isinstance(value, list | tuple):
            return None if value is None else one(value)
        if not 1 <= len(value) <= MAX_LEVELS:
            raise ValueError(f"a ladder has 1 to {MAX_LEVELS} levels, not {len(value):,}.")
        levels = tuple(map(one, value))
        for level in levels:
            if levels.count(level) > 1:
                raise ValueError(f"the level {level_text(level)} is in the ladder twice.")
        return levels

    return BeforeValidator(check)


def each(numbers: Numbers) -> tuple[float, ...]:
    """A setting's values as a tuple: all the levels of a ladder, or its one number."""
    return numbers if isinstance(numbers, tuple) else (numbers,)


def level_text(level: float) -> str:
    """The shortest text that gives the number back, as in the names of folders."""
    return repr(float(level) + 0.0).removesuffix(".0")  # adding 0 takes the sign from -0


def in_words(numbers: Numbers) -> str:
    """A number or a ladder as it stands in a sentence, such as "6", or "-6, 0 and 6"."""
    *most, last = map(level_text, each(numbers))
    return f"{', '.join(most)} and {last}" if most else last


@dataclass(frozen=True)
class Ladder:
    """What the levels of a condition measure."""

    parameter: str
    unit: str
    higher_is_easier: bool

    @property
    def named_unit(self) -> str:
        """What follows a level in a sentence, such as "dB SNR", "Hz" or "channels"."""
        return "dB SNR" if self.parameter == "SNR" else self.unit or self.parameter.lower()


@dataclass(frozen=True, slots=True)
class Sound:
    """A recording part of the way through a condition's steps, with the gain and SNR so far."""

    samples: Samples
    without_noise: Callable[[], Samples] | None = None
    """Once a `noise` step has passed: makes what the samples would be without its noise."""
    gain_db: float = 0.0
    """All the plain gain that the speech has had."""
    snr_db: float | None = None
    """As measured at the last `noise` step."""

    def speech(self) -> Samples:
        """The samples without any noise that was added, on which the speech level is measured."""
        return self.without_noise() if self.without_noise else self.samples

    def meter(self, rate_hz: int) -> "SpeechMeter":
        """A meter of the active speech level (ITU-T P.56) of the sound without its noise."""
        from logatome.audio.speech_level import SpeechMeter

        return SpeechMeter(self.speech(), rate_hz)

    def through(self, process: Callable[[Samples], Samples]) -> "Sound":
        """Apply `process` to the samples and, when that is asked for, to the speech without its
        noise. An empty sound is returned as it is."""
        if not len(self.samples):
            return self
        before = self.without_noise
        after = (lambda: process(before())) if before else None
        return Sound(process(self.samples), after, self.gain_db, self.snr_db)

    def scaled(self, gain_db: float) -> "Sound":
        """The sound amplified by `gain_db`, which is added to its record of all gains."""
        gain = np.float32(db_to_gain(gain_db))
        return replace(self.through(lambda samples: samples * gain), gain_db=self.gain_db + gain_db)


class Mix(Enum):
    """Three ways to mix one draw of the noise with a recording, from which a predictor learns.

    The values are the gains of the speech and of the noise. The power that the speech adds to the
    noise, after all later steps, is the mean power of the first two mixes minus that of the third.
    """

    USUAL = 1, 1
    NOISE_INVERTED = 1, -1
    NOISE_ALONE = 0, 1


@dataclass(frozen=True, slots=True)
class StepContext:
    """What a step is told of the stimulus that it is making: recording, level and random seed."""

    corpus: Corpus
    recording: Recording
    level: float | None
    held_out: frozenset[str] | None
    """The test talkers, if the stimulus is for training."""
    seed: int | None
    """None for a step that has not declared itself `random`."""
    purpose: tuple[object, ...]
    mix: Mix = Mix.USUAL

    @property
    def rate_hz(self) -> int:
        """The sample rate of the corpus, at which every step takes and gives samples."""
        return self.corpus.rate_hz

    def number(self, numbers: Numbers) -> float:
        """The value that a setting has for this stimulus."""
        if isinstance(numbers, tuple):
            assert self.level is not None
            return self.level
        return numbers

    def rng(self) -> np.random.Generator:
        """The step's random generator for this stimulus. Each call starts the same numbers anew."""
        if self.seed is None:
            raise TypeError("A step that draws random numbers must set `random: ClassVar = True`.")
        return derive_rng(self.seed, *self.purpose)


@dataclass(frozen=True)
class StepSetup:
    """What a step is given once, to prepare for a corpus: its recordings, and the cache."""

    corpus: Corpus
    cache: Cache
    longest: Callable[[], int]
    """The most samples that a testable recording has when it reaches the step."""
    spectrum: Callable[[], Samples]
    """The long-term spectrum of the speech."""
    keeps_speech_level: bool = False
    """Whether the step must leave the speech at its level, however loud the result."""


class Effect(ABC):
    """A step that is ready for one corpus: small, picklable, and shared by threads."""

    adds_noise: ClassVar[bool] = False
    """Whether it mixes in a masker, follows `StepContext.mix`, and fixes the stimuli's length."""

    @property
    def training_differs(self) -> bool:
        """Whether the step makes a stimulus differently for training than for the test, as when
        babble must leave out the test talkers (`StepContext.held_out`)."""
        return False

    @abstractmethod
    def apply(self, sound: Sound, context: StepContext) -> Sound:
        """Pass one sound through the step, and return the result without changing the input."""

    @abstractmethod
    def key(self, level: float | None) -> str:
        """A digest of all that decides the step's output, except the recording and the seed."""

    def peak_gain(self, rate_hz: int) -> float:
        """The largest factor by which the step can raise a sound's peak, at any level of its
        ladder. Infinite if that is not known."""
        return math.inf

    def peak_bound(self, sound: Sound, rate_hz: int) -> float:
        """An upper limit on the peak of this sound after the step, at any level of its ladder.
        Infinite if none is known."""
        return math.inf

    def added_samples(self) -> int | None:
        """The most samples by which the step lengthens a sound; None if that is unknown."""
        return None


class Step(Settings, Effect):
    """The settings of one step. Most steps need nothing more, and are their own `Effect`."""

    type: str = "custom"

    ladders: ClassVar[dict[str, Ladder]] = {}
    """The settings that may be lists."""
    random: ClassVar[bool] = False
    """Whether it draws random numbers. Without this, `StepContext.rng` raises."""
    needs_full_scale: ClassVar[bool] = False
    """Whether it would clip what reaches it above full scale."""

    replaces_recording: ClassVar[bool] = False
    """Whether it ignores the samples that reach it, so that it can only come first."""
    is_gain: ClassVar[bool] = False
    """Whether it only scales the sound, which a later step that `sets_speech_level` undoes."""

    def model_post_init(self, context: Any) -> None:
        if all(getattr(type(self), m) is getattr(Step, m) for m in ("process", "apply", "prepare")):
            raise TypeError(f"The step {type(self).__name__} needs a method `process`.")

    @property
    def sets_speech_level(self) -> bool:
        """Whether the step brings the speech to a level of its own, whatever the level before."""
        return False

    @property
    def set_level(self) -> tuple[str, float] | None:
        """The name and highest value of a setting by which the user has set a level in dB."""
        return None

    @property
    def has_draws(self) -> bool:
        """Whether another draw of its random numbers makes a recording sound different."""
        return self.random

    @property
    def in_memory(self) -> bool:
        """Whether the step uses a Python object with no digest, so its results are not reused."""
        return not is_built_in(self)

    @property
    def portable(self) -> bool:
        """Whether worker processes may apply it. The user's own code stays in the calling one."""
        return not self.in_memory

    def content(self) -> dict[str, str]:
        """For each setting that names a folder or code, a digest of what lies there, in words.

        A frozen listening plan stores these in place of the paths, to notice later edits.
        """
        return {}

    def lists(self) -> dict[str, tuple[float, ...]]:
        """The settings that the user gave as a ladder of values, each with its levels."""
        values = {name: getattr(self, name) for name in self.ladders}
        return {name: value for name, value in values.items() if isinstance(value, tuple)}

    def ladder(self, setting: str) -> Ladder:
        """The name, unit and direction that the report gives to a ladder in this setting."""
        return self.ladders[setting]

    @abstractmethod
    def describe(self) -> str:
        """A phrase for the report that can follow "the recordings were"."""

    def prepare(self, setup: StepSetup) -> Effect:
        """Check that the step suits the corpus, and return it ready to apply, with anything that
        it has to measure first, such as the spectrum of the speech."""
        return self

    def entering_peak(self, samples: Samples, rate_hz: int) -> float:
        """The peak of these samples at the point inside the step where they could clip (above 1).

        Only a step that `needs_full_scale` is asked. G.711, for example, resamples before it codes,
        which can raise the peak.
        """
        return peak(samples)

    def process(self, samples: Samples, context: StepContext) -> Samples:
        """Process one channel of floats, with full scale at 1, and return them as a new array."""
        raise NotImplementedError

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        after = sound.through(lambda samples: self.process(samples, context))
        added = self.added_samples()
        if added is not None and len(after.samples) > len(sound.samples) + added:
            raise TypeError(
                f"The step {type(self).__name__} lengthens sounds, so its `added_samples` must say "
                "by how much at most, or return None to have it measured."
            )
        return after

    def key(self, level: float | None, *, without: tuple[str, ...] = ()) -> str:
        settings = self.model_dump(exclude=set(without))
        return digest(settings | {name: [level] for name in self.lists()})

    def added_samples(self) -> int | None:
        return 0


def levels_of(steps: Iterable[Step]) -> tuple[float | None, ...]:
    """The levels of the ladder that one of these steps holds, or `(None,)` if none has one."""
    return next((levels for step in steps for levels in step.lists().values()), (None,))
