"""The stimuli that two sides both heard: the ground of every comparison between them."""

import polars as pl

from logatome.analysis.groups import CORRECT, CREDITED, SIDE, STIMULUS
from logatome.trials.table import HUMANS

_SAME_SAMPLES = (pl.col("stimulus") == pl.col("_their_stimulus")).fill_null(True)


def paired(trials: pl.DataFrame, reference: str = HUMANS) -> pl.DataFrame:
    """Each row of `reference`, once for every other side that heard its stimulus.

    The other side is named in `_other`. `_their_score` is its mean score on that stimulus with
    rejections credited, and `_their_correct` without. So both sides weight a stimulus alike: by
    the trials of `reference`. Trials whose digests differ did not play the same stimulus.
    """
    rows = trials.filter(pl.col("file").is_not_null(), pl.col("count") > 0)
    count = pl.col("count")
    theirs = (
        rows.filter(SIDE.ne(reference))
        .group_by(*STIMULUS, _other=SIDE, _their_stimulus="stimulus", maintain_order=True)
        .agg(
            _their_score=(CREDITED * count).sum() / count.sum(),
            _their_correct=(CORRECT * count).sum() / count.sum(),
            _their_trials=count.sum(),
        )
    )
    ours = rows.filter(SIDE.eq(reference))
    joined = ours.join(theirs, on=STIMULUS, nulls_equal=True, maintain_order="right_left")
    return joined.filter(_SAME_SAMPLES)


def shared_trials(trials: pl.DataFrame, first: str, second: str) -> pl.DataFrame:
    """The trials of two sides on the stimuli that both heard."""
    both = trials.filter(SIDE.is_in([first, second]))
    heard = paired(both, first)
    parts = [
        both.filter(SIDE.eq(side)).join(
            heard.select(*STIMULUS, stimulus=digest),
            on=[*STIMULUS, "stimulus"],
            how="semi",
            nulls_equal=True,
            maintain_order="left",
        )
        for side, digest in ((first, "stimulus"), (second, "_their_stimulus"))
    ]
    return pl.concat(parts)
