"""Folds within the training talkers, on which a machine may choose its own settings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def inner_folds(talkers: Sequence[str], *, most: int) -> list[NDArray[np.bool_]]:
    """For each fold, which examples are held out. One talker gives no folds."""
    names, number = np.unique(talkers, return_inverse=True)
    folds = min(most, len(names))
    return [number % folds == fold for fold in range(folds)] if folds > 1 else []
