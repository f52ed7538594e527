"""Simulated listeners who take the product's own tracks, or a fixed ladder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit
from support.simulated_tracks import MIDPOINT_DB, Tracks

import logatome
from logatome.design.staircase import Outcome

WORDS = 16


@dataclass(frozen=True)
class FrenchListeners:
    """People with these thresholds in dB, who choose among 16 words of unequal difficulty.

    The defaults are those of a logistic fit, with a term for each word and listener, to the French
    consonants in steady noise. Over all words, accuracy then rises by 7 points a dB.
    """

    thresholds: np.ndarray
    steepness: float = 0.57
    word_sd: float = 4.3

    @cached_property
    def model(self):
        return Tracks(steepness=self.steepness, word_sd=self.word_sd, normal_words=True)

    @cached_property
    def _midpoints(self):
        """Of each listener's curve for each word."""
        shift = MIDPOINT_DB - self.model.truth()["threshold"]
        return self.thresholds[:, None] + shift + self.model.word_costs

    def _response(self, listener, word, level, rng):
        rise = expit(self.steepness * (level - self._midpoints[listener, word]))
        return word if rng.random() < self.model.ceiling * rise else int(rng.integers(WORDS))

    def _trials(self, length, level_after, rng):
        rows = []
        for listener in range(len(self.thresholds)):
            outcomes = []
            for word in (rng.permutation(length) % WORDS).tolist():
                level = level_after(listener, outcomes)
                response = self._response(listener, word, level, rng)
                outcomes.append(Outcome(float(response == word), 1 / WORDS))
                rows.append((str(listener), str(word), str(response), level))
        # The fixed ladder is analysed as a track too. Listeners then share a slope, which gives
        # it a smaller error than a curve for each of them would.
        names = ["listener", "word", "response", "level"]
        return pl.DataFrame(rows, schema=names, orient="row").with_columns(track=pl.lit("1"))

    def on_tracks(self, rule, length, rng):
        return self._trials(length, lambda _, outcomes: rule.course(outcomes).levels[-1], rng)

    def on_ladder(self, levels, length, rng):
        return self._trials(length, lambda n, heard: levels[(n + len(heard)) % len(levels)], rng)


def rms_error(people, trials):
    """Of each listener's threshold as the report gives it. A bound counts as the threshold."""
    (curve,) = logatome.fit_curves(trials)
    errors = []
    for own in curve.people:
        found = own.threshold
        level = next(x for x in (found.value, found.above, found.below) if x is not None)
        errors.append(level - people.thresholds[int(own.listener)])
    assert len(errors) == len(people.thresholds)
    return float(np.sqrt(np.mean(np.square(errors))))
