"""The plots of confusions: the whole matrix, and lines between the phones that are confused."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from logatome.analysis.confusions import Confusions, RowNames, as_confusions, is_trials
from logatome.analysis.groups import of_side, trial_table
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError
from logatome.report.drawing.axes import in_lines, new_axes, to_axes
from logatome.report.drawing.chart import MAX_LABELS, Axis, Line, Panel, Rows, Style
from logatome.report.plots.arguments import one_side
from logatome.report.shading import fill, shaded, to_shade, upright

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINKS_PER_ROW = 1.5
_WIDEST_PT = 4
_ROW_PT = 16
_TALLEST_PT = 450
_MOST_NUMBERED = 30
"""In a matrix with more columns than this, numbers would be too small to read."""


def strongest_links(matrices: Mapping[str, Confusions]) -> tuple[list[str], pl.DataFrame]:
    """The confusions worth drawing: the phones in the order of the picture's rows, and a table with
    `side`, `spoken`, `response`, `count` and the `share` of what was spoken.

    A confusion must have occurred twice. The phones are the `MAX_LABELS` in the strongest
    confusions. One least share holds for all sides, so that none has far more links than rows.
    """
    links = pl.concat(_errors(side, matrix) for side, matrix in matrices.items())
    ends = pl.concat_list("spoken", "response").list.sort().alias("ends")
    strengths = links.group_by(ends, maintain_order=True).agg(pl.sum("share"))
    order = _side_by_side(strengths.sort(-pl.col("share"), maintain_order=True)["ends"].to_list())
    links = links.filter(pl.col("spoken").is_in(order), pl.col("response").is_in(order))
    most = max(1, int(_LINKS_PER_ROW * len(order)))
    last_kept = pl.col("share").top_k(most).min() * (pl.len() > most)
    least = max(links.group_by("side").agg(last_kept)["share"], default=0)
    links = links.filter(pl.col("share") >= least)
    return [phone for phone in order if phone in {*links["spoken"], *links["response"]}], links


def _errors(side: str, matrix: Confusions) -> pl.DataFrame:
    row, column = np.nonzero(matrix.cells >= 2 if matrix.trials else matrix.cells)
    cells = pl.DataFrame(
        {
            "spoken": pl.Series(matrix.spoken).gather(row),
            "response": pl.Series(matrix.responses).gather(column),
            "count": pl.Series(matrix.cells[row, column]).round().cast(pl.Int64),
            "share": matrix.shares[row, column],
        }
    )
    cells = cells.filter(pl.col("spoken") != pl.col("response"), pl.col("response") != REJECTION)
    named = cells.select(pl.lit(side).alias("side"), pl.all())
    return named if matrix.trials else named.with_columns(count=pl.lit(None, pl.Int64))


def _side_by_side(pairs: Sequence[Sequence[str]]) -> list[str]:
    """The phones of the first pairs, `MAX_LABELS` at most, with those of a pair near each other.

    Each phone starts as a list of its own. Each pair in turn joins the lists of its two phones,
    turned so that the two come closest.
    """
    list_of: dict[str, list[str]] = {}
    for first, second in pairs:
        if len(list_of.keys() | {first, second}) > MAX_LABELS:
            continue
        upper, lower = (list_of.setdefault(phone, [phone]) for phone in (first, second))
        if upper is not lower:
            joined = upper[:: 1 if 2 * upper.index(first) >= len(upper) - 1 else -1]
            joined += lower[:: 1 if 2 * lower.index(second) <= len(lower) - 1 else -1]
            list_of |= dict.fromkeys(joined, joined)
    return list(dict.fromkeys(phone for each in list_of.values() for phone in each))


def link_panels(
    order: Sequence[str],
    links: pl.DataFrame,
    styles: Mapping[str, Style],
    label: Callable[[str], str] = str,
) -> list[Panel]:
    """For each side a panel of its `strongest_links`, each a line from what was spoken on the left
    to what was answered on the right. Its width is in proportion to its share, in all panels."""
    names, most = [label(phone) for phone in order], max(links["share"])
    panels = []
    for side, style in styles.items():
        own = links.filter(side=side).sort("share", maintain_order=True)
        layers = [
            Line(
                [0, 1],
                [order.index(spoken), order.index(response)],
                style.colour,
                _WIDEST_PT * share / most,
                opacity=0.25 + 0.6 * (share / most) ** 2,
            )
            for spoken, response, share in own["spoken", "response", "share"].rows()
        ]
        panels.append(
            Panel(
                Axis("Spoken → answer", (0, 1)),
                Rows(names, names, striped=True),
                layers,
                style.name,
                height_pt=min(_ROW_PT * len(names), _TALLEST_PT),
                narrowest_pt=40,
                widest_pt=180,
            )
        )
    return panels


def confusion_links(
    trials: Any, *, side: str | None = None, labels: RowNames = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot which phones or words are taken for which, as lines from the spoken to the answered.

    The width of a line is in proportion to the share of the spoken phone's trials. Phones that are
    confused stand near each other. Of more than 40, those in the strongest confusions are shown.
    Rejections, confusions that occurred once, and the weakest of many are left out.

    Parameters
    ----------
    trials
        A Polars or pandas frame of trials, a `Confusions`, or an array of counts or per cent.
    side
        Whose trials to show: `humans` or a machine. By default the first of `logatome.sides`.
    labels
        For an array, the name of each column. Its rows have the first of these names.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = logatome.plot.confusion_links([[7, 3, 0], [2, 8, 0], [0, 0, 9]], labels=list("mns"))
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['m', 'n']
    """
    matrix, style = _matrix(trials, side, labels)
    order, links = strongest_links({"": matrix})
    if links.is_empty():
        raise LogatomeError("There are no confusions to plot: none occurred more than once.")
    return to_axes(link_panels(order, links, {"": style})[0], ax)


def confusions(
    trials: Any, *, side: str | None = None, labels: RowNames = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot a confusion matrix in per cent of each row, shaded as in the report.

    Parameters
    ----------
    trials
        A Polars or pandas frame of trials, a `Confusions`, or an array of counts or per cent.
    side
        Whose trials to show: `humans` or a machine. By default the first of `logatome.sides`.
    labels
        For an array, the name of each column. Its rows have the first of these names.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> logatome.plot.confusions([[9, 1], [2, 8]], labels=["p", "b"]).get_title()[:4]
    '85.0'
    """
    counts, style = _matrix(trials, side, labels)
    ax, matrix = ax or new_axes(), to_shade(style.name, counts, in_lines)
    fills = np.full((len(matrix.spoken), len(matrix.responses), 3), 255, np.uint8)
    for row, (_, cells) in enumerate(shaded(matrix)):
        for column, cell in enumerate(cells):
            if cell:
                fills[row, column] = list(bytes.fromhex(fill(cell.depth)[1:]))
            if cell and len(cells) <= _MOST_NUMBERED:
                looks = {"color": cell.ink, "size": min(10, 110 / len(cells))}
                ax.text(column, row, cell.text, looks, ha="center", va="center")
    ax.imshow(fills, aspect="auto")
    names: dict[str, Any] = {"size": min(10, 240 / len(fills)), "parse_math": False}
    ax.set_xticks(range(fills.shape[1]), matrix.responses, rotation=90 * upright(matrix), **names)
    ax.set_yticks(range(len(fills)), matrix.spoken, **names)
    ax.set_title(": ".join(filter(None, [in_lines(style.name), matrix.subtitle])), parse_math=False)
    ax.set(xlabel="Response", ylabel="Spoken")
    return ax


def _matrix(trials: Any, side: str | None, labels: RowNames) -> tuple[Confusions, Style]:
    """The matrix that a user gave, or that of one side of their trials, with that side's style."""
    if not is_trials(trials):
        return as_confusions(trials, labels), Style("")
    side, style = one_side(trials := trial_table(trials), side)
    return as_confusions(of_side(trials, side), labels), style
