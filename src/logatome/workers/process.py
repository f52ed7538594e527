"""What runs inside a worker process.

Requests come as pickles on standard input: the `WORK`, which is a function, then an `ITEM` for it
at a time, and meanwhile any further `CORE` that it may use. Each reply is the steps of progress
since the last one, and a list that holds the item's result once there is one.
"""

import os
import pickle
import threading
import time
import traceback
from queue import SimpleQueue
from typing import IO, Any

from logatome import cores
from logatome.errors import LogatomeError
from logatome.storage.cache import code_digest

WORK, ITEM, CORE = "work", "item", "core"

_REPORT_S = 0.05


def send(stream: IO[bytes], *message: object) -> None:
    """Write one request or reply."""
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def become_worker(code: str) -> None:
    """Make ready a worker, ours or Dask's, whose caller runs the code with this digest."""
    if code != code_digest():
        raise LogatomeError(
            "A worker has another version of logatome or its libraries than the program that "
            "gave it the work, so its answers could differ. Install the same versions for both."
        )
    cores.keep_freed_memory()


class _Replies:
    """Sends each result, and before it a report of progress every `_REPORT_S`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._lock, self._steps = stream, threading.Lock(), 0
        self.busy = threading.Event()

    def advance(self, steps: int) -> None:
        with self._lock:
            self._steps += steps

    def reply(self, *results: object) -> None:
        with self._lock:
            if self.busy.is_set():
                send(self._stream, self._steps, results)
                self._steps = 0
            if results:
                self.busy.clear()

    def keep_reporting(self) -> None:
        while self.busy.wait():
            time.sleep(_REPORT_S)
            self.reply()


def _listen(
    stream: IO[bytes], requests: SimpleQueue[tuple[str, Any]], spare: threading.Semaphore
) -> None:
    """Pass on the requests. End the process when they end, since the caller is then gone."""
    try:
        while True:
            kind, content = pickle.load(stream)
            if kind == CORE:
                spare.release()
                continue
            while spare.acquire(blocking=False):  # they were given for the last item only
                pass
            requests.put((kind, content))
    finally:
        os._exit(0)


def serve() -> None:
    """Be a worker, until standard input closes or an item fails."""
    # The pipes get descriptors of their own, so that no library can read or print into them.
    incoming, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests = SimpleQueue[tuple[str, Any]]()
    try:
        with cores.limit(1):
            arguments = incoming, requests, cores.budget().spare
            threading.Thread(target=_listen, args=arguments, daemon=True).start()
            threading.Thread(target=replies.keep_reporting, daemon=True).start()
            while True:
                kind, content = requests.get()
                if kind == WORK:
                    become_worker(content[0])
                    work = pickle.loads(content[1])
                else:
                    replies.busy.set()
                    replies.reply(work(pickle.loads(content), replies.advance))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
