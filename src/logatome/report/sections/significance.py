"""Tests between conditions and between machines, and the sources of variance."""

from collections.abc import Iterator

import polars as pl

from logatome.analysis.conditions import sign_tests
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import of_side
from logatome.analysis.mixed_model import attribute_effect, mixed_model
from logatome.analysis.multiple import with_holm
from logatome.errors import some_of
from logatome.report.blocks import (
    Block,
    Column,
    Folded,
    Heading,
    Paragraph,
    ReportTable,
    Section,
    walk,
)
from logatome.report.data import ReportData
from logatome.report.findings import Findings
from logatome.report.sections.accuracy import with_basis
from logatome.report.wording import (
    count_column,
    figure_column,
    main_column,
    p_column,
    text_column,
    two_places,
)
from logatome.trials import attribute_columns

_MAX_MODELS = 3
_MAX_VALUES = 12
_HAS_NO_LEVELS = pl.col("level").count().over("condition") == 0

_METHODS = {
    "signs": (
        "Conditions were compared by a paired test with listeners and talkers (or recordings) as "
        "crossed samples, and by a sign test over listeners."
    ),
    "machines": "Recognisers were compared by a paired test on the stimuli that both heard.",
    "models": (
        "Sources of variance and effects of attributes were estimated by logistic models with "
        "crossed random effects, those of recordings included, in Laplace's approximation."
    ),
}


def significance(findings: Findings) -> Section:
    """The section with statistical tests: between machines, and between conditions without levels.
    A full report adds every two levels, and models of what accuracy varies with."""
    data, full = findings.data, findings.data.context.full_report
    if not data.places:
        return Section("tests", "Tests", [])
    parts = {
        "signs": list(_sign_tests(data, data.core if full else data.core.filter(_HAS_NO_LEVELS))),
        "machines": list(_machines(data, findings.machine_differences)),
        "models": list(_models(data)) if full else [],
    }
    blocks = [block for part in parts.values() for block in part]
    made = [
        name
        for name, part in parts.items()
        if any(isinstance(block, ReportTable) for block in walk(part))
    ]
    return Section("tests", "Tests", blocks, methods=[_METHODS[name] for name in made])


def _sign_tests(data: ReportData, trials: pl.DataFrame) -> Iterator[Block]:
    if trials["condition"].n_unique() < 2 or (table := sign_tests(trials)).is_empty():
        return

    def place(heading: str, name: str) -> Column:
        return Column(heading, lambda row: data.place((row[name], row[f"{name}_level"])), False)

    shown = ReportTable(
        "sign-tests",
        "Accuracy in the first condition minus that in the second, among listeners who heard both. "
        "Rejections are errors. The paired test decides, and its p has Holm's correction. Cox's "
        "sign test counts who did better, without ties. It holds for these recordings alone, and "
        "its one-sided p only if the direction was predicted.",
        table,
        [
            place("First", "first"),
            place("Second", "second"),
            main_column("Difference (points)", "difference"),
            p_column(),
            count_column("First better", "first_better"),
            count_column("Second better", "second_better"),
            count_column("Ties", "ties"),
            p_column("Sign test, one-sided", "p_one_sided", marked=False),
            p_column("Sign test, two-sided", "p_two_sided", marked=False),
        ],
    )
    yield Folded("Between every two conditions", [with_basis(shown)])


def _machines(data: ReportData, table: pl.DataFrame | None) -> Iterator[Block]:
    if table is None or table.is_empty():
        return
    pooled = " A ladder's levels are pooled." if data.ladders else ""
    shown = ReportTable(
        "machine-differences",
        "The first machine's accuracy minus the second's, on the stimuli that both heard. The test "
        f"is paired, with talkers as the sample unless they are few.{pooled}",
        table,
        [
            *data.condition_columns(),
            data.side_column("First", "first"),
            data.side_column("Second", "second"),
            count_column("Stimuli", "stimuli"),
            figure_column("First (%)", "first_accuracy"),
            figure_column("Second (%)", "second_accuracy"),
            main_column("Difference (points)", "difference"),
            p_column(),
        ],
    )
    yield Folded("Between machines", [with_basis(shown)])


def _models(data: ReportData) -> Iterator[Block]:
    heard = [side for side in data.styles if side in data.summary["side"]]
    sides = heard[:_MAX_MODELS]
    effects: list[dict[str, object]] = []
    variances, contrasts, missing = [], [], []
    for side in sides:
        trials, named = of_side(data.trials, side), pl.lit(side).alias("side")
        model = mixed_model(trials)
        if isinstance(model, Undefined):
            missing.append(Paragraph(f"The model of {data.mention(side)} is {model}."))
            continue
        variances.append(
            model.variances.select(named, pl.lit(model.trials).alias("trials"), pl.all())
        )
        for name in attribute_columns(trials):
            if not 1 < trials[name].drop_nulls().n_unique() <= _MAX_VALUES:
                continue
            effect, row = attribute_effect(trials, name), {"attribute": name, "side": side}
            if isinstance(effect, Undefined):
                effects.append({**row, "undefined": effect.reason})
                continue
            effects.append({**row, "trials": effect.trials, "p": effect.p})
            keys = (
                pl.lit(name).alias("attribute"),
                named,
                pl.lit(effect.reference).alias("reference"),
            )
            contrasts.append(effect.contrasts.select(*keys, pl.all()))
    yield Heading("What accuracy varies with")
    if left_out := [data.name(side) for side in heard[_MAX_MODELS:]]:
        yield Paragraph(
            f"Models were fitted for the first {len(sides)} listeners, and not for "
            f"{some_of(left_out)}."
        )
    yield from missing
    if variances:
        yield from _variances(data, pl.concat(variances))
    if effects:
        yield from _effects(data, effects, contrasts)


def _source(name: str) -> str:
    return {"talker:word": "a talker's way with a word", "file": "recording"}.get(name, name)


def _variances(data: ReportData, table: pl.DataFrame) -> Iterator[Block]:
    """The table of how much variance is due to listeners, talkers and so on. Sources that cannot be
    estimated are named under it."""
    is_known = pl.col("sd").is_not_null().any().over("source")
    yield ReportTable(
        "variance",
        "A logistic model of a right answer, with crossed random effects. The standard deviation "
        "is in log odds. What the shares leave of 100 % is chance from trial to trial, and what is "
        "undefined. Each level of a ladder counts as a condition. The intervals take each source "
        "to vary normally, and are too narrow if a few listeners or talkers lie far from the rest.",
        table.filter(is_known),
        [
            data.side_column(),
            text_column("Source", "source", _source),
            count_column("Levels", "levels"),
            count_column("Trials", "trials"),
            main_column("Standard deviation", "sd", two_places),
            figure_column("Share of variance (%)", "share"),
        ],
    )
    unknown = table.filter(~is_known).unique("source", keep="first", maintain_order=True)
    if len(unknown):
        reasons = (
            f"{_source(source)}, because {why}"
            for source, why in unknown.select("source", "undefined").rows()
        )
        yield Paragraph(f"Undefined: {'; '.join(reasons)}.")


def _effects(
    data: ReportData, effects: list[dict[str, object]], contrasts: list[pl.DataFrame]
) -> Iterator[Block]:
    schema = {
        "attribute": pl.String,
        "side": pl.String,
        "trials": pl.Int64,
        "p": pl.Float64,
        "undefined": pl.String,
    }
    keys = [text_column("Attribute", "attribute"), data.side_column()]
    yield ReportTable(
        "attribute-effects",
        "Does accuracy depend on an attribute, beyond what listeners, talkers, words, recordings "
        "and conditions explain? Each p is of the test that all its values are alike.",
        with_holm(pl.DataFrame(effects, schema)).sort("attribute", maintain_order=True),
        [*keys, count_column("Trials", "trials"), p_column("p", "p", marked=False), p_column()],
    )
    if contrasts:
        table = ReportTable(
            "attribute-contrasts",
            "The odds of a right answer with each value, against the value with the most trials. "
            "Holm's correction is within each attribute and listener.",
            pl.concat(contrasts).sort("attribute", maintain_order=True),
            [
                *keys,
                text_column("Value", "value"),
                text_column("Against", "reference"),
                count_column("Trials", "trials"),
                count_column("Correct", "correct"),
                main_column("Odds ratio", "odds_ratio", two_places),
                p_column(),
            ],
        )
        yield Folded("Value by value", [table])
