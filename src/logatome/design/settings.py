"""The settings that decide who hears what."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from logatome.settings import Settings, Values, listed

MAX_LISTENERS = 5000

_ONLY_FOR_FIXED = "recordings", "overlap", "repeats"
_ONLY_FOR_ADAPTIVE = "tracks", "track_trials", "track_start", "track_limits"


class Design(Settings):
    """The part of `[listening]` that is frozen once the first answer is stored."""

    design: Literal["split", "shared"] = "split"
    """With "split" the recordings are divided among the listeners; with "shared" all hear all."""
    same_recordings: bool = False
    """Cox's design: a listener hears each of their recordings in every condition. By default they
    hear it in one, and other listeners hear it in the others (a Latin square)."""
    listeners: int = Field(ge=1, le=MAX_LISTENERS)
    """How many people listen. It may be raised after the test has begun."""
    sessions: int = Field(default=1, ge=1, le=100)
    """Into how many sessions each listener's recordings are divided."""
    session_by: str | None = None
    """An attribute, such as "take", with one value for each session."""
    repeat_sessions: Annotated[tuple[int, ...], BeforeValidator(listed)] = ()
    """Sessions that are held again at the end, with the same stimuli in a new order."""
    conditions: Values | None = Field(default=None, min_length=1)
    """The conditions that people hear; all, if this is left out."""
    select: Annotated[tuple[dict[str, Values], ...], BeforeValidator(listed)] = ()
    """Use only recordings that match one of these tables: `{ style = ["fast", "slow"] }`."""
    recordings: int | None = Field(default=None, ge=1)
    """The most recordings in each condition of a session, before `overlap`. A balanced sample is
    drawn."""
    overlap: int = Field(default=0, ge=0)
    """Recordings a session that each listener borrows from other listeners' lists."""
    repeats: dict[str, dict[str, Annotated[int, Field(ge=1, le=100)]]] = Field(
        default={}, max_length=1
    )
    """How often a stimulus is heard, by one attribute: `{ kind = { VCV = 2, CVC = 1 } }`."""
    blocks: bool = False
    """Play one condition after the other, and not interleaved."""
    practice: int = Field(default=5, ge=0, le=200)
    """Practice trials for each condition."""
    reject: bool = False
    """Offer a button `*` for "could not tell"."""
    procedure: Literal["fixed", "adaptive"] = "fixed"
    """With "fixed" the levels of a ladder are allocated beforehand. With "adaptive" they follow the
    listener's answers, in tracks that aim at the criterion of `[analysis]`."""
    tracks: int = Field(default=1, ge=1, le=20)
    """Adaptive tracks for each condition of a session."""
    track_trials: int = Field(default=32, ge=8, le=1000)
    """The length of a track."""
    track_start: float | dict[str, float] | None = None
    """The level at which tracks begin; by default the easiest. It may be given for each condition:
    `{ steady = 0, modulated = -9 }`."""
    track_limits: tuple[float, float] | dict[str, tuple[float, float]] | None = None
    """The two levels between which tracks stay, for all conditions or for each. By default these
    are the ends of the ladder, and one of SNRs is continued until it spans 30 dB."""

    @property
    def track_length(self) -> int | None:
        """The trials of a listener's tracks in one condition of a session; None without tracks."""
        return self.tracks * self.track_trials if self.procedure == "adaptive" else None

    @property
    def shares(self) -> int:
        """Among how many listeners the recordings of one condition are divided."""
        return self.listeners if self.design == "split" else 1

    def lists(self, conditions: int) -> int:
        """Into how many lists the recordings are divided. A Latin square needs at least one for
        each condition."""
        return self.shares if self.same_recordings else max(self.shares, conditions)

    @model_validator(mode="after")
    def _consistent_design(self) -> Self:
        if self.overlap and (self.design == "shared" or self.listeners == 1):
            raise ValueError('`overlap` needs `design = "split"` and at least two listeners.')
        for session in self.repeat_sessions:
            if not 1 <= session <= self.sessions:
                raise ValueError(
                    f"`repeat_sessions` names session {session}, but `sessions` is {self.sessions}."
                )
        for name in _ONLY_FOR_FIXED if self.track_length else _ONLY_FOR_ADAPTIVE:
            if getattr(self, name) != Design.model_fields[name].default:
                raise ValueError(
                    f"`{name}` is not for adaptive tests, whose length `tracks` and `track_trials` "
                    "set."
                    if self.track_length
                    else f'`{name}` needs `procedure = "adaptive"`.'
                )
        if self.conditions and len(set(self.conditions)) < len(self.conditions):
            raise ValueError("`conditions` names a condition twice.")
        return self
