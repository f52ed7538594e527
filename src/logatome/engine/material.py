"""What a machine learns from and is tested on, in one closed set.

A recogniser learns from some talkers and is tested on others (`OtherTalkers`). A predictor
practises on the very recordings of its test, in other noise (`Practice`). The rest of the engine
treats the two alike.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from logatome.corpus.model import Recording
from logatome.design.folds import Fold, PracticeList
from logatome.stimuli.protocol import Mix
from logatome.stimuli.renderer import Renderer
from logatome.storage.digests import digest

_PRACTICE_DRAWS = 3
_PRACTICE_MIXTURES = 96
"""The fewest draws of the noise that a predictor learns from: of each recording, and in all."""


class Material(ABC):
    """The recordings from which one model learns, and those on which it is then tested."""

    @property
    @abstractmethod
    def tested(self) -> Sequence[Recording]:
        """The recordings of the test."""

    @property
    @abstractmethod
    def test_talkers(self) -> frozenset[str]:
        """The talkers of the test, some of whom may have no recording in this closed set."""

    @abstractmethod
    def learned(self, others: Sequence[Recording] = ()) -> Sequence[Recording]:
        """The recordings to learn from: of the closed set, and any allowed of these `others`."""

    @property
    @abstractmethod
    def training_draws(self) -> int:
        """With how many different samples of noise each recording is learned."""

    @property
    @abstractmethod
    def mixes(self) -> Sequence[Mix | None]:
        """In which mixes each draw is learned. None is the mix that listeners hear."""

    @abstractmethod
    def held_out(self, renderer: Renderer) -> frozenset[str] | None:
        """The talkers whose voices must stay out of the noise of training. None if the training
        stimuli of this renderer are those that a listener would hear."""

    @abstractmethod
    def purpose(self, choice: str, level: float | None) -> tuple[str | float | None, ...]:
        """What sets the random numbers of this training apart from those of any other."""

    @property
    @abstractmethod
    def training_key(self) -> str:
        """A digest of the recordings that are learned."""

    @property
    @abstractmethod
    def test_key(self) -> str:
        """A digest of the recordings that are tested."""


@dataclass(frozen=True)
class OtherTalkers(Material):
    """A recogniser's material: it never learns from a talker on whom it is tested."""

    recordings: Sequence[Recording] = field(repr=False)
    """Those of the closed set, by every talker."""
    fold: Fold
    talker_keys: Mapping[str, str] = field(repr=False)
    """For each talker, a digest of their recordings, those of training-only words included."""

    @property
    def tested(self) -> Sequence[Recording]:
        return [r for r in self.recordings if r.talker in self.fold.test]

    @property
    def test_talkers(self) -> frozenset[str]:
        return self.fold.test

    def learned(self, others: Sequence[Recording] = ()) -> Sequence[Recording]:
        return list(filter(self.fold.learns_from, [*self.recordings, *others]))

    @property
    def training_draws(self) -> int:
        return 1

    @property
    def mixes(self) -> Sequence[Mix | None]:
        return [None]

    def held_out(self, renderer: Renderer) -> frozenset[str] | None:
        return self.fold.test if renderer.training_differs else None

    def purpose(self, choice: str, level: float | None) -> tuple[str | float | None, ...]:
        return "training", choice, self.fold.name

    @cached_property
    def training_key(self) -> str:
        fold = self.fold
        return digest(self._key_of(fold.train), sorted(fold.test), sorted(fold.withheld))

    @cached_property
    def test_key(self) -> str:
        return self._key_of(self.fold.test)

    def _key_of(self, talkers: frozenset[str]) -> str:
        return digest("".join(self.talker_keys.get(talker, "") for talker in sorted(talkers)))


@dataclass(frozen=True)
class Practice(Material):
    """A predictor's material: it learns the recordings of its test, but never their noise."""

    recordings: PracticeList = field(repr=False)
    number: int
    """Its position among the lists of the closed set."""

    @property
    def tested(self) -> Sequence[Recording]:
        return self.recordings.tested

    @property
    def test_talkers(self) -> frozenset[str]:
        return frozenset(recording.talker for recording in self.tested)

    def learned(self, others: Sequence[Recording] = ()) -> Sequence[Recording]:
        return self.recordings.known

    @property
    def training_draws(self) -> int:
        return max(_PRACTICE_DRAWS, math.ceil(_PRACTICE_MIXTURES / len(self.recordings.known)))

    @property
    def mixes(self) -> Sequence[Mix | None]:
        return list(Mix)

    def held_out(self, renderer: Renderer) -> frozenset[str] | None:
        return frozenset()

    def purpose(self, choice: str, level: float | None) -> tuple[str | float | None, ...]:
        return "practice", choice, self.number, level

    @cached_property
    def training_key(self) -> str:
        return _audio_key(self.recordings.known)

    @cached_property
    def test_key(self) -> str:
        return _audio_key(self.recordings.tested)


def _audio_key(recordings: Sequence[Recording]) -> str:
    return digest(*(f"{r.file}\0{r.word}\0{r.talker}\0{r.digest}" for r in recordings))
