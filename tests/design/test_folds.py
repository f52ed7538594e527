from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import Word
from logatome.design.folds import Split, make_folds
from logatome.errors import LogatomeError


def corpus(rows):
    talkers = {f"t{i}": {"sex": sex, "region": region} for i, (sex, region) in enumerate(rows)}
    recordings = [Recording(f"{t}{n}", "", "a", t, {"take": n}) for t in talkers for n in "12"]
    return Corpus({"a": Word("a", "a")}, talkers, tuple(recordings), 8000)


@given(
    st.lists(st.tuples(st.sampled_from("fm"), st.sampled_from("abcd")), min_size=5, max_size=60),
    st.integers(2, 5),
    st.integers(0, 9),
)
def test_every_talker_is_tested_once_in_balanced_folds(rows, count, seed):
    talkers = corpus(rows).talkers
    folds = make_folds(Split(folds=count), corpus(rows), seed=seed)
    assert sorted(t for fold in folds for t in fold.test) == sorted(talkers)
    assert all(fold.train == talkers.keys() - fold.test for fold in folds)
    tallies = [Counter(tuple(talkers[t].values()) for t in fold.test) for fold in folds]
    for counts in [[t.total() for t in tallies], *([t[kind] for t in tallies] for kind in rows)]:
        assert max(counts) - min(counts) <= 1


def test_by_an_attribute_and_by_lists():
    three = corpus(["fa", "ma", "fb"])
    assert [set(f.test) for f in make_folds(Split(by="sex"), three, seed=0)] == [
        {"t0", "t2"},
        {"t1"},
    ]
    [fold] = make_folds(Split(test=["t1"]), three, seed=0)
    assert fold.train == {"t0", "t2"}


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (Split(train=["t0", "t1"], test=["t1"]), "t1 cannot be in both"),
        (Split(by="take"), "one value for each talker"),
        (Split(by="region"), "divides nothing"),
        (Split(test=["t9"]), 'no talker "t9"'),
        (Split(folds=3), "more than 2 talkers"),
    ],
)
def test_splits_that_cannot_be_fair(split, message):
    with pytest.raises(LogatomeError, match=message):
        make_folds(split, corpus(["fa", "ma"]), seed=0)
