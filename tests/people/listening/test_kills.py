import multiprocessing
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.listening import WORDS, ScriptedListener, check_tracks, write_study

from logatome.commands.serve import serve, serving
from logatome.people.listening.tables import TABLES
from logatome.people.store import snapshot

KILLS = 50
LISTENERS = 8


def test_no_acknowledged_answer_is_lost_or_doubled_when_the_server_is_killed(tmp_path):
    """Half of the trials have a fixed stimulus, and half are on two adaptive tracks."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system has no SIGKILL")
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["logatome.commands.serve"])
    write_study(
        tmp_path,
        f'design = "shared"\nlisteners = {LISTENERS}\npractice = 0\nbreak_every = 0\n'
        'procedure = "adaptive"\ntracks = 2\ntrack_trials = 100',
        conditions='clean = []\nfaint = [{ type = "level", gain_db = [0, -5, -10, -15, -20] }]',
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(tmp_path, port=port) as test:
        listeners = {name: ScriptedListener(link).enter() for name, link in test.links().items()}
        for listener in listeners.values():
            listener.start()

    acknowledged, resent = [], []
    answered, stop = threading.Semaphore(0), threading.Event()

    def answer_on_and_on(name):
        listener, rng = listeners[name], random.Random(name)
        while not stop.is_set() and listener.state["stage"] == "trials":
            reply = listener.reply(button=rng.randrange(len(WORDS)))
            while not stop.is_set():
                try:
                    listener.act("answer", **reply)
                except httpx.TransportError as error:
                    resent.append(error)
                    time.sleep(0.03)
                    continue
                acknowledged.append((name, reply["trial"], list(WORDS)[reply["button"]], 0))
                answered.release()
                break

    def stored():
        with snapshot(tmp_path, TABLES) as db:
            query = """SELECT name, answers.trial, response, interrupted
                FROM answers JOIN listeners ON id = listener"""
            return [tuple(row) for row in db.execute(query)]

    rng = random.Random(1)
    with ThreadPoolExecutor(LISTENERS) as pool:
        loads = [pool.submit(answer_on_and_on, name) for name in listeners]
        try:
            for _ in range(KILLS):
                options = {"port": port, "jobs": 1, "say": len}
                server = processes.Process(target=serve, args=(tmp_path,), kwargs=options)
                while answered.acquire(blocking=False):
                    pass
                server.start()
                try:
                    assert all(answered.acquire(timeout=120) for _ in range(rng.randint(9, 30)))
                    time.sleep(rng.random() / 500)
                finally:
                    server.kill()
                    server.join()
                assert server.exitcode == -9
                assert set(acknowledged) <= set(stored())
        finally:
            stop.set()
        for load in loads:
            load.result()

    cut_off = [error for error in resent if not isinstance(error, httpx.ConnectError)]
    assert len(cut_off) > KILLS / 2  # the kills did hit requests
    for name in listeners:
        told, kept = (sorted(a for a in rows if a[0] == name) for rows in (acknowledged, stored()))
        assert [trial for _, trial, *_ in kept] == list(range(1, len(kept) + 1))
        assert kept[: len(told)] == told
        assert len(kept) - len(told) <= 1  # stored, and the last kill came before the reply
    assert check_tracks(tmp_path) == 2 * LISTENERS
