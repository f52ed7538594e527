"""The sections on transmitted information, phonetic features, and what voicing features add."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from logatome.analysis.accuracy import accuracy
from logatome.analysis.confusions import Confusions
from logatome.analysis.estimate import Undefined
from logatome.analysis.features import feature_matrices
from logatome.analysis.information import information as information_of
from logatome.analysis.sinfa import sinfa
from logatome.corpus.words import REJECTION
from logatome.report.blocks import (
    Block,
    Column,
    Figure,
    Folded,
    Matrices,
    Paragraph,
    ReportTable,
    Section,
    choice,
    walk,
)
from logatome.report.data import ReportData
from logatome.report.matrix_sets import MatrixSet
from logatome.report.naming import Labels
from logatome.report.plots.information import CORRECTED, information_chart, information_table
from logatome.report.sections.confusions import cells_of, how_to_read
from logatome.report.shading import to_shade
from logatome.report.wording import (
    count_column,
    figure_cell,
    figure_column,
    joined,
    main_column,
    per_cent,
    points,
    text_column,
    three_places,
)
from logatome.tables.text import normal


def information(
    labels: Labels,
    views: Sequence[MatrixSet],
    *,
    detailed: Sequence[MatrixSet],
    by_level: Sequence[Folded] = (),
) -> Section:
    """The section on transmitted information: Meyer's Table 2 for each set of matrices in `views`,
    and each feature's own matrices for those in `detailed`. The figures `by_level` come first."""
    blocks = choice(
        "Show",
        [
            Folded(
                view.label,
                [
                    *information_blocks(labels, view),
                    *(_details(labels, view) if view in detailed else ()),
                ],
            )
            for view in views
        ],
    )
    blocks = [*choice("Against the level", by_level), *blocks]
    methods = list(_methods(views, blocks, by_level=bool(by_level)))
    return Section("information", "Information", blocks, methods=methods)


def _methods(
    views: Sequence[MatrixSet], blocks: Sequence[Block], *, by_level: bool
) -> Iterator[str]:
    """Sentences on the estimates that the tables among `blocks` hold."""
    tables = [block.numbers for block in walk(blocks) if isinstance(block, ReportTable)]
    made = {cells.name for table in tables for cells in table if cells.count()}
    if "transmitted_bits" not in made:
        return
    matrices = [matrix for view in views for matrix in view.matrices.values()]
    clauses = ["Transmitted information (Miller and Nicely, 1955) was computed from the confusions"]
    if any(view.levels for view in views):
        each = "level by level and pooled " if by_level else ""
        clauses.append(f"on a ladder {each}at levels near each listener's threshold")
    if any(REJECTION in matrix.responses for matrix in matrices):
        clauses.append("with a rejection as one more response")
    yield f"{', '.join(clauses)}."
    if "corrected_bits" in made:
        rows = [matrix.source.sample.rows for matrix in matrices if matrix.source]
        few = [f"{n}s" for n in ("listener", "talker") if any(r[n].n_unique() > 1 for r in rows)]
        jackknife = f" and, by the jackknife, for few {joined(few)}" if few else ""
        yield f"It was corrected for few trials (Chao, Wang and Jost, 2013){jackknife}."
    if "step" in made:
        yield "Features were ranked by sequential information analysis (Wang and Bilger, 1973)."


def _columns() -> list[Column]:
    return [
        count_column("Trials", "trials"),
        figure_column("Entropy (bits)", "entropy_bits", three_places),
        figure_column("Plain (bits)", "transmitted_bits", three_places),
        Column("Plain (%)", lambda row: figure_cell(row, "relative", points)),
        main_column("Corrected (bits)", "corrected_bits", three_places),
        Column("Corrected (%)", lambda row: figure_cell(row, CORRECTED[0], points, CORRECTED[1:])),
    ]


def information_blocks(labels: Labels, view: MatrixSet) -> Iterator[Block]:
    """The table of transmitted information for a set of matrices, under a plot if there are
    phonetic features."""
    table = information_table(view.matrices, labels.context.features)
    if not table["transmitted_bits"].count():
        why = joined(table["undefined"].drop_nulls().unique(maintain_order=True).to_list())
        yield Paragraph(f"Transmitted information{view.aside} is undefined, because {why}.")
        return
    features = table["feature"].unique(maintain_order=True).to_list()
    if len(features) > 1:
        how = "corrected for small samples, with 95 % intervals"
        if table[CORRECTED[0]].has_nulls():
            how = "by the plain estimate"
        caption = f"Transmitted information as a share of the entropy{view.aside}, {how}."
        chart = information_chart(table, labels.styles)
        yield Figure(view.named("information"), caption + view.levels, table, chart)
    yield ReportTable(
        view.named("information"),
        f"Transmitted information{view.aside}, in bits and as a share of the entropy. The plain "
        "estimate is that of Miller and Nicely, with a rejection as one more response. Few trials, "
        "listeners or talkers inflate it, and the corrected estimate allows for that."
        + view.levels,
        table,
        [text_column("Feature", "feature"), labels.side_column(), *_columns()],
    )


def _details(labels: Labels, view: MatrixSet) -> Iterator[Block]:
    by_feature: dict[str, dict[str, Confusions]] = {}
    reasons = []
    for side, matrix in view.matrices.items():
        found = feature_matrices(matrix, labels.context.features)
        if isinstance(found, Undefined):
            reasons.append(found.reason)
        else:
            for feature, merged in found.items():
                by_feature.setdefault(feature, {})[side] = merged
    for reason in dict.fromkeys(reasons):
        yield Paragraph(f"Phonetic features are undefined, because {reason}.")
    if by_feature and labels.context.full_report:
        yield Folded("Matrices of phonetic features", list(_features(labels, view, by_feature)))
    if by_feature:
        yield Folded("Sequential information analysis (SINFA)", list(_sinfa(labels, view)))


def _sinfa(labels: Labels, view: MatrixSet) -> Iterator[Block]:
    tables = []
    for side, matrix in view.matrices.items():
        steps = sinfa(matrix, labels.context.features)
        if isinstance(steps, Undefined):
            yield Paragraph(f"For {labels.mention(side)} it is {steps}.")
        else:
            tables.append(steps.select(pl.lit(side).alias("side"), pl.all()))
    if tables:
        yield ReportTable(
            view.named("sinfa"),
            f"Sequential information analysis{view.aside}, after Wang and Bilger (1973). Each step "
            "takes the feature with the largest share of its remaining entropy transmitted, given "
            "the features before it. Ties enter together. The plain estimates decide the order, "
            "which may be another in another sample.",
            pl.concat(tables),
            [
                labels.side_column(),
                count_column("Step", "step"),
                text_column("Feature", "features"),
                figure_column("Entropy left (bits)", "entropy_bits", three_places),
                figure_column("Plain (bits)", "transmitted_bits", three_places),
                Column("Plain (%)", lambda row: points(row["relative"])),
                main_column("Corrected (bits)", "corrected_bits", three_places),
            ],
        )


def _both_rates(matrix: Confusions) -> str:
    mean, pooled = float(matrix.mean_of_rows()), float(matrix.accuracy())
    return f"mean of rows {per_cent(mean)}, pooled {per_cent(pooled)}"


def _features(
    labels: Labels, view: MatrixSet, by_feature: Mapping[str, Mapping[str, Confusions]]
) -> Iterator[Block]:
    rows = [
        {"feature": feature, "side": side, "trials": matrix.trials}
        | {
            name + end: figure
            for name, rate in (
                ("mean_of_rows", matrix.mean_of_rows()),
                ("pooled", matrix.accuracy()),
            )
            for end, figure in (("", rate.value), ("_low", rate.ci_low), ("_high", rate.ci_high))
        }
        for feature, matrices in by_feature.items()
        for side, matrix in matrices.items()
    ]
    yield ReportTable(
        view.named("feature-accuracy"),
        f"Accuracy of each feature{view.aside}. The mean of the rows is Meyer's “total accuracy”, "
        "in which each class counts alike. In the pooled rate each trial counts alike.",
        pl.DataFrame(rows, infer_schema_length=None),
        [
            text_column("Feature", "feature"),
            labels.side_column(),
            count_column("Trials", "trials"),
            figure_column("Mean of rows (%)", "mean_of_rows"),
            figure_column("Pooled (%)", "pooled"),
        ],
    )
    for feature, matrices in by_feature.items():
        yield Matrices(
            view.named(f"feature-{feature}"),
            f"Confusions of {feature}{view.aside}. {how_to_read(matrices)}",
            cells_of(matrices),
            [
                replace(to_shade(labels.name(side), matrix), subtitle=_both_rates(matrix))
                for side, matrix in matrices.items()
            ],
        )


_VOICING_PAIRS = (("b", "p"), ("p", "b"), ("g", "k"), ("k", "g"))


def voicing(data: ReportData, views: Sequence[MatrixSet]) -> Section:
    """The section on what voicing features add. It is empty unless two machines differ only by
    them."""
    blocks = [
        block
        for name, machine in data.context.machines.items()
        if name in data.styles and machine.adds_voicing_to in data.styles
        for block in _voicing_pair(data, views, str(machine.adds_voicing_to), name)
    ]
    return Section("voicing", "Voicing features", blocks)


def _voicing_pair(
    data: ReportData, views: Sequence[MatrixSet], plain: str, voiced: str
) -> Iterator[Block]:
    rows = [
        {"view": view.label, "side": side} | figures
        for view in views
        if {plain, voiced} <= set(view.matrices)
        for side in (plain, voiced)
        if (figures := _voicing_figures(data, view, side))
    ]
    subject = f"{data.name(voiced)} is {data.name(plain)} with voicing features added."
    if not rows:
        yield Paragraph(
            f"{subject} Their effect on the voicing information is undefined, because no closed "
            "set has both voiced and unvoiced target phones. Their effect on accuracy is under "
            "Tests."
        )
        return
    table = pl.DataFrame(rows, infer_schema_length=None)
    yield ReportTable(
        f"voicing-{voiced}",
        f"{subject} The voicing information that each transmits, plain and corrected, and how "
        "often it takes one stop for its partner in voicing.",
        table,
        [
            *([text_column("Where", "view")] if any(table["view"]) else []),
            data.side_column("Machine"),
            count_column("Trials", "trials"),
            figure_column("Entropy (bits)", "entropy_bits", three_places),
            figure_column("Plain (bits)", "transmitted_bits", three_places),
            figure_column("Corrected (bits)", "corrected_bits", three_places),
            *(
                figure_column(f"{a} → {b} (%)", f"{a}_as_{b}")
                for a, b in _VOICING_PAIRS
                if f"{a}_as_{b}" in table.columns
            ),
        ],
    )


def _voicing_figures(data: ReportData, view: MatrixSet, side: str) -> dict[str, object]:
    matrix = view.matrices[side]
    found = information_of(matrix, data.context.features)
    found = found.filter(pl.col("feature").is_in(["voicing", "voice"]))
    if found.is_empty():
        return {}
    limits = {"corrected_bits_low": "ci_low", "corrected_bits_high": "ci_high"}
    figures = found.select(
        "trials", "entropy_bits", "transmitted_bits", "corrected_bits", "undefined", **limits
    ).row(0, named=True)
    phones = {normal(phone): phone for phone in matrix.spoken}
    for a, b in _VOICING_PAIRS:
        if a in phones and b in phones:
            # With the partner as the right answer, accuracy is how often it was given.
            spoken = view.trials(side).filter(target=phones[a])
            given = accuracy(
                spoken.with_columns(word=pl.lit(phones[b]), response="response_target")
            )
            columns = {
                "": "accuracy",
                "_low": "ci_low",
                "_high": "ci_high",
                "_count": "correct",
                "_trials": "trials",
            }
            figures |= {f"{a}_as_{b}{end}": given[name].item() for end, name in columns.items()}
    return figures
