"""What the functions of `logatome.plot` make of their arguments."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.rows import require
from logatome.analysis.groups import predictors, sides
from logatome.analysis.simulation import SIMULATED
from logatome.errors import LogatomeError
from logatome.report.context import Context
from logatome.report.drawing.chart import Style
from logatome.report.naming import Labels
from logatome.trials import HUMANS

Styles = Mapping[str, Style] | None


def is_result(table: object, column: str) -> bool:
    """Whether this is the table of an analysis, with this column of figures, and not trials."""
    columns = table.columns if isinstance(table, pl.DataFrame) else []
    return {"side", "trials", column} <= set(columns) and "alternatives" not in columns


def people_name(trials: Any) -> str:
    """What a plot calls the side `humans`, so that simulated listeners never pass for people."""
    is_table = isinstance(trials, pl.DataFrame) and "listener" in trials.columns
    return (
        "Simulated"
        if is_table and trials["listener"].str.starts_with(SIMULATED).any()
        else "People"
    )


def styles_of(names: Iterable[str], given: Styles, trials: Any) -> dict[str, Style]:
    """The style of each name: as given, or else as in the report of these trials."""
    is_table = isinstance(trials, pl.DataFrame) and "prediction" in trials.columns
    predicting = predictors(trials) if is_table else []
    usual = Labels(names, Context("", pooled=people_name(trials)), predictors=predicting).styles
    chosen = {name: style for name, style in (given or {}).items() if name in usual}
    return chosen | {name: style for name, style in usual.items() if name not in chosen}


def one_side(trials: pl.DataFrame, side: str | None) -> tuple[str, Style]:
    """The side that was asked for, or else the first, with its style."""
    styles = styles_of(sides(trials), None, trials)
    require(side := side or next(iter(styles), HUMANS), list(styles), "side")
    return side, styles[side]


def on_ladder(fitted: Sequence[Curve], condition: str | None) -> list[Curve]:
    """The curves of the ladder that was asked for, or else of the first."""
    fitted = [curve for curve in fitted if curve.fit is not None]
    if not fitted:
        raise LogatomeError('There is no curve to plot: it needs a column "level" with two values.')
    ladders = list(dict.fromkeys(curve.condition for curve in fitted))
    require(condition := condition or ladders[0], ladders, "ladder")
    return [curve for curve in fitted if curve.condition == condition]
