"""Where the word lies in a recording of a carrier phrase, such as "Please select the word went".

One talker's recordings are aligned in time and averaged. They are alike while the carrier lasts,
and differ once the word begins. The end of the word is found in the same way, backwards. Only the
undamaged sound is used, and nothing of which word each recording holds.
"""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from logatome import cores
from logatome.audio._simd.lanes import kernel
from logatome.audio._simd.spectra import analyse
from logatome.audio.features.mfcc import mel_filterbank
from logatome.audio.files import samples_to_pcm
from logatome.audio.framing import HOP_MS, WINDOW_MS, Framing
from logatome.audio.levels import peak
from logatome.corpus.model import Corpus, Recording, WordNotFound
from logatome.corpus.words import WORD_FIELD

Spectra = NDArray[np.float64]
"""Shape (frames, bands): levels in dB above a floor."""

_BANDS = 16
_DEPTH_DB = 50  # of the floor, below the loudest band of any frame
_SPEECH_DB = 25  # frames further below the loudest are pauses
_SHORTEST = 10  # frames of a word
_MOST_AVERAGED = 100  # of a talker's recordings
_SLIP_COST = 4.0  # of leaving the tempo for a frame, in squared dB a band
_LONGEST_WORD, _SHORTEST_REST = 4, 0.5
"""The most time that a letter of the word may take, and the least that a letter of the word and of
what follows it may, as multiples of the time of a letter before it."""
_DIFFERENT = 2.5
"""In the word, recordings lie at least this many times further from their mean than in the
carrier, in squared dB."""
_LASTING = 8  # frames for which the recordings must differ
_SHARED_START = 40  # frames: the longest that words begin alike
_BREAK_DB = 1  # frames this near to the quietest are a break in the sound


def word_times(corpus: Corpus) -> dict[str, tuple[float, float | None]]:
    """When the word starts and ends in each recording of the corpus's carrier, in seconds, by file.

    The end is None if the carrier has nothing after the word. Training-only words and sentences
    have no carrier, and are left out.
    """
    by_talker: dict[str, list[Recording]] = {}
    for recording in corpus.testable:
        by_talker.setdefault(recording.talker, []).append(recording)
    found = cores.parallel_map(lambda own: _of_one_talker(corpus, own), list(by_talker.values()))
    return {file: times for each in found for file, times in each.items()}


def _of_one_talker(
    corpus: Corpus, recordings: Sequence[Recording]
) -> dict[str, tuple[float, float | None]]:
    if len({recording.word for recording in recordings}) < 2:
        raise WordNotFound(
            "it must hear the word apart from its carrier, which is found by comparing a talker's "
            f'words. But "{recordings[0].talker}" said only one word. Leave that talker out.'
        )
    whole = [_spectra(corpus, recording) for recording in recordings]
    speech = [_speech(spectra) for spectra in whole]
    phrases = [spectra[part] for spectra, part in zip(whole, speech, strict=True)]
    before, after = (sum(map(str.isalnum, s)) for s in (corpus.carrier or "").split(WORD_FIELD))
    words = {corpus.words[recording.word].label for recording in recordings}
    heads = _carrier_frames(phrases, words, before, after)
    tails = _carrier_frames([p[::-1] for p in phrases], {w[::-1] for w in words}, after, before)

    def seconds(frame: int) -> float:
        return (frame * HOP_MS + (WINDOW_MS - HOP_MS) / 2) / 1000

    times: dict[str, tuple[float, float | None]] = {}
    for recording, part, head, tail in zip(recordings, speech, heads, tails, strict=True):
        start = part.start + head
        end = max(part.stop - tail, start + _SHORTEST)
        times[recording.file] = seconds(start) if before else 0.0, seconds(end) if after else None
    return times


def _spectra(corpus: Corpus, recording: Recording) -> Spectra:
    framing, samples = Framing(corpus.rate_hz), corpus.load(recording)
    high_hz = min(corpus.rate_hz / 2, 7000)
    weights = mel_filterbank(framing, channels=_BANDS, low_hz=200, high_hz=high_hz)
    missing = max(framing.length + _SHORTEST * framing.hop - len(samples), 0)
    pcm = samples_to_pcm(np.pad(samples / (peak(samples) or 1), (0, missing)))
    (bands,) = analyse([pcm], framing, weights)
    power = bands.split(bands.values)[0].astype(np.float64)
    return 10 * np.log10(1 + power / power.max(initial=1) * 10 ** (_DEPTH_DB / 10))


def _speech(spectra: Spectra) -> slice:
    """The frames of a recording that remain without the silence at its start and its end."""
    loud = np.flatnonzero(spectra.max(axis=1) >= spectra.max() - _SPEECH_DB)
    return slice(int(loud[0]), int(loud[-1]) + 1)


def _carrier_frames(
    phrases: Sequence[Spectra], words: Collection[str], before: int, after: int
) -> list[int]:
    """For each recorded phrase, the number of frames of carrier before the word starts.

    `before` and `after` are the numbers of letters in the carrier on either side of the word. With
    the spellings in `words`, they limit where the start is looked for.
    """
    if not before:
        return [0] * len(phrases)
    some = phrases[:: -(-len(phrases) // _MOST_AVERAGED)]
    mean = sorted(some, key=len)[len(some) // 2]
    for _ in range(3):
        aligned = np.array([phrase[_align(mean, phrase)] for phrase in some])
        mean = aligned.mean(axis=0)
    spread = aligned.var(axis=0).mean(axis=1)
    letters = np.mean([len(word) for word in words])
    first, last = (
        max(round(len(mean) * before / (before + rest)), 1)
        for rest in (_LONGEST_WORD * letters + after, _SHORTEST_REST * (letters + after))
    )
    usual, most = np.median(spread[:first]) + 1, np.quantile(spread[first - 1 :], 0.9)
    differs = spread > max(_DIFFERENT * usual, np.sqrt(usual * most))
    length = next((n for n in range(first, last) if differs[n : n + _LASTING].all()), last)
    if length == last or len({word[0] for word in words}) == 1:
        # The words begin alike, as "pat" and "pad" do. So take the last break in the sound.
        earliest = max(length - _SHARED_START, first) - 1
        levels = mean[earliest:length].mean(axis=1)
        length = earliest + int(np.flatnonzero(levels <= levels.min() + _BREAK_DB)[-1]) + 1
    return [int(_align(mean[:length], phrase)[-1]) + 1 for phrase in phrases]


def _align(template: Spectra, phrase: Spectra) -> NDArray[np.int64]:
    """For each frame of `template`, the frame of `phrase` that matches it, by dynamic time warping.

    Both start together, the phrase may be up to twice as slow, and it need not be used up.
    """
    costs = np.square(template).sum(axis=1)[:, None] - 2 * template @ phrase.T
    costs = (costs + np.square(phrase).sum(axis=1)) / _BANDS
    path = np.empty(len(template), np.int64)
    _cheapest_path(costs, np.zeros(costs.shape, np.int64), path)
    return path


@kernel
def _cheapest_path(costs: Spectra, steps: NDArray[np.int64], path: NDArray[np.int64]) -> None:
    rows, columns = costs.shape
    for j in range(columns):
        costs[0, j] += _SLIP_COST * j * j / _SHORTEST
    for i in range(1, rows):
        for j in range(columns):
            best = costs[i - 1, j] + _SLIP_COST
            for step in range(1, min(j, 2) + 1):
                total = costs[i - 1, j - step] + _SLIP_COST * (step - 1)
                if total < best:
                    best, steps[i, j] = total, step
            costs[i, j] += best
    path[-1] = costs[-1].argmin()
    for i in range(rows - 1, 0, -1):
        path[i - 1] = path[i] - steps[i, path[i]]
