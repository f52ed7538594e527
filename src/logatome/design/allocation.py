"""Dividing the recordings into balanced lists and sessions, each at a level of a ladder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logatome.corpus.model import Corpus, codes
from logatome.design.dividing import Integers, divide, sample
from logatome.design.selection import Selected
from logatome.design.settings import Design
from logatome.errors import LogatomeError

_MAX_SWAP_ROUNDS = 200
_MAX_SWAP_WORK = 2_000_000
"""`_even_out_words` stops after so many rounds, or rounds times recordings."""


@dataclass(frozen=True)
class BalanceFactors:
    """The factors that a plan balances, as integer codes with a row for each selected recording."""

    talker: Integers
    word: Integers
    session: Integers
    talkers: Integers
    """Two columns of codes, from coarse to fine: the talker's attributes, and the talker."""
    words: Integers
    """Three columns of codes: how often the word is repeated, its closed set, and the word."""
    styles: Integers
    """Columns of codes for the recording's repeats and its own attributes, such as style."""

    @classmethod
    def of(cls, selected: Sequence[Selected], corpus: Corpus) -> "BalanceFactors":
        """Code the talkers, words, sessions and attributes of the selected recordings."""
        recordings = [s.recording for s in selected]
        talker, word = codes(r.talker for r in recordings), codes(r.word for r in recordings)
        kinds = codes(tuple(corpus.talkers[r.talker].values()) for r in recordings)
        repeats = {s.recording.word: s.repeats for s in selected}
        often = codes(repeats[r.word] for r in recordings)
        sets = codes(corpus.words[r.word].set for r in recordings)
        names = sorted({name for r in recordings for name in r.attributes})
        own = sorted((codes(r.attributes.get(n) for r in recordings) for n in names), key=np.max)
        return cls(
            talker,
            word,
            np.array([s.session for s in selected]),
            _nest(kinds, talker),
            _nest(often, sets, word),
            _nest(codes(s.repeats for s in selected), *own),
        )


@dataclass(frozen=True)
class Allocation:
    """Which recording is on which list in which session. The arrays have an entry for each
    recording on each list, and count from 0."""

    item: Integers
    """The position of each entry's recording among the selected recordings."""
    listener: Integers
    """The list, named by the listener who hears it in the first condition."""
    session: Integers
    owned: int
    """The number of entries that are listeners' own. The rest are the overlap: recordings borrowed
    from another listener's list."""


def _nest(*columns: Integers) -> Integers:
    return np.column_stack(columns)


def allocate(
    design: Design, factors: BalanceFactors, conditions: int, rng: np.random.Generator
) -> Allocation:
    """Allocate recordings to lists and sessions, with talkers and words spread evenly. A listener
    hears one list in each of the `conditions`."""
    lists = design.lists(conditions)
    item = _drawn(design, factors, lists, rng)
    talkers, words, styles = factors.talkers[item], factors.words[item], factors.styles[item]
    if repeated := len(np.unique(item)) < len(item):
        words = _nest(words, item)  # so that the copies go to different lists and sessions
    session = factors.session[item]
    by_talker = _nest(talkers, session, styles)
    listener = divide(by_talker, _nest(session, words), lists, rng)
    if not design.session_by:
        by_word = _nest(words, listener)
        if design.track_length or (words[:, 1].any() and not repeated):
            by_word = _nest(words[:, :2], listener, words[:, 2:])  # each session gets every set
        session = divide(_nest(listener, by_talker), by_word, design.sessions, rng)
    elif not repeated:
        _even_out_words(listener, session, by_talker, words, rng)
    own = Allocation(item, listener, session, len(item))
    if not design.overlap:
        return own
    return _with_overlap(own, design, factors, 1 if design.same_recordings else conditions, rng)


def _drawn(
    design: Design, factors: BalanceFactors, lists: int, rng: np.random.Generator
) -> Integers:
    """The positions of the recordings that the plan uses: all of them, or a balanced sample if
    `recordings` limits the length of a session. If there are too few to fill every list of a Latin
    square, they come several times, all about equally often. Tracks fill every list likewise."""
    sessions = 1 if design.session_by else design.sessions
    drawn = []
    for session in np.unique(factors.session):
        pool = np.flatnonzero(factors.session == session)
        if len(pool) < (needed := design.shares * sessions) and not design.track_length:
            raise LogatomeError(
                f"listening: {len(pool)} recordings cannot fill {needed} lists, one for each "
                'listener and session. Use fewer of those, or `design = "shared"`.'
            )
        size = max(len(pool), lists * sessions)
        if design.recordings:
            size = min(design.recordings * sessions * lists, len(pool) * lists // design.shares)
        if design.track_length:
            size = min(design.track_length, len(pool)) * sessions * lists
        times, rest = divmod(size, len(pool))
        drawn.append(np.tile(pool, times))
        if rest:
            by_talker = _nest(factors.talkers[pool], factors.styles[pool])
            drawn.append(pool[sample(by_talker, factors.words[pool], rest, rng)])
    return np.concatenate(drawn)


def _even_out_words(
    listener: Integers,
    session: Integers,
    by_talker: Integers,
    words: Integers,
    rng: np.random.Generator,
) -> None:
    """Swap recordings between listeners, in place, so that each hears every word about equally
    often over all sessions, and not only within each.

    That is a third nesting, for which no even division need exist. Only recordings of the same
    talker, session, style and closed set are swapped, so nothing that was even gets worse.
    """
    word, lists = words[:, -1], listener.max() + 1
    spoken = session * (word.max() + 1) + word
    in_all, now = _counts(word, listener, lists), _counts(spoken, listener, lists)
    kind = codes(map(tuple, _nest(by_talker, words[:, :-1]).tolist()))

    def surplus(tally: Integers, label: Integers, one: Any, other: Any) -> Any:
        return tally[label[one], listener[one]] - tally[label[one], listener[other]]

    def helps(one: Any, other: Any) -> Any:
        gain = surplus(in_all, word, one, other) + surplus(in_all, word, other, one)
        may = (surplus(now, spoken, one, other) > 0) & (surplus(now, spoken, other, one) > 0)
        return may & (gain >= 2)  # at 2 it changes nothing, but may open the way for another

    for _ in range(min(_MAX_SWAP_ROUNDS, _MAX_SWAP_WORK // len(word))):
        if np.ptp(in_all, axis=1).max() <= 1:
            return
        shuffled = np.lexsort((rng.random(len(kind)), kind))
        ones, others = shuffled[:-1:2], shuffled[1::2]
        alike = kind[ones] == kind[others]
        ones, others = ones[alike], others[alike]
        for pair in np.column_stack([ones, others])[helps(ones, others)]:
            if helps(*pair):
                for tally, label in ((in_all, word), (now, spoken)):
                    tally[label[pair], listener[pair]] -= 1
                    tally[label[pair], listener[pair[::-1]]] += 1
                listener[pair] = listener[pair[::-1]]


def _counts(rows: Integers, columns: Integers, width: int) -> Integers:
    """A table, `width` columns wide, of how often each pair of row and column occurs."""
    size = (rows.max() + 1) * width
    return np.bincount(rows * width + columns, minlength=size).reshape(-1, width)


def _with_overlap(
    own: Allocation, design: Design, factors: BalanceFactors, heard: int, rng: np.random.Generator
) -> Allocation:
    """Add the design's `overlap`: recordings that a listener borrows from another's list, so that
    two people hear them. Each borrows the word, talker and lender that they have had least.

    A listener hears `heard` consecutive lists anyway, and borrows from these only as a last resort.
    """
    lists = own.listener.max() + 1
    shortest = _counts(own.session, own.listener, lists).min()
    if design.overlap > shortest:
        raise LogatomeError(
            f"listening.overlap is {design.overlap}, but a session has only {shortest} recordings "
            "to lend, and none goes to more than two listeners."
        )
    word, talker = factors.word[own.item], factors.talker[own.item]
    in_all = [_counts(label, own.listener, lists) for label in (word, talker)]
    borrower = np.full(own.owned, -1)
    for session in range(design.sessions):
        free = rng.permutation(np.flatnonzero(own.session == session))
        now = [_counts(label[free], own.listener[free], lists) for label in (word, talker)]
        loans_between = np.zeros((lists, lists), dtype=np.int64)
        groupings = word, talker, word, talker, own.listener
        needs = list(zip([*now, *in_all, loans_between], groupings, strict=True))
        for turn in range(design.overlap * lists):
            who = turn % lists
            best = free[own.listener[free] != who]
            if not len(best):  # only their own are left, so they take over another's loan
                loans = (own.session == session) & (borrower >= 0) & (borrower != who)
                loan = np.flatnonzero(loans & (own.listener != who))[0]
                borrower[free[0]], borrower[loan], free = borrower[loan], who, free[1:]
                continue
            apart = (own.listener[best] - who) % lists
            if (far := np.minimum(apart, lists - apart) >= heard).any():
                best = best[far]
            for tally, label in needs:
                had = tally[label[best], who]
                best = best[had == had.min()]
            for tally, label in needs:
                tally[label[best[0]], who] += 1
            borrower[best[0]], free = who, free[free != best[0]]
    lent = np.flatnonzero(borrower >= 0)
    return Allocation(
        np.concatenate([own.item, own.item[lent]]),
        np.concatenate([own.listener, borrower[lent]]),
        np.concatenate([own.session, own.session[lent]]),
        own.owned,
    )


def ladder_steps(
    lists: Allocation, factors: BalanceFactors, steps: int, rng: np.random.Generator
) -> Integers:
    """Choose the level at which each allocated recording is heard, as a position on a ladder of
    `steps` levels. Levels are spread evenly over listeners, sessions, talkers and words.

    A borrowed recording gets another level than it has on its owner's list.
    """
    own = slice(lists.owned)
    item, listener, session = lists.item[own], lists.listener[own], lists.session[own]
    by_talker = _nest(listener, session, factors.talker[item])
    step = divide(by_talker, _nest(factors.word[item], listener, session), steps, rng)
    owners = dict(zip(item.tolist(), step.tolist(), strict=True))
    sessions = lists.session.max() + 1
    heard = _counts(listener * sessions + session, step, steps)
    step = np.resize(step, len(lists.item))
    for row in range(lists.owned, len(step)):
        counts = heard[lists.listener[row] * sessions + lists.session[row]]
        load = counts + rng.random(steps)
        load[owners[lists.item[row]]] = np.inf
        step[row] = load.argmin()
        counts[step[row]] += 1
    return step
