"""A number read off curves: with an interval, as a bound, or undefined."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """A value with its 95 % interval; or else a bound, or neither. `note` then says why."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    above: float | None = None
    """There is no value, but the fitted curves put it above this."""
    below: float | None = None
    """There is no value, but the fitted curves put it below this."""
    note: str = ""
    """Why there is no value, or what to know about the interval. Lower case, no full stop."""

    def text(self, unit: str = "", *, digits: int = 1) -> str:
        """Such as "-6.2 dB (-7.0 to -5.4)", "above 12.0 dB" or "undefined", without the note."""
        after = f" {unit}" if unit else ""
        if self.value is not None:
            value = f"{self.value:z.{digits}f}{after}"
            if self.low is None or self.high is None:
                return value
            return f"{value} ({self.low:z.{digits}f} to {self.high:z.{digits}f})"
        if self.above is not None:
            return f"above {self.above:z.{digits}f}{after}"
        if self.below is not None:
            return f"below {self.below:z.{digits}f}{after}"
        return "undefined"


def around(value: float, margin: float, note: str = "") -> Reading:
    """A value with a symmetric interval."""
    return Reading(float(value), float(value - margin), float(value + margin), note=note)
