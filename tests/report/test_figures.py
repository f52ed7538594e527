"""The figures' SVG files, and the two figures of phones."""

from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from support.report_page import Page
from support.simulated_study import many_words, simulate

import logatome
from logatome.report.drawing.chart import Axis, Chart, Marks, Panel, Style
from logatome.report.drawing.svg import to_svg
from logatome.report.page import write_report

MACHINES = [f"a recogniser that was trained on {hours} hours of read speech" for hours in (10, 99)]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    write_report(*many_words(MACHINES), folder)
    return Page(folder)


def texts(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def test_marks_stand_at_their_values():
    across, up = (Axis("", (low, 10), {5: name}) for low, name in ((0, "x"), (-10, "y")))
    svg = to_svg(Chart([Panel(across, up, [Marks([5, np.nan], [5, 1], Style("", "red"))])]))
    root = ElementTree.fromstring(svg)
    ticks = {text.text: text.attrib for text in root.iterfind("{*}text")}
    [mark] = root.find("{*}path[@fill='red']").get("d").split("M")[1:]
    x, y = map(float, mark.partition("m")[0].split())
    assert (x, y) == pytest.approx((float(ticks["x"]["x"]), float(ticks["y"]["y"]) - 3))


def test_every_image_of_120_words_fits_a_page_and_names_them_all(large):
    for path in large.folder.glob("figures/*.svg"):
        root = ElementTree.parse(path).getroot()
        assert root.get("width") == "504pt"
        assert int(root.get("height").removesuffix("pt")) <= 9 * 72
    for name, machine in zip(("confusions.svg", "confusions.2.svg"), MACHINES, strict=True):
        shown = texts(large.folder / "figures" / name)
        assert machine in shown
        assert all(shown.count(f"w{number:03}") == 2 for number in range(120))


def test_long_names_are_shown_whole(large):
    for name in ("accuracy", "confusion-links"):
        shown = " ".join(texts(large.folder / f"figures/{name}.svg"))
        assert all(machine in shown for machine in MACHINES)


def test_the_picture_of_120_words_has_the_strongest_confusions_side_by_side(large):
    links = large.numbers("figures/confusion-links").filter(side=MACHINES[0])
    assert links["count"].sort(descending=True).to_list() == [4] * 10 + [2] * 10
    rows = [text for text in texts(large.folder / "figures/confusion-links.svg") if len(text) == 4]
    for spoken, response in links["spoken", "response"].rows():
        assert int(response[1:]) == int(spoken[1:]) + 60
        assert abs(rows.index(spoken) - rows.index(response)) == 1
    assert "Of 120 rows, these are the 40" in large["confusions"]


def test_information_against_the_level_is_that_of_each_level(tmp_path):
    trials, context = simulate(machines=1, others=0, frames=1, styles=1)
    trials = trials.filter(condition="noise 1")
    write_report(trials, context, tmp_path)
    table = Page(tmp_path).numbers("figures/information-by-level")
    for side, kind in (("humans", "human"), ("machine 1", "machine")):
        own = logatome.information(trials.filter(kind=kind, level=-5))
        drawn = table.filter(side=side, level=-5)
        assert drawn["feature"].to_list() == own["feature"].to_list()
        assert drawn["corrected_relative"].to_list() == pytest.approx(own["corrected_relative"])
    shown = texts(tmp_path / "figures/information-by-level.svg")
    assert {"Simulated listeners", "machine 1", "voicing", "place", "SNR (dB)"} <= set(shown)


def test_a_level_of_minus_zero_is_zero(tmp_path):
    rows = {"word": ["a", "b"] * 2, "response": ["a"] * 4, "level": [-0.0, -0.0, 0.0, 5.0]}
    logatome.analyze(pl.DataFrame(rows), level="level", out=tmp_path)
    levels = pl.read_csv(tmp_path / "summary.csv", infer_schema=False)["level"]
    assert levels.to_list() == ["0.0", "5.0"]
