"""Passing a recording through a condition's steps, and the gain that keeps all from clipping."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from logatome import workers
from logatome.audio.levels import db_to_gain, peak
from logatome.corpus.model import Corpus, Recording
from logatome.seeds import derive_seed
from logatome.stimuli.protocol import Effect, Mix, Sound, Step, StepContext, levels_of
from logatome.storage.cache import Cache
from logatome.storage.digests import digest
from logatome.usercode import unique_key


class Overload(Exception):
    """Raised when a sound would clip, so that its noise can be drawn again."""


@dataclass(frozen=True)
class Link:
    """One step of a chain: its settings, and the effect that was prepared from them."""

    step: Step
    effect: Effect


@dataclass(frozen=True)
class Headroom:
    """A gain that keeps a condition's stimuli from clipping, the same for all of them. It comes
    `before` a step that must not be overloaded, or after the last step if that is None."""

    gain_db: float
    before: Step | None

    def peak(self, sound: Sound, rate_hz: int) -> float:
        """The sound's peak as the next step will meet it. Above 1 it would clip."""
        if self.before and len(sound.samples):
            return self.before.entering_peak(sound.samples, rate_hz)
        return peak(sound.samples)


@dataclass(frozen=True)
class Chain:
    """A condition's steps, or its first few, prepared for one corpus, with gains for headroom."""

    seed: int
    rate_hz: int
    links: tuple[Link | Headroom, ...] = ()

    @cached_property
    def steps(self) -> dict[int, Step]:
        """The settings of each step, under its position among the links."""
        return {n: link.step for n, link in enumerate(self.links) if isinstance(link, Link)}

    @property
    def effects(self) -> list[Effect]:
        """The prepared effect of each step, in order, without the gains for headroom."""
        return [link.effect for link in self.links if isinstance(link, Link)]

    @cached_property
    def ladder_at(self) -> int | None:
        """The position of the link that holds the ladder."""
        return next((position for position, step in self.steps.items() if step.lists()), None)

    @property
    def levels(self) -> tuple[float | None, ...]:
        """The levels of the ladder among these steps, or `(None,)` if none of them has one."""
        return levels_of(self.steps.values())

    @cached_property
    def random(self) -> bool:
        """Whether any step draws random numbers, so that the stimuli depend on the seed."""
        return any(step.random for step in self.steps.values())

    @property
    def portable(self) -> bool:
        """Whether worker processes may run it."""
        steps = (link.step if isinstance(link, Link) else link.before for link in self.links)
        return all(step is None or step.portable for step in steps)

    @property
    def adds_noise(self) -> bool:
        """Whether any step mixes in a masker."""
        return any(effect.adds_noise for effect in self.effects)

    @property
    def gain_db(self) -> float:
        """The sum of the gains, in dB, that keep the chain's stimuli from clipping."""
        return sum(link.gain_db for link in self.links if isinstance(link, Headroom))

    @cached_property
    def training_differs(self) -> bool:
        """Whether training stimuli differ from test stimuli, as with babble or a noise file."""
        return any(effect.training_differs for effect in self.effects)

    def then(self, link: Link | Headroom) -> "Chain":
        """A copy of the chain with this step or gain added at its end."""
        return Chain(self.seed, self.rate_hz, (*self.links, link))

    def key(self, level: float | None) -> str:
        """The cache key of a level's stimuli: a digest of all that decides them, bar the
        recording."""
        if any(step.in_memory for step in self.steps.values()):
            return unique_key()
        parts = (k.effect.key(level) if isinstance(k, Link) else k.gain_db for k in self.links)
        return digest(self.seed if self.random else None, self.rate_hz, *parts)

    def seed_of(self, recording: Recording) -> int:
        """The seed of a recording's noise. It follows the audio, so renaming a file keeps it."""
        return derive_seed(self.seed, "stimulus", recording.digest or recording.file)

    def run(
        self,
        corpus: Corpus,
        recording: Recording,
        level: float | None,
        *,
        held_out: frozenset[str] | None = None,
        attempt: int = 0,
        mix: Mix | None = None,
        sound: Sound | None = None,
        part: slice = slice(None),
    ) -> Sound:
        """Pass a recording through the condition's steps, or pass `sound` through a `part` of them.

        Each `attempt` uses other random numbers. A sound that would clip raises `Overload`, so that
        the caller can try other noise. A predictor's `mix` never raises, since its noise must stay
        the same.
        """
        sound = sound or Sound(corpus.load(recording))
        seed = self.seed_of(recording) if self.random else 0
        for position in range(len(self.links))[part]:
            link = self.links[position]
            if isinstance(link, Headroom):
                sound = sound.scaled(link.gain_db) if link.gain_db else sound
                if mix is None and not link.peak(sound, self.rate_hz) <= 1:
                    raise Overload
                continue
            # Only the step with the ladder knows the level, so the others draw alike at each.
            own_level = level if position == self.ladder_at else None
            kind = link.step.type
            earlier = sum(step.type == kind for n, step in self.steps.items() if n < position)
            purpose = kind, earlier, own_level, attempt
            context = StepContext(
                corpus,
                recording,
                own_level,
                held_out,
                seed if link.step.random else None,
                purpose,
                mix or Mix.USUAL,
            )
            sound = link.effect.apply(sound, context)
        return sound


_RESAMPLING_PEAK_GAIN = 4.0
_CHUNK = 64


def excess_db(
    chain: Chain, before: Step | None, corpus: Corpus, cache: Cache, *, gain_db: float = 0.0
) -> float:
    """By how many dB the loudest stimulus would clip after a gain of `gain_db`; 0 if none would.

    Only the recordings that no bound clears are rendered.
    """
    limit = db_to_gain(-max(gain_db, 0.0))
    bound = math.prod(effect.peak_gain(chain.rate_hz) for effect in chain.effects)
    if before:
        bound *= _RESAMPLING_PEAK_GAIN  # the step may resample before it needs full scale
    bounds = {True: bound, False: bound * _RESAMPLING_PEAK_GAIN}
    doubtful = [
        r for r in corpus.recordings if not r.peak * bounds[r.rate_hz == chain.rate_hz] <= limit
    ]
    measure = partial(_highest_peak, headroom := Headroom(0.0, before), limit)
    what = f"peak before {before.type}" if before else f"peak above {limit}"
    portable = chain.then(headroom).portable
    highest = _largest(what, measure, chain, corpus, doubtful, cache, portable=portable)
    return max(20 * math.log10(highest) + gain_db, 0.0) if highest else 0.0


def longest(chain: Chain, corpus: Corpus, cache: Cache) -> int:
    """The most samples that the chain makes of a testable recording."""
    length = round(max((r.duration_s for r in corpus.testable), default=0) * chain.rate_hz)
    for effect in chain.effects:
        if effect.adds_noise:
            return 0  # the first noise has set the length, and later ones fill it
        if (added := effect.added_samples()) is None:
            tested, portable = corpus.testable, chain.portable
            return int(_largest("length", _length, chain, corpus, tested, cache, portable=portable))
        length += added
    return length


def _length(chain: Chain, corpus: Corpus, recording: Recording) -> float:
    return max(len(chain.run(corpus, recording, level).samples) for level in chain.levels)


def _highest_peak(
    headroom: Headroom, limit: float, chain: Chain, corpus: Corpus, recording: Recording
) -> float:
    """A recording's highest peak at any level, or 0 if a bound shows that it is within `limit`."""
    last = max(len(chain.links) - 1, 0)
    fork = last if chain.ladder_at is None else chain.ladder_at
    final = chain.effects[-1] if fork == last and last in chain.steps else None
    highest = 0.0
    for held_out in (None, frozenset[str]()) if chain.training_differs else (None,):
        run = partial(chain.run, corpus, recording, held_out=held_out)
        with suppress(Overload):  # a draw that beat the bound; rendering will make another
            shared = run(None, part=slice(fork))
            if final and final.peak_bound(shared, chain.rate_hz) <= limit:
                continue
            for level in chain.levels:
                sound = run(level, sound=shared, part=slice(fork, None))
                highest = max(highest, headroom.peak(sound, chain.rate_hz))
    return highest


def _largest(
    what: str,
    measure: Callable[[Chain, Corpus, Recording], float],
    chain: Chain,
    corpus: Corpus,
    recordings: Sequence[Recording],
    cache: Cache,
    *,
    portable: bool,
) -> float:
    """The largest value of `measure`, such as a stimulus's peak or length, over the recordings.
    Each recording's value is cached under the name `what`."""
    if not recordings:
        return 0.0
    key = digest(what, *map(chain.key, chain.levels))
    names = [f"{r.digest} {r.talker} {r.file}" for r in recordings]

    def measure_all() -> float:
        known: dict[str, float] = cache.value(key) or {}
        todo = {name: r for name, r in zip(names, recordings, strict=True) if name not in known}
        chunks = workers.map_chunks(
            partial(_measure_each, partial(measure, chain, corpus)),
            list(todo.values()),
            size=_CHUNK,
            title="Measuring the stimuli",
            portable=portable,
        )
        known.update(zip(todo, (value for chunk in chunks for value in chunk), strict=True))
        cache.keep_value(key, {name: known[name] for name in names})
        return max(known[name] for name in names)

    return cache.remember(digest(key, "\n".join(names)), measure_all)


def _measure_each(measure: Callable[[Recording], float], chunk: Sequence[Recording]) -> list[float]:
    return [measure(recording) for recording in chunk]
