"""Answering, edits, withdrawals, kills, backups and restores, in a seeded random order.

After every step, each acknowledged answer of those who have not withdrawn is among the study's
trials, and no byte of those who have is anywhere in its folder.
"""

import multiprocessing
import random
import re
import shutil
import struct
import threading
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

import httpx
import polars as pl
import pytest
from support import recording
from support.listening import ScriptedListener
from support.small_study import GLIDES, HMM, cli

from logatome.commands.record import recording as booth
from logatome.commands.serve import serve, serving
from logatome.study.study import open_study
from logatome.study.trials import given_answers, study_trials
from logatome.trials import decoded

STUDY = """talkers = 3
[conditions]
quiet = [{ type = "level", gain_db = -6 }]
[listening]
design = "shared"
listeners = 3
sessions = 1
repeat_sessions = [1, 1, 1, 1, 1, 1, 1, 1]
practice = 0
questions = [{ name = "town", text = "Town?" }]
"""
STEPS = {"answer": 4, "edit": 6, "listener_withdraws": 2, "talker_withdraws": 1, "kill": 2}
STEPS |= {"back_up": 2, "restore": 2}


@dataclass
class Facts:
    """What people were told. An answer is known by its response time, which no other has."""

    answers: dict = field(default_factory=dict)
    """The listener's token and the response."""
    unsure: set = field(default_factory=set)
    """Answers that a kill cut off, and that may or may not have been stored."""
    traces: dict = field(default_factory=dict)
    """For the token of each listener and talker who takes part, bytes that only they gave."""
    erased: list = field(default_factory=list)


class History:
    def __init__(self, place, seed):
        self.rng, self.numbers, self.facts = random.Random(seed), count(1), Facts()
        self.place, self.folder, self.talkers = place, place / "study", []
        self.folder.mkdir()
        recording.write_study(self.folder, STUDY, questions='[{ name = "home", text = "Home?" }]')
        self.rewrite(re.escape(HMM), "")
        with booth(self.folder, port=0) as served:
            for name, link in served.links().items():
                recording.Talker(link, name).begin(home=f"home of {name}").finish()
                takes = (self.folder / "recordings" / name).glob("*.wav")
                self.talkers.append(token := link.rpartition("/")[2])
                voice = [path.read_bytes()[6000:6064] for path in takes]
                self.facts.traces[token] = [f"home of {name}".encode(), *voice]
        self.answer()
        self.back_up()

    def rewrite(self, pattern, text):
        file = self.folder / "study.toml"
        file.write_text(re.sub(pattern, text, file.read_text()))

    def undo_what_stops_a_server(self):
        self.rewrite("gain_db = -\\d+", "gain_db = -6")
        with suppress(FileNotFoundError):
            (self.folder / "moved").rename(self.folder / "recordings")

    def press(self, link, times):
        listener, token = ScriptedListener(link), link.rpartition("/")[2]
        traces = self.facts.traces.setdefault(token, [])
        if listener.state["stage"] != "trials":
            traces.append((town := f"town {next(self.numbers)} of a listener").encode())
            listener.enter(town=town)
        for _ in range(times):
            if listener.state["stage"] == "trials" and not listener.state.get("play"):
                listener.start()
            if listener.state["stage"] != "trials":
                return
            rt_ms, button = next(self.numbers) + 0.123456789, self.rng.randrange(len(GLIDES))
            traces += [struct.pack(">d", rt_ms), f",{rt_ms}".encode()[:-4]]
            self.facts.unsure.add(rt_ms)
            listener.act("answer", **listener.reply(button, rt_ms=rt_ms))
            self.facts.unsure.remove(rt_ms)
            self.facts.answers[rt_ms] = token, list(GLIDES)[button]
            yield

    def answer(self, meanwhile=lambda: None):
        self.undo_what_stops_a_server()
        with serving(self.folder, port=0) as test:
            list(self.press(self.rng.choice(list(test.links().values())), self.rng.randint(2, 6)))
            meanwhile()

    def edit(self):
        match self.rng.randrange(3):
            case 0:
                self.rewrite("listeners = \\d+", f"listeners = {self.rng.randint(2, 6)}")
            case 1:
                self.rewrite("gain_db = -\\d+", "gain_db = -20")
            case 2 if not (self.folder / "moved").exists():
                (self.folder / "recordings").rename(self.folder / "moved")

    def forget(self, token):
        self.facts.erased += self.facts.traces.pop(token)
        self.facts.answers = {rt: a for rt, a in self.facts.answers.items() if a[0] != token}

    def listener_withdraws(self):
        self.answer()
        self.run()  # so that the results hold their answers too
        token = self.rng.choice(sorted(self.facts.answers.items()))[1][0]
        with serving(self.folder, port=0) as test:
            ScriptedListener(f"{test.address}/listen/{token}").act("withdraw")
        self.forget(token)

    def talker_withdraws(self):
        self.undo_what_stops_a_server()
        token = next(token for token in self.talkers if token in self.facts.traces)
        with booth(self.folder, port=0) as served:
            recording.Talker(f"{served.address}/record/{token}").act("withdraw")
        self.forget(token)

    def kill(self):
        self.undo_what_stops_a_server()
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload(["logatome.commands.serve"])
        said, say = processes.Pipe(duplex=False)
        options = {"port": 0, "jobs": 1, "say": say.send}
        server = processes.Process(target=serve, args=[self.folder], kwargs=options)
        server.start()
        say.close()
        try:
            while not (links := re.findall(r"http\S+/listen/\w+", said.recv())):
                pass
            with suppress(httpx.TransportError):
                for number, _ in enumerate(self.press(self.rng.choice(links), 30)):
                    if number == 1:
                        threading.Timer(self.rng.random() / 50, server.kill).start()
        finally:
            server.kill()
            server.join()

    def back_up(self):
        self.answer(meanwhile=lambda: cli("backup", self.folder, self.place / "backup.zip"))
        self.backed_up = deepcopy(self.facts)

    def restore(self):
        shutil.rmtree(self.folder)
        shutil.unpack_archive(self.place / "backup.zip", self.folder)
        self.facts = deepcopy(self.backed_up)

    def run(self):
        if not self.facts.answers:
            self.answer()
        cli("run", self.folder)
        self.compare(pl.read_csv(self.folder / "results" / "trials.csv"))

    def compare(self, trials):
        told = {round(rt_ms): response for rt_ms, (_, response) in self.facts.answers.items()}
        unsure = set(map(round, self.facts.unsure))
        kept = [(round(rt_ms), response) for rt_ms, response in trials["rt_ms", "response"].rows()]
        assert sorted(answer for answer in kept if answer[0] not in unsure) == sorted(told.items())

    def check(self):
        for path in self.folder.rglob("*"):
            content = path.read_bytes() if path.is_file() else b""
            assert not [trace for trace in self.facts.erased if trace in content], path
        with open_study(self.folder) as study:
            if (sources := given_answers(study)[0]) or self.facts.answers:
                self.compare(decoded(study_trials(study, sources)))


@pytest.mark.parametrize("seed", [2])
def test_no_answer_is_lost_and_nothing_of_those_who_withdrew_is_kept(tmp_path, seed):
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system has no SIGKILL")
    history = History(tmp_path, seed)
    steps = [step for step, times in STEPS.items() for _ in range(times)]
    history.rng.shuffle(steps)
    for step in [*steps, "run"]:
        print(step)  # shown if the test fails
        getattr(history, step)()
        history.check()
