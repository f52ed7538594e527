import numpy as np
import pytest
from scipy.special import expit
from support.simulated_staircases import FrenchListeners, rms_error, rule_of

from logatome.design.staircase import Outcome, Staircase
from logatome.errors import LogatomeError
from logatome.stimuli.noise import Noise
from logatome.stimuli.steps import Vocoder

RIGHT, WRONG, REJECTED = (Outcome(credit, 1 / 4) for credit in (1, 0, 1 / 4))
DECIBELS = [float(level) for level in range(30, -1, -1)]


def followed(rule, accuracy_at, trials, rng, chance=1 / 4):
    outcomes = []
    for _ in range(trials):
        right = rng.random() < accuracy_at(rule.course(outcomes).levels[-1])
        outcomes.append(Outcome(float(right), chance))
    return outcomes


def test_the_steps_have_kaernbachs_ratio_and_shrink_at_reversals():
    """For 75 %, a step up is three steps down (Kaernbach, 1991)."""
    steady = Staircase(DECIBELS, 20, 0.75, first_step=4 / 30, last_step=4 / 30)
    assert steady.course([RIGHT, RIGHT, WRONG, RIGHT]).levels == [20, 19, 18, 21, 20]
    assert steady.course([REJECTED]).levels == [20, 22]
    halving = Staircase(DECIBELS, 20, 0.5, first_step=16 / 30, last_step=4 / 30, shrinking=0.5)
    course = halving.course([RIGHT, RIGHT, WRONG, WRONG, RIGHT, WRONG])
    assert (course.levels, course.reversals) == ([20, 12, 4, 8, 12, 10, 12], 3)


@pytest.mark.parametrize("criterion", [None, 0.5, 0.8])
@pytest.mark.parametrize("levels", [DECIBELS[::3], [50 * 2.0**n for n in range(7)]])
def test_a_track_has_the_accuracy_that_it_aims_at_on_any_ladder(levels, criterion):
    def accuracy_at(level):
        return 0.25 + 0.75 * expit(1.5 * (3 - levels.index(level)))

    rule = Staircase(levels, levels[0], criterion)
    outcomes = followed(rule, accuracy_at, 300, np.random.default_rng(1))
    assert np.mean([o.credit for o in outcomes[50:]]) == pytest.approx(criterion or 0.625, abs=0.02)


def test_tracks_that_reach_a_limit_or_do_not_settle_are_marked_and_few_others():
    rule, rng = Staircase(DECIBELS[::3], 30), np.random.default_rng(1)
    assert rule.fault([RIGHT] * 32) == rule.fault([WRONG] * 32) == "limit"
    settling = [RIGHT] * 4 + [WRONG, RIGHT, RIGHT] * 4
    assert rule.fault(settling + [WRONG, RIGHT, RIGHT] * 5) is None
    assert rule.fault(settling + [RIGHT] * 8 + [WRONG, RIGHT, RIGHT] * 3) == "unsettled"
    assert rule.fault([RIGHT] * 6 + [WRONG] * 2) == "unsettled"
    sound = [
        followed(rule, lambda level: 0.25 + 0.75 * expit(0.3 * (level - 15)), 32, rng)
        for _ in range(200)
    ]
    assert sum(rule.fault(track) is not None for track in sound) <= 10
    assert np.mean([rule.threshold(track) for track in sound]) == pytest.approx(15, abs=0.4)


def test_32_adaptive_trials_give_a_threshold_that_a_fixed_ladder_needs_twice_as_many_for():
    people = FrenchListeners(np.linspace(-16.5, -1.5, 150))
    rule, _ = rule_of(Noise(snr_db=[-18, -9, 0]))
    rng = np.random.default_rng(1)
    adaptive = rms_error(people, people.on_tracks(rule, 32, rng))
    assert adaptive < 1.5
    assert adaptive < rms_error(people, people.on_ladder(rule.levels, 64, rng))


@pytest.mark.parametrize(
    ("ladder", "settings", "levels", "start"),
    [
        ([-12, -6, 0], {}, range(9, -22, -3), 9),
        ([-20, -10, 0], {}, [8, 4, 0, -3, -7, -10, -13, -17, -20, -24, -28], 8),
        ([-12, -2], {"track_limits": [-16, -5]}, [-5, -8, -12, -16], -5),
        ([-6, -4], {"track_start": -2.4}, range(10, -21, -2), -2),
        (range(-20, 13, 4), {}, range(12, -21, -4), 12),
        ([-12, -6, 0], {"track_limits": [-18, -3]}, range(-3, -19, -3), -3),
        ([-3, 0], {"track_limits": {"it": [6, -6]}, "track_start": {"it": 0}}, range(6, -7, -3), 0),
    ],
)
def test_a_ladder_of_snrs_is_completed_for_tracks_and_machines(ladder, settings, levels, start):
    rule, all_levels = rule_of(Noise(snr_db=list(ladder)), **settings)
    assert (rule.levels, rule.start) == (list(levels), start)
    assert set(all_levels) == {*ladder, *levels}


def test_another_ladder_is_taken_as_it_is():
    rule, _ = rule_of(Vocoder(channels=[1, 2, 4, 8, 16]), track_limits=[2, 16])
    assert (rule.levels, rule.start) == ([16, 8, 4, 2], 16)


@pytest.mark.parametrize(
    ("step", "settings", "message"),
    [
        (Noise(snr_db=0), {}, "needs a condition with a ladder"),
        (Noise(snr_db=[0, 3]), {"track_limits": [-90, 0]}, "-90.0 is not between -60 and 60"),
        (Noise(snr_db=[0, 3]), {"track_start": 40}, "outside the limits"),
        (Noise(snr_db=[0, 3]), {"track_start": {"its": 0}}, 'no ladder called "its"'),
        (Vocoder(channels=[2, 4]), {"track_limits": [1, 4]}, "must lie within a ladder"),
    ],
)
def test_impossible_tracks_are_refused(step, settings, message):
    with pytest.raises(LogatomeError, match=message):
        rule_of(step, **settings)
