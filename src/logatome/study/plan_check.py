"""While a test is served and nobody has answered: checking that its plan is still the study's."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from logatome.errors import LogatomeError
from logatome.study.before_serving import stored_plan_is_current
from logatome.study.opened import OpenStudy

_RECENT_S = 30


def file_content(file: Path | None) -> bytes | None:
    """The bytes of a study file, or None while an editor is replacing it."""
    with suppress(OSError):
        return file.read_bytes() if file else None
    return None


class PlanCheck:
    """Keeps an outdated plan from being frozen. Any thread may use it.

    A check makes the whole plan again, so listeners who arrive together share one.
    """

    def __init__(self, file: Path, reopen: Callable[[], AbstractContextManager[OpenStudy]]) -> None:
        self.outdated = threading.Event()
        """Set once a check has failed."""
        self._file, self._reopen, self._lock = file, reopen, threading.Lock()
        self._began_at, self._content = -math.inf, file_content(file)

    def require_current(self, *, freezes: bool) -> None:
        """Raise if the study no longer gives the stored plan.

        An answer `freezes` the plan, and needs a check that began after it arrived. For the start
        of the trials, a recent check of the same study file will do.
        """
        since = time.perf_counter() - (0 if freezes else _RECENT_S)
        with self._lock:
            began_at, content = time.perf_counter(), file_content(self._file)
            if not self.outdated.is_set() and (self._began_at <= since or content != self._content):
                with self._reopen() as study:
                    if not (study.frozen_plan or stored_plan_is_current(study)):
                        self.outdated.set()
                self._began_at, self._content = began_at, content
        if self.outdated.is_set():
            raise LogatomeError(
                "The study was edited before the first answer, so its plan has to be made again."
            )
