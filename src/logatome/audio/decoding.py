"""Decoding an audio file with libsndfile: all of a whole file, and none of one that is cut short.

libsndfile trusts a header's length and mentions a mismatch only in its log. But a program that
writes to a pipe cannot go back to fill that length in, and a copy that broke off keeps it.
"""

import io
import re
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from logatome.errors import LogatomeError

_UNKNOWN_FRAMES = 2**63 - 1
_UNKNOWN_BYTES = 0x7FFF0000  # a writer that streams leaves 0, or a placeholder at least this large
_BLOCK_FRAMES = 1 << 22
_HEAD_BYTES = 1 << 20

_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
_SHORT_RF64 = re.compile(r"frame count (\d+) does not match value from 'ds64' chunk of (\d+)")
_UNFINISHED_OGG = re.compile(r"^Ogg ?:.*end-of-stream", re.MULTILINE | re.IGNORECASE)
_MP3_LENGTH = re.compile(rb"\xff[\xe0-\xff].{2,4}\0{7,34}(?:Xing|Info)", re.DOTALL)
_CUT_SHORT = "cut short. Its header promises more audio"


class _Stream(soundfile.SoundFile):
    """A file that is read on from where it stands. For any other, soundfile seeks after each read,
    which fails at the end of a FLAC file of unknown length."""

    def seekable(self) -> bool:
        return False


def decode(
    path: str | Path, start_s: float | None, end_s: float | None, longest_s: float
) -> tuple[NDArray[np.float32], int]:
    """The samples from `start_s` to `end_s`, of shape (frames, channels), and the rate in Hz."""
    try:
        with _opened(path) as file:
            if _header_promises_more(file, path):
                raise LogatomeError(f"{path}: {_CUT_SHORT}.")
            block = _read_stretch(file, path, start_s, end_s, longest_s)
            if file.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
                raise LogatomeError(f"{path}: some samples are NaN or infinite.")
            return block, file.samplerate
    except soundfile.LibsndfileError as error:
        raise LogatomeError(f"{path}: {_why_unreadable(Path(path), error)}.") from None


def _opened(path: str | Path) -> _Stream:
    """Open a file so that all its samples can be read, whatever length its header gives."""
    file = _Stream(path)
    if file.format == "MP3" and not _MP3_LENGTH.search(_head(path)):
        file.close()
        return _Stream(io.BytesIO(_with_room(Path(path).read_bytes())))
    if file.frames or file.format not in ("WAV", "WAVEX", "RF64"):
        return file
    with file:  # a data size of 0: the samples are what follows the header
        *_, samples = re.split(rb"data(?:\0{4}|\xff{4})", Path(path).read_bytes(), maxsplit=1)
        size = int.from_bytes(samples[4:8], "little")
        is_chunk = re.match(rb"[ -~]{4}", samples) and size <= len(samples) - 8
        layout = file.samplerate, file.channels, file.subtype, "LITTLE", "RAW"
    return _Stream(io.BytesIO(b"" if is_chunk else samples), "r", *layout)


def _with_room(mp3: bytes) -> bytes:
    """An MP3 file that does not state its length, followed by a large, empty ID3 tag.

    libsndfile reads no further than the length that it estimates from the file's size and the first
    frame's bit rate. Later frames can have a twentieth of that rate.
    """
    size = min(20 * len(mp3), 2**28 - 1)
    return mp3 + b"ID3\3\0\0" + bytes(size >> bit & 127 for bit in (21, 14, 7, 0)) + bytes(size)


def _read_stretch(
    file: _Stream, path: str | Path, start_s: float | None, end_s: float | None, longest_s: float
) -> NDArray[np.float32]:
    rate_hz, frames = file.samplerate, file.frames
    start = round((start_s or 0) * rate_hz)
    end = frames if end_s is None else round(end_s * rate_hz)
    most = int(longest_s * rate_hz)
    too_long = LogatomeError(f"{path}: longer than the limit of {longest_s:g} s.")
    is_stated = frames != _UNKNOWN_FRAMES and not isinstance(file.name, io.BytesIO)
    if is_stated and min(end, frames) - start > most:
        raise too_long
    position = file.seek(min(start, frames)) if start else 0
    blocks = [np.empty((0, file.channels), np.float32)]
    while (wanted := min(end, frames, start + most + 1) - position) > 0:
        blocks.append(file.read(min(wanted, _BLOCK_FRAMES), dtype="float32", always_2d=True))
        position += len(blocks[-1])
        if len(blocks[-1]) < min(wanted, _BLOCK_FRAMES):
            break
    if position - start > most:
        raise too_long
    if is_stated and position < min(end, frames):
        raise LogatomeError(f"{path}: {_CUT_SHORT}.")
    if (asked := start if end_s is None else max(start, end)) > position + rate_hz // 100:
        raise LogatomeError(
            f"{path}: it lasts {position / rate_hz:.3f} s, "
            f"so it has nothing at {asked / rate_hz:.3f} s."
        )
    return blocks[1] if len(blocks) == 2 else np.concatenate(blocks)


def _header_promises_more(file: _Stream, path: str | Path) -> bool:
    log = file.extra_info
    if short := _SHORT_CHUNK.search(log):
        return int(short[2]) + 1 < int(short[1]) < _UNKNOWN_BYTES
    if short := _SHORT_RF64.search(log):
        return int(short[1]) < int(short[2])
    if file.format == "NIST":  # `sample_count` is for each channel
        promised = re.search(rb"sample_count -i (\d{1,18})", _head(path)[:1024])
        return bool(promised and int(promised[1]) > file.frames)
    return bool(_UNFINISHED_OGG.search(log))


def _head(path: str | Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)


def _why_unreadable(path: Path, error: soundfile.LibsndfileError) -> str:
    if not path.is_file():
        return "there is no such file"
    if path.stat().st_size == 0:
        return "the file is empty"
    return (
        "not WAV, FLAC, AIFF, Ogg, MP3 or uncompressed SPHERE audio, or damaged "
        f"({error.error_string.strip('.')})"
    )
