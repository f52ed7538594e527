"""Whole-word models in Kaldi, on the lines of its monophone recipe.

Features are computed once, with each recording's mean taken away, and shared by all systems. Each
word is one "phone". Training is by Viterbi alignment, with Gaussians added in the first passes.
"""

import shutil
from pathlib import Path

from peers.job import MIXTURES, PASSES, STATES, Job, System, call, write_lines

_SCALES = "--transition-scale=1 --self-loop-scale=1"


def available() -> bool:
    """Whether Kaldi's programs are on the PATH."""
    return shutil.which("gmm-est") is not None


def _key(recording: int) -> str:
    return f"r{recording:07}"


def features(job: Job, folder: Path) -> None:
    """13 MFCCs a frame, in an archive for each core."""

    def compute(core: int, share: range) -> None:
        write_lines(folder / f"wav{core}.scp", (f"{_key(i)} {job.paths[i]}" for i in share))
        call(
            folder,
            f"compute-mfcc-feats --sample-frequency={job.rate_hz} --dither=0 --num-mel-bins=26 "
            f"--window-type=hamming --use-energy=false scp:wav{core}.scp ark:mfcc{core}.ark",
        )

    job.each(compute, job.shares())


def recognise(job: Job, folder: Path) -> dict[int, str]:
    """The response to each tested recording."""
    features(job, folder)

    def add_deltas(core: int, _: range) -> list[str]:
        call(folder, f"compute-cmvn-stats ark:mfcc{core}.ark ark:means{core}.ark")
        call(folder, f"apply-cmvn ark:means{core}.ark ark:mfcc{core}.ark ark:centred{core}.ark")
        call(folder, f"add-deltas ark:centred{core}.ark ark,scp:all{core}.ark,all{core}.scp")
        return (folder / f"all{core}.scp").read_text(encoding="utf-8").splitlines()

    places = dict(line.split() for lines in job.each(add_deltas, job.shares()) for line in lines)

    def run(number: int, system: System) -> dict[int, str]:
        here = folder / str(number)
        here.mkdir()
        for name, recordings in ("train", system.train), ("test", system.test):
            keys = [key for key in map(_key, recordings) if key in places]
            write_lines(here / f"{name}.scp", (f"{key} ../{places[key]}" for key in keys))
        _train(job, system, here)
        return _decode(system, here)

    return {i: word for found in job.each(run, job.systems) for i, word in found.items()}


def _train(job: Job, system: System, here: Path) -> None:
    numbers = {word: number for number, word in enumerate(system.alternatives, 1)}
    states = (
        f"<State> {s} <PdfClass> {s} <Transition> {s} 0.6 <Transition> {s + 1} 0.4 </State>"
        for s in range(STATES)
    )
    phones = " ".join(map(str, numbers.values()))
    write_lines(
        here / "topo",
        [
            f"<Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones>",
            *states,
            f"<State> {STATES} </State> </TopologyEntry> </Topology>",
        ],
    )
    write_lines(here / "L.txt", [*(f"0 0 {n} {n}" for n in numbers.values()), "0"])
    write_lines(here / "text", (f"{_key(i)} {numbers[job.words[i]]}" for i in system.train))
    call(here, "fstcompile L.txt L.fst")
    call(here, "gmm-init-mono --train-feats=scp:train.scp topo 39 model tree")
    call(here, "compile-train-graphs tree model L.fst ark:text ark:graphs")
    call(here, "align-equal-compiled ark:graphs scp:train.scp ark:alignments")
    pdfs = STATES * len(numbers)
    for done in range(PASSES):
        if done:
            call(
                here,
                f"gmm-align-compiled {_SCALES} --acoustic-scale=1 --beam=100 --retry-beam=400 "
                "model ark:graphs scp:train.scp ark:alignments",
            )
        gaussians = min(pdfs + pdfs * (MIXTURES - 1) * done // 7, pdfs * MIXTURES)
        call(here, "gmm-acc-stats-ali model scp:train.scp ark:alignments counts")
        call(here, f"gmm-est --mix-up={gaussians} --power=0 model counts model")


def _decode(system: System, here: Path) -> dict[int, str]:
    arcs = (f"0 1 {n} {n}" for n in range(1, len(system.alternatives) + 1))
    write_lines(here / "G.txt", ["any", *arcs, "1", ""])
    write_lines(here / "graph.scp", ["any HCLG.fst"])
    call(here, f"compile-train-graphs-fsts {_SCALES} tree model L.fst ark:G.txt scp:graph.scp")
    call(
        here,
        "gmm-decode-faster --acoustic-scale=1 --beam=300 model HCLG.fst scp:test.scp ark,t:found",
    )
    rows = map(str.split, (here / "found").read_text(encoding="utf-8").splitlines())
    return {int(row[0][1:]): system.alternatives[int(row[1]) - 1] for row in rows if row[1:]}
