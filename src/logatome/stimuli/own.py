"""The user's own processing: a Python function, or a folder of files made elsewhere."""

import copy
import inspect
import os
import posixpath
import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from logatome.audio.files import SUFFIXES, Samples, read_audio, resample
from logatome.corpus.model import Recording
from logatome.corpus.survey import survey
from logatome.errors import LogatomeError, some_of
from logatome.files import usercode
from logatome.files.cache import Cache
from logatome.files.digests import digest
from logatome.files.writing import safe_path
from logatome.settings import StudyPath
from logatome.stimuli.step import (
    Effect,
    Ladder,
    Numbers,
    Setup,
    Sound,
    Step,
    Turn,
    each,
    in_words,
    level_text,
    within,
)

_LOUDEST = 100  # times full scale; more than that is audio on the scale of integers
_MOST_ADDED_S = 30
_one_at_a_time = threading.Lock()


class _Own(Step):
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


class Function(_Own):
    """Call your own Python function on each recording."""

    type: Literal["function"] = "function"
    function: usercode.CodeReference
    """`file.py:name` or `module:name`. It takes samples and their rate, and returns samples."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Further keyword arguments."""
    parallel: bool = False
    """Set this if several threads may call the function at once."""

    random: ClassVar = True
    needs_full_scale: ClassVar = True

    def describe(self) -> str:
        return f"processed by {usercode.short_name(self.function)}{self._at_levels()}"

    def prepare(self, setup: Setup) -> Effect:
        effect = Calling(self, usercode.source_digest(self.function))
        corpus, level = setup.corpus, None if self.level is None else each(self.level)[0]
        for recording in corpus.recordings[:1]:
            turn = Turn(corpus, recording, level, None, 0, ())
            first, second = (effect.call(corpus.load(recording), turn) for _ in range(2))
            if not np.array_equal(first, second):
                raise LogatomeError(
                    f"{self.function} gave two different results for {recording.file}, so people "
                    "and machines would not hear the same. Keep no state between calls, and take "
                    "random numbers from an argument named rng."
                )
        return effect


@lru_cache(maxsize=32)
def _loaded(reference: str, source_digest: str) -> tuple[Callable[..., Any], bool]:
    """The function, and whether it takes `rng`."""
    function = usercode.load_object(reference)
    try:
        return function, "rng" in inspect.signature(function).parameters
    except (TypeError, ValueError):
        raise LogatomeError(f"{reference} is not a Python function.") from None


@dataclass(frozen=True)
class Calling(Effect):
    """The effect of a `function` step."""

    step: Function
    source_digest: str

    def call(self, samples: Samples, turn: Turn) -> Samples:
        """The function's result, checked."""
        step = self.step
        function, takes_rng = _loaded(step.function, self.source_digest)
        options = copy.deepcopy(step.options)
        if step.level is not None:
            options["level"] = turn.number(step.level)
        if takes_rng:
            options["rng"] = turn.rng()
        try:
            with nullcontext() if step.parallel else _one_at_a_time:
                result = np.array(function(samples.copy(), turn.rate_hz, **options))
        except (Exception, SystemExit) as error:
            cause = usercode.failure(step.function, error)
            raise LogatomeError(f"{cause} (while processing {turn.recording.file})") from error
        if fault := _fault(result, len(samples) + _MOST_ADDED_S * turn.rate_hz):
            raise LogatomeError(
                f"{step.function} returned {fault} for {turn.recording.file}. It must return one "
                "channel of floats, with full scale at 1, at the rate that it was given."
            )
        return result.astype(np.float32, copy=False)

    def apply(self, sound: Sound, turn: Turn) -> Sound:
        return sound.through(lambda samples: self.call(samples, turn))

    def key(self, level: float | None) -> str:
        return digest(self.step.key(level, without=("function", "parallel")), self.source_digest)


def _fault(result: np.ndarray, longest: int) -> str | None:
    if result.ndim != 1 or not len(result):
        return f"an array of shape {result.shape}" if result.ndim else "no array"
    if result.dtype.kind != "f":
        return f"values of type {result.dtype}"
    if not np.isfinite(result).all():
        return "NaN or infinite values"
    if (highest := np.abs(result).max()) > _LOUDEST:
        return f"values as large as {highest:.0f}"
    return f"over {_MOST_ADDED_S} s more than it got" if len(result) > longest else None


class Folder(_Own):
    """Take each recording from a folder of files that another program has processed."""

    type: Literal["folder"] = "folder"
    folder: StudyPath
    """Its files are named as the recordings are. With `level`, it has a folder for each level."""
    channel: int | None = Field(None, ge=1)
    """The channel of its files, from 1."""

    def describe(self) -> str:
        return f"replaced by their processed copies in {self.folder.name}{self._at_levels()}"

    def place(self, level: float | None) -> Path:
        """The folder of one level."""
        return self.folder if level is None else self.folder / level_text(level)

    def prepare(self, setup: Setup) -> Effect:
        refuse_shared_names(setup.corpus.recordings)
        levels = (None,) if self.level is None else each(self.level)
        return Replacing(self, {level: self._content(level, setup) for level in levels})

    def _content(self, level: float | None, setup: Setup) -> str:
        place, recordings = self.place(level), setup.corpus.recordings
        if not place.is_dir():
            raise LogatomeError(f"{place}: there is no such folder.")
        paths = [processed_copy(place, recording) for recording in recordings]
        if missing := [r.file for r, path in zip(recordings, paths, strict=True) if not path]:
            raise LogatomeError(
                f"{place} lacks {len(missing):,} of {len(recordings):,} recordings: "
                f"{some_of(missing)}."
            )
        copies = [
            replace(r, path=str(path), start_s=None, end_s=None)
            for r, path in zip(recordings, paths, strict=True)
        ]
        own_cache = Cache(setup.cache.folder / digest(place))  # a cache holds a single survey
        found = survey(copies, channel=self.channel, cache=own_cache)
        for damaged, cause in found.damaged.items():
            raise LogatomeError(f"{damaged.path}: {cause}")
        return digest("\n".join(f"{r.file} {r.digest}" for r in found.recordings))


def _stem(file: str) -> str:
    stem, suffix = posixpath.splitext(file)
    return stem if suffix.lower() in SUFFIXES else file


def stimulus_name(file: str) -> str:
    """The name of a recording's stimulus, which is a WAV file whatever the recording is."""
    return file if file.lower().endswith(".wav") else f"{_stem(file)}.wav"


def refuse_shared_names(recordings: Iterable[Recording]) -> None:
    """Raise if the stimuli of two recordings could not lie in one folder on every system."""
    seen: dict[str, str] = {}
    for recording in recordings:
        other = seen.setdefault(_stem(recording.file).casefold(), recording.file)
        if other != recording.file:
            raise LogatomeError(
                f'"{other}" and "{recording.file}" differ only in case or ending, so they would '
                "have one file of stimuli between them. Rename one."
            )


def processed_copy(folder: Path, recording: Recording) -> Path | None:
    """Under the recording's name or with another ending, as it is or as `render` writes it."""
    for name in (recording.file, *(_stem(recording.file) + suffix for suffix in SUFFIXES)):
        if (path := safe_path(folder, name)).is_file():
            return path
        inside = not Path(name).anchor and ".." not in Path(name).parts
        if inside and os.path.isfile(folder / name):
            return folder / name
    return None


@dataclass(frozen=True)
class Replacing(Effect):
    """The effect of a `folder` step."""

    step: Folder
    digests: dict[float | None, str]
    """Of the audio in the folder of each level."""

    def _level(self, level: float | None) -> float | None:
        return level if isinstance(self.step.level, tuple) else self.step.level

    def apply(self, sound: Sound, turn: Turn) -> Sound:
        place = self.step.place(self._level(turn.level))
        path = processed_copy(place, turn.recording) or safe_path(place, turn.recording.file)
        samples, rate_hz = read_audio(path, channel=self.step.channel)
        return Sound(resample(samples, rate_hz, turn.rate_hz))

    def key(self, level: float | None) -> str:
        return digest("folder", self.digests[self._level(level)])
