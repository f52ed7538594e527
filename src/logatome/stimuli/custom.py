"""The user's own processing: a Python function, or a folder of files from another program."""

import copy
import inspect
import json
import os
import reprlib
from abc import abstractmethod
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from logatome import usercode
from logatome.audio.files import SUFFIXES, Samples, read_audio, resample
from logatome.corpus.model import Recording
from logatome.corpus.sources import audio_files
from logatome.corpus.survey import survey
from logatome.errors import LogatomeError, some_of
from logatome.seeds import derive_rng
from logatome.settings import StudyPath, beside_study
from logatome.stimuli.names import refuse_shared_names, stem_of
from logatome.stimuli.processing import Call, Processor, RememberedProcessing
from logatome.stimuli.protocol import (
    Effect,
    Ladder,
    Numbers,
    Sound,
    Step,
    StepContext,
    StepSetup,
    each,
    in_words,
    level_text,
    within,
)
from logatome.storage.atomic import safe_path
from logatome.storage.digests import digest, file_digest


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


class Function(Processing):
    """Call your own Python function on each recording."""

    type: Literal["function"] = "function"
    function: str | Callable[..., Any]
    """`file.py:name` or `module:name`. It takes samples and their rate, and returns samples."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Further keyword arguments."""

    random: ClassVar = True

    @field_validator("function")
    @classmethod
    def _found_from_study(cls, function: Any, info: ValidationInfo) -> Any:
        if callable(function):
            return function
        source, _, name = function.rpartition(":")
        if not source or not name.isidentifier():
            raise ValueError(f'"{function}" is neither "file.py:name" nor "module:name".')
        if source.endswith(".py"):
            return f"{beside_study(Path(source), info)}:{name}"
        if not all(part.isidentifier() for part in source.split(".")):
            raise ValueError(
                f'"{source}" is neither a file that ends in .py nor the name of a module.'
            )
        return function

    @property
    def in_memory(self) -> bool:
        try:
            json.dumps(self.options)
        except (TypeError, ValueError):  # such as an array, whose text leaves most of it out
            return True
        return super().in_memory or callable(self.function)

    def content(self) -> dict[str, str]:
        source = Path(str(self.function).rpartition(":")[0])
        code = ""
        if source.suffix == ".py" and source.is_file():
            code = f", in a file with the digest {file_digest(source)}"
        elif source.suffix == ".py":
            code = f", in {source} (missing)"
        return {"function": usercode.name_of(self.function) + code}

    @property
    def name(self) -> str:
        return usercode.name_of(self.function)

    def describe(self) -> str:
        options = [f"{name} = {_shown(name, value)}" for name, value in self.options.items()]
        return super().describe() + (f" with {', '.join(options)}" if options else "")

    def processor(self, setup: StepSetup) -> Processor:
        return _LoadedFunction(self, setup.cache.command)


def _shown(option: str, value: object) -> str:
    """The value of an option for a report: short, with no secret and no folder of the user's."""
    value = usercode.for_readers(value, name=option)
    return value if isinstance(value, str) else reprlib.repr(value)


@dataclass(frozen=True)
class _LoadedFunction(Processor):
    """The code of a `function` step, which is loaded when it is first needed."""

    step: Function
    command: str
    """Tells one command of logatome from the next, for which the code is loaded anew."""

    def __getstate__(self) -> dict[str, Any]:
        return {"step": self.step, "command": self.command}  # a worker loads it itself

    @cached_property
    def _module(self) -> usercode.UserModule | None:
        if not isinstance(self.step.function, str):
            return None
        return usercode.load(self.step.function.rpartition(":")[0], command=self.command)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        function = self.step.function
        if self._module:
            function = self._module.get(str(function).rpartition(":")[2])
        if not callable(function):
            raise LogatomeError(f"{self.step.function} is not a Python function.")
        return function

    @cached_property
    def takes_rng(self) -> bool:
        with suppress(ValueError):  # compiled functions may have no signature
            return "rng" in inspect.signature(self._function).parameters
        return False

    def code_key(self) -> str | None:
        return self._module.digest if self._module and not self._module.in_memory else None

    def __call__(self, call: Call) -> Samples:
        function, options = self._function, copy.deepcopy(self.step.options)
        if call.level is not None:
            options["level"] = call.level
        if call.seed:
            options["rng"] = derive_rng(*call.seed)
        try:
            with self._module.active() if self._module else nullcontext():
                return np.array(function(call.samples.copy(), call.rate_hz, **options))
        except (Exception, SystemExit) as error:
            raise LogatomeError(f"{self.step.name} failed: {usercode.explain(error)}") from error


class Folder(CustomStep):
    """Take each recording from a folder of files that another program has processed."""

    type: Literal["folder"] = "folder"
    folder: StudyPath
    """Its files are named as the recordings are. With `level`, it has a folder for each level."""
    channel: int | None = Field(None, ge=1)
    """The channel of its files, from 1."""

    replaces_recording: ClassVar = True

    def describe(self) -> str:
        return f"replaced by their processed copies in {self.folder.name}{self._at_levels()}"

    def content(self) -> dict[str, str]:
        files, _ = audio_files(self.folder)
        held = digest(*(f"{name} {file_digest(Path(path))}" for name, path in files.items()))
        return {"folder": f"audio files with the digest {held}"}

    def place(self, level: float | None) -> Path:
        """The folder that holds the processed files of one level of the ladder."""
        return self.folder if level is None else self.folder / level_text(level)

    def prepare(self, setup: StepSetup) -> Effect:
        refuse_shared_names(setup.corpus.recordings, self.folder)
        levels = (None,) if self.level is None else each(self.level)
        return PreparedFolder(self, {level: self._content(level, setup) for level in levels})

    def _content(self, level: float | None, setup: StepSetup) -> str:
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
        found = survey(copies, channel=self.channel, cache=setup.cache)
        if found.damaged:
            damaged, cause = next(iter(found.damaged.items()))
            raise LogatomeError(f"{damaged.path}: {cause}")
        return digest("\n".join(f"{r.file} {r.digest}" for r in found.recordings))


def processed_copy(folder: Path, recording: Recording) -> Path | None:
    """Find the processed file of a recording in `folder`, or return None. It may have another audio
    ending than the recording, and its name may be encoded as `logatome render` does."""
    for name in (recording.file, *(stem_of(recording.file) + suffix for suffix in SUFFIXES)):
        if (path := safe_path(folder, name)).is_file():
            return path
        inside = not Path(name).anchor and ".." not in Path(name).parts
        if inside and os.path.isfile(folder / name):
            return folder / name
    return None


@dataclass(frozen=True)
class PreparedFolder(Effect):
    """A `folder` step whose files have been found and digested, ready to replace recordings."""

    step: Folder
    digests: dict[float | None, str]
    """For each level, the digest of the audio in its folder."""

    def _level(self, level: float | None) -> float | None:
        return level if isinstance(self.step.level, tuple) else self.step.level

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        place = self.step.place(self._level(context.level))
        path = processed_copy(place, context.recording) or safe_path(place, context.recording.file)
        samples, rate_hz = read_audio(path, channel=self.step.channel)
        return Sound(resample(samples, rate_hz, context.rate_hz))

    def key(self, level: float | None) -> str:
        return digest("folder", self.digests[self._level(level)])
