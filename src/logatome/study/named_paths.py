"""The files and folders that a study names: in its settings, and in the arguments of users' code.

None of that code is run to find them.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from logatome.settings import Settings

_ARGUMENTS = ("command", "function", "object", "options")
"""The keys of steps and machines whose texts go to the user's code, and may be paths."""


class NamedPath(NamedTuple):
    """An absolute path that a study names. There may be nothing at it."""

    path: Path
    is_setting: bool
    """Whether a key of the study is for this path. If not, a text was only read as a path, and may
    be anything else: an option, a module, or a place to write to."""


def named_paths(value: object, folder: Path) -> Iterator[NamedPath]:
    """The paths in `value`, which is the settings of the study in `folder`, or a part of them."""
    for each in _leaves(value):
        if isinstance(each, Path):
            yield NamedPath(each, is_setting=True)
        elif isinstance(each, Settings):
            keys = {key: getattr(each, key) for key in type(each).model_fields}
            if os.path.isabs(model := str(keys.get("model"))):  # or else a name on the hub
                yield NamedPath(Path(model), is_setting=True)
            for text in _leaves([keys.pop(key, None) for key in _ARGUMENTS]):
                if isinstance(text, str):
                    yield from _as_paths(text, keys.get("folder", folder))
            yield from named_paths(keys, folder)


def _leaves(value: object) -> Iterator[object]:
    """The values in nested lists and dicts."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield value


def _as_paths(text: str, folder: Path) -> Iterator[NamedPath]:
    """What an argument names from `folder`, if it is "PATH", "--option=PATH" or "PATH.py:name".
    With a Python file come the modules and packages beside it, which it may import."""
    source = text.rpartition(":")[0].replace("\\", "/")
    for part in (source,) if source.endswith(".py") else (text, text.partition("=")[2]):
        path = Path(os.path.normpath(folder / part))
        yield NamedPath(path, is_setting=False)
        if path.suffix == ".py" and os.path.isfile(path):
            packages = (marker.parent for marker in path.parent.glob("*/__init__.py"))
            inner = (module for package in packages for module in package.rglob("*.py"))
            for module in (*path.parent.glob("*.py"), *inner):
                yield NamedPath(module, is_setting=False)
