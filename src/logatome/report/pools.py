"""The closed sets that may share a confusion matrix, and the order of their phones."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from logatome.analysis.confusions import target_pools
from logatome.analysis.phonetics import phone_features
from logatome.errors import some_of

SEMI_OPEN = "all words"

_KINDS = {"consonants": "manner", "vowels": "height"}
_MANNERS = ("stop", "affricate", "fricative", "nasal")
_PLACES = ("anterior", "medial", "posterior")


def pool_of(trials: pl.DataFrame) -> pl.Expr:
    """The `pool` of each of these trials: "consonants" or "vowels" where that says which closed
    sets it has, or else their names. A choice wider than a word's set, as in the semi-open test, is
    a pool of its own."""
    words = trials.select("set", "alternatives", "word", "response", "target", "response_target")
    words = words.unique(maintain_order=True)
    sizes = dict(words.group_by("set").agg(pl.min("alternatives")).iter_rows())
    is_wider = pl.col("alternatives") > pl.col("set").replace_strict(sizes, return_dtype=pl.Int64)
    pools = target_pools(words.filter(~is_wider))
    kinds = {sets: _kind(rows["target"].unique()) for sets, rows in pools.items()}
    repeats = Counter(kinds.values())
    names = {
        name: kind if kind and repeats[kind] == 1 else some_of(sets, most=3)
        for sets, kind in kinds.items()
        for name in sets
    }
    return (
        pl.when(is_wider)
        .then(pl.lit(SEMI_OPEN))
        .otherwise(pl.col("set").replace(names))
        .alias("pool")
    )


def _kind(targets: pl.Series) -> str | None:
    features = [phone_features(target) for target in targets]
    return next((k for k, mark in _KINDS.items() if all(mark in one for one in features)), None)


def phonetic_order(targets: Iterable[str]) -> list[str]:
    """The consonants, like with like as in p t k b d g. Nothing unless all targets are IPA."""
    features = {target: phone_features(target) for target in targets}
    if not all(features.values()):
        return []

    def key(target: str) -> tuple[int, bool, int, str]:
        one = features[target]
        manner, place = (
            order.index(one[name]) if one.get(name) in order else len(order)
            for name, order in (("manner", _MANNERS), ("place", _PLACES))
        )
        return manner, one.get("voicing") == "voiced", place, target

    return sorted((target for target, one in features.items() if "manner" in one), key=key)
