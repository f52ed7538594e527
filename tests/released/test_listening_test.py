"""A study that the first release (commit 6a4a8e3) stored opens whole, and goes on.

`half-way.zip` was made by that release, and is never to be made again by a later one:

- `study/`: two eSpeak NG voices recorded through `record`, two verdicts, a saved machine, and a
  frozen plan whose noise needed 18 dB of headroom. The scripted listener L01 has answered six of
  twelve trials, and L02 has not opened the link.
- `others/`: a study that applies the saved machine to those recordings, under other talkers' names.
- `expected/`: that release's trials of both studies, and its stimuli for four listeners.
"""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support.listening import ScriptedListener
from support.recording import Talker

import logatome
from logatome.commands.record import recording
from logatome.commands.serve import serving
from logatome.stimuli import renderer
from logatome.study.drift import changed_conditions, differ_by_rounding
from logatome.study.study import open_study

TRIAL = ["listener", "file", "talker", "word", "condition", "level", "stimulus", "faulty"]
ANSWER = [*TRIAL, "response", "set", "alternatives", "listener_hand"]
PLANNED = "SELECT list, session, trial, digest FROM trials JOIN stimuli ON id = stimulus"


@pytest.fixture
def study(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("half-way.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path / "study"


def expected(study, name):
    return pl.read_csv(study.parent / "expected" / f"{name}.csv")


def query(study, sql):
    with closing(sqlite3.connect(study / "responses.sqlite")) as db:
        return db.execute(sql).fetchall()


def people(trials):
    return trials.filter(kind="human").sort("trial").select(ANSWER).rows()


def test_a_run_gives_the_same_trials_and_leaves_the_store_as_it_is(study):
    store, released = (study / "responses.sqlite").read_bytes(), expected(study, "trials")
    result = logatome.run(study)
    assert len(people(released)) == 6
    assert people(result.trials) == people(released)
    heard = set(released.filter(kind="machine").select(TRIAL).rows())
    assert len(heard) == 12 * 3
    assert any(faulty for *_, faulty in heard)
    today = result.trials.filter(kind="machine").select(TRIAL)
    assert {(*row[:6], row[7]) for row in heard} <= set(today.drop("stimulus").rows())
    assert len(heard - set(today.rows())) <= 3  # another processor may round a sample otherwise
    assert "How the level was set was not recorded" in result.report.read_text(encoding="utf-8")
    assert (study / "responses.sqlite").read_bytes() == store


def test_the_store_and_its_stimuli_are_enough_for_the_answers(study):
    shutil.rmtree(study / "recordings")
    for name in ("study.toml", "words.csv"):
        (study / name).unlink()
    assert people(logatome.run(study).trials) == people(expected(study, "trials"))


def test_the_listener_goes_on_with_the_same_link_and_the_frozen_stimuli(study):
    before = query(study, "SELECT * FROM answers")
    [(token,)] = query(study, "SELECT token FROM listeners WHERE name = 'L01'")
    planned = query(study, f"{PLANNED} WHERE list = 1 AND session = 1 AND trial > 6 ORDER BY trial")
    sounds = {n: (study / "listening-stimuli" / f"{d}.wav").read_bytes() for *_, n, d in planned}
    file = study / "study.toml"
    file.write_text(file.read_text().replace("listeners = 2", "listeners = 4"))
    with serving(study, port=0) as test:
        listener = ScriptedListener(f"{test.address}/listen/{token}")
        listener.start()
        for trial, sound in sounds.items():
            assert listener.request(f"trial/1/{trial}").content == sound
            listener.act("answer", **listener.reply(1))
        assert listener.state["stage"] == "done"
    assert query(study, "SELECT version FROM versions WHERE part = 'listening'") == [(3,)]
    after = query(study, "SELECT * FROM answers")
    assert set(before) < {row[: len(before[0])] for row in after}  # later versions add columns
    assert len(after) == len(before) + 6
    today, released = sorted(query(study, PLANNED)), expected(study, "four-lists").rows()
    assert [row[:3] for row in today] == [row[:3] for row in released]
    rounded_otherwise = set(today) - set(released)  # by another processor, in the added lists
    assert len(rounded_otherwise) <= 3
    assert all(list_number > 2 for list_number, *_ in rounded_otherwise)


@pytest.mark.parametrize(("gain", "is_changed"), [(1.0001, False), (1.01, True)])
def test_another_processors_rounding_is_no_change_of_stimuli(study, monkeypatch, gain, is_changed):
    to_pcm, run = renderer.samples_to_pcm, renderer.Renderer.render

    def render(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(renderer, "samples_to_pcm", lambda samples: to_pcm(gain * samples))
            return run(*arguments, **options)

    monkeypatch.setattr(renderer.Renderer, "render", render)
    with open_study(study) as opened:
        assert bool(changed_conditions(opened, opened.stored_plan)) == is_changed


def test_nor_are_a_few_last_bits_of_a_faint_stimulus():
    faint = np.random.default_rng(0).normal(0, 50, 8000).astype(np.int16)
    assert differ_by_rounding(faint, faint + (np.arange(8000) % 50 == 0))
    assert not differ_by_rounding(faint, (faint * 1.02).round())


def test_the_takes_are_all_there(study):
    manifest = (study / "recordings" / "recordings.csv").read_bytes()
    with recording(study, port=0) as server:
        assert not server.notes
        state = Talker(server.links()["T01"]).state
        assert (state["stage"], state["done"]) == ("done", 6)
        listed = Talker.client.get(f"{server.experimenter_link}/overview").json()["talkers"]
        assert [talker["recorded"] for talker in listed] == [6, 6]
    assert (study / "recordings" / "recordings.csv").read_bytes() == manifest


def test_the_saved_machine_answers_as_it_did(study):
    trials = logatome.run(study.parent / "others").trials
    assert trials.select("file", "response").sort("file").equals(expected(study, "saved"))
