"""Short-time spectra summed into bands, sixteen frames at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logatome.audio._simd import lanes
from logatome.audio._simd.batches import FRAMES_AT_ONCE, transform
from logatome.audio._simd.lanes import (
    LANES,
    Floats,
    Indices,
    fma,
    full,
    get,
    interleave,
    maximum,
    put,
    sqrt,
)
from logatome.audio.files import Pcm
from logatome.audio.framing import Framing

_SAMPLES_AT_ONCE = 1 << 19  # so that all that is made of them stays in the processor's cache


@dataclass(frozen=True)
class Bands:
    """The filterbank outputs of several stimuli, with their frames one after another.

    The scale is that of 16-bit samples, whose full scale is 32768.
    """

    values: Floats
    """Shape (bands, frames): the weighted sums over each frame's spectrum, or what `analyse` was
    asked to make of them."""
    energy: Floats
    """The sum of each frame's squared samples, before pre-emphasis and window."""
    counts: Indices
    """The number of frames in each stimulus."""

    def peak(self, per_frame: Floats) -> Floats:
        """Given one value for each frame, replace each by the largest value in its stimulus."""
        counts = self.counts[self.counts > 0]
        return np.repeat(np.maximum.reduceat(per_frame, np.cumsum(counts) - counts), counts)

    def split(self, rows: Floats) -> list[Floats]:
        """Cut `rows`, of shape (values, frames of all stimuli), into one array of shape (frames,
        values) for each stimulus."""
        frames = np.ascontiguousarray(rows.T)
        return [frames[a:b] for a, b in pairwise([0, *np.cumsum(self.counts).tolist()])]


def analyse(
    stimuli: Sequence[Pcm],
    framing: Framing,
    weights: NDArray[np.floating],
    *,
    preemphasis: float = 0.0,
    power: bool = True,
    log: bool = False,
    matrix: NDArray[np.floating] | None = None,
) -> Iterator[Bands]:
    """Pass the short-time spectra of the stimuli through a filterbank, given as `weights` of shape
    (bands, FFT bins). Yields the result for one group of consecutive stimuli at a time.

    Each frame is pre-emphasised on its own and Hamming-windowed. The weights apply to its power
    spectrum, or to the magnitude where `power` is false. With `log`, the result is the natural
    logarithm of each band, and at least 0. A `matrix` of shape (values, bands), such as a cosine
    transform, multiplies it last.
    """
    size = framing.fft_size
    if weights.shape[1] != size // 2 + 1:
        raise ValueError(f"{weights.shape[1]} weights a band, for {size // 2 + 1} bins")
    weights = np.ascontiguousarray(weights, np.float32)
    used = weights != 0
    spans = np.stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)], axis=1)
    frame, spectrum = lanes.zeros(size + LANES), lanes.zeros(size // 2 + 1)
    window = framing.window()
    for group in _groups(stimuli):
        samples = np.concatenate([*group, np.zeros(LANES, np.int16)], dtype=np.int16)
        lengths = np.array([len(pcm) for pcm in group])
        counts = framing.counts(lengths)
        total = int(counts.sum())
        blocks = math.ceil(total / (LANES * FRAMES_AT_ONCE)) * FRAMES_AT_ONCE
        origins = np.cumsum(lengths) - lengths - (np.cumsum(counts) - counts) * framing.hop
        starts = np.zeros((blocks, LANES), np.int64)
        starts.ravel()[:total] = np.repeat(origins, counts) + np.arange(total) * framing.hop
        sums, energy = lanes.several((blocks, len(weights)), (blocks,))
        _analyse(
            samples, starts, window, float(preemphasis), power, *_fft_tables(size),
            weights, spans, 1.0 if log else -math.inf, frame, spectrum, sums, energy,
        )  # fmt: skip
        if log:
            np.log(sums, out=sums)
        values = sums if matrix is None else transform(matrix, sums)
        yield Bands(_rows(values, total), energy.ravel()[:total], counts)


def _rows(blocks: Floats, columns: int) -> Floats:
    """From the shape (blocks, rows, LANES) to (rows, columns)."""
    return blocks.swapaxes(0, 1).reshape(blocks.shape[1], len(blocks) * LANES)[:, :columns]


def project(matrix: NDArray[np.floating], rows: Floats) -> Floats:
    """The matrix product `matrix @ rows` in float32. Unlike BLAS, it rounds each column in the same
    way however many others there are."""
    columns = rows.shape[1]
    whole, rest = divmod(columns, LANES)
    blocks = lanes.empty((whole // FRAMES_AT_ONCE + 1) * FRAMES_AT_ONCE, len(rows))
    blocks[:whole] = rows[:, : whole * LANES].reshape(len(rows), whole, LANES).swapaxes(0, 1)
    blocks[whole:] = 0
    blocks[whole, :, :rest] = rows[:, whole * LANES :]
    return _rows(transform(matrix, blocks), columns)


@lanes.kernel
def linger(frames: Floats, shares: Floats) -> Floats:
    """Smear frames of shape (frames, bands) forward in time, as forward masking does: output frame
    t is the sum over k of `shares[k]` times input frame t - k."""
    out = np.zeros_like(frames)
    source, target, width = frames.ravel(), out.ravel(), frames.shape[1]
    for delay in range(min(len(shares), len(frames))):
        later = target[delay * width :]
        for i in range(len(later)):
            later[i] += shares[delay] * source[i]
    return out


def _groups(stimuli: Sequence[Pcm]) -> Iterator[Sequence[Pcm]]:
    first = samples = 0
    for last, pcm in enumerate(stimuli, 1):
        samples += len(pcm)
        if samples >= _SAMPLES_AT_ONCE or last == len(stimuli):
            yield stimuli[first:last]
            first, samples = last, 0


@cache
def _fft_tables(size: int) -> tuple[Floats, Indices]:
    """The FFT's twiddle factors exp(-2 pi i k / size) as (real, imaginary) pairs, and the row in
    which `_fft` leaves the real part of each bin."""
    angles = np.arange(size // 2) * (-2 * np.pi / size)
    reversed_bits = np.zeros(1, np.int64)
    while len(reversed_bits) < size // 2:
        reversed_bits = np.concatenate([2 * reversed_bits, 2 * reversed_bits + 1])
    twiddles = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    return twiddles, 2 * np.append(reversed_bits, 0)


_Complex = tuple[Any, Any]
"""The lanes of the real and of the imaginary part."""


@lanes.subkernel
def _get_complex(frame: Floats, row: int) -> _Complex:
    return get(frame, row), get(frame, row + 1)


@lanes.subkernel
def _put_complex(frame: Floats, row: int, z: _Complex) -> None:
    put(frame, row, z[0])
    put(frame, row + 1, z[1])


@lanes.subkernel
def _butterfly(a: _Complex, b: _Complex, twiddle: tuple[float, float]) -> tuple[_Complex, _Complex]:
    """a + b, and a - b times the twiddle factor."""
    re, im, (cos, sin) = a[0] - b[0], a[1] - b[1], twiddle
    return (a[0] + b[0], a[1] + b[1]), (re * cos - im * sin, fma(re, sin, im * cos))


@lanes.subkernel
def _fft(frame: Floats, twiddles: Floats) -> None:
    """A complex FFT in place, with real parts in the even rows of `frame` and imaginary parts in
    the odd rows. The result is in bit-reversed order. Each pass over `frame` does two stages."""
    size = 2 * len(twiddles)
    span, stride = size // 4, 2
    while span >= 2:
        for j in range(span // 2):
            k = j * stride
            first = twiddles[k, 0], twiddles[k, 1]
            turned = twiddles[k + size // 4, 0], twiddles[k + size // 4, 1]
            second = twiddles[2 * k, 0], twiddles[2 * k, 1]
            row = 2 * j
            while row < size:
                a, c = _get_complex(frame, row), _get_complex(frame, row + 2 * span)
                a, c = _butterfly(a, c, first)
                b, d = _get_complex(frame, row + span), _get_complex(frame, row + 3 * span)
                b, d = _butterfly(b, d, turned)
                a, b = _butterfly(a, b, second)
                _put_complex(frame, row, a)
                _put_complex(frame, row + span, b)
                c, d = _butterfly(c, d, second)
                _put_complex(frame, row + 2 * span, c)
                _put_complex(frame, row + 3 * span, d)
                row += 4 * span
        span, stride = span // 4, stride * 4
    if span:  # an odd number of stages leaves the last, whose twiddle factor is 1
        for row in range(0, size, 4):
            a, b = _get_complex(frame, row), _get_complex(frame, row + 2)
            _put_complex(frame, row, (a[0] + b[0], a[1] + b[1]))
            _put_complex(frame, row + 2, (a[0] - b[0], a[1] - b[1]))


@lanes.subkernel
def _real_spectrum(
    frame: Floats, twiddles: Floats, rows: Indices, power: bool, out: Floats
) -> None:
    """The spectrum of a real frame, from the half-length complex FFT of `_fft`."""
    half = len(twiddles)
    for k in range(half // 2 + 1):
        a_re, a_im = _get_complex(frame, rows[k])
        b_re, b_im = _get_complex(frame, rows[half - k])
        even_re, even_im, odd_re, odd_im = a_re + b_re, a_im - b_im, a_im + b_im, b_re - a_re
        re = odd_re * twiddles[k, 0] - odd_im * twiddles[k, 1]
        im = fma(odd_re, twiddles[k, 1], odd_im * twiddles[k, 0])
        low_re, low_im, high_re, high_im = even_re + re, even_im + im, even_re - re, even_im - im
        low = fma(low_re, low_re, low_im * low_im) * 0.25
        high = fma(high_re, high_re, high_im * high_im) * 0.25
        put(out, k, low if power else sqrt(low))
        put(out, half - k, high if power else sqrt(high))


@lanes.kernel
def _analyse(
    samples: Pcm,
    starts: Indices,
    window: Floats,
    preemphasis: float,
    power: bool,
    twiddles: Floats,
    rows: Indices,
    weights: Floats,
    spans: Indices,
    floor: float,
    frame: Floats,
    spectrum: Floats,
    sums: Floats,
    energies: Floats,
) -> None:
    for block in range(len(starts)):
        energy = before = full(0)
        for first in range(0, len(window), LANES):
            interleave(samples, starts[block], first, frame)
            if not first:
                before = get(frame, 0)
            for i in range(first, min(first + LANES, len(window))):
                sample = get(frame, i)
                energy = fma(sample, sample, energy)
                put(frame, i, fma(before, -preemphasis, sample) * window[i])
                before = sample
        for i in range(len(window), 2 * len(twiddles)):
            put(frame, i, 0.0)
        _fft(frame, twiddles)
        _real_spectrum(frame, twiddles, rows, power, spectrum)
        for band in range(len(weights)):
            total = full(0)
            for k in range(spans[band, 0], spans[band, 1]):
                total = fma(get(spectrum, k), weights[band, k], total)
            put(sums, (block, band), maximum(total, floor))
        put(energies, block, energy)
