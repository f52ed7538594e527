"""Digests by which content is recognised."""

import hashlib
from pathlib import Path

_LENGTH = 32


def digest(*parts: object) -> str:
    """128 bits of SHA-256, in hexadecimal, over bytes and the text of anything else.

    Pass an array as `array.data`: its text would leave most of it out.
    """
    state = hashlib.sha256()
    for part in parts:
        data = memoryview(part if isinstance(part, bytes | memoryview) else str(part).encode())
        state.update(data.nbytes.to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    """The digest of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]
