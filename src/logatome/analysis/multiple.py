"""Correction for making many comparisons."""

import polars as pl

from logatome.analysis.groups import Frame, column_names
from logatome.trials import as_polars


def with_holm(table: Frame, column: str = "p") -> pl.DataFrame:
    """Correct a column of p-values for multiple comparisons by Holm's (1979) method.

    Parameters
    ----------
    table
        A Polars or pandas frame. All its rows are one family of tests.
    column
        The name of the column of p-values.

    Returns
    -------
    polars.DataFrame
        The table with the added column `p_holm`.

    Examples
    --------
    >>> import polars as pl
    >>> logatome.with_holm(pl.DataFrame({"p": [0.01, 0.04]}))["p_holm"].to_list()
    [0.02, 0.04]
    """
    table = as_polars(table)
    return table.with_columns(p_holm=holm(pl.col(column_names(table, column)[0])))


def holm(p: pl.Expr) -> pl.Expr:
    """Holm's correction of a family of p-values. A missing one stays so, and does not count."""
    rising = p.arg_sort(nulls_last=True)
    stepped = p.gather(rising) * (p.count() - pl.int_range(pl.len()))
    return stepped.cum_max().clip(upper_bound=1).gather(rising.arg_sort())
