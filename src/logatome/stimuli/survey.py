"""What a chain makes of a whole corpus: the highest peak and the greatest length."""

import math
from collections.abc import Callable, Sequence

from logatome import cores, progress
from logatome.audio.levels import peak
from logatome.corpus.model import Corpus, Recording
from logatome.files.cache import Cache
from logatome.files.digests import digest
from logatome.stimuli.chain import Chain, Overload
from logatome.stimuli.noise import Masking

_RESAMPLING_PEAK_GAIN = 4.0
_CHUNK = 64


def headroom_db(chain: Chain, corpus: Corpus, cache: Cache) -> float:
    """The gain, in whole dB and 0 if none is needed, that keeps the chain's output from clipping.

    Only the recordings that no bound clears are rendered.
    """
    bound = _RESAMPLING_PEAK_GAIN * math.prod(e.peak_gain(chain.rate_hz) for e in chain.effects)
    doubtful = [r for r in corpus.recordings if not r.peak * bound <= 1]
    highest = _largest("peak", _highest_peak, chain, corpus, doubtful, cache)
    return float(math.floor(-20 * math.log10(highest) - 1e-4)) if highest > 1 else 0.0


def longest(chain: Chain, corpus: Corpus, cache: Cache) -> int:
    """The most samples that the chain makes of a testable recording."""
    length = round(max((r.duration_s for r in corpus.testable), default=0) * chain.rate_hz)
    for effect in chain.effects:
        if isinstance(effect, Masking):
            return 0  # the first noise has set the length, and later ones fill it
        if (added := effect.added_samples()) is None:
            return int(_largest("length", _length, chain, corpus, corpus.testable, cache))
        length += added
    return length


def _length(chain: Chain, corpus: Corpus, recording: Recording) -> float:
    return max(len(chain.run(corpus, recording, level).samples) for level in chain.levels)


def _highest_peak(chain: Chain, corpus: Corpus, recording: Recording) -> float:
    """Over all levels. Where it is below full scale, any bound that is too may stand for it."""
    last = len(chain.links) - 1
    fork = max(last, 0) if chain.ladder_at is None else chain.ladder_at
    differs = any(effect.training_differs for effect in chain.effects)
    highest = 0.0
    for held_out in (None, frozenset[str]()) if differs else (None,):
        try:
            shared = chain.run(corpus, recording, None, held_out=held_out, part=slice(fork))
            noise = chain.links[fork].effect if fork == last else None
            if isinstance(noise, Masking) and noise.peak_bound(shared, chain.rate_hz) <= 1:
                continue
            rest = slice(fork, None)
            for level in chain.levels:
                sound = chain.run(
                    corpus, recording, level, held_out=held_out, sound=shared, part=rest
                )
                highest = max(highest, peak(sound.samples))
        except Overload:  # only a draw that a bound cleared; rendering will make another
            continue
    return highest


def _largest(
    what: str,
    measure: Callable[[Chain, Corpus, Recording], float],
    chain: Chain,
    corpus: Corpus,
    recordings: Sequence[Recording],
    cache: Cache,
) -> float:
    """The largest measure of any of the recordings, each of which is measured only once."""
    if not recordings:
        return 0.0
    key = digest(what, *map(chain.key, chain.levels))
    names = [f"{r.digest} {r.talker} {r.file}" for r in recordings]

    def measure_all() -> float:
        known: dict[str, float] = cache.value(key) or {}
        todo = [pair for pair in zip(names, recordings, strict=True) if pair[0] not in known]

        def measure_chunk(start: int) -> None:
            chunk = todo[start : start + _CHUNK]
            known.update((name, measure(chain, corpus, recording)) for name, recording in chunk)
            advance(len(chunk))

        with progress.track(f"Finding the greatest {what} of the stimuli", len(todo)) as advance:
            cores.spread(measure_chunk, range(0, len(todo), _CHUNK))
        cache.keep_value(key, {name: known[name] for name in names})
        return max(known[name] for name in names)

    return cache.remember(digest(key, "\n".join(names)), measure_all)
