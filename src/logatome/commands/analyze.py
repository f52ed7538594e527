"""Reading and analysing a confusion matrix or a trial table, with no study."""

import gc
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from logatome.analysis.accuracy import summarise
from logatome.analysis.confusions import Confusions, matrix_confusions
from logatome.analysis.curves.criterion import read_criterion
from logatome.analysis.groups import distinct
from logatome.analysis.pools import restricted_matrix
from logatome.analysis.sampling import declare
from logatome.analysis.tracks import prepared
from logatome.commands.analysis_groups import (
    analysis_of_trials,
    checked_baseline,
    groups_as_conditions,
)
from logatome.commands.analysis_levels import ladder_info, with_snr_as_level
from logatome.commands.analysis_result import Analysis, Group
from logatome.cores import limit
from logatome.errors import LogatomeError, option
from logatome.importers.features import read_features
from logatome.importers.folders import answer_files
from logatome.importers.results import Results
from logatome.importers.settings import ResultsSettings
from logatome.importers.standalone import read_results
from logatome.report.context import Context
from logatome.settings import listed
from logatome.storage.digests import file_digest
from logatome.storage.publishing import published_stamp, publishing
from logatome.tables.write import write_result
from logatome.trials import attribute_columns, coded

_PUBLICATION = "analyze"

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
        matrix; a folder with a file for each listener; or the results folder of a study.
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
    read = read_results(_trials_source(source), settings, labels=labels)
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
    return trials.rechunk()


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
        The column of levels, along which psychometric curves are fitted. By default the one
        called `level`, or else the one with SNR in its name.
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
        the `trials` as they were read, `notes` on what was left out, and a report's `answer`.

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
    results = _trials_source(results)
    criterion = None if criterion is None else read_criterion(criterion)
    if tally_listener_sd is not None and not 0 <= tally_listener_sd < float("inf"):
        raise LogatomeError(
            f"A standard deviation is a number from 0 up, as in {option('tally_listener_sd', 0.8)}."
        )
    with limit(jobs):
        read = read_results(results, settings, labels=labels)
        as_written: Mapping[float | None, str | None] = {}
        if not level:
            read, as_written = with_snr_as_level(results, settings, read)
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
            shown, analysed, context = _analysis_of_matrix(read, context)
        else:
            # The table with names as text is let go, or it would take memory to the end.
            trials, read = coded(read.trials), replace(read, trials=None)
            shown = trials = prepared(
                declare(trials, words_sampled=words_sampled, tally_listener_sd=tally_listener_sd)
            )
            context = replace(
                context, baseline=checked_baseline(trials, list(grouping.values()), baseline)
            )
            analysed = analysis_of_trials(trials, grouping, context, as_written)
        if report and out is None:
            out = _free_folder(path)
        if out is None:
            return analysed()
        return _publish(shown, analysed, list(grouping.values()), context, Path(out))


def _trials_source(source: Any) -> Any:
    """For the results folder of a study its `trials.csv`, and anything else as it is."""
    is_path = isinstance(source, str | Path)
    if is_path and all(Path(source, name).is_file() for name in ("trials.csv", "summary.csv")):
        return Path(source, "trials.csv")
    return source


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


def _context(
    path: Path | None, read: Results, unit: str | None, given: Mapping[str, object]
) -> Context:
    """What the report says of its input: the files' digests, and the options that were `given`."""
    conditions = [] if read.trials is None else distinct(read.trials, "condition")
    files = answer_files(_trials_source(path))[0] if path else []
    return Context(
        title=path.resolve().name if path else "Results",
        conditions=dict.fromkeys(conditions, ladder_info(read.roles.get("level", ""), unit)),
        notes=read.notes,
        provenance={file.name: file_digest(file) for file in files if file.is_file()}
        | {f"Option {name}": str(value) for name, value in given.items() if value},
        pooled="People" if "kind" in read.roles else "Listeners",
    )


def _analysis_of_matrix(
    read: Results, context: Context
) -> tuple[pl.DataFrame | Confusions, Callable[[], Analysis], Context]:
    """A matrix's trials, or the matrix if it has none; what analyses it; and its context."""
    assert read.matrix is not None
    matrix, lost = restricted_matrix(
        matrix_confusions(read.matrix, per_cent=read.per_cent), context.phones
    )
    notes = [*context.notes, *lost]
    trials = matrix.source.sample.rows if matrix.source else None
    analysed = partial(Analysis, [Group({}, matrix, context.features)], trials, notes)
    context = replace(context, notes=notes, phones=None, order=matrix.responses)
    return matrix if trials is None else trials, analysed, context


def _publish(
    shown: pl.DataFrame | Confusions,
    analysed: Callable[[], Analysis],
    by: list[str],
    context: Context,
    out: Path,
) -> Analysis:
    """Write the report on trials or a matrix, and the tables of their analysis. That is made after
    the report, so that the two do not take memory together."""
    from logatome.report.page import write_matrix_report, write_report

    with publishing(out, _PUBLICATION) as folder:
        if isinstance(shown, Confusions):
            answer = write_matrix_report(shown, context, folder)
        else:
            write_result(summarise(shown), folder / "summary.csv")
            compared = replace(context, compare=[n for n in by if n in attribute_columns(shown)])
            answer = write_report(groups_as_conditions(shown, by), compared, folder)
        gc.collect()  # the parts of a report refer to one another
        analysis = replace(analysed(), report=out / "report.html", answer=answer)
        write_result(analysis.accuracy, folder / "groups.csv")
        write_result(analysis.information, folder / "information.csv")
    return analysis
