"""CPU time, peak memory and size of the analysis with its report, each case in its own process.

python benchmarks/report.py [--data ../shared/data] [--keep DIR] [--against CHECKOUT] [CASE ...]

`--against` also measures another version of the repository, whose dependencies must be installed.
Two cases run only when they are named: `consonants-x77` is `analyze` of five million trials, and
`million-answers` is a whole `run` of a study with a million imported answers.
"""

import argparse
import csv
import math
import os
import random
import resource
import shutil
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
}
PEOPLE = {"million-answers": 100}
LARGE = {"consonants-x77", "million-answers"}

SNRS_DB = [-15, -10, -5, 0, 5]
STUDY = """
title = "Vowels"
seed = 1

[corpus]
audio = "{vowels}/audio"
pattern = "{{talker:3}}{{word}}.wav"
words = "{vowels}/words.csv"
talkers = "{vowels}/talkers.csv"

[conditions]
clean = []
noise = [{{ type = "noise", snr_db = {snrs_db} }}]

[[responses]]
file = "people.csv"

[[responses]]
file = "machine.csv"
machine = "recogniser"
"""


def consonants(data: Path, copies: int, folder: Path) -> Path:
    """The real trials, repeated under new listeners' names."""
    header, *lines = (data / "consonants-in-noise/trials.csv").read_text("utf-8").splitlines()
    path = folder / "trials.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write(header)
        file.writelines(f"\n{copy}{line}" for copy in range(copies) for line in lines)
    return path


def vowel_study(data: Path, people: int, folder: Path) -> Path:
    """A study of the real vowels, in which simulated people and a recogniser answer every stimulus.

    Where they make out a vowel in the noise, they answer as one of the real listeners did, and else
    they guess. The answers are written one by one, so that making them does not set the peak.
    """
    vowels, rng = (data / "hillenbrand").resolve(), random.Random(0)
    real: dict[str, list[str]] = {}
    with (vowels / "responses.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            real.setdefault(row["file"], []).extend([row["response"]] * int(row["count"]))
    words = sorted({name[3:5] for name in real})
    stimuli = [(name, snr_db) for name in real for snr_db in (None, *SNRS_DB)]
    thresholds_db = {
        "people.csv": {f"S{n + 1}": rng.gauss(-8, 1) for n in range(people)},
        "machine.csv": {"recogniser": -2},
    }
    for table, listeners in thresholds_db.items():
        with (folder / table).open("w", encoding="utf-8", newline="") as file:
            write = csv.writer(file).writerow
            write(["listener", "trial", "file", "condition", "level", "response", "rt_ms"])
            for listener, threshold_db in listeners.items():
                for trial, (name, snr_db) in enumerate(rng.sample(stimuli, len(stimuli)), 1):
                    masked = 0 if snr_db is None else math.exp((threshold_db - snr_db) / 3)
                    response = rng.choice(real[name] if rng.random() < 1 / (1 + masked) else words)
                    condition = "clean" if snr_db is None else "noise"
                    rt_ms = rng.randrange(400, 900)
                    write([listener, trial, name, condition, snr_db, response, rt_ms])
    path = folder / "study.toml"
    path.write_text(STUDY.format(vowels=vowels.as_posix(), snrs_db=SNRS_DB), "utf-8")
    return path


def measure(case: str, data: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if case in COPIES:
        import logatome

        path = consonants(data, COPIES[case], folder)
        start = time.process_time(), time.perf_counter()
        scores = logatome.analyze(path, level="snr_db", reject="?", out=folder).accuracy
        trials = scores["trials"].sum()
    elif case in PEOPLE:
        import logatome

        path = vowel_study(data, PEOPLE[case], folder)
        shutil.rmtree(folder / "results", ignore_errors=True)  # or the report would be up to date
        start = time.process_time(), time.perf_counter()
        trials = logatome.run(path, out=folder / "results").summary["trials"].sum()
        folder /= "results"
    else:
        from support.simulated_study import simulate

        table, context = simulate(**SIMULATED[case])
        start = time.process_time(), time.perf_counter()
        from logatome.report.page import write_report

        write_report(table, context, folder)
        trials = len(table)
    cpu_s, wall_s = time.process_time() - start[0], time.perf_counter() - start[1]
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    page_mb = (folder / "report.html").stat().st_size / 1e6
    print(
        f"{case:15} {trials:9,} trials {cpu_s:6.2f} s CPU {wall_s:6.2f} s wall "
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
    usual = [name for name in (*COPIES, *SIMULATED, *PEOPLE) if name not in LARGE]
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
