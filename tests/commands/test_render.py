import errno
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
import soundfile
from support.small_study import HMM, NOISE, cli, edit_study, make_study, say, snapshot, write_wav

import logatome
from logatome.audio.files import samples_to_pcm
from logatome.stimuli.renderer import stimulus_digest
from logatome.study.opened import OpenStudy


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, NOISE + HMM, takes=1)


def test_the_files_are_what_the_table_says_and_what_machines_hear(study):
    assert "48 stimuli" in cli("render", study)
    table = pl.read_csv(study / "results/stimuli.csv")
    for row in table.iter_rows(named=True):
        pcm, rate_hz = soundfile.read(study / "results" / row["path"], dtype="int16")
        assert stimulus_digest(pcm, rate_hz) == row["stimulus"]
        assert row["achieved_snr_db"] == pytest.approx(row["level"], abs=0.01)
    assert {"stimuli/clean/ann_up_0.wav", "stimuli/noise/-6/ann_up_0.wav"} < set(table["path"])
    assert set(logatome.run(study).trials["stimulus"]) == set(table["stimulus"])


def test_nothing_stale_stays_and_a_failure_leaves_the_last_render(study, monkeypatch):
    logatome.render(study)
    (study / "results/stimuli/notes.txt").write_text("mine", encoding="utf-8")
    before = snapshot(study / "results")
    with monkeypatch.context() as patch:  # the table comes last, when all audio is written
        full = OSError(errno.ENOSPC, "No space left on device")
        patch.setattr("logatome.commands.render.write_csv", Mock(side_effect=full))
        edit_study(study, '[conditions]\nclean = [{ type = "level", gain_db = -6 }]')
        assert "No space" in cli("render", study, status=1)
    assert snapshot(study / "results") == before

    edit_study(study, '[conditions]\nclean = []\n"../a" = []')
    logatome.render(study, conditions=["../a"])
    assert {path.name for path in (study / "results/stimuli").iterdir()} == {"..%2Fa", "notes.txt"}
    assert 'Did you mean "clean"?' in cli("render", study, "--condition", "claen", status=1)


def test_one_condition_needs_no_list(study):
    assert set(logatome.render(study, conditions="clean").table["condition"]) == {"clean"}


def test_stored_samples_win_and_silence_is_noted(study, monkeypatch):
    heard = study / f"{stimulus_digest(samples_to_pcm(say('low', 'dan')), 8000)}.wav"
    write_wav(heard, say("low", "dan"))
    name = stimulus_digest(*soundfile.read(heard, dtype="int16"))
    heard = heard.rename(study / f"{name}.wav")
    write_wav(study / "audio/bob_up_0.wav", np.zeros(2000, np.float32))
    monkeypatch.setattr(OpenStudy, "stored", {("ann_up_0.wav", "noise", 6.0): heard})
    rendered = logatome.render(study)
    written = rendered.folder / "noise/6/ann_up_0.wav"
    assert written.read_bytes() == heard.read_bytes()
    noted = rendered.table.filter(pl.col("note").is_not_null())
    assert set(noted.select("file", "note", "achieved_snr_db").rows()) == {
        ("ann_up_0.wav", "frozen, and not what would be rendered now", None),
        ("bob_up_0.wav", "silent recording: noise alone", None),
    }
