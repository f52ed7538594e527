"""Accuracy and Cox's two error rates, for each side and any breakdown."""

import polars as pl

from logatome.analysis.groups import (
    CORRECT,
    CREDITED,
    REJECTED,
    SIDE,
    Columns,
    blank,
    column_names,
    in_order,
    values,
)
from logatome.analysis.rates import Rate
from logatome.analysis.sampling import Sample


def _by_side(trials: pl.DataFrame, by: Columns) -> tuple[Sample, list[str]]:
    rows, names = trials.filter(pl.col("count") > 0), [by] if isinstance(by, str) else by
    if "side" in rows.columns and not rows["side"].equals(rows.select(SIDE).to_series()):
        rows = rows.with_columns(side_group="side")  # an attribute, such as the ear
        names = ["side_group" if name == "side" else name for name in names]
    rows = rows.with_columns(SIDE)
    keys = column_names(rows, ["side", *names])
    return Sample(rows, keys), keys


def accuracy(
    trials: pl.DataFrame, by: Columns = (), *, credit_rejections: bool = False
) -> pl.DataFrame:
    """Correct / trials for each `side` (`humans` or a machine) and each value of `by`.

    Columns: `side`, those of `by`, `trials`, `correct`, `rejected`, `accuracy`, `ci_low`,
    `ci_high`, `listeners` and `talkers` (null if none is named), and `basis`: what the interval
    treats as sampled. With `credit_rejections`, a rejection among n words scores 1/n.
    """
    sample, keys = _by_side(trials, by)
    rate = Rate.of(sample, values(sample.rows, CREDITED if credit_rejections else CORRECT))
    low, high = rate.interval()
    table = sample.table(
        trials=sample.whole(),
        correct=sample.whole(values(sample.rows, CORRECT)),
        rejected=sample.whole(values(sample.rows, REJECTED)),
        accuracy=rate.value,
        ci_low=low,
        ci_high=high,
        listeners=pl.Series(sample.listeners).replace(0, None),
        talkers=pl.Series(sample.talkers).replace(0, None),
        basis=sample.basis,
    )
    return in_order(table, table.columns[: len(keys)])


def error_rates(trials: pl.DataFrame, by: Columns = ()) -> pl.DataFrame:
    """Cox's two error rates for each `side` and each value of `by`.

    `substitution_rate` is substitutions / (trials - rejected), and `error_rate` counts rejections
    as errors. Each has `_low` and `_high`. `undefined` says why the first is missing.
    """
    sample, keys = _by_side(trials, by)
    wrong, rejected = values(sample.rows, ~CORRECT), values(sample.rows, REJECTED)
    rates = {
        "substitution_rate": Rate.of(sample, wrong, among=1 - rejected),
        "error_rate": Rate.of(sample, wrong),
    }
    figures = {
        name + end: figure
        for name, rate in rates.items()
        for end, figure in zip(("", "_low", "_high"), (rate.value, *rate.interval()), strict=True)
    }
    table = sample.table(
        trials=sample.whole(),
        substitutions=sample.whole(wrong - rejected),
        rejected=sample.whole(rejected),
        **figures,
    )
    all_rejected = pl.col("rejected") == pl.col("trials"), "every trial was rejected"
    return in_order(blank(table, list(figures)[:3], all_rejected), table.columns[: len(keys)])
