"""Where the noise of a `noise` step comes from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from logatome import cores
from logatome.audio.effects.noises import Spectrum, power_shares, shaped_noise, white_noise
from logatome.audio.files import Samples, read_audio, resample
from logatome.audio.levels import peak, rms
from logatome.corpus.copies import find_aliases, stray_copies
from logatome.corpus.model import Corpus, Recording
from logatome.errors import LogatomeError
from logatome.stimuli.protocol import StepContext
from logatome.storage.cache import Cache
from logatome.storage.digests import digest

SPECTRUM_RECORDINGS = 2000
BABBLE_TALKERS = 24
_STREAM_S = 20
_PAUSE_DB = 35
_DRAWS = 50
_GAUSSIAN_CREST = 7.5  # fewer than one sample in 10^13 lies further out
_SPEECH_CREST = 30.0


class Masker(Protocol):
    """A source of noise at an arbitrary level."""

    @property
    def digest(self) -> str:
        """The digest of all that the noise is made from, such as its file or its spectrum."""

    def draw(self, length: int, context: StepContext, rng: np.random.Generator) -> Samples:
        """Draw `length` samples of noise, in a new array that the caller may change."""

    def crest(self, length: int, rate_hz: int) -> float:
        """A ratio of peak to RMS that this noise almost never exceeds in `length` samples."""


@dataclass(frozen=True)
class White:
    """Gaussian noise with a flat spectrum."""

    digest: str = "white"

    def draw(self, length: int, context: StepContext, rng: np.random.Generator) -> Samples:
        return white_noise(length, rng=rng)

    def crest(self, length: int, rate_hz: int) -> float:
        return _GAUSSIAN_CREST


@dataclass(frozen=True, eq=False)
class Shaped:
    """Gaussian noise with a given spectrum."""

    spectrum: Spectrum

    @property
    def digest(self) -> str:
        return digest(self.spectrum.data)

    def draw(self, length: int, context: StepContext, rng: np.random.Generator) -> Samples:
        return shaped_noise(self.spectrum, length, rng=rng)

    def crest(self, length: int, rate_hz: int) -> float:
        return _GAUSSIAN_CREST


def in_sampling_order(recordings: Iterable[Recording]) -> list[Recording]:
    """The recordings that are not silent, sorted by the digest of their audio. So the first few are
    a random sample, which renaming files does not change."""
    return sorted((r for r in recordings if r.peak), key=lambda r: r.digest)


def corpus_spectrum(corpus: Corpus, cache: Cache) -> Spectrum:
    """The long-term spectrum, in which each recording counts alike, however loud or long."""
    chosen = in_sampling_order(corpus.recordings)[:SPECTRUM_RECORDINGS]

    def measure() -> list[float]:
        shares = cores.parallel_map(lambda r: power_shares(corpus.load(r), corpus.rate_hz), chosen)
        power = np.sum(shares, axis=0)
        if not power.any():
            raise LogatomeError("all recordings are silent, so no noise can have their spectrum.")
        return np.sqrt(power / power.max()).tolist()

    key = digest("spectrum", corpus.rate_hz, *(r.digest for r in chosen))
    return np.array(cache.remember(key, measure), np.float32)


def _halves(samples: Samples) -> tuple[Samples, Samples]:
    """Cut noise in two: the first half is for test stimuli, and the second for training."""
    return samples[: len(samples) // 2], samples[len(samples) // 2 :]


@dataclass(frozen=True)
class NoiseFile:
    """A masker that takes a random stretch of the user's audio file for each stimulus."""

    path: Path
    channel: int | None
    digest: str

    def halves(self, length: int, rate_hz: int) -> tuple[Samples, ...]:
        """The noise for tests and for training, each of which must hold `length` samples."""
        halves = _file_halves(self, rate_hz)
        if len(half := halves[0]) < length:
            raise LogatomeError(
                f"{self.path}: it lasts {2 * len(half) / rate_hz:.1f} s, but must last "
                f"{2 * length / rate_hz + 0.05:.1f} s: its first half is for tests and its "
                "second for training, and each must hold a whole stimulus."
            )
        return halves

    def crest(self, length: int, rate_hz: int) -> float:
        block = length // 3  # any stretch holds two whole blocks
        quietest = min(
            rms(half[start : start + block])
            for half in self.halves(length, rate_hz)
            for start in range(0, len(half) - block + 1, block)
        )
        highest = max(map(peak, self.halves(length, rate_hz)))
        return 2 * highest / quietest if quietest else math.inf

    def draw(self, length: int, context: StepContext, rng: np.random.Generator) -> Samples:
        half = self.halves(length, context.rate_hz)[context.held_out is not None]
        for start in rng.integers(len(half) - length + 1, size=_DRAWS):
            if rms(stretch := half[start : start + length]):
                return stretch.copy()
        which = "first" if context.held_out is None else "second"
        raise LogatomeError(f"{self.path}: its {which} half is silent, or nearly all of it is.")


@lru_cache(maxsize=4)
def _file_halves(file: NoiseFile, rate_hz: int) -> tuple[Samples, ...]:
    samples, own_hz = read_audio(file.path, channel=file.channel)
    return tuple(resample(half, own_hz, rate_hz) for half in _halves(samples))


class Babble:
    """Several talkers of the corpus at once, each at the same level.

    A talker's recordings are joined without pauses into a stream. As with a file, tests draw on
    its first half and training on its second. For training, test talkers are barred under all
    their names, and audio that stands under two people is silenced.
    """

    def __init__(self, corpus: Corpus, voices: int) -> None:
        self.voices = voices
        self.digest = digest(
            "babble", voices, [(t, [r.digest for r in rs]) for t, rs in _speech(corpus).items()]
        )
        self._aliases = {t: names for t, names in find_aliases(corpus).items() if len(names) > 1}
        self._strays = stray_copies(corpus)
        if self._aliases or self._strays:
            aliases = sorted(map(sorted, self._aliases.values()))
            self.digest = digest(self.digest, aliases, sorted(self._strays))
        self._speech: dict[str, list[Recording]] = {}
        self._streams: dict[str, tuple[Samples, Samples]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_speech": {}, "_streams": {}}

    def crest(self, length: int, rate_hz: int) -> float:
        return _SPEECH_CREST

    def _stream(self, talker: str, context: StepContext) -> Samples:
        if talker not in self._streams:
            words = [_without_pauses(context.corpus.load(r)) for r in self._speech[talker]]
            cleared = [
                np.zeros_like(word) if r.digest in self._strays else word
                for word, r in zip(words, self._speech[talker], strict=True)
            ]
            for_tests, _ = _halves(np.concatenate(words))
            _, for_training = _halves(np.concatenate(cleared))
            self._streams[talker] = for_tests.copy(), for_training.copy()
        return self._streams[talker][context.held_out is not None]

    def draw(self, length: int, context: StepContext, rng: np.random.Generator) -> Samples:
        self._speech = self._speech or _speech(context.corpus)
        barred = {context.recording.talker, *(context.held_out or ())}
        barred.update(
            *(names for t, names in self._aliases.items() if t in (context.held_out or ()))
        )
        talkers = [talker for talker in self._speech if talker not in barred]
        talkers = talkers[: max(BABBLE_TALKERS, self.voices)]
        if not talkers:
            who = "talker" if context.held_out is None else "training talker"
            raise LogatomeError(
                f'babble is made from other talkers, but "{context.recording.talker}" is the only '
                f"{who}. Use more talkers, or a file of babble."
            )
        babble = np.zeros(length, np.float32)
        for choice in np.resize(rng.permutation(len(talkers)), self.voices):
            stream = self._stream(talkers[choice], context)
            start, done = int(rng.integers(len(stream))), 0
            while done < length:
                part = stream[start : start + length - done]
                babble[done : done + len(part)] += part
                start, done = 0, done + len(part)
        return babble


def _speech(corpus: Corpus) -> dict[str, list[Recording]]:
    """For each talker, about 20 s of recordings from which their voice in the babble is made."""
    speech: dict[str, list[Recording]] = {}
    seconds: dict[str, float] = {}
    for recording in in_sampling_order(corpus.recordings):
        if seconds.setdefault(recording.talker, 0) < _STREAM_S and recording.duration_s >= 0.01:
            speech.setdefault(recording.talker, []).append(recording)
            seconds[recording.talker] += recording.duration_s
    return speech


def _without_pauses(samples: Samples) -> Samples:
    """A recording cut to run from its first loud sample to its last, and scaled to an RMS of 1."""
    loud = np.flatnonzero(np.abs(samples) >= peak(samples) * 10 ** (-_PAUSE_DB / 20))
    word = np.pad(samples[loud[0] : loud[-1] + 1], 1)  # so that even a click has two halves
    return word / np.float32(rms(word) or 1)
