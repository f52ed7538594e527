"""The one exception that users see, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class LogatomeError(Exception):
    """A problem that the user can mend. The message gives the file, the place and the cause."""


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


def missing_extra(extra: str, purpose: str) -> LogatomeError:
    """The error for an optional dependency that is not installed."""
    return LogatomeError(
        f'{purpose} needs the "{extra}" extra. '
        f'In the folder of logatome\'s source, run: pip install ".[{extra}]"'
    )
