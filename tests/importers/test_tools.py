import json
import shutil
import subprocess

import pytest
from support import tool_files
from support.tool_files import BUTTONS, FILES, PATTERN

from logatome.errors import LogatomeError
from logatome.importers import reading
from logatome.importers.importer import Importer
from logatome.importers.settings import ResultsSettings
from logatome.importers.standalone import OPEN_SET, read_results
from logatome.tables.grids import rows_grid
from logatome.trials import attribute_columns

ANSWERED = [
    ("ann", "t1", "pa", "pa", 1250),
    ("ann", "t1", "ʃa", "pa", 1250),
    ("ann", "t2", "ʃa", "ʃa", 1250),
]
KEYS = {"f": "pa", "j": "ʃa"}


def answered(results):
    return results.trials.select("listener", "talker", "word", "response", "rt_ms").rows()


@pytest.fixture
def read(tmp_path):
    def read_written(name, content, **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_results(tmp_path / name, ResultsSettings(**{"pattern": PATTERN} | settings))

    return read_written


@pytest.mark.parametrize("name", FILES)
def test_each_tool_gives_the_same_trials(read, name):
    content, settings = FILES[name]
    results = read(name, content, **settings)
    assert answered(results) == ANSWERED
    assert results.trials["trial"].to_list() == [1, 2, 4]
    assert attribute_columns(results.trials) == []
    assert "1 had no answer" in results.notes[0]


def test_the_rows_left_out_are_counted_by_cause(read):
    assert read("p.csv", tool_files.psychopy(), keys=KEYS).notes == (
        "p.csv: 4 of 7 rows were left out: 2 were instructions or other routines; "
        "1 was practice; 1 had no answer.",
        'p.csv: read as PsychoPy, with the listener from "participant", the file from "sound", '
        'the response from "answer.keys", the fields of "{word}_{talker}.wav" from the name of '
        'the file. The first trial (line 5) has the word "pa" in "sounds\\pa_t1.wav" and the '
        'response "pa".',
    )


def test_praats_question_mark_is_no_rejection(read):
    assert answered(read("t.txt", tool_files.praat_table(), reject="?")) == ANSWERED


@pytest.mark.skipif(not shutil.which("praat"), reason="Praat is not installed")
def test_what_praat_itself_saves(tmp_path):
    (tmp_path / "ann.txt").write_text(tool_files.praat_results(), encoding="utf-8")
    steps = [
        'results = Read from file: "ann.txt"',
        'Save as text file: "long/ann.ResultsMFC"',
        'Save as short text file: "short/ann.ResultsMFC"',
        'Copy: "bob"',
        "plusObject: results",
        'Save as text file: "both/long.Collection"',
        'Save as short text file: "both/short.Collection"',
        "Collect to Table",
        'Save as tab-separated file: "both/tabs.Table"',
        'Save as comma-separated file: "both/commas.csv"',
        'Save as text file: "both/text.Table"',
    ]
    for folder in ("long", "short", "both"):
        (tmp_path / folder).mkdir()
    (tmp_path / "save.praat").write_text("\n".join(steps), encoding="utf-8")
    subprocess.run(["praat", "--no-pref-files", "--run", tmp_path / "save.praat"], check=True)
    settings = ResultsSettings(pattern=PATTERN)
    for folder in ("long", "short"):
        assert answered(read_results(tmp_path / folder, settings)) == ANSWERED
    both = ANSWERED + [("bob", *row[1:]) for row in ANSWERED]
    assert [answered(read_results(p, settings)) for p in (tmp_path / "both").iterdir()] == [
        both
    ] * 5


def test_psychopy_with_named_columns_and_clicks(read):
    text = (
        "said,mouse.clicked_name,mouse.time,who,expName,\n"
        ",,,ann,x,\npa,['pa'],[0.5],ann,x,\n"
        "ta,\"['ta', 'pa']\",\"[0.5, 0.75]\",ann,x,\nta,[],[],ann,x,\n"
    )
    results = read("p.csv", text, pattern=None, columns={"word": "said", "listener": "who"})
    assert answered(results) == [("ann", None, "pa", "pa", 500), ("ann", None, "ta", "pa", 750)]


def test_practice_is_read_when_asked_for(read):
    told = {"columns": {"response": "answer.keys"}, "only": {"practice.thisN": "0"}}
    results = read("p.csv", tool_files.psychopy(), keys=KEYS, reject="ʃa", **told)
    assert results.trials.select("word", "response").rows() == [("pa", "*")]


def test_jspsych_buttons_shuffled_on_each_trial(read):
    trials = tool_files.jspsych_trials()
    for trial in trials[1:-1:2]:
        trial["choices"] = BUTTONS
    trials[1] |= {"choices": BUTTONS[::-1], "response": 1}
    assert answered(read("j.json", json.dumps(trials))) == ANSWERED


def test_gorilla_with_a_second_question_on_each_trial(read):
    lines = tool_files.gorilla(1).splitlines()
    lines.insert(4, lines[3].replace("choose", "sure").replace(",pa,", ",very,"))
    with pytest.raises(LogatomeError, match="several questions"):
        read("g.csv", "\n".join(lines))
    assert answered(read("g.csv", "\n".join(lines), only={"Screen Name": "choose"})) == ANSWERED


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("jspsych.json", {}, "index of the button"),
        ("gorilla1.csv", {"buttons": BUTTONS}, 'line 4: the response "pa" is not the index'),
        ("psychopy.csv", {}, "no response .* is one of the spoken words"),
        ("psychopy.csv", {"columns": {"response": "answr.keys"}}, 'Did you mean "answer.keys"'),
        ("praat.txt", {"pattern": None}, "with a pattern, as in `pattern="),
        ("praat.txt", {"pattern": "{word}-{talker}"}, 'line 2: "pa_t1".*does not fit'),
    ],
)
def test_what_must_be_told_is_asked_for(read, name, settings, message):
    with pytest.raises(LogatomeError, match=message):
        read(name, FILES[name][0], **settings)


def test_a_folder_has_a_file_for_each_listener(tmp_path):
    for name, text in {
        "1.csv": tool_files.psychopy(),
        "bob.csv": tool_files.psychopy(participant=""),
        "gave-up.csv": "welcome.keys,participant,expName,\nspace,cy,x,\n",
        "empty.csv": "",
        "1.log": "log",
        "._1.csv": "\0\5",
    }.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    results = read_results(tmp_path, ResultsSettings(pattern=PATTERN, keys=KEYS))
    assert results.trials["listener"].to_list() == ["ann"] * 3 + ["bob"] * 3
    notes = " ".join(results.notes)
    assert all(told in notes for told in ("8 of 14 rows", "gave-up.csv", "empty.csv", "1.log"))


def test_the_same_session_in_two_formats_is_not_counted_twice(tmp_path):
    for name in ("jspsych.csv", "jspsych.json"):
        (tmp_path / name).write_bytes(FILES[name][0])
    with pytest.raises(LogatomeError, match="count twice"):
        read_results(tmp_path, ResultsSettings(pattern=PATTERN, buttons=BUTTONS))


def test_another_tool_is_one_class(read, monkeypatch):
    class Blocks(Importer):
        """A log with a syntax of its own, whose sound is in another column for each block."""

        signatures = (("First", "Second"),)
        columns = {"response": ("Key",)}
        bookkeeping = "First|Second"

        def parse(self, file):
            title, *lines = file.text.splitlines()
            rows = enumerate((line.split("|") for line in lines), 2)
            return rows_grid(file.path, rows) if title == "BLOCKS" else None

        def select(self, trials):
            trials.put("file", trials.column("First") + trials.column("Second"))

    monkeypatch.setattr(reading, "IMPORTERS", (Blocks(), *reading.IMPORTERS))
    results = read("ann.txt", "BLOCKS\nFirst|Second|Key\npa_t1.wav||pa\n|ta_t2.wav|pa\n")
    assert answered(results) == [("ann", "t1", "pa", "pa", None), ("ann", "t2", "ta", "pa", None)]


def test_apex_sentences_scored_by_the_experimenter(read):
    trials = "".join(
        f"<trial><procedure><answer>{answer}</answer><correct_answer>yes</correct_answer>"
        f"<stimulus>s{i}</stimulus><correct>{answer == 'yes'}</correct>"
        f"<parameter>{level}</parameter></procedure></trial>"
        for i, (answer, level) in enumerate([("yes", 0), ("no", -2), ("yes", 0)])
    )
    virtual = '<trial type="virtual"><procedure><parameter>-2</parameter></procedure></trial>'
    session = '<parameters><parameter name="level">65</parameter></parameters>'
    text = f'<apex:results xmlns:apex="urn:apex">{session}{trials}{virtual}</apex:results>'
    found = read("s.apr", text, pattern=None).trials
    assert found.select("response", "level").rows() == [("s0", 0), ("(wrong)", -2), ("s2", 0)]
    assert set(found["alternatives"]) == {OPEN_SET}


def test_apex_words_scored_in_a_field_of_the_screen(read):
    trials = "".join(
        f'<trial><screenresult><element id="marks">{marks}</element></screenresult><corrector>'
        f"<answer>{typed}</answer><correctanswer>{word}</correctanswer></corrector></trial>"
        for word, typed, marks in [("cat", "", "111"), ("dog", "dot", "110")]
    )
    text = f'<apex:results xmlns:apex="urn:apex">{trials}</apex:results>'
    told = {"pattern": None, "columns": {"correct": "marks"}, "keys": {"111": "1", "110": "0"}}
    assert read("s.apr", text, **told).trials["response"].to_list() == ["cat", "(wrong)"]


def test_jspsych_sessions_in_one_list(read):
    ann = tool_files.jspsych_trials()
    bob = [trial | {"subject_id": "bob"} for trial in ann]
    found = answered(read("j.json", json.dumps([ann, bob]), buttons=BUTTONS))
    assert found == ANSWERED + [("bob", *row[1:]) for row in ANSWERED]


def test_kaldis_numbers_are_not_taken_for_digits(read):
    with pytest.raises(LogatomeError, match="int2sym"):
        read("9.tra", "2_ann 3 \n3_ann 2\n")
    assert len(read("9.tra", "two_ann two \nsix_ann six\n").trials) == 2
