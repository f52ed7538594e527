"""Noticing recordings that hold more than their word, by counting syllables."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from logatome.audio.files import Samples
from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import Word
from logatome.errors import some_of

_VOWELS = re.compile("[aeiouyæøœɐɑɒɔəɚɛɜɝɞɘɤɨɪɯɵɶʉʊʌʏ]+")
_UNKNOWN_WORD = 2  # syllables, for a word without a known vowel
_FRAME_S = 0.01
_SMOOTH = np.hanning(9)
_VOWEL_BAND_HZ = 300, 2500
_LOUD_DB, _DIP_DB = 15, 6
_SAMPLED = 24
_TOO_MANY_IN_MOST, _TOO_MANY_IN_ONE = 2, 3
"""The extra syllables that are reported if most recordings have them, and if a single one does."""


def about_phrases(corpus: Corpus, each_of: Sequence[Recording] = ()) -> Iterator[str]:
    """Warn the user of recordings that have many more syllables than their word, unless the study
    names a carrier. If most recordings are fine, only those in `each_of` are checked one by one."""
    if corpus.carrier:
        return

    def extra(recording: Recording) -> int:
        heard = _syllables(corpus.load(recording), corpus.rate_hz)
        return heard - _expected(corpus.words[recording.word])

    some = corpus.testable[:: len(corpus.testable) // _SAMPLED + 1]
    if 2 * sum(extra(recording) >= _TOO_MANY_IN_MOST for recording in some) > len(some):
        yield (
            "The recordings seem to hold more than one word each. If the words are spoken in a "
            "phrase, every machine is misled until you name it under [corpus], as in "
            'carrier = "Please select the word {word}".'
        )
    elif long := [r.file for r in each_of if extra(r) >= _TOO_MANY_IN_ONE]:
        yield f"{len(long):,} recording(s) seem to hold more than one word: {some_of(long)}."


def _expected(word: Word) -> int:
    """About how many syllables a word has: its runs of vowels, in its phones or else its label."""
    if word.phones:
        return max(sum(bool(_VOWELS.search(phone)) for phone in word.phones), 1)
    parts = unicodedata.normalize("NFD", word.label.lower()).split()
    return sum(len(_VOWELS.findall(part)) or _UNKNOWN_WORD for part in parts)


def _syllables(samples: Samples, rate_hz: int) -> int:
    """The number of loud peaks in the band of the vowels that have a clear dip between them."""
    size = round(_FRAME_S * rate_hz)
    frames = np.pad(samples, (0, size - len(samples) % size)).reshape(-1, size)
    low, high = (round(hz * _FRAME_S) for hz in _VOWEL_BAND_HZ)
    power = np.square(np.abs(np.fft.rfft(frames * np.hanning(size))[:, low:high])).sum(axis=1)
    levels_db = 10 * np.log10(np.convolve(power, _SMOOTH) + 1e-12)
    loud_db = levels_db.max() - _LOUD_DB
    count, lowest, highest = 0, -np.inf, None
    for level_db in levels_db.tolist():
        if highest is None:  # between syllables
            lowest = min(lowest, level_db)
            if level_db > max(lowest + _DIP_DB, loud_db):
                count, highest = count + 1, level_db
        elif level_db < (highest := max(highest, level_db)) - _DIP_DB:
            lowest, highest = level_db, None
    return count
