"""The trial table as arrays of numbers, cut into conditions and listeners."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logatome.analysis.groups import CREDITED, IS_HUMAN, SIDE, Codes, Floats, column_names, values
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.trials.table import HUMANS

Directions = bool | Mapping[str, bool | None] | None
"""Whether a higher level is easier: for all conditions or by name. None leaves it to the data."""

MOST_LEVELS = 50
"""More levels than this, as from an adaptive track, are pooled into so many bins."""

UNKNOWN = -1


@dataclass(frozen=True)
class Rows:
    """Trials. Names are replaced by codes that hold across one table; null is `UNKNOWN`."""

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

    def __getitem__(self, which: NDArray[np.bool_] | Codes) -> "Rows":
        return Rows(**{name: column[which] for name, column in vars(self).items()})

    def __len__(self) -> int:
        return len(self.level)


@dataclass(frozen=True)
class Ladder:
    """The trials of one condition, by listener: `humans` first, then machines."""

    condition: str
    higher_is_easier: bool
    pooled: Mapping[str, Rows]
    people: Mapping[str, int]
    """The code of each named person."""
    groups: tuple[str, ...]
    has_levels: bool
    """Whether at least two levels were tested, quiet aside."""
    binned: bool

    def heard_by(self, listener: str) -> Rows | None:
        """The trials of `humans`, a machine or a person."""
        if listener in self.pooled:
            return self.pooled[listener]
        if listener not in self.people:
            return None
        return self.pooled[HUMANS][self.pooled[HUMANS].listener == self.people[listener]]


def split_ladders(
    trials: pl.DataFrame, higher_is_easier: Directions, *, by: str | None = None
) -> dict[str, Ladder]:
    """Every condition of a trial table. Trials with nothing to choose from are left out."""
    if by is not None:
        column_names(trials, by)
    trials = trials.filter(pl.col("count") > 0, pl.col("alternatives") > 1)
    if not trials["level"].is_finite().all():
        raise LogatomeError("A level is infinite or not a number. Leave it empty for quiet.")
    numbers = trials.select(
        pl.col("level").fill_null(np.inf),
        "count",
        SIDE,
        credit=CREDITED,
        chance=1 / pl.col("alternatives"),
        listener=pl.when(IS_HUMAN).then("listener").otherwise(SIDE),
    )
    listener, listeners = _encode(numbers["listener"])
    group, groups = _encode(trials[by or "kind"])
    condition, conditions = _encode(trials["condition"])
    side, side_names = _encode(numbers["side"])
    everything = Rows(
        level=values(numbers, "level"),
        count=values(numbers, "count"),
        credit=values(numbers, "credit"),
        chance=values(numbers, "chance"),
        talker=_encode(trials["talker"])[0],
        file=_encode(trials["file"])[0],
        word=_encode(trials["word"])[0],
        weight=np.ones(len(trials)),
        listener=listener,
        group=group,
    )
    ladders = {}
    for code, name in enumerate(conditions):
        here = np.flatnonzero(condition == code)
        rows, sides = everything[here], side[here]
        levels = np.unique(rows.level[np.isfinite(rows.level)])
        if len(levels) > MOST_LEVELS:
            rows = _bin_levels(rows, levels)
        by_side = {side_names[code]: rows[sides == code] for code in np.unique(sides)}
        pooled = dict(sorted(by_side.items(), key=lambda item: item[0] != HUMANS))
        people = np.unique(pooled[HUMANS].listener).tolist() if HUMANS in pooled else []
        given = higher_is_easier
        stated = given.get(name) if isinstance(given, Mapping) else given
        ladders[name] = Ladder(
            condition=name,
            higher_is_easier=_rises(pooled) if stated is None else stated,
            pooled=pooled,
            people={listeners[person]: person for person in people if person != UNKNOWN},
            groups=groups,
            has_levels=len(levels) > 1,
            binned=len(levels) > MOST_LEVELS,
        )
    return ladders


def require(name: str, known: list[str], what: str) -> None:
    """Refuse the name of a listener, condition or value that the trials do not have."""
    if name not in known:
        hint = did_you_mean(name, known) or f" They have: {some_of(known) or 'none'}."
        raise LogatomeError(f'The trials have no {what} "{name}".{hint}')


def on_shared_recordings(first: Rows, second: Rows) -> tuple[Rows, Rows, str]:
    """Both sides' trials of the recordings that both heard, and what stood for a recording.

    Every recording has the same weight on both sides, shared equally among the levels at which
    that side heard it. Where a side names no files, a recording is a talker's word, or a word.
    """
    sides = first, second
    if all((rows.file != UNKNOWN).any() for rows in sides):
        unit, keys = "recording", [rows.file for rows in sides]
    elif all((rows.talker != UNKNOWN).any() for rows in sides):
        unit = "talker and word"
        keys = [np.where(r.talker == UNKNOWN, UNKNOWN, (r.talker << 32) + r.word) for r in sides]
    else:
        unit, keys = "word", [rows.word for rows in sides]
    heard = [  # quiet alone does not put a recording on a side's ladder
        key[on_ladder] if (on_ladder := np.isfinite(rows.level)).any() else key
        for rows, key in zip(sides, keys, strict=True)
    ]
    shared = np.intersect1d(heard[0], heard[1])
    shared = shared[shared != UNKNOWN]
    matched = []
    for rows, key in zip(sides, keys, strict=True):
        kept = np.isin(key, shared)
        matched.append(_weigh_alike(rows[kept], np.searchsorted(shared, key[kept])))
    return matched[0], matched[1], unit


def _weigh_alike(rows: Rows, recording: Codes) -> Rows:
    levels, step = np.unique(rows.level, return_inverse=True)
    stimuli, stimulus = np.unique(recording * len(levels) + step, return_inverse=True)
    levels_heard = np.bincount(stimuli // max(len(levels), 1))[recording]
    return replace(rows, weight=1 / (np.bincount(stimulus, rows.count)[stimulus] * levels_heard))


def _encode(column: pl.Series) -> tuple[Codes, tuple[str, ...]]:
    text = column.cast(pl.String)
    names = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(UNKNOWN)
    return codes.to_numpy(), tuple(names)


def _bin_levels(rows: Rows, levels: Floats) -> Rows:
    """Each level replaced by the mean level of its bin. The bins are equally wide."""
    finite = np.isfinite(rows.level)
    edges = np.linspace(levels[0], levels[-1], MOST_LEVELS + 1)[1:-1]
    _, bins = np.unique(np.digitize(rows.level[finite], edges), return_inverse=True)
    count, level = rows.count[finite], rows.level.copy()
    level[finite] = (np.bincount(bins, count * level[finite]) / np.bincount(bins, count))[bins]
    return replace(rows, level=level)


def _rises(pooled: Mapping[str, Rows]) -> bool:
    """Whether accuracy goes up with the level, within listeners."""
    together = 0.0
    for heard in pooled.values():
        rows = heard[np.isfinite(heard.level)]
        if len(rows):
            apart = rows.level - np.average(rows.level, weights=rows.count)
            better = rows.credit - np.average(rows.credit, weights=rows.count)
            together += float((rows.count * apart) @ better)
    return together >= 0
