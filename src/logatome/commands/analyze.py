"""Reading and analysing a confusion matrix or a trial table, with no study."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from logatome.analysis.accuracy import summarise
from logatome.analysis.confusions import (
    confusions,
    matrix_confusions,
)
from logatome.analysis.curves.criterion import read_criterion
from logatome.analysis.curves.fitting import Cost, costs_by, fit_curves
from logatome.analysis.curves.gaps import ladder_gaps
from logatome.analysis.curves.rows import require
from logatome.analysis.groups import in_order, of_side, predictors, sides
from logatome.analysis.pools import pool_of, restricted_matrix, restricted_trials
from logatome.analysis.sampling import declare
from logatome.analysis.tracks import on_track, with_tracks
from logatome.commands.analysis_result import Analysis, Group
from logatome.cores import limit
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.features import read_features
from logatome.importers.importer import Results
from logatome.importers.reading import answer_files
from logatome.importers.settings import ResultsSettings
from logatome.importers.standalone import read_results
from logatome.report.context import ConditionInfo, Context
from logatome.settings import listed
from logatome.storage.digests import file_digest
from logatome.storage.publishing import published_stamp, publishing
from logatome.tables.write import write_result
from logatome.trials import SCHEMA, attribute_columns, without_left_out

MAX_GROUPS = 2000
_PUBLICATION = "analyze"

_MAX_COMPARED = 30

Texts = str | Sequence[str]


def read_trials(
    source: Any,
    *,
    level: str | None = None,
    reject: Texts | None = None,
    columns: Mapping[str, str] | None = None,
    pattern: str | None = None,
    buttons: Sequence[str] | None = None,
    keys: Mapping[str, str] | None = None,
    only: Mapping[str, Texts] | None = None,
    skip: Mapping[str, Texts] | None = None,
    per_cent: bool | None = None,
    trials_per_row: int | None = None,
    alternatives: int | None = None,
    spoken_in: str | None = None,
    encoding: str | None = None,
    labels: Sequence[str] | None = None,
) -> pl.DataFrame:
    """Read answers as a trial table, which every analysis takes.

    Rows that are left out, such as practice or trials without an answer, are counted in a warning.

    Parameters
    ----------
    source
        A table with the columns `word` and `response`, as a file or a Polars or pandas frame;
        the results of PsychoPy, jsPsych, Gorilla, Praat, E-Prime, APEX or HTK; a confusion
        matrix; or a folder with a file for each listener.
    level
        The column that holds the level of each trial, such as its signal-to-noise ratio.
    reject
        The responses that mean "could not tell", besides `*`.
    columns
        The table's own name for a column, as in `{"response": "key.keys"}`.
    pattern
        Takes the word and other fields from each stimulus's file name: `"{word}_{talker}.wav"`.
    buttons
        The labels of the buttons, where a response is a button's index from 0.
    keys
        The word for which each key stands, as in `{"f": "ba", "j": "pa"}`.
    only, skip
        Read only, or leave out, the rows with these values, as in `{"block": "main"}`.
    per_cent
        Whether a matrix holds per cents or counts. By default its row totals decide.
    trials_per_row
        The number of trials behind each row of a matrix in per cent.
    alternatives
        How many words there were to choose from, where the trials do not show them all.
    spoken_in
        Where a matrix has the spoken words: in its `"rows"` or its `"columns"`.
    encoding
        The code page of a text file that is not in Unicode, as in `"cp1250"`.
    labels
        For an array: the names of its columns, of which the first also name its rows.
        By default they are numbered from 0.

    Returns
    -------
    polars.DataFrame
        The columns of `trials.csv`. A row is one trial, or `count` trials with the same answer.

    Examples
    --------
    >>> import logatome
    >>> import polars as pl
    >>> answers = pl.DataFrame({"word": ["ba", "pa", "pa"], "key": ["f", "f", "j"]})
    >>> keys = {"f": "ba", "j": "pa"}
    >>> trials = logatome.read_trials(answers, columns={"response": "key"}, keys=keys)
    >>> trials.select("word", "response").rows()
    [('ba', 'ba'), ('pa', 'ba'), ('pa', 'pa')]
    """
    settings = _settings(
        level,
        columns,
        {"reject": reject, "pattern": pattern, "buttons": buttons, "keys": keys, "only": only}
        | {"skip": skip, "per_cent": per_cent, "trials_per_row": trials_per_row}
        | {"alternatives": alternatives, "spoken_in": spoken_in, "encoding": encoding},
    )
    read = read_results(source, settings, labels=labels)
    trials = read.trials
    if trials is None:
        assert read.matrix is not None
        if (counted := matrix_confusions(read.matrix, per_cent=read.per_cent).source) is None:
            raise LogatomeError(
                f"A matrix in per cent has no trials. Give {option('trials_per_row')}, or "
                f"{option('per_cent', False)} if it holds counts."
            )
        trials = counted.sample.rows
    for note in read.notes:
        warnings.warn(note, stacklevel=2)
    return trials


def analyze(
    results: Any,
    *,
    features: Any = None,
    by: Texts = (),
    level: str | None = None,
    unit: str | None = None,
    criterion: float | str | None = None,
    baseline: str | None = None,
    words_sampled: bool = False,
    tally_listener_sd: float | None = None,
    reject: Texts | None = None,
    phones: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    pattern: str | None = None,
    buttons: Sequence[str] | None = None,
    keys: Mapping[str, str] | None = None,
    only: Mapping[str, Texts] | None = None,
    skip: Mapping[str, Texts] | None = None,
    per_cent: bool | None = None,
    trials_per_row: int | None = None,
    alternatives: int | None = None,
    spoken_in: str | None = None,
    encoding: str | None = None,
    labels: Sequence[str] | None = None,
    report: bool = False,
    full_report: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Analysis:
    """Compute accuracy, transmitted information and curves from answers that belong to no study.

    People and machines, and closed sets with different targets, are never pooled.

    Parameters
    ----------
    results
        A trial table, another tool's results or a confusion matrix, as for `read_trials`.
    features
        A table of phones and their phonetic features, in place of the built-in one.
    by
        Columns for each of whose values the figures are computed apart.
    level
        The column of levels, along which psychometric curves are fitted.
    unit
        The unit of the levels, unless the column's name tells it, as `snr_db` does.
    criterion
        The accuracy at the threshold, as 0.5 or 50. By default halfway from chance to 100 %.
    words_sampled
        Treat the words as a sample, so that intervals also hold for other words of their kind.
    tally_listener_sd
        How much the unnamed listeners behind tallies are assumed to differ, as a standard deviation
        in log odds of a right answer. By default 0.4.
    baseline
        The condition with which the others are compared. By default the first.
    phones
        Restrict the analysis to these phones or words.
    reject, columns, pattern, buttons, keys, only, skip
        How to read a table. See `read_trials`.
    per_cent, trials_per_row, alternatives, spoken_in, encoding, labels
        What a matrix or a table does not say of itself. See `read_trials`.
    report
        Write a report into `NAME-report` in the current folder, unless `out` names another.
    full_report
        Give the report every analysis, and not only those that most readers need.
    out
        Write a report into this folder. Without `out` or `report`, nothing is written.
    jobs
        The most cores to use.

    Returns
    -------
    Analysis
        The frames `accuracy` (0 to 1), `information` (bits), `curves`, `gaps` and `contrasts`,
        the `trials` as they were read, and `notes` on what was left out.

    Examples
    --------
    >>> import logatome
    >>> result = logatome.analyze([[18, 2], [4, 16]], labels=["ba", "pa"])
    >>> result.accuracy.select("trials", "accuracy").rows()
    [(40, 0.85)]
    """
    if phones is not None and len(phones := [p for p in listed(phones) if p]) < 2:
        raise LogatomeError(f"Give two phones or more, as in {option('phones', ['p', 't', 'k'])}.")
    settings = _settings(
        level,
        columns,
        {"reject": reject, "pattern": pattern, "buttons": buttons, "keys": keys, "only": only}
        | {"skip": skip, "per_cent": per_cent, "trials_per_row": trials_per_row}
        | {"alternatives": alternatives, "spoken_in": spoken_in, "encoding": encoding},
    )
    path = Path(results) if isinstance(results, str | Path) else None
    criterion = None if criterion is None else read_criterion(criterion)
    if tally_listener_sd is not None and not 0 <= tally_listener_sd < float("inf"):
        raise LogatomeError(
            f"A standard deviation is a number from 0 up, as in {option('tally_listener_sd', 0.8)}."
        )
    with limit(jobs):
        read = read_results(results, settings, labels=labels)
        grouping = {name: read.column(name) for name in listed(by)}
        if level:
            read.column(level)
        elif (unit or criterion) and (read.trials is None or not read.trials["level"].count()):
            raise LogatomeError(
                f"{option('unit' if unit else 'criterion')} has no effect, since there are no "
                f"levels. Name their column with {option('level')}."
            )
        given = settings.model_dump() | {"by": list(grouping), "phones": phones}
        given |= {"criterion": criterion, "baseline": baseline}
        given |= {"words_sampled": words_sampled, "tally_listener_sd": tally_listener_sd}
        given["features"] = Path(features).name if isinstance(features, str | Path) else None
        context = _context(path, read, unit, given)
        table = None if features is None else read_features(features, read.spoken())
        context = replace(
            context, features=table, phones=phones, criterion=criterion, full_report=full_report
        )
        if read.trials is None:
            if baseline is not None:
                raise LogatomeError(
                    f"A matrix has no conditions, so leave out {option('baseline')}."
                )
            analysis, context = _of_matrix(read, context)
        else:
            trials = declare(
                read.trials, words_sampled=words_sampled, tally_listener_sd=tally_listener_sd
            )
            trials = with_tracks(trials)
            context = replace(
                context, baseline=_baseline(trials, list(grouping.values()), baseline)
            )
            analysis = _of_trials(trials, grouping, context)
        if report and out is None:
            out = _free_folder(path)
        if out is not None:
            _publish(analysis, list(grouping.values()), context, Path(out))
            analysis = replace(analysis, report=Path(out) / "report.html")
    return analysis


def _settings(
    level: str | None, columns: Mapping[str, str] | None, others: Mapping[str, object]
) -> ResultsSettings:
    """The options that say how to read results, checked. One that is None keeps its default."""
    given = {name: value for name, value in others.items() if value is not None}
    given["columns"] = {**(columns or {}), **({"level": level} if level else {})}
    try:
        return ResultsSettings.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").removesuffix(".")
        raise LogatomeError(f"{option(str(problem['loc'][0]))}: {reason}.") from None


def _free_folder(results: Path | None) -> Path:
    """`NAME-report` in the current folder, numbered if that holds anything but our own work."""
    name = f"{results.resolve().stem[:100] if results else 'results'}-report"
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(
        f for f in folders if not f.exists() or (f.is_dir() and published_stamp(f, _PUBLICATION))
    )


def _ladder_info(column: str, unit: str | None) -> ConditionInfo:
    """What the name of a column of levels tells: `snr_db` is an SNR in dB."""
    words = re.findall(r"[^\W_]+", column)
    folded = [word.casefold() for word in words]
    is_snr = "snr" in folded
    if unit is None:
        unit = "dB" if is_snr or "db" in folded else ""
    named = " ".join(word for word in words if word.casefold() != unit.casefold())
    return ConditionInfo("", "SNR" if is_snr else named or None, unit, True if is_snr else None)


def _context(
    path: Path | None, read: Results, unit: str | None, given: Mapping[str, object]
) -> Context:
    """What the report says of its input: the files' digests, and the options that were `given`."""
    conditions = (
        []
        if read.trials is None
        else read.trials["condition"].unique(maintain_order=True).to_list()
    )
    files = answer_files(path)[0] if path else []
    return Context(
        title=path.resolve().name if path else "Results",
        conditions=dict.fromkeys(conditions, _ladder_info(read.roles.get("level", ""), unit)),
        notes=read.notes,
        provenance={file.name: file_digest(file) for file in files if file.is_file()}
        | {f"Option {name}": str(value) for name, value in given.items() if value},
        pooled="People" if "kind" in read.roles else "Listeners",
    )


def _of_matrix(read: Results, context: Context) -> tuple[Analysis, Context]:
    assert read.matrix is not None
    matrix, lost = restricted_matrix(
        matrix_confusions(read.matrix, per_cent=read.per_cent), context.phones
    )
    notes = [*context.notes, *lost]
    trials = matrix.source.sample.rows if matrix.source else None
    analysis = Analysis([Group({}, matrix, context.features)], trials, notes)
    return analysis, replace(context, notes=notes, phones=None, order=matrix.responses)


def _of_trials(trials: pl.DataFrame, grouping: Mapping[str, str], context: Context) -> Analysis:
    counting = without_left_out(trials)
    if counting.is_empty():
        raise LogatomeError("All trials are marked in the column `faulty` or `excluded_because`.")
    kept, lost = restricted_trials(counting, context.phones)
    notes = [*context.notes, *lost]
    if marked := int(trials["count"].sum()) - int(counting["count"].sum()):
        notes.append(f"Left out, as marked in `faulty` or `excluded_because`: {marked:,} trials.")
    tracked = on_track(kept)
    varying = {"condition": kept["condition"], "level": kept["level"].filter(~tracked)}
    pooled = [
        n for n, cells in varying.items() if n not in grouping.values() and cells.n_unique() > 1
    ]
    if pooled:
        notes.append(
            f"Each group pools every {' and '.join(pooled)}, which the report does not. "
            f"To part them here too, use {option('by', pooled)}."
        )
    compared = _groups_as_conditions(kept, list(grouping.values()))
    benefits = partial(context.contrasts, compared, context.baseline)
    return Analysis(list(_groups(kept, grouping, context)), trials, notes, _contrasts=benefits)


def _baseline(trials: pl.DataFrame, by: list[str], name: str | None) -> str | None:
    """Check the `name` that the user gave as the baseline, and return its condition. It may also be
    a value of the attribute in `by`, where those values are compared as conditions."""
    if name is None:
        return None
    conditions = (
        _groups_as_conditions(trials, by)["condition"].unique(maintain_order=True).to_list()
    )
    if by and f"{by[0]} {name}" in conditions:
        return f"{by[0]} {name}"
    require(name, conditions, "condition")
    return name


def _groups(trials: pl.DataFrame, grouping: Mapping[str, str], context: Context) -> Iterator[Group]:
    by = list(dict.fromkeys(grouping.values()))
    keys = in_order(trials.select(by).unique(maintain_order=True), by).rows() if by else [()]
    if len(keys) > MAX_GROUPS:
        raise LogatomeError(
            f"{some_of(grouping)} would make {len(keys):,} groups, and the limit is {MAX_GROUPS:,}."
        )
    pool_name = pool_of(trials)
    parts = trials.partition_by(by, as_dict=True) if by else {(): trials}
    directions = {name: info.higher_is_easier for name, info in context.conditions.items()}
    options: dict[str, Any] = {"higher_is_easier": directions, "criterion": context.criterion}
    costs = _costs(trials.with_columns(set=pool_name), by, options)
    for key in keys:
        values = {name: key[by.index(column)] for name, column in grouping.items()}
        rows = parts[key].select(SCHEMA.names()).with_columns(set=pool_name)
        compared = [value for name, value in zip(by, key, strict=True) if name != "condition"]
        several_sides = len(sides(rows)) > 1
        by_pool = rows.partition_by("set", as_dict=True)
        for (pool,), in_pool in by_pool.items():
            has_levels = in_pool["level"].drop_nulls().n_unique() > 1
            curves = fit_curves(in_pool, **options) if has_levels else []
            gaps = ladder_gaps(in_pool, **options) if len(curves) > 1 else []
            for side in sides(in_pool):
                parted = {"listener": side} if several_sides else {}
                parted |= {"set": str(pool)} if len(by_pool) > 1 else {}
                heard = of_side(in_pool, side)
                levels = heard["level"].drop_nulls().unique().sort()
                yield Group(
                    parted | values,
                    confusions(heard),
                    context.features,
                    [curve for curve in curves if curve.listener == side],
                    [gap for gap in gaps if gap.second == side],
                    costs.get((pool, side, *compared), []),
                    (levels[0], levels[-1]) if len(levels) > 1 else None,
                    on_track(heard).any(),
                    bool(predictors(heard)),
                )


def _costs(
    trials: pl.DataFrame, by: list[str], options: Mapping[str, Any]
) -> dict[tuple[str | None, ...], list[Cost]]:
    """Each group's threshold against the rest, where the groups are values of one attribute."""
    attributes = [name for name in by if name != "condition"]
    if len(attributes) != 1 or attributes[0] not in attribute_columns(trials):
        return {}
    if not trials["level"].count() or not 1 < trials[attributes[0]].n_unique() <= _MAX_COMPARED:
        return {}
    costs: dict[tuple[str | None, ...], list[Cost]] = {}
    for (pool,), rows in trials.partition_by("set", as_dict=True).items():
        for cost in costs_by(rows, attributes[0], **options):
            costs.setdefault((pool, cost.curve.listener, cost.curve.group), []).append(cost)
    return costs


def _publish(analysis: Analysis, by: list[str], context: Context, out: Path) -> None:
    from logatome.report.page import write_matrix_report, write_report

    trials = analysis.trials
    with publishing(out, _PUBLICATION) as folder:
        write_result(analysis.accuracy, folder / "groups.csv")
        write_result(analysis.information, folder / "information.csv")
        if trials is None:
            write_matrix_report(analysis.groups[0].confusions, context, folder)
        else:
            write_result(summarise(trials), folder / "summary.csv")
            compared = replace(context, compare=[n for n in by if n in attribute_columns(trials)])
            write_report(_groups_as_conditions(trials, by), compared, folder)


def _groups_as_conditions(trials: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """Turn the values of the one attribute in `by` into conditions, so that the report compares
    them. This is done only for trials with a single condition and no levels."""
    is_free = trials["condition"].n_unique() == 1 and not trials["level"].count()
    if not is_free or len(by) != 1 or by[0] not in attribute_columns(trials):
        return trials
    values = trials[by[0]]
    if values.n_unique() > _MAX_COMPARED:
        return trials
    return trials.drop(by).with_columns(condition=f"{by[0]} " + values.fill_null("not given"))
