"""Numbers as they are written in sentences and in tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from logatome.analysis.estimate import Estimate, Undefined
from logatome.report.blocks import Column, Row, TableCell

NumberFormat = Callable[[float], str]

SPACE = "\N{NO-BREAK SPACE}"
NO_VALUE = "–"
INTERVAL = f"95{SPACE}% interval "
CREDIT = "A rejection is credited with 1/n, as a guess among n words would be."


def fixed(value: float, digits: int = 1) -> str:
    """A number with so many decimals and a true minus sign, which zero never gets."""
    return f"{value:z.{digits}f}".replace("-", "−")


def exact(value: float) -> str:
    """A level with as many decimals as the user gave it, and a true minus sign."""
    return f"{value:z.10g}".replace("-", "−")


def two_places(value: float) -> str:
    """A number with two decimals, as for bits, ratios and coefficients."""
    return fixed(value, 2)


def three_places(value: float) -> str:
    """A number with three decimals, as for bits in tables."""
    return fixed(value, 3)


def points(share: float) -> str:
    """A share from 0 to 1 in percentage points, with a second decimal where one would round it to 0
    or 100."""
    return fixed(100 * share, 2 if 1e-9 < min(abs(share), abs(1 - share)) < 0.0005 else 1)


def per_cent(share: float) -> str:
    """A share from 0 to 1 as a percentage, such as "81.1 %"."""
    return f"{points(share)}{SPACE}%"


def p_value(p: float) -> str:
    """A p-value to two or three decimals, or "< 0.001"."""
    return f"<{SPACE}0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float) -> str:
    """A p-value as it stands in a sentence, such as "p = 0.039"."""
    return f"p{SPACE}{p_value(p)}" if p < 0.001 else f"p{SPACE}={SPACE}{p_value(p)}"


def joined(texts: Sequence[str]) -> str:
    """Texts as a list in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def capital(text: str) -> str:
    """The text with a capital first letter."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """The text as a sentence, with a capital first letter and a full stop."""
    return capital(text) + ("" if text.endswith(".") else ".")


def between(low: float, high: float, style: NumberFormat = points) -> str:
    """An interval as it stands in a sentence, such as "95 % interval 1.2 to 3.4"."""
    return f"{INTERVAL}{style(low)} to {style(high)}"


def estimated(
    figure: Estimate | Undefined, style: NumberFormat = points, unit: str = f"{SPACE}%"
) -> str:
    """A figure and its interval inside a sentence, or why there is none."""
    if isinstance(figure, Undefined):
        return str(figure)
    if figure.value is None:
        return str(Undefined(figure.reason))
    if figure.ci_low is None or figure.ci_high is None:
        return style(figure.value) + unit
    return f"{style(figure.value)}{unit} ({between(figure.ci_low, figure.ci_high, style)})"


def text_column(heading: str, name: str, show: Callable[[str], str] = str) -> Column:
    """A table column that shows the text in the column `name`, passed through `show`."""
    return Column(heading, lambda row: NO_VALUE if row[name] is None else show(row[name]), False)


def count_column(heading: str, name: str) -> Column:
    """A column of whole numbers."""
    return Column(heading, lambda row: NO_VALUE if row[name] is None else f"{row[name]:,}")


def figure_cell(
    row: Row, name: str, style: NumberFormat, limits: tuple[str, str] | None = None
) -> TableCell:
    """A figure with its interval. If it is missing, the row's `undefined` gives the reason."""
    if row[name] is None:
        reason = row.get("undefined")
        return TableCell("undefined", reason=sentence(reason)) if reason else TableCell(NO_VALUE)
    if limits is None or row[limits[0]] is None or row[limits[1]] is None:
        return TableCell(style(row[name]))
    return TableCell(style(row[name]), f"[{style(row[limits[0]])}, {style(row[limits[1]])}]")


def figure_column(heading: str, name: str, style: NumberFormat = points) -> Column:
    """A column of figures, with the interval `NAME_low` to `NAME_high` where the table has one."""
    limits = f"{name}_low", f"{name}_high"
    return Column(
        heading, lambda row: figure_cell(row, name, style, limits if limits[0] in row else None)
    )


def main_column(heading: str, name: str, style: NumberFormat = points) -> Column:
    """A table column of the estimate `name`, whose interval is in `ci_low` and `ci_high`."""
    return Column(heading, lambda row: figure_cell(row, name, style, ("ci_low", "ci_high")))


def share_column(heading: str, share: str, count: str, trials: str) -> Column:
    """A table column of percentages, each followed by its count and its trials."""
    return Column(
        heading, lambda row: TableCell(points(row[share]), f"({row[count]:,}/{row[trials]:,})")
    )


def p_column(heading: str = "p (Holm)", name: str = "p_holm", *, marked: bool = True) -> Column:
    """A table column of p-values. If `marked`, as only corrected ones should be, those under 0.05
    are bold."""

    def cell(row: Row) -> TableCell:
        is_small = row[name] is not None and row[name] < 0.05
        return replace(figure_cell(row, name, p_value), strong=marked and is_small)

    return Column(heading, cell)


_PARTS = {"": "value", "_low": "ci_low", "_high": "ci_high", "_above": "above", "_below": "below"}


def estimate_table(rows: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    """A table from rows that hold `Estimate`s, each of which becomes the columns `NAME`, `_low`,
    `_high`, `_above`, `_below` and `_note`."""
    flat = []
    for row in rows:
        cells: dict[str, object] = {}
        for name, cell in row.items():
            if isinstance(cell, Estimate):
                cells |= {name + end: getattr(cell, part) for end, part in _PARTS.items()}
                cells[f"{name}_note"] = cell.reason or None
            else:
                cells[name] = cell
        flat.append(cells)
    table = pl.DataFrame(flat, infer_schema_length=None)
    return table.cast({pl.Null: pl.Float64})


def estimate_column(heading: str, name: str, style: NumberFormat | None = None) -> Column:
    """A table column that shows a threshold or other estimate from `estimate_table`, with its note
    as a footnote."""

    def cell(row: Row) -> TableCell:
        value, low, high, above, below = (row[name + end] for end in _PARTS)
        show = style or fitting_style(value if low is None else high - low)
        reason = sentence(note) if (note := row[f"{name}_note"]) else None
        if value is not None:
            return TableCell(
                show(value), "" if low is None else f"[{show(low)}, {show(high)}]", reason
            )
        if above is not None:
            return TableCell(f"above {show(above)}", reason=reason)
        return TableCell("undefined" if below is None else f"below {show(below)}", reason=reason)

    return Column(heading, cell)


def fitting_style(size: float | None) -> NumberFormat:
    """A number format with one decimal, or more if `size`, the width of an interval, is small."""
    digits = 1 if not size or abs(size) >= 0.3 else 2 if abs(size) >= 0.03 else 3
    return lambda value: fixed(value, digits)


def amount_and_limits(figure: Estimate, *, in_per_cent: bool = False) -> tuple[str, str]:
    """The value of an estimate and its interval as text, such as "9.0" and "8.1 to 9.9". The second
    is empty if it has no interval."""
    if figure.ci_low is None or figure.ci_high is None:
        return fitting_style(figure.value)(float(figure)), ""
    fitting = fitting_style(figure.ci_high - figure.ci_low)
    show = (lambda value: points(value / 100)) if in_per_cent else fitting
    return show(float(figure)), f"{show(figure.ci_low)} to {show(figure.ci_high)}"


def in_words(figure: Estimate, unit: str, interval: str = INTERVAL) -> str:
    """An estimate for a sentence, such as "9.0 dB (95 % interval 8.1 to 9.9)", "above 12.0 dB" or
    "undefined"."""
    if figure.value is not None:
        amount, limits = amount_and_limits(figure)
        return amount + unit + (f" ({interval}{limits})" if limits else "")
    for words, value in (("above ", figure.above), ("below ", figure.below)):
        if value is not None:
            return f"{words}{fitting_style(value)(value)}{unit}"
    return "undefined"


def rounded(figure: Estimate, unit: str = "") -> str:
    """An estimate's value without its interval, to as many decimals as the interval's width calls
    for."""
    return in_words(figure, unit).partition(" (")[0]


def sure_sign(figure: Estimate) -> int:
    """1 or -1 if the interval or the bound lies wholly above or below zero, and else 0."""
    return ((figure.ci_low or figure.above or 0) > 0) - ((figure.ci_high or figure.below or 0) < 0)


def size_of(figure: Estimate) -> Estimate:
    """The absolute size of a difference, with its interval mirrored if it was negative."""
    if figure.value is None or figure.value >= 0:
        return figure
    low, high = (None if end is None else -end for end in (figure.ci_high, figure.ci_low))
    return Estimate(-figure.value, low, high, reason=figure.reason)
