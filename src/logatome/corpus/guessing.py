"""Guessing the pattern of a folder's file names, such as `{talker}_{word}.wav`.

The names show how many parts they have, but not which is the word and which the talker. The sound
does: a word fixes how the spectrum moves, and a talker the pitch and the average spectrum.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from logatome.audio.features.mfcc import CLASSIC
from logatome.audio.files import read_audio, samples_to_pcm
from logatome.corpus.lookup import Names
from logatome.corpus.model import Recording, codes
from logatome.corpus.pattern import IGNORED
from logatome.corpus.sources import Known
from logatome.corpus.survey import LONGEST_RECORDING_S
from logatome.errors import LogatomeError, option, some_of
from logatome.seeds import derive_seed

_SEPARATOR = re.compile(r"([/_\-. ()\[\]]+)")
_CROSSED = 0.85  # two fields are distinct if this share of their combinations occurs
_ONE_VOICE = 0.15  # a field that explains less of the voice than this is not the talker
_ONE_TIMBRE = 0.08  # the same for the spectrum alone, since one talker's pitch drifts between takes
_TAKE = re.compile(r"\D{0,4}\d+[a-z]?|(take|rep|repetition|trial|token)\d+|[a-h]", re.IGNORECASE)
_STYLE = re.compile("normal|clear|casual|fast|slow|loud|soft|quiet|shouted|question|statement")
_RETAKE = re.compile(r"(.+?)([_\-. ]*\(|[_\-. ]+(?:take|rep)?)\d+(\)?)")  # as in "ba (2)"
_MARKED = re.compile(r"(.*[^\d_\-. (])[_\-. (]*[1-9][a-z]?\)?")  # as in "ba2", "ba_2" and "ba2a"
_LISTENED = 400  # files
_SEGMENTS = 4  # of a word, between which the movement of its spectrum is measured
_PITCH_WEIGHT = 6  # so that the pitch counts as much as the level and the spectrum together


@dataclass
class _Field:
    """One part of the files' names, such as the talker's code, with the separator `after` it."""

    values: list[str]
    """The text of this part in each file's name."""
    after: str = ""
    width: int | None = None
    name: str = ""

    @property
    def varies(self) -> bool:
        return len(set(self.values)) > 1

    @property
    def numbered(self) -> bool:
        """Whether all its values look like the marks of takes, such as "2", "r2" or "b"."""
        return all(_TAKE.fullmatch(value) for value in set(self.values))

    @property
    def styled(self) -> bool:
        """Whether all its values are the names of speaking styles."""
        return all(_STYLE.fullmatch(value.lower()) for value in set(self.values))

    def is_among(self, ids: Collection[str]) -> bool:
        return all(map(Names(ids).find, set(self.values)))

    def __str__(self) -> str:
        """This part as it stands in a pattern: its own text if that never changes, else a field."""
        if not self.varies and not self.name and not set(self.values[0]) & set("{}"):
            return self.values[0] + self.after
        return f"{{{self.name or IGNORED}{f':{self.width}' if self.width else ''}}}{self.after}"


def propose_pattern(paths: Mapping[str, str], known: Known) -> str:
    """Guess the pattern of file names, such as `{talker}_{word}.wav`, that fits most of the
    recordings. `paths` holds their paths by name."""
    stems, retake = _without_retakes({file: posixpath.splitext(file)[0] for file in paths})
    pieces = {file: _SEPARATOR.split(stem) for file, stem in stems.items()}
    [(separators, _)] = Counter(tuple(p[1::2]) for p in pieces.values()).most_common(1)
    files = [file for file, p in pieces.items() if tuple(p[1::2]) == separators]
    whole = [
        _Field([pieces[file][2 * i] for file in files], after)
        for i, after in enumerate([*separators, ""])
    ]
    alone = sum(field.varies for field in whole) == 1
    fields = _without_needless_folders([part for f in whole for part in _cut(f, alone=alone)])
    if not (distinct := _distinct(fields, known)):
        raise LogatomeError(
            f"Names such as {some_of(paths, most=3)} have too little in common to show the word. "
            f"Give {option('pattern')}, "
            'as in "{word}.wav" or "{talker}_{word}.wav", or list the files in a manifest.'
        )
    constant = [field for field in fields if not field.varies and field.values[0]]
    _name_fields(distinct, constant, [paths[file] for file in files], known)
    names = {tuple(field.values): field.name for field in distinct}
    for field in fields:
        field.name = names.get(tuple(field.values), field.name)
    suffixes = {posixpath.splitext(file)[1].lower() for file in files}
    free_name = "retake" if "take" in names.values() else "take"
    if retake:
        fields[-1].after += "{?" + retake.format(f"{{{free_name}:d}}") + "}"
    else:
        _split_off_take([f for f in fields if f.name in {"word", "talker"} - set(known)], free_name)
    return "".join(map(str, fields)) + (suffixes.pop() if len(suffixes) == 1 else "")


def _without_retakes(stems: Mapping[str, str]) -> tuple[Mapping[str, str], str]:
    """Set aside the files whose name is that of another with a number after it, as `ba_2` is beside
    `ba`. Returns the other `stems`, and the commonest such ending with `{}` for its number."""
    present = set(stems.values())
    endings = {
        file: f"{match[2]}{{}}{match[3]}"
        for file, stem in stems.items()
        if (match := _RETAKE.fullmatch(stem)) and match[1] in present
    }
    commonest = Counter(endings.values()).most_common(1)
    rest = {file: stem for file, stem in stems.items() if file not in endings}
    return rest, commonest[0][0] if commonest else ""


def _split_off_take(fields: Sequence[_Field], name: str) -> None:
    """If the values of one of the `fields` differ only by a take's number, as `ba`, `ba2` and `ba3`
    do, give that number a field of this `name`. Talkers are often numbered, as `f1` and `m1`, so
    their name must also occur bare."""
    for field in sorted(fields, key=lambda field: field.name != "word"):
        values = set(field.values)
        bare = {value.rstrip("0123456789") for value in values}
        if not field.width and _same_but_for_takes(values) and len(bare) < len(values):
            if bare & values:
                field.after = f"{{?{{{name}:d}}}}{field.after}"
                return
            if field.name == "word":
                field.after = f"{{{name}:d}}{field.after}"
                return


def _same_but_for_takes(names: Collection[str]) -> list[str]:
    """Some of the `names` that differ only by a take's mark at their end, if any do."""
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        groups.setdefault(m[1] if (m := _MARKED.fullmatch(name)) else name, []).append(name)
    is_numbering = any(re.search(r"\d\d", name) for name in names)  # as L001 to L150
    largest = max(groups.values(), key=len)
    return largest if len(groups) > 1 and len(largest) > 1 and not is_numbering else []


def why_misread(recordings: Sequence[Recording], known: Known) -> str | None:
    """A sentence on why the words and talkers of these recordings seem misread, if they do."""
    said = {(recording.talker, recording.word) for recording in recordings}
    if 1 < len(said) == len({talker for talker, _ in said}):
        return (
            f"Each of the {len(said):,} talkers says only one word, so the part that was taken for "
            "the talker may belong to the word. For one talker, write {_} in place of {talker}."
        )
    if "word" not in known and (alike := _same_but_for_takes({word for _, word in said})):
        return (
            f"Words such as {some_of(alike, most=3)} differ only by what looks like a take's mark. "
            "A mark that some names lack is an optional part, as in {word}{?_{take}}, and "
            f"a list of the {option('words')} shows where each ends."
        )
    return None


def _distinct(fields: Sequence[_Field], known: Known) -> list[_Field]:
    """The parts of the names that differ between files. Of several that always change together,
    as the number and the word do in `01_ba`, one is kept: by preference one that the study's
    tables list, and then one that is not a number."""
    alike: dict[tuple[int, ...], list[_Field]] = {}
    for field in fields:
        if field.varies:
            alike.setdefault(tuple(codes(field.values)), []).append(field)

    def merit(field: _Field) -> tuple[bool, bool]:
        listed = any(field.is_among(ids) for ids in known.values())
        return listed, not any(value.isdigit() for value in field.values)

    return [max(group, key=merit) for group in alike.values()]


def _cut(field: _Field, *, alone: bool = False) -> list[_Field]:
    """Split one part of the files' names where letters and digits meet, as `m01ae` into `m01` and
    `ae`, if most combinations of the two halves occur among the files.

    `alone` says that no other part of the names differs between files. This part is then split more
    readily: `a1` may be a word and a take, and `m01` may be the only talker.
    """
    shortest = min(map(len, field.values))
    for position in [*range(1, shortest), *range(-1, -shortest, -1)]:
        left, right = [v[:position] for v in field.values], [v[position:] for v in field.values]
        kinds = {(a[-1].isdigit(), b[0].isdigit()) for a, b in zip(left, right, strict=True)}
        lefts, rights = len(set(left)), len(set(right))
        # Letters and then a number are one id, such as f03, unless the letters have many forms
        # or look like names with a take, such as anna1.
        names = (alone or (lefts > 2 and min(map(len, left)) > 1)) and max(map(len, right)) == 1
        boundary = kinds == {(True, False)} or (kinds == {(False, True)} and (lefts > 4 or names))
        crossed = len(set(field.values)) >= _CROSSED * lefts * rights
        one_talker = alone and kinds == {(True, False)}
        if boundary and crossed and rights > 1 and (lefts > 1 or one_talker):
            widths = [len(v[0]) if len(set(map(len, v))) == 1 else None for v in (left, right)]
            first = _Field(left, "", widths[0])
            return [first, *_cut(_Field(right, field.after, None if first.width else widths[1]))]
    return [field]


def _without_needless_folders(fields: list[_Field]) -> list[_Field]:
    """Drop leading folders for as long as the rest tells the files apart."""
    for end in reversed([i + 1 for i, field in enumerate(fields) if "/" in field.after]):
        names = set(zip(*(field.values for field in fields[end:]), strict=True))
        if len(names) == len(fields[0].values) and sum(f.varies for f in fields[end:]) >= 2:
            return fields[end:]
    return fields


def _name_fields(
    fields: list[_Field], constant: list[_Field], paths: Sequence[str], known: Known
) -> None:
    """Decide which part of the files' names is the word and which the talker, by the study's tables
    or else by how the recordings sound, and set the `name` of each of the `fields`.

    If there is only one talker, their name is among the `constant` parts, which are the same in
    every file, or is absent. A single talker is considered only if all parts but the word look like
    takes or styles, or if no part can be the talker.
    """
    named: dict[str, list[_Field]] = {}
    for role, ids in known.items():
        offered = fields + constant if role == "talker" else fields
        listed = (field for field in offered if not field.name and field.is_among(ids))
        if (field := next(listed, None)) is not None:
            field.name, named[role] = role, [field]
    free = [field for field in fields if not field.name]
    words = named.get("word", free)
    if not words:
        raise LogatomeError(
            "The names of the files show the talkers of talkers.csv, but no word. "
            f"Give {option('pattern')}, or list the files in a manifest."
        )
    only_talker = next(iter(constant), _Field([""] * len(paths)))
    pairs = [
        (word, talker)
        for word, talker in product(words, named.get("talker", [*free, only_talker]))
        if talker.name
        or (
            _shares_words(talker, word)
            if talker.varies
            else all(f is word or f.numbered or f.styled for f in free)
        )
    ] or [(max(words, key=lambda field: len(set(field.values))), only_talker)]
    word, talker = _by_ear(pairs, paths) if len(pairs) > 1 else pairs[0]
    word.name, talker.name = "word", "talker"
    others = [field for field in fields if not field.name]
    numbered = [field for field in others if field.numbered]
    for number, field in enumerate(others, 1):
        field.name = "take" if numbered and field is numbered[-1] else f"field{number}"
    if style := next((field for field in others if field.styled), None):
        style.name = "style"


def _shares_words(talker: _Field, word: _Field) -> bool:
    """Whether these two parts of the files' names can be the talker and the word: some word must
    then be said by two talkers, and some talker must say two words."""
    said = set(zip(talker.values, word.values, strict=True))
    return not talker.styled and len(said) > max(len(set(word.values)), len(set(talker.values)))


def _by_ear(pairs: Sequence[tuple[_Field, _Field]], paths: Sequence[str]) -> tuple[_Field, _Field]:
    """Choose which parts of the files' names are the word and the talker: of the candidate `pairs`,
    the one that best explains how the recordings sound."""
    heard, movement, voice = _listen(paths)
    timbre = voice[..., _PITCH_WEIGHT + 1 :]
    may_be_one = any(not talker.varies for _, talker in pairs)

    def fit(pair: tuple[_Field, _Field]) -> float:
        words, talkers = ([field.values[i] for i in heard] for field in pair)
        sounds = _explained(voice, talkers) if pair[1].varies else _ONE_VOICE
        if may_be_one and pair[1].varies and _explained(timbre, talkers) < _ONE_TIMBRE:
            sounds = 0.0
        return _explained(movement, words) + sounds

    return max(pairs, key=fit)


def _listen(paths: Sequence[str]) -> tuple[list[int], NDArray[np.float64], NDArray[np.float64]]:
    """Measure a sample of the files. Returns their positions in `paths`, how each one's spectrum
    changes over the word, and measures of its voice (pitch, level and mean spectrum)."""
    from logatome.audio.features.pitch import track_pitch

    heard, movement, voice = [], [], []
    for position in sorted(range(len(paths)), key=lambda i: derive_seed(0, i))[:_LISTENED]:
        try:
            samples, rate_hz = read_audio(paths[position], channel=1, longest_s=LONGEST_RECORDING_S)
        except LogatomeError:  # `run` and `check` name damaged files
            continue
        [frames] = CLASSIC([samples_to_pcm(samples)], rate_hz)
        loud = np.flatnonzero(frames[:, -1] > 0.3)  # within 30 dB of the peak
        f0_hz = track_pitch(samples, rate_hz).f0_hz
        if len(loud) >= _SEGMENTS:
            word = frames[loud[0] : loud[-1] + 1]
            mean = word.mean(axis=0)
            parts = np.array([part.mean(axis=0) for part in np.array_split(word, _SEGMENTS)]) - mean
            pitch = np.log(np.median(f0_hz[f0_hz > 0])) if f0_hz.any() else np.log(150)
            level = np.log(np.abs(samples).max() + 1e-6)
            heard.append(position)
            movement.append(parts[:, [0, 1, 2, 3, -1]].ravel())
            voice.append([pitch] * _PITCH_WEIGHT + [level, *mean[7:12]])
    return heard, np.array(movement), np.array(voice)


def _explained(measures: NDArray[np.float64], groups: Sequence[str]) -> float:
    """The share of variance that the groups explain (adjusted R squared), averaged over the
    measures."""
    names, group = np.unique(groups, return_inverse=True)
    if len(groups) <= len(names):
        return 0.0
    means = np.array([measures[group == g].mean(axis=0) for g in range(len(names))])
    within = ((measures - means[group]) ** 2).sum(axis=0) / (len(groups) - len(names))
    return float(np.mean(1 - (within + 1e-12) / (measures.var(axis=0, ddof=1) + 1e-12)))
