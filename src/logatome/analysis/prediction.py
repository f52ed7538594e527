"""How well a predictor tells which words people find easy and which hard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.near import near_threshold, with_offsets
from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.groups import CREDITED, Frame, trial_table, values
from logatome.analysis.variance import Z

_FEWEST_WORDS = 4
_COUNT = pl.col("count")
_ACCURACY = (CREDITED * _COUNT).sum() / _COUNT.sum()


@dataclass(frozen=True, eq=False)
class WordAgreement:
    """People's accuracy on each word beside the predicted one."""

    words: pl.DataFrame
    """`word`, `human_trials`, `human_accuracy`, `predicted_trials` and `predicted_accuracy`."""
    correlation: Estimate
    """Pearson's, over the words, with Fisher's interval."""


def word_agreement(
    trials: Frame, humans: Curve, predicted: Curve, people: Sequence[Curve] = ()
) -> WordAgreement | Undefined:
    """Accuracy by word near the threshold, on the recordings that people heard there.

    People's trials are those near each person's own threshold, which `people` gives. The predictor
    is read at the same distances from its own threshold, by linear interpolation between its
    levels, so that an error in the threshold does not count again as a disagreement on words. All
    words get the same distances: otherwise a word that people happened to hear at easy levels
    would be easy on both sides, whatever the predictor knew. Rejections are credited as guesses.
    """
    trials = trial_table(trials)
    for curve in (humans, predicted):
        if curve.threshold.value is None:
            return Undefined(curve.threshold.reason)
    heard, made = near_threshold(trials, humans, people), with_offsets(trials, predicted)
    weights = _interpolation_weights(heard, made["_offset"].unique().sort())
    if heard["file"].count() and made["file"].count():
        heard, made = heard.join(made, "file", "semi"), made.join(heard, "file", "semi")
    weight = pl.col("weight")
    predictions = (
        made.group_by("word", "_offset")
        .agg(trials=_COUNT.sum(), accuracy=_ACCURACY)
        .join(weights, "_offset")
        .sort("_offset")
        .group_by("word")
        .agg(
            predicted_trials=pl.sum("trials"),
            predicted_accuracy=(weight * pl.col("accuracy")).sum() / weight.sum(),
        )
    )
    words = (
        heard.group_by("word")
        .agg(human_trials=_COUNT.sum(), human_accuracy=_ACCURACY)
        .join(predictions, "word")
        .sort("word")
    )
    if len(words) < _FEWEST_WORDS:
        return Undefined(f"both sides heard fewer than {_FEWEST_WORDS} words near the threshold")
    sides = words.select("human_accuracy", "predicted_accuracy").to_numpy().T
    if np.ptp(sides, axis=1).min() < 1e-9:
        return Undefined("one side did equally well on every word")
    r = float(np.corrcoef(sides)[0, 1])
    centre, margin = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)), Z / np.sqrt(len(words) - 3)
    low, high = np.tanh([centre - margin, centre + margin]).tolist()
    return WordAgreement(words, Estimate(r, low, high))


def _interpolation_weights(heard: pl.DataFrame, offsets: pl.Series) -> pl.DataFrame:
    """The `weight` of each of the predictor's levels (`offsets` from its threshold), when each of
    people's trials is shared linearly between the two levels that enclose it."""
    wanted, counts = values(heard, "_offset"), values(heard, "count")
    weights = [counts @ np.interp(wanted, offsets, unit) for unit in np.eye(len(offsets))]
    return pl.DataFrame({"_offset": offsets, "weight": weights}).filter(pl.col("weight") > 0)
