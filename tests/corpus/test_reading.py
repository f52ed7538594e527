import os
import unicodedata

import numpy as np
import pytest
import soundfile
from support.small_study import RATE_HZ, cli, edit_study, make_study, say, write_wav

from logatome.corpus.reading import read_corpus
from logatome.corpus.settings import CorpusSettings
from logatome.errors import LogatomeError
from logatome.people.listening.tables import STIMULI_FOLDER
from logatome.storage.cache import Cache


def read(folder, cache=None, **settings):
    if "manifest" not in settings:
        settings = {"audio": ".", "pattern": "{talker}_{word}"} | settings
    return read_corpus(
        CorpusSettings.model_validate(settings, context={"folder": folder}), cache=cache
    )


@pytest.fixture
def folder(tmp_path):
    for name in ("ann_up", "ann_low", "bob_up"):
        write_wav(tmp_path / f"{name}.wav", say(*name.split("_")[::-1]))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "kind", "depth", "rate_hz"),
    [
        ("bob_low.WAV", "WAV", "PCM_24", 8000),
        ("bob_low.wav", "WAV", "FLOAT", 44100),
        ("bob_low.wav", "NIST", "PCM_16", 8000),
        ("bob_low.sph", "NIST", "ULAW", 16000),
        ("bob_low.flac", "FLAC", "PCM_24", 48000),
    ],
)
def test_any_format_and_rate_gives_the_same_sound(folder, name, kind, depth, rate_hz):
    def tone(rate_hz):
        return 0.3 * np.sin(2 * np.pi * 440 * np.arange(rate_hz) / rate_hz) * np.hanning(rate_hz)

    soundfile.write(folder / name, tone(rate_hz), rate_hz, depth, format=kind)
    corpus = read(folder)
    assert corpus.rate_hz == RATE_HZ
    np.testing.assert_allclose(corpus.load(corpus.by_file[name]), tone(RATE_HZ), atol=0.01)
    assert any("resampled" in note for note in corpus.notes) == (rate_hz != RATE_HZ)


def test_channels_that_differ_are_never_averaged(folder):
    speech = say("low", "bob")
    soundfile.write(folder / "bob_low.wav", np.c_[speech * 0, speech], RATE_HZ)
    with pytest.raises(LogatomeError, match="channel = 1"):
        read(folder)
    corpus = read(folder, channel=2)
    np.testing.assert_allclose(corpus.load(corpus.by_file["bob_low.wav"]), speech, atol=1e-4)


def test_all_damaged_files_are_named_in_one_message(tmp_path):
    audio = make_study(tmp_path) / "audio"
    whole = (audio / "ann_up_0.wav").read_bytes()
    (audio / "ann_up_0.wav").write_bytes(b"")
    (audio / "ann_up_1.wav").write_bytes(whole[:2000])
    (audio / "bob_up_0.wav").write_text("not audio at all, but long enough for a header" * 3)
    soundfile.write(audio / "bob_up_1.wav", [0.1, np.nan], RATE_HZ, "FLOAT")
    write_wav(audio / "cyd_up_0.wav", np.zeros(0))
    write_wav(audio / "cyd_up_1.wav", np.zeros(121 * RATE_HZ))
    message = cli("run", tmp_path, status=1)
    for name, cause in [
        ("ann_up_0", "the file is empty"),
        ("ann_up_1", "cut short"),
        ("bob_up_0", "not WAV"),
        ("bob_up_1", "some samples are NaN"),
        ("cyd_up_0", "it holds no samples"),
        ("cyd_up_1", "longer than the limit of 120 s"),
    ]:
        assert f"{name}.wav: {cause}" in message


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "NIST", "AIFF"])
def test_a_file_that_was_cut_short_is_damaged_in_any_format(folder, kind):
    soundfile.write(folder / "bob_low.wav", np.tile(say("low", "bob"), 4), RATE_HZ, format=kind)
    os.truncate(folder / "bob_low.wav", (folder / "bob_low.wav").stat().st_size * 2 // 3)
    assert [recording.file for recording in read(folder).damaged] == ["bob_low.wav"]


def test_litter_is_passed_over_but_other_audio_is_named(folder):
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "._ann_up.wav").write_bytes(b"\0")
    write_wav(folder / "calibration.wav", say("up", "x"))
    write_wav(folder / unicodedata.normalize("NFD", "zoë_up.wav"), say("up", "zoë"))
    (folder / "talkers.csv").write_text("talker\nann\nbob\nzoë\n", encoding="utf-8")
    corpus = read(folder, talkers="talkers.csv")
    assert list(corpus.by_file) == ["ann_low.wav", "ann_up.wav", "bob_up.wav", "zoë_up.wav"]
    assert "calibration.wav" in corpus.notes[0]


@pytest.mark.parametrize("out", ["results", ".", "audio"])
def test_our_own_output_is_never_read_as_recordings(tmp_path, out):
    make_study(tmp_path, "")
    (tmp_path / "study.toml").write_text(
        '[corpus]\naudio = "."\npattern = "{talker}_{word}_{take}"'
    )
    cli("render", tmp_path, "--out", tmp_path / out)
    write_wav(tmp_path / STIMULI_FOLDER / "ann_up_0.wav", say("up", "ann"))
    assert len(read(tmp_path, pattern="{talker}_{word}_{take}").recordings) == 32


def test_prepared_copies_can_be_the_corpus_of_another_study(tmp_path):
    cli("prepare", make_study(tmp_path, "[prepare]\npeak = 0.5"))
    assert len(read(tmp_path / "prepared", pattern="{talker}_{word}_{take}").recordings) == 32


def test_lossy_files_are_read_with_a_note_unless_they_are_copies(folder):
    whole = len(read(folder).recordings)
    for word, suffix in (("up", "mp3"), ("low", "ogg")):
        soundfile.write(
            folder / f"ann_{word}.{suffix}", *soundfile.read(folder / f"ann_{word}.wav")
        )
    (folder / "ann_low.wav").unlink()
    corpus = read(folder, pattern="{talker}_{word}")
    assert len(corpus.recordings) == whole
    left_out, lossy = corpus.notes
    assert "were left out" in left_out
    assert left_out.endswith(": ann_up.mp3.")
    assert "lossy format" in lossy
    assert lossy.endswith(": ann_low.ogg.")


def test_what_would_be_lost_or_bend_the_results_is_named(folder):
    assert not read(folder).notes
    (folder / "bob_low.m4a").touch()
    write_wav(folder / "backup" / "ann_up.wav", say("up", "ann"))
    (folder / "talkers.csv").write_text("talker\nann\nbob\ndan")
    notes = "\n".join(read(folder, talkers="talkers.csv").notes)
    for named in ("bob_low.m4a", "backup/ann_up.wav (as ann_up.wav)", ": dan."):
        assert named in notes
    assert "These words have no recording: low." in read(folder, leave_out={"word": "low"}).notes


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["zo\udce9_up.wav"], "not in UTF-8"), (["zoé_up.wav", "zoe\u0301_up.wav"], "two files")],
)
def test_names_that_cannot_be_kept_apart_are_refused(folder, monkeypatch, names, cause):
    monkeypatch.setattr(os, "walk", lambda *_, **__: [(str(folder), [], names)])
    with pytest.raises(LogatomeError, match=cause):
        read(folder)


def test_a_subfolder_that_cannot_be_listed_is_not_passed_over(folder, monkeypatch):
    def scandir(path, listing=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return listing(path)

    (folder / "locked").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(LogatomeError, match="locked: this folder cannot be read"):
        read(folder)


def test_an_edit_that_keeps_size_and_time_is_seen(folder):
    cache, path = Cache(folder / ".cache"), folder / "ann_up.wav"
    os.utime(path, (1e9, 1e9))
    before = read(folder, cache).digest
    assert read(folder, cache).digest == before
    write_wav(path, -say("up", "ann"))
    os.utime(path, (1e9, 1e9))
    assert read(folder, cache).digest != before


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("word\nup\nlow\nup\n", 'line 4: the word "up" has a row already, on line 2'),
        ("word\nup\nlowe\n", 'the word "low" is not in the table of words. Did you mean "lowe"'),
        ("word,set\nup,a\nlow,\n", 'line 3: "low" has no `set`'),
        ("word,set\nup,a\nlow,b\n", "nothing to choose"),
        ("word\nup\nlow\n*\n", "stands for a rejection"),
    ],
)
def test_bad_word_tables(folder, table, message):
    (folder / "words.csv").write_text(table)
    with pytest.raises(LogatomeError, match=message):
        read(folder, words="words.csv")


def test_a_manifest_gives_attributes_and_stretches(folder):
    (folder / "m.csv").write_text(
        "file,word,talker,style,start,end\n"
        "ANN_UP,NA,01,x,,\nbob_up.wav,1e3,1,y,0.1,0.2\nbob_up.wav,NA,1,x,0.2,\n"
    )
    (folder / "styles.csv").write_text("style,pace\nx,fast\ny,slow\n")
    corpus = read(folder, manifest="m.csv", tables=["styles.csv"])
    assert [(r.file, r.word, r.talker, r.attributes["pace"]) for r in corpus.recordings] == [
        ("ann_up.wav", "NA", "01", "fast"),
        ("bob_up@100.wav", "1e3", "1", "slow"),
        ("bob_up@200.wav", "NA", "1", "fast"),
    ]
    np.testing.assert_allclose(
        corpus.load(corpus.recordings[1]), say("up", "bob")[800:1600], atol=1e-4
    )


def test_rows_that_name_no_file_are_all_reported(folder):
    (folder / "m.csv").write_text("file,word,talker\nx.wav,a,t\nann_up.wav,b,t\ny.wav,c,t\n")
    with pytest.raises(LogatomeError, match=r'"x.wav" \(line 2\), "y.wav" \(line 4\)'):
        read(folder, manifest="m.csv")


def test_choosing_recordings(tmp_path):
    make_study(tmp_path)
    chosen = {"only": {"take": 1, "talker": ["ann", "bob"]}, "leave_out": {"file": "bob_up_1"}}
    corpus = read(tmp_path, pattern="{talker}_{word}_{take}", **chosen)
    assert (len(corpus.recordings), list(corpus.talkers)) == (7, ["ann", "bob"])
    edit_study(tmp_path, 'leave_out = { talker = "anne" }')
    assert 'Did you mean "ann"' in cli("run", tmp_path, status=1)


def test_phones_as_phoneticians_write_them(folder):
    table = "word,phones,target\nup,/ʌ p/,[p]\nlow,ləʊ,l"
    (folder / "words.csv").write_text(table, encoding="utf-8")
    corpus = read(folder, words="words.csv")
    assert (corpus.words["up"].phones, corpus.words["up"].target) == (("ʌ", "p"), "p")
    assert "`phones` of low have no spaces" in corpus.notes[0]


def test_talkers_who_differ_only_in_case_are_named(folder):
    rows = "file,word,talker\nann_up.wav,up,ann\nann_low.wav,low,Ann"
    (folder / "list.csv").write_text(rows)
    assert "differ only in case" in read(folder, manifest="list.csv").notes[0]


def test_one_file_on_another_scale_is_refused_but_a_whole_corpus_is_not(tmp_path):
    first, *others = (make_study(tmp_path, "") / "audio").iterdir()
    soundfile.write(first, soundfile.read(first)[0] * 32768, RATE_HZ, "FLOAT")
    assert first.name in cli("render", tmp_path, status=1)
    for path in others:
        soundfile.write(path, soundfile.read(path)[0] * 32768, RATE_HZ, "FLOAT")
    assert "nothing clips, the stimuli got a gain" in cli("render", tmp_path)


def test_a_corpus_of_one_talker_need_not_name_them(folder):
    (folder / "list.csv").write_text("file,word\nann_up.wav,up\nann_low.wav,low")
    for corpus in read(folder, manifest="list.csv"), read(folder, pattern="ann_{word}"):
        assert list(corpus.talkers) == ["talker"]
        assert not any("No talker is named" in note for note in corpus.notes)
    assert "No talker is named" in read(folder, pattern="{_}_{word}").notes[0]
    (folder / "talkers.csv").write_text("talker,sex\nann,f")
    assert read(folder, manifest="list.csv", talkers="talkers.csv").talkers == {"ann": {"sex": "f"}}


def test_talkers_under_another_heading_are_not_taken_for_one(folder):
    (folder / "list.csv").write_text("file,word,Speaker\nann_up.wav,up,a\nbob_low.wav,low,b")
    with pytest.raises(LogatomeError, match='"Speaker" says who spoke'):
        read(folder, manifest="list.csv")
    (folder / "talkers.csv").write_text("talker\nann\nbob")
    with pytest.raises(LogatomeError, match="table of talkers lists 2"):
        read(folder, pattern="{_}_{word}", talkers="talkers.csv")
