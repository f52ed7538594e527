import gc
import os
import platform
import subprocess
import sys
import threading
import time

import pytest

from logatome import cores


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(cores, "available", lambda: 4)


@pytest.mark.parametrize("jobs", [1, 3])
def test_nested_work_keeps_its_order_and_uses_all_cores_but_no_more(jobs):
    lock, busy, most = threading.Lock(), 0, 0

    def leaf(value):
        nonlocal busy, most
        with lock:
            busy += 1
            most = max(most, busy)
        time.sleep(0.005)
        with lock:
            busy -= 1
        return value

    with cores.limit(jobs):
        rows = cores.parallel_map(lambda i: cores.parallel_map(leaf, range(i, i + 20)), range(2))
    assert rows == [list(range(20)), list(range(1, 21))]
    assert most == jobs


def test_a_failure_stops_the_rest_and_leaves_nothing_running():
    started, ended = [], []

    def work(item):
        started.append(item)
        if item == 0:
            raise KeyError(item)
        time.sleep(0.01)
        ended.append(item)

    with cores.limit(2), pytest.raises(KeyError):
        cores.parallel_map(work, range(1000))
    assert len(ended) == len(started) - 1 < 900


OVERLAPPING_CALLS = """
import threading, numpy, threadpoolctl
from logatome import cores

def blas():
    return {p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"}

threadpoolctl.threadpool_limits(3, user_api="blas")
cores.limit_blas()
assert blas() == {3}
entered, may_leave = threading.Event(), threading.Event()

def second_call():
    with cores.limit(1):
        entered.set()
        may_leave.wait()

second = threading.Thread(target=second_call, daemon=True)
with cores.limit(2):
    second.start()
    entered.wait()
assert blas() == {1}
may_leave.set()
second.join()
assert blas() == {3}
"""


def test_blas_gets_its_threads_back_when_the_last_of_two_overlapping_calls_ends():
    subprocess.run([sys.executable, "-c", OVERLAPPING_CALLS], check=True, timeout=60)


def test_two_calls_at_once_each_keep_their_own_number_of_cores():
    both_inside, three_at_work = threading.Barrier(2), threading.Barrier(3)
    threads = {}

    def call(jobs, work):
        with cores.limit(jobs):
            both_inside.wait(10)
            used = cores.parallel_map(lambda _: (work(10), threading.get_ident())[1], range(3))
            threads[jobs] = len(set(used))
            both_inside.wait(10)

    other = threading.Thread(target=call, args=(1, lambda _: time.sleep(0.01)))
    other.start()
    call(3, three_at_work.wait)
    other.join()
    assert threads == {1: 1, 3: 3}


def test_with_few_items_at_once_the_other_cores_go_to_nested_calls():
    all_four, under_way, most = threading.Barrier(4), set(), []

    def work(item):
        under_way.add(item)
        cores.parallel_map(lambda _: all_four.wait(60), range(4))
        most.append(len(under_way))
        under_way.remove(item)

    with cores.limit(4):
        cores.parallel_map(work, range(3), at_once=1)
    assert most == [1, 1, 1]


PAGE_FAULTS = """
import resource, sys
from logatome import cores

if sys.argv[1] == "keep":
    cores.keep_freed_memory()
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(100):
    b"x" * (1 << 20)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has this setting")
def test_freed_memory_is_reused_even_under_the_setting_that_dask_gives_its_workers():
    def faults(mode):
        command, setting = (
            [sys.executable, "-c", PAGE_FAULTS, mode],
            {"MALLOC_TRIM_THRESHOLD_": "65536"},
        )
        return int(subprocess.check_output(command, env=os.environ | setting))

    assert faults("keep") < faults("trim") / 10


@pytest.mark.parametrize("usual", [0, 700])
def test_the_search_for_garbage_is_held_back_only_during_a_call(usual):
    before = gc.get_threshold()
    gc.set_threshold(usual)
    try:
        with cores.limit(1):
            assert gc.get_threshold()[0] == (usual and cores.OBJECTS_BETWEEN_COLLECTIONS)
        assert gc.get_threshold()[0] == usual
    finally:
        gc.set_threshold(*before)
