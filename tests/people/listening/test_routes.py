import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.listening import (
    CONDITIONS,
    WORDS,
    ScriptedListener,
    get,
    heard_tones,
    join,
    post,
)

from logatome.people.listening.tables import TABLES
from logatome.people.store import STORE_NAME, snapshot

QUESTIONS = """questions = [
  { name = "sex", text = "Sex?", choices = ["f", "m"], balance = true },
  { name = "age", text = "Age?", min = 18, max = 30 },
  { name = "town", text = "Town?" },
]"""
ADMITTED = {"sex": "f", "age": "25", "town": "Martlesham'); DROP TABLE answers; --"}


@pytest.fixture
def answers(tmp_path):
    def read(*columns):
        with snapshot(tmp_path, TABLES) as db:
            query = f"SELECT {', '.join(columns)} FROM answers ORDER BY answered_at"
            return [tuple(row) for row in db.execute(query)]

    return read


def first(test):
    return ScriptedListener(test.links()["L01"])


def overview(test):
    return get(f"{test.experimenter_link}/overview").json()


def order(test, act, name):
    (number,) = (each["id"] for each in overview(test)["listeners"] if each["name"] == name)
    post(f"{test.experimenter_link}/order", act=act, listener=number).raise_for_status()


def test_no_step_can_be_skipped(served):
    listener = first(served(QUESTIONS))
    listener.act("level", gain_db=-3, device="")
    listener.act("questions", answers=ADMITTED)
    assert listener.start() == {**listener.state, "stage": "consent", "play": False}
    assert listener.request("trial/1/1").status_code == 404
    listener.act("consent")
    listener.act("questions", answers=ADMITTED)
    wrong = heard_tones(listener.sound("sound/sound")) % 6 + 1
    assert listener.act("sound", attempt=0, answers=[wrong])["attempt"] == 1
    assert listener.act("sound", attempt=0, answers=[wrong])["attempt"] == 1
    right = heard_tones(listener.sound("sound/sound"))
    assert listener.act("sound", attempt=1, answers=[right])["stage"] == "level"
    assert listener.act("level", gain_db=-6, device="")["stage"] == "trials"
    assert listener.act("level", gain_db=0, device="")["gain_db"] == -6


def test_screening_frees_the_list_and_keeps_nothing(served, tmp_path):
    test = served(QUESTIONS)
    assert "accept" not in json.dumps(first(test).act("consent"))
    for bad in ({**ADMITTED, "age": "nan"}, {**ADMITTED, "sex": "x"}, {"sex": "f"}):
        assert first(test).request("questions", {"answers": bad}).status_code == 400
    assert first(test).enter(**{**ADMITTED, "age": "31"}).state["stage"] == "screened"
    assert b"Martlesham" not in (tmp_path / STORE_NAME).read_bytes()
    for name, sex in (("L01-2", "f"), ("L02", "f"), ("L02-2", "m")):
        ScriptedListener(test.links()[name]).enter(**{**ADMITTED, "sex": sex})
    rows = {each["name"]: each["stage"] for each in overview(test)["listeners"]}
    assert rows == {"L01": "screened", "L01-2": "trials", "L02": "screened", "L02-2": "trials"}


@pytest.mark.parametrize(
    ("check", "failures", "stage", "mark"),
    [
        ("exclude", 1, "trials", "passed"),
        ("exclude", 2, "excluded", "failed"),
        ("flag", 2, "trials", "failed"),
    ],
)
def test_the_headphone_check_needs_six_of_six_in_two_attempts(served, check, failures, stage, mark):
    test = served(f'headphone_check = "{check}"')
    listener = first(test).enter()
    before = listener.sound("sound/0")
    assert listener.check_headphones(wrong=1)["stage"] == "headphones"
    assert not np.array_equal(listener.sound("sound/0"), before)
    assert listener.check_headphones(wrong=failures - 1)["stage"] == stage
    assert overview(test)["listeners"][0]["headphones"] == mark


def test_the_noises_have_the_level_of_the_speech(served):
    listener = first(served('level = "meter"\nheadphone_check = "flag"', seconds=3)).enter()
    huggins = listener.sound("sound/0")[:16000]
    listener.check_headphones()
    speech, noise = listener.sound("trial/1/1"), listener.sound("sound/level")
    assert listener.state["meter_db"] == 70
    for sound in (noise, huggins):
        assert 20 * np.log10(sound.std() / speech.std()) == pytest.approx(0, abs=0.6)


def test_retries_and_double_clicks_store_one_answer(served, answers):
    listener = first(served()).enter()
    listener.start()
    listener.act("start", turn=listener.turn)
    reply = listener.reply()
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: listener.request("answer", reply), range(8)))
    assert len({each.text for each in listener.received[-8:]}) == 1
    assert replies[0].json()["play"]
    assert listener.act("answer", **{**reply, "button": (reply["button"] + 1) % 4})["trial"] == 2
    assert answers("response = word", "interrupted") == [(1, 0)]


def test_a_trial_that_is_started_again_is_marked_and_no_other(served, answers):
    test = served("break_every = 3", listeners=1)
    one = first(test).enter()
    one.answer(1)
    two = first(test)
    two.answer(1)
    assert not one.act("answer", **one.reply(button=0))["play"]
    assert not two.answer(1)["play"]  # a break
    three = first(test)
    three.start()
    assert not three.act("answer", **three.reply(go_on=False))["play"]
    four = first(test)
    four.start()
    four.act("answer", **four.reply(interrupted=True))
    assert answers("trial", "interrupted") == [(1, 0), (2, 1), (3, 0), (4, 0), (5, 1)]
    assert answers("response = word") == [(1,)] * 5


def test_sessions_keep_their_gap_and_offer_practice_again(served, answers, later):
    listener = first(served("sessions = 2\nmin_gap_hours = 24", practice=1)).enter()
    assert listener.start()["part"] == 0
    assert listener.answer()["wait_s"] == pytest.approx(24 * 3600, abs=600)
    assert not listener.start()["play"]
    assert listener.act("practise")["stage"] == "wait"
    later(24 * 3600)
    assert listener.act("open")["offers_practice"]
    assert listener.act("practise")["part"] == 0
    assert not listener.answer(1)["offers_practice"]
    assert "code" not in listener.answer(1)
    assert len(listener.answer()["code"]) == 8
    assert answers("session", "practice") == [(1, 1), (1, 0), (1, 0), (2, 1), (2, 0), (2, 0)]


def test_nothing_sent_gives_the_answer_away(served, answers):
    test = served("feedback = true", practice=2, conditions=CONDITIONS)
    listener = first(test).enter()
    listener.start()
    listener.answer()
    secrets = {
        str(value) for row in answers("file", "word", "stimulus", "condition") for value in row
    }
    about_trials, sound_headers = set(), set()
    for response in listener.received:
        sent = f"{response.url} {response.headers} {response.text}"
        assert not [secret for secret in secrets if secret in sent]
        if "/trial/" in response.url.path:
            sound_headers.add(
                str([h for h in response.headers.items() if h[0] not in ("date", "content-length")])
            )
        elif (
            response.request.method == "POST"
            and response.json().get("play")
            and response.json()["part"]
        ):
            about_trials.add(json.dumps({**response.json(), "trial": None}))
    assert len(about_trials) == len(sound_headers) == 1
    assert json.loads(about_trials.pop())["labels"] == list(WORDS.values())
    told = [r for r in listener.received if r.request.method == "POST" and "right" in r.json()]
    asked = [json.loads(response.request.content) for response in told]
    assert [(each["part"], each["button"]) for each in asked] == [
        (0, r.json()["right"]) for r in told
    ]
    assert len(told) == 4


def test_only_the_next_few_sounds_can_be_had(served):
    listener = first(served("sessions = 1", listeners=1, practice=1)).enter()
    listener.answer(3)
    reachable = [n for n in range(10) if listener.request(f"trial/1/{n}").is_success]
    assert reachable == [3, 4, 5, 6]
    for path in ("trial/0/1", "trial/2/3", "trial/1/" + "9" * 5000, "sound/0", "sound/sound"):
        assert listener.request(path).status_code == 404


def test_a_link_opens_nothing_else(served):
    test = served("open_link = true")
    token, key = (link.rpartition("/")[2] for link in (test.links()["L01"], test.experimenter_link))
    for path in (f"experimenter/{token}", f"experimenter/{token}/overview", "experimenter/%ff"):
        assert get(f"{test.address}/{path}").status_code == 404
    assert post(f"{test.address}/experimenter/{token}/order", act="pilot").status_code == 404
    assert post(f"{test.address}/join/{token}/list", query={}, browser=token).status_code == 404
    for other in (key, token[:-1], "%25", "' OR 1 --", "%00"):
        assert post(f"{test.address}/listen/{other}/open").status_code == 404


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"button": 4}, 400),
        ({"button": -1}, 400),
        ({"button": "0"}, 400),
        ({"places": [[1, 1]]}, 400),
        ({"rt_ms": -1}, 400),
        ({"trial": 10**30}, 400),
        ({"trial": 2}, 409),
        ({"part": 0}, 409),
        ({"session": 2}, 409),
        ({"turn": "x" * 100_000}, 413),
    ],
    ids=range(10),
)
def test_a_bad_answer_is_refused(served, answers, change, status):
    listener = first(served()).enter()
    listener.start()
    assert listener.request("answer", listener.reply(**change)).status_code == status
    assert answers("trial") == []


def test_withdrawing_leaves_no_trace_in_the_file(served, answers, tmp_path):
    test = served(f"open_link = true\n{QUESTIONS}", listeners=1)
    listener = join(test, "a", participant="person-4711").enter(**ADMITTED)
    listener.start()
    listener.act("answer", **listener.reply(rt_ms=1234.5678))
    pending = listener.reply()
    traces = [b"person-4711", b"Martlesham", b"a" * 32, np.array(1234.5678, ">f8").tobytes()]
    assert all(trace in (tmp_path / STORE_NAME).read_bytes() for trace in traces)
    assert listener.act("withdraw")["stage"] == "withdrawn"
    assert listener.act("answer", **pending)["stage"] == "withdrawn"
    assert answers("trial") == []
    kept = b"".join(path.read_bytes() for path in tmp_path.glob(f"{STORE_NAME}*"))
    assert not [trace for trace in traces if trace in kept]
    assert ScriptedListener(test.links()["L01-2"]).state["stage"] == "consent"


def test_a_replacement_inherits_the_list(served, answers):
    test = served()
    dropout = first(test).enter()
    dropout.answer(2)
    order(test, "replace", "L01")
    assert dropout.act("open")["stage"] == "replaced"
    ScriptedListener(test.links()["L01-2"]).enter().answer()
    assert answers("stimulus")[:2] == answers("stimulus")[2:4]
    order(test, "delete", "L01")
    assert len(answers("stimulus")) == 4
    assert dropout.act("open")["stage"] == "deleted"


def test_the_experimenter_sees_progress_with_pilots_apart(served):
    test = served(practice=1)
    ScriptedListener(test.pilot_link()).enter().answer()
    assert not overview(test)["frozen"]
    listener = first(test).enter()
    listener.answer(3)
    reply = listener.reply()
    listener.act("answer", **{**reply, "button": (reply["button"] + 1) % 4})
    seen = overview(test)
    shown = ("name", "stage", "answered", "correct", "trials")
    assert [[each.get(name) for name in shown] for each in seen["listeners"]] == [
        ["L01", "trials", 3, 2, 4],
        ["pilot-1", "done", 4, 4, 4],
        ["L02", "unopened", None, None, 4],
    ]
    assert [(each["pilot"], each["answered"]) for each in seen["conditions"]] == [(0, 3), (1, 4)]
