"""Excel needs a byte-order mark to show IPA, and scripts need its absence."""

import csv
from codecs import BOM_UTF8

import polars as pl
import pytest

import logatome
from logatome.tables.write import write_for_excel, write_result


@pytest.mark.parametrize("word", ["ʃ", "s"])
def test_scripts_read_a_result_and_excel_gets_a_copy_if_it_needs_one(tmp_path, word):
    table = pl.DataFrame({"word": [word, "=a"], "response": ["=a", word]})
    write_result(table, tmp_path / "trials.csv")
    with (tmp_path / "trials.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file)) == {"word": word, "response": "'=a"}
    copy = tmp_path / "trials-for-excel.csv"
    assert copy.exists() == (word == "ʃ")

    write_for_excel(table, marked := tmp_path / "table.csv")
    plain = (tmp_path / "trials.csv").read_bytes()
    assert marked.read_bytes() == (copy.read_bytes() if copy.exists() else plain)
    assert marked.read_bytes() == BOM_UTF8 * (word == "ʃ") + plain
    assert logatome.read_trials(marked)["word"].to_list() == [word, "=a"]
