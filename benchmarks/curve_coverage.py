"""How often the 95 % intervals of curves cover the truth on simulated listeners.

Run: python benchmarks/curve_coverage.py [REPEATS]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.simulated_curves import MACHINE, PEOPLE, World, coverage

ALIKE = {"listener_sd": 0.3, "own_talker_sd": 0.3, "pair_sd": 0.0}
WORLDS = {
    "6 listeners, 12 talkers": World(),
    "6 listeners, 4 talkers": World(talkers=4, takes=3),
    "6 listeners, 40 talkers": World(talkers=40),
    "26 listeners, 6 talkers": World(replace(PEOPLE, listeners=26, levels_heard=1), talkers=6),
    "3 listeners, 6 talkers": World(replace(PEOPLE, listeners=3), talkers=6, takes=2),
    "little variation": World(
        replace(PEOPLE, **ALIKE), replace(MACHINE, own_talker_sd=0.3), talker_sd=0.3
    ),
    "much variation": World(replace(PEOPLE, listener_sd=3), talker_sd=3, recording_sd=3),
    "normal ogives, low ceiling": World(second=replace(MACHINE, ceiling=0.75), normal_shape=True),
    "two machines, 6 talkers": World(
        replace(MACHINE, name="better", midpoint=-5, ceiling=0.97), talkers=6, takes=4
    ),
}


def main() -> None:
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(f"Per cent covered (median width) in {repeats} studies; [n] if fewer had an interval")
    for seed, (name, world) in enumerate(WORLDS.items()):
        results = coverage(world, np.random.default_rng([seed, repeats]), repeats, extras=True)
        cells = [
            f"{figure} {100 * share:.1f} ({width:.2g}){f' [{cases}]' if cases < repeats else ''}"
            for figure, (share, width, cases) in results.items()
        ]
        print(f"{name}:", " | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
