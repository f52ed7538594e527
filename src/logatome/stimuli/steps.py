"""The steps that filter, distort or scale a recording. Noise and the user's own are elsewhere."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from logatome.audio.effects import resynthesis, telephone, vocoder
from logatome.audio.effects.filters import Fir, band_pass, join_response, split_response
from logatome.audio.effects.noises import white_noise
from logatome.audio.files import Samples, pcm_to_samples, read_audio, resample, samples_to_pcm
from logatome.audio.levels import db_to_gain, peak, rms
from logatome.errors import LogatomeError
from logatome.settings import StudyPath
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
from logatome.storage.digests import digest

_NARROWEST_HZ = 10


def _check_edge(setting: str, hz: float, rate_hz: int) -> None:
    if hz > rate_hz / 2:
        raise LogatomeError(
            f"{setting} is {hz:g}, but recordings at {rate_hz} Hz hold nothing above "
            f"{rate_hz / 2:g} Hz. Lower it, or leave it out."
        )


class Band(Step):
    """Keep one band of frequencies."""

    type: Literal["band"] = "band"
    low_hz: Annotated[Numbers, within(0, 192000)] = 0.0
    """The lower edge, where the filter is 6 dB down; 0 for none."""
    high_hz: Annotated[Numbers | None, within(_NARROWEST_HZ, 192000)] = None
    """The upper edge, at most half the sample rate, which is the default."""

    ladders: ClassVar = {
        "low_hz": Ladder("Lower edge", "Hz", higher_is_easier=False),
        "high_hz": Ladder("Upper edge", "Hz", higher_is_easier=True),
    }

    @model_validator(mode="after")
    def _is_a_band(self) -> Self:
        if not self.model_fields_set - {"type"}:
            raise ValueError("a band needs low_hz, high_hz or both.")
        if any(0 < hz < _NARROWEST_HZ for hz in each(self.low_hz)):
            raise ValueError(f"low_hz is 0 or at least {_NARROWEST_HZ}. Is it in kHz?")
        low_hz, high_hz = max(each(self.low_hz)), min(each(self.high_hz or 1e9))
        if high_hz - low_hz < _NARROWEST_HZ:
            raise ValueError(
                f"high_hz ({high_hz:g}) must be at least {_NARROWEST_HZ} above low_hz ({low_hz:g})."
            )
        return self

    def describe(self) -> str:
        if self.high_hz is None:
            return f"high-pass filtered at {in_words(self.low_hz)} Hz"
        if self.low_hz == 0:
            return f"low-pass filtered at {in_words(self.high_hz)} Hz"
        return f"band-pass filtered from {in_words(self.low_hz)} to {in_words(self.high_hz)} Hz"

    def prepare(self, setup: StepSetup) -> Effect:
        rate_hz = setup.corpus.rate_hz
        _check_edge("high_hz", max(each(self.high_hz or 0)), rate_hz)
        if (low_hz := max(each(self.low_hz))) > rate_hz / 2 - _NARROWEST_HZ:
            raise LogatomeError(f"low_hz of {low_hz:g} leaves nothing of audio at {rate_hz} Hz.")
        return self

    def process(self, samples: Samples, context: StepContext) -> Samples:
        high_hz = context.number(self.high_hz or context.rate_hz / 2)
        return band_pass(context.number(self.low_hz), high_hz, context.rate_hz)(samples)

    def peak_gain(self, rate_hz: int) -> float:
        return max(
            band_pass(low_hz, high_hz, rate_hz).peak_gain
            for low_hz in each(self.low_hz)
            for high_hz in each(self.high_hz or rate_hz / 2)
        )


class Level(Step):
    """Bring all speech to one level, or change every level by the same gain."""

    type: Literal["level"] = "level"
    level_db: Annotated[Numbers | None, within(-90, 0)] = None
    """The active speech level (ITU-T P.56), in dBov."""
    gain_db: Annotated[Numbers | None, within(-90, 60)] = None
    """In its place: a gain, which keeps the differences between recordings."""

    ladders: ClassVar = {
        "level_db": Ladder("Speech level", "dBov", higher_is_easier=True),
        "gain_db": Ladder("Gain", "dB", higher_is_easier=True),
    }
    is_gain: ClassVar = True

    @property
    def sets_speech_level(self) -> bool:
        return self.level_db is not None

    @property
    def set_level(self) -> tuple[str, float] | None:
        name = "gain_db" if self.level_db is None else "level_db"
        return name, max(each(getattr(self, name)))

    @model_validator(mode="after")
    def _one_of_two(self) -> Self:
        if (self.level_db is None) == (self.gain_db is None):
            raise ValueError("give either level_db, such as -26, or gain_db.")
        return self

    def describe(self) -> str:
        if self.level_db is None:
            return f"given a gain of {in_words(self.gain_db or 0)} dB"
        return f"set to an active speech level of {in_words(self.level_db)} dBov (ITU-T P.56)"

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        if self.level_db is None:
            return sound.scaled(context.number(self.gain_db or 0))
        return sound.scaled(sound.meter(context.rate_hz).gain_db_to(context.number(self.level_db)))

    def peak_gain(self, rate_hz: int) -> float:
        if self.gain_db is None:
            return super().peak_gain(rate_hz)
        return db_to_gain(max(each(self.gain_db)))


class Mnru(Step):
    """The modulated noise reference unit of ITU-T P.810."""

    type: Literal["mnru"] = "mnru"
    q_db: Annotated[Numbers, within(-60, 120)]
    """The ratio of the speech to the noise that it modulates. Below 0 the speech is turned down
    rather than the noise up, unless an earlier step has a `level_db`."""
    bandwidth: Literal["narrow", "wide"] | None = None
    """Up to 3.4 or 7 kHz. By default wide, if the sample rate is at least 16 kHz."""

    ladders: ClassVar = {"q_db": Ladder("Q", "dB", higher_is_easier=True)}
    random: ClassVar = True

    def describe(self) -> str:
        band = f"{self.bandwidth}-band " if self.bandwidth else ""
        return (
            f"passed through the {band}modulated noise reference unit (ITU-T P.810) "
            f"at Q = {in_words(self.q_db)} dB"
        )

    def _edge_hz(self, rate_hz: int) -> float:
        return telephone.MNRU_EDGES_HZ[self.bandwidth or ("wide" if rate_hz >= 16000 else "narrow")]

    def prepare(self, setup: StepSetup) -> Effect:
        rate_hz = setup.corpus.rate_hz
        if (edge_hz := self._edge_hz(rate_hz)) > rate_hz / 2:
            raise LogatomeError(
                f"the {self.bandwidth or 'narrow'}-band MNRU reaches {edge_hz:g} Hz, but "
                f"recordings at {rate_hz} Hz hold nothing above {rate_hz / 2:g} Hz."
            )
        return self if setup.keeps_speech_level else _MnruOfEvenLoudness(self)

    def process(self, samples: Samples, context: StepContext) -> Samples:
        q_db, edge_hz = context.number(self.q_db), self._edge_hz(context.rate_hz)
        return telephone.mnru(
            samples, context.rate_hz, q_db=q_db, edge_hz=edge_hz, rng=context.rng()
        )


@dataclass(frozen=True)
class _MnruOfEvenLoudness(Effect):
    """An MNRU in which the louder of speech and noise has the level of the speech that came in."""

    step: Mnru

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        return self.step.apply(sound, context).scaled(min(context.number(self.step.q_db), 0))

    def key(self, level: float | None) -> str:
        return digest(self.step.key(level), "even loudness")

    def added_samples(self) -> int | None:
        return 0


class Warp(Step):
    """Let tempo, pitch and formants waver smoothly and at random."""

    type: Literal["warp"] = "warp"
    amount_percent: Annotated[Numbers, within(0, 400)]
    """The typical (RMS) change: 20 means by a factor of 1.2, up or down."""
    axes: Literal["both", "time", "frequency"] = "both"
    """What is warped."""

    ladders: ClassVar = {"amount_percent": Ladder("Warp", "%", higher_is_easier=False)}
    random: ClassVar = True

    def describe(self) -> str:
        axes = "time and frequency" if self.axes == "both" else self.axes
        return f"warped smoothly in {axes} by {in_words(self.amount_percent)} % (RMS)"

    def process(self, samples: Samples, context: StepContext) -> Samples:
        from logatome.audio.effects.warp import warp

        percent = context.number(self.amount_percent)
        return warp(
            samples,
            context.rate_hz,
            time_percent=0 if self.axes == "frequency" else percent,
            frequency_percent=0 if self.axes == "time" else percent,
            rng=context.rng(),
        )


class Resynthesis(Step):
    """Rebuild the speech from the MFCCs that the default recogniser sees."""

    type: Literal["resynthesis"] = "resynthesis"
    excitation: Literal["noise", "pulse", "voiced"] = "noise"
    """Noise, pulses at a fixed pitch, or both by turns with the original's voicing and pitch."""
    pitch_hz: Annotated[Numbers, within(40, 600)] = 120.0
    """The pitch of "pulse"."""

    ladders: ClassVar = {"pitch_hz": Ladder("Pitch", "Hz", higher_is_easier=False)}
    random: ClassVar = True
    needs_full_scale: ClassVar = True

    @property
    def has_draws(self) -> bool:
        return self.excitation != "pulse"

    @model_validator(mode="after")
    def _pitch_is_for_pulses(self) -> Self:
        if (
            self.excitation != "pulse"
            and self.pitch_hz != type(self).model_fields["pitch_hz"].default
        ):
            raise ValueError(f'pitch_hz is for excitation = "pulse", not "{self.excitation}".')
        return self

    def describe(self) -> str:
        excitation = {
            "noise": "noise",
            "pulse": f"pulses at {in_words(self.pitch_hz)} Hz",
            "voiced": "the original voicing and pitch",
        }[self.excitation]
        return f"resynthesised from the recogniser's MFCCs and {excitation}"

    def process(self, samples: Samples, context: StepContext) -> Samples:
        rate_hz = context.rate_hz
        mfcc = resynthesis.MFCC([samples_to_pcm(samples)], rate_hz)[0]
        length = resynthesis.covered_samples(len(mfcc), rate_hz)
        if self.excitation == "voiced":
            excitation = resynthesis.voiced_excitation(samples, rate_hz, length, rng=context.rng())
        elif self.excitation == "pulse":
            f0_hz = np.full(length, context.number(self.pitch_hz))
            excitation = resynthesis.pulse_train(f0_hz, rate_hz)
        else:
            excitation = white_noise(length, rng=context.rng())
        rebuilt = resynthesis.mfcc_to_samples(mfcc, excitation, rate_hz)
        return np.pad(rebuilt, (0, len(samples) - length))


class Vocoder(Step):
    """Keep only the envelopes of some bands, as a cochlear implant does."""

    type: Literal["vocoder"] = "vocoder"
    channels: Annotated[Numbers, within(1, 64, whole=True)]
    """How many bands, equally wide along the cochlea."""
    envelope_hz: Annotated[Numbers, within(2, 1000)] = 160.0
    """The envelopes are low-passed here."""
    low_hz: float = Field(100.0, ge=_NARROWEST_HZ)
    """The lower edge of the lowest band."""
    high_hz: float | None = Field(None, gt=0)
    """The upper edge of the highest band. By default 8,000, or half the sample rate if lower."""

    ladders: ClassVar = {
        "channels": Ladder("Channels", "", higher_is_easier=True),
        "envelope_hz": Ladder("Envelope cut-off", "Hz", higher_is_easier=True),
    }
    random: ClassVar = True

    def describe(self) -> str:
        return (
            f"noise-vocoded with {in_words(self.channels)} channels from {self.low_hz:g} Hz "
            f"{f'to {self.high_hz:g} Hz ' if self.high_hz else 'up '}"
            f"and envelopes up to {in_words(self.envelope_hz)} Hz"
        )

    def _edges_hz(self, channels: float, rate_hz: int) -> list[float]:
        high_hz = self.high_hz or min(8000, rate_hz / 2)
        return vocoder.cochlear_edges_hz(int(channels), self.low_hz, high_hz)

    def prepare(self, setup: StepSetup) -> Effect:
        edges_hz = self._edges_hz(max(each(self.channels)), setup.corpus.rate_hz)
        _check_edge("high_hz", edges_hz[-1], setup.corpus.rate_hz)
        if edges_hz[1] - edges_hz[0] < _NARROWEST_HZ:
            raise LogatomeError(
                f"{len(edges_hz) - 1} channels do not fit from {edges_hz[0]:g} to "
                f"{edges_hz[-1]:g} Hz, since each must be at least {_NARROWEST_HZ} Hz wide."
            )
        return self

    def process(self, samples: Samples, context: StepContext) -> Samples:
        return vocoder.vocode(
            samples,
            context.rate_hz,
            edges_hz=self._edges_hz(context.number(self.channels), context.rate_hz),
            envelope_hz=context.number(self.envelope_hz),
            rng=context.rng(),
        )


class G711(Step):
    """The telephone codec of ITU-T G.711: 8 kHz and 8 bits."""

    type: Literal["g711"] = "g711"
    law: telephone.Law = "a"
    """A-law, as in Europe, or "mu", as in North America and Japan."""

    needs_full_scale: ClassVar = True

    def describe(self) -> str:
        return f"coded with ITU-T G.711 ({'A' if self.law == 'a' else 'μ'}-law)"

    def entering_peak(self, samples: Samples, rate_hz: int) -> float:
        return peak(resample(samples, rate_hz, telephone.G711_RATE_HZ))

    def process(self, samples: Samples, context: StepContext) -> Samples:
        narrow = resample(samples, context.rate_hz, telephone.G711_RATE_HZ)
        coded = pcm_to_samples(telephone.g711(samples_to_pcm(narrow), law=self.law))
        wide = resample(coded, telephone.G711_RATE_HZ, context.rate_hz)[: len(samples)]
        return np.pad(wide, (0, len(samples) - len(wide)))


LONGEST_RESPONSE_S = 20


class Reverb(Step):
    """Convolve with the impulse response of a room."""

    type: Literal["reverb"] = "reverb"
    file: StudyPath
    """An audio file of the impulse response, at any sample rate."""
    channel: int | None = Field(None, ge=1)
    """The channel of `file`, from 1."""
    drr_db: Annotated[Numbers | None, within(-40, 60)] = None
    """The ratio of direct to reverberant energy. By default it stays as measured."""

    ladders: ClassVar = {
        "drr_db": Ladder("Direct-to-reverberant ratio", "dB", higher_is_easier=True)
    }

    def describe(self) -> str:
        room = f"convolved with the impulse response {self.file.name}"
        room += f" (channel {self.channel})" if self.channel else ""
        if self.drr_db is None:
            return room
        return f"{room} at a direct-to-reverberant ratio of {in_words(self.drr_db)} dB"

    def prepare(self, setup: StepSetup) -> Effect:
        samples, own_hz = read_audio(self.file, channel=self.channel, longest_s=LONGEST_RESPONSE_S)
        response = resample(samples, own_hz, setup.corpus.rate_hz)
        if not rms(response):
            raise LogatomeError(f"{self.file}: it is silent, so it is no impulse response.")
        direct, late = split_response(response, setup.corpus.rate_hz)
        if self.drr_db is not None and not rms(late):
            raise LogatomeError(f"{self.file}: it holds no reverberation for drr_db to scale.")
        return PreparedReverb(self, direct, late)


@dataclass(frozen=True, eq=False)
class PreparedReverb(Effect):
    """A `reverb` step with its impulse response read, and split into direct and late parts."""

    step: Reverb
    direct: Samples
    late: Samples

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        drr_db = self.step.drr_db
        return sound.through(
            _fir(self, None if drr_db is None else context.number(drr_db)).convolve
        )

    def key(self, level: float | None) -> str:
        return digest(self.step.key(level, without=("file",)), self.direct.data, self.late.data)

    def added_samples(self) -> int | None:
        return len(self.direct) + len(self.late) - 1


@lru_cache(maxsize=16)
def _fir(room: PreparedReverb, drr_db: float | None) -> Fir:
    return Fir(join_response(room.direct, room.late, drr_db=drr_db))
