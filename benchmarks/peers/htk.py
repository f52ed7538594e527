"""The classic recipe in HTK 3.4."""

import shutil
from itertools import pairwise
from pathlib import Path

from peers.job import MIXTURES, PASSES, STATES, Job, System, call, write_lines

_CONFIG = """SOURCEFORMAT = WAV
TARGETKIND = MFCC_E_D_A
TARGETRATE = 100000
WINDOWSIZE = 250000
USEHAMMING = T
PREEMCOEF = 0.97
NUMCHANS = 26
NUMCEPS = 12
CEPLIFTER = 22
SAVEWITHCRC = F"""


def available() -> bool:
    """Whether HTK's programs are on the PATH."""
    return shutil.which("HERest") is not None


def recognise(job: Job, folder: Path) -> dict[int, str]:
    """The response to each tested recording."""
    write_lines(folder / "config", [_CONFIG])

    def compute(core: int, share: range) -> None:
        write_lines(folder / f"copy{core}.scp", (f'"{job.paths[i]}" r{i}.mfc' for i in share))
        call(folder, f"HCopy -C config -S copy{core}.scp")

    def run(number: int, system: System) -> dict[int, str]:
        here = folder / str(number)
        here.mkdir()
        for name, recordings in ("train", system.train), ("test", system.test):
            write_lines(here / f"{name}.scp", (f"../r{i}.mfc" for i in recordings))
        models = {word: f"w{n}" for n, word in enumerate(system.alternatives)}
        write_lines(here / "list", models.values())
        labels = (f'"*/r{i}.lab"\n{models[job.words[i]]}\n.' for i in system.train)
        write_lines(here / "words.mlf", ["#!MLF!#", *labels])
        _train(list(models.values()), here)
        return {i: system.alternatives[n] for i, n in _decode(list(models.values()), here).items()}

    job.each(compute, job.shares())
    return {i: word for found in job.each(run, job.systems) for i, word in found.items()}


def _prototype() -> list[str]:
    size = STATES + 2
    moves = [[0.0] * size for _ in range(size)]
    moves[0][1] = 1.0
    for state in range(1, size - 1):
        moves[state][state : state + 2] = 0.6, 0.4
    gaussian = f"<Mean> 39 {'0 ' * 39} <Variance> 39 {'1 ' * 39}"
    return [
        f'~o <VecSize> 39 <MFCC_E_D_A> ~h "proto" <BeginHMM> <NumStates> {size}',
        *(f"<State> {state} {gaussian}" for state in range(2, size)),
        f"<TransP> {size}",
        *(" ".join(map(str, row)) for row in moves),
        "<EndHMM>",
    ]


def _train(models: list[str], here: Path) -> None:
    write_lines(here / "proto", _prototype())
    (here / "flat").mkdir()
    call(here, "HCompV -f 0.01 -m -S train.scp -M flat proto")
    options, body = (here / "flat" / "proto").read_text(encoding="ascii").split('~h "proto"')
    floors = (here / "flat" / "vFloors").read_text(encoding="ascii")
    write_lines(here / "models", [options, floors, *(f'~h "{name}"{body}' for name in models)])
    stages = MIXTURES.bit_length()
    for stage in range(stages):
        if stage:
            write_lines(here / "split", [f"MU {2**stage} {{*.state[2-{STATES + 1}].mix}}"])
            call(here, "HHEd -B -H models -M . split list")
        for _ in range(PASSES // stages):
            call(here, "HERest -B -I words.mlf -S train.scp -H models -M . list")


def _decode(models: list[str], here: Path) -> dict[int, int]:
    write_lines(here / "grammar", [f"( {' | '.join(models)} )"])
    write_lines(here / "dictionary", (f"{name} {name}" for name in sorted(models)))
    call(here, "HParse grammar network")
    call(here, "HVite -H models -S test.scp -i found.mlf -o ST -w network dictionary list")
    lines = (here / "found.mlf").read_text(encoding="ascii").split()
    return {
        int(Path(name.strip('"')).stem[1:]): models.index(label)
        for name, label in pairwise(lines)
        if label in models
    }
