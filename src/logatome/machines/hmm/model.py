"""A trained recogniser, and its form in a file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.hmm.decoding import decode
from logatome.machines.hmm.durations import Durations
from logatome.machines.hmm.front_end import without_margin
from logatome.machines.hmm.lessons import View
from logatome.machines.hmm.states import Chain, States
from logatome.machines.hmm.topology import Topology
from logatome.machines.protocol import Arrays, FrontEnd, Scores, Sounds

VERSION = 1
"""Of the arrays, and of the front ends and durations without which they mean nothing."""


@dataclass(frozen=True)
class Recogniser:
    """Hidden Markov models for one list of alternatives."""

    alternatives: Sequence[Word]
    front_ends: Sequence[FrontEnd]
    """One, or one for each warping of the frequencies, of which each word takes its best."""
    margin: int
    """Frames to drop at each end of what they give."""
    view: View
    topology: Topology
    states: States
    durations: Durations | None
    notes: Sequence[str]

    @cached_property
    def chains(self) -> list[Chain | None]:
        """The model of each alternative; None where there was nothing to learn it from."""
        return [self.topology.chain(word) for word in self.alternatives]

    def score(self, sounds: Sounds) -> Scores:
        """The log likelihood of the best path; -inf with fewer frames than the word has states."""
        warpings = [without_margin(sounds.features[end], self.margin) for end in self.front_ends]
        scores = np.max([decode(self.states, self.view, self.chains, w) for w in warpings], axis=0)
        if self.durations:
            scores += self.durations.scores(warpings[0], self.alternatives)
        return scores

    def arrays(self) -> Arrays:
        """All but the alternatives and the front ends."""
        arrays = {field.name: getattr(self.states, field.name) for field in fields(States)}
        arrays |= {
            "version": np.array(VERSION),
            "margin": np.array(self.margin),
            "deltas": np.array(self.view.deltas, np.int64).reshape(-1, 2),
            "units": np.array(self.topology.units, np.str_),
            "notes": np.array(self.notes, np.str_),
        }
        if self.view.projection is not None:
            arrays["projection"] = self.view.projection
        if self.durations:
            arrays["duration_words"] = np.array(list(self.durations.means), np.str_)
            arrays["duration_means"] = np.array(list(self.durations.means.values()))
            arrays["duration_variance"] = np.array(self.durations.variance)
        return arrays

    @classmethod
    def restore(
        cls, arrays: Arrays, alternatives: Sequence[Word], front_ends: Sequence[FrontEnd]
    ) -> Self:
        """The inverse of `arrays`."""
        try:
            if arrays["version"] > VERSION:
                raise LogatomeError("This HMM was saved by a newer logatome. Install that one.")
            states = States(*(arrays[field.name] for field in fields(States)))
            _check(states, arrays)
            durations = None
            if "duration_words" in arrays:
                means = zip(
                    arrays["duration_words"].tolist(), arrays["duration_means"], strict=True
                )
                durations = Durations(dict(means), float(arrays["duration_variance"]))
            view = View(arrays["deltas"].tolist(), arrays.get("projection"))
            topology, notes = Topology(arrays["units"].tolist()), arrays["notes"].tolist()
            margin = int(arrays["margin"])
        except (KeyError, TypeError, ValueError):
            raise LogatomeError("This saved HMM is damaged. Train and save it again.") from None
        return cls(alternatives, front_ends, margin, view, topology, states, durations, notes)


def _check(states: States, arrays: Arrays) -> None:
    """The kernels check no index, so nothing inconsistent may reach them."""
    sound = (
        all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")
        and all(0 <= x <= n and 0 < k < 100 for n, (x, k) in enumerate(arrays["deltas"].tolist()))
        and states.owners.dtype == np.int64
        and np.array_equal(np.unique(states.owners), np.arange(len(arrays["units"])))
        and (np.diff(states.owners) >= 0).all()
        and states.stay.shape == arrays["units"].shape
        and states.means.shape == states.variances.shape
        and states.weights.shape == states.owners.shape == states.means.shape[:-1]
        and all((x > 0).all() for x in (states.stay, 1 - states.stay, states.weights))
        and (states.variances > 0).all()
    )
    if not sound:
        raise ValueError
