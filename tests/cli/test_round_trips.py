"""What one command writes, another reads."""

import numpy as np
import polars as pl
import pytest
import soundfile
from support.analysed import analysed
from support.small_study import cli

STUDY = """
[corpus]
audio = "audio"
pattern = "{talker}/{word}.flac"

[conditions]
clean = []
"car/white" = [{ type = "noise", kind = "white", snr_db = [-6, 0.5] }]
"""
WORDS = ["=a", "ʃa", "01"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study whose machine, elsewhere, is wrong at -6 dB, and skips one file in the clean."""
    folder = tmp_path_factory.mktemp("study")
    for number, (talker, word) in enumerate((t, w) for t in ("t1", "t2") for w in WORDS):
        (folder / "audio" / talker).mkdir(parents=True, exist_ok=True)
        tone = 0.1 * np.sin(np.arange(2400) * (0.2 + number / 20))
        soundfile.write(folder / "audio" / talker / f"{word}.flac", tone, 8000)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    cli("render", folder)
    lines = []
    for path in (folder / "results" / "stimuli").rglob("*.wav"):
        word = WORDS.index(path.name.partition(".")[0]) - ("-6" in path.parts)
        if path.parts[-3:] != ("clean", "t2", "01.wav"):
            lines.append(f"{path.relative_to(folder)} {WORDS[word]}\n")
    (folder / "text").write_text("".join(lines), encoding="utf-8")
    section = '\n[[responses]]\nfile = "text"\nmachine = "mine"\n'
    (folder / "study.toml").write_text(STUDY + section, encoding="utf-8")
    cli("run", folder)
    return folder


def test_answers_to_rendered_stimuli_find_their_condition_and_level(folder):
    summary = pl.read_csv(folder / "results" / "summary.csv")
    assert set(summary.select("listener", "condition", "level", "trials", "correct").rows()) == {
        ("mine", "clean", None, 5, 5),
        ("mine", "car/white", -6, 6, 0),
        ("mine", "car/white", 0.5, 6, 6),
    }
    assert "t2/01.flac" in (folder / "results" / "report.html").read_text(encoding="utf-8")


def test_the_trials_of_a_run_can_be_analysed_on_their_own(folder):
    groups = analysed(folder / "results" / "trials.csv", "--by", "word")
    assert {group["group"]["word"]: group["trials"] for group in groups} == {
        "=a": 6,
        "ʃa": 6,
        "01": 5,
    }
