"""Logatomes of Meyer's design, spoken by eSpeak NG."""

from dataclasses import replace

import numpy as np

from logatome.audio.files import Pcm, samples_to_pcm
from logatome.audio.synthesis import Delivery, speak
from logatome.corpus.words import Word
from logatome.seeds import derive_rng

RATE_HZ = 16000
VOICES = {
    **dict.fromkeys(("f1", "f2", "f3", "f4", "f5", "linda"), "female"),
    **dict.fromkeys(("m1", "m2", "m3", "m4", "m6", "m7"), "male"),
}
"""Variants of eSpeak's German voice, with the sex that each imitates."""

STYLES = {
    "statement": Delivery(),
    "question": Delivery(pitch_range=80),
    "fast": Delivery(words_per_minute=240),
    "slow": Delivery(words_per_minute=100),
    "loud": Delivery(volume=90, pitch=68),
    "quiet": Delivery(volume=20, pitch=38, pitch_range=25),
}

_ESPEAK = {"ɛ": "E", "ɪ": "I", "ɔ": "O", "ʊ": "U", "ʃ": "S", "aː": "A:"}
_VOWELS = "aeiouɛɪɔʊ"
_ROOM_NOISE = 10 ** (-66 / 20)


def synthesise(word: Word, voice: str, style: str, *, seed: int, silence_s: float) -> Pcm:
    """One take, with its own pace and pitch, and faint noise throughout and at each end."""
    rng = derive_rng(seed, word.id, voice, style)
    phonemes = [_ESPEAK.get(phone, phone.replace("ː", ":")) for phone in word.phones]
    stressed = next(i for i, phone in enumerate(word.phones) if phone[0] in _VOWELS)
    phonemes[stressed] = f"'{phonemes[stressed]}"
    usual = STYLES[style]
    delivery = replace(
        usual,
        words_per_minute=round(usual.words_per_minute * rng.uniform(0.88, 1.12)),
        pitch=usual.pitch + int(rng.integers(-8, 9)),
    )
    text = f"[[{'|'.join(phonemes)}]]{'?' if style == 'question' else '.'}"
    speech = speak(text, f"de+{voice}", delivery, rate_hz=RATE_HZ, seed=int(rng.integers(2**31)))
    silence = round(silence_s * RATE_HZ)
    samples = rng.standard_normal(len(speech) + 2 * silence, np.float32) * np.float32(_ROOM_NOISE)
    samples[silence : silence + len(speech)] += speech
    return samples_to_pcm(samples)
