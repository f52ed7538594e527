"""The kernels against a plain computation in float64 over a full matrix of transitions."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from logatome.audio._simd.batches import pack
from logatome.machines.hmm.estimation import flat_start, reestimate, split
from logatome.machines.hmm.states import Counts, StateChain, States, best_path_scores, gather

OWNERS = np.array([0, 0, 1, 2, 2, 2, 3, 4])
PATH = [0, 1, 2, 4, 1, 0]


def random_states(rng):
    weights = rng.uniform(0.2, 1, len(OWNERS))
    weights /= np.bincount(OWNERS, weights)[OWNERS]
    shape = len(OWNERS), 3
    return States(
        rng.uniform(0.3, 0.9, 5),
        OWNERS,
        weights,
        rng.normal(size=shape),
        rng.uniform(0.5, 2, shape),
    )


def plain(states, path, optional, x):
    """The best path's score, the total, each Gaussian's share of each frame, and the visits."""
    densities = norm.logpdf(x[:, None], states.means, np.sqrt(states.variances)).sum(axis=2)
    parts = np.where(np.c_[path] == OWNERS, (densities + np.log(states.weights))[:, None], -np.inf)
    emitted, stay, nodes = logsumexp(parts, axis=2), states.stay[path], np.arange(len(path))
    with np.errstate(divide="ignore"):
        moves = np.log(np.diag(stay) + np.diag(1 - stay[:-1], 1))
        alpha = [np.log(nodes <= optional, dtype=float) + emitted[0]]
        beta = [np.log((1 - stay) * (nodes[::-1] <= optional))]
    best = alpha[0]
    for ahead, behind in zip(emitted[1:], emitted[:0:-1], strict=True):
        best = (best[:, None] + moves).max(axis=0) + ahead
        alpha.append(logsumexp(alpha[-1][:, None] + moves, axis=0) + ahead)
        beta.insert(0, logsumexp(moves + behind + beta[0], axis=1))
    alpha, beta = np.array(alpha), np.array(beta)
    total = logsumexp(alpha[-1] + beta[-1])
    if total == -np.inf:
        return total, total, np.zeros_like(densities), np.zeros(5)
    occupied = np.exp(alpha + beta - total)
    loops = np.exp(alpha[:-1] + np.log(stay) + emitted[1:] + beta[1:] - total)
    shares = (occupied[:, :, None] * np.exp(parts - emitted[:, :, None])).sum(axis=1)
    visits = np.bincount(path, occupied.sum(axis=0) - loops.sum(axis=0), 5)
    return (best + beta[-1]).max(), total, shares, visits


@given(
    st.lists(st.integers(1, 25), min_size=1, max_size=20),
    st.lists(st.integers(0, 4), min_size=1, max_size=10),
    st.booleans(),
    st.integers(0, 99),
)
@example([12, 9, 8], [1, 1, 1, 3, 2, 4, 4, 4], False, 0)  # states at the edge of a block of frames
@example([12, 9, 8], [1, 1, 1, 3, 2, 4, 4, 4], True, 0)
def test_scores_and_counts_are_those_of_the_textbook(lengths, word, optional, seed):
    rng = np.random.default_rng(seed)
    states, path = random_states(rng), [0, *word, 0] if optional else word
    features = [rng.standard_normal((length, 3), np.float32) for length in lengths]
    weights = rng.uniform(0.1, 1, len(lengths))
    best, _, shares, visits = zip(
        *(plain(states, path, optional, x) for x in features), strict=True
    )
    shares, frames = np.vstack(shares) * np.c_[np.repeat(weights, lengths)], np.vstack(features)

    chain, batches = StateChain.through(path, optional_ends=optional), pack(features)
    counts = Counts.total(states, [gather(states, chain, batches, weights)])
    np.testing.assert_allclose(best_path_scores(states, chain, batches), best, rtol=1e-5)
    np.testing.assert_allclose(counts.frames, shares.sum(axis=0), atol=3e-3)
    np.testing.assert_allclose(counts.sums, shares.T @ frames, atol=3e-3)
    np.testing.assert_allclose(counts.squares, shares.T @ frames**2, atol=1e-2)
    np.testing.assert_allclose(counts.visits, weights @ np.array(visits), atol=3e-3)


def test_each_pass_of_baum_welch_raises_the_likelihood():
    rng = np.random.default_rng(1)
    features = [rng.standard_normal((20, 3), np.float32).cumsum(axis=0) for _ in range(10)]
    states, path, totals = random_states(rng), PATH, []
    for _ in range(5):
        totals.append(sum(plain(states, path, True, x)[1] for x in features))
        counts = gather(states, StateChain.through(path, optional_ends=True), pack(features))
        states = reestimate(states, Counts.total(states, [counts]), np.full(3, 0.01))
    assert (np.diff(totals) > 0).all()


def test_a_long_sequence_far_from_the_model_still_counts_each_frame_once():
    states = random_states(np.random.default_rng(2))
    features = [np.random.default_rng(3).normal(20, 5, (3000, 3)).astype(np.float32)]
    counts = gather(states, StateChain.through(PATH, optional_ends=True), pack(features))
    assert counts.frames.sum() == pytest.approx(3000, rel=1e-3)


def test_the_heaviest_gaussian_is_split_by_a_fifth_of_a_deviation():
    two = split(flat_start(1, np.zeros(1), np.full(1, 4.0)), 2)
    three = split(States(two.stay, two.owners, np.array([0.3, 0.7]), two.means, two.variances), 3)
    np.testing.assert_allclose(three.weights, [0.3, 0.35, 0.35])
    np.testing.assert_allclose(three.means.ravel(), [0.4, 0, -0.8], atol=1e-12)


def test_frames_of_the_wrong_width_never_reach_the_kernel():
    states, batches = random_states(np.random.default_rng(0)), pack([np.ones((9, 4), np.float32)])
    with pytest.raises(ValueError, match="4 values"):
        best_path_scores(states, StateChain.through([1]), batches)
