"""The table behind summary.csv."""

import polars as pl

from logatome.analysis.accuracy import accuracy


def summarise(trials: pl.DataFrame) -> pl.DataFrame:
    """The accuracy of each machine, and of all people pooled, in each condition at each level."""
    return accuracy(trials, ("condition", "level")).rename({"side": "listener"})
