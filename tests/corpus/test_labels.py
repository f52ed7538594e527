import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.small_study import write_wav

from logatome.corpus.labels import htk_lines, read_htk_labels, read_textgrid
from logatome.corpus.reading import read_corpus
from logatome.corpus.settings import CorpusSettings
from logatome.errors import LogatomeError

INTERVALS = [(0, 0.25, ""), (0.25, 0.5, "ʃa"), (0.5, 0.75, "ba"), (0.75, 1, "ʃa")]
HEAD = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
LONG = (
    HEAD + "xmin = 0\nxmax = 1\ntiers? <exists>\nsize = 2\nitem []:\n"
    '    item [1]:\n        class = "TextTier"\n        name = "bursts"\n        xmin = 0\n'
    "        xmax = 1\n        points: size = 1\n        points [1]:\n            number = 0.3\n"
    '            mark = "b"\n    item [2]:\n        class = "IntervalTier"\n'
    '        name = "words"\n'
    "        xmin = 0\n        xmax = 1\n        intervals: size = 4\n"
) + "".join(
    f'        intervals [{n}]:\n   xmin = {a}\n   xmax = {b}\n   text = "{text}"\n'
    for n, (a, b, text) in enumerate(INTERVALS, 1)
)
SHORT = (HEAD + '0\n1\n<exists>\n1\n"IntervalTier"\n"words"\n0\n1\n4\n') + "".join(
    f'{a}\n{b}\n"{text}"\n' for a, b, text in INTERVALS
)
HTK = "".join(f"{a * 1e7:.0f} {b * 1e7:.0f} {text or 'sil'} -1.5\n" for a, b, text in INTERVALS)


@pytest.mark.parametrize(
    ("kind", "name", "content"),
    [
        ("textgrid", "ann.TextGrid", LONG.encode("utf-16")),
        ("textgrid", "ann.TextGrid", SHORT.encode()),
        ("htk", "ann.lab", HTK.encode()),
    ],
)
def test_words_are_cut_out_and_their_takes_counted(tmp_path, kind, name, content):
    ramp = np.arange(8000) / 32768
    write_wav(tmp_path / "ann.wav", ramp)
    (tmp_path / name).write_bytes(content)
    corpus = read_corpus(CorpusSettings(audio=tmp_path, pattern="{talker}.wav", labels=kind))
    assert [(r.file, r.word, r.attributes["take"]) for r in corpus.recordings] == [
        ("ann@250.wav", "ʃa", "1"),
        ("ann@500.wav", "ba", "1"),
        ("ann@750.wav", "ʃa", "2"),
    ]
    np.testing.assert_array_equal(corpus.load(corpus.recordings[1]), ramp[4000:6000])


@given(
    st.sampled_from([LONG, SHORT, HTK]),
    st.integers(0, 500),
    st.integers(0, 9),
    st.text('"1e-.\n x²', max_size=4),
)
def test_damaged_labels_are_read_or_refused(tmp_path_factory, text, at, lost, added):
    path = tmp_path_factory.getbasetemp() / "labels"
    at %= len(text)
    path.write_text(text[:at] + added + text[at + lost :], encoding="utf-8")
    try:
        intervals = read_htk_labels(path) if text is HTK else read_textgrid(path, None)
    except LogatomeError:
        return
    assert len(intervals) <= len(INTERVALS) + 1


@pytest.mark.parametrize(
    ("written", "label"),
    [
        (r"a\312\203a", "aʃa"),
        (r"f\374nf", "fünf"),
        ('"a ba"', "a ba"),
        ("'a ba'", "a ba"),
        (r"\'em", "'em"),
        (r"""'\"a\'"ba'""", """"a'"ba"""),
        ("who'd", "who'd"),
        ('"aba', '"aba'),
        ("ar\\\\312", "ar\\312"),
        ("ar\\a", "ar\\a"),
    ],
)
def test_htk_labels_lose_their_quotes_and_escapes(tmp_path, written, label):
    (tmp_path / "a.lab").write_text(f"0 100 {written} -1.5\n")
    assert [each.label for each in read_htk_labels(tmp_path / "a.lab")] == [label]


@pytest.mark.parametrize("name", [r"C:\data\201.rec", r"*\301.rec", r"D:\study\2024\a.rec"])
def test_the_digits_of_a_windows_path_are_no_escape(tmp_path, name):
    [(_, _, file), (_, _, word)] = htk_lines(tmp_path, f'"{name}"\na\\312\\203a')
    assert (file, word) == ([name], ["aʃa"])
