"""From a recording, a condition and a level to the exact samples that listeners get."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from logatome.audio.files import Pcm, read_audio, samples_to_pcm
from logatome.corpus.model import Corpus, Recording
from logatome.errors import LogatomeError, some_of
from logatome.stimuli.chain import Chain, Overload
from logatome.stimuli.conditions import Condition
from logatome.stimuli.noise import PreparedNoise
from logatome.stimuli.protocol import Mix
from logatome.storage.digests import digest
from logatome.trials import StimulusKey

_ATTEMPTS = 20
"""How often the noise of one stimulus is drawn anew because it would clip."""


def stimulus_digest(pcm: Pcm, rate_hz: int) -> str:
    """The digest of a stimulus's samples and rate, which each trial on it carries."""
    return digest(pcm.data, rate_hz)


class Stimulus(NamedTuple):
    """The samples of one recording in one condition at one level, with their SNR, gain and seed."""

    pcm: Pcm
    rate_hz: int
    digest: str
    snr_db: float | None = None
    """As measured at the last `noise` step; None without one, or for a silent recording."""
    gain_db: float | None = None
    """All the plain gain that the speech has had, that for headroom included."""
    seed: int | None = None
    """The seed of its random numbers, or None if no step draws any."""


@dataclass(frozen=True)
class Renderer:
    """A condition that is ready for one corpus. It is small, and threads may share it."""

    condition: Condition
    chain: Chain

    @property
    def training_differs(self) -> bool:
        """Whether stimuli for training need `held_out`, and so depend on the fold."""
        return self.chain.training_differs

    @property
    def adds_noise(self) -> bool:
        """Whether any step of the condition mixes in a masker."""
        return self.chain.adds_noise

    @property
    def has_draws(self) -> bool:
        """Whether a recording sounds different in each draw."""
        return any(step.has_draws for step in self.condition.steps)

    @property
    def headroom_db(self) -> float:
        """The gain that all its stimuli get, to match the other conditions and not to clip."""
        return self.chain.gain_db

    @cached_property
    def _changes_nothing(self) -> bool:
        return self.condition.is_clean and not self.headroom_db

    @property
    def masker_digests(self) -> list[str]:
        """The digest of the masker of each of the condition's `noise` steps."""
        return [e.masker.digest for e in self.chain.effects if isinstance(e, PreparedNoise)]

    def key(self, level: float | None) -> str:
        """The cache key of a level's stimuli: a digest of all that decides them, bar the
        recording."""
        return self.chain.key(self._checked(level))

    def _checked(self, level: float | None) -> float | None:
        if level not in self.condition.levels:
            has = f"has the levels {some_of(self.condition.levels)}"
            raise LogatomeError(
                f'The condition "{self.condition.name}" '
                f"{has if self.condition.ladder else 'is no ladder'}, so {level} is no level of it."
            )
        return None if level is None else level + 0.0

    def render(
        self,
        corpus: Corpus,
        recording: Recording,
        level: float | None,
        *,
        held_out: frozenset[str] | None = None,
        draw: int = 1,
    ) -> Stimulus:
        """The stimulus for tests or, given the test talkers of a fold, for training in it.

        People hear the first `draw` of the noise, and machines may hear further ones.
        """
        chain, level = self.chain, self._checked(level)
        if self._changes_nothing and recording.rate_hz == chain.rate_hz:
            exact = corpus.load_exact(recording)
            if exact.dtype == np.int16:
                is_surveyed = recording.digest in corpus.decoded
                name = recording.digest if is_surveyed else stimulus_digest(exact, chain.rate_hz)
                return Stimulus(exact, chain.rate_hz, name, None, 0.0)
        # The headroom covers the first draw of every test stimulus. Any other may
        # still peak higher, and is then replaced, not rescaled.
        first = (draw - 1) * _ATTEMPTS
        for attempt in range(first, first + (_ATTEMPTS if chain.random else 1)):
            try:
                sound = chain.run(corpus, recording, level, held_out=held_out, attempt=attempt)
            except Overload:
                continue
            pcm, rate_hz = samples_to_pcm(sound.samples), chain.rate_hz
            seed = chain.seed_of(recording) if chain.random else None
            name = stimulus_digest(pcm, rate_hz)
            return Stimulus(pcm, rate_hz, name, sound.snr_db, sound.gain_db, seed)
        raise LogatomeError(
            f'{recording.path}: it would clip in the condition "{self.condition.name}". If it was '
            'changed during the run, run again. If not, end the condition with a quieter "level".'
        )

    def render_practice(
        self, corpus: Corpus, recording: Recording, level: float | None, *, draw: int, mix: Mix
    ) -> Stimulus:
        """A stimulus for a predictor to learn from: a test's recording, in noise that no test has.

        Its random numbers are no test's, and a file or babble gives the half kept for training.
        """
        sound = self.chain.run(
            corpus, recording, self._checked(level), held_out=frozenset(), attempt=-draw, mix=mix
        )
        pcm = samples_to_pcm(sound.samples)
        return Stimulus(pcm, self.chain.rate_hz, stimulus_digest(pcm, self.chain.rate_hz))


StoredStimuli = Mapping[StimulusKey, Path]
"""The WAV files of a frozen plan, by recording, condition and level."""


def stored_or_rendered(
    stored: Path | None,
    renderer: Renderer,
    corpus: Corpus,
    recording: Recording,
    level: float | None,
) -> Stimulus:
    """The samples that people heard where a frozen plan holds them, and else a new rendering."""
    return renderer.render(corpus, recording, level) if stored is None else read_stored(stored)


def read_stored(path: Path) -> Stimulus:
    """A stimulus of a frozen plan, whose file is named by its digest."""
    samples, rate_hz = read_audio(path)
    pcm = samples_to_pcm(samples)
    if stimulus_digest(pcm, rate_hz) != path.stem:
        raise LogatomeError(
            f"{path} is no longer what listeners heard. Restore it from a backup, or start "
            "`logatome serve`, which makes it again if it can."
        )
    return Stimulus(pcm, rate_hz, path.stem)
