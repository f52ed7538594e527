"""Listeners who guess or rush. They are flagged, and count unless the study excludes them."""

import numpy as np
import polars as pl
from scipy.special import bdtrc, ndtr

from logatome.analysis.codes import Codes, codes_of, joint_code
from logatome.analysis.groups import (
    CORE,
    CORRECT,
    CREDITED,
    IS_HUMAN,
    REJECTED,
    Floats,
    Frame,
    ratio,
    sums,
    trial_table,
    values,
)
from logatome.analysis.multiple import with_holm
from logatome.analysis.rates import Rate
from logatome.analysis.sampling import Sample
from logatome.trials import SCHEMA

FEWEST_TRIALS = 20
"""Nobody is flagged on fewer."""

FAST_MS = 200.0
"""An answer sooner than this after the end of the sound is fast."""

_COUNT = pl.col("count")


def screen_listeners(trials: Frame) -> pl.DataFrame:
    """Flag the people who seem to have guessed or rushed. A flag alone excludes nobody.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.

    Returns
    -------
    polars.DataFrame
        A row for each named person: `listener`, `trials`, `correct`, `rejected`, `accuracy`
        (rejections credited) with `ci_low` and `ci_high`, `chance`, `others_accuracy` (of the other
        people, on this listener's stimuli), `median_rt_ms`, `fast_share`, the flags `guessing`
        and `rushing`, and `reason`.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.screen_listeners(trials)["guessing"].any()
    False
    """
    trials = trial_table(trials, needs=SCHEMA)
    rows = trials.select(*CORE, "rt_ms")
    rows = rows.filter(IS_HUMAN, pl.col("listener").is_not_null(), pl.col("count") > 0)
    sample = Sample(rows, ["listener"])
    rate = Rate.of(sample, credit := values(rows, CREDITED))
    low, high = rate.interval()
    rows = _beside_peers(sample, credit)
    guess, peers, fast = 1 / pl.col("alternatives"), pl.col("_peers"), pl.col("rt_ms") < FAST_MS
    compared, timed = _COUNT * peers.is_not_null(), pl.col("rt_ms").is_not_null()
    # What a listener would score who guessed on half of the trials, and else did as their peers.
    halfway = (peers + guess) / 2
    scatter = halfway * (1 - halfway) + peers * (1 - peers) / (4 * pl.col("_peer_trials"))
    own = rows.group_by("listener", maintain_order=True).agg(
        chance=(guess * _COUNT).sum() / _COUNT.sum(),
        others_accuracy=((peers * _COUNT).sum() / compared.sum()).fill_nan(None),
        median_rt_ms=pl.col("rt_ms").median(),
        fast_share=fast.mean(),
        _z=((pl.col("_credit") - halfway) * _COUNT).sum() / (scatter * _COUNT).sum().sqrt(),
        _timed=timed.sum(),
        _fast=fast.sum(),
        _usual_fast=pl.col("_usual_fast").mean().fill_null(0),
        _paced=(timed & (pl.col("_usual_ms") > FAST_MS)).sum(),
        _hasty=(
            (pl.col("_usual_ms") > FAST_MS) & (3 * pl.col("rt_ms") < pl.col("_usual_ms"))
        ).sum(),
    )
    table = sample.table(
        trials=sample.whole(),
        correct=sample.whole(values(rows, CORRECT)),
        rejected=sample.whole(values(rows, REJECTED)),
        accuracy=rate.value,
        ci_low=low,
        ci_high=high,
    ).hstack(own.drop("listener"))
    return _flagged(table).drop("^_.*$").sort("listener")


def _beside_peers(sample: Sample, credit: Floats) -> pl.DataFrame:
    """The trials of a `sample` by listener with their `_credit`, and with what others did instead.

    `_peers` is their score in `_peer_trials` on the same stimulus or, where nobody else heard it,
    in the same condition, level and closed set. `_usual_ms` and `_usual_fast` are the median
    listener's time and share of fast answers in that condition and level, if there are three
    listeners. Adaptive tracks hold everybody near one accuracy, so their levels count as one.
    """
    rows = sample.rows.with_columns(_level=pl.when(pl.col("track").is_null()).then("level"))
    place = ["condition", "_level"]

    alike = joint_code(*codes_of(rows, [*place, "set"]))
    amounts = sample.count * credit, sample.count

    def of_others(codes: Codes) -> list[Floats]:
        """The score and the trials of other listeners, among the rows with each row's code."""
        own = joint_code(codes, sample.group)
        return [sums(codes, each)[codes] - sums(own, each)[own] for each in amounts]

    scored, heard = of_others(joint_code(alike, *codes_of(rows, ["word", "file"])))
    if not heard.all():
        scored, heard = np.where(heard, [scored, heard], of_others(alike))
    peers = pl.Series(np.where(heard > 0, ratio(scored, heard).clip(0, 1), np.nan)).fill_nan(None)
    usual = (
        rows.drop_nulls("rt_ms")
        .group_by(*place, "listener")
        .agg(_usual_ms=pl.col("rt_ms").median(), _usual_fast=(pl.col("rt_ms") < FAST_MS).mean())
        .filter(pl.len().over(place) >= 3)
        .group_by(place)
        .agg(pl.col("_usual_ms", "_usual_fast").median())
    )
    rows = rows.with_columns(_credit=credit, _peers=peers, _peer_trials=heard)
    if usual.is_empty():
        return rows.with_columns(
            pl.lit(None, pl.Float64).alias(name) for name in ("_usual_ms", "_usual_fast")
        )
    return rows.join(usual, on=place, how="left", nulls_equal=True, maintain_order="left")


def _flagged(table: pl.DataFrame) -> pl.DataFrame:
    """Add the flags. Each rests on a one-sided test with Holm's correction over the listeners."""

    def surely(p: Floats) -> pl.Series:
        return with_holm(pl.DataFrame({"p": np.nan_to_num(p, nan=1.0)}))["p_holm"] < 0.05

    def surely_over(share: Floats | float, found: str, among: str) -> pl.Series:
        return surely(bdtrc(table[found].to_numpy() - 1.0, table[among].to_numpy(), share))

    often = np.clip(2 * values(table, "_usual_fast"), 0.25, 1)
    guessing: dict[str, pl.Expr | pl.Series] = {
        "no better than chance, and far below the others on the same stimuli": (
            (pl.col("ci_low") <= pl.col("chance")) & surely(ndtr(values(table, "_z")))
        )
    }
    rushing: dict[str, pl.Expr | pl.Series] = {
        f"many answers within {FAST_MS:.0f} ms": surely_over(often, "_fast", "_timed"),
        "three times as fast as the typical listener, and less accurate": (
            (pl.col("ci_high") < pl.col("others_accuracy")) & surely_over(0.5, "_hasty", "_paced")
        ),
    }
    reasons = [
        pl.coalesce(
            pl.when((pl.col("trials") >= FEWEST_TRIALS) & holds).then(pl.lit(why))
            for why, holds in rules.items()
        )
        for rules in (guessing, rushing)
    ]
    return table.with_columns(
        guessing=reasons[0].is_not_null(),
        rushing=reasons[1].is_not_null(),
        reason=pl.concat_str(reasons, separator="; ", ignore_nulls=True).replace("", None),
    )
