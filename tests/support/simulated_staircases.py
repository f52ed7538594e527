"""Simulated listeners who take the product's own tracks, or a fixed ladder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit
from support.simulated_tracks import MIDPOINT_DB, Tracks

import logatome
from logatome.design.settings import Design
from logatome.design.staircase import Outcome
from logatome.design.track_levels import staircases, with_room_for_tracks
from logatome.stimuli.conditions import Condition
from logatome.study.freezing import easiest_first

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
        return pl.DataFrame(rows, schema=["listener", "word", "response", "level"], orient="row")

    def on_tracks(self, rule, length, rng):
        trials = self._trials(length, lambda _, outcomes: rule.course(outcomes).levels[-1], rng)
        return trials.with_columns(track=pl.lit("1"))

    def on_ladder(self, levels, length, rng):
        """Each listener hears all levels about equally often, in a random order."""
        steps = [(n + rng.permutation(length)) % len(levels) for n in range(len(self.thresholds))]
        return self._trials(length, lambda n, heard: levels[steps[n][len(heard)]], rng)


def rule_of(step, **settings):
    """The rule of the tracks, and the levels, of an adaptive test with this one step."""
    design = Design(listeners=1, procedure="adaptive", **settings)
    condition = with_room_for_tracks({"it": Condition("it", (step,))}, design)["it"]
    return staircases(design, {"it": easiest_first(condition)})["it"], condition.levels


def rms_error(people, trials, *, study_size=None):
    """Of each listener's threshold in `thresholds.csv`, where a bound counts as the threshold. The
    listeners may be dealt to several studies of `study_size`."""
    studies = len(people.thresholds) // (study_size or len(people.thresholds))
    errors = []
    for _, study in trials.group_by(pl.col("listener").cast(int) % studies):
        own = logatome.threshold_table(study, higher_is_easier=True).remove(listener="humans")
        found = own.select(pl.coalesce("threshold", "above", "below")).to_series().to_numpy()
        errors.extend(found - people.thresholds[own["listener"].cast(int).to_numpy()])
    assert len(errors) == len(people.thresholds)
    return float(np.sqrt(np.mean(np.square(errors))))
