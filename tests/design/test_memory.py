"""Fairness rule 6: only the sound tells the answer."""

from collections import Counter, defaultdict
from itertools import product

import polars as pl
import pytest

from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import Word
from logatome.design.balance import describe
from logatome.design.plan import Planner
from logatome.design.settings import Design

TWO = {"clean": [None], "gsm": [None]}
THREE = {**TWO, "codec": [None]}
LADDERS = {"clean": [None], "noisy": [6.0, 0.0, -6.0], "aided": [6.0, 0.0]}
SHARED = {"design": "shared", "listeners": 6}

SHAPES = {  # sets, words in a set and talkers; conditions; design
    "rhymes": ((50, 6, 4), THREE, {**SHARED, "recordings": 50}),
    "one talker": ((50, 6, 1), THREE, {**SHARED, "recordings": 50, "blocks": True}),
    "split": ((50, 6, 4), THREE, {"listeners": 24}),
    "split sample": ((50, 6, 4), THREE, {"listeners": 7, "recordings": 50}),
    "sessions": ((12, 6, 4), LADDERS, {**SHARED, "recordings": 12, "sessions": 3}),
    "by talker": (
        (12, 6, 2),
        TWO,
        {**SHARED, "recordings": 12, "sessions": 2, "session_by": "talker"},
    ),
    "few listeners": ((12, 6, 4), LADDERS, {"listeners": 2}),
    "overlap": ((12, 6, 4), TWO, {"listeners": 12, "overlap": 6}),
    "too small": ((12, 6, 1), THREE, {**SHARED, "recordings": 50}),
    "pairs": ((48, 2, 4), THREE, {**SHARED, "recordings": 48}),
    "pairs, split": ((48, 2, 4), TWO, {"listeners": 8, "blocks": True}),
    "pairs, too small": ((48, 2, 1), THREE, {**SHARED, "recordings": 48}),
    "one set": ((1, 12, 8), LADDERS, {"listeners": 8}),
}


def rhymes(sets, size, talkers):
    words = {
        f"{s}-{w}": Word(f"{s}-{w}", f"{s}-{w}", set=str(s))
        for s, w in product(range(sets), range(size))
    }
    recordings = [Recording(f"{w}_t{t}", "", w, f"t{t}") for w in words for t in range(talkers)]
    everyone = {f"t{t}": {} for t in range(talkers)}
    return Corpus(words, everyone, tuple(sorted(recordings, key=lambda r: r.file)), 16000)


def planner_of(shape, seed=1, **changes):
    sizes, levels, design = SHAPES[shape]
    return Planner(Design(**design | changes), rhymes(*sizes), levels, seed)


def last(heard, words):
    return heard[-1:] or words


def commonest(heard, words):
    counts = Counter(heard)
    return [word for word in words if counts[word] == max(counts.values(), default=0)]


def rarest(heard, words):
    counts = Counter(heard)
    return [word for word in words if counts[word] == min(counts[w] for w in words)]


def points_above_chance(plan, corpus, strategy):
    """In each condition, for listeners who hear nothing and know every earlier right answer."""
    history, gains = defaultdict(list), defaultdict(list)
    trials = plan.select("list", "session", "file", "condition")
    for listener, session, file, condition in trials.iter_rows():
        word = corpus.words[corpus.by_file[file].word]
        words = [w.id for w in corpus.closed_sets[word.set]]
        guesses = strategy(history[listener, word.set], words)
        if session:
            gains[condition].append((word.id in guesses) / len(guesses) - 1 / len(words))
        history[listener, word.set].append(word.id)
    return {condition: 100 * sum(each) / len(each) for condition, each in gains.items()}


@pytest.mark.parametrize("shape", SHAPES)
def test_repeating_earlier_answers_gains_nothing(shape):
    planner = planner_of(shape)
    plan = planner.plan()
    for strategy in (last, commonest):
        assert max(points_above_chance(plan, planner.corpus, strategy).values()) <= 5


def test_coxs_design_gives_the_answers_away():
    planner = planner_of("rhymes", same_recordings=True)
    assert min(points_above_chance(planner.plan(), planner.corpus, last).values()) > 40


@pytest.mark.parametrize("shape", ["rhymes", "one talker", "pairs", "pairs, split"])
def test_ruling_out_earlier_answers_favours_no_condition(shape):
    planner = planner_of(shape)
    gains = points_above_chance(planner.plan(), planner.corpus, rarest).values()
    assert max(gains) - min(gains) <= 5


@pytest.mark.parametrize("shape", ["rhymes", "split", "split sample", "sessions", "one set"])
def test_a_listener_hears_a_recording_once_and_all_together_in_every_condition(shape):
    planner = planner_of(shape)
    plan = planner.plan()
    trials = plan.filter(pl.col("session") > 0)
    assert not trials.select("list", "file").is_duplicated().any()
    assert plan.filter(session=0).join(trials, on=["list", "file"]).is_empty()
    heard = trials.group_by("file", "condition").len()
    assert len(heard) == trials["file"].n_unique() * len(planner.levels)
    assert heard["len"].n_unique() == 1
    assert trials.group_by("list", "session", "condition").len()["len"].n_unique() == 1


def test_each_session_of_a_rhyme_test_has_every_closed_set_once_in_each_condition():
    trials = planner_of("sessions").plan().filter(pl.col("session") > 0)
    closed_set = pl.col("file").str.split("-").list[0]
    assert set(trials.group_by("list", "session", "condition", closed_set).len()["len"]) == {1}


def test_recordings_that_must_repeat_do_so_evenly_and_never_within_a_condition():
    planner = planner_of("too small")
    plan = planner.plan()
    trials = plan.filter(pl.col("session") > 0)
    assert set(trials.group_by("list", "condition").agg(pl.n_unique("file"))["file"]) == {50}
    assert set(trials.group_by("list", "file").len()["len"]) == {2, 3}
    assert "in 468 of 900 trials a listener hears one again" in " ".join(
        describe(plan, planner).notes
    )


def test_practice_repeats_the_few_spare_recordings_rather_than_play_the_tests():
    plan = planner_of("too small", recordings=23, practice=10).plan()
    practice, trials = plan.filter(session=0), plan.filter(session=1)
    assert (len(practice), practice["file"].n_unique()) == (180, 3)
    assert practice.join(trials, on=["list", "file"]).is_empty()


@pytest.mark.parametrize("first_round", [1, 2, 3, 4])
def test_added_listeners_go_on_with_the_latin_square(first_round):
    frozen = planner_of("sessions", listeners=first_round).plan()
    added = planner_of("sessions", listeners=18).extension(frozen, first_round=first_round)
    trials = pl.concat([frozen, added]).filter(pl.col("session") > 0)
    assert not trials.select("list", "file").is_duplicated().any()
    for condition, levels in LADDERS.items():
        heard = trials.filter(condition=condition).group_by("file", "level").len()["len"]
        assert heard.to_list() == [6 // len(levels)] * 108 * len(levels)


def test_no_list_always_comes_in_the_first_block():
    plan = planner_of("pairs", listeners=18, blocks=True).plan().filter(session=1)
    first = plan.filter(pl.col("trial") <= 48).group_by("file", "condition").len()
    assert first["len"].to_list() == [2] * 144 * 3


@pytest.mark.parametrize("sizes", [(1, 16, 3), (1, 4, 1), (6, 6, 2)])
def test_repeating_earlier_answers_gains_nothing_on_tracks(sizes):
    ladders = dict.fromkeys(["steady", "modulated"], (0.0, -6.0, -12.0))
    planner = Planner(Design(listeners=40, procedure="adaptive"), rhymes(*sizes), ladders, 1)
    for strategy in (last, commonest):
        assert max(points_above_chance(planner.plan(), planner.corpus, strategy).values()) <= 5
