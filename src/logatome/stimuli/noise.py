"""The `noise` step."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from logatome.audio.effects.noises import modulation, pink_spectrum
from logatome.audio.files import Samples
from logatome.audio.levels import db_to_gain, peak, rms
from logatome.errors import LogatomeError
from logatome.settings import StudyPath
from logatome.stimuli.maskers import Babble, Masker, NoiseFile, Shaped, White
from logatome.stimuli.protocol import (
    Effect,
    Ladder,
    Numbers,
    Sound,
    Step,
    StepContext,
    StepSetup,
    each,
    in_words,
    within,
)
from logatome.storage.digests import digest, file_digest

NOMINAL_DB = -26.0
"""The usual active level of speech in listening tests, in dBov."""

_QUIETEST_DB = -80.0  # below it, rounding to 16 bits would add noise of its own
_RAMP_S = 0.01
_MODULATION_HZ = 8.0
_ONLY_FOR = {"file": "file", "channel": "file", "voices": "babble"}  # a setting, and its kind


class Noise(Step):
    """Add noise that starts before the word and ends after it."""

    type: Literal["noise"] = "noise"
    kind: Literal["white", "pink", "speech-shaped", "modulated", "babble", "file"] = "speech-shaped"
    """Which noise. With `file` given, the default is "file". "modulated" is short for
    speech-shaped noise with `modulation_hz = 8`."""
    snr_db: Annotated[Numbers, within(-60, 60)]
    """The active speech level (ITU-T P.56) less the RMS level of the noise."""
    hold: Literal["noise", "speech"] = "noise"
    """Which of the two has one level in all stimuli. The other is scaled to it."""
    level_db: float | None = Field(None, ge=_QUIETEST_DB, le=0)
    """The level that is held, in dBov. By default the louder of the two is at most -26."""
    lead_s: float = Field(0.3, ge=_RAMP_S, le=10)
    """The noise before the recording starts."""
    tail_s: float = Field(0.2, ge=_RAMP_S, le=10)
    """The noise after the longest recording ends."""
    duration_s: float | None = Field(None, gt=0, le=150)
    """The length of all stimuli. By default the longest recording decides it."""
    file: StudyPath | None = None
    """An audio file of noise. Its first half is used for tests and its second for training."""
    channel: int | None = Field(None, ge=1)
    """The channel of `file`, from 1."""
    voices: int = Field(6, ge=1, le=64)
    """How many talk at once in babble."""
    modulation_hz: Annotated[Numbers | None, within(0.5, 200)] = None
    """Makes noise of any kind swell and fade at this rate, sinusoidally and at a random phase."""
    depth: Annotated[Numbers, within(0, 1)] = 1.0
    """The depth of that modulation."""

    ladders: ClassVar = {
        "snr_db": Ladder("SNR", "dB", higher_is_easier=True),
        "modulation_hz": Ladder("Modulation rate", "Hz", higher_is_easier=False),
        "depth": Ladder("Modulation depth", "", higher_is_easier=True),
    }
    random: ClassVar = True

    @model_validator(mode="before")
    @classmethod
    def _add_implied_settings(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("kind") == "modulated":
            return {"modulation_hz": _MODULATION_HZ, **given}
        return {"kind": "file", **given} if given.get("file") else given

    @model_validator(mode="after")
    def _settings_suit_kind(self) -> Self:
        for setting, kind in _ONLY_FOR.items():
            given = getattr(self, setting) != Noise.model_fields[setting].default
            if given and self.kind != kind:
                raise ValueError(f'{setting} is for kind = "{kind}", not "{self.kind}".')
        if self.depth != 1 and self.modulation_hz is None:
            raise ValueError("depth needs a rate of modulation, such as modulation_hz = 8.")
        if self.kind == "file" and self.file is None:
            raise ValueError('say which noise, such as file = "cafe.wav".')
        top_db = max(each(self.snr_db))
        if self.hold == "speech" and self.held_db - top_db < _QUIETEST_DB:
            raise ValueError(
                f"at an SNR of {top_db:g} dB the noise would lie below {_QUIETEST_DB:g} dBov, too "
                "faint for 16 bits. Raise level_db or lower snr_db."
            )
        return self

    @property
    def sets_speech_level(self) -> bool:
        return True

    @property
    def set_level(self) -> tuple[str, float] | None:
        return None if self.level_db is None else ("level_db", self.level_db)

    @property
    def held_db(self) -> float:
        """The level in dBov of the noise or speech that `hold` fixes, before gain for headroom."""
        if self.level_db is not None:
            return self.level_db
        if self.hold == "speech":
            return NOMINAL_DB
        return max(NOMINAL_DB - max(0, *each(self.snr_db)), _QUIETEST_DB)

    def describe(self) -> str:
        noise = {
            "modulated": "speech-shaped noise",
            "babble": f"{self.voices}-voice babble from other talkers",
            "file": f"the noise of {self.file.name if self.file else ''}",
        }.get(self.kind, f"{self.kind} noise")
        if self.modulation_hz:
            noise += (
                f" modulated at {in_words(self.modulation_hz)} Hz "
                f"to a depth of {in_words(self.depth)}"
            )
        held = "one level" if self.level_db is None else f"{self.level_db:g} dBov"
        end = f"ending {self.tail_s:g} s after the longest recording"
        end = f"lasting {self.duration_s:g} s" if self.duration_s else end
        channel = f"channel {self.channel}; " if self.channel else ""
        return (
            f"mixed with {noise} at {in_words(self.snr_db)} dB SNR ({channel}speech level by ITU-T "
            f"P.56; {self.hold} held at {held}; noise starting {self.lead_s:g} s before the "
            f"recording and {end})"
        )

    def prepare(self, setup: StepSetup) -> Effect:
        rate_hz = setup.corpus.rate_hz
        needed_s = self.lead_s + setup.longest() / rate_hz + self.tail_s
        # Rounded up, so that a slightly longer recording seldom changes the other stimuli.
        rounded_s = math.ceil(round(needed_s * 10, 6)) / 10
        if self.duration_s and self.duration_s < needed_s - 1e-9:
            raise LogatomeError(
                f"duration_s is {self.duration_s:g}, but the longest recording needs "
                f"{rounded_s:g} with lead_s and tail_s."
            )
        masker = self._masker(setup)
        length = round((self.duration_s or rounded_s) * rate_hz)
        crest = masker.crest(length, rate_hz) * (2 if self.modulation_hz else 1)
        return PreparedNoise(self, masker, length, crest)

    def _masker(self, setup: StepSetup) -> Masker:
        if self.file:
            if not self.file.is_file():
                raise LogatomeError(f"{self.file}: there is no such file.")
            return NoiseFile(self.file, self.channel, file_digest(self.file))
        if self.kind == "babble":
            return Babble(setup.corpus, self.voices)
        if self.kind == "white":
            return White()
        if self.kind == "pink":
            return Shaped(pink_spectrum(setup.corpus.rate_hz))
        return Shaped(setup.spectrum())


@lru_cache(maxsize=8)
def _ramp(rate_hz: int) -> Samples:
    length = int(_RAMP_S * rate_hz)
    return (np.sin(np.pi / 2 * np.arange(length) / length) ** 2).astype(np.float32)


@dataclass(frozen=True)
class PreparedNoise(Effect):
    """A `noise` step that is ready for one corpus, with its masker and its stimuli's length."""

    step: Noise
    masker: Masker
    length: int
    crest: float
    """The highest ratio of peak to RMS that the noise is expected to have."""

    adds_noise: ClassVar = True

    @property
    def training_differs(self) -> bool:
        return self.step.kind in ("babble", "file")

    def levels_db(self, snr_db: float) -> tuple[float, float]:
        """The levels of the speech and of the noise, in dBov."""
        held_db = self.step.held_db
        if self.step.hold == "noise":
            return held_db + snr_db, held_db
        return held_db, held_db - snr_db

    def place(self, sound: Sound, rate_hz: int) -> tuple[slice, int]:
        """The stretch of the stimulus that the speech fills, and the stimulus's length in
        samples."""
        own = len(sound.samples)
        if sound.without_noise:
            return slice(0, own), own
        lead = round(self.step.lead_s * rate_hz)
        if lead + own < self.length:
            return slice(lead, lead + own), self.length
        return slice(lead, lead + own), lead + own + round(self.step.tail_s * rate_hz)

    def noise(self, length: int, context: StepContext) -> Samples:
        """The noise of one stimulus, at an arbitrary level."""
        step, rng = self.step, context.rng()
        noise = self.masker.draw(length, context, rng)
        if step.modulation_hz:
            hz, depth = context.number(step.modulation_hz), context.number(step.depth)
            noise *= modulation(length, context.rate_hz, modulation_hz=hz, depth=depth, rng=rng)
        ramp = _ramp(context.rate_hz)
        noise[: len(ramp)] *= ramp
        noise[-len(ramp) :] *= ramp[::-1]
        return noise

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        from logatome.audio.effects.noise_kernels import mix

        speech_db, noise_db = self.levels_db(context.number(self.step.snr_db))
        meter = sound.meter(context.rate_hz)
        gain_db, reached_db = meter.reach(speech_db)
        place, length = self.place(sound, context.rate_hz)
        mixture = self.noise(length, context)
        if not (drawn := rms(mixture)):
            raise LogatomeError(f"the noise drawn for {context.recording.file} is silent.")
        speech_share, polarity = context.mix.value
        if sound.without_noise:  # the speech is out already, and what is left is an earlier noise
            speech_share = 1
        noise_gain = polarity * db_to_gain(noise_db) / drawn
        mix(mixture, noise_gain, sound.samples, speech_share * db_to_gain(gain_db), place.start)

        def without_noise() -> Samples:
            return np.pad(sound.scaled(gain_db).speech(), (place.start, length - place.stop))

        snr_db = None if meter.silent else reached_db - noise_db
        return Sound(mixture, without_noise, sound.gain_db + gain_db, snr_db)

    def peak_bound(self, sound: Sound, rate_hz: int) -> float:
        """An upper limit on the peak of this sound plus noise at any SNR, without drawing noise."""
        levels = [self.levels_db(snr_db) for snr_db in each(self.step.snr_db)]
        speech_db, noise_db = map(max, zip(*levels, strict=True))
        gain = db_to_gain(sound.meter(rate_hz).gain_db_to(speech_db))
        return gain * peak(sound.samples) + self.crest * db_to_gain(noise_db)

    def key(self, level: float | None) -> str:
        settings = self.step.key(level, without=("file",))
        return digest(settings, self.step.held_db, self.masker.digest, self.length)
