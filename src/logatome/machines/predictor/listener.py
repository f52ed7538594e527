"""A model of a listener who knows the recordings: template matching with internal noise.

A *template* is what one recording adds to the excitation of the ear. A *masker state* is one of
the spectra that the noise takes from moment to moment. For each frame of a stimulus the listener
finds the masker state, and expects each template as it would sound in that state, so that speech
counts most in the dips of the noise. The response is the word of the template that fits best.
`docs/predictor.md` gives the reason for each stage.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from logatome.audio._simd import lanes
from logatome.audio._simd.lanes import LANES, Floats, Indices, fma, get, maximum, put
from logatome.audio.features.excitation import Excitation, Power
from logatome.audio.framing import HOP_MS
from logatome.corpus.words import Word
from logatome.errors import some_of
from logatome.machines.classes import class_numbers
from logatome.machines.protocol import Examples, Scores, Sounds
from logatome.stimuli.protocol import Mix
from logatome.storage.digests import digest

# The only two constants that were fitted to people: to their two thresholds for the French
# consonants of Osses and Varnet's fastACI, in steady and in modulated noise.
NOISE_PER_RANDOMNESS = 3.3
"""Internal noise in a word of 1 s, over the SD of what no template and masker state explains."""
NOISE_PER_RANGE = 0.3
"""Further internal noise in such a word, over the SD of all the levels that a channel takes."""

_LEAST_NOISE_DB = 1.0  # the just noticeable difference in level
_INTEGRATION_CAMS = 1.5  # the SD of a window whose width at half its height is 3.5 Cams
_CAMS_PER_CHANNEL = 2
_TIMING_FRAMES = 12  # how far a part of a word may be taken to come early or late
_WORD_RANGE_DB = 40  # frames further below a recording's loudest are pauses
_SLIP_COST = math.log(2)  # keeping the tempo is twice as likely as either slip
_SPECTRA = 24  # of the masker, and of speech
_SAMPLED_FRAMES = 4000
_CLUSTERING_PASSES = 8


@dataclass(frozen=True)
class PractisedListener:
    """The predictor's model of a person who knows one list of recordings, in one condition at one
    level. It answers with the word whose template best matches the stimulus.

    A frame is the ear's excitation in dB in each auditory channel. Before frames are compared, the
    mean `origin` is subtracted and they are multiplied by the matrix `whitening`, after which their
    random part is uncorrelated between channels and has unit variance.
    """

    words: Indices
    """For each template, the position of its word among the alternatives."""
    alternatives: Sequence[Word]
    origin: Floats
    whitening: Floats
    internal_noise_db: float
    typical: Floats
    """Shape (masker states, frames, channels): some sounds of speech, and none, in each state."""
    expected: Floats
    """Each template in each masker state, as `_in_lanes` lays them out. After a frame's channels
    comes minus half the sum of their squares, which makes a dot product a log-likelihood."""
    leeway: int
    """The frames by which `expected` is padded at each end, and by which it may be shifted."""
    seed: int

    def score(self, sounds: Sounds) -> Scores:
        """The log-likelihood of each word's best template, up to a constant for each stimulus."""
        frames, channels = self.expected.shape[1] - 2 * self.leeway, len(self.origin)
        heard = np.empty((len(sounds), frames, channels), np.float32)
        states = np.empty(heard.shape[:2], np.int64)
        typical = self.typical.reshape(-1, channels)
        for i, power in enumerate(sounds.features[Excitation()]):
            levels = _levels_db(_padded([power], frames)[0]) - self.origin
            states[i] = _nearest(levels @ self.whitening, typical) // self.typical.shape[1]
            # Seeded by the sound, so that no answer depends on the other stimuli.
            rng = np.random.default_rng([self.seed, int(digest(power.data), 16)])
            levels += self.internal_noise_db * rng.standard_normal(levels.shape, np.float32)
            heard[i] = levels @ self.whitening
        totals = lanes.zeros(len(sounds), self.expected.shape[2], 2 * self.leeway + 1)
        _match(heard, states, self.expected, totals)
        fits = totals.max(axis=2).reshape(len(sounds), -1)[:, : len(self.words)]
        scores = np.full((len(self.alternatives), len(sounds)), -np.inf)
        np.maximum.at(scores, self.words, fits.T)
        return scores.T

    def arrays(self) -> None:
        """None: the model is used only once, so its answers are cached and it is not."""

    @property
    def notes(self) -> Sequence[str]:
        unheard = [word.id for i, word in enumerate(self.alternatives) if i not in self.words]
        if not unheard:
            return []
        return [f"There is no recording of {some_of(unheard)}, so it never gave that response."]


def practise(
    examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
) -> PractisedListener:
    """Learn the templates, the masker states and the internal noise from a predictor's examples."""
    stimuli = examples.sounds.features[Excitation()]
    power = _padded(stimuli, max(1, *map(len, stimuli)))
    power = power.reshape(-1, examples.draws, len(Mix), *power.shape[1:])
    usual, inverted, noise = np.moveaxis(power, 2, 0)  # each (recordings, draws, frames, filters)
    templates = ((usual + inverted) / 2 - noise).mean(axis=1)

    loudness = np.maximum(templates, 0).sum(axis=-1)
    sounding = loudness >= loudness.max(axis=1, keepdims=True) * 10 ** (-_WORD_RANGE_DB / 10)
    recording, frame = rng.choice(np.argwhere(sounding), _SAMPLED_FRAMES).T
    draw = rng.integers(examples.draws, size=_SAMPLED_FRAMES)
    speech, heard = templates[recording, frame], _levels_db(usual[recording, draw, frame])
    maskers = _typical_spectra(noise[recording, draw, frame])
    typical = np.vstack([0 * maskers[:1], _typical_spectra(np.maximum(speech, 0))])

    # What is left when the right template is expected in the best state is external noise.
    misses = heard - _in_states(speech, maskers)
    misses = misses[np.square(misses).sum(axis=-1).argmin(axis=0), np.arange(len(heard))]
    external = misses.T.astype(np.float64) @ misses / len(misses)
    duration_s = sounding.sum(axis=1).mean() * HOP_MS / 1000
    internal = _LEAST_NOISE_DB**2 + duration_s * (
        NOISE_PER_RANDOMNESS**2 * np.diag(external).mean()
        + NOISE_PER_RANGE**2 * heard.var(axis=0).mean()
    )
    covariance = external + internal * np.eye(len(external))
    whitening = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
    origin = heard.mean(axis=0)

    templates, leeway = _centred(templates, loudness)
    expected = (_in_states(templates, maskers) - origin) @ whitening
    half_squares = np.einsum("...c,...c->...", expected, expected)[..., None] / 2
    return PractisedListener(
        class_numbers(examples, alternatives)[:: examples.draws * len(Mix)],
        alternatives,
        origin,
        whitening,
        float(np.sqrt(internal)),
        (_in_states(typical, maskers) - origin) @ whitening,
        _in_lanes(np.concatenate([expected, -half_squares], axis=-1)),
        leeway,
        int(rng.integers(2**62)),
    )


def _padded(stimuli: Sequence[Power], frames: int) -> Power:
    """The stimuli's excitations in one array of shape (stimuli, frames, filters). Each is cut to
    `frames` frames, or filled up with silence.
    """
    power = np.zeros((len(stimuli), frames, stimuli[0].shape[1]), np.float32)
    for row, stimulus in zip(power, stimuli, strict=True):
        row[: len(stimulus)] = stimulus[:frames]
    return power


def _levels_db(power: Power) -> Floats:
    """Levels above the threshold of hearing, averaged over neighbouring filters into channels."""
    return np.log(1 + power) @ _channel_weights(power.shape[-1])


@cache
def _channel_weights(filters: int) -> Floats:
    """Shape (filters, channels): Gaussian windows, which also turn natural logarithms into dB."""
    cams = np.arange(filters)
    centres = cams[_CAMS_PER_CHANNEL // 2 :: _CAMS_PER_CHANNEL]
    windows = np.exp(-0.5 * ((cams[:, None] - centres) / _INTEGRATION_CAMS) ** 2)
    windows[windows < 1e-6] = 0
    return (windows / windows.sum(axis=0) * 10 / np.log(10)).astype(np.float32)


def _in_states(speech: Power, maskers: Power) -> Floats:
    """Shape (masker states, ..., channels): the levels of speech in each masker state.

    Processing can make speech lower the noise, so `speech` may be negative.
    """
    return np.stack([_levels_db(np.maximum(speech + masker, masker / 10)) for masker in maskers])


def _nearest(frames: Floats, centres: Floats) -> Indices:
    """For each frame, the position of the nearest row of `centres`."""
    closeness = frames @ centres.T
    closeness -= np.einsum("kc,kc->k", centres, centres) / 2
    return closeness.argmax(axis=1)


def _typical_spectra(frames: Power) -> Power:
    """Cluster frames of noise or speech by k-means into at most `_SPECTRA` power spectra."""
    logs = np.log(1 + frames)
    overall = logs.mean(axis=1)
    lowest, highest = np.quantile(overall, [0.002, 0.998])
    members = np.abs(overall[:, None] - np.linspace(lowest, highest, _SPECTRA)).argmin(axis=1)
    for _ in range(_CLUSTERING_PASSES):
        centres = np.stack([logs[members == k].mean(axis=0) for k in np.unique(members)])
        members = _nearest(logs, centres)
    return np.expm1(centres)


def _centred(templates: Power, loudness: Floats) -> tuple[Power, int]:
    """The templates, moved to one centre in time and padded, and the leeway that this needs.

    When a word starts is thus no clue to which word it is.
    """
    weights = np.sqrt(loudness) + 1e-9
    centres = (weights @ np.arange(weights.shape[1]) / weights.sum(axis=1)).round().astype(int)
    shifts = (centres.min() + centres.max()) // 2 - centres
    leeway = _TIMING_FRAMES + int(np.abs(shifts).max())
    padded = np.pad(templates, ((0, 0), (leeway, leeway), (0, 0)))
    return np.stack([np.roll(t, n, axis=0) for t, n in zip(padded, shifts, strict=True)]), leeway


def _in_lanes(values: Floats) -> Floats:
    """Lay the templates side by side in groups of sixteen for the compiled loops: from shape
    (states, templates, frames, n) to (states, frames, groups, n, LANES)."""
    states, templates, frames, width = values.shape
    packed = lanes.zeros(states, frames, -(-templates // LANES), width)
    for group, first in enumerate(range(0, templates, LANES)):
        some = np.moveaxis(values[:, first : first + LANES], 1, -1)
        packed[:, :, group, :, : some.shape[-1]] = some
    return packed


@lanes.kernel
def _match(heard: Floats, states: Indices, expected: Floats, totals: Floats) -> None:
    """Match each stimulus against each template by dynamic time warping, and add the scores to
    `totals`, of shape (stimuli, groups, shifts, LANES).

    A template may lie anywhere within the leeway, and slip by a frame after every second frame,
    so its tempo is from half to one and a half times its own.
    """
    _, frames, channels = heard.shape
    groups, shifts = totals.shape[1:3]
    for t in range(frames):
        order = np.argsort(states[:, t])  # this order of loops keeps `expected` in the cache
        for g in range(groups):
            for i in order:
                state, levels = states[i, t], heard[i, t]
                early = get(totals, (i, g, 0))
                for j in range(shifts):
                    fit = get(expected, (state, t + j, g, channels))
                    for c in range(channels):
                        fit = fma(get(expected, (state, t + j, g, c)), levels[c], fit)
                    best = own = get(totals, (i, g, j))
                    if t % 2 == 0:
                        late = get(totals, (i, g, min(j + 1, shifts - 1)))
                        best = maximum(own, maximum(early, late) - _SLIP_COST)
                    put(totals, (i, g, j), best + fit)
                    early = own
