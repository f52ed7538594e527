"""Integer codes for names and for groups of rows. NumPy adds up amounts by them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logatome.trials import CODED

Codes = NDArray[np.integer]

NOBODY = -1
"""The code of a listener, talker or recording that is not named."""

_SLOTS_PER_ROW = 8
"""Codes are looked up in a table as long as it has at most so many slots for each row. Sparser ones
are sorted."""

_FEW_NUMBERS, _MANY_ROWS = 12, 10_000
"""To compare many rows with each of a few levels is quicker than to search for each row's level."""


def encode(column: pl.Series) -> tuple[Codes, pl.Series]:
    """Number the names in a column as they first appear, with `NOBODY` for a missing one. Returns
    the code of each row, and the names as text."""
    column = column if column.dtype == CODED else column.cast(pl.String).cast(CODED)
    names = column.unique(maintain_order=True).drop_nulls()
    ids = names.to_physical().to_numpy()
    missing = int(ids.max(initial=0)) + 1
    code_of = np.full(missing + 1, NOBODY, np.int32)
    code_of[ids] = np.arange(len(ids))
    codes = pl.Series(code_of).gather(column.to_physical().fill_null(missing))
    return codes.to_numpy(), names.cast(pl.String)


def number(rows: pl.DataFrame, by: Sequence[str | pl.Expr]) -> tuple[Codes, Codes]:
    """Number the groups of rows that are equal in `by`, in the order in which they first appear.

    Returns the group of each row, and the index of the first row of each group.
    """
    if not by or rows.is_empty():
        return np.zeros(len(rows), np.intp), np.zeros(min(len(rows), 1), np.intp)
    return in_order_of_rows(*combined(*codes_of(rows, by)))


def in_order_of_rows(group: Codes, first: Codes) -> tuple[Codes, Codes]:
    """The result of `combined`, numbered anew in the order in which the groups first appear."""
    if (np.diff(first) > 0).all():
        return group, first
    order = np.argsort(first)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return place[group], first[order]


def codes_of(rows: pl.DataFrame, by: Sequence[str | pl.Expr]) -> list[Codes]:
    """For each column or expression in `by`, codes that are equal where its values are. Those of
    numbers rise with them. The order of those of names may differ from one run to the next."""
    columns = rows.select(
        (pl.col(key) if isinstance(key, str) else key).alias(str(i)) for i, key in enumerate(by)
    )
    return [_codes(column) for column in columns]


def _codes(column: pl.Series) -> Codes:
    if column.dtype == CODED and not column.has_nulls():
        return column.to_physical().to_numpy()
    if column.null_count() == len(column):
        return np.zeros(len(column), np.int8)
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int8).fill_null(NOBODY).to_numpy()
    if column.dtype.is_numeric():
        numbers = column.to_numpy()
        return ranks(numbers, np.unique(numbers))
    return encode(column)[0]


def ranks(numbers: np.ndarray, distinct: np.ndarray) -> Codes:
    """The place of each number among the `distinct` ones, which are sorted, with any NaN last."""
    if len(distinct) > _FEW_NUMBERS or len(numbers) < _MANY_ROWS:
        return np.searchsorted(distinct, numbers)
    place = np.full(len(numbers), len(distinct) - 1, np.int8)
    for edge in distinct[:-1]:
        place -= numbers <= edge
    return place


def combined(*codes: np.ndarray) -> tuple[Codes, Codes]:
    """Number the combinations of integer codes, which are -1 or more, in their sorted order.
    Returns the number of each row, and the first row of each number."""
    joint = joint_code(*codes)
    length, size = len(joint), int(joint.max(initial=-1)) + 1
    if size < 2:
        return joint, np.zeros(size, np.intp)
    first = np.full(size, length, np.int32)
    np.minimum.at(first, joint, np.arange(length, dtype=np.int32))
    occurs = first < length
    joint = joint if occurs.all() else (np.cumsum(occurs) - 1)[joint]
    return joint, first[occurs].astype(np.intp)


def joint_code(*codes: np.ndarray) -> Codes:
    """One code for each combination of integer codes. It is quicker than `combined`, but some
    numbers below the greatest may have no row."""
    length = len(codes[0])
    joint: Codes = np.zeros(length, np.intp)
    size = 1
    for code in codes if length else ():
        least = int(code.min())
        if (width := int(code.max()) - least + 1) == 1:
            continue
        if size == 1:
            joint = np.subtract(code, least, dtype=np.intp)
        else:
            if size * width > _SLOTS_PER_ROW * length:
                joint, size = _without_gaps(joint, size)
            joint *= width
            joint += code
            if least:
                joint -= least
        size *= width
    return joint if size <= length else _without_gaps(joint, size)[0]


def _without_gaps(codes: Codes, size: int) -> tuple[Codes, int]:
    """Codes from 0 to under `size`, numbered from 0 in the same order, and how many there are."""
    if size > _SLOTS_PER_ROW * len(codes):
        found, codes = np.unique(codes, return_inverse=True)
        return codes, len(found)
    found = present(codes)
    if len(found) == size:
        return codes, size
    numbers = np.empty(size, np.intp)
    numbers[found] = np.arange(len(found))
    return numbers[codes], len(found)


def present(codes: Codes) -> Codes:
    """The codes that occur, in rising order and without `NOBODY`."""
    seen = np.zeros(codes.max(initial=0) + 2, bool)
    seen[codes] = True
    return np.flatnonzero(seen[:NOBODY])
