"""What listeners and talkers read. English and German are built in, and a study may replace any.

A file of texts is TOML with `name.en` and `name.de` for each text. `{field}` is filled in by the
page, and an empty line starts a paragraph. Texts are never read as HTML.
"""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from logatome.errors import did_you_mean

Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")]
"""A language tag such as "de" or "fr-CA". Where a language is not built in, English stands in."""

_SHARED = Path(__file__).with_name("texts.toml")
_FIELD = re.compile(r"\{(\w+)\}")


def built_in_texts(own: Path, language: str = "en") -> dict[str, str]:
    """The texts that all pages share, and those of the file `own`, which take precedence."""
    code = language.partition("-")[0]
    return {
        name: versions.get(code, versions["en"])
        for path in (_SHARED, own)
        for name, versions in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


def check_replacements(own: Path, replacements: Mapping[str, str]) -> None:
    """Raise ValueError, as a validator does, for an unknown text or an unknown field in one."""
    known = built_in_texts(own) if replacements else {}
    for name, text in replacements.items():
        if name not in known:
            raise ValueError(f'There is no text named "{name}".{did_you_mean(name, known)}')
        fields = _FIELD.findall(known[name])
        for field in _FIELD.findall(text):
            if field not in fields:
                raise ValueError(
                    f'The text "{name}" has no field {{{field}}}.{did_you_mean(field, fields)}'
                )
