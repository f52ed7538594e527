"""Parallel work on threads, within the number of cores that one call of the library may use.

`workers` builds on it, for work that is worth processes of its own.
"""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, TypeVar

from logatome.errors import LogatomeError

T = TypeVar("T")
R = TypeVar("R")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
"""The threshold of Python's search for garbage. Libraries and a corpus are many small objects that
live to the end, and at the usual threshold each of them is searched again and again."""


@dataclass
class Budget:
    """The cores of one call of the library, and the workers that it keeps on them."""

    cores: int
    spare: threading.Semaphore
    """Counts those that are idle."""
    _kept: dict[Any, Any] = field(default_factory=dict)

    def kept(self, kind: Callable[[], T]) -> T:
        """This call's one object of a `kind`, whose `close` is called when the call ends."""
        return self._kept.setdefault(kind, kind())

    def close(self) -> None:
        """Close all that was kept."""
        for each in list(self._kept.values()):
            each.close()


_budget: ContextVar[Budget] = ContextVar("budget")


def budget() -> Budget:
    """The budget of the enclosing `limit`; outside any, one core. Calls in different threads each
    have their own."""
    return _budget.get(None) or Budget(1, threading.Semaphore(0))


class _ProcessSettings:
    """Holds BLAS at one thread, and the search for garbage back, while any call runs. Both are
    settings of the whole process, so they are restored when the last of the calls ends."""

    def __init__(self) -> None:
        self._lock, self._calls, self._restore = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self._calls += 1
            if self._calls == 1 and 0 < gc.get_threshold()[0] < OBJECTS_BETWEEN_COLLECTIONS:
                self._restore.callback(gc.set_threshold, *gc.get_threshold())
                gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        try:
            self.limit_blas()
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._restore.close()

    def limit_blas(self) -> None:
        import numpy  # noqa: F401
        from threadpoolctl import OpenBLASController, threadpool_limits

        with self._lock:
            if self._calls:
                limits = threadpool_limits(1, user_api="blas")
                # Only the thread that last set OpenBLAS may set it again, until that lets go.
                # The call that ends last, and restores it, may be in any thread.
                OpenBLASController.clear_controlling_thread()
                self._restore.callback(OpenBLASController.clear_controlling_thread)
                self._restore.callback(limits.restore_original_limits)


_settings = _ProcessSettings()


def available() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def limit(jobs: int | None) -> Iterator[None]:
    """Within the block, let `parallel_map` use `jobs` cores (None: all), and give BLAS one thread.

    The sums of BLAS, and so near decisions, would otherwise change with the number of cores.
    """
    if jobs is not None and jobs < 1:
        raise LogatomeError(f"jobs is {jobs}, but work needs at least 1 core.")
    cores = min(jobs or available(), available())
    token = _budget.set(own := Budget(cores, threading.Semaphore(cores - 1)))
    try:
        with _settings.held():
            yield
    finally:
        _budget.reset(token)
        own.close()


def limit_blas() -> None:
    """Extend `limit` to a BLAS that was loaded since, such as SciPy's. Outside it, do nothing."""
    _settings.limit_blas()


def keep_freed_memory() -> None:
    """Make glibc reuse freed memory, so that each chunk's arrays cost no page faults.

    This overrides `MALLOC_TRIM_THRESHOLD_`, which Dask sets for its workers (mallopt(3)). It cannot
    be undone, so it is only for the command and for workers, and never for a user's own program.
    """
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def parallel_map(
    work: Callable[[T], R], items: Iterable[T], *, at_once: int | None = None
) -> list[R]:
    """`[work(item) for item in items]`, on this thread and on any core that is or becomes free.

    Nested calls share the cores of the enclosing `limit`; outside any, one core is used. No more
    than `at_once` items are under way, which leaves the other cores to nested calls.
    After a failure or Ctrl-C no new item starts, and the first exception is raised.
    """
    todo = list(items)
    results: dict[int, R] = {}
    failures: list[BaseException] = []
    positions = takewhile(lambda _: not failures, range(len(todo)))
    spare = budget().spare
    helpers: list[threading.Thread] = []

    def assist() -> None:
        try:
            for position in positions:
                results[position] = work(todo[position])
        except BaseException as failure:
            failures.append(failure)
        finally:
            spare.release()

    try:
        for position in positions:
            for _ in range(len(todo) - position - 1):
                if len(helpers) + 1 == at_once or not spare.acquire(blocking=False):
                    break
                helpers.append(
                    threading.Thread(target=copy_context().run, args=[assist], daemon=True)
                )
                helpers[-1].start()
            results[position] = work(todo[position])
    except BaseException as failure:
        failures.append(failure)
        if not isinstance(failure, Exception):  # Ctrl-C does not wait for the helpers
            raise
    if any(helper.is_alive() for helper in helpers):
        spare.release()  # this thread only waits now, so the helpers may use its core
        try:
            for helper in helpers:
                helper.join()
        except KeyboardInterrupt as interrupt:
            failures.append(interrupt)
            raise
        spare.acquire()
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(todo))]
