import re

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from logatome.report.blocks import ReportTable
from logatome.report.latex import escape, table_to_latex
from logatome.report.wording import main_column, text_column


@given(st.text("\\{}$&#^_%~[]*\nab "))
def test_escaped_text_has_no_command_of_its_own(text):
    ours = r"\\text(backslash|asciicircum|asciitilde)\{\}|\\[#$%&_{}]|\{[\[\]*]\}"
    assert re.fullmatch("[ab ]*", re.sub(ours, "", escape(text)))


def test_a_table_has_its_figures_intervals_and_reasons():
    numbers = pl.DataFrame(
        {
            "side": ["a_b", "c"],
            "gap": [-0.031, None],
            "ci_low": [-0.05, None],
            "ci_high": [0.012, None],
            "undefined": [None, "nothing was shared"],
        }
    )
    columns = [text_column("Machine", "side"), main_column("Gap (%)", "gap")]
    lines = table_to_latex(ReportTable("gap", "The gap.", numbers, columns)).splitlines()
    assert r"Machine & Gap (\%) \\" in lines
    assert r"a\_b & $-$3.1 {[}$-$5.0, 1.2{]} \\" in lines
    assert r"c & undefined\textsuperscript{a} \\" in lines
    assert r"\caption{The gap. \textsuperscript{a}Nothing was shared.}\smallskip" in lines
