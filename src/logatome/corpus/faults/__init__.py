"""Finding the four faults of recordings in Cox 5.2: empty, wrong word, truncated, level."""

from dataclasses import dataclass
from typing import Literal

Fault = Literal["empty", "wrong-word", "truncated", "level"]
FAULTS: tuple[Fault, ...] = ("empty", "level", "truncated", "wrong-word")
"""The faults in order of precedence. A recording is flagged only for the first that it has."""

SEVERAL_WORDS = "it seems to hold more than one word"
"""How the detail starts of a `wrong-word` that was found from the sound, and by no listener."""


@dataclass(frozen=True)
class Flag:
    """A suspected fault of one recording. Only a person's verdict in the review confirms it."""

    fault: Fault
    detail: str
    severity: float
    """The strength of the evidence as a multiple of the threshold for a flag, so at least 1."""
