"""Recordings that are there twice, and recordings that are missing."""

from collections import Counter, defaultdict

import polars as pl

from logatome.corpus.copies import repeated_audio
from logatome.corpus.model import Corpus


def duplicates(corpus: Corpus) -> pl.DataFrame:
    """A table of each `file` whose audio repeats an earlier one's, named in `same_audio_as`."""
    schema = {"file": pl.String, "same_audio_as": pl.String}
    return pl.DataFrame(repeated_audio(corpus), schema, orient="row")


def missing_recordings(corpus: Corpus) -> pl.DataFrame:
    """A table of the recordings that the corpus lacks, by talker, word and attributes such as the
    take, with their number in `missing`.

    A word is expected from every talker in those combinations of attributes, and as often, as
    half of the talkers have it. A word that no combination fits is expected at least once, unless
    it has no recording at all in a study that sets some aside.
    """
    recordings = [*corpus.recordings, *corpus.damaged]
    by_talker = Counter(recording.talker for recording in recordings)
    names = [  # attributes such as style and take, not those of a talker, a word or one file
        name
        for name in recordings[0].attributes
        if len({(r.talker, r.attributes[name]) for r in recordings}) > len(by_talker)
        and len({r.attributes[name] for r in recordings}) * len(by_talker) <= len(recordings)
    ]
    counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for r in recordings:
        counts[r.word, *(r.attributes[name] for name in names)][r.talker] += 1
    rows: list[tuple[str | int | None, ...]] = []
    for cell, have in counts.items():
        usual = sorted(have[talker] for talker in by_talker)[len(by_talker) // 2]
        rows += [(t, *cell, usual - have[t]) for t in by_talker if have[t] < usual]
    seen = {(r.talker, r.word) for r in recordings} | {row[:2] for row in rows}
    words = {r.word for r in recordings} if corpus.unchosen else corpus.words
    rows += [
        (talker, word, *[None] * len(names), 1)
        for talker in by_talker
        for word in words
        if (talker, word) not in seen
    ]
    columns = ["talker", "word", *(f"recording_{n}" if n == "missing" else n for n in names)]
    schema = dict.fromkeys(columns, pl.String) | {"missing": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row").sort(columns)
