"""Accuracy in one condition against another: the crossed paired test, and Cox's sign test."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import bdtr

from logatome.analysis.codes import number
from logatome.analysis.groups import (
    CORE,
    CORRECT,
    CREDITED,
    IS_HUMAN,
    Columns,
    Frame,
    blank,
    column_names,
    trial_table,
    values,
)
from logatome.analysis.multiple import with_holm
from logatome.analysis.rates import Difference, Rate
from logatome.analysis.sampling import Sample
from logatome.analysis.tracks import on_track

_TEST = ("difference", "ci_low", "ci_high", "p")


def accuracy_difference(
    first: pl.DataFrame, second: pl.DataFrame, by: Columns = (), *, score: pl.Expr = CREDITED
) -> pl.DataFrame:
    """One side's accuracy on the trials `first` minus that on `second`, such as two conditions.

    Listeners and talkers (or recordings) are crossed samples. The test is paired as far as the two
    sets of trials share them, and they need share none. Returns a row for each combination of `by`:
    `first_trials`, `second_trials`, `first_accuracy`, `second_accuracy`, `difference` from -1 to 1
    with `ci_low` and `ci_high`, `p`, `basis` and `undefined`.
    """
    keys = column_names(first, by)
    rows = pl.concat(
        trials.select(*dict.fromkeys([*CORE, *keys]), _is_first=pl.lit(trials_are_first))
        for trials, trials_are_first in ((first, True), (second, False))
    )
    return difference_of_parts(rows.filter(pl.col("count") > 0), keys, score=score)


def difference_of_parts(
    rows: pl.DataFrame, keys: Sequence[str], *, score: pl.Expr = CREDITED
) -> pl.DataFrame:
    """The `accuracy_difference` between the rows of one table that are `_is_first` and the rest."""
    sample = Sample(rows, keys, parts=["_is_first"], together=["listener", "file"])
    scores, is_first = values(rows, score), values(rows, "_is_first")
    found = Difference(Rate.of(sample, scores, is_first), Rate.of(sample, scores, 1 - is_first))
    table = sample.table(
        first_trials=sample.whole(is_first),
        second_trials=sample.whole(1 - is_first),
        first_accuracy=found.first.value,
        second_accuracy=found.second.value,
        **dict(zip(_TEST, (found.value, *found.interval(), found.p_value()), strict=True)),
        basis=sample.basis,
    )
    return blank(
        table,
        _TEST,
        (pl.min_horizontal("first_trials", "second_trials") == 0, "one of the two has no trials"),
        (
            pl.lit(pl.Series(sample.confounded)),
            "one of the two has a single listener or talker, whose own effect cannot be told from "
            "the condition's",
        ),
    )


def sign_tests(trials: Frame) -> pl.DataFrame:
    """Test whether people make more errors in one condition than in another, by a paired test and
    by Cox's sign test. Draw conclusions from the paired test.

    The sign test counts the listeners who did better in each condition, so its result holds for
    other listeners but only for these recordings. The paired test uses the same trials, and also
    allows for the variation between talkers (or recordings). Rejections count as errors. Ladders
    are compared at equal levels, or level by level against a condition without levels. Adaptive
    tracks are left out, since they hold the error rate constant.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.

    Returns
    -------
    polars.DataFrame
        A row for each two conditions that named listeners heard: `first`, `first_level`, `second`,
        `second_level`, the counts `listeners`, `first_better`, `second_better` and `ties`,
        the sign test's `p_one_sided` (in the direction found) and `p_two_sided`, and the paired
        test's `first_trials`, `second_trials`, `difference` in accuracy (first - second) with
        `ci_low` and `ci_high`, `p`, `p_holm` and `basis`. `undefined` says why a test is missing.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> tests = logatome.sign_tests(trials).filter(second_level=-18)
    >>> tests.select("first", "first_better", "p_one_sided").row(0)
    ('clean', 4, 0.0625)
    """
    trials = trial_table(trials)
    count = pl.col("count")
    rows = trials.filter(IS_HUMAN, pl.col("listener").is_not_null(), count > 0, ~on_track(trials))
    scores = rows.group_by("listener", "condition", "level", maintain_order=True).agg(
        right=(CORRECT * count).sum(), trials=count.sum()
    )
    scores = scores.with_columns(place=number(scores, ["condition"])[0])
    level, other_level = pl.col("level"), pl.col("level_b")
    lead = pl.col("right") * pl.col("trials_b") - pl.col("right_b") * pl.col("trials")
    table = (
        scores.join(scores, on="listener", suffix="_b")
        .filter(pl.col("place") < pl.col("place_b"), (level == other_level).fill_null(True))
        .sort("place", "place_b", level, other_level, nulls_last=True)
        .group_by(
            first="condition",
            first_level=level,
            second="condition_b",
            second_level=other_level,
            maintain_order=True,
        )
        .agg(
            listeners=pl.len(),
            who="listener",
            first_better=(lead > 0).sum(),
            second_better=(lead < 0).sum(),
            ties=(lead == 0).sum(),
        )
        .cast({pl.UInt32: pl.Int64})
    )
    signs = table.select("first_better", "second_better").to_numpy()
    one_sided = bdtr(signs.min(axis=1), signs.sum(axis=1), 0.5)
    table = table.with_columns(p_one_sided=one_sided, p_two_sided=np.minimum(2 * one_sided, 1))
    all_tied = pl.col("ties") == pl.col("listeners"), "every listener did equally well in both"
    tests = _paired_tests(table, rows.select(CORE))
    table = blank(table.drop("who"), ["p_one_sided", "p_two_sided"], all_tied)
    reasons = tests["undefined"].fill_null(table["undefined"])
    tests = tests.select("first_trials", "second_trials", *_TEST, "basis")
    return with_holm(table.with_columns(*tests, reasons))


def _paired_tests(pairs: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Run `accuracy_difference` for each two conditions in `pairs`, on the trials (`rows`) of
    the listeners who heard both, whom the column `who` lists."""
    heard = pairs.with_row_index("_pair").explode("who")
    first, second = (
        heard.select("_pair", listener="who", condition=name, level=f"{name}_level").join(
            rows,
            on=["listener", "condition", "level"],
            nulls_equal=True,
            maintain_order="left_right",
        )
        for name in ("first", "second")
    )
    return accuracy_difference(first, second, "_pair", score=CORRECT)
