"""Rating the difficulty of two corpora on one scale, as Cox proposes."""

from typing import Any

import polars as pl

from logatome import cores, progress
from logatome.analysis.curves.calibration import CorpusRating, rate_corpora
from logatome.errors import LogatomeError
from logatome.importers.standalone import read_results
from logatome.trials import HUMANS


def rate(
    first: Any, second: Any, *, listener: str = HUMANS, jobs: int | None = None
) -> list[CorpusRating]:
    """Compare two trial tables on each ladder that has the same name in both.

    Parameters
    ----------
    first, second
        The trials of two studies, such as their `trials.csv`.
    listener
        Whose curves are compared: all people pooled, or the machine of this name.
    jobs
        The most cores to use.

    Returns
    -------
    list of CorpusRating
        For each ladder, how far apart the two corpora lie, in the unit of its levels.

    Examples
    --------
    >>> import logatome
    >>> import polars as pl
    >>> def corpus(shift):
    ...     rows = [
    ...         (word, response, "noise", level + shift, count)
    ...         for level, right in [(-12, 55), (-6, 70), (0, 88), (6, 97)]
    ...         for word, other in ["ab", "ba"]
    ...         for response, count in [(word, right), (other, 100 - right)]
    ...     ]
    ...     names = ["word", "response", "condition", "level", "count"]
    ...     return pl.DataFrame(rows, schema=names, orient="row")
    >>> len(logatome.rate(corpus(0), corpus(3)))
    1
    """
    with cores.limit(jobs):
        return rate_corpora(_trials(first, "first"), _trials(second, "second"), listener=listener)


def _trials(source: Any, which: str) -> pl.DataFrame:
    """The trials of the first or the second table. The user is told what was left out of it."""
    if (read := read_results(source)).trials is None:
        raise LogatomeError("A rating needs trials with levels, but was given a confusion matrix.")
    for note in read.notes:
        progress.tell(f"About the {which} table: {note}")
    return read.trials
