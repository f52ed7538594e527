"""The user's own Python, named in a study as `file.py:name` or `module:name`."""

import importlib
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from logatome.errors import LogatomeError, did_you_mean
from logatome.files.digests import digest, file_digest
from logatome.settings import _beside_study

_loading = threading.RLock()


def _anchored(reference: str, info: ValidationInfo) -> str:
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise ValueError(f'"{reference}" is neither "file.py:name" nor "module:name".')
    if source.endswith(".py"):
        return f"{_beside_study(Path(source), info)}:{name}"
    if not all(part.isidentifier() for part in source.split(".")):
        raise ValueError(f'"{source}" is neither a file that ends in .py nor the name of a module.')
    return reference


CodeReference = Annotated[str, AfterValidator(_anchored)]
"""A setting of the form `file.py:name`, relative to the study file, or `module:name`."""


def short_name(reference: str) -> str:
    """The reference without the folders of its file."""
    source, _, name = reference.rpartition(":")
    return f"{Path(source).name}:{name}"


def source_digest(reference: str) -> str:
    """Of the name and of the one file that the reference points to, wherever that lies."""
    source, _, name = reference.rpartition(":")
    file = source if source.endswith(".py") else _module(source).__file__
    return digest(name, file_digest(_existing(Path(file))) if file else source)


def load_object(reference: str) -> Any:
    """What the reference names. A file is run once for each content that it has."""
    source, _, name = reference.rpartition(":")
    module = _module(source)
    if not hasattr(module, name):
        raise LogatomeError(f'{source}: it defines no "{name}".{did_you_mean(name, vars(module))}')
    return getattr(module, name)


def failure(reference: str, error: BaseException) -> LogatomeError:
    """An exception from the user's code as a message with the line of theirs that raised it."""
    source = reference.rpartition(":")[0]
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == source]
    place = f"{source}, line {lines[-1]}" if lines else source
    return LogatomeError(f"{place}: {type(error).__name__}: {error}")


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise LogatomeError(f"{path}: there is no such file.")
    return path


def _module(source: str) -> ModuleType:
    try:
        with _loading:
            if source.endswith(".py"):
                return _run_file(_existing(Path(source)))
            return importlib.import_module(source)
    except LogatomeError:
        raise
    except (Exception, SystemExit) as error:
        raise failure(f"{source}:", error) from error


def _run_file(path: Path) -> ModuleType:
    # Compiled from the bytes: Python's own loader would write __pycache__ into the study, and
    # would miss an edit of the same length within the same second.
    content = path.read_bytes()
    name = f"logatome_user_{digest(path, content)}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            exec(compile(content, str(path), "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.dont_write_bytecode = before
    return sys.modules[name]
