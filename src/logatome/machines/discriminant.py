"""Linear discriminant analysis with a shrunken covariance, and the machine that is built on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from logatome import cores
from logatome.audio.features.whole_word import WordPatterns
from logatome.corpus.words import Word
from logatome.machines.classes import class_numbers, unheard_notes
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Machine, Model, Scores, Sounds

_ROWS_AT_ONCE = 2048


def fit_lda(
    vectors: Sequence[NDArray[Any]], classes: NDArray[np.int64], count: int, *, shrinkage: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit linear discriminant analysis for `count` classes. Returns weights of shape (values,
    classes) and biases, which give each class's log likelihood up to a constant.

    Each example is one vector or several in rows. The classes are equally likely and share one
    covariance, whose correlations are multiplied by 1 - `shrinkage`. An empty class gets -inf.
    """
    from scipy.linalg import solve

    cores.limit_blas()  # SciPy brings its own
    size = vectors[0].shape[-1]
    means, scatter, rows = np.zeros((count, size)), np.zeros((size, size), np.float32), 0
    heard = np.bincount(classes, minlength=count) > 0
    for number in np.flatnonzero(heard):
        means[number] = np.vstack(
            [vectors[i] for i in np.flatnonzero(classes == number).tolist()]
        ).mean(0, float)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        pairs = zip(vectors[block], classes[block], strict=True)
        residuals = np.vstack([vector - means[c] for vector, c in pairs], dtype=np.float32)
        scatter += residuals.T @ residuals
        rows += len(residuals)
    centre = means[heard].mean(axis=0)
    sd = np.sqrt(scatter.diagonal() / rows + 0.01 * means[heard].var(axis=0))
    sd += 1e-3 * sd.mean() + 1e-12
    inverse = (1 / sd).astype(np.float32)
    scatter *= np.outer(inverse, inverse * np.float32((1 - shrinkage) / rows))
    scatter[np.diag_indices(size)] += shrinkage
    scaled = ((means - centre) * inverse).T.astype(np.float32)
    weights = solve(scatter, scaled, assume_a="pos", check_finite=False) / sd[:, None]
    biases = -np.einsum("cv,vc->c", (means + centre) / 2, weights)
    return weights, np.where(heard, biases, -np.inf)


@dataclass(frozen=True)
class LinearModel:
    """Scores that are linear in one vector, which `to_vector` makes of a front end's array."""

    front_end: FrontEnd
    to_vector: Callable[[NDArray[Any]], NDArray[Any]]
    alternatives: Sequence[Word]
    parameters: Arrays
    """`weights`, `biases`, and whatever else restores the model."""
    remarks: Sequence[str] = ()

    def score(self, sounds: Sounds) -> Scores:
        weights, biases = self.parameters["weights"], self.parameters["biases"]
        rows = [self.to_vector(array) @ weights for array in sounds.features[self.front_end]]
        return np.reshape(rows, (-1, len(biases))) + biases

    def arrays(self) -> Arrays:
        return self.parameters

    @property
    def notes(self) -> Sequence[str]:
        return [*self.remarks, *unheard_notes(self.parameters["biases"], self.alternatives)]


class Discriminant(Machine):
    """Linear discriminant analysis of the whole word's spectro-temporal patterns."""

    type: Literal["discriminant"] = "discriminant"
    shrinkage: float = Field(0.2, ge=0.01, le=1)
    """How far the correlations between features are drawn towards zero."""

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        return (WordPatterns(),)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        variants = examples.sounds.features[WordPatterns()]
        classes = class_numbers(examples, alternatives)
        weights, biases = fit_lda(variants, classes, len(alternatives), shrinkage=self.shrinkage)
        return self.restore({"weights": weights, "biases": biases}, alternatives)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        return LinearModel(WordPatterns(), lambda rows: rows.mean(0, float), alternatives, arrays)

    def describe(self) -> str:
        return (
            f"linear discriminant analysis (shrinkage {self.shrinkage:g}) of rectified "
            "spectro-temporal Gabor features, normalised by the word's pitch and pooled over "
            "four parts of it"
        )
