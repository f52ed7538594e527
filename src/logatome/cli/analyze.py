"""`logatome analyze`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import logatome
from logatome.cli.display import accuracy_cells, print_answer, print_notes, print_table, written
from logatome.cli.options import JobsOption
from logatome.errors import LogatomeError

if TYPE_CHECKING:
    from logatome.analysis.curves.curve import Curve
    from logatome.analysis.estimate import Estimate
    from logatome.commands.analysis_result import Analysis, Group

_READING = "How to read the file"


def _several(metavar: str, help: str, panel: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=f"{help} May be repeated.", rich_help_panel=panel)


def analyze(
    file: Annotated[
        Path,
        typer.Argument(
            help="A confusion matrix, a trial table, or a folder of these or of results."
        ),
    ],
    features: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table of phones and their features, not the built-in."
        ),
    ] = None,
    by: Annotated[list[str] | None, _several("COLUMN", "Make a group of each value.")] = None,
    level: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Fit curves along this column. By default one of SNRs."
        ),
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="The unit of the levels, unless the column's name tells."
        ),
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="PER_CENT",
            help="The accuracy at the threshold, as in 50. By default halfway from chance to 100.",
        ),
    ] = None,
    words_sampled: Annotated[
        bool,
        typer.Option("--words-sampled", help="Let intervals also hold for other such words."),
    ] = False,
    tally_listener_sd: Annotated[
        float | None,
        typer.Option(
            metavar="SD",
            help="How much the listeners behind tallies differ, in log odds. By default 0.4.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compare the conditions with this one, not the first."),
    ] = None,
    reject: Annotated[
        list[str] | None, _several("TEXT", 'A response that means "could not tell", besides *.')
    ] = None,
    phones: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="Restrict the analysis to these phones or words."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, and write a report only with --out.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the report here, not to ./NAME-report."),
    ] = None,
    full_report: Annotated[
        bool,
        typer.Option("--full-report", help="Give the report every analysis, not only the usual."),
    ] = False,
    jobs: JobsOption = None,
    column: Annotated[
        list[str] | None,
        _several("OURS=YOURS", "Your name for a column, as in response=key.keys.", _READING),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="Take the word from the stimulus's file name, as in {word}_{talker}.wav.",
            rich_help_panel=_READING,
        ),
    ] = None,
    buttons: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,...",
            help="The labels of the buttons, where a response is an index from 0.",
            rich_help_panel=_READING,
        ),
    ] = None,
    key: Annotated[
        list[str] | None, _several("KEY=WORD", "The word for which a key stands.", _READING)
    ] = None,
    only: Annotated[
        list[str] | None, _several("COLUMN=VALUE", "Read only these rows.", _READING)
    ] = None,
    skip: Annotated[
        list[str] | None, _several("COLUMN=VALUE", "Leave out these rows.", _READING)
    ] = None,
    per_cent: Annotated[
        bool | None,
        typer.Option(
            "--per-cent/--counts",
            help="What a matrix holds, where its row totals do not tell.",
            rich_help_panel=_READING,
        ),
    ] = None,
    trials_per_row: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The trials behind each row of a matrix in per cent, for intervals.",
            rich_help_panel=_READING,
        ),
    ] = None,
    alternatives: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="How many words there were to choose from, where the trials do not show them all.",
            rich_help_panel=_READING,
        ),
    ] = None,
    spoken_in: Annotated[
        str | None,
        typer.Option(
            metavar="rows|columns",
            help="Where a matrix has the spoken words.",
            rich_help_panel=_READING,
        ),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The code page of a file that is not in Unicode, as in cp1250.",
            rich_help_panel=_READING,
        ),
    ] = None,
) -> None:
    """Analyse a confusion matrix or a trial table, with no study, and write a report."""
    result = logatome.analyze(
        file,
        features=features,
        by=by or (),
        level=level,
        unit=unit,
        criterion=criterion,
        baseline=baseline,
        words_sampled=words_sampled,
        tally_listener_sd=tally_listener_sd,
        reject=reject,
        phones=_items(phones),
        columns={role: ",".join(names) for role, names in _pairs("--column", column).items()},
        pattern=pattern,
        buttons=_items(buttons),
        keys={name: words[-1] for name, words in _pairs("--key", key).items()},
        only=_pairs("--only", only),
        skip=_pairs("--skip", skip),
        per_cent=per_cent,
        trials_per_row=trials_per_row,
        alternatives=alternatives,
        spoken_in=spoken_in,
        encoding=encoding,
        report=not as_json,
        full_report=full_report,
        out=out,
        jobs=jobs,
    )
    print_notes(result.notes)
    if as_json:
        typer.echo(json.dumps(result.to_json(), indent=2, allow_nan=False))
    else:
        print_answer(result.answer)
        _print_tables(result)
    if result.report:
        typer.echo(f"Report: {result.report}", err=as_json)


def _items(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [item.strip() for item in text.split("," if "," in text else None)]


def _pairs(option: str, texts: list[str] | None) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not sign:
            raise LogatomeError(f'{option} takes NAME=VALUE, but "{text}" has no equals sign.')
        pairs.setdefault(name.strip(), []).append(value.strip())
    return pairs


def _print_tables(result: "Analysis") -> None:
    from logatome.analysis.information import TOTAL

    def named(group: "Group", cells: dict[str, str]) -> dict[str, str]:
        return {
            "Group": ", ".join(f"{k} {'(empty)' if v is None else v}" for k, v in group.key.items())
        } | cells

    groups = result.groups
    at_one_level = [group for group in groups if not group.tracked and not group.levels]
    print_table([named(g, accuracy_cells(g.accuracy)) for g in at_one_level], names=1)
    print_table([named(g, _curve_cells(g, curve)) for g in groups for curve in g.curves], names=2)
    print_table(_benefit_rows(result), names=3)
    rows = [
        (group, row)
        for group in groups
        for row in group.information.iter_rows(named=True)
        if len(groups) <= 2 or row["feature"] == TOTAL
    ]
    information = [
        named(
            group,
            {
                "Information": row["feature"],
                "Entropy (bits)": written(row["entropy_bits"], ".3f"),
                "Transmitted": written(row["transmitted_bits"], ".3f"),
                "Relative": written(row["relative"], ".1%"),
                "Corrected": written(row["corrected_bits"], ".3f"),
            },
        )
        for group, row in rows
        if row["transmitted_bits"] is not None
    ]
    print_table(information, names=2)
    if information and (ends := [level for group in groups for level in group.levels or ()]):
        typer.echo(f"Information pools the levels heard, from {min(ends):g} to {max(ends):g}.")
    if any(group.tracked for group in groups):
        typer.echo(
            "The levels followed the answers, so there is no overall accuracy. People's threshold "
            "is the listeners' mean, and SD is the spread of their own thresholds."
        )
    for why in dict.fromkeys(
        row["undefined"] for _, row in rows if row["transmitted_bits"] is None
    ):
        typer.echo(f"Transmitted information is undefined, because {why}.")


def _benefit_rows(result: "Analysis") -> list[dict[str, str]]:
    """The benefits of people together and of each machine."""
    from logatome.analysis.contrasts import UNNAMED_UNIT
    from logatome.analysis.estimate import Estimate

    sides = result.sides
    figures = "benefit", "ci_low", "ci_high", "above", "below"
    return [
        {
            "Listener": row["listener"] if len(sides) > 1 else "",
            "Condition": row["condition"],
            "Baseline": row["baseline"],
            "Level": written(row["level"], "g"),
            "Benefit": Estimate(*(row[name] for name in figures)).text(
                "" if row["unit"] == UNNAMED_UNIT else row["unit"]
            ),
            "p": "< 0.001"
            if row["p"] is not None and row["p"] < 0.001
            else written(row["p"], ".3f"),
            "With people": row["agreement"] or "",
        }
        for row in result.contrasts.iter_rows(named=True)
        if row["listener"] in sides
    ]


def _curve_cells(group: "Group", curve: "Curve") -> dict[str, str]:
    from logatome.analysis.curves.distance import if_informative

    ladder = curve.condition

    def text(figure: "Estimate") -> str:
        return if_informative(figure, (c for c in group.curves if c.condition == ladder)).text()

    gap = "".join(text(g.at_threshold) for g in group.gaps if g.condition == ladder)
    return {
        "Ladder": ladder,
        "Threshold": text(curve.threshold),
        "At": written(curve.criterion, ".1%"),
        "SD": written(curve.listener_sd, ".1f"),
        "Gap": "" if group.predicted else gap,
        "Prediction's error": gap if group.predicted else "",
        "Against the rest": "".join(
            text(c.cost) for c in group.costs if c.curve.condition == ladder
        ),
    }
