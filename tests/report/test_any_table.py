"""However small or odd a trial table is, its report is written and shows no NaN."""

import re
import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.report_page import Page

from logatome.analysis.groups import SIDE
from logatome.analysis.simulation import simulated_trials
from logatome.analysis.tracks import on_track
from logatome.report.context import Context
from logatome.report.page import write_report
from logatome.trials import complete

CHOICES = {
    "word": ["p", "b", "k"],
    "response": ["p", "b", "k", "g", "*"],
    "listener": ["ann", "bob", None, "hmm", "mlp"],
    "talker": ["x", "y", None],
    "take": ["1", "2", None],
    "condition": ["clean", "noise"],
    "level": [None, -6.0, 0.0, 6.0],
    "count": [1, 30],
    "track": [None, "1"],
}


@st.composite
def tables(draw):
    size = draw(st.sampled_from([1, 3, 12, 60]))
    rng = draw(st.randoms(use_true_random=False))
    pools = {
        name: draw(st.lists(st.sampled_from(all_), min_size=1, unique=True))
        for name, all_ in CHOICES.items()
    }
    rows = pl.DataFrame({name: rng.choices(pool, k=size) for name, pool in pools.items()})
    right = pl.Series([rng.random() for _ in range(size)]) < draw(st.sampled_from([0, 0.7, 1]))
    is_machine = pl.col("listener").cast(pl.String).is_in(["hmm", "mlp"])
    return complete(
        rows.with_columns(
            response=pl.when(right).then("word").otherwise("response"),
            kind=pl.when(is_machine).then(pl.lit("machine")),
            prediction=pl.col("listener").cast(pl.String) == draw(st.sampled_from(["mlp", ""])),
            file=pl.col("word") + pl.col("talker").cast(pl.String),
        )
    )


def written(trials):
    with tempfile.TemporaryDirectory() as folder:
        write_report(trials, Context("Odd"), Path(folder))
        page = Page(Path(folder))
        listed = page.numbers("tables/accuracy")["trials"].sum() if "accuracy" in page else 0
        fixed = ~pl.col("tracked").any().over("condition", SIDE) | pl.col("level").is_null()
        assert listed == trials.with_columns(tracked=on_track(trials)).filter(fixed)["count"].sum()
    for name in (at["id"] for tag, at in page.tags if tag == "section"):
        assert not re.search(r"\b(nan|inf|None|null)\b", page[name]), name
    return page


@settings(max_examples=20)
@given(tables())
def test_any_table_gets_a_report(trials):
    written(trials)


def test_attributes_may_have_the_names_of_our_own_columns():
    names = ["side", "value", "pool", "row", "accuracy", "p", "machine", "index"]
    rows = pl.DataFrame(
        {
            "word": ["a", "b"] * 20,
            "response": ["a", "b", "b", "b", "a"] * 8,
            "talker": list("wxyz") * 10,
        }
        | {name: ["one"] * 20 + ["two"] * 20 for name in names}
    )
    page = written(complete(rows))
    assert all(f"Accuracy by {name}," in page["breakdowns"] for name in names)


@pytest.mark.parametrize("words", [60, 450])
def test_a_closed_set_too_large_to_read_as_a_matrix(words):
    spoken = [f"w{n}" for n in range(words)] * 2
    page = written(complete(pl.DataFrame({"word": spoken, "response": ["w1", *spoken[1:]]})))
    assert ("The commonest confusions" if words == 60 else "in one file") in page["confusions"]


def test_no_gap_is_said_to_be_tested_by_what_only_people_have():
    session = pl.when(kind="human").then(pl.int_range(pl.len()) % 2 + 1)
    text = written(simulated_trials().with_columns(session=session))["breakdowns"]
    assert "Accuracy by session" in text
    assert "Broken down by dialect, word, the gaps" in text
