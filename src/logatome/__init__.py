"""Compare human and machine speech recognition fairly.

Each command is one function of the same name here. They are imported when first used, so that
the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logatome.errors import LogatomeError

if TYPE_CHECKING:
    from logatome.study.analyze import analyze
    from logatome.study.check import check
    from logatome.study.demo import demo
    from logatome.study.init import init
    from logatome.study.pilot import pilot
    from logatome.study.plan import plan
    from logatome.study.prepare import prepare
    from logatome.study.rate import rate
    from logatome.study.record import record
    from logatome.study.render import render
    from logatome.study.review import review
    from logatome.study.run import run
    from logatome.study.save import save
    from logatome.study.serve import serve

__version__ = "0.1.0"

COMMANDS = (
    *("demo", "init", "record", "prepare", "check", "review", "render"),
    *("pilot", "plan", "serve", "run", "save", "analyze", "rate"),
)
"""In the order in which a study needs them."""

__all__ = [
    "LogatomeError",
    "analyze",
    "check",
    "demo",
    "init",
    "pilot",
    "plan",
    "prepare",
    "rate",
    "record",
    "render",
    "review",
    "run",
    "save",
    "serve",
]


def __getattr__(name: str) -> Any:
    if name in COMMANDS:
        return getattr(import_module(f"logatome.study.{name}"), name)
    raise AttributeError(f"module 'logatome' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
