"""Parallel work on worker processes, for work that is long enough to pay for starting them.

Threads share Python's lock, so they use several cores only while inside compiled code. Here each
thread of `cores.parallel_map` but one hands its items to a process of its own, and waits. The
remaining one works in the calling process.

A worker is a new interpreter that imports only logatome, on every system. So it never runs the
user's script again, needs no `__main__` guard, and is the same under a notebook. It ends with the
enclosing `cores.limit`, or as soon as it finds the caller gone. Whatever goes wrong in a worker,
the caller does that item itself, and so raises any error just as it would have without workers.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Generic, TypeVar

from logatome import cores, progress
from logatome.progress import Advance
from logatome.workers.pool import Pool, WorkerLost

T = TypeVar("T")
R = TypeVar("R")

WORTH_A_WORKER_S = 2.0
"""The remaining time from which a new worker gains more than the second that it takes to start."""

_WARM_UP_S = 1.5
"""So much of the first item's time is put down to imports, and not expected of the others."""
_BATCHES_FOR_A_CORE, _CHUNKS_IN_A_BATCH = 32, 16


def parallel_map(
    work: Callable[[T, Advance], R],
    items: Sequence[T],
    advance: Advance,
    *,
    known_long: bool = False,
    at_once: int | None = None,
) -> list[R]:
    """`[work(item, advance) for item in items]`, with at most `at_once` items under way.

    `work`, the items and the results must survive pickling, and it must be safe to do an item
    twice. `work` is sent to each worker once. Workers are used as soon as the items so far show
    that they will pay, or from the start if the work is `known_long`.
    """
    sharing = _Sharing(work, len(items), advance, known_long=known_long)
    return sharing.finish(items, at_once=at_once)


def map_chunks(
    work: Callable[[Sequence[T]], R],
    items: Sequence[T],
    *,
    size: int,
    title: str,
    portable: bool,
    known_long: bool = False,
    alone_below_s: float = 0,
) -> list[R]:
    """Call `work` on each chunk of `size` items, in parallel, under a progress bar with this
    `title`. Only `portable` work, which must be as `parallel_map` asks, goes to workers.

    Until workers pay, one thread works alone while an item takes less than `alone_below_s` on
    average, since on such short work threads only wait for each other.
    """
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    # Several chunks travel together, or a worker would spend much of its time waiting for the next.
    step = len(chunks) // (_BATCHES_FOR_A_CORE * cores.budget().cores)
    step = min(max(step, 1), _CHUNKS_IN_A_BATCH)
    batches = [chunks[start : start + step] for start in range(0, len(chunks), step)]
    with progress.track(title, len(items)) as advance:
        sharing = _Sharing(
            partial(_each_chunk, work),
            len(batches),
            advance,
            portable=portable,
            known_long=known_long,
        )
        done: list[list[R]] = []
        start_s = perf_counter()
        for batch in batches if alone_below_s else ():
            done.append(sharing.do(batch))
            is_slow = perf_counter() - start_s > len(done) * step * size * alone_below_s
            if is_slow or sharing.wants_worker():
                break
        done += sharing.finish(batches[len(done) :])
    return [result for results in done for result in results]


def _each_chunk(
    work: Callable[[Sequence[T]], R], chunks: Sequence[Sequence[T]], advance: Advance
) -> list[R]:
    results = []
    for chunk in chunks:
        results.append(work(chunk))
        advance(len(chunk))
    return results


class _Sharing(Generic[T, R]):
    """Decides for each of `count` items whether it is done in this process or by a worker."""

    def __init__(
        self,
        work: Callable[[T, Advance], R],
        count: int,
        advance: Advance,
        *,
        portable: bool = True,
        known_long: bool = False,
    ) -> None:
        self._work, self._advance = work, advance
        self._portable, self._known_long = portable, known_long
        self._budget = cores.budget()
        self._pool = self._budget.kept(Pool)
        self._lock = threading.Lock()
        self._not_started, self._finished = count, 0
        self._under_way = self._under_way_here = 0
        self._start_s, self._warm_up_s = perf_counter(), _WARM_UP_S
        self._has_sent = False

    def finish(self, items: Sequence[T], *, at_once: int | None = None) -> list[R]:
        """Do these items, which are all that remain."""
        try:
            return cores.parallel_map(self.do, items, at_once=at_once)
        finally:
            self._pool.stop_unless_needed_soon()

    def wants_worker(self) -> bool:
        """Whether a worker would now shorten the work. One that is running already costs less."""
        if not self._portable or self._pool.is_closed:
            return False
        if self._known_long or (self._has_sent and self._pool.has_idle_worker):
            return True
        spent_s = perf_counter() - self._start_s - self._warm_up_s
        remaining_s = spent_s / self._finished * self._not_started if self._finished else 0
        return remaining_s >= WORTH_A_WORKER_S / (4 if self._pool.has_idle_worker else 1)

    def do(self, item: T) -> R:
        """Do one item: by a worker if that pays and this process is busy, and else here."""
        with self._lock:
            self._not_started -= 1
            self._under_way += 1
            sends = self._under_way_here > 0 and self.wants_worker()
            self._under_way_here += not sends
            self._has_sent |= sends
        try:
            return self._by_worker(item) if sends else self._work(item, self._advance)
        finally:
            with self._lock:
                self._under_way_here -= not sends
                self._under_way -= 1
                self._finished += 1
                self._warm_up_s = min(self._warm_up_s, perf_counter() - self._start_s)

    def _by_worker(self, item: T) -> R:
        spare, its_cores = self._budget.spare, 1

        def hear(steps: int) -> bool:
            """Pass on the progress. With fewer items than cores, give the worker its share."""
            nonlocal its_cores
            self._advance(steps)
            is_due = its_cores < self._budget.cores // self._under_way
            its_cores += (is_given := is_due and spare.acquire(blocking=False))
            return is_given

        try:
            return self._pool.do(self._work, item, hear)
        except WorkerLost as lost:
            if self._pool.is_closed:  # after Ctrl-C, so nobody waits for this item
                raise
            is_first, self._portable, why = self._portable, False, str(lost)
        finally:
            for _ in range(its_cores - 1):
                spare.release()
        result = self._work(item, self._advance)
        if is_first:
            progress.tell(f"{why} Its work was done without it, which took longer.")
        return result
