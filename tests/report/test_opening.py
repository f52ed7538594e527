"""The opening of a study with a ladder, and what the report does with tracks and predictions."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support.report_page import Page
from support.simulated_curves import tallies
from support.simulated_study import simulate, tone
from support.tracks_and_machines import LADDER, WORDS, on_ladder, on_tracks

from logatome import ladder_gaps, simulated_trials
from logatome.report.context import ConditionInfo, Context, MachineInfo
from logatome.report.page import write_report
from logatome.trials import WRONG, complete


def only_the_ladder(file, condition, level):
    assert level in LADDER
    return tone(file, condition, level)


CONTEXT = Context(
    "Simulated tracks",
    conditions={"noise": ConditionInfo("in noise", "SNR", "dB", True, levels=LADDER)},
    machines={"model": MachineInfo("a simulation"), "hmm": MachineInfo("a simulation")},
    stimulus=only_the_ladder,
    pooled="Simulated listeners",
)


def report(parts, folder, context=CONTEXT):
    write_report(complete(pl.concat(parts, how="diagonal_relaxed")), context, folder)
    return Page(folder)


def number(pattern, page):
    return float(
        re.search(pattern.replace("#", r"(−?[\d.]+)"), page["answer"])[1].replace("−", "-")
    )


@pytest.fixture(scope="module")
def parts():
    rng = np.random.default_rng(0)
    return {
        "people": on_tracks(np.linspace(-14, -6, 12), rng),
        "model": on_ladder("model", -9, rng, prediction=True),
        "hmm": on_ladder("hmm", -4, rng),
    }


@pytest.fixture(scope="module")
def page(parts, tmp_path_factory):
    return report(parts.values(), tmp_path_factory.mktemp("tracks"))


def test_it_opens_with_the_simulated_gap_threshold_and_error(page):
    assert page["answer"].startswith("The answer The recogniser “hmm” needs")
    assert number("listeners is # dB SNR", page) == pytest.approx(-10, abs=0.7)
    assert number("“hmm” needs # dB more signal", page) == pytest.approx(6, abs=0.8)
    assert number("# dB too pessimistic", page) == pytest.approx(1, abs=0.8)
    assert "right on" not in page["answer"]
    shown = number("predicted threshold is # dB", page) - number("listeners is # dB", page)
    assert number("# dB too pessimistic", page) == pytest.approx(shown, abs=0.11)
    marked = number("“hmm” needs # dB", page)
    assert f"gap {marked}" in page["answer"]  # in the figure


def test_the_file_of_thresholds_has_everyone_and_agrees_with_the_opening(page):
    thresholds = dict(page.numbers("thresholds")["listener", "threshold"].rows())
    assert len(thresholds) == 12 + 3
    assert number("listeners is # dB SNR", page) == round(thresholds["humans"], 1)
    assert page.numbers("tables/thresholds-by-listener").height == 12


def test_accuracy_on_tracks_is_shown_nowhere(page):
    for path in page.folder.glob("tables/*.csv"):
        table = pl.read_csv(path, infer_schema_length=None)
        if "accuracy" in table.columns:
            assert set(table["side"]) <= {"model", "hmm"}, path.name
    marks = page.numbers("figures/curves-noise").filter(side="humans", part="observed")
    assert len(marks) <= 12
    assert marks["trials"].sum() == 12 * 100
    assert "does not fall" not in page["curves"]


def test_confusions_on_tracks_compare_each_side_near_its_own_threshold(page):
    cells = page.numbers("figures/confusions-near-the-threshold")
    for side in ("humans", "hmm"):
        own = cells.filter(side=side)
        right = own.filter(pl.col("spoken") == pl.col("response"))["count"].sum()
        assert 0.4 < right / own["count"].sum() < 0.7
    for section in ("confusions", "information"):
        assert re.search(r"The trials are at \S+ to \S+ dB for simulated listeners", page[section])


def test_a_predictor_is_never_a_recogniser(page):
    assert page.numbers("tables/ladder-gaps")["first", "second"].rows() == [("humans", "hmm")]
    assert not (page.folder / "tables/machine-differences.csv").exists()
    assert "gap" not in page["prediction"]
    assert "The predictor “model” used" in page["methods"]
    assert page.numbers("figures/prediction-by-word-model-noise").height == len(WORDS)


def test_without_people_it_opens_with_the_prediction_and_measures_no_gap(parts, tmp_path):
    page = report([parts["model"]], tmp_path / "alone")
    assert number("^The answer The predicted threshold is # dB", page) == pytest.approx(-9, abs=0.5)
    assert "gap" not in page["answer"]
    both = report([parts["model"], parts["hmm"]], tmp_path / "both")
    assert both["answer"].startswith("The answer The predicted threshold is")
    assert number("“hmm” is # dB", both) == pytest.approx(-4, abs=0.5)
    assert "needs" not in both["answer"]
    assert not (both.folder / "tables/ladder-gaps.csv").exists()


def test_a_prediction_off_a_ladder_has_an_error_and_no_rank(tmp_path):
    trials, context = simulate(ladders=0, frames=1)
    trials = trials.with_columns(prediction=pl.col("listener") == "machine 1")
    page = report([trials], tmp_path, context)
    assert re.search(r"The predicted accuracy is [\d.]+ %.*points too", page["answer"])
    assert set(page.numbers("tables/gap")["machine"]) == {"machine 2"}
    assert set(page.numbers("tables/error-consistency")["machine"]) == {"machine 2", "humans"}


def test_only_the_first_draw_at_a_level_of_the_study_is_played(parts, page):
    lines = [line for cell in page.carried("trial-lists").values() for line in cell]
    others = [line for line in lines if "other draws" in line[1]]
    assert others
    assert all(sound is None for sound, *_ in others)
    assert any(sound is not None for sound, *_ in lines)
    assert page.numbers("tables/accuracy").filter(side="hmm")["trials"].sum() == len(parts["hmm"])


def test_the_criterion_moves_every_threshold(parts, page, tmp_path):
    higher = report(parts.values(), tmp_path, replace(CONTEXT, criterion=0.75))
    assert "accuracy is 75.0 %; lower is better" in higher["answer"]
    for pattern in ("listeners is # dB", "predicted threshold is # dB"):
        assert number(pattern, higher) > number(pattern, page) + 1.5
    assert set(higher.numbers("thresholds")["criterion"]) == {0.75}


def test_groups_that_were_asked_for_are_compared(tmp_path):
    tracks = on_tracks([-10] * 6 + [-4] * 6, np.random.default_rng(1))
    group = pl.when(pl.col("listener") < "S06").then(pl.lit("young")).otherwise(pl.lit("old"))
    context = replace(CONTEXT, compare=["age"])
    page = report([tracks.with_columns(age=group)], tmp_path, context)
    assert number("“old” needs # dB more signal than “young”", page) == pytest.approx(6, abs=1)


def test_a_group_of_a_few_trials_is_left_to_the_tables(tmp_path):
    trials = simulated_trials().filter(kind="human", condition="noise")
    row = pl.int_range(pl.len())
    age = pl.when(row % 101 == 100).then(pl.lit("old")).when(row % 2 == 0).then(pl.lit("young"))
    trials = trials.with_columns(age=age.otherwise(pl.lit("middle")))
    assert 2 < len(trials.filter(age="old")) < 10
    page = report([trials], tmp_path, Context("Ages", compare=["age"]))
    assert "“middle”" in page["answer"]
    assert "“old”" not in page["answer"]
    assert "old" in page.numbers("tables/cost-by-age")["value"]


def test_right_and_wrong_alone_give_thresholds_and_no_confusions(parts, page, tmp_path):
    response = pl.when(pl.col("word") == pl.col("response")).then("word").otherwise(pl.lit(WRONG))
    without_responses = parts["people"].with_columns(response=response, alternatives=len(WORDS))
    short = report([without_responses], tmp_path)
    assert number("listeners is # dB", short) == number("listeners is # dB", page)
    assert "confusions" not in short
    assert "information" not in short


def test_many_levels_that_are_no_track_get_curves_and_no_row_each(tmp_path):
    rng = np.random.default_rng(2)
    levels = rng.uniform(-20, 0, 150).tolist()
    page = report([on_ladder("hmm", -10, rng, levels=levels, draws=1)], tmp_path)
    assert number("“hmm” is # dB", page) == pytest.approx(-10, abs=1)
    assert "accuracy" not in page
    assert "track" not in page["curves"] + page["methods"]


def test_a_fourth_ladder_is_not_left_out_in_silence(tmp_path):
    trials, context = simulate(frames=1, ladders=4, others=0, machines=0, talkers=2, styles=1)
    page = report([trials], tmp_path, context)
    assert page["answer"].startswith("The answer The threshold of all simulated listeners together")
    assert "over 4 conditions" in page["answer"]


def test_people_who_heard_one_level_are_compared_there(tmp_path):
    trials, context = simulate(frames=1, others=0, machines=1, talkers=2, styles=1)
    page = report(
        [trials.filter(pl.col("level").eq(-5) | pl.col("kind").ne("human"))], tmp_path, context
    )
    assert page["answer"].startswith("The answer In “noise 1” at −5 dB, the recogniser")


def test_machines_that_cannot_bear_a_comparison_are_named(tmp_path):
    trials, context = simulate(ladders=0, people=0, machines=3, frames=1)
    machines = {**context.machines, "machine 3": MachineInfo("a simulation", few_talkers=3)}
    guesses = (pl.col("listener") == "machine 2") & (pl.col("style") == "fast")
    trials = trials.with_columns(
        response=pl.when(pl.col("listener") == "machine 1")
        .then("word")
        .when(guesses)
        .then(pl.first("word"))
        .otherwise("response"),
        response_target=None,
    )
    said = report([trials], tmp_path, replace(context, machines=machines))["answer"]
    assert "“machine 3” learnt from only 3 talkers" in said
    assert re.search(
        r"Too poor on clean speech to rank conditions: machine 2 \(\S+ % right\)\.", said
    )
    assert "At the ceiling: machine 1 in “clean”, “band 1”." in said


def test_one_of_many_gaps_that_leaves_out_zero_by_chance_is_no_finding(tmp_path):
    rng, names = np.random.default_rng(9), [f"noise {n}" for n in range(6)]
    equal = [
        on_ladder(machine, -6, rng).with_columns(condition=pl.lit(name))
        for name in names
        for machine in ("model", "hmm")
    ]
    gaps = [gap.at_threshold for gap in ladder_gaps(pl.concat(equal))]
    assert any(gap.ci_low > 0 or gap.ci_high < 0 for gap in gaps)
    context = replace(CONTEXT, conditions=dict.fromkeys(names, CONTEXT.conditions["noise"]))
    answer = report(equal, tmp_path, context)["answer"]
    assert "In none of 6 conditions" in answer
    assert "among so many comparisons could be chance" in answer


GOOD, LATE = (0.15, 0.5, 0.85, 0.95), (0.1, 0.2, 0.45, 0.7)
POOR, NEARLY = (0.1, 0.1, 0.15, 0.2), (0.15, 0.3, 0.45, 0.5)


@pytest.mark.parametrize(
    ("ladders", "said"),
    [
        ({"a": GOOD, "b": POOR}, r"“b” is at least 9\.\d dB harder than “a” .* levels in “b”\)"),
        ({"a": POOR, "b": GOOD}, r"“b” is at least 9\.\d dB easier than “a” .* levels in “a”\)"),
        ({"a": LATE, "b": NEARLY}, r"not shown to differ .* harder, or at most 6\.\d dB easier"),
        ({"a": POOR} | dict.fromkeys("bcde", GOOD), r"4 of 4 conditions are easier .* at least 9"),
        ({"a": GOOD} | dict.fromkeys("bcde", POOR), r"4 of 4 conditions are harder .* at least 9"),
    ],
)
def test_a_bound_shows_a_difference_if_it_leaves_out_zero(ladders, said, tmp_path):
    levels = -12, -6, 0, 6
    parts = [
        tallies(dict(zip(levels, accuracies, strict=True)), trials=40, condition=name)
        for name, accuracies in ladders.items()
    ]
    info = ConditionInfo("in noise", "SNR", "dB", True, levels=levels)
    page = report(parts, tmp_path, Context("Bounds", conditions=dict.fromkeys(ladders, info)))
    assert re.search(said, " ".join(page["answer"].split()))
