import errno
import threading
from pathlib import Path, PureWindowsPath

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logatome.errors import LogatomeError
from logatome.storage.atomic import replacing, safe_name, safe_path
from logatome.storage.cache import Cache
from logatome.storage.digests import digest
from logatome.storage.publishing import published_stamp, publishing
from logatome.tables.read import read_table
from logatome.tables.write import write_csv

awkward = st.text("./\\:%2E *aN\n", max_size=6) | st.sampled_from(["..", "nul", "COM1.wav", ""])


@given(awkward, awkward)
def test_safe_names_stay_inside_and_apart(one, other):
    assert (safe_name(one) == safe_name(other)) == (one == other)
    assert PureWindowsPath(safe_name(one)).parts == (safe_name(one),)
    assert not safe_name(one).endswith((".", " "))
    assert safe_path(Path("/in"), f"{one}/{other}").resolve().is_relative_to(Path("/in").resolve())


def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "a").write_text("old")

    def write():
        with replacing(tmp_path / "a") as scratch:
            scratch.write_text("ne")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_formulas_are_written_as_text_and_read_back_unchanged(tmp_path):
    words = ["=1+1", "@U", "-x", "-3", "*", "@"]
    write_csv(pl.DataFrame({"word": words, "=h": words}), tmp_path / "t.csv")
    written = pl.read_csv(tmp_path / "t.csv", infer_schema=False)
    assert written["'=h"].to_list() == ["'=1+1", "'@U", "'-x", "-3", "*", "@"]
    assert read_table(tmp_path / "t.csv").cells["word"].to_list() == words


def publish(folder, *names):
    with publishing(folder, "run") as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text("ours")


def test_publishing_replaces_only_what_it_wrote(tmp_path):
    publish(tmp_path, "figures/old.svg", "gone/x.csv", "a.csv")
    (tmp_path / "figures/mine.svg").write_text("mine")
    publish(tmp_path, "figures/new.svg", "a.csv")
    assert {p.name for p in (tmp_path / "figures").iterdir()} == {"mine.svg", "new.svg"}
    assert not (tmp_path / "gone").exists()
    with pytest.raises(LogatomeError, match=r"figures/mine\.svg"):
        publish(tmp_path, "figures/mine.svg")
    assert (tmp_path / "figures/mine.svg").read_text() == "mine"
    assert published_stamp(tmp_path, "run")
    (tmp_path / "a.csv").write_text("edited")
    assert published_stamp(tmp_path, "run") is None


def test_a_damaged_cache_entry_is_absent(tmp_path):
    cache = Cache(tmp_path)
    cache.keep_arrays("k", {"a": np.arange(1000)})
    assert cache.arrays("k")["a"].sum() == 499500
    [entry] = tmp_path.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:500], whole[:500] + b"x" + whole[501:]):
        entry.write_bytes(damaged)
        assert cache.arrays("k") is None


def test_digests_keep_the_definition_that_stored_studies_rely_on():
    from xxhash import xxh3_128_hexdigest

    framed = b"\2\0\0\0\0\0\0\0\1\0" + b"\4\0\0\0\0\0\0\0008000"
    assert digest(np.array([1], "<i2").data, 8000) == xxh3_128_hexdigest(framed)


def test_two_commands_at_once_take_turns(tmp_path):
    second = threading.Thread(target=publish, args=(tmp_path, "a.csv", "b.csv"))
    with publishing(tmp_path, "run") as staging:
        (staging / "a.csv").write_text("first")
        second.start()
        second.join(0.5)
        assert (staging / "a.csv").read_text() == "first"
    second.join()
    assert {p.name: p.read_text() for p in tmp_path.glob("*.csv")} == dict.fromkeys(
        ["a.csv", "b.csv"], "ours"
    )


def test_a_full_disk_is_named_by_the_place_that_the_user_knows(tmp_path):
    def write():
        with publishing(tmp_path, "run") as staging, replacing(staging / "a.csv"):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space") as caught:
        write()
    assert caught.value.filename == str(tmp_path)
