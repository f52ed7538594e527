"""How far transmitted information may lie from that of all listeners and talkers.

The plain estimate is too high, since a sample lacks rare responses. It is higher still where a
listener, a talker or a recording has confusions of its own, since many trials then repeat few
accidents. All entropies in this file are in nats, and information is in bits.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import digamma, entr

from logatome.analysis.codes import NOBODY, Codes, combined
from logatome.analysis.confusions import MatrixTrials
from logatome.analysis.groups import Floats, ratio, sums, values
from logatome.analysis.rates import unseen_rate
from logatome.analysis.sampling import Sample
from logatome.analysis.variance import Adding

BIT = np.log(2)


def _step(n: Floats) -> Floats:
    """How much -n log n grows from n - 1 to n."""
    return entr(n) - entr(np.maximum(n - 1, 0))


def _most_left_by_jackknife(mean_count: float) -> float:
    """The most by which the jackknife can miss a response's part of an entropy, times the number of
    trials, where responses have Poisson counts that average `mean_count` (Paninski, 2003).

    It is 0.18 at most, and is reached by responses that are expected a quarter of a time.
    """
    mean, count = np.linspace(0, min(mean_count, 1), 41)[:, None], np.arange(1.0, 12)
    chances = np.exp(-mean) * mean**count / np.cumprod(count)
    return float((entr(mean[:, 0]) - chances @ (count * (1 + _step(count)))).max())


def _unseen_part(totals: Floats, once: float, twice: float) -> Floats:
    """Chao, Wang and Jost's (2013) correction of a matrix row's entropy for responses that never
    occurred. It is given for each response that occurred once, and times the row's trials
    (`totals`).

    `once` and `twice` count the cells of the whole matrix with one and two responses, since a
    single row has too few.
    """
    if once < 2:
        return np.zeros_like(totals)
    expected_count = 2 * twice / once if twice > 0 else 2 / (once - 1)
    chance = expected_count / (totals - 1 + expected_count)
    # The sum over r >= 1 of (1 - chance)^r / (n - 1 + r), as an integral by the trapezoid rule.
    log_t = np.linspace(-20, 4, 97)
    t, n = np.exp(log_t), totals[:, None]
    decay = (1 - chance[:, None]) * np.exp(-t / n)
    return np.trapezoid(t * np.exp(-t) / (n * (1 - decay)), log_t) * (1 - chance)


class _Table:
    """A table with no empty row, and the bias of its information by several methods. It is made of
    entries, each a `count` of trials in a `row` and a `column`. Several may share a cell."""

    def __init__(self, row: Codes, column: Codes, count: Floats) -> None:
        self.row, self.count = combined(row)[0], count
        self.cell, first = combined(self.row, column)
        self.at = self.row[first], column[first]
        self.counts = np.zeros((self.at[0].max() + 1, column.max() + 1))
        self.counts[self.at] = sums(self.cell, count)
        self.totals = self.counts.sum(axis=1)
        self.weights, self.shares = self.totals / count.sum(), self.counts / self.totals[:, None]
        self.plain = entr(self.shares).sum(axis=1)
        self.once, self.twice = ((self.counts == n).sum(axis=1) * (self.totals > n) for n in (1, 2))

    def _of_responses(self, variance: Floats) -> float:
        """The second-order bias of the responses' entropy, from the variance of each share."""
        return float(ratio(variance, 2 * self.weights @ self.shares).sum())

    def _trial_variance(self, rows: np.ndarray | float = 1.0) -> Floats:
        return ratio(rows * self.weights**2, self.totals - 1) @ (self.shares * (1 - self.shares))

    @cached_property
    def _row_bias(self) -> Floats:
        """What Chao, Wang and Jost's estimate adds to each row's entropy."""
        gains = digamma(self.totals)[:, None] - digamma(np.maximum(self.counts, 1))
        unseen = self.once * _unseen_part(self.totals, self.once.sum(), self.twice.sum())
        return (self.shares * gains).sum(axis=1) + unseen / self.totals - self.plain

    def correction_influence(self) -> Floats:
        """What one trial of each entry adds to the corrected information, beyond its
        pointwise information, in nats, by the delta method."""
        seen, once, twice = self.counts[self.at], self.once.sum(), self.twice.sum()

        def unseen(more_once: int, more_twice: int) -> float:
            parts = _unseen_part(self.totals, once + more_once, twice + more_twice)
            return float(self.once @ parts * (once + more_once) / max(once, 1))

        now = unseen(0, 0)
        change = np.select([seen == 1, seen == 2], [unseen(-1, 0) - now, (now - unseen(0, 1)) / 2])
        return (digamma(seen) - np.log(seen) + change)[self.cell]

    def bias(self, ways: Sequence[Floats]) -> tuple[float, float]:
        """The estimated bias of the plain information in nats, and the most bias that may be left
        after correction. Each of `ways` has the counts (entries, clusters) of some clusters, such
        as the listeners.
        """
        added, repeats = np.reshape([self._by_clusters(way) for way in ways], (-1, 2)).T
        bias = self.weights @ self._row_bias - self._of_responses(self._trial_variance())
        design_effect = 1 + np.maximum(repeats - 1, 0).sum()
        rare_cells = self.counts.size - len(self.counts)
        rare_trials = (self.totals - self.counts.max(axis=1)).sum()
        each = _most_left_by_jackknife(rare_trials / design_effect / max(rare_cells, 1))
        left = each * rare_cells * design_effect / self.count.sum()
        left -= self.weights @ (self._row_bias - self._trial_jackknife)
        return float(bias + added.sum()), max(float(left), 0.0)

    @cached_property
    def _trial_jackknife(self) -> Floats:
        """What Zahl's (1977) jackknife, which leaves out one trial, adds to each row's entropy."""
        inside = (self.shares * _step(self.counts)).sum(axis=1)
        return inside - _step(self.totals) - self.plain

    def _by_clusters(self, by_cluster: Floats) -> tuple[float, float]:
        """What clusters of trials add to the bias, and the design effect of the rarer responses.

        The first is the jackknife that leaves out one cluster (Busing, Meijer and van der Leeden,
        1999) less that which leaves out one trial. The second is Rao and Scott's (1981).
        """
        own = (Adding(self.cell) @ by_cluster).T
        starts = np.flatnonzero(np.diff(self.at[0], prepend=-1))

        def by_row(per_cell: Floats) -> Floats:
            return np.add.reduceat(per_cell, starts, axis=-1)

        counts, heard = self.counts[self.at], by_row(own)
        left, several = self.totals - heard, (heard > 0).sum(axis=0) > 1
        without = by_row(entr(counts - own)) - entr(left)
        jackknife = (left * self.plain - without).sum(axis=0) / self.totals
        scale = ratio(self.weights, np.sqrt(left * self.totals))
        pull = own * scale[:, self.at[0]] @ np.eye(self.counts.shape[1])[self.at[1]]
        variance = ((pull - (heard * scale) @ self.shares) ** 2).sum(axis=0)
        added = self.weights @ ((jackknife - self._trial_jackknife) * several)
        added -= self._of_responses(variance - self._trial_variance(several))

        rare = (counts < self.counts.max(axis=1)[self.at[0]]) & several[self.at[0]]
        residuals = own - heard[:, self.at[0]] * self.shares[self.at]
        scatter = (residuals**2 * ratio(self.totals, left)[:, self.at[0]]).sum(axis=0)
        independent = counts * (1 - self.shares[self.at])
        return float(added), float(ratio(scatter @ rare, independent @ rare))


def _ways_to_cluster(sample: Sample) -> Iterator[Codes]:
    """The cluster of each row of trials, for each thing that is sampled."""
    if sample.listeners[0] > 1:
        yield sample.listener - NOBODY
    if not sample.few_talkers[0]:
        yield sample.talker - NOBODY
    elif sample.file.max() != NOBODY:
        # The first recording of every word makes one cluster, and so on (Kott, 2001).
        within = "word" if sample.file.max() > sample.word.max() else "target"
        rank = pl.col("file").rank("dense").over(within).fill_null(0)
        yield values(sample.rows, rank).astype(np.intp)
    if sample.words_sampled:
        yield sample.word


class InformationError:
    """The bias and the interval of any information in the trials behind one confusion matrix."""

    def __init__(self, source: MatrixTrials) -> None:
        self.sample, count = source.sample, source.sample.count
        self._cell, first = combined(source.row, source.column)
        self._filled = source.row[first], source.column[first], sums(self._cell, count)
        """The row, the column and the count of each cell of the matrix that has trials."""
        self._by_cluster = [
            sums(way * len(first) + self._cell, count, (way.max() + 1) * len(first))
            .reshape(-1, len(first))
            .T
            for way in _ways_to_cluster(self.sample)
        ]
        unseen = unseen_rate(self.sample, self.sample.independent_trials())
        self._unseen_rate = min(float(unseen[0]), 0.5)

    def estimate(
        self, classes: Codes, blocks: Codes, pointwise: Floats, entropy: float
    ) -> tuple[float, float, float]:
        """The corrected information in bits, and the ends of its 95 % interval.

        `classes` and `blocks` have a code for each response. The information is that about the
        classes, within blocks. `pointwise` is each cell's, and `entropy` the most there can be.
        """
        row, column, count = self._filled
        per_trial, trials = pointwise[row, column], count.sum()
        plain = float(count @ per_trial / trials)
        bias = missed = free_cells = 0.0
        inside = np.where(blocks[row] == blocks[column], blocks[row], NOBODY)
        for block in np.unique(blocks[: len(pointwise)]):
            members = np.flatnonzero(blocks == block)
            local = np.zeros_like(classes)
            local[members] = combined(classes[members])[0]
            these = np.flatnonzero(inside == block)
            if np.ptp(local[members[members < len(pointwise)]]) == 0 or not len(these):
                continue
            table = _Table(local[row[these]], local[column[these]], count[these])
            share = table.count.sum() / trials / BIT
            found, left = table.bias([counts[these] for counts in self._by_cluster])
            bias, missed = bias + share * found, missed + share * left
            free_cells += len(table.at[0]) - len(table.totals)
            per_trial[these] += table.correction_influence() / BIT

        # The design fixes how often each phone is spoken, so only the spread within rows counts.
        within = per_trial - (sums(row, count * per_trial) / sums(row, count))[row]
        chi_square = np.array([free_cells / 2 / (trials * BIT) ** 2])
        spread = self.sample.spread((within / trials)[self._cell])
        margin = float(spread.plus(chi_square).margin[0])
        value = float(np.clip(plain - bias, 0, entropy))
        below, above = _arcsine_margins(
            min(plain, value, key=lambda x: abs(x - entropy / 2)), margin, entropy
        )
        # Answers too rare to have been seen could cost up to this much (Fano's inequality).
        rare, others = self._unseen_rate, max(len(set(classes[: len(pointwise)])) - 1, 1)
        cost = (entr(rare) + entr(1 - rare) + rare * np.log(others)) / BIT
        low, high = value - max(below + missed, cost), value + max(above, rare * entropy)
        return value, max(float(low), 0.0), min(float(high), entropy)


def _arcsine_margins(value: float, margin: float, most: float) -> tuple[float, float]:
    """How far an interval reaches below and above `value`, if it is symmetric in the arcsine of the
    root of `value / most`. On that scale the variance is about the same near both ends."""
    angle = np.arcsin(np.sqrt(np.clip(value / most, 0, 1)))
    if (slope := most * np.sin(2 * angle)) < 1e-6:  # at an end, but for rounding
        return margin, margin
    ends = np.clip([angle - margin / slope, angle + margin / slope], 0, np.pi / 2)
    low, high = most * np.sin(ends) ** 2
    return value - low, high - value
