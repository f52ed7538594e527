import tomllib
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import Word
from logatome.design.balance import Span, describe
from logatome.design.plan import Planner
from logatome.design.settings import Design
from logatome.errors import LogatomeError
from logatome.people.settings import Listening

TWO = {"wide": [None], "telephone": [None]}
LADDER = {"noise": [6.0, 0.0, -6.0]}


def corpus_of(talkers, words, takes, *, styles=1, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    recordings = [
        Recording(
            f"t{t}_w{w}_{k}_{s}",
            "",
            f"w{w}",
            f"t{t}",
            {"take": f"{k}", "style": f"{s}"},
            duration_s=2,
        )
        for t, w, k, s in product(range(talkers), range(words), range(1, takes + 1), range(styles))
        if rng.random() >= missing
    ]
    kinds = [{"kind": "VCV" if w < 70 else "CVC"} for w in range(words)]
    return Corpus(
        {f"w{w}": Word(f"w{w}", f"w{w}", attributes=kinds[w]) for w in range(words)},
        {f"t{t}": {"sex": "fm"[t % 2]} for t in range(talkers)},
        tuple(sorted(recordings, key=lambda r: r.file)),
        16000,
    )


def trials_of(plan):
    parts = pl.col("file").str.split("_")
    return plan.filter(pl.col("session") > 0).with_columns(
        talker=parts.list[0], word=parts.list[1], take=parts.list[2]
    )


def planned(corpus, levels=TWO, seed=1, **design):
    return trials_of(Planner(Design(**design), corpus, levels, seed).plan())


def counts(trials, *columns):
    return set(trials.group_by(columns).len()["len"])


def unevenness(trials, over, *groups):
    """The largest difference between two values of `over` in how many trials a group has."""
    table = trials.with_columns(all=0).group_by(over, "all", *groups).len()
    table = table.pivot(over, index=["all", *groups], values="len").drop("all", *groups)
    return np.ptp(table.fill_null(0).to_numpy(), axis=1).max()


def in_a_row(trials):
    return trials.filter(pl.col("file") == pl.col("file").shift().over("list", "session")).height


def test_cox(studies):
    fragment = (studies / "cox-listening.fragment.toml").read_text(encoding="utf-8")
    design = Listening(**tomllib.loads(fragment)["listening"] | {"same_recordings": True})
    planner = Planner(design, corpus_of(104, 26, 3), TWO, 1)
    plan = planner.plan()
    trials = trials_of(plan)
    assert counts(trials, "list", "session") == {260}
    assert counts(trials, "condition") == {10_140}
    assert counts(trials.unique(["condition", "file"]), "condition") == {8112}
    assert counts(trials.unique(["list", "session", "talker"]), "list", "session") == {104}
    assert counts(trials, "list", "session", "condition", "talker") == {1, 2}
    assert counts(trials, "list", "session", "condition", "word") == {5}
    assert counts(trials.unique(["list", "file"]), "file") == {1, 2}
    assert (trials["take"].cast(pl.Int64) == trials["session"]).all()
    assert in_a_row(trials) == 0
    first = trials.unique(["list", "file"], keep="first")
    assert counts(first, "list", "session", "condition") == {65}

    practice = plan.filter(session=0)
    assert counts(practice, "list", "condition") == {10}
    assert practice.join(trials, on=["list", "file"]).is_empty()
    balance = describe(plan, planner)
    assert (balance.of_a_word, balance.of_a_talker) == (Span(5, 5), Span(1, 2))
    assert balance.minutes_a_session == Span(18, 18)  # Cox: about 20
    assert balance.notes == ()


def test_meyer():
    trials = planned(
        corpus_of(5, 150, 3, styles=6),
        {"clean": [None]},
        design="shared",
        listeners=6,
        sessions=4,
        select=[{"talker": "t0", "take": 1}, {"talker": ["t1", "t2", "t3"], "style": 0, "take": 1}],
        repeats={"kind": {"VCV": 2, "CVC": 1}},
    )
    assert counts(trials, "list") == {1980}
    assert counts(trials, "file") == {6, 12}
    assert unevenness(trials, "session", "list") <= 3
    assert in_a_row(trials) == 0


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(2, 9), st.integers(2, 9), st.integers(1, 3)),
    missing=st.sampled_from([0, 0.05, 0.3]),
    listeners=st.integers(1, 7),
    by_take=st.booleans(),
    blocks=st.booleans(),
    seed=st.integers(0, 999),
)
def test_any_split_is_as_even_as_can_be(shape, missing, listeners, by_take, blocks, seed):
    corpus = corpus_of(*shape, missing=missing, seed=seed)
    takes = [r.attributes["take"] for r in corpus.recordings]
    assume(min(takes.count(str(k + 1)) for k in range(shape[2])) >= 2 * listeners)
    trials = planned(
        corpus,
        {**TWO, **LADDER},
        seed,
        listeners=listeners,
        sessions=shape[2],
        session_by="take" if by_take else None,
        blocks=blocks,
        same_recordings=True,
    )
    assert counts(trials, "file", "condition") == {1}
    assert counts(trials, "list", "session", "file") == {3}
    assert trials["file"].n_unique() == len(corpus.recordings)
    assert in_a_row(trials) == 0
    once = trials.filter(condition="noise")
    for groups in (
        [],
        ["talker"],
        ["word"],
        ["session"],
        ["session", "talker"],
        ["session", "word"],
    ):
        assert unevenness(once, "list", *groups) <= 1, groups
    for groups in (["list"], ["list", "session"], ["word"], ["list", "word"]):
        assert unevenness(once, "level", *groups) <= 1, groups


@given(st.integers(2, 6), st.integers(1, 12), st.sampled_from([0, 0.2]), st.integers(0, 999))
def test_overlap_goes_to_one_other_listener_at_another_level(listeners, overlap, missing, seed):
    corpus = corpus_of(6, 5, 2, missing=missing, seed=seed)
    shortest = len(corpus.recordings) // (2 * listeners)
    design = {"listeners": listeners, "sessions": 2, "overlap": min(overlap, shortest)}
    trials = planned(corpus, LADDER, seed, **design)
    assert len(trials) == len(corpus.recordings) + 2 * listeners * design["overlap"]
    assert counts(trials, "file") <= {1, 2}
    assert counts(trials, "file", "list") == counts(trials, "file", "level") == {1}
    assert unevenness(trials, "list", "session") <= 1


def test_a_shared_ladder_is_rotated_and_repeats_keep_their_level():
    trials = planned(
        corpus_of(3, 6, 1), LADDER, design="shared", listeners=3, repeats={"talker": {"t0": 2}}
    )
    assert counts(trials.unique(["list", "file", "level"]), "list", "file") == {1}
    assert counts(trials.unique(["file", "level"]), "file") == {3}


def test_the_order_of_conditions_is_counterbalanced_across_listeners():
    corpus = corpus_of(3, 5, 1)
    mixed = planned(corpus, design="shared", listeners=4, same_recordings=True)
    assert counts(mixed.unique(["list", "file"], keep="first"), "file", "condition") == {2}
    blocked = planned(corpus, design="shared", listeners=4, blocks=True, same_recordings=True)
    assert counts(blocked.filter(pl.col("trial") <= 15), "list", "condition") == {15}
    assert counts(blocked.filter(trial=1), "condition") == {2}


def test_a_repeated_session_has_the_same_stimuli_in_a_new_order():
    trials = planned(corpus_of(4, 6, 2), LADDER, listeners=2, sessions=2, repeat_sessions=[1])
    first, again = (trials.filter(session=s).select("list", "file", "level").rows() for s in (1, 3))
    assert sorted(first) == sorted(again)
    assert first != again


def test_a_short_session_is_a_balanced_sample():
    trials = planned(corpus_of(6, 12, 3), listeners=2, recordings=24).filter(condition="wide")
    assert (counts(trials, "list", "talker"), counts(trials, "list", "word")) == ({4}, {2})


@pytest.mark.parametrize("design", ["split", "shared"])
def test_added_listeners_hear_the_lists_again_at_the_other_levels(design):
    corpus = corpus_of(4, 6, 1)
    frozen = Planner(Design(design=design, listeners=2), corpus, LADDER, 1).plan()
    added = Planner(Design(design=design, listeners=6), corpus, LADDER, 1)
    trials = trials_of(pl.concat([frozen, added.extension(frozen, first_round=2)]))
    assert sorted(trials["list"].unique()) == [1, 2, 3, 4, 5, 6]
    assert counts(trials, "file", "level") == {1 if design == "split" else 2}


def test_the_seed_decides_the_plan():
    corpus = corpus_of(4, 6, 1)
    assert planned(corpus, listeners=2).equals(planned(corpus, listeners=2))
    assert not planned(corpus, listeners=2).equals(planned(corpus, seed=2, listeners=2))


@pytest.mark.parametrize(
    ("shape", "design", "advice"),
    [
        ((12, 6, 1), {"listeners": 4}, "They do among 3 or 6."),
        ((13, 6, 1), {"listeners": 6}, "A word's 13 recordings .* so would 12 or 18"),
        ((12, 6, 1), {"listeners": 3, "overlap": 7}, "`overlap` = 0 or 6 or 12"),
        ((4, 6, 1), {"listeners": 3, "design": "shared", "blocks": True}, "with 2 or 4 listeners"),
    ],
)
def test_the_nearest_sizes_that_work_are_named(shape, design, advice):
    planner = Planner(Design(**design), corpus_of(*shape), TWO, 1)
    assert pl.Series(describe(planner.plan(), planner).notes).str.contains(advice).any()


def test_missing_files_are_counted():
    corpus = corpus_of(6, 6, 2, missing=0.1)
    planner = Planner(Design(listeners=6), corpus, TWO, 1)
    balance = describe(planner.plan(), planner)
    assert f"take {72 - len(corpus.recordings)} more recordings" in balance.notes[0]
    assert balance.of_a_word == Span(1, 2)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"listeners": 30}, "24 recordings cannot fill 30 lists"),
        ({"listeners": 24, "same_recordings": True}, "twice in a row"),
        ({"overlap": 13}, "only 12 recordings to lend"),
        ({"session_by": "takes"}, 'Did you mean "take"'),
        ({"session_by": "take"}, "take has 2 values"),
        ({"select": {"talker": "t9"}}, 'no recording has talker "t9"'),
        ({"select": {"talker": "t0", "sex": "m"}}, "no recording has talker t0 and sex m"),
        ({"repeats": {"kind": {"vcv": 2}}}, 'Did you mean "VCV"'),
        ({"design": "shared", "listeners": 5000, "repeats": {"kind": {"VCV": 99}}}, "the limit"),
    ],
)
def test_an_impossible_design_is_refused_with_its_cause(design, message):
    with pytest.raises(LogatomeError, match=message):
        planned(corpus_of(3, 4, 2), **{"listeners": 2, **design})


@pytest.mark.parametrize("shape", [(1, 16, 1), (1, 16, 3), (4, 8, 3), (12, 16, 4)])
@pytest.mark.parametrize(
    "design",
    [{}, {"design": "shared", "blocks": True}, {"sessions": 2, "same_recordings": True}],
)
def test_tracks_have_their_length_and_even_talkers_and_words_in_any_corpus(shape, design):
    ladders = LADDER | {"other": [1.0, 2.0]}
    design |= {"listeners": 5, "procedure": "adaptive", "tracks": 2}
    trials = planned(corpus_of(*shape), ladders, **design)
    track = "list", "condition", "track"
    assert counts(trials, *track) == {32}
    assert trials.n_unique(track) == 5 * 2 * 2 * design.get("sessions", 1)
    assert counts(trials, *track, "talker") <= {32 // shape[0], -(-32 // shape[0])}
    assert counts(trials, *track, "word") == {32 // shape[1]}
    assert not in_a_row(trials)
    first = pl.col("trial") == pl.col("trial").min().over(track)
    assert trials.select((pl.col("level").is_not_null() == first).all()).item()
    changes = trials.filter(list=1, session=1).select(pl.struct(track).rle_id().max()).item()
    assert changes > 32  # the tracks take turns
