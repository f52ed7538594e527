"""Finding the four faults of recordings in Cox 5.2: empty, wrong word, truncated, level."""

from dataclasses import dataclass
from typing import Literal

Fault = Literal["empty", "wrong-word", "truncated", "level"]
FAULTS: tuple[Fault, ...] = ("empty", "level", "truncated", "wrong-word")
"""The faults in order of precedence. A recording is flagged only for the first that it has."""

SEVERAL_WORDS = "it seems to hold more than one word"
"""The start of the `detail` of a `wrong-word` flag for overlong speech. The review page tells such
flags by it from those that a recogniser's or people's answers raised."""


@dataclass(frozen=True)
class Flag:
    """A suspected fault of one recording. Only a person's verdict in the review confirms it."""

    fault: Fault
    detail: str
    severity: float
    """The strength of the evidence as a multiple of the threshold for a flag, so at least 1."""
