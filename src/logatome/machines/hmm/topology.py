"""Which states each word passes through.

States come in units: silence, a whole word, or a phone that words share. Each state bears the
name of its unit, so that a saved recogniser finds a word's states whatever the order of the words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from logatome.corpus.words import Word
from logatome.machines.hmm.states import Chain

SILENCE = "silence"


def word_unit(word: Word) -> str:
    """The name of the unit that is the whole word."""
    return f"word {word.id}"


def phone_units(word: Word) -> list[str]:
    """The names of the units of its phones."""
    return [f"phone {phone}" for phone in word.phones]


@dataclass(frozen=True)
class Topology:
    """The unit of each state."""

    units: Sequence[str]

    @cached_property
    def states_of(self) -> dict[str, list[int]]:
        """The states of each unit, from left to right."""
        states: dict[str, list[int]] = {}
        for state, unit in enumerate(self.units):
            states.setdefault(unit, []).append(state)
        return states

    def units_of(self, word: Word) -> list[str]:
        """The word's own unit if it has one, and otherwise those of its phones."""
        return [word_unit(word)] if word_unit(word) in self.states_of else phone_units(word)

    def through(self, units: Sequence[str]) -> Chain:
        """The chain of these units, with silence on each side if there is a model of it."""
        silence = self.states_of.get(SILENCE, [])
        path = [state for unit in units for state in self.states_of[unit]]
        return Chain.through([*silence, *path, *silence], optional_ends=bool(silence))

    def chain(self, word: Word) -> Chain | None:
        """The word's model; None if some part of it is missing."""
        units = self.units_of(word)
        return self.through(units) if units and self.states_of.keys() >= set(units) else None
