"""The methods paragraph says what was done in this study, and nothing else."""

import pytest
from support.report_page import Page
from support.small_study import HMM, make_study

import logatome

STUDY = """words = "words.csv"
only = { set = ["a"], talker = ["ann", "bob", "cyd"] }
[conditions]
mild = [{ type = "function", function = "aid.py:squeeze", options = { ratio = 2, key = "s3c" } }]
strong = [{ type = "function", function = "aid.py:squeeze", options = { ratio = 8 } }]
noise = [{ type = "noise", kind = "white", snr_db = 0, lead_s = 0.1 }]
[[responses]]
file = "answers.csv"
condition = "mild"
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    (folder / "words.csv").write_text("word,set\nup,a\ndown,a\nlow,b\nhigh,b\n")
    (folder / "aid.py").write_text("def squeeze(x, rate, ratio, key=None):\n    return x / ratio\n")
    (folder / "answers.csv").write_text(
        "listener,file,response\nA,ann_up_0.wav,up\nB,ann_up_0.wav,down\nB,bob_down_0.wav,down\n"
    )
    return logatome.run(make_study(folder, STUDY + HMM, takes=1), jobs=1)


@pytest.mark.parametrize(
    "fact",
    [
        "6 recordings of 2 words by 3 talkers",
        "one closed set of 2 alternatives",
        "“mild”, the recordings were processed by aid.py:squeeze with ratio = 2",
        "“strong”, the recordings were processed by aid.py:squeeze with ratio = 8",
        "noise starting 0.1 s before",
        "an overall gain of",
        "2 people listened to 2 recordings in “mild”, and gave 3 answers",
        "with 8 states a word and",
    ],
)
def test_what_was_done_is_said(result, fact):
    assert fact in Page(result.folder)["methods"]


@pytest.mark.parametrize("text", ["s3c", "rejection", "states a phone", "threshold", "sequential"])
def test_what_was_not_done_is_not(result, text):
    assert text not in Page(result.folder)["methods"]


def test_closed_sets_that_were_left_out_are_not_missed(result):
    assert not any("have no recording" in note for note in result.notes)
