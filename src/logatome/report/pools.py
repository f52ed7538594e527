"""Names for the groups of closed sets that may share a confusion matrix."""

from collections import Counter

import polars as pl

from logatome.analysis.confusions import target_pools
from logatome.analysis.phonetics import phone_features
from logatome.errors import some_of

_KINDS = {"consonants": "manner", "vowels": "height"}


def pool_names(trials: pl.DataFrame) -> dict[str, str]:
    """For each closed set: "consonants" or "vowels" where that says which, or else the sets."""
    words = trials.select("set", "alternatives", "word", "response", "target", "response_target")
    pools = target_pools(words.unique(maintain_order=True))
    kinds = {sets: _kind(rows["target"].unique()) for sets, rows in pools.items()}
    repeats = Counter(kinds.values())
    return {
        name: kind if kind and repeats[kind] == 1 else some_of(sets, most=3)
        for sets, kind in kinds.items()
        for name in sets
    }


def _kind(targets: pl.Series) -> str | None:
    features = [phone_features(target) for target in targets]
    return next((k for k, mark in _KINDS.items() if all(mark in one for one in features)), None)
