"""Mel filterbanks, log-mel spectra and MFCCs, as the HTK Book defines them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logatome.audio.files import Pcm
from logatome.audio.framing import Framing

if TYPE_CHECKING:
    from logatome.audio._simd.spectra import Bands

Matrix = NDArray[np.float64]

_KNEE = 0.8


def hz_to_mel(hz: ArrayLike) -> Matrix:
    """Convert frequencies in Hz to mel, by 1127 ln(1 + hz / 700)."""
    return 1127 * np.log1p(np.asarray(hz) / 700)


def mel_to_hz(mel: ArrayLike) -> Matrix:
    """Convert mel to frequencies in Hz, by 700 (exp(mel / 1127) - 1)."""
    return 700 * np.expm1(np.asarray(mel) / 1127)


def mel_edges_hz(channels: int, low_hz: float, high_hz: float) -> Matrix:
    """The corners of the mel filters, equally spaced in mel: `low_hz`, the centre of each channel,
    and `high_hz`."""
    return mel_to_hz(np.linspace(hz_to_mel(low_hz), hz_to_mel(high_hz), channels + 2))


def mel_filterbank(
    framing: Framing, *, channels: int, low_hz: float, high_hz: float, warp: float = 1.0
) -> Matrix:
    """The weights of triangular mel filters of height 1, of shape (channels, FFT bins).

    The bin nearest to each end of the band is left out, and with it DC. Frequencies count
    `warp` times as high up to a knee, from where a straight line leads to `high_hz`.
    """
    knee_hz = _KNEE * high_hz / max(warp, 1)
    hz = framing.frequencies_hz()
    hz += np.interp(hz, [0, knee_hz, high_hz], [0, (warp - 1) * knee_hz, 0])
    edges = hz_to_mel(mel_edges_hz(channels, low_hz, high_hz))
    distance = np.abs(hz_to_mel(hz) - edges[1:-1, None])
    weights = np.maximum(1 - distance / (edges[1] - edges[0]), 0)
    bin_hz = framing.rate_hz / framing.fft_size
    weights[:, : int(low_hz / bin_hz + 1.5)] = 0
    weights[:, int(high_hz / bin_hz + 0.5) :] = 0
    return weights


def dct_matrix(cepstra: int, channels: int) -> Matrix:
    """The discrete cosine transform from log-mel channels j to the cepstra i = 0 to `cepstra`:
    sqrt(2 / channels) cos(pi i (j + 1/2) / channels)."""
    angles = np.outer(np.arange(cepstra + 1), np.arange(channels) + 0.5) * (np.pi / channels)
    return np.sqrt(2 / channels) * np.cos(angles)


def lifter_weights(cepstra: int, lifter: int) -> Matrix:
    """The liftering weights of the cepstra i = 0 to `cepstra`: 1 + lifter / 2 sin(pi i / lifter),
    or all 1 if `lifter` is 0."""
    return 1 + lifter / 2 * np.sin(np.pi * np.arange(cepstra + 1) / max(lifter, 1))


_SILENCE_FLOOR = 50 * math.log(10) / 10  # 50 dB, as a natural logarithm of energy
_ENERGY_SCALE = 0.1


@dataclass(frozen=True)
class Mfcc:
    """A front end that gives mel-frequency cepstral coefficients: for each 10 ms frame, c1 to
    c`cepstra` and then an energy term. With the same settings they are HTK's."""

    channels: int = 26
    low_hz: float = 100.0
    high_hz: float = 8000.0
    """The upper edge of the filterbank. Half the sample rate is used if that is lower."""
    preemphasis: float = 0.97
    power: bool = True
    """Whether the channels sum the power spectrum or the magnitude."""
    cepstra: int = 12
    lifter: int = 22
    energy: Literal["c0", "normalised"] = "c0"
    """The energy term: c0 (HTK's `_0`), or the log energy normalised to the stimulus's peak (HTK's
    `_E`), which is 1 - 0.1 (peak - log energy) with a floor 50 dB below the peak."""
    deltas: int = 0
    """How many time derivatives are appended: 1 for deltas, 2 for accelerations as well."""
    warp: float = 1.0
    """The factor of vocal tract length warping. Above 1, the tract seems shorter."""

    def band_hz(self, rate_hz: int) -> tuple[float, float]:
        """The lowest and the highest frequency of the filterbank at this sample rate."""
        return self.low_hz, min(self.high_hz, rate_hz / 2)

    def filterbank(self, rate_hz: int) -> Matrix:
        """The weights of the mel filters at this sample rate, of shape (channels, FFT bins)."""
        low_hz, high_hz = self.band_hz(rate_hz)
        return mel_filterbank(
            Framing(rate_hz), channels=self.channels, low_hz=low_hz, high_hz=high_hz, warp=self.warp
        )

    def cepstrum_matrix(self) -> Matrix:
        """The matrix from a log-mel spectrum to the liftered c1 to c`cepstra`, and then c0."""
        weights = lifter_weights(self.cepstra, self.lifter)
        return np.roll(weights[:, None] * dct_matrix(self.cepstra, self.channels), -1, axis=0)

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[NDArray[np.float32]]:
        """The MFCCs of each stimulus, of shape (frames, values). Under 25 ms it has no frames."""
        from logatome.audio._simd.batches import with_deltas

        features = []
        for bands in _log_mel(stimuli, rate_hz, self, _cepstrum_matrix(self)):
            rows = bands.values
            if self.energy == "normalised":
                energy = np.log(np.maximum(bands.energy, 1))
                drop = np.minimum(bands.peak(energy) - energy, _SILENCE_FLOOR)
                rows[-1] = 1 - _ENERGY_SCALE * drop
            statics = bands.split(rows)
            features += with_deltas(statics, self.deltas) if self.deltas else statics
        return features


_filterbank = lru_cache(maxsize=32)(Mfcc.filterbank)
_cepstrum_matrix = lru_cache(maxsize=32)(Mfcc.cepstrum_matrix)


def _log_mel(
    stimuli: Sequence[Pcm], rate_hz: int, mel: Mfcc, matrix: Matrix | None = None
) -> Iterator["Bands"]:
    """The log-mel spectra of the stimuli, multiplied by any `matrix` (values, channels)."""
    from logatome.audio._simd.spectra import analyse

    return analyse(
        stimuli,
        Framing(rate_hz),
        _filterbank(mel, rate_hz),
        preemphasis=mel.preemphasis,
        power=mel.power,
        log=True,
        matrix=matrix,
    )


CLASSIC = Mfcc(low_hz=0.0, high_hz=math.inf, power=False, energy="normalised")
"""The MFCCs of HTK's usual recipe `MFCC_E_D_A`, without the deltas and accelerations."""


Frames = NDArray[np.float32]


def from_log_mel(
    stimuli: Sequence[Pcm], rate_hz: int, mel: Mfcc, convert: Callable[[Frames], Frames]
) -> list[Frames]:
    """Compute features from the log-mel spectra of each stimulus, as (frames, values).

    `convert` turns natural logarithms of shape (channels, frames) into features of shape (values,
    frames). It gets the frames of several stimuli at once, one after another.
    """
    groups = _log_mel(stimuli, rate_hz, mel)
    return [frames for bands in groups for frames in bands.split(convert(bands.values))]


@dataclass(frozen=True)
class LogMel:
    """A front end that gives each frame's log-mel spectrum less its mean, and then c0."""

    mel: Mfcc

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[Frames]:
        channels = self.mel.channels
        matrix = np.vstack([np.eye(channels) - 1 / channels, self.mel.cepstrum_matrix()[-1]])
        groups = _log_mel(stimuli, rate_hz, self.mel, matrix)
        return [frames for bands in groups for frames in bands.split(bands.values)]
