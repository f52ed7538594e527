from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from logatome.design.dividing import divide, sample

ITEMS = st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=150).map(np.array)


def groups(items):
    for nesting in (items[:, :2], items[:, 2:]):
        for depth in range(3):
            for key in {tuple(row) for row in nesting[:, :depth]}:
                yield (nesting[:, :depth] == key).all(axis=1)


@settings(max_examples=100)
@given(ITEMS, st.integers(1, 13), st.integers(0, 99))
def test_every_group_of_both_nestings_is_even(items, parts, seed):
    part = divide(items[:, :2], items[:, 2:], parts, np.random.default_rng(seed))
    for members in groups(items):
        assert np.ptp(np.bincount(part[members], minlength=parts)) <= 1


@given(ITEMS, st.integers(1, 150))
def test_a_sample_has_every_group_in_proportion(items, size):
    drawn = sample(items[:, :2], items[:, 2:], size, np.random.default_rng(0))
    assert len(drawn) == min(size, len(items))
    for members in groups(items):
        assert abs(members[drawn].sum() - members.sum() * len(drawn) / len(items)) < 1


def test_every_item_can_end_up_in_every_part():
    talker, word = np.divmod(np.arange(9)[:, None], 3)
    seen = Counter(
        pair
        for seed in range(60)
        for pair in enumerate(divide(talker, word, 3, np.random.default_rng(seed)))
    )
    assert len(seen) == 27
