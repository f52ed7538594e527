"""Cox's calibration: machines and corpora rated on the scale of a reference impairment."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.distance import distance
from logatome.analysis.curves.fitting import Request, fit_all
from logatome.analysis.curves.influence import Term, spread_of, take_sample
from logatome.analysis.curves.rows import (
    ConditionTrials,
    Directions,
    Rows,
    on_shared_recordings,
    require,
    split_ladders,
)
from logatome.analysis.estimate import Estimate
from logatome.analysis.groups import Frame, trial_table
from logatome.analysis.rates import wilson
from logatome.analysis.variance import Z
from logatome.errors import LogatomeError
from logatome.trials import CLEAN, HUMANS, SCHEMA


@dataclass(frozen=True)
class Rating:
    """The level at which the reference does as badly as `rated` does on clean speech."""

    rated: str
    condition: str
    level: Estimate
    accuracy: float | None
    """Of `rated` on clean speech, with rejections credited as guesses."""
    trials: int
    """Behind that accuracy."""
    curve: Curve | None
    """The reference's, on the trials that were used."""


def rate_machines(
    trials: Frame,
    *,
    clean: str = CLEAN,
    reference: str = HUMANS,
    higher_is_easier: Directions = None,
) -> list[Rating]:
    """Cox's calibration: the level at which people do as badly as a machine does on clean speech.

    Only recordings that both heard are used. Clean speech is the trials without a level in the
    condition `clean`, or else in the ladder itself.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    clean
        The name of the condition that leaves the speech unimpaired.
    reference
        The listener whose curve is the scale.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.

    Returns
    -------
    list of Rating
        One for each ladder and machine, with the machine's name in `rated`, its clean `accuracy`
        from 0 to 1, and the `level` as an `Estimate`.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> [rating.rated for rating in logatome.rate_machines(trials)]
    ['machine-a', 'machine-b']
    """
    return ratings_on(split_ladders(trials, higher_is_easier), clean, reference)


def ratings_on(ladders: Mapping[str, ConditionTrials], clean: str, reference: str) -> list[Rating]:
    """As `rate_machines`, for trials that `split_ladders` has split already."""
    requests: list[Request] = []
    found: list[tuple[str, str, Rows]] = []
    for ladder in ladders.values():
        impaired = ladder.heard_by(reference) if ladder.has_levels else None
        quiet = _quiet(ladder.pooled) | _quiet(ladders[clean].pooled if clean in ladders else {})
        for machine, rows in quiet.items():
            if impaired and machine not in (HUMANS, reference, *ladder.predictors):
                shared, unimpaired, _ = on_shared_recordings(impaired, rows)
                found.append((machine, ladder.condition, unimpaired))
                if shared:
                    requests.append((ladder, reference, None, shared))
    curves = iter(fit_all(requests))
    nothing = Estimate(reason=f"it heard no clean recording that {reference} heard on this ladder")
    return [
        _rate(machine, rows, next(curves))
        if rows
        else Rating(machine, condition, nothing, None, 0, None)
        for machine, condition, rows in found
    ]


@dataclass(frozen=True)
class CorpusRating:
    """How much harder a second corpus is than a first, for one listener on one ladder.

    Accuracies are compared as shares of the way from chance to 100 %, so closed sets may differ.
    """

    condition: str
    curves: tuple[Curve, Curve]
    harder_by: Estimate
    """How much easier a level the second corpus needs at the threshold."""
    second_as_first: Estimate
    """The level at which the first corpus is as hard as the second is when clean."""
    first_as_second: Estimate


def rate_corpora(
    first: Frame,
    second: Frame,
    *,
    listener: str = HUMANS,
    clean: str = CLEAN,
    higher_is_easier: Directions = None,
) -> list[CorpusRating]:
    """How much harder a second corpus is than a first, on each ladder that has one name in both.

    Their talkers and recordings are taken as different, and people of one name as the same.

    Parameters
    ----------
    first
        The trials of the first corpus, as a Polars or pandas frame.
    second
        The trials of the second corpus.
    listener
        Who heard both: `humans`, a machine or a person.
    clean
        The name of the condition that leaves the speech unimpaired.
    higher_is_easier
        Whether a higher level is easier, for all ladders or in a dictionary by condition. By
        default it is taken from the data.

    Returns
    -------
    list of CorpusRating
        `harder_by` is how much easier a level the second corpus needs at the threshold.
        `second_as_first` is the level at which the first corpus is as hard as the second is when
        clean, and `first_as_second` the reverse. Each is an `Estimate`.

    Examples
    --------
    >>> digits, letters = logatome.simulated_trials(seed=1), logatome.simulated_trials(seed=2)
    >>> [rating] = logatome.rate_corpora(digits, letters)
    >>> abs(rating.harder_by.value) < 3
    True
    """
    both = pl.concat(
        [
            trial_table(table, needs=SCHEMA)
            .select(SCHEMA.names())
            .with_columns(pl.col("talker", "file") + f" of the {name}", corpus=pl.lit(name))
            for name, table in (("first", first), ("second", second))
        ]
    )
    ladders = split_ladders(both, higher_is_easier, by="corpus")
    known = {name for ladder in ladders.values() for name in (*ladder.pooled, *ladder.people)}
    require(listener, sorted(known), "listener")
    in_clean = ladders[clean].heard_by(listener) if clean in ladders else None
    ratings = []
    for ladder in ladders.values():
        rows = ladder.heard_by(listener) if ladder.has_levels else None
        if not rows or not np.ptp(rows.group):
            continue
        one, other = fit_all(
            [
                (ladder, listener, name, rows[rows.group == i])
                for i, name in enumerate(ladder.groups)
            ]
        )
        levels = []
        for code, scale in ((1, one), (0, other)):
            quiet = [r[(r.group == code) & np.isinf(r.level)] for r in (in_clean, rows) if r]
            unimpaired = next(filter(None, quiet), None)
            nothing = Estimate(reason=f"the {ladder.groups[code]} corpus was not heard clean")
            levels.append(_rate("", unimpaired, scale).level if unimpaired else nothing)
        ratings.append(CorpusRating(ladder.condition, (one, other), distance(one, other), *levels))
    if not ratings:
        raise LogatomeError(
            f"There is no ladder that {listener} heard in both corpora. "
            "Give the reference impairment the same condition name in both studies."
        )
    return ratings


def _quiet(pooled: Mapping[str, Rows]) -> dict[str, Rows]:
    return {name: q for name, rows in pooled.items() if (q := rows[np.isinf(rows.level)])}


def _rate(name: str, clean: Rows, curve: Curve) -> Rating:
    sample = take_sample(clean)
    accuracy, chance = float(sample.accuracy[0]), float(sample.chance[0])
    crossing = curve.crossing((accuracy - chance) / (1 - chance))
    if crossing and crossing.beyond:
        # Wilson's limit, since a bound mostly arises near 100 %, where a symmetric one is too near.
        margin = spread_of(Term.of(sample, np.ones((1, 1)))).margin
        size = sample.effective_trials * sample.noise * (Z / margin) ** 2
        limit = wilson(sample.accuracy, size)[crossing.beyond != curve.sign]
        level = curve.bound_on(crossing, abs(float(limit[0]) - accuracy))
    else:
        weight = crossing.per_share / (1 - chance) if crossing else 0.0
        level = curve.read(crossing, Term.of(sample, np.array([[weight]])))
    return Rating(name, curve.condition, level, accuracy, int(sample.trials[0]), curve)
