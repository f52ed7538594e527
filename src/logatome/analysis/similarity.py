"""How alike two sides' confusions are, without the noise that makes equal ones look different."""

import numpy as np

from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.groups import Codes, Floats, ratio, sums
from logatome.analysis.sampling import Sample
from logatome.analysis.variance import NOBODY, Adding, combined

_TOO_NOISY = Undefined(
    "too few confusions recur with other talkers or recordings to show a pattern"
)


def _mean_of_others(weighted: Floats, row: Codes, *clusters: Codes) -> Floats:
    """For each trial, the mean answer to the same spoken phone (`row`) in the trials that share no
    cluster with it. `weighted` has the answers times their weight, and last that weight. The one or
    two `clusters` are codes such as talker and listener.
    """

    def among(*codes: Codes) -> Floats:
        group = combined(row, *codes)[0]
        return (Adding(group) @ weighted)[group]

    total = among()
    for cluster in clusters:
        total -= among(cluster)
    if len(clusters) == 2:
        total += among(*clusters)
    return ratio(total[:, :-1], np.round(total[:, -1:], 9))
    return among() - among(clusters[0]) - among(clusters[1]) + among(*clusters)


def similarity(
    sample: Sample, row: Codes, answers: Floats, weights: tuple[Floats, Floats]
) -> Estimate | Undefined:
    """The correlation of two sides' confusion matrices off the diagonal, corrected for attenuation
    (Spearman, 1904).

    Each sum of products pairs a trial only with those of other talkers (or recordings) and other
    listeners, so that noise adds nothing to it: a U-statistic (Hoeffding, 1948). This is the
    correction by split-half reliability, over all splits at once.

    `row` is each trial's row of the matrix, whose columns start with the rows' phones. `answers`
    (trials, columns) has its response as shares, and `weights` its weight on each side.
    """
    off = ~np.eye(row.max() + 1, answers.shape[1], dtype=bool)[row]
    cells = (row.max() + 1) * (answers.shape[1] - 1)
    speech = sample.file if sample.few_talkers[0] else sample.talker
    if (sums(row[combined(row, speech)[1]], np.ones(combined(row, speech)[0].max() + 1)) < 2).any():
        return Undefined("some phones have one recording only, whose accidents look like a pattern")

    shares, centred, others = [], [], []
    for weight in weights:
        amount = sample.count * weight
        shares.append(weight / sums(row, amount)[row])
        mean = (sample.count * shares[-1]) @ (answers * off).sum(axis=1) / cells
        centred.append((answers - mean) * off)
        weighted = np.column_stack([centred[-1] * amount[:, None], amount])
        apart = [_mean_of_others(weighted, row, speech)] * 2
        if len(set(np.unique(sample.listener[weight > 0])) - {NOBODY}) > 1:
            apart[1] = _mean_of_others(weighted, row, speech, sample.listener)
        others.append(apart)

    def product(ours: int, theirs: int) -> tuple[float, Floats]:
        """The sum over the cells of the product of two sides' centred matrices, and the influence
        on it of each trial of the side `ours`."""
        score = (centred[ours] * others[theirs][ours == theirs]).sum(axis=1)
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
    margin = sample.spread((of_across + of_back)[:, None] - np.outer(of_scale, tried)).margin[0]
    excess = np.abs((across + back) / 2 - tried * scale) - margin
    excess[tried == value] = min(excess[tried == value][0], -1e-12)
    fine = np.linspace(-1, 1, 2001)
    held = np.append(fine[np.interp(fine, tried, excess) <= 0], value)
    if held.min() == -1 and held.max() == 1:
        return _TOO_NOISY
    return Estimate(value, float(held.min()), float(held.max()))
