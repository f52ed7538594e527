import csv
import tempfile

import numpy as np
import polars as pl
import pytest
from support.report_page import Page
from support.simulated_study import simulate

import logatome
from logatome import LogatomeError
from logatome.tables import grids
from logatome.tables.write import write_csv

ROWS = {"word": [1, 2, 1, 2, 1], "response": [1, 2, 2, 2, None], "style": list("aabbb")}


def test_a_frame_is_read_as_its_file_is_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    result = logatome.analyze(pl.DataFrame(ROWS), by="style")
    assert result.accuracy.select("style", "trials", "correct").rows() == [("a", 2, 2), ("b", 2, 1)]
    assert "the data frame: 1 of 5 rows" in result.notes[0]
    assert (result.report, list(tmp_path.iterdir())) == (None, [])
    assert "<table" in result._repr_html_()


def test_pandas_tables_and_crosstabs():
    import pandas as pd

    frame = pd.DataFrame(ROWS)
    assert logatome.analyze(frame).to_json() == logatome.analyze(pl.DataFrame(ROWS)).to_json()
    features = pd.DataFrame({"phone": [1, 2], "parity": ["odd", "even"]})
    assert logatome.analyze(frame, features=features).information["feature"].to_list() == [
        "total",
        "parity",
    ]
    matrix = pd.crosstab(frame["word"], frame["response"].astype("Int64"))
    assert logatome.analyze(matrix).accuracy.select("trials", "correct").rows() == [(4, 3)]


def test_errors_name_the_frame_and_no_scratch_file():
    with pytest.raises(LogatomeError, match=r"^the data frame"):
        logatome.analyze(pl.DataFrame({"said": ["a"], "heard": ["a"]}))
    with pytest.raises(LogatomeError, match="Cannot analyse a list"):
        logatome.analyze([1, 2])


def test_people_and_machines_and_unlike_closed_sets_are_never_pooled():
    result = logatome.analyze(simulate(machines=1, others=0, frames=4)[0])
    assert set(result.accuracy.select("listener", "set").rows()) == {
        (side, pool) for side in ("humans", "machine 1") for pool in ("consonants", "vowels")
    }
    totals = result.information.filter(feature="total", listener="machine 1")
    assert [round(2**bits) for bits in totals["entropy_bits"]] == [14, 10]
    assert result.gaps["at_threshold"].to_list() == pytest.approx([6, 6], abs=1.5)
    assert 'by=["condition", "level"]' in result.notes[-1]


def test_the_report_compares_the_groups_of_one_attribute(tmp_path):
    logatome.analyze(pl.DataFrame(ROWS), by="style", out=tmp_path)
    page = Page(tmp_path)
    assert page.numbers("tables/accuracy")["condition"].to_list() == ["style a", "style b"]
    assert "50.0 % of 2 trials in “style b”" in page["answer"]
    assert "People" not in page["answer"]


def test_an_array_is_a_matrix_whose_last_row_is_no_total():
    cells = np.array([[3, 0, 0, 3], [0, 3, 0, 3], [0, 0, 3, 3], [3, 3, 3, 9]])
    assert logatome.analyze(cells).accuracy.select("trials", "correct").rows() == [(36, 18)]
    rejecting = logatome.analyze([[7, 1, 2], [0, 9, 1]], labels=["p", "b", "*"])
    assert rejecting.accuracy.select("trials", "correct", "rejected").rows() == [(20, 16, 3)]
    with pytest.raises(LogatomeError, match="`labels` must give each column"):
        logatome.analyze([[7, 1, 2], [0, 9, 1]])
    with pytest.raises(LogatomeError, match=r"the array, row 1.*negative"):
        logatome.analyze([[7, 1], [-1, 9]])


def test_read_trials_warns_of_what_it_leaves_out_and_keeps_the_limit_of_csv(tmp_path):
    pl.DataFrame(ROWS | {"remark": ["x" * 200_000] * 5}).write_csv(tmp_path / "t.csv")
    limit = csv.field_size_limit()
    with pytest.warns(UserWarning, match="1 of 5 rows were left out"):
        trials = logatome.read_trials(tmp_path / "t.csv")
    assert trials["response"].to_list() == ["1", "2", "2", "2"]
    assert csv.field_size_limit() == limit
    assert logatome.read_trials([[3, 1], [0, 4]])["count"].sum() == 8
    with pytest.raises(LogatomeError, match="`trials_per_row`"):
        logatome.read_trials([[0.75, 0.25], [0.1, 0.9]])


def test_our_own_table_has_no_limit_but_is_checked_once_edited(tmp_path, monkeypatch):
    trials = logatome.read_trials(pl.DataFrame(ROWS).drop_nulls())
    write_csv(trials.with_columns(pl.col("response") + " "), tmp_path / "padded.csv")
    assert logatome.read_trials(tmp_path / "padded.csv").equals(trials)
    write_csv(trials.with_columns(count=-1), tmp_path / "negative.csv")
    with pytest.raises(LogatomeError, match=r"line 2.*whole number"):
        logatome.read_trials(tmp_path / "negative.csv")
    monkeypatch.setattr(grids, "MAX_CELLS", 10)
    write_csv(trials, tmp_path / "trials.csv")
    for source in (trials, tmp_path / "trials.csv"):
        assert logatome.read_trials(source).equals(trials)


def test_names_that_polars_takes_for_patterns_are_plain_names():
    matrix = pl.DataFrame({"spoken": ["a", "b"], "a": [3.0, 1], "b": [1, 3], "*": [2.0, 0]})
    assert logatome.analyze(matrix).accuracy.select("trials", "rejected").rows() == [(10, 2)]
    trials = pl.DataFrame({"word": ["a"], "response": ["a"], "^x$": [1]})
    assert logatome.accuracy(trials)["correct"].to_list() == [1]
