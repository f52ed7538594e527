"""Finding the stimuli that two sides both heard, on which alone they can be compared fairly."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from logatome.analysis.codes import Codes, number
from logatome.analysis.groups import CORRECT, CREDITED, SCORED, SIDE, STIMULUS
from logatome.trials import HUMANS

_SAME_SAMPLES = (pl.col("stimulus") == pl.col("_digest")).fill_null(True)
_PLAYED = (*STIMULUS, "stimulus")


def paired(
    trials: pl.DataFrame, reference: str = HUMANS, *, keep: Sequence[str] = ()
) -> pl.DataFrame:
    """Each row of `reference`, once for every other side that heard its stimulus, with the
    columns of `SCORED` and those to `keep`.

    The other side is named in `_other`. `_their_score` is its mean score on that stimulus with
    rejections credited, and `_their_correct` without. So both sides weight a stimulus alike: by
    the trials of `reference`. Trials whose digests differ did not play the same stimulus. A trial
    with no digest is set against all of the other side's draws of the noise together.
    `_their_stimulus` is the digest where both sides have it. `_pair` numbers each stimulus and
    other side, in the order of that side's trials.
    """
    ours, theirs = _ours_and_theirs(trials, reference)
    pairs = ours.join(theirs.with_row_index("_pair"), on="_played", maintain_order="left")
    rows = _rows_at(trials.select(*dict.fromkeys([*SCORED, *keep])), pairs["_row"].to_numpy())
    return rows.hstack(pairs.drop("_row", "_played"))


def in_their_order(table: pl.DataFrame, rows: pl.DataFrame, group: Codes) -> pl.DataFrame:
    """A table with a row for each `group` of `paired` rows, in the order in which the other sides
    heard them. A machine hears the study's order, where people hear a shuffled one."""
    pair = rows["_pair"].to_numpy()
    first = np.full(len(table), pair.max(initial=0))
    np.minimum.at(first, group, pair)
    return table[np.argsort(first, kind="stable")]


def _ours_and_theirs(trials: pl.DataFrame, reference: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `_row` of each trial of `reference`, and each other side's scores on each of their
    stimuli. In both, `_played` numbers those stimuli."""
    count = pl.col("count")
    is_heard = pl.col("file").is_not_null() & (count > 0)
    ours = trials.select(*_PLAYED, _row=pl.row_index())
    ours = ours.filter(trials.select(is_heard & SIDE.eq(reference)).to_series())
    others = trials.filter(is_heard, SIDE.ne(reference)).select(
        *STIMULUS, count, _other=SIDE, _digest="stimulus", _score=CREDITED, _correct=CORRECT
    )
    played, first = number(ours, _PLAYED)
    ours = ours.with_columns(_played=pl.Series(played, dtype=pl.UInt32))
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
    return ours.select("_row", "_played"), theirs


def shared_trials(trials: pl.DataFrame, first: str, second: str) -> pl.DataFrame:
    """The trials of two sides on the stimuli that both heard."""
    both = trials.filter(SIDE.is_in([first, second]))
    alike, examples = number(both, [SIDE, *_PLAYED, pl.col("count") > 0])
    places = []
    for side in (first, second):
        ours, theirs = _ours_and_theirs(both[examples], side)
        is_shared = np.zeros(len(examples), bool)
        is_shared[ours.join(theirs, on="_played", how="semi")["_row"].to_numpy()] = True
        places.append(np.flatnonzero(is_shared[alike]))
    return _rows_at(both, np.concatenate(places))


def _rows_at(trials: pl.DataFrame, places: Codes) -> pl.DataFrame:
    """The rows at these places. They are not copied if they follow one another."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return trials.slice(int(places[0]), len(places)) if is_run else trials[places]
