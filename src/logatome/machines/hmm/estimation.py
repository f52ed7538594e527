"""From counts to better states: Baum-Welch updates, and the splitting of Gaussians."""

from dataclasses import astuple, replace

import numpy as np

from logatome.machines.hmm.states import Counts, Doubles, States

_FIRST_STAY = 0.6
_SPLIT_SD = 0.2
_LEAST_PROBABILITY = 1e-5
_LEAST_FRAMES = 1e-2


def flat_start(count: int, mean: Doubles, variance: Doubles) -> States:
    """So many states that are all alike."""
    means, variances = np.tile(mean, (count, 1)), np.tile(variance, (count, 1))
    return States(np.full(count, _FIRST_STAY), np.arange(count), np.ones(count), means, variances)


def joined(first: States, second: States) -> States:
    """The states of both."""
    second = replace(second, owners=second.owners + len(first.stay))
    return States(*map(np.concatenate, zip(astuple(first), astuple(second), strict=True)))


def reestimate(states: States, counts: Counts, floor: Doubles) -> States:
    """The most likely states, with no variance below `floor`. What saw no frames stays as it is."""
    state_frames = np.bincount(states.owners, counts.frames)
    seen, state_seen = counts.frames[:, None] > _LEAST_FRAMES, state_frames > _LEAST_FRAMES
    frames, state_frames = np.where(seen, counts.frames[:, None], 1), state_frames + ~state_seen
    means = np.where(seen, counts.sums / frames, states.means)
    variances = np.where(seen, counts.squares / frames - means**2, states.variances)
    weights = np.maximum(counts.frames / state_frames[states.owners], _LEAST_PROBABILITY)
    stay = np.clip(1 - counts.visits / state_frames, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return States(
        np.where(state_seen, stay, states.stay),
        states.owners,
        np.where(state_seen[states.owners], weights, states.weights),
        means,
        np.maximum(variances, floor),
    )


def tie_variances(states: States, counts: Counts, share: float) -> States:
    """Move the variances of all states but the first by `share` of the way to their average.

    A few talkers show too little of how much a sound can vary.
    """
    tied = states.owners > 0
    average = np.average(
        states.variances[tied], axis=0, weights=counts.frames[tied] + _LEAST_FRAMES
    )
    variances = states.variances + share * tied[:, None] * (average - states.variances)
    return replace(states, variances=variances)


def split(states: States, mixtures: int) -> States:
    """Split the heaviest Gaussians of each state, each at most once, until it has `mixtures`."""
    sizes = np.bincount(states.owners)
    ranks = np.empty(len(states.owners), int)
    ranks[np.lexsort((-states.weights, states.owners))] = np.arange(len(ranks))
    ranks -= (np.cumsum(sizes) - sizes)[states.owners]
    copies = 1 + (ranks < (mixtures - sizes)[states.owners])
    parents = np.repeat(np.arange(len(copies)), copies)
    sides = np.where(np.diff(parents, prepend=-1), 1, -1) * (copies[parents] - 1)
    variances = states.variances[parents]
    return replace(
        states,
        owners=states.owners[parents],
        weights=(states.weights / copies)[parents],
        means=states.means[parents] + _SPLIT_SD * sides[:, None] * np.sqrt(variances),
        variances=variances,
    )
