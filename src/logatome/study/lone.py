"""What `analyze` is given, as results and as the context of a report."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from logatome.errors import LogatomeError
from logatome.files.export import write_csv
from logatome.report.context import ConditionInfo
from logatome.trials.lone import Results, read_results
from logatome.trials.settings import ResultsSettings

FRAME = "the data frame"


def import_settings(given: Mapping[str, object]) -> ResultsSettings:
    """The settings among `given` that are not None."""
    try:
        return ResultsSettings.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").removesuffix(".")
        raise LogatomeError(f"`{problem['loc'][0]}`: {reason}.") from None


def read_source(source: Any, settings: ResultsSettings) -> Results:
    """A file, a folder, or a Polars or pandas frame, which is checked exactly as its CSV is."""
    if isinstance(source, str | Path):
        return read_results(source, settings)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "frame.csv"
        _write(source, path)

        def renamed(text: str) -> str:
            return text.replace(str(path), FRAME).replace(path.name, FRAME)

        try:
            results = read_results(path, settings)
        except LogatomeError as error:
            raise LogatomeError(renamed(str(error))) from None
    return replace(results, notes=tuple(map(renamed, results.notes)))


def _write(frame: Any, path: Path) -> None:
    if isinstance(frame, pl.DataFrame):
        write_csv(frame.select(~pl.selectors.nested()).fill_nan(None), path)
    elif hasattr(frame, "convert_dtypes"):
        # Whole numbers with gaps are floats in pandas, and the word 1 is not the word 1.0.
        frame.convert_dtypes().to_csv(path, encoding="utf-8")
    else:
        raise LogatomeError(
            f"Cannot analyse a {type(frame).__name__}. Give a path, or a Polars or pandas frame."
        )


def ladder_info(column: str, unit: str | None) -> ConditionInfo:
    """What the name of a column of levels tells: `snr_db` is an SNR in dB."""
    words = re.findall(r"[^\W_]+", column)
    folded = [word.casefold() for word in words]
    is_snr = "snr" in folded
    if unit is None:
        unit = "dB" if is_snr or "db" in folded else ""
    named = " ".join(word for word in words if word.casefold() != unit.casefold())
    return ConditionInfo("", "SNR" if is_snr else named or None, unit, True if is_snr else None)
