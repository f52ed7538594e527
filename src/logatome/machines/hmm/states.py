"""HMM states with mixtures of diagonal Gaussians, the words' paths through them, and decoding.

States come in units: silence, a whole word, or a phone that words share. Each state bears the
name of its unit, so that a saved recogniser finds a word's states whatever the order of the words.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from logatome import cores
from logatome.audio._simd import lanes
from logatome.audio._simd.batches import FRAMES_AT_ONCE, Batches, Deltas, pack
from logatome.audio._simd.batches import transform as project
from logatome.audio._simd.lanes import LANES, Floats, Indices
from logatome.corpus.words import Word
from logatome.machines.hmm.kernels import IMPOSSIBLE, run_chain

Doubles = NDArray[np.float64]
Reals = NDArray[Any]  # float32 from the kernel, float64 once summed

_ONES = np.ones(LANES, np.float32)


@dataclass(frozen=True)
class States:
    """All the states of a recogniser. The Gaussians of each state lie together."""

    stay: Doubles
    """For each state, the probability of its self-loop."""
    owners: Indices
    """For each Gaussian, its state."""
    weights: Doubles
    means: Doubles
    """Shape (Gaussians, values), as are the variances."""
    variances: Doubles

    @cached_property
    def kernel_form(self) -> tuple[Floats, Floats, Floats]:
        """The parameters as the compiled loops take them, in float32 and logarithms to base 2.

        They are the log transition probabilities, the scale and shift that standardise a frame for
        each Gaussian, and each Gaussian's log constant with its weight.
        """
        scales = np.sqrt(0.5 * math.log2(math.e) / self.variances)
        scalings = np.stack([scales, -scales * self.means], axis=-1, dtype=np.float32)
        log_constants = np.log2(self.weights) - 0.5 * np.log2(2 * np.pi * self.variances).sum(
            axis=1
        )
        moves = np.log2(np.stack([self.stay, 1 - self.stay], axis=1))
        return moves.astype(np.float32), scalings, log_constants.astype(np.float32)


@dataclass(frozen=True)
class StateChain:
    """The model of one word: states from left to right, with self-loops and no skips."""

    states: Indices
    """The distinct states, in rising order."""
    nodes: Indices
    """From left to right, positions in `states`."""
    optional_ends: bool
    """Whether the first and last nodes, which are then silence, may be passed over."""

    @classmethod
    def through(cls, path: list[int], *, optional_ends: bool = False) -> Self:
        """The chain that visits these states in turn."""
        states, nodes = np.unique(path, return_inverse=True)
        return cls(states, nodes, optional_ends)

    @cached_property
    def margins(self) -> Indices:
        """For each state, the fewest frames that a path has before it and after it."""
        ends = [np.unique(nodes, return_index=True)[1] for nodes in (self.nodes, self.nodes[::-1])]
        return np.stack(ends, axis=1) - self.optional_ends


@dataclass(frozen=True)
class Counts:
    """The statistics from which Baum-Welch training re-estimates some of the HMM's states: sums
    over the training frames, each weighted by the probability that a Gaussian emitted it."""

    states: Indices
    visits: Reals
    """For each of `states`, how often it was entered."""
    gaussians: Indices
    moments: Reals
    """For each of `gaussians`, a row as `run_chain` lays it out."""

    @classmethod
    def total(cls, states: States, parts: Iterable["Counts"]) -> Self:
        """Add up the Baum-Welch statistics of several words, each of which covers only the
        states of that word, into statistics for all the recogniser's `states`."""
        gaussians, width = states.means.shape
        visits, moments = np.zeros(len(states.stay)), np.zeros((gaussians, 2 * width + 1))
        for part in parts:
            visits[part.states] += part.visits
            moments[part.gaussians] += part.moments
        return cls(np.arange(len(visits)), visits, np.arange(gaussians), moments)

    @property
    def frames(self) -> Doubles:
        """Each Gaussian's occupancy: the expected number of frames that it emitted."""
        return self.moments[:, -1]

    @property
    def sums(self) -> Doubles:
        """The sum of the frames, weighted by each Gaussian's share in them: (Gaussians, values)."""
        return self.moments[:, :-1:2]

    @property
    def squares(self) -> Doubles:
        """The sum of the squared frames, weighted by each Gaussian's share: (Gaussians, values)."""
        return self.moments[:, 1::2]


def best_path_scores(states: States, chain: StateChain, batches: Batches) -> Doubles:
    """The natural log likelihood of each stimulus by Viterbi; -inf where it is too short."""
    bits = _run(states, chain, batches, None)[0].ravel()[batches.places].astype(float)
    return np.where(bits > IMPOSSIBLE / 2, bits * math.log(2), -np.inf)


def gather(
    states: States, chain: StateChain, batches: Batches, weights: Doubles | float = 1
) -> Counts:
    """The Baum-Welch statistics of one word's model, `chain`, from the training stimuli in
    `batches`. `weights` says how much each stimulus counts."""
    _, gaussians, sums, visits = _run(states, chain, batches, weights)
    moments = (sums.reshape(-1, LANES) @ _ONES).reshape(len(sums), -1)
    return Counts(chain.states, visits @ _ONES, gaussians, moments)


def _run(
    states: States, chain: StateChain, batches: Batches, weights: Doubles | float | None
) -> tuple[Floats, Indices, Floats, Floats]:
    moves, scalings, log_constants = states.kernel_form
    width = batches.frames.shape[1]
    if width != scalings.shape[1]:
        raise ValueError(f"{width} values a frame, for a model of {scalings.shape[1]}")
    used = np.zeros(len(moves), bool)
    used[chain.states] = True
    (gaussians,) = used[states.owners].nonzero()
    owned = np.append(states.owners[gaussians].searchsorted(chain.states), len(gaussians))
    training = weights is not None
    remembered = batches.longest if training else FRAMES_AT_ONCE
    scores, lane_weights, sums, visits, *scratch = lanes.several(
        (len(batches.lengths),),
        (len(batches.lengths),),
        (len(gaussians) if training else 0, 2 * width + 1),
        (len(chain.states),),
        (remembered, len(gaussians)),
        (batches.longest, len(chain.states)),
        (len(chain.nodes),),
        (remembered, len(chain.nodes)),
        (remembered, len(chain.states)),
    )
    if training:
        lane_weights[:] = sums[:] = visits[:] = 0
        lane_weights.ravel()[batches.places] = weights
    run_chain(
        batches.frames, batches.bounds, batches.lengths,
        chain.nodes, moves[chain.states[chain.nodes]], int(chain.optional_ends),
        chain.margins, owned, scalings[gaussians], log_constants[gaussians],
        training, lane_weights, *scratch, scores, sums, visits,
    )  # fmt: skip
    return scores, gaussians, sums, visits


SILENCE = "silence"


def word_unit(word: Word) -> str:
    """The name borne by the states of a whole-word model, such as "word aba"."""
    return f"word {word.id}"


def phone_units(word: Word) -> list[str]:
    """The names borne by the states of each of the word's phones, such as "phone b"."""
    return [f"phone {phone}" for phone in word.phones]


@dataclass(frozen=True)
class Topology:
    """Which unit (silence, a word or a phone) each HMM state belongs to, and so each word's
    path."""

    units: Sequence[str]

    @cached_property
    def states_of(self) -> dict[str, list[int]]:
        """The states of each unit, from left to right."""
        states: dict[str, list[int]] = {}
        for state, unit in enumerate(self.units):
            states.setdefault(unit, []).append(state)
        return states

    def units_of(self, word: Word) -> list[str]:
        """The word's own unit if it has one, and otherwise those of its phones."""
        return [word_unit(word)] if word_unit(word) in self.states_of else phone_units(word)

    def through(self, units: Sequence[str]) -> StateChain:
        """The model that passes through these `units` (a whole word, or phones) in turn, with
        optional silence before and after if the recogniser has a model of silence."""
        silence = self.states_of.get(SILENCE, [])
        path = [state for unit in units for state in self.states_of[unit]]
        return StateChain.through([*silence, *path, *silence], optional_ends=bool(silence))

    def chain(self, word: Word) -> StateChain | None:
        """The word's model; None if some part of it is missing."""
        units = self.units_of(word)
        return self.through(units) if units and self.states_of.keys() >= set(units) else None


_KEPT_BYTES = 200 << 20


@dataclass(frozen=True)
class Transform:
    """What turns a front end's frames into the HMM's observations: deltas, then any projection."""

    deltas: Deltas
    projection: Doubles | None = None

    def batches(self, features: Sequence[Floats]) -> Batches:
        """Transform the frames of one or more stimuli, and pack them for the compiled loops."""
        batches = pack(features, deltas=self.deltas)
        if self.projection is None:
            return batches
        return replace(batches, frames=project(self.projection, batches.frames))


class TrainingSet:
    """The features of each word's training stimuli, in batches for the compiled loops. The
    batches of the first words are kept, up to about `_KEPT_BYTES`; the rest are made again in
    each pass of training."""

    def __init__(self, features: Sequence[Sequence[Floats]], transform: Transform) -> None:
        self.features, self.transform = features, transform
        self._kept: list[Batches] = []
        size = 0
        for examples in features:
            if size > _KEPT_BYTES:
                break
            self._kept.append(transform.batches(examples))
            size += self._kept[-1].frames.nbytes

    def batches(self, word: int) -> Batches:
        """The training examples of one word, transformed and packed for the compiled loops."""
        kept = word < len(self._kept)
        return self._kept[word] if kept else self.transform.batches(self.features[word])

    def count(self, states: States, chains: Sequence[StateChain]) -> Counts:
        """Gather the Baum-Welch counts of all the examples, each through the chain of its word."""
        parts = cores.parallel_map(
            lambda i: gather(states, chains[i], self.batches(i)), range(len(chains))
        )
        return Counts.total(states, parts)


_FRAMES_IN_A_GROUP = 20_000  # whose observations stay in the cache while each word is tried


def decode(
    states: States,
    transform: Transform,
    chains: Sequence[StateChain | None],
    features: Sequence[Floats],
) -> Doubles:
    """The Viterbi log likelihood of each stimulus under each word's model, of shape (stimuli,
    chains). It is -inf where the model is None or the stimulus is too short for it."""
    scores = np.full((len(features), len(chains)), -np.inf)
    order = np.argsort([-len(frames) for frames in features], kind="stable")
    groups = []
    while len(order):
        size = (_FRAMES_IN_A_GROUP // (len(features[order[0]]) + 1) // LANES + 1) * LANES
        groups.append(order[:size])
        order = order[size:]

    def score(group: Indices) -> None:
        batches = transform.batches([features[i] for i in group])
        for column, chain in enumerate(chains):
            if chain is not None:
                scores[group, column] = best_path_scores(states, chain, batches)

    cores.parallel_map(score, groups)
    return scores
