"""The prediction beside people: its error at the threshold, and its agreement word by word."""

from collections.abc import Iterator, Sequence

import polars as pl

from logatome.analysis.curves.gaps import Gap
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import CORE
from logatome.analysis.prediction import WordAgreement, word_agreement
from logatome.errors import counted
from logatome.report.blocks import Block, Figure, Paragraph, ReportTable, Section
from logatome.report.data import ReportData
from logatome.report.drawing.chart import Chart
from logatome.report.plots.prediction import agreement_panel
from logatome.report.wording import (
    capital,
    estimate_column,
    estimate_table,
    estimated,
    points,
    two_places,
)
from logatome.trials import HUMANS

_PANELS = 2
_ERROR = (
    "The error of a prediction was its threshold's distance from people's, on the recordings that "
    "both heard."
)
_BY_WORD = (
    "For accuracy by word, people's trials near their own thresholds were set against the "
    "prediction at the same distances from its threshold, and Pearson's correlation was taken over "
    "the words."
)


def prediction(data: ReportData, gaps: Sequence[Gap]) -> Section:
    """The section that sets the prediction beside people. It is empty unless both heard one
    ladder."""
    errors = [gap for gap in gaps if gap.second in data.predictors]
    if not errors:
        return Section("prediction", "Prediction", [])
    blocks: list[Block] = [_errors(data, errors)]
    trials = data.all_trials.select(CORE)
    for side in data.predictors:
        agreements = {}
        for name in (error.condition for error in errors if error.second == side):
            curves = data.curves[name]
            found = word_agreement(trials, curves[HUMANS], curves[side], data.own_curves(name))
            if isinstance(found, Undefined):
                blocks.append(Paragraph(f"In “{name}”, the agreement by word is {found}."))
            else:
                agreements[name] = found
        blocks += _figures(data, side, agreements)
    methods = [_ERROR, *([_BY_WORD] if any(isinstance(b, Figure) for b in blocks) else [])]
    return Section("prediction", "Prediction", blocks, methods=methods)


def _errors(data: ReportData, errors: Sequence[Gap]) -> ReportTable:
    table = estimate_table(
        {
            "condition": error.condition,
            "predictor": error.second,
            "human_threshold": (curves := data.curves[error.condition])[HUMANS].threshold,
            "predicted_threshold": curves[error.second].threshold,
            "error": error.at_threshold,
            "human_slope": curves[HUMANS].slope,
            "predicted_slope": curves[error.second].slope,
        }
        for error in errors
    )
    ladder, unit = data.ladder_columns(table)
    return ReportTable(
        "prediction-errors",
        "The error of the prediction at the threshold, on the recordings that both heard. "
        "It is positive where people did better than predicted. Slopes are in points per "
        f"{unit.strip(' ()') or 'unit'}.",
        table,
        [
            *ladder,
            *([data.side_column("Predictor", "predictor")] if len(data.predictors) > 1 else []),
            estimate_column(f"{data.name(HUMANS)}{unit}", "human_threshold"),
            estimate_column(f"Predicted{unit}", "predicted_threshold"),
            estimate_column(f"Error{unit}", "error"),
            estimate_column("Their slope", "human_slope", points),
            estimate_column("Predicted slope", "predicted_slope", points),
        ],
    )


def _correlations(data: ReportData, agreements: dict[str, WordAgreement]) -> str:
    return "; ".join(
        estimated(found.correlation, two_places, "")
        + f" over {counted(len(found.words), 'word')}"
        + data.in_condition(name)
        for name, found in agreements.items()
    )


def _figures(data: ReportData, side: str, agreements: dict[str, WordAgreement]) -> Iterator[Figure]:
    targets = dict(data.all_trials.select("word", "target").unique().iter_rows())
    by_target = len(set(targets.values())) == len(targets)
    label = (lambda word: data.phone(targets[word])) if by_target else data.label
    ladders = list(agreements)
    for start in range(0, len(ladders), _PANELS):
        shown = {name: agreements[name] for name in ladders[start : start + _PANELS]}
        name = f"prediction-by-word-{side}-{ladders[start]}"
        panels = [
            agreement_panel(found, data.styles[side], label, data.context.pooled, ladder)
            for ladder, found in shown.items()
        ]
        yield Figure(
            name,
            f"{capital(data.mention(side))} against people, word by word near the threshold. "
            "Each side is taken at the same distances from its own threshold. On the dotted line "
            f"they agree. The correlation is {_correlations(data, shown)}.",
            pl.concat(
                found.words.select(
                    pl.lit(ladder).alias("condition"),
                    pl.all(),
                    correlation=found.correlation.value,
                )
                for ladder, found in shown.items()
            ),
            Chart(panels),
        )
