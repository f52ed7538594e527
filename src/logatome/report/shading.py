"""How a matrix is shaded and named, alike on the page and in its SVG file."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from logatome.analysis.confusions import Confusions
from logatome.report.blocks import ShadedMatrix
from logatome.report.drawing.chart import INK, PAPER
from logatome.report.wording import per_cent

_PALE, _DEEP = (236, 244, 252), (8, 69, 148)


class Shade(NamedTuple):
    """A cell of a confusion matrix that is not empty."""

    text: str
    depth: float
    """Of its colour, from 0 to 1."""
    counts: str

    @property
    def is_deep(self) -> bool:
        """Whether its text must be white to be legible."""
        return self.depth > 0.65

    @property
    def ink(self) -> str:
        """The colour of its text on paper."""
        return PAPER if self.is_deep else INK


def fill(depth: float) -> str:
    """The colour on paper of a cell of this depth. report.css mixes the same."""
    return "#" + bytes(round(a + (b - a) * depth) for a, b in zip(_PALE, _DEEP, strict=True)).hex()


def shaded(matrix: ShadedMatrix) -> Iterator[tuple[str, list[Shade | None]]]:
    """Each row's name and shaded cells. Darkness follows the square root of the share, so that rare
    errors show."""
    for row, (spoken, shares) in enumerate(zip(matrix.spoken, matrix.shares, strict=True)):
        counts = matrix.counts[row] if matrix.counts else None
        total = sum(counts or ())
        yield (
            spoken,
            [
                Shade(
                    _per_cent(share),
                    round(math.sqrt(min(share, 1)), 2),
                    f"{counts[column]:,} of {total:,} trials" if counts else "",
                )
                if share
                else None
                for column, share in enumerate(shares)
            ],
        )


def _per_cent(share: float) -> str:
    return "100" if share >= 0.9995 else "<0.1" if share < 0.0005 else f"{100 * share:.1f}"


def upright(matrix: ShadedMatrix) -> bool:
    """Whether the column headings are so long that they are turned to read upwards."""
    return max(map(len, matrix.responses)) > (4 if len(matrix.responses) > 6 else 12)


def heading_letters(matrix: ShadedMatrix) -> int:
    """The length of the longest column heading if the headings are horizontal, or else 0."""
    return 0 if upright(matrix) else max(map(len, matrix.responses))


def to_shade(title: str, matrix: Confusions, show: Callable[[str], str] = str) -> ShadedMatrix:
    """A matrix as the page draws it, with `show` naming its rows and columns."""
    as_printed = matrix.trials is None and np.allclose(matrix.cells.sum(axis=1), 100, atol=1)
    trials = "" if matrix.trials is None else f" of {matrix.trials:,}"
    return ShadedMatrix(
        title,
        f"{per_cent(matrix.cells.trace() / matrix.cells.sum())}{trials} right",
        [show(name) for name in matrix.spoken],
        [show(name) for name in matrix.responses],
        (matrix.cells / 100 if as_printed else matrix.shares).tolist(),
        None if matrix.trials is None else np.rint(matrix.cells).astype(int).tolist(),
    )
