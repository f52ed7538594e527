from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.special import expit
from support.simulated_curves import World, tallies

from logatome.analysis.curves.calibration import rate_corpora, rate_machines
from logatome.analysis.curves.equal import equally_accurate
from logatome.analysis.curves.fitting import costs_by
from logatome.analysis.curves.gaps import ladder_gaps, make_monotonic
from logatome.analysis.estimate import Undefined
from logatome.errors import LogatomeError


def heard(midpoint, *, ceiling=1.0, trials=10**5, chance=0.1, **columns):
    accuracies = {
        x: chance + (ceiling - chance) * expit(0.4 * (x - midpoint)) for x in range(-18, 13, 3)
    }
    return tallies(accuracies, trials=trials, alternatives=round(1 / chance), **columns)


def machine(midpoint, **options):
    return heard(midpoint, listener="hmm", kind="machine", **options)


def gap(*tables, **options):
    (found,) = ladder_gaps(pl.concat(tables), **options)
    return found


def test_the_published_example_of_epsi(data):
    curves = pl.read_csv(data / "published/gap-curves.csv")
    trials = pl.concat(
        tallies(
            dict(zip(curves["snr_db"], curves[name] / 100, strict=True)),
            trials=1200,
            listener=name,
            kind="human" if name == "human" else "machine",
        )
        for name in ("human", "mfcc", "gbfb")
    )
    mfcc, gbfb = ladder_gaps(trials)
    assert (mfcc.epsi.value, gbfb.epsi.value) == pytest.approx((13.2, 10.6), abs=0.05)
    assert mfcc.at_threshold.text() == "undefined"  # all three stay above the threshold


def test_a_shifted_curve_has_that_gap_in_either_direction_and_on_any_scale():
    trials = pl.concat([heard(-9), machine(-3)])
    for factor in (1, -1, -0.01):
        scaled = trials.with_columns(pl.col("level") * factor)
        there, back = ladder_gaps(scaled, [("humans", "hmm"), ("hmm", "a")])
        for found, truth in ((there, 6 * abs(factor)), (back, -6 * abs(factor))):
            assert found.at_threshold.value == pytest.approx(truth, rel=0.005)
            assert found.epsi.value == pytest.approx(truth, rel=0.005)


def test_listeners_with_different_ceilings_are_compared_at_the_same_accuracy():
    found = gap(heard(-6), machine(-6, ceiling=0.7))  # the same midpoint
    assert found.at_threshold.value == pytest.approx(np.log(3) / 0.4, abs=0.03)
    assert found.at(0.8).value is None
    assert found.at(0.8).above == pytest.approx(12 - found.curves[0].level_at(0.8).ci_high)


def test_curves_that_share_no_accuracy_give_a_bound():
    people, poor = (
        tallies({0: 0.9, 6: 0.95}),
        tallies({0: 0.2, 6: 0.3}, kind="machine", listener="hmm"),
    )
    found = gap(people, poor)
    assert found.epsi.text("dB") == found.at_threshold.text("dB") == "above 6.0 dB"
    assert gap(people, poor, pairs=[("hmm", "humans")]).epsi.text("dB") == "below -6.0 dB"


def test_curves_that_may_miss_each_other_by_chance_give_a_weaker_bound():
    people = tallies({0: 0.55, 3: 0.75, 6: 0.9}, trials=40)
    poor = tallies({0: 0.2, 3: 0.35, 6: 0.525}, trials=40, kind="machine", listener="hmm")
    assert 0 < gap(people, poor).epsi.above < 4.5
    assert -4.5 < gap(people, poor, pairs=[("hmm", "humans")]).epsi.below < 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_curve_that_misses_a_peak_above_the_criterion_gives_no_bound(sign):
    def on_ladder(*accuracies, **columns):
        levels = (sign * level for level in (-12, -6, 0, 6))
        return tallies(dict(zip(levels, accuracies, strict=True)), trials=200, **columns)

    people = on_ladder(0.15, 0.5, 0.85, 0.95)
    peaked = on_ladder(0.1, 0.8, 0.4, 0.2, kind="machine", listener="hmm")
    found = gap(people, peaked, higher_is_easier=sign > 0)
    for figure in (found.curves[1].threshold, found.at_threshold):
        assert figure.text() == "undefined"
        assert f"the answers at level {-6 * sign} do not" in figure.reason


@pytest.mark.parametrize("sign", [1, -1])
def test_a_curve_that_levels_off_at_the_criterion_gives_a_bound_until_it_is_surely_past(sign):
    def on_ladder(*accuracies, **columns):
        levels = (sign * level for level in range(-18, 13, 6))
        return tallies(dict(zip(levels, accuracies, strict=True)), alternatives=10, **columns)

    people = on_ladder(0.12, 0.3, 0.7, 0.9, 0.98, 0.99, trials=1000)
    levelling, hmm = (0.1, 0.2, 0.45, 0.55, 0.57, 0.57), {"listener": "hmm", "kind": "machine"}
    few, many = (gap(people, on_ladder(*levelling, trials=n, **hmm)) for n in (200, 20_000))
    assert few.curves[1].band([12 * sign])["accuracy"].item() > few.curves[1].criterion
    assert few.p is None
    assert "may stay below 55.0 %" in few.curves[1].threshold.reason
    assert 0 < few.at_threshold.above < many.at_threshold.ci_low


def _of_counts(right, trials, **columns):
    accuracies = {level: n / trials for level, n in zip(range(-18, 19, 6), right, strict=True)}
    return tallies(accuracies, trials=trials, alternatives=10, **columns)


def test_the_bound_on_a_gap_shows_no_difference_where_the_thresholds_overlap():
    person = _of_counts([4, 7, 11, 14, 17, 19, 20], 20)
    levelling = _of_counts([30, 30, 90, 168, 168, 168, 168], 300, listener="hmm", kind="machine")
    found = gap(person, levelling)
    assert found.curves[1].threshold.above < found.curves[0].threshold.ci_high
    assert found.at_threshold.above < 0


@pytest.mark.parametrize("right", [[56, 56, 56, 57, 58, 60, 61], [58, 61, 68, 68, 90, 97, 100]])
def test_answers_that_never_fall_to_the_criterion_give_no_threshold(right):
    above = _of_counts(right, 100, listener="hmm", kind="machine")
    threshold = gap(_of_counts([4, 7, 11, 14, 17, 19, 20], 20), above).curves[1].threshold
    assert threshold.value is None
    assert "above 55.0 %" in threshold.reason


def test_one_listener_a_level_gives_no_bound_as_it_gives_no_interval():
    people = [tallies({x: 0.2 + x / 40}, listener=f"p{x}") for x in (0, 6, 12)]
    found = gap(*people, machine(-6), higher_is_easier=True)
    for figure in (found.curves[0].threshold, found.at_threshold):
        assert figure.text() == "undefined"
        assert "each had one listener" in figure.reason


def test_one_talker_against_another_gives_no_bound_on_a_cost():
    trials = pl.concat(
        [heard(-6, talker="t1", style="clear"), heard(30, talker="t2", style="fast")]
    )
    cost = costs_by(trials, "style", reference="clear")[1].cost
    assert cost.text() == "undefined"
    assert "for “fast”, and there is no interval" in cost.reason
    assert costs_by(trials, "talker", reference="t1")[1].cost.above == pytest.approx(18, abs=0.1)


def test_a_bound_that_reaches_back_over_the_whole_ladder_is_not_given():
    people = tallies({0: 0.55, 3: 0.6, 6: 0.55}, trials=10)
    poor = tallies({0: 0.1, 3: 0.1, 6: 0.1}, kind="machine", listener="hmm")
    found = gap(people, poor, higher_is_easier=True).at_threshold
    assert found.text() == "undefined"
    assert found.reason.endswith("too few to show that for sure")


def test_twenty_right_answers_bound_a_rating_by_the_exact_limit_of_their_accuracy():
    clean = tallies({None: 1.0}, trials=20, kind="machine", listener="hmm", condition="clean")
    (rating,) = rate_machines(pl.concat([heard(-6), clean]))
    level = rating.curve.level_at(0.025 ** (1 / 20)).value
    assert rating.level.above == pytest.approx(level, abs=0.3)


def test_a_gap_is_of_the_recordings_that_both_heard():
    found = gap(
        heard(-9, file="both"),
        machine(-3, file="both"),
        heard(-16, file="people only"),
        machine(8, file="machine only"),
    )
    assert found.matched_on == "recording"
    assert found.at_threshold.value == pytest.approx(6, abs=0.03)
    assert found.epsi.value == pytest.approx(6, abs=0.03)


def test_recordings_weigh_alike_on_both_sides_of_a_gap():
    found = gap(
        heard(-9, file="easy", trials=900_000),
        heard(0, file="hard", trials=100_000),
        machine(-9, file="easy", trials=100_000),
        machine(0, file="hard", trials=100_000),
    )
    assert (found.at_threshold.value, found.epsi.value) == pytest.approx((0, 0), abs=0.02)


def test_people_who_reject_are_no_worse_than_a_machine_that_guesses():
    knows = {x: expit(0.4 * (x + 3)) for x in range(-18, 13, 3)}
    people = tallies(knows, trials=10**5).with_columns(pl.col("response").replace("y", "*"))
    found = gap(people, machine(-3))
    assert (found.at_threshold.value, found.epsi.value) == pytest.approx((0, 0), abs=0.02)


def test_with_no_recording_in_common_there_is_no_gap():
    found = gap(heard(-9, file="one"), machine(-3, file="other"))
    assert found.epsi.value is found.at_threshold.value is found.at(0.5).value is None
    assert found.epsi.reason == "humans and hmm heard no recording in common"
    with pytest.raises(LogatomeError, match='no listener "hmn"'):
        gap(heard(-9), machine(-3), pairs=[("humans", "hmn")])


def test_without_files_talkers_and_words_are_matched():
    found = gap(
        heard(-9, talker="t"), machine(-3, talker="t", file="f"), machine(8, talker="u", file="g")
    )
    assert found.matched_on == "talker and word"
    assert found.at_threshold.value == pytest.approx(6, abs=0.03)


def test_what_talkers_do_to_both_sides_cancels_in_the_gap():
    found = gap(World(talkers=30, talker_sd=6).trials(np.random.default_rng(1)))
    threshold = found.curves[1].threshold
    assert (
        found.at_threshold.ci_high - found.at_threshold.ci_low
        < threshold.ci_high - threshold.ci_low
    )


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 1000)), min_size=2, max_size=9))
def test_monotonic_accuracies_are_those_of_isotonic_regression(points):
    accuracy, trials = np.transpose(points)
    found = make_monotonic(accuracy[None], trials)[0]
    assert found == pytest.approx(isotonic_regression(accuracy, weights=trials).x, abs=1e-7)
    assert (np.diff(found) > 0).all()


def clean(accuracy, **columns):
    return tallies({None: accuracy}, **{"trials": 10**5, "condition": "clean"} | columns)


def test_a_machine_is_rated_by_the_impairment_that_brings_people_down_to_it():
    def rating(accuracy, **options):
        robot = {"listener": "hmm", "kind": "machine"}
        tables = [
            heard(-9, condition="mnru", file="both"),
            clean(accuracy, file="both", **robot, **options),
            clean(0.1, file="machine only", **robot),
        ]
        (found,) = rate_machines(pl.concat(tables))
        return found.level

    truth = -9 + np.log(0.7 / 0.2) / 0.4
    assert rating(0.8).value == pytest.approx(truth, abs=0.02)
    per_accuracy = 1 / (0.4 * 0.7 * 0.2 / 0.9)
    margin = 1.96 * np.sqrt(0.8 * 0.2 / 400) * per_accuracy
    assert rating(0.8, trials=400).ci_high - truth == pytest.approx(margin, rel=0.05)
    assert rating(1.0).above == 12
    assert rating(0.1).below == -18


def test_two_corpora_with_different_closed_sets_on_one_scale():
    digits = pl.concat([heard(-9, condition="mnru"), clean(1.0)])
    letters = pl.concat(
        [heard(-4, chance=0.5, condition="mnru"), clean(0.75, alternatives=2)]
    ).with_columns(style=pl.lit("slow"))
    (found,) = rate_corpora(digits, letters)
    assert found.harder_by.value == pytest.approx(5, abs=0.03)
    assert found.second_as_first.value == pytest.approx(-9, abs=0.03)
    assert found.first_as_second.above == 12
    with pytest.raises(LogatomeError, match="no ladder that humans heard in both"):
        rate_corpora(digits, heard(-4, condition="noise"))


def test_confusions_and_information_where_both_are_equally_accurate():
    world = World(talkers=40)
    world = replace(world, second=replace(world.second, midpoint=-2, steepness=0.4, ceiling=0.98))
    trials = world.trials(np.random.default_rng(2))
    people, robot = equally_accurate(trials, "noise", "humans", "machine")
    assert robot.level - people.level == 6
    assert abs(people.accuracy.value - robot.accuracy.value) < 0.06
    assert robot.confusions()[("all",)].trials == 480
    bits = [side.information()[("all",)]["corrected_bits"][0] for side in (people, robot)]
    assert bits[0] == pytest.approx(bits[1], abs=0.35)


def test_equal_accuracy_may_be_on_clean_speech_and_is_never_at_the_floor():
    people = tallies({-12: 0.1, -6: 0.6, 0: 0.9}, condition="noise")
    robot = {"listener": "hmm", "kind": "machine"}
    poor = pl.concat([people, tallies({-12: 0.1, 0: 0.3}, condition="noise", **robot)])
    assert isinstance(equally_accurate(poor, "noise", "humans", "hmm"), Undefined)
    pair = equally_accurate(pl.concat([poor, clean(0.62, **robot)]), "noise", "humans", "hmm")
    assert [(side.condition, side.level) for side in pair] == [("noise", -6), ("clean", None)]


def test_equal_accuracy_is_sought_where_there_are_errors_to_compare():
    people = tallies({-6: 0.62, 0: 0.85, 6: 0.97}, condition="noise")
    robot = tallies({0: 0.58, 12: 0.97}, condition="noise", listener="hmm", kind="machine")
    pair = equally_accurate(pl.concat([people, robot]), "noise", "humans", "hmm")
    assert [side.level for side in pair] == [-6, 0]
