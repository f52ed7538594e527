"""What a machine learns from and is tested on: folds of talkers, or a predictor's lists."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from logatome.corpus.copies import about_aliases, find_aliases, shared_audio
from logatome.corpus.lookup import Names
from logatome.corpus.model import Corpus, Recording
from logatome.errors import LogatomeError, counted, did_you_mean, some_of
from logatome.seeds import derive_seed
from logatome.settings import Settings, Values

DEFAULT_FOLDS = 5
FEW_TALKERS = 30
"""With fewer talkers than this in the default folds, the HMM is 10 points or more behind the
pretrained encoder on Hillenbrand's vowels."""


class Split(Settings):
    """How the talkers are divided. By default into five balanced folds."""

    by: str | None = None
    """An attribute of the talkers. Each of its values is tested in turn."""
    folds: int | None = Field(default=None, ge=2)
    """The number of folds, which are balanced on the talkers' attributes."""
    train: Values | None = Field(default=None, min_length=1)
    """The training talkers of a single split. By default all who are not in `test`."""
    test: Values | None = Field(default=None, min_length=1)
    """The test talkers of a single split. By default all who are not in `train`."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.by, self.folds, self.train or self.test))) > 1:
            raise ValueError("give only one of `by`, `folds`, and `train` with `test`")
        return self


@dataclass(frozen=True)
class Fold:
    """The talkers on whom a machine is trained, and the others on whom it is then tested. No talker
    is tested in two folds of a study."""

    name: str
    train: frozenset[str]
    test: frozenset[str]
    withheld: frozenset[str] = frozenset()
    """The digests of audio that is filed under both a test and a training talker, and so is kept
    out of training."""

    def __post_init__(self) -> None:
        if both := self.train & self.test:
            raise LogatomeError(
                f"[split]: {some_of(sorted(both))} cannot be in both `train` and `test`: "
                "a machine is never tested on a talker from whom it has learned."
            )

    def learns_from(self, recording: Recording) -> bool:
        """Whether a recording may be used for training."""
        return recording.talker in self.train and recording.digest not in self.withheld


def make_folds(split: Split, corpus: Corpus, *, seed: int) -> tuple[Fold, ...]:
    """Divide the talkers into folds as `split` says. A corpus of one talker gives one fold, with no
    training talkers.

    Neither a person under two names nor the same audio is ever on both sides of a fold.
    """
    everyone, aliases = frozenset(corpus.talkers), find_aliases(corpus)
    shared = shared_audio(corpus.copies)

    def all_but(talkers: Iterable[str]) -> frozenset[str]:
        return everyone.difference(*(aliases[talker] for talker in talkers))

    def fold(name: str, train: frozenset[str], test: frozenset[str]) -> Fold:
        withheld = (digest for digest, owners in shared.items() if owners & train and owners & test)
        return Fold(name, train, test, frozenset(withheld))

    if split.train or split.test:
        train, test = _named(split.train or (), corpus), _named(split.test or (), corpus)
        single = fold("test", train or all_but(test), test or all_but(train))
        if not single.test:
            raise LogatomeError("[split]: `train` names every talker, so none is left to test.")
        if twins := [(a, b) for a in sorted(train) for b in sorted(aliases[a] & test)]:
            raise LogatomeError(
                f'[split]: "{twins[0][0]}" in `train` and "{twins[0][1]}" in `test` seem to be '
                "one person: their names differ only in case or spaces, or they share much of "
                "their audio. Take one out, or correct the names or the files."
            )
        return (single,)
    if split.by:
        groups = _by_attribute(split.by, corpus)
    else:
        groups = _balanced(split.folds, corpus, aliases, seed)
    return tuple(fold(name, all_but(test), frozenset(test)) for name, test in groups.items())


def describe_split(split: Split, folds: Sequence[Fold]) -> str:
    """A sentence on how the talkers were divided, for the report's methods paragraph."""
    if len(folds) == 1:
        return (
            f"Machines learned from {counted(len(folds[0].train), 'talker')} "
            f"and were tested on {counted(len(folds[0].test), 'other')}."
        )
    how = f'by the attribute "{split.by}"' if split.by else "balanced on their attributes"
    return (
        f"The talkers were divided into {len(folds)} folds, {how}; "
        "each fold was tested after training on the others."
    )


def _named(names: Sequence[str], corpus: Corpus) -> frozenset[str]:
    lookup, found = Names(list(corpus.talkers)), set()
    for name in names:
        if (talker := lookup.find(name)) is None:
            raise LogatomeError(
                f'[split]: there is no talker "{name}".{did_you_mean(name, corpus.talkers)}'
            )
        found.add(talker)
    return frozenset(found)


def _talker_attributes(corpus: Corpus) -> dict[str, dict[str, str]]:
    """The attributes that have one value for each talker, such as sex, with those values."""
    pairs: dict[str, set[tuple[str, str]]] = {}
    for talker, attributes in corpus.talkers.items():
        for name, value in attributes.items():
            pairs.setdefault(name, set()).add((talker, value))
    for name in corpus.recordings[0].attributes:
        pairs[name] = {(r.talker, r.attributes[name]) for r in corpus.recordings}
    return {
        name: dict(seen)
        for name, seen in pairs.items()
        if len(seen) == len(dict(seen)) == len(corpus.talkers)
    }


def _by_attribute(written: str, corpus: Corpus) -> dict[str, list[str]]:
    attributes = {"talker": {t: t for t in corpus.talkers}} | _talker_attributes(corpus)
    if (name := Names(list(attributes)).find(written)) is None:
        raise LogatomeError(
            f'[split]: `by` is "{written}", but it must have one value for each talker, '
            f"as these do: {some_of(attributes)}.{did_you_mean(written, attributes)}"
        )
    groups: dict[str, list[str]] = {}
    for talker, value in attributes[name].items():
        groups.setdefault(value, []).append(talker)
    if "" in groups:
        raise LogatomeError(f'[split]: "{name}" is empty for {some_of(sorted(groups[""]))}.')
    if len(groups) < 2:
        raise LogatomeError(f'[split]: all talkers have the same "{name}", so it divides nothing.')
    return dict(sorted(groups.items()))


def _balanced(
    count: int | None, corpus: Corpus, aliases: Mapping[str, frozenset[str]], seed: int
) -> dict[str, list[str]]:
    """Divide the talkers into `count` folds that are balanced on their attributes.

    The talkers are sorted by their attributes, that with the fewest values first, and given to the
    folds in turn. A person with several names counts once, and all the names go to one fold.
    """
    people = [talker for talker in corpus.talkers if talker == min(aliases[talker])]
    if count and count > len(people):
        why = " ".join(["", *about_aliases(corpus)])
        raise LogatomeError(f"[split]: {count} folds are more than {len(people)} talkers.{why}")
    count = count or min(DEFAULT_FOLDS, len(people))
    named = sorted(_talker_attributes(corpus).items(), key=lambda item: item[0].casefold())
    attributes = sorted((values for _, values in named), key=lambda a: len(set(a.values())))
    ordered = sorted(
        people,
        key=lambda talker: ([a[talker] for a in attributes], derive_seed(seed, "folds", talker)),
    )
    return {
        str(number + 1): [name for talker in ordered[number::count] for name in aliases[talker]]
        for number in range(count)
    }


MAX_RECORDINGS_OF_A_WORD = 4
"""The most recordings of one word in a list that the predictor learns. No listener knows thousands
of recordings, and the time needed grows with the square of their number."""


class PracticeList(NamedTuple):
    """Recordings of one closed set that the predictor learns together, and is then tested on."""

    known: tuple[Recording, ...]
    """The recordings that are learned: those tested, and one of each word that they lack."""
    tested: tuple[Recording, ...]
    """The recordings that are tested with this list. Each is tested in exactly one list."""


def practice_lists(recordings: Sequence[Recording]) -> list[PracticeList]:
    """Divide a closed set's recordings evenly into lists, keeping each talker's together."""
    by_word: dict[str, list[Recording]] = {}
    for recording in sorted(recordings, key=lambda r: (r.word, r.talker, r.file)):
        by_word.setdefault(recording.word, []).append(recording)
    count = math.ceil(max(map(len, by_word.values()), default=0) / MAX_RECORDINGS_OF_A_WORD)
    lists = []
    for number in range(count):
        known, tested = [], []
        for takes in by_word.values():
            first, end = number * len(takes) // count, (number + 1) * len(takes) // count
            tested += takes[first:end]
            known += takes[first : max(end, first + 1)]
        lists.append(PracticeList(tuple(known), tuple(tested)))
    return lists
