"""A frozen encoder, with a linear classifier on the layers that suit the training talkers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from logatome.audio.features.mfcc import Mfcc
from logatome.audio.features.whole_word import mel_powers, part_weights, speech_weights
from logatome.audio.files import Pcm
from logatome.audio.framing import HOP_MS, WINDOW_MS
from logatome.cores import parallel_map
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.classes import class_numbers, inner_folds
from logatome.machines.discriminant import LinearModel, fit_lda
from logatome.machines.pretrained.settings import NetworkChoice, NetworkMachine
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Model

_PARTS = 3
_LAYERS_KEPT = 2
_FOLDS = 3
_USUAL_BEST_DEPTH = 0.6  # as a share of the layers


@dataclass(frozen=True)
class Embeddings:
    """A front end of shape (layers, values): each layer averaged over each third of the word."""

    choice: NetworkChoice
    padding_s: float

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[NDArray[np.float32]]:
        import torch

        from logatome.machines.pretrained.network import in_batches, load_network

        network = load_network(self.choice, with_text=False)
        weights = [speech_weights(powers) for powers in mel_powers(stimuli, rate_hz, Mfcc())]

        def thirds(position: int, times_s: NDArray[np.floating]) -> NDArray[np.float32]:
            """The weight of each of the network's frames in each third of a stimulus's speech."""
            frames = (1000 * (times_s - self.padding_s) - WINDOW_MS / 2) / HOP_MS
            known = weights[position]
            return part_weights(
                np.interp(frames, np.arange(len(known)), known, 0, 0) + 1e-6, _PARTS
            )

        def pooled(sounds: NDArray[np.float32], positions: Sequence[int]) -> torch.Tensor:
            layers = torch.stack(list(network.layers(sounds)), dim=1)
            frame_s = sounds.shape[1] / network.rate_hz / layers.shape[2]
            times_s = np.arange(layers.shape[2]) * frame_s
            pools = torch.as_tensor(np.array([thirds(i, times_s) for i in positions]))
            return (pools[:, None].to(layers.device) @ layers).flatten(2)

        return in_batches(
            network, stimuli, rate_hz, pooled, padding_s=self.padding_s, step_s=0.5, shortest_s=1.5
        )


class Encoder(NetworkMachine):
    """The encoder of a Whisper or wav2vec 2.0 model, with a classifier trained on its layers."""

    type: Literal["encoder"] = "encoder"
    layers: tuple[NonNegativeInt, ...] | None = Field(None, min_length=1)
    """The layers to use, 0 being the input. Left out: the best two on the training talkers."""
    shrinkage: float = Field(0.5, ge=0.01, le=1)
    """How far the correlations between features are drawn towards zero."""

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        return (Embeddings(self.network, self.padding_s),)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        classes = class_numbers(examples, alternatives)
        embeddings = examples.sounds.features[self.front_ends(alternatives)[0]]
        depth = len(embeddings[0])

        def fit(layer: int, on: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
            vectors = [embedding[layer] for embedding in compress(embeddings, on)]
            return fit_lda(vectors, classes[on], len(alternatives), shrinkage=self.shrinkage)

        def count_right(layer: int) -> int:
            """How many words of held-out talkers a classifier on this layer alone gets right."""
            count = 0
            for held in folds:
                weights, biases = fit(layer, ~held)
                scores = np.array([e[layer] for e in compress(embeddings, held)]) @ weights
                count += int(np.sum((scores + biases).argmax(axis=1) == classes[held]))
            return count

        folds = inner_folds(examples.talkers, most=_FOLDS)
        # Where layers tie, or no talker can be held out, those past the middle come first.
        layers = sorted(
            range(1, depth), key=lambda layer: abs(layer - _USUAL_BEST_DEPTH * (depth - 1))
        )
        if self.layers:
            if max(self.layers) >= depth:
                raise LogatomeError(
                    f"`layers` has {max(self.layers)}, but the last layer of {self.model_name} "
                    f"is {depth - 1}."
                )
            layers = sorted(set(self.layers))
        else:
            counts = dict(zip(layers, parallel_map(count_right, layers), strict=True))
            layers = sorted(sorted(layers, key=lambda layer: -counts[layer])[:_LAYERS_KEPT])
        everyone = np.ones(len(classes), bool)
        weights, biases = zip(
            *parallel_map(lambda layer: fit(layer, everyone), layers), strict=True
        )
        arrays = {"weights": np.vstack(weights), "biases": np.sum(biases, axis=0)}
        return self.restore({**arrays, "layers": np.array(layers)}, alternatives)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        layers = arrays["layers"]
        chosen = f"In a fold it chose the layers {' and '.join(map(str, layers))}."
        return LinearModel(
            self.front_ends(alternatives)[0],
            lambda embedding: embedding[layers].ravel(),
            alternatives,
            arrays,
            () if self.layers else (chosen,),
        )

    def describe(self) -> str:
        layers = "the two layers that did best on held-out training talkers"
        if self.layers:
            layers = "layer " + " and ".join(map(str, self.layers))
        return (
            f"the frozen encoder of {self.model_and_revision}, with linear discriminant "
            f"analysis (shrinkage {self.shrinkage:g}) of {layers}, averaged over each third of "
            "the word"
        )
