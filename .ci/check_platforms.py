"""Check that the newest versions that we allow have wheels, so that no user needs a compiler."""

import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
EXTRAS = ["pandas", "cluster", "pretrained"]
PLATFORMS = {  # the oldest and the newest Python that the README names, and the extras
    "x86_64-pc-windows-msvc": (["3.11", "3.14"], EXTRAS),
    "x86_64-manylinux_2_28": (["3.11", "3.14"], EXTRAS),
    "aarch64-apple-darwin": (["3.11", "3.14"], EXTRAS),
    "x86_64-apple-darwin": (["3.11", "3.13"], EXTRAS[:2]),  # PyTorch has no wheels for it
}


def resolve(*options: str) -> set[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-q", "--no-annotate", "--no-header"]
    return set(subprocess.check_output([*command, PROJECT, *options], text=True).split())


def check(platform: str, python: str, extras: list[str]) -> bool:
    options = [f"--python-platform={platform}", f"--python-version={python}"]
    options += [f"--extra={extra}" for extra in extras]
    without_wheels = sorted(resolve(*options) - resolve(*options, "--only-binary=:all:"))
    print(f"{platform}, Python {python}: without wheels are {without_wheels or 'none'}.")
    return not without_wheels


if __name__ == "__main__":
    results = [
        check(platform, python, extras)
        for platform, (pythons, extras) in PLATFORMS.items()
        for python in pythons
    ]
    sys.exit(not all(results))
