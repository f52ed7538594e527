"""Levels in dB relative to full scale (dBov, where a full square wave has 0)."""

import math

import numpy as np

from logatome.audio.files import Samples


def db_to_gain(db: float) -> float:
    """The factor on the samples."""
    return float(10 ** (db / 20))


def peak(samples: Samples) -> float:
    """The largest magnitude; 0 if there are no samples."""
    return float(max(samples.max(initial=0), -samples.min(initial=0)))


def rms(samples: Samples) -> float:
    """The root mean square; 0 if there are no samples."""
    return math.sqrt(float(np.dot(samples, samples)) / max(len(samples), 1))
