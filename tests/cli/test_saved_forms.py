"""Each form in which people save a table gives, on the command line, the clean file's result."""

import unicodedata

import numpy as np
import polars as pl
import pytest
import soundfile
from support import tool_files
from support.analysed import analysed
from support.forms import FORMS, save
from support.small_study import cli

WORDS = ["ga:", "é", "NA", "01", "1e3", "s", "S"]
TALKERS = ["Müller", "nan", "null"]
COUNTS = np.random.default_rng(1).integers(0, 3, (7, 7)) + 9 * np.eye(7, dtype=int)
PAIRS = [(talker, word) for talker in TALKERS for word in WORDS]
FILES = [f"{talker}/take{WORDS.index(word)}-{TALKERS.index(talker)}é.wav" for talker, word in PAIRS]

TABLES = {
    "counts": [["spoken", *WORDS], *([w, *r] for w, r in zip(WORDS, COUNTS.tolist(), strict=True))],
    "per cent": [
        ["spoken", *WORDS],
        *([w, *(100 * r / r.sum()).round(1).tolist()] for w, r in zip(WORDS, COUNTS, strict=True)),
    ],
    "trials": [
        ["listener", "word", "response", "count", "level"],
        *(
            [TALKERS[j % 3], word, response, int(COUNTS[i, j]), -1.5]
            for i, word in enumerate(WORDS)
            for j, response in enumerate(WORDS)
        ),
    ],
    "features": [
        ["phone", "voicing", "place"],
        *([w, i % 2, ["vélaire", "dental"][i // 4]] for i, w in enumerate(WORDS)),
    ],
    "words": [["word", "label", "target"], *([word, f"{word}h", word] for word in WORDS)],
    "talkers": [["talker", "dialect"], *zip(TALKERS, ["Köln", "Köln", "Zürich"], strict=True)],
    "manifest": [
        ["file", "word", "talker"],
        *([file, word, talker] for file, (talker, word) in zip(FILES, PAIRS, strict=True)),
    ],
    "responses": [
        ["listener", "file", "response", "rt_ms"],
        *([f"0{i % 2}", file, WORDS[(i + i // 15) % 7], 400.5 + i] for i, file in enumerate(FILES)),
    ],
}
TABLES = {name: [list(row) for row in rows] for name, rows in TABLES.items()}

FILE_NAMES = {
    "Windows paths": lambda name: name.replace("/", "\\"),
    "paths on another computer": lambda name: "C:\\Users\\me\\" + name.replace("/", "\\"),
    ".WAV": lambda name: name.replace(".wav", ".WAV"),
    "no folder": lambda name: name.rpartition("/")[2],
    "no extension": lambda name: name.removesuffix(".wav"),
    "decomposed accents": lambda name: unicodedata.normalize("NFD", name),
}


def analysis(folder, table, form):
    folder.mkdir()
    # In a matrix of s and S, or of 1e3, capitals would be other words.
    capitals = form is FORMS["headers in capitals"] and table != "trials"
    path = (save if capitals else form)(TABLES[table], folder / "results")
    features = form(TABLES["features"], folder / "features")
    return analysed(path, "--features", features)


@pytest.fixture(scope="module")
def clean_analyses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    analyses = {t: analysis(folder / t, t, save) for t in ("counts", "per cent", "trials")}
    for table, (group,) in analyses.items():
        assert group["trials"] == (None if table == "per cent" else COUNTS.sum())
        assert list(group["information"]) == ["total", "voicing", "place"]
    assert analyses["trials"][0]["accuracy"] == pytest.approx(COUNTS.trace() / COUNTS.sum())
    return analyses


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("table", ["counts", "per cent", "trials"])
def test_results_and_features(tmp_path, clean_analyses, table, form):
    assert analysis(tmp_path / "a", table, FORMS[form]) == clean_analyses[table]


def test_a_matrix_with_its_header_in_capitals(tmp_path):
    rows = [["spoken", "pa", "ta"], ["pa", 8, 2], ["ta", 1, 9]]
    paths = save(rows, tmp_path / "a"), FORMS["headers in capitals"](rows, tmp_path / "b")
    assert analysed(paths[0]) == analysed(paths[1])


@pytest.mark.parametrize("name", tool_files.FILES)
def test_other_tools_results(tmp_path, name):
    content, settings = tool_files.FILES[name]
    (tmp_path / name).write_bytes(content)
    options = [f"--key={key}={word}" for key, word in settings.get("keys", {}).items()]
    options += ["--buttons", ",".join(settings["buttons"])] if "buttons" in settings else []
    (group,) = analysed(tmp_path / name, "--pattern", tool_files.PATTERN, *options)
    assert (group["trials"], group["correct"], group["rejected"]) == (3, 2, 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Recordings, among the litter of a Mac."""
    folder = tmp_path_factory.mktemp("study")
    for number, file in enumerate(FILES):
        (folder / file).parent.mkdir(exist_ok=True)
        soundfile.write(folder / file, 0.1 * np.sin(np.arange(800) * (0.1 + number / 50)), 8000)
    (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (folder / "nan" / "._take0-1é.wav").write_bytes(b"\0\5\26\7")
    return folder


def trials_of_run(folder, form=save, file_name=str):
    """`trials.csv` of a study in which every table has this form."""
    names = {}
    for table in ("words", "talkers", "manifest", "responses"):
        rows = [[file_name(c) if c in FILES else c for c in row] for row in TABLES[table]]
        names[table] = form(rows, folder / table).name
    corpus = "".join(f'{key} = "{names[key]}"\n' for key in ("manifest", "words", "talkers"))
    study = f'[corpus]\n{corpus}\n[[responses]]\nfile = "{names["responses"]}"\n'
    (folder / "study.toml").write_text(study, encoding="utf-8")
    cli("run", folder)
    trials = pl.read_csv(folder / "results" / "trials.csv", infer_schema=False)
    return trials.rename(str.lower)


@pytest.fixture(scope="module")
def clean_trials(folder):
    trials = trials_of_run(folder)
    assert trials.select("talker", "word").rows() == PAIRS
    assert (trials["word"] == trials["response"]).sum() == 15
    return trials


@pytest.mark.parametrize("form", FORMS)
def test_the_tables_of_a_study(folder, clean_trials, form):
    trials = trials_of_run(folder, FORMS[form])
    if form == "IPA look-alikes":  # an id is spelled as in the table of words
        trials = trials.with_columns(pl.col("word", "response").replace("ɡaː", "ga:"))
    assert trials.rows() == clean_trials.rows()


@pytest.mark.parametrize("form", FILE_NAMES)
def test_the_names_of_files(folder, clean_trials, form):
    assert trials_of_run(folder, file_name=FILE_NAMES[form]).rows() == clean_trials.rows()
