"""Confusion matrices, phonetic features, transmitted information and SINFA."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.published_trials import published_matrix
from support.simulated_confusions import World
from support.simulated_trials import table

from logatome.analysis.confusions import confusions, matrix_confusions
from logatome.analysis.features import feature_matrices
from logatome.analysis.information import information, transmitted_bits
from logatome.analysis.information_error import _arcsine_margins
from logatome.analysis.phonetics import phone_features
from logatome.analysis.pools import restrict, restrict_matrix, target_pools
from logatome.analysis.sinfa import sinfa
from logatome.errors import LogatomeError

FEATURES = ["total", "manner", "voicing", "place"]
TABLE_2 = {"human": [3.372, 1.403, 0.936, 1.478], "machine": [2.412, 1.167, 0.551, 0.981]}
FIGS_9_AND_10 = {
    ("human", "manner"): ([[99.3, 0.7, 0], [0, 100, 0], [0.2, 0, 99.8]], 99.7),
    ("human", "place"): ([[99.6, 0.4, 0], [0, 100, 0], [0, 0, 100]], 99.9),
    ("human", "voicing"): ([[99.4, 0.6], [0.7, 99.3]], 99.3),
    ("machine", "manner"): ([[97.9, 1.3, 0.8], [5.7, 93.1, 1.2], [2.9, 1.9, 95.3]], 95.4),
    ("machine", "place"): ([[90.9, 6.3, 2.9], [5.8, 89.6, 4.7], [2.8, 4.6, 92.6]], 91.0),
    ("machine", "voicing"): ([[94.3, 5.7], [13.1, 86.9]], 90.6),
}


@pytest.mark.parametrize("built_in", [True, False])
@pytest.mark.parametrize("side", TABLE_2)
def test_meyers_table_2(data, side, built_in):
    features = None if built_in else pl.read_csv(data / "published/meyer-features.csv")
    found = information(published_matrix(data, f"meyer-{side}", per_cent=True), features)
    rows = pl.concat(found.filter(feature=name) for name in FEATURES)
    assert rows["entropy_bits"].to_list() == pytest.approx([3.459, 1.435, 0.994, 1.495], abs=1e-3)
    assert rows["transmitted_bits"].to_list() == pytest.approx(TABLE_2[side], abs=1e-3)
    assert rows.select("trials", "corrected_bits", "ci_low").unique().rows() == [(None,) * 3]


@pytest.mark.parametrize(("side", "feature"), FIGS_9_AND_10)
def test_meyers_figs_9_and_10(data, side, feature):
    matrix = feature_matrices(published_matrix(data, f"meyer-{side}", per_cent=True))[feature]
    cells, total = FIGS_9_AND_10[side, feature]
    assert 100 * matrix.shares == pytest.approx(np.array(cells), abs=0.2)
    assert 100 * matrix.mean_of_rows().value == pytest.approx(total, abs=0.2)


def test_the_pooled_rate_is_not_the_mean_of_rows(data):
    manner = feature_matrices(published_matrix(data, "meyer-machine", per_cent=True))["manner"]
    assert manner.accuracy().value == pytest.approx(0.962, abs=5e-4)


def test_wang_and_bilgers_sinfa(data):
    features = pl.read_csv(data / "published/wang-bilger-features.csv")
    steps = sinfa(published_matrix(data, "wang-bilger", per_cent=False), features)
    names = ["high", "voice", "back", "sibil", "fric", "dur = cont", "pl1 = pl2 = pl3 = coron"]
    assert steps["features"].to_list() == names
    transmitted = [0.6006, 0.5860, 0.2106, 0.2599, 0.2468, 0.1120, 0.1752]
    assert steps["transmitted_bits"].to_list() == pytest.approx(transmitted, abs=1e-4)
    entropy = [0.9551, 1.0, 0.3445, 0.4557, 0.4966, 0.2513, 0.4966]
    assert steps["entropy_bits"].to_list() == pytest.approx(entropy, abs=1e-4)


def test_sinfa_of_a_perfect_listener_adds_up_to_the_entropy():
    steps = sinfa(confusions(table([(phone, phone) for phone in "ptkbdgsfvnm"])))
    assert steps["transmitted_bits"].sum() == pytest.approx(np.log2(11))


def test_a_rejection_is_one_more_response():
    matrix = confusions(
        table([("p", "p", 6), ("p", "*", 4), ("b", "*", 1), ("b", "p", 9)], "word response count")
    )
    assert matrix.responses == ("b", "p", "*")
    joint = np.array([[9, 1], [6, 4]])
    margins = stats.entropy(joint.sum(0), base=2) + stats.entropy(joint.sum(1), base=2)
    expected = margins - stats.entropy(joint.ravel(), base=2)
    assert information(matrix)["transmitted_bits"][0] == pytest.approx(expected)


def mean_bits(right):
    chances = np.where(np.eye(11), right, (1 - right) / 10)
    samples = np.random.default_rng(0).multinomial(10, chances, (40, 11))
    found = pl.concat(map(information, samples)).select("transmitted_bits", "corrected_bits")
    return transmitted_bits(chances), *found.mean().row(0)


def test_the_correction_takes_away_what_a_guesser_transmits():
    _, plain, corrected = mean_bits(1 / 11)
    assert plain > 0.75
    assert corrected < 0.1


@pytest.mark.parametrize("right", [0.5, 0.9, 0.98, 1.0])
def test_the_correction_moves_a_good_listener_towards_the_truth_and_no_further(right):
    truth, plain, corrected = mean_bits(right)
    assert truth - 0.1 < corrected <= min(plain + 1e-9, truth + 0.15)


def logatomes():
    sets = {"a_a": "ptk", "i_i": "ptk", "u_u": "pbm", "d_d": "aiu"}
    rows = [
        (name, name.replace("_", spoken), spoken, name.replace("_", answer))
        for name, targets in sets.items()
        for spoken in targets
        for answer in targets
    ]
    return table(rows, "set word target response")


def test_a_guesser_transmits_nothing_through_the_closed_sets():
    pools = target_pools(logatomes())
    assert list(pools) == [("a_a", "i_i"), ("u_u",), ("d_d",)]
    for rows in pools.values():
        assert information(confusions(rows))["transmitted_bits"][0] == pytest.approx(0)
    with pytest.raises(LogatomeError, match="differ in their targets"):
        confusions(logatomes())


def test_any_part_of_a_pool_has_a_matrix():
    part = logatomes().filter(pl.col("word").is_in(["apa", "iti"]))
    assert confusions(part).spoken == ("p", "t")


def test_semi_open_answers_do_not_join_consonants_to_vowels():
    stray = table(
        [("a_a", "apa", "p", "dad", "a")],
        "set word target response response_target",
        alternatives=12,
    )
    assert list(target_pools(pl.concat([logatomes(), stray]))) == list(target_pools(logatomes()))


def test_people_and_machines_share_no_matrix():
    with pytest.raises(LogatomeError, match="one side"):
        confusions(table([("a", "a", "human"), ("a", "b", "machine")], "word response kind"))


def test_restriction_says_what_it_drops():
    rows = [("p", "p", 5), ("p", "l", 2), ("p", "*", 1), ("ɡ", "p", 3), ("l", "l", 4)]
    trials = table(rows, "word response count")
    left = restrict(trials, ["p", "g"])
    assert (left.trials["count"].sum(), left.other_stimuli, left.other_responses) == (9, 4, 2)
    matrix, dropped = restrict_matrix(confusions(trials), ["p", "g"])
    assert (matrix.trials, dropped) == (9, 2)
    with pytest.raises(LogatomeError, match='"x" is not one of the targets'):
        restrict(trials, ["x"])


def test_a_lone_matrix_may_have_its_columns_in_any_order():
    frame = pl.DataFrame({"": ["p", "b"], "*": [1, None], "b": [2, 9], "p": [7, 1]})
    assert matrix_confusions(frame, per_cent=False).cells.tolist() == [[7, 2, 1], [1, 9, 0]]
    assert matrix_confusions(frame, per_cent=True).trials is None


def test_phones_without_features_are_named_and_not_dropped():
    matrix = confusions(table([("p", "p"), ("b", "b"), ("sh", "p")]))
    assert "lacks sh" in str(feature_matrices(matrix))


@pytest.mark.parametrize(
    ("phone", "expected"),
    [
        ("ɡ", {"voicing": "voiced", "place": "posterior", "manner": "stop"}),
        ("t͡ʃ", {"manner": "affricate", "place": "posterior", "sibilance": "sibilant"}),
        ("ʦ", {"manner": "affricate", "place": "medial", "voicing": "unvoiced"}),
        ("pf", {"manner": "affricate", "place": "anterior"}),
        ("ç", {"manner": "fricative"}),
        ("tʰ", {"aspiration": "aspirated"}),
        ("kʼ", {"secondary": "ejective"}),
        ("n̥", {"voicing": "unvoiced", "manner": "nasal"}),
        ("eː", {"length": "long", "height": "mid"}),
        ("e:", {"length": "long"}),
        ("ã", {"nasality": "nasal", "height": "low"}),
        ("aɪ̯", {"glide": "to front", "height": "low"}),
        ("ε", {"backness": "front", "tenseness": "lax"}),
        ("ɝ", {"rhoticity": "rhotic"}),
    ],
)
def test_ipa_features(phone, expected):
    assert expected.items() <= phone_features(phone).items()


@pytest.mark.parametrize("text", ["", "7", "A", "th", "ks", "ba", "heed"])
def test_other_text_has_no_features(text):
    assert phone_features(text) == {}


@pytest.mark.parametrize("talkers", [{}, {"talkers": 1, "takes": 10, "talker_sd": 0.0}])
def test_the_confusions_of_single_recordings_are_not_taken_for_information(talkers):
    world = World(own="file", **talkers)
    studies = world.studies(np.random.default_rng(0), 40)
    found = pl.concat(information(run.filter(kind="human")).head(1) for run in studies)
    truth = world.information("human")["total"]
    assert found["transmitted_bits"].mean() > truth + 0.15
    assert found["corrected_bits"].mean() == pytest.approx(truth, abs=0.08)
    assert ((found["ci_low"] <= truth) & (truth <= found["ci_high"])).sum() >= 35


def test_the_first_step_of_sinfa_is_that_features_information():
    trials = World(own="file").trials(np.random.default_rng(1)).filter(kind="human")
    step, figures = sinfa(trials).head(1), ["corrected_bits", "ci_low", "ci_high"]
    alone = information(trials).filter(feature=step["features"][0])
    assert step.select(figures).row(0) == pytest.approx(alone.select(figures).row(0), abs=0.01)


def test_rounding_does_not_stretch_the_interval_of_perfect_transmission_to_zero():
    for bits in (1.0, np.nextafter(1.0, 0.0)):
        assert _arcsine_margins(bits, 0.01, 1.0) == (0.01, 0.01)
