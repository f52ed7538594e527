import time
from contextlib import ExitStack

import pytest
from support.listening import write_study

from logatome.commands.serve import serving


@pytest.fixture
def served(tmp_path):
    with ExitStack() as stack:

        def serve(listening="", *, listeners=2, practice=0, **study):
            settings = f"listeners = {listeners}\npractice = {practice}\n{listening}"
            return stack.enter_context(serving(write_study(tmp_path, settings, **study), port=0))

        yield serve


@pytest.fixture
def later(monkeypatch):
    """Sets the clock to so many seconds after the real time."""
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)
