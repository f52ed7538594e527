"""The front door: a study from Python values, or loaded from its file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import soundfile
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from support.small_study import GLIDES, HMM, NOISE, RATE_HZ, TALKERS, make_study, say, write_wav

import logatome
from logatome.audio.files import samples_to_pcm
from logatome.study.study import open_study
from logatome.study.trials import given_answers

SAID = [(talker, word, take) for talker in TALKERS for word in GLIDES for take in range(2)]
CORPUS = {
    "audio": [samples_to_pcm(say(word, talker, take)) for talker, word, take in SAID],
    "word": [word for _, word, _ in SAID],
    "talker": [talker for talker, _, _ in SAID],
    "rate_hz": RATE_HZ,
}
CONDITIONS = {"clean": [], "noise": [{"type": "noise", "kind": "white", "snr_db": [-6, 6]}]}


def test_a_notebook_goes_from_arrays_and_a_model_to_a_plot_beside_people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heard = [word if n % 4 else "low" for n, word in enumerate(CORPUS["word"])]  # made-up answers
    answers = pd.DataFrame({"file": [f"{n}.wav" for n in range(len(heard))], "response": heard})
    study = logatome.Study(
        corpus=CORPUS, machines={"logistic": LogisticRegression()}, responses=answers
    )
    trials = study.run().trials
    ax = logatome.plot.accuracy(trials, ax=Figure().subplots())

    machine = trials.filter(listener="logistic")
    machine_per_cent = 100 * (machine["word"] == machine["response"]).mean()
    dots = [x for line in ax.lines if line.get_marker() != "None" for x in line.get_xdata()]
    assert machine_per_cent > 90
    assert sorted(dots) == pytest.approx([87.5, machine_per_cent])  # 4 of 32 answers are wrong
    assert not list(tmp_path.iterdir())


def test_a_study_in_memory_gives_the_trials_of_its_twin_on_disk(tmp_path, monkeypatch):
    on_disk = logatome.Study.load(make_study(tmp_path / "disk", NOISE + HMM)).run()
    (here := tmp_path / "empty").mkdir()
    monkeypatch.chdir(here)
    names = ["_".join(map(str, each)) for each in SAID]
    corpus = CORPUS | {"file": names, "take": [take for *_, take in SAID]}
    machines = {"hmm": {"type": "hmm", "draws": 1}}
    result = logatome.Study(corpus=corpus, conditions=CONDITIONS, machines=machines).run()
    assert result.trials.equals(on_disk.trials)
    assert result.report.is_file()
    assert not list(here.iterdir())


def test_a_stimulus_is_what_render_writes(tmp_path):
    study = logatome.Study(corpus=CORPUS, conditions=CONDITIONS, out=tmp_path)
    logatome.render(study, conditions=["noise"])
    samples, rate_hz = study.stimulus("3.wav", "noise", -6)
    written, written_hz = soundfile.read(tmp_path / "stimuli/noise/-6/3.wav", dtype="float32")
    assert np.array_equal(samples, written)
    assert rate_hz == written_hz
    clean = logatome.Study(corpus=CORPUS).stimulus("3.wav")[0]
    assert np.array_equal(samples_to_pcm(clean), CORPUS["audio"][3])
    for arguments, cause in {
        ("3.wav", "noise", 1): "has the levels -6",
        ("3.wav", "noise"): "has the levels -6",
        ("3.wav", "clean", 0): "has no levels",
        ("3.wav", "noize"): 'Did you mean "noise"',
        ("99.wav",): "not one of the recordings",
    }.items():
        with pytest.raises(logatome.LogatomeError, match=cause):
            study.stimulus(*arguments)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_frames_stand_for_tables(frame):
    words = frame({"word": list(GLIDES), "set": ["glide", "glide", "flat", "flat"]})
    answers = {"listener": ["Zoë", "=1+1"], "file": ["0.wav", "1.wav"], "response": ["up", "down"]}
    trials = logatome.Study(corpus=CORPUS | {"words": words}, responses=frame(answers)).run().trials
    assert trials.select("listener", "word", "response", "set", "alternatives").rows() == [
        ("Zoë", "up", "up", "glide", 2),
        ("=1+1", "up", "down", "glide", 2),
    ]


def test_each_command_reads_the_recordings_afresh(tmp_path):
    study = logatome.Study.load(make_study(tmp_path, "", takes=1))
    assert len(logatome.render(study).table) == len(study.recordings) == 16
    write_wav(tmp_path / "audio/eve_up_0.wav", say("up", "eve"))
    assert len(logatome.render(study).table) == 17


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rate_hz": None}, "`rate_hz`"),
        ({"talker": ["ann"]}, "each of the 32 arrays"),
        ({"words": CORPUS["word"]}, "`word`"),
        ({"audio": [np.zeros((100, 2))] * 32}, "one channel"),
        ({"audio": [np.zeros(100, np.int32)] * 32}, "int32"),
        ({"file": ["same"] * 32}, "a name of its own"),
        ({"file": [f"../{n}" for n in range(32)]}, "a name of its own"),
        ({"channel": 0}, "^corpus.channel: 0 should be"),
    ],
)
def test_a_wrong_corpus_gets_its_cause(change, cause):
    with pytest.raises(logatome.LogatomeError, match=cause):
        logatome.Study(corpus=CORPUS | change)


@pytest.mark.parametrize("command", ["serve", "record", "review"])
def test_what_people_give_is_never_kept_in_a_temporary_folder(command):
    study = logatome.Study(corpus=CORPUS, listening={"listeners": 2})
    with pytest.raises(logatome.LogatomeError, match="made in memory"):
        getattr(logatome, command)(study, port=0)


@pytest.mark.parametrize("library", [pd, pl])
def test_whole_numbers_and_missing_values_are_read_alike_in_lists_and_frames(library):
    corpus = {
        "audio": np.random.default_rng(0).normal(0, 0.05, (2, 800)),
        "rate_hz": 8000,
        "word": np.array([1.0, 2.0]),
        "style": pd.Series(["fast", None], dtype="string"),
        "pitch": np.array([1.5, np.nan], np.float32),
    }
    answers = {"file": ["0.wav", "1.wav"], "response": [2.0, np.nan], "keys": [[1], [2]]}
    study = logatome.Study(corpus=corpus, responses=library.DataFrame(answers))
    assert study.recordings["word", "style", "pitch"].rows() == [
        ("1", "fast", "1.5"),
        ("2", "", ""),
    ]
    with open_study(study) as opened:
        [rows], _ = given_answers(opened)
    assert rows["word", "response"].rows() == [("1", "2")]
