"""The `type = "hmm"` section of a study."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from logatome.audio.mfcc import CLASSIC, Mfcc
from logatome.corpus.words import Word
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Machine, Model


class Hmm(Machine):
    """A left-to-right hidden Markov model for each word (Meyer 3.3)."""

    type: Literal["hmm"] = "hmm"
    recipe: Literal["default", "classic"] = "default"
    """With "classic" it is the usual HTK recipe, which has no silence model."""
    states: int | None = Field(None, ge=1, le=100)
    """States a word. Left out: three a phone where the phones are known, and otherwise 8."""
    mixtures: int = Field(4, ge=1, le=256)
    """Gaussians a state."""

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        return (CLASSIC if self.recipe == "classic" else Mfcc(),)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        from logatome.machines.hmm.model import train

        return train(self, examples, alternatives)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        from logatome.machines.hmm.model import Recogniser
        from logatome.machines.hmm.states import States

        return Recogniser(self, States(**arrays), alternatives)

    def describe(self) -> str:
        return f"whole-word hidden Markov models with {self.mixtures} Gaussians a state"
