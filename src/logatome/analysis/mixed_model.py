"""Cox's analysis of variance and Meyer's effects, by logistic mixed models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtri, fdtrc, stdtr, stdtrit

from logatome.analysis.codes import Codes, number
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import (
    CORRECT,
    IS_HUMAN,
    STIMULUS,
    Floats,
    Frame,
    column_names,
    one_side,
    sums,
    trial_table,
    values,
)
from logatome.analysis.laplace import LogisticFit, ModelTerm, fit_logistic
from logatome.analysis.multiple import with_holm
from logatome.errors import LogatomeError
from logatome.trials import SCHEMA

SOURCES = ("listener", "talker", "word", "order", "condition", "file", "talker:word")
"""What accuracy may vary with. Each level of a ladder is a condition of its own."""

MAX_LEVELS = 2500
"""The most levels that a model takes, beside those of its largest source."""

ORDER_PARTS = 10
"""Order is the tenth of a listener's trials, over all sessions, in which a trial fell."""

_FEWEST_ERRORS = 5
_FEWEST_EVENTS = 10  # for each level, as Peduzzi and others (1996) ask for each coefficient
_MAX_CELLS = 25_000_000  # of the normal equations, for the sake of memory
_MAX_RECORDING_LEVELS = 600  # of all terms for recordings but the largest, for the sake of time
_OF_RECORDINGS = ("talker:word", "file")
_LOGISTIC_VARIANCE = np.pi**2 / 3


@dataclass(frozen=True, eq=False)
class MixedModel:
    """A fitted logistic mixed model of accuracy. All figures are in log odds of a right answer."""

    trials: int
    variances: pl.DataFrame
    """For each `source`: `levels`, `sd` with `ci_low` and `ci_high`, its `share` of the variance
    with `share_low` and `share_high`, and `undefined`. What the shares leave of 1 is chance,
    and the sources that are undefined."""
    coefficients: pl.DataFrame
    """For the intercept and each slope: `term`, `estimate`, `se`, `ci_low`, `ci_high`."""
    log_likelihood: float

    def _repr_html_(self) -> str:
        return self.variances._repr_html_() + self.coefficients._repr_html_()


@dataclass(frozen=True, eq=False)
class AttributeEffect:
    """The test of whether accuracy depends on an attribute, beyond listeners, talkers and words."""

    attribute: str
    trials: int
    p: float
    """Of the test that all values are alike."""
    reference: str
    """The value with the most trials."""
    contrasts: pl.DataFrame
    """For each other `value`: `trials`, `correct`, the `odds_ratio` of a right answer against
    `reference` with `ci_low` and `ci_high`, `p`, `p_holm` and `undefined`."""

    def _repr_html_(self) -> str:
        return self.contrasts._repr_html_()


def _codes(rows: pl.DataFrame, source: str) -> Codes | Undefined:
    """Each row's listener, talker or other `source` as an integer. Unknown ones share a number."""
    if source == "order":
        if rows["trial"].count() == 0:
            return Undefined("the order of the trials is not known")
        moment = pl.col("session").fill_null(1) * 2**32 + pl.col("trial")
        part = (moment.rank("min") - 1) * ORDER_PARTS // moment.count()
        return number(rows, [part.over("listener")])[0]
    names = column_names(rows, source if source in rows.columns else source.split(":"))
    if unknown := [name for name in names if rows[name].count() == 0]:
        return Undefined(f"the trials name no {unknown[0]}")
    return number(rows, ["condition", "level"] if source == "condition" else names)[0]


def _random_terms(rows: pl.DataFrame, sources: Sequence[str]) -> dict[str, ModelTerm | Undefined]:
    terms: dict[str, ModelTerm | Undefined] = {}
    for source in sources:
        codes = _codes(rows, source)
        if isinstance(codes, Undefined):
            terms[source] = codes
        elif codes.max() == 0:
            terms[source] = Undefined(f"there is only one {source}")
        elif twin := [n for n, t in _usable(terms).items() if np.array_equal(t.codes, codes)]:
            terms[source] = Undefined(
                f"it cannot be told from {twin[0].replace('file', 'recording')}"
            )
        elif codes.max() + 1 == rows["count"].sum():
            terms[source] = Undefined("each has one answer, and so cannot be told from chance")
        else:
            terms[source] = ModelTerm(codes, int(codes.max()) + 1)
    sizes = [term.size for name, term in _usable(terms).items() if name in _OF_RECORDINGS]
    if len(sizes) > 1 and min(sizes) > _MAX_RECORDING_LEVELS:
        terms["file"] = Undefined("there are too many to fit beside each talker's way with a word")
    return terms


def _usable(terms: dict[str, ModelTerm | Undefined]) -> dict[str, ModelTerm]:
    return {name: term for name, term in terms.items() if isinstance(term, ModelTerm)}


def _outcomes(rows: pl.DataFrame) -> dict[str, int]:
    right = int(rows.filter(CORRECT)["count"].sum())
    return {"errors": int(rows["count"].sum()) - right, "right answers": right}


def _too_few(rows: pl.DataFrame) -> Undefined | None:
    for what, found in _outcomes(rows).items():
        if found < _FEWEST_ERRORS:
            return Undefined(f"there are fewer than {_FEWEST_ERRORS} {what} to model")
    return None


def _fit(
    rows: pl.DataFrame, fixed: list[ModelTerm], random: list[ModelTerm], *, restricted: bool
) -> LogisticFit | Undefined:
    """Fit the logistic model, after merging the rows that are alike in every term into one
    tally."""
    nothing = np.zeros(len(rows))  # a term that explains nothing leaves a plain regression
    random = random or [ModelTerm(nothing.astype(np.intp), 1, nothing)]
    terms = [*fixed, *random]
    levels = sum(term.size for term in terms)
    inner = levels - max(term.size for term in random)
    if inner > MAX_LEVELS or inner * levels > _MAX_CELLS:
        return Undefined(f"the model would have {levels:,} levels, which is too many to fit")
    keys = [part for term in terms for part in (term.codes, term.values) if part is not None]
    like, first = number(
        pl.DataFrame(keys, orient="col"), [f"column_{i}" for i in range(len(keys))]
    )
    short = [
        ModelTerm(t.codes[first], t.size, None if t.values is None else t.values[first])
        for t in terms
    ]
    count = values(rows, "count")
    fit = fit_logistic(
        sums(like, count * values(rows, CORRECT)),
        sums(like, count),
        short[: len(fixed)],
        short[len(fixed) :],
        restricted=restricted,
    )
    return fit or Undefined("the model does not converge on these trials")


def _effective_levels(variance: float, weights: Floats) -> float:
    """How many levels with equally many trials would tell as much of a source's variance
    (Satterthwaite, 1946), and at least two."""
    precision = weights / (1 + variance * weights)
    return max(precision.sum() ** 2 / (precision**2).sum(), 2)


def _variances(
    rows: pl.DataFrame, terms: dict[str, ModelTerm | Undefined], fit: LogisticFit
) -> pl.DataFrame:
    """Each source's spread, with the chi-square interval of a mean square (Searle, Casella and
    McCulloch, 1992)."""
    used = _usable(terms)
    levels, variance = np.array([term.size for term in used.values()]), fit.variances
    # The spread of a source's means, which includes their noise, is near a scaled chi-square.
    even = np.array(list(map(_effective_levels, variance, fit.weights)))
    observed = np.maximum(fit.variance_errors * np.sqrt(even / 2), variance)
    low, high = (
        np.maximum(observed * (even / chdtri(even - 1, tail) - 1) + variance, 0)
        for tail in (0.025, 0.975)
    )
    rest = variance.sum() - variance + _LOGISTIC_VARIANCE
    figures = pl.DataFrame(
        {
            "source": list(used),
            "levels": levels,
            "sd": np.sqrt(variance),
            "ci_low": np.sqrt(low),
            "ci_high": np.sqrt(high),
            "share": variance / (variance + rest),
            "share_low": low / (low + rest),
            "share_high": high / (high + rest),
        }
    )
    reasons = {name: term.reason for name, term in terms.items() if isinstance(term, Undefined)}
    for name in set(used) & set(_OF_RECORDINGS):
        # With many levels of few answers, the bias of Laplace's approximation exceeds the margin.
        if min(_outcomes(rows).values()) < _FEWEST_EVENTS * used[name].size:
            reasons[name] = (
                f"they average fewer than {_FEWEST_EVENTS} errors or right answers, which is "
                "enough to allow for them but not to measure their spread"
            )
    table = pl.DataFrame({"source": list(terms)}).join(
        figures.filter(~pl.col("source").is_in(list(reasons))),
        on="source",
        how="left",
        maintain_order="left",
    )
    return table.with_columns(undefined=pl.Series(map(reasons.get, terms), dtype=pl.String))


def mixed_model(
    trials: Frame, *, sources: Sequence[str] = SOURCES, slopes: Sequence[str] = ()
) -> MixedModel | Undefined:
    """How much of the variance in one side's accuracy is due to listeners, talkers or words.

    It is a logistic model with crossed random effects, in lme4's notation `correct ~ slopes + (1 |
    source) + ...`. A rejection is an error.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    sources
        The columns whose values get random intercepts. `order` is the tenth of a listener's trials
        in which a trial fell, and each level of a ladder counts as a `condition`. `talker:word` is
        one talker's way of saying one word. Without it and `file`, differences between recordings
        pass for differences between talkers and between words.
    slopes
        Columns of numbers that get a fixed slope.

    Returns
    -------
    MixedModel or Undefined
        In log odds of a right answer. The frame `variances` has each source's `sd` and its `share`
        of the variance, and `coefficients` has the intercept and the slopes, all with intervals.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> people = logatome.of_side(trials, "humans")
    >>> model = logatome.mixed_model(people, sources=["word", "condition"])
    >>> model.variances.sort("share")["source"].to_list()
    ['word', 'condition']
    """
    trials = trial_table(trials, needs=SCHEMA)
    rows = one_side(trials, "A mixed model")
    if reason := _too_few(rows):
        return reason
    terms = _random_terms(rows, sources)
    if not _usable(terms):
        return Undefined(f"none of these varies: {', '.join(sources)}")
    same = np.zeros(len(rows), np.intp)
    fixed = [ModelTerm(same, 1), *(ModelTerm(same, 1, _numbers(rows, name)) for name in slopes)]
    fit = _fit(rows, fixed, list(_usable(terms).values()), restricted=False)
    if isinstance(fit, Undefined):
        return fit
    estimate, se = fit.coefficients, np.sqrt(fit.covariance.diagonal())
    margin = se * stdtrit(_coefficient_df(fixed, list(_usable(terms).values()), fit), 0.975)
    coefficients = pl.DataFrame(
        {
            "term": ["intercept", *slopes],
            "estimate": estimate,
            "se": se,
            "ci_low": estimate - margin,
            "ci_high": estimate + margin,
        }
    )
    total = int(rows["count"].sum())
    return MixedModel(total, _variances(rows, terms, fit), coefficients, fit.log_likelihood)


def _coefficient_df(fixed: list[ModelTerm], random: list[ModelTerm], fit: LogisticFit) -> Floats:
    """Satterthwaite's degrees of freedom of the intercept and each slope. A coefficient depends on
    the few levels of a random term if its column has one value for each of them."""
    noise = np.zeros(len(fixed))
    for place, term in enumerate(fixed):
        for source, variance in zip(random, fit.variances, strict=True):
            column = term.scaled(np.ones(len(term.codes)))
            of_level = np.zeros(source.size)
            of_level[source.codes] = column
            if np.array_equal(of_level[source.codes], column):
                spread = source.size * (of_level.var() if place else 1)
                noise[place] += (variance / spread) ** 2 / max(source.size - 1 - bool(place), 1)
    return np.clip(fit.covariance.diagonal() ** 2 / np.maximum(noise, 1e-30), 1, 1e9)


def _numbers(rows: pl.DataFrame, name: str) -> Floats:
    column = rows[column_names(rows, name)[0]].cast(pl.Float64, strict=False)
    if column.has_nulls() or not column.is_finite().all() or column.n_unique() < 2:
        raise LogatomeError(
            f'A slope needs a number in every trial, and not always the same, but "{name}" does '
            "not give that. Leave out the trials that have none, such as those in quiet."
        )
    return column.to_numpy()


def _attribute_terms(rows: pl.DataFrame, value: Codes) -> tuple[list[ModelTerm], float]:
    """The random terms against which an attribute is tested, and the test's degrees of freedom.

    Dialect is tested against the differences between talkers. Style, which varies within a
    talker, is tested against how much its effect differs from talker to talker. Where
    talkers do not vary, recordings take their place. The degrees of freedom are those of the
    coarsest of these terms, as in a split-plot analysis of variance.

    Two groups of listeners or talkers that differ in size each get a term of their own, since a
    pooled spread would be mostly that of the larger. Their terms are the ones with `values`.
    """
    kinds = int(value.max()) + 1
    used = _usable(_random_terms(rows, [source for source in SOURCES if source != "order"]))
    terms, df = list(used.values()), [int(rows["count"].sum()) - kinds]
    for source, term in used.items():
        pairs, codes = np.unique(term.codes * kinds + value, return_inverse=True)
        if len(pairs) == term.size:
            df.append(term.size - kinds)
            sizes = np.bincount(pairs % kinds)
            if (
                source in ("listener", "talker")
                and kinds == 2
                and np.ptp(sizes)
                and sizes.min() > 1
            ):
                terms.remove(term)
                for kind, size in enumerate(sizes):
                    place = np.maximum(np.cumsum(pairs % kinds == kind) - 1, 0)
                    terms.append(ModelTerm(place[codes], int(size), 1.0 * (value == kind)))
        elif source in ("listener", "talker") or (
            source == "file" and "talker" not in used and term.size <= _MAX_RECORDING_LEVELS
        ):
            terms.append(ModelTerm(codes, len(pairs)))
            df.append(max(len(pairs) - term.size - kinds + 1, 1))
    return terms, min(df)


def attribute_effect(trials: Frame, attribute: str) -> AttributeEffect | Undefined:
    """Test whether one side's accuracy depends on an attribute, such as style or dialect.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    attribute
        The name of its column. Trials without a value are left out.

    Returns
    -------
    AttributeEffect or Undefined
        `p` for the test that all values are alike, beyond what listeners, talkers and words
        explain, and in the frame `contrasts` the odds ratio of each value against the commonest,
        `reference`.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> people = logatome.of_side(trials, "humans")
    >>> logatome.attribute_effect(people, "dialect").contrasts["value"].to_list()
    ['south']
    """
    trials = trial_table(trials, needs=SCHEMA)
    column_names(trials, attribute)
    rows = one_side(trials, "An effect").filter(pl.col(attribute).is_not_null())
    tally = (
        rows.group_by(value=pl.col(attribute).cast(pl.String), maintain_order=True)
        .agg(trials=pl.col("count").sum(), correct=(CORRECT * pl.col("count")).sum())
        .with_columns(mixed=pl.col("correct").is_between(0, pl.col("trials"), closed="none"))
    )
    if len(tally) < 2:
        return Undefined(f"{attribute} has fewer than two values")
    if reason := _too_few(rows):
        return reason
    unnamed = rows.filter(IS_HUMAN, pl.col("listener").is_null(), pl.col("file").is_not_null())
    if unnamed.n_unique(list({*STIMULUS, attribute})) > unnamed.n_unique(list(STIMULUS)):
        return Undefined(
            f"{attribute} differs between answers to one stimulus, and without the listeners' "
            "names its effect cannot be told from theirs"
        )
    if tally["mixed"].sum() < 2:
        return Undefined(f"fewer than two values of {attribute} have both right and wrong answers")
    # A value with no errors has infinite log odds, and says nothing of the others.
    modelled = tally.filter("mixed")
    rows = rows.filter(pl.col(attribute).cast(pl.String).is_in(modelled["value"].implode()))
    value = number(rows, [attribute])[0]
    random, df = _attribute_terms(rows, value)
    if df < 1:
        return Undefined(
            f"each value of {attribute} has only one talker, listener, word or condition"
        )
    fit = _fit(rows, [ModelTerm(value, len(modelled))], random, restricted=True)
    if isinstance(fit, Undefined):
        return fit

    base = int(modelled["trials"].to_numpy().argmax())
    against = np.delete(np.eye(len(modelled)), base, axis=0)
    against[:, base] = -1
    effect, covariance = against @ fit.coefficients, against @ fit.covariance @ against.T
    # Welch's degrees of freedom, where two groups have spreads of their own.
    errors = zip(random, fit.variance_errors, strict=True)
    if noise := sum((error / term.size) ** 2 for term, error in errors if term.values is not None):
        df = float(np.clip(2 * covariance.item() ** 2 / noise, 1, df))
    se, reference = np.sqrt(covariance.diagonal()), modelled["value"][base]
    wald = effect @ np.linalg.solve(covariance, effect) / len(effect)
    figures = modelled.filter(pl.col("value") != reference).select(
        "value",
        odds_ratio=np.exp(effect),
        ci_low=np.exp(effect - stdtrit(df, 0.975) * se),
        ci_high=np.exp(effect + stdtrit(df, 0.975) * se),
        p=2 * stdtr(df, -np.abs(effect) / se),
    )
    contrasts = (
        tally.filter(pl.col("value") != reference)
        .join(figures, on="value", how="left", maintain_order="left")
        .with_columns(
            undefined=pl.when(~pl.col("mixed")).then(
                pl.lit("its answers are all right or all wrong")
            )
        )
        .drop("mixed")
    )
    p = float(fdtrc(len(effect), df, wald))
    return AttributeEffect(attribute, int(rows["count"].sum()), p, reference, with_holm(contrasts))
