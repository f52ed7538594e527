from dataclasses import replace

import polars as pl
import pytest
from support import tool_files

from logatome.corpus.model import Corpus, Recording
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.importers.link import read_responses, read_sections
from logatome.importers.settings import Responses

WORDS = [
    Word("pa", "pah", set="a"),
    Word("ʃa", "shah", set="a"),
    Word("pi", "pee", set="i"),
    Word("ʃi", "she", set="i"),
    Word("story", "story", training_only=True),
]
CLEAN = {"clean": (None,)}
LADDER = {"clean": (None,), "noise/car": (-6.0, 0.0)}


def corpus_of(words, recordings):
    talkers = {recording.talker: {"sex": "f"} for recording in recordings}
    return Corpus({word.id: word for word in words}, talkers, tuple(recordings), 16_000)


CORPUS = corpus_of(
    WORDS, [Recording(f"{w.id}_{t}.flac", "", w.id, t) for w in WORDS for t in ("t1", "t2")]
)


@pytest.fixture
def read(tmp_path):
    def read_written(text, name="r.csv", levels=CLEAN, **settings):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_sections([Responses(file=tmp_path / name, **settings)], CORPUS, levels)[0]

    return read_written


def accuracy_of(rows):
    return rows.filter(pl.col("word") == pl.col("response"))["count"].sum(), rows["count"].sum()


def test_hillenbrands_listeners(data):
    folder = data / "hillenbrand"
    words = [Word(*row) for row in pl.read_csv(folder / "words.csv").select("word", "label").rows()]
    recordings = [Recording(p.name, "", p.stem[3:], p.stem[:3]) for p in folder.glob("audio/*.wav")]
    settings = Responses(file=folder / "responses.csv")
    imported = read_responses(settings, corpus_of(words, recordings), CLEAN)
    assert (accuracy_of(imported.rows), imported.notes) == ((31_571, 33_359), ())


def test_htks_own_output_gives_htks_score(data):
    words = [Word(str(digit), str(digit)) for digit in range(10)]
    recordings = [
        Recording(p.name, "", *p.stem.split("_")[:2]) for p in data.glob("fsdd/audio/*.wav")
    ]
    settings = Responses(file=data / "htk" / "fsdd-half-b.mlf", machine="htk")
    imported = read_responses(settings, corpus_of(words, sorted(recordings, key=str)), CLEAN)
    assert accuracy_of(imported.rows) == (1290, 1500)
    assert set(imported.rows.select("kind", "listener").rows()) == {("machine", "htk")}
    assert "1,500 of 3,000 recordings (clean): 0_george_0.wav" in imported.notes[0]


def test_answers_to_recordings_that_the_study_sets_aside_are_counted(tmp_path):
    (tmp_path / "r.csv").write_text("file,response\npa_t1.flac,pa\npa_t3.flac,pa\npa_t3.flac,*")
    corpus = replace(CORPUS, unchosen=("pa_t3.flac",))
    imported = read_responses(Responses(file=tmp_path / "r.csv"), corpus, CLEAN)
    assert imported.rows["file"].to_list() == ["pa_t1.flac"]
    assert "2 were of recordings that `only`" in imported.notes[0]


def test_a_response_is_an_id_or_a_label(read):
    imported = read(
        "file,response,sex,room\npa_t1,pa,m,1\npa_t1,Shah,m,1\nʃi_t2,*,m,2\n"
        "pa_t1,NA,m,1\nstory_t1,x,m,1\n"
    )
    assert imported.rows.select("file", "word", "response", "room").rows() == [
        ("pa_t1.flac", "pa", "pa", "1"),
        ("pa_t1.flac", "pa", "ʃa", "1"),
        ("ʃi_t2.flac", "ʃi", "*", "2"),
    ]
    assert "sex" not in imported.rows.columns
    assert "2 of 5 rows were left out" in imported.notes[0]


@pytest.mark.parametrize(("other", "responses"), [("ma", ["ma"]), ("MA", ["ma", "na"])])
def test_rs_missing_answer_is_the_syllable_na_only_among_capitals(tmp_path, other, responses):
    words = [Word("ma", "ma"), Word("na", "na")]
    corpus = corpus_of(words, [Recording(f"{w.id}.wav", "", w.id, "t1") for w in words])
    (tmp_path / "r.csv").write_text(f"file,response\nma.wav,{other}\nna.wav,NA\n")
    imported = read_responses(Responses(file=tmp_path / "r.csv"), corpus, CLEAN)
    assert imported.rows["response"].to_list() == responses


def test_talker_and_word_can_stand_for_the_file(read):
    assert read("talker,word,response\nT2,pee,she\n").rows["file"].to_list() == ["pi_t2.flac"]


@pytest.mark.parametrize("name", tool_files.FILES)
def test_other_tools_files_in_a_study(read, name):
    content, settings = tool_files.FILES[name]
    assert read(content, name, **settings).rows.select("listener", "file", "response").rows() == [
        ("ann", "pa_t1.flac", "pa"),
        ("ann", "ʃa_t1.flac", "pa"),
        ("ann", "ʃa_t2.flac", "ʃa"),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("out.mlf", tool_files.mlf()),
        ("text", 'pa_t1 PAH\nʃa_t1 <sil> "pah,\npa_t2\nʃa_t2\tShah.\n'),
        (
            "out.csv",
            "file,transcript\npa_t1.wav,Pah!\nʃa_t1.wav,pa\npa_t2.wav,\nʃa_t2.wav,a shah\n",
        ),
    ],
)
def test_a_machines_transcripts(read, name, text):
    imported = read(text, name, machine="mine")
    assert imported.rows["response"].to_list() == ["pa", "pa", "*", "ʃa"]
    assert "4 of 8 recordings (clean): pi_t1.flac" in imported.notes[0]
    assert "1 transcript(s)" in imported.notes[1]


def test_the_best_word_of_an_aligned_n_best_list(read):
    text = '#!MLF!#\n"pa_t1.rec"\n0 1 p -1.5 shah\n1 2 pa -2.5\n///\n0 2 pah -9.0\n.\n'
    assert read(text, "a.mlf", machine="htk").rows["response"].to_list() == ["ʃa"]


def test_files_named_as_render_writes_them(read):
    paths = [
        "C:\\out\\stimuli\\noise%2Fcar\\-6\\pa_t1.wav",
        "noise%2Fcar/0/pa_t1",
        "clean/pa_t1.wav",
    ]
    rows = read("".join(f"{p} pa\n" for p in paths), "text", LADDER, machine="kaldi").rows
    assert rows.select("condition", "level").rows() == [
        ("noise/car", -6),
        ("noise/car", 0),
        ("clean", None),
    ]


def test_levels_from_the_section_a_column_or_the_name(read):
    told = {"levels": LADDER, "condition": "noise/car"}
    for imported in (
        read("file,response\npa_t1,pa\n", level=-6, **told),
        read("file,response,SNR\npa_t1,pa,-6\n", columns={"level": "snr"}, **told),
        read("file,response\npa_t1@-6.wav,pa\n", pattern="{file}@{level}", **told),
    ):
        assert imported.rows["level"].to_list() == [-6]
        assert not any("does not have" in note for note in imported.notes)
    assert "does not have: 3" in read("file,response\npa_t1,pa\n", level=3, **told).notes[0]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("file,response\npa_t1,pa\npa_t2,shaa\n", {}, 'line 3.*"shaa".*Did you mean "shah"'),
        ("file,response\npa_t1,pi\n", {}, "line 2.*not in the closed set"),
        ("file,response\npa_t1,?\n", {}, "name it with `reject`"),
        ("file,response\npa_t1,pa\npa_t3,pa\n", {}, 'line 3: "pa_t3" is not one of the recordings'),
        ("file,response\npa_t1,pa\n,pa\n", {}, "line 3.*not one of the recordings"),
        ("file,word,response\npa_t1,ʃa,pa\n", {}, 'line 2.*this recording is of "pa"'),
        ("word,response\npa,pa\n", {}, 'no column "file"'),
        ("file,response\npa_t1,pa\n", {"condition": "claen"}, 'Did you mean "clean"'),
        ("file,response\npa_t1,pa\n", {"levels": LADDER}, "in which condition"),
        ("file,response\npa_t1,pa\n", {"levels": LADDER, "condition": "noise/car"}, "a ladder"),
        ("file,response\npa_t1,pa\n", {"level": -6}, "no ladder"),
        ("file,response,level\npa_t1,pa,0\npa_t1,pa,6\n", {}, "no ladder"),
        ("file,response\nclean/pa_t1,pa\n", {"levels": LADDER, "condition": "noise/car"}, "agree"),
        ("file,response\nstimuli/noise/-6/pa_t1,pa\n", {"machine": "m"}, "noise/-6"),
        ("file,response\npa_t1,pa\npa_t1,pa\n", {"machine": "m"}, "more than once"),
        (tool_files.mlf(), {}, "machine = "),
        (tool_files.mlf()[:-2], {"machine": "m"}, "cut short"),
    ],
)
def test_nothing_is_dropped_or_guessed_in_silence(read, text, settings, message):
    with pytest.raises(LogatomeError, match=message):
        read(text, **settings)


def test_an_attribute_is_dropped_only_if_it_repeats_the_corpus(read):
    table = "listener,file,response,Sex\np1,pa_t1,pa,F\np1,pa_t2,pa,{}\np2,pa_t1,pa,{}\n"
    assert not [c for c in read(table.format("f", "f")).rows.columns if "Sex" in c]
    personal = read(table.format("F", "m"))
    assert personal.rows["listener_Sex"].to_list() == ["F", "F", "m"]
    assert "listener_Sex" in personal.notes[0]
    assert read(table.format("m", "m")).rows["Sex_text"].to_list() == ["F", "m", "m"]


def test_a_copy_of_a_listeners_file_does_not_count_twice(tmp_path):
    def read_twins(text):
        for name in ("p1.csv", "p1 (1).csv"):
            (tmp_path / name).write_text(text)
        return read_responses(Responses(file=tmp_path), CORPUS, CLEAN)

    assert read_twins("file,response\npa_t1,pa").rows["listener"].n_unique() == 2
    with pytest.raises(LogatomeError, match="count twice"):
        read_twins("listener,file,response\np1,pa_t1,pa")
    with pytest.raises(LogatomeError, match="count twice"):
        read_twins("file,response,rt_ms\npa_t1,pa,512\npa_t2,pa,608\npi_t1,pi,455")


NAMED = "listener,block,file,response\np1,a,pa_t1,pa\np1,b,pa_t2,pa\n"
NAMELESS = "file,response\npa_t1,pa\npa_t2,ʃa\n"
TIMED = "file,response,rt_ms\npa_t1,pa,512\npa_t2,pa,608\npi_t1,pi,455\n"
NOISY = {"condition": "noise/car", "level": 0}


def timed(**offsets_ms):
    rows = (f"{who},pa_t1,pa,{ms + n}\n" for who, ms in offsets_ms.items() for n in range(3))
    return "listener,file,response,rt_ms\n" + "".join(rows)


@pytest.fixture
def trials_in(tmp_path):
    def count(files, sections):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        settings = [
            Responses(file=tmp_path / name, **{"condition": "clean"} | keys)
            for name, keys in sections
        ]
        return sum(each.rows["count"].sum() for each in read_sections(settings, CORPUS, LADDER))

    return count


@pytest.mark.parametrize(
    ("files", "sections"),
    [
        ({"a.csv": NAMED, "b.csv": NAMED}, [("a.csv", {}), ("b.csv", {})]),
        ({"a.csv": NAMELESS, "b.csv": NAMELESS}, [("a.csv", {}), ("b.csv", {})]),
        ({"a.csv": NAMED, "b.tsv": NAMED.replace(",", "\t")}, [("a.csv", {}), ("b.tsv", {})]),
        ({"a.csv": TIMED, "b.csv": TIMED}, [("a.csv", {}), ("b.csv", NOISY)]),
        ({"x/p1.csv": TIMED, "y/p1 (1).csv": TIMED}, [("x", {}), ("y", {})]),
        ({"x/p1.csv": NAMELESS, "x/p2.csv": TIMED}, [("x", {}), ("x/p1.csv", {})]),
        ({"a.csv": NAMED}, [("a.csv", {}), ("a.csv", {"only": {"block": "b"}})]),
        ({"a.csv": NAMED}, [("a.csv", {}), ("a.csv", NOISY)]),
        ({"a.csv": timed(p1=500), "b.csv": timed(p2=700, p1=500)}, [("a.csv", {}), ("b.csv", {})]),
        ({"x/monday.csv": timed(p1=500), "x/friday.csv": timed(p1=500, p2=700)}, [("x", {})]),
    ],
)
def test_answers_that_are_read_twice_are_refused(trials_in, files, sections):
    with pytest.raises(LogatomeError, match="count twice"):
        trials_in(files, sections)


@pytest.mark.parametrize(
    ("files", "sections", "count"),
    [
        ({"a.csv": NAMED}, [("a.csv", {"only": {"block": block}}) for block in "ab"], 2),
        ({"a.csv": NAMED, "b.csv": NAMED}, [("a.csv", {}), ("b.csv", NOISY)], 4),
        ({"a.csv": NAMED, "b.csv": NAMED.replace("p1", "p2")}, [("a.csv", {}), ("b.csv", {})], 4),
        ({"a.csv": timed(p1=500), "b.csv": timed(p1=700)}, [("a.csv", {}), ("b.csv", {})], 6),
        ({"a.csv": NAMELESS}, [("a.csv", {"machine": name}) for name in ("htk", "kaldi")], 4),
        (
            {"a.csv": "file,ann,bob\npa_t1,pa,pa\npa_t2,pa,ʃa\n"},
            [("a.csv", {"columns": {"response": name}}) for name in ("ann", "bob")],
            4,
        ),
    ],
)
def test_other_answers_in_the_same_file_or_in_a_like_one_count(trials_in, files, sections, count):
    assert trials_in(files, sections) == count


def test_answers_at_any_level_keep_their_levels_and_tracks(read):
    levels = [1.5, -0.25, -2.75, -6]
    text = "file,response,track,snr\n" + "".join(f"pa_t1,pa,A,{level}\n" for level in levels)
    found = read(text, levels=LADDER, condition="noise/car", columns={"level": "snr"})
    assert found.rows.select("track", "level").rows() == [("A", level) for level in levels]
    assert not found.notes


def test_a_table_of_right_and_wrong_joins_a_study(read):
    rows = read("file,correct\npa_t1,1\npi_t1,0\npi_t2,\n").rows
    assert rows["response"].to_list() == ["pa", "(wrong)"]


def test_a_machine_may_answer_once_for_each_draw_of_the_noise(read):
    header = "file,response,draw,kind,stimulus,alternatives,response_target\n"
    lines = [f"pa_t1,pa,{draw},machine,digest{draw},2,pa\n" for draw in (1, 2)]
    assert read(header + "".join(lines), machine="hmm").rows["draw"].to_list() == [1, 2]
    with pytest.raises(LogatomeError, match="more than once"):
        read(header + lines[0] * 2, machine="hmm")


def test_kaldis_ids_name_a_talker_and_a_word(read):
    text = "t1-pa PA\nt2-pa SHAH\n"
    imported = read(text, "text", machine="kaldi", pattern="{talker}-{word}")
    assert imported.rows.select("file", "response").rows() == [
        ("pa_t1.flac", "pa"),
        ("pa_t2.flac", "ʃa"),
    ]
    with pytest.raises(LogatomeError, match="need a `pattern`"):
        read(text, "text", machine="kaldi")


def test_a_study_too_goes_by_the_files_own_verdict(read):
    with pytest.raises(LogatomeError, match=r"line 3.*calls that right"):
        read("file,response,correct\npa_t1,pa,1\npa_t2,Shah,1\n")
