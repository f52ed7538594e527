"""How alike two sides' confusions are, without the noise that makes equal ones look different."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from logatome.analysis.codes import Codes, combined, joint_code, present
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


def _of_others(amount: Floats, keys: Sequence[Codes], clusters: Sequence[Codes]) -> Floats:
    """For each item, the sum of `amount` over the items that have the same `keys` and share no
    cluster with it. The one or two `clusters` are codes such as talker and listener."""
    # By inclusion and exclusion: all, less those of each cluster, plus those of both.
    total = np.zeros(len(amount))
    for size in range(len(clusters) + 1):
        for some in combinations(clusters, size):
            group = joint_code(*keys, *some)
            total += ((-1) ** size * sums(group, amount))[group]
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
    # The trials of a block have the same row, speech and listener, and so the same other trials.
    block, first_trial = combined(row, speech, sample.listener)
    block_row, speech, listener = (codes[first_trial] for codes in (row, speech, sample.listener))
    if (np.bincount(block_row[combined(block_row, speech)[1]]) < 2).any():
        return Undefined("some phones have one recording only, whose accidents look like a pattern")
    answer, first_error = combined(block[errors.trial], errors.column)
    answer_block, answer_column = block[errors.trial[first_error]], errors.column[first_error]

    def totals(weight: Floats) -> tuple[Floats, Floats, Floats]:
        """A side's trials and errors in each block, and its errors of each block and column."""
        amount = sample.count * weight
        by_answer = sums(answer, amount[errors.trial] * errors.share)
        return sums(block, amount), sums(answer_block, by_answer, len(first_trial)), by_answer

    trials, missed, answers = zip(*map(totals, weights), strict=True)
    row_sizes = [sums(block_row, each) for each in trials]
    means = [
        (sums(block_row, each) / size).mean() / (width - 1)
        for each, size in zip(missed, row_sizes, strict=True)
    ]

    def product(ours: int, theirs: int) -> tuple[float, Floats]:
        """The sum over the cells of the product of two sides' centred matrices, and the influence
        on it of each trial of the side `ours`."""
        by_listener = ours == theirs and len(present(listener[trials[theirs] > 0])) > 1
        clusters = [speech, listener] if by_listener else [speech]
        heard = np.round(_of_others(trials[theirs], [block_row], clusters), 9)
        cell = block_row[answer_block], answer_column
        alike = _of_others(answers[theirs], cell, [codes[answer_block] for codes in clusters])
        # For each trial, the sum over its row of (its answer - our mean) * (theirs - their mean).
        their_mean = means[theirs] * (heard != 0)
        their_errors = ratio(_of_others(missed[theirs], [block_row], clusters), heard)
        of_answer = ratio(alike, heard[answer_block]) - their_mean[answer_block]
        score = sums(errors.trial, errors.share * of_answer[answer], len(row))
        score += (means[ours] * (their_mean * (width - 1) - their_errors))[block]
        by_row = sums(row, sample.count * weights[ours] * score) / row_sizes[ours]
        score -= by_row[row]
        score *= weights[ours]
        score /= row_sizes[ours][row]
        return float(by_row.sum()), score

    (first, of_first), (second, of_second) = product(0, 0), product(1, 1)
    if min(first, second) < 1e-12:
        return _TOO_NOISY
    scale = np.sqrt(first * second)
    influence = np.zeros((len(row), 2), order="F")  # on the product of both, and on the scale
    influence[:, 1] = scale * (of_first / first + of_second / second)
    del of_first, of_second
    across = 0.0
    for sides in ((0, 1), (1, 0)):
        found, of_found = product(*sides)
        across += found / 2
        influence[:, 0] += of_found
        del of_found
    value = float(np.clip(across / scale, -1, 1))

    # Fieller's (1954) interval: the correlations that the trials do not reject.
    tried = np.union1d(np.linspace(-1, 1, 41), [value])
    margin = sample.spread(influence, np.stack([np.ones_like(tried), -tried])).margin[0]
    excess = np.abs(across - tried * scale) - margin
    excess[tried == value] = min(excess[tried == value][0], -1e-12)
    fine = np.linspace(-1, 1, 2001)
    held = np.append(fine[np.interp(fine, tried, excess) <= 0], value)
    if held.min() == -1 and held.max() == 1:
        return _TOO_NOISY
    return Estimate(value, float(held.min()), float(held.max()))
