"""Emitting states with mixtures of diagonal Gaussians, and what chains of them make of stimuli."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logatome.audio import lanes
from logatome.audio.batches import Batches
from logatome.audio.lanes import LANES, Floats, Indices
from logatome.machines.hmm.kernels import IMPOSSIBLE, run_chain

Doubles = NDArray[np.float64]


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
        """The moves, shapes and heights of `run_chain`."""
        scales = np.sqrt(0.5 * math.log2(math.e) / self.variances)
        shapes = np.stack([scales, -scales * self.means], axis=-1, dtype=np.float32)
        heights = np.log2(self.weights) - 0.5 * np.log2(2 * np.pi * self.variances).sum(axis=1)
        moves = np.log2(np.stack([self.stay, 1 - self.stay], axis=1))
        return moves.astype(np.float32), shapes, heights.astype(np.float32)


@dataclass(frozen=True)
class Chain:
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


@dataclass(frozen=True)
class Counts:
    """What Baum-Welch gathers on some of the states: sums over frames, each by its share."""

    states: Indices
    visits: Doubles
    """For each of `states`, how often it was entered."""
    gaussians: Indices
    moments: Doubles
    """For each of `gaussians`, a row as `run_chain` lays it out."""

    @classmethod
    def total(cls, states: States, parts: Iterable["Counts"]) -> Self:
        """The sum of the parts, over all the states."""
        gaussians, width = states.means.shape
        visits, moments = np.zeros(len(states.stay)), np.zeros((gaussians, 2 * width + 1))
        for part in parts:
            visits[part.states] += part.visits
            moments[part.gaussians] += part.moments
        return cls(np.arange(len(visits)), visits, np.arange(gaussians), moments)

    @property
    def frames(self) -> Doubles:
        """For each Gaussian, the sum of 1."""
        return self.moments[:, -1]

    @property
    def sums(self) -> Doubles:
        """Shape (Gaussians, values): the sum of x."""
        return self.moments[:, :-1:2]

    @property
    def squares(self) -> Doubles:
        """Shape (Gaussians, values): the sum of x squared."""
        return self.moments[:, 1::2]


def best_path_scores(states: States, chain: Chain, batches: Batches) -> Doubles:
    """The natural log likelihood of each stimulus by Viterbi; -inf where it is too short."""
    return _run(states, chain, batches, None)[0]


def gather(states: States, chain: Chain, batches: Batches, weights: Doubles | float = 1) -> Counts:
    """The counts of the chain's own states and Gaussians, with a weight for each stimulus."""
    _, sums, visits = _run(states, chain, batches, weights)
    ones = np.ones(LANES, np.float32)
    moments = (sums.reshape(-1, LANES) @ ones).reshape(len(sums), -1)
    return Counts(chain.states, visits @ ones, _gaussians(states, chain)[0], moments)


def _gaussians(states: States, chain: Chain) -> tuple[Indices, Indices]:
    """The chain's Gaussians, and where among them those of each of its states begin."""
    used = np.zeros(len(states.stay), bool)
    used[chain.states] = True
    gaussians = np.flatnonzero(used[states.owners])
    return gaussians, np.append(states.owners[gaussians].searchsorted(chain.states), len(gaussians))


def _run(
    states: States, chain: Chain, batches: Batches, weights: Doubles | float | None
) -> tuple[Doubles, Floats, Floats]:
    moves, shapes, heights = states.kernel_form
    width = batches.frames.shape[1]
    if width != shapes.shape[1]:
        raise ValueError(f"{width} values a frame, for a model of {shapes.shape[1]}")
    gaussians, owned = _gaussians(states, chain)
    training = weights is not None
    scores, lane_weights = lanes.zeros(len(batches.lengths)), lanes.zeros(len(batches.lengths))
    if training:
        lane_weights.ravel()[batches.places] = weights
    sums = lanes.zeros(len(gaussians) * training, 2 * width + 1)
    visits = lanes.zeros(len(chain.states))
    longest = batches.longest
    run_chain(
        batches.frames, batches.bounds, batches.lengths,
        chain.nodes, moves[chain.states[chain.nodes]], int(chain.optional_ends),
        owned, shapes[gaussians], heights[gaussians], training, lane_weights,
        lanes.empty(longest, len(gaussians)), lanes.empty(longest, len(chain.states)),
        lanes.empty(len(chain.nodes)), lanes.empty(longest, len(chain.nodes)),
        lanes.empty(longest, len(chain.states)), scores, sums, visits,
    )  # fmt: skip
    bits = scores.ravel()[batches.places].astype(float)
    return np.where(bits > IMPOSSIBLE / 2, bits * math.log(2), -np.inf), sums, visits
