"""Write commands.md, study-file.md and api.md from the code: python docs/reference.py"""

import ast
import inspect
import json
import re
import textwrap
import types
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo
from typer.main import get_command

import logatome
from logatome.cli import app
from logatome.machines.protocol import Machine
from logatome.settings import Settings
from logatome.study.settings import StudyFile

_KINDS = {str: "text", int: "whole number", float: "number", bool: "true or false", Path: "path"}
_GENERATED = "<!-- Written by docs/reference.py. Edit the code, not this page. -->"


def _table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "STUDY is a study file or its folder. A command that fails prints one message and exits "
        "with a status other than 0. Each is [a Python function](python.md) of the same name."
    )
    for name, command in get_command(app).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        names = {p: p.metavar or p.name.upper() for p in arguments}
        for option in command.params:
            if option not in arguments:
                value = "" if option.is_flag else option.metavar or option.name.upper()
                names[option] = f"{option.opts[0]} {value}".strip()
        yield f"## {name}"
        yield f"`{' '.join(['logatome', name, *(names[p] for p in arguments)])}`"
        yield inspect.cleandoc(command.help)
        yield _table(["", "Meaning"], [[f"`{names[p]}`", p.help] for p in names])


def _sections_in(kind: Any) -> list[type[Settings]]:
    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Settings):
        return [kind]
    return [section for inner in get_args(kind) for section in _sections_in(inner)]


def _kind(kind: Any) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _kind(inner[0])
    if origin is Literal:
        return ", ".join(f"`{json.dumps(value)}`" for value in inner)
    if origin in (Union, types.UnionType):
        return " or ".join(dict.fromkeys(_kind(k) for k in inner if k is not type(None)))
    return "list" if origin in (list, tuple) else _KINDS.get(kind, "table")


def _meanings(section: type[Settings]) -> dict[str, str]:
    """The docstring under each field. Pydantic could read them, but at every command's start."""
    found = {}
    for owner in reversed(section.__mro__):
        if issubclass(owner, Settings):
            for field, below in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
                match field, below:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
                    case ast.AnnAssign(ast.Name(name)), _:
                        found.pop(name, None)
    return found


def _keys(section: type[Settings], fields: dict[str, FieldInfo]) -> str:
    def default(field: FieldInfo) -> str:
        if field.is_required():
            return "required"
        value = field.get_default(call_default_factory=True)
        return (
            f"`{json.dumps(value, default=str)}`"
            if isinstance(value, str | int | float) or value
            else ""
        )

    meanings = _meanings(section)
    rows = [[f"`{n}`", _kind(f.annotation), default(f), meanings[n]] for n, f in fields.items()]
    return _table(["Key", "Value", "Default", "Meaning"], rows)


def _section(
    section: type[Settings], title: str, depth: int, done: set[type[Settings]]
) -> Iterator[str]:
    if section in done:
        return
    done.add(section)
    common = Machine.model_fields if issubclass(section, Machine) and section is not Machine else {}
    described = _meanings(section).keys() - common
    fields = {name: field for name, field in section.model_fields.items() if name in described}
    yield f"{'#' * depth} {title}"
    yield inspect.cleandoc(section.__doc__)
    if fields:
        yield _keys(section, fields)
    for name, field in fields.items():
        for inner in _sections_in(field.annotation):
            yield from _section(inner, name, depth + 1, done)


def study_file() -> Iterator[str]:
    yield "# The study file"
    yield (
        "A study is a [TOML](https://toml.io) file, by default `study.toml`. Paths are relative "
        "to it, and unknown keys are refused. These keys come before the first section:"
    )
    described = _meanings(StudyFile)
    yield _keys(StudyFile, {n: f for n, f in StudyFile.model_fields.items() if n in described})
    done: set[type[Settings]] = set()
    for name, field in StudyFile.model_fields.items():
        kinds = _sections_in(field.annotation)
        if len(kinds) == 1:
            yield from _section(kinds[0], name, 2, done)
        elif kinds:
            if name == "machines":
                yield from _section(Machine, name, 2, done)
            else:
                yield f"## {name}\n\nEach key names a condition, and holds a list of these steps."
            for kind in kinds:
                [tag] = get_args(kind.model_fields["type"].annotation)
                yield from _section(kind, f'type = "{tag}"', 3, done)


def public_names() -> dict[str, Any]:
    """Each function and class that a user calls, by its name after `logatome.`."""
    found = {}
    for name in logatome.__all__:
        value = getattr(logatome, name)
        if inspect.ismodule(value):
            found |= {f"{name}.{inner}": getattr(value, inner) for inner in value.__all__}
        else:
            found[name] = value
    return dict(sorted(found.items(), key=lambda item: item[0].lower()))


def _call(name: str, function: Any) -> str:
    """How a function is called, without the types, which its docstring gives in words."""
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    call = name + re.sub(r"<[^>]*>", "...", str(inspect.Signature(shown)))
    return "```python\n" + textwrap.fill(call, 96, subsequent_indent="    ") + "\n```"


def _docstring(value: Any) -> Iterator[str]:
    """A NumPy-style docstring as Markdown."""
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.M)
    yield summary.strip()
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{text.strip()}\n```"
        else:
            entries = re.findall(r"^(\S.*)((?:\n(?: .*)?$)*)", text, flags=re.M)
            yield _table([title, "Meaning"], [[f"`{name}`", said] for name, said in entries])


def api() -> Iterator[str]:
    yield "# Python reference"
    yield "[From Python](python.md) is the guide. Each example follows `import logatome`."
    for name, value in public_names().items():
        yield f"## {name}"
        is_called = not inspect.isclass(value) or "\nParameters\n" in inspect.getdoc(value)
        if is_called:
            yield _call(f"logatome.{name}", value)
        yield from _docstring(value)
        # A class that is only a result names its parts under "Attributes".
        for method in vars(value) if is_called and inspect.isclass(value) else ():
            if not method.startswith("_"):
                yield f"### {name}.{method}"
                if callable(member := getattr(value, method)):
                    yield _call(f"{name}.{method}", member)
                yield from _docstring(member)


def pages() -> dict[str, str]:
    made = {"commands.md": commands(), "study-file.md": study_file(), "api.md": api()}
    return {name: "\n\n".join([_GENERATED, *parts]) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
