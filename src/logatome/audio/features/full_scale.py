"""Bringing a recording to full scale, and counting its clipped samples on the way."""

import numpy as np

from logatome.audio._simd.lanes import kernel
from logatome.audio.files import Exact, Pcm

_TOP = 32766


def to_full_scale(samples: Exact, *, shortest: int) -> tuple[Pcm, float, int]:
    """A recording at full scale, without DC, and with zeros up to `shortest` samples.

    Also returns the value that an amplitude of 1 has there, and the number of clipped samples:
    those within 4 % of either peak, if they far outnumber those a little below it.
    """
    scale = 32768.0
    if samples.dtype != np.int16:
        scale = _TOP / float(np.abs(samples).max(initial=1e-9))
        samples = np.rint(samples * scale).astype(np.int16)
    pcm = np.zeros(max(len(samples), shortest), np.int16)
    gain, clipped = _amplify(np.ascontiguousarray(samples), pcm)
    return pcm, scale * gain, clipped


@kernel
def _amplify(samples: Pcm, out: Pcm) -> tuple[float, int]:
    total, top, bottom = 0, np.int16(0), np.int16(0)
    for i in range(len(samples)):
        total, top, bottom = total + samples[i], max(top, samples[i]), min(bottom, samples[i])
    mean = np.float32(total / max(len(samples), 1))
    gain = np.float32(_TOP / max(float(top - mean), float(mean - bottom), 1e-4))
    for i in range(len(samples)):
        out[i] = np.int32((np.float32(samples[i]) - mean) * gain)
    clipped = 0
    for peak in (np.float32(top), np.float32(bottom)):
        at_peak, near_peak = np.int32(0), np.int32(0)
        for i in range(len(samples)):
            along = np.float32(samples[i]) * peak
            at_peak = np.int32(at_peak + (along > np.float32(0.96) * peak * peak))
            near_peak = np.int32(near_peak + (along > np.float32(0.8) * peak * peak))
        clipped += int(at_peak) if at_peak > 5 and at_peak > 2 * (near_peak - at_peak) else 0
    return float(gain), clipped
