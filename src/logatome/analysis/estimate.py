"""The results of analyses: an estimate with its interval, or the reason why there is none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Undefined:
    """What an analysis returns in place of a result that the trials cannot give.

    Attributes
    ----------
    reason
        Completes the sentence "undefined, because ...".

    Examples
    --------
    >>> isinstance(logatome.sinfa([[9, 1], [2, 8]], labels=["yes", "no"]), logatome.Undefined)
    True
    """

    reason: str

    def __str__(self) -> str:
        return f"undefined, because {self.reason}"


@dataclass(frozen=True)
class Estimate:
    """A number that was estimated from trials, such as an accuracy or a threshold.

    Attributes
    ----------
    value
        The estimate, or None where the trials do not give one.
    ci_low, ci_high
        The ends of its 95 % interval. None where there is none, as for a matrix in per cent.
    above, below
        A bound, where there is no value because it may lie beyond the tested levels: the one end
        of the 95 % interval that is known.
    reason
        Why there is no value, or what to know about the interval. Lower case, no full stop.

    Examples
    --------
    >>> print(logatome.matrix_confusions([[0.9, 0.1], [0.3, 0.7]]).accuracy())
    0.800
    >>> logatome.Estimate(-6.2, -7.0, -5.4).text("dB")
    '-6.2 dB (-7.0 to -5.4)'
    """

    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    above: float | None = None
    below: float | None = None
    reason: str = ""

    @classmethod
    def around(cls, value: float, margin: float, reason: str = "") -> "Estimate":
        """A value with a symmetric interval."""
        return cls(float(value), float(value - margin), float(value + margin), reason=reason)

    def text(self, unit: str = "", *, digits: int = 1) -> str:
        """Such as "-6.2 dB (-7.0 to -5.4)", "above 12.0 dB" or "undefined", without the reason."""
        after = f" {unit}" if unit else ""
        if self.value is not None:
            value = f"{self.value:z.{digits}f}{after}"
            if self.ci_low is None or self.ci_high is None:
                return value
            return f"{value} ({self.ci_low:z.{digits}f} to {self.ci_high:z.{digits}f})"
        if self.above is not None:
            return f"above {self.above:z.{digits}f}{after}"
        if self.below is not None:
            return f"below {self.below:z.{digits}f}{after}"
        return "undefined"

    def __float__(self) -> float:
        return float("nan") if self.value is None else self.value

    def __str__(self) -> str:
        return self.text(digits=3)
