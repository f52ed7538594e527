import pytest
from hypothesis import given
from hypothesis import strategies as st

from logatome.corpus.pattern import Pattern
from logatome.errors import LogatomeError


@pytest.mark.parametrize(
    ("pattern", "name", "fields"),
    [
        ("{talker:3}{word}.wav", "men/m01ae.WAV", {"talker": "m01", "word": "ae"}),
        ("{talker}/{word}", "all\\ann\\ba.flac", {"talker": "ann", "word": "ba"}),
        ("{talker}/{talker}-{word}.wav", "a/a-b.wav", {"talker": "a", "word": "b"}),
        ("{talker}/{talker}-{word}.wav", "a/c-b.wav", None),
        ("{_}({word}).{talker}.wav", "x(e\u0301).1.wav", {"word": "é", "talker": "1"}),
        ("{word}_{talker}.wav", "a_b.flac", None),
        ("{word}_{talker}.wav", "ab.wav", None),
        ("{talker}_{word}{?_{take}}.wav", "a_b_2.wav", {"talker": "a", "word": "b", "take": "2"}),
        ("{talker}_{word}{?_{take}}.wav", "a_b.wav", {"talker": "a", "word": "b", "take": ""}),
        ("{word}{?{take:d}}{?-cut}", "aba12-cut.wav", {"word": "aba", "take": "12"}),
        ("{word}{?{take:d}}{?-cut}", "aba.wav", {"word": "aba", "take": ""}),
        ("{word}{take:d}", "aba.wav", None),
    ],
)
def test_fields(pattern, name, fields):
    assert Pattern(pattern).parse(name) == fields


def test_a_name_that_splits_in_two_ways_needs_the_tables():
    text, name = "{word}_{talker}_{take}.wav", "ba_mary_ann_1.wav"
    with pytest.raises(LogatomeError, match="in two ways"):
        Pattern(text).parse(name)
    known = {"word": ["ba"], "talker": ["mary_ann", "bob"]}
    assert Pattern(text, known=known).parse(name)["talker"] == "mary_ann"


def test_known_words_show_whether_an_optional_part_is_there():
    pattern = Pattern("{word}{?{take}}.wav", known={"word": ["aba", "ada"]})
    assert pattern.parse("aba.wav") == {"word": "aba", "take": ""}
    assert pattern.parse("ada2b.wav") == {"word": "ada", "take": "2b"}


@given(st.text("{}?:da1_/.\\(", max_size=12), st.text("a1_/.(", max_size=12))
def test_any_pattern_parses_or_is_refused(pattern, name):
    try:
        fields = Pattern(pattern).parse(name)
    except LogatomeError:
        return
    assert all(value in name for value in (fields or {}).values())
