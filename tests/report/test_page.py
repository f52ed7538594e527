import base64
import re
import zlib
from dataclasses import replace
from xml.etree import ElementTree

import polars as pl
import pytest
from support.report_page import Page
from support.simulated_study import simulate

from logatome.report.context import Context, MachineInfo, Reference
from logatome.report.page import write_report
from logatome.trials import complete

RIGHT = pl.col("word") == pl.col("response")


def report(trials, context, folder):
    write_report(trials, context, folder)
    return Page(folder)


def plain(**options):
    return simulate(**{"ladders": 0, "others": 0, "frames": 1} | options)


@pytest.fixture(scope="module")
def study():
    return simulate()


@pytest.fixture(scope="module")
def page(study, tmp_path_factory):
    return report(*study, tmp_path_factory.mktemp("report"))


def test_the_answer_comes_first_with_the_simulated_gaps(page):
    assert next(at["id"] for tag, at in page.tags if tag == "section") == "answer"
    pattern = r"“machine (\d)” needs [\d.]+ dB more signal .*?([\d.]+) to ([\d.]+)\)"
    found = {
        number: (float(low), float(high))
        for number, low, high in re.findall(pattern, page["answer"])
    }
    for number, true_db in (("1", 6), ("2", 9)):
        low, high = found[number]
        assert true_db - 3 < low < true_db < high < true_db + 3


def test_the_usual_report_is_short_and_has_confusions_where_there_are_errors(page):
    assert len(list(page.folder.glob("tables/*.tex"))) <= 22
    assert "full_report = true" in page["more"]
    assert "logistic models" not in page["methods"]
    assert page["confusions"].index("near the threshold") < page["confusions"].index("clean")
    assert (page.folder / "tables/sinfa-noise-1-near-the-threshold-consonants.csv").exists()


def test_a_full_report_has_every_analysis(tmp_path):
    trials, context = simulate()
    page = report(trials, replace(context, full_report=True), tmp_path)
    assert "logistic models" in page["methods"]
    tables = {path.stem for path in (page.folder / "tables").glob("*.tex")}
    assert tables >= {
        *("accuracy", "error-rates", "gap", "thresholds", "thresholds-by-listener", "ladder-gaps"),
        *("calibration", "cost-by-style", "accuracy-by-dialect", "gap-by-consonants-and-vowels"),
        *("error-consistency", "sign-tests", "machine-differences", "variance", "listeners"),
        *("attribute-effects", "agreement", "suspected-slips", "provenance"),
    }
    assert "Confusions at equal accuracy" in page["curves"]
    assert "credited with 1/n" in page["accuracy"]
    assert "credited with 1/n" in page["curves"]


def test_consonants_and_vowels_never_share_a_matrix(page):
    consonants, vowels = (
        set(page.numbers(f"figures/confusions-noise-1-near-the-threshold-{pool}")["spoken"])
        for pool in ("consonants", "vowels")
    )
    assert (len(consonants), len(vowels)) == (14, 10)


def test_each_figure_and_table_is_saved_and_carried_and_needs_no_network(page):
    links = {at[key] for _, at in page.tags for key in ("href", "src") if key in at}
    assert all(link.startswith(("#", "data:")) for link in links)
    files = {p.relative_to(page.folder).as_posix(): p.read_bytes() for p in page.folder.glob("*/*")}
    assert {at["data-file"] for _, at in page.tags if "data-file" in at} == set(files)
    carried = page.carried("files").items()
    assert {path: zlib.decompress(base64.b64decode(text)) for path, text in carried} == files
    for svg in page.folder.glob("figures/*.svg"):
        assert ElementTree.parse(svg).findall(".//{*}text")
        assert svg.with_name(svg.name.partition(".")[0] + ".csv").exists()
    ids = [at["id"] for _, at in page.tags if "id" in at]
    assert len(ids) == len(set(ids))


def test_excel_can_read_the_figures_numbers_and_scripts_the_thresholds(page):
    assert any("ʃ" in path.read_text("utf-8") for path in page.folder.glob("figures/*.csv"))
    for path in page.folder.rglob("*.csv"):
        needs_mark = path.parent != page.folder and not path.read_text("utf-8-sig").isascii()
        assert path.read_bytes().startswith(b"\xef\xbb\xbf") == needs_mark


def test_the_same_trials_give_the_same_bytes(tmp_path):
    for name in "ab":
        write_report(*plain(), tmp_path / name)
    for path in (tmp_path / "a").rglob("*.*"):
        assert path.read_bytes() == (tmp_path / "b" / path.relative_to(tmp_path / "a")).read_bytes()


def test_sections_without_data_are_left_out(tmp_path):
    machines = report(*plain(people=0, machines=1), tmp_path / "machines")
    assert not any(name in machines for name in ("curves", "mistakes", "listeners", "voicing"))
    assert "No people have listened" in machines["answer"]
    people = report(*plain(machines=0), tmp_path / "people")
    assert "listeners" in people
    assert "fair gap" not in people["accuracy"]


def test_whatever_bends_the_comparison_is_labelled(tmp_path):
    trials, context = plain()
    machines = {
        "machine 1": MachineInfo("a simulation", adapted=True, notes=["2 were too short."]),
        "machine 2": MachineInfo("a simulation", semi_open=True),
        "broken": MachineInfo("a command", failure="it hung"),
    }
    published = pl.DataFrame({"spoken": ["p", "b"], "p": [90.0, 20.0], "b": [10.0, 80.0]})
    context = replace(
        context,
        machines=machines,
        synthetic_speech=True,
        notes=["3 rows were left out."],
        references=[Reference("Six people", "a paper", published)],
    )
    imported = trials.with_columns(stimulus=pl.when(pl.col("kind") == "machine").then("stimulus"))
    page = report(imported, context, tmp_path)
    for label in (
        *("The speech is synthetic", "“machine 1 (adapted)”", "“machine 2 (semi-open)”"),
        *("broken failed", "it hung", "could not be verified", "3 rows", "2 were too short"),
    ):
        assert label in page["answer"]
    assert "machine 1 (adapted)" in (tmp_path / "figures/accuracy.svg").read_text(encoding="utf-8")
    assert "Not a result of this study" in page["confusions"]


def test_a_semi_open_machine_does_not_merge_the_closed_sets_of_the_others(tmp_path):
    trials, context = plain(people=0, frames=2)
    is_open, strays = pl.col("listener") == "machine 2", pl.col("talker") == "T0"
    trials = trials.with_columns(
        alternatives=pl.when(is_open).then(24).otherwise("alternatives"),
        response=pl.when(is_open, strays).then(pl.lit("apa")).otherwise("response"),
        response_target=pl.when(is_open, strays).then(pl.lit("p")).otherwise("response_target"),
    )
    page = report(trials, context, tmp_path)
    for pool, side, phones in (("vowels", "machine 1", 10), ("all-words", "machine 2", 24)):
        cells = page.numbers(f"figures/confusions-{pool}")
        assert (set(cells["side"]), cells["spoken"].n_unique()) == ({side}, phones)


def test_verified_stimuli_draw_no_warning(page):
    assert "could not be verified" not in page["answer"]


def test_results_are_given_with_and_without_confirmed_faults(tmp_path):
    trials, context = plain()
    faulty = pl.col("file").is_in(trials.filter(~RIGHT)["file"].head(2).implode())
    page = report(trials.with_columns(faulty=faulty), context, tmp_path)
    table = page.numbers("tables/faults").filter(side="machine 1")
    mine = trials.filter(listener="machine 1")
    expected = [(len(rows), len(rows.filter(RIGHT))) for rows in (mine, mine.filter(~faulty))]
    assert table.select("trials", "correct").rows() == expected
    assert expected[0] != expected[1]


def test_people_at_ceiling_leave_figures_undefined_with_the_reason(tmp_path):
    trials, context = plain(machines=1)
    is_human = pl.col("kind") == "human"
    perfect = trials.with_columns(
        response=pl.when(is_human).then("word").otherwise("response"),
        response_target=pl.when(is_human).then("target").otherwise("response_target"),
    )
    page = report(perfect, context, tmp_path)
    assert "every row: “Relative errors”. People made no errors to divide by" in page["accuracy"]
    assert "undefined" not in (tmp_path / "tables/gap.tex").read_text(encoding="utf-8")
    assert "People are at ceiling" in page["mistakes"]


def test_a_guesser_is_flagged_at_the_top_and_kept(tmp_path):
    trials, context = plain(machines=0)
    guesser = pl.col("listener") == "S2"
    guessed = trials.with_columns(
        pl.when(guesser).then(pl.first(name)).otherwise(name).alias(name)
        for name in ("response", "response_target")
    )
    page = report(guessed, context, tmp_path)
    assert "1 listener flagged: S2" in page["answer"]
    assert page.numbers("tables/accuracy")["trials"].item() == len(trials)


def test_voicing_features_are_set_against_their_machine(tmp_path):
    trials, context = plain(people=0)
    is_b_as_p = (pl.col("listener") == "machine 1") & (pl.col("target") == "b")
    trials = trials.with_columns(
        response=pl.when(is_b_as_p).then(pl.lit("apa")).otherwise("word"),
        response_target=pl.when(is_b_as_p).then(pl.lit("p")).otherwise("target"),
    )
    voiced = MachineInfo("a simulation", adds_voicing_to="machine 1")
    context = replace(context, machines={**context.machines, "machine 2": voiced})
    before, after = report(trials, context, tmp_path).numbers("tables/voicing-machine-2").to_dicts()
    assert (before["b_as_p"], after["b_as_p"]) == (1, 0)
    assert 0 < after["b_as_p_high"] < 1
    assert before["transmitted_bits"] < after["transmitted_bits"] == pytest.approx(1)


def test_a_restriction_says_how_many_responses_it_drops(tmp_path):
    trials, context = plain(people=0)
    phones = ["p", "t", "k", "b", "d", "g"]
    page = report(trials, replace(context, phones=phones), tmp_path)
    lost = trials.filter(pl.col("target").is_in(phones), ~pl.col("response_target").is_in(phones))
    assert f"and {len(lost)} responses with another phone" in page["answer"]
    assert set(page.numbers("figures/confusions")["response"]) == set(phones)


def test_users_text_stays_text(tmp_path):
    text = '</script><img src=x onerror="a()">$\\input{x}_&\x07/../'
    trials = complete(
        pl.DataFrame(
            {
                "word": [text, "b"] * 8,
                "response": [text, "b", "b", text] * 4,
                "listener": ["_" + text] * 8 + ["=" + text] * 8,
                "kind": ["human"] * 8 + ["machine"] * 8,
                "file": [f"{text}{n}" for n in range(8)] * 2,
                "condition": [text, text, "c", "c"] * 4,
                text: ([text] * 4 + ["d"] * 4) * 2,
            }
        )
    )
    page = report(trials, Context(text, notes=[text]), tmp_path / "out")
    assert text in page["answer"]
    assert [tag for tag, _ in page.tags].count("script") == 4
    assert not any("onerror" in at for _, at in page.tags)
    assert {path.parent.name for path in tmp_path.rglob("*.*")} == {"out", "figures", "tables"}
    for path in tmp_path.rglob("*.svg"):
        ElementTree.parse(path)
    assert not any(
        "\\input{" in path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.tex")
    )
    assert not any(side.startswith("=") for side in page.numbers("tables/accuracy")["side"])


def test_ten_machines_twenty_conditions_and_150_words_stay_within_the_limits(tmp_path):
    trials, context = simulate(
        machines=10, people=2, others=19, ladders=0, frames=13, talkers=2, styles=1
    )
    page = report(trials, context, tmp_path)
    assert len(page["answer"]) < 2500
    assert "Of 10 recognisers" in page["answer"]
    assert page.numbers("tables/accuracy-at-a-glance").shape == (20, 13)
    assert page.numbers("tables/confusions")["count"].sum() == len(trials)
    assert (tmp_path / "report.html").stat().st_size < 20e6
