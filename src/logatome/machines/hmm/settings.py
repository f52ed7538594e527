"""The `type = "hmm"` section of a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from logatome.audio.features.front_ends import FrontEndName, describe_features, frame_features
from logatome.audio.features.mfcc import CLASSIC, Mfcc
from logatome.corpus.words import Word
from logatome.machines.hmm.front_end import Normalised
from logatome.machines.protocol import FrontEnd, Machine

USUAL_STATES = 8

_WARPS = (1.0, 0.9, 0.95, 1.05, 1.1)
_DISCRIMINATIVE_PAIRS = 40_000


class HmmSettings(Machine):
    """The keys of an `hmm` machine, and the features and numbers of states that they imply."""

    type: Literal["hmm"] = "hmm"
    recipe: Literal["default", "classic"] = "default"
    """With "classic" it is the usual HTK recipe, which has no silence model."""
    states: int | None = Field(None, ge=1, le=100)
    """States a word. Left out: `states_per_phone` for each phone, or 8 if classic or no phones."""
    states_per_phone: int = Field(3, ge=1, le=10)
    """States for each phone of a word."""
    mixtures: int = Field(4, ge=1, le=128)
    """Gaussians a state. Cox's baseline has 3."""
    front_end: FrontEndName = "mfcc"
    """The features of each 10 ms frame."""
    voicing: bool = False
    """Add voicing features to them."""
    share_phones: bool = False
    """Build words from models of their phones, which also learn from training-only words."""
    discriminative: bool | None = None
    """Train also to tell words apart. Left out: in the default recipe, unless the set is large."""
    vtln: bool = False
    """Normalise vocal tract length, from the one stimulus."""

    @model_validator(mode="after")
    def _states_are_counted_one_way(self) -> Self:
        if self.states and self.share_phones:
            raise ValueError("with share_phones, give states_per_phone in place of states.")
        given = self.states_per_phone != HmmSettings.model_fields["states_per_phone"].default
        if given and not self._counts_by_phones:
            raise ValueError(
                "states_per_phone has no effect beside states, nor in the classic recipe "
                "without share_phones."
            )
        return self

    @property
    def _counts_by_phones(self) -> bool:
        return self.share_phones or (self.recipe == "default" and not self.states)

    def states_of(self, word: Word) -> int:
        """How many states the word passes through, silence aside."""
        if self._counts_by_phones and word.phones:
            return self.states_per_phone * len(word.phones)
        return self.states or USUAL_STATES

    @property
    def uses_training_only_words(self) -> bool:
        return self.share_phones or self.adapt

    def discriminates(self, *, examples: int, words: int) -> bool:
        """Whether to train discriminatively, which tries each example against each word."""
        if self.discriminative is None:
            return (
                self.recipe == "default" and words > 1 and examples * words <= _DISCRIMINATIVE_PAIRS
            )
        return self.discriminative and words > 1

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        mfcc = CLASSIC if self.recipe == "classic" else Mfcc()
        ends = [
            frame_features(self.front_end, voicing=self.voicing, mfcc=replace(mfcc, warp=warp))
            for warp in (_WARPS if self.vtln else _WARPS[:1])
        ]
        if self.recipe == "classic":
            return ends
        return [Normalised(end, keeps_noise=self.train != "clean") for end in ends]

    def describe(self, words: Sequence[Word] = ()) -> str:
        """With the `words` that it learnt, it says only how many states these got."""
        default = self.recipe == "default"
        kind = "phone" if self.share_phones else "whole-word"
        states = f"{self.states or USUAL_STATES} states a word"
        has_phones = {bool(word.phones) for word in words} or {True, False}
        if self._counts_by_phones and True in has_phones:
            otherwise = f" (without phones, {states})" if False in has_phones else ""
            states = f"{self.states_per_phone} states a phone{otherwise}"
        small = f"sets with up to {_DISCRIMINATIVE_PAIRS:,} pairs of an example and a word"
        extras = {
            "HTK's classic recipe": not default,
            "a silence model, a linear discriminant projection and word durations": default,
            "discriminative training": self.discriminative,
            f"discriminative training on {small}": default and self.discriminative is None,
            "vocal tract length normalisation": self.vtln,
        }
        return (
            f"{kind} hidden Markov models with {states} and {self.mixtures} "
            f"{'Gaussians' if self.mixtures > 1 else 'Gaussian'} a state, on "
            f"{describe_features(self.front_end, voicing=self.voicing)} "
            f"({'; '.join(text for text, used in extras.items() if used)})"
        )
