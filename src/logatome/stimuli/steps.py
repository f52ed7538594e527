"""The steps that need nothing but the recording."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import model_validator

from logatome.audio.files import Samples
from logatome.audio.filters import band_pass
from logatome.errors import LogatomeError
from logatome.stimuli.step import (
    Effect,
    Ladder,
    Numbers,
    Setup,
    Step,
    Turn,
    each,
    in_words,
    within,
)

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

    def prepare(self, setup: Setup) -> Effect:
        rate_hz = setup.corpus.rate_hz
        _check_edge("high_hz", max(each(self.high_hz or 0)), rate_hz)
        if (low_hz := max(each(self.low_hz))) > rate_hz / 2 - _NARROWEST_HZ:
            raise LogatomeError(f"low_hz of {low_hz:g} leaves nothing of audio at {rate_hz} Hz.")
        return self

    def process(self, samples: Samples, turn: Turn) -> Samples:
        high_hz = turn.number(self.high_hz or turn.rate_hz / 2)
        return band_pass(turn.number(self.low_hz), high_hz, turn.rate_hz)(samples)

    def peak_gain(self, rate_hz: int) -> float:
        return max(
            band_pass(low_hz, high_hz, rate_hz).peak_gain
            for low_hz in each(self.low_hz)
            for high_hz in each(self.high_hz or rate_hz / 2)
        )
