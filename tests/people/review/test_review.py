import base64
import re

import httpx
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from support.browser import DESKTOP, chromium, visitor
from support.small_study import GLIDES, HMM, RATE_HZ, cli, make_study, say, snapshot, write_wav

import logatome
from logatome.commands import review
from logatome.corpus.faults import SEVERAL_WORDS
from logatome.engine.jobs import Unit
from logatome.machines.predictor import Predictor
from logatome.people.review.routes import cases
from logatome.study.study import open_study

EMPTY, CLIPPED, MISHEARD = "ann_up_0.wav", "bob_low_1.wav", "cyd_high_0.wav"
ANSWERS = '[[responses]]\nfile = "answers.csv"\ncondition = "clean"\n'


@pytest.fixture
def folder(tmp_path):
    """Two planted faults, and three people who mishear the empty file and one sound one."""
    make_study(tmp_path, HMM + ANSWERS)
    write_wav(tmp_path / "audio" / EMPTY, np.random.default_rng(0).normal(0, 3e-4, 3500))
    write_wav(tmp_path / "audio" / CLIPPED, say("low", "bob", 1) * 30)
    rows = [
        (file.name, "down" if file.name in (EMPTY, MISHEARD) else file.name.split("_")[1], person)
        for file in sorted((tmp_path / "audio").iterdir())
        for person in "abc"
    ]
    answers = pl.DataFrame(rows, ["file", "response", "listener"], orient="row")
    answers.write_csv(tmp_path / "answers.csv")
    return tmp_path


@pytest.fixture(scope="module")
def client():
    with httpx.Client(timeout=60, trust_env=False) as client:
        yield client


def shown_cases(client, link):
    """All that the page is sent of each case, by file."""
    listed = client.get(f"{link}/cases").json()["cases"]
    shown = [case | client.get(f"{link}/case/{case['key']}").json() for case in listed]
    return {case["file"]: case for case in shown}


def judge(client, folder, given):
    with open_study(folder, jobs=1) as study, review.reviewing(study, port=0) as served:
        shown = shown_cases(client, served.link)
        for file, verdict in given.items():
            address = f"{served.link}/case/{shown[file]['key']}"
            client.post(address, json={"verdict": verdict}).raise_for_status()


def confirmed(folder):
    with open_study(folder) as study:
        return study.confirmed_faults()


def test_a_flag_removes_nothing_and_a_verdict_gives_results_with_and_without(client, folder):
    assert {EMPTY, CLIPPED} <= set(logatome.check(folder, jobs=1).faults["file"])
    flagged = logatome.run(folder, jobs=1)
    assert flagged.trials["file"].n_unique() == 32
    assert not flagged.trials["faulty"].any()
    assert not (folder / "results" / "tables" / "faults.csv").exists()
    assert not (folder / "results" / "faulty.csv").exists()
    assert not (folder / "responses.sqlite").exists()

    judge(client, folder, {EMPTY: "empty", CLIPPED: "fine"})
    judged = logatome.run(folder, jobs=1)
    assert dict(judged.summary["listener", "trials"].rows()) == {"humans": 3 * 31, "hmm": 31}
    assert logatome.accuracy(judged.trials)["trials"].sum() == 4 * 31
    assert logatome.analyze(folder / "results" / "trials.csv").accuracy["trials"].sum() == 4 * 31
    assert set(judged.trials.filter("faulty")["file"]) == {EMPTY}
    assert "With and without confirmed faults" in judged.report.read_text(encoding="utf-8")
    table = pl.read_csv(folder / "results" / "tables" / "faults.csv")
    assert {(row["side"], row["faults"]): row["trials"] for row in table.to_dicts()} == {
        ("humans", "with"): 3 * 32,
        ("humans", "without"): 3 * 31,
        ("hmm", "with"): 32,
        ("hmm", "without"): 31,
    }


def test_no_machine_learns_from_a_confirmed_fault(client, folder):
    def learnt():
        with open_study(folder) as study:
            machines = {**study.settings.machines, "predictor": Predictor()}
            plan = study.job_plan(machines=machines)
        units = [Unit(name, "all", 0, plan.clean) for name in machines]
        units += plan.units("hmm")
        files = {item.file for unit in units for item in plan.training_items(unit)}
        return files, {plan.model_key(unit) for unit in units}

    files, models = learnt()
    judge(client, folder, {EMPTY: "empty"})
    later_files, later_models = learnt()
    assert files - later_files == {EMPTY}
    assert len(models & later_models) == 1  # that of the fold in which its talker is tested


def test_a_verdict_lapses_with_its_audio_and_is_exported_without_a_server(client, folder):
    judge(client, folder, {EMPTY: "empty", CLIPPED: "level", MISHEARD: "fine"})
    before = snapshot(folder)
    assert confirmed(folder) == {EMPTY, CLIPPED}
    assert snapshot(folder) == before
    write_wav(folder / "audio" / CLIPPED, say("low", "bob", 1))
    assert "1 recording(s) are confirmed" in cli(
        "review", folder, "--export", "--out", folder / "o"
    )
    assert pl.read_csv(folder / "o" / "faulty.csv").rows() == [(EMPTY, "empty", "up", "ann")]


def test_the_list_is_renewed_by_each_verdict_and_with_the_report(client, folder):
    def listed():
        return pl.read_csv(folder / "results" / "faulty.csv")["file"].to_list()

    judge(client, folder, {EMPTY: "empty", CLIPPED: "level"})  # it writes nothing on stopping
    assert listed() == [EMPTY, CLIPPED]
    (folder / "results" / "faulty.csv").unlink()
    logatome.run(folder, jobs=1)
    assert listed() == [EMPTY, CLIPPED]
    judge(client, folder, {EMPTY: None})
    assert listed() == [CLIPPED]
    write_wav(folder / "audio" / CLIPPED, say("low", "bob", 1))  # the last verdict lapses
    logatome.run(folder, jobs=1)
    assert listed() == []


def test_the_list_is_written_on_stopping(client, folder, monkeypatch):
    said = []

    def one_verdict():
        link = re.search(r"http://\S+", said[-1])[0]
        key = shown_cases(client, link)[CLIPPED]["key"]
        client.post(f"{link}/case/{key}", json={"verdict": "level"})

    (folder / "audio" / "dan_up_9.wav").write_bytes(b"no audio")
    monkeypatch.setattr(review, "wait", one_verdict)
    path = logatome.review(folder, port=0, jobs=1, say=said.append)
    assert pl.read_csv(path)["file"].to_list() == [CLIPPED]
    assert any("cannot be reviewed: dan_up_9.wav" in line for line in said)


def test_what_is_sent_is_the_original_and_does_not_say_who_misheard(client, folder):
    write_wav(folder / "audio" / "dan_low_9.wav", say("high", "dan", 9))  # only machines hear it
    with (folder / "study.toml").open("a", encoding="utf-8") as file:
        file.write("[prepare]\npeak = 0.99\n")
    logatome.prepare(folder, jobs=1)
    with open_study(folder, jobs=1) as study, review.reviewing(study, port=0) as served:
        shown = shown_cases(client, served.link)
        case = f"{served.link}/case/{shown[EMPTY]['key']}"
        assert client.post(case, json={"verdict": "odd"}).status_code == 400
        for address in (served.link, f"{served.link}/cases", f"{served.link}/faulty.csv", case):
            assert client.get(address.replace("/review/", "/review/0")).status_code == 404
        assert client.get(f"{case}0").status_code == 404
    assert list(shown)[:2] == [EMPTY, CLIPPED]
    by_people, by_machine = shown[MISHEARD], shown["dan_low_9.wav"]
    of_the_file = {"key", "file", "talker", "label", "seconds", "lows", "highs", "greys", "wav"}
    assert {name for name in by_people if by_people[name] != by_machine[name]} == of_the_file
    assert base64.b64decode(by_people["wav"]) == (folder / "audio" / MISHEARD).read_bytes()
    greys = np.frombuffer(base64.b64decode(by_people["greys"]), "u1").reshape(-1, 800)
    darkest_hz = (1 - greys[:, 400].argmin() / (len(greys) - 1)) * RATE_HZ / 2
    assert darkest_hz == pytest.approx(GLIDES["high"][0], abs=250)


def test_a_second_word_is_not_called_misheard(folder):
    with open_study(folder) as study:
        corpus = study.surveyed
    faults = pl.DataFrame(
        {"file": [EMPTY], "fault": "wrong-word", "detail": SEVERAL_WORDS, "severity": 1.5}
    )
    [case] = cases(corpus, faults, pl.DataFrame({"file": [], "share": []}), [], seed=1)
    assert "more than one word" in case.reason


def test_the_order_does_not_follow_either_side_s_scale(folder):
    with open_study(folder) as study:
        corpus = study.surveyed
    files = list(corpus.by_file)

    def order(severities, shares):
        faults = pl.DataFrame(
            {
                "file": files[:10],
                "fault": ["empty", "truncated", *["wrong-word"] * 8],
                "detail": "by whom",
                "severity": [9, 1.1, *severities],
            },
            strict=False,
        )
        misheard = pl.DataFrame({"file": files[10:20], "share": [*shares, 0.1, 0.2]})
        return [
            case.recording.file for case in cases(corpus, faults, misheard, files[19:21], seed=1)
        ]

    one = order([1.1] * 4 + [7.0] * 4, [0.6] * 4 + [1.0] * 4)
    assert one == order([7.0] * 4 + [1.1] * 4, [1.0] * 4 + [0.6] * 4)
    classes = [files[:1], files[2:10], files[1:2], files[10:18], files[18:20], files[20:21]]
    ranks = [next(n for n, members in enumerate(classes) if file in members) for file in one]
    assert ranks == sorted(ranks)
    assert len(one) == 21


@pytest.fixture
def reviewed(folder):
    """The page at its start, with `sees` to wait for a text, and the study."""
    with (
        open_study(folder, jobs=1) as study,
        review.reviewing(study, port=0) as served,
        chromium() as browser,
        visitor(browser, **DESKTOP) as page,
    ):
        page.goto(served.link)
        yield page, lambda t: expect(page.locator("main")).to_contain_text(t, timeout=60_000), study


def test_keys_give_verdicts_go_back_and_resume(reviewed):
    page, sees, study = reviewed

    def hears(file):
        sees(file)
        expect(page.get_by_role("button", name="Fine")).to_be_enabled(timeout=60_000)

    sees("have a verdict")
    page.keyboard.press("Enter")
    hears(EMPTY)
    page.keyboard.down("t")
    hears(CLIPPED)
    page.keyboard.down("t")  # a key that is held repeats, and must not judge what follows
    page.keyboard.up("t")
    page.keyboard.press("ArrowLeft")
    hears(EMPTY)
    expect(page.get_by_role("button", pressed=True)).to_contain_text("Truncated")
    page.keyboard.press("e")
    sees(CLIPPED)
    assert study.verdicts() == {EMPTY: "empty"}

    page.reload()
    page.get_by_role("button", name="Continue").click()
    sees(CLIPPED)
    page.get_by_role("button", name="Level").click()
    sees("3 of")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.get_by_role("link").click()
    listed = pl.read_csv(download.value.path())
    assert listed.select("file", "fault").rows() == [(EMPTY, "empty"), (CLIPPED, "level")]

    # The verdicts are listed, and can be cleared there or beside the recording.
    rows = page.locator(".judged tbody tr")
    expect(rows).to_have_text([f"up {EMPTY}EmptyListenClear", f"low {CLIPPED}LevelListenClear"])
    page.get_by_role("button", name=f"Clear the verdict on {EMPTY}").click()
    sees("1 of 3 recordings")
    page.mouse.down(click_count=2)  # the rest of a double click, now over the next row
    page.mouse.up(click_count=2)
    page.get_by_role("button", name=f"Listen to {CLIPPED}").click()
    sees("2 of 3")
    assert study.verdicts() == {CLIPPED: "level"}
    page.keyboard.press("c")
    expect(page.get_by_role("button", name="Clear")).to_be_disabled(timeout=60_000)
    assert study.verdicts() == {}


def test_a_verdict_needs_the_recording_to_have_been_played(reviewed):
    page, sees, study = reviewed
    page.get_by_role("button", name="Start").click()
    empty = page.get_by_role("button", name="Empty")
    expect(empty).to_be_enabled(timeout=60_000)
    page.evaluate("() => { Audio.prototype.play = () => Promise.reject(new Error()); }")
    empty.click()
    sees(CLIPPED)
    page.wait_for_timeout(700)  # time alone is not enough
    empty.click(force=True)
    page.keyboard.press("e")
    expect(page.locator("#notice")).to_contain_text("did not play")
    page.evaluate("delete Audio.prototype.play")
    assert study.verdicts() == {EMPTY: "empty"}
    page.keyboard.press(" ")
    page.get_by_role("button", name="Level").click()
    sees("3 of")
    assert study.verdicts() == {EMPTY: "empty", CLIPPED: "level"}
