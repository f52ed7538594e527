"""The `function` step: the user's own Python function, called on each sound."""

import copy
import inspect
import json
import reprlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from logatome import usercode
from logatome.audio.files import Samples
from logatome.errors import LogatomeError
from logatome.seeds import derive_rng
from logatome.settings import beside_study
from logatome.stimuli.custom import Processing
from logatome.stimuli.processing import Call, Processor
from logatome.stimuli.protocol import (
    StepSetup,
)
from logatome.storage.digests import file_digest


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
