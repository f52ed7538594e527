import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import ttest_ind
from support.published_trials import consonants_in_noise
from support.simulated_confusions import World
from support.simulated_trials import Population

from logatome.analysis.mixed_model import attribute_effect, mixed_model
from logatome.errors import LogatomeError
from logatome.trials import complete


def test_lme4s_estimates(data):
    trials = consonants_in_noise(data)
    model = mixed_model(
        trials.drop_nulls("level"), sources=("listener", "talker", "word"), slopes=("level",)
    )
    assert model.coefficients["estimate"].to_list() == pytest.approx([0.9610, 0.17973], rel=0.001)
    assert model.coefficients["se"].to_list() == pytest.approx([0.2320, 0.00147], rel=0.01)
    assert model.variances["sd"].to_list() == pytest.approx([0.2680, 0.2689, 0.8652], rel=0.002)
    assert model.log_likelihood == pytest.approx(-24110.72, abs=0.05)
    with pytest.raises(LogatomeError, match="in quiet"):
        mixed_model(trials, slopes=("level",))


def answered(rng, log_odds, **columns):
    right = rng.random(len(log_odds)) < expit(log_odds)
    rows = pl.DataFrame(columns)
    return complete(
        rows.with_columns(response=pl.when(pl.Series(right)).then("word").otherwise(-1))
    )


def test_practice_is_found_in_the_order_and_nothing_in_the_talkers():
    rng = np.random.default_rng(0)
    listener, session, trial = (index.ravel() for index in np.indices((12, 2, 500)))
    progress = (session * 500 + trial) / 1000
    talker, word = rng.integers(8, size=(2, len(trial)))
    columns = {"listener": listener, "session": session + 1, "trial": trial + 1}
    trials = answered(rng, 2 * progress, talker=talker, word=word, **columns)
    found = {row["source"]: row for row in mixed_model(trials).variances.iter_rows(named=True)}
    assert found["order"]["sd"] == pytest.approx(2 * progress.std(), rel=0.15)
    assert found["talker"]["sd"] < 0.1
    assert found["condition"]["undefined"] == "there is only one condition"


def test_intervals_of_the_spreads_hold_the_truth():
    rng, held = np.random.default_rng(1), []
    listener, talker, word = (index.ravel() for index in np.indices((6, 10, 30)))
    for _ in range(60):
        log_odds = 1 + rng.normal(0, 0.5, 6)[listener] + rng.normal(0, 0.3, 10)[talker]
        trials = answered(rng, log_odds, listener=listener, talker=talker, word=word)
        found, truth = mixed_model(trials).variances.head(2), pl.Series([0.5, 0.3])
        held += list((found["ci_low"] <= truth) & (truth <= found["ci_high"]))
    assert np.mean(held) > 0.9


def test_differences_between_recordings_are_not_put_down_to_talkers_or_words():
    studies = World(listener_sd=0.0, talker_sd=0.0).studies(np.random.default_rng(0), 20)
    found = pl.concat(mixed_model(run.filter(kind="human")).variances for run in studies)
    assert (found.filter(pl.col("source").is_in(["talker", "word"]))["ci_low"] > 0).sum() <= 3


def test_listeners_with_one_answer_hardly_narrow_the_interval_of_the_spread():
    rng = np.random.default_rng(6)
    listener = np.repeat(np.arange(23), [400] * 3 + [1] * 20)
    trials = answered(rng, 0.3 * (listener == 0), listener=listener, word=np.zeros_like(listener))
    three, everyone = (
        mixed_model(rows, sources=["listener"]).variances["ci_high"].item()
        for rows in (trials.head(1200), trials)
    )
    assert everyone > three / 3


def test_groups_of_unequal_size_get_welchs_test():
    log_odds = np.array([-0.2, 0.6, 1.2, 2.4, *np.linspace(-0.4, 0.4, 16)])
    right = np.rint(10_000 * expit(log_odds)).astype(int)
    rows = {"listener": [*range(20)] * 2, "response": ["a"] * 20 + ["b"] * 20, "word": "a"}
    trials = pl.DataFrame(rows | {"count": np.append(right, 10_000 - right)})
    effect = attribute_effect(trials.with_columns(group=pl.col("listener") < 4), "group")
    welch = ttest_ind(log_odds[:4], log_odds[4:], equal_var=False)
    assert effect.p == pytest.approx(welch.pvalue, rel=0.02)


def test_groups_of_unnamed_listeners_are_not_compared():
    trials = World(6).trials(np.random.default_rng(7)).filter(kind="human")
    trials = trials.with_columns(native=pl.col("listener") < "3", early=pl.col("talker") < "5")
    tallies = trials.with_columns(listener=pl.lit(None, pl.String))
    assert "listeners' names" in attribute_effect(tallies, "native").reason
    assert attribute_effect(trials, "native").p > 0
    assert attribute_effect(tallies, "early").p > 0


def styled(rng, style_effect):
    talker, style, word, _ = (index.ravel() for index in np.indices((12, 2, 10, 10)))
    log_odds = 1 + rng.normal(0, 0.8, 12)[talker] + rng.normal(0, 0.4, (12, 2))[talker, style]
    columns = {"talker": talker, "style": style, "dialect": talker % 3, "word": word}
    return answered(rng, log_odds + style_effect * style, **columns)


@pytest.mark.parametrize("attribute", ["style", "dialect"])
def test_differences_between_talkers_are_not_taken_for_an_effect(attribute):
    rng = np.random.default_rng(2)
    p = np.array([attribute_effect(styled(rng, 0), attribute).p for _ in range(80)])
    assert np.mean(p < 0.05) <= 0.1
    assert 0.35 < p.mean() < 0.65


def test_an_effect_of_style_is_found():
    effect = attribute_effect(styled(np.random.default_rng(3), -1), "style")
    contrast = effect.contrasts.row(0, named=True)
    assert effect.p < 0.01
    assert contrast["ci_low"] < np.exp(-1) < contrast["ci_high"] < 1


def test_what_cannot_be_modelled_says_why():
    trials = Population(talkers=2).trials(np.random.default_rng(4)).filter(kind="human")
    assert "errors" in mixed_model(trials.with_columns(response="word")).reason
    assert "only one talker" in attribute_effect(trials.with_columns(sex="talker"), "sex").reason


@pytest.mark.parametrize("talker", ["only", None])
def test_differences_between_recordings_are_not_taken_for_an_effect(talker):
    rng = np.random.default_rng(5)
    listener, file = (index.ravel() for index in np.indices((12, 80)))
    columns = {"listener": listener, "file": file, "word": file % 10, "style": file // 40}
    studies = (answered(rng, 1 + rng.normal(0, 1.2, 80)[file], **columns) for _ in range(25))
    named = (trials.with_columns(talker=pl.lit(talker, pl.String)) for trials in studies)
    assert sum(attribute_effect(trials, "style").p < 0.05 for trials in named) <= 3
