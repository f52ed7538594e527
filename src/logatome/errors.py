"""The one exception that users see, and the wording that its messages share."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class LogatomeError(Exception):
    """A problem that the user can mend. The message gives the file, the place and the cause.

    Examples
    --------
    >>> try:
    ...     logatome.accuracy(logatome.simulated_trials(), by="talkr")
    ... except logatome.LogatomeError as error:
    ...     print(error)
    The trials have no column "talkr". Did you mean "talker"?
    """

    def __str__(self) -> str:
        """The message, without the middle of any word or line that is too long to be read."""
        words = re.sub(r"(?<!\S)(\S{250})\S{100,}(\S{50})", r"\1…\2", super().__str__())
        return re.sub(r"(?m)^(.{9000}).{1000,}(.{500})$", r"\1 … \2", words)


def as_keyword(name: str, value: object) -> str:
    """An option as a keyword argument of Python: `columns={"word": "spoken"}`."""
    if value is None:
        return f"`{name}`"
    return f"`{name}={value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)}`"


def as_study_key(name: str, value: object) -> str:
    """An option as a key of a study file: `columns = {"word" = "spoken"}`."""
    if value is None:
        return f"`{name}`"
    return f"`{name} = {json.dumps(value, ensure_ascii=False, separators=(', ', ' = '))}`"


_spelling: ContextVar[Callable[[str, object], str]] = ContextVar("spelling", default=as_keyword)


def option(name: str, value: object = None) -> str:
    """An option and its value for a message, written as this user would have to write them.

    `name` is the keyword of the Python function. Thus `option("by", "talker")` is `by="talker"`
    in Python, and `--by talker` on the command line.
    """
    return _spelling.get()(name, value)


@contextmanager
def options_spelled(spelling: Callable[[str, object], str]) -> Iterator[None]:
    """Within the block, and in this thread, let `option` write options with `spelling`."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def did_you_mean(value: str, options: Iterable[str]) -> str:
    """A sentence that names the option nearest to `value`, with a leading space, or nothing."""
    by_folded = {option.casefold(): option for option in options}
    nearest = difflib.get_close_matches(value.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""


def some_of(items: Iterable[object], *, most: int = 8) -> str:
    """The first items with commas between them, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun in the singular or the plural: "1 trial", "1,200 trials"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def missing_extra(extra: str, purpose: str) -> LogatomeError:
    """The error for an optional dependency that is not installed."""
    return LogatomeError(
        f'{purpose} needs the "{extra}" extra. '
        f'In the folder of logatome\'s source, run: pip install ".[{extra}]"'
    )
