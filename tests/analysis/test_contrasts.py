from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.simulated_benefits import TwoLadders, TwoTracks
from support.simulated_curves import tallies

import logatome
from logatome import LogatomeError, contrasts
from logatome.trials import complete

LIMITS = "benefit", "ci_low", "ci_high"


def ladders(seed=0, **design):
    return TwoLadders(**design).trials(np.random.default_rng(seed))


def people(table):
    return table.filter(listener="humans").row(0, named=True)


def width(row):
    return row["ci_high"] - row["ci_low"]


def at_one_level(trials):
    return trials.with_columns(level=pl.lit(None, pl.Float64))


def test_the_french_listeners_gain_14_db_from_modulation(data):
    trials = logatome.read_trials(data / "french-consonants/trials.csv", level="snr_db")
    table = contrasts(trials, baseline="steady", unit="dB")
    found = people(table)
    assert (found["benefit"], found["unit"]) == (pytest.approx(14, abs=1), "dB")
    own = table.filter(pl.col("listener") != "humans")["benefit"]
    assert len(own) == 12
    paired_t = 2 * stats.t.ppf(0.975, 11) * stats.sem(own)  # which holds for these recordings only
    assert paired_t < width(found) < 1.6 * paired_t


@pytest.mark.parametrize("world", [TwoLadders(), TwoTracks()])
def test_the_other_baseline_gives_the_opposite_benefit(world):
    trials = world.trials(np.random.default_rng(0))
    there, back = (people(contrasts(trials, baseline=name)) for name in (None, "enhanced"))
    assert there["ci_low"] < 2 < there["ci_high"]
    assert [back[name] for name in LIMITS] == pytest.approx(
        [-there["benefit"], -there["ci_high"], -there["ci_low"]]
    )
    mirrored = people(contrasts(trials.with_columns(-pl.col("level"))))
    assert mirrored["benefit"] == pytest.approx(there["benefit"])


@pytest.mark.parametrize("shape", [lambda trials: trials, at_one_level])
def test_what_listeners_do_to_both_conditions_cancels(shape):
    trials = shape(ladders(listener_sd=5))
    strangers = trials.with_columns(listener=pl.col("listener") + pl.col("condition"))
    paired, unpaired = people(contrasts(trials)), people(contrasts(strangers))
    assert (paired["paired_by"], unpaired["paired_by"]) == ("listener, recording", "recording")
    assert width(paired) < width(unpaired) / 2


@pytest.mark.parametrize("shape", [lambda trials: trials, at_one_level])
@pytest.mark.parametrize("column", ["listener", "file"])
def test_a_listener_or_recording_of_one_condition_does_not_count(shape, column):
    trials = shape(ladders())
    extra = trials.filter(condition="enhanced").head(300).with_columns(response="word")
    more = pl.concat([trials, extra.with_columns(pl.lit("extra").alias(column))])
    assert people(contrasts(more))["benefit"] == pytest.approx(people(contrasts(trials))["benefit"])


def test_a_benefit_in_points_is_the_difference_in_accuracy_for_all_and_for_each():
    trials = at_one_level(ladders())
    table = contrasts(trials)
    assert table["listener"].to_list() == ["humans", *map(str, range(12))]
    for name, heard in (("humans", trials), ("3", trials.filter(listener="3"))):
        noisy, enhanced = logatome.accuracy(heard, "condition")["accuracy"]
        row = table.filter(listener=name).row(0, named=True)
        assert (row["benefit"], row["unit"]) == (pytest.approx(100 * (enhanced - noisy)), "points")
        assert row["ci_low"] < row["benefit"] < row["ci_high"] < row["benefit"] + 20


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("flat", [(1, 1, 1), (1, 1, 0.999), (0.999, 1, 1)])
def test_a_ladder_at_the_ceiling_takes_its_direction_from_the_baseline(sign, flat):
    levels = [-6 * sign, 0, 6 * sign]
    noisy, aided = (
        tallies(dict(zip(levels, accuracies, strict=True)), condition=name)
        for name, accuracies in (("noisy", (0.35, 0.55, 0.85)), ("aided", flat))
    )
    trials = pl.concat([noisy, aided])
    table = contrasts(trials)
    assert table.equals(contrasts(trials, higher_is_easier=sign > 0))
    assert people(table)["above"] > 0


def test_a_ladder_is_set_against_a_plain_condition_level_by_level():
    trials = pl.concat([tallies({None: 0.9}), tallies({-6: 0.5, 0: 0.8}, condition="noise")])
    for baseline, sign in (("clean", -1), ("noise", 1)):
        table = contrasts(trials, baseline=baseline).filter(listener="humans")
        assert table["level"].to_list() == [-6, 0]
        assert table["benefit"].to_list() == pytest.approx([40 * sign, 10 * sign])


def test_ladders_that_reach_no_threshold_are_compared_at_their_levels():
    codecs = {"old": {8: 0.85, 16: 0.95}, "new": {8: 0.9, 16: 0.96, 32: 0.99}}
    table = contrasts(pl.concat(tallies(s, condition=name) for name, s in codecs.items()))
    table = table.filter(listener="humans")
    assert table["unit"].to_list() == ["level", "points", "points"]
    assert table["benefit"].to_list() == [None, pytest.approx(5), pytest.approx(1)]


def test_what_cannot_be_compared_says_why():
    unlike = people(contrasts(ladders(), parameter={"noisy": "SNR", "enhanced": "Q"}))
    assert (unlike["benefit"], unlike["note"][:28]) == (None, "the two ladders do not vary ")
    tracks = TwoTracks().trials(np.random.default_rng(0)).filter(condition="noisy")
    beside = people(
        contrasts(
            pl.concat(
                [tracks, at_one_level(tracks).with_columns(condition=pl.lit("clean"), track=None)],
                how="vertical_relaxed",
            )
        )
    )
    assert (beside["benefit"], beside["note"][:31]) == (None, "the levels followed the answers")
    two = people(contrasts(ladders(listeners=1, same_listeners=False)))
    assert (two["ci_low"], two["p"]) == (None, None)
    assert "only one listener" in two["note"]
    assert contrasts(complete(pl.DataFrame({"word": ["a"], "response": ["b"]}))).is_empty()
    with pytest.raises(LogatomeError, match='Did you mean "noisy"'):
        contrasts(ladders(), baseline="noisey")


def with_machines(**benefits):
    world = TwoLadders(4, talker_sd=0)
    machine = replace(world, listeners=1, trials_each=1200)
    rng = np.random.default_rng(1)
    machines = [
        replace(machine, benefit=size)
        .trials(rng)
        .with_columns(listener=pl.lit(name), kind=pl.lit("machine"))
        for name, size in benefits.items()
    ]
    return pl.concat([world.trials(rng), *machines])


def test_whether_machines_agree_with_people():
    table = contrasts(with_machines(alike=4, keen=9, contrary=-4))
    assert table["agreement"].to_list()[:5] == [None, "agrees", "differs", "opposite", None]
    keen = table.row(2, named=True)
    assert keen["beyond_humans_low"] < 5 < keen["beyond_humans_high"]


def test_the_report_opens_with_the_benefit_and_writes_it_down(tmp_path):
    trials = with_machines(alike=4).filter(pl.col("talker") < "4")
    result = logatome.analyze(trials, unit="dB", baseline="enhanced", out=tmp_path)
    written = pl.read_csv(tmp_path / "contrasts.csv")
    assert written.columns[:8] == ["listener", "condition", "baseline", "unit", *LIMITS, "p"]
    assert written["benefit"].to_list() == pytest.approx(result.contrasts["benefit"].to_list())
    opening = result.report.read_text().partition('id="benefits"')[0]
    size = -people(written)["benefit"]
    assert f"“noisy” is {size:.1f}\N{NO-BREAK SPACE}dB harder than “enhanced”" in opening
    assert "That agrees with people" in opening
    assert (tmp_path / "figures/curves-by-condition.svg").is_file()
