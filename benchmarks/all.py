"""Every timing of docs/speed.md, beside the peers that are installed.

    python benchmarks/all.py LARGE CHECKOUT

LARGE is a folder outside the checkout for the synthetic corpora (6 GB), which are made if they are
not there. CHECKOUT is one of the version to compare with. It takes some hours. Each script that it
calls also runs alone.
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    large, released = sys.argv[1:]
    study = str(Path(large, "studies", "large-run-classic.toml"))
    for script, *arguments in (
        ["large_corpus.py", large],
        ["recogniser.py"],
        ["recogniser.py", "--avx2", "--peers", "kaldi"],
        ["commands.py", large],
        ["recogniser.py", study, "--avx2", "--cores=2", "--repeats=1", "--peers", "kaldi"],
        ["impairments.py", "speed", "resynthesis"],
        ["machines.py"],
        ["pretrained.py", released, "--files=96"],
        ["pretrained.py", released, "--files=96", "--avx2"],
        ["report.py", "consonants", "consonants-x77", "million-answers", "--against", released],
        ["predictor.py", "speed"],
        ["mixed_model.py"],
        ["server.py"],
        ["server.py", "--adaptive"],
        ["server.py", "--adaptive", "--every=2.5"],
    ):
        print(f"\n== {script} {' '.join(arguments)}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
