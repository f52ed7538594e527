"""Each condition against the baseline: the benefit for people, each person and each machine."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from logatome.analysis.codes import NOBODY, Codes, encode, joint_code
from logatome.analysis.conditions import difference_of_parts
from logatome.analysis.curves.benefits import ladder_benefits
from logatome.analysis.curves.rows import (
    MAX_LEVELS,
    ConditionTrials,
    Directions,
    require,
    split_ladders,
)
from logatome.analysis.groups import (
    IS_HUMAN,
    SCORED,
    SIDE,
    Frame,
    compact_values,
    ratio,
    sides,
    trial_table,
)
from logatome.analysis.multiple import holm
from logatome.analysis.tracks import NO_ACCURACY, with_tracks
from logatome.analysis.variance import Adding
from logatome.trials import HUMANS, coded

POINTS = "points"
UNNAMED_UNIT = "level"
"""The `unit` of a benefit between ladders whose own unit is not known."""

AGREES, DIFFERS, OPPOSITE, UNDECIDED = "agrees", "differs", "opposite", "undecided"

_COLUMNS = pl.Schema(
    dict.fromkeys(["listener", "condition", "baseline", "unit"], pl.String())
    | dict.fromkeys(["benefit", "ci_low", "ci_high", "p", "level", "above", "below"], pl.Float64())
    | dict.fromkeys(["trials", "baseline_trials"], pl.Int64())
    | dict.fromkeys(["paired_by", "note"], pl.String())
)


def contrasts(
    trials: Frame,
    *,
    baseline: str | None = None,
    unit: str | Mapping[str, str] = "",
    parameter: Mapping[str, str | None] | None = None,
    higher_is_easier: Directions = None,
    criterion: float | None = None,
) -> pl.DataFrame:
    """The benefit of each condition over the baseline, as in `contrasts.csv`. Positive is easier.

    Between two ladders it is the distance between their thresholds. Otherwise it is the difference
    in accuracy, level by level if one of the two is a ladder or no threshold is reached. Rejections
    are credited as guesses. Only the listeners and recordings of both conditions are used, unless
    that would leave out most of the trials.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word`, `response` and
        `condition`.
    baseline
        The condition with which the others are compared. By default the first.
    unit
        The unit of the levels, such as "dB", for all ladders or in a dictionary by condition.
    parameter
        What each ladder varies, by condition, as in `{"noise": "SNR", "mnru": "Q"}`. Ladders that
        differ in this or in their unit are not compared.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.
    criterion
        The accuracy at the threshold, from 0 to 1. By default halfway from chance to 100 %.

    Returns
    -------
    polars.DataFrame
        `listener` (`humans`, a machine or a person), `condition`, `baseline`, `unit` (`points` of
        per cent, or the ladders' unit, or `level` if that is not given), `benefit` with `ci_low`,
        `ci_high` and `p`, and `p_holm` over that listener's rows. Then the `level` of a benefit in
        points, a bound `above` or `below` where there is no value, `trials`, `baseline_trials`,
        `paired_by` and a `note`. For a machine, `beyond_humans` with its interval is its benefit
        less people's, and `agreement` is "agrees", "differs", "opposite" or "undecided".

    Examples
    --------
    >>> import polars as pl
    >>> noise = logatome.simulated_trials().filter(condition="noise")
    >>> aided = noise.with_columns(pl.col("level") - 3, condition=pl.lit("aided"))
    >>> table = logatome.contrasts(pl.concat([noise, aided]), unit="dB")
    >>> table.select("listener", "baseline", pl.col("benefit").round(), "unit").row(0)
    ('humans', 'noise', 3.0, 'dB')
    """
    trials = with_tracks(trial_table(trials))
    conditions = split_ladders(trials, higher_is_easier, criterion=criterion)
    if baseline is not None:
        require(baseline, trials["condition"].unique(maintain_order=True).to_list(), "condition")
    base = conditions.pop(baseline or next(iter(conditions), ""), None)

    def scale(ladder: ConditionTrials) -> tuple[str, str | None, bool]:
        its_unit = unit if isinstance(unit, str) else unit.get(ladder.condition)
        varies = (parameter or {}).get(ladder.condition)
        return its_unit or UNNAMED_UNIT, varies, ladder.higher_is_easier

    rows: list[dict[str, Any]] = []
    if base is not None:
        for name, other in conditions.items():
            found = _one_condition(
                trials, base, other, scale(other)[0], scale(base) == scale(other)
            )
            rows += ({"condition": name, "baseline": base.condition} | row for row in found)
    table = pl.DataFrame(rows, schema=_COLUMNS).fill_nan(None)
    names = list(dict.fromkeys([*sides(trials), *table["listener"]]))
    table = table.with_columns(p_holm=holm(pl.col("p")).over("listener"))
    table = table.sort(pl.col("listener").cast(pl.Enum(names)), maintain_order=True)
    first = _COLUMNS.names()[: _COLUMNS.names().index("p") + 1]
    return _with_agreement(
        table.select(*first, "p_holm", pl.exclude(*first, "p_holm")), sides(trials)
    )


def _one_condition(
    trials: pl.DataFrame, base: ConditionTrials, other: ConditionTrials, unit: str, alike: bool
) -> list[dict[str, Any]]:
    """The rows of `contrasts.csv` for the condition `other` against the baseline. `alike` says
    whether its levels are on the same scale as the baseline's."""
    heard_both = [side for side in other.pooled if side in base.pooled]
    if not (base.has_levels and other.has_levels):
        return _in_points(trials, base, other, heard_both)
    if not alike:
        note = "the two ladders do not vary the same thing in the same direction"
        return [{"listener": side, "unit": unit, "note": note} for side in heard_both]
    rows = [
        {
            "listener": found.curves[1].listener,
            "unit": unit,
            "benefit": found.benefit.value,
            "ci_low": found.benefit.ci_low,
            "ci_high": found.benefit.ci_high,
            "p": found.p,
            "above": found.benefit.above,
            "below": found.benefit.below,
            "trials": found.curves[1].trials,
            "baseline_trials": found.curves[0].trials,
            "paired_by": ", ".join(found.paired_by) or None,
            "note": found.benefit.reason or None,
        }
        for found in ladder_benefits(base, other)
    ]
    unreached = {row["listener"] for row in rows if row["benefit"] is None}
    at_levels = _in_points(trials, base, other, [s for s in heard_both if s in unreached])
    return rows + [row for row in at_levels if "benefit" in row]


def _in_points(
    trials: pl.DataFrame, base: ConditionTrials, other: ConditionTrials, wanted: Sequence[str]
) -> list[dict[str, Any]]:
    """The benefit of `other` over the baseline in percentage points of accuracy: rows for each side
    that is `wanted`, and for each named person."""
    if not wanted:
        return []
    tracked = {s for s in wanted if base.pooled[s].tracked.any() or other.pooled[s].tracked.any()}
    fixed = (
        coded(trials)
        .select(*SCORED, _is_first=pl.col("condition") != base.condition)
        .filter(
            pl.col("condition").is_in([base.condition, other.condition]),
            SIDE.is_in([side for side in wanted if side not in tracked]),
            pl.col("count") > 0,
            pl.col("alternatives") > 1,
        )
    )
    fixed = fixed.filter(pl.col("level").n_unique().over(SIDE, "condition") <= MAX_LEVELS + 1)
    found = [row for at, rows in _by_level(fixed, base, other) for row in _differences(rows, at)]
    return found + [
        {
            "listener": side,
            "unit": POINTS,
            "note": NO_ACCURACY if side in tracked else "the levels are too many to compare",
        }
        for side in wanted
        if all(row["listener"] != side for row in found)
    ]


def _by_level(
    rows: pl.DataFrame, base: ConditionTrials, other: ConditionTrials
) -> Iterator[tuple[float | None, pl.DataFrame]]:
    """Each level at which two conditions are compared, with its trials. A condition that is no
    ladder takes part at every level."""
    on_ladder = pl.when("_is_first").then(other.has_levels).otherwise(base.has_levels)
    levels = rows.select(pl.col("level").filter(on_ladder).unique().sort(nulls_last=True))
    parts = rows.filter("_is_first"), rows.remove("_is_first")
    for level in levels.to_series().to_list() or [None]:
        at_level = (
            part.filter(pl.col("level").eq_missing(level)) if condition.has_levels else part
            for part, condition in zip(parts, (other, base), strict=True)
        )
        yield level, pl.concat(at_level)


def _paired(rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str | None]]:
    """In the comparison of each `who`, the trials of the listeners and then of the recordings that
    both conditions have, if those are most of the trials. Also says what was paired for each."""
    (who, names), is_base = encode(rows["who"]), ~rows["_is_first"].to_numpy()
    count, halves = (
        compact_values(rows, pl.col("count")),
        Adding(2 * who + is_base, size=2 * len(names)),
    )

    def in_both(codes: Codes, kept: np.ndarray) -> np.ndarray:
        seen = np.zeros((2, codes.max(initial=0) + 1), bool)
        seen[0, codes[kept & is_base]] = seen[1, codes[kept & ~is_base]] = True
        return (seen[0] & seen[1])[codes]

    kept, paired = in_both(who, np.ones_like(is_base)), {}
    for name, column in (("listener", "listener"), ("recording", "file")):
        code = encode(rows[column])[0]
        shared = kept & (code != NOBODY) & in_both(joint_code(who, code), kept)
        share = ratio(halves @ (count * shared), halves @ (count * kept))
        paired[name] = np.minimum(share[::2], share[1::2]) >= 0.5
        kept = np.where(paired[name][who], shared, kept)
    paired_by = {
        one: ", ".join(name for name, are in paired.items() if are[code]) or None
        for code, one in enumerate(names)
    }
    return rows.filter(kept), paired_by


def _differences(trials: pl.DataFrame, level: float | None) -> Iterator[dict[str, Any]]:
    """The benefit at one level for each side, and for each named person."""
    people = trials.filter(IS_HUMAN, pl.col("listener").is_not_null())
    rows, paired_by = _paired(
        pl.concat([trials.with_columns(who=SIDE), people.with_columns(who="listener")])
    )
    if rows.is_empty():
        return
    table = difference_of_parts(rows, ["who"])
    yield from (
        table.select(
            pl.col("ci_low", "ci_high") * 100,
            "p",
            listener="who",
            unit=pl.lit(POINTS),
            benefit=100 * pl.col("difference"),
            level=pl.lit(level, pl.Float64),
            trials="first_trials",
            baseline_trials="second_trials",
            paired_by=pl.col("who").replace_strict(paired_by, return_dtype=pl.String),
            note="undefined",
        ).to_dicts()
    )


def _with_agreement(table: pl.DataFrame, all_sides: Sequence[str]) -> pl.DataFrame:
    """Set each machine's benefit beside people's.

    The interval of their difference is recovered from the two intervals (Zou and Donner, 2008), as
    if these were independent. What talkers do to both would only make it narrower.
    """
    keys, figures = ["condition", "unit", "level"], ["benefit", "ci_low", "ci_high"]
    people = table.filter(listener=HUMANS).select(*keys, pl.col(figures).name.prefix("their_"))
    value, low, high = (pl.col(name) for name in figures)
    theirs, their_low, their_high = (pl.col(f"their_{name}") for name in figures)
    is_machine = pl.col("listener").is_in([side for side in all_sides if side != HUMANS])
    beyond = pl.when(is_machine).then(value - theirs)
    least = beyond - ((value - low) ** 2 + (their_high - theirs) ** 2).sqrt()
    most = beyond + ((high - value) ** 2 + (theirs - their_low) ** 2).sqrt()
    directions = (low.sign() + high.sign()) * (their_low.sign() + their_high.sign())
    agreement = (
        pl.when(directions == -4)
        .then(pl.lit(OPPOSITE))
        .when((least > 0) | (most < 0))
        .then(pl.lit(DIFFERS))
        .when(directions == 4)
        .then(pl.lit(AGREES))
        .otherwise(pl.lit(UNDECIDED))
    )
    return table.join(people, keys, "left", nulls_equal=True, maintain_order="left").select(
        *table.columns,
        beyond_humans=beyond,
        beyond_humans_low=least,
        beyond_humans_high=most,
        agreement=pl.when(least.is_not_null()).then(agreement),
    )
