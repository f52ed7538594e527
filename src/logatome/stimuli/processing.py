"""Running a user's function or program once for each sound, and noticing when it has changed.

A stimulus is rendered many times: to find the headroom and the length, for each stage of the
machines' work, for the report. So each result of the user's code goes to the cache, on disk, under
the digest of the sound that went in. A few of those sounds are kept too. Each command passes them
through the code again, and if one comes out differently, nothing that was made before is used.
"""

import json
import shutil
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from logatome import progress
from logatome.audio.files import Samples, exact_to_samples, samples_to_exact
from logatome.errors import LogatomeError
from logatome.stimuli.protocol import Effect, Numbers, Sound, StepContext, StepSetup, each
from logatome.storage.cache import Cache
from logatome.storage.digests import digest
from logatome.usercode import unique_key

_KEPT_CALLS = 4
"""The most calls that are kept for each level, on sounds with added noise and on those without.
About as many are repeated, over all levels."""
_LOUDEST = 100  # times full scale; more than that is audio on the scale of integers
_MAX_ADDED_S = 30

_one_at_a_time = threading.RLock()
_being_made: weakref.WeakValueDictionary[str, threading.Lock] = weakref.WeakValueDictionary()
_looking_up = threading.Lock()


class Call(NamedTuple):
    """All that the user's code is given for one sound, and where that sound comes from."""

    samples: Samples
    rate_hz: int
    level: float | None
    seed: Sequence[Any]
    """The arguments of `derive_rng`; none if the code takes no random numbers."""
    file: str
    noisy: bool = False
    """Whether a `noise` step came before."""


class Processor(ABC):
    """The user's code, loaded or found, and ready to be called. It can be sent to a worker."""

    @abstractmethod
    def __call__(self, call: Call) -> Samples:
        """Process one sound, or raise a `LogatomeError` that says what went wrong."""

    @abstractmethod
    def code_key(self) -> str | None:
        """The digest of the code that the step names; None if that is an object in memory."""

    @property
    def takes_rng(self) -> bool:
        """Whether the code is given a random generator."""
        return False


@dataclass(frozen=True)
class RememberedProcessing(Effect):
    """A `function` or `command` step that takes each result from the cache if it is there."""

    name: str
    processor: Processor
    level: Numbers | None
    parallel: bool
    cache: Cache
    edition: str = ""
    """The key of the step's settings, its code and, as far as was tried, its behaviour."""

    def checked(self, settings_key: str | None, setup: StepSetup) -> Self:
        """A copy of this step that is ready for use, once the user's code has been checked for
        changes. If `settings_key` is None, no result of an earlier command is reused."""
        code_key = self.processor.code_key()
        if settings_key is None or code_key is None:
            folder = self.cache.folder / (edition := unique_key())
            ready = replace(self, cache=Cache(folder), edition=edition)
            weakref.finalize(ready, shutil.rmtree, folder, ignore_errors=True)
        else:
            key = digest(settings_key, code_key)
            edition = self.cache.edition(key, self._has_changed, part=self.level)
            ready = replace(self, edition=edition)
        if not ready._kept_calls(ready._levels[0], noisy=False):
            ready._refuse_unrepeatable(setup)
        return ready

    def key(self, level: float | None) -> str:
        return digest(self.edition, level if isinstance(self.level, tuple) else self.level)

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        level = None if self.level is None else context.number(self.level)
        seed = [context.seed, *context.purpose] if self.processor.takes_rng else []
        noisy, file = sound.without_noise is not None, context.recording.file
        return sound.through(
            lambda samples: self._remembered(
                Call(samples, context.rate_hz, level, seed, file, noisy)
            )
        )

    @property
    def _levels(self) -> Sequence[float | None]:
        return (None,) if self.level is None else each(self.level)

    def _run(self, call: Call) -> Samples:
        """Run the user's code, and check what it returns."""
        try:
            with nullcontext() if self.parallel else _one_at_a_time:
                result = self.processor(call)
        except LogatomeError as error:
            raise LogatomeError(f"{error} (while processing {call.file})") from error
        if fault := _fault(result, len(call.samples) + _MAX_ADDED_S * call.rate_hz):
            raise LogatomeError(
                f"{self.name} returned {fault} for {call.file}. It must return one channel of "
                "audio; from a function, floats with full scale at 1, at the rate that it got."
            )
        return result.astype(np.float32, copy=False)

    def _key_of(self, call: Call) -> str:
        return digest(self.key(call.level), call.samples.tobytes(), call.rate_hz, *call.seed)

    def _remembered(self, call: Call) -> Samples:
        key = self._key_of(call)
        with _looking_up:
            lock = _being_made.setdefault(key, threading.Lock())
        with lock:
            if kept := self.cache.arrays(key):
                return exact_to_samples(kept["samples"])
            result = self._run(call)
            self._keep(key, call, result)
            return result

    def _keep(self, key: str, call: Call, result: Samples) -> None:
        """Cache the result for one sound. For a few sounds the input is cached too, so that later
        commands can check whether the user's code has changed."""
        place = digest(self.key(call.level), call.noisy, int(key, 16) % _KEPT_CALLS)
        if self.cache.arrays(place) is None:
            rest = np.array(json.dumps(call[1:]))
            self.cache.keep_arrays(place, {"given": call.samples, "rest": rest, "result": result})
        self.cache.keep_arrays(key, {"samples": samples_to_exact(result)})

    def _kept_calls(self, level: float | None, *, noisy: bool) -> list[Mapping[str, Any]]:
        places = (digest(self.key(level), noisy, number) for number in range(_KEPT_CALLS))
        return [kept for kept in map(self.cache.arrays, places) if kept]

    def _has_changed(self, edition: str) -> bool:
        """Whether the user's code now gives another result for a sound cached under `edition`."""
        earlier, each_level = replace(self, edition=edition), -(-_KEPT_CALLS // len(self._levels))
        for level, noisy in product(self._levels, (False, True)):
            for kept in earlier._kept_calls(level, noisy=noisy)[:each_level]:
                call = Call(kept["given"], *json.loads(kept["rest"].item()))
                try:
                    if np.array_equal(self._run(call), kept["result"]):
                        continue
                except LogatomeError:  # if it fails on a sound still in the study, that is reported
                    return True
                progress.tell(
                    f"{self.name} no longer gives the same result for {call.file}, so all its "
                    "stimuli are made again. Either something that it uses has changed, or its "
                    "results vary by chance."
                )
                return True
        return False

    def _refuse_unrepeatable(self, setup: StepSetup) -> None:
        """Raise an error if the code gives two different results for the first recording."""
        corpus, seed = setup.corpus, [0] if self.processor.takes_rng else []
        for recording in corpus.recordings[:1]:
            samples = corpus.load(recording)
            call = Call(samples, corpus.rate_hz, self._levels[0], seed, recording.file)
            if not np.array_equal(result := self._run(call), self._run(call)):
                raise LogatomeError(
                    f"{self.name} gave two different results for {recording.file}, so people and "
                    "machines would not hear the same. Keep no state between calls. In a function, "
                    "take random numbers from an argument named rng; in a program, fix its seed "
                    "or turn off its dither."
                )
            self._keep(self._key_of(call), call, result)


def _fault(result: np.ndarray, longest: int) -> str | None:
    """What keeps the code's result from being audio, as a phrase after "returned"; else None."""
    if result.ndim != 1 or not len(result):
        return f"an array of shape {result.shape}" if result.ndim else "no array"
    if result.dtype.kind != "f":
        return f"values of type {result.dtype}"
    if not np.isfinite(result).all():
        return "NaN or infinite values"
    if (highest := np.abs(result).max()) > _LOUDEST:
        return f"values as large as {highest:.0f}"
    return f"over {_MAX_ADDED_S} s more than it got" if len(result) > longest else None
