import logging
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from support.errands import errand, wait_until

from logatome import cores, workers


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(cores, "available", lambda: 4)


def share(folder, items, *, jobs=2, advance=lambda steps: None):
    with cores.limit(jobs):
        return workers.parallel_map(
            partial(errand, os.getpid(), folder), items, advance, known_long=True
        )


def test_the_caller_and_a_worker_share_the_items_and_the_worker_ends_with_the_call(tmp_path):
    steps = []
    done = share(tmp_path, list(range(9)), advance=steps.append)
    assert [item for item, _ in done] == list(range(9))
    assert sum(steps) == 9
    (worker,) = {pid for _, pid in done} - {os.getpid()}
    assert not psutil.pid_exists(worker)


def test_a_worker_is_given_the_cores_that_no_other_item_needs(tmp_path):
    assert len({pid for _, pid in share(tmp_path, ["two threads"] * 2, jobs=4)}) == 2


@pytest.mark.parametrize(("item", "why"), [("die", "status 9"), ("fail there", "KeyError")])
def test_the_caller_does_what_a_worker_could_not_and_says_so(tmp_path, caplog, item, why):
    with caplog.at_level(logging.WARNING):
        assert share(tmp_path, [item] * 4) == [(item, os.getpid())] * 4
    (note,) = caplog.messages
    assert why in note


def test_an_error_is_raised_as_without_workers(tmp_path, caplog):
    with pytest.raises(KeyError, match="fail") as raised:
        share(tmp_path, ["fail", "fail"])
    assert raised.traceback[-1].name == "errand"
    assert not caplog.messages


def test_a_worker_with_other_code_is_not_used(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("logatome.workers.pool.code_digest", lambda: "older")
    assert share(tmp_path, ["meet"] * 2) == [("meet", os.getpid())] * 2
    assert "another version" in caplog.text


@pytest.mark.parametrize(
    ("item_s", "jobs", "starts"), [(0.01, 2, False), (1, 2, True), (1, 1, False)]
)
def test_workers_start_only_for_work_that_proves_long(monkeypatch, item_s, jobs, starts):
    now_s, sent = [0.0], []
    monkeypatch.setattr(workers, "WORTH_A_WORKER_S", 2)
    monkeypatch.setattr(workers, "perf_counter", lambda: now_s[0])
    monkeypatch.setattr(workers.Pool, "do", lambda pool, work, item, hear: sent.append(item))

    def work(item, advance):
        now_s[0] += item_s if item else 1.2  # the first one pays for imports
        time.sleep(0.002)

    with cores.limit(jobs):
        workers.parallel_map(work, range(50), lambda steps: None)
    assert bool(sent) == starts


@pytest.mark.parametrize("alone_below_s", [0, 1e-12, 60])
@pytest.mark.parametrize("count", [7, 1000])
def test_chunks_cover_every_item_once_and_in_order(alone_below_s, count):
    with cores.limit(2):
        chunks = workers.map_chunks(
            list, range(count), size=3, title="", portable=True, alone_below_s=alone_below_s
        )
    assert chunks == [list(range(count)[first : first + 3]) for first in range(0, count, 3)]


UNGUARDED_SCRIPT = """
import os, sys, functools, pathlib
sys.path.append(sys.argv[1])
from support.errands import errand
from logatome import cores, workers

print("started", flush=True)
cores.available = lambda: 2
with cores.limit(2):
    work = functools.partial(errand, os.getpid(), pathlib.Path.cwd())
    workers.parallel_map(work, ["hang"] * 2, lambda steps: None, known_long=True)
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_script_needs_no_guard_and_leaves_no_worker_when_it_is_stopped(tmp_path, stop):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, "script.py", Path(__file__).parent]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as script:
        wait_until(lambda: list(tmp_path.glob("worker-*")))
        (worker,) = psutil.Process(script.pid).children()
        script.send_signal(stop)
        assert script.communicate(timeout=60)[0] == b"started\n"
    wait_until(lambda: has_ended(worker))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
