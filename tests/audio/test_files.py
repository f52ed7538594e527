import io

import numpy as np
import pytest
import soundfile
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from logatome.audio.files import pcm_to_samples, pcm_to_wav, read_audio, samples_to_pcm
from logatome.errors import LogatomeError

any_pcm = arrays(np.int16, st.integers(1, 50))


@given(any_pcm, st.sampled_from([8000, 44100]), st.booleans())
def test_our_wav_files_are_libsndfiles(pcm, rate_hz, stereo):
    pcm, theirs = np.c_[pcm, pcm[::-1]] if stereo else pcm, io.BytesIO()
    soundfile.write(theirs, pcm, rate_hz, "PCM_16", format="WAV")
    assert pcm_to_wav(pcm, rate_hz) == theirs.getvalue()


@given(any_pcm, st.integers(0, 60), st.binary(max_size=2), st.integers(0, 2))
def test_a_changed_file_is_refused_or_read_as_libsndfile_does(tmp_path_factory, pcm, at, new, lost):
    path, whole = tmp_path_factory.getbasetemp() / "fuzz.wav", pcm_to_wav(pcm, 16000)
    path.write_bytes(whole[:at] + new + whole[at + lost :])
    try:
        samples, rate_hz = read_audio(path, channel=1)
    except LogatomeError:
        assert path.read_bytes() != whole
        return
    theirs, their_rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    assume(len(theirs))  # a data size of 0 is read to the end of the file
    assert (samples.tolist(), rate_hz) == (theirs[:, 0].tolist(), their_rate_hz)


@pytest.mark.parametrize("length", [524_266, 524_267, 900_000])
def test_long_files_are_read_whole(tmp_path, length):
    (tmp_path / "a.wav").write_bytes(pcm_to_wav(np.ones(length, np.int16), 16000))
    assert len(read_audio(tmp_path / "a.wav")[0]) == length


@given(any_pcm)
def test_sixteen_bits_survive_quantisation_and_more_saturates(pcm):
    assert samples_to_pcm(pcm_to_samples(pcm)).tolist() == pcm.tolist()
    assert samples_to_pcm(np.float32([1, -1, 3, -3])).tolist() == [32767, -32768] * 2
