"""Reading the word, talker and attributes from file names, as in `{word}_{talker}_{take}.wav`."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import product

from logatome.audio.files import SUFFIXES
from logatome.errors import LogatomeError

MAX_FIELDS = 12
IGNORED = "_"
"""The name of a field that is matched and forgotten."""

_FIELD = re.compile(r"\{([^\W\d][\w ]*)(?::([1-9]\d{0,2}|d))?\}")
_OPTIONAL = re.compile(r"\{\?((?:[^{}]|\{[^{}]*\})+)\}")
_MAX_OPTIONAL = 3


class Pattern:
    """A pattern that reads fields such as the word and the talker from file names. `{name}` is a
    field, `{name:3}` one of exactly three characters, and `{name:d}` a number. `{?...}` encloses a
    part that a name may lack, whose fields are then empty.

    A pattern describes the end of a path, so it names only as many folders as it needs. The case
    of an audio extension is free, and a pattern without one takes any. `known` gives the values
    that some fields can have, which settles names that could be split in several ways.
    """

    def __init__(self, text: str, *, known: Mapping[str, Collection[str]] | None = None) -> None:
        self.text = text
        shape = unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
        self._suffix = next((s for s in SUFFIXES if shape.lower().endswith(s)), "")
        parts = _OPTIONAL.split(shape[: len(shape) - len(self._suffix)])
        if len(parts) // 2 > _MAX_OPTIONAL:
            raise LogatomeError(f'The pattern "{text}" has over {_MAX_OPTIONAL} optional parts.')
        choices = product(*((part, "") if i % 2 else (part,) for i, part in enumerate(parts)))
        self._shapes = [_Shape("".join(chosen), text, known or {}) for chosen in choices]
        self.fields = self._shapes[0].fields
        self._empty = dict.fromkeys(self.fields, "")
        self._known = {name: set(values) for name, values in (known or {}).items()}

    def parse(self, name: str) -> dict[str, str] | None:
        """The fields of a file's name or path, or None if it does not fit. An optional part is
        taken to be there if it can be, unless only its absence gives a known word and talker."""
        path = unicodedata.normalize("NFC", name).replace("\\", "/")
        stem, dot, extension = path.rpartition(".")
        if (suffix := dot + extension.lower()) in SUFFIXES:
            if self._suffix not in ("", suffix):
                return None
            path = stem
        readings = self._readings(path)
        if not readings:
            return None
        if len(readings) == 1:
            return self._empty | readings[0]
        first, other = (", ".join(f'{f} "{v}"' for f, v in r.items()) for r in readings)
        raise LogatomeError(
            f'"{name}" fits the pattern "{self.text}" in two ways: as {first}, and as {other}. '
            "Give a field its width, as in {talker:3}, or list the words and talkers in tables."
        )

    def _readings(self, stem: str) -> list[dict[str, str]]:
        if len(self._shapes) == 1:
            return self._shapes[0].readings(stem)
        fits = [readings for shape in self._shapes if (readings := shape.readings(stem))]
        return next(filter(self._is_known, fits), fits[0]) if fits else []

    def _is_known(self, readings: list[dict[str, str]]) -> bool:
        return all(
            value in self._known.get(field, (value,))
            for reading in readings
            for field, value in reading.items()
        )


class _Shape:
    """A pattern `text` without its extension, and with each optional part put in or left out."""

    def __init__(self, shape: str, text: str, known: Mapping[str, Collection[str]]) -> None:
        self._pieces = _FIELD.split(shape)
        names = self._pieces[1::3]
        if any("{" in literal or "}" in literal for literal in self._pieces[::3]):
            raise LogatomeError(
                f'The pattern "{text}" has a brace that is not part of a field such as {{word}} '
                "or {talker:3}, nor of an optional part such as {?_{take}}."
            )
        if len(names) > MAX_FIELDS:
            raise LogatomeError(f'The pattern "{text}" has more than {MAX_FIELDS} fields.')
        self.fields = tuple(dict.fromkeys(name for name in names if name != IGNORED))
        self._depth = shape.count("/") + 1
        self._expressions = [
            (self._compile(values, greedy=False), self._compile(values, greedy=True))
            for values in ([{}, known] if known else [{}])
        ]

    def _compile(self, known: Mapping[str, Collection[str]], *, greedy: bool) -> re.Pattern[str]:
        parts, seen = [re.escape(self._pieces[0])], list[str]()
        for name, width, literal in zip(*(self._pieces[i::3] for i in (1, 2, 3)), strict=True):
            if width:
                body = r"(?<!\d)\d++" if width == "d" else f"[^/]{{{width}}}"
            elif name in known:
                body = "|".join(map(re.escape, sorted(known[name], key=len, reverse=greedy)))
            else:
                body = "[^/]+" if greedy else "[^/]+?"
            if name == IGNORED:
                parts.append(f"(?:{body})")
            elif name in seen:
                parts.append(f"(?:\\{seen.index(name) + 1})")
            else:
                seen.append(name)
                parts.append(f"({body})")
            parts.append(re.escape(literal))
        return re.compile("".join(parts))

    def readings(self, stem: str) -> list[dict[str, str]]:
        """The ways to read a path without its extension: none, one, or two of several."""
        end = "/".join(stem.split("/")[-self._depth :])
        found: list[dict[str, str]] = []
        for shortest, longest in self._expressions:
            if not ((first := shortest.fullmatch(end)) and (last := longest.fullmatch(end))):
                break
            found = [dict(zip(self.fields, first.groups()))]  # noqa: B905
            if first.groups() == last.groups():
                break
            found.append(dict(zip(self.fields, last.groups(), strict=True)))
        return found
