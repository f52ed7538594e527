"""Adaptive tests from the study file to the results, through the real server."""

import shutil
import zipfile

import polars as pl
import pytest
from support.listening import (
    CONDITIONS,
    ScriptedListener,
    check_tracks,
    edit,
    listen,
    write_study,
)

import logatome
from logatome.commands.serve import serving
from logatome.errors import LogatomeError
from logatome.study.study import open_study

ADAPTIVE = 'listeners = 2\nprocedure = "adaptive"\ntrack_trials = 8\npractice = 1\n'


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study", ADAPTIVE, conditions=CONDITIONS)


def take(folder, name="L01", trials=10**9, **manner):
    with serving(folder, port=0) as test:
        return listen(ScriptedListener(test.links()[name]).enter(), trials, **manner)


def stimulus_files(folder):
    return {path.name for path in (folder / "listening-stimuli").iterdir()}


@pytest.mark.long
def test_machines_hear_the_samples_that_tracks_played_and_tracks_give_thresholds(study):
    edit(study, "[listening]", '[machines.lda]\ntype = "discriminant"\ndraws = 1\n[listening]')
    edit(study, "practice = 1", "practice = 1\ntracks = 2")
    sounds = take(study)[2:]
    result = logatome.run(study, jobs=1)
    mine, machine = (result.trials.filter(kind=kind) for kind in ("human", "machine"))
    with open_study(study) as opened:
        for sound, key in zip(sounds, mine["file", "condition", "level"].rows(), strict=True):
            heard = opened.stimulus(logatome.trials.StimulusKey(*key)).pcm
            assert (32768 * sound.ravel() == heard).all()
    assert len(mine.join(machine, on=["file", "level", "stimulus"], nulls_equal=True)) == 32
    assert dict(mine["track"].value_counts().rows()) == {"1": 8, "2": 8, None: 16}
    assert check_tracks(study) == 2
    assert logatome.tracked_conditions(result.trials) == {"noise"}
    assert "L01" in pl.read_csv(study / "results/thresholds.csv")["listener"]
    assert "Kaernbach" in result.report.read_text("utf-8")

    logatome.export(study, archive := study.parent / "export.zip", audio=True, jobs=1)
    with zipfile.ZipFile(archive) as packed:
        assert pl.read_csv(packed.read("trials.csv"))["track"].count() == 16
        assert {f"stimuli/{digest}.wav" for digest in mine["stimulus"]} <= set(packed.namelist())


def test_only_the_next_sound_tells_right_from_wrong(study):
    edit(study, "practice = 1", 'practice = 0\nconditions = ["noise"]')
    told = []
    for right in (0, 1):
        with serving(shutil.copytree(study, study.parent / str(right)), port=0) as test:
            listener = ScriptedListener(test.links()["L01"]).enter()
            listener.start()
            assert listener.request("trial/1/2").status_code == 404
            listener.received.clear()
            sounds = listen(listener, 7, right=right)
        replies = [
            (
                reply.url.path.split("/")[3:],
                {name: value for name, value in reply.headers.items() if name != "date"},
                reply.json() if reply.request.method == "POST" else reply.content[:44],
            )
            for reply in listener.received
        ]
        told.append((replies, sounds[-1].std()))
    assert told[0][0] == told[1][0]
    assert told[0][1] > 2 * told[1][1]  # the speech has sunk into the noise


def test_a_track_goes_on_after_a_restart_and_from_a_backup_and_listeners_can_be_added(study):
    take(study, trials=9)
    logatome.backup(study, archive := study.parent / "backup.zip")
    shutil.unpack_archive(archive, restored := study.parent / "restored")
    edit(restored, "listeners = 2", "listeners = 3")
    edit(restored, "[listening]", "[analysis]\ncriterion = 90\n[listening]")
    take(restored)
    take(restored, "L03")
    assert check_tracks(restored) == 2
    with open_study(restored) as opened:
        assert opened.frozen_plan.staircases["noise"].criterion is None
        heard = opened.frozen_plan.rows
    planned = logatome.plan(restored).trials.filter(pl.col("listener") != "L02")
    same = ["listener", "trial", "file", "condition"]
    assert planned[same].equals(heard[same])
    assert planned["level"].count() == 2  # that of each track's first trial


def test_tracks_aim_at_the_criterion_that_the_study_has_at_the_first_answer(study):
    with serving(study, port=0):
        pass
    edit(study, "[listening]", "[analysis]\ncriterion = 20\n[listening]")
    with pytest.raises(LogatomeError, match=r"guessing alone gives 25\.0 %"):
        take(study)
    edit(study, "criterion = 20", "criterion = 80")
    take(study, trials=1)
    with open_study(study) as opened:
        assert opened.frozen_plan.staircases["noise"].criterion == 0.8


def test_serving_begins_with_only_the_first_stimulus_of_each_track(tmp_path):
    settings = 'listeners = 3\nprocedure = "adaptive"\npractice = 0\nconditions = ["noise"]'
    with serving(write_study(tmp_path, settings, conditions=CONDITIONS), port=0):
        assert 1 <= len(stimulus_files(tmp_path)) <= 3


def test_a_withdrawal_leaves_no_stimulus_that_tells_of_the_listeners_track(study):
    take(study, "L02", right=0.5)
    before = stimulus_files(study)
    with serving(study, port=0) as test:
        listener = ScriptedListener(test.links()["L01"]).enter()
        listen(listener, 15, right=1)
        assert stimulus_files(study) > before
        listener.act("withdraw")
    assert stimulus_files(study) == before
    assert check_tracks(study) == 1


def test_a_withdrawal_keeps_the_stimulus_that_another_is_hearing(study):
    with serving(study, port=0) as test:
        staying, leaving = (ScriptedListener(test.links()[name]).enter() for name in ("L01", "L02"))
        listen(staying, 9, right=1)
        staying.sound("trial/1/{trial}".format(**staying.state))
        heard = stimulus_files(study)
        leaving.act("withdraw")
        assert stimulus_files(study) == heard


def test_no_stimulus_is_made_from_what_has_changed(study):
    edit(study, "practice = 1", 'practice = 0\nconditions = ["noise"]')
    take(study, trials=1, right=1)
    edit(study, "track_trials = 8", "track_trials = 9")
    with pytest.raises(LogatomeError, match=r"listening\.track_trials was 8"):
        take(study)
    edit(study, "track_trials = 9", "track_trials = 8")
    for path in (study / "audio").glob("*.wav"):
        path.write_bytes(path.read_bytes()[:-2] + b"\1\1")
    with pytest.raises(LogatomeError, match="gone or have changed"):
        take(study)
    assert len(logatome.run(study).trials) == 1


def test_a_recording_that_changes_under_the_server_is_not_played(study, monkeypatch):
    monkeypatch.setattr("logatome.corpus.survey._KEPT_BYTES", 0)
    edit(study, "practice = 1", 'practice = 0\nconditions = ["noise"]')
    with serving(study, port=0) as test:
        listener = ScriptedListener(test.links()["L01"]).enter()
        listen(listener, 1, right=1)
        originals = {path: path.read_bytes() for path in (study / "audio").glob("*.wav")}
        for path, wav in originals.items():
            path.write_bytes(wav[:-2] + b"\1\1")
        assert listener.request("trial/1/2").status_code == 503
        for path, wav in originals.items():
            path.write_bytes(wav)
        listen(listener)
    assert check_tracks(study) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("listeners = 1\ntracks = 2", '`tracks` needs `procedure = "adaptive"`'),
        ("listeners = 1\nshow_thresholds = true", "`show_thresholds` needs"),
        (f"{ADAPTIVE}recordings = 4", "`recordings` is not for adaptive tests"),
    ],
)
def test_settings_of_the_other_procedure_are_refused(tmp_path, settings, message):
    with pytest.raises(LogatomeError, match=message):
        logatome.plan(write_study(tmp_path, settings, conditions=CONDITIONS))
