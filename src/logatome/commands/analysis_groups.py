"""Parting a trial table into the groups that `analyze` reports, each with its figures."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import polars as pl

from logatome.analysis.confusions import confusions
from logatome.analysis.curves.fitting import Cost, costs_by, fit_curves
from logatome.analysis.curves.gaps import ladder_gaps
from logatome.analysis.curves.rows import require
from logatome.analysis.groups import distinct, in_order, of_side, predictors, sides
from logatome.analysis.pools import pool_of, restricted_trials
from logatome.analysis.tracks import on_track, prepared
from logatome.commands.analysis_result import Analysis, Group
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.columns import QUIET
from logatome.report.context import Context
from logatome.trials import LEFT_OUT, SCHEMA, attribute_columns, decoded, without_left_out

MAX_GROUPS = 2000
_MAX_COMPARED = 30


def analysis_of_trials(
    trials: pl.DataFrame,
    grouping: Mapping[str, str],
    context: Context,
    as_written: Mapping[float | None, str | None],
) -> Callable[[], Analysis]:
    """Check the trials, and return a function that analyses them. It makes a group for each value
    of the columns in `grouping`, which maps the user's names to ours. `as_written` gives the text
    by which a level names its group, if not by its number."""
    counting = without_left_out(trials)
    if counting.is_empty():
        raise LogatomeError("All trials are marked in the column `faulty` or `excluded_because`.")
    kept, lost = restricted_trials(counting, context.phones)
    kept, notes = prepared(kept), [*context.notes, *lost]
    if marked := trials.select(pl.col("count").filter(LEFT_OUT).sum()).item():
        notes.append(f"Left out, as marked in `faulty` or `excluded_because`: {marked:,} trials.")
    tracked = on_track(kept)
    varying = {"condition": kept, "level": kept.select("level").filter(~tracked)}
    pooled = [
        name
        for name, rows in varying.items()
        if name not in grouping.values() and len(distinct(rows, name)) > 1
    ]
    if pooled:
        notes.append(
            f"Each group pools every {' and '.join(pooled)}, which the report does not. "
            f"To part them here too, use {option('by', pooled)}."
        )
    compared = groups_as_conditions(kept, list(grouping.values()))
    benefits = partial(context.contrasts, compared, context.baseline)
    keys = _keys(kept, grouping)

    def analysed() -> Analysis:
        groups = list(_groups(kept, keys, grouping, context))
        for name in (name for name, column in grouping.items() if column == "level" and as_written):
            groups = [replace(g, key={**g.key, name: as_written[g.key[name]]}) for g in groups]
        return Analysis(groups, trials, notes, _contrasts=benefits)

    return analysed


def checked_baseline(trials: pl.DataFrame, by: list[str], name: str | None) -> str | None:
    """Check the `name` that the user gave as the baseline, and return its condition. It may also be
    a value of the attribute in `by`, where those values are compared as conditions."""
    if name is None:
        return None
    conditions = distinct(groups_as_conditions(trials, by), "condition")
    if by and f"{by[0]} {name}" in conditions:
        return f"{by[0]} {name}"
    require(name, conditions, "condition")
    return name


def _keys(trials: pl.DataFrame, grouping: Mapping[str, str]) -> list[tuple[Any, ...]]:
    """The values that each group has in the columns of `grouping`."""
    by = list(dict.fromkeys(grouping.values()))
    keys = _in_order(trials.select(by).unique(maintain_order=True)).rows() if by else [()]
    if len(keys) > MAX_GROUPS:
        raise LogatomeError(
            f"{some_of(grouping)} would make {len(keys):,} groups, and the limit is {MAX_GROUPS:,}."
        )
    return keys


def _groups(
    trials: pl.DataFrame, keys: list[tuple[Any, ...]], grouping: Mapping[str, str], context: Context
) -> Iterator[Group]:
    by = list(dict.fromkeys(grouping.values()))
    pool_name = pool_of(trials)
    parts = trials.partition_by(by, as_dict=True) if by else {(): trials}
    directions = {name: info.higher_is_easier for name, info in context.conditions.items()}
    options: dict[str, Any] = {"higher_is_easier": directions, "criterion": context.criterion}
    costs = _costs(trials.with_columns(set=pool_name), by, options)
    benefits = _benefits(trials.with_columns(set=pool_name), by, context)
    for key in keys:
        values = {name: key[by.index(column)] for name, column in grouping.items()}
        rows = parts[key].select(SCHEMA.names()).with_columns(set=pool_name)
        compared = [value for name, value in zip(by, key, strict=True) if name != "condition"]
        several_sides = len(sides(rows)) > 1
        by_pool = rows.partition_by("set", as_dict=True)
        for (pool,), in_pool in by_pool.items():
            has_levels = in_pool["level"].drop_nulls().n_unique() > 1
            curves = fit_curves(in_pool, **options) if has_levels else []
            gaps = ladder_gaps(in_pool, **options) if len(curves) > 1 else []
            for side in sides(in_pool):
                parted = {"listener": side} if several_sides else {}
                parted |= {"set": str(pool)} if len(by_pool) > 1 else {}
                heard = of_side(in_pool, side)
                levels = heard["level"].drop_nulls().unique().sort()
                yield Group(
                    parted | values,
                    confusions(heard),
                    context.features,
                    [curve for curve in curves if curve.listener == side],
                    [gap for gap in gaps if gap.second == side],
                    costs.get((pool, side, *compared), []),
                    (levels[0], levels[-1]) if len(levels) > 1 else None,
                    on_track(heard).any(),
                    bool(predictors(heard)),
                    partial(benefits, str(pool), side, key),
                )


def _in_order(keys: pl.DataFrame) -> pl.DataFrame:
    """Rows sorted by each column in turn: numbers rising with quiet last, also where they are
    written as text, and names as they first appear."""
    ranks = {}
    for n, cells in enumerate(decoded(keys)):
        if cells.dtype == pl.String:
            texts = cells.str.replace("−", "-").str.replace(",", ".").str.to_lowercase()
            numbers = texts.str.extract(r"^([-+]?\d*\.?\d+) ?\p{L}*$").cast(
                pl.Float64, strict=False
            )
            if (numbers.is_not_null() | texts.is_in(QUIET).fill_null(True)).all():
                cells = numbers
        ranks[str(n)] = cells
    rows = in_order(pl.DataFrame(ranks).with_row_index(), list(ranks))["index"]
    return keys[rows]


def _benefits(
    trials: pl.DataFrame, by: list[str], context: Context
) -> Callable[[str, str, tuple[Any, ...]], pl.DataFrame]:
    """A function that gives a group's benefits over the baseline, from its pool of closed sets,
    its side and its values in the columns `by`. They are computed when first asked for."""
    compared = groups_as_conditions(trials, by)
    baseline = context.baseline or compared["condition"][0]

    @cache
    def among(*alike: tuple[str, Any]) -> pl.DataFrame:
        rows = compared.filter(pl.nth(compared.columns.index(n)).eq_missing(v) for n, v in alike)
        return context.contrasts(rows, baseline)

    def of_group(pool: str, side: str, key: tuple[Any, ...]) -> pl.DataFrame:
        alike = dict(zip(by, key, strict=True)) | {"set": pool}
        if "level" in by or compared["condition"].n_unique() < 2:
            return pl.DataFrame()
        if compared is not trials:
            alike["condition"] = _as_condition(by[0], alike.pop(by[0]))
        own = {"condition": alike.pop("condition")} if "condition" in alike else {}
        return among(*alike.items()).filter(listener=side, **own)

    return of_group


def _costs(
    trials: pl.DataFrame, by: list[str], options: Mapping[str, Any]
) -> dict[tuple[str | None, ...], list[Cost]]:
    """Each group's threshold against the rest, where the groups are values of one attribute."""
    attributes = [name for name in by if name != "condition"]
    if len(attributes) != 1 or attributes[0] not in attribute_columns(trials):
        return {}
    if not trials["level"].count() or not 1 < trials[attributes[0]].n_unique() <= _MAX_COMPARED:
        return {}
    costs: dict[tuple[str | None, ...], list[Cost]] = {}
    for (pool,), rows in trials.partition_by("set", as_dict=True).items():
        for cost in costs_by(rows, attributes[0], **options):
            costs.setdefault((pool, cost.curve.listener, cost.curve.group), []).append(cost)
    return costs


def groups_as_conditions(trials: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """Turn the values of the one attribute in `by` into conditions, so that the report compares
    them. This is done only for trials with a single condition and no levels."""
    if len(by) != 1 or by[0] not in attribute_columns(trials):
        return trials
    if trials["condition"].n_unique() != 1 or trials["level"].count():
        return trials
    values = trials[by[0]]
    if values.n_unique() > _MAX_COMPARED:
        return trials
    ordered = _in_order(values.unique(maintain_order=True).to_frame()).to_series()
    names = {value: _as_condition(by[0], value) for value in ordered}
    named = trials.drop(by).with_columns(condition=values.replace_strict(names))
    return named.sort(
        pl.col("condition").cast(pl.Enum(list(dict.fromkeys(names.values())))), maintain_order=True
    )


def _as_condition(attribute: str, value: str | None) -> str:
    return f"{attribute} {'not given' if value is None else value}"
