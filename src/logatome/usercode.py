"""Loading and digesting the user's own Python, for steps and machines alike.

A study names it as `file.py:name` or `module:name`. Python has one table of modules for the whole
process, yet two studies may each have a `gain.py`. So a file's own modules stand in that table
only while its code runs, and the code of another file waits until then.
"""

import importlib
import os
import re
import site
import sys
import sysconfig
import threading
import traceback
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from logatome.errors import LogatomeError, did_you_mean
from logatome.storage.digests import digest, file_digest

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def unique_key() -> str:
    """A digest that never recurs, for an object in memory, which may change unnoticed.

    With it in a key, the cache never answers for that object.
    """
    return uuid.uuid4().hex


def is_built_in(instance: object) -> bool:
    """Whether the object's class is part of logatome, whose code is in every key of the cache."""
    return type(instance).__module__.partition(".")[0] == __package__


def name_of(code: object) -> str:
    """What to call a reference, function, class or object in a message or a report."""
    if isinstance(code, str):
        source, _, name = code.rpartition(":")
        return f"{Path(source).name}:{name}"
    return getattr(code, "__name__", type(code).__name__)


_SECRET = r"(?:(?:key|token)(?![a-z])|secret|passw|authoriz)[\w-]*"  # not "keyword", "tokens"
_FOLDER = r"(?:\w+:|~)?[/\\]{}*[/\\]"  # of an absolute path, or of a web address
_FOLDERS = re.compile(rf"(?<![^=]){_FOLDER.format('.')}|(?<=[\s'\"(]){_FOLDER.format('[^ ]')}")


def for_readers(value: object, *, name: str = "") -> object:
    """An argument or an option, which may be nested, as a report may show it: without the user's
    folders, and without what its `name`, or a name inside it, marks as a key or a password."""
    if isinstance(value, dict):
        return {key: for_readers(each, name=str(key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [for_readers(each, name=name) for each in value]
    if not isinstance(value, str | Path):
        return value
    if re.search(_SECRET, name, re.IGNORECASE):
        return "…"
    return re.sub(rf"(?i)({_SECRET} *[=:] *).+", r"\1…", _FOLDERS.sub("", str(value)))


def message_for_readers(message: str) -> str:
    """An error's message as a report may show it, with each path in it as `for_readers` has it."""
    return str(for_readers(f" {message}"))[1:]  # after a space, a path ends with its word


def command_for_readers(arguments: Sequence[str]) -> str:
    """A program with its arguments, in quotes, as `for_readers` shows each."""
    flags = (text if re.fullmatch(r"-[\w-]+", text) else "" for text in ("", *arguments))
    shown = (for_readers(text, name=flag) for text, flag in zip(arguments, flags, strict=False))
    return f'"{" ".join(map(str, shown))}"'


def files_digest(files: Iterable[Path]) -> str:
    """The digest of the names and contents of those files that exist, wherever they lie."""
    return digest(*(digest(path.name, file_digest(path)) for path in files if os.path.isfile(path)))


def files_of(modules: Iterable[object]) -> list[Path]:
    """The files of those modules that have one."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    return sorted({Path(file) for file in files if isinstance(file, str)})


def is_installed(path: Path | str) -> bool:
    """Whether a file belongs to Python's own library or to an installed package."""
    return str(path).startswith(_LIBRARIES)


def explain(error: BaseException) -> str:
    """An exception from the user's code, with the last line of theirs that it passed through."""
    ours = str(Path(__file__).parent)
    theirs = [
        f"{Path(frame.filename).name}, line {frame.lineno}: "
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<frozen", *_LIBRARIES))
    ]
    return f"{theirs[-1] if theirs else ''}{type(error).__name__}: {error}"


class UserModule:
    """A file or module of the user's, loaded together with the modules that lie beside it."""

    def __init__(self, source: str, command: str) -> None:
        self.source, self.command = source, command
        self._modules: dict[str, ModuleType] = {}
        self._path: list[str] = []  # its folder, and what its code adds to `sys.path`
        self._names: set[str] = set()  # of the top-level modules that are its own
        self.files: list[Path] = []
        """Its file, and those of the user's other modules that loading it imported."""
        self.module = ModuleType(f"own_{Path(source).stem.replace('.', '_')}")
        """A file gets a name of ours, since it may share its own with a library."""
        self.digest: str | None = None
        """The digest of its files as they were loaded; None until it has been run."""
        self.in_memory = True
        """Whether its code may differ from its files, as when the calling program imported it."""

    def run(self) -> None:
        """Execute the user's file or import their module, and record the files that this loaded,
        with their digest."""
        importlib.invalidate_caches()
        try:
            if self.source.endswith(".py"):
                self._run_file()
            else:
                self._import()
        except LogatomeError:
            raise
        except (Exception, SystemExit) as error:
            raise LogatomeError(f"{self.source} cannot be loaded: {explain(error)}") from error
        self.files = files_of([self.module, *self._modules.values()])
        self.digest = files_digest(self.files)
        is_library = any(map(is_installed, files_of([self.module])))
        self.in_memory = not is_library and self.module not in self._modules.values()

    def _run_file(self) -> None:
        path = Path(self.source)
        if not path.is_file():
            raise LogatomeError(f"{path}: there is no such file.")
        self._path = [str(path.parent)]
        packages = [marker.parent.name for marker in path.parent.glob("*/__init__.py")]
        beside = [*packages, *(file.stem for file in path.parent.glob("*.py"))]
        self._names = {name for name in beside if not _is_library(name)}
        self._modules[self.module.__name__] = self.module
        self.module.__file__ = str(path)
        # Python's own loader would miss an edit of the same length within the same second.
        with self.active():
            exec(compile(path.read_bytes(), str(path), "exec"), vars(self.module))

    def _import(self) -> None:
        package = self.source.partition(".")[0]
        with _gate.held_by(None):
            if package not in sys.modules and not _is_library(package):
                self._names = {package}
        with self.active():
            self.module = importlib.import_module(self.source)

    def is_current(self, command: str) -> bool:
        """Whether the loaded code can be used again: it was loaded during this `command` of
        logatome, and its files have not changed since."""
        return self.command == command and self.digest == files_digest(self.files)

    def get(self, name: str) -> Any:
        """The function, class or other object of this name in the user's file or module."""
        if not hasattr(self.module, name):
            hint = did_you_mean(name, dir(self.module))
            raise LogatomeError(f'{self.source} defines no "{name}".{hint}')
        return getattr(self.module, name)

    @contextmanager
    def active(self) -> Iterator[None]:
        """A `with` block in which to run this file's code: `import` then finds the modules
        beside it, and not those of another study. It waits while another file's code is running."""
        with _gate.held_by(self):
            yield

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        """Python's import hook, by which a module beside the user's file is found before any
        other of the same name."""
        return PathFinder.find_spec(name, self._path) if name in self._names else None

    @contextmanager
    def installed(self) -> Iterator[None]:
        """During the `with` block, let `import` find the user's file and the modules beside it.
        At its end, remove them from `sys.modules` and `sys.path`, and restore any of the same
        name."""
        hidden = {}
        if any(name in sys.modules for name in self._names):
            hidden = {name: sys.modules.pop(name) for name in self._own(list(sys.modules))}
        modules, path, bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
        sys.modules.update(self._modules)
        sys.path += [folder for folder in self._path if folder not in path]
        sys.meta_path.insert(0, self)
        sys.dont_write_bytecode = True  # no __pycache__ in the study's folder
        try:
            yield
        finally:
            sys.dont_write_bytecode = bytecode
            sys.meta_path.remove(self)
            self._path += [f for f in sys.path if f not in path and f not in self._path]
            new = sys.modules.keys() - modules
            self._names |= set(filter(self._lies_in_its_folders, new - self._modules.keys()))
            own = {*self._own(new), *new & self._modules.keys()}
            self._modules = {name: sys.modules.pop(name) for name in own}
            sys.modules.update(hidden)
            sys.path[:] = path

    def _own(self, names: Iterable[str]) -> Sequence[str]:
        return [name for name in names if name.partition(".")[0] in self._names]

    def _lies_in_its_folders(self, name: str) -> bool:
        module = getattr(sys.modules.get(name), "__dict__", {})
        if "." in name or not module.get("__spec__"):
            return False
        folders = {Path(folder).resolve() for folder in self._path if not is_installed(folder)}
        places = module.get("__path__") or filter(None, [module.get("__file__")])
        return any(Path(place).parent.resolve() in folders for place in places)


def _is_library(name: str) -> bool:
    if name in sys.stdlib_module_names or name in (__package__, "__main__"):
        return True
    return PathFinder.find_spec(name, _LIBRARIES) is not None


class _Gate:
    """Lets any number of threads run the code of one `UserModule`, while all others wait."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holder: UserModule | None = None
        self._threads: list[int] = []
        self._undo = ExitStack()

    @contextmanager
    def held_by(self, module: UserModule | None) -> Iterator[None]:
        with self._changed:
            if threading.get_ident() in self._threads and self._holder is not module:
                raise LogatomeError(
                    "the code of a step runs a study that has code in another file. Put that "
                    'call under `if __name__ == "__main__":`, or in a script of its own.'
                )
            self._changed.wait_for(lambda: not self._threads or self._holder is module)
            if module and not self._threads:
                self._undo.enter_context(module.installed())
            self._holder = module
            self._threads.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._threads.remove(threading.get_ident())
                if not self._threads:
                    self._changed.notify_all()
                    self._undo.close()


_gate = _Gate()
_loading = threading.RLock()  # a script may define a step and then run its own study
_loaded: dict[str, UserModule] = {}


def load(source: str, *, command: str = "") -> UserModule:
    """The file (an absolute path) or module.

    It is run again if its files have changed, and for each new `command` of logatome, since it may
    have read other files. So a notebook or a worker gives the results of a new process.
    """
    with _loading:
        module = _loaded.get(source)
        is_loading = module is not None and module.digest is None
        if module is None or not (is_loading or module.is_current(command)):
            module = _loaded[source] = UserModule(source, command)
            try:
                module.run()
            except BaseException:
                del _loaded[source]
                raise
        return module
