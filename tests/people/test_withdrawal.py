"""After a withdrawal no byte of the person is in the study's folder, and the rest can be used."""

import shutil

import numpy as np
import polars as pl
import pytest
from support import listening, recording
from support.browser import chromium, visitor
from support.listening import ScriptedListener, get, join, look, post
from support.small_study import cli

import logatome
from logatome.commands.record import recording as booth
from logatome.commands.review import reviewing
from logatome.commands.serve import serving
from logatome.people.review.tables import TABLES as VERDICTS
from logatome.people.review.tables import keep_verdict
from logatome.people.store import Store
from logatome.study import results
from logatome.study.study import open_study

ASKED = """listeners = 2
practice = 0
open_link = true
questions = [{ name = "town", text = "Town?" }, { name = "age", text = "Age?", min = 18 }]"""


def holding(folder, *traces):
    """The files whose name or content has any of these."""
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    whole = {name: name.encode() + path.read_bytes() for name, path in files.items()}
    return sorted(name for name in whole if any(trace in whole[name] for trace in traces))


def press(listener, count=10**6, rt_ms=500):
    """Answer with the first button. Returns the sounds that were played."""
    heard = []
    while listener.state["stage"] == "trials" and len(heard) < count:
        if not listener.state.get("play"):
            listener.start()
            continue
        path = "trial/{part}/{trial}".format(**listener.state)
        heard.append(listener.request(path).raise_for_status().content)
        listener.act("answer", **listener.reply(0, rt_ms=rt_ms))
    return heard


def test_a_listener_is_gone_from_the_results_at_once(tmp_path):
    traces = b"person-4711", b"Martlesham", b"1234.5678", np.array(1234.5678, ">f8").tobytes()
    listening.write_study(tmp_path, ASKED, more='[analysis]\nexclude = ["L02"]')
    with serving(tmp_path, port=0) as test:
        leaving = join(test, "a", participant="person-4711").enter(town="Martlesham", age="20")
        press(leaving, rt_ms=1234.5678)
        staying = join(test, "b", participant="other").enter(town="Ottery", age="20")
        press(staying)
        cli("run", tmp_path)
        (tmp_path / "results" / "mine.txt").write_text("notes")
        assert {"responses.sqlite", "results/trials.csv"} <= set(holding(tmp_path, *traces))
        assert leaving.act("withdraw")["stage"] == "withdrawn"
        assert holding(tmp_path, *traces) == []
        assert holding(tmp_path, b"L02") == ["responses.sqlite", "study.toml"]
        assert list(test.links()) == ["L02-2"]
        assert len(logatome.run(tmp_path).trials.filter(listener="L01")) == 4

        leaving.act("withdraw")
        assert (tmp_path / "results" / "report.html").exists()

        post(f"{test.experimenter_link}/order", act="delete", listener=4).raise_for_status()
        assert holding(tmp_path, b"Ottery") == []
        assert [path.name for path in tmp_path.glob("results/[!.]*")] == ["mine.txt"]


@pytest.mark.parametrize("age", ["17", "20"])
def test_withdrawing_gives_no_second_try(tmp_path, age):
    query = {"participant": "person-4711"}
    with serving(listening.write_study(tmp_path, ASKED), port=0) as test:
        first = join(test, "a", **query).enter(town="Ottery", age=age)
        press(first, 2)
        first.act("withdraw")
        first.act("withdraw")
        assert holding(tmp_path, b"person-4711", b"a" * 32) == []
        assert look(test, "b", **query)["stage"] == "withdrawn"
        assert post(f"{test.open_link}/list", browser="b" * 32, query=query).status_code == 409
        assert join(test, "a").state["stage"] == "consent"


def test_a_run_that_had_read_their_answers_leaves_none(tmp_path, monkeypatch):
    with serving(listening.write_study(tmp_path, ASKED), port=0) as test:
        leaving = join(test, "a").enter(town="Martlesham", age="20")
        press(leaving)
        publish = results._publish
        monkeypatch.setattr(
            results, "_publish", lambda *given: leaving.act("withdraw") and publish(*given)
        )
        assert "Someone withdrew" in cli("run", tmp_path, status=1)
    assert holding(tmp_path, b"Martlesham") == []
    assert not (tmp_path / "results" / "trials.csv").exists()


def test_any_command_finishes_a_withdrawal_that_was_cut_off(tmp_path, monkeypatch):
    def die(*arguments):
        raise OSError("cut off")

    with serving(listening.write_study(tmp_path, ASKED), port=0) as test:
        leaving = join(test, "a").enter(town="Martlesham", age="20")
        press(leaving)
        cli("run", tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr("logatome.people.withdrawal.remove_derived", die)
            assert leaving.request("withdraw", {}).status_code == 503
            assert leaving.request("open", {}).status_code == 503
    assert holding(tmp_path, b"Martlesham")
    cli("plan", tmp_path)
    assert holding(tmp_path, b"Martlesham") == []


STUDY = """talkers = 3
[prepare]
peak = 0.5
bits = 16
[split]
test = ["T01", "T02"]
[conditions]
clean = []
babble = [{ type = "noise", kind = "babble", voices = 2, snr_db = 0 }]
[listening]
design = "shared"
same_recordings = true
listeners = 2
practice = 2
"""


def record(served):
    """Returns the first of three talkers."""
    places = {"T01": "Ottery", "T02": "Widecombe", "T03": "Widecombe"}
    talkers = [recording.Talker(served.links()[n], n).begin(place=p) for n, p in places.items()]
    for talker in talkers:
        talker.finish()
    return talkers[0]


def write_study(folder, more):
    question = '[{ name = "place", text = "Where?" }]'
    leave_out = 'leave_out = { file = ["T01/T01_up_1.wav"] }'
    return recording.write_study(folder, more, questions=question, corpus=leave_out)


def test_a_talkers_voice_is_gone_while_the_test_goes_on(tmp_path):
    with booth(write_study(tmp_path, STUDY), port=0) as served:
        leaving = record(served)
        cli("prepare", tmp_path)
        with open_study(tmp_path) as study, Store(tmp_path, VERDICTS) as store:
            for take in study.surveyed.recordings:
                store.call(lambda db, take=take: keep_verdict(db, take, "fine"))
        edited = recording.manifest(tmp_path).with_columns(note=pl.lit('a "fine"\none; é'))
        text = edited.with_columns(pl.col("file").str.replace("/", "\\")).write_csv(separator=";")
        shutil.copy(served.manifest, tmp_path / "old.csv")
        served.manifest.write_text(text, encoding="utf-16")
        with serving(tmp_path, port=0) as test:
            first, second = (ScriptedListener(link).enter() for link in test.links().values())
            before = press(first)
            press(second, 7)  # four for practice
            cli("run", tmp_path)
            cli("render", tmp_path, "--condition", "clean")
            voice = [p.read_bytes()[4000:4064] for p in tmp_path.glob("**/T01/*.wav")]
            places = {name.partition("/")[0] for name in holding(tmp_path, *voice)}
            assert places == {"recordings", "prepared", "listening-stimuli", "results"}

            assert leaving.act("withdraw")["stage"] == "withdrawn"
            assert holding(tmp_path, b"Ottery", b"T01_", "T01_".encode("utf-16-le"), *voice) == [
                "study.toml"
            ]
            left = {p.read_bytes() for p in (tmp_path / "listening-stimuli").iterdir()}
            assert len(left) == 8  # two talkers' four words, without babble
            assert left < set(before)
            second.act("open")
            after = press(second)
            assert second.state["stage"] == "done"
            assert set(after) <= left
        served.manifest.rename(tmp_path / "edited.csv")
    kept = pl.read_csv(tmp_path / "edited.csv", separator=";", infer_schema=False)
    assert kept.drop("file").equals(edited.remove(talker="T01").drop("file"))

    assert "T01" not in cli("check", tmp_path)
    result = logatome.run(tmp_path)
    people = result.trials.filter(kind="human")
    assert dict(people["listener"].value_counts().rows()) == {"L01": 22, "L02": 3 + len(after)}
    assert people.filter(listener="L01", talker="withdrawn-1")["place"].to_list() == [None] * 6
    assert set(result.trials.filter(kind="machine")["talker"]) == {"T02"}
    assert any("A talker has withdrawn" in note for note in result.notes)

    file = tmp_path / "study.toml"
    file.write_text(file.read_text().replace("listeners = 2", "listeners = 3"))
    with serving(tmp_path, port=0) as test:
        assert set(press(ScriptedListener(test.links()["L03"]).enter())) == left
    assert holding(tmp_path, b"Ottery", *voice) == []


@pytest.mark.long
def test_tracks_go_on_without_a_talker_and_get_no_more_of_their_babble(tmp_path):
    study = STUDY.replace("snr_db = 0", "snr_db = [0, 6]").replace("practice = 2", "practice = 1")
    study = study.replace("clean = []", 'hiss = [{ type = "noise", snr_db = [0, 6] }]')
    study += 'procedure = "adaptive"\ntrack_trials = 12\n'
    with booth(write_study(tmp_path, study), port=0) as served:
        leaving = record(served)
        cli("prepare", tmp_path)
        with serving(tmp_path, port=0) as test:
            press(listener := ScriptedListener(test.links()["L01"]).enter(), 6)
            planned = logatome.plan(tmp_path).trials.filter(listener="L01", condition="babble")
            while listener.state["trial"] not in planned.filter(pl.col("level").is_null())["trial"]:
                press(listener, 1)
            listener.sound("trial/1/{trial}".format(**listener.state))
            leaving.act("withdraw")  # between a word and its answer
            listener.act("answer", **listener.reply(0))
            before = logatome.run(tmp_path).trials.filter(kind="human")
            assert before["level"].null_count() == 0
            assert "" not in before["stimulus"]
            press(listener)
    with serving(tmp_path, port=0) as test:
        press(ScriptedListener(test.links()["L02"]).enter())
    trials = logatome.run(tmp_path).trials.filter(kind="human")
    later = trials.join(before, on=["listener", "trial"], how="anti")
    assert set(later["listener"]) == {"L01", "L02"}
    assert (set(later["condition"]), set(later["talker"])) == ({"hiss"}, {"T02", "T03"})


def test_erased_trials_cost_a_newcomer_no_practice(tmp_path):
    listening.write_study(tmp_path, "listeners = 2\npractice = 1\nopen_link = true")
    with serving(tmp_path, port=0) as test:
        join(test, "a").enter().answer(2)  # freezes the plan, on list 2
        with Store(tmp_path) as store:  # as a talker's withdrawal does
            first_two = "SELECT stimulus FROM trials WHERE list = 1 AND session = 1 AND trial < 3"
            erase = f"UPDATE stimuli SET erased = 1 WHERE id IN ({first_two})"
            store.call(lambda db: db.execute(erase).rowcount)
        stays = join(test, "b").enter()
        assert (stays.start()["part"], stays.state["trial"]) == (0, 1)
        assert stays.answer(1)["trial"] == 3


def test_a_review_goes_on_without_them(tmp_path):
    with booth(write_study(tmp_path, "talkers = 3"), port=0) as served:
        leaving = record(served)
        with open_study(tmp_path, serves=True) as study:
            with Store(tmp_path, VERDICTS) as store:
                for take in study.surveyed.recordings:
                    store.call(lambda db, take=take: keep_verdict(db, take, "level"))
            with (
                reviewing(study, port=0) as review,
                chromium() as browser,
                visitor(browser) as page,
            ):
                page.goto(review.link)
                page.get_by_role("button", name="From the first").click()
                while "talker T01" not in page.locator("p.faint").inner_text():
                    shown = page.locator("p.faint").inner_text()
                    page.keyboard.press("ArrowRight")
                    page.get_by_text(shown).wait_for(state="detached")
                leaving.act("withdraw")
                page.get_by_role("button", name="Empty").click()
                page.get_by_text("of 8").wait_for()
                assert "T01" not in page.locator("main").inner_text()
                assert get(f"{review.link}/faulty.csv").text.count("level") == 8
    assert holding(tmp_path, b"T01_") == ["study.toml"]
