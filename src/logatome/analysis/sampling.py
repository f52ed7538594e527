"""A trial table as a sample: its groups, their means, and what their intervals are about."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from logatome.analysis.codes import (
    NOBODY,
    Codes,
    codes_of,
    combined,
    encode,
    in_order_of_rows,
    number,
)
from logatome.analysis.groups import (
    CORRECT,
    IS_HUMAN,
    STIMULUS,
    Floats,
    compact_values,
    ratio,
    sums,
    values,
)
from logatome.analysis.variance import Adding, ClusteredSample, SamplingVariance
from logatome.trials import decoded

UNNAMED_LISTENER_SD = 0.4
"""How much the listeners behind a tally are assumed to differ, in log odds of a right answer."""


@dataclass(frozen=True)
class Assumptions:
    """What a study declares about its samples. The trials carry it, in columns of these names."""

    words_sampled: bool = False
    """Whether the words are a sample, so that claims reach beyond them."""
    tally_listener_sd: float = UNNAMED_LISTENER_SD
    """How much the listeners behind a tally differ, in log odds of a right answer."""

    @property
    def unnamed_listeners(self) -> str:
        """The listeners behind tallies, in the words of an interval's basis."""
        return f"unnamed listeners (assumed SD {self.tally_listener_sd:g})"

    @classmethod
    def of(cls, trials: pl.DataFrame) -> "Assumptions":
        """What these trials declare, and the default for anything else."""
        declared: dict[str, Any] = {
            field.name: trials[field.name].max() for field in fields(cls) if field.name in trials
        }
        return cls(**{name: value for name, value in declared.items() if value is not None})


def declare(
    trials: pl.DataFrame, *, words_sampled: bool, tally_listener_sd: float | None
) -> pl.DataFrame:
    """The trials with a study's `Assumptions`. What it does not declare stays as it is."""
    if words_sampled:
        trials = trials.with_columns(words_sampled=True)
    if tally_listener_sd is not None:
        trials = trials.with_columns(tally_listener_sd=pl.lit(tally_listener_sd, pl.Float64))
    return trials


def basis_in_words(sampled: Sequence[str], talkers: int) -> str:
    """What an interval is about, such as "listeners and recordings, for these 2 talkers"."""
    *others, last = sampled or ["trials"]
    text = f"{', '.join(others)} and {last}" if others else last
    is_fixed = talkers > 1 and "talkers" not in sampled
    return f"{text}, for these {talkers} talkers" if is_fixed else text


class Sample(ClusteredSample):
    """The rows of a trial table, in a group for each combination of the columns `by`.

    `parts` names the columns that tell apart the means of a group, where a figure combines several.
    No interval is narrower than that of independent trials. `together` names the columns whose
    equal rows are one such trial, as all answers to a stimulus are in a gap. By default only a
    machine's draws of the noise are.
    """

    def __init__(
        self,
        rows: pl.DataFrame,
        by: Sequence[str] = (),
        *,
        parts: Sequence[str] = (),
        together: Sequence[str] = (),
    ) -> None:
        self.rows, self.assumptions, self._together = rows, Assumptions.of(rows), together
        self._combinations: dict[tuple[str, ...], tuple[Codes, Codes]] = {}
        group, first = number(rows, by)
        self._keys = decoded(rows.select(list(dict.fromkeys(by)))[first]) if by else pl.DataFrame()
        super().__init__(
            listener=encode(rows["listener"])[0],
            talker=encode(rows["talker"])[0],
            file=lambda: encode(rows["file"])[0],
            word=lambda: encode(rows["word"])[0],
            count=compact_values(rows, pl.col("count")),
            group=group,
            part=number(rows, parts)[0] if parts else None,
            words_sampled=self.assumptions.words_sampled,
        )

    def total(self, per_trial: Floats) -> Floats:
        """The sum of a value over the trials of each group, with each row counted `count` times."""
        return self._by_group @ per_trial

    def mean(self, per_trial: Floats, among: Floats | None = None) -> tuple[Floats, Floats]:
        """Each group's weighted mean, and the influence of one trial of each row on it."""
        size = self.trials if among is None else self.total(among)
        mean = ratio(self.total(per_trial if among is None else per_trial * among), size)
        influence = per_trial - self.of_rows(mean)
        influence *= self.of_rows(ratio(np.ones_like(size), size))
        if among is not None:
            influence *= among
        return mean, influence

    def average(self, per_trial: Floats) -> Floats:
        """Each group's `mean` alone, where no influences are needed."""
        return ratio(self.total(per_trial), self.trials)

    def of_rows(self, per_group: Floats) -> Floats:
        """For each row, its group's value. With one group that is the value alone, to broadcast."""
        return per_group if self.groups == 1 else per_group[self.group]

    def table(self, **columns: np.ndarray | pl.Series) -> pl.DataFrame:
        """A table with a row for each group: the values that define it, then a column for each
        keyword."""
        clash = set(columns) & set(self._keys.columns)
        keys = self._keys.rename({name: f"{name}_group" for name in clash})
        return pl.DataFrame({**keys.to_dict(), **columns})

    def whole(self, per_trial: Floats | None = None) -> np.ndarray:
        """The sum of a value over each group's trials, as integers. By default the number of
        trials."""
        return np.rint(self.trials if per_trial is None else self.total(per_trial)).astype(np.int64)

    def within(self, *columns: str) -> tuple[Codes, Codes]:
        """Number the combinations of `columns` within each group, as `number` does."""
        if columns not in self._combinations:
            found = combined(self.group, *codes_of(self.rows, columns))
            self._combinations[columns] = in_order_of_rows(*found)
        return self._combinations[columns]

    def distinct(self, *columns: str) -> np.ndarray:
        """How many combinations of `columns` each group has."""
        return np.bincount(self.group[self.within(*columns)[1]], minlength=self.groups)

    def _in_units(self, figures: Floats) -> tuple[Floats, Adding]:
        if self._units is None:
            return super()._in_units(figures)
        within, by_group = self._units
        return within @ figures, by_group

    def independent_trials(self, among: Floats | None = None) -> Floats:
        """Kish's effective number of independent trials in a mean with the weights `among`."""
        if among is None and self._units is None:
            return self.trials
        weight = np.ones_like(self.count) if among is None else among
        return ratio(self.total(weight) ** 2, self.independent(weight[:, None])[:, 0])

    @cached_property
    def _units(self) -> tuple[Adding, Adding] | None:
        """Matrices that sum rows into independent trials, and those into groups. None if all
        trials are independent.

        A machine's answers to several draws of the noise on one recording count as one trial, as do
        the rows that are equal in `together`. Without named recordings, the draws are taken to be
        alike.
        """
        draw = pl.coalesce(pl.col("^draw$"), 1)
        is_drawn = self.rows.select(draw.max() > 1).item()
        if not (self._together or is_drawn):
            return None
        is_joined = self.file != NOBODY
        if not self._together:
            is_joined &= values(self.rows, ~IS_HUMAN) > 0
        unit, row = self.within(*self._together or ["listener", *STIMULUS])
        if is_joined.all():
            return Adding(unit, self._times), Adding(self.group[row], size=self.groups)
        unit, row = combined(np.where(is_joined, unit, len(row) + np.arange(len(unit))))
        draws = np.ones_like(self.count)
        if is_drawn:
            rows = self.rows.with_columns(_group=self.group, _draw=draw)
            draws = values(rows, pl.n_unique("_draw").over("_group", "kind", "listener", *STIMULUS))
        within = Adding(unit, np.where(is_joined, self.count, np.sqrt(self.count * draws)))
        return within, Adding(self.group[row], size=self.groups)

    def spread(self, influence: Floats, mix: Floats | None = None) -> SamplingVariance:
        """The clustered variance, with what unnamed listeners add to it. A tally of answers hides
        how they differ, so that is assumed."""
        spread, (above_mean, fewest) = super().spread(influence, mix), self._tallies
        if not fewest.any():
            return spread
        per_log_odds = Adding(self.part, self.count * above_mean) @ influence
        per_log_odds = per_log_odds if mix is None else per_log_odds @ mix
        of_parts = Adding(self.group_of_part, ratio(np.ones_like(fewest), fewest))
        return spread.plus(of_parts @ (self.assumptions.tally_listener_sd * per_log_odds) ** 2)

    @property
    def basis(self) -> pl.Series:
        """What each group's interval treats as sampled, in words."""
        tallied = sums(self.group_of_part, self._tallies[1] > 1, self.groups) > 0
        texts = [
            basis_in_words([self.assumptions.unnamed_listeners] * int(unnamed) + sampled, talkers)
            for unnamed, sampled, talkers in zip(tallied, self.sampled, self.talkers, strict=True)
        ]
        return pl.Series(texts, dtype=pl.String)

    @cached_property
    def _tallies(self) -> tuple[Floats, Floats]:
        """For the answers of unnamed people: how far each score (0 or 1) lies above the mean for
        its stimulus. Also, for each part of the sample, the fewest listeners who can have given
        them."""
        is_tally = IS_HUMAN & pl.col("listener").is_null() & pl.col("file").is_not_null()
        fewest = np.zeros(self.parts)
        if not self.rows.select(is_tally.any()).item():
            return np.zeros(len(self.rows)), fewest
        unnamed = values(self.rows, is_tally)
        stimulus, first = combined(self.part, *codes_of(self.rows, STIMULUS))
        correct = values(self.rows, CORRECT)
        answers = sums(stimulus, self.count * unnamed)
        mean = ratio(sums(stimulus, self.count * unnamed * correct), answers)
        np.maximum.at(fewest, self.part[first], answers)
        return unnamed * (correct - mean[stimulus]) * ratio(answers, answers - 1)[stimulus], fewest
