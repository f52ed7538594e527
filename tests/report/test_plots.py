"""The plots that users call draw the analyses' numbers on the axes that they are given."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import logatome
from logatome import plot

TRIALS = logatome.simulated_trials()


def new_axes():
    return Figure().add_subplot()


def dots(ax):
    return [line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"]


@pytest.mark.parametrize("name", [name for name in plot.__all__ if name.islower()])
def test_each_plot_takes_pandas_trials_and_keeps_their_text_as_text(name):
    odd = TRIALS.with_columns(
        pl.col("listener", "word", "response").replace({"machine-a": r"_$\x$", "p": r"$\y$"})
    ).drop("target", "response_target")
    ax = new_axes()
    assert getattr(plot, name)(pd.DataFrame(odd.to_dict(as_series=False)), ax=ax) is ax
    ax.figure.savefig(io.BytesIO())  # fails if a name is read as a formula


def test_the_dots_are_the_accuracies():
    table = logatome.accuracy(TRIALS, by="word")
    drawn = np.concatenate(dots(plot.accuracy(TRIALS, by="word", ax=new_axes())))
    assert drawn[:, 0] == pytest.approx(100 * table["accuracy"].to_numpy())


def test_a_curve_shows_what_was_observed_and_the_gap():
    ax, curve = plot.curves(TRIALS, ax=new_axes()), logatome.fit_curves(TRIALS)[0]
    assert dots(ax)[0] == pytest.approx(curve.points()["level", "accuracy"].to_numpy() * [1, 100])
    gap = logatome.ladder_gaps(TRIALS)[0].at_threshold.value
    assert f"gap {gap:.1f}" in [text.get_text() for text in ax.texts]


def test_information_is_drawn_at_each_level():
    total = dots(plot.information_by_level(TRIALS, side="machine-a", ax=new_axes()))[-1]
    assert len(total) == TRIALS["level"].drop_nulls().n_unique()
    for level, share in total:
        table = logatome.information(TRIALS.filter(listener="machine-a", level=level))
        assert share == pytest.approx(100 * table["corrected_relative"][0])


def test_a_link_leads_from_the_spoken_to_the_answer_and_is_as_wide_as_its_share():
    ax = plot.confusion_links([[6, 0, 4], [0, 9, 1], [2, 0, 8]], labels=list("mfn"), ax=new_axes())
    names = [text.get_text() for text in ax.get_yticklabels()]
    widths = {tuple(names[row] for row in line.get_ydata()): line.get_lw() for line in ax.lines}
    assert set(widths) == {("m", "n"), ("n", "m")}
    assert widths["m", "n"] == 2 * widths["n", "m"]


def test_curves_leave_their_neighbour_its_room():
    figure = Figure(figsize=(11, 4), layout="constrained")
    left, right = figure.subplots(ncols=2)
    plot.curves(TRIALS, ax=right)
    figure.draw_without_rendering()
    assert left.get_position().width > 0.3


def test_simulated_listeners_are_not_called_people():
    real = TRIALS.with_columns(pl.col("listener").str.replace("simulated-", "s"))
    for trials, name in ((TRIALS, "Simulated"), (real, "People")):
        assert plot.curves(trials, ax=new_axes()).get_legend().get_texts()[0].get_text() == name


def test_a_matrix_is_in_per_cent_of_its_rows():
    ax = plot.confusions([[3, 1], [0, 8]], ax=new_axes())
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "75.0", (1, 0): "25.0", (1, 1): "100"}


@pytest.mark.parametrize(("name", "message"), [("curves", "level"), ("prediction", "predictor")])
def test_a_plot_says_what_the_trials_lack(name, message):
    with pytest.raises(logatome.LogatomeError, match=message):
        getattr(plot, name)(pl.DataFrame({"word": ["a", "b"], "response": ["a", "a"]}))
