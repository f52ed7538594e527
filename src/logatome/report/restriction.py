"""An analysis of chosen phones alone, and the words that own up to it."""

from collections.abc import Sequence

import polars as pl

from logatome.analysis.confusions import Confusions, restrict, restrict_matrix
from logatome.errors import LogatomeError, some_of
from logatome.report.wording import counted


def restricted_trials(
    trials: pl.DataFrame, phones: Sequence[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """The trials that are left, and a note on the others. Without `phones`, all and no note."""
    if phones is None:
        return trials, []
    left = restrict(trials, phones)
    lost = (
        f"{counted(left.other_stimuli, 'trial')} of other phones, and "
        f"{counted(left.other_responses, 'response')} with another phone"
    )
    if left.trials.is_empty():
        raise LogatomeError(f"No trial is left of the phones {some_of(phones)}, after {lost}.")
    return left.trials, _note(phones, lost)


def restricted_matrix(
    matrix: Confusions, phones: Sequence[str] | None
) -> tuple[Confusions, list[str]]:
    """The same for a lone matrix."""
    if phones is None:
        return matrix, []
    left, lost = restrict_matrix(matrix, phones)
    amount = counted(int(lost), "response") if matrix.trials else f"{lost:.1f} % of the responses"
    return left, _note(phones, f"the other rows, and {amount} with another phone")


def _note(phones: Sequence[str], lost: str) -> list[str]:
    return [
        f"The analysis is restricted to {some_of(phones, most=40)}. That leaves out {lost}. Such "
        "responses are errors, so accuracy is higher without them."
    ]
