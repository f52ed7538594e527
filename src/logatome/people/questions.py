"""Questions that listeners and talkers answer about themselves."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from logatome.errors import did_you_mean
from logatome.settings import Settings

LONGEST_ANSWER = 200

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
        return self

    @property
    def kind(self) -> str:
        """One of "number", "choice" and "text"."""
        if self.min is not None or self.max is not None:
            return "number"
        return "choice" if self.choices else "text"

    def shown(self) -> dict[str, Any]:
        """What a page needs to ask it, without a hint of which answers are accepted."""
        return {"name": self.name, "text": self.text, "kind": self.kind, "choices": self.choices}

    def understands(self, answer: str) -> bool:
        """Whether `answer` is of the right kind."""
        if self.kind == "number":
            return _NUMBER.fullmatch(answer) is not None
        return answer in self.choices if self.choices else 0 < len(answer) <= LONGEST_ANSWER

    def admits(self, answer: str) -> bool:
        """Whether someone who gave this understood answer may take part."""
        if self.kind == "number":
            value = float(answer)
            return (self.min is None or value >= self.min) and (
                self.max is None or value <= self.max
            )
        return not self.accept or answer in self.accept


def all_understood(questions: Sequence[Question], answers: Mapping[str, str]) -> bool:
    """Whether there is one answer of the right kind to each question, and no other."""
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
"""The type of a `questions` setting."""
