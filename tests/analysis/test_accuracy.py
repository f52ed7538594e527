import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit, logit
from support.published_trials import consonants_in_noise, hillenbrand_with_htk
from support.simulated_trials import Population, table

from logatome.analysis.accuracy import accuracy, error_rates, summarise
from logatome.analysis.sampling import Sample
from logatome.errors import LogatomeError


def test_the_counts_of_consonants_in_noise(data):
    summary = summarise(consonants_in_noise(data))
    assert summary["level"].to_list() == [-21, -18, -15, -12, -6, 0, 6, 12, None]
    assert summary["trials"].to_list() == [324, 7885, 8046, 7974, 7974, 7974, 8010, 7974, 7992]
    assert summary["correct"].to_list() == [33, 478, 1269, 2365, 4438, 5894, 6711, 7098, 7396]
    assert summary["rejected"].to_list() == [21, 3838, 1083, 143, 11, 3, 1, 0, 0]


def test_tallies_count_and_allow_for_their_unnamed_listeners(data):
    people, htk = summarise(hillenbrand_with_htk(data)).iter_rows(named=True)
    assert (people["listener"], people["correct"], people["trials"]) == ("humans", 31571, 33359)
    assert people["basis"] == "unnamed listeners (assumed SD 0.4) and talkers"
    assert htk["basis"] == "talkers"
    assert htk["accuracy"] == pytest.approx(0.9065, abs=5e-5)


def test_coxs_two_error_rates():
    trials = table([("a", "a", 80), ("a", "b", 10), ("a", "*", 10)], "word response count")
    row = error_rates(trials).row(0, named=True)
    assert (row["substitution_rate"], row["error_rate"]) == pytest.approx((10 / 90, 0.2))
    rejected = error_rates(table([("a", "*")])).row(0, named=True)
    assert rejected["substitution_rate"] is None
    assert rejected["undefined"] == "every trial was rejected"


def test_independent_trials_get_wilsons_interval():
    row = accuracy(table([("a", "a", 700), ("a", "b", 300)], "word response count"))
    wilson = stats.binomtest(700, 1000).proportion_ci(method="wilson")
    assert row.select("ci_low", "ci_high").row(0) == pytest.approx(tuple(wilson), abs=2e-4)


def test_the_variance_is_that_of_a_two_way_analysis_of_variance():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(6, 1)) + rng.normal(size=(1, 9)) + rng.normal(size=(6, 9)) / 5
    rows = [(who, talker, "a", "a") for who, talker in np.ndindex(6, 9)]
    sample = Sample(table(rows, "listener talker word response"))
    expected = scores.mean(1).var(ddof=1) / 6 + scores.mean(0).var(ddof=1) / 9
    expected -= scores.var(ddof=1) / 54
    assert sample.spread(sample.mean(scores.ravel())[1]).variance[0] == pytest.approx(expected)


def test_a_perfect_score_is_not_certain():
    rows = [(who, talker, "a", "a", 20) for who, talker in np.ndindex(6, 6)]
    row = accuracy(table(rows, "listener talker word response count")).row(0, named=True)
    assert row["ci_high"] == 1
    assert 0.98 < row["ci_low"] < stats.binomtest(720, 720).proportion_ci().low


@pytest.mark.parametrize("way", ["talker", "listener"])
def test_the_far_limit_is_that_of_the_profile_likelihood_of_normal_log_odds(way):
    errors = np.array([0, 1, 1, 2, 3, 5, 8, 13, 20, 30])
    rows = [(n, "a", *cell) for n, k in enumerate(errors) for cell in (("a", 400 - k), ("b", k))]
    row = accuracy(table(rows, f"{way} word response count")).row(0, named=True)

    log_odds = np.log((errors + 0.5) / (400.5 - errors))
    noise = np.mean(1 / (errors + 0.5) + 1 / (400.5 - errors))
    mean, sd = np.meshgrid(np.linspace(-6, -3, 150), np.linspace(0, 3, 150))
    fit = stats.norm.logpdf(log_odds[:, None, None], mean, np.sqrt(sd**2 + noise)).sum(axis=0)
    normal = stats.norm.ppf((np.arange(500) + 0.5) / 500)[:, None]
    allowed = fit > fit.max() - stats.chi2.ppf(0.95, 1) / 2
    rates = logit(expit(mean[allowed] + sd[allowed] * normal).mean(axis=0))
    reach = rates.max() - rates[fit[allowed].argmax()]
    assert logit(row["accuracy"]) - logit(row["ci_low"]) == pytest.approx(reach, rel=0.04)


def test_a_large_table_in_runs_gives_what_it_gives_shuffled():
    trials = Population().trials(np.random.default_rng(3), runs=8)
    trials = trials.with_columns(pl.col("talker").replace("0", None))
    assert len(trials) > 10_000
    in_runs, shuffled = (
        accuracy(rows, "run").sort("side", "run")
        for rows in (trials, trials.sample(fraction=1, shuffle=True, seed=0))
    )
    assert_frame_equal(in_runs, shuffled)


def test_a_breakdown_gives_what_each_part_gives_alone():
    trials = Population().trials(np.random.default_rng(2), runs=3)
    for part in trials.partition_by("run"):
        alone = accuracy(part).select("accuracy", "ci_low", "ci_high").to_numpy()
        together = accuracy(trials, "run").filter(run=part["run"][0])
        assert together.select("accuracy", "ci_low", "ci_high").to_numpy() == pytest.approx(alone)


def test_an_attribute_may_have_the_name_of_a_figure():
    trials = table([("a", "a", "x"), ("a", "b", "y")], "word response basis")
    assert accuracy(trials, "basis")["basis_group"].to_list() == ["x", "y"]


def test_an_attribute_named_side_is_kept_apart_from_the_sides():
    trials = table([("a", "a", "left"), ("a", "b", "right")], "word response side")
    found = accuracy(trials, "side").select("side", "side_group", "correct")
    assert found.rows() == [("humans", "left", 1), ("humans", "right", 0)]


def test_a_misspelt_column_is_named():
    with pytest.raises(LogatomeError, match='Did you mean "talker"'):
        accuracy(table([("a", "a")]), "talkr")


def test_trials_of_unknown_talkers_are_not_taken_for_many_talkers():
    trials = Population(talkers=4).trials(np.random.default_rng(4))
    partly = trials.with_columns(pl.col("talker").replace("0", None))
    limits = "ci_low", "ci_high"
    assert accuracy(partly).select(limits).equals(accuracy(trials).select(limits))
