"""Time the recogniser, from audio files to decisions, beside Kaldi and hmmlearn.

    python benchmarks/recogniser.py [STUDY] [--avx2] [--cores 1] [--repeats 5] [--peers kaldi]

We run the study's machines as they are. The peers run the classic recipe's shape (eight states a
word, 12 passes, up to four Gaussians a state) on the same closed sets and folds, in clean speech.
Each run is a new process, pinned to the same cores and timed after its imports and compilation,
with nothing cached. Peak memory is that of its largest process. Peers that are not installed are
left out. The row "whole run" is the command on two cores, from start-up to its report. With
--avx2, Numba, NumPy and OpenBLAS use no AVX-512, which most laptops lack. It needs Linux.
"""

import argparse
import compileall
import importlib
import json
import os
import pickle
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peers.job import Job, System

import logatome

DIGITS = Path(__file__).resolve().parents[2] / "shared" / "studies" / "fsdd-classic.toml"
PEERS = {"kaldi": "peers.kaldi", "hmmlearn": "peers.hmm_learn"}
US = "logatome"
COMMAND = "whole run"
_CHUNK = 128
AVX2 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}


def describe_job(study_path: Path, cores: int, out: Path) -> Job:
    """The study's files, closed sets and folds."""
    from logatome.study.study import open_study

    with open_study(study_path, out=out) as study:
        corpus, folds = study.corpus, study.folds
    recordings = corpus.testable
    systems = []
    for name, alternatives in corpus.closed_sets.items():
        members = [(i, r) for i, r in enumerate(recordings) if corpus.words[r.word].set == name]
        for fold in folds:
            train = [i for i, r in members if r.talker in fold.train]
            test = [i for i, r in members if r.talker in fold.test]
            systems.append(System([word.id for word in alternatives], train, test))
    paths, words = [r.path for r in recordings], [r.word for r in recordings]
    return Job(paths, words, corpus.rate_hz, systems, cores)


@contextmanager
def timed(result: dict) -> Iterator[None]:
    """Put the wall time and the processor time of the block, children included, in `result`."""

    def processor_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, processor = time.perf_counter(), processor_s()
    yield
    result.update(wall_s=time.perf_counter() - wall, processor_s=processor_s() - processor)


def _warm_up(study_path: Path, rate_hz: int) -> None:
    """Load each machine's kernels, by training it on one short noise."""
    import numpy as np

    from logatome.corpus.words import Word
    from logatome.machines.protocol import Examples, Sounds
    from logatome.study.settings import find_study_file, read_study_file

    pcm, words = [np.random.default_rng(0).integers(-99, 99, rate_hz, np.int16)], [Word("a", "a")]
    for machine in read_study_file(find_study_file(study_path)).machines.values():
        sounds = Sounds({end: end(pcm, rate_hz) for end in machine.front_ends(words)}, rate_hz)
        machine.learn(Examples(sounds, words, ["a"]), words, rng=np.random.default_rng(0))


def _our_decisions(study_path: Path, job: Job, folder: Path, result: dict) -> None:
    from logatome import cores
    from logatome.study.study import open_study
    from logatome.study.trials import machine_trials

    cores.keep_freed_memory()  # as the command does
    _warm_up(study_path, job.rate_hz)
    # A small job also runs once beforehand, since late imports would show in its time.
    for out in ["first"] * (len(job.paths) <= 10_000) + ["timed"]:
        with timed(result), open_study(study_path, out=folder / out, jobs=job.cores) as study:
            trials = machine_trials(study)
    if trials.failures:
        raise RuntimeError(trials.failures)
    answers, recordings = trials.rows.select("file", "response").rows(), study.corpus.by_file
    result["accuracy"] = statistics.mean(recordings[file].word == word for file, word in answers)


def _our_mfccs(job: Job, result: dict) -> None:
    from logatome import cores
    from logatome.audio.features.mfcc import Mfcc
    from logatome.audio.files import read_exact

    def compute(first: int) -> None:
        paths = job.paths[first : first + _CHUNK]
        Mfcc()([read_exact(path)[0] for path in paths], job.rate_hz)

    cores.keep_freed_memory()  # as the command does
    with cores.limit(job.cores):
        compute(0)
        with timed(result):
            cores.parallel_map(compute, range(0, len(job.paths), _CHUNK))


def _peer(who: str, task: str, job: Job, folder: Path, result: dict) -> None:
    peer = importlib.import_module(PEERS[who])
    getattr(peer, "warm_up", lambda: None)()
    with timed(result):
        responses = (peer.features if task == "mfcc" else peer.recognise)(job, folder)
    if task != "mfcc":
        tested = [i for system in job.systems for i in system.test]
        result["accuracy"] = statistics.mean(responses.get(i) == job.words[i] for i in tested)


def run_once(who: str, task: str, study_path: Path, job: Job, folder: Path) -> dict:
    """One timed run in this process."""
    result: dict = {}
    if who == COMMAND:
        os.sched_setaffinity(0, range(os.cpu_count()))
        command = ["-m", "logatome", "run", study_path, "--out", folder / "out", "--jobs", "2"]
        with timed(result):
            subprocess.run([sys.executable, *command], capture_output=True, check=True)
    elif who != US:
        _peer(who, task, job, folder, result)
    elif task == "mfcc":
        _our_mfccs(job, result)
    else:
        _our_decisions(study_path, job, folder, result)
    # Our own ru_maxrss would include that of the process which started this one.
    own_kib = int(Path("/proc/self/status").read_text("utf-8").split("VmHWM:")[1].split()[0])
    children_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return result | {"peak_mib": max(own_kib, children_kib) / 1024}


def compare(names: list[str], task: str, study: Path, job_file: Path, repeats: int) -> None:
    """Run each in turn, `repeats` times over, and print the medians."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    runs: dict[str, list[dict]] = {name: [] for name in names}
    paths = pickle.loads(job_file.read_bytes()).paths
    for name in names * repeats:
        for path in paths:  # into the system's cache
            Path(path).read_bytes()
        command = [sys.executable, __file__, str(study), "--child", name, task, str(job_file)]
        done = subprocess.run(command, env=os.environ | threads, stdout=subprocess.PIPE, check=True)
        runs[name].append(json.loads(done.stdout.splitlines()[-1]))

    def median(name: str, figure: str) -> float:
        return statistics.median(run[figure] for run in runs[name])

    print(f"{'':10}{'wall s':>10}{'x ours':>10}{'CPU s':>10}{'peak MiB':>10}{'accuracy':>10}")
    for name, (first, *_) in runs.items():
        wall_s = median(name, "wall_s")
        accuracy = f"{first['accuracy']:10.2%}" if "accuracy" in first else ""
        print(
            f"{name:10}{wall_s:10.3f}{wall_s / median(US, 'wall_s'):10.1f}"
            f"{median(name, 'processor_s'):10.3f}{median(name, 'peak_mib'):10.0f}{accuracy}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", nargs="?", type=Path, default=DIGITS)
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.child:
            who, task, job_file = options.child
            job = pickle.loads(Path(job_file).read_bytes())
            print(json.dumps(run_once(who, task, options.study, job, folder)))
            return
        if options.avx2:
            os.environ.update(AVX2, NUMBA_CACHE_DIR=str(folder / "kernels"))
        compileall.compile_dir(Path(logatome.__file__).parent, quiet=2)  # as pip does
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
        peers = [peer for peer in options.peers if importlib.import_module(PEERS[peer]).available()]
        if missing := sorted(set(options.peers) - set(peers)):
            print(f"Not installed: {', '.join(missing)}")
        job = describe_job(options.study, options.cores, folder / "out")
        _warm_up(options.study, job.rate_hz)  # so that no timed process has to compile
        (folder / "job").write_bytes(pickle.dumps(job))
        print(f"{len(job.paths):,} recordings, {len(job.systems)} systems, {job.cores} core(s)")
        print("\nFrom audio files to MFCCs")
        kaldi = [peer for peer in peers if peer == "kaldi"]
        compare([US, *kaldi], "mfcc", options.study, folder / "job", options.repeats)
        print("\nFrom audio files to decisions")
        compare([US, COMMAND, *peers], "decisions", options.study, folder / "job", options.repeats)


if __name__ == "__main__":
    main()
