"""Emitting states with mixtures of diagonal Gaussians, and what chains of them make of stimuli."""

import math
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
    def through(cls, path: list[int], *, optional_ends: bool) -> Self:
        """The chain that visits these states in turn."""
        states, nodes = np.unique(path, return_inverse=True)
        return cls(states, nodes, optional_ends)


@dataclass
class Counts:
    """What Baum-Welch gathers: sums over frames, each weighted by its share."""

    visits: Doubles
    """For each state, how often it was entered."""
    frames: Doubles
    """For each Gaussian, the sum of 1."""
    sums: Doubles
    squares: Doubles

    @classmethod
    def none(cls, states: States) -> Self:
        """Zeros."""
        like = states.stay, states.weights, states.means, states.means
        return cls(*(np.zeros(array.shape) for array in like))

    def add(self, part: "Counts", chain: Chain, states: States) -> None:
        """Take in what `gather` found for one chain."""
        gaussians, _ = _gaussians(states, chain)
        self.visits[chain.states] += part.visits
        self.frames[gaussians] += part.frames
        self.sums[gaussians] += part.sums
        self.squares[gaussians] += part.squares


def best_path_scores(states: States, chain: Chain, batches: Batches) -> Doubles:
    """The natural log likelihood of each stimulus by Viterbi; -inf where it is too short."""
    return _run(states, chain, batches, None)[0]


def gather(states: States, chain: Chain, batches: Batches, weights: Doubles | float = 1) -> Counts:
    """The counts of the chain's own states and Gaussians, with a weight for each stimulus."""
    _, sums, visits = _run(states, chain, batches, weights)
    ones = np.ones(LANES, np.float32)
    totals = (sums.reshape(-1, LANES) @ ones).reshape(len(sums), -1).astype(float)
    return Counts((visits @ ones).astype(float), totals[:, -1], totals[:, :-1:2], totals[:, 1::2])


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
