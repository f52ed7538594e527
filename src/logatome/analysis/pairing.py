"""Finding the stimuli that two sides both heard, on which alone they can be compared fairly."""

import polars as pl

from logatome.analysis.codes import number
from logatome.analysis.groups import CORRECT, CREDITED, SIDE, STIMULUS
from logatome.trials import HUMANS

_SAME_SAMPLES = (pl.col("stimulus") == pl.col("_digest")).fill_null(True)
_PLAYED = (*STIMULUS, "stimulus")


def paired(trials: pl.DataFrame, reference: str = HUMANS) -> pl.DataFrame:
    """Each row of `reference`, once for every other side that heard its stimulus.

    The other side is named in `_other`. `_their_score` is its mean score on that stimulus with
    rejections credited, and `_their_correct` without. So both sides weight a stimulus alike: by
    the trials of `reference`. Trials whose digests differ did not play the same stimulus. A trial
    with no digest is set against all of the other side's draws of the noise together.
    `_their_stimulus` is the digest where both sides have it.
    """
    ours, theirs = _ours_and_theirs(trials, reference)
    return ours.join(theirs, on="_played", maintain_order="right_left").drop("_played")


def _ours_and_theirs(trials: pl.DataFrame, reference: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The trials of `reference`, and each other side's scores on each of their stimuli. In both,
    `_played` numbers those stimuli."""
    rows = trials.filter(pl.col("file").is_not_null(), pl.col("count") > 0)
    ours, count = rows.filter(SIDE.eq(reference)), pl.col("count")
    others = rows.filter(SIDE.ne(reference)).select(
        *STIMULUS, count, _other=SIDE, _digest="stimulus", _score=CREDITED, _correct=CORRECT
    )
    played, first = number(ours, _PLAYED)
    ours = ours.with_columns(_played=played)
    theirs = (
        others.join(
            ours.select(*_PLAYED, "_played")[first],
            on=STIMULUS,
            nulls_equal=True,
            maintain_order="left_right",
        )
        .filter(_SAME_SAMPLES)
        .with_columns(_digest=pl.when(pl.col("stimulus").is_not_null()).then("_digest"))
        .group_by("_played", "_other", maintain_order=True)
        .agg(
            _their_stimulus=pl.col("_digest").max(),
            _their_score=(pl.col("_score") * count).sum() / count.sum(),
            _their_correct=(pl.col("_correct") * count).sum() / count.sum(),
            _their_trials=count.sum(),
        )
    )
    return ours, theirs


def shared_trials(trials: pl.DataFrame, first: str, second: str) -> pl.DataFrame:
    """The trials of two sides on the stimuli that both heard."""
    both = trials.filter(SIDE.is_in([first, second]))
    pairs = (_ours_and_theirs(both, side) for side in (first, second))
    return pl.concat(
        ours.filter(pl.col("_played").is_in(theirs["_played"].implode())).drop("_played")
        for ours, theirs in pairs
    )
