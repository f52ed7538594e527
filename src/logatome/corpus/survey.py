"""One pass over the audio, for each recording's digest, length and peak, and for damage."""

import os
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_hexdigest

from logatome import workers
from logatome.audio.files import ChannelError, Exact, read_exact
from logatome.corpus.model import Recording
from logatome.errors import LogatomeError
from logatome.storage.cache import Cache
from logatome.storage.digests import digest

LONGEST_RECORDING_S = 120
RATES_HZ = range(4000, 384001)

_Stretch = tuple[str, float | None, float | None]
_Facts = tuple[str, float, float, int]
"""The last four fields of a `Recording`."""
_SIZE_AND_TIMES = struct.Struct("3Q")
_KEPT_BYTES = 128 << 20
_CHUNK = 256
_MANY_FILES = 30_000  # from which a worker pays even if they are plain WAV in the system's cache
_SETTLED_NS = 2 * 10**9  # some file systems keep times to 2 s, so a newer file may change unseen


@dataclass(frozen=True)
class Survey:
    """The result of reading every recording once: those that are usable, and those damaged."""

    recordings: list[Recording]
    damaged: dict[Recording, str]
    decoded: dict[str, tuple[Exact, int]]
    """The samples and sample rate by digest, for as many recordings as fitted in memory."""

    def decoded_at(self, rate_hz: int) -> dict[str, Exact]:
        """Of the samples kept in memory, those that are already at `rate_hz`, by digest."""
        return {name: samples for name, (samples, rate) in self.decoded.items() if rate == rate_hz}


def _stamp(stretch: _Stretch, now_ns: int) -> str:
    """A digest of the file's name, size and times, which changes when the file does. Empty if the
    file is missing, or so new that a change could go unseen."""
    path, start_s, end_s = stretch
    try:
        file = os.stat(path)
    except OSError:
        return ""
    if abs(now_ns - (changed_ns := file.st_mtime_ns)) < _SETTLED_NS:
        return ""
    if start_s is not None or end_s is not None:
        path = f"{path}\0{start_s}\0{end_s}"
    times = _SIZE_AND_TIMES.pack(file.st_size, changed_ns % 2**64, file.st_ctime_ns % 2**64)
    return xxh3_128_hexdigest(times + path.encode("utf-8", "surrogatepass"))


def is_as_surveyed(recording: Recording, channel: int | None) -> bool:
    """Whether a recording's file still holds the audio that `survey` found in it."""
    samples, rate_hz = read_exact(recording.path, channel, recording.start_s, recording.end_s)
    return digest(samples.data, rate_hz) == recording.digest


class _Reader:
    """Reads recordings, and keeps the samples of as many as fit in `room` bytes."""

    def __init__(self, channel: int | None, room: int) -> None:
        self.channel, self.room = channel, room
        self.decoded: dict[str, tuple[Exact, int]] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _Reader, (self.channel, 0)  # a worker keeps none

    def __call__(self, chunk: Sequence[_Stretch]) -> list[tuple[str, _Facts | str]]:
        """Each recording's stamp from before it is read, and its facts or why it cannot be read."""
        now_ns = time.time_ns()
        return [(_stamp(stretch, now_ns), self._facts(*stretch)) for stretch in chunk]

    def _facts(self, path: str, start_s: float | None, end_s: float | None) -> _Facts | str:
        try:
            samples, rate_hz = read_exact(path, self.channel, start_s, end_s, LONGEST_RECORDING_S)
        except ChannelError:
            raise
        except LogatomeError as error:
            return str(error).removeprefix(f"{path}: ")
        if not len(samples):
            return "it holds no samples."
        if rate_hz not in RATES_HZ:
            return f"its sample rate of {rate_hz} Hz is not between 4 and 384 kHz."
        name = digest(samples.data, rate_hz)
        peak = max(samples.item(samples.argmax()), -samples.item(samples.argmin()))
        peak /= 32768 if samples.itemsize == 2 else 1
        self.room -= samples.nbytes
        if self.room > 0:
            samples.setflags(write=False)
            self.decoded[name] = samples, rate_hz
        return name, len(samples) / rate_hz, peak, rate_hz


def _facts_to_arrays(known: Mapping[str, _Facts]) -> dict[str, NDArray[Any]]:
    digests, *numbers = zip(*known.values(), strict=True)
    texts = np.frombuffer(" ".join([*known, *digests]).encode(), np.uint8)
    return {"texts": texts, "numbers": np.array(numbers, np.float64)}


def _arrays_to_facts(arrays: Mapping[str, NDArray[Any]]) -> dict[str, _Facts]:
    texts, (durations_s, peaks, rates_hz) = (
        arrays["texts"].tobytes().decode().split(),
        arrays["numbers"],
    )
    stamps, digests = texts[: len(peaks)], texts[len(peaks) :]
    columns = digests, durations_s.tolist(), peaks.tolist(), rates_hz.astype(int).tolist()
    return dict(zip(stamps, zip(*columns, strict=True), strict=True))


def survey(recordings: Sequence[Recording], *, channel: int | None, cache: Cache | None) -> Survey:
    """Find each recording's digest, duration, peak and sample rate, and which are damaged. A file
    that is unchanged since the cache saw it is not read again."""
    stretches = [(r.path, r.start_s, r.end_s) for r in recordings]
    key = f"survey {channel} {os.path.dirname(recordings[0].path)}"
    remembered = _arrays_to_facts(kept) if cache and (kept := cache.arrays(key)) else {}
    now_ns = time.time_ns()
    stamps = [_stamp(stretch, now_ns) if remembered else "" for stretch in stretches]
    facts = list(map(remembered.get, stamps))
    unread = [position for position, known in enumerate(facts) if known is None]
    causes: dict[int, str] = {}
    reader = _Reader(channel, _KEPT_BYTES)
    if unread:
        chunks = workers.map_chunks(
            reader,
            [stretches[position] for position in unread],
            size=_CHUNK,
            title="Reading the recordings",
            portable=True,
            known_long=len(unread) >= _MANY_FILES,
            alone_below_s=1e-4,
        )
        for position, (stamp, found) in zip(unread, chain.from_iterable(chunks), strict=True):
            if isinstance(found, str):
                causes[position] = found
            else:
                stamps[position], facts[position] = stamp, found
        known = {
            stamp: found for stamp, found in zip(stamps, facts, strict=True) if stamp and found
        }
        if cache and known:
            cache.keep_arrays(key, _facts_to_arrays(known))
    return Survey(
        [
            Recording._make(r[: -len(found)] + found)
            for r, found in zip(recordings, facts, strict=True)
            if found
        ],
        {recordings[position]: causes[position] for position in sorted(causes)},
        reader.decoded,
    )
