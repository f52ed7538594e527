"""A child process that is stopped, with all that it started, when its time is up."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from logatome.errors import LogatomeError

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_LAST_BYTES = 2000

NO_SHELL = 'no shell is used, so write it as a list: ["python", "script.py"]'
"""The refusal of a command that was written as one text."""


def find_program(name: str, folder: Path) -> str:
    """The file that the first word of a command means: a path from `folder`, or on the PATH."""
    found = shutil.which(str(folder / name) if Path(name).name != name else name)
    if found is None:
        raise LogatomeError(
            f'the program "{name}" was not found, or may not be run. For a script, '
            'name its interpreter first: ["python", "script.py"].'
        )
    return os.path.abspath(found)


class Child:
    """Runs `arguments` with no shell, on one core of the budget, until `stop` or until dropped.

    With `stdout` None, all that it prints counts as messages, of which errors show `last_lines`.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        title: str,
        folder: Path,
        stdin: int,
        stdout: int | IO[bytes] | None,
        last_lines: int = 1,
    ) -> None:
        self.title, self._last_lines = title, last_lines
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `stop`)
        try:
            self.process = subprocess.Popen(
                arguments,
                cwd=folder,
                env={
                    **os.environ,
                    **dict.fromkeys(_THREAD_LIMITS, "1"),
                    "PYTHONIOENCODING": "utf-8",
                },
                stdin=stdin,
                stdout=self._errors if stdout is None else stdout,
                stderr=self._errors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self._errors.close()
            raise LogatomeError(f"{title} could not be started in {folder}: {error}.") from None
        self.stop = weakref.finalize(self, _stop, self.process, self._errors)
        _children.add(self)

    @contextmanager
    def within(self, timeout_s: float) -> Iterator[None]:
        """Kill the process if the block takes longer, and then raise."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            _kill(self.process)

        timer = threading.Timer(timeout_s, expire)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if expired.is_set():
                raise LogatomeError(
                    f"{self.title} gave no answer within {timeout_s:g} s and was stopped. "
                    f"If it is only slow, raise `timeout_s`.{self.last_words()}"
                ) from None

    def failure(self) -> LogatomeError:
        """The error to raise when the process has crashed: its exit status and last message."""
        status = self.process.wait()
        return LogatomeError(f"{self.title} ended with status {status}.{self.last_words()}")

    def last_words(self) -> str:
        """The end of the process's standard error, as a sentence with a leading space, or ""."""
        self._errors.seek(max(self._errors.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        last = " / ".join(line.strip() for line in lines[-self._last_lines :])
        return f" Its last message: {last}" if last else ""


_children: weakref.WeakSet[Child] = weakref.WeakSet()


def kill_all() -> None:
    """Kill every child process before an abrupt exit, since Ctrl-C does not reach them."""
    for child in list(_children):
        _kill(child.process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
            process.kill()  # if taskkill could not, waiting for the process would never end
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(process.pid, signal.SIGKILL)


def _stop(process: "subprocess.Popen[bytes]", errors: IO[bytes]) -> None:
    _kill(process)
    process.wait()
    for stream in filter(None, (process.stdin, process.stdout, errors)):
        with suppress(OSError):
            stream.close()
