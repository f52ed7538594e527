"""Digests by which content is recognised: XXH3 of 128 bits, in hexadecimal.

Frozen plans and stored answers hold these digests, so their definition never changes.
"""

from pathlib import Path

from xxhash import xxh3_128

_BINARY = bytes, memoryview


def digest(*parts: object) -> str:
    """The digest of bytes, and of the text of anything else, each preceded by its length.

    Pass an array as `array.data`: its text would leave most of it out.
    """
    state = xxh3_128()
    for part in parts:
        data = part if isinstance(part, _BINARY) else str(part).encode()
        size = data.nbytes if isinstance(data, memoryview) else len(data)
        state.update(size.to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()


def file_digest(path: Path) -> str:
    """The digest of a file's bytes."""
    state = xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()
