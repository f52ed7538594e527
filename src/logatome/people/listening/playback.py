"""Sounds as they are sent to a listener's page: at the rate of their device.

Browsers resample poorly. From 8 to 48 kHz, one adds an image just above 4 kHz, and another takes
15 dB off 3.8 kHz. Machines hear neither, so the server resamples and the browser need not.
"""

import math
from collections.abc import Callable

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from logatome.audio.files import Pcm, Samples, pcm_to_samples, pcm_to_wav, samples_to_pcm

EDGE_HZ = 100
"""The spectrum is kept as it is up to this far below half the lower rate, and falls to nothing
there. soxr, which resamples recordings, has an edge three times as wide even at 8 kHz."""

MARGIN_S = 0.04
"""The time that is added before and after a sound, for the filter's ringing. To cut that off would
add a click."""

MOST_GAIN_DB = -6
"""The highest gain that a listener can set. A stimulus may reach full scale, and resampling brings
out the higher peaks that lie between its samples. One gain for all keeps their levels alike."""

_DEVICE_RATES_HZ = range(3000, 768_001)  # all at which Web Audio runs


def resampled(samples: Samples, from_hz: int, to_hz: int) -> Samples:
    """Resample by the Fourier transform along the first axis, adding `MARGIN_S` at both ends. Peaks
    that lay between the old samples may pass full scale."""
    from scipy.fft import irfft, next_fast_len, rfft  # over twice as fast as NumPy's

    margin, common = round(MARGIN_S * from_hz), math.gcd(from_hz, to_hz)
    padded = np.pad(samples.T, [(0, 0)] * (samples.ndim - 1) + [(margin, margin)])
    periods = next_fast_len(math.ceil(padded.shape[-1] * common / from_hz), real=True)
    size, new_size = periods * from_hz // common, periods * to_hz // common
    spectrum = rfft(padded, size, norm="forward")
    below_top_hz = min(from_hz, to_hz) / 2 - np.fft.rfftfreq(size, 1 / from_hz)
    edge = below_top_hz < EDGE_HZ
    spectrum[..., edge] *= np.sin(np.pi / 2 * below_top_hz[edge].clip(0) / EDGE_HZ) ** 2
    length = round(padded.shape[-1] * to_hz / from_hz)
    sound = irfft(spectrum, new_size, norm="forward")
    return sound[..., :length].T.astype(np.float32, copy=False)


async def send_sound(request: Request, make: Callable[[], Pcm], rate_hz: int) -> Response:
    """Reply with the sound that `make` gives at `rate_hz`, as a 16-bit WAV file at the rate that
    the request's `?rate_hz=` names. Without another rate, the samples are sent as they are.

    A resampled sound is scaled to fill the 16 bits, so that it neither clips nor gains noise. The
    header `x-scale` gives the factor that undoes this, and `x-margin-s` the time added at each end.
    """
    asked = request.query_params.get("rate_hz", str(rate_hz))
    if not (asked.isdecimal() and len(asked) < 10 and int(asked) in _DEVICE_RATES_HZ):
        raise HTTPException(400)
    device_hz = int(asked)

    def reply() -> Response:
        pcm, scale, margin_s = make(), 1.0, 0.0
        if device_hz != rate_hz:
            samples = resampled(pcm_to_samples(pcm), rate_hz, device_hz)
            scale, margin_s = float(np.abs(samples).max()) * 32768 / 32767 or 1.0, MARGIN_S
            pcm = samples_to_pcm(samples / scale)
        headers = {"x-scale": repr(scale), "x-margin-s": repr(margin_s)}
        return Response(pcm_to_wav(pcm, device_hz), media_type="audio/wav", headers=headers)

    return await run_in_threadpool(reply)
