"""A listening test whose study is edited, through the command line and the pages."""

import queue
import re
import shutil
import sqlite3
import threading
import time
from contextlib import closing

import httpx
import numpy as np
import polars as pl
import pytest
import soundfile
from support.listening import RATE_HZ, ScriptedListener, edit, write_study
from typer.testing import CliRunner

from logatome.cli import app
from logatome.commands.serve import serve, serving
from logatome.study import plan_check

LISTENING = """design = "shared"
listeners = 2
practice = 0
conditions = ["cafe", "own"]
select = { talker = ["talker0", "talker1"] }"""
CONDITIONS = """
cafe = [{ type = "noise", file = "cafe.wav", snr_db = [0, 5, 10], lead_s = 0.01, tail_s = 0.01 }]
own = [{ type = "function", function = "codec.py:run" }, { type = "noise", snr_db = [0, 5, 10] }]
"""
CLEAN = '[machines.clean]\ntype = "discriminant"\ntrain = "clean"\ndraws = 1\n'
MACHINES = CLEAN + CLEAN.replace("clean", "matched")
CODEC = "import shape\n\ndef run(samples, rate_hz):\n    return samples ** shape.POWER\n"
ANSWER = ["listener", "trial", "talker", "word", "condition", "level", "stimulus", "response"]


def command(*arguments, fails=False):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == fails, result.output
    return " ".join(result.output.split())


def trials(study):
    return pl.read_csv(study / "results" / "trials.csv")


def people(study):
    return trials(study).filter(kind="human").select(*ANSWER, "set", "alternatives")


def stimuli(study):
    return {path.name: path.read_bytes() for path in (study / "listening-stimuli").iterdir()}


def add_machines(study):
    edit(study, "[listening]", f"{MACHINES}[listening]")


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("a"), LISTENING, conditions=CONDITIONS, talkers=3)
    noise = np.random.default_rng(0).normal(0, 0.05, 12 * RATE_HZ)
    soundfile.write(study / "cafe.wav", noise, RATE_HZ, "PCM_16")
    (study / "codec.py").write_bytes(CODEC.encode())
    (study / "shape.py").write_text("POWER = 1\n")
    with serving(study, port=0) as test:
        ScriptedListener(test.links()["L01"]).enter().answer()
    command("run", study)
    return study


@pytest.fixture
def study(answered, tmp_path):
    return shutil.copytree(answered, tmp_path / "s", ignore=shutil.ignore_patterns("results"))


def test_innocent_edits_change_nothing_and_listeners_can_still_be_added(study, answered, tmp_path):
    untouched = shutil.copytree(study, tmp_path / "untouched")
    noise, _ = soundfile.read(study / "cafe.wav", dtype="int16")
    with soundfile.SoundFile(study / "cafe.wav", "w", RATE_HZ, 1, "PCM_16") as file:
        file.title = "A café"
        file.write(noise)
    (study / "codec.py").write_bytes(CODEC.replace("\n", "\r\n").encode())
    (study / "audio" / "talker2_first.wav").unlink()
    samples, _ = soundfile.read(study / "audio" / "talker0_first.wav")
    soundfile.write(study / "audio" / "talker3_first.wav", np.tile(samples, 9), RATE_HZ, "PCM_16")
    (study / "audio").rename(study / "all")
    (study / "audio").mkdir()
    (study / "all").rename(study / "audio" / "all")
    edit(study, "[listening]", f"{CLEAN}[listening]")

    assert "no longer" not in command("run", study)
    assert people(study).equals(people(answered))
    human, machine = (trials(study).filter(kind=kind) for kind in ("human", "machine"))
    assert human.join(machine, on=["file", "condition", "stimulus"], how="anti").is_empty()
    assert machine.height == 12 * 6
    for each in (study, untouched):
        edit(each, "listeners = 2", "listeners = 3")
        with serving(each, port=0) as test:
            assert ScriptedListener(test.links()["L03"]).enter().answer()["stage"] == "done"
    assert stimuli(study) == stimuli(untouched) != stimuli(answered)


def test_nobody_hears_other_sounds_once_an_imported_module_is_edited(study, answered):
    (study / "shape.py").write_text("POWER = 3\n")
    add_machines(study)
    edit(study, "listeners = 2", "listeners = 3")
    for name in ("plan", "serve"):
        assert '"own" no longer gives the stored' in command(name, study, fails=True)
    assert 'that people heard as "own"' in command("run", study)
    assert people(study).equals(people(answered))
    heard = trials(study).filter(kind="machine", condition="own")
    assert set(heard["listener"]) == {"clean"}
    assert {f"{digest}.wav" for digest in heard["stimulus"]} <= set(stimuli(answered))
    edit(study, "listeners = 3", "listeners = 2")
    with serving(study, port=0) as test:
        assert ScriptedListener(test.links()["L02"]).enter().answer()["stage"] == "done"
    assert stimuli(study) == stimuli(answered)


def test_answers_outlast_their_talker_their_condition_and_their_closed_set(study, answered):
    for path in (study / "audio").glob("talker1_*"):
        path.unlink()
    edit(study, "aba", "aba\nfifth,ifi", "words.csv")
    edit(study, "[0, 5, 10]", "[20, 30]")
    edit(study, "[listening]", f"{CLEAN}[listening]")
    text = (study / "study.toml").read_text(encoding="utf-8")
    (study / "study.toml").write_text(text.partition("[listening]")[0], encoding="utf-8")
    shutil.copy(study / "audio" / "talker2_first.wav", study / "audio" / "talker2_fifth.wav")
    shutil.copy(study / "audio" / "talker0_first.wav", study / "audio" / "talker0_fifth.wav")
    assert "4 recordings that the corpus no longer has" in command("run", study)
    assert people(study).equals(people(answered))
    assert set(trials(study)["kind"]) == {"human"}  # machines would choose from five words
    assert "at 0, 5 and 10 dB SNR" in (study / "results" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("kept", [["study.toml"], []])
def test_the_store_and_its_stimuli_are_enough(study, answered, tmp_path, kept):
    restored = tmp_path / "restored"
    restored.mkdir()
    for name in ("responses.sqlite", "listening-stimuli", *kept):
        (study / name).rename(restored / name)
    assert "analysed as they are stored" in command("run", restored)
    assert people(restored).equals(people(answered))
    if kept:
        assert "Frozen plan" in command("plan", restored)
        with serving(restored, port=0) as test:
            assert ScriptedListener(test.links()["L02"]).enter().answer()["stage"] == "done"


def test_too_many_listeners_can_be_taken_back(study, answered):
    edit(study, "listeners = 2", "listeners = 60")
    with serving(study, port=0) as test:
        ScriptedListener(test.links()["L60"]).enter().answer(1)
    edit(study, "listeners = 60", "listeners = 6")
    begun = [f"L0{number}" for number in range(1, 7)] + ["L60"]
    with serving(study, port=0) as test:
        assert list(test.links()) == begun[1:]
    command("plan", study)
    assert (
        pl.read_csv(study / "results" / "plan.csv")["listener"].unique().sort().to_list() == begun
    )
    command("run", study)
    assert people(study).height == people(answered).height + 1


def overwrite_a_page(store):
    with closing(sqlite3.connect(store)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'answers'")
        [(size,)] = db.execute("PRAGMA page_size")
    with store.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda store: store.unlink(), "missing or empty"),
        (lambda store: store.write_bytes(b""), "missing or empty"),
        (overwrite_a_page, "damaged"),
    ],
)
def test_a_lost_or_damaged_store_is_an_error(study, answered, harm, message):
    harm(study / "responses.sqlite")
    add_machines(study)
    for arguments in (["run"], ["serve"], ["plan"], ["backup", study.parent / "backup.zip"]):
        assert message in command(arguments[0], study, *arguments[1:], fails=True)
    assert not (study / "results" / "trials.csv").exists()
    assert stimuli(study) == stimuli(answered)


def test_the_methods_give_the_procedure_that_listeners_met(tmp_path):
    study = write_study(tmp_path, "listeners = 2\nsessions = 2\npractice = 1")
    with serving(study, port=0) as test:
        ScriptedListener(test.links()["L01"]).enter().answer()
    edit(study, "practice = 1", 'practice = 1\nlevel = "meter"\nlevel_db_spl = 65')
    with serving(study, port=0) as test:
        ScriptedListener(test.links()["L02"]).enter().answer()
    later = 'level_db_spl = 70\nmin_gap_hours = 24\nheadphone_check = "flag"\nfeedback = true'
    edit(study, "level_db_spl = 65", later)
    command("run", study)
    report = (study / "results" / "report.html").read_text(encoding="utf-8")
    for met in (
        "two sessions of a listener was under a minute.",
        "Listeners set a comfortable level (1 listener).",
        "65 dB SPL with a calibration noise (1 listener).",
        "1 practice trial, without feedback.",
    ):
        assert met in report
    assert not re.search("24 hours|70 dB SPL|Huggins", report)


def test_an_edit_while_serving_is_in_the_plan_that_the_first_answer_freezes(tmp_path):
    condition = 'quiet = [{ type = "level", gain_db = -6 }]'
    study = write_study(tmp_path, "listeners = 1\npractice = 0", conditions=condition)
    said = queue.SimpleQueue()
    options = {"port": 0, "listen": True, "say": said.put}
    server = threading.Thread(target=serve, args=[study], kwargs=options, daemon=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("webbrowser.open", len)
        server.start()
        listener = ScriptedListener(re.search(r"http\S+", said.get(timeout=60))[0]).enter()
    listener.start()
    first = listener.sound("trial/1/1")
    edit(study, "-6", "-12")
    assert "has been edited" in said.get(timeout=60)
    reply = listener.reply()
    assert listener.request("answer", reply).status_code == 503
    for _ in range(600):  # as the page does, until the server is back
        try:
            if listener.request("answer", reply).status_code != 503:
                break
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    assert listener.received[-1].status_code == 409
    listener.act("level", gain_db=0, device="script")
    listener.start()
    assert listener.sound("trial/1/1").std() == pytest.approx(first.std() / 2, rel=0.01)
    assert listener.answer()["stage"] == "done"
    server.join(60)
    assert not server.is_alive()


def test_starts_share_one_check_of_the_plan_and_the_first_answer_has_its_own(tmp_path, monkeypatch):
    checks, is_current = [], plan_check.stored_plan_is_current
    monkeypatch.setattr(plan_check, "_RECENT_S", 10**6)
    monkeypatch.setattr(
        plan_check, "stored_plan_is_current", lambda study: checks.append(1) or is_current(study)
    )
    with serving(write_study(tmp_path, "listeners = 3\npractice = 0"), port=0) as test:
        listeners = [ScriptedListener(link).enter() for link in test.links().values()]
        for listener in listeners:
            listener.start()
        assert len(checks) == 1
        edit(tmp_path, "[listening]", "[listening]  # edited")
        listener.start()
        assert len(checks) == 2
        edit(tmp_path, "aba", "abba", "words.csv")
        assert listener.request("answer", listener.reply()).status_code == 503
        assert listener.request("start", {"turn": "another"}).status_code == 503
