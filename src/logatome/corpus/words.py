"""Words, and the closed sets that they form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

REJECTION = "*"
"""The response "could not tell"."""

ONE_SET = "all"
"""The name of the closed set where the words give none."""


@dataclass(frozen=True, slots=True)
class Word:
    """What a talker was asked to say."""

    id: str
    label: str
    phones: tuple[str, ...] = ()
    target: str | None = None
    set: str = ONE_SET
    spellings: tuple[str, ...] = ()
    """Ways to write it besides the label, for machines that write text."""
    training_only: bool = False
    """A word or sentence for training and adaptation. It is never tested, nor an alternative."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)


def closed_sets(words: Iterable[Word]) -> dict[str, tuple[Word, ...]]:
    """The alternatives of each closed set, in the order of the word list."""
    sets: dict[str, list[Word]] = {}
    for word in words:
        if not word.training_only:
            sets.setdefault(word.set, []).append(word)
    return {name: tuple(members) for name, members in sets.items()}
