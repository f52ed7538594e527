"""Fairness rules 2 and 4, the paired test between machines, and the sign test."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.simulated_trials import table

from logatome.analysis.accuracy import accuracy, summarise
from logatome.analysis.conditions import sign_tests
from logatome.analysis.gaps import accuracy_gap, machine_differences
from logatome.analysis.multiple import with_holm

COLUMNS = "kind file word response count"


def gap(trials):
    return accuracy_gap(trials).row(0, named=True)


def test_a_gap_credits_a_rejection_with_one_in_n_and_accuracy_does_not():
    rows = [("human", "1", "a", "*", 1, 4), ("human", "2", "c", "*", 1, 10)]
    rows += [("machine", "1", "a", "b", 1, 4), ("machine", "2", "c", "d", 1, 10)]
    trials = table(rows, COLUMNS + " alternatives")
    assert gap(trials)["gap"] == pytest.approx((1 / 4 + 1 / 10) / 2)
    assert accuracy(trials)["accuracy"].to_list() == [0, 0]


def test_a_gap_leaves_out_what_one_side_alone_heard_and_the_summary_does_not():
    rows = [("human", "both", "a", "a", 5), ("human", "people only", "a", "b", 5)]
    rows += [("machine", "both", "a", "b", 1), ("machine", "machine only", "a", "a", 1)]
    trials = table(rows, COLUMNS)
    assert (gap(trials)["stimuli"], gap(trials)["gap"]) == (1, 1)
    assert summarise(trials).select("trials", "accuracy").rows() == [(10, 0.5), (2, 0.5)]


def test_a_gap_weights_stimuli_alike_on_both_sides():
    rows = [("human", "easy", "a", "a", 30), ("human", "hard", "a", "b", 2)]
    rows += [("machine", "easy", "a", "a", 1), ("machine", "hard", "a", "b", 7)]
    assert gap(table(rows, COLUMNS))["gap"] == 0


@pytest.mark.parametrize("column", ["condition", "level", "stimulus"])
def test_another_condition_level_or_digest_is_another_stimulus(column):
    rows = [("human", "1", "a", "a", 1, 1), ("machine", "1", "a", "b", 1, 2)]
    found = gap(table(rows, f"{COLUMNS} {column}"))
    assert found["gap"] is None
    assert "no stimulus in common" in found["undefined"]


def test_errors_relative_to_peoples():
    machine = [("machine", "1", "a", "a", 6), ("machine", "1", "a", "b", 4)]
    perfect = [*machine, ("human", "1", "a", "a", 9)]
    assert gap(table([*perfect, ("human", "1", "a", "b", 1)], COLUMNS))[
        "error_ratio"
    ] == pytest.approx(4)
    assert gap(table(perfect, COLUMNS))["error_ratio"] is None


def two_machines(right_by_talker):
    rows = [
        (name, talker, f"{talker}-{take}", "a", "a" if take < right else "b")
        for talker, pair in enumerate(right_by_talker)
        for name, right in zip("xy", pair, strict=True)
        for take in range(200)
    ]
    return table(rows, "listener talker file word response", kind="machine")


def test_machines_are_compared_as_by_a_paired_t_test_over_talkers():
    right = np.array([(190, 140), (150, 170), (180, 150), (160, 175), (198, 160), (170, 172)])
    found = machine_differences(two_machines(right)).row(0, named=True)
    assert found["p"] == pytest.approx(stats.ttest_rel(*right.T).pvalue)
    assert found["ci_low"] < 0 < found["ci_high"]
    lead = right[:, 0] - right[:, 1]
    mcnemar = stats.binomtest(int(lead[lead > 0].sum()), int(np.abs(lead).sum()))
    assert mcnemar.pvalue < 1e-6


def test_machines_that_never_disagree_may_still_differ_a_little():
    found = machine_differences(two_machines([(200, 200)] * 4)).row(0, named=True)
    assert (found["difference"], found["p"]) == (0, 1)
    assert found["ci_low"] < 0 < found["ci_high"]


def test_coxs_sign_test():
    errors = [(1, 2)] * 15 + [(2, 1)] * 6 + [(1, 1)] * 5
    rows = [
        (who, band, "a", response, count)
        for who, pair in enumerate(errors)
        for band, wrong in zip(("high", "low"), pair, strict=True)
        for response, count in (("a", 50 - wrong), ("b", wrong))
    ]
    found = sign_tests(table(rows, "listener condition word response count")).row(0, named=True)
    assert (found["first_better"], found["second_better"], found["ties"]) == (15, 6, 5)
    assert (found["p_one_sided"], found["p_two_sided"]) == pytest.approx((0.0392, 0.0784), abs=5e-5)


def test_holm_steps_down_and_passes_over_missing_tests():
    adjusted = with_holm(pl.DataFrame({"p": [0.04, None, 0.01, 0.03, 0.005]}))["p_holm"]
    assert adjusted.to_list() == pytest.approx([0.06, None, 0.03, 0.06, 0.02])


def test_gaps_come_in_the_machines_order_and_not_in_peoples_shuffled_one():
    rows = [("human", word, word, word, 1) for word in "cab"]
    rows += [("machine", word, word, "a", 1) for word in "abc"]
    found = accuracy_gap(table(rows, COLUMNS), "word")
    assert found.select("word", "gap").rows() == [("a", 0), ("b", 1), ("c", 1)]
