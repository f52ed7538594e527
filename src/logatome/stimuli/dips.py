"""How much noise lies under the word itself.

An SNR takes the noise over the whole stimulus. Where the noise has a dip or a pause, the word that
falls into it is masked less than the SNR says.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from logatome import cores
from logatome.audio.files import Samples
from logatome.audio.levels import db_to_gain, rms
from logatome.corpus.model import Corpus, Recording
from logatome.errors import some_of
from logatome.stimuli.chain import Chain, Link
from logatome.stimuli.maskers import NoiseFile, in_sampling_order
from logatome.stimuli.noise import PreparedNoise
from logatome.stimuli.protocol import Effect, Sound, StepContext
from logatome.stimuli.renderer import Renderer
from logatome.storage.cache import Cache
from logatome.storage.digests import digest

UNMASKED_DB = 10
"""A word is taken for unmasked if the noise under it is this much weaker than the SNR says."""

_SHORTEST_WORD_S = 0.25  # a whole cycle of noise that swells with the syllables
_ROUNDING_DB = -101.0  # the noise of rounding to 16 bits, in dBov, which no pause is below
_BLOCK_S = 0.05
_MAX_STIMULI = 5000


def word_span(speech: Samples, rate_hz: int) -> slice:
    """The samples between 1 % and 99 % of the speech's cumulative energy, widened equally on both
    sides to at least a quarter of a second."""
    energy = np.cumsum(np.square(speech), dtype=np.float64)
    first, last = np.searchsorted(energy, energy[-1] * np.array([0.01, 0.99])).tolist()
    more = max(round(_SHORTEST_WORD_S * rate_hz) - (last - first), 0) // 2
    return slice(first - more, last + more + 1)


@dataclass(frozen=True)
class _Meter(Effect):
    """Takes the place of a `noise` step, and measures its noise instead of adding it."""

    prepared: PreparedNoise
    dips_db: list[float | None] = field(default_factory=list)

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        speech, dip_db = sound.speech(), None
        if speech.any():
            place, length = self.prepared.place(sound, context.rate_hz)
            noise, word = self.prepared.noise(length, context), word_span(speech, context.rate_hz)
            under = noise[max(place.start + word.start, 0) : place.start + word.stop]
            _, noise_db = self.prepared.levels_db(context.number(self.prepared.step.snr_db))
            ratio = max(rms(under) / rms(noise), db_to_gain(_ROUNDING_DB - noise_db))
            dip_db = -20 * math.log10(ratio)
        self.dips_db.append(dip_db)
        return sound

    def key(self, level: float | None) -> str:
        return self.prepared.key(level)


def _noise_steps(chain: Chain) -> dict[int, PreparedNoise]:
    """The `noise` steps, by their positions among the links."""
    links = {n: link for n, link in enumerate(chain.links) if isinstance(link, Link)}
    return {n: link.effect for n, link in links.items() if isinstance(link.effect, PreparedNoise)}


def _dips_db(
    chain: Chain, position: int, prepared: PreparedNoise, corpus: Corpus, recording: Recording
) -> list[float | None]:
    """At each level, how far the noise under the word is below that of the whole stimulus."""
    meter = _Meter(prepared)
    metered = replace(chain, links=(*chain.links[:position], Link(chain.steps[position], meter)))
    fork = position if metered.ladder_at is None else metered.ladder_at
    shared = metered.run(corpus, recording, None, part=slice(fork))
    for level in chain.levels:
        metered.run(corpus, recording, level, sound=shared, part=slice(fork, None))
    return meter.dips_db


def dips_under_word_db(
    renderer: Renderer, corpus: Corpus, recording: Recording
) -> dict[float | None, float | None]:
    """For each level, by how many dB the SNR during the word exceeds the SNR that the last `noise`
    step sets. None without such a step, or for a silent recording.
    """
    chain = renderer.chain
    if not (noise_steps := _noise_steps(chain)):
        return dict.fromkeys(chain.levels)
    last = max(noise_steps)
    dips_db = _dips_db(chain, last, noise_steps[last], corpus, recording)
    return dict(zip(chain.levels, dips_db, strict=True))


def pause_notes(renderer: Renderer, corpus: Corpus, cache: Cache) -> list[str]:
    """A note for each noise file whose pauses leave some words unmasked."""
    chain, notes = renderer.chain, []
    for position, prepared in _noise_steps(chain).items():
        file = prepared.masker
        if not isinstance(file, NoiseFile) or _is_steady(file, prepared.length, chain.rate_hz):
            continue
        recordings = in_sampling_order(corpus.testable)
        sample = recordings[: _MAX_STIMULI // len(chain.levels)]
        dips_db = _dips_of_file_db(chain, position, corpus, sample, cache)
        if unmasked := [(db, name) for db, name in dips_db if db >= UNMASKED_DB]:
            low, high = (f"{extreme(unmasked)[0]:.0f}" for extreme in (min, max))
            among = f"{len(dips_db):,} stimuli"
            if len(sample) < len(recordings):
                among = f"a sample of {among}"
            names = dict.fromkeys(name for _, name in sorted(unmasked, reverse=True))
            notes.append(
                f"The noise file {file.path.name} has pauses that leave some words unmasked. In "
                f'{len(unmasked):,} of {among} of the condition "{renderer.condition.name}", the '
                f"SNR under the word is {low if low == high else f'{low} to {high}'} dB higher "
                f"than the one that was set: {some_of(names, most=3)}. Unless that is meant, cut "
                "the pauses out. `logatome render` gives each stimulus's `snr_under_word_db`."
            )
    return notes


def _is_steady(file: NoiseFile, length: int, rate_hz: int) -> bool:
    """Whether a noise file's test half is so even in level that it masks every word."""
    noise, block = file.halves(length, rate_hz)[0], round(_BLOCK_S * rate_hz)
    powers = np.square(noise[: len(noise) // block * block]).reshape(-1, block).mean(axis=1)
    in_word = round(_SHORTEST_WORD_S / _BLOCK_S) - 1  # whole blocks, wherever the word starts
    if len(powers) < in_word:
        return False
    spans = sliding_window_view(powers, in_word).mean(axis=1)
    return bool(spans.max() < spans.min() * 10 ** ((UNMASKED_DB - 3) / 10))


def _dips_of_file_db(
    chain: Chain, position: int, corpus: Corpus, recordings: Sequence[Recording], cache: Cache
) -> list[tuple[float, str]]:
    """For each stimulus, how far the noise under the word lies below the noise's overall level,
    with the recording's file. Any modulation that the study asks for is switched off for this."""
    prepared = _noise_steps(chain)[position]
    steady = replace(prepared, step=prepared.step.model_copy(update={"modulation_hz": None}))

    def measure() -> list[list[float | None]]:
        return cores.parallel_map(
            lambda r: _dips_db(chain, position, steady, corpus, r), recordings
        )

    names = "\n".join(f"{r.digest} {r.talker} {r.file}" for r in recordings)
    key = digest("dips", position, *map(chain.key, chain.levels), names)
    found = zip(recordings, cache.remember(key, measure), strict=True)
    return [(db, r.file) for r, dips_db in found for db in dips_db if db is not None]
