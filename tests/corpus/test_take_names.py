from hypothesis import given
from hypothesis import strategies as st

from logatome.corpus.take_names import take_folder, take_prefix, take_stem


def test_takes_are_named_as_the_first_release_named_them():
    talker = "Anna/Maria Schneider"
    assert take_folder(talker) == "Anna%2FMaria Schne"
    assert take_stem(talker, "up", "", 2) == "Anna%2FMaria Schne_up_2"


@given(st.text(min_size=1), st.text(min_size=1), st.text())
def test_a_take_is_known_by_its_talkers_prefix(talker, word, style):
    assert take_stem(talker, word, style, 1).startswith(take_prefix(talker))
