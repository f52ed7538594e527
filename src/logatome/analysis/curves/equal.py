"""Confusions and transmitted information at the levels where two listeners are equally accurate."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from logatome.analysis.accuracy import accuracy
from logatome.analysis.confusions import ONLY_SCORES, Confusions, confusions
from logatome.analysis.curves.rows import require
from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.groups import CREDITED, SIDE, Frame, trial_table
from logatome.analysis.information import information
from logatome.analysis.pools import target_pools
from logatome.analysis.tracks import on_track
from logatome.trials import CLEAN, WRONG

AS_GOOD_AS_EQUAL = 0.02
NEAR = 0.05
MAX_APART = 0.10
"""Differences in accuracy, 0 to 1."""

_INFORMATIVE = 0.15, 0.98
"""Between these shares of the way from chance to 100 %, errors are neither guesses nor too few."""

_PLENTY = 0.25, 0.90
"""Between these there are plenty of them."""


@dataclass(frozen=True, eq=False)
class AtLevel:
    """One listener's trials and accuracy at one tested level, or on clean speech."""

    listener: str
    condition: str
    level: float | None
    accuracy: Estimate
    """With rejections credited as guesses."""
    trials: pl.DataFrame

    def confusions(self, *, order: Sequence[str] = ()) -> dict[tuple[str, ...], Confusions]:
        """A matrix for each pool of closed sets with the same targets."""
        pools = target_pools(self.trials)
        return {sets: confusions(rows, order=order) for sets, rows in pools.items()}

    def information(
        self, features: pl.DataFrame | None = None
    ) -> dict[tuple[str, ...], pl.DataFrame]:
        """The transmitted information at this level, for each group of closed sets with the same
        targets."""
        return {sets: information(matrix, features) for sets, matrix in self.confusions().items()}


def equally_accurate(
    trials: Frame, condition: str, first: str, second: str, *, clean: str = CLEAN
) -> tuple[AtLevel, AtLevel] | Undefined:
    """Find the tested levels of a ladder at which two listeners come closest in accuracy.

    Clean speech counts as one more level. Where both name files, only the recordings that both
    heard on the ladder are used. Near pairs with plenty of errors come first, since all listeners
    are alike at floor and ceiling. Of pairs as good as equal, the most central is taken. A pair is
    no nearer than its standard error, so that a level with a few trials cannot win by luck.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    condition
        The name of the ladder.
    first
        `humans`, a machine or a person.
    second
        The other listener.
    clean
        The name of the condition that leaves the speech unimpaired.

    Returns
    -------
    tuple of two AtLevel, or Undefined
        For each listener the `level`, the `accuracy` and the `trials` there, with the methods
        `confusions()` and `information()`.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> people, machine = logatome.equally_accurate(trials, "noise", "humans", "machine-a")
    >>> people.level < machine.level
    True
    """
    trials = trial_table(trials)
    require(condition, trials["condition"].unique(maintain_order=True).to_list(), "condition")
    on_ladder = pl.col("condition") == condition
    unimpaired = (pl.col("condition") == clean) & pl.col("level").is_null()
    rows = trials.filter(on_ladder | unimpaired, pl.col("count") > 0, pl.col("alternatives") > 1)
    sides = [rows.filter(SIDE.eq(n) | pl.col("listener").eq_missing(n)) for n in (first, second)]
    if any(WRONG in side["response"] for side in sides):
        return Undefined(ONLY_SCORES)
    if any(on_track(side).any() for side in sides):
        return Undefined("on adaptive tracks each level is heard by different listeners")
    if all(side["file"].count() for side in sides):
        files = [side.filter(on_ladder)["file"].drop_nulls().implode() for side in sides]
        sides = [side.filter(pl.col("file").is_in(f) for f in files) for side in sides]
    if any(side.filter(on_ladder).is_empty() for side in sides):
        return Undefined(f"{first} and {second} heard no recording of this ladder in common")
    one, other = map(_informative_levels, sides)
    apart = (pl.col("accuracy") - pl.col("accuracy_right")).abs()
    pairs = one.join(other, how="cross").filter(apart <= MAX_APART)
    if pairs.is_empty():
        return Undefined(
            f"no tested levels between floor and ceiling bring {first} and {second} within "
            f"{100 * MAX_APART:.0f} points of each other"
        )
    # Two levels are not known to be nearer than the largest standard error of their difference.
    apart = pl.max_horizontal(apart, (1 / pl.col("trials") + 1 / pl.col("trials_right")).sqrt() / 2)
    informative = (apart <= NEAR) & pl.col("share").is_between(*_PLENTY)
    order = ~informative, apart.clip(lower_bound=AS_GOOD_AS_EQUAL), (pl.col("share") - 0.5).abs()
    best = pairs.sort(order, maintain_order=True).row(0, named=True)
    return (
        _at_level(sides[0], first, best["condition"], best["level"]),
        _at_level(sides[1], second, best["condition_right"], best["level_right"]),
    )


def _informative_levels(side: pl.DataFrame) -> pl.DataFrame:
    weight = pl.col("count") / pl.col("count").sum()
    return (
        side.group_by("condition", "level", maintain_order=True)
        .agg(
            trials=pl.sum("count"),
            accuracy=(weight * CREDITED).sum(),
            chance=(weight / pl.col("alternatives")).sum(),
        )
        .with_columns(share=(pl.col("accuracy") - pl.col("chance")) / (1 - pl.col("chance")))
        .filter(pl.col("share").is_between(*_INFORMATIVE))
    )


def _at_level(side: pl.DataFrame, listener: str, condition: str, level: float | None) -> AtLevel:
    rows = side.filter(pl.col("condition") == condition, pl.col("level").eq_missing(level))
    figures = accuracy(rows, credit_rejections=True).select("accuracy", "ci_low", "ci_high")
    return AtLevel(listener, condition, level, Estimate(*figures.row(0)), rows)
