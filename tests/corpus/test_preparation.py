import numpy as np
import soundfile
from support.small_study import GLIDES, HMM, cli, edit_study, say, snapshot, write_wav

import logatome
from logatome.corpus.preparation import Preparation, prepare_samples

MEYER = "[prepare]\nsilence_ms = 500\nlow_pass_hz = 8000\nrate_hz = 16000\npeak = 0.99\nbits = 16\n"


def test_meyers_steps_make_copies_that_everyone_then_hears(tmp_path):
    for talker in ("ann", "bob"):
        for word in GLIDES:
            samples = say(word, talker, rate_hz=44100, silence_s=1.2)
            write_wav(tmp_path / "audio" / f"{talker}_{word}_0.wav", samples, 44100)
    originals = snapshot(tmp_path / "audio")
    edit_study(tmp_path, MEYER + HMM)
    assert "logatome prepare" in cli("run", tmp_path, status=1)
    cli("prepare", tmp_path)
    copy, rate_hz = soundfile.read(tmp_path / "prepared/ann_up_0.wav")
    word_s = len(say("up", "ann", silence_s=0)) / 8000
    assert rate_hz == 16000
    assert abs(np.abs(copy).max() - 0.99) < 1e-4
    assert abs(len(copy) / rate_hz - word_s - 1) < 0.06
    logatome.render(tmp_path)
    heard, _ = soundfile.read(tmp_path / "results/stimuli/clean/ann_up_0.wav")
    np.testing.assert_array_equal(heard, copy)
    assert snapshot(tmp_path / "audio") == originals
    write_wav(tmp_path / "audio/ann_up_0.wav", say("up", "ann", 1, rate_hz=44100), 44100)
    assert "logatome prepare" in cli("run", tmp_path, status=1)


def test_a_trimmed_word_loses_nothing_and_the_filter_removes_what_it_should():
    word = say("up", "ann", silence_s=0)
    assert len(prepare_samples(word, 8000, Preparation(silence_ms=0))) == len(word)
    high = (np.sin(np.arange(8000) * 2.5) * np.hanning(8000)).astype(np.float32)
    assert np.abs(prepare_samples(high, 8000, Preparation(low_pass_hz=2000))).max() < 1e-3
