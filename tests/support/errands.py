"""Work for the tests of worker processes, in a module that a worker can import."""

import os
import threading
import time

from logatome import cores


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def errand(caller, folder, item, advance):
    """Do what the item says. The caller waits until a worker, or another of its threads, has begun
    an item too, so that it never does all of them alone."""
    is_worker = os.getpid() != caller
    (folder / f"{'worker' if is_worker else 'caller'}-{threading.get_ident()}").touch()
    if not is_worker:
        wait_until(lambda: len(list(folder.glob("*er-*"))) > 1)
    print("This must not disturb the replies." * is_worker, end="", flush=True)
    if item == "hang":
        time.sleep(600)
    if item == "die" and is_worker:
        os._exit(9)
    if item == "fail" or (item == "fail there" and is_worker):
        raise KeyError(item)
    if item == "two threads" and is_worker:
        wait_until(lambda: len(set(cores.parallel_map(_thread, range(2)))) == 2)
    advance(1)
    return item, os.getpid()


def _thread(_):
    time.sleep(0.01)
    return threading.get_ident()
