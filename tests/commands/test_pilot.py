import numpy as np
import polars as pl
import pytest
import soundfile
from support.listening import CONDITIONS, ScriptedListener, edit, write_study
from support.simulated_benefits import TwoLadders
from support.simulated_curves import World
from support.small_study import cli
from typer.testing import CliRunner

from logatome import read_trials
from logatome.cli import app
from logatome.commands.pilot import pilot
from logatome.commands.plan import plan
from logatome.commands.run import run
from logatome.commands.serve import serving
from logatome.errors import LogatomeError
from logatome.tables.write import write_csv

STUDY = """
[corpus]
audio = "audio"
pattern = "{talker}_{word}.wav"

[conditions]
noise = [{ type = "noise", kind = "white", snr_db = [-18, -12, -6, 0, 6, 12] }]
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "audio").mkdir()
    rng = np.random.default_rng(0)
    for talker in "abcd":
        for word in "uvwxyz":
            soundfile.write(tmp_path / f"audio/{talker}_{word}.wav", rng.normal(0, 0.1, 800), 8000)
    (tmp_path / "study.toml").write_text(STUDY + "[listening]\nlisteners = 3\n", encoding="utf-8")
    return tmp_path


@pytest.fixture(scope="module")
def trials():
    return World().trials(np.random.default_rng(1))


def test_the_numbers_come_from_the_study_and_the_curves_from_its_last_run(study, trials):
    write_csv(trials.filter(kind="machine"), study / "results/trials.csv")
    result = pilot(study, listener="machine")
    (ladder,) = result.ladders
    assert (ladder.curve.listener, ladder.unit, result.talkers) == ("machine", "dB", 4)
    assert [(f.listeners, f.trials) for f in ladder.forecasts] == [(3, 8), (3, 16), (6, 8)]
    assert "`advantage`" in result.notes[-1]
    shared_out = pilot(study, listener="machine", listeners=2).ladders[0].forecasts[0]
    assert (shared_out.listeners, shared_out.trials) == (2, 12)


@pytest.fixture
def tones(tmp_path):
    """One talker whose words are tones, in a study with no machine."""
    (tmp_path / "audio").mkdir()
    time_s = np.arange(1600) / 8000
    for word, hz in zip("abcd", (500, 800, 1300, 2100), strict=True):
        tone = 0.1 * np.sin(2 * np.pi * hz * time_s) * np.hanning(len(time_s))
        soundfile.write(tmp_path / f"audio/t_{word}.wav", tone, 8000)
    text = STUDY.replace("-18, -12, -6, 0, 6, 12", "-36, -24, -18, -12, 0")
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    return tmp_path


def test_before_anyone_has_listened_the_levels_rest_on_a_prediction(tones, trials):
    result = pilot(tones)
    (ladder,) = result.ladders
    assert ladder.predicted
    assert min(ladder.advice.levels) < ladder.curve.threshold.value < max(ladder.advice.levels)
    assert "rest on a prediction" in result.notes[-1]
    assert not list((tones / "results").glob("[!.]*"))
    better = trials.filter(kind="machine").with_columns(pl.col("level") - 40)
    write_csv(better, tones / "results/trials.csv")
    assert "noise, from a prediction by predictor" in cli("pilot", tones)


def test_the_last_run_counts_only_while_the_study_makes_its_stimuli(tones, monkeypatch):
    file = tones / "study.toml"
    text = file.read_text(encoding="utf-8") + '[machines.model]\ntype = "predictor"\n'
    file.write_text(text, encoding="utf-8")
    run(tones)
    with monkeypatch.context() as patch:
        patch.delattr("logatome.commands.pilot.run_machines")
        in_white = pilot(tones).ladders[0].curve.threshold.value
    file.write_text(text.replace('"white"', '"speech-shaped"'), encoding="utf-8")
    assert pilot(tones).ladders[0].curve.threshold.value > in_white + 2
    file.write_text(text.replace("noise = ", "hiss = "), encoding="utf-8")
    assert [ladder.curve.condition for ladder in pilot(tones).ladders] == ["hiss"]


@pytest.mark.parametrize("levels", ["-21.5, -19.5, -17.5", "-12, -6, 0"])
def test_a_machines_curve_outlasts_new_levels_but_not_a_new_noise(tones, levels):
    file = tones / "study.toml"
    file.write_text(file.read_text("utf-8") + '[machines.model]\ntype = "predictor"\n', "utf-8")
    run(tones)
    file.write_text(STUDY.replace("-18, -12, -6, 0, 6, 12", levels), "utf-8")
    [ladder] = pilot(tones, listener="model").ladders
    assert ladder.curve.trials == len(read_trials(tones / "results/trials.csv"))
    edit(tones, '"white"', '"pink"')
    with pytest.raises(LogatomeError, match='"noise" has changed since the last run'):
        pilot(tones, listener="model")


def test_answers_count_before_the_study_has_been_run(tones):
    rows = [
        ("ann", f"t_{word}.wav", word if n < right else "a", "noise", level)
        for level, right in ((-24, 0), (-18, 3), (-12, 7), (0, 10))
        for word in "abcd"
        for n in range(10)
    ]
    columns = ["listener", "file", "response", "condition", "level"]
    write_csv(pl.DataFrame(rows, columns, orient="row"), tones / "answers.csv")
    with open(tones / "study.toml", "a", encoding="utf-8") as file:
        file.write('[[responses]]\nfile = "answers.csv"\n')
    (ladder,) = pilot(tones).ladders
    assert (ladder.curve.listener, ladder.predicted) == ("humans", False)
    assert ladder.curve.threshold.value == pytest.approx(-15, abs=1)


def test_people_come_first_and_a_study_needs_no_listening_section(study, trials):
    (study / "study.toml").write_text(STUDY, encoding="utf-8")
    write_csv(trials, table := study / "first-try.csv")
    result = pilot(study, results=table)
    assert result.ladders[0].curve.listener == "humans"
    assert "no [listening]" in result.notes[-1]
    assert pilot(study, results=table, listener="person2").ladders[0].curve.trials == 288


def test_the_command_prints_levels_to_paste(study, trials):
    write_csv(trials, study / "results/trials.csv")
    printed = CliRunner().invoke(app, ["pilot", str(study), "--steps", "4", "--trials", "300"])
    assert printed.exit_code == 0
    levels = pilot(study, steps=4).ladders[0].advice.levels
    assert f"{[int(level) for level in levels]} dB" in printed.output
    assert "300" in printed.output


def test_how_listeners_differ_in_a_benefit_is_measured_or_else_two_cases_are_given(study):
    world = TwoLadders(listeners=30, trials_each=240, listener_gain_sd=3)
    write_csv(both := world.trials(np.random.default_rng(0)), study / "both.csv")
    (measured,) = pilot(study, results=study / "both.csv", benefit=2).ladders[0].powers
    assert measured.gains.listener_sd == pytest.approx(3, rel=0.3)
    write_csv(both.filter(condition="noisy"), study / "one.csv")
    alike, varied = pilot(study, results=study / "one.csv", benefit=2).ladders[0].powers
    assert alike.listeners_needed < varied.listeners_needed
    printed = cli("pilot", study, "--results", study / "one.csv", "--benefit", "2")
    assert f"80 % takes {varied.listeners_needed} listeners" in printed


def test_bad_input(study, trials):
    with pytest.raises(LogatomeError, match="Run the study first"):
        pilot(study, listener="machine")
    write_csv(trials.with_columns(level=pl.lit(None, pl.Float64)), study / "flat.csv")
    with pytest.raises(LogatomeError, match="needs a ladder"):
        pilot(study, results=study / "flat.csv")
    write_csv(trials, study / "results/trials.csv")
    for options, message in (
        ({"listener": "machin"}, 'Did you mean "machine"'),
        ({"steps": 1}, "`steps` is 1"),
        ({"benefit": 0}, "size of the benefit"),
        ({"trials": 0}, "`trials` is 0"),
        ({"advantage": float("nan")}, "`advantage` is nan"),
    ):
        with pytest.raises(LogatomeError, match=message):
            pilot(study, **options)


def test_two_corpora_are_rated_on_one_scale(tmp_path, trials):
    write_csv(trials, tmp_path / "first.csv")
    write_csv(trials.with_columns(pl.col("level") + 5), tmp_path / "second.csv")
    printed = cli("rate", tmp_path / "first.csv", tmp_path / "second.csv")
    assert "The second is harder by: 5.0 (" in printed


def test_a_rating_says_which_rows_it_left_out(tmp_path, trials, caplog):
    people = trials.filter(kind="human")["listener", "word", "response", "condition", "level"]
    write_csv(people, tmp_path / "whole.csv")
    unanswered = people.head(3).with_columns(response=pl.lit(""))
    write_csv(pl.concat([people, unanswered]), tmp_path / "gaps.csv")
    cli("rate", tmp_path / "whole.csv", tmp_path / "gaps.csv")
    [note] = caplog.messages
    assert "About the second table: gaps.csv: 3 of " in note
    assert "3 had no answer" in note


def test_the_curves_can_come_from_the_pilots_of_the_listening_test(tmp_path):
    write_study(
        tmp_path, 'listeners = 1\npractice = 0\nconditions = ["noise"]', conditions=CONDITIONS
    )
    assert "No pilot" in cli("pilot", tmp_path, "--pilots", status=1)
    with serving(tmp_path, port=0) as test:
        for _ in range(2):
            ScriptedListener(test.pilot_link()).enter().answer()
    [ladder] = pilot(tmp_path, pilots=True).ladders
    assert ladder.curve.trials == 2 * len(plan(tmp_path).trials)

    edit(tmp_path, "[0, 10]", "[2.5, 12.5]")
    with serving(tmp_path, port=0) as test:
        ScriptedListener(test.pilot_link()).enter().answer()
    result = pilot(tmp_path, pilots=True)
    assert result.ladders[0].curve.trials == 3 * ladder.curve.trials / 2
    assert not any("changed" in note for note in result.notes)

    edit(tmp_path, '"white"', '"pink"')
    result = pilot(tmp_path, pilots=True)
    assert result.ladders[0].curve.trials == 3 * ladder.curve.trials / 2
    assert '"noise" has changed since the pilots heard it' in result.notes[0]
    with serving(tmp_path, port=0) as test:
        ScriptedListener(test.pilot_link()).enter().answer()
    result = pilot(tmp_path, pilots=True)
    assert result.ladders[0].curve.trials == ladder.curve.trials / 2
    assert "pilot-1, pilot-2, pilot-3" in result.notes[0]
