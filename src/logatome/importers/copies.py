"""Refusing answers that would count twice: a file that is read again, or a copy of it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

import polars as pl

from logatome.errors import LogatomeError
from logatome.importers.importer import RawTrials
from logatome.storage.digests import digest


def counted_twice(first: str, second: str, remedy: str = "Keep one.") -> LogatomeError:
    """The error about two files or sections that hold the same answers."""
    return LogatomeError(
        f"{first} and {second} seem to hold the same answers, which would count twice. {remedy}"
    )


class AnswersSeen:
    """The answers that have been read so far, from the files of a folder or of a study."""

    def __init__(self) -> None:
        self._lines = defaultdict[Hashable, list[tuple[str, pl.Series]]](list)
        self._timed: dict[Hashable, str] = {}
        self._tables: dict[str, str] = {}

    def add(self, name: str, trials: RawTrials, rows: pl.DataFrame) -> None:
        """Note the `rows` that were made of one file's `trials`, and which messages call `name`.

        Raises an error if some are from cells that were read before, if a listener's answers were
        seen before with the same response times, or if the whole table was.
        """
        if rows.is_empty():
            return
        table = trials.table
        columns = (trials.taken.get(role) for role in ("response", "correct", "count"))
        earlier = self._lines[table.path.resolve(), *columns]
        for other, lines in earlier:
            if table.lines.is_in(lines.implode()).any():
                remedy = "Keep one, or give each its own rows with `only` or `skip`."
                raise counted_twice(other, name, remedy)
        earlier.append((name, table.lines))

        sessions = list(_timed_sessions(rows, named="listener" in trials.taken))
        for session in sessions:
            if session in self._timed:
                raise counted_twice(self._timed[session], name)
        self._timed |= dict.fromkeys(sessions, name)

        whole = digest(rows.select(sorted(rows.columns)).hash_rows().to_numpy().data)
        if whole in self._tables:
            remedy = 'Keep one, or tell them apart by a column "listener" or "session".'
            raise counted_twice(self._tables[whole], name, remedy)
        self._tables[whole] = name


def _timed_sessions(rows: pl.DataFrame, *, named: bool) -> Iterator[Hashable]:
    """A key for each listener whose answers have response times, whatever the order of the rows.

    Two people may give the same answers, but not with the same times. So these tell a copy even
    where the listener is not `named` by a column, but only by the name of the file.
    """
    if "rt_ms" not in rows.columns:
        return
    who = pl.col("listener") if named else pl.lit(None, pl.String)
    sessions = (
        rows.with_columns(listener=who)
        .group_by("listener", maintain_order=True)
        .agg(answers=pl.struct("response", "rt_ms").hash().sum(), times=pl.col("rt_ms").n_unique())
    )
    yield from sessions.filter(pl.col("times") > 2).iter_rows()
