"""Calling a user's Python machine, and the process in which it can crash or hang alone.

Requests and replies are pickles on what were standard input and output.
"""

import importlib.metadata
import inspect
import os
import pickle
import random
import reprlib
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from logatome import usercode
from logatome.audio.files import Pcm, pcm_to_samples
from logatome.corpus.lookup import match_transcript
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, did_you_mean

ENTRY_POINTS = "logatome.machines"


def can_score(code: object) -> bool:
    """Whether the user's object can be a machine: it is a function, or has a method `score`."""
    return callable(getattr(code, "score", None if inspect.isclass(code) else code))


class Session:
    """One function, class or object of the user's, from its loading to its last answer."""

    def __init__(self, code: Any = None) -> None:
        self._code = code
        self._imports = ExitStack()

    def load(self, name: str) -> tuple[bool, list[Path]]:
        """Import `file.py:NAME`, `package.module:NAME` or an entry point, in a process of its own.

        Returns whether it learns, and the files of its code.
        """
        source, _, attribute = name.rpartition(":")
        if not source:
            points = importlib.metadata.entry_points(group=ENTRY_POINTS)
            if name not in points.names:
                raise LogatomeError(
                    f"it is neither of the form file.py:NAME nor an installed entry point in the "
                    f"group {ENTRY_POINTS}.{did_you_mean(name, points.names)}"
                )
            source, attribute = points[name].module, points[name].attr
        elif source.endswith(".py"):
            source = str(Path(source.replace("\\", "/")).resolve())
            sys.path.insert(0, os.path.dirname(source))
        else:
            sys.path.insert(0, os.getcwd())
        before = set(sys.modules)
        module = usercode.load(source)
        self._imports.enter_context(module.active())
        first, *inner = attribute.split(".")
        self._code = reduce(getattr, inner, module.get(first))
        if not can_score(self._code):
            raise LogatomeError("it is neither a function nor a class with a method `score`.")
        package = source.partition(".")[0]
        imported = [
            file
            for new in sorted(sys.modules.keys() - before)
            for file in usercode.files_of([sys.modules[new]])
            if new.partition(".")[0] == package or not usercode.is_installed(file)
        ]
        return hasattr(self._code, "learn"), imported

    def start(self, options: dict[str, Any], seed: int) -> None:
        """Make an instance of a class, with `options`. A function gets them with each stimulus."""
        seed_globally(seed)
        if inspect.isclass(self._code):
            self._code, options = self._code(**options), {}
        self._score = partial(getattr(self._code, "score", self._code), **options)

    def learn(
        self, stimuli: Sequence[Pcm], rate_hz: int, words: Sequence[Word], talkers: Sequence[str]
    ) -> None:
        """Give the training examples to the user's `learn`, as floats."""
        sounds = [pcm_to_samples(pcm) for pcm in stimuli]
        self._code.learn(sounds, rate_hz, list(words), list(talkers))

    def score(self, pcm: Pcm, rate_hz: int, alternatives: Sequence[Word], seed: int) -> list[float]:
        """The user's answer to one stimulus, as a score for each alternative."""
        seed_globally(seed)
        return answer_scores(self._score(pcm_to_samples(pcm), rate_hz, alternatives), alternatives)


def plain(value: Any) -> Any:
    """NumPy arrays and scalars, and PyTorch tensors on any device, as Python lists and values."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def answer_scores(answer: Any, alternatives: Sequence[Word]) -> list[float]:
    """A score on a log scale for each alternative, from any answer that the manual allows."""
    value, count = plain(answer), len(alternatives)
    while isinstance(value, list) and len(value) == 1:  # a batch of one stimulus
        if count == 1 and isinstance(value[0], int | float):
            break
        (value,) = value
    if type(value) is int:
        if match_transcript(str(value), alternatives) not in [word.id for word in alternatives]:
            raise LogatomeError(
                f"it answered {value}, which is the id or label of no alternative. If that is a "
                f"position, return alternatives[{value}]."
            )
        value = str(value)
    if isinstance(value, str):
        chosen = match_transcript(value, alternatives)
        return [0.0 if word.id == chosen else -np.inf for word in alternatives]
    if value is None or (isinstance(value, Word) and value in alternatives):
        return [0.0 if word == value else -np.inf for word in alternatives]
    try:
        scores = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        scores = np.empty(0)
    if scores.shape != (count,) or not (scores < np.inf).all():
        raise LogatomeError(
            f"it answered {reprlib.repr(answer)}. It must give one of the alternatives, a text, "
            f"None, or a score for each of the {count} alternatives, none NaN or +inf."
        )
    if (scores >= 0).all() and abs(scores.sum() - 1) < 1e-3:  # probabilities
        with np.errstate(divide="ignore"):
            scores = np.log(scores)
    return scores.tolist()


def seed_globally(seed: int) -> None:
    """Seed Python, NumPy and PyTorch, so that random code answers alike in any order of work."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def main() -> None:
    """Run the methods of a `Session` that the parent process asks for, until it stops asking."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the user's code prints must not land among the replies
    session = Session()
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        try:
            reply = ("", getattr(session, method)(*arguments))
        except LogatomeError as error:
            reply = (str(error), None)
        except Exception as error:
            reply = (usercode.explain(error), None)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
