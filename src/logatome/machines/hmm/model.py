"""A trained recogniser."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from logatome.audio.batches import pack
from logatome.corpus.words import Word
from logatome.machines.hmm.estimation import flat_start, reestimate, split
from logatome.machines.hmm.settings import Hmm
from logatome.machines.hmm.states import Chain, Counts, States, best_path_scores, gather
from logatome.machines.protocol import Arrays, Examples, Scores, Sounds


def _chains(hmm: Hmm, words: Sequence[Word]) -> list[Chain]:
    chains, first = [], 0
    silence = [0] * (hmm.recipe != "classic")
    for word in words:
        count = hmm.states or (3 * len(word.phones) if silence else 0) or 8
        path = [*silence, *range(first + len(silence), first + len(silence) + count), *silence]
        chains.append(Chain.through(path, optional_ends=bool(silence)))
        first += count
    return chains


@dataclass(frozen=True)
class Recogniser:
    hmm: Hmm
    states: States
    words: Sequence[Word]
    notes: Sequence[str] = ()

    def score(self, sounds: Sounds) -> Scores:
        batches = pack(sounds.features[self.hmm.front_ends(self.words)[0]], deltas=2)
        chains = _chains(self.hmm, self.words)
        return np.stack([best_path_scores(self.states, c, batches) for c in chains], axis=1)

    def arrays(self) -> Arrays:
        return asdict(self.states)


def train(hmm: Hmm, examples: Examples, words: Sequence[Word]) -> Recogniser:
    features = examples.sounds.features[hmm.front_ends(words)[0]]
    chains = _chains(hmm, words)
    lessons = [
        (chain, pack(own, deltas=2))
        for word, chain in zip(words, chains, strict=True)
        if (own := [x for x, w in zip(features, examples.words, strict=True) if w.id == word.id])
    ]
    one, states = Chain.through([0], optional_ends=False), flat_start(1, np.zeros(39), np.ones(39))
    counts = Counts.none(states)
    for _, batches in lessons:
        counts.add(gather(states, one, batches), one, states)
    states = reestimate(states, counts, np.zeros(39))
    floor = 0.01 * states.variances[0]
    states = flat_start(chains[-1].states[-1] + 1, states.means[0], states.variances[0])
    for stage in range((hmm.mixtures - 1).bit_length() + 1):
        states = split(states, min(2**stage, hmm.mixtures))
        for _ in range(4):
            counts = Counts.none(states)
            for chain, batches in lessons:
                counts.add(gather(states, chain, batches), chain, states)
            states = reestimate(states, counts, floor)
    return Recogniser(hmm, states, words)
