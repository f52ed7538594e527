"""Run some tests with every library, those of the extras too, at the oldest version that we allow.

PyTorch is the exception: its oldest version is a download of several gigabytes. Models are fetched
into an empty cache, since downloading is what old versions got wrong.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TESTS = [
    "tests/audio/test_decoding.py",
    "tests/audio/test_simd.py",
    "tests/commands/test_run.py",
    "tests/machines/pretrained/test_languages_and_devices.py",
    "tests/machines/pretrained/test_layers.py",
    "tests/people/listening/test_routes.py",
    "tests/tables",
]


def lower_bounds() -> list[str]:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    needed = project["dependencies"] + extras["pretrained"] + extras["pandas"] + extras["cluster"]
    bounded = [each for each in needed if ">=" in each and not each.startswith("torch")]
    return [each.partition(",")[0].replace(">=", "==") for each in bounded]


def check(folder: Path) -> int:
    venv.create(folder / "env", with_pip=True)
    python = str(folder / "env" / "bin" / "python")
    install = [python, "-m", "pip", "install", "-q", "--no-compile", "torch==2.13.0"]
    subprocess.run([*install, f"{CHECKOUT}[test,pretrained]", *lower_bounds()], check=True)
    environment = os.environ | {"HF_HUB_CACHE": str(folder / "models")}
    tests = [python, "-m", "pytest", "-q", "-n", "2", "--disable-warnings", *TESTS]
    return subprocess.run(tests, cwd=CHECKOUT, env=environment).returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(check(Path(scratch)))
