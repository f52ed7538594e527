"""Adaptation to one talker by maximum likelihood linear regression (MLLR) of the means.

The talker's words are not the alternatives, so each is modelled by its phones, and each state of
a phone by all the Gaussians that stand for it in any word.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from logatome.audio.lanes import Floats, Indices
from logatome.corpus.words import Word
from logatome.machines.hmm.lessons import Lessons, View
from logatome.machines.hmm.states import Chain, Doubles, States
from logatome.machines.hmm.topology import SILENCE, Topology, phone_units, word_unit

_PASSES = 2
_PRIOR_FRAMES = 1000
"""The frames' worth of evidence for leaving the means as they are."""
_ANY_PHONE = "any"


def adapt(
    states: States,
    view: View,
    topology: Topology,
    alternatives: Sequence[Word],
    examples: Mapping[Word, Sequence[Floats]],
) -> States:
    """The states with all the means of speech moved by one linear transform."""
    pools = _pools(topology, alternatives)
    pooled = Topology([unit for unit, _ in pools])
    members = [np.flatnonzero(np.isin(states.owners, list(own))) for own in pools.values()]
    sources = np.concatenate(members)
    stand_ins = States(
        np.array([states.stay[list(own)].mean() for own in pools.values()]),
        np.repeat(np.arange(len(members)), [len(own) for own in members]),
        np.concatenate([states.weights[own] / states.weights[own].sum() for own in members]),
        states.means[sources],
        states.variances[sources],
    )
    chains = [_chain(pooled, word) for word in examples]
    lessons = Lessons(list(examples.values()), view)
    speech = ~np.isin(states.owners, topology.states_of.get(SILENCE, []))
    means = states.means
    for _ in range(_PASSES):
        counts = lessons.count(replace(stand_ins, means=means[sources]), chains)
        frames, sums = np.zeros(len(means)), np.zeros(means.shape)
        np.add.at(frames, sources, counts.frames)
        np.add.at(sums, sources, counts.sums)
        means = _regress(states, speech, frames, sums)
    return replace(states, means=means)


def _pools(topology: Topology, words: Sequence[Word]) -> dict[tuple[str, int], set[int]]:
    """For each unit and position in it, the states that stand for it."""
    pools: dict[tuple[str, int], set[int]] = {}
    for unit, states in topology.states_of.items():
        for position, state in enumerate(states):
            pools.setdefault((unit, position), set()).add(state)
            if unit != SILENCE:
                pools.setdefault((_ANY_PHONE, 0), set()).add(state)
    for word in words:
        states, phones = topology.states_of.get(word_unit(word), []), phone_units(word)
        if phones and len(states) % len(phones) == 0:
            for place, state in enumerate(states):
                phone, position = divmod(place, len(states) // len(phones))
                pools.setdefault((phones[phone], position), set()).add(state)
    return pools


def _chain(pooled: Topology, word: Word) -> Chain:
    known = (unit if unit in pooled.states_of else _ANY_PHONE for unit in phone_units(word))
    return pooled.through(list(known) or [_ANY_PHONE])


def _regress(states: States, speech: Indices, frames: Doubles, sums: Doubles) -> Doubles:
    """The means that a linear function of the old ones brings nearest to the talker's frames."""
    old, variances = states.means[speech], states.variances[speech]
    inputs = np.column_stack(
        [(old - old.mean(axis=0)) / np.sqrt(variances.mean(0)), np.ones(len(old))]
    )
    residuals = sums[speech] - frames[speech, None] * old
    means = states.means.copy()
    for i in range(old.shape[1]):
        weighted = inputs.T * (variances[:, i].mean() / variances[:, i])
        normal = (weighted * frames[speech]) @ inputs + _PRIOR_FRAMES * np.eye(inputs.shape[1])
        means[speech, i] += inputs @ np.linalg.solve(normal, weighted @ residuals[:, i])
    return means
