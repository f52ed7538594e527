"""Leaving out the columns of a table that have no figure in any row, while keeping the reason."""

from collections.abc import Sequence
from dataclasses import replace

from logatome.report.blocks import Block, Folded, ReportTable, Section, Selector
from logatome.report.wording import NO_VALUE, joined


def without_empty_columns(section: Section) -> Section:
    """The section with such columns named in their tables' captions. The CSV files keep them."""
    return replace(section, blocks=_in_all(section.blocks))


def _in_all(blocks: Sequence[Block]) -> list[Block]:
    return [_in_block(block) for block in blocks]


def _in_block(block: Block) -> Block:
    if isinstance(block, Folded):
        return replace(block, blocks=_in_all(block.blocks))
    if isinstance(block, Selector):
        return replace(block, views=[replace(v, blocks=_in_all(v.blocks)) for v in block.views])
    return _in_table(block) if isinstance(block, ReportTable) and block.rows else block


def _in_table(table: ReportTable) -> ReportTable:
    kept, by_reason = [], dict[str, list[str]]()
    for column, cells in zip(table.shown, zip(*table.rows, strict=True), strict=True):
        if any(cell.text not in ("undefined", NO_VALUE) for cell in cells):
            kept.append(column)
        elif reasons := dict.fromkeys(cell.reason for cell in cells if cell.reason):
            by_reason.setdefault(" ".join(reasons), []).append(f"“{column.heading}”")
    if len(kept) in (0, len(table.shown)):
        return table
    notes = (f"Undefined in every row: {joined(names)}. {why}" for why, names in by_reason.items())
    return replace(table, caption=" ".join([table.caption, *notes]), columns=kept)
