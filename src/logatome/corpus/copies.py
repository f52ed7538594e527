"""Finding talkers who are one person under two names, and audio that is in the corpus twice."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from logatome.corpus.model import Corpus, Recording
from logatome.errors import some_of
from logatome.tables.text import folded

_SHARE_OF_ONE_PERSON = 0.1


def name_key(talker: str) -> str:
    """A talker's name without case, spaces or Unicode variants, so mistyped forms are equal."""
    plain = folded(unicodedata.normalize("NFKC", talker))
    return "".join(c for c in plain if not c.isspace() and unicodedata.category(c) != "Cf")


def shared_audio(recordings: Iterable[Recording]) -> dict[str, frozenset[str]]:
    """For audio that is filed under several talkers: those talkers, by the audio's digest."""
    first: dict[str, str] = {}
    owners: dict[str, set[str]] = defaultdict(set)
    for r in recordings:
        if r.digest and first.setdefault(r.digest, r.talker) != r.talker:
            owners[r.digest] |= {first[r.digest], r.talker}
    return {digest: frozenset(talkers) for digest, talkers in owners.items()}


def find_aliases(corpus: Corpus) -> dict[str, frozenset[str]]:
    """For each talker, all the names under which that person is in the corpus, this one included.

    Two talkers are taken to be one person if their names differ only in case, spaces or Unicode
    form, or if they have identical recordings. Those must be all the recordings of the talker who
    has fewer, or at least a tenth of them and at least two. Silent recordings are not counted.
    """
    spellings: dict[str, set[str]] = defaultdict(set)
    for talker in corpus.talkers:
        spellings[name_key(talker)].add(talker)
    aliases = {talker: frozenset(names) for names in spellings.values() for talker in names}
    pairs = Counter(
        pair
        for owners in shared_audio(r for r in corpus.copies if r.peak).values()
        for pair in combinations(sorted(owners), 2)
    )
    if not pairs:
        return aliases
    own = Counter(
        talker for talker, _ in {(r.talker, r.digest) for r in corpus.recordings if r.peak}
    )
    for (one, other), shared in pairs.items():
        fewer = min(own[one], own[other])
        if shared == fewer or shared >= max(2, _SHARE_OF_ONE_PERSON * fewer):
            person = aliases[one] | aliases[other]
            aliases |= dict.fromkeys(person, person)
    return aliases


def stray_copies(corpus: Corpus) -> frozenset[str]:
    """The digests of audio that is filed under several talkers who are not the same person."""
    aliases = find_aliases(corpus)
    return frozenset(
        digest
        for digest, owners in shared_audio(corpus.copies).items()
        if not owners <= aliases[min(owners)]
    )


def about_aliases(corpus: Corpus) -> Iterator[str]:
    """A note for the user on talkers who seem to be one person, if there are any."""
    people = sorted(sorted(names) for names in set(find_aliases(corpus).values()) if len(names) > 1)
    if people:
        named = some_of(" = ".join(f'"{name}"' for name in names) for names in people)
        yield (
            "These talkers seem to be one person, since their names differ only in case or "
            f"spaces, or they share much of their audio: {named}. No machine learns from one and "
            "is tested on the other, but the results count them as separate talkers."
        )


def repeated_audio(corpus: Corpus) -> list[tuple[str, str]]:
    """Each file whose audio is exactly that of an earlier file, paired with that earlier file."""
    first: dict[str, Recording] = {}
    pairs = ((r, first.setdefault(r.digest, r)) for r in corpus.copies)
    # One recording may stand in several closed sets, under a name for each.
    return [(r.file, o.file) for r, o in pairs if (r.path, r.start_s) != (o.path, o.start_s)]


def about_audio(corpus: Corpus) -> Iterator[str]:
    """A note for the user on recordings whose audio is the same as another's, if there are any."""
    if copies := [f"{file} (as {original})" for file, original in repeated_audio(corpus)]:
        note = (
            f"{len(copies):,} recording(s) have the same audio as another, which so counts "
            f"twice: {some_of(copies, most=4)}."
        )
        if stray_copies(corpus):
            note += " No machine learns from one talker's copy and is tested on another's."
        yield note
