"""Tables in which a row counts several outcomes: each choice, or right and wrong answers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.importer import SCORES, RawTrials
from logatome.tables.read import find_column

_COUNT_OF = re.compile(
    r"(?i)^(n|num|count|votes)([ _.]|(?-i:(?=[A-Z][a-z])))|[ _.](n|count|votes)$"
)
"""What makes the name of a count from that of the thing counted, as in `n_ba` or `nCorrect`."""
_RIGHT = ("correct", "ncorrect")
_WRONG = ("wrong", "incorrect", "errors")
_SUM = r"(?i)^((grand )?total|sum|all|overall)\W*$"
_TOTAL = ("trials", "ntrials", "total", "responses", "n")


def _choice_column(trials: RawTrials, counts: str) -> str | None:
    """The column with the word whose choices are counted in `counts`: `foil` for `num_foil`."""
    name = _COUNT_OF.sub("", counts)
    return find_column(trials.table.cells.columns, name) if name != counts else None


def choice_counts(trials: RawTrials) -> list[str]:
    """In a table with a column of counts for each possible response, the names of those columns.
    Each is named after a word, or after the column that holds the word (`num_foil` for `foil`).
    """
    if "count" in trials.settings.columns and "count" in trials.roles:
        named = trials.columns_of("count")
        if {_COUNT_OF.sub("", name).lower() for name in named} <= {*_RIGHT, *_WRONG}:
            del trials.roles["count"]  # they count no choices, and are found by their names
            return []
        return named if len(named) > 1 else []
    spoken = trials.role(next((r for r in ("word", "target") if r in trials.roles), "file"))
    words = {*spoken.unique(), REJECTION, "(*)", *trials.settings.reject}
    taken = trials.roles.values()
    numbers = [
        cells.cast(pl.Int64, strict=False).fill_null(0)
        for cells in trials.table.cells
        if cells.name not in taken and cells.str.contains(r"^\d{0,9}$").all()
    ]
    names = [
        cells.name
        for cells in numbers
        if {cells.name, _COUNT_OF.sub("", cells.name)} & words or _choice_column(trials, cells.name)
    ]
    if len(names) < 2:
        return []
    total = sum(cells for cells in numbers if cells.name in names)
    others = {c.name: (c == total).all() for c in numbers if c.name not in names and c.sum()}
    if others and not any(others.values()):
        raise LogatomeError(
            f"{trials.table.path}: the columns {some_of(names)} seem to count choices, and so may "
            f"{some_of(others)}. Name all that do, as in "
            f"{option('columns', {'count': ','.join(names)})}."
        )
    return names


def one_row_a_choice(trials: RawTrials, counts: Sequence[str]) -> None:
    """Turn a row with a count for each choice into a row for each, with `response` and `count`."""
    height = len(trials.table.cells)
    named = [_choice_column(trials, name) for name in counts]
    words = (REJECTION if name == "(*)" else _COUNT_OF.sub("", name) for name in counts)
    choices = [
        trials.column(column) if column else pl.repeat(word, height, eager=True)
        for column, word in zip(named, words, strict=True)
    ]
    if all(named) and trials.is_open("set"):  # each row has its own choices, as in a rhyme test
        trials.put("set", pl.select(pl.concat_list(choices).list.sort().list.join(" "))[:, 0])
    tallies = [trials.column(name).replace("", "0") for name in counts]
    _stack(trials, counts, tallies, "response", choices)


def _stack(
    trials: RawTrials,
    names: Sequence[str],
    tallies: Sequence[pl.Series],
    role: str,
    outcomes: Sequence[pl.Series],
) -> None:
    """Repeat the rows for each of the `outcomes`, which get the `role`, with its `tallies` as their
    count. These came from the columns `names`."""
    table, times = trials.table, len(tallies)
    trials.table = replace(
        table, cells=pl.concat([table.cells] * times), lines=pl.concat([table.lines] * times)
    )
    trials.roles["count"], trials.marks = ",".join(names), {}
    trials.gathered[trials.roles["count"]] = list(names)
    trials.put("count", pl.concat(tallies))
    trials.put(role, pl.concat(outcomes))
    counts = pl.DataFrame(dict(zip(map(str, range(times)), tallies, strict=True)))
    counts = counts.cast(pl.Int64, strict=False)
    adds_up = counts.select(pl.all_horizontal(pl.all() * 2 == pl.all().sum())).to_series()
    is_named = table.cells.select(pl.any_horizontal(pl.all().str.contains(_SUM))).to_series()
    totals = adds_up.fill_null(False) & is_named & (len(counts) > 2)
    trials.drop(pl.concat([totals] * times), "were totals")


def _counting(trials: RawTrials, names: Sequence[str]) -> str | None:
    """The column without a role that has one of the `names`, as it is or as in `n_correct`."""
    free = (name for name in trials.table.cells.columns if name not in trials.roles.values())
    found = {_COUNT_OF.sub("", name).lower(): name for name in free}
    return next((found[name] for name in names if name in found), None)


def split_right_and_wrong(trials: RawTrials) -> bool:
    """If a column counts the right answers, make a row for those and one for the wrong ones, which
    another column counts, alone or with the right ones. Returns whether it did."""
    roles, table = trials.roles, trials.table
    spoken = [roles[role].lower() for role in ("word", "target") if role in roles]
    right = roles.get("correct") or _counting(trials, [*_RIGHT, *spoken])
    if right is None or not trials.column(right).str.contains(r"^[\d.,]*$").all():
        return False
    wrong = _counting(trials, _WRONG)
    total = roles.get("count") or _counting(trials, _TOTAL)
    is_flag = trials.column(right).str.to_lowercase().is_in(list(SCORES)).all()
    if is_flag and "correct" in roles and (not wrong or "count" in roles):
        return False  # it says of each row whether it was right
    if not (other := roles.get("count") or wrong or total):
        if "correct" in roles:
            return False
        raise LogatomeError(
            f'{table.path}: the column "{right}" seems to count right answers. Name the one that '
            f"counts all trials with {option('columns', {'count': 'NAME'})}."
        )
    hits, misses = (table.whole_numbers(name) for name in (right, other))
    for name, counts in ((right, hits), (other, misses)):
        table.refuse(counts.is_null(), name, "is not a count.")
    if other == total:
        misses -= hits
        table.refuse(misses < 0, right, f'is more than all the trials in "{total}".')
    elif total:
        table.refuse(
            table.whole_numbers(total).ne_missing(hits + misses),
            total,
            f'is not the sum of "{right}" and "{wrong}". Say with '
            f"{option('columns', {'count': total})} if the rest count as wrong.",
        )
    roles["correct"] = right
    scores = [pl.repeat(score, len(hits), eager=True) for score in "10"]
    tallies = [hits.cast(pl.String), misses.cast(pl.String)]
    _stack(trials, [right, other], tallies, "correct", scores)
    return True
