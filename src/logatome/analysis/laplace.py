"""Logistic regression with crossed random intercepts, by Laplace's approximation.

The design matrix is never built. Each term is a code for each row, so the normal equations are
sums over codes, and the cost grows only in proportion to the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit

from logatome.analysis.codes import Codes
from logatome.analysis.groups import Floats, sums

FIXED_PRECISION = 1e-3
"""A very wide prior on fixed effects, which keeps them finite where a level has no errors."""

_LEAST_VARIANCE, _MAX_VARIANCE, _MAX_STEPS = 1e-6, 400.0, 200


@dataclass(frozen=True, eq=False)
class ModelTerm:
    """One term of a regression, with a coefficient for each of `size` levels. `codes` has the level
    of each row, and for a slope `values` has the number that the coefficient multiplies."""

    codes: Codes
    size: int
    values: Floats | None = None

    def scaled(self, per_row: Floats) -> Floats:
        return per_row if self.values is None else per_row * self.values


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """A fitted logistic mixed model: fixed coefficients and random terms' variances, each in the
    order of the terms."""

    coefficients: Floats
    covariance: Floats
    variances: Floats
    variance_errors: Floats
    log_likelihood: float
    weights: list[Floats]
    """For each random term, the precision with which each level's own trials measure it."""


class _Design:
    """The design matrix of some terms. The last is kept apart: its part of the normal equations is
    diagonal, so it may have very many levels."""

    def __init__(self, terms: Sequence[ModelTerm]) -> None:
        self.terms = terms
        ends = np.cumsum([term.size for term in terms])
        self.size, self.inner = int(ends[-1]), int(ends[-2])
        self.spans = [slice(end - term.size, end) for term, end in zip(terms, ends, strict=True)]
        self.pairs = [
            (a, b, at_a, at_b, a.codes if a is b else a.codes * b.size + b.codes)
            for (a, at_a), (b, at_b) in combinations_with_replacement(
                zip(terms, self.spans, strict=True), 2
            )
        ][:-1]

    def times(self, coefficients: Floats) -> Floats:
        total = np.zeros(len(self.terms[0].codes))
        for term, span in zip(self.terms, self.spans, strict=True):
            total += term.scaled(coefficients[span][term.codes])
        return total

    def transposed_times(self, per_row: Floats) -> Floats:
        return np.concatenate([np.bincount(t.codes, t.scaled(per_row), t.size) for t in self.terms])

    def weighted_square(self, weights: Floats) -> tuple[Floats, Floats]:
        """X'WX: its rows for all terms but the last, and the last term's diagonal."""
        rows, last = np.zeros((self.inner, self.size)), self.terms[-1]
        for a, b, at_a, at_b, codes in self.pairs:
            added = sums(codes, a.scaled(b.scaled(weights)), a.size * (a is b or b.size))
            rows[at_a, at_b] = np.diag(added) if a is b else added.reshape(a.size, b.size)
            if b is not last:
                rows[at_b, at_a] = rows[at_a, at_b].T
        return rows, sums(last.codes, last.scaled(last.scaled(weights)), last.size)

    def leverages(self, rows: Floats, diagonal: Floats) -> Floats:
        """The diagonal of XAX', for a matrix A that is given as `weighted_square` gives one."""
        last = self.terms[-1]
        total = last.scaled(last.scaled(diagonal[last.codes]))
        for a, b, at_a, at_b, codes in self.pairs:
            if (block := rows[at_a, at_b]).any():
                total += a.scaled(
                    b.scaled((block.diagonal() if a is b else 2 * block.ravel())[codes])
                )
        return total


class _Hessian:
    """X'WX plus the priors' precisions, with the last term eliminated (Schur's complement)."""

    def __init__(self, rows: Floats, diagonal: Floats, precision: Floats) -> None:
        inner = self.inner = len(rows)
        self.precision, self.weight = precision, diagonal
        self.diagonal = diagonal + precision[inner:]
        self.gain = rows[:, inner:] / self.diagonal
        self.rest = rows[:, :inner] + np.diag(precision[:inner]) - self.gain @ rows[:, inner:].T

    def solve(self, target: Floats) -> Floats:
        ours, last = np.split(target, [self.inner])
        found = np.linalg.solve(self.rest, ours - self.gain @ last)
        return np.concatenate([found, last / self.diagonal - found @ self.gain])

    def inverse(self, start: int) -> tuple[Floats, Floats]:
        """The inverse of the part from the level `start` on, in the form of `weighted_square`."""
        square = np.zeros_like(self.rest)
        square[start:, start:] = np.linalg.inv(self.rest[start:, start:])
        cross = -square @ self.gain
        return np.hstack([square, cross]), 1 / self.diagonal - (self.gain * cross).sum(axis=0)

    def information(self, inverse: Floats, diagonal: Floats, owner: Floats) -> Floats:
        """Fisher's information on the variances. `owner` has a row for each level, which is 1 in
        the column of its random term."""
        inner, tight = self.inner, self.precision
        kernel = tight[:inner, None] * inverse * tight
        kernel[np.diag_indices(inner)] -= tight[:inner]
        found = np.zeros((owner.shape[1],) * 2)
        found[:-1] = owner[:inner, :-1].T @ kernel**2 @ owner
        found[-1] = found[:, -1]
        alone = tight[-1] * self.weight / self.diagonal
        shared = tight[-1] ** 2 * inverse[:, inner:] @ self.gain.T
        added = tight[-1] ** 2 * (diagonal - 1 / self.diagonal)
        found[-1, -1] = max(alone @ (alone - 2 * added) + (shared * shared.T).sum(), 0)
        return found / 2


def fit_logistic(
    successes: Floats,
    trials: Floats,
    fixed: Sequence[ModelTerm],
    random: Sequence[ModelTerm],
    *,
    restricted: bool = False,
) -> LogisticFit | None:
    """The maximum of the likelihood, or None if it is not found. It needs a random term.

    Newton steps for the coefficients alternate with Fisher scoring for the variances. With
    `restricted` the fixed effects are integrated out too, which removes the downward bias of
    variances from few levels.
    """
    order = np.argsort([term.size for term in random], kind="stable")
    design = _Design([*fixed, *(random[place] for place in order)])
    first_random = sum(term.size for term in fixed)
    sizes = np.array([random[place].size for place in order])
    owner = np.repeat(np.eye(len(random) + 1)[:, 1:], [first_random, *sizes], axis=0)

    def precisions(variances: Floats) -> Floats:
        return np.repeat([FIXED_PRECISION, *(1 / variances)], [first_random, *sizes])

    def log_likelihood(eta: Floats) -> float:
        softplus = np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))
        return float(successes @ eta - trials @ softplus)

    variances, effects = np.full(len(random), 0.5), np.zeros(design.size)
    eta = np.zeros(len(trials))
    reached, moved, pace, last_step = log_likelihood(eta), np.inf, 1.0, np.zeros(len(random))
    for _ in range(_MAX_STEPS):
        chance = expit(eta)
        weights = trials * chance * (1 - chance)
        square = design.weighted_square(weights)
        target = design.transposed_times(successes - trials * chance + weights * eta)
        hessian = _Hessian(*square, precision := precisions(variances))
        if moved < 0.5:  # the variances wait until the coefficients are near their mode
            inverse = hessian.inverse(0 if restricted else first_random)
            skew = design.transposed_times(design.leverages(*inverse) * weights * (1 - 2 * chance))
            mode, pull = hessian.solve(target), hessian.solve(skew)
            squares = mode * (mode - pull) + np.concatenate([inverse[0].diagonal(), inverse[1]])
            score = (precision**2 * squares - precision) @ owner / 2
            information = hessian.information(*inverse, owner)
            step = _scoring_step(variances, score, information)
            pace = pace / 2 if step @ information @ last_step < 0 else min(pace * 1.5, 1.0)
            change, last_step = float(step @ information @ step), step
            if change < 1e-5 and moved < 1e-2:
                log_determinant = np.log(hessian.diagonal).sum() + sizes @ np.log(variances)
                log_determinant += np.linalg.slogdet(hessian.rest[first_random:, first_random:])[1]
                penalty = (precision * effects**2)[first_random:].sum() + log_determinant
                back = np.argsort(order)
                spans, of_levels = design.spans[len(fixed) :], design.transposed_times(weights)
                return LogisticFit(
                    # The determinant moves the likelihood's maximum away from the joint mode.
                    (mode if restricted else mode - pull / 2)[:first_random],
                    np.linalg.inv(hessian.rest)[:first_random, :first_random].astype(float),
                    np.where(variances > 2 * _LEAST_VARIANCE, variances, 0.0)[back],
                    np.sqrt(np.abs(_inverse(information).diagonal()))[back],
                    reached - float(penalty) / 2,
                    [of_levels[spans[place]] for place in back],
                )
            variances = variances + pace * step
            hessian = _Hessian(*square, precision := precisions(variances))
        stride = hessian.solve(target) - effects
        shift, before = design.times(stride), reached - precision @ effects**2 / 2
        for _ in range(30):
            reached = log_likelihood(eta + shift)
            if reached - precision @ (effects + stride) ** 2 / 2 >= before - 1e-6:
                break
            stride, shift = stride / 2, shift / 2
        effects, eta, moved = effects + stride, eta + shift, float(np.abs(shift).max())
    return None


def _inverse(information: Floats) -> Floats:
    """The inverse of an information matrix, with a small ridge, so that terms that cannot be told
    apart get a huge variance and no error."""
    ridge = np.diag(1e-9 * information.diagonal() + 1e-12)
    return np.linalg.inv(information + ridge).astype(float)


def _scoring_step(variances: Floats, score: Floats, information: Floats) -> Floats:
    """One step of Fisher scoring for the variances. One that would leave its bounds stops there."""
    least = np.maximum(variances / 30, _LEAST_VARIANCE) - variances
    most = np.minimum(variances * 10 + 0.1, _MAX_VARIANCE) - variances
    step = np.zeros_like(variances)
    for _ in range(50):
        before = step.copy()
        for k, row in enumerate(information):
            free = step[k] + (score[k] - row @ step) / max(row[k], 1e-12)
            step[k] = min(max(free, least[k]), most[k])
        if np.abs(step - before).max() <= 1e-3 * np.abs(step).max():
            break
    return step
