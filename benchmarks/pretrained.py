"""Pretrained models beside an earlier checkout and beside faster-whisper, on the same recordings.

    python benchmarks/pretrained.py CHECKOUT [NAME ...] [--files 240] [--avx2]

CHECKOUT holds the version to compare with, and a NAME is one of `MACHINES`. Each figure is from a
new process: the CPU time for one recording on one core, without loading the model. With --avx2,
every library of every version is held to AVX2, as on most laptops.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).resolve().parents[1]
DATA = HERE.parent / "shared" / "data"
WHISPER = "openai/whisper-base"
MACHINES = {"whisper": WHISPER, "encoder": WHISPER, "wav2vec2": "facebook/wav2vec2-base-960h"}
CORPORA = {
    "fsdd": ("", lambda name: name[0]),
    "mrt": ("Please select the word ", lambda name: name[3:-5]),
}
"""The carrier of each corpus, and the word that a file's name gives."""
_AVX2_NETWORKS = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",  # also turns off VNNI
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "CT2_FORCE_CPU_ISA": "AVX2",
}


def closed_sets(corpus: str, files: int) -> list[tuple[list[str], list, int, list[int]]]:
    """Whole closed sets, or a sample of one: the phrases, sounds, rate and right answers."""
    carrier, word_of = CORPORA[corpus]
    with (DATA / corpus / "words.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    paths = np.random.default_rng(1).permutation(sorted((DATA / corpus / "audio").iterdir()))
    sets = []
    for name in dict.fromkeys(row.get("set") for row in rows):
        words = {row["word"]: row["label"] for row in rows if row.get("set") == name}
        if chosen := [path for path in paths if word_of(path.stem) in words][:files]:
            sounds, rates = zip(*(soundfile.read(p, dtype="int16") for p in chosen), strict=True)
            right = [list(words).index(word_of(path.stem)) for path in chosen]
            sets.append(([carrier + w for w in words.values()], list(sounds), rates[0], right))
            files -= len(chosen)
    return sets


def ours(name: str):
    from logatome.corpus.words import Word
    from logatome.machines.pretrained.encoder import Encoder
    from logatome.machines.pretrained.likelihood import Pretrained

    machine = (Encoder if name == "encoder" else Pretrained)(model=MACHINES[name])

    def choose(phrases, sounds, rate_hz):
        (front_end,) = machine.front_ends([Word(phrase, phrase) for phrase in phrases])
        rows = front_end(sounds, rate_hz)
        return None if name == "encoder" else np.argmax(rows, axis=1)

    return choose


def faster_whisper():
    """Its quickest settings: 8 bits, one beam, no timestamps and no second attempt."""
    import soxr
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    with tempfile.TemporaryDirectory() as folder:
        converter = TransformersConverter(WHISPER, copy_files=["tokenizer.json"])
        converter.convert(folder, quantization="int8", force=True)
        model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=1)
    quickest = {"beam_size": 1, "temperature": 0, "without_timestamps": True, "max_new_tokens": 16}

    def transcribe(phrases, sounds, rate_hz):
        for pcm in sounds:
            sound = soxr.resample(pcm.astype(np.float32) / 32768, rate_hz, 16000)
            list(model.transcribe(sound, language="en", **quickest)[0])

    return transcribe


def measure(name: str, corpus: str, files: int) -> None:
    bytes(30 << 20)  # as the command does, so that glibc reuses freed memory
    choose = faster_whisper() if name == "faster-whisper" else ours(name)
    sets = closed_sets(corpus, files)
    choose(sets[0][0], sets[0][1][:2], sets[0][2])
    start = time.process_time()
    choices = [choose(phrases, sounds, rate_hz) for phrases, sounds, rate_hz, _ in sets]
    right = np.concatenate([right for *_, right in sets])
    each_ms = 1000 * (time.process_time() - start) / len(right)
    print(each_ms, np.nan if choices[0] is None else np.mean(np.concatenate(choices) == right))


def arithmetic() -> None:
    """Print which of its ways of computing this version takes on this processor."""
    import torch

    from logatome.machines.pretrained.eight_bits import largest_weight
    from logatome.machines.pretrained.layers import has_bfloat16

    weights = {127: 8, 63: 7, None: 32}[largest_weight()]
    print(
        f"{torch.backends.cpu.get_cpu_capability()}: linear layers with weights of {weights} bits, "
        f"and wav2vec2's convolutions in {16 if has_bfloat16() else 32}"
    )


def in_new_process(call: str, checkout: Path) -> str:
    """What a call of this module prints when it runs on the version in `checkout`."""
    paths = os.pathsep.join([str(checkout / "src"), str(HERE / "benchmarks")])
    settings = {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", f"import pretrained; pretrained.{call}"]
    return subprocess.check_output(command, env=os.environ | settings, text=True).strip()


def compare(name: str, corpus: str, earlier: Path, files: int) -> None:
    rows = [("this", HERE, name, files), ("earlier", earlier, name, files)]
    if name == "whisper":  # its time does not depend on the recording
        rows.append(("faster-whisper", HERE, "faster-whisper", min(files, 12)))
    times = []
    for title, checkout, machine, count in rows:
        printed = in_new_process(f"measure({machine!r}, {corpus!r}, {count})", checkout)
        each_ms, right = map(float, printed.split()[-2:])
        times.append(each_ms)
        figures = f"{each_ms:7.1f} ms {each_ms / times[0]:5.1f} times {100 * right:6.2f} %"
        print(f"{name:9}{corpus:5}{title:15}{figures}", flush=True)


def main() -> None:
    from recogniser import AVX2

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*", default=list(MACHINES))
    parser.add_argument("--files", type=int, default=240)
    parser.add_argument("--avx2", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as kernels:
        if options.avx2:
            os.environ.update(AVX2 | _AVX2_NETWORKS, NUMBA_CACHE_DIR=kernels)
        print(in_new_process("arithmetic()", HERE), flush=True)
        for name in options.names:
            for corpus in CORPORA:
                compare(name, corpus, options.checkout, options.files)


if __name__ == "__main__":
    main()
