"""A study that is changed and run again into the same folder, where a report may be up to date.

A study in memory is the hard case, since it has no file whose digest would change with any edit.
"""

import polars as pl
import pytest
from support.small_study import GLIDES, RATE_HZ, TALKERS, say, snapshot

import logatome
from logatome.study.settings import AnalysisSettings

SAID = [(talker, word) for talker in TALKERS[:2] for word in GLIDES]
CORPUS = {
    "audio": [say(word, talker) for talker, word in SAID],
    "word": [word for _, word in SAID],
    "talker": [talker for talker, _ in SAID],
    "rate_hz": RATE_HZ,
}
NOISE = {"type": "noise", "kind": "white", "snr_db": -6}
ANSWERS = pl.DataFrame(
    [
        (listener, condition, f"{n}.wav", word if (n + k) % 3 else "low", n == k)
        for k, listener in enumerate(["p1", "p2", "p3"])
        for condition in ("clean", "noise")
        for n, (_, word) in enumerate(SAID)
    ],
    schema=["listener", "condition", "file", "response", "heard_twice"],
    orient="row",
)
STUDY = {"corpus": CORPUS, "conditions": {"clean": [], "noise": [NOISE]}, "responses": ANSWERS}

ANALYSIS = {
    "features": pl.DataFrame({"phone": list(GLIDES), "moves": ["yes", "yes", "no", "no"]}),
    "phones": ["up", "low"],
    "references": ["meyer-human"],
    "criterion": 70,
    "exclude": ["p2"],
    "keep_heard_twice": True,
    "words_sampled": True,
    "tally_listener_sd": 1,
    "baseline": "noise",
    "sounds": False,
    "full_report": True,
}
LABELS = pl.DataFrame({"word": list(GLIDES), "label": ["rise", "fall", "hum", "beep"]})
CHANGES = {
    **{key: {"analysis": {key: value}} for key, value in ANALYSIS.items()},
    "title": {"title": "Another title"},
    "seed": {"seed": 2},
    "labels": {"corpus": CORPUS | {"words": LABELS}},
    "listeners": {"responses": ANSWERS.with_columns(pl.col("listener").str.replace("p", "q"))},
    "synthetic": {"corpus": CORPUS | {"synthetic": True}},
    "audio": {"corpus": CORPUS | {"audio": [say(word, talker, 1) for talker, word in SAID]}},
    "noise": {"conditions": {"clean": [], "noise": [NOISE | {"kind": "pink"}]}},
}


def published(out, **changes):
    logatome.Study(**STUDY | changes).run(out=out)
    return {path.relative_to(out): content for path, content in snapshot(out).items()}


def test_each_key_of_the_analysis_is_tried():
    assert ANALYSIS.keys() == AnalysisSettings.model_fields.keys()


def test_an_unchanged_study_leaves_its_report_as_it_is(tmp_path):
    times = {logatome.Study(**STUDY).run(out=tmp_path).report.stat().st_mtime_ns for _ in range(2)}
    assert len(times) == 1


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name == "sounds" else pytest.mark.long) for name in CHANGES],
)
def test_a_changed_study_publishes_what_it_would_in_an_empty_folder(tmp_path, name):
    published(tmp_path / "used")
    again, fresh = (published(tmp_path / out, **CHANGES[name]) for out in ("used", "empty"))
    assert {file for file in again | fresh if again.get(file) != fresh.get(file)} == set()
