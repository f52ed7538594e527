"""Painting confusion matrices as SVG images, each of which fits a printed page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from logatome.report.blocks import ShadedMatrix
from logatome.report.drawing.chart import FONT_PT, SOFT, printable, width_pt, wrapped
from logatome.report.drawing.svg import BOLD, LINE_PT, PAGE_PT, box, image, text, upright_text
from logatome.report.shading import fill, shaded, upright

TALLEST_PT = 648
"""Nine inches, which leaves room for a caption on A4 and on Letter."""

_LEAST_SCALE = 5 / FONT_PT
"""Journals ask for text of 5 points or more."""
_BETWEEN_PT = 10
_KEY_PT = 26
_KEY_SHARES = (0.01, 0.05, 0.1, 0.25, 0.5, 1)


@dataclass(frozen=True)
class _Grid:
    """The sizes in points of a matrix without its title, before it is scaled to fit."""

    numbered: bool
    """Whether the cells show their numbers, or only their shades."""
    left: float
    top: float
    cell_width: float
    cell_height: float
    width: float
    height: float


def to_svgs(matrices: Sequence[ShadedMatrix]) -> list[str]:
    """The matrices side by side, on as few pages as leave their text legible. Those that are too
    large for legible numbers have only shades, with a key."""
    for numbered in (True, False):
        grid = _grid(matrices, numbered=numbered)
        alone = _best_fit(matrices, grid, 1)[0]
        if alone >= _LEAST_SCALE:
            break
    most = max(
        count
        for count in range(1, len(matrices) + 1)
        if _best_fit(matrices, grid, count)[0] >= min(alone, _LEAST_SCALE)
    )
    count = math.ceil(len(matrices) / math.ceil(len(matrices) / most))
    scale, across, title_pt = _best_fit(matrices, grid, count)
    room, height = PAGE_PT / across, title_pt + scale * grid.height + _BETWEEN_PT
    pages = []
    for start in range(0, len(matrices), count):
        parts: list[str] = []
        own = matrices[start : start + count]
        for number, matrix in enumerate(own):
            x, y = room * (number % across), height * (number // across)
            title, subtitle = _titles(matrix, room)
            parts += text(title, x + 2, y + LINE_PT * len(title) / 2, "left", bold=True)
            parts += text(subtitle, x + 2, y + LINE_PT * (len(title) + len(subtitle) / 2), "left")
            parts.append(
                f'<g transform="translate({x:.1f} {y + title_pt:.1f}) scale({scale:.4f})">'
            )
            parts += [*_matrix(matrix, grid), "</g>"]
        bottom = height * math.ceil(len(own) / across)
        parts += () if grid.numbered else _key(bottom)
        pages.append(image(parts, PAGE_PT, bottom + (0 if grid.numbered else _KEY_PT)))
    return pages


def _grid(matrices: Sequence[ShadedMatrix], *, numbered: bool) -> _Grid:
    left = 8 + BOLD * max(width_pt(name) for one in matrices for name in one.spoken)
    widths = {
        is_upright: [
            BOLD * width_pt(name)
            for one in matrices
            for name in one.responses
            if _is_upright(one, numbered) == is_upright
        ]
        for is_upright in (True, False)
    }
    top = 6 + max([LINE_PT, *widths[True]])
    wide, high = (max([22, *widths[False]]) + 1, 17) if numbered else (FONT_PT + 1, FONT_PT + 1)
    columns, rows = (max(len(getattr(m, a)) for m in matrices) for a in ("responses", "spoken"))
    return _Grid(numbered, left, top, wide, high, left + wide * columns, top + high * rows)


def _is_upright(matrix: ShadedMatrix, numbered: bool) -> bool:
    return upright(matrix) if numbered else max(map(len, matrix.responses)) > 1


def _best_fit(matrices: Sequence[ShadedMatrix], grid: _Grid, count: int) -> tuple[float, int, int]:
    """The largest scale at which `count` matrices share a page, how many then stand in a row, and
    the height of their titles."""
    fits = []
    for across in range(1, min(count, 4) + 1):
        room = PAGE_PT / across
        title_pt = LINE_PT * max(sum(map(len, _titles(one, room))) for one in matrices)
        height = (TALLEST_PT - _KEY_PT) / math.ceil(count / across) - title_pt - _BETWEEN_PT
        scale = min(1, (room - _BETWEEN_PT / 2) / grid.width, max(height, 1) / grid.height)
        fits.append((scale, across, title_pt))
    return max(fits)


def _titles(matrix: ShadedMatrix, room: float) -> tuple[list[str], list[str]]:
    return wrapped(matrix.title, (room - 6) / BOLD), wrapped(matrix.subtitle, room - 6)


def _matrix(matrix: ShadedMatrix, grid: _Grid) -> Iterator[str]:
    wide, high = grid.cell_width, grid.cell_height
    for column, name in enumerate(map(printable, matrix.responses)):
        x, y = grid.left + wide * (column + 0.5), grid.top - 3
        if _is_upright(matrix, grid.numbered):
            yield from upright_text([name], x, y)
        else:
            yield from text([name], x, y - 4, bold=True)
    for row, (name, cells) in enumerate(shaded(matrix)):
        y = grid.top + high * row
        yield from text([printable(name)], grid.left - 4, y + high / 2, "right", bold=True)
        for column, cell in enumerate(cells):
            x = grid.left + wide * column
            if cell:
                yield box(x, y, wide, high, f'fill="{fill(cell.depth)}"')
            if cell and grid.numbered:
                yield from text([cell.text], x + wide / 2, y + high / 2, colour=cell.ink)
    size = wide * len(matrix.responses), high * len(matrix.spoken)
    yield box(grid.left, grid.top, *size, f'fill="none" stroke="{SOFT}" stroke-width="0.5"')


def _key(top: float) -> Iterator[str]:
    for number, share in enumerate(_KEY_SHARES):
        yield box(2 + 50 * number, top + 4, 10, 10, f'fill="{fill(math.sqrt(share))}"')
        yield from text([f"{100 * share:.0f} %"], 15 + 50 * number, top + 9, "left")
    yield from text(["of each row"], 50 * len(_KEY_SHARES), top + 9, "left")
