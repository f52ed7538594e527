"""The caller's end of its worker processes: starting them, asking them, and stopping them."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from logatome.child import Child
from logatome.storage.cache import code_digest
from logatome.workers.process import CORE, ITEM, WORK, send

_IDLE_S = 10
_ATTEMPTS = 10
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import logatome.workers.process as p; p.serve()"

Hear = Callable[[int], bool]
"""Takes a worker's steps of progress, and says whether it may use one more core."""


class WorkerLost(Exception):
    """A worker did not give the result of its item. The message is a sentence on why."""


def _pickled_in_use(work: object) -> bytes:
    """Pickle work that another thread is doing. That fails if the thread meanwhile adds to one of
    its dictionaries, as a cached property does when it is first used."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(RuntimeError):
            return pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
    return pickle.dumps(work, pickle.HIGHEST_PROTOCOL)


class _Worker:
    def __init__(self) -> None:
        self.child = Child(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            title="A worker process",
            folder=Path.cwd(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._work = b""

    def do(self, work: bytes, item: object, hear: Hear) -> Any:
        requests, replies = self.child.process.stdin, self.child.process.stdout
        assert requests and replies  # noqa: PT018
        with suppress(OSError, EOFError):
            if work is not self._work:
                send(requests, WORK, (code_digest(), work))
                self._work = work
            send(requests, ITEM, pickle.dumps(item))
            while True:
                steps, results = pickle.load(replies)
                has_core = hear(steps)
                if results:
                    return results[0]
                if has_core:
                    send(requests, CORE, None)
        raise WorkerLost(self.child.failure())


class Pool:
    """The workers of one call of the library. Any number of threads may use it at once."""

    def __init__(self) -> None:
        self.is_closed = False
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._lock, self._pickling = threading.Lock(), threading.Lock()
        self._last_work: tuple[object, bytes] = None, b""
        self._timer: threading.Timer | None = None

    @property
    def has_idle_worker(self) -> bool:
        """Whether `do` could do without starting a process."""
        return bool(self._idle)

    def do(self, work: Callable[..., Any], item: object, hear: Hear) -> Any:
        """Let an idle or a new worker do an item. Raises `WorkerLost` if anything fails."""
        worker = None
        try:
            with self._lock:
                if self.is_closed:
                    raise WorkerLost("The workers were stopped.")
                self._all.add(worker := self._idle.pop() if self._idle else _Worker())
            result = worker.do(self._pickled(work), item, hear)
        except Exception as error:
            if worker:
                worker.child.stop()
            if isinstance(error, WorkerLost):
                raise
            raise WorkerLost(f"A worker process could not be used ({error!r}).") from error
        with self._lock:
            self._idle.append(worker)
        return result

    def _pickled(self, work: object) -> bytes:
        with self._pickling:
            if self._last_work[0] is not work:
                self._last_work = work, _pickled_in_use(work)
            return self._last_work[1]

    def stop_unless_needed_soon(self) -> None:
        """Stop the workers that are idle a little later, as during a server's hours of waiting."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._idle and not self.is_closed:
                self._timer = threading.Timer(_IDLE_S, self._stop_idle)
                self._timer.daemon = True
                self._timer.start()

    def _stop_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._all.remove(worker := self._idle.pop())
                worker.child.stop()

    def close(self) -> None:
        """Stop every worker, busy or not."""
        with self._lock:
            self.is_closed = True
            if self._timer:
                self._timer.cancel()
            for worker in self._all:
                worker.child.stop()
