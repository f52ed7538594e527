"""How long `logatome plan` takes on Cox's design: 104 talkers x 26 words x 3 takes of 2 s.

python benchmarks/plan.py
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from logatome.audio.files import pcm_to_wav

STUDY = """
[corpus]
audio = "audio"
pattern = "{talker}_{word}_{take}.wav"

[conditions]
wide = [{ type = "band", low_hz = 100, high_hz = 8000 }]
telephone = [{ type = "band", low_hz = 300, high_hz = 3400 }]

[listening]
listeners = 26
sessions = 3
session_by = "take"
overlap = 26
practice = 10
"""


def main():
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "study.toml").write_text(STUDY, encoding="utf-8")
        Path(scratch, "audio").mkdir()
        for talker, word, take in product(range(104), ascii_uppercase, "123"):
            wav = pcm_to_wav(rng.integers(-999, 999, 40_000, np.int16), 20_000)
            Path(scratch, "audio", f"t{talker}_{word}_{take}.wav").write_bytes(wav)
        time.sleep(2)  # newer files are read again each time
        command = [sys.executable, "-c", "from logatome.cli import main; main()", "plan", scratch]
        for name in ("first, reading all audio", "again"):
            before = os.times()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            _, _, user, system, wall = np.subtract(os.times(), before)
            print(f"{name}: {wall:.2f} s ({user + system:.2f} s of CPU)")


if __name__ == "__main__":
    main()
