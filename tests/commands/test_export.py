"""What leaves the lab: the report with its tables and figures, and the archive of `export`."""

import shutil
import zipfile

import polars as pl
import pytest
from support import recording
from support.listening import ScriptedListener, post
from support.small_study import cli

import logatome
from logatome.commands.record import recording as booth
from logatome.commands.serve import serving
from logatome.report.anonymity import with_rare_grouped

STUDY = """talkers = 3
[[responses]]
file = "panel.csv"
[analysis]
full_report = true
exclude = [{ where = { hearing = "deafened" } }]
[listening]
design = "shared"
listeners = 7
practice = 0
open_link = true
questions = [
  { name = "town", text = "Town?" },
  { name = "hand", text = "Hand?", choices = ["lefty", "righty"] },
  { name = "hearing", text = "Hearing?", choices = ["normal", "tinnitus", "deafened"] },
]
"""
HEARING = ["tinnitus", *["normal"] * 5, "deafened"]
SAID = [b"Ottery", b"Martlesham", b"tinnitus", b"deafened", b"Widecombe"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three recorded talkers, seven listeners and one imported. It has been run."""
    folder = tmp_path_factory.mktemp("lab")
    recording.write_study(folder, STUDY, questions='[{ name = "place", text = "Where?" }]')
    (folder / "panel.csv").write_text(
        "participant,file,response,home\n"
        "panel-4711,T01_up_1.wav,up,Widecombe\npanel-4711,T02_up_1.wav,low,Widecombe\n"
    )
    with booth(folder, port=0) as served:
        for name, link in served.links().items():
            recording.Talker(link, name).begin(place=f"Ottery {name}").finish()
    with serving(folder, port=0) as test:
        for n, hearing in enumerate(HEARING):
            query = {"participant": f"person-{n}"}
            token = post(f"{test.open_link}/list", browser="b" * 32, query=query).json()
            listener = ScriptedListener(f"{test.address}/listen/{token}")
            listener.enter(town=f"Martlesham {n}", hand=["lefty", "righty"][n % 2], hearing=hearing)
            listener.start()
            while listener.state["stage"] == "trials":
                listener.act("answer", **listener.reply((n + listener.state["trial"]) % 4))
    cli("run", folder)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def holding(folder, *traces):
    return [name for name, content in contents(folder).items() if any(t in content for t in traces)]


def unpacked(study, folder, *options):
    cli("export", study, folder / "shared.zip", *options)
    with zipfile.ZipFile(folder / "shared.zip") as archive:
        archive.extractall(folder / "other lab")
    return folder / "other lab"


def test_a_report_shows_no_one_persons_answer(study):
    results = study / "results"
    assert holding(results, *SAID) == ["trials.csv"]
    assert (results / "tables" / "suspected-slips.csv").exists()
    by_hand = [name for name in holding(results, b"lefty") if name != "trials.csv"]
    assert "tables/accuracy-by-listener-hand.csv" in by_hand
    assert not [n for n in by_hand if n.endswith(".csv") and b"L0" in (results / n).read_bytes()]
    assert "by 3 talkers, which every reader can play" in (results / "report.html").read_text()


def test_nor_does_that_of_analyze(study, tmp_path):
    columns = pl.read_csv(study / "results" / "trials.csv").drop("place").filter(kind="human")
    columns.rename({"listener_town": "town"}).write_csv(tmp_path / "table.csv")
    cli("analyze", tmp_path / "table.csv", "--out", tmp_path / "out")
    assert set(holding(tmp_path / "out", *SAID)) <= {"trials.csv"}


@pytest.mark.parametrize(
    ("answers", "shown"),
    [
        ("aaabbb", "aaabbb"),
        ("aaaaab", None),  # the one would be known by subtraction
        ("aaaabbbc", "aaaa...."),
        ("aaabcd", "aaa..."),
        ("abcdef", None),
    ],
)
def test_rare_answers_are_grouped(answers, shown):
    trials = pl.DataFrame({"listener": list("12345678")[: len(answers)], "said": list(answers)})
    grouped = with_rare_grouped(pl.concat([trials] * 3), "said", "listener").head(len(answers))
    assert shown == (
        "".join(grouped["said"]).replace("(other)", ".") if "said" in grouped else None
    )


def test_another_lab_gets_the_same_figures_and_nothing_personal(study, tmp_path):
    folder = unpacked(study, tmp_path)
    assert sorted(contents(folder)) == ["description.json", "study.toml", "trials.csv"]
    cli("run", folder)
    personal = [*SAID, b"lefty", b"person-", b"panel-", b"Headset", b"T01_", str(study).encode()]
    assert holding(folder, *personal, b"bbbbbbbb", b"127.0.0.1") == []
    ours, theirs = contents(study / "results"), contents(folder / "results")
    tables = {name for name in ours if name.startswith(("tables/", "summary")) and ".csv" in name}
    different = {name for name in tables if ours[name] != theirs.get(name)}
    assert len(tables) > 15
    for name in different:  # they name a recording or the imported listener, or need the details
        assert any(text in ours[name] for text in (b"_1.wav", b"panel-", b"lefty", b"_hand"))
    assert "summary.csv" not in different
    assert "belongs to an export" in cli("check", folder, status=1)


def test_audio_and_details_are_added_only_if_asked(study, tmp_path):
    folder = unpacked(study, tmp_path, "--audio", "--details")
    assert len(list(folder.glob("recordings/*.wav"))) == len(list(folder.glob("stimuli/*"))) == 12
    result = logatome.run(folder / "study.toml")
    assert holding(folder, *SAID) == []
    assert set(result.trials["listener_hand"]) == {"lefty", "righty", None}
    assert "which every reader can play" in result.report.read_text()


def test_a_report_can_be_without_voices(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    file = tmp_path / "study.toml"
    file.write_text(file.read_text().replace("[analysis]", "[analysis]\nsounds = false"))
    assert '"sounds">[]<' in logatome.run(tmp_path).report.read_text()


def test_an_export_replaces_nothing_and_stays_outside(study, tmp_path):
    assert "inside the study's folder" in cli("export", study, study / "it.zip", status=1)
    (tmp_path / "mine.zip").write_text("mine")
    assert "no export" in cli("export", study, tmp_path / "mine.zip", status=1)
