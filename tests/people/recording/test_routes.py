import io
import itertools
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from support.recording import WORDS, Talker, audio_files, manifest, room_noise, write_study
from support.small_study import RATE_HZ, cli, say

import logatome
from logatome.audio.files import read_audio
from logatome.commands.record import recording
from logatome.errors import LogatomeError
from logatome.people.recording.settings import MAX_TRIES
from logatome.study.study import open_study

SEX = '[{ name = "sex", text = "Sex?", choices = ["f", "m"], balance = true }]'


def booth(folder):
    return recording(folder, port=0, jobs=1)


def first_talker(served, **answers):
    return Talker(served.links()["T01"]).begin(**answers)


def experimenter(served, path, **order):
    address = f"{served.experimenter_link}/{path}"
    response = Talker.client.post(address, json=order) if order else Talker.client.get(address)
    return response.raise_for_status()


def test_the_corpus_runs_while_recording_goes_on(tmp_path):
    write_study(tmp_path, 'talkers = 4\nstyles = ["fast", "slow"]', questions=SEX)
    with booth(tmp_path) as served:
        for link, voice, sex in zip(served.links().values(), "abc", "fmf", strict=False):
            Talker(link, voice).begin(sex=sex).finish()
        Talker(served.links()["T04"], "d").begin(sex="m").speak()
        trials = logatome.run(tmp_path, jobs=1).trials
    assert manifest(tmp_path).columns == ["file", "word", "talker", "style", "take", "sex"]
    assert len(trials) == 3 * 8 + 1
    assert dict(trials.select("talker", "sex").iter_rows()) == {
        "T01": "f",
        "T02": "m",
        "T03": "f",
        "T04": "m",
    }
    assert (trials["word"] == trials["response"]).mean() > 0.8  # each file has its prompt's word


def test_prompts_are_complete_mixed_and_different_for_each_talker(tmp_path):
    words = "word,label,use\nup,,\ndown,,\nlow,,\nhigh,,\ns1,It goes up.,training"
    styles = 'styles = ["loud", "sung"]\ninstructions = { sung = "Singen Sie." }\nlanguage = "de"'
    write_study(tmp_path, f"{styles}\nseconds = 2", words=words, takes=2)
    with booth(tmp_path) as served:
        one, other = (Talker(served.links()[name]).begin().finish() for name in ("T01", "T02"))
    labels = [prompt["label"] for prompt in one]
    assert labels != [prompt["label"] for prompt in other]
    assert all(a != b for a, b in itertools.pairwise(labels))
    assert len({prompt["style"] for prompt in one[:4]} | {p["style"] for p in other[:4]}) == 2
    assert Counter((p["instruction"], p["seconds"]) for p in one) == {
        ("Sprechen Sie laut.", 2): 8,
        ("Singen Sie.", 2): 8,
        (None, None): 1,
    }
    rows = manifest(tmp_path).filter(talker="T01")
    assert rows.select("word", "style", "take").n_unique() == len(rows) == 17
    with open_study(tmp_path) as study:
        assert len(study.corpus.recordings) - len(study.corpus.testable) == 2


def test_a_take_is_stored_as_it_came_and_once(tmp_path):
    samples = say("up", "ann", silence_s=0.2)
    with booth(write_study(tmp_path)) as served:
        talker = first_talker(served)
        take = talker.take(samples)
        assert [talker.send(*take), talker.send(*take), talker.state["done"]] == [None, None, 1]
        [file] = audio_files(tmp_path)
        assert manifest(tmp_path)["file"].to_list() == [file]
    stored, rate_hz = read_audio(tmp_path / "recordings" / file)
    assert rate_hz == RATE_HZ
    np.testing.assert_allclose(stored, samples, rtol=0, atol=2**-23)


def test_faulty_takes_are_kept_apart_and_prompted_again_until_the_talker_moves_on(tmp_path):
    word = say("up", "ann", silence_s=0.2)
    faulty = {"empty": room_noise(), "level": word * 30, "truncated": word[: len(word) // 2]}
    with booth(write_study(tmp_path)) as served:
        talker = first_talker(served)
        key, label = (talker.state["prompt"][name] for name in ("key", "label"))
        for fault, samples in faulty.items():
            assert not talker.act("skip", name=key)["may_skip"]
            assert talker.speak(samples) == fault
            assert talker.state["prompt"]["key"] == key
        assert talker.state["may_skip"]
        talker.act("skip", name=key)
        assert len(talker.finish()) == len(manifest(tmp_path)) == 3
        assert sum("/rejected/" in file for file in audio_files(tmp_path)) == 3

        shown = experimenter(served, "overview").json()["talkers"][0]
        assert [shown[n] for n in ("stage", "recorded", "rejected")] == ["done", 3, 3]
        assert [prompt["label"] for prompt in shown["left_out"]] == [label]
        assert shown["processing"] == ["noise suppression"]
        takes = pl.read_csv(io.BytesIO(experimenter(served, "takes.csv").content))
        assert takes["rejected"].to_list() == [*faulty, None, None, None]
        assert sorted(takes["file"]) == audio_files(tmp_path)
        assert json.loads(takes["applied"][0])["echoCancellation"] is False

        experimenter(served, "order", act="unskip", token=shown["token"])
        assert talker.act("open")["prompt"]["key"] == key


def test_one_prompt_cannot_fill_the_disk_unless_the_experimenter_asks_for_it_again(tmp_path):
    with booth(write_study(tmp_path)) as served:
        talker = first_talker(served)
        prompt = talker.state["prompt"]
        for take in [talker.take(room_noise()) for _ in range(MAX_TRIES + 2)]:
            talker.send(*take)
        assert talker.state["done"] == 1
        assert len(audio_files(tmp_path)) == MAX_TRIES
        experimenter(served, "order", act="unskip", token=talker.link.rpartition("/")[2])
        assert (talker.act("open")["prompt"], talker.state["may_skip"]) == (prompt, False)
        assert talker.speak() is None
        assert manifest(tmp_path)["word"].to_list() == [prompt["label"]]


def test_an_unused_link_stays_removed_and_an_order_that_comes_twice_adds_one(tmp_path):
    def remove(name):
        order = {"act": "remove", "token": served.links()[name].rpartition("/")[2]}
        return Talker.client.post(f"{served.experimenter_link}/order", json=order).status_code

    with booth(write_study(tmp_path, "talkers = 3")) as served:
        for _ in range(2):
            experimenter(served, "order", act="add", seen=3)
        link, talker = served.links()["T02"], first_talker(served)
        assert [remove(name) for name in ("T04", "T02", "T01")] == [200, 200, 409]
        assert Talker.client.post(f"{link}/open").status_code == 404
        talker.act("withdraw")
        assert list(served.links()) == ["T03", "T04"]
    with booth(tmp_path) as served:
        assert list(served.links()) == ["T03", "T04"]
        assert [remove("T03"), remove("T04")] == [200, 409]
        experimenter(served, "order", act="add")
        assert list(served.links()) == ["T02", "T04"]
        assert Talker.client.post(f"{served.address}/record/{link[-32:]}/open").status_code == 404


def test_a_redone_take_and_that_of_a_second_window_are_kept_outside_the_manifest(tmp_path):
    with booth(write_study(tmp_path)) as served:
        talker = first_talker(served)
        prompt, elsewhere = talker.state["prompt"], talker.take()
        talker.speak()
        [first] = manifest(tmp_path)["file"]
        assert talker.send(*elsewhere) == "surplus"
        assert talker.act("redo", name=talker.upload)["prompt"] == prompt
        assert manifest(tmp_path).is_empty()
        talker.speak()
    [second] = manifest(tmp_path)["file"]
    assert {first, second} < set(audio_files(tmp_path))
    assert first != second


def test_bad_requests_store_nothing(tmp_path):
    with booth(write_study(tmp_path)) as served:
        early = Talker(served.links()["T02"])
        talker = first_talker(served)
        path, content = talker.take()
        assert early.post(path, content=content).status_code == 409
        for body in (b"", content[:-1], np.array([0, np.nan], "<f4").tobytes()):
            assert talker.post(path, content=body).status_code == 400
        assert talker.post(path, content=bytes(4 * RATE_HZ * 40 + 4)).status_code == 413
        assert talker.post(f"{path}?doubt=x", content=content).status_code == 400
        assert talker.post(path.replace(talker.state["prompt"]["key"], "x")).status_code == 409
        assert Talker.client.post(f"{served.address}/record/x/{path}").status_code == 404
        for page in ("", "/overview", "/takes.csv"):
            assert Talker.client.get(f"{served.address}/talkers/x{page}").status_code == 404
        assert audio_files(tmp_path) == []
        assert talker.speak(np.zeros(1)) == "empty"
        assert experimenter(served, "overview").json()["talkers"][0]["rejected"] == 1
        take = f"take/{talker.link[-32:]}/{talker.upload}"
        for kind in ("wav", "svg"):
            experimenter(served, f"{take}.{kind}")
            for page in (
                f"{served.address}/talkers/x/{take}",
                f"{served.experimenter_link}/{take}0",
            ):
                assert Talker.client.get(f"{page}.{kind}").status_code == 404


def test_any_word_gets_a_file_of_its_own_and_any_answer_is_read_back(tmp_path):
    words = ["s", "S", "a/../../b", "con", "ʃ" * 200, "ʃ" * 201, "=1+1", "a?"]
    question = '[{ name = "place", text = "Where?" }]'
    write_study(tmp_path, words="\n".join(["word", *words]), questions=question)
    answers = {'=A1;"b",\tc\0\n;;;;;;;;': '=A1;"b", c ;;;;;;;;', "Köln": "Köln"}
    with booth(tmp_path) as served:
        for link, answer in zip(served.links().values(), answers, strict=False):
            Talker(link).begin(place=answer).finish()
    files = audio_files(tmp_path)
    assert len({file.casefold() for file in files}) == 2 * len(words)
    assert all(file.count("/") == 1 and "?" not in file for file in files)
    with open_study(tmp_path) as study:
        assert Counter(r.word for r in study.corpus.recordings) == dict.fromkeys(words, 2)
        assert {r.attributes["place"] for r in study.corpus.recordings} == set(answers.values())


def test_a_foreign_manifest_and_foreign_audio_are_never_overwritten(tmp_path):
    write_study(tmp_path, words="word\nup\ndown")
    (tmp_path / "recordings" / "T01").mkdir(parents=True)
    theirs = [tmp_path / "recordings" / name for name in ("recordings.csv", "T01/T01_up_1.wav")]
    for path in theirs:
        path.write_bytes(b"mine")
    assert "did not write this manifest" in cli("record", tmp_path, "--port", 0, status=1)
    assert theirs[0].read_bytes() == b"mine"
    theirs[0].unlink()
    with booth(tmp_path) as served:
        talker = first_talker(served)
        talker.finish()
        assert "T01/T01_up_1~2.wav" in manifest(tmp_path)["file"]
        talker.act("withdraw")
    assert audio_files(tmp_path) == ["T01/T01_up_1.wav"]
    assert theirs[1].read_bytes() == b"mine"


def test_a_manifest_edited_meanwhile_is_left_alone_and_holds_up_nobody(tmp_path):
    path = tmp_path / "recordings" / "recordings.csv"
    with booth(write_study(tmp_path)) as served:
        talker = first_talker(served)
        path.write_bytes(b"edited")
        talker.finish()
        assert path.read_bytes() == b"edited"
        assert "edited since" in experimenter(served, "overview").json()["problem"]
        path.unlink()
    assert len(manifest(tmp_path)) == 4


def test_two_servers_of_one_study_lose_no_row(tmp_path):
    with booth(write_study(tmp_path)) as one, booth(tmp_path) as other:
        talkers = first_talker(one), Talker(other.links()["T02"]).begin()
        for talker in talkers * 2:
            talker.speak()
    assert len(manifest(tmp_path)) == 4


def test_withdrawal_deletes_all_of_one_talker(tmp_path):
    question = '[{ name = "place", text = "Where?" }]'
    write_study(tmp_path, "talkers = 2\n[prepare]\npeak = 0.5", questions=question)
    with booth(tmp_path) as served:
        leaving = first_talker(served, place="Ottery")
        late = leaving.take()
        leaving.speak(room_noise())
        leaving.finish()
        Talker(served.links()["T02"]).begin(place="Widecombe").finish()
        logatome.prepare(tmp_path, jobs=1)
        assert len(list(tmp_path.rglob("T01*.wav"))) == 9
        assert leaving.act("withdraw")["stage"] == "withdrawn"
        assert leaving.post(late[0], content=late[1]).status_code == 409
        assert leaving.act("consent")["stage"] == "withdrawn"
        assert list(served.links()) == ["T02", "T03"]
    assert not list(tmp_path.rglob("T01*"))
    assert sorted(manifest(tmp_path)["file"]) == audio_files(tmp_path) != []
    left = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"Widecombe" in left
    assert b"Ottery" not in left


def test_a_talker_whom_the_experimenter_deletes_is_not_told_that_they_withdrew(tmp_path):
    with recording(write_study(tmp_path, "talkers = 2"), port=0) as served:
        deleted, leaving = (Talker(link).begin() for link in served.links().values())
        leaving.act("withdraw")
        for talker in (deleted, leaving):
            experimenter(served, "order", act="delete", token=talker.link.rpartition("/")[2])
        assert [each.act("withdraw")["stage"] for each in (deleted, leaving)] == [
            "deleted",
            "withdrawn",
        ]


def test_questions_screen_and_balance(tmp_path):
    questions = SEX[:-1] + ', { name = "age", text = "Age?", min = 18 }]'
    with booth(write_study(tmp_path, "talkers = 2", questions=questions)) as served:

        def stage(name, **answers):
            return Talker(served.links()[name]).begin(**answers).state["stage"]

        assert stage("T01", sex="f", age="20") == "prompts"
        assert stage("T02", sex="f", age="20") == "screened"
        assert stage("T03", sex="m", age="17") == "screened"
        talker = Talker(served.links()["T04"])
        talker.act("consent")
        assert talker.post("questions", json={"answers": {"sex": "m"}}).status_code == 400
        assert stage("T04", sex="m", age="18") == "prompts"
        experimenter(served, "order", act="add")
        assert list(served.links()) == ["T01", "T04", "T05"]


def test_a_table_of_talkers_gives_the_names_and_spares_its_questions(tmp_path):
    (tmp_path / "talkers.csv").write_text("talker,sex\nann,f\nbob,m\n", encoding="utf-8")
    write_study(tmp_path, corpus='talkers = "talkers.csv"', questions=None)
    with booth(tmp_path) as served:
        assert list(served.links()) == ["ann", "bob"]
        Talker(served.links()["bob"]).begin(age="31", dialect="Kent").finish()
    with open_study(tmp_path) as study:
        known = study.corpus.attributes(study.corpus.recordings[0])
    assert [known[name] for name in ("talker", "sex", "age")] == ["bob", "m", "31"]


def test_a_restart_follows_the_study_and_the_files(tmp_path):
    with booth(write_study(tmp_path)) as served:
        first_talker(served).finish()
    (tmp_path / "recordings" / "T01" / "T01_up_1.wav").unlink()
    write_study(tmp_path, words=WORDS.replace("high", "new"))
    with booth(tmp_path) as served:
        assert "T01_up_1.wav" in served.notes[0]
        assert "high" in served.notes[1]
        assert sorted(manifest(tmp_path)["word"]) == ["down", "low"]
        assert {prompt["label"] for prompt in first_talker(served).finish()} == {"up", "new"}
    (tmp_path / "recordings").rename(tmp_path / "elsewhere")
    with pytest.raises(LogatomeError, match="holds none of the 5 takes"), booth(tmp_path):
        pass


@pytest.mark.parametrize("preset", ["ollo", "alphabet", "digits"])
def test_presets_are_ready_to_record(tmp_path, preset):
    logatome.init(tmp_path, preset=preset)
    with booth(tmp_path) as served:
        assert served.prompts == {"ollo": 150 * 6 * 3, "alphabet": 78, "digits": 30}[preset]
        talker = Talker(served.links()["T01"])
        sex = talker.act("consent")["questions"][0]["choices"][0]
        assert talker.begin(sex=sex, age="30", dialect="none").speak() is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("takes = 1", 'styles = ["fats"]', 'Did you mean "fast"?'),
        ("takes = 1", 'instructions = { sung = "Sing." }', "not among the `styles`"),
        ("takes = 1", 'texts = { consnet = "x" }', 'Did you mean "consent"?'),
        ("questions = []", 'questions = [{ name = "end", text = "?" }]', "has such a column"),
        ("questions = []", 'questions = [{ name = "kind", text = "?" }]', "has one too"),
        ('words = "words.csv"', "", "no words to prompt"),
        ("recordings.csv", "recordings.xlsx", "CSV manifest"),
    ],
)
def test_a_study_that_cannot_be_recorded_says_why(tmp_path, old, new, message):
    path = write_study(tmp_path, words="word,kind\na,x\nb,y") / "study.toml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    assert message in cli("record", tmp_path, "--port", 0, status=1)
    assert not (tmp_path / "recordings").exists()
