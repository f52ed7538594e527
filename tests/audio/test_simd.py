"""Every lane operation and vector kernel against plain NumPy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from support.conditions import frames_of

import logatome
from logatome.audio._simd import lanes
from logatome.audio._simd.batches import pack, transform
from logatome.audio._simd.lanes import (
    LANES,
    any_above,
    exp2,
    fma,
    full,
    get,
    if_less,
    interleave,
    log2,
    maximum,
    put,
    sqrt,
)
from logatome.audio._simd.spectra import analyse, linger, project
from logatome.audio.framing import Framing

LENGTHS = st.lists(st.integers(0, 30), min_size=1, max_size=40)


def arrays(lengths, width):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((length, width), np.float32) for length in lengths]


def delta(x, step):
    def shifted(by):
        return x[np.clip(np.arange(len(x)) + by, 0, len(x) - 1)]

    return (shifted(step) - shifted(-step) + 2 * (shifted(2 * step) - shifted(-2 * step))) / 10


@given(LENGTHS, st.integers(1, 20))
def test_each_stimulus_gets_its_own_deltas(lengths, width):
    features = arrays(lengths, width)
    found = pack(features, deltas=[(0, 1), (1, 1), (0, 3)]).unpack()
    for x, whole in zip(features, found, strict=True):
        expected = np.hstack([x, delta(x, 1), delta(delta(x, 1), 1), delta(x, 3)])
        np.testing.assert_allclose(whole, expected, atol=1e-5)


@given(LENGTHS)
def test_products_count_only_real_frames(lengths):
    features = arrays(lengths, 5)
    frames = np.vstack(features)
    np.testing.assert_allclose(pack(features).products(), frames.T @ frames, atol=1e-3)


def test_transform_is_a_matrix_product():
    frames, matrix = pack(arrays([9, 5], 7)).frames, arrays([3], 7)[0]
    np.testing.assert_allclose(transform(matrix, frames), matrix @ frames, atol=1e-5)


@njit
def both(x, powers, logarithms):
    for row in range(len(x)):
        put(powers, row, exp2(get(x, row)))
        put(logarithms, row, log2(get(x, row) + 100))


def test_powers_and_logarithms_are_as_accurate_as_they_say():
    x, powers, logarithms = lanes.several((500,), (500,), (500,))
    x.ravel()[:] = np.linspace(-99, 100, x.size)
    both(x, powers, logarithms)
    exact = np.where(x < -60, 0, np.exp2(x.astype(float)))
    np.testing.assert_allclose(powers, exact, rtol=4e-6)
    np.testing.assert_allclose(logarithms, np.log2((x + 100).astype(float)), atol=3e-6, rtol=0)


@njit
def operations(x, out):
    a, b, c = get(x, 0), get(x, 1), get(x, 2)
    running = a
    running += b
    running *= c
    running -= 3
    running /= b
    results = (
        a + b,
        a - b,
        a * b,
        a / b,
        2 - a,
        a / 4,
        running,
        full(7),
        fma(a, b, c),
        sqrt(a * a),
        if_less(a, b, c, 5),
        maximum(a, b),
    )
    for i, result in enumerate(results):
        put(out, (i // 4, i % 4), result)


def test_arithmetic_works_lane_by_lane():
    x, out = arrays([3], LANES)[0], lanes.zeros(3, 4)
    x[1, 0] = x[0, 0]
    operations(x, out)
    a, b, c = x
    expected = [a + b, a - b, a * b, a / b, 2 - a, a / 4, ((a + b) * c - 3) / b, np.full(LANES, 7)]
    expected += [a * b + c, np.abs(a), np.where(a < b, c, 5), np.maximum(a, b)]
    np.testing.assert_allclose(out.reshape(-1, LANES), expected, rtol=1e-6, atol=1e-6)


def test_any_above_looks_at_every_lane():
    exceeds = njit(lambda x, row, limit: any_above(get(x, row), limit))
    x = np.eye(LANES, dtype=np.float32)
    assert all(exceeds(x, row, 0.5) and not exceeds(x, row, 1.0) for row in range(LANES))


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_interleave_copies_a_stretch_into_each_lane(dtype):
    rng = np.random.default_rng(0)
    source, starts = rng.integers(-32768, 32768, 200).astype(dtype), rng.integers(0, 150, LANES)
    out = lanes.zeros(40)
    njit(lambda source, starts, out: interleave(source, starts, 5, out))(source, starts, out)
    np.testing.assert_array_equal(out[5:21], source[starts + np.arange(5, 21)[:, None]])
    assert not out[:5].any()
    assert not out[21:].any()


@pytest.mark.parametrize("power", [True, False])
@pytest.mark.parametrize("rate_hz", [1000, 8000, 22050, 48000])
def test_bands_are_weighted_sums_of_numpys_spectra(rate_hz, power):
    rng, framing = np.random.default_rng(0), Framing(rate_hz)
    stimuli = [rng.integers(-9000, 9000, n, np.int16) for n in (rate_hz // 3, 5, framing.length)]
    weights = np.triu(rng.random((6, framing.fft_size // 2 + 1)))
    [bands] = analyse(stimuli, framing, weights, preemphasis=0.9, power=power)
    frames = np.vstack([frames_of(framing, pcm) for pcm in stimuli]).astype(float)
    emphasised = frames - 0.9 * np.hstack([frames[:, :1], frames[:, :-1]])
    spectra = np.abs(np.fft.rfft(emphasised * np.hamming(framing.length), framing.fft_size))
    np.testing.assert_allclose(bands.values, weights @ spectra.T ** (2 if power else 1), rtol=1e-4)
    np.testing.assert_allclose(bands.energy, (frames**2).sum(axis=1), rtol=1e-4)
    assert [len(each) for each in bands.split(bands.values)] == [len(frames) - 1, 0, 1]


def test_logarithms_of_bands_are_never_negative_and_come_before_the_matrix():
    rng, framing = np.random.default_rng(0), Framing(8000)
    stimuli = [rng.integers(-9000, 9000, 900, np.int16), np.zeros(300, np.int16)]
    weights, matrix = rng.random((6, framing.fft_size // 2 + 1)), rng.random((3, 6))
    [plain] = analyse(stimuli, framing, weights)
    [found] = analyse(stimuli, framing, weights, log=True, matrix=matrix)
    np.testing.assert_allclose(found.values, matrix @ np.log(plain.values.clip(1)), rtol=1e-5)


@pytest.mark.parametrize("columns", [0, 1, 16, 63, 64, 65])
def test_project_is_a_matrix_product(columns):
    matrix, rows = arrays([3], 7)[0], arrays([7], columns)[0]
    np.testing.assert_allclose(project(matrix, rows), matrix @ rows, atol=1e-5)


@pytest.mark.parametrize("length", [2, 30])
def test_linger_is_a_convolution_in_time(length):
    frames, shares = arrays([length], 5)[0], np.float32([1, 0.5, 0.2, 0.1])
    expected = [np.convolve(band, shares)[:length] for band in frames.T]
    np.testing.assert_allclose(linger(frames, shares).T, expected, atol=1e-5)


KERNEL = """
import sys
from logatome.audio._simd import lanes

@lanes.kernel
def root(x):
    lanes.put(x, 0, lanes.sqrt(lanes.get(x, 0)))

x = lanes.zeros(1) + 6.25
root(x)
print(x[0, 0], len(root.stats.cache_hits), "numba.np.linalg" in sys.modules)
"""


def test_an_edit_of_lanes_renews_the_cached_kernels_of_other_files(tmp_path):
    package = tmp_path / "logatome"
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(logatome.__file__).parent, package, ignore=no_caches)
    (tmp_path / "user.py").write_text(KERNEL)

    def result_and_cache_hits():
        command, env = [sys.executable, "user.py"], os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    assert result_and_cache_hits() == ["2.5", "0", "True"]
    assert result_and_cache_hits() == ["2.5", "1", "False"]  # the compiler was not set up
    source = package / "audio/_simd/lanes.py"
    source.write_bytes(source.read_bytes().replace(b'builder, "sqrt"', b'builder, "floor"'))
    assert result_and_cache_hits() == ["6.0", "0", "True"]
