"""Files that appear whole or not at all, under names that stay inside their folder."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

SCRATCH_FILES = f".{'[0-9a-f]' * 12}.part"
"""A glob pattern for the files that `replacing` leaves behind if its process is killed."""

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@contextmanager
def blaming(path: Path, *, scratch: Path) -> Iterator[None]:
    """Within the block, make an `OSError` name `path` if it names no file (as on a full disk) or
    only a temporary one in `scratch`."""
    try:
        yield
    except OSError as error:
        if not error.filename or str(error.filename).startswith(str(scratch)):
            error.strerror, error.filename = error.strerror or str(error), str(path)
        raise


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Give a scratch path, which replaces `path` if the block ends well.

    With `durable` the content is on disk, power cuts included, when the block is left.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(6)}.part")
    with blaming(path, scratch=scratch):
        try:
            yield scratch
            if durable:
                with scratch.open("r+b") as file:
                    os.fsync(file.fileno())
            scratch.replace(path)
            if durable and os.name == "posix":
                folder = os.open(path.parent, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """Write bytes, or text as UTF-8, so that the file appears whole or not at all."""
    with replacing(path, durable=durable) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def safe_name(name: str) -> str:
    """One path component for any text, valid on Windows too. Different texts get different names.

    Ordinary names stay as they are; the rest is percent-encoded.
    """
    safe = re.sub(r'[<>:"/\\|?*%\x00-\x1f]', lambda match: quote(match[0], safe=""), name)
    if safe.endswith((".", " ")):
        safe = f"{safe[:-1]}%{ord(safe[-1]):02X}"
    if _DEVICE.fullmatch(safe):
        safe = f"%{ord(safe[0]):02X}{safe[1:]}"
    return safe or "%"


def safe_path(folder: Path, relative: str) -> Path:
    """The place of a `/`-separated name inside `folder`, which it cannot leave."""
    return folder.joinpath(*(safe_name(part) for part in relative.split("/") if part))
