"""Which trials share a confusion matrix: closed sets with the same targets, or chosen phones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from logatome.analysis.confusions import (
    Confusions,
    RowNames,
    as_confusions,
    confusions,
    matrix_confusions,
    set_targets,
)
from logatome.analysis.groups import Frame, trial_table
from logatome.analysis.phonetics import phone_features
from logatome.corpus.words import POSITION, REJECTION
from logatome.errors import LogatomeError, counted, did_you_mean, some_of
from logatome.tables.text import normal

SEMI_OPEN = "all words"

_KINDS = {"consonants": "manner", "vowels": "height"}
_MOST_RHYMES = 6
_MOST_POOLS = 6


def target_pools(trials: Frame) -> dict[tuple[str, ...], pl.DataFrame]:
    """Part trials into the groups of closed sets that have the same target phones.

    Only such sets may share a confusion matrix, so consonants stay apart from vowels.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.

    Returns
    -------
    dict
        The trials of each group, under a tuple of the names of its closed sets.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> len(logatome.target_pools(trials))
    1
    """
    trials = trial_table(trials)
    return {names: trials.filter(pl.col("set").is_in(names)) for names in pooled_sets(trials)}


def pooled_sets(trials: pl.DataFrame) -> dict[tuple[str, ...], set[str]]:
    """The names of the closed sets that may share a confusion matrix, with their targets."""
    pools: list[tuple[tuple[str, ...], set[str], int]] = []
    for name, targets, most in set_targets(trials):
        for place, (names, known, limit) in enumerate(pools):
            if known & targets and len(known | targets) <= min(limit, most):
                pools[place] = (*names, name), known | targets, min(limit, most)
                break
        else:
            pools.append(((name,), targets, most))
    return {names: targets for names, targets, _ in pools}


def pool_of(trials: pl.DataFrame) -> pl.Expr:
    """An expression that names, for each trial, the closed sets with which it may share a matrix.

    The name is "consonants" or "vowels" where that is unambiguous, or else lists the sets. Trials
    with a wider choice than their word's set, as in the semi-open test, are a pool of their own.
    The many small sets of a rhyme test are pooled whatever their targets, by `position` if known.
    """
    words, is_wider = _distinct_words(trials)
    kinds = {sets: _kind(targets) for sets, targets in pooled_sets(words).items()}
    repeats = Counter(kinds.values())
    names = {
        name: kind if kind and repeats[kind] == 1 else some_of(sets, most=3)
        for sets, kind in kinds.items()
        for name in sets
    }
    positions = _positions(words) if (rhymes := _are_rhymes(words)) else {}
    word_pairs = len(kinds) > 1 and not any(kinds.values()) and (words["alternatives"] == 2).all()
    if positions or word_pairs or (rhymes and len(kinds) > _MOST_POOLS):
        names = {
            name: f"{positions[name]} consonants" if name in positions else "closed sets pooled"
            for name in names
        }
    return (
        pl.when(is_wider)
        .then(pl.lit(SEMI_OPEN))
        .otherwise(pl.col("set").replace(names))
        .alias("pool")
    )


def is_rhyme_test(trials: pl.DataFrame) -> bool:
    """Whether the closed sets are small, and either have a `position` or three or more lists of
    targets, as in the Modified and the Diagnostic Rhyme Test."""
    return _are_rhymes(_distinct_words(trials)[0])


def _distinct_words(trials: pl.DataFrame) -> tuple[pl.DataFrame, pl.Expr]:
    """Each word that was heard within its closed set, and an expression that selects the trials
    with a wider choice."""
    words = trials.select("set", "alternatives", "word", "target", pl.col(f"^{POSITION}$"))
    words = words.lazy().unique(maintain_order=True).collect(engine="streaming")
    sizes = dict(words.group_by("set").agg(pl.min("alternatives")).iter_rows())
    is_wider = pl.col("alternatives") > pl.col("set").replace_strict(sizes, return_dtype=pl.Int64)
    return words.filter(~is_wider), is_wider


def _are_rhymes(words: pl.DataFrame) -> bool:
    if (words["alternatives"] > _MOST_RHYMES).any():
        return False
    return bool(_positions(words)) or len(pooled_sets(words)) >= 3


def _positions(words: pl.DataFrame) -> dict[str, str]:
    """The tested position, "initial" or "final", of each closed set whose words agree on it."""
    if POSITION not in words.columns:
        return {}
    alike = pl.col(POSITION).n_unique().over("set") == 1
    known = words.filter(alike, pl.col(POSITION).is_in(["initial", "final"]))
    return dict(known.select("set", POSITION).rows())


def _kind(targets: Iterable[str]) -> str | None:
    features = [phone_features(target) for target in targets]
    return next((k for k, mark in _KINDS.items() if all(mark in one for one in features)), None)


@dataclass(frozen=True, eq=False)
class Restriction:
    """The trials that are left when only some phones are analysed, and how many were dropped."""

    trials: pl.DataFrame
    other_stimuli: int
    """Trials dropped since another phone was spoken."""
    other_responses: int
    """Trials of the chosen phones dropped since another phone was answered."""


def _chosen(phones: Sequence[str], known: Iterable[str]) -> list[str]:
    names = list(known)
    keys = {normal(name) for name in names}
    for phone in phones:
        if normal(phone) not in keys:
            hint = did_you_mean(phone, names) or f" They are {some_of(sorted(names), most=30)}."
            raise LogatomeError(f'The phone "{phone}" is not one of the targets.{hint}')
    wanted = {normal(phone) for phone in phones}
    return [name for name in names if normal(name) in wanted]


def restrict(trials: Frame, phones: Sequence[str]) -> Restriction:
    """Keep the trials in which one of some phones was spoken, and one of them or none was answered.

    Dropping answers drops errors, so accuracy rises: report `other_responses` with it.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    phones
        The target phones to keep.

    Returns
    -------
    Restriction
        The `trials` that are left, and the numbers dropped because another phone was spoken
        (`other_stimuli`) or answered (`other_responses`).

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> sorted(logatome.restrict(trials, ["p", "b"]).trials["response"].unique())
    ['b', 'p']
    """
    trials = trial_table(trials)
    chosen = _chosen(phones, trials["target"].append(trials["response_target"]).unique())
    spoken = trials.filter(pl.col("target").is_in(chosen))
    kept = spoken.filter(pl.col("response_target").is_in([*chosen, REJECTION]))
    before, between, after = (int(rows["count"].sum()) for rows in (trials, spoken, kept))
    return Restriction(kept, before - between, between - after)


def restrict_matrix(
    matrix: Any, phones: Sequence[str], *, labels: RowNames = None
) -> tuple[Confusions, float]:
    """Keep the rows and columns of some phones in a confusion matrix.

    Parameters
    ----------
    matrix
        A `Confusions`, an array or frame as for `matrix_confusions`, or the trials of one side.
    phones
        The target phones to keep.
    labels
        For an array, the name of each column. Its rows have the first of these names.

    Returns
    -------
    tuple of Confusions and float
        The smaller matrix, and how much of its rows went to other phones: a number of trials, or
        for a matrix in per cent the per cent of those rows.

    Examples
    --------
    >>> counts = [[9, 1, 0], [2, 8, 0], [0, 0, 10]]
    >>> kept, lost = logatome.restrict_matrix(counts, ["p", "m"], labels=["p", "b", "m"])
    >>> kept.spoken, lost
    (('p', 'm'), 1)
    """
    matrix = as_confusions(matrix, labels)
    chosen = _chosen(phones, matrix.responses)
    if matrix.source is not None:
        left = restrict(matrix.source.sample.rows, chosen)
        return confusions(left.trials, order=matrix.responses), left.other_responses
    rows = matrix.table(per_cent=True).filter(pl.first().is_in(chosen))
    columns = [name for name in matrix.responses if name in (*chosen, REJECTION)]
    kept = matrix_confusions(rows.select(pl.first(), *map(rows.get_column, columns)), per_cent=True)
    return kept, float(100 - kept.cells.sum() / len(rows))


def restricted_trials(
    trials: pl.DataFrame, phones: Sequence[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """The trials of the chosen `phones`, and a note that says what was left out. Without `phones`,
    all trials and no note."""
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
    """The matrix of the chosen `phones`, and a note that says what was left out. Without `phones`,
    the whole matrix and no note."""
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
