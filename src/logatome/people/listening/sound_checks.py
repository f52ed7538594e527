"""The sounds of the checks before the trials: tones to count, a level to set, Huggins pitch.

A listener's `puzzle` is the secret seed from which their sounds and right answers are drawn.
"""

from collections.abc import Sequence

import numpy as np

from logatome.audio.effects.noises import power_shares, shaped_noise
from logatome.audio.files import Pcm, Samples, samples_to_pcm
from logatome.audio.levels import db_to_gain, rms
from logatome.seeds import derive_rng

MAX_TONES = 6
HEADPHONE_TRIALS = 6

_LOUDEST_NOISE_DBOV = -15  # Gaussian noise then stays below full scale
_NOISE_S = 10

CENTRE_HZ = 600
HALF_WIDTH = 0.06
"""The band that holds the Huggins pitch: its centre, and its half width as a share of that."""
INTERVALS = 3
"""The noises in a trial of the headphone check."""
_GAP_S = 0.5
_RAMP_S = 0.01


def shortfall_db(level_dbov: float) -> int:
    """By how many whole dB a noise has to stay below speech of this level, so as not to clip."""
    return max(0, int(np.ceil(level_dbov - _LOUDEST_NOISE_DBOV)))


def _rms(level_dbov: float) -> float:
    return db_to_gain(level_dbov - shortfall_db(level_dbov))


def calibration_noise(
    speech: Sequence[Samples], *, rate_hz: int, level_dbov: float, rng: np.random.Generator
) -> Pcm:
    """Steady noise with the long-term spectrum of `speech`."""
    spectrum = np.sqrt(power_shares(np.concatenate(speech), rate_hz))
    noise = shaped_noise(spectrum.astype(np.float32), _NOISE_S * rate_hz, rng=rng)
    return samples_to_pcm(noise * _rms(level_dbov) / rms(noise))


def one_after_another(speech: Sequence[Samples], rate_hz: int) -> Pcm:
    """Join words into one sound, with a pause of a third of a second after each."""
    return samples_to_pcm(np.concatenate([np.pad(word, (0, rate_hz // 3)) for word in speech]))


def tone_count(puzzle: str) -> int:
    """The number of tones that the sound check plays for the seed `puzzle`: its right answer."""
    return int(derive_rng(0, puzzle, "tones").integers(2, MAX_TONES + 1))


def tones(puzzle: str, *, rate_hz: int, level_dbov: float) -> Pcm:
    """The tones to count, in a sound whose length does not tell how many there are."""
    length = rate_hz // 4
    tone = np.sin(2 * np.pi * 660 * np.arange(length) / rate_hz) * np.hanning(length)
    sound = np.zeros((MAX_TONES, 2 * length))
    sound[: tone_count(puzzle), length:] = tone * _rms(level_dbov)
    return samples_to_pcm(sound.ravel())


def pitched_noises(puzzle: str) -> list[int]:
    """For each trial of the headphone check, which of its three noises holds the pitch, from 0."""
    return derive_rng(0, puzzle, "pitch").integers(INTERVALS, size=HEADPHONE_TRIALS).tolist()


def headphone_trial(puzzle: str, number: int, *, rate_hz: int, level_dbov: float) -> Pcm:
    """The stereo sound of trial `number` (from 0) of the headphone check, of shape (samples, 2)."""
    target, rng = pitched_noises(puzzle)[number], derive_rng(0, puzzle, number)
    return samples_to_pcm(huggins_trial(target, rate_hz=rate_hz, rms=_rms(level_dbov), rng=rng))


def huggins_trial(target: int, *, rate_hz: int, rms: float, rng: np.random.Generator) -> Samples:
    """Three stereo noises of 1 s, of shape (samples, 2). Noise `target` (from 0) holds a Huggins
    pitch: a faint tone that is heard only over headphones.

    In it the right ear is shifted by 180 degrees over 600 Hz ± 6 %. Either ear alone gets plain
    white noise throughout.
    """
    frequencies_hz = np.fft.rfftfreq(rate_hz, 1 / rate_hz)
    shift = np.where(np.abs(frequencies_hz - CENTRE_HZ) <= CENTRE_HZ * HALF_WIDTH, -1, 1)
    rising = np.minimum(np.arange(rate_hz) / (_RAMP_S * rate_hz), 1)
    envelope = (rising * rising[::-1])[:, None]
    parts = []
    for interval in range(INTERVALS):
        left = rng.standard_normal(rate_hz) * rms
        right = np.fft.irfft(np.fft.rfft(left) * shift, rate_hz) if interval == target else left
        parts += [np.column_stack([left, right]) * envelope, np.zeros((int(_GAP_S * rate_hz), 2))]
    return np.concatenate(parts[:-1], dtype=np.float32)
