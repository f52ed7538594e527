"""Whole-word models in hmmlearn, on librosa's MFCCs."""

import importlib.util
import logging
from pathlib import Path

import numpy as np
import soundfile
from peers.job import MIXTURES, PASSES, STATES, Job, System


def available() -> bool:
    """Whether both libraries are installed."""
    return all(importlib.util.find_spec(name) for name in ("hmmlearn", "librosa"))


def warm_up() -> None:
    """Import and compile, which is not timed."""
    importlib.import_module("hmmlearn.hmm")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    _features(np.ones(8000, np.float32), 8000)


def recognise(job: Job, folder: Path) -> dict[int, str]:
    """The response to each tested recording."""

    def features(recording: int) -> np.ndarray:
        return _features(*soundfile.read(job.paths[recording], dtype="float32"))

    def run(_: int, system: System) -> dict[int, str]:
        models = [
            _train([known[i] for i in system.train if job.words[i] == word])
            for word in system.alternatives
        ]
        return {
            i: system.alternatives[np.argmax([model.score(known[i]) for model in models])]
            for i in system.test
        }

    known = job.each(lambda i, _: features(i), job.paths)
    return {i: word for found in job.each(run, job.systems) for i, word in found.items()}


def _features(samples: np.ndarray, rate_hz: int) -> np.ndarray:
    import librosa

    length = rate_hz // 40
    mfcc = librosa.feature.mfcc(
        y=samples, sr=rate_hz, n_mfcc=13, n_mels=26, htk=True, window="hamming",
        win_length=length, hop_length=rate_hz // 100, n_fft=1 << (length - 1).bit_length(),
    )  # fmt: skip
    mfcc[0] -= mfcc[0].max()
    deltas = [librosa.feature.delta(mfcc, width=5, order=n, mode="nearest") for n in (1, 2)]
    return np.vstack([mfcc, *deltas]).T.astype(float)


def _train(examples: list[np.ndarray]):
    """Start from an even division of each example among the states."""
    from hmmlearn.hmm import GMMHMM

    parts = zip(*(np.array_split(example, STATES) for example in examples), strict=True)
    frames = [np.vstack(part) for part in parts]
    variances = np.array([np.tile(x.var(axis=0), (MIXTURES, 1)) for x in frames])
    offsets = np.random.default_rng(0).choice([-0.2, 0.2], variances.shape) * np.sqrt(variances)
    model = GMMHMM(
        STATES, MIXTURES, n_iter=PASSES, tol=-np.inf, init_params="", params="tmcw",
        covars_prior=-1.0, covars_weight=0.5 * variances.mean(axis=(0, 1)), weights_prior=2.0,
    )  # fmt: skip
    model.startprob_ = np.eye(STATES)[0]
    model.transmat_ = 0.6 * np.eye(STATES) + 0.4 * np.eye(STATES, k=1)
    model.transmat_[-1, -1] = 1
    model.weights_ = np.full((STATES, MIXTURES), 1 / MIXTURES)
    model.means_ = np.array([x.mean(axis=0) for x in frames])[:, None] + offsets
    model.covars_ = variances
    return model.fit(np.vstack(examples), [len(example) for example in examples])
