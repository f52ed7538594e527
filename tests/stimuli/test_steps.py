"""What each step does to a recording, seen in its stimulus."""

import numpy as np
import pytest
import soundfile
from scipy.linalg import solve_toeplitz
from support.conditions import (
    corpus_of,
    p56_db,
    power_db,
    renderer_of,
    samples_of,
    share_near,
    tone,
)
from support.small_study import say

from logatome.audio.effects.resynthesis import MFCC
from logatome.audio.features.pitch import track_pitch
from logatome.audio.files import read_audio, samples_to_pcm
from logatome.errors import LogatomeError
from logatome.machines.hmm import Hmm


def through(folder, steps, samples, rate_hz=8000, level=None):
    corpus = corpus_of(folder / "audio", {"ann_up": samples}, rate_hz)
    return samples_of(renderer_of(corpus, steps, folder), corpus, corpus.recordings[0], level)


@pytest.fixture(scope="module")
def vowels(data, tmp_path_factory):
    paths = sorted((data / "hillenbrand/audio").iterdir())[::97]
    sounds = {f"{p.stem[:3]}_{p.stem[3:]}": read_audio(p)[0] / 4 for p in paths}
    return corpus_of(tmp_path_factory.mktemp("vowels"), sounds, 16000)


def rebuilt(corpus, excitation, folder):
    steps = f'{{ type = "resynthesis", excitation = "{excitation}" }}'
    renderer = renderer_of(corpus, steps, folder)
    return [samples_of(renderer, corpus, r).astype("f4") for r in corpus.recordings]


def periodicity(samples):
    """The highest autocorrelation at a voice's period in the loudest 60 ms, formants removed."""
    start = np.convolve(samples**2, np.ones(960), "valid").argmax()
    part = samples[start : start + 960].astype(float)
    lags = np.correlate(*[part * np.hanning(960)] * 2, "full")[959:]
    residual = np.convolve(part, [1, *-solve_toeplitz(lags[:16], lags[1:17])], "valid")
    lags = np.correlate(residual, residual, "full")[len(residual) - 1 :]
    return lags[32:250].max() / lags[0]


@pytest.mark.parametrize("excitation", ["noise", "pulse", "voiced"])
def test_resynthesis_gives_back_its_mfccs(vowels, tmp_path, excitation):
    wanted, found = (
        np.concatenate(MFCC([samples_to_pcm(samples) for samples in sounds], 16000))
        for sounds in (map(vowels.load, vowels.recordings), rebuilt(vowels, excitation, tmp_path))
    )
    assert np.max(np.sqrt(np.mean((wanted - found) ** 2, axis=0)) / wanted.std(axis=0)) < 0.2


def test_resynthesis_inverts_the_features_of_the_default_recogniser():
    (front_end,) = Hmm().front_ends(())
    assert repr(MFCC) in repr(front_end)


def test_noise_excitation_is_no_more_periodic_than_noise(vowels, tmp_path):
    noise = np.random.default_rng(0).standard_normal((40, 8000))
    chance = np.mean([periodicity(row) for row in noise])
    assert np.mean([periodicity(s) for s in rebuilt(vowels, "noise", tmp_path)]) < chance + 0.02
    assert np.mean([periodicity(vowels.load(r)) for r in vowels.recordings]) > 3 * chance


def test_pulses_have_one_pitch_and_voiced_has_the_talkers(vowels, tmp_path):
    def pitches(sounds):
        tracks = (track_pitch(samples, 16000) for samples in sounds)
        return np.array([np.median(track.f0_hz[track.voiced]) for track in tracks])

    own = pitches(map(vowels.load, vowels.recordings))
    assert pitches(rebuilt(vowels, "pulse", tmp_path)) == pytest.approx(120, rel=0.01)
    assert pitches(rebuilt(vowels, "voiced", tmp_path)) == pytest.approx(own, rel=0.05)


@pytest.mark.parametrize("excitation", ["noise", "pulse", "voiced"])
def test_resynthesis_is_heard_in_several_draws_only_if_these_differ(tmp_path, excitation):
    corpus = corpus_of(tmp_path, {"ann_up": say("up", "ann")})
    step = f'{{ type = "resynthesis", excitation = "{excitation}" }}'
    renderer = renderer_of(corpus, step, tmp_path)
    first, second = (renderer.render(corpus, *corpus.recordings, None, draw=n) for n in (1, 2))
    assert renderer.has_draws == (first.digest != second.digest)


def test_resynthesis_knows_nothing_but_the_mfccs(tmp_path):
    word, steps = (
        np.round(say("up", "ann") * 32768),
        '{ type = "resynthesis", excitation = "pulse" }',
    )
    one, other = (through(tmp_path, steps, (sign * word).astype("i2")) for sign in (1, -1))
    assert one.any()
    np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("rate_hz", [11025, 44100])
def test_resynthesis_keeps_the_level_and_digital_silence_at_any_rate(tmp_path, rate_hz):
    word = np.pad(say("up", "ann", rate_hz=rate_hz), rate_hz // 4)
    out = through(tmp_path, '{ type = "resynthesis" }', word, rate_hz)
    assert power_db(out) == pytest.approx(power_db(word), abs=2)
    assert np.abs(out[: rate_hz // 5]).max() <= 2 / 32768


def test_level(tmp_path):
    word = say("up", "ann")
    out = through(tmp_path, '{ type = "level", level_db = [-40, -30] }', word, level=-30)
    assert p56_db(out, 8000) == pytest.approx(-30, abs=0.03)
    out = through(tmp_path, '{ type = "level", gain_db = -6 }', word)
    assert power_db(out) - power_db(word) == pytest.approx(-6, abs=0.01)


def test_the_vocoder_keeps_band_and_envelope_and_loses_the_tone(tmp_path):
    burst = np.pad(tone(1000), 2000)
    out = through(tmp_path, '{ type = "vocoder", channels = 4 }', burst)
    assert power_db(out) == pytest.approx(power_db(burst), abs=0.2)
    assert power_db(out[:1500] + 1e-9) < power_db(out) - 50
    assert share_near(out, 1400, width_hz=700) > 0.99  # the third band is 858 to 1,889 Hz
    assert share_near(out, 1000, width_hz=20) < 0.15


def test_reverb_convolves_from_the_direct_sound_on(tmp_path):
    response = np.zeros(2000)
    response[[500, 1300]] = 0.8, 0.6
    soundfile.write(tmp_path / "room.wav", response, 8000, "FLOAT")
    word = say("up", "ann")
    out = through(tmp_path, '{ type = "reverb", file = "room.wav" }', word)
    np.testing.assert_allclose(out, np.convolve(word, response[480:]), atol=1e-4)
    steps = '{ type = "reverb", file = "room.wav", drr_db = [0, 20] }'
    out = through(tmp_path, steps, np.array([0.5, 0]), level=20)
    assert out[20] / out[820] == pytest.approx(10, rel=0.01)


def test_g711_is_narrow_and_about_38_db_above_its_noise(tmp_path):
    low = tone(1013, 1, 16000)
    out = through(tmp_path, '{ type = "g711", law = "mu" }', low + tone(6000, 1, 16000), 16000)
    assert power_db(low) - power_db((out - low)[500:-500]) == pytest.approx(38, abs=2)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ('{ type = "band", high_hz = [3000, 7000] }', "high_hz is 7000.*nothing above 4000 Hz"),
        ('{ type = "band", low_hz = 4000 }', "leaves nothing"),
        ('{ type = "mnru", q_db = 0, bandwidth = "wide" }', "reaches 7000 Hz"),
        ('{ type = "vocoder", channels = 64, high_hz = 300 }', "64 channels do not fit"),
        ('{ type = "reverb", file = "none.wav" }', "none.wav: there is no such file"),
        ('{ type = "noise", snr_db = 0, file = "none.wav" }', "none.wav: there is no such file"),
        ('{ type = "noise", snr_db = 0, file = "audio/ann_up.wav" }', "must last 2.0 s"),
        ('{ type = "noise", snr_db = 0, duration_s = 0.6 }', "needs 1 with lead_s"),
        ('{ type = "noise", snr_db = 0, kind = "babble" }', '"ann" is the only talker'),
    ],
)
def test_steps_that_do_not_suit_the_corpus_are_refused(tmp_path, steps, message):
    with pytest.raises(LogatomeError, match=message):
        through(tmp_path, steps, say("up", "ann"))
