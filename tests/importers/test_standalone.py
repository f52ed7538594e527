import polars as pl
import pytest

from logatome.errors import LogatomeError
from logatome.importers.settings import ResultsSettings
from logatome.importers.standalone import read_results
from logatome.tables.write import write_csv
from logatome.trials import complete


@pytest.fixture
def read(tmp_path):
    def read_written(text, **settings):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_results(tmp_path / "t.csv", ResultsSettings(**settings))

    return read_written


def pairs(results):
    return [" ".join(row) for row in results.trials.select("word", "response").rows()]


def test_consonants_in_noise_has_its_published_counts(data):
    settings = ResultsSettings(reject="?", columns={"level": "snr_db"})
    results = read_results(data / "consonants-in-noise" / "trials.csv", settings)
    counts = results.trials.group_by(results.column("snr_db")).agg(
        pl.len(),
        right=(pl.col("word") == pl.col("response")).sum(),
        no=(pl.col("response") == "*").sum(),
    )
    assert dict(zip(counts["level"], counts.drop("level").rows(), strict=True)) == {
        -21: (324, 33, 21),
        -18: (7885, 478, 3838),
        -15: (8046, 1269, 1083),
        -12: (7974, 2365, 143),
        -6: (7974, 4438, 11),
        0: (7974, 5894, 3),
        6: (8010, 6711, 1),
        12: (7974, 7098, 0),
        None: (7992, 7396, 0),
    }
    assert (set(results.trials["alternatives"]), results.notes) == ({16}, ())


def test_our_own_trials_read_back_whole(tmp_path):
    rows = {
        "listener": ["=cmd()", None, "hmm"],
        "kind": ["human", "human", "machine"],
        "file": ["-a.wav", "b,c.wav", "d.wav"],
        "word": ["s", "@U", "g"],
        "response": ["NA", "*", "ɡ"],
        "condition": ["noise", "noise", "clean"],
        "level": [-6.125, 0.0, None],
        "count": [1, 1000, 1],
        "stimulus": ["0012", None, "1e30"],
        "alternatives": [14, 14, 14],
        "fold": [None, None, "01"],
        "session": [1, None, None],
        "rt_ms": [-12.345, None, None],
        "button_row": [2, None, None],
        "interrupted": [True, False, None],
        "subject": ["x", "y", "z"],
        "n": ["1", "2", "3"],
        "dialect": ["+north", None, "nan"],
    }
    trials = complete(pl.DataFrame(rows))
    write_csv(trials, tmp_path / "trials.csv")
    results = read_results(tmp_path / "trials.csv")
    assert results.trials.equals(trials)
    assert results.notes == ()


def test_a_question_mark_is_a_rejection_only_when_told(read):
    text = "word,response\np,p\nt,?\n"
    assert pairs(read(text, reject="?")) == ["p p", "t *"]
    assert pairs(read(text)) == ["p p", "t ?"]
    assert "never spoken" in read(text).notes[0]


def test_case_is_folded_only_where_it_carries_no_meaning(read):
    assert pairs(read("word,response\npa,Pa\nga,ɡa\n")) == ["pa pa", "ga ga"]
    assert pairs(read("word,response\ns,S\nS,S\nt,T\n")) == ["s S", "S S", "t T"]
    results = read("word,response\npa,pa\nPa,pa\n")
    assert pairs(results) == ["pa pa", "Pa pa"]
    assert "kept apart: pa, Pa" in results.notes[0]


def test_rs_missing_answer_is_left_out_unless_it_is_a_word(read):
    results = read("word,response\np,p\nt,NA\nt,\n")
    assert (pairs(results), results.notes[0]) == (
        ["p p"],
        "t.csv: 2 of 3 rows were left out: 2 had no answer.",
    )
    assert pairs(read("word,response\nNA,NA\nnull,NA\n")) == ["NA NA", "null NA"]


def test_rs_missing_answer_is_not_the_syllable_na_unless_responses_come_in_capitals(read):
    assert pairs(read("word,response\nma,na\nna,NA\nma,NA\n")) == ["ma na"]
    assert pairs(read("word,response\nma,MA\nna,NA\n")) == ["ma ma", "na na"]
    assert pairs(read("word,response\nma,MA\nba,NA\n")) == ["ma ma"]


def test_columns_that_only_share_a_name_with_ours_are_attributes(read):
    results = read(
        "word,response,kind,level,session,fold\np,p,VCV,easy,pre,x\nt,p,CVC,hard,post,y\n"
    )
    assert results.trials[results.column("kind")].to_list() == ["VCV", "CVC"]
    assert results.trials[results.column("Level")].to_list() == ["easy", "hard"]
    assert set(results.trials["kind"]) == {"human"}


def test_other_names_for_the_word(read):
    for name in ("stimulus", "Spoken", "target"):
        assert pairs(read(f"{name},response\np,p\nt,p\n")) == ["p p", "t p"]


def test_tallies(read):
    text = "word,response,Freq\np,p,9\np,t,0\nt,p,2\nt,t,7\n"
    assert read(text, columns={"count": "Freq"}).trials["count"].to_list() == [9, 2, 7]
    assert read(text, columns={"count": ""}).trials["count"].sum() == 4
    with pytest.raises(LogatomeError, match='"Freq" may count trials'):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,response\n", "no trials"),
        ("word,response\np,\n", "no answers"),
        ("word,answer\np,p\n", 'no column "response"'),
        ("word,response\np,p\n,t\n", "line 3.*no spoken word"),
        ("word,response,count\np,p,1.5\n", "line 2.*whole number"),
        ("word,response,count\np,p,-1\n", "line 2.*whole number"),
        ("word,response,count\np,p,\n", "line 2.*not a count"),
        ("word,response,count\np,p,0\n", "every count is 0"),
        ("word,response,level\np,p,6\nt,t,6 dB\n", "line 3.*not a number"),
        ("word,response,kind\np,p,human\nt,t,robot\n", "line 3.*not human or machine"),
    ],
)
def test_bad_trials_are_refused(read, text, message):
    with pytest.raises(LogatomeError, match=message):
        read(text)
