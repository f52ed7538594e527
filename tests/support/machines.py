"""Small corpora in memory, and a machine's way from stimuli to scores."""

import numpy as np
from pydantic import TypeAdapter

from logatome.audio.files import read_audio, samples_to_pcm
from logatome.corpus.words import Word
from logatome.machines.kinds import MachineSettings
from logatome.machines.protocol import Examples, Sounds

DIGITS = tuple(
    Word(str(number), label)
    for number, label in enumerate(
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    )
)
VOWELS = (Word("i", "heed"), Word("a", "hod"), Word("u", "who'd"))
_FORMANTS_HZ = {"i": (300, 2300), "a": (750, 1150), "u": (320, 850)}


def machines(sections, folder="."):
    """The `[machines]` section of a study in `folder`."""
    return TypeAdapter(MachineSettings).validate_python(sections, context={"folder": folder})


def machine(folder=".", /, **settings):
    return machines({"one": settings}, folder)["one"]


def vowels(talkers, *, rate_hz=8000, takes=2, words=VOWELS):
    """Stimuli, words and talkers of synthetic vowels. Each talker's number sets their voice."""
    rows = []
    for talker in talkers:
        rng = np.random.default_rng(talker)
        f0_hz, size = rng.uniform(100, 200), rng.uniform(0.95, 1.05)
        for word in words * takes:
            times = np.arange(int(rate_hz * rng.uniform(0.25, 0.35))) / rate_hz
            hz = np.arange(1, 3500 // f0_hz) * f0_hz * rng.uniform(0.95, 1.05)
            gains = sum(1 / (1 + ((hz - size * f) / 90) ** 2) for f in _FORMANTS_HZ[word.id])
            wave = gains @ np.sin(2 * np.pi * np.outer(hz, times)) * np.hanning(len(times))
            wave = 0.1 * wave + rng.normal(0, 3e-4, len(times))
            rows.append((samples_to_pcm(wave), word, f"t{talker}"))
    return tuple(map(list, zip(*rows, strict=True)))


def digits(data, talkers, takes):
    """Stimuli, words and talkers of real digits at 8 kHz."""
    rows = [
        (samples_to_pcm(read_audio(data / f"fsdd/audio/{w.id}_{talker}_{take}.wav")[0]), w, talker)
        for talker in talkers
        for w in DIGITS
        for take in range(takes)
    ]
    return tuple(map(list, zip(*rows, strict=True)))


def hear(machine, alternatives, stimuli, rate_hz=8000):
    return Sounds({end: end(stimuli, rate_hz) for end in machine.front_ends(alternatives)}, rate_hz)


def train(machine, alternatives, corpus=([], [], []), rate_hz=8000):
    stimuli, words, talkers = corpus
    examples = Examples(hear(machine, alternatives, stimuli, rate_hz), words, talkers)
    return machine.learn(examples, alternatives, rng=np.random.default_rng(1))


def accuracy(scores, alternatives, words):
    return np.mean([alternatives[i] == w for i, w in zip(scores.argmax(1), words, strict=True)])
