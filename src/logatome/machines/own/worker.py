"""The process in which a user's Python machine runs, so that it can crash or hang alone.

Requests and replies are pickles on what were standard input and output.
"""

import importlib
import importlib.metadata
import importlib.util
import inspect
import os
import pickle
import random
import reprlib
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from logatome.audio.files import Pcm, pcm_to_samples
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, did_you_mean

ENTRY_POINTS = "logatome.machines"


class Session:
    """One object of the user's, from loading to its last answer."""

    def load(self, name: str) -> None:
        """Import `file.py:NAME`, `package.module:NAME` or an entry point."""
        self._before = set(sys.modules)
        place, _, attribute = name.rpartition(":")
        if place:
            self._module = _imported(place)
            if not hasattr(self._module, attribute):
                hint = did_you_mean(attribute, dir(self._module))
                raise LogatomeError(f'was not found: {place} defines no "{attribute}".{hint}')
            self._object = getattr(self._module, attribute)
        else:
            points = importlib.metadata.entry_points(group=ENTRY_POINTS)
            if name not in points.names:
                raise LogatomeError(
                    f"is neither of the form file.py:NAME nor an installed entry point in the "
                    f"group {ENTRY_POINTS}.{did_you_mean(name, points.names)}"
                )
            self._object = points[name].load()
            self._module = sys.modules[points[name].module]
        if not callable(getattr(self._object, "score", None) if self._is_class else self._object):
            raise LogatomeError("is neither a function nor a class with a method `score`.")

    @property
    def _is_class(self) -> bool:
        return inspect.isclass(self._object)

    def inspect(self) -> tuple[bool, list[str]]:
        """Whether it learns, and the files of its package and of what it imports from elsewhere
        than Python's own library and the installed packages."""
        package = self._module.__name__.partition(".")[0]
        libraries = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
        files = {
            file
            for name, module in sys.modules.copy().items()
            if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
            and name not in self._before
            and (name.partition(".")[0] == package or not file.startswith(libraries))
        }
        return self._is_class and hasattr(self._object, "learn"), sorted(files)

    def start(self, options: dict[str, Any], seed: int) -> None:
        """Make the instance."""
        _seed_globally(seed)
        if self._is_class:
            self._instance = self._object(**options)
            self._score = self._instance.score
        else:
            self._score = partial(self._object, **options)

    def learn(
        self, stimuli: Sequence[Pcm], rate_hz: int, words: Sequence[Word], talkers: Sequence[str]
    ) -> None:
        """Pass on the training examples."""
        sounds = [pcm_to_samples(pcm) for pcm in stimuli]
        self._instance.learn(sounds, rate_hz, list(words), list(talkers))

    def score(
        self, pcm: Pcm, rate_hz: int, alternatives: Sequence[Word], seed: int
    ) -> str | list[float]:
        """A transcript, or a checked score for each alternative."""
        _seed_globally(seed)
        answer = self._score(pcm_to_samples(pcm), rate_hz, alternatives)
        count = len(alternatives)
        if answer is None:
            return [-np.inf] * count
        if isinstance(answer, str):
            return str(answer)
        if isinstance(answer, Word) and answer in alternatives:
            return [0.0 if word == answer else -np.inf for word in alternatives]
        try:
            scores = np.asarray(answer, dtype=float)
        except (TypeError, ValueError):
            scores = np.empty(0)
        if scores.shape != (count,) or not (scores < np.inf).all():
            raise LogatomeError(
                f"answered {reprlib.repr(answer)}. It must give one of the alternatives, a text, "
                f"None, or a score for each of the {count} alternatives, none NaN or +inf."
            )
        return scores.tolist()


def _seed_globally(seed: int) -> None:
    """So that code that draws from the global generators answers alike in any order of work."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _imported(place: str) -> Any:
    if not place.endswith(".py"):
        sys.path.insert(0, os.getcwd())
        return importlib.import_module(place)
    path = Path(place.replace("\\", "/")).resolve()
    if not path.is_file():
        raise LogatomeError(f"was not found: there is no file {path}.")
    sys.path.insert(0, str(path.parent))
    name = f"own_{path.stem.replace('.', '_')}"  # so that a file may share its name with a library
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader  # noqa: PT018
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _problem(error: Exception) -> str:
    """The exception, and the line of the user's code from which it came."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if f.filename != __file__ and Path(f.filename).is_file()]
    theirs = [f for f in theirs if Path(f.filename).is_relative_to(Path.cwd())] or theirs
    place = f" at {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else ""
    return f"failed{place}: {type(error).__name__}: {error}"


def main() -> None:
    """Answer requests until they end."""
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
            reply = (_problem(error), None)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
