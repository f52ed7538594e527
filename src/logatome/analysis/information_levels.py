"""Transmitted information at each level of a ladder, as in Miller and Nicely's (1955) figures."""

from collections.abc import Sequence

import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.near import with_offsets
from logatome.analysis.curves.rows import MAX_LEVELS
from logatome.analysis.groups import SIDE, Frame
from logatome.analysis.information import information

_MOST_GROUPS = 6
_TRIALS_PER_PHONE = 10
"""What a group of levels should have. There are two groups at least."""


def information_along(
    trials: pl.DataFrame, curve: Curve, people: Sequence[Curve], features: Frame | None
) -> pl.DataFrame:
    """The table of `information` at each `level` of a curve's trials, with their `side`.

    On adaptive tracks the better listeners hear the harder levels, so each of the `people` is first
    moved to the mean threshold. There, and where the levels are too many to list, the trials are
    pooled into groups of about equal size, each at its mean level.
    """
    rows = trials.filter(SIDE.eq(curve.listener), condition=curve.condition)
    level, count = pl.col("level"), pl.col("count")
    if curve.tracked and curve.threshold.value is not None:
        moved = with_offsets(rows, curve, people)
        rows = moved.with_columns(level=pl.col("_offset") + curve.threshold.value).drop("_offset")
    if curve.tracked or rows["level"].n_unique() > MAX_LEVELS:
        enough = int(rows["count"].sum()) // (_TRIALS_PER_PHONE * rows["target"].n_unique())
        groups = min(max(enough, 2), _MOST_GROUPS)
        group = (level.rank("average") * groups / (level.count() + 1)).floor()
        rows = rows.with_columns(((level * count).sum() / count.sum()).over(group).alias("level"))
    return pl.concat(
        information(rows.filter(level.eq_missing(at)), features).select(
            pl.lit(curve.listener).alias("side"), pl.lit(at, pl.Float64).alias("level"), pl.all()
        )
        for at in rows["level"].unique().sort()
    )
