"""The trials near a curve's threshold, where errors are worth comparing."""

from collections.abc import Sequence

import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.groups import SIDE

_SHARE = 1 / 3
"""Near is as far as the tangent at the threshold takes to rise by this share of the way from chance
to 100 %. A logistic curve runs from 21 to 79 % of its height there."""


def reach(curve: Curve) -> float:
    """The greatest distance from the threshold, in the ladder's unit, at which a level counts as
    near it. It is smaller for steeper curves, and 0 if the curve has no slope."""
    return _SHARE * (1 - curve.chance) / abs(curve.slope.value) if curve.slope.value else 0.0


def with_offsets(trials: pl.DataFrame, curve: Curve, people: Sequence[Curve] = ()) -> pl.DataFrame:
    """The trials of a curve that has a threshold, with `_offset`: their level less the threshold.

    That is a person's own threshold where `people` has one. Trials in quiet are left out.
    """
    return trials.with_columns(_offset=_offset(curve, people)).drop_nulls("_offset")


def _offset(curve: Curve, people: Sequence[Curve]) -> pl.Expr:
    """Each trial's level less the threshold. Null in quiet, and for the trials of other curves."""
    own = {one.listener: one.threshold.value for one in people if one.condition == curve.condition}
    threshold = pl.col("listener").replace_strict(own, default=None, return_dtype=pl.Float64)
    return pl.when(SIDE.eq(curve.listener), pl.col("condition") == curve.condition).then(
        pl.col("level") - threshold.fill_null(curve.threshold.value)
    )


def near_threshold(
    trials: pl.DataFrame, curve: Curve, people: Sequence[Curve] = ()
) -> pl.DataFrame:
    """A curve's trials at levels near its threshold, as `reach` defines that, or else at the
    nearest level. `_offset` is their distance from it."""
    distance = pl.col("_offset").abs()
    return trials.with_columns(_offset=_offset(curve, people)).filter(
        (distance <= reach(curve)) | (distance == distance.min())
    )
