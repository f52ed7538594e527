"""The trial table as arrays of numbers, cut into conditions and listeners."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logatome.analysis.codes import NOBODY, Codes, combined, encode, present, ranks
from logatome.analysis.curves.criterion import read_criterion
from logatome.analysis.groups import (
    CREDITED,
    IS_HUMAN,
    SIDE,
    Floats,
    Frame,
    column_names,
    compact_values,
    predictors,
    ratio,
    sums,
    trial_table,
    values,
)
from logatome.analysis.sampling import Assumptions
from logatome.analysis.tracks import on_track
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.trials import HUMANS

Directions = bool | Mapping[str, bool | None] | None
"""Whether a higher level is easier: for all conditions or by name. None leaves it to the data."""

MAX_LEVELS = 50
"""More levels than this, off a track, are pooled into so many bins."""

_CLEAR_TREND = 2.0
"""The z from which a ladder's own answers show which way is easier."""


@dataclass(frozen=True)
class Rows:
    """Trials as parallel arrays, for fitting curves. Names are replaced by integer codes that hold
    across one table, and a missing name by `NOBODY`."""

    level: Floats
    """Infinite for quiet."""
    count: Floats
    weight: Floats
    """Of each of the row's trials."""
    credit: Floats
    """1 if right, 1/n for a rejection, else 0."""
    chance: Floats
    listener: Codes
    talker: Codes
    file: Codes
    word: Codes
    group: Codes
    """The value of the attribute by which curves are split."""
    tracked: NDArray[np.bool_]
    """Whether the level followed from the listener's earlier answers."""
    assumptions: Assumptions

    def __getitem__(self, which: NDArray[np.bool_] | Codes) -> "Rows":
        if which.dtype == bool and which.all():
            return self
        at = np.flatnonzero(which) if which.dtype == bool else which
        is_run = len(at) and (np.diff(at) == 1).all()  # a slice needs no copy
        index = slice(at[0], at[-1] + 1) if is_run else at
        columns = {name: getattr(self, name) for name in _COLUMNS}
        # A constant has no stride, and any of its rows will do.
        parts = {n: c[index] if c.strides[0] else c[: len(at)] for n, c in columns.items()}
        return Rows(**parts, assumptions=self.assumptions)

    def __len__(self) -> int:
        return len(self.level)

    @cached_property
    def levels(self) -> Floats:
        """The different levels in rising order, with quiet last."""
        return np.unique(self.level)

    @property
    def tested(self) -> Floats:
        """The `levels` without quiet."""
        return self.levels[np.isfinite(self.levels)]


_COLUMNS = [field.name for field in fields(Rows) if field.name != "assumptions"]


@dataclass(frozen=True)
class ConditionTrials:
    """The trials of one condition, by listener: `humans` first, then machines."""

    condition: str
    higher_is_easier: bool
    pooled: Mapping[str, Rows]
    people: Mapping[str, int]
    """The code of each named person."""
    groups: tuple[str, ...]
    has_levels: bool
    """Whether at least two levels were tested, quiet aside."""
    binned: frozenset[str]
    """The listeners of `pooled` whose levels were pooled into bins."""
    predictors: frozenset[str]
    criterion: float | None
    """The accuracy at the threshold; None for halfway from chance to 100 %."""

    def heard_by(self, listener: str) -> Rows | None:
        """The trials of `humans`, a machine or a person."""
        if listener in self.pooled:
            return self.pooled[listener]
        if listener not in self.people:
            return None
        return self.pooled[HUMANS][self._by_person[self.people[listener] - NOBODY]]

    @cached_property
    def _by_person(self) -> list[Codes]:
        """For each code of a listener, from `NOBODY` up, which of people's trials are theirs."""
        listener = self.pooled[HUMANS].listener - NOBODY
        return np.split(np.argsort(listener, kind="stable"), np.cumsum(np.bincount(listener)))


def split_ladders(
    trials: Frame,
    higher_is_easier: Directions,
    *,
    by: str | None = None,
    criterion: float | None = None,
) -> dict[str, ConditionTrials]:
    """Split a trial table into its conditions, and each by listener. Trials with only one word on
    offer are left out."""
    trials = trial_table(trials)
    if by is not None:
        column_names(trials, by)
    criterion = None if criterion is None else read_criterion(criterion)
    trials = trials.filter(pl.col("count") > 0, pl.col("alternatives") > 1)
    if not trials["level"].is_finite().all():
        raise LogatomeError("A level is infinite or not a number. Leave it empty for quiet.")
    numbers = trials.select(
        pl.col("level").fill_null(np.inf),
        SIDE,
        credit=CREDITED,
        listener=pl.when(IS_HUMAN).then("listener").otherwise(SIDE),
    )
    tracked, names = on_track(trials), numbers["listener"]
    if tracked.any():  # where no listener is named, each track may be another person's
        names = names.fill_null("track " + trials["track"].cast(pl.String).set(~tracked, None))
    listener, listeners = encode(names)
    group, groups = encode(trials[by]) if by else (np.broadcast_to(NOBODY, len(trials)), ())
    condition, conditions = encode(trials["condition"])
    side, side_names = encode(numbers["side"])
    everything = Rows(
        level=values(numbers, "level"),
        count=compact_values(trials, pl.col("count")),
        credit=values(numbers, "credit"),
        chance=compact_values(trials, 1 / pl.col("alternatives")),
        talker=encode(trials["talker"])[0],
        file=encode(trials["file"])[0],
        word=encode(trials["word"])[0],
        weight=np.broadcast_to(1.0, len(trials)),
        listener=listener,
        group=group,
        tracked=tracked.to_numpy(),
        assumptions=Assumptions.of(trials),
    )
    predicting = frozenset(predictors(trials))
    ladders, unclear = {}, []
    for code, name in enumerate(conditions):
        here = np.flatnonzero(condition == code)
        sides = side[here]
        by_side = {side_names[int(one)]: everything[here[sides == one]] for one in present(sides)}
        pooled = dict(sorted(by_side.items(), key=lambda item: item[0] != HUMANS))
        tested = np.unique(np.concatenate([heard.tested for heard in pooled.values()]))
        binned = {
            listener: _bin_levels(heard)
            for listener, heard in pooled.items()
            if len(heard.tested) > MAX_LEVELS and not heard.tracked.any()
        }
        pooled |= binned
        people = present(pooled[HUMANS].listener).tolist() if HUMANS in pooled else []
        given = higher_is_easier
        stated = given.get(name) if isinstance(given, Mapping) else given
        trend = _trend(pooled) if stated is None else np.inf if stated else -np.inf
        ladders[name] = ConditionTrials(
            condition=name,
            higher_is_easier=trend >= 0,
            pooled=pooled,
            people={listeners[person]: person for person in people},
            groups=tuple(groups),
            has_levels=len(tested) > 1,
            binned=frozenset(binned),
            predictors=predicting,
            criterion=criterion,
        )
        if ladders[name].has_levels and abs(trend) < _CLEAR_TREND:
            unclear.append(name)
    # A ladder at the floor or the ceiling shows no direction, so it takes that of the others.
    clear = {
        c.higher_is_easier for c in ladders.values() if c.has_levels and c.condition not in unclear
    }
    if len(clear) == 1:
        ladders |= {name: replace(ladders[name], higher_is_easier=all(clear)) for name in unclear}
    return ladders


def require(name: str, known: list[str], what: str) -> None:
    """Refuse the name of a listener, condition or value that the trials do not have."""
    if name not in known:
        hint = did_you_mean(name, known) or f" They have: {some_of(known) or 'none'}."
        raise LogatomeError(f'The trials have no {what} "{name}".{hint}')


def on_shared_recordings(first: Rows, second: Rows) -> tuple[Rows, Rows, str]:
    """Both sides' trials of the recordings that both heard, and what stood for a recording.

    Every recording has the same weight on both sides, shared equally among the levels at which
    that side heard it. Beside tracks, that weight is the number of times that they played it:
    to weight a track's own trials by their levels would weight them by its answers.
    Where a side names no files, a recording is a talker's word, or a word.
    """
    sides = first, second
    if all((rows.file != NOBODY).any() for rows in sides):
        unit, keys = "recording", [rows.file for rows in sides]
    elif all((rows.talker != NOBODY).any() for rows in sides):
        unit, words = "talker and word", np.int64(max(rows.word.max() for rows in sides) + 1)
        keys = [np.where(r.talker == NOBODY, NOBODY, r.talker * words + r.word) for r in sides]
    else:
        unit, keys = "word", [rows.word for rows in sides]
    heard = [  # quiet alone does not put a recording on a side's ladder
        key[on_ladder] if (on_ladder := np.isfinite(rows.level)).any() else key
        for rows, key in zip(sides, keys, strict=True)
    ]
    size = max(key.max(initial=0) for key in keys) + 2
    is_shared = np.all([np.bincount(key + 1, minlength=size + 1)[1:] for key in heard], axis=0)
    place, pairs = np.cumsum(is_shared) - 1, []
    for rows, key in zip(sides, keys, strict=True):
        kept = is_shared[key]  # `NOBODY` finds the last place, which no recording has
        pairs.append((rows[kept], place[key[kept]]))
    played = [sums(recording, rows.count) for rows, recording in pairs if rows.tracked.any()]
    weight = np.mean(played, axis=0) if played else np.ones(is_shared.sum())
    one, other = (_weighted(rows, recording, weight) for rows, recording in pairs)
    return one, other, unit


def _weighted(rows: Rows, recording: Codes, weight: Floats) -> Rows:
    """The rows, weighted so that each recording's trials add up to its `weight`."""
    if rows.tracked.any():
        return replace(rows, weight=(weight / sums(recording, rows.count))[recording])
    stimulus, first = combined(recording, ranks(rows.level, rows.levels))
    of_stimulus = recording[first]
    levels_heard, trials = np.bincount(of_stimulus)[of_stimulus], sums(stimulus, rows.count)
    return replace(rows, weight=(weight[of_stimulus] / (trials * levels_heard))[stimulus])


def _bin_levels(rows: Rows) -> Rows:
    """Each level replaced by the mean level of its bin. The bins are equally wide."""
    lowest, highest = rows.tested[[0, -1]]
    return in_bins(rows, np.linspace(lowest, highest, MAX_LEVELS + 1)[1:-1])


def in_bins(rows: Rows, edges: Floats) -> Rows:
    """Each level, quiet aside, replaced by the mean of those between the same two `edges`."""
    finite = np.isfinite(rows.level)
    level = rows.level.copy()
    level[finite] = _means(level[finite], rows.count[finite], np.digitize(level[finite], edges))
    return replace(rows, level=level)


def _means(amounts: Floats, count: Floats, group: Codes) -> Floats:
    """For each row, the mean of its group."""
    return ratio(sums(group, count * amounts), sums(group, count))[group]


def _trend(pooled: Mapping[str, Rows]) -> float:
    """The z for accuracy going up with the level, within each side and each person on a track."""
    together = variance = 0.0
    for heard in pooled.values():
        on_ladder = np.isfinite(heard.level)
        level, count = np.where(on_ladder, heard.level, 0), heard.count * on_ladder
        group = np.where(heard.tracked, heard.listener - NOBODY, 0)
        apart, better = (x - _means(x, count, group) for x in (level, heard.credit))
        together += float(count @ (product := apart * better))
        variance += float(count @ product**2)
    return together / variance**0.5 if variance > 1e-18 else 0.0
