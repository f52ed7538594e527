"""How alike two sides' confusions are, without the noise that makes equal ones look different."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from logatome.analysis.codes import Codes, combined, present
from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.groups import Floats, ratio, sums
from logatome.analysis.sampling import Sample

_TOO_NOISY = Undefined(
    "too few confusions recur with other talkers or recordings to show a pattern"
)


class Errors(NamedTuple):
    """Responses off the diagonal of a matrix. A rejection is a share of each alternative."""

    trial: Codes
    """The row of the sample."""
    column: Codes
    share: Floats


class _Others:
    """Sums over the other items with the same `keys`: those that share no cluster with an item. The
    one or two `clusters` are codes such as talker and listener."""

    def __init__(self, keys: Sequence[Codes], clusters: Sequence[Codes]) -> None:
        # By inclusion and exclusion: all, less those of each cluster, plus those of both.
        self._terms = [
            ((-1) ** size, combined(*keys, *some)[0])
            for size in range(len(clusters) + 1)
            for some in combinations(clusters, size)
        ]

    def sum(self, amount: Floats) -> Floats:
        total = np.zeros(len(amount))
        for sign, group in self._terms:
            total += (sign * sums(group, amount))[group]
        return total


def similarity(
    sample: Sample, row: Codes, errors: Errors, width: int, weights: tuple[Floats, Floats]
) -> Estimate | Undefined:
    """The correlation of two sides' confusion matrices off the diagonal, corrected for attenuation
    (Spearman, 1904).

    Each sum of products pairs a trial only with those of other talkers (or recordings) and other
    listeners, so that noise adds nothing to it: a U-statistic (Hoeffding, 1948). This is the
    correction by split-half reliability, over all splits at once.

    `row` is each trial's row of the matrix, which has `width` columns, and `weights` is the trial's
    weight on each side.
    """
    speech = sample.file if sample.few_talkers[0] else sample.talker
    if (np.bincount(row[combined(row, speech)[1]]) < 2).any():
        return Undefined("some phones have one recording only, whose accidents look like a pattern")
    wrong = sums(errors.trial, errors.share, len(row))
    amounts = [sample.count * weight for weight in weights]
    shares = [w / sums(row, amount)[row] for w, amount in zip(weights, amounts, strict=True)]
    means = [(sample.count * own) @ wrong / ((row.max() + 1) * (width - 1)) for own in shares]

    @cache
    def others(*, by_listener: bool) -> tuple[_Others, _Others]:
        """The other trials of a trial's row, and the other errors of an error's cell."""
        clusters = [speech, sample.listener] if by_listener else [speech]
        cell = row[errors.trial], errors.column
        return _Others([row], clusters), _Others(cell, [codes[errors.trial] for codes in clusters])

    def product(ours: int, theirs: int) -> tuple[float, Floats]:
        """The sum over the cells of the product of two sides' centred matrices, and the influence
        on it of each trial of the side `ours`."""
        amount = amounts[theirs]
        in_row, in_cell = others(
            by_listener=ours == theirs and len(present(sample.listener[amount > 0])) > 1
        )
        # For each trial, the sum over its row of (its answer - our mean) * (theirs - their mean).
        alike = errors.share * in_cell.sum(amount[errors.trial] * errors.share)
        score = sums(errors.trial, alike, len(row)) - means[ours] * in_row.sum(amount * wrong)
        heard = np.round(in_row.sum(amount), 9)
        score = ratio(score + heard * means[theirs] * (means[ours] * (width - 1) - wrong), heard)
        by_row = sums(row, sample.count * shares[ours] * score)
        return float(by_row.sum()), shares[ours] * (score - by_row[row])

    (first, of_first), (second, of_second) = product(0, 0), product(1, 1)
    if min(first, second) < 1e-12:
        return _TOO_NOISY
    (across, of_across), (back, of_back) = product(0, 1), product(1, 0)
    scale = np.sqrt(first * second)
    value = float(np.clip((across + back) / 2 / scale, -1, 1))

    # Fieller's (1954) interval: the correlations that the trials do not reject.
    tried = np.union1d(np.linspace(-1, 1, 41), [value])
    of_scale = scale * (of_first / first + of_second / second)
    influence = np.stack([of_across + of_back, of_scale]).T
    margin = sample.spread(influence, np.stack([np.ones_like(tried), -tried])).margin[0]
    excess = np.abs((across + back) / 2 - tried * scale) - margin
    excess[tried == value] = min(excess[tried == value][0], -1e-12)
    fine = np.linspace(-1, 1, 2001)
    held = np.append(fine[np.interp(fine, tried, excess) <= 0], value)
    if held.min() == -1 and held.max() == 1:
        return _TOO_NOISY
    return Estimate(value, float(held.min()), float(held.max()))
