"""The kernels with no vector instructions beyond the least that a processor has, as on Arm."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

_TESTS = (
    "audio/test_simd.py",
    "audio/test_mfcc.py",
    "audio/test_endpoints.py",
    "machines/hmm/test_states.py",
    "machines/hmm/test_real_speech.py::test_the_classic_recipe_decides_on_the_vowels_as_htk_does",
    "machines/test_predictor.py::test_the_kernel_warps_time_as_plain_numpy_does",
)


@pytest.mark.long
@pytest.mark.usefixtures("data")
def test_the_kernels_are_right_on_numbas_generic_target(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-k", "not edit", *_TESTS]
    done = subprocess.run(
        command,
        cwd=Path(__file__).parents[1],
        env=os.environ | generic | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(tmp_path.rglob("*run_chain*.nbc")), "nothing was compiled for that target"
