"""Notes on a corpus that can be read, but may not be what its maker meant."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import Word
from logatome.errors import some_of
from logatome.files.text import folded


def about_talkers(corpus: Corpus) -> Iterator[str]:
    """Those who may be one person, and those who never speak."""
    spellings = Counter(map(folded, corpus.talkers))
    if twins := [talker for talker in corpus.talkers if spellings[folded(talker)] > 1]:
        yield f"These talkers differ only in case, and count as different people: {some_of(twins)}."
    speaking = {recording.talker for recording in corpus.recordings}
    if absent := [talker for talker in corpus.talkers if talker not in speaking]:
        yield f"These talkers have no recording: {some_of(absent)}."


def about_words(words: Mapping[str, Word], chosen: Sequence[Recording]) -> Iterator[str]:
    """Those that are never spoken, and those whose phones run together."""
    spoken = {recording.word for recording in chosen}
    if unspoken := [word for word in words if word not in spoken]:
        yield f"These words have no recording: {some_of(unspoken)}."
    if joined := [w.id for w in words.values() if len(w.phones) == 1 and _letters(w.phones[0]) > 2]:
        yield (
            f"The `phones` of {some_of(joined)} have no spaces between them, so each of these "
            "words is modelled as one phone."
        )


def _letters(phone: str) -> int:
    """How many there are, less IPA's marks of length, stress and secondary articulation."""
    return sum(unicodedata.category(character) in ("Ll", "Lu", "Lo") for character in phone)


def about_audio(recordings: Sequence[Recording]) -> Iterator[str]:
    """Copies."""
    first: dict[str, str] = {}
    copies = [
        f"{r.file} (as {original})"
        for r in recordings
        if (original := first.setdefault(r.digest, r.file)) != r.file
    ]
    if copies:
        yield (
            f"{len(copies):,} recording(s) have the same audio as another, which so counts "
            f"twice: {some_of(copies, most=4)}."
        )
