"""Machines that a program passes as objects. They run in its own process."""

import copy
import inspect
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from logatome import usercode
from logatome.audio.files import Pcm, pcm_to_samples
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.classes import class_numbers, unheard_notes
from logatome.machines.custom.common import Waveform
from logatome.machines.custom.python import CustomModel
from logatome.machines.custom.worker import Session, can_score, plain, seed_globally
from logatome.machines.mlp import Mlp
from logatome.machines.protocol import Examples, FrontEnd, Machine, Model, Scores, Sounds

_one_at_a_time = threading.RLock()


@contextmanager
def _running_users_code() -> Iterator[None]:
    """Let one thread at a time run the user's code, and afterwards restore the global random
    generators, which it may have seeded."""
    with _one_at_a_time, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
        try:
            yield
        except LogatomeError:
            raise
        except Exception as error:
            raise LogatomeError(usercode.explain(error)) from error


def is_estimator(code: object) -> bool:
    """Whether an object has the methods of a scikit-learn classifier, and no method `learn`."""
    return not hasattr(code, "learn") and all(hasattr(code, name) for name in ("fit", "predict"))


class _InMemory(Machine):
    """A machine whose code is in no file. It stays in this process, and its work is not reused."""

    type: Literal["python"] = "python"
    object: Any

    @property
    def portable(self) -> bool:
        return False

    def outside_inputs(self) -> Sequence[str]:
        return [usercode.unique_key()]


class PythonObject(_InMemory):
    """A function, class or object in memory, with the methods of a machine of type "python"."""

    options: dict[str, Any] = Field(default_factory=dict)

    @field_validator("object")
    @classmethod
    def _scores(cls, code: Any) -> Any:
        if not can_score(code):
            raise ValueError(
                "a machine is a dict of settings, a function, a class or object with a method "
                f"`score`, or a scikit-learn classifier, not {usercode.name_of(code)}."
            )
        return code

    @property
    def learns(self) -> bool:
        return hasattr(self.object, "learn")

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        return (Waveform(),)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        def ask(method: str, *arguments: Any) -> Any:
            with _running_users_code():
                return getattr(session, method)(*arguments)

        code, options, seed = self.object, self.options, int(rng.integers(2**32))
        if self.learns:  # a copy, so that nothing learnt passes to another fold
            with _running_users_code():
                code, options = copy.deepcopy((code, options))
        session, sounds = Session(code), examples.sounds
        ask("start", options, seed)
        if self.learns:
            stimuli = sounds.features[Waveform()]
            with _running_users_code():
                seed_globally(seed)
                session.learn(stimuli, sounds.rate_hz, examples.words, examples.talkers)
        return CustomModel(ask, tuple(alternatives), seed)

    def describe(self) -> str:
        return f"an external recogniser ({usercode.name_of(self.object)})"


@dataclass(frozen=True)
class _UsersFeatures:
    """A front end that calls the user's function on each stimulus, and flattens its result."""

    function: Callable[..., Any]

    def __hash__(self) -> int:
        return id(self.function)  # a callable object need not have a hash

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> list[NDArray[np.float64]]:
        with _running_users_code():
            results = (self.function(pcm_to_samples(pcm), rate_hz) for pcm in stimuli)
            arrays = (x if isinstance(x, np.ndarray) else plain(x) for x in results)
            return [np.array(array, float).ravel() for array in arrays]


class Estimator(_InMemory):
    """A scikit-learn classifier or pipeline in memory, of which each fold fits its own clone."""

    features: Callable[..., Any] | None = None
    """Takes samples and their rate, and returns equally many numbers for every stimulus. By
    default the features of the `mlp` machine, standardised on the training examples."""

    @field_validator("object")
    @classmethod
    def _is_instance(cls, code: Any) -> Any:
        if inspect.isclass(code):
            raise ValueError(f"give the classifier itself, {code.__name__}(), not its class.")
        return code

    @property
    def _front_end(self) -> FrontEnd:
        return _UsersFeatures(self.features) if self.features else Mlp().front_ends(())[0]

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        return (self._front_end,)

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        from sklearn.base import clone

        classes = class_numbers(examples, alternatives)
        inputs = _table(examples.sounds.features[self._front_end])
        mean, sd = (0.0, 1.0) if self.features else (inputs.mean(0), inputs.std(0) + 1e-3)
        classifier = clone(self.object, safe=False)
        for name, value in getattr(classifier, "get_params", dict)().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                classifier.set_params(**{name: int(rng.integers(2**31))})
        ids = np.array([word.id for word in alternatives])
        classifier.fit((inputs - mean) / sd, ids[classes])
        heard = np.isin(np.arange(len(ids)), classes)
        notes = unheard_notes(np.where(heard, 0, -np.inf), alternatives)
        return _Fitted(classifier, self._front_end, mean, sd, ids.tolist(), notes)

    def describe(self) -> str:
        features = "standardised MFCCs averaged in 8 equal parts of the word"
        if self.features:
            features = f"the features of {usercode.name_of(self.features)}"
        steps = [step for _, step in getattr(self.object, "steps", [("", self.object)])]
        return f"a classifier ({', then '.join(map(usercode.name_of, steps))}) on {features}"


def _table(vectors: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
    if len(sizes := sorted({len(vector) for vector in vectors})) > 1:
        raise LogatomeError(
            f"`features` gave from {sizes[0]} to {sizes[-1]} numbers, but a classifier needs "
            "equally many for every stimulus. Average over time, or over a fixed number of parts."
        )
    return np.array(vectors, float)


@dataclass(frozen=True)
class _Fitted:
    """A fitted classifier. Its `predict` is the response, and its scores rank the other words."""

    classifier: Any
    front_end: FrontEnd
    mean: NDArray[np.float64] | float
    sd: NDArray[np.float64] | float
    ids: list[str]
    notes: Sequence[str]

    def score(self, sounds: Sounds) -> Scores:
        scores = np.full((len(sounds), len(self.ids)), -np.inf)
        if not len(sounds):
            return scores
        inputs = (_table(sounds.features[self.front_end]) - self.mean) / self.sd
        columns = [self.ids.index(name) for name in getattr(self.classifier, "classes_", ())]
        if columns and hasattr(self.classifier, "predict_proba"):
            scores[:, columns] = np.log(np.maximum(self.classifier.predict_proba(inputs), 1e-300))
        elif columns and hasattr(self.classifier, "decision_function"):
            margins = self.classifier.decision_function(inputs)
            margins = np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins
            if margins.shape[1] == len(columns):  # not one for each pair of words
                scores[:, columns] = margins
        chosen = [self.ids.index(name) for name in np.ravel(self.classifier.predict(inputs))]
        best = np.nan_to_num(scores.max(axis=1), neginf=0)
        scores[np.arange(len(scores)), chosen] = np.nextafter(best, np.inf)
        return scores

    def arrays(self) -> None:
        return None
