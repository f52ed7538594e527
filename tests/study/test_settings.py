import pytest
from support.small_study import CORPUS, HMM, cli

from logatome.study.settings import read_study_file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HMM + "stats = 3",
            'line 7: machines.hmm.stats: there is no such key. Did you mean "states"?',
        ),
        ('[machines.a]\ntype = "HMM"', 'line 4: machines.a: "HMM" is not one of'),
        ("[machines.a]\nstates = 3", "line 4: machines.a: `type` is missing"),
        (HMM + "mixtures = 0", "line 7: machines.hmm.mixtures: 0 should be greater than or equal"),
        ('[machines.humans]\ntype = "hmm"', "stands for all people"),
        ('[split]\nby = "sex"\nfolds = 2', "line 4: split: give only one"),
        ('[responses]\nfile = "a.csv"', "[[double brackets]]"),
        ('[[responses]]\nfile = "a"\n[[responses]]\nfile = 3', "line 7: responses.2.file"),
        ('words = "C:\\Users\\w.csv"', "write / in place of"),
        ("words = “w.csv”", "straight quotes"),
        ("words = w.csv", 'between "quotes"'),
        ('manifest = "m.csv"', "not both"),
        ('[analysis]\nbaseline = "claen"', 'is none of the conditions. Did you mean "clean"?'),
    ],
)
def test_a_wrong_study_gets_its_place_and_cause(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(CORPUS + text + "\n", encoding="utf-8")
    assert message in cli("run", tmp_path, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_notepad_saves_it(tmp_path, encoding):
    text = f"title = \"Wörter für Hörer, größer\"\n{CORPUS}words = 'tables\\words.csv'\n"
    (tmp_path / "study.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    study = read_study_file(tmp_path / "study.toml")
    assert study.title == "Wörter für Hörer, größer"
    assert study.corpus.words == tmp_path.resolve() / "tables" / "words.csv"


@pytest.mark.parametrize("number", ["9" * 5000, "9" * 400, "0x" + "f" * 5000], ids=len)
def test_a_huge_number_is_refused_at_its_line(tmp_path, number):
    (tmp_path / "study.toml").write_text(f'title = "a"\nseed = {number}\n{CORPUS}')
    assert "line 2: this number is too large" in cli("run", tmp_path, status=1)


@pytest.mark.parametrize("text", ["x" * 900_000, "x " * 450_000], ids=["word", "words"])
@pytest.mark.parametrize("line", ['"{}" = 1', '[machines.a]\ntype = "{}"'], ids=["key", "value"])
def test_an_error_never_prints_an_endless_line(tmp_path, line, text):
    (tmp_path / "study.toml").write_text(CORPUS + line.format(text))
    message = cli("run", tmp_path, status=1)
    assert "study.toml" in message
    assert len(message) < 11_000
