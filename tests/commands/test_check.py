import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support.planting import plant_faults, spoiled, tally
from support.small_study import GLIDES, RATE_HZ, TALKERS, cli, make_study, say, write_wav

import logatome
from logatome.corpus.faults.acoustic import judge_corpus, judge_take
from logatome.corpus.faults.measures import measure
from logatome.machines.hmm import Hmm
from logatome.study.study import open_study


@pytest.mark.parametrize("name", ["hillenbrand", "fsdd-classic"])
def test_planted_faults_are_found_in_the_real_corpora(studies, tmp_path, name):
    with open_study(studies / f"{name}.toml", out=tmp_path / "out") as study:
        planted = plant_faults(study.corpus, tmp_path / "audio", seed=7)
    pattern = study.settings.corpus.pattern
    (tmp_path / "study.toml").write_text(f'[corpus]\naudio = "audio"\npattern = "{pattern}"')
    result = logatome.check(tmp_path)
    share = {k: n / of for k, (n, of) in tally(result.faults, planted, result.recordings).items()}
    assert min(share["empty"], share["level"]) >= 0.95
    assert share["wrong-word"] + share["truncated"] >= 2 * 0.8  # a dozen of each at most
    assert share["untouched"] <= 0.02


@pytest.mark.parametrize(
    ("name", "takes"), [("fsdd-classic", "0123456789"), ("french-consonants", "123")]
)
def test_late_starts_and_second_words_are_found_amid_silence(studies, tmp_path, name, takes):
    with open_study(studies / f"{name}.toml", out=tmp_path) as study:
        some = [r for r in study.corpus.recordings if r.attributes["take"] in list(takes)]
        corpus = replace(study.corpus, recordings=tuple(some))
    _, kinds, sounds = zip(*spoiled(corpus, seed=7, share=0.2, in_room=True), strict=True)
    measures = measure([np.float32(x) for x in sounds], corpus.rate_hz, [0.5] * len(some))
    flags = judge_corpus(some, measures)
    faults = pl.DataFrame({"file": list(flags), "fault": [flag.fault for flag in flags.values()]})
    planted = {r.file: kind for r, kind in zip(some, kinds, strict=True) if kind}
    counts = tally(faults, planted, len(some))
    assert counts.pop("untouched")[0] <= 0.005 * len(some)
    assert len(counts) >= 2
    assert all(found >= 0.8 * total for found, total in counts.values()), counts


def test_a_large_corpus_is_learnt_from_a_sample_and_all_of_it_is_checked(tmp_path, monkeypatch):
    for name, value in {"_PLENTY": 8, "_EXAMPLES": 24, "_LARGE": 8}.items():
        monkeypatch.setattr(f"logatome.commands.check.{name}", value)
    sizes, learn = [], Hmm.learn

    def counting(self, examples, *others, **options):
        sizes.append(len(examples.words))
        return learn(self, examples, *others, **options)

    monkeypatch.setattr(Hmm, "learn", counting)
    make_study(tmp_path, takes=10)
    write_wav(tmp_path / "audio/bob_low_0.wav", say("high", "bob", 99))
    assert ("bob_low_0.wav", "wrong-word") in logatome.check(tmp_path).faults[
        "file", "fault"
    ].rows()
    assert (len(sizes), sum(sizes)) == (2, 24 * len(GLIDES))


def test_a_quiet_style_is_no_fault_but_one_quiet_take_is(tmp_path):
    make_study(tmp_path)
    for talker in TALKERS:
        for word in GLIDES:
            write_wav(tmp_path / f"audio/{talker}_{word}_1.wav", say(word, talker, 1) / 20)
    write_wav(tmp_path / "audio/bob_low_0.wav", say("low", "bob") / 30)
    assert logatome.check(tmp_path).faults["file", "fault"].rows() == [("bob_low_0.wav", "level")]


def test_unreadable_files_duplicates_gaps_and_peoples_answers(tmp_path):
    audio = make_study(tmp_path, '[[responses]]\nfile = "answers.csv"\n') / "audio"
    (tmp_path / "answers.csv").write_text("file,response,count\nann_up_0,up,30\ndan_up_0,low,3\n")
    assert logatome.check(tmp_path).faults["file", "fault"].rows() == [
        ("dan_up_0.wav", "wrong-word")
    ]
    (audio / "ann_low_0.wav").write_bytes(b"")
    (audio / "bob_up_1.wav").unlink()
    shutil.copy(audio / "cyd_up_0.wav", audio / "cyd_up_1.wav")
    cli("check", tmp_path)
    faults, twice, gaps = (
        pl.read_csv(tmp_path / f"results/{name}.csv").rows()
        for name in ("faults", "duplicates", "gaps")
    )
    assert faults[0][:3] == ("ann_low_0.wav", "empty", "the file is empty")
    assert twice == [("cyd_up_1.wav", "cyd_up_0.wav")]
    assert gaps == [("bob", "up", 1, 1)]


def test_answers_that_are_only_right_or_wrong_name_no_other_word(tmp_path):
    make_study(tmp_path, '[[responses]]\nfile = "answers.csv"\n', talkers=["ann"])
    (tmp_path / "answers.csv").write_text("file,correct,count\nann_up_0,1,30\nann_low_0,0,3\n")
    result = logatome.check(tmp_path)
    assert result.faults.is_empty()
    assert result.misheard.rows() == [("ann_low_0.wav", 1.0)]


def test_a_corpus_with_no_readable_file_has_every_file_flagged(tmp_path):
    for file in (make_study(tmp_path, "", takes=1) / "audio").iterdir():
        file.write_bytes(b"some other format")
    assert logatome.check(tmp_path).faults["fault"].to_list() == ["empty"] * 16


def test_words_that_the_study_sets_aside_are_no_gaps(tmp_path):
    make_study(tmp_path, 'only = { word = ["up", "down"] }\n', talkers=["ann", "bob"])
    (tmp_path / "audio/bob_up_1.wav").unlink()
    assert logatome.check(tmp_path).gaps.rows() == [("bob", "up", "1", 1)]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda x: x, None),
        (lambda x: x * 0, "empty"),
        (lambda x: np.pad(x[5000:5040], 4000), "empty"),
        (lambda x: np.tile(x[:3000], 3), "empty"),
        (lambda x: x[len(x) // 2 :], "truncated"),
        (lambda x: x[: len(x) // 2], "truncated"),
        (lambda x: x / 100, "level"),
        (lambda x: np.clip(x * 20, -1, 1), "level"),
    ],
)
def test_a_take_is_judged_on_its_own(spoil, fault):
    flag = judge_take(spoil(say("up", "ann", silence_s=0.5)), RATE_HZ)
    assert (flag and flag.fault) == fault
