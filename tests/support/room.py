"""The sounds of a room in which a scripted talker speaks. All but the words are synthetic."""

import numpy as np
from scipy.signal import butter, iirpeak, lfilter

SLOPES = {"white": 0, "pink": 0.5, "rumble": 1}


def loudest_db(samples, rate_hz):
    """The level of the loudest 20 ms."""
    length = rate_hz // 50
    frames = samples[: len(samples) // length * length].reshape(-1, length)
    return 10 * np.log10((frames**2).mean(axis=1).max())


def at_level(samples, level_db, rate_hz):
    return samples * 10 ** ((level_db - loudest_db(samples, rate_hz)) / 20)


def background(rng, seconds, rate_hz, level_db, kind="pink"):
    """Steady noise that can be looped. Its spectrum is flat below 50 Hz."""
    length = round(seconds * rate_hz)
    gains = np.maximum(np.fft.rfftfreq(length, 1 / rate_hz), 50) ** -SLOPES[kind]
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * gains, length)
    return noise / noise.std() * 10 ** (level_db / 20)


def _through_a_throat(rng, source, rate_hz):
    formants_hz = rng.uniform((350, 1100, 2200), (800, 1800, 3200))
    return sum(
        weight * lfilter(*iirpeak(hz, hz / rng.uniform(200, 400), fs=rate_hz), source)
        for hz, weight in zip(formants_hz, (1, 0.6, 0.3), strict=True)
    )


def cough(rng, rate_hz):
    """One or two explosions of noise that die away. Half of them end with a little voice."""
    bouts = []
    for _ in range(rng.integers(1, 3)):
        time = np.arange(round(rng.uniform(0.25, 0.4) * rate_hz)) / rate_hz
        source = rng.normal(size=len(time)) * (np.exp(-time / rng.uniform(0.04, 0.12)) + 0.15)
        if rng.random() < 0.5:
            last = time > time[-1] - rng.uniform(0.05, 0.1)
            pitch_hz = rng.uniform(150, 350)
            pulses = np.diff(np.floor(time * pitch_hz), prepend=0) * np.sqrt(rate_hz / pitch_hz)
            source = np.where(last, 0.3 * source + 0.3 * pulses, source)
        fade = np.minimum(time / 0.005, 1) * np.minimum(time[::-1] / 0.03, 1)
        bouts += [source * fade, np.zeros(round(rng.uniform(0.03, 0.2) * rate_hz))]
    return _through_a_throat(rng, np.concatenate(bouts[:-1]), rate_hz)


def click(rng, rate_hz):
    """A key or a tongue: 30 ms, of which the first few hold nearly all."""
    time = np.arange(round(0.03 * rate_hz)) / rate_hz
    return rng.normal(size=len(time)) * np.exp(-time / rng.uniform(0.001, 0.005))


def rustle(rng, rate_hz, seconds=0.12):
    """A breath or a sleeve."""
    length = round(seconds * rate_hz)
    low_pass = butter(1, rng.uniform(500, 3500), fs=rate_hz)
    return lfilter(*low_pass, rng.normal(size=length)) * np.hanning(length) ** 0.3


def whisper(rng, rate_hz):
    length = round(0.4 * rate_hz)
    return _through_a_throat(rng, rng.normal(size=length), rate_hz) * np.hanning(length)


DISTURBANCES = {"cough": (cough, -10, 6), "click": (click, -20, 0), "rustle": (rustle, -25, -10)}
"""What makes each, and the range of its level in dB relative to the talker's words."""


def disturbance(rng, kind, rate_hz, speech_db):
    make, *range_db = DISTURBANCES[kind]
    return at_level(make(rng, rate_hz), speech_db + rng.uniform(*range_db), rate_hz)
