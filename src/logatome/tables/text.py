"""Users' text files, Praat's among them, and the form in which names are compared."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path

from logatome.errors import LogatomeError

MAX_FILE_MB = 400

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030"),
)
_NOT_CONTROLS = b"\t\n\r" + bytes(range(32, 256))
_LOOK_ALIKES = str.maketrans(
    {
        "ɡ": "g",
        **dict.fromkeys("ː꞉∶", ":"),
        **dict.fromkeys("ǝә", "ə"),
        "ε": "ɛ",
        "γ": "ɣ",
        "ꞵ": "β",
        "ꭓ": "χ",
        **dict.fromkeys("’ʼ", "'"),
        "\N{NO-BREAK SPACE}": " ",
    }
)


def normal(text: str) -> str:
    """The key under which names are compared: accents composed, IPA look-alikes made one.

    Case is kept, since it can carry meaning. `ɡ` becomes `g`, and `ː` becomes `:`.
    """
    if text.isascii():
        return text
    plain = unicodedata.normalize("NFD", text).translate(_LOOK_ALIKES)
    return unicodedata.normalize("NFC", plain)


def folded(text: str) -> str:
    """The key under which names are compared when case does not count: `normal`, in lower case."""
    return normal(text).casefold()


def read_bytes(path: Path) -> bytes:
    """The content of a user's file of at most `MAX_FILE_MB`."""
    try:
        if path.is_dir():
            raise LogatomeError(f"{path}: this is a folder, where a file is needed.")
        most = MAX_FILE_MB * 10**6
        if path.stat().st_size <= most:
            with path.open("rb") as file:
                content = file.read(most + 1)  # a pipe has no size
            if len(content) <= most:
                return content
    except FileNotFoundError:
        raise LogatomeError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise LogatomeError(f"{path}: cannot be read ({error.strerror}).") from None
    raise LogatomeError(f"{path}: larger than the limit of {MAX_FILE_MB} MB. Split it up.")


def _encoding_of(content: bytes) -> str | None:
    """The likeliest encoding, or None if this is no text."""
    with suppress(UnicodeError):  # most files are UTF-8, and chardet is slow to load its models
        has_controls = content.translate(None, _NOT_CONTROLS)
        if content and not has_controls and (content.isascii() or content.decode()):
            return "utf-8-sig"
    import chardet

    return chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]


def decode(
    path: Path, encoding: str | None = None, *, content: bytes | None = None
) -> tuple[str, str | None]:
    """A file's text with `\\n` for line ends, and a note if its code page had to be guessed.

    `encoding` is the code page of a file that is not in Unicode. `content` is decoded in place of
    the file's own bytes.
    """
    content = read_bytes(path) if content is None else content
    found = _encoding_of(content)
    is_unicode = (found or "").lower().startswith("utf")
    if (used := found if is_unicode else encoding or found) is None:
        raise LogatomeError(f"{path}: this is not a text file. Save it as CSV in UTF-8.")
    try:
        "".encode(encoding or used)
        text = io.TextIOWrapper(io.BytesIO(content), encoding=used).read()
    except UnicodeError:
        raise LogatomeError(f"{path}: its {used} text is damaged or cut short.") from None
    except LookupError:
        raise LogatomeError(f'{path}: "{encoding}" is not an encoding, as "cp1252" is.') from None
    if encoding or is_unicode or text.isascii():
        return text, None
    word = next(re.finditer(r"\w{0,20}[^\0-\x7f]\w{0,20}", text))[0]
    return text, f'{path.name} is not in Unicode, and was read as {used}, which gives "{word}".'


_code_page: ContextVar[tuple[str | None, dict[Path, str]]] = ContextVar("code_page")


@contextmanager
def code_page(encoding: str | None, say: Callable[[str], object], *, key: str) -> Iterator[None]:
    """Within the block, let `read_text` take `encoding` for the files that are not in Unicode.

    Without one it guesses, and `say` gets a note on that at the end, which names the setting `key`.
    An error in the block gets the note too, since a wrong guess may be its cause.
    """

    def note() -> str:
        more = f" So were {len(guesses) - 3:,} more." if len(guesses) > 3 else ""
        shown = " ".join(islice(guesses.values(), 3))
        return f"{shown}{more} If that is wrong, name another code page with {key}."

    guesses: dict[Path, str] = {}
    token = _code_page.set((encoding, guesses))
    try:
        yield
    except LogatomeError as error:
        if guesses:
            error.args = (f"{error}\n{note()}",)
        raise
    finally:
        _code_page.reset(token)
    if guesses:
        say(note())


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or a Windows code page, with `\\n` for line ends."""
    encoding, guesses = _code_page.get((None, {}))
    text, guess = decode(path, encoding)
    if guess:
        guesses[path] = guess
    return text


# Praat reads only the texts and numbers of its files. Names such as `result [1]:` are comments.
_VALUE = re.compile(r'"((?:[^"]++|"")*+)"|(?<!\S)([-+.\d]\S*)|![^\n]*')


def is_praat(text: str) -> bool:
    """Whether Praat wrote this with "Save as text file" or "Save as short text file"."""
    return re.match(r'\s*(File type = )?"ooTextFile', text) is not None


class PraatValues:
    """Reads the texts and numbers of a Praat text file in turn. `line` is that of the last one."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.line, self._text, self._position = path, 1, text, 0
        self._matches = (match for match in _VALUE.finditer(text) if match.lastindex)

    def error(self, problem: str) -> LogatomeError:
        return LogatomeError(f"{self.path}, line {self.line}: {problem}")

    def _next(self, group: int, what: str) -> str:
        if (match := next(self._matches, None)) is None:
            raise self.error("the file ends early. It was cut short, or edited by hand.")
        self.line += self._text.count("\n", self._position, match.start())
        self._position = match.start()
        if match[group] is None:
            raise self.error(f"Praat writes {what} here, but there is {match[0][:40]}.")
        return match[group]

    def text(self) -> str:
        return self._next(1, "a text in quotation marks").replace('""', '"')

    def number(self) -> str:
        return self._next(2, "a number")

    def count(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", number := self.number()):
            raise self.error(f"Praat writes a count here, but there is {number[:40]}.")
        return int(number)

    def finish(self) -> None:
        if next(self._matches, None):
            raise self.error("more follows than the file's own count of trials or rows allows.")
