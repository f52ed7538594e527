"""A published recogniser, made to choose: each alternative scores its likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from logatome.audio.files import Pcm
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, some_of
from logatome.machines.pretrained.settings import NetworkMachine
from logatome.machines.protocol import Arrays, Examples, Model, Scores, Sounds

_CTC_STEP_S = 0.1


@dataclass(frozen=True)
class Likelihoods:
    """A front end: for each alternative, the log of the summed probabilities of its spellings."""

    model: str
    texts: tuple[tuple[str, ...], ...]
    """The ways to write each alternative."""
    language: str
    padding_s: float
    window_s: float

    def spellings(self) -> list[list[tuple[int, ...]]]:
        """The distinct lists of tokens for each alternative."""
        from logatome.machines.pretrained.network import load_network

        spell = load_network(self.model, writes=True).spell
        return [
            sorted({tokens for text in texts for tokens in spell(text, self.language)})
            for texts in self.texts
        ]

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[NDArray[np.float64]]:
        from logatome.machines.pretrained.network import in_batches, load_network
        from logatome.machines.pretrained.whisper import Whisper

        network, spellings = load_network(self.model, writes=True), self.spellings()
        every = [tokens for word in spellings for tokens in word]
        if not every:
            raise LogatomeError(
                f"{self.model} can spell none of {some_of(texts[0] for texts in self.texts)}. "
                "Give the words `spellings` in its alphabet."
            )
        is_whisper = isinstance(network, Whisper)
        rows = in_batches(
            network,
            stimuli,
            rate_hz,
            lambda sounds, _: network.likelihoods(sounds, every),
            padding_s=self.padding_s,
            step_s=0.5 if is_whisper else _CTC_STEP_S,
            shortest_s=self.window_s if is_whisper else _CTC_STEP_S,
        )
        ends = np.cumsum([len(word) for word in spellings])[:-1]
        words = np.split(np.reshape(rows, (-1, len(every))).astype(np.float64), ends, axis=1)
        return list(np.column_stack([np.logaddexp.reduce(word, axis=1) for word in words]))


class Pretrained(NetworkMachine):
    """A CTC or Whisper model as it was published."""

    type: Literal["pretrained"] = "pretrained"
    language: str = "en"
    """For Whisper: the language in which the words are spelled."""
    window_s: float = Field(1.5, ge=1, le=30)
    """For Whisper: the least that is computed afresh of its 30 s; the rest is stored silence."""

    @property
    def learns(self) -> bool:
        return False

    @property
    def hears_carrier(self) -> bool:
        return True

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[Likelihoods]:
        texts = tuple(
            tuple(text for text in (word.label, *word.spellings) if text) for word in alternatives
        )
        return (Likelihoods(self.model, texts, self.language, self.padding_s, self.window_s),)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        return self.restore({}, alternatives)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        (front_end,) = self.front_ends(alternatives)
        by_spelling: dict[tuple[tuple[int, ...], ...], list[str]] = {}
        for word, spellings in zip(alternatives, front_end.spellings(), strict=True):
            by_spelling.setdefault(tuple(spellings), []).append(word.id)
        notes = []
        if unspelled := by_spelling.pop((), None):
            notes.append(
                f"{self.model_name} cannot spell {some_of(unspelled)}, and so never chose these "
                "words. Give them `spellings` in its alphabet."
            )
        notes += [
            f"{self.model_name} spells {some_of(words)} alike, and so always chose {words[0]}."
            for words in by_spelling.values()
            if len(words) > 1
        ]
        return _Chooser(front_end, notes)

    def describe(self) -> str:
        return (
            f"{self.model_and_revision} as published, choosing the alternative with the highest "
            "likelihood summed over its spellings, with the peak normalised and "
            f"{self.padding_s:g} s of silence at each end"
        )


@dataclass(frozen=True)
class _Chooser:
    front_end: Likelihoods
    notes: Sequence[str]

    def score(self, sounds: Sounds) -> Scores:
        return np.reshape(sounds.features[self.front_end], (-1, len(self.front_end.texts)))

    def arrays(self) -> Arrays:
        return {}
