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
SLIPS = {"first 80 ms cut": "truncated", "two words": "wrong-word"}
"""Faults of recordings that have silence around the word."""
WEAK_CUT = "first 80 ms cut, weak"
"""Such a cut that leaves the start at least 10 dB below the word's peak, as in a fricative."""


def plant_faults(corpus, folder, *, seed, share=0.02, in_room=False):
    """Write the corpus to `folder` with faults in `share` of its files; return each one's kind.

    With `in_room` every word gets silence around it and room noise, and the faults are `SLIPS`.
    """
    folder.mkdir(parents=True)
    planted = {}
    for recording, kind, samples in spoiled(corpus, seed=seed, share=share, in_room=in_room):
        (path := folder / recording.file).parent.mkdir(exist_ok=True)
        path.write_bytes(pcm_to_wav(samples_to_pcm(samples), corpus.rate_hz))
        if kind:
            planted[recording.file] = kind
    return planted


def spoiled(corpus, *, seed, share, in_room):
    """Yield each recording with the kind of its fault, or None, and its samples."""
    rng, kinds = np.random.default_rng(seed), list(SLIPS if in_room else KINDS)
    chosen = rng.choice(len(corpus.recordings), round(share * len(corpus.recordings)), False)
    planted = {i: kinds[n % len(kinds)] for n, i in enumerate(chosen)}
    rooms = {}
    for i, recording in enumerate(corpus.recordings):
        samples, kind = corpus.load(recording), planted.get(i)
        if in_room:
            if recording.talker not in rooms:
                level = np.abs(samples).max() * 10 ** (rng.uniform(-60, -40) / 20)
                rooms[recording.talker] = _noise(10 * corpus.rate_hz, rng) * max(level, 2 / 32768)
            if kind == "first 80 ms cut" and _starts_weakly(samples, corpus):
                kind = WEAK_CUT
            samples = _in_room(samples, kind, recording, corpus, rooms[recording.talker], rng)
        elif kind:
            samples = _spoil(samples, kind, recording, corpus, rng)
        yield recording, kind, samples


def _noise(length, rng):
    spectrum = np.fft.rfft(rng.standard_normal(length))
    slope = rng.choice([0, 0.5, 1])  # white, pink or brown
    noise = np.fft.irfft(spectrum / (np.arange(len(spectrum)) + 20) ** slope, length)
    return noise / noise.std()


def _levels_db(samples, corpus):
    """The level of each 10 ms, relative to the loudest."""
    size = corpus.rate_hz // 100
    power = np.square(samples[: len(samples) // size * size]).reshape(-1, size).mean(axis=1)
    return 10 * np.log10(power / power.max() + 1e-12)


def _after_cut(samples, corpus):
    """All but the word's first 80 ms. Words are trimmed, but a phrase has a pause before it."""
    start = np.argmax(_levels_db(samples, corpus) > -25) if corpus.carrier else 0
    return samples[(start + 8) * corpus.rate_hz // 100 :]


def _starts_weakly(samples, corpus):
    return _levels_db(_after_cut(samples, corpus), corpus)[:2].max() < -10


def _in_room(samples, kind, recording, corpus, room, rng):
    def silence(shortest_s, longest_s):
        return np.zeros(round(rng.uniform(shortest_s, longest_s) * corpus.rate_hz))

    parts = [silence(0.1, 0.8), samples, silence(0.1, 0.8)]
    if kind == "two words":
        own = [r for r in corpus.recordings if r.talker == recording.talker]
        parts[2:2] = silence(0.05, 0.8), corpus.load(own[rng.integers(len(own))])
    elif kind:
        parts[:2] = [_after_cut(samples, corpus)]
    take = np.concatenate(parts)
    return take + room[rng.integers(len(room) - len(take)) :][: len(take)]


def _spoil(samples, kind, recording, corpus, rng):
    peak = np.abs(samples).max()
    if kind == "room noise":
        return _noise(len(samples), rng) * max(peak * 10 ** (rng.uniform(-55, -35) / 20), 2 / 32768)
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
    names = KINDS | SLIPS | {WEAK_CUT: "truncated"}
    rows = {file: KINDS.get(kind, kind) for file, kind in planted.items()}
    found = Counter(
        rows[file] for file, kind in planted.items() if flagged.get(file) == names[kind]
    )
    counts = {row: (found[row], n) for row, n in Counter(rows.values()).items()}
    return counts | {"untouched": (len(flagged.keys() - planted.keys()), recordings - len(planted))}
