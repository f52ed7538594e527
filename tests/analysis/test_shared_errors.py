"""Kappa, agreement, and the comparison of confusions."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from support.published_trials import hillenbrand_with_htk
from support.simulated_confusions import World
from support.simulated_trials import Population, table

import logatome
from logatome.analysis.confusions import confusions
from logatome.analysis.consistency import agreement, error_consistency, human_consistency
from logatome.analysis.patterns import compare_confusions, one_sided_recordings


def cohen(pairs):
    first, second = np.array(pairs, float).T
    chance = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return (np.mean(first == second) - chance) / (1 - chance)


def from_pairs(pairs, **same):
    rows = [
        (kind, file, "a", "a" if right else "b")
        for file, pair in enumerate(pairs)
        for kind, right in zip(("human", "machine"), pair, strict=True)
    ]
    return table(rows, "kind file word response", **same)


def test_kappa_is_cohens_and_its_bounds_are_attained():
    pairs = [(1, 1)] * 60 + [(1, 0)] * 20 + [(0, 1)] * 5 + [(0, 0)] * 15
    found = error_consistency(from_pairs(pairs)).row(0, named=True)
    first, second = np.sort(pairs, axis=0).T
    assert found["kappa"] == pytest.approx(cohen(pairs))
    assert found["kappa_max"] == pytest.approx(cohen(np.c_[first, second]))
    assert found["kappa_min"] == pytest.approx(cohen(np.c_[first, second[::-1]]))


@pytest.mark.parametrize("apart", [{"level": -10}, {"set": "large"}])
def test_failing_together_in_loud_noise_or_among_many_words_is_no_consistency(apart):
    easy = [(1, 1)] * 81 + [(1, 0), (0, 1)] * 9 + [(0, 0)]
    trials = pl.concat([from_pairs(easy), from_pairs(1 - np.array(easy), **apart)])
    assert error_consistency(trials)["kappa"][0] == pytest.approx(0)


def test_people_at_ceiling_are_flagged_and_perfect_ones_have_no_kappa():
    pairs = [(1, 1)] * 70 + [(1, 0)] * 29
    near = error_consistency(from_pairs([*pairs, (0, 0)] * 5)).row(0, named=True)
    assert near["ceiling"]
    assert near["kappa_max"] < 0.05
    assert "fewer than 5" in error_consistency(from_pairs([*pairs, (0, 0)]))["undefined"][0]
    perfect = error_consistency(from_pairs(pairs)).row(0, named=True)
    assert (perfect["kappa"], perfect["undefined"]) == (None, "people made no errors")


@pytest.mark.parametrize("tallied", [False, True])
def test_the_yardstick_and_agreement_are_those_of_all_pairs_of_people(tallied):
    named = Population(4).trials(np.random.default_rng(0)).filter(kind="human")
    answers = named.group_by("file", "word").agg("response").rows()
    pairs = [(word, *pair) for _, word, given in answers for pair in permutations(given, 2)]
    trials = Population(4, tallied=tallied).trials(np.random.default_rng(0))
    expected = cohen([(a == word, b == word) for word, a, b in pairs])
    if not tallied:  # Chance is then that of two different people, each at their own accuracy.
        own = named.group_by("listener").agg(p=(pl.col("word") == pl.col("response")).mean())["p"]
        apart = np.mean([p * (1 - q) + q * (1 - p) for p, q in permutations(own, 2)])
        expected = 1 - np.mean([(a == word) != (b == word) for word, a, b in pairs]) / apart
    assert human_consistency(trials)["kappa"][0] == pytest.approx(expected)
    alike = np.mean([a == b for _, a, b in pairs])
    assert agreement(trials).select("pairs", "agreement").rows() == [
        ("between", pytest.approx(alike))
    ]


def test_a_listeners_repeats_are_agreement_within_and_not_between():
    rows = [(who, "1", "a", answer) for who, answer in ("xa", "xa", "yb", "yb")]
    found = agreement(table(rows, "listener file word response"))
    assert found.select("pairs", "agreement").rows() == [("between", 0), ("within", 1)]


def test_with_many_talkers_similarity_is_just_over_the_correlation_off_the_diagonal(data):
    trials = hillenbrand_with_htk(data).filter(pl.col("file") != "g12eh.wav")
    people, htk = (confusions(trials.filter(kind=kind)).shares for kind in ("human", "machine"))
    off, found = ~np.eye(12, dtype=bool), compare_confusions(trials, "htk")
    assert 0 < found.similarity.value - np.corrcoef(people[off], htk[off])[0, 1] < 0.06
    largest = np.sort(np.abs(htk - people)[off])[::-1][:10]
    assert found.differences["difference"].abs().to_numpy() == pytest.approx(largest)


@pytest.mark.parametrize("unlike", [{}, {"alike": 0.0, "own": "file"}])
def test_similarity_is_neither_lowered_by_noise_nor_raised_by_shared_recordings(unlike):
    world = World(6, takes=3, uneven=True, **unlike)
    studies = world.studies(np.random.default_rng(0), 20)
    found = [compare_confusions(run, "machine", most=0).similarity for run in studies]
    truth = round(world.similarity(), 9)
    assert np.mean([one.value for one in found]) == pytest.approx(truth, abs=0.1)
    assert sum(one.ci_low <= truth <= one.ci_high for one in found) >= 18


def test_rejecting_does_not_differ_from_guessing():
    rows = [("human", word, word, "*") for word in "abc"]
    rows += [("machine", word, word, answer) for word in "abc" for answer in "abc"]
    assert compare_confusions(
        table(rows, "kind file word response"), "machine"
    ).differences.is_empty()


def test_recordings_that_only_one_side_gets_right():
    found = one_sided_recordings(from_pairs([(1, 1), (1, 0), (0, 1), (0, 0)]), "machine")
    assert found.select("only", "file").rows() == [("humans", "1"), ("machine", "2")]


def test_listeners_who_differ_only_in_skill_share_no_errors():
    rng = np.random.default_rng(0)
    who, file = (index.ravel() for index in np.indices((4, 2000)))
    response = 1 * (rng.random(len(who)) < np.array([0.2, 0.3, 0.9, 0.95])[who])
    rows = {"listener": who, "file": file, "talker": file % 20, "word": 1, "response": response}
    found = human_consistency(pl.DataFrame(rows)).row(0, named=True)
    assert found["ci_low"] < 0 < found["ci_high"]
    assert found["kappa"] == pytest.approx(0, abs=0.03)


def test_the_similarity_is_that_of_all_pairs_of_trials_that_share_no_cluster():
    trials = logatome.simulated_trials().filter(
        pl.col("level").is_in([-12.0, -6.0]),
        pl.col("listener").str.contains("machine-b|predictor").not_(),
    )
    by_person, row = pl.col("kind") == "human", pl.int_range(pl.len())
    habit = pl.when(by_person & (pl.col("target") == "t")).then(pl.lit("d")).otherwise(pl.lit("p"))
    answer = pl.when(row % 5 == 0).then(habit).otherwise("response_target")
    answer = pl.when(by_person & (row % 11 == 0)).then(pl.lit("*")).otherwise(answer)
    trials = trials.with_columns(word="target", response=answer, response_target=answer)
    phones = trials["target"].unique().to_numpy()
    names = "target", "response_target", "talker", "listener", "kind"
    spoken, response, talker, listener, kind = (trials[name].to_numpy() for name in names)
    off = spoken[:, None] != phones
    answers = ((response[:, None] == phones) + (response == "*")[:, None] / len(phones)) * off
    apart = (spoken[:, None] == spoken) & (talker[:, None] != talker)
    sides = kind == "human", kind == "machine"
    centred = [(answers - answers[side].sum() / off[side].sum()) * off for side in sides]

    def product(ours, theirs):
        pairs = apart & sides[theirs]
        if ours == theirs == 0:
            pairs &= listener[:, None] != listener
        scores = (centred[ours] @ centred[theirs].T * pairs).sum(axis=1) / pairs.sum(axis=1)
        return scores[sides[ours]].mean()  # every phone is spoken equally often

    expected = (product(0, 1) + product(1, 0)) / 2 / np.sqrt(product(0, 0) * product(1, 1))
    assert 0 < expected < 1
    assert logatome.compare_confusions(trials, "machine-a").similarity.value == pytest.approx(
        expected
    )
