"""The `[listening]` section of a study file."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from logatome.design.settings import Design
from logatome.errors import did_you_mean
from logatome.people.forms import Language, Questions, check_replacements
from logatome.settings import Settings

LISTENING_TEXTS = Path(__file__).parent / "listening" / "texts.toml"

_WEB_ADDRESS = r"^https?://\S+$"
_WAYS_OUT = ("screened", "headphones", "full", "declined", "withdrawn", "closed", "session_1")


class WayOut(Settings):
    """How someone goes back to their panel. A text alone is short for `url` if it is an address,
    and for `code` if not."""

    code: str | None = Field(default=None, min_length=1)
    """The code that they are shown. It also fills `{code}` in the address."""
    url: str | None = Field(default=None, pattern=_WEB_ADDRESS)
    """Where they go. By default `completion_url`, if that has `{code}` and this way has a code."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        if isinstance(given, str | int):
            return {"url" if "/" in str(given) else "code": given}
        return given


def _check_names(ways_out: dict[str, WayOut]) -> dict[str, WayOut]:
    for name in ways_out:
        if name not in _WAYS_OUT and not re.fullmatch("session_[1-9][0-9]*", name):
            raise ValueError(
                f'There is no way out named "{name}", only {", ".join(_WAYS_OUT)}, session_2 and '
                f"so on.{did_you_mean(name, _WAYS_OUT)}"
            )
    return ways_out


class Listening(Design):
    """A listening test: who hears what, and how the test is held."""

    min_gap_hours: float = Field(default=0, ge=0, le=24 * 366)
    """The least time from the end of one session to the start of the next."""
    break_every: int = Field(default=100, ge=0)
    """Offer a break after this many trials; 0 for never."""
    feedback: bool = False
    """Show the right answer after each practice trial."""
    show_thresholds: bool = False
    """End an adaptive test by showing the listener their thresholds, beside those that the machines
    had in the last run."""
    level: Literal["comfort", "meter"] = "comfort"
    """Whether the level is set by ear on speech, or with a meter on a calibration noise."""
    level_db_spl: float = Field(default=70, ge=20, le=100)
    """What the meter should read on the calibration noise."""
    headphone_check: Literal["off", "flag", "exclude"] = "off"
    """Whether headphones are checked by Huggins pitch, and what becomes of those who fail."""
    questions: Questions = ()
    """What listeners are asked before the test, and who may take part."""
    language: Language = "en"
    """The language of the pages. "en" and "de" are built in; for others, replace the `texts`."""
    texts: Annotated[
        dict[str, str], AfterValidator(partial(check_replacements, LISTENING_TEXTS))
    ] = {}
    """Your own wording for any text that listeners see, such as `consent`."""
    open_link: bool = False
    """Have one link that hands out the free lists, for Prolific, SONA and the like."""
    participant_parameter: str = Field(default="participant", min_length=1)
    """The parameter of the open link that holds the participant's id. `PROLIFIC_PID` works too."""
    completion_url: str | None = Field(default=None, pattern=_WEB_ADDRESS)
    """Where listeners go when they have finished. `{participant}` and `{code}` are filled in."""
    completion_code: str | None = None
    """One completion code for all, in place of one for each listener."""
    ways_out: Annotated[dict[str, WayOut], AfterValidator(_check_names)] = {}
    """The code or address for those who leave otherwise: `screened`, `headphones`, `full`,
    `declined`, `withdrawn`, `closed`, and `session_1` and so on for each session but the last."""
    hold_minutes: float = Field(default=10, gt=0)
    """After this long without a step in the first session, the open link may hand a list on."""
    hold_days: float = Field(default=7, gt=0)
    """The same for someone who has finished a session, on top of `min_gap_hours`."""
    count_dropouts: bool = False
    """Keep the answers of those who stopped, even if someone else then completed their list."""

    @model_validator(mode="after")
    def _thresholds_need_tracks(self) -> Self:
        if self.show_thresholds and not self.track_length:
            raise ValueError('`show_thresholds` needs `procedure = "adaptive"`.')
        return self
