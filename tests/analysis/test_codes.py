"""Numbering names and groups of rows, and analysing a table whose names are numbered."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import logatome
from logatome.analysis.codes import NOBODY, combined, encode, joint_code, number, present, ranks
from logatome.analysis.tracks import prepared
from logatome.trials import SCHEMA, coded, decoded, with_constants

COLUMNS = {"name": pl.String, "level": pl.Float64, "trial": pl.Int64, "flag": pl.Boolean}
ROWS = st.lists(
    st.tuples(
        st.sampled_from([None, "b", "a", ""]),
        st.sampled_from([None, -6.0, 0.5, np.inf]),
        st.sampled_from([None, 0, 7, 10**9]),
        st.sampled_from([None, True, False]),
    ),
    max_size=30,
)


@given(ROWS, st.booleans())
def test_groups_are_numbered_as_they_first_appear(rows, is_coded):
    table = pl.DataFrame(rows, COLUMNS, orient="row")
    table = coded(table) if is_coded else table
    groups = list(dict.fromkeys(rows))
    group, first = number(table, list(COLUMNS))
    assert group.tolist() == [groups.index(row) for row in rows]
    assert first.tolist() == [rows.index(row) for row in groups]

    codes, names = encode(table["name"])
    assert names.to_list() == list(dict.fromkeys(row[0] for row in rows if row[0] is not None))
    assert [None if code == NOBODY else names[int(code)] for code in codes] == [r[0] for r in rows]
    assert present(codes).tolist() == list(range(len(names)))


@given(st.lists(st.tuples(*[st.sampled_from([NOBODY, 0, 1, 5, 10**9])] * 3), min_size=1))
def test_combinations_are_numbered_as_numpy_sorts_them(rows):
    _, first, place = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    found = combined(*np.array(rows, np.int32).T)
    assert [each.tolist() for each in found] == [place.tolist(), first.tolist()]


def test_many_rows_at_a_few_levels_get_the_ranks_of_a_search():
    levels = np.array([-6, 0, 0.5, np.inf, np.nan])
    places = np.random.default_rng(0).integers(len(levels), size=20_000)
    assert ranks(levels[places], levels).tolist() == places.tolist()


@pytest.mark.parametrize(
    "name",
    [
        *("accuracy", "error_rates", "accuracy_gap", "machine_differences", "sign_tests"),
        *("corrected_accuracy", "error_consistency", "human_consistency", "agreement"),
        *("screen_listeners", "threshold_table", "contrasts"),
    ],
)
def test_a_prepared_table_gives_the_same_results(name):
    trials, analyse = logatome.simulated_trials(), getattr(logatome, name)
    assert_frame_equal(decoded(analyse(prepared(trials))), analyse(trials))


def test_users_get_their_trials_as_text():
    trials = logatome.simulated_trials()
    assert SCHEMA.items() <= trials.schema.items()
    assert_frame_equal(logatome.analyze(trials).trials, trials)


@given(st.lists(st.tuples(*[st.sampled_from([NOBODY, 0, 1, 5, 10**9])] * 3), min_size=1))
def test_a_joint_code_is_equal_just_where_all_codes_are(rows):
    joint = joint_code(*np.array(rows, np.int32).T).tolist()
    assert [joint.index(code) for code in joint] == [rows.index(row) for row in rows]
    assert min(joint) >= 0
    assert max(joint) < len(rows)


@pytest.mark.parametrize("counts", [[], [2, 2], [1, 2], [2, None], [None, 2]])
def test_making_columns_constant_changes_no_cell(counts):
    trials = coded(logatome.simulated_trials().head(len(counts)))
    trials = trials.with_columns(count=pl.Series(counts, dtype=pl.Int64))
    assert_frame_equal(with_constants(trials), trials)
