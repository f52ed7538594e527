from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from scipy.stats import norm
from support.simulated_tracks import Tracks

from logatome.analysis.curves import model
from logatome.analysis.curves.criterion import read_criterion
from logatome.analysis.curves.fitting import costs_by, fit_curves, threshold_table
from logatome.analysis.curves.gaps import ladder_gaps
from logatome.analysis.curves.monotonicity import check_monotonicity
from logatome.analysis.curves.planning import advise
from logatome.analysis.tracks import with_tracks
from logatome.errors import LogatomeError
from logatome.trials import complete


def people(world, seed=0, midpoints=None):
    trials = world.trials(np.random.default_rng(seed), midpoints).filter(kind="human")
    return trials.with_columns(track=pl.lit("1"))


def width(reading):
    return reading.ci_high - reading.ci_low


def test_the_french_listeners_have_their_published_thresholds(data):
    trials = complete(
        pl.read_csv(data / "french-consonants/trials.csv").rename({"snr_db": "level"})
    )
    table = threshold_table(trials)
    modulated, steady = table.filter(listener="humans").iter_rows(named=True)
    assert (steady["threshold"], modulated["threshold"]) == pytest.approx((-9.1, -23.1), abs=0.5)
    assert (steady["listener_sd"], modulated["listener_sd"]) == pytest.approx((1.6, 3.8), abs=0.5)
    assert table["threshold"].count() == 2 * 13
    assert all(check_monotonicity(curve).verdict == "falls" for curve in fit_curves(trials))


def test_the_fit_is_the_maximum_that_a_plain_grid_and_a_general_optimiser_find():
    trials = people(Tracks(5, tracks=1, length=30))
    (curve,) = fit_curves(trials)
    ease = curve.ease(trials["level"].to_numpy()).reshape(5, 30, 1)
    right = (trials["word"] == trials["response"]).to_numpy().reshape(5, 30, 1)
    positions = np.linspace(-3, 3, 301)

    def cost(x):
        z = np.exp(x[1]) * (ease - positions)
        z += np.expm1(x[4]) * (z - 2 * np.arcsinh(z / 2))
        p = 1 / 16 + 15 / 16 * expit(x[2]) * expit(z + np.tanh(x[3]) * (np.hypot(z, 2) - 2))
        each = np.log(np.where(right, p, 1 - p)).sum(axis=1)
        marginal = logsumexp(each + norm.logpdf(positions, x[0], np.exp(x[5])), axis=1).sum()
        prior = model.PRIOR_PRECISION @ (x[:5] - model.PRIOR_MEAN) ** 2 / 2
        return prior - marginal - x[5] + np.exp(x[5])

    best = minimize(cost, [0, 1.5, 3, 0, 0, -1]).x
    expected = [-best[0] * np.exp(best[1]), *best[1:5]]
    assert curve.fit.parameters == pytest.approx(expected, abs=0.02)


def test_people_have_the_mean_threshold_and_one_persons_slope():
    world, midpoints = Tracks(6, down=2, length=300), np.array([-16.0, -14, -12, -6, -4, -2])
    pooled, *each = fit_curves(people(world, midpoints=midpoints), each_person=True)
    own = [curve.threshold.value for curve in each]
    assert own == pytest.approx(midpoints, abs=0.7)
    assert pooled.threshold.value == pytest.approx(np.mean(own), abs=0.05)
    assert pooled.slope.value == pytest.approx(world.truth()["slope"], rel=0.15)
    # With so many trials only the listeners vary, and the interval is Student's.
    assert width(pooled.threshold) == pytest.approx(
        2 * 2.571 * pooled.listener_sd / 6**0.5, rel=0.03
    )
    assert pooled.misfit < 0.05
    assert advise(pooled).listener_sd == pytest.approx(midpoints.std(ddof=1), rel=0.1)


def test_a_track_on_which_higher_is_harder_in_another_unit():
    trials = people(Tracks(length=30))
    (usual,), (warp,) = map(fit_curves, (trials, trials.with_columns(-pl.col("level") / 100)))
    assert warp.threshold.ci_low == pytest.approx(-usual.threshold.ci_high / 100)
    assert warp.people[0].threshold.value == pytest.approx(-usual.people[0].threshold.value / 100)


@pytest.mark.parametrize(("midpoint", "side"), [(-99.0, "below"), (99.0, "above")])
def test_a_listener_whose_track_never_turns_has_a_bound(midpoint, side):
    world = Tracks(8, tracks=1, length=16, ceiling=1, words=1000, takes=1, draws=1)
    midpoints = np.array([midpoint, -12, -11, -10, -9, -8, -7, -6])
    pooled, odd, *others = fit_curves(people(world, midpoints=midpoints), each_person=True)
    assert odd.threshold.value is None
    assert 26 <= np.sign(midpoint) * (getattr(odd.threshold, side) - 2) <= 30
    assert [curve.threshold.value for curve in others] == pytest.approx(midpoints[1:], abs=3)
    assert "person0" in pooled.threshold.reason
    assert pooled.listener_sd > 2 * np.std([curve.threshold.value for curve in others], ddof=1)


def test_listeners_who_are_right_above_some_level_and_wrong_below_have_a_threshold_there():
    midpoints = np.array([-11.0, -9, -7, -5])
    world = Tracks(4, tracks=1, length=20, steepness=50, ceiling=1, words=1000, takes=1, draws=1)
    _, *each = fit_curves(people(world, midpoints=midpoints), each_person=True)
    for curve, midpoint in zip(each, midpoints, strict=True):
        assert curve.threshold.ci_low < midpoint < curve.threshold.ci_high < midpoint + 2


@pytest.mark.parametrize("listeners", [1, 2, 5])
@pytest.mark.parametrize("length", [2, 5, 30])
@pytest.mark.parametrize("steepness", [0, 0.5, 50])
def test_any_tracks_give_numbers_or_a_reason(listeners, length, steepness):
    table = threshold_table(people(Tracks(listeners, tracks=1, length=length, steepness=steepness)))
    assert table.select(pl.col(pl.Float64).is_finite().all()).row(0) == (True,) * 10
    assert table.filter(pl.col("threshold").is_null(), pl.col("note").is_null()).is_empty()


def test_tracks_of_answers_that_owe_nothing_to_the_level_do_not_fall():
    flat = Tracks(steepness=0, length=20)
    curves = [fit_curves(people(flat, seed), higher_is_easier=True)[0] for seed in range(30)]
    assert sum(check_monotonicity(curve).holds for curve in curves) <= 4  # of 30, at 5 %


def test_the_difference_between_groups_of_listeners():
    midpoints = np.repeat([-10.0, -3], 6) + np.tile([-1, 0, 1], 4)
    group = pl.col("listener").str.slice(6).cast(int) // 6
    trials = people(Tracks(length=24), midpoints=midpoints).with_columns(group=group)
    cost = costs_by(trials, "group")[1].cost
    assert 4.5 < cost.ci_low < 7 < cost.ci_high < 9


def test_a_stated_criterion_moves_threshold_and_gap():
    world = Tracks(30, 1.5, down=2)
    trials = world.trials(np.random.default_rng(0))
    curve = fit_curves(trials, criterion=0.707)[0]
    truth = world.truth((0.707 - 1 / 16) / (15 / 16))
    assert (
        curve.threshold.ci_low
        < truth["threshold"]
        < curve.threshold.ci_high
        < truth["threshold"] + 1.5
    )
    (gap,) = ladder_gaps(trials, criterion=0.707)
    assert gap.at_threshold == gap.at(0.707) != gap.at(0.5)
    assert "guessing alone gives" in fit_curves(trials, criterion=0.05)[0].threshold.reason


def test_a_criterion_is_read_as_people_write_it():
    assert {read_criterion(given) for given in (0.5, 50, "50", "50 %", "0,5")} == {0.5}
    assert read_criterion("70.7") == 0.707
    for given in (0, 1, 100, -50, "half", "nan", True):
        with pytest.raises(LogatomeError, match=r"write 50 or 0\.5"):
            read_criterion(given)


def test_words_that_differ_widen_no_interval_since_they_are_the_test():
    """Draws repeat the recordings, so the takes of a word are all that is sampled."""
    world = Tracks(word_sd=6, draws=30)
    (curve,) = fit_curves(world.trials(np.random.default_rng(0)).filter(kind="machine"))
    assert width(curve.threshold) < 0.8  # 48 recordings with an SD of 6 dB would give 3.5
    takes = replace(world, recording_sd=3).trials(np.random.default_rng(0)).filter(kind="machine")
    assert width(fit_curves(takes)[0].threshold) == pytest.approx(4 * 3 / 48**0.5, rel=0.35)


def test_a_predictor_is_set_beside_people_but_never_beside_recognisers():
    trials = with_tracks(Tracks(length=20, draws=1).trials(np.random.default_rng(0)))
    machines = [
        trials.filter(kind="machine").with_columns(listener=pl.lit(n), prediction=n == "predictor")
        for n in ("predictor", "hmm", "whisper")
    ]
    assert [(g.first, g.second) for g in ladder_gaps(pl.concat(machines))] == [("hmm", "whisper")]
    beside = ladder_gaps(pl.concat([trials.filter(kind="human"), *machines]))
    assert [gap.second for gap in beside] == ["predictor", "hmm", "whisper"]
