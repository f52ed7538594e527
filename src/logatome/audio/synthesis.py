"""Synthetic speech from eSpeak NG, whose library (GPL-3) comes with espeakng-loader."""

import ctypes
import os
import threading
from dataclasses import dataclass
from functools import cache

import numpy as np

from logatome.audio.files import Samples, pcm_to_samples, resample
from logatome.errors import LogatomeError

# From eSpeak NG's speak_lib.h.
_SYNCHRONOUS, _DO_NOT_EXIT = 2, 0x8000
_RATE, _VOLUME, _PITCH, _RANGE = 1, 2, 3, 4
_CHARACTER, _UTF8_WITH_PHONEMES = 1, 0x101
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)

_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Delivery:
    """How something is said."""

    words_per_minute: int = 150
    volume: int = 60
    """100 is eSpeak's usual level."""
    pitch: int = 50
    """0 to 99, around the voice's own at 50."""
    pitch_range: int = 50


class _Engine:
    def __init__(self) -> None:
        import espeakng_loader

        self.library = ctypes.CDLL(espeakng_loader.get_library_path())
        data = os.fsencode(espeakng_loader.get_data_path())
        self.rate_hz: int = self.library.espeak_Initialize(_SYNCHRONOUS, 2000, data, _DO_NOT_EXIT)
        if self.rate_hz <= 0:
            raise LogatomeError(f"eSpeak NG could not start with its data in {os.fsdecode(data)}.")
        self.voice = ""
        self.blocks: list[bytes] = []
        self._callback = _Callback(self._receive)  # kept, since C holds a pointer to it
        self.library.espeak_SetSynthCallback(self._callback)

    def _receive(self, samples: int | None, count: int, events: int | None) -> int:
        if samples:
            self.blocks.append(ctypes.string_at(samples, 2 * count))
        return 0


@cache
def _engine() -> _Engine:
    return _Engine()


def speak(text: str, voice: str, delivery: Delivery, *, rate_hz: int, seed: int) -> Samples:
    """Say text, or eSpeak's phonemes in [[brackets]], in a voice such as "de+f2"."""
    with _one_at_a_time:
        engine = _engine()
        library = engine.library
        if voice != engine.voice and library.espeak_SetVoiceByName(voice.encode()):
            raise LogatomeError(f'eSpeak NG has no voice "{voice}".')
        engine.voice, engine.blocks = voice, []
        library.espeak_ng_SetRandSeed(ctypes.c_long(seed % 2**31))
        library.espeak_SetParameter(_RATE, delivery.words_per_minute, 0)
        library.espeak_SetParameter(_VOLUME, delivery.volume, 0)
        library.espeak_SetParameter(_PITCH, delivery.pitch, 0)
        library.espeak_SetParameter(_RANGE, delivery.pitch_range, 0)
        data = text.encode()
        size = ctypes.c_size_t(len(data) + 1)
        library.espeak_Synth(data, size, 0, _CHARACTER, 0, _UTF8_WITH_PHONEMES, None, None)
        pcm = np.frombuffer(b"".join(engine.blocks), np.int16)
    return resample(pcm_to_samples(np.trim_zeros(pcm)), engine.rate_hz, rate_hz)
