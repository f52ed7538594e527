"""A Python class or function as a machine. It runs in `worker`, in a process of its own."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
from pydantic import Field, JsonValue

from logatome.child import Child
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.custom.common import CustomMachine, Waveform, anonymous
from logatome.machines.protocol import Examples, Model, Scores, Sounds
from logatome.seeds import derive_seed
from logatome.usercode import for_readers


class Python(CustomMachine):
    """The user's own class or function."""

    type: Literal["python"]
    object: str = Field(min_length=1)
    """`file.py:NAME`, `package.module:NAME`, or an entry point in the group `logatome.machines`."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for the class or the function."""

    @cached_property
    def _inspected(self) -> tuple[bool, list[Path]] | LogatomeError:
        """Load the user's code once, to see whether it has `learn` and which files it is in."""
        try:
            worker = _Worker(self)
        except LogatomeError as error:
            return error
        worker.child.stop()
        return worker.loaded

    def _inspection(self) -> tuple[bool, list[Path]]:
        if isinstance(self._inspected, LogatomeError):
            raise LogatomeError(str(self._inspected))
        return self._inspected

    @property
    def learns(self) -> bool:
        """Whether the user's code has a method `learn`. False if the code cannot be loaded."""
        return not isinstance(self._inspected, LogatomeError) and self._inspected[0]

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        seed = int(rng.integers(2**32))
        if self._inspection()[0]:
            worker = _Worker(self)  # of its own, so that nothing learnt passes to another fold
            worker.ask("start", self.options, seed)
            sounds = examples.sounds
            stimuli = list(sounds.features[Waveform()])
            worker.ask("learn", stimuli, sounds.rate_hz, examples.words, examples.talkers)
        else:
            with _starting:
                if (running := _shared.get(id(self))) is None:
                    running = _Worker(self)
                    running.ask("start", self.options, 0)
                worker = _shared[id(self)] = running
        return CustomModel(worker.ask, tuple(alternatives), seed)

    def outside_inputs(self) -> Sequence[str]:
        return self._digests([*self._inspection()[1], *_texts_in(self.options)])

    def describe(self) -> str:
        return f"an external recogniser ({for_readers(self.object)})"


def _texts_in(value: JsonValue) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for each in inner for text in _texts_in(each)]
    return [value] if isinstance(value, str) else []


class _Worker:
    """The user's object, loaded in a child process that answers one request at a time."""

    def __init__(self, settings: Python) -> None:
        self._settings = settings
        self._turn = threading.Lock()
        self._failure = ""
        self.child = Child(
            [sys.executable, "-B", "-P", "-m", "logatome.machines.custom.worker"],
            title=f'"{for_readers(settings.object)}"',
            folder=settings.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.loaded: tuple[bool, list[Path]] = self.ask("load", settings.object)

    def ask(self, *request: Any) -> Any:
        """Call a method of `worker.Session` in the child process, and return its result. After one
        failure every call fails."""
        with self._turn:
            if not self._failure:
                try:
                    return self._exchange(request)
                except LogatomeError as error:
                    self._failure = str(error)
                    self.child.stop()
            raise LogatomeError(self._failure)

    def _exchange(self, request: Sequence[Any]) -> Any:
        requests, replies = self.child.process.stdin, self.child.process.stdout
        assert requests and replies  # noqa: PT018
        with self.child.within(self._settings.timeout_s):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                pickle.dump(request, requests)
                requests.flush()
                problem, result = pickle.load(replies)
                if problem:
                    raise LogatomeError(f"{self.child.title} failed: {problem}")
                return result
            raise self.child.failure()


_shared: WeakValueDictionary[int, _Worker] = WeakValueDictionary()
"""One worker serves all the closed sets of a machine that does not learn."""
_starting = threading.Lock()


@dataclass(frozen=True)
class CustomModel:
    """A user's Python machine that is ready to answer, one stimulus at a time."""

    ask: Callable[..., Any]
    """Calls the method of a `Session` that its first argument names."""
    alternatives: Sequence[Word]
    seed: int
    notes: Sequence[str] = ()

    def score(self, sounds: Sounds) -> Scores:
        names, stimuli = anonymous(sounds.features[Waveform()])
        rows = {}
        for name, pcm in stimuli.items():
            seed = derive_seed(self.seed, name) % 2**32
            rows[name] = self.ask("score", pcm, sounds.rate_hz, self.alternatives, seed)
        return np.reshape([rows[name] for name in names], (-1, len(self.alternatives)))

    def arrays(self) -> None:
        return None
