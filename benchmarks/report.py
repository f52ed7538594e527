"""CPU time, peak memory and size of the analysis with its report, each case in its own process.

python benchmarks/report.py [--data ../shared/data] [--keep DIR] [--against CHECKOUT] [CASE ...]

`--against` also measures another version of the repository, whose dependencies must be installed.
The cases `consonants-x77` (five million trials) and `million-answers` run only when they are named.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

COPIES = {"consonants": 1, "consonants-x10": 10, "consonants-x77": 77}
SIMULATED = {
    "small": {"machines": 1, "people": 0, "ladders": 0, "others": 0, "frames": 13, "talkers": 10},
    "ollo": {"machines": 1, "people": 0, "others": 0, "frames": 13, "talkers": 120, "styles": 6},
    "wide": {"machines": 10, "ladders": 4, "others": 15, "frames": 13, "talkers": 5},
    "answers": {"machines": 1, "people": 8, "frames": 13, "talkers": 10},
    "million-answers": {"machines": 1, "people": 84, "frames": 13, "talkers": 10},
}
LARGE = {"consonants-x77", "million-answers"}


def consonants(data: Path, copies: int, folder: Path) -> Path:
    """The real trials, repeated under new listeners' names."""
    header, *lines = (data / "consonants-in-noise/trials.csv").read_text("utf-8").splitlines()
    path = folder / "trials.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write(header)
        file.writelines(f"\n{copy}{line}" for copy in range(copies) for line in lines)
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


def measure_in(checkout: Path, case: str, data: Path, out: Path) -> None:
    """Measure a case in a new process, with the package of this checkout."""
    paths = [checkout / "src", checkout / "tests", os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, __file__, case, "--data", data, "--keep", out]
    subprocess.run(command, check=True, env=environment)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [name for name in (*COPIES, *SIMULATED) if name not in LARGE]
    parser.add_argument("cases", nargs="*", default=usual)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--keep", type=Path, help="leave the reports in this folder")
    parser.add_argument("--against", type=Path, help="a checkout of the version to compare with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = options.keep or Path(scratch)
        if len(options.cases) == 1 and not options.against:
            measure(options.cases[0], options.data, out / options.cases[0])
        else:
            for name in options.cases:
                measure_in(ROOT, name, options.data, out)
                if options.against:
                    print(f"and in {options.against}:", flush=True)
                    measure_in(options.against.resolve(), name, options.data, out / "against")
