"""Slips in a corpus, such as a copied talker, must not reach both sides of a split."""

import shutil

import numpy as np
import pytest
import soundfile
from support.conditions import corpus_of, renderer_of, samples_of, share_near, tone
from support.small_study import HMM, TALKERS, edit_study, make_study, write_wav

import logatome
from logatome.corpus.copies import name_key
from logatome.errors import LogatomeError
from logatome.study.study import open_study

SPLITS = ["", "folds = 2", 'by = "talker"', 'test = ["ann"]', 'train = ["ann", "cyd"]']


def copy_talker(audio):
    for path in list(audio.glob("ann_*")):
        shutil.copy(path, audio / path.name.replace("ann", "eve"))


def copy_half_as_flac(audio):
    for path in list(audio.glob("ann_*_0.wav")):
        name = path.stem.replace("ann", "eve")
        soundfile.write(audio / f"{name}.flac", *soundfile.read(path), "PCM_24")


def misspell(audio):
    for path in list(audio.glob("ann_*_1.wav")):
        path.rename(audio / path.name.replace("ann", "Ann "))


def copy_one_file(audio):
    shutil.copy(audio / "ann_up_0.wav", audio / "bob_low_1.wav")


def silence(audio):
    for talker in TALKERS:
        for take in range(2):
            write_wav(audio / f"{talker}_up_{take}.wav", np.zeros(2000 + take, np.float32))


def study_with(folder, slip, text="", **options):
    slip(make_study(folder, HMM + text, **options) / "audio")
    path = folder / "study.toml"
    path.write_text(path.read_text().replace(".wav", ""))
    return folder


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("slip", [copy_talker, copy_half_as_flac, misspell, copy_one_file, silence])
def test_no_audio_and_no_person_is_on_both_sides(tmp_path, slip, split):
    with open_study(study_with(tmp_path, slip, f"[split]\n{split}")) as study:
        work = study.job_plan()
        for unit in work.units("hmm"):
            learned = [work.corpus.by_file[item.file] for item in work.training_items(unit)]
            sides = learned, work.material(unit).tested
            audio = [{r.digest for r in side} for side in sides]
            people = [{r.talker.replace("eve", "ann").lower()[:3] for r in side} for side in sides]
            assert all(audio)
            assert not audio[0] & audio[1]
            assert not people[0] & people[1]
        if "[" not in split:
            tested = [talker for fold in study.folds for talker in fold.test]
            assert sorted(tested) == sorted(study.corpus.talkers)
        assert any("No machine learns from one" in note for note in study.corpus.notes)


@pytest.mark.parametrize("slip", [copy_one_file, silence])
def test_stray_copies_leave_the_folds_as_they_were(tmp_path, slip):
    sides = []
    for folder in make_study(tmp_path / "right"), study_with(tmp_path / "wrong", slip):
        with open_study(folder) as study:
            sides.append([(fold.train, fold.test) for fold in study.folds])
    assert sides[0] == sides[1]


def test_names_are_compared_without_case_spaces_and_unicode_form():
    forms = ["Zoé B", "zoe\u0301 b", "ZOÉ\u00a0B ", "ZoéB\u200b", "\uff3aoé  B"]
    assert len(set(map(name_key, forms))) == 1
    assert len(set(map(name_key, ["Zoé", "Zoe", "s1", "s01", "1_11", "11_1"]))) == 6


def test_one_person_under_two_names_is_no_pair_of_talkers(tmp_path):
    study_with(tmp_path, copy_talker, talkers=["ann"])
    with pytest.raises(LogatomeError, match=r'"predictor".*"ann" = "eve"'):
        logatome.run(tmp_path)
    assert any("at least two talkers" in note for note in logatome.check(tmp_path).notes)
    with pytest.raises(LogatomeError, match="seem to be one person"):
        logatome.run(edit_study(tmp_path, HMM + '[split]\ntrain = ["ann"]\ntest = ["eve"]'))


def test_babble_for_training_holds_no_test_talker_under_any_name(tmp_path):
    pitches_hz = {"ann": 500, "a nn": 800, "bob": 1100, "cyd": 1700, "dan": 2300}
    sounds = {f"{t}_{n}": tone(hz + n) for t, hz in pitches_hz.items() for n in range(2)}
    # The copy is so long that it fills both halves of its talker's stream.
    sounds["ann_2"] = sounds["cyd_2"] = tone(3000, seconds=4)
    corpus = corpus_of(tmp_path / "audio", sounds)
    renderer = renderer_of(corpus, '{ type = "noise", kind = "babble", snr_db = -60 }', tmp_path)
    babble = samples_of(renderer, corpus, corpus.by_file["bob_0.wav"], held_out=frozenset(["ann"]))
    assert share_near(babble, 2300) > 0.3
    assert max(share_near(babble, hz) for hz in (500, 800, 3000)) < 1e-3
