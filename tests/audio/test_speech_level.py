import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.conditions import p56_db
from support.small_study import say

from logatome.audio.files import pcm_to_samples, read_audio, resample
from logatome.audio.speech_level import SpeechMeter


@pytest.fixture(scope="module")
def voice(data):
    return pcm_to_samples(np.fromfile(data / "itu/voice.src", "<i2"))


@pytest.mark.parametrize("rate_hz", [16000, 22050, 44100])
def test_reads_the_itu_reference(voice, rate_hz):
    meter = SpeechMeter(resample(voice, 16000, rate_hz), rate_hz, silence_s=0)
    assert meter.level_db() == pytest.approx(-25.329, abs=0.02)


def test_agrees_with_the_standard_sample_by_sample_on_real_words(data):
    for path in sorted((data / "fsdd/audio").iterdir())[::61]:
        samples, rate_hz = read_audio(path)
        expected = p56_db(samples, rate_hz)
        assert SpeechMeter(samples, rate_hz).level_db() == pytest.approx(expected, abs=0.03)


@given(st.integers(0, 16000), st.integers(0, 16000))
def test_silence_around_a_word_changes_nothing(before, after):
    word = say("up", "ann", silence_s=0)
    padded = SpeechMeter(np.pad(word, (before, after)), 8000)
    assert padded.level_db() == pytest.approx(SpeechMeter(word, 8000).level_db(), abs=0.02)


@given(st.floats(-70, 0), st.floats(-5, 2))
def test_the_gain_to_a_level_reaches_it(level_db, exponent):
    word = say("down", "bob") * np.float32(10**exponent)
    gain_db = SpeechMeter(word, 8000).gain_db_to(level_db)
    assert p56_db(word * 10 ** (gain_db / 20), 8000) == pytest.approx(level_db, abs=0.03)


@pytest.mark.parametrize("length", [0, 1, 8000])
def test_silence_has_no_level_and_gets_no_gain(length):
    meter = SpeechMeter(np.zeros(length, np.float32), 8000)
    assert (meter.level_db(), meter.gain_db_to(-26)) == (-np.inf, 0)


def test_a_lone_click_has_a_level():
    assert -60 < SpeechMeter(np.ones(1, np.float32), 8000).level_db() < 0
