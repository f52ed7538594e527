import re
import shutil
import subprocess
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.simulated_study import many_words, simulate

from logatome.report.blocks import ReportTable
from logatome.report.latex import escape, table_to_latex
from logatome.report.page import write_report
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


def test_a_long_table_is_continued_and_loses_no_row():
    names = [f"row{number}" for number in range(100)]
    table = ReportTable("t", "Long.", pl.DataFrame({"a": names}), [text_column("Name", "a")])
    latex = table_to_latex(table)
    assert re.findall(r"row\d+", latex) == names
    assert (latex.count(r"Name \\"), latex.count("Continued.")) == (3, 2)


@pytest.mark.long
def test_every_table_compiles_under_xelatex_and_fits_its_page(tmp_path):
    if shutil.which("xelatex") is None:
        pytest.skip("XeLaTeX is not installed")
    trials, context = simulate(machines=3, others=3)
    write_report(trials, replace(context, full_report=True), tmp_path / "full")
    machines = [f"model_{n} #1 & {{50 %}} of $x^2$, trained on ~100 hours of speech" for n in "abc"]
    conditions = [f"[compressed] at a ratio of {n} with a fast release" for n in range(14)]
    write_report(*many_words(machines, conditions), tmp_path / "wide")
    tables = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("*/tables/*.tex"))
    assert any("Continued." in (tmp_path / path).read_text("utf-8") for path in tables)
    preamble = r"""\documentclass{article}\usepackage{booktabs,graphicx,fontspec}
        \setmainfont{DejaVu Serif}[Scale=0.85]\begin{document}"""
    body = "".join(rf"\input{{{path.as_posix()}}}\clearpage " for path in tables)
    (tmp_path / "all.tex").write_text(preamble + body + r"\end{document}")
    command = ["xelatex", "-no-pdf", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "all.log").read_text("utf-8", "replace")
    assert done.returncode == 0, log[-2000:]
    assert not re.findall("(?:Overfull|Float too large|Missing character).*", log)
