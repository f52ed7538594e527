"""Do two listeners go wrong on the same stimuli? Error consistency, and plain agreement."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from logatome.analysis.groups import (
    CORRECT,
    IS_HUMAN,
    STIMULUS,
    Columns,
    Floats,
    blank,
    column_names,
    in_order,
    ratio,
    renamed,
    values,
)
from logatome.analysis.pairing import paired
from logatome.analysis.rates import Rate
from logatome.analysis.sampling import Sample

CEILING = 0.95
"""From this accuracy on, people make too few errors for kappa to be far from zero."""

_KAPPA = ("kappa", "ci_low", "ci_high", "kappa_min", "kappa_max")
_COUNT = pl.col("count")


def _kappa(rows: pl.DataFrame, keys: Sequence[str], *, mutual: bool) -> pl.DataFrame:
    """Kappa between each row's correctness and `_their_correct`, with chance taken within each
    condition and level: that both fail in loud noise is no sign of shared errors."""
    sample, strata = (
        Sample(rows, keys),
        Sample(rows, list(dict.fromkeys([*keys, "condition", "level"]))),
    )
    ours, theirs = values(rows, CORRECT), values(rows, "_their_correct")
    p, q = (strata.mean(score)[0][strata.group] for score in (ours, theirs))
    observed, of_observed = sample.mean(ours + theirs - 2 * ours * theirs)
    expected, of_expected = sample.mean(
        p + q - 2 * p * q + (1 - 2 * q) * (ours - p) + (1 - 2 * p) * (theirs - q)
    )
    relative = ratio(observed, expected)
    influence = ratio(relative[sample.group] * of_expected - of_observed, expected[sample.group])
    if mutual:
        influence = _as_both_partners(sample, influence)
    least = 1 - ratio(sample.mean(np.minimum(p + q, 2 - p - q))[0], expected)
    most = 1 - ratio(sample.mean(np.abs(p - q))[0], expected)
    # One more shared error keeps the interval open where few have been seen.
    one_more = ratio(np.ones_like(expected), expected * sample.trials) ** 2
    margin = sample.spread(influence).at_least(4 * one_more).margin
    low, high = _kappa_limits(1 - relative, margin)
    table = sample.table(
        stimuli=sample.distinct(*STIMULUS),
        trials=sample.whole(),
        human_accuracy=sample.mean(ours)[0],
        machine_accuracy=sample.mean(theirs)[0],
        kappa=1 - relative,
        ci_low=low,
        ci_high=high,
        kappa_min=least,
        kappa_max=most,
    )
    unanimous = [pl.col(f"{side}_accuracy") for side in ("human", "machine")]
    table = blank(
        table,
        _KAPPA,
        (unanimous[0] > 1 - 1e-12, "people made no errors"),
        (unanimous[1] > 1 - 1e-12, "the machine made no errors"),
        (
            pl.col("kappa_max") - pl.col("kappa_min") < 1e-9,
            "one side was always right or always wrong",
        ),
    )
    table = table.with_columns(ceiling=pl.col("human_accuracy") >= CEILING)
    return in_order(table, table.columns[: len(keys)])


def _kappa_limits(kappa: Floats, margin: Floats) -> tuple[Floats, Floats]:
    return np.maximum(kappa - margin, -1), np.minimum(kappa + margin, 1)


def _as_both_partners(sample: Sample, influence: Floats) -> Floats:
    """Among people an answer is also the partner of the others, which doubles its own part."""
    stimuli = Sample(sample.rows, STIMULUS)
    shared = stimuli.mean(influence)[0][stimuli.group]
    answers = stimuli.trials[stimuli.group]
    return shared + 2 * ratio(answers - 1, answers - 2) * (influence - shared)


def error_consistency(trials: pl.DataFrame, by: Columns = ()) -> pl.DataFrame:
    """Kappa between a person's and a machine's being right, on the stimuli that both heard.

    Columns: `machine`, those of `by`, `stimuli`, `trials` (people's), `human_accuracy`,
    `machine_accuracy`, `kappa`, `ci_low`, `ci_high`, the bounds `kappa_min` and `kappa_max` that
    the two accuracies allow, `undefined`, and `ceiling`: people are so good that kappa is near
    zero by necessity. `human_consistency` is the yardstick.
    """
    table = _kappa(paired(trials), ["_other", *column_names(trials, by)], mutual=False)
    return renamed(table, machine="_other")


def _people(trials: pl.DataFrame) -> pl.DataFrame:
    return trials.filter(IS_HUMAN, pl.col("file").is_not_null(), _COUNT > 0)


def _of_others(amount: pl.Expr, keys: Sequence[str]) -> pl.Expr:
    """The sum of `amount` over other listeners' trials with the same `keys`. Each answer of a
    tally is taken to come from another listener."""
    own = (amount * _COUNT).sum().over(*keys, "listener")
    return (amount * _COUNT).sum().over(keys) - (
        pl.when(pl.col("listener").is_null()).then(amount).otherwise(own)
    )


def human_consistency(trials: pl.DataFrame, by: Columns = ()) -> pl.DataFrame:
    """Kappa between one person and another who heard the same stimulus. It works on tallies too.

    The columns are those of `error_consistency`, less the machine's. There is no row where no two
    people heard the same stimulus.
    """
    keys = column_names(trials, by)
    same = list(dict.fromkeys([*STIMULUS, *keys]))
    rows = _people(trials).with_columns(_one=1, _correct=CORRECT.cast(pl.Int64))
    rows = rows.with_columns(_others=_of_others(pl.col("_one"), same))
    rows = rows.with_columns(
        _their_correct=_of_others(pl.col("_correct"), same) / pl.col("_others")
    )
    return _kappa(rows.filter(pl.col("_others") > 0), keys, mutual=True).drop("machine_accuracy")


def agreement(trials: pl.DataFrame, by: Columns = ()) -> pl.DataFrame:
    """How often two answers to one stimulus are the same: `between` listeners, and `within` one
    listener who heard it again.

    Columns: `pairs` (one of those two words), those of `by`, `stimuli`, `trials` that have a
    partner, `agreement`, `ci_low`, `ci_high`, and `chance`: the agreement of two answers to any
    two stimuli of a closed set. There is no row where there are no such pairs.
    """
    keys = column_names(trials, by)
    same, one = list(dict.fromkeys([*STIMULUS, *keys])), pl.col("_one")
    people = _people(trials).with_columns(_one=1)
    between = people.with_columns(
        _pairs=pl.lit("between"),
        _others=_of_others(one, same),
        _alike=_of_others(one, [*same, "response"]),
    )
    within = people.filter(pl.col("listener").is_not_null()).with_columns(
        _pairs=pl.lit("within"),
        _others=_COUNT.sum().over(*same, "listener") - 1,
        _alike=_COUNT.sum().over(*same, "listener", "response") - 1,
    )
    tables = []
    for part, mutual in ((between, True), (within, False)):
        rows = part.filter(pl.col("_others") > 0)
        sample = Sample(rows, ["_pairs", *keys])
        value, influence = sample.mean(values(rows, pl.col("_alike") / pl.col("_others")))
        influence = _as_both_partners(sample, influence) if mutual else influence
        low, high = Rate(sample, value, influence, sample.trials).interval()
        answers = list(dict.fromkeys([*keys, "set"]))
        popularity = _COUNT.sum().over(*answers, "response") / _COUNT.sum().over(answers)
        table = sample.table(
            stimuli=sample.distinct(*STIMULUS),
            trials=sample.whole(),
            agreement=value,
            ci_low=low,
            ci_high=high,
            chance=sample.mean(values(rows, popularity))[0],
        )
        tables.append(in_order(table, table.columns[1 : len(keys) + 1]))
    return renamed(pl.concat(tables), pairs="_pairs")
