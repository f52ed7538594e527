"""How often the 95 % intervals cover the truth in seeded simulations, and how wide they are.

python benchmarks/interval_coverage.py [RUNS]
"""

import sys
from pathlib import Path

import numpy as np

from logatome.analysis.information import corrected_bits, transmitted_bits

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.simulated_trials import Population, coverage

CASES = {
    "typical": {},
    "listeners differ most": {"listener_sd": 0.8, "talker_sd": 0.2},
    "6 talkers differ most": {"listener_sd": 0.1, "talker_sd": 0.7, "talkers": 6},
    "nobody differs": {"listener_sd": 0.0, "talker_sd": 0.0},
    "people at 96 %": {"people": 4.0, "machine": 2.5},
    "2 listeners a recording": {"heard_by": 2, "talkers": 26},
    "tallies": {"tallied": True},
    "people at 99.9 %": {"people": 8.0, "machine": 2.5},
    "one talker": {"talkers": 1, "takes": 10, "talker_sd": 0.0},
}


def intervals(runs: int) -> None:
    print(f"Coverage in per cent / width over the width needed, {runs:,} studies each")
    for place, (case, settings) in enumerate(CASES.items()):
        for listeners in (6, 26):
            found = coverage(Population(listeners, **settings), runs, seed=100 * place + listeners)
            if (place, listeners) == (0, 6):
                print("| Case | Listeners |", " | ".join(found), "|")
            cells = (f"{100 * covered:.1f} / {width:.2f}" for covered, width in found.values())
            print(f"| {case} | {listeners} |", " | ".join(cells), "|", flush=True)


def information(runs: int) -> None:
    print("\nMean information in bits among 11 consonants, ten trials each")
    print("| Accuracy | True | Plain | Corrected |")
    rng = np.random.default_rng(0)
    for right in (1 / 11, 0.5, 0.9, 0.98, 1.0):
        chances = np.where(np.eye(11), right, (1 - right) / 10)
        samples = rng.multinomial(10, chances, (runs, 11)).astype(float)
        plain, corrected = (
            np.mean([f(s) for s in samples]) for f in (transmitted_bits, corrected_bits)
        )
        print(f"| {right:.0%} | {transmitted_bits(chances):.3f} | {plain:.3f} | {corrected:.3f} |")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    intervals(count)
    information(count)
