"""What `analyze` returns: tables for a notebook, and plain objects for JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from logatome.analysis.confusions import Confusions
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.fitting import Cost
from logatome.analysis.curves.gaps import Gap
from logatome.analysis.estimate import Estimate, Undefined
from logatome.analysis.features import feature_matrices
from logatome.analysis.groups import sides
from logatome.analysis.information import information
from logatome.analysis.sinfa import sinfa
from logatome.analysis.tracks import NO_ACCURACY
from logatome.corpus.words import REJECTION
from logatome.report.wording import estimate_table
from logatome.trials import decoded


@dataclass(frozen=True, eq=False)
class Group:
    """The results of one group of trials, or of a confusion matrix."""

    key: Mapping[str, Any]
    """The value that its trials have in each column by which they were grouped."""
    confusions: Confusions
    features: pl.DataFrame | None = field(repr=False)
    curves: Sequence[Curve] = ()
    gaps: Sequence[Gap] = ()
    """On each ladder, the distance from the first listener's curve to this group's."""
    costs: Sequence[Cost] = ()
    """On each ladder, how much easier a level this group needs than the other groups together."""
    levels: tuple[float, float] | None = None
    """The lowest and highest of the levels over which its confusions are pooled."""
    tracked: bool = False
    """Whether any of its trials are of adaptive tracks."""
    predicted: bool = False
    """Whether its trials are a predictor's, whose `gaps` are the errors of a prediction."""
    benefits: Callable[[], pl.DataFrame] = field(default=pl.DataFrame, repr=False)
    """Gives its rows of `contrasts`: how much easier than the baseline its conditions are."""

    @cached_property
    def accuracy(self) -> dict[str, Any]:
        """The numbers of trials, right answers and rejections, and the accuracy with its interval.

        A matrix in per cent has no such numbers. Adaptive tracks have no accuracy, and `undefined`
        says why.
        """
        matrix, rate = self.confusions, self.confusions.accuracy()
        has_counts = matrix.trials is not None
        rejected = matrix.cells[:, -1].sum() if matrix.responses[-1] == REJECTION else 0
        found = {
            "trials": matrix.trials,
            "correct": round(matrix.cells.trace()) if has_counts else None,
            "rejected": round(rejected) if has_counts else None,
            "accuracy": rate.value,
            "ci_low": rate.ci_low,
            "ci_high": rate.ci_high,
        }
        if self.tracked:
            return (
                found
                | dict.fromkeys(["accuracy", "ci_low", "ci_high"])
                | {"undefined": NO_ACCURACY}
            )
        return found

    @cached_property
    def information(self) -> pl.DataFrame:
        """Transmitted information in bits: a row `total`, and one for each phonetic feature."""
        return information(self.confusions, self.features)

    @cached_property
    def feature_matrices(self) -> dict[str, Confusions]:
        """A confusion matrix for each phonetic feature that is known for the words."""
        found = feature_matrices(self.confusions, self.features)
        return {} if isinstance(found, Undefined) else found

    def curve_rows(self) -> list[dict[str, Any]]:
        """For each psychometric curve: its condition, trials, threshold, slope and ceiling."""
        names = "condition", "trials", "chance", "criterion", "threshold", "slope", "ceiling"
        costs = {each.curve.condition: {"cost": each.cost} for each in self.costs}
        return [
            {name: getattr(curve, name) for name in names}
            | (
                {"listeners": len(curve.people), "listener_sd": curve.listener_sd}
                if curve.people
                else {}
            )
            | costs.get(curve.condition, {})
            for curve in self.curves
        ]

    def gap_rows(self) -> list[dict[str, Any]]:
        """For each gap: the two listeners, and the distance between their curves."""
        names = "condition", "first", "second", "at_threshold", "epsi"
        return [{name: getattr(gap, name) for name in names} for gap in self.gaps]

    def to_json(self) -> dict[str, Any]:
        """The object that `logatome analyze --json` prints."""
        found = {
            "group": dict(self.key),
            **self.accuracy,
            "information": {
                row.pop("feature"): row for row in self.information.drop("trials").to_dicts()
            },
            "features": {
                name: {
                    "mean_of_rows": matrix.mean_of_rows().value,
                    "pooled": matrix.accuracy().value,
                    "shares": _shares(matrix),
                }
                for name, matrix in self.feature_matrices.items()
            },
        }
        if self.levels:
            found["levels"] = list(self.levels)
        if len(benefits := self.benefits()):
            found["benefits"] = benefits.to_dicts()
        has_information = self.information["transmitted_bits"][0] is not None
        if has_information and not isinstance(
            steps := sinfa(self.confusions, self.features), Undefined
        ):
            found["sinfa"] = steps.drop("trials").to_dicts()
        for name, rows in (("curves", self.curve_rows()), ("gaps", self.gap_rows())):
            if rows:
                found[name] = [
                    {k: _as_object(v) if isinstance(v, Estimate) else v for k, v in row.items()}
                    for row in rows
                ]
        return found


@dataclass(frozen=True, eq=False)
class Analysis:
    """Accuracy, information and curves, as frames with a row or more for each group."""

    groups: Sequence[Group]
    _trials: pl.DataFrame | None
    notes: Sequence[str]
    report: Path | None = None
    answer: Sequence[str] = ()
    """The paragraphs with which the report opens, if one was written."""
    _contrasts: Callable[[], pl.DataFrame] = pl.DataFrame

    @cached_property
    def trials(self) -> pl.DataFrame | None:
        """The trial table as it was read, for further analyses. None for a matrix in per cent."""
        return None if self._trials is None else decoded(self._trials)

    @property
    def sides(self) -> list[str]:
        """`humans` if people listened, and then the machines. Empty for a matrix in per cent."""
        return [] if self._trials is None else sides(self._trials)

    @cached_property
    def accuracy(self) -> pl.DataFrame:
        """Each group's `trials`, `correct`, `rejected`, and `accuracy` with its 95 % interval."""
        return self._by_group([pl.DataFrame([group.accuracy]) for group in self.groups])

    @cached_property
    def information(self) -> pl.DataFrame:
        """Transmitted information, plain and corrected, in total and by phonetic feature."""
        return self._by_group([group.information for group in self.groups])

    @cached_property
    def curves(self) -> pl.DataFrame:
        """Threshold, slope and ceiling, and each group's `cost` against the others."""
        return self._by_group([estimate_table(group.curve_rows()) for group in self.groups])

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """The distance between people's and machines' curves, in the unit of the levels."""
        return self._by_group([estimate_table(group.gap_rows()) for group in self.groups])

    @cached_property
    def contrasts(self) -> pl.DataFrame:
        """The benefit of each condition over the baseline, as `logatome.contrasts` gives it."""
        return self._contrasts()

    def to_json(self) -> list[dict[str, Any]]:
        """The list that `logatome analyze --json` prints."""
        return [group.to_json() for group in self.groups]

    def _by_group(self, tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
        keys = pl.DataFrame([dict(group.key) for group in self.groups], infer_schema_length=None)
        owners = [number for number, table in enumerate(tables) for _ in range(len(table))]
        if not owners:
            return pl.DataFrame()
        figures = pl.concat([table for table in tables if len(table)], how="diagonal_relaxed")
        named = (
            cells.gather(owners).alias(
                f"{cells.name}_group" if cells.name in figures else cells.name
            )
            for cells in keys
        )
        return pl.DataFrame([*named, *figures])

    def _shown(self) -> dict[str, pl.DataFrame]:
        tables = {
            "Accuracy": self.accuracy,
            "Information": self.information,
            "Curves": self.curves,
            "Gaps": self.gaps,
            "Benefits": self.contrasts,
        }
        return {
            title: pl.DataFrame(cells for cells in table if cells.count())
            for title, table in tables.items()
            if len(table)
        }

    def _remarks(self) -> list[str]:
        return [*self.notes, f"Report: {self.report}"] if self.report else list(self.notes)

    def __repr__(self) -> str:
        tables = (f"{title}\n{table}" for title, table in self._shown().items())
        return "\n".join([*tables, *self._remarks()])

    def _repr_html_(self) -> str:
        with pl.Config(
            float_precision=3,
            tbl_rows=30,
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
        ):
            tables = [
                f"<h4>{title}</h4>{table._repr_html_()}" for title, table in self._shown().items()
            ]
        return "".join([*tables, *(f"<p>{escape(text)}</p>" for text in self._remarks())])


def _as_object(figure: Estimate) -> dict[str, Any]:
    """A figure that was read off a curve, under the names that it has in JSON."""
    return {
        "value": figure.value,
        "low": figure.ci_low,
        "high": figure.ci_high,
        "above": figure.above,
        "below": figure.below,
        "note": figure.reason,
    }


def _shares(matrix: Confusions) -> dict[str, dict[str, float]]:
    return {
        spoken: dict(zip(matrix.responses, shares, strict=True))
        for spoken, shares in zip(matrix.spoken, matrix.shares.tolist(), strict=True)
    }
