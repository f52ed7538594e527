"""The `[recording]` section of a study file."""

from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from logatome.errors import did_you_mean
from logatome.people.forms import Language, Questions, check_replacements
from logatome.settings import Settings, Values

RECORDING_TEXTS = Path(__file__).with_name("texts.toml")
STYLES = ("statement", "question", "fast", "slow", "loud", "quiet")
"""Meyer's styles. Each has its instruction among the texts, as `style_NAME`."""
LONGEST_TAKE_S = 30
MAX_TRIES = 20
"""After so many takes of one prompt, it is left out."""

_MANIFEST_COLUMNS = ("file", "word", "talker", "style", "take", "start", "end")


class RecordingSettings(Settings):
    """What `logatome record` asks talkers to say, and how it records them."""

    talkers: int = Field(default=10, ge=1, le=10_000)
    """How many links there are. With a table of talkers under `[corpus]`, each row has one."""
    takes: int = Field(default=3, ge=1, le=1000)
    """How often each talker says each word in each style."""
    training_takes: int = Field(default=1, ge=0, le=1000)
    """How often each talker says each word or sentence with `use = training`."""
    styles: Values = ()
    """Any of "statement", "question", "fast", "slow", "loud", "quiet", and your own."""
    instructions: dict[str, str] = Field(default={})
    """What talkers read for a style of your own, or in place of a built-in instruction."""
    seconds: float | None = Field(default=None, ge=0.5, le=LONGEST_TAKE_S)
    """A take's length after the pre-roll, unless the word needs more. Left out, and for training
    items, silence ends it."""
    silence_s: float = Field(default=0.7, ge=0.2, le=5)
    """The silence that ends a take. Twice as much for a sentence or a carrier phrase."""
    pre_roll_s: float = Field(default=0.5, ge=0, le=2)
    """How much of the room's silence a take keeps before the word. At least 0.2 s are kept."""
    tries: int = Field(default=3, ge=1, le=MAX_TRIES)
    """After this many faulty tries at one prompt, the talker may move on without it."""
    break_every: int = Field(default=50, ge=0)
    """Offer a break after this many prompts; 0 for never."""
    questions: Questions | None = None
    """What talkers are asked, and who may take part. By default: sex, age and dialect."""
    language: Language = "en"
    """The language of the pages. "en" and "de" are built in; for others, replace the `texts`."""
    texts: Annotated[
        dict[str, str], AfterValidator(partial(check_replacements, RECORDING_TEXTS))
    ] = {}
    """Your own wording for any text that talkers see, such as `consent`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for style in self.styles:
            if not style or style != style.strip():
                raise ValueError(f'The style "{style}" is empty, or has a space at one end.')
            if self.styles.count(style) > 1:
                raise ValueError(f'`styles` names "{style}" twice.')
            if style not in STYLES and style not in self.instructions:
                raise ValueError(
                    f'The style "{style}" is not built in, so it needs its wording under '
                    f"`instructions`.{did_you_mean(style, STYLES)}"
                )
        for style in self.instructions:
            if style not in self.styles:
                raise ValueError(
                    f'`instructions` names "{style}", which is not among the `styles`.'
                    + did_you_mean(style, self.styles)
                )
        for question in self.questions or ():
            if question.name.lower() in _MANIFEST_COLUMNS:
                raise ValueError(
                    f'No question can be named "{question.name}": a manifest has such a column.'
                )
        return self
