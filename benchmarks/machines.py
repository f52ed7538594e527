"""Accuracy and time of every machine on both corpora, and what Whisper's short window costs.

    python benchmarks/machines.py [NAME ...] [--jobs N] [--files N]

A NAME is one of `MACHINES`, or `window`; by default all, which takes about half an hour of CPU.
Each time covers reading, training and testing both halves, from an empty cache.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from logatome.audio.files import samples_to_pcm
from logatome.machines.pretrained.likelihood import Pretrained
from logatome.study.opened import OpenStudy
from logatome.study.study import open_study
from logatome.study.trials import machine_trials

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PATTERNS = {"hillenbrand": "{talker:3}{word}.wav", "fsdd": "{word}_{talker}_{take}.wav"}
WHISPER = "openai/whisper-base"
MACHINES: dict[str, dict[str, object]] = {
    "classic": {"type": "hmm", "recipe": "classic", "states": 8, "mixtures": 4},
    "hmm": {"type": "hmm"},
    "mlp": {"type": "mlp"},
    "discriminant": {"type": "discriminant"},
    "light": {"type": "ensemble", "members": ["hmm", "discriminant"]},
    "wav2vec2": {"type": "pretrained", "model": "facebook/wav2vec2-base-960h"},
    "whisper": {"type": "pretrained", "model": WHISPER},
    "encoder": {"type": "encoder", "model": WHISPER},
    "best": {"type": "ensemble", "members": ["hmm", "discriminant", "encoder", "whisper"]},
}


@contextmanager
def study_of(corpus: str, names: list[str], jobs: int | None) -> Iterator[OpenStudy]:
    """A study of one corpus with the named machines, in a folder of its own."""
    files = {"audio": "audio", "words": "words.csv", "talkers": "talkers.csv"}
    paths = {key: str(DATA / corpus / name) for key, name in files.items()}
    sections = {"corpus": {**paths, "pattern": PATTERNS[corpus]}, "split": {"by": "half"}}
    lines = ["seed = 1"]
    for title, keys in (sections | {f"machines.{n}": MACHINES[n] for n in names}).items():
        lines += [f"[{title}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text("\n".join(lines), encoding="utf-8")
        with open_study(folder, jobs=jobs) as study:
            yield study


@contextmanager
def timed() -> Iterator[dict[str, float]]:
    """Gives a dictionary that holds the wall and CPU seconds once the block has ended."""
    seconds: dict[str, float] = {}
    wall, cpu = time.perf_counter(), time.process_time()
    yield seconds
    seconds.update(wall=time.perf_counter() - wall, cpu=time.process_time() - cpu)


def show(title: str, right: float, seconds: dict[str, float]) -> None:
    times = f"{seconds['wall']:7.1f} s, {seconds['cpu']:7.1f} s of CPU"
    print(f"{title:34} {100 * right:6.2f} % {times}", flush=True)


def measure(name: str, corpus: str, jobs: int | None) -> None:
    """An ensemble's time includes that of its members as listeners in their own right."""
    members = MACHINES[name].get("members", [])
    with timed() as seconds, study_of(corpus, [*members, name], jobs) as study:
        trials = machine_trials(study)
    if trials.failures:
        print(f"{name} on {corpus} failed: {trials.failures}")
        return
    answers = trials.rows.filter(pl.col("listener") == name).select("file", "response").rows()
    right = np.mean([study.corpus.by_file[file].word == response for file, response in answers])
    show(f"{name} on {corpus}", right, seconds)


def against_whole_window(corpus: str, files: int, jobs: int | None) -> None:
    """The same recordings through Whisper with stored silence, and with all 30 s computed."""
    with study_of(corpus, [], jobs) as study:
        every, rate_hz = study.corpus.recordings, study.corpus.rate_hz
        chosen = [every[i] for i in np.random.default_rng(1).permutation(len(every))[:files]]
        sounds = [study.corpus.load(recording) for recording in chosen]
        stimuli, spoken = list(map(samples_to_pcm, sounds)), np.array([r.word for r in chosen])
        (words,) = study.corpus.closed_sets.values()
        ids, choices = np.array([word.id for word in words]), []
        for settings in (Pretrained(model=WHISPER, exact=True, window_s=s) for s in (1.5, 30)):
            (likelihoods,) = settings.front_ends(words)
            likelihoods(stimuli[:1], rate_hz)
            with timed() as seconds:
                choices.append(ids[np.argmax(likelihoods(stimuli, rate_hz), axis=1)])
            title = f"{corpus}, window of {settings.window_s:g} s"
            show(title, np.mean(choices[-1] == spoken), seconds)
        print(f"The two windows agree on {np.sum(choices[0] == choices[1])} of {len(chosen)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=[*MACHINES, "window"])
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--files", type=int, default=300, help="for `window`, of each corpus")
    options = parser.parse_args()
    for name in options.names:
        for corpus in PATTERNS:
            if name != "window":
                measure(name, corpus, options.jobs)
            elif find_spec("transformers"):
                against_whole_window(corpus, options.files, options.jobs)


if __name__ == "__main__":
    main()
