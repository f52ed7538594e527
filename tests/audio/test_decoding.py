"""Whole files are read whole, whatever their header says, and cut ones are refused."""

import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from logatome.audio.files import pcm_to_samples, pcm_to_wav, read_audio
from logatome.errors import LogatomeError

RATE_HZ = 16000
PCM = np.r_[np.random.default_rng(0).integers(-9000, 9000, 20000), np.zeros(60000)].astype("<i2")
WAV = pcm_to_wav(PCM, RATE_HZ)


def through_a_pipe(path, *options):
    if shutil.which("ffmpeg") is None:
        pytest.skip("ffmpeg is not installed")
    command = ["ffmpeg", "-v", "error", "-i", "-", *options, "-"]
    path.write_bytes(subprocess.run(command, input=WAV, capture_output=True, check=True).stdout)
    return path


@pytest.mark.parametrize("options", ["-f flac", "-f aiff", "-f wav", "-rf64 always -f wav"])
def test_a_file_written_through_a_pipe_is_read_whole(tmp_path, options):
    path = through_a_pipe(tmp_path / "piped", *options.split())
    assert np.array_equal(read_audio(path)[0], pcm_to_samples(PCM))
    stretch, _ = read_audio(path, start_s=0.5, end_s=1)
    assert np.array_equal(stretch, pcm_to_samples(PCM[8000:16000]))
    with pytest.raises(LogatomeError, match="longer than the limit of 4 s"):
        read_audio(path, longest_s=4)
    with pytest.raises(LogatomeError, match=r"lasts 5\.000 s, so it has nothing at 6"):
        read_audio(path, start_s=4, end_s=6)


@pytest.mark.parametrize("rate", ["-q:a 2", "-b:a 32k"])
def test_an_mp3_that_does_not_state_its_length_is_read_to_its_end(tmp_path, rate):
    path = through_a_pipe(tmp_path / "piped.mp3", *rate.split(), "-f", "mp3")
    assert 0 <= len(read_audio(path, longest_s=6)[0]) - len(PCM) < 2000  # the codec's delay


@pytest.mark.parametrize("riff_size", [0, 36, len(WAV) - 8])
def test_a_wav_file_with_a_data_size_of_zero_is_read_whole(tmp_path, riff_size):
    header = WAV[:4] + riff_size.to_bytes(4, "little") + WAV[8:40] + bytes(4)
    (tmp_path / "a.wav").write_bytes(header + WAV[44:])
    assert np.array_equal(read_audio(tmp_path / "a.wav")[0], pcm_to_samples(PCM))


@pytest.mark.parametrize("after", [b"", b"LIST\4\0\0\0INFO"])
def test_an_empty_wav_file_stays_empty(tmp_path, after):
    (tmp_path / "a.wav").write_bytes(pcm_to_wav(PCM[:0], RATE_HZ) + after)
    assert len(read_audio(tmp_path / "a.wav")[0]) == 0


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "AIFF", "NIST", "FLAC", "OGG", "MP3"])
def test_every_format_is_read_whole_and_refused_when_cut(tmp_path, format, channels):
    path, noise = tmp_path / "a", np.tile(PCM[:20000], 3)
    soundfile.write(path, np.column_stack([noise] * channels), RATE_HZ, format=format)
    samples, _ = read_audio(path, channel=1)
    assert len(samples) == len(noise)
    assert samples == pytest.approx(soundfile.read(path, always_2d=True)[0][:, 0], abs=1e-6)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(LogatomeError, match=r"cut short|damaged"):
        read_audio(path, channel=1)
