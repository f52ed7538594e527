"""CPU time, peak memory and size of the analysis with its report, each case in its own process.

python benchmarks/report.py [--data ../shared/data] [--keep DIR] [CASE ...]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

COPIES = {"consonants": 1, "consonants-x10": 10}
SIMULATED = {
    "small": {"machines": 1, "people": 0, "ladders": 0, "others": 0, "frames": 13, "talkers": 10},
    "ollo": {"machines": 1, "people": 0, "others": 0, "frames": 13, "talkers": 120, "styles": 6},
    "wide": {"machines": 10, "ladders": 4, "others": 15, "frames": 13, "talkers": 5},
}


def consonants(data: Path, copies: int, folder: Path) -> Path:
    """The real trials, repeated under new listeners' names."""
    header, *lines = (data / "consonants-in-noise/trials.csv").read_text("utf-8").splitlines()
    path = folder / "trials.csv"
    copied = (f"{copy}{line}" for copy in range(copies) for line in lines)
    path.write_text("\n".join([header, *copied]), "utf-8")
    return path


def measure(case: str, data: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if case in COPIES:
        import logatome

        path = consonants(data, COPIES[case], folder)
        start = time.process_time(), time.perf_counter()
        trials = logatome.analyze(path, level="snr_db", reject="?", out=folder).trials
    else:
        from support.simulated_study import simulate

        trials, context = simulate(**SIMULATED[case])
        start = time.process_time(), time.perf_counter()
        from logatome.report.page import write_report

        write_report(trials, context, folder)
    cpu_s, wall_s = time.process_time() - start[0], time.perf_counter() - start[1]
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    page_mb = (folder / "report.html").stat().st_size / 1e6
    print(
        f"{case:15} {len(trials):9,} trials {cpu_s:6.2f} s CPU {wall_s:6.2f} s wall "
        f"{peak_mib:5.0f} MiB peak {page_mb:5.1f} MB page"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*COPIES, *SIMULATED])
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--keep", type=Path, help="leave the reports in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = options.keep or Path(scratch)
        if len(options.cases) == 1:
            measure(options.cases[0], options.data, out / options.cases[0])
        else:
            for name in options.cases:
                command = [__file__, name, "--data", options.data, "--keep", out]
                subprocess.run([sys.executable, *command], check=True)
