import functools
import hashlib
import http.server
import io
import itertools
import re
import shutil
import threading
import zipfile

import polars as pl
import pytest
from support.small_study import GLIDES, cli, make_study, say, write_wav

import logatome
from logatome.analysis.phonetics import phone_features
from logatome.corpus.lists import read_words
from logatome.corpus.presets import hillenbrand, mrt
from logatome.corpus.words import closed_sets
from logatome.study.settings import read_study_file
from logatome.study.study import open_study


@pytest.mark.parametrize(
    ("corpus", "pattern"),
    [("fsdd", "{word}_{talker}_{take}.wav"), ("hillenbrand", "{talker:3}{word}.wav")],
)
def test_the_patterns_of_the_real_corpora_are_found(data, tmp_path, corpus, pattern):
    assert pattern in cli("init", tmp_path, "--audio", data / corpus / "audio")
    assert read_study_file(tmp_path / "study.toml").corpus.pattern == pattern


@pytest.mark.parametrize(
    "pattern",
    ["{take}-{word} {talker}.wav", "{talker}/rec_{word}_{take}.wav", "{word}/{talker}.{take}.wav"],
)
def test_word_and_talker_are_told_apart_by_ear(tmp_path, pattern):
    for number, word in enumerate(GLIDES):
        for talker in "5678":
            for take in range(4):
                name = pattern.format(word=number, talker=talker, take=take)
                write_wav(tmp_path / "audio" / name, say(word, talker, take))
    assert logatome.init(tmp_path / 'a "study"', audio=tmp_path / "audio").pattern == pattern
    assert logatome.run(tmp_path / 'a "study"').summary["trials"][0] == 64
    assert "not overwritten" in cli("init", tmp_path / 'a "study"', "--preset", "ollo", status=1)


def test_the_ollo_preset_is_meyers_list(data, tmp_path):
    cli("init", tmp_path, "--preset", "ollo")
    assert pl.read_csv(tmp_path / "words.csv").equals(pl.read_csv(data / "ollo/words.csv"))


@pytest.mark.parametrize(("preset", "words"), [("ollo", 150), ("alphabet", 26), ("digits", 10)])
def test_presets_write_valid_studies(tmp_path, preset, words):
    assert logatome.init(tmp_path, preset=preset).words == words
    assert read_study_file(tmp_path / "study.toml").corpus.manifest.name == "recordings.csv"


def test_logatomes_for_any_language(tmp_path):
    frames = ["--frame", "a_a", "--frame", "s t _ k = i yː"]
    cli("init", tmp_path, "--preset", "logatomes", *frames, "--phones", "ɲ, tʃ")
    assert pl.read_csv(tmp_path / "words.csv")["word", "phones", "target", "set"].rows() == [
        ("aɲa", "a ɲ a", "ɲ", "a_a"),
        ("atʃa", "a tʃ a", "tʃ", "a_a"),
        ("stik", "s t i k", "i", "st_k"),
        ("styːk", "s t yː k", "yː", "st_k"),
    ]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


@pytest.fixture
def served(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_hillenbrand_is_downloaded_with_its_listeners_answers(data, tmp_path, served, monkeypatch):
    real = data / "hillenbrand"
    groups = {"men.zip": "m", "women.zip": "w", "kids.zip": "[bg]"}
    members = {
        name: zipped({f"../../{p.name}": p.read_bytes() for p in real.glob(f"audio/{letters}*")})
        for name, letters in groups.items()
    }
    members["h95/iddata.dat"] = (real / "original/iddata.dat").read_bytes()
    (tmp_path / "all.zip").write_bytes(zipped(members))
    monkeypatch.setattr(hillenbrand, "URL", f"{served}/all.zip")
    assert "SHA-256" in cli("init", tmp_path / "h", "--preset", "hillenbrand", status=1)
    digest = hashlib.sha256((tmp_path / "all.zip").read_bytes()).hexdigest()
    monkeypatch.setattr(hillenbrand, "SHA256", digest)
    cli("init", tmp_path / "h", "--preset", "hillenbrand")
    for name in ("responses.csv", "talkers.csv", "words.csv"):
        assert pl.read_csv(tmp_path / "h" / name).equals(pl.read_csv(real / name))
    with open_study(tmp_path / "h") as study:
        assert len(study.corpus.recordings) == 1668
    assert {path.name for path in tmp_path.iterdir()} == {"all.zip", "h"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("none.zip", "404"), ("text.zip", "not a ZIP"), ("bomb.zip", "limit"), ("bare.zip", "iddata")],
)
def test_a_bad_archive_leaves_no_half_study(tmp_path, served, monkeypatch, name, message):
    monkeypatch.setattr(hillenbrand, "LARGEST_MB", 1)
    (tmp_path / "text.zip").write_text("<html>")
    (tmp_path / "bomb.zip").write_bytes(zipped({"men.zip": zipped({"m01ae.wav": bytes(10**7)})}))
    (tmp_path / "bare.zip").write_bytes(zipped({"m01ae.wav": b""}))
    arguments = ["--preset", "hillenbrand", "--archive", f"{served}/{name}"]
    assert message in cli("init", tmp_path / "h", *arguments, status=1)
    assert not list((tmp_path / "h").iterdir())


def test_a_lone_talker_is_not_taken_from_the_words_or_the_takes(tmp_path):
    audio = make_study(tmp_path, talkers=["solo"], takes=3) / "audio"
    printed = cli("init", tmp_path / "my study", "--audio", audio)
    assert "{talker}_{word}_{take}.wav" in printed
    assert f"logatome run '{tmp_path / 'my study'}'" in printed


@pytest.mark.parametrize(
    "pattern",
    [
        "{word}/{talker}{take:1}.wav",
        "{talker}_{word}{take:1}.wav",
        "{talker} [{word}] ({take}).wav",
    ],
)
def test_a_take_does_not_become_part_of_a_talker_or_a_word(tmp_path, pattern):
    for word, talker, take in itertools.product(GLIDES, ["ann", "bert", "cy"], "12"):
        name = pattern.format(word=word, talker=talker, take=take)
        write_wav(tmp_path / "audio" / name, say(word, talker, take))
    assert logatome.init(tmp_path, audio=tmp_path / "audio").pattern == pattern


@pytest.mark.parametrize(
    ("name", "takes", "pattern"),
    [
        ("{word}", 1, "{word}.wav"),
        ("T07F_{word}_{word}o_cut", 1, "{talker}_{word}_{_}_cut.wav"),
        ("{number:02}_{word}", 1, "{_}_{word}.wav"),
        ("m01{word}", 1, "{talker:3}{word}.wav"),
        ("{word}_{take}", 3, "{word}_{take}.wav"),
        ("{word}{take}", 2, "{word}{take:1}.wav"),
        ("{word}/{take}", 3, "{word}/{take}.wav"),
        ("{word}-{style}", 3, "{word}-{style}.wav"),
    ],
)
def test_the_names_of_one_talker_are_understood(tmp_path, name, takes, pattern):
    for number, (word, take) in enumerate(itertools.product(GLIDES, range(takes))):
        style = ["fast", "slow", "loud"][take]
        file = name.format(word=word, take=take + 1, number=number, style=style)
        write_wav(tmp_path / "audio" / f"{file}.wav", say(word, "solo", take))
    study = logatome.init(tmp_path, audio=tmp_path / "audio")
    assert (study.pattern, study.machines) == (pattern, ["predictor"])
    assert set(study.recordings["word"]) == set(GLIDES)
    assert study.recordings["talker"].n_unique() == 1


@pytest.mark.parametrize(
    ("name", "marks", "pattern"),
    [
        ("{talker}_{word}{mark}", ["", "_2", "_3"], "{talker}_{word}{?_{take:d}}.wav"),
        ("{talker}/{word}{mark}", ["", " (2)", " (3)"], "{talker}/{word}{? ({take:d})}.wav"),
        ("{word}{mark}_{talker}", ["", "2", "3"], "{word}{?{take:d}}_{talker}.wav"),
        ("{word}_{talker}{mark}", ["", "2"], "{word}_{talker}{?{take:d}}.wav"),
        ("{talker}_{word}{mark}", ["1", "2", "3"], "{talker}_{word}{take:d}.wav"),
    ],
)
def test_a_mark_that_only_some_takes_have_makes_no_new_word(tmp_path, name, marks, pattern):
    for (number, word), talker in itertools.product(enumerate(GLIDES), ["ann", "bert", "cy"]):
        for take, mark in enumerate(marks[: number + 1]):
            file = name.format(word=word, talker=talker, mark=mark)
            write_wav(tmp_path / "audio" / f"{file}.wav", say(word, talker, take))
    assert logatome.init(tmp_path, audio=tmp_path / "audio").pattern == pattern
    with open_study(tmp_path) as study:
        assert (set(study.corpus.words), len(study.corpus.talkers)) == (set(GLIDES), 3)
        assert len(study.corpus.recordings) == len(list(tmp_path.glob("audio/**/*.wav")))


def test_a_doubtful_guess_is_refused_and_a_doubtful_pattern_noted(tmp_path):
    for name in ("up1a", "up2b", "low", "low1c", "high1a"):
        write_wav(tmp_path / "audio" / f"{name}.wav", say("up", "solo"))
    start = ["init", tmp_path / "new", "--audio", tmp_path / "audio"]
    assert "only by what looks like a take's mark" in cli(*start, status=1)
    (tmp_path / "list.txt").write_text("up\nlow\nhigh\n")
    assert "word (3)" in cli(
        *start, "--pattern", "{word}{?{take}}", "--words", tmp_path / "list.txt"
    )
    for word in GLIDES:
        write_wav(tmp_path / "solo" / f"{word}_{word}o.wav", say(word, "solo"))
    study = logatome.init(tmp_path / "b", audio=tmp_path / "solo", pattern="{word}_{talker}.wav")
    assert "says only one word" in study.notes[0]


@pytest.mark.parametrize(
    ("place", "prefix"), [("data/audio", ""), ("data", "audio/"), ("study", "")]
)
def test_a_manifest_that_lies_there_is_used(tmp_path, place, prefix):
    rows = []
    for number, (word, talker) in enumerate(itertools.product(GLIDES, ["ann", "bob", "cy"])):
        write_wav(tmp_path / f"data/audio/{number % 2}_{number}.wav", say(word, talker))
        rows.append(f"{prefix}{number % 2}_{number}.wav;{word};{talker}\n")
    (tmp_path / place).mkdir(exist_ok=True)
    (tmp_path / place / "list.csv").write_text("File;Word;Talker\n" + "".join(rows[1:]))
    (tmp_path / place / "answers.csv").write_text("file,word,response\n0_0.wav,up,up\n")
    printed = cli("init", tmp_path / "study", "--audio", tmp_path / "data/audio")
    assert "1 audio file(s) are not in the manifest" in printed
    with open_study(tmp_path / "study") as study:
        corpus = study.corpus
    assert (len(corpus.words), len(corpus.talkers), len(corpus.recordings)) == (4, 3, 11)


def test_two_manifests_are_not_chosen_between(tmp_path):
    audio = make_study(tmp_path, takes=1) / "audio"
    for name in "ab":
        (audio / f"{name}.csv").write_text("file,word\nann_up_0.wav,u\nann_low_0.wav,l\n")
    assert "--manifest" in cli("init", tmp_path / "new", "--audio", audio, status=1)
    assert logatome.init(tmp_path / "new", manifest=audio / "b.csv").words == 2


@pytest.mark.parametrize(
    ("file", "text", "options"),
    [
        ("study/words.csv", "word\nja\nnein\n", {}),
        ("study/words.csv", "word\nja\nnein\n", {"preset": "digits"}),
        ("mine.txt", "ja\r\n\r\nnein\r\n", {"words": "mine.txt"}),
        ("mine.csv", "Word;Phones\nja;j a\nnein;n aɪ n\n", {"words": "mine.csv"}),
    ],
)
def test_a_list_of_ones_own_words_is_ready_to_record(tmp_path, monkeypatch, file, text, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    (tmp_path / file).write_bytes(text.encode())
    assert logatome.init("study", **options).words == 2
    settings = read_study_file(tmp_path / "study/study.toml")
    assert list(read_words(settings.corpus.words)) == ["ja", "nein"]
    assert settings.recording


def test_a_guessed_code_page_is_shown_and_another_can_be_named(tmp_path):
    for word in ("up", "low"):
        write_wav(tmp_path / f"{word}.wav", say(word, "solo"))
    manifest = "file,word,talker\nup.wav,čaj,Zoë\nlow.wav,ruka,Zoë\n"
    (tmp_path / "list.csv").write_bytes(manifest.encode("cp1250"))
    guessed = logatome.init(tmp_path / "a", audio=tmp_path)
    word = guessed.recordings.filter(file="up.wav")["word"].item()
    with open_study(tmp_path / "a") as study:
        for note in (guessed.notes[0], study.corpus.notes[0]):
            assert re.match(f'list.csv is not in Unicode.* cp125.*"{word}".*encoding', note)
    logatome.init(tmp_path / "b", audio=tmp_path, encoding="cp1251")
    with open_study(tmp_path / "b") as study:  # words.csv is in UTF-8, and stays so
        assert set(study.corpus.words) == {"иaj", "ruka"}
        assert not study.corpus.notes


def test_real_takes_are_not_heard_as_talkers(data, tmp_path):
    shutil.copytree(data / "french-consonants/audio", tmp_path / "audio")  # without its manifest
    study = logatome.init(tmp_path, audio=tmp_path / "audio")
    assert (study.words, study.recordings["talker"].n_unique()) == (16, 1)


@pytest.mark.parametrize(
    ("talkers", "installed", "machines"),
    [(4, False, ["discriminant", "hmm"]), (29, True, ["encoder", "hmm"]), (30, True, ["hmm"])],
)
def test_the_machines_suit_the_talkers(tmp_path, monkeypatch, talkers, installed, machines):
    monkeypatch.setattr("logatome.commands.init.extra_is_installed", lambda: installed)
    make_study(tmp_path, talkers=[f"t{number}" for number in range(talkers)], takes=1)
    pattern = ["--pattern", "{talker}_{word}_{take}.wav"]
    printed = cli("init", tmp_path / "new", "--audio", tmp_path / "audio", *pattern)
    assert list(read_study_file(tmp_path / "new/study.toml").machines) == machines
    assert ('pip install ".[pretrained]"' in printed) == (not installed)


def test_the_study_of_one_talker_runs_as_it_is_written(tmp_path):
    for word in GLIDES:
        write_wav(tmp_path / "audio" / f"{word}.wav", say(word, "solo"))
    logatome.init(tmp_path, audio=tmp_path / "audio", pattern="{word}.wav")
    result = logatome.run(tmp_path)
    result.raise_for_failures()
    accuracy = result.summary.filter(listener="predictor", condition="noise").sort("level")[
        "accuracy"
    ]
    assert accuracy[0] < 0.625 < accuracy[-1]


@pytest.mark.parametrize("preset", [None, "mrt"])
def test_ntias_names_give_the_recorded_sets_of_the_rhyme_test(tmp_path, preset):
    for name in ("F1_b2_w1", "F1_b23_w2", "M4_b50_w6"):
        write_wav(tmp_path / f"audio/{name}_orig.wav", say("up", "ann", rate_hz=48000), 48000)
    new = logatome.init(tmp_path / "study", audio=tmp_path / "audio", preset=preset)
    with open_study(new.path) as study:
        corpus = study.corpus
    assert (list(corpus.closed_sets), list(corpus.talkers)) == (["b2", "b23", "b50"], ["F1", "M4"])
    assert corpus.carrier == "Please select the word {word}"
    oil = corpus.words[corpus.by_file["F1_b23_w2_orig.wav"].word]
    assert (oil.label, oil.phones, oil.target) == ("oil", ("ɔɪ", "l"), "∅")


def test_the_rhyme_test_has_the_standards_words_and_sets_that_differ_in_one_consonant(data):
    words = mrt.words()
    assert [(w.id, w.label, w.set) for w in words] == pl.read_csv(data / "mrt/words.csv").rows()
    assert sum(word.attributes["position"] == "initial" for word in words) == 150
    assert all(len({word.target for word in each}) == 6 for each in closed_sets(words).values())
    assert all(phone_features(phone) for word in words for phone in (*word.phones, word.target))
    sounds = {word.label: word.phones for word in words}
    assert all(sounds[word.label] == word.phones for word in words)


def test_a_frame_and_its_phones_may_each_be_one_text(tmp_path):
    assert logatome.init(tmp_path, preset="logatomes", frames="a_a", phones="p t sh").words == 3
