"""A single figure with its interval, or the reason why there is none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Undefined:
    """What stands in place of a result that the trials cannot give."""

    reason: str
    """Completes the sentence "undefined, because ..."."""

    def __str__(self) -> str:
        return f"undefined, because {self.reason}"


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95 % interval. A matrix in per cent has no counts, and so no interval."""

    value: float
    ci_low: float | None = None
    ci_high: float | None = None

    def __str__(self) -> str:
        interval = "" if self.ci_low is None else f" ({self.ci_low:.3f} to {self.ci_high:.3f})"
        return f"{self.value:.3f}{interval}"
