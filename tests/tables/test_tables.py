import csv
import unicodedata
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.forms import FORMS, save, save_workbook

from logatome.errors import LogatomeError
from logatome.tables.grids import rows_grid, text_grid
from logatome.tables.read import read_table
from logatome.tables.write import write_csv
from logatome.trials import CODED

IDS = ["nan", "NA", "null", "01", "1e3", "None", "TRUE", "s", "S", "#1", "a b", "it's", "1,5"]
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path):
    def read_written(text, required=("word",), **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", required=required, **options)

    return read_written


@pytest.mark.parametrize("form", FORMS)
def test_ids_stay_text_and_numbers_keep_their_value(tmp_path, form):
    rows = [["word", "level"], *([word, i - 2.5] for i, word in enumerate(IDS))]
    table = read_table(FORMS[form](rows, tmp_path / "t"), required=["word", "level"])
    assert table.cells.columns == ["word", "level"]
    assert table.cells["word"].to_list() == IDS
    assert table.numbers("level").to_list() == [i - 2.5 for i in range(len(IDS))]


def test_numbers_in_a_workbook_are_the_ids_that_it_shows(tmp_path):
    path = save_workbook(
        [["word"], [0], [7], [1000], [1.5], ["01"], [20240131123456]], tmp_path / "t"
    )
    words = read_table(path, required=["word"]).cells["word"]
    assert words.to_list() == ["0", "7", "1000", "1.5", "01", "20240131123456"]


def test_an_error_names_the_line_of_the_file(read):
    table = read('Title\n\nword,n,note\na,1,"two\nlines"\n\nb,x,\n')
    with pytest.raises(LogatomeError, match=r't.csv, line 7: "x" in the column "n" is not a num'):
        table.numbers("n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (",,\n \n", "empty"),
        ("wrod,label\na,b\n", 'no column "word".*Did you mean "wrod"'),
        ("word label\na b\n", "commas, semicolons or tabs"),
        ("word,Word ,word\na,b,c\n", "two columns"),
        ("WORD,Word\na,b\n", "two columns"),
        ("word,n\na,1\nb,1,5\nc,2\n", "line 3: this row has more cells"),
        ('word,n\na,1\n"b,2\nc,3\n', "line 3: a quotation mark"),
        ('word,n\n"a,1\n"b,2\nc,3\n', "line 2: a quotation mark"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(LogatomeError, match=message):
        read(text)


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "12 dB", "#DIV/0!", "1.234,5", "(3)"])
def test_what_is_no_number_is_refused(read, cell):
    with pytest.raises(LogatomeError, match=r"line 3.*not a number"):
        read(f"word;n\na;1\nb;{cell}\n").numbers("n")


def test_typed_numbers(read):
    numbers = read("word;n\na;−6\nb;+3\nc;1 234,5\nd;NA\ne;\nf;1,250\ng;１２\n").numbers("n")
    assert numbers.to_list() == [-6, 3, 1234.5, None, None, 1.25, 12]


def test_thousands_are_never_taken_for_decimals(read):
    with pytest.raises(LogatomeError, match="decimals or thousands"):
        read('word,n\na,"1,250"\nb,3\n').numbers("n")
    with pytest.raises(LogatomeError, match="decimals or thousands"):
        read("word;n\na;1.000\nb;3\n").whole_numbers("n")


def test_semicolons_within_cells_are_no_separator(read):
    table = read("word,note\n0,zero;oh;nought\n1,one;won;un\n")
    assert table.cells["note"].to_list() == ["zero;oh;nought", "one;won;un"]


def test_a_table_pasted_with_its_fence(read):
    assert read("```csv\nword,n\na,1\n```\n").cells.rows() == [("a", "1")]


def test_joined_files_lose_their_repeated_header(read):
    table = read("word,n\na,1\n\ufeffword,n\nb,2\n", required=["word", "n"])
    assert table.cells.rows() == [("a", "1"), ("b", "2")]


def test_sheets_that_compete_and_cells_that_failed_are_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        for name in ("Ann", "Bob"):
            book.add_worksheet(name).write_column(0, 0, ["word", "a"])
    with pytest.raises(LogatomeError, match='"Ann", "Bob"'):
        read_table(tmp_path / "two.xlsx", required=["word"])
    with xlsxwriter.Workbook(tmp_path / "failed.xlsx") as book:
        book.add_worksheet().write_formula("B3", "=1/0", None, "#DIV/0!")
    with pytest.raises(LogatomeError, match="B3"):
        read_table(tmp_path / "failed.xlsx")


def test_what_we_write_for_spreadsheets_reads_back(tmp_path):
    frame = pl.DataFrame(
        {"word": ["=1+1", "-ing", "@x", "+a", "'a", "-6", "-"], "=n": list("abcdefg")}
    )
    write_csv(frame, tmp_path / "t.csv")
    assert "'=1+1" in (tmp_path / "t.csv").read_text(encoding="utf-8")
    assert read_table(tmp_path / "t.csv", required=["word"]).cells.equals(frame)


CELLS = st.text("abS01 ,;\t\"'\\.ʃé", min_size=1, max_size=6).map(str.strip).filter(bool)


@reusing_files
@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_cells_survive_saving(tmp_path, rows, separator, end, encoding):
    header = ["word", "label", "note"]
    path = save([header, *rows], tmp_path / "t", separator=separator, end=end, encoding=encoding)
    cells = read_table(path, required=["word"]).cells
    assert cells.rows() == [tuple(unicodedata.normalize("NFC", c) for c in row) for row in rows]


@given(
    st.lists(
        st.sampled_from([*",,;\t\n\n #'=x^e\u0301\u00e9\u00a0\ufeff\0", '"a"', '""']), min_size=1
    )
)
def test_any_text_is_split_as_the_csv_module_splits_it(pieces):
    text = "".join(pieces)
    quick = text_grid(Path("table.csv"), text)
    rows = csv.reader(text.split("\n"), delimiter=quick.separator, skipinitialspace=True)
    plain = rows_grid(quick.path, enumerate(rows, 1))
    assert quick.cells.rows() == plain.cells.rows()
    assert quick.lines.to_list() == plain.lines.to_list()
    assert quick.widths.to_list() == plain.widths.to_list()


def test_rows_of_any_width_keep_their_lines(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Title\n\nword,response,note\nba,pa\n\n\nda,da,sure\n")
    table = read_table(path, required=["word", "response"])
    assert table.cells.rows() == [("ba", "pa", ""), ("da", "da", "sure")]
    assert table.lines.to_list() == [4, 7]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, CODED, pl.Enum(["=1+1", "-3", "a"])])
def test_no_kind_of_text_is_written_as_a_formula(tmp_path, kind):
    table = pl.DataFrame({"word": ["a", "=1+1", None, "-3"], "n": 1}).cast({"word": kind})
    for _ in range(20):  # Polars finds the distinct cells in another order each time
        write_csv(table, tmp_path / "t.csv")
        assert (tmp_path / "t.csv").read_text() == "word,n\na,1\n'=1+1,1\n,1\n-3,1\n"
