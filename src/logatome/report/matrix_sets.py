"""Choosing the confusion matrices that the page has room for, the most informative first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from logatome.analysis.confusions import Confusions, confusions
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.near import near_threshold
from logatome.analysis.groups import CORE, SIDE
from logatome.report.data import INFORMATIVE_ACCURACY, PLACE, Place, ReportData, at
from logatome.report.wording import exact, fixed

MAX_MATRICES = 72
MAX_CELLS = 100_000
MAX_PHONES = 400
"""A matrix with more rows than this is not made."""


@dataclass(frozen=True)
class MatrixSet:
    """Each listener's matrix of one pool of closed sets, at one level or near the threshold."""

    label: str
    """Empty where the report has no other."""
    matrices: Mapping[str, Confusions]
    place: Place | None = None
    """None where the listeners' levels differ."""
    levels: str = ""
    """For adaptive tracks, a sentence that says over which levels the matrices are."""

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

    Conditions with tracks come first, near their thresholds. Then come the main condition and
    level, one level of each condition that has errors enough to learn from, and the other levels.
    """
    near = {name: _near_thresholds(data, name) for name in data.unlisted}
    wanted: list[tuple[Place | str, pl.DataFrame]] = list(near.items())
    parts = data.core.partition_by(PLACE, as_dict=True)
    wanted += [(place, parts[place]) for place in _ranked_places(data)]
    several_pools = data.all_trials.select(data.pool.n_unique()).item() > 1
    views: list[MatrixSet] = []
    matrices = cells = possible = 0
    for where, heard in wanted:
        trials = heard.filter(~SIDE.is_in(data.without_responses))
        sizes = trials.group_by(data.pool).agg(SIDE.n_unique(), pl.col("target").n_unique())
        for pool, listeners, phones in sizes.sort("pool").rows():
            possible += 1
            matrices, cells = matrices + listeners, cells + listeners * phones**2
            if phones > MAX_PHONES or (views and (matrices > MAX_MATRICES or cells > MAX_CELLS)):
                continue
            rows = trials.filter(data.pool == pool)
            if isinstance(where, str):
                names = ([where] if len(data.conditions) > 1 else []) + [
                    "near each listener's threshold" if _located(data, where) else "all levels"
                ]
                place, levels = None, _levels(data, where, rows)
            else:
                names, place, levels = ([data.place(where)] if len(wanted) > 1 else []), where, ""
            label = ", ".join(names + ([pool] if several_pools else []))
            views.append(MatrixSet(label, matrices_of(data, rows), place, levels))
    return views, possible - len(views)


def _located(data: ReportData, condition: str) -> list[Curve]:
    """The curves of a condition that have a threshold."""
    curves = data.curves.get(condition, {}).values()
    return [curve for curve in curves if curve.threshold.value is not None]


def _near_thresholds(data: ReportData, condition: str) -> pl.DataFrame:
    """Each side's trials near its own threshold in a condition. If no side has one, the trials at
    all levels."""
    trials = data.all_trials.select(CORE).filter(condition=condition)
    people = data.own_curves(condition)
    parts = [near_threshold(trials, curve, people) for curve in _located(data, condition)]
    return (
        pl.concat(parts).select(CORE)
        if parts
        else data.unlisted_trials.select(CORE).filter(condition=condition)
    )


def _levels(data: ReportData, condition: str, rows: pl.DataFrame) -> str:
    """A sentence for a caption that gives the range of levels of each side's trials."""
    clauses = []
    for side in data.styles:
        levels = rows.filter(SIDE.eq(side))["level"].drop_nulls().unique().sort()
        if len(levels):
            show = exact if (levels == levels.round(1)).all() else fixed
            span = " to ".join(dict.fromkeys(show(levels[end]) for end in (0, -1)))
            clauses.append(f"{span}{data.unit(condition)} for {data.mention(side)}")
    return f" The trials are at {'; '.join(clauses)}."


def matrices_of(data: ReportData, rows: pl.DataFrame) -> dict[str, Confusions]:
    """The confusion matrix of each side, from trials whose closed sets all belong to one pool."""
    parts = rows.with_columns(SIDE, set=pl.lit("")).partition_by("side", as_dict=True)
    return {
        side: confusions(parts[side,], order=data.phone_order)
        for side in data.styles
        if (side,) in parts
    }


def within(views: Sequence[MatrixSet], *, matrices: int) -> list[MatrixSet]:
    """As many of the sets `views`, from the first, as hold at most `matrices` matrices in all.

    The first set is always kept, and so is the second if it has the same condition and level.
    """
    kept: list[MatrixSet] = []
    for view in views:
        matrices -= len(view.matrices)
        if (
            matrices < 0
            and kept
            and (not view.place or view.place != kept[0].place or len(kept) > 1)
        ):
            break
        kept.append(view)
    return kept


def in_page_order(data: ReportData, views: Sequence[MatrixSet]) -> list[MatrixSet]:
    """Sort sets of matrices for the page: tracks, then the main condition and level, then the rest
    as in the study."""
    order = {place: n for n, place in enumerate(data.places)} | {data.main_place: -1}
    return sorted(views, key=lambda view: order[view.place] if view.place else -2)


def _ranked_places(data: ReportData) -> list[Place]:
    distance = (pl.mean("accuracy") - INFORMATIVE_ACCURACY).abs()
    places = data.summary.group_by(PLACE, maintain_order=True).agg(distance=distance)
    turn = pl.col("distance").rank("ordinal").over("condition")
    ranked = places.sort(~at(data.main_place), turn, maintain_order=True)
    return ranked.select(PLACE).rows()
