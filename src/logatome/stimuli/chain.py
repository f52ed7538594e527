"""The way of a recording through the steps of a condition."""

from dataclasses import dataclass
from functools import cached_property

from logatome.audio.levels import peak
from logatome.corpus.model import Corpus, Recording
from logatome.files.digests import digest
from logatome.seeds import derive_seed
from logatome.stimuli.step import Effect, Sound, Step, Turn


class Overload(Exception):
    """A sound passed full scale where it must not."""


@dataclass(frozen=True)
class Link:
    """A step with its effect, or else a gain for headroom and the check that it suffices."""

    step: Step | None = None
    effect: Effect | None = None
    gain_db: float = 0.0


@dataclass(frozen=True)
class Chain:
    """All or the first of a condition's steps, ready for one corpus."""

    seed: int
    rate_hz: int
    links: tuple[Link, ...] = ()

    @property
    def effects(self) -> list[Effect]:
        """Without the gains between them."""
        return [link.effect for link in self.links if link.effect]

    @cached_property
    def ladder_at(self) -> int | None:
        """The position of the link that holds the ladder."""
        return next((n for n, k in enumerate(self.links) if k.step and k.step.lists()), None)

    @property
    def levels(self) -> tuple[float | None, ...]:
        """`(None,)` until the ladder is reached."""
        lists = (levels for k in self.links if k.step for levels in k.step.lists().values())
        return next(lists, (None,))

    @cached_property
    def random(self) -> bool:
        """Whether the seed matters."""
        return any(link.step.random for link in self.links if link.step)

    def then(self, link: Link) -> "Chain":
        """A chain that is one link longer."""
        return Chain(self.seed, self.rate_hz, (*self.links, link))

    def key(self, level: float | None) -> str:
        """The digest of all but the recording that decides the samples."""
        parts = (link.effect.key(level) if link.effect else link.gain_db for link in self.links)
        return digest(self.seed if self.random else None, self.rate_hz, *parts)

    def seed_of(self, recording: Recording) -> int:
        """It follows the audio, so moving or renaming a file changes nothing."""
        return derive_seed(self.seed, "stimulus", recording.digest or recording.file)

    def run(
        self,
        corpus: Corpus,
        recording: Recording,
        level: float | None,
        *,
        held_out: frozenset[str] | None = None,
        draw: int = 0,
        sound: Sound | None = None,
        part: slice = slice(None),
    ) -> Sound:
        """Pass the recording through the chain, or `sound` through a `part` of it."""
        sound = sound or Sound(corpus.load(recording))
        seed = self.seed_of(recording) if self.random else 0
        for position in range(len(self.links))[part]:
            link = self.links[position]
            if link.step and link.effect:
                # Steps before the ladder do the same at every level.
                own_level = level if position == self.ladder_at else None
                earlier = sum(type(k.step) is type(link.step) for k in self.links[:position])
                purpose = link.step.type, earlier, own_level, draw
                turn = Turn(corpus, recording, own_level, held_out, seed, purpose)
                sound = link.effect.apply(sound, turn)
                continue
            if link.gain_db:
                sound = sound.scaled(link.gain_db)
            if not peak(sound.samples) <= 1:
                raise Overload
        return sound
