"""Building a corpus from the `[corpus]` section of a study, and checking that it can be used."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import median

from logatome.corpus.copies import about_aliases, about_audio
from logatome.corpus.lists import (
    in_their_sets,
    read_talkers,
    read_words,
    shared_words,
    with_attributes,
)
from logatome.corpus.lookup import Files, Names, path_parts
from logatome.corpus.model import Corpus, Recording
from logatome.corpus.settings import CorpusSettings
from logatome.corpus.sources import (
    LONE_TALKER,
    Known,
    cut_by_labels,
    from_folder,
    from_manifest,
    is_lossy,
)
from logatome.corpus.survey import survey
from logatome.corpus.take_names import take_prefix
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.storage.cache import Cache
from logatome.tables.text import folded

_ANOTHER_SCALE = 16


def naturally_sorted(names: Iterable[str]) -> list[str]:
    """The distinct names, sorted with their numbers by value, so that "take2" precedes "take10"."""
    return sorted(set(names), key=lambda n: (re.sub(r"\d+", lambda m: m[0].zfill(12), n), n))


def read_corpus(
    settings: CorpusSettings,
    *,
    cache: Cache | None = None,
    withdrawn: Callable[[], Collection[str]] = tuple,
) -> Corpus:
    """List and survey the recordings. Those that cannot be read end up in `Corpus.damaged`.

    `withdrawn` gives the talkers who have withdrawn, whom the settings may still name.
    """
    notes: list[str] = []
    with settings.decoding(notes.append):
        words = read_words(settings.words) if settings.words else None
        talkers = read_talkers(settings.talkers) if settings.talkers else None
        listed = _list_recordings(settings, known_ids(words, talkers), notes)
    words = words or {name: Word(name, name) for name in naturally_sorted(r.word for r in listed)}
    listed = in_their_sets(listed, words)
    talkers = talkers or {name: {} for name in naturally_sorted(r.talker for r in listed)}
    if len(words) < 2:
        raise LogatomeError(
            f'Every recording is of the word "{listed[0].word}", so there is nothing to choose. '
            "Is {word} in the right place?"
        )
    everything = Corpus(words, talkers, tuple(listed), rate_hz=0)
    _check_attributes_agree(everything)
    chosen = _choose(everything, settings, withdrawn, notes)
    unchosen: tuple[str, ...] = ()
    if len(chosen) < len(listed):
        unchosen = tuple(sorted({r.file for r in listed} - {r.file for r in chosen}))
        notes.append(f"`only` and `leave_out` keep {len(chosen):,} of {len(listed):,} recordings.")
    notes += about_talkers(everything)
    unused = {words[r.word].set for r in listed} - {words[r.word].set for r in chosen}
    notes += about_words({name: w for name, w in words.items() if w.set not in unused}, chosen)
    if lossy := [recording.file for recording in chosen if is_lossy(recording)]:
        notes.append(
            f"{len(lossy):,} of {len(chosen):,} recordings are in a lossy format (Ogg or MP3), "
            f"which can weaken faint consonants and high frequencies: {some_of(lossy, most=3)}."
        )
    found = survey(chosen, channel=settings.channel, cache=cache)
    rates_hz = Counter(recording.rate_hz for recording in found.recordings)
    commonest_hz = max(sorted(rates_hz), key=rates_hz.__getitem__, default=16000)
    rate_hz = settings.rate_hz or commonest_hz
    if others := {rate: n for rate, n in sorted(rates_hz.items()) if rate != rate_hz}:
        counts = some_of(f"{n:,} at {rate:,} Hz" for rate, n in others.items())
        notes.append(f"Recordings were resampled to {rate_hz:,} Hz: {counts}.")
    present = {recording.talker for recording in chosen}
    corpus = Corpus(
        words,
        {name: attributes for name, attributes in talkers.items() if name in present},
        tuple(found.recordings),
        rate_hz,
        settings.channel,
        tuple(notes),
        found.damaged,
        found.decoded_at(rate_hz),
        settings.carrier,
        unchosen,
    )
    return replace(corpus, notes=(*notes, *about_aliases(corpus), *about_audio(corpus)))


def known_ids(words: Mapping[str, Word] | None, talkers: Collection[str] | None) -> Known:
    """The names by which files and manifests may call the words and talkers of these tables."""
    known = {"word": [*words, *shared_words(words)]} if words else {}
    return known | ({"talker": list(talkers)} if talkers else {})


def _list_recordings(settings: CorpusSettings, known: Known, notes: list[str]) -> list[Recording]:
    if settings.manifest:
        listed = from_manifest(settings.manifest, settings.audio or settings.manifest.parent, known)
    else:
        assert settings.audio
        listed, left_out = from_folder(
            settings.audio, settings.pattern or "", known, labelled=bool(settings.labels)
        )
        notes += left_out
        if settings.labels:
            listed = cut_by_labels(listed, settings.labels, settings.tier, known)
    for path in settings.tables:
        listed = with_attributes(listed, path)
    return listed


def refuse_damaged(corpus: Corpus) -> None:
    """Raise one error that names the damaged files, grouped by cause."""
    if not corpus.damaged:
        return
    by_cause = defaultdict(list)
    for recording, cause in corpus.damaged.items():
        by_cause[cause].append(recording.file)
    causes = "".join(f"\n  {some_of(files, most=200)}: {why}" for why, files in by_cause.items())
    raise LogatomeError(
        f"{len(corpus.damaged):,} recording(s) cannot be used:{causes}\n"
        'To go on without a file, add `leave_out = { file = ["NAME"] }` under [corpus].'
    )


def refuse_mixed_scales(corpus: Corpus) -> None:
    """Raise an error if some floating-point files go far beyond full scale and the others do not.
    Making room for them would push all other recordings into rounding noise."""
    usual = max(median(recording.peak for recording in corpus.recordings), 1)
    if loud := [r for r in corpus.recordings if r.peak >= _ANOTHER_SCALE * usual]:
        raise LogatomeError(
            f"{len(loud):,} recording(s) go far beyond full scale and the rest: "
            f"{some_of(f'{r.file} ({r.peak:.0f} times full scale)' for r in loud)}. Scale them, "
            "leave them out, or even all out with `peak` under [prepare]."
        )


def _check_attributes_agree(corpus: Corpus) -> None:
    """Raise an error if a recording, its word and its talker disagree on an attribute."""
    first = corpus.recordings[0]
    owners = corpus.words[first.word].attributes, corpus.talkers[first.talker], first.attributes
    for name in {n for owner in owners for n in owner if sum(n in o for o in owners) > 1}:
        for r in corpus.recordings:
            sources = corpus.words[r.word].attributes, corpus.talkers[r.talker], r.attributes
            if len(values := {source[name] for source in sources if name in source}) > 1:
                raise LogatomeError(
                    f'{r.file}: its word, its talker and the recording disagree on "{name}" '
                    f"({some_of(sorted(values))}). Correct one, or rename the attribute."
                )


def _choose(
    corpus: Corpus,
    settings: CorpusSettings,
    withdrawn: Callable[[], Collection[str]],
    notes: list[str],
) -> Sequence[Recording]:
    if not settings.only and not settings.leave_out:
        return corpus.recordings
    rows = [corpus.attributes(recording) for recording in corpus.recordings]
    only = _as_spelled_in(rows, settings.only, "only", withdrawn, notes)
    leave_out = _as_spelled_in(rows, settings.leave_out, "leave_out", withdrawn, notes)
    chosen = [
        recording
        for recording, row in zip(corpus.recordings, rows, strict=True)
        if all(row[name] in values for name, values in only.items())
        and not any(row[name] in values for name, values in leave_out.items())
    ]
    if not chosen:
        raise LogatomeError("[corpus]: `only` and `leave_out` leave no recording.")
    return chosen


def _as_spelled_in(
    rows: Sequence[Mapping[str, str]],
    wanted: Mapping[str, Sequence[str]],
    key: str,
    withdrawn: Callable[[], Collection[str]],
    notes: list[str],
) -> dict[str, set[str | None]]:
    """Translate the attributes and values that a user wrote in `wanted` to their spelling in
    `rows`. Raises an error that names the setting `key` if one does not occur, unless it may
    have gone with a talker who has withdrawn."""
    spelled = {}
    for written, values in wanted.items():
        if (name := Names(list(rows[0])).find(written)) is None:
            raise LogatomeError(
                f'[corpus] {key}: there is no attribute "{written}".'
                + did_you_mean(written, rows[0])
            )
        present = list({row[name] for row in rows})
        lookup = Files(present) if name == "file" else Names(present)
        for value in (value for value in values if lookup.find(value) is None):
            problem = f'[corpus] {key}: no recording has the {name} "{value}".'
            if not any(_may_be_of(talker, name, value) for talker in withdrawn()):
                raise LogatomeError(problem + did_you_mean(value, present))
            if name not in ("file", "talker"):
                notes.append(f"{problem} It may have gone with a talker who has withdrawn.")
        spelled[name] = {lookup.find(value) for value in values}
    return spelled


def _may_be_of(talker: str, attribute: str, value: str) -> bool:
    """Whether a recording that `logatome record` made of this talker can have had this `value` of
    the `attribute`. Only the attributes "file" and "talker" can rule it out."""
    if attribute == "file":
        name = "".join(path_parts(value)[-1:])
        return folded(name).startswith(folded(take_prefix(talker)))
    return attribute != "talker" or folded(value) == folded(talker)


def about_talkers(corpus: Corpus) -> Iterator[str]:
    """Notes for the user on listed talkers without recordings, and on a corpus that names no talker
    but repeats its words."""
    said = [recording.word for recording in corpus.recordings]
    if list(corpus.talkers) == [LONE_TALKER] and len(set(said)) < len(said):
        yield (
            "No talker is named, so all recordings are taken to be by one. If there are several, "
            'put {talker} in the pattern, as in "{talker}/{word}.wav", or a column "talker" in '
            "the manifest."
        )
    speaking = {recording.talker for recording in corpus.recordings}
    if absent := [talker for talker in corpus.talkers if talker not in speaking]:
        yield f"These talkers have no recording: {some_of(absent)}."


def about_words(words: Mapping[str, Word], chosen: Sequence[Recording]) -> Iterator[str]:
    """Notes for the user on words without recordings, and on `phones` that seem to lack spaces."""
    spoken = {recording.word for recording in chosen}
    if unspoken := [word for word in words if word not in spoken]:
        yield f"These words have no recording: {some_of(unspoken)}."
    if joined := [w.id for w in words.values() if len(w.phones) == 1 and _letters(w.phones[0]) > 2]:
        yield (
            f"The `phones` of {some_of(joined)} have no spaces between them, so each of these "
            "words is modelled as one phone."
        )


def _letters(phone: str) -> int:
    """The number of letters in a phone, not counting IPA's marks of length, stress and the like."""
    return sum(unicodedata.category(character) in ("Ll", "Lu", "Lo") for character in phone)
