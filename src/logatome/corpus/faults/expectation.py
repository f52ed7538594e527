"""Robust statistics of what is usual for a recording's word, talker and style."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Groups = NDArray[np.intp]
"""For each recording, the integer code of its group, such as its word or its talker."""

_DEGREES = 6  # of Student's t: real recordings are odd far more often than a Gaussian allows
_ENOUGH = 2000  # rows, which give a standard deviation to within about 2 %
_POOLING = 30  # recordings' worth of the corpus's covariance that each word's starts from


def robust_sd(values: Matrix) -> Matrix:
    """A standard deviation of each column that outliers do not move. It is scaled from the 80th
    percentile of the absolute deviations from the median. Of many rows, a sample is used."""
    if len(values) > _ENOUGH:
        values = values[np.random.default_rng(0).choice(len(values), _ENOUGH, replace=False)]
    deviation = np.abs(values - np.median(values, axis=0))
    return np.maximum(np.quantile(deviation, 0.8, axis=0) / 1.2816, 1e-6)


def group_sums(values: Matrix, groups: Groups, size: int) -> Matrix:
    """Sum the rows of `values` within each of `size` groups, giving the shape (size, columns)."""
    columns = values.shape[1]
    cells = groups[:, None] * columns + np.arange(columns)
    sums = np.bincount(cells.ravel(), values.ravel(), size * columns)
    return np.asarray(sums, np.float64).reshape(size, columns)


def group_effects(values: Matrix, groups: Groups, size: int) -> tuple[Matrix, Matrix]:
    """Estimate the mean of `values` in each group of recordings, such as a talker's. Also returns,
    for each recording, the mean of the others in its group.

    Outliers are winsorised first. The means are shrunk towards 0, the more so the less the groups
    differ beyond chance.
    """
    counts = np.bincount(groups, minlength=size)[:, None]
    winsorised = values
    for _ in range(2):
        means = (group_sums(winsorised, groups, size) / np.maximum(counts, 1))[groups]
        several = counts[groups, 0] > 1
        limit = 3 * robust_sd((values - means)[several] if several.any() else values)
        winsorised = means + np.clip(values - means, -limit, limit)
    sums = group_sums(winsorised, groups, size)
    free = len(values) - np.count_nonzero(counts)
    total = (winsorised**2).mean(axis=0)
    within = ((winsorised - (sums / np.maximum(counts, 1))[groups]) ** 2).sum(axis=0) / max(free, 1)
    shrinkage = (within + 1e-9) / np.maximum(total - within, 1e-9) if free else np.inf
    return sums / (counts + shrinkage), (sums[groups] - winsorised) / (
        counts[groups] - 1 + shrinkage
    )


def expected(values: Matrix, groupings: Sequence[Groups]) -> Matrix:
    """Predict each recording's values from the other recordings: the overall median, plus the
    effect of its group in each of the `groupings` in turn."""
    prediction = np.broadcast_to(np.median(values, axis=0), values.shape)
    for groups in groupings:
        prediction = prediction + group_effects(values - prediction, groups, groups.max() + 1)[1]
    return prediction


class Densities:
    """A multivariate t distribution for each word, fitted to the measures of its recordings."""

    def __init__(self, rows: Matrix, words: Groups, size: int, *, scale: Matrix) -> None:
        """Fit the distributions to `rows`, whose `words` are codes below `size`. No standard
        deviation falls below a tenth of the column's typical one, `scale`."""
        dimensions = rows.shape[1]
        weights = np.ones(len(rows))
        for _ in range(4):
            totals = np.bincount(words, weights, size)[:, None]
            overall = np.average(rows, axis=0, weights=weights)
            sums = group_sums(rows * weights[:, None], words, size)
            self._means = (sums + 3 * overall) / (totals + 3)
            centred = (rows - self._means[words]) * np.sqrt(weights)[:, None]
            pooled = centred.T @ centred / len(rows)
            pooled += np.diag(np.diag(pooled) * dimensions / len(rows) + (scale / 10) ** 2)
            own = [centred[words == word] for word in range(size)]
            covariances = [(c.T @ c + _POOLING * pooled) / (len(c) + _POOLING) for c in own]
            self._whiten = np.linalg.inv(np.linalg.cholesky(np.array(covariances)))
            weights = (_DEGREES + dimensions) / (_DEGREES + self._distances(rows, words))

    def _distances(self, rows: Matrix, words: Groups) -> Matrix:
        squared = np.empty(len(rows))
        for word in np.unique(words):
            mine = words == word
            squared[mine] = (((rows[mine] - self._means[word]) @ self._whiten[word].T) ** 2).sum(1)
        return squared

    def log(self, rows: Matrix, words: Groups) -> Matrix:
        """The log density of each row of measures under its word, up to a constant."""
        volume = np.log(np.diagonal(self._whiten, axis1=1, axis2=2)).sum(axis=1)[words]
        tail = np.log1p(self._distances(rows, words) / _DEGREES)
        return volume - (_DEGREES + rows.shape[1]) / 2 * tail
