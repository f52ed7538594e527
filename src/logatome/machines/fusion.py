"""Joining the scores of machines whose scales have nothing in common.

Each score becomes evidence, -log(1 + gap / scale), where the gap is its distance below the
machine's best. The logarithm keeps one confidently wrong machine from outvoting the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logatome.machines.protocol import Scores

_SHARE = 0.1  # of a machine's median gap
_WIDEST_GAP = 200.0  # in scales; an alternative that a machine cannot score lies this far down
_PULL = 1.0  # of every weight towards their mean, in units of log likelihood


@dataclass(frozen=True)
class Fusion:
    """A scale and a weight for each machine. With scales of 0, each row sets its own."""

    scales: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def unfitted(cls, machines: int) -> Self:
        """Equal weights, for when no talker can be held out."""
        return cls(np.zeros(machines), np.ones(machines))

    @property
    def fitted(self) -> bool:
        """Whether it came from `fit_fusion`."""
        return bool(self.scales.all())

    def __call__(self, scores: Sequence[Scores]) -> Scores:
        fused = _evidence(scores, self.scales) @ self.weights
        return np.where(np.isfinite(scores).any(axis=0), fused, -np.inf)


def fit_fusion(scores: Sequence[Scores], truth: NDArray[np.integer]) -> Fusion:
    """Positive weights that make the right columns, `truth`, most likely under a softmax."""
    scales = np.array([_scale(_gaps(machine)) for machine in scores])
    evidence = _evidence(scores, scales)
    right = evidence[np.arange(len(truth)), truth].sum(axis=0)
    count = len(scores)
    pull = _PULL * (np.eye(count) - 1 / count) + 0.01 * np.eye(count)
    weights = np.ones(count)
    for _ in range(60):  # damped Newton steps on one weight at a time, which keeps each positive
        for i in range(count):
            chances = np.exp(log_softmax(evidence @ weights))
            mean = (chances * evidence[..., i]).sum(axis=1)
            variance = (chances * evidence[..., i] ** 2).sum(axis=1) - mean**2
            slope = right[i] - mean.sum() - pull[i] @ weights
            step = slope / (variance.sum() + pull[i, i])
            weights[i] = max(weights[i] + np.clip(step, -1, 1), 1e-3)
    return Fusion(scales, weights)


def log_softmax(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """Logarithms of probabilities along the last axis."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _gaps(scores: Scores) -> Scores:
    """How far each score lies below the best of its row; 0 throughout a rejection."""
    best = scores.max(axis=1, keepdims=True)
    return np.subtract(best, scores, out=np.zeros_like(scores), where=np.isfinite(best))


def _scale(gaps: Scores) -> float:
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return _SHARE * float(np.median(gaps)) if gaps.size else 1.0


def _evidence(scores: Sequence[Scores], scales: NDArray[np.float64]) -> NDArray[np.float64]:
    """Shape (stimuli, alternatives, machines)."""
    scaled = [
        gaps / (scale or np.array([_scale(row) for row in gaps])[:, None])
        for gaps, scale in zip(map(_gaps, scores), scales, strict=True)
    ]
    return -np.log1p(np.minimum(np.stack(scaled, axis=-1), _WIDEST_GAP))
