"""Those who came through the open link of commit 45efa98 (`listening` version 2) are known again.

`open-link.zip` is the study folder as that commit left it, and is never to be made again by a later
one. Of its scripted participants, one has finished L03, one was screened out, one has withdrawn,
one from Prolific has given two answers as L02-2, and one has only opened the page of L01.
"""

import time
import zipfile
from pathlib import Path

from support.listening import join, look

import logatome
from logatome.commands.serve import serving

PROLIFIC_ID = "5f3a" * 6
A_DAY_LATER = 1_799_170_000


def test_everyone_is_where_they_were_and_a_list_that_was_only_opened_is_free(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).with_name("open-link.zip")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.setattr(time, "time", lambda: A_DAY_LATER)
    with serving(tmp_path, port=0) as test:
        assert join(test, "a", participant="finished").state["stage"] == "done"
        assert join(test, "b", participant="screened").state["stage"] == "screened"
        assert look(test, "z", participant="withdrawn")["stage"] == "withdrawn"
        assert look(test, "z", PROLIFIC_PID=PROLIFIC_ID)["stage"] == "other_browser"
        assert join(test, "d", PROLIFIC_PID=PROLIFIC_ID).answer(2)["stage"] == "done"
        join(test, "f", participant="new").enter(age="30").answer()
    answers = logatome.run(tmp_path).trials.group_by("listener").len()
    assert sorted(answers.rows()) == [("L01-2", 4), ("L02-2", 4), ("L03", 4)]
