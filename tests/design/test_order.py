from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logatome.design.order import counterbalanced_orders, shuffled_apart
from logatome.errors import LogatomeError


@pytest.mark.parametrize("size", range(2, 8))
def test_each_condition_comes_equally_often_at_each_place_and_after_each_other(size):
    orders = counterbalanced_orders(size)
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(set(places.values()))) == (size * size, 1)
    assert (len(neighbours), len(set(neighbours.values()))) == (size * (size - 1), 1)


@settings(max_examples=300)
@given(st.text("abc", min_size=1, max_size=7), st.sampled_from([None, "a"]), st.integers(0, 99))
def test_files_are_kept_apart_whenever_any_order_does_that(files, after, seed):
    def apart(order):
        return all(a != b for a, b in pairwise([after, *order]))

    rng = np.random.default_rng(seed)
    if any(apart(order) for order in permutations(files)):
        order = shuffled_apart(files, rng, after=after)
        assert apart(order)
        assert sorted(order) == sorted(files)
    else:
        with pytest.raises(LogatomeError, match="twice in a row"):
            shuffled_apart(files, rng, after=after)
