"""What an interval is about, and whether it holds where a clustered variance alone does not."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.simulated_trials import table
from validity.rates import DESIGNS, Crossed

import logatome
from logatome.analysis.conditions import accuracy_difference
from logatome.analysis.gaps import outstanding_gaps
from logatome.analysis.rates import Difference, Rate
from logatome.analysis.sampling import Sample
from logatome.analysis.variance import Adding, Z


def one_study(**settings):
    study, rng = Crossed(**settings), np.random.default_rng(0)
    return study.without_second_machine(study.table(rng, study.chances(rng, 1)[0]))


def width(results, row=0):
    return (results["ci_high"] - results["ci_low"])[row]


@pytest.mark.parametrize(
    "name",
    [
        "equal at 99 % on 60 recordings",
        "equal at chance on 32 recordings",
        "2 listeners",
        "20 draws at 96 %, mostly alike",
        "gaps by word, 10 recordings each",
        "recordings vary with the condition",
    ],
)
def test_the_worst_designs_hold(name):
    """With 60 studies the limits are loose. `python -m validity` in benchmarks has the full set."""
    outcomes = next(design for design in DESIGNS if design.name == name).run(60)
    assert [name for name, outcome in outcomes.items() if not outcome.holds(slack=0.04)] == []


@pytest.mark.parametrize(
    ("cells", "limits"), [((36, 12, 2, 0), (0.0569, 0.3404)), ((20, 12, 2, 16), (0.0562, 0.3292))]
)
def test_newcombes_published_intervals_for_paired_rates(cells, limits):
    first, second = np.repeat([[1.0, 1, 0, 0], [1, 0, 1, 0]], cells, axis=1)
    sample = Sample(table([("a", "a")] * 50))
    found = Difference(Rate.of(sample, first), Rate.of(sample, second))
    down, up = found.score_margins(Z)
    assert (*(found.value - down), *(found.value + up)) == pytest.approx(limits, abs=1e-4)


def test_a_machine_without_errors_is_not_surely_better_than_people_with_a_few():
    people = [("human", f, f, "a", "b" if f < 11 else "a", 1) for f in range(139)]
    people += [("human", f, f, "a", "a", 19) for f in range(139)]
    machine = [("machine", f, f, "a", "a", 1) for f in range(139)]
    gap = logatome.accuracy_gap(table(people + machine, "kind file talker word response count"))
    assert gap["p"].item() > 0.3
    assert gap["ci_high"].item() == pytest.approx(3.84 / 143 - 11 / 2780, abs=1e-3)


def test_no_confusion_differs_where_the_machine_merely_never_made_it():
    for seed in range(3):
        study, rng = Crossed(people=0.6, words=4), np.random.default_rng(seed)
        trials = study.without_second_machine(study.table(rng, study.chances(rng, 1)[0]))
        found = logatome.compare_confusions(trials, study.first_machine).differences
        assert found["p_adjusted"].min() > 0.05


def test_only_a_gap_that_differs_from_the_others_stands_out():
    trials = one_study(people=0.9, machine=0.6, word_range=0, takes=4, listeners=6)
    assert outstanding_gaps(trials, "word", comparisons=12).is_empty()
    deaf = (pl.col("kind") == "machine") & (pl.col("word") == "3")
    trials = trials.with_columns(response=pl.when(deaf).then(pl.lit("4")).otherwise("response"))
    assert outstanding_gaps(trials, "word", comparisons=12)["word"].to_list() == ["3"]


def test_two_talkers_are_the_test():
    rows = [(t, f"{t}{w}", w, w if w >= 2 + 6 * t else -1) for t in (0, 1) for w in range(300)]
    found = logatome.accuracy(table(rows, "talker file word response")).row(0, named=True)
    assert (found["correct"], found["basis"]) == (590, "recordings, for these 2 talkers")
    wilson = stats.binomtest(590, 600).proportion_ci(method="wilson")
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(tuple(wilson), abs=1e-3)


def test_differences_between_words_are_error_only_if_the_words_are_a_sample():
    trials = one_study(talkers=1, takes=6, word_range=3.0, recording_sd=0.3, listener_sd=0.1)
    fixed = logatome.accuracy(trials)
    assert fixed["basis"][0] == "listeners and recordings"
    assert width(fixed) < 0.06

    sampled = logatome.analyze(trials, words_sampled=True).accuracy
    by_word = logatome.accuracy(trials.filter(kind="human"), "word")["accuracy"]
    assert width(sampled) == pytest.approx(2 * stats.t.ppf(0.975, 11) * stats.sem(by_word), rel=0.1)


def test_the_declared_spread_of_tallied_listeners_is_used_and_named():
    trials = one_study(tally_sd=0.4)
    declared = logatome.analyze(trials, tally_listener_sd=1.2).trials
    usual, wider = logatome.accuracy(trials), logatome.accuracy(declared)
    assert width(wider) > 1.15 * width(usual)
    assert wider["basis"][0] == "unnamed listeners (assumed SD 1.2) and talkers"
    with pytest.raises(logatome.LogatomeError, match="from 0 up"):
        logatome.analyze(trials, tally_listener_sd=-1)


@pytest.mark.parametrize("settings", [{"talkers": 2}, {"talkers": 4}, {"without": ("file",)}])
@pytest.mark.parametrize("people", [0.8, 0.9999])
def test_equal_draws_of_the_noise_add_nothing(settings, people):
    once, often = (
        logatome.accuracy(one_study(listeners=2, people=people, copies=n, **settings))
        for n in (1, 9)
    )
    assert width(often, 1) == pytest.approx(width(once, 1), rel=0.05)


def test_draws_with_a_few_errors_are_no_surer_than_draws_with_none():
    rows = [
        (f, "a", "b" if f < 3 and draw == 1 else "a", draw)
        for f in range(40)
        for draw in range(1, 21)
    ]
    trials = table(rows, "file word response draw").with_columns(kind=pl.lit("machine"))
    few, none = (logatome.accuracy(t) for t in (trials, trials.with_columns(response="word")))
    assert few["ci_low"].item() < stats.binomtest(40, 40).proportion_ci(method="wilson").low
    assert few["ci_low"].item() == pytest.approx(none["ci_low"].item(), abs=0.01)


def test_the_variance_is_unbiased_where_one_listener_gives_most_answers():
    counts = np.array([700, 100, 100, 50, 50])
    rows = [(who, "a", "a", int(count)) for who, count in enumerate(counts)]
    sample = Sample(table(rows, "listener word response count"))
    # Summed over an effect of 1 for each listener in turn, it is the expectation for an SD of 1.
    found = sum(sample.spread(sample.mean(effect)[1]).variance[0] for effect in np.eye(5))
    assert found == pytest.approx(((counts / 1000) ** 2).sum())


def test_conditions_heard_by_different_listeners_get_a_two_sample_t_test():
    right = np.array([[60, 75, 90, 81, 66], [40, 58, 49, 72, 55]])
    first, second = (
        table(
            [
                (f"{group} {who}", "a", response, count)
                for who, n in enumerate(right[group])
                for response, count in (("a", int(n)), ("b", int(100 - n)))
            ],
            "listener word response count",
        )
        for group in (0, 1)
    )
    found = accuracy_difference(first, second)
    assert found["p"].item() == pytest.approx(stats.ttest_ind(*right).pvalue)
    lone = accuracy_difference(first.filter(listener="0 0"), second)
    assert lone["p"].item() is None
    assert "single listener" in lone["undefined"].item()


def test_many_figures_at_once_get_what_each_gets_alone():
    sample = Sample(one_study(talkers=2, takes=2, tally_sd=0.4), ["kind"])
    scores = np.random.default_rng(1).random((2, len(sample.rows)))
    influences = np.column_stack([sample.mean(score)[1] for score in scores])
    alone = np.column_stack([sample.spread(influence).margin for influence in influences.T])
    assert sample.spread(influences).margin == pytest.approx(alone)


@pytest.mark.parametrize("together", [(), ("file",)])
def test_a_mix_of_figures_has_the_variance_of_its_own_influences(together):
    trials = logatome.simulated_trials().filter(kind="human")
    for rows in (trials, trials.with_columns(listener=pl.lit(None, pl.String))):
        sample, rng = Sample(rows, ["condition"], together=together), np.random.default_rng(0)
        influence, mix = rng.normal(size=(len(rows), 3)), rng.normal(size=(3, 5))
        found, expected = sample.spread(influence, mix), sample.spread(influence @ mix)
        for name in ("variance", "df", "independent"):
            assert getattr(found, name) == pytest.approx(getattr(expected, name))


def test_rounding_in_a_rate_that_does_not_vary_is_no_correlation():
    sample = Sample(logatome.simulated_trials().filter(listener="machine-a", condition="clean"))
    varying = Rate.of(sample, np.arange(len(sample.count)) % 3 / 2)
    exact, rounded = (
        Difference(varying, Rate(sample, np.array([0.3]), varying.influence * error, sample.trials))
        for error in (0, -1e-16)
    )
    assert np.ravel(rounded.interval()) == pytest.approx(np.ravel(exact.interval()))


@pytest.mark.parametrize("run", [1, 100])
def test_long_runs_of_a_code_add_up_as_single_rows_do(run):
    rng = np.random.default_rng(0)
    codes = rng.integers(7, size=30_000 // run).repeat(run)
    weights, amounts = rng.random((2, len(codes)))
    expected = np.bincount(codes, weights * amounts, 9)
    assert Adding(codes, weights, 9) @ amounts == pytest.approx(expected)
