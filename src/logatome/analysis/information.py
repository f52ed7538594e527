"""Transmitted information, plain and corrected for small samples."""

import numpy as np
import polars as pl
from scipy.special import digamma, entr

from logatome.analysis.confusions import Confusions, Source
from logatome.analysis.features import feature_matrices
from logatome.analysis.figures import Undefined
from logatome.analysis.groups import Floats, ratio
from logatome.analysis.rates import Rate

TOTAL = "total"
"""The row of the phones themselves, above those of their features."""

_BIT = np.log(2)
_COLUMNS = pl.Schema(
    {
        "feature": pl.String,
        "trials": pl.Int64,
        "entropy_bits": pl.Float64,
        "transmitted_bits": pl.Float64,
        "relative": pl.Float64,
        "corrected_bits": pl.Float64,
        "ci_low": pl.Float64,
        "ci_high": pl.Float64,
        "corrected_relative": pl.Float64,
        "relative_low": pl.Float64,
        "relative_high": pl.Float64,
        "undefined": pl.String,
    }
)


def entropy_bits(counts: Floats) -> float:
    """The entropy of the distribution in proportion to `counts`."""
    return float(entr(ratio(counts, counts.sum())).sum() / _BIT)


def transmitted_bits(cells: Floats) -> float:
    """The plain estimate of Miller and Nicely, in bits a trial."""
    return max(float(np.average(pointwise_bits(cells), weights=cells)), 0.0)


def _row_entropy(counts: Floats) -> float:
    """In nats, by Chao, Wang and Jost (2013): rare responses tell of those not yet seen."""
    seen, n = counts[counts > 0], counts.sum()
    entropy = float(seen @ (digamma(n) - digamma(seen)) / n)
    once, twice = (seen == 1).sum(), (seen == 2).sum()
    if n == 1 or once == 0 or (once == 1 and twice == 0):
        return entropy
    unseen = 2 * twice / ((n - 1) * once + 2 * twice) if twice else 2 / ((n - 1) * (once - 1) + 2)
    steps = np.geomspace(1, 40 / unseen, 2000) if unseen < 1e-4 else np.arange(1, 40 / unseen)
    terms = (1 - unseen) ** steps / (n - 1 + steps) * np.gradient(steps)
    return entropy + float(once / n * terms.sum())


def corrected_bits(counts: Floats) -> float:
    """Transmitted information without the bias of few trials, from 0 to the source's entropy."""
    totals = counts.sum(axis=1)
    weights, shares = totals / totals.sum(), counts / totals[:, None]
    answered = weights @ shares
    variance = ratio(weights**2, totals - 1) @ (shares * (1 - shares))
    response = entr(answered).sum() + ratio(variance, 2 * answered).sum()
    noise = weights @ [_row_entropy(row) for row in counts]
    return float(np.clip((response - noise) / _BIT, 0, entropy_bits(totals)))


def pointwise_bits(cells: Floats) -> Floats:
    """What one trial in each cell adds to the plain estimate; 0 for empty cells."""
    expected = np.outer(cells.sum(axis=1), cells.sum(axis=0))
    return np.log2(np.where(cells > 0, ratio(cells * cells.sum(), expected), 1))


def margin_bits(counts: Floats, source: Source, pointwise: Floats) -> float:
    """Half the width of a 95 % interval for the mean of `pointwise` over the trials."""
    # The design fixes how often each phone is spoken, so only the spread within rows counts.
    within = pointwise - ((counts * pointwise).sum(axis=1) / counts.sum(axis=1))[:, None]
    influence = within[source.row, source.column] / counts.sum()
    free_cells = np.count_nonzero(counts) - len(counts)
    curvature = np.array([free_cells / (counts.sum() * _BIT) ** 2])
    return float(source.sample.spread(influence).plus(curvature).margin[0])


def _limits(counts: Floats, source: Source, centre: float) -> tuple[float, float]:
    totals, margin = counts.sum(axis=1), margin_bits(counts, source, pointwise_bits(counts))
    # Errors too rare to have been seen would cost at most this (Fano's inequality).
    unseen = float(Rate.of(source.sample, np.zeros(len(source.row))).interval()[1][0])
    hidden = entropy_bits(np.array([unseen, 1 - unseen])) + unseen * np.log2(len(counts) - 1)
    return max(centre - max(margin, hidden), 0.0), min(centre + margin, entropy_bits(totals))


def _row(name: str, matrix: Confusions) -> dict[str, object]:
    totals = matrix.cells.sum(axis=1)
    entropy, plain = entropy_bits(totals), transmitted_bits(matrix.cells)
    row: dict[str, object] = {
        "feature": name,
        "trials": matrix.trials,
        "entropy_bits": entropy,
        "transmitted_bits": plain,
    }
    if len(totals) < 2:
        return row | {"undefined": "only one phone was spoken"}
    row["relative"] = min(plain / entropy, 1.0)
    if matrix.source is None:
        return row | {"undefined": "a matrix in per cent has no counts"}
    if np.median(totals) < 2:
        return row | {"undefined": "most phones were spoken only once"}
    corrected = corrected_bits(matrix.cells)
    low, high = _limits(matrix.cells, matrix.source, corrected)
    return row | {
        "corrected_bits": corrected,
        "ci_low": low,
        "ci_high": high,
        "corrected_relative": corrected / entropy,
        "relative_low": low / entropy,
        "relative_high": high / entropy,
    }


def information(matrix: Confusions, features: pl.DataFrame | None = None) -> pl.DataFrame:
    """Meyer's Table 2: a row `total`, and one for each feature that `feature_matrices` finds.

    `transmitted_bits` is the plain estimate, with a rejection as one more response, and `relative`
    its share of `entropy_bits`. `corrected_bits` has the interval `ci_low` to `ci_high`, and
    `corrected_relative` has `relative_low` to `relative_high`. `undefined` says why any is missing.
    """
    found = feature_matrices(matrix, features)
    parts = [(TOTAL, matrix), *([] if isinstance(found, Undefined) else found.items())]
    return pl.DataFrame([_row(name, part) for name, part in parts], schema=_COLUMNS)
