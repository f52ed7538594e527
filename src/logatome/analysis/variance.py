"""The sampling variance of any figure, when listeners and talkers are both samples.

A figure is linearised into the influence of each trial on it. Influences are summed within
listeners, within talkers and within their pairs, and the three spreads are combined: the two-way
cluster variance of Cameron, Gelbach and Miller (2011). Each spread has Bell and McCaffrey's (2002)
correction, for clusters with effects of their own, and their degrees of freedom. The sum has
Satterthwaite's (1946). docs/methods.md gives the formulas.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.special import stdtr, stdtridf, stdtrit

from logatome.analysis.codes import NOBODY, Codes, combined
from logatome.analysis.groups import Floats, ratio, sums

Z = 1.959963984540054
"""The normal quantile of a two-sided 95 % interval."""

FEWEST_TALKERS = 4
"""Fewer talkers than this are no sample. They are the test, and an interval is about them."""

_SMALL_MATRIX = 100_000
"""Up to so many cells, a dense matrix is quicker than a sparse one."""

_MANY_ROWS, _LONG_RUN = 20_000, 16


@dataclass(frozen=True)
class SamplingVariance:
    """The sampling variance of an estimate in each group, with its degrees of freedom `df`."""

    variance: Floats
    df: Floats
    independent: Floats
    """What the variance would be if all trials were independent. No interval is narrower."""

    @property
    def margin(self) -> Floats:
        """Half the width of a symmetric 95 % interval."""
        clustered = stdtrit(self.df, 0.975) * np.sqrt(self.variance)
        return np.maximum(clustered, Z * np.sqrt(self.independent))

    def p_value(self, estimate: Floats) -> Floats:
        """The two-sided p-value against zero. It is under 0.05 just where `estimate` exceeds
        `margin`."""
        size = np.abs(estimate)
        with np.errstate(divide="ignore", invalid="ignore"):
            clustered = stdtr(self.df, -size / np.sqrt(self.variance))
            independent = stdtr(np.inf, -size / np.sqrt(self.independent))
        return np.where(size > 1e-12, 2 * np.maximum(clustered, independent), 1.0)

    def at_least(self, variance: Floats) -> "SamplingVariance":
        """A copy whose interval is no narrower than this known `variance` would make it."""
        return SamplingVariance(self.variance, self.df, np.maximum(self.independent, variance))

    def plus(self, variance: Floats) -> "SamplingVariance":
        """A copy to which a further variance is added that is known, and not estimated."""
        total = self.variance + variance
        df = self.df * np.maximum(ratio(total, self.variance), 1) ** 2
        return SamplingVariance(total, df, self.independent + variance)


class Adding:
    """The matrix that adds up rows by their `codes`, each times its weight. Apply it with `@`.
    `size` is the number of codes, by default one more than the greatest."""

    def __init__(self, codes: Codes, weights: Floats | None = None, size: int = 0) -> None:
        self.codes, self.weights, self.size = codes, weights, size

    def __matmul__(self, rows: np.ndarray) -> Floats:
        if self.size == 1:
            total = rows.sum(axis=0, dtype=float) if self.weights is None else self.weights @ rows
            return total[None]
        if rows.shape[1:] > (1,):
            if rows.flags.f_contiguous:  # a column at a time, with no copy
                return np.stack([self @ column for column in rows.T]).T
            return self._sparse @ rows
        amounts = rows.ravel() if self.weights is None else self.weights * rows.ravel()
        codes, starts = self._runs
        amounts = amounts if starts is None else np.add.reduceat(amounts, starts, dtype=float)
        return sums(codes, amounts, self.size).reshape(-1, *rows.shape[1:])

    @cached_property
    def _runs(self) -> tuple[Codes, Codes | None]:
        """The code and the start of each run of equal codes, if the runs are long, as those of a
        listener are. They are several times as quick to add up. Otherwise all codes, and None."""
        if len(self.codes) >= _MANY_ROWS:
            changes = self.codes[1:] != self.codes[:-1]
            if np.count_nonzero(changes) * _LONG_RUN < len(self.codes):
                starts = np.append(0, np.flatnonzero(changes) + 1)
                return self.codes[starts], starts
        return self.codes, None

    @cached_property
    def _sparse(self) -> csc_array:
        """Slower to build than one sum takes, but quicker for many columns."""
        shape = max(self.size, self.codes.max(initial=-1) + 1), len(self.codes)
        weights = np.ones(len(self.codes)) if self.weights is None else self.weights
        return csc_array((weights, self.codes, np.arange(len(self.codes) + 1)), shape)


class _Cells(NamedTuple):
    """A sample's rows, joined wherever no way of clustering tells them apart."""

    adding: Adding
    """Sums the influences of the trials of each cell."""
    weight: Floats
    group: Codes
    part: Codes
    listener: Codes
    talker: Codes
    file: Codes
    word: Codes


class _Figures(NamedTuple):
    """The influence of each cell on some figures: `basis`, or `basis @ mix`."""

    basis: Floats
    mix: Floats | None

    def summed(self, adding: Adding) -> Floats:
        totals = adding @ self.basis
        return totals if self.mix is None else totals @ self.mix


class _Clusters:
    """One way to bundle the trials of each group, such as by listener.

    Only the cells that are `used` count. Where a cell's `stratum` is not `NOBODY`, its cluster is
    measured from the mean of that stratum, so that differences between strata are no error.
    """

    def __init__(
        self,
        sample: "ClusteredSample",
        *codes: Codes,
        used: np.ndarray | bool = True,
        stratum: Codes | None = None,
    ) -> None:
        cells = sample.cells
        cluster, row = combined(cells.group, *codes)
        group, weight = cells.group[row], cells.weight * used
        self.group, self.adding = group, Adding(cluster, used * np.ones(len(cluster)))
        self._by_group = Adding(group, size=sample.groups)
        size = sums(cluster, weight)
        self.number = self._by_group @ (size > 0)

        cell, cell_row = combined(cluster, cells.part)
        part = cells.part[cell_row]
        part_size = sums(cells.part, cells.weight)[part]
        share = ratio(sums(cell, weight), part_size)
        varies = share < 1 - 1e-9
        # Of the variance of a cluster's own effect, so much is left in its distance from the mean.
        left = 1 - 2 * share + sums(part, share**2)[part]
        inflation = ratio(varies.astype(float), np.sqrt(np.maximum(left, 0)))

        # Bell and McCaffrey's degrees of freedom: clusters - 1 if all are of one size, else fewer.
        expected = sums(cluster[cell_row], ratio(share, part_size) * varies)
        leverage = ratio(share * varies, np.sqrt(part_size * np.maximum(1 - share, 0)))
        own = sums(cluster[cell_row], leverage**2)
        if len(cell_row) == len(row) and sample.parts == sample.groups:
            shared = (self._by_group @ own) ** 2
        elif sample.groups == 1 and max(len(row), sample.parts) * sample.parts <= _SMALL_MATRIX:
            dense = np.zeros((len(row), sample.parts))
            dense[cluster[cell_row], part] = leverage
            shared = ((dense.T @ dense) ** 2).sum().reshape(1)
        else:
            by_part = csc_array((leverage, (cluster[cell_row], part)), (len(row), sample.parts))
            shared = sums(sample.group_of_part, (by_part.T @ by_part).power(2).sum(axis=1))
        unevenness = self._by_group @ (expected**2 - own**2) + shared
        self.df = np.maximum(ratio((self._by_group @ expected) ** 2, unevenness), 1)

        self._strata = None
        if stratum is not None and (stratum != NOBODY).any():
            within, member = combined(group, stratum[row])
            is_centred = stratum[row] != NOBODY
            of_stratum = ratio(size, sums(within, size)[within]) * is_centred
            of_stratum[of_stratum > 1 - 1e-9] = 0
            self._strata = within, Adding(within), of_stratum[:, None]
            inflation = np.where(of_stratum[cluster[cell_row]] > 0, 1, inflation)
            means = self._by_group @ np.isin(np.arange(len(row)), member[is_centred[member]])
            self.df = np.maximum(
                self.df * ratio(self.number - np.maximum(means, 1), self.number - 1), 1
            )
        self._summing = Adding(cluster, used * inflation[cell])

    def variance(self, influence: _Figures) -> Floats:
        """The variance in each group, (groups, figures), of the cells' `influence`."""
        totals = influence.summed(self._summing)
        if self._strata is not None:
            within, by_stratum, share = self._strata
            totals = (totals - share * (by_stratum @ totals)[within]) / np.sqrt(1 - share)
        return self._by_group @ totals**2


class _NoClusters(_Clusters):
    """Stands for the listeners where there is at most one, so that nothing is summed for them."""

    def __init__(self, groups: int) -> None:
        self.group, self.number, self.df = np.zeros(0, np.intp), np.zeros(groups), np.ones(groups)

    def variance(self, influence: _Figures) -> Floats:
        return np.zeros((len(self.df), 1))


@dataclass(frozen=True)
class Component:
    """What one source, such as the listeners, adds to a variance, and the degrees of freedom with
    which that source was sampled."""

    variance: Floats
    df: Floats


class ClusteredSample:
    """Rows of trials in groups, each group a sample of listeners and of talkers.

    All arguments have a value for each row, and codes are integers from 0 or `NOBODY`.

    - A lone listener is no sample, and nor is one with the code `NOBODY`. Give that code to
      machines where they share a group with people.
    - With fewer than `FEWEST_TALKERS`, the recordings take the talkers' place. Words and talkers
      are then strata, as far as each has several recordings. Beside named talkers, the unknown
      count as one more.
    - `count` is the number of trials in a row, and `weight` the row's weight in its mean, by
      default `count`.
    - `group` parts the rows into separate samples, numbered from 0. Each gets its own variance.
    - `part` tells apart the means within a group, where a figure combines several: the two
      conditions of a difference, or the two curves of a gap. Each part's influences add up to 0.
    - `words_sampled` makes the words a third sample. Otherwise they are the test.
    - `file` and `word` may be functions that return the codes, since most samples need neither.
    """

    def __init__(
        self,
        *,
        listener: Codes,
        talker: Codes,
        file: Codes | Callable[[], Codes],
        word: Codes | Callable[[], Codes],
        count: Floats,
        weight: Floats | None = None,
        group: Codes | None = None,
        part: Codes | None = None,
        words_sampled: bool = False,
    ) -> None:
        self.listener, self.talker, self._file, self._word = listener, talker, file, word
        self.count = count
        self.group = np.zeros(len(count), np.intp) if group is None else group
        self.groups = int(self.group.max(initial=-1)) + 1
        self.part: Codes = self.group
        self.group_of_part: Codes = np.arange(self.groups)
        if part is not None:
            self.part, row = combined(self.group, part)
            self.group_of_part = self.group[row]
        self.parts = len(self.group_of_part)
        self.words_sampled = words_sampled
        self._times = None if (count == 1).all() else count
        self._weight = self._times if weight is None else weight
        self._by_group = Adding(self.group, self._times, self.groups)
        self.trials = sums(self.group, self._times, self.groups)

    @cached_property
    def file(self) -> Codes:
        """The code of each row's recording."""
        return self._file() if callable(self._file) else self._file

    @cached_property
    def word(self) -> Codes:
        """The code of each row's word."""
        return self._word() if callable(self._word) else self._word

    def spread(self, influence: Floats, mix: Floats | None = None) -> SamplingVariance:
        """The sampling variance of figures in each group.

        `influence` is what one trial of each row adds to a figure's error: (rows,) for one figure,
        or (rows, figures). The result's arrays are (groups,) or (groups, figures). With `mix`, the
        figures are those of `influence @ mix`, which may be many since that is never written out.
        """
        return self._analysed(influence, mix)[0]

    def components(self, influence: Floats) -> dict[str, Component]:
        """The parts of the variance of `spread`: from `talkers` (or recordings) with the chance of
        single trials, and what `listeners` and `words` add to that."""
        return self._analysed(influence)[1]

    def _analysed(
        self, influence: Floats, mix: Floats | None = None
    ) -> tuple[SamplingVariance, dict[str, Component]]:
        of_rows = influence if influence.ndim == 2 else influence[:, None]
        figures = _Figures(self.cells.adding @ of_rows, mix)
        if mix is None:
            squares = self.independent(of_rows)
        else:
            squares = np.einsum("gij,if,jf->gf", self.covariance(of_rows), mix, mix).clip(0)
        by_listener, by_talker, by_both = self._clusters
        listeners, talkers = by_listener.number[:, None] > 1, by_talker.number[:, None] > 1
        independent = squares * ratio(self.trials, self.trials - 1)[:, None]
        trial_df = np.maximum(self.trials - 1, 1)[:, None]

        talker = np.where(talkers, by_talker.variance(figures), independent)
        talker_df = np.where(talkers, by_talker.df[:, None], trial_df)
        both = np.where(talkers, by_both.variance(figures), independent) * listeners
        both_df = np.where(talkers, by_both.df[:, None], trial_df)
        listener = by_listener.variance(figures) * listeners

        # No component of variance is negative, so a spread under that of the pairs is raised to it.
        parts = {
            "talkers": (np.maximum(talker, both), talker_df),
            "listeners": (np.maximum(listener - both, 0), by_listener.df[:, None]),
        }
        by_listeners, by_talkers = listener > both * (1 + 1e-9), talker > both * (1 + 1e-9)
        noise = (
            by_listeners * listener**2 / by_listener.df[:, None]
            + by_talkers * talker**2 / talker_df
            + (by_listeners == by_talkers) * both**2 / both_df
        )
        if self.words_sampled:
            word, word_df = self._words[0].variance(figures), self._words[0].df[:, None]
            counted = np.where(talkers, self._interaction(figures, word, talker), independent)
            parts["words"] = np.maximum(word - counted, 0), word_df
            noise = noise + (word > counted * (1 + 1e-9)) * word**2 / word_df
        variance = np.sum([added for added, _ in parts.values()], axis=0)
        df = np.where(noise > 0, np.maximum(ratio(variance**2, noise), 1), trial_df)
        if (are_two := by_listener.number[:, None] == 2).any():
            # Two listeners are often alike by chance, and Satterthwaite's rule then overlooks them.
            # Banerjee's (1961) gives each spread its own t.
            squared = stdtrit(1, 0.975) ** 2 * listener
            squared += stdtrit(talker_df, 0.975) ** 2 * np.maximum(talker - both, 0)
            t = np.sqrt(ratio(squared, variance))
            is_wider = are_two & (t > stdtrit(df, 0.975))
            df[is_wider] = np.maximum(stdtridf(0.975, t[is_wider]), 1)

        def shaped(array: Floats) -> Floats:
            if array.shape != variance.shape:
                array = np.broadcast_to(array, variance.shape)
            return array if influence.ndim == 2 else array[:, 0]

        return (
            SamplingVariance(shaped(variance), shaped(df), shaped(squares)),
            {name: Component(*map(shaped, arrays)) for name, arrays in parts.items()},
        )

    def by_cluster(self, amounts: Floats) -> Iterator[tuple[Codes, Floats]]:
        """Sum `amounts` (cells, figures) by listener, by talker and by word, as far as each is a
        sample. For each way, yields the group of each cluster and its sums."""
        listeners, speech, _ = self._clusters
        ways = [(listeners, self.listeners > 1), (speech, ~self.few_talkers)]
        if self.words_sampled:
            ways.append((self._words[0], self._words[0].number > 1))
        for clusters, is_sampled in ways:
            if (kept := is_sampled[clusters.group]).any():
                yield clusters.group[kept], (clusters.adding @ amounts)[kept]

    def independent(self, figures: Floats) -> Floats:
        """The variance, (groups, figures), of influences (rows, figures) of independent trials."""
        units, by_group = self._in_units(figures)
        return by_group @ units**2

    def covariance(self, figures: Floats) -> Floats:
        """As `independent`, with the covariances too: (groups, figures, figures)."""
        units, by_group = self._in_units(figures)
        if self.groups == 1:
            weighted = units if by_group.weights is None else units * by_group.weights[:, None]
            return (weighted.T @ units)[None]
        found = np.empty((self.groups, units.shape[1], units.shape[1]))
        for i, j in combinations_with_replacement(range(units.shape[1]), 2):
            found[:, i, j] = found[:, j, i] = by_group @ (units[:, i] * units[:, j])
        return found

    def _in_units(self, figures: Floats) -> tuple[Floats, Adding]:
        """The influences of the independent units, and the matrix that sums those into groups."""
        return figures, self._by_group

    @cached_property
    def _pairs(self) -> tuple[Codes, Codes]:
        """The number of each row's part, listener and talker together, and a row of each."""
        return combined(self.part, self.listener, self.talker)

    @cached_property
    def cells(self) -> _Cells:
        """The rows joined into as few cells as the variance allows, which saves much work."""
        cell, row = self._pairs
        file = word = np.full(len(row), NOBODY)
        if self.words_sampled or self.few_talkers.any():
            cell, row = combined(cell, self.file, self.word)
            file, word = self.file[row], self.word[row]
        codes = self.group[row], self.part[row], self.listener[row], self.talker[row]
        return _Cells(Adding(cell, self._times), sums(cell, self._weight), *codes, file, word)

    @cached_property
    def listeners(self) -> np.ndarray:
        """The number of named listeners in each group."""
        return self._named(self.listener)

    @cached_property
    def talkers(self) -> np.ndarray:
        """The number of named talkers in each group."""
        return self._named(self.talker)

    @cached_property
    def few_talkers(self) -> np.ndarray:
        """Whether each group's talkers are too few to be a sample."""
        row = self._pairs[1]
        has_unknown = sums(self.group[row], self.talker[row] == NOBODY, self.groups) > 0
        return self.talkers + has_unknown < FEWEST_TALKERS

    @property
    def sampled(self) -> list[list[str]]:
        """What each group's interval treats as drawn at random, if more than its trials."""
        sources = {
            "listeners": self.listeners > 1,
            "talkers": ~self.few_talkers,
            "recordings": self.few_talkers & (self._clusters[1].number > 1),
            "words": self._words[0].number > 1 if self.words_sampled else np.zeros(self.groups),
        }
        return [[name for name, are in sources.items() if are[i]] for i in range(self.groups)]

    @property
    def fewest_clusters(self) -> Floats:
        """Each group's number of listeners or of talkers (or recordings), whichever is smaller but
        more than one. Infinite where it has neither."""
        counts = np.stack([clusters.number for clusters in self._clusters[:2]])
        return np.where(counts > 1, counts, np.inf).min(axis=0)

    @property
    def confounded(self) -> np.ndarray:
        """Whether some part of each group has a single listener or talker, though these are a
        sample. That one's own effect then cannot be told from the part's."""
        lone = np.zeros(self.parts, bool)
        for codes, varies in (
            (self.cells.listener, self.listeners > 1),
            (self.cells.talker, ~self.few_talkers),
        ):
            row = combined(self.cells.part, codes)[1]
            named = sums(self.cells.part[row], codes[row] != NOBODY, self.parts)
            lone |= (named == 1) & varies[self.group_of_part]
        return sums(self.group_of_part, lone, self.groups) > 0

    def _named(self, codes: Codes) -> np.ndarray:
        row = self._pairs[1]
        row = row[combined(self.group[row], codes[row])[1]]
        return np.bincount(self.group[row[codes[row] != NOBODY]], minlength=self.groups)

    @cached_property
    def _speech(self) -> tuple[Codes, Codes | None]:
        """The unit in which speech is sampled, for each cell: its talker or, where talkers are few,
        its recording. Also returns each recording's stratum (word and talker), or None without
        strata."""
        cells = self.cells
        few = self.few_talkers[cells.group]
        if not few.any():
            return cells.talker, None
        speech = np.where(few, cells.file, cells.talker)
        if self.words_sampled:
            return speech, None
        recording, row = combined(cells.group, speech)
        left, stratum = few[row] & (cells.file[row] != NOBODY), np.full(len(row), NOBODY)
        for fixed in ((cells.word, cells.talker), (cells.word,), (cells.talker,)):
            cell = combined(cells.group[row], *(codes[row] for codes in fixed))[0]
            several = left & (sums(cell, left)[cell] > 1)
            stratum[several] = stratum.max() + 1 + cell[several]
            left &= ~several
        return speech, stratum[recording]

    @cached_property
    def _clusters(self) -> tuple[_Clusters, _Clusters, _Clusters]:
        (speech, stratum), listener = self._speech, self.cells.listener
        named, by_speech = listener != NOBODY, _Clusters(self, speech, stratum=stratum)
        if not named.any() or (self.listeners < 2).all():
            return _NoClusters(self.groups), by_speech, _NoClusters(self.groups)
        return (
            _Clusters(self, listener, used=named),
            by_speech,
            _Clusters(self, listener, speech, used=named, stratum=stratum),
        )

    @cached_property
    def _words(self) -> tuple[_Clusters, _Clusters]:
        return _Clusters(self, self.cells.word), _Clusters(self, self.cells.word, self._speech[0])

    def _interaction(self, figures: _Figures, word: Floats, talker: Floats) -> Floats:
        """What the variances by word and by talker both contain: the mean square of their
        interaction, as in Clark's (1973) quasi-F, or that of the recordings of each word."""
        by_word, by_both = self._words
        words, talkers, cells = (
            c.number[:, None] - 1 for c in (by_word, self._clusters[1], by_both)
        )
        both, left = by_both.variance(figures), cells - words - talkers
        crossed = ratio(cells * both - words * word - talkers * talker, left)
        return np.where(left > 0, np.clip(crossed, 0, both), both)
