"""The trials or the confusion matrix that was read without a study, and its columns' names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.tables.read import find_column


@dataclass(frozen=True)
class Results:
    """What was read from a file, a folder or a frame of results: either `trials` or `matrix`."""

    trials: pl.DataFrame | None = None
    """A whole trial table."""
    matrix: pl.DataFrame | None = None
    """The first column names the spoken word. The others are the spoken words in the same order,
    then other responses, then the rejection `*`."""
    per_cent: bool = False
    """Whether the matrix is in per cent, and not in counts."""
    notes: Sequence[str] = ()
    """What was left out and why, and warnings."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """The file's own name for each attribute."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The file's own name for each column of the trial table that it has."""

    def spoken(self) -> list[str]:
        """The phones or words that were to be recognised."""
        if self.trials is not None:
            return self.trials["target"].unique().to_list()
        return [] if self.matrix is None else self.matrix.to_series().to_list()

    def column(self, name: str) -> str:
        """The column of `trials` that a user means, by our name for it or by the file's."""
        if self.trials is None:
            raise LogatomeError(f'A confusion matrix has no column "{name}" to go by.')
        columns = self.trials.columns
        ours = {
            theirs: n for n, theirs in {**self.attributes, **self.roles}.items() if n in columns
        }
        ours |= {column: column for column in columns}
        ours |= {n: f"{n}_text" for n in columns if f"{n}_text" in columns and n not in self.roles}
        if (found := find_column(ours, name)) is None:
            known = [name for name, column in ours.items() if self.trials[column].count()]
            hint = did_you_mean(name, known) or f" There are {some_of(known, most=30)}."
            raise LogatomeError(f'There is no column "{name}".{hint}')
        return ours[found]
