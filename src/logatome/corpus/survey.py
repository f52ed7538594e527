"""One pass over the audio, for each recording's digest, length and peak, and for damage."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
_FACTS = np.dtype([("digest", "U32"), ("duration_s", "f8"), ("peak", "f8"), ("rate_hz", "i8")])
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


def _stamp(stretch: _Stretch, channel: int | None, now_ns: int) -> str | None:
    """A text of the file's size and times, which changes when the file does. None if the file is
    missing, or so new that a change could go unseen."""
    path, start_s, end_s = stretch
    try:
        file = os.stat(path)
    except OSError:
        return None
    if abs(now_ns - file.st_mtime_ns) < _SETTLED_NS:
        return None
    return (
        f"{path} {file.st_size} {file.st_mtime_ns} {file.st_ctime_ns} {start_s} {end_s} {channel}"
    )


def is_as_surveyed(recording: Recording, channel: int | None) -> bool:
    """Whether a recording's file still holds the audio that `survey` found in it."""
    samples, rate_hz = read_exact(recording.path, channel, recording.start_s, recording.end_s)
    return digest(samples.data, rate_hz) == recording.digest


def _read(stretch: _Stretch, channel: int | None) -> tuple[Exact, int]:
    path, start_s, end_s = stretch
    samples, rate_hz = read_exact(path, channel, start_s, end_s, LONGEST_RECORDING_S)
    if not len(samples):
        raise LogatomeError("it holds no samples.")
    if rate_hz not in RATES_HZ:
        raise LogatomeError(f"its sample rate of {rate_hz} Hz is not between 4 and 384 kHz.")
    return samples, rate_hz


class _Reader:
    """Reads recordings, and keeps the samples of as many as fit in `room` bytes."""

    def __init__(self, channel: int | None, room: int) -> None:
        self.channel, self.room = channel, room
        self.decoded: dict[str, tuple[Exact, int]] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _Reader, (self.channel, 0)  # a worker keeps none

    def __call__(self, chunk: Sequence[_Stretch]) -> list[tuple[str | None, _Facts | str]]:
        """Each recording's stamp from before it is read, and its facts or why it cannot be read."""
        now_ns = time.time_ns()
        return [(_stamp(stretch, self.channel, now_ns), self._facts(stretch)) for stretch in chunk]

    def _facts(self, stretch: _Stretch) -> _Facts | str:
        try:
            samples, rate_hz = _read(stretch, self.channel)
        except ChannelError:
            raise
        except LogatomeError as error:
            return str(error).removeprefix(f"{stretch[0]}: ")
        name = digest(samples.data, rate_hz)
        peak = max(samples.item(samples.argmax()), -samples.item(samples.argmin()))
        peak /= 32768 if samples.itemsize == 2 else 1
        self.room -= samples.nbytes
        if self.room > 0:
            samples.flags.writeable = False
            self.decoded[name] = samples, rate_hz
        return name, len(samples) / rate_hz, peak, rate_hz


def _facts_to_arrays(
    stamps: Sequence[str | None], facts: Sequence[_Facts | None]
) -> dict[str, NDArray[Any]]:
    known = {stamp: found for stamp, found in zip(stamps, facts, strict=True) if stamp and found}
    text = "\0".join(known).encode(errors="surrogatepass")
    return {"stamps": np.frombuffer(text, np.uint8), "facts": np.array([*known.values()], _FACTS)}


def _arrays_to_facts(arrays: Mapping[str, NDArray[Any]]) -> dict[str | None, _Facts]:
    stamps = arrays["stamps"].tobytes().decode(errors="surrogatepass").split("\0")
    return dict(zip(stamps, arrays["facts"].tolist(), strict=False))


def survey(recordings: Sequence[Recording], *, channel: int | None, cache: Cache | None) -> Survey:
    """Find each recording's digest, duration, peak and sample rate, and which are damaged. A file
    that is unchanged since the cache saw it is not read again."""
    stretches = [(r.path, r.start_s, r.end_s) for r in recordings]
    key = f"survey {os.path.dirname(recordings[0].path)}"
    remembered = _arrays_to_facts(kept) if cache and (kept := cache.arrays(key)) else {}
    now_ns = time.time_ns()
    stamps = [_stamp(stretch, channel, now_ns) if remembered else None for stretch in stretches]
    facts = [remembered.get(stamp) for stamp in stamps]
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
        if cache:
            cache.keep_arrays(key, _facts_to_arrays(stamps, facts))
    return Survey(
        [
            Recording(r.file, r.path, r.word, r.talker, r.attributes, r.start_s, r.end_s, *f)
            for r, f in zip(recordings, facts, strict=True)
            if f
        ],
        {recordings[position]: causes[position] for position in sorted(causes)},
        reader.decoded,
    )
