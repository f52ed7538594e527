"""A published recogniser, made to choose: each alternative scores its likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from logatome.audio.files import Pcm
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, some_of
from logatome.machines.pretrained.model_files import adapter_for, writes_phones
from logatome.machines.pretrained.settings import NetworkChoice, NetworkMachine
from logatome.machines.protocol import Arrays, Examples, Model, Scores, Sounds
from logatome.storage.digests import file_digest

if TYPE_CHECKING:
    from logatome.machines.pretrained.network import Network

_CTC_STEP_S, _WHISPER_STEP_S = 0.1, 0.5
"""Stimuli are padded to a multiple of this, so that many have one length and share a batch."""


@dataclass(frozen=True)
class Likelihoods:
    """A front end: for each alternative, the log of the summed probabilities of its spellings."""

    choice: NetworkChoice
    texts: tuple[tuple[str, ...], ...]
    """The ways to write each alternative or, with `by_phones`, its phones."""
    by_phones: bool
    language: str
    padding_s: float
    window_s: float

    def network(self) -> "Network":
        """The loaded model."""
        from logatome.machines.pretrained.network import load_network

        return load_network(self.choice, with_text=True, language=self.language)

    def spellings(self, network: "Network") -> list[list[tuple[int, ...]]]:
        """The distinct lists of tokens for each alternative."""
        from logatome.machines.pretrained.ctc import Ctc

        if self.by_phones:
            if not isinstance(network, Ctc):
                raise LogatomeError(
                    f'`writes` is "phones", but {self.choice.model} is a Whisper model.'
                )
            return [network.spell_phones(phones) for phones in self.texts]
        return [
            sorted({tokens for text in texts for tokens in network.spell(text, self.language)})
            for texts in self.texts
        ]

    @property
    def advice(self) -> str:
        """What to do about words that the model cannot spell."""
        if self.by_phones:
            return "Write the words' `phones` with the symbols of its vocab.json."
        return "Give the words `spellings` in its alphabet."

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[NDArray[np.float64]]:
        from logatome.machines.pretrained.network import in_batches
        from logatome.machines.pretrained.whisper import Whisper

        network = self.network()
        spellings = self.spellings(network)
        all_spellings = [tokens for word in spellings for tokens in word]
        if not all_spellings:
            written = (" ".join(texts) if self.by_phones else texts[0] for texts in self.texts)
            raise LogatomeError(
                f"{self.choice.model} can spell none of {some_of(written)}. {self.advice}"
            )
        is_whisper = isinstance(network, Whisper)
        rows = in_batches(
            network,
            stimuli,
            rate_hz,
            lambda sounds, _: network.likelihoods(sounds, all_spellings),
            padding_s=self.padding_s,
            step_s=_WHISPER_STEP_S if is_whisper else _CTC_STEP_S,
            shortest_s=self.window_s if is_whisper else _CTC_STEP_S,
        )
        scores = np.reshape(rows, (-1, len(all_spellings))).astype(np.float64)
        by_word = np.split(scores, np.cumsum([len(word) for word in spellings])[:-1], axis=1)
        return list(np.column_stack([np.logaddexp.reduce(word, axis=1) for word in by_word]))


class Pretrained(NetworkMachine):
    """A CTC or Whisper model as it was published."""

    type: Literal["pretrained"] = "pretrained"
    language: str = "en"
    """The language in which the words are spelled: for Whisper a name or a code such as "de", and
    for a model with a head for each language, such as MMS, a code such as "deu"."""
    writes: Literal["letters", "phones"] | None = None
    """Whether a CTC model scores the words' spellings or their `phones`. By default phones if its
    tokenizer is one for phones."""
    window_s: float | None = Field(None, ge=1, le=30)
    """For Whisper: the least that is computed afresh of its 30 s; the rest is stored silence.
    By default 1, or 1.5 with `exact`. 30 also sets `exact`."""

    @property
    def network(self) -> NetworkChoice:
        return super().network._replace(exact=self.exact or self.window_s == 30)

    @property
    def learns(self) -> bool:
        return False

    @property
    def hears_carrier(self) -> bool:
        return not self._by_phones  # the phones of a carrier are not known

    @property
    def _by_phones(self) -> bool:
        try:
            return self.writes == "phones" if self.writes else writes_phones(self.model)
        except LogatomeError:  # `outside_inputs` reports it, and the other machines go on
            return False

    def outside_inputs(self) -> Sequence[str]:
        adapter = adapter_for(self.model, self.language)
        return [*super().outside_inputs(), *([file_digest(adapter)] if adapter else [])]

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[Likelihoods]:
        by_phones = self._by_phones
        if by_phones and (lacking := [word.id for word in alternatives if not word.phones]):
            raise LogatomeError(
                f"{self.model_name} scores phones, and the table of words gives no `phones` for "
                f"{some_of(lacking)}."
            )
        texts = tuple(
            word.phones if by_phones else tuple(filter(None, (word.label, *word.spellings)))
            for word in alternatives
        )
        options = self.language, self.padding_s, self.window_s or (1.5 if self.exact else 1)
        return (Likelihoods(self.network, texts, by_phones, *options),)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        return self.restore({}, alternatives)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        (front_end,) = self.front_ends(alternatives)
        by_spelling: dict[tuple[tuple[int, ...], ...], list[str]] = {}
        spelled = front_end.spellings(front_end.network())
        for word, spellings in zip(alternatives, spelled, strict=True):
            by_spelling.setdefault(tuple(spellings), []).append(word.id)
        notes = []
        if unspelled := by_spelling.pop((), None):
            notes.append(
                f"{self.model_name} cannot spell {some_of(unspelled)}, and so never chose these "
                f"words. {front_end.advice}"
            )
        notes += [
            f"{self.model_name} spells {some_of(words)} alike, and so always chose {words[0]}."
            for words in by_spelling.values()
            if len(words) > 1
        ]
        return _Chooser(front_end, notes)

    def describe(self) -> str:
        scored = "of its phones" if self._by_phones else "summed over its spellings"
        return (
            f"{self.model_and_revision} as published, choosing the alternative with the "
            f"highest likelihood {scored}, with the peak normalised and {self.padding_s:g} s of "
            "silence at each end"
        )


@dataclass(frozen=True)
class _Chooser:
    """The model of a machine that learns nothing: its front end has already given the scores."""

    front_end: Likelihoods
    notes: Sequence[str]

    def score(self, sounds: Sounds) -> Scores:
        return np.reshape(sounds.features[self.front_end], (-1, len(self.front_end.texts)))

    def arrays(self) -> Arrays:
        return {}
