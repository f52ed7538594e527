from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from support.simulated_curves import World, tallies

from logatome.analysis.curves.fitting import costs_by, fit_curves
from logatome.analysis.curves.influence import Term, spread_of, take_sample
from logatome.analysis.curves.monotonicity import check_monotonicity
from logatome.analysis.curves.rows import split_ladders
from logatome.analysis.groups import CORRECT, values
from logatome.analysis.sampling import Sample
from logatome.errors import LogatomeError
from logatome.trials import complete

LEVELS = (-18, -12, -6, 0, 6, 12)


def logistic(midpoint, *, ceiling=1.0, chance=0.1):
    return {x: chance + (ceiling - chance) * expit(0.4 * (x - midpoint)) for x in LEVELS}


def fit(accuracies, **options):
    (curve,) = fit_curves(tallies(accuracies, **options))
    return curve


def numbers(reading):
    return astuple(reading)[:5]


@pytest.fixture(scope="module")
def simulated():
    return World().trials(np.random.default_rng(3))


def test_a_known_curve_is_recovered():
    curve = fit(logistic(-5, ceiling=0.82), trials=10**6)
    assert curve.criterion == pytest.approx(0.55)
    risen = 0.45 / 0.72
    assert curve.threshold.value == pytest.approx(-5 + np.log(risen / (1 - risen)) / 0.4, abs=0.01)
    assert curve.slope.value == pytest.approx(0.72 * 0.4 * risen * (1 - risen), rel=0.005)
    assert curve.ceiling.value == pytest.approx(0.82, abs=0.001)
    assert curve.level_at(0.46).value == pytest.approx(-5, abs=0.01)
    assert curve.band([-30, -5, 13])["accuracy"].to_list() == pytest.approx([0.46], abs=0.001)


def test_the_consonants_in_noise_fit(data):
    rows = pl.read_csv(data / "consonants-in-noise/trials.csv").rename({"snr_db": "level"})
    trials = complete(rows.with_columns(pl.col("response").replace("?", "*")))
    pooled, *people = fit_curves(trials, each_person=True)
    points = pooled.points()
    assert points["level"].to_list() == [-21, -18, -15, -12, -6, 0, 6, 12, None]
    assert points.row(1) == (-18, 7885, pytest.approx((478 + 3838 / 16) / 7885))
    assert pooled.sampled == ("listeners", "talkers")
    # The counts give 29.8 % at -12 dB and 55.7 % at -6 dB: a straight line has 53.1 % at -6.6.
    assert pooled.threshold.value == pytest.approx(-6.6, abs=0.3)
    assert pooled.ceiling.value == pytest.approx(7396 / 7992, abs=0.01)
    fitted = pooled.band(pooled.levels[1:])["accuracy"]  # at -21 dB one listener had 324 trials
    assert (fitted - points["accuracy"][1:-1]).abs().max() < 0.01
    assert len(people) == 25
    assert max(curve.misfit for curve in people) < 0.07  # 324 trials a level: 2.5 standard errors
    assert all(check_monotonicity(curve).holds for curve in (pooled, *people))
    # One listener alone heard -21 dB, which must not blow up the band there.
    assert pooled.band().select((pl.col("ci_high") - pl.col("ci_low")).max()).item() < 0.1


def test_a_rejection_is_worth_a_guess_in_its_own_closed_set():
    rows = pl.DataFrame({"level": [0, 0, 1, 1], "alternatives": [2, 10] * 2, "count": [30, 10] * 2})
    (curve,) = fit_curves(complete(rows.with_columns(word=pl.lit("a"), response=pl.lit("*"))))
    assert curve.chance == pytest.approx(0.4)
    assert curve.points()["accuracy"].to_list() == pytest.approx([0.4, 0.4])


def test_set_sizes_that_change_along_the_ladder_do_not_move_the_threshold():
    parts = [
        tallies({x: logistic(-4, chance=1 / n)[x]}, trials=10**6, alternatives=n)
        for x, n in zip(LEVELS, (2, 14, 2, 14, 2, 14), strict=True)
    ]
    assert fit_curves(pl.concat(parts))[0].threshold.value == pytest.approx(-4, abs=0.02)


def test_counts_and_the_order_of_rows_change_nothing(simulated):
    trials = simulated.filter(kind="human").with_columns(file=pl.lit(None, pl.String))
    tallied = trials.group_by(pl.exclude("count")).agg(pl.col("count").sum())
    doubled = pl.concat([trials, trials]).sample(fraction=1, shuffle=True, seed=1)
    (one,), (other,) = fit_curves(doubled), fit_curves(tallied.with_columns(pl.col("count") * 2))
    assert numbers(one.threshold) == pytest.approx(numbers(other.threshold))


def test_a_ladder_on_which_higher_is_harder_in_another_unit(simulated):
    usual = fit_curves(simulated)[0]
    warp = fit_curves(simulated.with_columns(level=(12 - pl.col("level")) / 100))[0]
    assert not warp.higher_is_easier
    assert warp.threshold.value == pytest.approx((12 - usual.threshold.value) / 100)
    assert warp.threshold.ci_low == pytest.approx((12 - usual.threshold.ci_high) / 100)
    assert warp.slope.ci_low == pytest.approx(-100 * usual.slope.ci_high, rel=1e-3)


@pytest.mark.parametrize(
    ("accuracies", "text"),
    [
        (dict.fromkeys(LEVELS, 1.0), "below -18.0 dB"),
        (dict.fromkeys(LEVELS, 0.1), "above 12.0 dB"),
        (dict.fromkeys(LEVELS, 0.0), "above 12.0 dB"),
        (logistic(-25), "below -18.0 dB"),
        (logistic(-10, ceiling=0.5), "above 12.0 dB"),
    ],
)
def test_a_threshold_that_is_not_reached_is_a_bound(accuracies, text):
    curve = fit(accuracies)
    assert curve.threshold.text("dB") == text
    assert "at all tested levels" in curve.threshold.reason
    assert curve.slope.value is None


def test_a_ceiling_that_is_not_reached_is_a_bound():
    ceiling = fit(logistic(12)).ceiling
    assert ceiling.value is None
    assert 0.5 < ceiling.above < 0.55  # the accuracy at the easiest level, less its margin


def test_a_step_puts_the_threshold_anywhere_between_two_levels():
    curve = fit({-12: 0.1, -6: 0.1, 0: 1.0, 6: 1.0})
    assert curve.threshold.ci_low <= -6 + 1e-9
    assert curve.threshold.ci_high >= -1e-9
    assert curve.slope.value is None


def test_two_levels_give_a_threshold_and_one_level_none():
    both = pl.concat([tallies({-6: 0.3, 0: 0.8}), tallies({0: 0.5, None: 0.9}, kind="machine")])
    two, one = fit_curves(both)
    assert -6 < two.threshold.ci_low < -3 < two.threshold.ci_high < 0
    assert one.threshold.text() == "undefined"
    assert one.band().is_empty()
    assert fit_curves(tallies({0: 0.5, None: 0.9})) == fit_curves(both.clear()) == []


@given(
    st.dictionaries(st.integers(-30, 30) | st.none(), st.floats(0, 1), min_size=3, max_size=7),
    st.sampled_from([1, 7, 10**7]),
)
def test_any_data_give_numbers_or_a_reason(accuracies, trials):
    curve = fit(accuracies, trials=trials)
    for reading in (curve.threshold, curve.slope, curve.ceiling):
        assert np.isfinite([x for x in numbers(reading) if x is not None]).all()
        assert reading.ci_low <= reading.value <= reading.ci_high if reading.ci_low else True
        assert reading.value is not None or reading.reason
    band = curve.band().select("ci_low", "accuracy", "ci_high").to_numpy()
    assert (np.diff(band) >= -1e-12).all()


def test_the_levels_of_an_adaptive_track_are_pooled():
    rng = np.random.default_rng(2)
    level = rng.uniform(-20, 10, 20_000)
    right = rng.random(len(level)) < 0.5 + 0.5 * expit(0.4 * (level + 5))
    rows = pl.DataFrame({"level": level, "word": "a", "response": np.where(right, "a", "b")})
    (curve,) = fit_curves(complete(rows))
    assert curve.threshold.ci_low < -5 < curve.threshold.ci_high
    assert len(curve.levels) == 50
    assert "pooled" in curve.notes[0]


def test_the_variance_at_one_level_is_that_of_an_accuracy(simulated):
    trials = simulated.filter(kind="human", level=-6)
    sample = take_sample(split_ladders(trials, True)["noise"].pooled["humans"])
    of_rates = Sample(trials)
    expected = of_rates.spread(of_rates.mean(values(trials, CORRECT))[1])
    found = spread_of(Term.of(sample, np.ones((1, 1))))
    assert [*found.variance, *found.df] == pytest.approx([*expected.variance, *expected.df])


def test_the_interval_of_a_machine_is_that_of_a_t_test_over_talkers(simulated):
    trials = simulated.filter(kind="machine", level=0)
    scores = trials.group_by("talker").agg(p=(pl.col("word") == pl.col("response")).mean())["p"]
    sample = take_sample(split_ladders(trials, True)["noise"].pooled["machine"])
    expected = stats.t.ppf(0.975, 11) * stats.sem(scores)
    assert spread_of(Term.of(sample, np.ones((1, 1)))).margin == pytest.approx(expected)


def test_tallies_allow_for_the_listeners_behind_them(simulated):
    people = simulated.filter(kind="human").with_columns(listener=pl.lit(None, pl.String))
    (tallied,) = fit_curves(people)
    (as_one,) = fit_curves(people.with_columns(listener=pl.lit("one")))
    assert tallied.sampled == ("unnamed listeners", "talkers")
    assert tallied.threshold.ci_low < as_one.threshold.ci_low - 0.1


def test_the_cost_of_a_dialect():
    trials = World(talkers=80, dialect_cost=4).trials(np.random.default_rng(4))
    easy, hard, _, hard_for_machine = costs_by(trials, "dialect")
    assert (hard.curve.group, hard_for_machine.curve.listener) == ("1", "machine")
    assert hard.cost.ci_low < 4 < hard.cost.ci_high < hard.cost.ci_low + 3
    assert easy.cost.value == pytest.approx(-hard.cost.value)
    easy, referred, *_ = costs_by(trials, "dialect", reference="0")
    assert (easy.cost.value, referred.cost) == (0, hard.cost)


def test_the_cost_of_one_talker_says_that_it_is_of_one_talker(simulated):
    cost = costs_by(simulated, "talker")[0]
    assert cost.curve.sampled == ("listeners", "recordings")
    assert "one talker" in cost.cost.reason


def test_a_dialect_of_one_talker_has_a_cost_but_no_interval():
    trials = World(talkers=2, takes=4).trials(np.random.default_rng(4))
    cost = costs_by(trials, "dialect")[0].cost
    assert (cost.value, cost.ci_low) == (costs_by(trials, "talker")[0].cost.value, None)
    assert "only one talker" in cost.reason


def test_among_three_values_each_is_compared_with_the_other_two():
    styles = {"slow": -6, "fast": -6, "soft": -1}
    trials = pl.concat(tallies(logistic(x), trials=10**5, style=s) for s, x in styles.items())
    costs = [cost.cost.value for cost in costs_by(trials, "style")]
    assert costs == pytest.approx([-2.5, -2.5, 5], abs=0.1)
    with pytest.raises(LogatomeError, match='Did you mean "style"'):
        costs_by(trials, "stile")
    with pytest.raises(LogatomeError, match='no style "normal"'):
        costs_by(trials, "style", reference="normal")


@pytest.mark.parametrize(
    ("accuracies", "verdict"),
    [
        ((0.1, 0.4, 0.7, 0.9), "falls"),
        ((0.11, 0.1, 0.7, 0.9), "falls within sampling error"),
        ((0.1, 0.7, 0.5, 0.9), "reverses"),
        ((0.9, 0.7, 0.4, 0.1), "reverses"),
        ((0.8, 0.8, 0.81, 0.81), "does not fall"),
    ],
)
def test_monotonicity(accuracies, verdict):
    trials = tallies(dict(enumerate(accuracies)))
    assert check_monotonicity(*fit_curves(trials, higher_is_easier=True)).verdict == verdict
    mirrored = trials.with_columns(-pl.col("level"))
    assert check_monotonicity(*fit_curves(mirrored, higher_is_easier=False)).verdict == verdict
