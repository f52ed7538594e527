"""Cox's other baseline: a perceptron with one hidden layer, on time-normalised features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from logatome.audio.features.front_ends import (
    FrameFeatures,
    FrontEndName,
    describe_features,
    frame_features,
)
from logatome.audio.features.mfcc import Frames, Mfcc
from logatome.audio.features.whole_word import (
    mel_powers,
    part_weights,
    speech_weights,
    with_a_frame,
)
from logatome.audio.files import Pcm
from logatome.corpus.words import Word
from logatome.machines.classes import class_numbers, log_softmax, unheard_notes
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Machine, Model, Scores, Sounds

_BATCH = 64
_FEWEST_STEPS = 500
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.1
_INPUT_NOISE = 0.5  # in standard deviations of each feature


@dataclass(frozen=True)
class TimeNormalised:
    """A front end: `base` averaged in equal parts of the word, and the word's log duration."""

    base: FrameFeatures
    parts: int

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[Frames]:
        stimuli = with_a_frame(stimuli, rate_hz)
        vectors = []
        for frames, powers in zip(
            self.base(stimuli, rate_hz), mel_powers(stimuli, rate_hz, Mfcc()), strict=True
        ):
            weights = speech_weights(powers)
            parts = part_weights(weights, self.parts) @ frames
            parts[:, -1] -= frames[:, -1].max()  # c0, so that the level does not count
            vectors.append(np.append(parts, np.log(weights.sum())))
        return vectors


class Mlp(Machine):
    """A multi-layer perceptron on time-normalised features."""

    type: Literal["mlp"] = "mlp"
    hidden: int = Field(50, ge=1, le=4096)
    """Units in the hidden layer."""
    front_end: FrontEndName = "mfcc"
    """The features of each frame."""
    voicing: bool = False
    """Add voicing features to each frame."""
    parts: int = Field(8, ge=1, le=100)
    """The equal parts of the word over which the frames are averaged."""
    epochs: int = Field(60, ge=1, le=10000)
    """Passes over the training examples; more where there are only a few hundred."""

    @property
    def _front_end(self) -> TimeNormalised:
        return TimeNormalised(frame_features(self.front_end, voicing=self.voicing), self.parts)

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        return (self._front_end,)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        classes = class_numbers(examples, alternatives)
        inputs = np.array(examples.sounds.features[self._front_end])
        centre, sd = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-3)
        targets = np.eye(len(alternatives), dtype=np.float32)[classes]
        steps = max(self.epochs * len(inputs) // _BATCH, _FEWEST_STEPS)
        layers = _train((inputs - centre) / sd, targets, self.hidden, steps, rng)
        layers["output_biases"][~targets.any(axis=0)] = -np.inf
        return self.restore({"centre": centre, "spread": sd, **layers}, alternatives)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        return _Perceptron(
            self._front_end, arrays, unheard_notes(arrays["output_biases"], alternatives)
        )

    def describe(self) -> str:
        return (
            f"a perceptron with one hidden layer of {self.hidden} units, on "
            f"{describe_features(self.front_end, voicing=self.voicing)} averaged in "
            f"{self.parts} equal parts of the word"
        )


def _forward(layers: Arrays, inputs: Frames) -> tuple[Frames, NDArray[np.floating]]:
    """The hidden units' outputs, and the log probabilities of the classes."""
    hidden = np.tanh(inputs @ layers["hidden_weights"] + layers["hidden_biases"])
    return hidden, log_softmax(hidden @ layers["output_weights"] + layers["output_biases"])


def gradients(layers: Arrays, inputs: Frames, targets: Frames) -> Arrays:
    """The gradient of the mean cross-entropy with respect to each array of weights and biases."""
    hidden, log_probabilities = _forward(layers, inputs)
    at_output = (np.exp(log_probabilities) - targets) / len(inputs)
    at_hidden = at_output @ layers["output_weights"].T * (1 - hidden**2)
    return {
        "hidden_weights": inputs.T @ at_hidden,
        "hidden_biases": at_hidden.sum(axis=0),
        "output_weights": hidden.T @ at_output,
        "output_biases": at_output.sum(axis=0),
    }


def _train(
    inputs: Frames, targets: Frames, hidden: int, steps: int, rng: np.random.Generator
) -> Arrays:
    """AdamW with a falling learning rate, on noisy batches in which every class is as likely."""
    layers: Arrays = {}
    for name, shape in (
        ("hidden", (inputs.shape[1], hidden)),
        ("output", (hidden, targets.shape[1])),
    ):
        layers[f"{name}_weights"] = rng.standard_normal(shape, np.float32) / shape[0] ** 0.5
        layers[f"{name}_biases"] = np.zeros(shape[1], np.float32)
    mean, square = ({name: np.zeros_like(a) for name, a in layers.items()} for _ in range(2))
    rarity = 1 / targets.sum(axis=0, dtype=float)[targets.argmax(axis=1)]
    batches = rng.choice(len(inputs), (steps, _BATCH), p=rarity / rarity.sum())
    for step, batch in enumerate(batches, 1):
        noise = _INPUT_NOISE * rng.standard_normal((_BATCH, inputs.shape[1]), np.float32)
        rate = _LEARNING_RATE * (1 - (step - 1) / steps)
        unbiased = rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for name, gradient in gradients(layers, inputs[batch] + noise, targets[batch]).items():
            mean[name] += 0.1 * (gradient - mean[name])
            square[name] += 0.001 * (gradient**2 - square[name])
            layers[name] *= 1 - rate * _WEIGHT_DECAY
            layers[name] -= unbiased * mean[name] / (np.sqrt(square[name]) + 1e-8)
    return layers


@dataclass(frozen=True)
class _Perceptron:
    front_end: FrontEnd
    layers: Arrays
    notes: Sequence[str]

    def score(self, sounds: Sounds) -> Scores:
        layers = self.layers
        rows = [
            _forward(layers, (vector - layers["centre"]) / layers["spread"])[1]
            for vector in sounds.features[self.front_end]
        ]
        return np.reshape(rows, (-1, len(layers["output_biases"]))).astype(np.float64)

    def arrays(self) -> Arrays:
        return self.layers
