from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from support.simulated_tracks import Tracks

from logatome.analysis.accuracy import summarise
from logatome.analysis.conditions import sign_tests
from logatome.analysis.curves.fitting import fit_curves
from logatome.analysis.gaps import accuracy_gap, machine_differences
from logatome.analysis.groups import CORE
from logatome.analysis.pairing import paired, shared_trials
from logatome.analysis.tracks import NO_ACCURACY, tracked_conditions, with_tracks
from logatome.trials import complete

SHORT = Tracks(tracks=3, length=20, draws=1)


def simulated(world=SHORT, seed=0):
    return world.trials(np.random.default_rng(seed))


@pytest.mark.parametrize("changes", [{}, {"down": 2}, {"down": 3}, {"jitter_db": 2.5}])
def test_tracks_are_recognised_and_numbered(changes):
    trials = with_tracks(simulated(replace(SHORT, **changes)))
    assert trials.filter(kind="human")["track"].to_list() == list(np.repeat([*"123"], 20)) * 12
    assert trials.filter(kind="machine")["track"].count() == 0


@pytest.mark.parametrize("in_turn", [True, False])
def test_interleaved_tracks_are_recognised_in_the_order_of_trial(in_turn):
    rng = np.random.default_rng(1)
    people = with_tracks(simulated(replace(SHORT, down=2))).filter(kind="human")
    waits = np.ones(len(people)) if in_turn else rng.exponential(size=len(people))
    time = pl.col("wait").cum_sum().over("listener", "track")
    people = people.with_columns(wait=waits).with_columns(time=time)
    people = people.with_columns(
        trial=pl.col("time").rank("ordinal").over("listener"), track=pl.lit(None, pl.String)
    )
    assert tracked_conditions(people.sample(fraction=1, shuffle=True, seed=1)) == {"noise"}


def test_the_core_columns_keep_the_order_of_the_trials():
    people = simulated(replace(SHORT, listener_sd=0)).filter(kind="human")
    people = people.with_columns(trial=pl.int_range(1, pl.len() + 1).over("listener"))
    assert tracked_conditions(people.sample(fraction=1, shuffle=True, seed=1).select(CORE))


@pytest.mark.parametrize("order", ["shuffled", "drawn", "blocked", "cyclic", "jittered", "sorted"])
def test_a_fixed_ladder_in_any_order_is_no_track(order):
    ladder = np.arange(-18.0, 1, 3)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        who, trial = np.indices((10, 73)).reshape(2, -1)
        steps = {
            "drawn": rng.integers(7, size=730),
            "blocked": 6 - trial // 11,
            "cyclic": trial % 7,
        }.get(order, rng.permuted(trial.reshape(10, 73) % 7, axis=1).ravel())
        level = ladder[steps] + rng.normal(0, 2, 730) * (order == "jittered")
        learning = trial / 73
        right = rng.random(730) < expit(0.5 * (level - rng.normal(-9, 3, 10)[who]) + learning)
        rows = pl.DataFrame(
            {"listener": who, "level": level, "word": "a", "response": np.where(right, "a", "b")}
        )
        rows = rows.sort("listener", "level", "response") if order == "sorted" else rows
        assert not tracked_conditions(complete(rows))


def test_a_column_of_tracks_whose_level_stays_is_no_adaptive_track():
    trials = simulated().filter(kind="machine").with_columns(track=pl.col("level").cast(pl.String))
    assert not tracked_conditions(trials)


def test_real_tracks_are_recognised_and_a_real_ladder_is_not(data):
    french, fixed = (
        pl.read_csv(data / name / "trials.csv").rename({"snr_db": "level"})
        for name in ("french-consonants", "consonants-in-noise")
    )
    assert with_tracks(complete(french.drop("track"))).equals(complete(french))
    assert not tracked_conditions(complete(fixed))


def test_tracks_have_counts_but_no_accuracy():
    trials = simulated(replace(SHORT, gap_db=0, start_db=0, step_db=3))  # on the machine's ladder
    people, *machine = summarise(trials).iter_rows(named=True)
    assert (people["trials"], people["level"], people["accuracy"]) == (720, None, None)
    assert people["undefined"] == NO_ACCURACY
    assert all(row["accuracy"] == row["correct"] / 48 for row in machine)
    assert accuracy_gap(trials).select("gap", "undefined").rows() == [(None, NO_ACCURACY)]
    again = trials.with_columns(condition=pl.lit("other"))
    assert sign_tests(pl.concat([trials, again])).is_empty()


@pytest.mark.parametrize(("digest", "score", "draws"), [(None, 1 / 3, 3), ("first", 1, 1)])
def test_a_trial_is_paired_once_however_many_draws_a_machine_heard(digest, score, draws):
    rows = {
        "listener": ["anna", "hmm", "hmm", "hmm"],
        "kind": ["human", "machine", "machine", "machine"],
        "stimulus": [digest, "first", "second", "third"],
        "draw": [None, 1, 2, 3],
        "response": [*"aabb"],
    }
    trials = complete(pl.DataFrame(rows | {"file": "a.wav", "word": "a"}))
    assert paired(trials)["_their_score"].to_list() == [score]
    assert len(shared_trials(trials, "humans", "hmm")) == 1 + draws
    assert accuracy_gap(trials).select("human_trials", "machine_trials").row(0) == (1, draws)


def test_a_predictor_is_not_tested_against_recognisers():
    machine = simulated().filter(kind="machine")
    trials = pl.concat(
        machine.with_columns(listener=pl.lit(name), prediction=name == "predictor")
        for name in ("predictor", "hmm", "whisper")
    )
    assert machine_differences(trials).select("first", "second").rows() == [("hmm", "whisper")]


@pytest.mark.parametrize("order", ["word", "level"])
@pytest.mark.parametrize("sign", [1, -1])
def test_tracks_whose_order_is_lost_give_the_same_threshold(order, sign):
    people = simulated(Tracks(down=2)).filter(kind="human").with_columns(pl.col("level") * sign)
    (in_order,), (resorted,) = fit_curves(people), fit_curves(people.drop("trial").sort(order))
    assert resorted.threshold.value == pytest.approx(in_order.threshold.value)


@pytest.mark.parametrize("suited", [True, False])
def test_fixed_levels_of_ones_own_count_as_tracks_only_if_they_suit_the_listener(suited):
    rng = np.random.default_rng(0)
    midpoints, others = rng.normal(-9, 3.5, (2, 16))
    who, step, _ = np.indices((16, 5, 20)).reshape(3, -1)
    level = np.round(midpoints if suited else others)[who] + 2.0 * (step - 2)
    right = rng.random(len(who)) < expit((level - midpoints[who]) / 2)
    trials = pl.DataFrame(
        {"listener": who.astype(str), "level": level, "response": np.where(right, "a", "b")}
    ).with_columns(word=pl.lit("a"), condition=pl.lit("noise"), kind=pl.lit("human"))
    trials = complete(trials.with_columns(alternatives=2, response_target="response"))
    assert bool(tracked_conditions(trials)) == suited
