"""Choosing the confusion matrices that the page has room for, the most informative first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from logatome.analysis.confusions import Confusions, confusions
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.near import near_threshold
from logatome.analysis.groups import CORE, SIDE
from logatome.report.data import Place, ReportData, at
from logatome.report.wording import exact, fixed
from logatome.trials import CODED

MAX_MATRICES = 72
MAX_CELLS = 100_000
MAX_PHONES = 400
"""A matrix with more rows than this is not made."""
_USUAL_MATRICES = 12
"""How many a report has, unless it is a full one."""
_INFORMATIVE_ACCURACY = 0.65
"""Here there are errors enough to learn from, and they are not yet guesses."""


@dataclass(frozen=True)
class MatrixSet:
    """Each listener's matrix of one pool of closed sets, at one level or near the threshold."""

    label: str
    """Empty where the report has no other."""
    matrices: Mapping[str, Confusions]
    place: Place | None = None
    """None where the listeners' levels differ."""
    levels: str = ""
    """Near the threshold, a sentence that says over which levels the matrices are."""
    condition: str = ""
    pool: str = ""

    def named(self, name: str) -> str:
        """`name` followed by this set's label, for the file of one of its figures or tables."""
        return f"{name}-{self.label}" if self.label else name

    def trials(self, *sides: str) -> pl.DataFrame:
        """The trials behind these listeners' matrices."""
        sources = (self.matrices[side].source for side in sides)
        return pl.concat(source.sample.rows for source in sources if source)

    @property
    def aside(self) -> str:
        """The label in brackets, to follow the subject of a caption. Empty if there is no label."""
        return f" ({self.label})" if self.label else ""


def choose_matrix_sets(data: ReportData) -> tuple[list[MatrixSet], int]:
    """As many sets of confusion matrices as the page has room for, and how many are left out.

    Each condition has one set for each pool, the main condition first. On a ladder it is of each
    side's trials near its own threshold, where there are errors. A full report also has each level.
    """
    full = data.context.full_report
    pooled = [
        name for name in data.ranked_conditions if name in data.curves or name in data.unlisted
    ]
    places = [place for place in data.places if full or place[0] not in pooled]
    wanted: list[Place | str] = [*pooled, *places]
    wanted.sort(key=lambda where: _rank(data, where, pooled))
    most = MAX_MATRICES if full else _USUAL_MATRICES
    several_pools = data.all_trials.select(data.pool.n_unique()).item() > 1
    views: list[MatrixSet] = []
    matrices = cells = possible = 0
    for where in wanted:
        if views and matrices > most:
            possible += 1
            continue
        heard = (
            _near_thresholds(data, where) if isinstance(where, str) else data.core.filter(at(where))
        )
        trials = heard.filter(~SIDE.is_in(data.without_responses))
        sizes = trials.group_by(data.pool).agg(SIDE.n_unique(), pl.col("target").n_unique())
        for pool, listeners, phones in sizes.sort("pool").rows():
            possible += 1
            matrices, cells = matrices + listeners, cells + listeners * phones**2
            is_full = matrices > (MAX_MATRICES if where == wanted[0] else most) or cells > MAX_CELLS
            if phones > MAX_PHONES or (views and is_full):
                continue
            rows = trials.filter(data.pool == pool)
            if isinstance(where, str):
                names = ([where] if len(data.conditions) > 1 else []) + [
                    "near the threshold"
                    if _threshold_curves(data, where)
                    else "where there are errors"
                ]
                place, levels = None, _levels(data, where, rows)
            else:
                names, place, levels = ([data.place(where)] if len(wanted) > 1 else []), where, ""
            label = ", ".join(names + ([pool] if several_pools else []))
            condition = where if isinstance(where, str) else where[0]
            views.append(MatrixSet(label, matrices_of(data, rows), place, levels, condition, pool))
    return views, possible - len(views) + len(data.places) - len(places)


def _rank(data: ReportData, where: Place | str, pooled: Sequence[str]) -> tuple[bool, int]:
    """Whole conditions come by their weight, and then the single levels of ladders."""
    if isinstance(where, str):
        return False, data.ranked_conditions.index(where)
    return where[0] in pooled, data.ranked_conditions.index(where[0])


def _threshold_curves(data: ReportData, condition: str) -> list[Curve]:
    """The curves of a condition that have a threshold."""
    curves = data.curves.get(condition, {}).values()
    return [curve for curve in curves if curve.threshold.value is not None]


def _near_thresholds(data: ReportData, condition: str) -> pl.DataFrame:
    """Each side's trials near its own threshold in a condition. A side that has none gives the
    level whose accuracy is nearest `_INFORMATIVE_ACCURACY`, or on tracks all its trials."""
    trials = data.all_trials.select(CORE).filter(condition=condition)
    people, with_threshold = data.own_curves(condition), _threshold_curves(data, condition)
    parts = [near_threshold(trials, curve, people).select(CORE) for curve in with_threshold]
    for side in data.styles:
        if all(curve.listener != side for curve in with_threshold):
            scores = data.summary.filter(side=side, condition=condition)
            distance = (pl.col("accuracy") - _INFORMATIVE_ACCURACY).abs()
            nearest = scores.sort(distance, maintain_order=True)["level"].head(1)
            at_level = pl.col("level").eq_missing(nearest[0]) if len(nearest) else pl.lit(True)
            parts.append(trials.filter(SIDE.eq(side), at_level))
    return pl.concat(parts)


def _levels(data: ReportData, condition: str, rows: pl.DataFrame) -> str:
    """A sentence for a caption that gives the range of levels of each side's trials."""
    clauses = []
    for side in data.styles:
        levels = rows.filter(SIDE.eq(side))["level"].drop_nulls().unique().sort()
        if len(levels):
            show = exact if (levels == levels.round(1)).all() else fixed
            span = " to ".join(dict.fromkeys(show(levels[end]) for end in (0, -1)))
            clauses.append(f"{span}{data.unit(condition)} for {data.mention(side)}")
    return f" The trials are at {'; '.join(clauses)}." if clauses else ""


def matrices_of(data: ReportData, rows: pl.DataFrame) -> dict[str, Confusions]:
    """The confusion matrix of each side, from trials whose closed sets all belong to one pool."""
    parts = rows.with_columns(SIDE, set=pl.lit("", CODED)).partition_by("side", as_dict=True)
    return {
        side: confusions(parts[side,], order=data.phone_order)
        for side in data.styles
        if (side,) in parts
    }


def first_sets(views: Sequence[MatrixSet], *, matrices: int) -> list[MatrixSet]:
    """As many of the sets `views`, from the first, as hold at most `matrices` matrices in all.

    The first set is always kept, and so is the second if it has the same condition and level.
    """
    kept: list[MatrixSet] = []
    for view in views:
        matrices -= len(view.matrices)
        is_twin = len(kept) == 1 and (view.condition, view.place) == (
            kept[0].condition,
            kept[0].place,
        )
        if matrices < 0 and kept and not is_twin:
            break
        kept.append(view)
    return kept
