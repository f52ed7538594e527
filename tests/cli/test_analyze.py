import json
import re

import numpy as np
import polars as pl
import pytest
from support.report_page import Page
from support.simulated_tracks import Tracks
from typer.testing import CliRunner

from logatome.cli import app

TRIALS = "word,response,style\n" + "ba,ba,slow\nba,pa,fast\npa,pa,slow\npa,?,fast\n" * 5


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trials.csv").write_text(TRIALS, encoding="utf-8")
    return tmp_path


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def groups(*arguments):
    result = analyze(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


MEYER = {
    "human": (
        [3.372, 1.403, 0.936, 1.478],
        {
            "manner": (99.7, [99.3, 0.7, 0, 0, 100, 0, 0.2, 0, 99.8]),
            "place": (99.9, [99.6, 0.4, 0, 0, 100, 0, 0, 0, 100]),
            "voicing": (99.3, [99.4, 0.6, 0.7, 99.3]),
        },
    ),
    "machine": (
        [2.412, 1.167, 0.551, 0.981],
        {
            "manner": (95.4, [97.9, 1.3, 0.8, 5.7, 93.1, 1.2, 2.9, 1.9, 95.3]),
            "place": (91.0, [90.9, 6.3, 2.9, 5.8, 89.6, 4.7, 2.8, 4.6, 92.6]),
            "voicing": (90.6, [94.3, 5.7, 13.1, 86.9]),
        },
    ),
}
"""Table 2, and the total accuracy and the cells of each matrix of Figs. 9 and 10."""


@pytest.mark.parametrize("who", MEYER)
def test_meyers_matrices_give_his_table_2_and_figures_9_and_10(data, who):
    bits, figures = MEYER[who]
    published = data / "published"
    (group,) = groups(
        published / f"meyer-{who}-confusions.csv", "--features", published / "meyer-features.csv"
    )
    found = [group["information"][name] for name in ("total", "manner", "voicing", "place")]
    assert (group["group"], group["trials"], group["ci_low"]) == ({}, None, None)
    assert [f["entropy_bits"] for f in found] == pytest.approx(
        [3.459, 1.435, 0.994, 1.495], abs=1e-3
    )
    assert [f["transmitted_bits"] for f in found] == pytest.approx(bits, abs=1e-3)
    assert found[0]["corrected_bits"] is None
    for name, (total, cells) in figures.items():
        feature = group["features"][name]
        shares = [100 * share for row in feature["shares"].values() for share in row.values()]
        assert [100 * feature["mean_of_rows"], *shares] == pytest.approx([total, *cells], abs=0.2)


def test_a_matrix_in_per_cent_gets_a_report_and_with_counts_intervals(data, here):
    matrix = data / "published/meyer-machine-confusions.csv"
    assert "81.09%" in analyze(matrix).stdout
    page = Page(here / "meyer-machine-confusions-report")
    assert "A matrix in per cent has no counts" in page["answer"]
    assert "people" not in page["answer"].lower()
    (group,) = groups(matrix, "--trials-per-row", 200)
    assert group["trials"] == 2200
    assert group["ci_low"] < 0.811 < group["ci_high"]


def test_sinfa_of_wang_and_bilger(data):
    published = data / "published"
    (group,) = groups(
        published / "wang-bilger-confusions.csv",
        "--features",
        published / "wang-bilger-features.csv",
    )
    steps = {step["features"]: step["transmitted_bits"] for step in group["sinfa"][:3]}
    assert steps == pytest.approx({"high": 0.6006, "voice": 0.5860, "back": 0.2106}, abs=1e-3)


def test_a_warning_goes_to_standard_error_and_into_the_report(data, here):
    result = analyze(data / "published/cox-confusions-as-transcribed.csv", "--json", "--out", "o")
    assert len(json.loads(result.stdout)) == 1
    assert "Q (under P)" in result.stderr
    assert "Q (under P)" in Page(here / "o")["answer"]


def test_real_consonants_by_level_and_along_it(data):
    table = data / "consonants-in-noise/trials.csv"
    by_level = {g["group"]["snr_db"]: g for g in groups(table, "--by", "snr_db", "--reject", "?")}
    counts = {level: (g["trials"], g["correct"], g["rejected"]) for level, g in by_level.items()}
    assert (counts["-18"], counts[None]) == ((7885, 478, 3838), (7992, 7396, 0))
    assert list(by_level) == ["-21", "-18", "-15", "-12", "-6", "0", "6", "12", None]
    (whole,) = groups(table, "--reject", "?")
    (curve,) = whole["curves"]
    assert by_level["-12"]["accuracy"] < curve["criterion"] < by_level["-6"]["accuracy"]
    assert -12 < curve["threshold"]["value"] < -6


def test_a_column_of_snrs_is_used_or_asked_about(here):
    rows = [
        {"word": word, "response": word if n < right else "a", "targetSNR": snr, "dose": dose}
        for snr, right, dose in (("6", 9, "10 mg"), ("quiet", 10, "2 mg"), ("-12", 1, "0.5 mg"))
        for word in "ab"
        for n in range(10)
    ]
    pl.DataFrame(rows).write_csv("snr.csv")
    result = analyze("snr.csv")
    assert '"targetSNR" was taken as the level' in result.stderr
    assert re.match(r"The threshold of all listeners together is \S+ dB SNR", result.stdout)
    assert "Accuracy" not in result.stdout  # which would pool -12 dB with quiet
    doses = [group["group"]["dose"] for group in groups("snr.csv", "--by", "dose")]
    assert doses == ["0.5 mg", "2 mg", "10 mg"]
    pl.DataFrame(rows).with_columns(masker_snr="targetSNR").write_csv("two.csv")
    assert "--level targetSNR" in analyze("two.csv", "--json").stderr
    pl.DataFrame(rows).select("word", "response", snr=pl.lit("dose ") + pl.col("dose")).write_csv(
        "words.csv"
    )
    assert "--by snr" in analyze("words.csv", "--json").stderr


def test_json_has_each_groups_own_benefit(here):
    right = {
        ("old", "plain"): 10,
        ("old", "aided"): 18,
        ("young", "plain"): 16,
        ("young", "aided"): 12,
    }
    pl.DataFrame(
        {
            "word": "ab"[n % 2],
            "response": "ab"[(n + (n >= hits)) % 2],
            "age": age,
            "condition": name,
        }
        for (age, name), hits in right.items()
        for n in range(20)
    ).write_csv("aid.csv")

    def benefits(*options):
        found = groups("aid.csv", *options)
        return [[round(row["benefit"]) for row in g.get("benefits", [])] for g in found]

    assert benefits() == [[10]]
    assert benefits("--by", "age") == [[40], [-20]]
    assert benefits("--by", "condition", "--baseline", "aided") == [[-10], []]
    assert benefits("--by", "age", "--skip", "condition=aided") == [[], [30]]


def test_json_alone_writes_nothing(here):
    found = groups("trials.csv", "--by", "style", "--reject", "?")
    assert [(g["group"], g["accuracy"], g["rejected"]) for g in found] == [
        ({"style": "slow"}, 1, 0),
        ({"style": "fast"}, 0, 5),
    ]
    assert [path.name for path in here.iterdir()] == ["trials.csv"]


def test_the_report_goes_to_a_folder_that_is_new_or_our_own(here):
    (here / "trials-report").mkdir()
    (here / "trials-report/report.html").write_text("mine", encoding="utf-8")
    for _ in range(2):
        assert "trials-report-2" in analyze("trials.csv").stdout
    assert not (here / "trials-report-3").exists()
    assert analyze("trials.csv", "--out", "trials-report").exit_code == 1
    assert (here / "trials-report/report.html").read_text(encoding="utf-8") == "mine"


def test_columns_buttons_patterns_and_rows_are_given_as_options(here):
    rows = [
        "sound,pressed,block",
        "ba_m1.wav,0,main",
        "pa_m1.wav,0,main",
        "pa_m2.wav,1,main",
        "ba_m2.wav,1,try",
    ]
    (here / "log.csv").write_text("\n".join(rows), encoding="utf-8")
    options = "--column file=sound --column response=pressed --buttons ba,pa --skip block=try"
    (group,) = groups("log.csv", *options.split(), "--pattern", "{word}_{talker}.wav")
    assert (group["trials"], group["correct"]) == (3, 2)


def test_users_text_is_not_markup_in_the_terminal(here):
    (here / "t.csv").write_text("word,response,g\na,a,[/bold]:smile:\nb,a,x\n", encoding="utf-8")
    assert "[/bold]:smile:" in analyze("t.csv", "--by", "g").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv", "no such file"),
        ("trials.csv --by stile", 'Did you mean "style"'),
        ("trials.csv --level style", '"slow"'),
        ("trials.csv --phones ba,ka", '"ka"'),
        ("trials.csv --phones ,", "two phones or more, as in --phones p,t,k"),
        ("trials.csv --column response", "NAME=VALUE"),
        ("trials.csv --column answer=response", 'cannot stand for "answer"'),
        ("trials.csv --trials-per-row 0", "--trials-per-row: "),
        ("trials.csv --out trials.csv", "trials.csv"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(arguments, cause):
    result = analyze(*arguments.split(), "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


@pytest.fixture
def triplets(here):
    """Two groups of listeners, at -10 and -3 dB, on tracks of words that seldom come twice."""
    world = Tracks(tracks=1, length=24, steepness=0.8, words=1000, takes=1, draws=1)
    trials = world.trials(np.random.default_rng(0), np.repeat([-10.0, -3.0], 6))
    trials = trials.filter(kind="human").select(
        "listener", "word", "response", snr_db="level", group=pl.Series(["NH"] * 144 + ["HI"] * 144)
    )
    trials.write_csv(here / "triplets.csv")
    return trials


def test_tracks_give_a_threshold_and_neither_accuracy_nor_information(triplets):
    (group,) = groups("triplets.csv", "--level", "snr_db")
    assert group["curves"][0]["threshold"]["value"] == pytest.approx(-6.5, abs=0.5)
    assert group["levels"] == [triplets["snr_db"].min(), triplets["snr_db"].max()]
    assert group["accuracy"] is group["information"]["total"]["relative"] is None
    shown = analyze("triplets.csv", "--level", "snr_db", "--criterion", "70.7 %").stdout
    assert "70.7%" in shown
    assert "Accuracy" not in shown
    assert "spoken only once" in shown


def test_groups_of_listeners_on_tracks_are_compared(triplets):
    _, impaired = groups("triplets.csv", "--level", "snr_db", "--by", "group")
    cost = impaired["curves"][0]["cost"]
    assert 5 < cost["low"] < 7 < cost["high"] < 9


@pytest.mark.parametrize("kept", [[], ["word"]])
@pytest.mark.parametrize("kind", [pl.Int64, pl.Boolean])
def test_a_table_of_right_and_wrong_gives_the_same_threshold(triplets, kept, kind):
    correct = (pl.col("word") == pl.col("response")).cast(kind)
    triplets.select("listener", "snr_db", *kept, correct=correct).write_csv("scores.csv")
    options = "--level", "snr_db", "--alternatives", 1000
    (whole,), (scored,) = (groups(name, *options) for name in ("triplets.csv", "scores.csv"))
    for figure in ("threshold", "slope", "ceiling"):
        assert scored["curves"][0][figure] == pytest.approx(whole["curves"][0][figure])
    assert scored["curves"][0]["chance"] == pytest.approx(0.001)
    assert "only whether" in scored["information"]["total"]["undefined"]


def test_scores_without_words_are_of_an_open_set_and_must_be_right_or_wrong(here):
    (here / "scores.csv").write_text("level,hit\n0,1\n0,1\n-4,0\n-4,1\n")
    (group,) = groups("scores.csv", "--column", "correct=hit")
    assert group["curves"][0]["criterion"] == pytest.approx(0.5)
    (here / "scores.csv").write_text("level,correct\n0,1\n0,0\n-4,3\n")
    refused = analyze("scores.csv")
    assert refused.exit_code
    assert "is not 1 for right or 0 for wrong" in " ".join(refused.stderr.split())


def test_a_report_of_right_and_wrong_has_no_confusions(here):
    (here / "scores.csv").write_text("word,correct,level\n" + "a,1,0\nb,0,0\nb,1,6\na,1,6\n" * 9)
    assert analyze("scores.csv", "--out", "out").exit_code == 0
    page = (here / "out/report.html").read_text(encoding="utf-8")
    assert 'id="accuracy"' in page
    assert 'id="confusions"' not in page


def test_the_terminal_gives_no_threshold_where_the_opening_has_none(here):
    right = {-20: [1, 1, 0, 0], -10: [1, 0, 1, 1], 0: [1, 1, 1, 0], 10: [1, 1, 1, 1]}
    rows = [
        f"L{n // 2},{'ab'[n % 2]},{'ab'[(n + 1 - hit) % 2]},{level}"
        for level, hits in right.items()
        for n, hit in enumerate(hits)
    ]
    (here / "t.csv").write_text("\n".join(["listener,word,response,snr", *rows]))
    printed = " ".join(analyze("t.csv").stdout.split())
    assert "no threshold" in printed
    assert "snr undefined" in printed
