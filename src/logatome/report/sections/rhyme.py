"""The scores of a rhyme test, corrected for guessing and pooled over its closed sets."""

from collections.abc import Iterator

import polars as pl

from logatome.analysis.groups import CORE
from logatome.analysis.rhyme import corrected_accuracy, feature_scores
from logatome.report.blocks import Block, Column, Paragraph, ReportTable, Section
from logatome.report.data import PLACE, ReportData
from logatome.report.wording import (
    count_column,
    main_column,
    text_column,
)
from logatome.trials import attribute_columns

_MAX_VALUES = 12
_METHOD = (
    "Scores were corrected for guessing as (n p − 1) / (n − 1), for accuracy p among n words, "
    "with a rejection credited as a guess."
)
_FEATURES = (
    "How often the response kept each feature of the spoken phone, corrected for guessing, with "
    "95 % intervals. Only closed sets that offer another value of the feature count, and guessing "
    "is the share of their words with the same value."
)


def rhyme(data: ReportData) -> Section:
    """The section with a rhyme test's scores: in all, by each attribute of the words, and by
    phonetic feature. It is empty for any other test."""
    if not data.is_rhyme_test:
        return Section("rhyme", "Rhyme test", [])
    scores = data.ordered(corrected_accuracy(data.core, PLACE))
    caption = "Scores corrected for guessing{}, with 95 % intervals."
    blocks: list[Block] = [
        Paragraph(_METHOD),
        ReportTable("corrected", caption.format(""), scores, _columns(data)),
    ]
    for name, values in _attributes_of_words(data):
        rows = data.trials.select(*CORE, value=values).drop_nulls("value")
        table = data.ordered(corrected_accuracy(rows, [*PLACE, "value"]))
        columns = _columns(data, text_column(name.capitalize(), "value"))
        blocks.append(
            ReportTable(f"corrected-by-{name}", caption.format(f", by {name}"), table, columns)
        )
    if (kept := feature_scores(data.core, PLACE, data.context.features)) is not None:
        columns = _columns(data, text_column("Feature", "feature"))
        blocks.append(ReportTable("corrected-by-feature", _FEATURES, data.ordered(kept), columns))
    return Section("rhyme", "Rhyme test", blocks, methods=[_METHOD])


def _columns(data: ReportData, *keys: Column) -> list[Column]:
    return [
        *data.place_columns(),
        data.side_column(),
        *keys,
        count_column("Trials", "trials"),
        count_column("Correct", "correct"),
        main_column("Corrected (%)", "corrected"),
    ]


def _attributes_of_words(data: ReportData) -> Iterator[tuple[str, pl.Expr]]:
    """The attributes that go with the word and have a few values, such as the position of the
    consonant or the feature that a pair tests."""
    for name in attribute_columns(data.trials):
        values = pl.nth(data.trials.columns.index(name))
        distinct, in_a_word = data.trials.select(
            distinct=values.drop_nulls().n_unique(),
            in_a_word=values.n_unique().over("set", "word").max(),
        ).row(0)
        if in_a_word == 1 and 1 < distinct <= _MAX_VALUES:
            yield name.replace("_", " "), values
