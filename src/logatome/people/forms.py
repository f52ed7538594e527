"""What listeners and talkers read and fill in: the pages' texts, and questions about themselves.

English and German texts are built in, and a study may replace any. A file of texts is TOML with
`name.en` and `name.de` for each text. `{field}` is filled in by the page, and an empty line starts
a paragraph. Texts are never read as HTML.
"""

import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from logatome.errors import did_you_mean
from logatome.settings import Settings

LONGEST_ANSWER = 200
POSSIBLE_AGES = (0.0, 120.0)

_NUMBER = re.compile(r"-?(?=\.?\d)\d{0,30}(\.\d{1,30})?([eE][-+]?\d{1,2})?", re.ASCII)


class Question(Settings):
    """One question. It takes one of `choices`, a number if it has a limit, or else a short text."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    """The attribute under which the answer is stored, such as "age"."""
    text: str = Field(min_length=1)
    """The question as it is shown."""
    choices: tuple[str, ...] = ()
    """The answers on offer."""
    accept: tuple[str, ...] = ()
    """The choices with which someone may take part; all, if there are none."""
    min: float | None = None
    """The smallest number with which someone may take part."""
    max: float | None = None
    """The largest number with which someone may take part."""
    possible: tuple[float, float] | None = None
    """The smallest and the largest number that can be meant. Any other is a typing slip, and is
    asked for again. For a question named "age" it is 0 to 120."""
    balance: bool = False
    """Admit equal numbers of people for each accepted choice."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for choice in self.accept:
            if choice not in self.choices:
                raise ValueError(
                    f'`accept` names "{choice}", which is not among the `choices`.'
                    + did_you_mean(choice, self.choices)
                )
        if self.choices and self.kind == "number":
            raise ValueError("A question has either `choices` or `min` and `max`, not both.")
        if self.balance and not self.choices:
            raise ValueError("`balance` needs `choices`.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so nobody could take part.")
        if self.possible and not self._holds_limits(self.possible):
            raise ValueError("`possible` must be a range that holds `min` and `max`.")
        return self

    def _holds_limits(self, numbers: tuple[float, float]) -> bool:
        low, high = numbers
        return low < high and all(low <= n <= high for n in (self.min, self.max) if n is not None)

    @property
    def possible_numbers(self) -> tuple[float, float] | None:
        """The range outside which a number is a typing slip, if one is known."""
        is_age = self.name.lower() == "age" and self._holds_limits(POSSIBLE_AGES)
        return self.possible or (POSSIBLE_AGES if is_age else None)

    @property
    def kind(self) -> str:
        """The kind of answer that the question takes: "number", "choice" or "text"."""
        if self.min is not None or self.max is not None or self.possible:
            return "number"
        return "choice" if self.choices else "text"

    def shown(self) -> dict[str, Any]:
        """What a page needs to ask the question, without a hint of which answers are accepted."""
        asked = {"name": self.name, "text": self.text, "kind": self.kind}
        return asked | {"choices": self.choices, "possible": self.possible_numbers}

    def understands(self, answer: str) -> bool:
        """Whether an answer is a possible number, one of the choices, or a short text."""
        if self.kind == "number":
            low, high = self.possible_numbers or (-math.inf, math.inf)
            return _NUMBER.fullmatch(answer) is not None and low <= float(answer) <= high
        if self.choices:
            return answer in self.choices
        return bool(answer.strip()) and len(answer) <= LONGEST_ANSWER

    def admits(self, answer: str) -> bool:
        """Whether someone who gave this well-formed answer may take part."""
        if self.kind == "number":
            value = float(answer)
            return (self.min is None or value >= self.min) and (
                self.max is None or value <= self.max
            )
        return not self.accept or answer in self.accept


def all_understood(questions: Sequence[Question], answers: Mapping[str, str]) -> bool:
    """Whether `answers` has a well-formed answer to each question, and nothing else."""
    return set(answers) == {q.name for q in questions} and all(
        q.understands(answers[q.name]) for q in questions
    )


def _distinct(questions: tuple[Question, ...]) -> tuple[Question, ...]:
    names = [question.name for question in questions]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'Two questions are named "{name}".')
    return questions


Questions = Annotated[tuple[Question, ...], AfterValidator(_distinct)]
"""The type of a `questions` setting: a list of questions with distinct names."""


Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")]
"""A language tag such as "de" or "fr-CA". Where a language is not built in, English stands in."""

SHARED_TEXTS = Path(__file__).with_name("texts.toml")
_FIELD = re.compile(r"\{(\w+)\}")


def built_in_texts(own: Path, language: str = "en") -> dict[str, str]:
    """The built-in texts in one language, by name: those that all pages share, and those in the
    page's `own` file, which take precedence."""
    code = language.partition("-")[0]
    return {
        name: versions.get(code, versions["en"])
        for path in (SHARED_TEXTS, own)
        for name, versions in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


def check_replacements(own: Path, replacements: dict[str, str]) -> dict[str, str]:
    """Check a study's own wording against the built-in texts of the file `own`. Raises ValueError
    for a text or a `{field}` that does not exist."""
    known = built_in_texts(own) if replacements else {}
    for name, text in replacements.items():
        if name not in known:
            raise ValueError(f'There is no text named "{name}".{did_you_mean(name, known)}')
        fields = _FIELD.findall(known[name])
        for field in _FIELD.findall(text):
            if field not in fields:
                raise ValueError(
                    f'The text "{name}" has no field {{{field}}}.{did_you_mean(field, fields)}'
                )
    return replacements


def has_room(
    questions: Sequence[Question], answers: Mapping[str, str], admitted: list[Any], places: int
) -> bool:
    """Whether one more person with these answers fits the quota of each question with `balance`.

    The `places` are shared equally among a question's accepted choices. `admitted` holds the
    answers of those who have a place already.
    """
    return all(
        sum(other.get(q.name) == answers[q.name] for other in admitted)
        < places / len(q.accept or q.choices)
        for q in questions
        if q.balance
    )
