"""How near adaptive tracks and fixed ladders come to the thresholds of simulated listeners.

The listeners choose among 16 words, have the slope of the French listeners in steady noise, and
thresholds spread evenly from -16.5 to -1.5 dB. The rule is that of a study with nothing but
`procedure = "adaptive"` and `snr_db = [-18, -9, 0]`, and the estimates are those of thresholds.csv.

    python benchmarks/adaptive.py [--listeners 600]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.simulated_staircases import WORDS, FrenchListeners, rms_error, rule_of

from logatome.design.staircase import Outcome
from logatome.stimuli.noise import Noise

STUDY_SIZE = 12
LENGTHS = 16, 32, 48, 64, 80


def on_the_experimenters_page(people, rule, trials):
    """The RMS error of the tracks' own thresholds, and the part of the tracks that is marked."""
    right = trials.select(pl.col("word") == pl.col("response")).to_numpy()
    tracks = [
        [Outcome(float(credit), 1 / WORDS) for credit in track]
        for track in right.reshape(len(people.thresholds), -1)
    ]
    errors = np.array([rule.threshold(track) for track in tracks]) - people.thresholds
    return np.sqrt(np.mean(errors**2)), np.mean([rule.fault(t) is not None for t in tracks])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--listeners", type=int, default=600, help="a multiple of 12")
    people = FrenchListeners(np.linspace(-16.5, -1.5, parser.parse_args().listeners))
    rule, _ = rule_of(Noise(snr_db=[-18, -9, 0]))
    rng = np.random.default_rng(1)
    fitting = [level for level in rule.levels if -18 <= level <= 0]
    print(f"{f'RMS error in dB, studies of {STUDY_SIZE}':<36}", *(f"{n:5}" for n in LENGTHS))
    for name, take, levels in (
        ("tracks", people.on_tracks, rule),
        (f"fixed, {rule.levels[-1]:g} to {rule.levels[0]:g} dB", people.on_ladder, rule.levels),
        ("fixed, -18 to 0 dB", people.on_ladder, fitting),
    ):
        errors = [rms_error(people, take(levels, n, rng), study_size=STUDY_SIZE) for n in LENGTHS]
        print(f"{name:<36}", *(f"{error:5.2f}" for error in errors), flush=True)
    trials = people.on_tracks(rule, 32, rng)
    print(f"A track of 32, analysed alone: {rms_error(people, trials, study_size=1):.2f} dB")
    error, marked = on_the_experimenters_page(people, rule, trials)
    print(f"Its threshold on the experimenter's page: {error:.2f} dB, with {marked:.1%} marked")


if __name__ == "__main__":
    main()
