"""Sequential information analysis (Wang and Bilger 1973)."""

from typing import Any

import numpy as np
import polars as pl

from logatome.analysis.codes import Codes
from logatome.analysis.confusions import ONLY_SCORES, UNLIKE_SETS, RowNames, as_confusions
from logatome.analysis.estimate import Undefined
from logatome.analysis.features import feature_classes
from logatome.analysis.groups import Floats, Frame
from logatome.analysis.information import entropy_bits, pointwise_bits
from logatome.analysis.information_error import InformationError
from logatome.corpus.words import REJECTION
from logatome.trials import WRONG

_TIE = 1e-9


def _given(cells: Floats, classes: Codes, blocks: Codes) -> tuple[Floats, float]:
    """A feature's pointwise information in each cell, and its entropy, within `blocks`."""
    spoken, pointwise, entropy = len(cells), np.zeros_like(cells), 0.0
    member = np.eye(classes.max() + 1)[classes]
    for block in np.unique(blocks[:spoken]):
        rows, columns = np.flatnonzero(blocks[:spoken] == block), np.flatnonzero(blocks == block)
        inside = np.ix_(rows, columns)
        merged = member[rows].T @ cells[inside] @ member[columns]
        pointwise[inside] = pointwise_bits(merged)[np.ix_(classes[rows], classes[columns])]
        totals = cells[rows].sum(axis=1) @ member[rows]
        entropy += totals.sum() / cells.sum() * entropy_bits(totals)
    return pointwise, entropy


def sinfa(
    matrix: Any, features: Frame | None = None, *, labels: RowNames = None
) -> pl.DataFrame | Undefined:
    """Sequential information analysis (Wang and Bilger, 1973).

    Each step takes the feature that is transmitted best, given the features of the steps before.

    Parameters
    ----------
    matrix
        A `Confusions`, an array or frame as for `matrix_confusions`, or the trials of one side.
    features
        A frame with the phones in its first column, and a column for each feature. By default
        `ipa_features` gives it.
    labels
        For an array, the name of each column. Its rows have the first of these names.

    Returns
    -------
    polars.DataFrame or Undefined
        `step`, `features` (those that tie, joined by " = "), `trials`, the plain
        `transmitted_bits`, `corrected_bits` with `ci_low` and `ci_high` (null for a matrix in per
        cent), the `entropy_bits` that were left, and `relative`, the plain share of them
        transmitted. The plain estimates decide the order.

    Examples
    --------
    >>> counts = [[9, 1, 0], [2, 8, 0], [0, 0, 10]]
    >>> logatome.sinfa(counts, labels=["p", "b", "m"])["features"].to_list()
    ['manner', 'voicing']
    """
    matrix = as_confusions(matrix, labels)
    if WRONG in matrix.responses:
        return Undefined(ONLY_SCORES)
    if matrix.pools_unlike_sets:
        return Undefined(UNLIKE_SETS)
    found = feature_classes(matrix, features)
    if isinstance(found, Undefined):
        return found
    left = {
        name: np.unique(
            [phone if phone == REJECTION else f"={classes[phone]}" for phone in matrix.responses],
            return_inverse=True,
        )[1]
        for name, classes in found.items()
    }
    cells, blocks = matrix.cells, np.zeros(len(matrix.responses), np.intp)
    steps: list[tuple[object, ...]] = []
    error = matrix.source and InformationError(matrix.source)
    while True:
        given = {name: _given(cells, classes, blocks) for name, classes in left.items()}
        shares = {
            name: np.average(pointwise, weights=cells) / entropy
            for name, (pointwise, entropy) in given.items()
            if entropy > _TIE
        }
        if not shares or (best := max(shares.values())) < _TIE:
            break
        # Of features with equal shares, as all have for a perfect listener, the richest leads.
        tied = [name for name, share in shares.items() if share > best - _TIE]
        leader = max(tied, key=lambda name: given[name][1])
        pointwise, entropy = given[leader]
        taken = [name for name in tied if given[name][1] > entropy - _TIE]
        corrected = (
            error.estimate(left[leader], blocks, pointwise, entropy) if error else [None] * 3
        )
        step = len(steps) + 1, " = ".join(taken), matrix.trials
        steps.append((*step, best * entropy, *corrected, entropy, best))
        keys = np.column_stack([blocks, *(left.pop(name) for name in taken)])
        blocks = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    if not steps:
        return Undefined("no feature is transmitted at all")
    figures = [
        "transmitted_bits",
        "corrected_bits",
        "ci_low",
        "ci_high",
        "entropy_bits",
        "relative",
    ]
    schema = {"step": pl.Int64, "features": pl.String, "trials": pl.Int64}
    return pl.DataFrame(steps, schema | dict.fromkeys(figures, pl.Float64), orient="row")
