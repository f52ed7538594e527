"""Which column of a user's table holds the levels, and what its name says of them."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from logatome.errors import LogatomeError, option, some_of
from logatome.importers.results import Results
from logatome.importers.settings import ResultsSettings
from logatome.importers.standalone import read_results
from logatome.report.context import ConditionInfo


def with_snr_as_level(
    source: Any, settings: ResultsSettings, read: Results
) -> tuple[Results, dict[float | None, str | None]]:
    """Results without levels, read again with their column of SNRs as the level, and how the table
    writes each of these. Where no one column will do, the user is asked."""
    if (trials := read.trials) is None or "level" in read.roles:
        return read, {}
    columns = {
        theirs: trials[ours]
        for ours, theirs in read.attributes.items()
        if _names_snr(theirs) and trials[ours].n_unique() > 1
    }
    readings = {}
    for name in columns:
        with suppress(LogatomeError):  # it holds words, such as "high" and "low"
            told = {"columns": {**settings.columns, "level": name}}
            readings[name] = read_results(source, settings.model_copy(update=told))
    if len(readings) > 1:
        raise LogatomeError(
            f"Several columns hold SNRs: {some_of(readings)}. Say which is the level, as in "
            f"{option('level', next(iter(readings)))}."
        )
    for name, ladder in readings.items():
        assert ladder.trials is not None
        note = f'The column "{name}" was taken as the level. Name another with {option("level")}.'
        written = ladder.trials.select("level", text=columns[name]).unique("level", keep="last")
        return replace(ladder, notes=[*ladder.notes, note]), dict(written.rows())
    notes = (
        f'The column "{name}" does not hold numbers, so it gives no curves. To compare its '
        f"values, use {option('by', [name])}."
        for name in columns
    )
    return replace(read, notes=[*read.notes, *notes]), {}


def ladder_info(column: str, unit: str | None) -> ConditionInfo:
    """What the name of a column of levels tells: `snr_db` is an SNR in dB."""
    words = re.findall(r"[^\W_]+", column)
    folded = [word.casefold() for word in words]
    is_snr = _names_snr(column)
    if unit is None:
        unit = "dB" if is_snr or "db" in folded else ""
    named = " ".join(word for word in words if word.casefold() != unit.casefold())
    return ConditionInfo("", "SNR" if is_snr else named or None, unit, True if is_snr else None)


def _names_snr(column: str) -> bool:
    """Whether a column's name says that it holds SNRs, as `snr_db` and `targetSNR` do."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)).lower()
    return bool(re.search(r"\b(snr(db?)?|s n|signal to noise)\b", words))
