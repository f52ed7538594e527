import json
from pathlib import Path

import numpy as np
import pytest
from support.machines import VOWELS, accuracy, hear, machine, machines, train, vowels

from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.saved import load_machine, save_machine

STUDY = {
    "hmm": {"type": "hmm", "mixtures": 1},
    "mlp": {"type": "mlp", "front_end": "plp"},
    "discriminant": {"type": "discriminant"},
    "ensemble": {"type": "ensemble", "members": ["hmm", "mlp"]},
}


def saved(folder, name="mlp"):
    settings = machines(STUDY)[name]
    model = train(settings, VOWELS, vowels([1, 2, 3]))
    pair = VOWELS[:2]
    models = {pair: train(settings, pair, vowels([1, 2], words=pair)), VOWELS: model}
    save_machine(folder / "m.npz", settings, models, rate_hz=8000, talkers=["t1", "t2", "t3"])
    return settings, model


def applied(folder, words, stimuli, rate_hz=8000):
    settings = machine(folder, type="saved", file="m.npz")
    return train(settings, words, rate_hz=rate_hz).score(hear(settings, words, stimuli, rate_hz))


def rewrite(folder, change):
    with np.load(folder / "m.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(folder / "m.npz", **arrays)


@pytest.mark.parametrize("name", STUDY)
def test_scores_as_before_with_the_words_in_another_order(tmp_path, name):
    settings, model = saved(tmp_path, name)
    stimuli = vowels([4])[0]
    before = model.score(hear(settings, VOWELS, stimuli))
    assert np.array_equal(applied(tmp_path, VOWELS[::-1], stimuli), before[:, ::-1])
    assert machine(tmp_path, type="saved", file="m.npz").trained_on_talkers == {"t1", "t2", "t3"}


def test_applies_to_a_corpus_at_another_rate(tmp_path):
    saved(tmp_path)
    stimuli, words, _ = vowels([4, 5], rate_hz=22050)
    assert accuracy(applied(tmp_path, VOWELS, stimuli, 22050), VOWELS, words) == 1


def test_other_labels_and_a_narrower_band_are_noted(tmp_path):
    saved(tmp_path)
    settings = machine(tmp_path, type="saved", file="m.npz")
    assert not train(settings, VOWELS).notes
    labels, band = train(settings, [Word("i", "hid"), *VOWELS[1:]], rate_hz=6000).notes
    assert 'i ("hid", then "heed")' in labels
    assert "trained at 8,000 Hz" in band


def test_a_file_of_version_1_still_recognises():
    settings = machine(Path(__file__).parent, type="saved", file="version-1.npz")
    stimuli, words, _ = vowels([4, 5])
    scores = train(settings, VOWELS).score(hear(settings, VOWELS, stimuli))
    assert accuracy(scores, VOWELS, words) == 1


def test_front_ends_still_give_what_a_file_of_version_1_was_trained_on():
    old = load_machine(Path(__file__).parent / "version-1.npz")
    new = train(old.machine, VOWELS, vowels([1, 2, 3])).arrays()
    for name in ("0/centre", "1/weights"):  # the perceptron's and the discriminant's
        before = old.arrays[f"0/{name}"]
        assert np.linalg.norm(new[name] - before) < 0.02 * np.linalg.norm(before)


def test_words_that_it_does_not_know_are_named(tmp_path):
    saved(tmp_path)
    with pytest.raises(LogatomeError, match="which lacks e"):
        applied(tmp_path, (*VOWELS, Word("e", "head")), [])


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_file_cannot_make_code_run(tmp_path):
    ran = tmp_path / "ran"
    (tmp_path / "code.py").write_text(f"open({str(ran)!r}, 'w')", encoding="utf-8")
    own = {"type": "python", "object": "code.py:f", "folder": str(tmp_path)}
    for change, message in (
        (lambda header, _: header["machines"].update(extra=own), "may not hold"),
        (lambda _, arrays: arrays.update(extra=np.array([Trap(ran)])), "damaged"),
    ):
        saved(tmp_path)
        rewrite(tmp_path, change)
        with pytest.raises(LogatomeError, match=message):
            applied(tmp_path, VOWELS, [])
    assert not ran.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=99), "version 99"),
        (lambda header, _: header.update(sets=[]), "damaged"),
        (lambda header, _: header["inputs"].update({"": ["other"]}), "no longer the one"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, change, message):
    saved(tmp_path)
    rewrite(tmp_path, change)
    with pytest.raises(LogatomeError, match=message):
        applied(tmp_path, VOWELS, [])


def test_missing_cut_and_foreign_files_are_named(tmp_path):
    with pytest.raises(LogatomeError, match=r"m\.npz: cannot be read"):
        applied(tmp_path, VOWELS, [])
    saved(tmp_path)
    whole = (tmp_path / "m.npz").read_bytes()
    for content in (b"", b"some text", whole[:-100], whole[:999] + bytes(50) + whole[1049:]):
        (tmp_path / "m.npz").write_bytes(content)
        with pytest.raises(LogatomeError, match=r"m\.npz: not a machine that logatome saved"):
            applied(tmp_path, VOWELS, [])
