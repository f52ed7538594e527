"""A quick version of the hardest designs of `benchmarks/validity/curves.py`."""

import pytest
from validity.curves import DESIGNS

BY_NAME = {design.name: design for design in DESIGNS}


@pytest.mark.parametrize(
    "name",
    [
        "ladder: 6 listeners, 4 talkers",
        "uneven ladder: one listener a level",
        "edge: +0.3 dB, 20 recordings",
        "edge: both ends",
        "tracks: one track of 16 trials",
        "cost: 1 talker against 1",
        "monotonicity: one trial at the easiest level",
        "benefit: 0 dB on fixed ladders",
        "benefit: 2 dB on tracks",
    ],
)
def test_intervals_cover_and_tests_hold(name):
    for figure, outcome in BY_NAME[name].run(30).items():
        assert outcome.holds(slack=0.09), (figure, outcome)  # at most 5 of 30 may miss
