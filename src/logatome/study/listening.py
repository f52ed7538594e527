"""What a run takes from the listening test. Nothing here writes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from logatome.study.opening import Study


def listening_rows(study: Study) -> pl.DataFrame | None:
    """The stored answers as trial columns, without pilots and practice."""
    return None


def stored_stimuli(study: Study) -> Mapping[tuple[str, str, float | None], Path]:
    """The WAV file of each recording, condition and level of a frozen plan."""
    return {}


def listening_methods(study: Study) -> list[str]:
    """Sentences on the listening test, for the report's methods."""
    return []


def listening_inputs(study: Study) -> str:
    """A digest that changes when the answers do."""
    return ""
