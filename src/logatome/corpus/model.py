"""A corpus in memory: its words, talkers and recordings, whose audio is read when needed."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logatome.audio.files import Exact, Samples, exact_to_samples, read_exact, resample
from logatome.corpus.words import Word, closed_sets
from logatome.errors import LogatomeError
from logatome.storage.digests import digest


class WordNotFound(LogatomeError):
    """Raised when the place of the word in its carrier phrase cannot be told."""


class Recording(NamedTuple):
    """One word by one talker: an audio file, or a stretch of one."""

    file: str
    """Its unique name: the path from the audio folder or the manifest, with `/`."""
    path: str
    word: str
    talker: str
    attributes: Mapping[str, str] = {}
    start_s: float | None = None
    end_s: float | None = None
    digest: str = ""
    """The digest of its audio. `survey` fills in this field and the next three."""
    duration_s: float = 0.0
    peak: float = 0.0
    """The largest magnitude of a sample, at the file's own rate."""
    rate_hz: int = 0
    """The sample rate of the file, which may differ from that of the corpus."""

    def __hash__(self) -> int:
        return hash(self.file)


@dataclass(frozen=True)
class Corpus:
    """Words, talkers and recordings, joined by their ids."""

    words: Mapping[str, Word]
    talkers: Mapping[str, Mapping[str, str]]
    """The attributes of each talker."""
    recordings: tuple[Recording, ...]
    """All readable recordings, those of training-only words included, sorted by `file`."""
    rate_hz: int
    channel: int | None = None
    notes: tuple[str, ...] = ()
    """Notes for the user on how the corpus was read, such as files that were left out."""
    damaged: Mapping[Recording, str] = field(default_factory=dict)
    """The recordings that could not be read, each with the reason."""
    decoded: dict[str, Exact] = field(default_factory=dict, repr=False, compare=False)
    """Audio that the survey had room to keep, by digest, so that it is not decoded again."""
    carrier: str | None = None
    """The phrase in which each word is spoken, with `{word}` in its place."""
    unchosen: tuple[str, ...] = ()
    """The files that `only` and `leave_out` set aside."""

    def __getstate__(self) -> dict[str, object]:
        """For a worker: no audio, and the recordings as columns, which pickle much faster."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        columns = dict(zip(Recording._fields, zip(*self.recordings, strict=True), strict=False))
        distinct: dict[Hashable, Mapping[str, str]] = {}
        columns["attributes"] = tuple(
            distinct.setdefault(tuple(a.items()), a) for a in columns.get("attributes", ())
        )
        return state | {"recordings": list(columns.values()), "decoded": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(
            state, recordings=tuple(map(Recording._make, zip(*state["recordings"], strict=True)))
        )

    @cached_property
    def digest(self) -> str:
        """A digest that changes when any word, talker, recording or attribute does."""
        rows = (f"{r.file}\0{r.word}\0{r.talker}\0{r.digest}" for r in self.recordings)
        attributes = ("\0".join(r.attributes.values()) for r in self.recordings)
        names = [list(r.attributes) for r in self.recordings[:1]]
        listed = "\n".join([*rows, *attributes])
        return digest(self.words, self.talkers, names, listed, self.rate_hz)

    @cached_property
    def closed_sets(self) -> dict[str, tuple[Word, ...]]:
        """The words among which a listener chooses, by the name of their closed set."""
        return closed_sets(self.words.values())

    @cached_property
    def testable(self) -> tuple[Recording, ...]:
        """The recordings of words that belong to a closed set."""
        return tuple(r for r in self.recordings if not self.words[r.word].training_only)

    @cached_property
    def by_file(self) -> dict[str, Recording]:
        """The recordings, keyed by their `file`."""
        return {recording.file: recording for recording in self.recordings}

    @cached_property
    def copies(self) -> tuple[Recording, ...]:
        """The recordings whose audio is in the corpus more than once. Most corpora have none."""
        counts = Counter(recording.digest for recording in self.recordings)
        if len(counts) == len(self.recordings):
            return ()
        return tuple(r for r in self.recordings if r.digest and counts[r.digest] > 1)

    def attributes(self, recording: Recording) -> dict[str, str]:
        """All that is known of a recording: its word's, its talker's and its own attributes."""
        word = self.words[recording.word]
        return {
            **word.attributes,
            **self.talkers[recording.talker],
            **recording.attributes,
            "file": recording.file,
            "talker": recording.talker,
            "word": word.id,
            "set": word.set,
            "target": word.target or "",
        }

    def load_exact(self, recording: Recording) -> Exact:
        """A recording's audio at the corpus's sample rate, as 16-bit samples if these lose nothing.
        The array may be shared, so do not change it."""
        if (exact := self.decoded.get(recording.digest)) is not None:
            return exact
        stretch = recording.path, self.channel, recording.start_s, recording.end_s
        if recording.digest and recording.rate_hz != self.rate_hz:
            return _read_once_at(self.rate_hz, stretch, recording.digest)
        return _read_at(self.rate_hz, stretch)

    def load(self, recording: Recording) -> Samples:
        """A recording's floating-point samples at the corpus's sample rate. The array may be
        shared, so do not change it."""
        return exact_to_samples(self.load_exact(recording))


_Stretch = tuple[str, int | None, float | None, float | None]
"""A file, its channel, and the start and end of a recording in it."""


def _read_at(rate_hz: int, stretch: _Stretch) -> Exact:
    exact, own_hz = read_exact(*stretch)
    return exact if own_hz == rate_hz else resample(exact_to_samples(exact), own_hz, rate_hz)


@lru_cache(maxsize=64)
def _read_once_at(rate_hz: int, stretch: _Stretch, digest: str) -> Exact:
    """Read and resample a recording, and remember the result while its `digest` stays the same.
    Otherwise each draw of the noise would resample it again."""
    return _read_at(rate_hz, stretch)


def codes(values: Iterable[Hashable]) -> NDArray[np.int64]:
    """Replace each value by an integer code: from 0, in the order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], dtype=np.int64)
