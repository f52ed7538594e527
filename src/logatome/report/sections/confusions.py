"""Confusion matrices, people beside machines, and published ones for reference."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from logatome.analysis.confusions import Confusions, matrix_confusions
from logatome.analysis.groups import SIDE
from logatome.corpus.words import REJECTION
from logatome.errors import counted
from logatome.report.blocks import (
    Block,
    Caveat,
    Download,
    Folded,
    Heading,
    Matrices,
    Paragraph,
    ReportTable,
    Section,
    ShadedMatrix,
    choice,
)
from logatome.report.context import Reference
from logatome.report.data import PLACE, ReportData
from logatome.report.matrix_sets import MatrixSet
from logatome.report.naming import Labels
from logatome.report.phone_figures import link_figure
from logatome.report.shading import to_shade
from logatome.report.wording import count_column, main_column, text_column

TITLE = "Confusions"

_READABLE_PHONES = 40


def confusions(data: ReportData, views: Sequence[MatrixSet], left_out: int) -> Section:
    """The section with the confusion matrices. Call it after all other sections that show matrices,
    since it also fills the lists of trials behind theirs.
    """
    shown_views = [
        Folded(view.label, [*link_figure(data, view), *view_blocks(data, view, data.lists.key)])
        for view in views
    ]
    contents = data.lists.fill()
    blocks = [*([Paragraph(contents)] if contents else []), *choice("Show", shown_views)]
    if left_out and set(data.styles) - set(data.without_responses):
        keys_of_cell = SIDE, *PLACE, data.pool, "target", "response_target"
        cells = data.all_trials.lazy().group_by(keys_of_cell, maintain_order=True)
        counts = cells.agg(pl.sum("count")).collect(engine="streaming")
        caption = "The counts in every condition and at every level are in one file."
        blocks.append(Download("confusions", caption, data.ordered(counts)))
    for reference in data.context.references:
        blocks += _reference(reference)
    return Section("confusions", TITLE, blocks)


def cells_of(matrices: Mapping[str, Confusions]) -> pl.DataFrame:
    """The numbers behind matrices: each cell that is not empty, with its interval."""
    return pl.concat(
        matrix.cell_intervals().select(pl.lit(side).alias("side"), pl.all())
        for side, matrix in matrices.items()
    )


def how_to_read(matrices: Mapping[str, Confusions]) -> str:
    """The sentence of a caption that explains the rows and columns of a confusion matrix."""
    rejections = any(REJECTION in matrix.responses for matrix in matrices.values())
    return "Rows are what was spoken and columns what was answered, in per cent of each row." + (
        f" {REJECTION} is a rejection." if rejections else ""
    )


def view_blocks(
    labels: Labels, view: MatrixSet, key: Callable[[Confusions], int | None]
) -> Iterator[Block]:
    """The figure of a set of confusion matrices, under a table if they are too large to read. `key`
    gives the number under which each one's trials are listed."""

    def drawn(side: str, matrix: Confusions) -> ShadedMatrix:
        one = replace(to_shade(labels.name(side), matrix, labels.phone), trials=key(matrix))
        # Near the threshold, accuracy says only how the trials were chosen.
        return replace(one, subtitle=counted(matrix.trials or 0, "trial")) if view.levels else one

    cells = cells_of(view.matrices)
    subject = "Confusion matrices" if len(view.matrices) > 1 else "Confusion matrix"
    figure = Matrices(
        view.named("confusions"),
        f"{subject}{view.aside}. {how_to_read(view.matrices)}{view.levels}",
        cells,
        [drawn(side, matrix) for side, matrix in view.matrices.items()],
    )
    phones = max(len(matrix.spoken) for matrix in view.matrices.values())
    if phones <= _READABLE_PHONES:
        yield figure
        return
    errors = cells.filter(pl.col("spoken") != pl.col("response"))
    yield ReportTable(
        view.named("commonest-confusions"),
        f"The commonest confusions{view.aside}, in per cent of what was spoken.{view.levels}",
        errors.sort("share", descending=True, maintain_order=True),
        [
            labels.side_column(),
            text_column("Spoken", "spoken", labels.phone),
            text_column("Response", "response", labels.phone),
            count_column("Times", "count"),
            count_column("Of trials", "trials"),
            main_column("Share (%)", "share"),
        ],
    )
    yield Folded(f"The whole matrices, of {phones} rows", [figure])


def _reference(reference: Reference) -> Iterator[Block]:
    matrices = {"reference": matrix_confusions(reference.per_cent, per_cent=True)}
    yield Heading(f"Published reference: {reference.title}")
    yield Caveat(
        f"These figures are from {reference.source}. Other listeners heard other recordings, and "
        "no figure of this report uses them.",
        lead="Not a result of this study.",
    )
    yield Matrices(
        "published-reference",
        f"Published reference: {reference.title}. {how_to_read(matrices)}",
        cells_of(matrices),
        [to_shade("Published reference", matrices["reference"])],
    )
