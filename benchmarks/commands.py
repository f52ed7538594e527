"""Time every command as a whole process, and its Python call, on a small and a large input.

    python benchmarks/commands.py LARGE [WORD ...] [--repeats 3] [--no-calls]

LARGE is the folder that large_corpus.py filled. Only cases whose name has one of the WORDs are run.
Each run starts with no results and with its recordings in the system's cache. A call is timed
after its module is imported. Peak memory is that of the command and its workers together, looked
at ten times a second. It needs Linux, and the extras `benchmark` and `cluster`.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

import psutil
from impairments import STEPS, write_sound_files
from machines import MACHINES

import logatome

SHARED = Path(__file__).resolve().parents[2] / "shared"
LADDER = '[conditions]\nnoise = [{ type = "noise", snr_db = [-12, -6, 0, 6, 12, 18] }]\n'
CALL = """
import json, sys, time, logatome
name, arguments, options = json.loads(sys.argv[1])
function, start = getattr(logatome, name), time.perf_counter()
function(*arguments, **options)
print(time.perf_counter() - start)
"""


@dataclass
class Case:
    name: str
    command: str
    argument: Path | str | None = None
    options: dict = field(default_factory=dict)
    audio: list[Path] = field(default_factory=list)
    unchanged: bool = False
    """Time a second run into the same results."""
    dask: bool = False
    """Give the machines' work to two of Dask's workers, which are running already."""


def machine(name: str) -> str:
    members = "".join(map(machine, MACHINES[name].get("members", ())))
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in MACHINES[name].items())
    return f"{members}[machines.{name}]\n{keys}"


class Studies:
    """Writes studies of the real vowels ("small"), of all the logatomes and of a tenth of them."""

    def __init__(self, large: Path, folder: Path) -> None:
        self.folder, self.talkers = folder, sorted((large / "ollo").iterdir())
        self.vowels = SHARED / "data" / "hillenbrand"
        logatome.init(folder, preset="ollo")
        write_sound_files(folder)
        (folder / "tenth").mkdir()
        for talker in self.talkers[:4]:
            (folder / "tenth" / talker.name).symlink_to(talker)

    def audio(self, size: str) -> Path:
        other = {"small": self.vowels / "audio", "tenth": self.folder / "tenth"}
        return other.get(size, self.talkers[0].parent)

    def case(self, name: str, command: str, size: str, text: str = "", **more) -> Case:
        keys = {"audio": str(self.audio(size))}
        if size == "small":
            keys |= {table: str(self.vowels / f"{table}.csv") for table in ("words", "talkers")}
            keys["pattern"], split = "{talker:3}{word}.wav", 'by = "half"'
        else:
            keys["words"], keys["pattern"] = "words.csv", "{talker}_{word}_{style}_M1_{take}_CS0"
            half = self.talkers[: 2 if size == "tenth" else len(self.talkers) // 2]
            split = f"train = {json.dumps([talker.name for talker in half])}"
        corpus = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        path = self.folder / f"{size}-{name.replace(' ', '-')}.toml"
        path.write_text(f"[corpus]\n{corpus}[split]\n{split}\n{text}", encoding="utf-8")
        return Case(f"{name}, {size}", command, path, audio=[self.audio(size)], **more)


def cases(studies: Studies) -> Iterator[Case]:
    digits = SHARED / "studies" / "fsdd-classic.toml"
    yield Case("--help", "--help")
    yield Case("demo", "demo", "new")
    yield Case("run classic, digits", "run", digits, audio=[SHARED / "data/fsdd/audio"])
    yield Case("run unchanged, digits", "run", digits, unchanged=True)
    yield Case("analyze, matrix", "analyze", SHARED / "data/published/meyer-human-confusions.csv")
    trials = SHARED / "data/consonants-in-noise/trials.csv"
    header, *rows = trials.read_text(encoding="utf-8").splitlines(keepends=True)
    tenfold = studies.folder / "tenfold.csv"
    tenfold.write_text(header + "".join(f"{n}{row}" for n in range(10) for row in rows), "utf-8")
    for size, table in (("64,153", trials), ("641,530", tenfold)):
        yield Case(f"analyze, {size} trials", "analyze", table, {"level": "snr_db", "reject": "?"})
    for size in ("small", "large"):
        audio = studies.audio(size)
        yield Case(f"init, {size}", "init", "new", {"audio": str(audio)}, [audio])
        yield studies.case("check", "check", size)
        yield studies.case("plan", "plan", size, "[listening]\nlisteners = 26\nsessions = 3\n")
    for size in ("small", "tenth"):
        for name, step in STEPS.items():
            yield studies.case(f"render {name}", "render", size, f"[conditions]\na = [{step}]\n")
        for name in MACHINES:
            if "model" not in machine(name) or (size == "small" and find_spec("torch")):
                yield studies.case(f"run {name}", "run", size, machine(name))
    classic, matched = machine("classic"), LADDER + machine("hmm") + 'train = "matched"\n'
    yield studies.case("run classic", "run", "large", classic)
    yield studies.case("run classic on one core", "run", "large", classic, options={"jobs": 1})
    yield studies.case("run unchanged", "run", "large", classic, unchanged=True)
    yield studies.case("run matched on one core", "run", "tenth", matched, options={"jobs": 1})
    yield studies.case("run matched on Dask", "run", "tenth", matched, dask=True)
    for size in ("tenth", "large"):
        yield studies.case("run matched ladder", "run", size, matched)
    yield studies.case("run semi-open", "run", "large", machine("hmm") + 'choice = "semi-open"\n')


@contextmanager
def scheduler_for(case: Case) -> Iterator[dict[str, str]]:
    """The option that names a new Dask cluster with its default settings, if one is wanted."""
    if not case.dask:
        yield {}
        return
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield {"scheduler": cluster.scheduler_address}


def peak_bytes(process: subprocess.Popen) -> int:
    """The most memory that a process and its children were seen to hold, until it has ended."""
    peak = 0
    while process.returncode is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children()]))
        time.sleep(0.1)
    return peak


def run_once(case: Case, *, call: bool) -> tuple[float, float]:
    """Seconds, and peak memory in MiB."""
    with scheduler_for(case) as options:
        return _run(replace(case, options=case.options | options), call=call)


def _run(case: Case, *, call: bool) -> tuple[float, float]:
    for folder in case.audio:
        for parent, _, names in os.walk(folder, followlinks=True):
            for name in names:
                Path(parent, name).read_bytes()
    options = case.options | ({} if case.argument in (None, "new") else {"out": "out"})
    arguments = [] if case.argument is None else [str(case.argument)]
    if call:
        command = ["-c", CALL, json.dumps([case.command, arguments, options])]
    else:
        flags = [f"--{key}={value}" for key, value in options.items()]
        command = ["-m", "logatome", case.command, *arguments, *flags]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as watcher:
        for _ in range(1 + case.unchanged):
            with open(Path(folder, "log"), "w+", encoding="utf-8") as log:
                start = time.perf_counter()
                process = subprocess.Popen(
                    [sys.executable, *command], cwd=folder, stdout=log, stderr=log
                )
                peak = watcher.submit(peak_bytes, process)
                _, process.returncode, usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - start
                log.seek(0)
                printed = log.read()
            if process.returncode:
                raise RuntimeError(f"{case.name}\n{printed}")
    peak_mib = max(peak.result() / 2**20, usage.ru_maxrss / 1024)
    return float(printed.split()[-1]) if call else seconds, peak_mib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("large", type=Path)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-calls", action="store_true")
    options = parser.parse_args()
    folder = options.large.resolve() / "studies"
    shutil.rmtree(folder, ignore_errors=True)
    print(f"{'':36}{'command s':>10}{'call s':>10}{'peak MiB':>10}")
    for case in cases(Studies(options.large.resolve(), folder)):
        if any(word in case.name for word in options.words):
            runs = [run_once(case, call=False) for _ in range(options.repeats)]
            repeats = 0 if options.no_calls or case.argument is None else options.repeats
            calls = [run_once(case, call=True)[0] for _ in range(repeats)]
            print(
                f"{case.name:36}{statistics.median(s for s, _ in runs):10.2f}"
                f"{f'{statistics.median(calls):.2f}' if calls else '':>10}"
                f"{max(peak for _, peak in runs):10.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
