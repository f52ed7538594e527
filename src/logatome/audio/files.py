"""Reading and writing audio files, and converting between floating-point and 16-bit samples."""

import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logatome.audio.decoding import decode
from logatome.errors import LogatomeError

Samples = NDArray[np.float32]
"""One channel of audio as floating-point samples, with full scale at 1."""

Pcm = NDArray[np.int16]
"""One channel of audio as 16-bit samples, with full scale at 32768."""

Exact = NDArray[Any]
"""One channel of audio as `Pcm` if 16 bits hold every sample exactly, and else as `Samples`."""

LOSSY_SUFFIXES = (".ogg", ".oga", ".opus", ".mp3")
SUFFIXES = (".wav", ".flac", ".sph", ".nist", ".aif", ".aiff", *LOSSY_SUFFIXES)
LONGEST_S = 2 * 3600
"""The duration, in seconds, of the longest audio file that is read."""

_LOWEST, _HIGHEST = np.float32(-32768), np.float32(32767)
_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_RATE_AND_SIZE = struct.Struct("<24xI12xI")
_WAV_SAMPLE = np.dtype("<i2")
_PLAIN_BYTES = 1 << 20
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class ChannelError(LogatomeError):
    """Raised for an undamaged audio file if it is not clear which of its channels to use."""


def read_audio(
    path: str | Path,
    *,
    channel: int | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    longest_s: float = LONGEST_S,
) -> tuple[Samples, int]:
    """Read one channel (counted from 1) of an audio file, or of its stretch from `start_s` to
    `end_s`. Returns the samples and the sample rate in Hz.

    Without `channel`, all channels must be the same. A file with no samples gives an empty array.
    """
    exact, rate_hz = read_exact(path, channel, start_s, end_s, longest_s)
    return exact_to_samples(exact), rate_hz


def read_exact(
    path: str | Path,
    channel: int | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    longest_s: float = LONGEST_S,
) -> tuple[Exact, int]:
    """Read audio as `read_audio` does, but return 16-bit samples if these lose nothing."""
    if start_s is None and end_s is None and (plain := _read_plain_wav(path, longest_s)):
        return plain
    block, rate_hz = decode(path, start_s, end_s, longest_s)
    return samples_to_exact(_one_channel(block, channel, path)), rate_hz


def _read_plain_wav(path: str | Path, longest_s: float) -> tuple[Pcm, int] | None:
    """Read a short, mono, 16-bit WAV file with the plain 44-byte header directly. Returns None for
    any other file.

    Most corpora are, and opening a word in libsndfile takes as long as recognising it.
    """
    try:
        file = os.open(path, _READ_BYTES)
        try:
            header = os.read(file, _HEADER.size)
            rate_hz, size = _RATE_AND_SIZE.unpack(header)
            fits = 0 < size <= _PLAIN_BYTES and size <= 2 * longest_s * rate_hz and size % 2 == 0
            if not (fits and header == _wav_header(size, rate_hz, 1)):
                return None
            content = os.read(file, size + 1)  # one more, to see that the file ends here
        finally:
            os.close(file)
    except (OSError, ValueError, struct.error):
        return None
    return (np.frombuffer(content, _WAV_SAMPLE), rate_hz) if len(content) == size else None


def _one_channel(block: NDArray[np.float32], channel: int | None, path: str | Path) -> Samples:
    channels = block.shape[1]
    if channels == 1:
        return block[:, 0]
    if channel is None and (block != block[:, :1]).any():
        raise ChannelError(
            f"{path}: its {channels} channels differ. "
            "Say which one holds the speech, with `channel = 1` (left) or another number."
        )
    if (channel or 1) > channels:
        raise ChannelError(f"{path}: `channel` is {channel}, but it has {channels} channels.")
    return np.ascontiguousarray(block[:, (channel or 1) - 1])


def resample(samples: Samples, from_hz: int, to_hz: int) -> Samples:
    """Convert samples from one sample rate to another, with soxr."""
    if from_hz == to_hz:
        return samples
    import soxr

    return soxr.resample(samples, from_hz, to_hz)


def samples_to_pcm(samples: NDArray[np.floating]) -> Pcm:
    """Round to 16 bits. Anything past full scale saturates: the caller keeps the headroom."""
    scaled = samples * np.float32(32768)
    scaled.clip(_LOWEST, _HIGHEST, scaled)
    return np.rint(scaled, np.empty(scaled.shape, np.int16), casting="unsafe")


def pcm_to_samples(pcm: Pcm) -> Samples:
    """Convert 16-bit samples to floating point with full scale at 1, without loss."""
    return np.multiply(pcm, 1 / 32768, dtype=np.float32)


def samples_to_exact(samples: Samples) -> Exact:
    """Convert samples to 16 bits if that loses nothing."""
    pcm = samples_to_pcm(samples.clip(-1, 1))
    return pcm if np.array_equal(pcm_to_samples(pcm), samples) else samples


def exact_to_samples(exact: Exact) -> Samples:
    """Convert 16-bit or floating-point samples to floating point, with full scale at 1."""
    return pcm_to_samples(exact) if exact.dtype == np.int16 else exact


def _wav_header(size: int, rate_hz: int, channels: int) -> bytes:
    layout = 16, 1, channels, rate_hz, 2 * channels * rate_hz, 2 * channels, 16
    return _HEADER.pack(b"RIFF", 36 + size, b"WAVEfmt ", *layout, b"data", size)


def pcm_to_wav(pcm: Pcm, rate_hz: int) -> bytes:
    """A 16-bit WAV file with a plain 44-byte header. Shape (frames,) or (frames, channels)."""
    channels = pcm.shape[1] if pcm.ndim == 2 else 1
    return (
        _wav_header(2 * pcm.size, rate_hz, channels) + pcm.astype(_WAV_SAMPLE, copy=False).tobytes()
    )
