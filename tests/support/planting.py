"""Known faults planted in a copy of a corpus."""

from collections import Counter

import numpy as np

from logatome.audio.files import pcm_to_wav, samples_to_pcm

KINDS = {
    "room noise": "empty",
    "another word": "wrong-word",
    "cut": "truncated",
    "quiet": "level",
    "clipped": "level",
}


def plant_faults(corpus, folder, *, seed, share=0.02):
    """Write the corpus to `folder` with faults in `share` of its files; return each one's kind."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(corpus.recordings), round(share * len(corpus.recordings)), False)
    planted = {corpus.recordings[i].file: list(KINDS)[n % len(KINDS)] for n, i in enumerate(chosen)}
    folder.mkdir(parents=True)
    for recording in corpus.recordings:
        samples = corpus.load(recording)
        if kind := planted.get(recording.file):
            samples = _spoil(samples, kind, recording, corpus, rng)
        (folder / recording.file).write_bytes(pcm_to_wav(samples_to_pcm(samples), corpus.rate_hz))
    return planted


def _spoil(samples, kind, recording, corpus, rng):
    peak = np.abs(samples).max()
    if kind == "room noise":
        spectrum = np.fft.rfft(rng.standard_normal(len(samples)))
        slope = rng.choice([0, 0.5, 1])  # white, pink or brown
        noise = np.fft.irfft(spectrum / (np.arange(len(spectrum)) + 20) ** slope, len(samples))
        return noise / noise.std() * max(peak * 10 ** (rng.uniform(-55, -35) / 20), 2 / 32768)
    if kind == "another word":
        alternatives = {word.id for word in corpus.closed_sets[corpus.words[recording.word].set]}
        alternatives.remove(recording.word)
        same = [
            r for r in corpus.recordings if r.talker == recording.talker and r.word in alternatives
        ]
        return corpus.load(same[rng.integers(len(same))]) * 0.99  # no exact duplicate
    if kind == "cut":
        third = len(samples) // 3
        return samples[third:] if rng.random() < 0.5 else samples[:-third]
    if kind == "quiet":
        return samples * 10 ** (-30 / 20)
    return np.clip(samples / peak * rng.uniform(4, 12), -1, 1)


def tally(faults, planted, recordings):
    """For each fault, and for untouched files: how many were flagged as such, and of how many."""
    flagged = dict(faults.select("file", "fault").iter_rows())
    found = Counter(
        KINDS[kind] for file, kind in planted.items() if flagged.get(file) == KINDS[kind]
    )
    counts = {
        fault: (found[fault], n) for fault, n in Counter(map(KINDS.get, planted.values())).items()
    }
    return counts | {"untouched": (len(flagged.keys() - planted.keys()), recordings - len(planted))}
