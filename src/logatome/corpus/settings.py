"""The `[corpus]` section."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal, Self

from pydantic import Field, model_validator

from logatome.corpus.words import WORD_FIELD
from logatome.settings import Settings, StudyPath, Values
from logatome.tables.text import code_page


class CorpusSettings(Settings):
    """Where the recordings are, and who says what in them."""

    audio: StudyPath | None = None
    """The folder of recordings, subfolders included."""
    pattern: str | None = None
    """How a file's name gives its fields: `{name}`, `{name:3}` for exactly three characters,
    `{name:d}` for a number, and `{?...}` around a part that some names lack."""
    manifest: StudyPath | None = None
    """In place of `pattern`: a table of `file`, `word`, `talker` (unless there is only one) and
    any attributes."""
    labels: Literal["textgrid", "htk"] | None = None
    """Cut the words out of each file by the TextGrid or HTK label file of the same name."""
    tier: str | None = None
    """The TextGrid's tier of words, where it has several."""
    words: StudyPath | None = None
    """A table of `word`, and optionally `label`, `phones`, `target`, `set`, `spellings`, `use`."""
    carrier: str | None = None
    """The phrase around each word of the test, as in "Please select the word {word}"."""
    talkers: StudyPath | None = None
    """A table of `talker` and any attributes."""
    tables: tuple[StudyPath, ...] = ()
    """Tables that add attributes: the first column is one that recordings have, such as a code."""
    encoding: str | None = None
    """The code page of those tables and label files that are not in Unicode, as in `"cp1250"`.
    By default guessed."""
    rate_hz: int | None = Field(default=None, ge=4000, le=192000)
    """The sample rate of the stimuli. By default, that of most recordings."""
    channel: int | None = Field(default=None, ge=1)
    """Which channel holds the speech, from 1. Needed where a file's channels differ."""
    only: dict[str, Values] = {}
    """Use only recordings with these values, as in `{ style = ["fast", "slow"] }`."""
    leave_out: dict[str, Values] = {}
    """Leave out recordings with any of these values, as in `{ file = ["a1.wav"] }`."""
    synthetic: bool = False
    """The speech was synthesised, and the report says so."""

    def decoding(self, say: Callable[[str], object]) -> AbstractContextManager[None]:
        """A block in which to read the corpus's tables. `say` is told of guessed code pages."""
        return code_page(self.encoding, say, key='`encoding = "cp1250"` or the like under [corpus]')

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.manifest and self.pattern:
            raise ValueError("give either `pattern` or `manifest`, not both")
        if not self.manifest and not (self.audio and self.pattern):
            raise ValueError("give `audio` and `pattern`, or else `manifest`")
        if self.labels and self.manifest:
            raise ValueError("a manifest gives `start` and `end` itself, so it takes no `labels`")
        if self.tier and self.labels != "textgrid":
            raise ValueError('`tier` goes with `labels = "textgrid"`')
        if self.carrier is not None and (
            self.carrier.count(WORD_FIELD) != 1
            or not any(map(str.isalnum, self.carrier.replace(WORD_FIELD, "")))
        ):
            raise ValueError(
                "`carrier` must be a phrase with {word} in it once, as in "
                '"Please select the word {word}"'
            )
        return self
