"""The short table of results in the terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

MOST_ROWS = 40


def print_summary(summary: "pl.DataFrame") -> None:
    """Print the rows of `summary.csv`, without the columns that would say nothing."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = summary.head(MOST_ROWS).to_dicts()
    cells = {
        "Listener": [row["listener"] for row in rows],
        "Condition": [row["condition"] for row in rows],
        "Level": [_number(row["level"], "g") for row in rows],
        "Trials": [_number(row["trials"], ",") for row in rows],
        "Correct": [_number(row["correct"], ",") for row in rows],
        "Rejected": [_number(row["rejected"] or None, ",") for row in rows],
        "Accuracy": [_number(row["accuracy"], ".2%") for row in rows],
        "95% interval": [
            ""
            if row["ci_low"] is None
            else f"{100 * row['ci_low']:.1f} to {100 * row['ci_high']:.1f}"
            for row in rows
        ],
    }
    shown = {heading: texts for heading, texts in cells.items() if any(texts)}
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in shown:
        is_name = heading in ("Listener", "Condition")
        table.add_column(
            heading, justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name
        )
    for texts in zip(*shown.values(), strict=True):
        table.add_row(*(Text("".join(filter(str.isprintable, text))) for text in texts))
    if summary.height > MOST_ROWS:
        table.caption = f"and {summary.height - MOST_ROWS:,} more rows in summary.csv"
    Console().print(table)


def _number(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)
