"""What a machine is: it may learn from training talkers, and then scores every alternative.

The pipeline renders stimuli in chunks, passes each chunk through the front ends that the machines
ask for, and keeps only what comes out. Machines that ask for equal front ends share the work.
"""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from logatome.audio.files import Pcm
from logatome.corpus.words import Word
from logatome.settings import Settings
from logatome.storage.digests import digest
from logatome.usercode import is_built_in, unique_key

Arrays = dict[str, NDArray[Any]]
Scores = NDArray[np.float64]
"""Shape (stimuli, alternatives), on a logarithmic scale; the largest in a row is the response.

Never NaN. An alternative that cannot be scored gets -inf, and a row of them is a rejection.
"""


class FrontEnd(Hashable, Protocol):
    """A frozen dataclass that turns each stimulus into an array, whatever else is in its chunk."""

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> Sequence[NDArray[Any]]: ...


@dataclass(frozen=True)
class Sounds:
    """Stimuli as a machine gets them: with no name, word or talker."""

    features: Mapping[FrontEnd, Sequence[NDArray[Any]]]
    """For each front end, an array for each stimulus. Shared, so never changed in place."""
    rate_hz: int

    def __len__(self) -> int:
        return len(next(iter(self.features.values())))

    def take(self, positions: Sequence[int]) -> Self:
        """The features of only the stimuli at these positions."""
        chosen = {end: [arrays[i] for i in positions] for end, arrays in self.features.items()}
        return type(self)(chosen, self.rate_hz)


@dataclass(frozen=True)
class Examples:
    """Stimuli to learn from. Their words may include training-only ones.

    A predictor gets each recording `draws` times in a row, and each draw in every `Mix`.
    """

    sounds: Sounds
    words: Sequence[Word]
    talkers: Sequence[str]
    draws: int = 1

    def take(self, positions: Sequence[int]) -> Self:
        """The training examples at these positions, with their words and talkers."""
        return type(self)(
            self.sounds.take(positions),
            [self.words[i] for i in positions],
            [self.talkers[i] for i in positions],
        )


class Model(Protocol):
    """A machine that is ready to answer on one list of alternatives. Threads may share it."""

    def score(self, sounds: Sounds) -> Scores:
        """Score every alternative for each stimulus, whatever other stimuli come with it."""

    def arrays(self) -> Arrays | None:
        """All that `Machine.restore` needs, with no Python objects; None if it cannot be saved."""

    @property
    def notes(self) -> Sequence[str]:
        """Sentences for the report, such as which words had no training data."""


class Machine(Settings):
    """A `[machines.NAME]` section. Every `type` of machine takes these keys."""

    type: str = "custom"
    train: Literal["clean", "matched", "mixed"] = "clean"
    """What it learns from: clean speech, the condition and level of the test, or a mix of all."""
    choice: Literal["closed", "semi-open"] = "closed"
    """With "semi-open" it chooses among all the words at once (Meyer 3.1)."""
    adapt: bool = False
    """Adapt to each test talker on that talker's training-only words. The report says so."""
    draws: int | None = Field(None, ge=1, le=1000)
    """In how many draws of the noise it hears each stimulus. By default as many as give 400
    trials at each level, which fixes a threshold to about 0.3 dB."""

    @property
    def predicts(self) -> bool:
        """Whether the machine is a predictor, which learns the test's own recordings."""
        return False

    @property
    def uses_training_only_words(self) -> bool:
        """Whether `learn` is to get the training talkers' other words and sentences too."""
        return False

    @property
    def trained_on_talkers(self) -> frozenset[str]:
        """Talkers from whom it learned before this study, and on whom it must not be tested."""
        return frozenset()

    @property
    def learns(self) -> bool:
        """Whether the machine is trained on the study's talkers, as a pretrained one is not."""
        return True

    @property
    def hears_carrier(self) -> bool:
        """Whether the machine is given the whole carrier phrase, and alternatives that are spelled
        as whole phrases. If not, the word is cut out of each stimulus for it."""
        return False

    @property
    def runs_users_code(self) -> bool:
        """Whether the machine runs a user's code, which may read files unknown to the cache. Some
        of its cached answers are then computed again, to check that they still hold."""
        return False

    @property
    def portable(self) -> bool:
        """Whether worker processes may each train and run a copy of it. If not, it stays on threads
        of the calling process, as the user's own code and large networks do."""
        return is_built_in(self) and not self.runs_users_code

    @abstractmethod
    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        """The front ends, at least one, whose output `learn` and `Model.score` will be given."""

    @abstractmethod
    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        """Train a model for one closed set. A machine that does not learn gets no examples."""

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        """Rebuild a trained model from its `Model.arrays`. Needed unless those are None."""
        raise NotImplementedError(f"{type(self).__name__} gives arrays, so it needs `restore`.")

    def adapted(self, model: Model, examples: Examples) -> Model:
        """Adapt a copy of `model` to the one talker of `examples`. Only needed for `adapt`."""
        raise NotImplementedError

    def outside_inputs(self) -> Sequence[str]:
        """Digests of what decides its answers besides these settings: code files, weights."""
        return ()

    def key(self) -> str:
        """The digest under which its work is cached. A user's subclass gets a new one each time."""
        return digest(repr(self), *self.outside_inputs()) if is_built_in(self) else unique_key()

    @abstractmethod
    def describe(self) -> str:
        """A phrase for the methods paragraph, such as "whole-word hidden Markov models with..."."""
