"""Correction for making many comparisons."""

import polars as pl


def with_holm(table: pl.DataFrame, column: str = "p") -> pl.DataFrame:
    """Add `p_holm`: Holm's adjustment of a column of p-values, all rows being one family."""
    p = pl.col(column)
    stepped = (p * (p.count() - pl.int_range(pl.len()))).cum_max().clip(upper_bound=1)
    ranked = table.with_row_index("_row").sort(column, nulls_last=True)
    return ranked.with_columns(p_holm=stepped).sort("_row").drop("_row")
