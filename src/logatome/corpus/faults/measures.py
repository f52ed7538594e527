"""The acoustic measures of recordings, from which their faults are found."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from logatome.audio.features.mfcc import mel_filterbank
from logatome.audio.files import Exact
from logatome.audio.framing import HOP_MS, Framing
from logatome.corpus.faults.expectation import Matrix

_BANDS = 8
_EDGE_MEASURES = 2 * _BANDS + 9

MEASURES = np.dtype(
    [
        # The level of its loudest 50 ms, in dB relative to full scale.
        ("level_db", "f8"),
        # How far the sound rises above its own background, in the bands where it rises most.
        ("contrast_db", "f8"),
        # The share of the word's samples that are piled up at the peak.
        ("clipped", "f8"),
        # For how long it is within 25 dB of its loudest.
        ("active_s", "f8"),
        # The time from the start of its first vowel to the end of its last.
        ("span_s", "f8"),
        # How much of that time has no vowel.
        ("pause_s", "f8"),
        # The rest hold the start and then, in reverse, the end. The time outside that span:
        ("outside_s", "f8", 2),
        # How much of that time holds nothing but the background.
        ("silence_s", "f8", 2),
        # The level of the outermost frame, relative to the loudest.
        ("edge_db", "f8", 2),
        # How the word begins, as `_edges` describes it.
        ("edges", "f8", (2, _EDGE_MEASURES)),
        # What `edges` would be if a random 25 to 45 % of the word were cut off at that end.
        ("edges_if_cut", "f8", (2, _EDGE_MEASURES)),
    ]
)
Measures = NDArray[np.void]
"""A row of `MEASURES` for each recording."""

_Levels = NDArray[np.float32]
"""In dB, of shape (bands, recordings, frames). The last band is the whole signal. Frames past a
recording's end are -inf."""
_Frames = NDArray[np.intp]

_FRAME_S = HOP_MS / 1000
_SMOOTH = 5  # frames
_SHORTEST = 8  # frames
_ACTIVE_DB = 25
_DEEPEST_DB = 50
_CUTS = (0.25, 0.45)
_VOWEL_HZ = (250, 2000)
_VOWEL_DB = (12, 17)  # below the loudest: the first in loud background, the second in quiet
_AUDIBLE_DB = 7  # above the background, in any band


def measure(recordings: Sequence[Exact], rate_hz: int, cuts: Sequence[float]) -> Measures:
    """Measure each recording. `cuts` holds a random number from 0 to 1 for each, which sets how
    much of the word a simulated truncation removes."""
    from logatome.audio._simd.spectra import analyse
    from logatome.audio.features.full_scale import to_full_scale

    if not recordings:
        return np.zeros(0, MEASURES)
    framing = Framing(rate_hz)
    weights = mel_filterbank(framing, channels=_BANDS, low_hz=80, high_hz=min(rate_hz / 2, 8000))
    shortest = framing.length + _SHORTEST * framing.hop
    prepared = (to_full_scale(each, shortest=shortest) for each in recordings)
    scaled, gains, piled = zip(*prepared, strict=True)
    groups = list(analyse(scaled, framing, weights))
    counts = np.concatenate([bands.counts for bands in groups])
    power = np.hstack([np.vstack([bands.values, bands.energy]) for bands in groups])
    levels_db = np.full((_BANDS + 1, len(counts), counts.max()), -np.inf, np.float32)
    power_db = np.split(
        np.log(power + 1) * np.float32(10 / np.log(10)), np.cumsum(counts)[:-1], axis=1
    )
    for row, own_db in enumerate(power_db):
        levels_db[:, row, : counts[row]] = own_db

    smooth_db = reduce(np.add, _shifted(levels_db)) / np.float32(_SMOOTH)
    loudest_db = smooth_db.max(axis=2)
    background_db = _background(smooth_db, levels_db)
    measures = np.zeros(len(counts), MEASURES)
    measures["level_db"] = loudest_db[-1] - 10 * np.log10(np.square(gains) * framing.length)
    measures["contrast_db"] = np.sort((loudest_db - background_db)[:-1], axis=0)[-3:].mean(axis=0)

    centres_hz = weights.argmax(axis=1) * rate_hz / framing.fft_size
    of_vowels = np.flatnonzero((centres_hz > _VOWEL_HZ[0]) & (centres_hz < _VOWEL_HZ[1]))
    vowel = _vowel_frames(levels_db[of_vowels].max(axis=0), background_db[of_vowels].max(axis=0))
    first, last = _first_and_last(vowel)
    measures["span_s"] = (last - first + 1) * _FRAME_S
    measures["pause_s"] = measures["span_s"] - vowel.sum(axis=1) * _FRAME_S
    measures["outside_s"] = np.column_stack([first, counts - _SMOOTH - last]) * _FRAME_S
    rise_db = (smooth_db - background_db[..., None])[:-1].max(axis=0)
    silent, frames = np.isfinite(rise_db) & (rise_db < _AUDIBLE_DB), np.arange(vowel.shape[1])
    for side, outside in enumerate((frames < first[:, None], frames > last[:, None])):
        measures["silence_s"][:, side] = (silent & outside).sum(axis=1) * _FRAME_S

    levels_db[:-1] -= loudest_db[:-1].max(axis=0)[:, None]
    levels_db[-1] -= loudest_db[-1, :, None]
    active = levels_db[-1] > -_ACTIVE_DB
    measures["active_s"] = active.sum(axis=1) * _FRAME_S
    measures["clipped"] = piled / (active.sum(axis=1) * framing.hop)
    first, last = _first_and_last(active)
    lost = np.rint(np.interp(cuts, (0, 1), _CUTS) * (last - first + 1)).astype(np.intp)
    for name, starts in {
        "edges": (0 * counts, counts - 1),
        "edges_if_cut": (first + lost, last - lost),
    }.items():
        measures[name][:, 0] = _edges(levels_db, starts[0], counts - starts[0], step=1)
        measures[name][:, 1] = _edges(levels_db, starts[1], starts[1] + 1, step=-1)
    measures["edge_db"] = measures["edges"][..., _BANDS]
    return measures


def word_shapes(measures: Measures) -> Matrix:
    """A coarse spectrogram of each word: the levels of four bands in each of its quarters."""
    return measures["edges"][..., -_BANDS:].reshape(len(measures), -1)


def _shifted(levels_db: _Levels) -> list[_Levels]:
    """The first, second and further frame of each run of `_SMOOTH` frames."""
    length = levels_db.shape[-1] - _SMOOTH + 1
    return [levels_db[..., start : start + length] for start in range(_SMOOTH)]


def _background(smooth_db: _Levels, levels_db: _Levels) -> NDArray[np.float32]:
    """Each band's level in the quietest tenth of each recording, of shape (bands, recordings).
    Digital zeros do not count, unless there is nothing else."""
    inside = np.isfinite(smooth_db[-1])
    sounding = inside & (_shifted(levels_db[-1])[_SMOOTH // 2] > 0)
    counted = np.where(sounding.any(axis=1, keepdims=True), sounding, inside)
    ordered = np.sort(np.where(counted, smooth_db, np.inf), axis=2)
    return ordered[:, np.arange(len(counted)), counted.sum(axis=1) // 10]


def _vowel_frames(level_db: _Levels, background_db: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each recording, whether each run of frames is loud throughout, as a click is not."""
    held_db = reduce(np.minimum, _shifted(level_db))
    top_db = held_db.max(axis=1)
    limit_db = np.clip(background_db + _AUDIBLE_DB, top_db - _VOWEL_DB[1], top_db - _VOWEL_DB[0])
    return np.greater_equal(held_db, limit_db[:, None])


def _first_and_last(mask: NDArray[np.bool_]) -> tuple[_Frames, _Frames]:
    return mask.argmax(axis=1), mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)


def _edges(relative_db: _Levels, starts: _Frames, lengths: _Frames, *, step: int) -> Matrix:
    """Describe how each word begins in the `lengths` frames from `starts`, going forwards or, with
    a `step` of -1, backwards: the first frame's spectrum, the level soon after, several log
    durations, and a coarse spectrogram of the first half."""
    rows, frames = np.arange(len(starts))[:, None], np.arange(relative_db.shape[2])

    def at(offsets: _Frames, bands: int | slice = slice(None)) -> _Levels:
        columns = starts[:, None] + step * np.minimum(offsets, lengths[:, None] - 1)
        return np.maximum(relative_db[bands][..., rows, columns], -_DEEPEST_DB)

    level_db, inside = at(frames, -1), frames < lengths[:, None]
    weight = np.maximum(level_db + _ACTIVE_DB, 1e-3) * inside
    active = inside & (level_db > np.minimum(-_ACTIVE_DB, level_db.max(axis=1)[:, None] - 1))
    first, last = _first_and_last(active)
    centre = np.maximum(weight @ frames / weight.sum(axis=1) - first, 0)
    rise = level_db.argmax(axis=1) - first
    durations = np.log([lengths, active.sum(axis=1), weight.sum(axis=1), centre + 1, rise + 3])
    half = first[:, None] + np.arange(6) * (last - first)[:, None] // 11
    shape = at(half)[:-1].reshape(-1, 2, len(starts), 2, 3).mean(axis=(1, 4))
    spectrum, onset_db = at(np.array([0]))[..., 0].T, at(np.array([2, 5, 9]), -1)
    return np.hstack([spectrum, onset_db, durations.T, *shape.transpose(2, 1, 0)])
