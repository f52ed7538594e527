import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logatome.corpus.lookup import Files, Names
from logatome.errors import LogatomeError


def test_names_are_found_in_their_other_spellings():
    names = Names(["ga:", "été", "s", "S", "01"])
    assert names.find("ɡaː") == names.find("GA:") == "ga:"
    assert names.find(unicodedata.normalize("NFD", "Été")) == "été"
    assert [names.find(text) for text in ("s", "S", "1", "ete")] == ["s", "S", None, None]


def test_a_name_that_could_be_two_is_refused():
    with pytest.raises(LogatomeError, match='"sa", "Sa"'):
        Names(["sa", "Sa"]).find("SA")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("m1\\ba.wav", "m1/ba.wav"),
        ("C:\\Users\\me\\audio\\M2\\BA.WAV", "m2/ba.wav"),
        ("./m2/ba", "m2/ba.wav"),
        ("*/m2/ba.rec", "m2/ba.wav"),
        (unicodedata.normalize("NFD", "été"), "m1/été.flac"),
        ("out/m1/été.wav", "m1/été.flac"),
        ("S.WAV", "m1/S.wav"),
        ("s", "m1/s.wav"),
        ("take.2", "m1/take.2.wav"),
        ("take.3", None),
        ("m3/ba.wav", None),
        ("m2/été.flac", None),
        ("", None),
    ],
)
def test_files_are_found_as_people_write_them(text, name):
    names = ["m1/ba.wav", "m2/ba.wav", "m1/été.flac", "m1/s.wav", "m1/S.wav", "m1/take.2.wav"]
    assert Files([*names, "m1/take.wav"]).find(text) == name


def test_a_file_that_could_be_two_is_refused():
    with pytest.raises(LogatomeError, match=r'"m1/ba.wav", "m2/ba.wav"'):
        Files(["m1/ba.wav", "m2/ba.wav"]).find("ba.wav")


def test_folders_may_differ_only_where_they_tell_nothing():
    files = Files(["men/m01ae.wav", "women/w01ae.wav"])
    assert files.find("sounds/m01ae.wav") == "men/m01ae.wav"
    assert files.find("women/m01ae.wav") is None
    assert Files(["m1/ba.wav", "m1/pa.wav"]).find("m2/ba.wav") is None


@given(st.sets(st.from_regex(r"([abAB]{1,2}/){0,2}[abAB]{1,2}\.wav", fullmatch=True), min_size=1))
def test_a_whole_name_never_leads_to_another_recording(names):
    files = Files(names)
    for name in names:
        assert files.find(name.replace("/", "\\").removesuffix(".wav") + ".WAV") == name


def test_a_file_stands_for_its_only_stretch():
    files = Files(["ann/up@50.wav", "bob/all@0.wav", "bob/all@900.wav"])
    assert files.find("ann\\up.WAV") == files.find("up") == "ann/up@50.wav"
    with pytest.raises(LogatomeError, match="could be any of"):
        files.find("bob/all.wav")


def test_a_recording_beside_the_manifests_folder_is_found_by_a_full_path():
    assert Files(["../sounds/a.wav"]).find("C:\\me\\sounds\\a.wav") == "../sounds/a.wav"
