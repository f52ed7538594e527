"""The study's rules for excluding listeners, and marking the trials that are left out."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field, model_validator

from logatome.corpus.lookup import Names
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.settings import Settings, Values
from logatome.trials import HEARD_TWICE, HUMAN, attribute_columns, without_left_out

_CRITERIA = ("listeners", "flagged", "accuracy_below", "trials_below", "where")
_OBSERVED = ("headphone_check", "replaced")
"""The listeners' attributes that are not what they said of themselves."""


class Exclusion(Settings):
    """One rule for leaving people out of every figure. A name alone is short for `listeners`."""

    listeners: Values = ()
    """The names of the listeners, as in `trials.csv`."""
    flagged: tuple[Literal["guessing", "rushing"], ...] = ()
    """Those whom the report's screening flags for either of these. `true` is short for both."""
    accuracy_below: float | None = Field(None, gt=1, le=100)
    """Those with less than this per cent correct, in `condition` and at `level` if given."""
    condition: str | None = None
    """The condition in which `accuracy_below` is judged."""
    level: float | None = None
    """Its level."""
    trials_below: int | None = Field(None, ge=1)
    """Those who answered fewer trials, such as dropouts."""
    where: dict[str, Values] = {}
    """Those who have all these attributes: `{ headphone_check = "failed" }`."""
    reason: str | None = Field(None, min_length=1, max_length=200)
    """What the report gives as the reason. By default it states the rule, but never what a
    listener said of themselves."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if isinstance(given, str | int):
            return {"listeners": given}
        if isinstance(given, dict) and isinstance(flagged := given.get("flagged"), bool | str):
            both = ["guessing", "rushing"] if flagged else []
            return given | {"flagged": [flagged] if isinstance(flagged, str) else both}
        return given

    @model_validator(mode="after")
    def _one_criterion(self) -> Self:
        if sum(bool(getattr(self, name)) for name in _CRITERIA) != 1:
            raise ValueError(f"a rule has exactly one of these keys: {', '.join(_CRITERIA)}.")
        if self.accuracy_below is None and (self.condition or self.level is not None):
            raise ValueError("`condition` and `level` go with `accuracy_below`.")
        return self

    def describe(self) -> str:
        """The rule, as a reason for excluding someone."""
        if self.flagged:
            return f"flagged for {' or '.join(self.flagged)}"
        if self.accuracy_below:
            condition = f" in “{self.condition}”" if self.condition else ""
            level = "" if self.level is None else f" at the level {self.level:g}"
            return f"less than {self.accuracy_below:g} % correct{condition}{level}"
        if self.trials_below:
            return f"fewer than {self.trials_below:,} trials"
        if {name.removeprefix("listener_") for name in self.where} - set(_OBSERVED):
            return "did not meet a criterion for taking part"  # the report names who it was
        stated = (f"{name} is {' or '.join(values)}" for name, values in self.where.items())
        return " and ".join(stated) or "named in the study"

    def meets(self, answers: pl.DataFrame) -> Sequence[str]:
        """The listeners whom the rule excludes, given all the answers of named people."""
        count, listener = pl.col("count"), pl.col("listener")
        if self.flagged:
            from logatome.analysis.screening import screen_listeners

            found = screen_listeners(answers).filter(pl.any_horizontal(self.flagged))
        elif self.accuracy_below:
            right = count.filter(pl.col("response") == pl.col("word")).sum().over(listener)
            found = self._judged(answers).filter(
                100 * right < self.accuracy_below * count.sum().over(listener)
            )
        elif self.trials_below:
            found = answers.filter(count.sum().over(listener) < self.trials_below)
        elif self.where:
            found = answers.filter(_has_attribute(answers, *each) for each in self.where.items())
        else:
            names = answers["listener"].unique().sort().to_list()
            if unknown := [name for name in self.listeners if name not in names]:
                raise LogatomeError(
                    f'analysis.exclude: there are no answers of a listener "{unknown[0]}", only of '
                    f"{some_of(names)}.{did_you_mean(unknown[0], names)}"
                )
            return self.listeners
        return found["listener"].unique().to_list()

    def _judged(self, answers: pl.DataFrame) -> pl.DataFrame:
        """The answers from which this rule computes a listener's accuracy: those in its `condition`
        and `level`, if it names any, and not to faulty recordings."""
        answers = without_left_out(answers)
        for name, value in (("condition", self.condition), ("level", self.level)):
            if value is not None:
                heard = answers[name].drop_nulls().unique().sort().to_list()
                if value not in heard:
                    raise LogatomeError(
                        f'analysis.exclude: no person has answered in the {name} "{value}". '
                        f"They have in: {some_of(heard) or 'none'}."
                    )
                answers = answers.filter(pl.col(name) == value)
        return answers


def _has_attribute(answers: pl.DataFrame, name: str, values: Sequence[str]) -> pl.Expr:
    """Whether a trial's listener has one of the `values` of an attribute, which may be named
    without its prefix. A value may be in another case."""
    known = attribute_columns(answers)
    column = next((c for c in (f"listener_{name}", name) if c in known), None)
    if column is None and name.removeprefix("listener_") == "replaced":
        return pl.lit("no" in values)  # the column appears only once someone has been replaced
    if column is None:
        raise LogatomeError(
            f'analysis.exclude: the listeners have no attribute "{name}".'
            + did_you_mean(name, [c.removeprefix("listener_") for c in known])
        )
    if answers.select(pl.col(column).n_unique().over("listener").max()).item() > 1:
        raise LogatomeError(
            f'analysis.exclude: "{name}" changes within a listener\'s trials, so it is no '
            "attribute of listeners."
        )
    present = Names(answers[column].drop_nulls().unique())
    return pl.col(column).is_in([found for value in values if (found := present.find(value))])


def with_heard_twice_excluded(trials: pl.DataFrame) -> pl.DataFrame:
    """Fill in `excluded_because` for the trials that were played again after an interruption. A
    second hearing makes a word easier, and machines get only one."""
    twice = pl.when("heard_twice").then(pl.lit(HEARD_TWICE))
    return trials.with_columns(excluded_because=pl.coalesce(pl.col("^excluded_because$"), twice))


def with_exclusions(trials: pl.DataFrame, rules: Sequence[Exclusion]) -> pl.DataFrame:
    """Fill in `excluded_because` for the people whom a rule meets. Each rule sees all people, so
    the order of the rules does not matter."""
    is_person = (pl.col("kind") == HUMAN) & pl.col("listener").is_not_null()
    if not rules or (answers := trials.filter(is_person)).is_empty():
        if rules and HUMAN in trials["kind"]:
            raise LogatomeError("analysis.exclude: the answers do not say who gave them.")
        return trials
    reasons: dict[str, dict[str, None]] = {}
    for rule in rules:
        for name in rule.meets(answers):
            reasons.setdefault(name, {})[rule.reason or rule.describe()] = None
    why = {name: "; ".join(each) for name, each in reasons.items()}
    because = pl.col("listener").replace_strict(why, default=None, return_dtype=pl.String)
    return trials.with_columns(excluded_because=pl.when(is_person).then(because))
