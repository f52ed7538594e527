import json
import socket
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from support.machines import VOWELS, hear, machine, train

from logatome.errors import LogatomeError

STIMULI = [np.full(length, 100, np.int16) for length in (1, 2, 3, 4, 5, 2)]
BY_LENGTH = """
import pathlib, sys, wave
print("loading the model")
for file in {files}:
    with wave.open(str(file)) as sound:
        assert sound.getframerate() == 8000
        print({name}, ["heed", "It is HOD.", "u", "heed hod", ""][sound.getnframes() - 1])
"""


def scores_of(folder, code, *arguments, **more):
    (folder / "listen.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "listen.py", *arguments]
    settings = machine(folder, type="command", command=command, **more)
    return train(settings, VOWELS).score(hear(settings, VOWELS, STIMULI))


@pytest.mark.parametrize(
    ("arguments", "files", "name"),
    [
        ([], "sys.argv[1:]", "file"),
        (["{list}"], "open(sys.argv[1]).read().splitlines()", "pathlib.Path(file).name"),
        (["--in={folder}"], "pathlib.Path(sys.argv[1][5:]).iterdir()", "file.stem"),
    ],
)
def test_transcripts_become_choices_or_rejections(tmp_path, arguments, files, name):
    code = BY_LENGTH.format(files=files, name=name)
    scores = scores_of(tmp_path, code, *arguments, files_per_call=3)
    assert [list(np.flatnonzero(row == 0)) for row in scores] == [[0], [1], [2], [], [], [1]]
    assert np.isin(scores, [0, -np.inf]).all()


def test_the_cause_of_a_failure_which_the_report_shows_holds_no_secret(tmp_path):
    with pytest.raises(LogatomeError, match=r'listen\.py --token …" ended with status 1'):
        scores_of(tmp_path, "raise SystemExit(1)", "--token", "s3c")


def test_gets_the_labels_and_anonymous_files_and_no_shell(tmp_path):
    code = """
import json, sys, wave
lengths = [wave.open(file).getnframes() for file in sys.argv[3:]]
json.dump([sys.argv[1], open(sys.argv[2]).read(), lengths], open("seen.json", "w"))
print(*sys.argv[3:], sep="\\n")
"""
    scores_of(tmp_path, code, "$HOME; * {other}", "{alternatives}", "{files}")
    text, labels, lengths = json.loads((tmp_path / "seen.json").read_bytes())
    assert (text, labels) == ("$HOME; * {other}", "heed\nhod\nwho'd\n")
    assert lengths != sorted(lengths) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys; sys.exit('no licence')", "status 1. Its last message: no licence"),
        ("import sys; print(*sys.argv[3:], sep='\\n')", "skipped 2 of the 5 files"),
        ("import sys; print(sys.argv[1], 'a'); print(sys.argv[1], 'i')", "two answers"),
        ("import sys; sys.stdout.buffer.write(b'\\xff')", "not UTF-8"),
    ],
)
def test_a_failure_says_what_happened(tmp_path, code, message):
    with pytest.raises(LogatomeError, match=message):
        scores_of(tmp_path, code)


def test_a_command_that_hangs_is_stopped_with_its_children(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        child = f"import socket; socket.create_connection({server.getsockname()}).recv(1)"
        code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
        with pytest.raises(LogatomeError, match="no answer within 3 s"):
            scores_of(tmp_path, code, timeout_s=3)
        server.settimeout(10)
        with server.accept()[0] as connection:
            connection.settimeout(10)
            assert connection.recv(1) == b""  # the other end is gone


def test_an_edited_script_is_a_changed_input(tmp_path):
    settings = machine(tmp_path, type="command", command=[sys.executable, "listen.py"])
    (tmp_path / "listen.py").touch()
    before = settings.outside_inputs()
    (tmp_path / "listen.py").write_text("pass", encoding="utf-8")
    assert settings.outside_inputs() != before


def test_a_shell_line_or_a_missing_program_is_explained(tmp_path):
    with pytest.raises(ValidationError, match="write it as a list"):
        machine(type="command", command="python listen.py")
    with pytest.raises(LogatomeError, match=r'"\./absent" was not found'):
        machine(tmp_path, type="command", command=["./absent"]).outside_inputs()
