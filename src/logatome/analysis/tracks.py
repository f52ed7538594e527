"""Adaptive tracks: runs of trials in which each level follows from earlier answers."""

from collections import deque
from statistics import NormalDist

import numpy as np
import polars as pl
from scipy.special import stdtrit

from logatome.analysis.codes import Codes, codes_of, combined, encode, number
from logatome.analysis.groups import CORRECT, SIDE, Floats, Frame, ratio, sums, trial_table, values
from logatome.trials import CODED, coded, with_constants

ON_TRACK = pl.col("track").is_not_null() & (
    pl.col("level").drop_nulls().n_unique().over("kind", "listener", "condition", "track") > 1
)
"""Whether a trial is part of a named track along which the level changes."""

NO_ACCURACY = "the levels followed the answers, so accuracy says only what the tracks aimed at"
"""Why an accuracy is undefined on tracks."""

_MAX_INTERLEAVED = 6
"""An answer's effect is sought this many trials ahead, since tracks may take turns."""

_FALSE_ALARMS = 0.001
"""How often a fixed ladder may pass for tracks in each way: as one track, as interleaved ones, and
as levels that suit each listener."""

_SMALL_CORRELATION = 0.1
"""Cohen's (1988) small effect. In a very long test, tiring alone gives a significant one."""

_STRATUM_TRIALS = 4
"""Neighbouring levels are joined until they hold about this many of a listener's trials."""

_FEWEST_RANGES = 4
"""Listeners who share fewer ranges of levels than this are groups of a design."""

_OWN_LEVELS = 0.1
"""The least variance of levels between listeners, as a part of that within them."""

_SEARCHED: deque[int] = deque(maxlen=16)
"""The hashes of the last tables in which no further track was found. Many analyses of one table
each ask for its tracks, and the search costs far more than the hash."""


def tracked_conditions(trials: Frame) -> set[str]:
    """The conditions in which someone's levels followed their answers, as on an adaptive track.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.

    Returns
    -------
    set of str
        The names of the conditions, whether the column `track` names their tracks or `with_tracks`
        recognises them.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.tracked_conditions(trials)
    set()
    """
    trials = trial_table(trials)
    return set(trials["condition"].filter(on_track(trials)))


def on_track(trials: pl.DataFrame) -> pl.Series:
    """Whether each trial is part of an adaptive track: one that the column `track` names, or one
    that `with_tracks` detects from the levels and answers."""
    if not (trials := with_tracks(trials))["track"].count():
        return pl.repeat(False, len(trials), eager=True)
    return trials.select(ON_TRACK).to_series()


def with_tracks(trials: Frame) -> pl.DataFrame:
    """Recognise adaptive tracks, in which levels follow the answers, and number them.

    The analyses that depend on tracks do this themselves. All people in a condition are judged
    together, and each machine alone. Trials are taken in the order of `session` and `trial`, or in
    that of the rows where `trial` is missing or starts again. Interleaved tracks are recognised but
    not told apart. Where the order shows no track, but better listeners heard harder levels, each
    listener's trials are one track.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.

    Returns
    -------
    polars.DataFrame
        The trial table with `track` filled in. A listener's tracks are numbered from 1, with a new
        one wherever `trial` starts again.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.with_tracks(trials)["track"].count()  # these levels were fixed
    0
    """
    trials = trial_table(trials, every_row=True)
    unnamed = pl.col("track").is_null() & pl.col("level").is_not_null()
    if trials.schema["track"] == CODED or not trials.select(unnamed.any()).item():
        return trials
    order = [name for name in ("session", "trial") if name in trials and trials[name].count()]
    rows = trials.select(
        "listener", "condition", "level", "count", *order, SIDE, right=CORRECT, unnamed=unnamed
    ).with_row_index("row")
    if (key := int(rows.hash_rows().sum())) in _SEARCHED:
        return trials
    unknown = [name for name in ("session", "trial") if name not in rows.columns]
    rows = rows.with_columns(pl.lit(None, pl.Int64).alias(name) for name in unknown)
    found = []
    for heard in rows.filter("unnamed").partition_by("condition", "side"):
        if (heard["count"] == 1).all() and _follows_answers(ordered := _in_order(heard)):
            starts_again = (pl.col("trial").diff() <= 0).fill_null(False)
            found.append(ordered.select("row", track=starts_again.cum_sum().over("listener") + 1))
        elif _suits_listeners(heard):
            found.append(heard.select("row", track=pl.lit(1, pl.UInt32)))
    if not found:
        _SEARCHED.append(key)
        return trials
    places, names = pl.concat(found)
    return trials.with_columns(trials["track"].clone().scatter(places, names.cast(pl.String)))


def prepared(trials: pl.DataFrame) -> pl.DataFrame:
    """A trial table for many analyses: `coded`, and with its tracks recognised. The coded column
    `track` tells `with_tracks` that neither the table nor any part of it needs another search."""
    return with_constants(with_tracks(coded(trials))).cast({"track": CODED})


def _in_order(heard: pl.DataFrame) -> pl.DataFrame:
    """The trials of one listener after another, in the order in which they were heard."""
    listener = encode(heard["listener"])[0]
    if not heard["trial"].has_nulls():
        session, trial = (heard[name].fill_null(-1).to_numpy() for name in ("session", "trial"))
        first = combined(listener, session, trial)[1]
        if len(first) == len(heard):
            return heard[first]
    return heard[np.argsort(listener, kind="stable")]


def _follows_answers(heard: pl.DataFrame) -> bool:
    """Whether, among a listener's trials at one level, right answers lead to harder levels.

    On a fixed ladder, however it is ordered, the levels to come owe nothing to an answer. Trials
    are compared at one level because even a shuffled ladder tends to get harder after an easy one.
    """
    listener = number(heard, ["listener"])[0]
    step, first = combined(listener, *codes_of(heard, ["level"]))
    times_heard = np.bincount(step)
    if times_heard.min() == times_heard.max() != 1:  # a balanced design
        return False
    level, right = values(heard, "level"), values(heard, "right")
    move = pl.col("level").diff()
    turns = heard.group_by("listener").agg(turns=(move > 0).any() & (move < 0).any())["turns"]
    if 2 * turns.sum() < len(turns):  # blocks in one direction, or a table sorted by level
        return False
    below = np.cumsum(times_heard) - times_heard  # the listener's trials at lower levels
    below -= below[np.searchsorted(listener[first], listener[first])]
    stratum = combined(listener[first], below // _STRATUM_TRIALS)[0][step]
    easier = np.sign(_association(level, right, listener)[0])
    for lag in range(1, _MAX_INTERLEAVED + 1):
        now = listener[lag:] == listener[:-lag]
        found = _association(level[lag:][now], right[:-lag][now], stratum[:-lag][now])
        z, correlation = -easier * np.array(found)
        significant = z > -NormalDist().inv_cdf(
            _FALSE_ALARMS / (1 if lag == 1 else _MAX_INTERLEAVED - 1)
        )
        if significant and correlation >= _SMALL_CORRELATION:
            return True
    return False


def _suits_listeners(heard: pl.DataFrame) -> bool:
    """Whether better listeners heard harder levels, which makes a pooled curve too shallow.

    That is so of tracks in any order of the rows, and of levels set from a first test of each
    listener. Accuracy then rises less with the level between listeners than within them (Mundlak,
    1978). It must rise under half as fast, since floor and ceiling alone make a small difference.
    """
    level, count = pl.col("level"), pl.col("count")
    heard = heard.group_by("listener", "level", "right").agg(count.sum())

    def mean(amount: pl.Expr) -> pl.Expr:
        return (amount * count).sum() / count.sum()

    listeners = (
        heard.filter(count > 0, pl.col("level").n_unique().over("listener") > 1)
        .group_by("listener")
        .agg(
            level=mean(level),
            accuracy=mean(pl.col("right")),
            covariance=mean((level - mean(level)) * pl.col("right")),
            variance=mean((level - mean(level)) ** 2),
            lowest=level.min(),
            highest=level.max(),
        )
    )
    if listeners.n_unique(["lowest", "highest"]) < _FEWEST_RANGES:
        return False
    levels, accuracy, covariance, variance = (
        values(listeners, name) for name in ("level", "accuracy", "covariance", "variance")
    )
    if levels.var() < _OWN_LEVELS * variance.mean():
        return False
    within, degrees = covariance.sum() / variance.sum(), len(listeners) - 2
    (between, _), errors = np.polyfit(levels, accuracy, 1, cov=True)
    shortfall = np.sign(within) * (within - between)
    # The slope within listeners is as uncertain as the trials are few.
    slope_variance = errors[0, 0] + 0.25 / (heard["count"].sum() * variance.mean())
    margin = slope_variance**0.5 * stdtrit(degrees, 1 - _FALSE_ALARMS)
    return bool(shortfall > max(margin, abs(within) / 2))


def _association(x: Floats, y: Floats, stratum: Codes) -> tuple[float, float]:
    """Mantel's (1963) z for a trend of `y`, which is 0 or 1, with `x` within strata, and their
    correlation there."""
    size = np.bincount(stratum).astype(float)
    x, hits = x - ratio(sums(stratum, x), size)[stratum], sums(stratum, y)
    squares_x, squares_y = sums(stratum, x * x), hits - ratio(hits**2, size)
    variance = ratio(squares_x * squares_y, size - 1).sum()
    if variance < 1e-18:
        return 0.0, 0.0
    return x @ y / variance**0.5, x @ y / (squares_x.sum() * squares_y.sum()) ** 0.5
