"""The confusion matrices that a page has room for, the most telling first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from logatome.analysis.confusions import Confusions, confusions
from logatome.analysis.groups import SIDE
from logatome.report.material import PLACE, Material, Place, at

MOST_MATRICES = 72
MOST_CELLS = 100_000
MOST_PHONES = 400
"""A matrix with more rows than this is not made."""

_TELLING_ACCURACY = 0.65


@dataclass(frozen=True)
class View:
    """Each listener's matrix of one pool of closed sets, in one condition at one level."""

    label: str
    """Empty where the report has no other."""
    matrices: Mapping[str, Confusions]
    place: Place | None = None

    def named(self, name: str) -> str:
        """A file name for something of this view."""
        return f"{name}-{self.label}" if self.label else name

    def trials(self, *sides: str) -> pl.DataFrame:
        """The trials behind these listeners' matrices."""
        sources = (self.matrices[side].source for side in sides)
        return pl.concat(source.sample.rows for source in sources if source)

    @property
    def aside(self) -> str:
        """The label as it follows the subject of a caption."""
        return f" ({self.label})" if self.label else ""


def telling_views(material: Material) -> tuple[list[View], int]:
    """As many views as the limits allow, and how many are left out.

    The main place comes first, then one level of each condition that has errors enough to learn
    from, then the other levels.
    """
    trials = material.core
    sizes = (
        trials.lazy()
        .group_by(*PLACE, material.pool)
        .agg(sides=SIDE.n_unique(), phones=pl.col("target").n_unique())
        .sort("pool")
        .collect()
    )
    several_pools = sizes["pool"].n_unique() > 1
    rank = {place: n for n, place in enumerate(_ranked_places(material))}
    views: list[View] = []
    matrices = cells = 0
    for condition, level, pool, sides, phones in sorted(sizes.rows(), key=lambda r: rank[r[:2]]):
        matrices, cells = matrices + sides, cells + sides * phones**2
        if views and (matrices > MOST_MATRICES or cells > MOST_CELLS):
            break
        if phones <= MOST_PHONES:
            place = condition, level
            rows = trials.filter(at(place)).filter(material.pool == pool)
            names = [material.place(place)] * (len(material.places) > 1) + [pool] * several_pools
            views.append(View(", ".join(names), matrices_of(material, rows), place))
    return views, sizes.height - len(views)


def matrices_of(material: Material, rows: pl.DataFrame) -> dict[str, Confusions]:
    """Each listener's matrix of trials that lie in one pool."""
    parts = rows.with_columns(SIDE, set=pl.lit("")).partition_by("side", as_dict=True)
    return {
        side: confusions(parts[side,], order=material.phone_order)
        for side in material.looks
        if (side,) in parts
    }


def within(views: Sequence[View], *, matrices: int) -> list[View]:
    """The first views, with at most so many matrices unless they are all of the first place."""
    kept: list[View] = []
    for view in views:
        matrices -= len(view.matrices)
        if matrices < 0 and kept and (view.place != kept[0].place or len(kept) > 1):
            break
        kept.append(view)
    return kept


def in_page_order(material: Material, views: Sequence[View]) -> list[View]:
    """The main place first, and the rest as in the study."""
    order = {place: n for n, place in enumerate(material.places)} | {material.main_place: -1}
    return sorted(views, key=lambda view: order[view.place] if view.place else 0)


def _ranked_places(material: Material) -> list[Place]:
    distance = (pl.mean("accuracy") - _TELLING_ACCURACY).abs()
    places = material.summary.group_by(PLACE, maintain_order=True).agg(distance=distance)
    turn = pl.col("distance").rank("ordinal").over("condition")
    ranked = places.sort(~at(material.main_place), turn, maintain_order=True)
    return ranked.select(PLACE).rows()
