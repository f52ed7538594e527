"""Results without a study: a table of trials, another tool's files, or a confusion matrix."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from logatome.corpus.lookup import match_transcript, path_parts, without_extension
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.checks import check_reading, left_out_note, reading_notes
from logatome.importers.columns import OWN_COLUMNS
from logatome.importers.folders import each_file
from logatome.importers.importer import NO_ANSWER, AnswerFile, Effects, Importer, RawTrials
from logatome.importers.matrix import array_matrix, is_matrix, read_matrix
from logatome.importers.reading import PLAIN, open_file, raw_trials, trial_header
from logatome.importers.results import Results
from logatome.importers.settings import ResultsSettings
from logatome.importers.vocabulary import Vocabulary, missing_in_r, unspoken_note
from logatome.tables.grids import Grid, rows_grid, tidy, without_blank_rows
from logatome.tables.text import folded, normal
from logatome.trials import (
    HUMAN,
    HUMANS,
    MACHINE,
    SCHEMA,
    WRONG,
    as_polars,
    as_text,
    complete,
    is_complete,
    read_trials_csv,
)

OPEN_SET = 10**9
"""The `alternatives` of a test in which guessing gains nothing."""

_UNNAMED_WORD = "(word)"
_FOR_MATRICES = ("per_cent", "trials_per_row", "spoken_in")
_FOR_TABLES = ("columns", "pattern", "buttons", "keys", "only", "skip", "alternatives")
_OWN_HEADER = b"listener,kind,file,talker,word,response,condition,level,count,stimulus,"


def _with_words(trials: RawTrials) -> pl.DataFrame:
    """The rows, each with a word: the stimulus's own name where no column or pattern gives one."""
    table, rows = trials.table, trials.table.cells
    if not {"word", "file"} & set(rows.columns):
        rows = rows.with_columns(word=pl.lit(_UNNAMED_WORD))
    if "word" not in rows.columns:
        stems = table.recode(
            lambda name: without_extension(path_parts(f"_/{name}")[-1]), rows["file"]
        )
        words = {folded(stem) for stem in stems.drop_nulls().unique()}
        known = sum(folded(text) in words for text in rows["response"].drop_nulls().unique())
        if not trials.scored and 2 * known < min(len(words), rows["response"].n_unique()):
            example = "{word}_{talker}.wav"
            raise LogatomeError(
                f'{table.path}: there is no column "word". Name it with '
                f"{option('columns', {'word': 'NAME'})}, or take the word from stimuli such as "
                f'"{rows["file"][0]}" with a pattern, as in {option("pattern", example)}. '
                f"If these are the words, say what the responses stand for with {option('keys')}."
            )
        rows = rows.with_columns(word=stems)
        if stems.equals(rows["file"]):  # they are words, and no recordings
            rows = rows.drop("file")
    if (bad := rows["word"].is_null() | (rows["word"] == REJECTION)).any():
        raise table.error(bad.arg_true()[0], "this row has a response, but names no spoken word.")
    if trials.scored:
        rows = rows.with_columns(pl.col("response").fill_null(pl.col("word")))
    if trials.importer.transcripts:
        spoken = Vocabulary(rows["word"].unique(maintain_order=True)).words
        responses = table.recode(lambda text: match_transcript(text, spoken), rows["response"])
        rows = rows.with_columns(
            response=responses, kind=pl.lit(MACHINE), listener=pl.lit(table.path.stem)
        )
    check_reading(trials, rows["word"], rows["response"])
    return rows


def _spellings(cells: pl.Series) -> dict[str, str]:
    """Map each text to one spelling. Texts that differ only in look-alike characters, such as `ɡ`
    and `g`, get their common plain form, and any other stays as it is."""
    texts = cells.unique(maintain_order=True)
    forms = Counter(map(normal, texts))
    return {text: normal(text) if forms[normal(text)] > 1 else text for text in texts}


def _one_spelling(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Spell each word and response one way. Case counts if the words come in both cases."""
    spellings = _spellings(rows["word"])
    words = list(dict.fromkeys(spellings.values()))
    cased = {(w.islower(), w.isupper()) for w in words if w.lower() != w.upper()}
    twins = Counter(map(folded, words))
    if apart := [word for word in words if twins[folded(word)] > 1]:
        notes.append(f"Words that differ only in case were kept apart: {some_of(apart)}.")
    vocabulary = Vocabulary(words, case_sensitive=() if len(cased) == 1 else set(words))
    typed = _spellings(rows["response"].drop_nulls())
    meant = {text: vocabulary.find(text) or spelling for text, spelling in typed.items()}
    if recased := [f"{text} as {w}" for text, w in meant.items() if normal(text) != normal(w)]:
        notes.append(f"Responses in another case than the words were read: {some_of(recased)}.")
    return rows.with_columns(
        pl.col(name).replace(changes)
        for name, changes in (("word", spellings), ("response", meant))
        if any(old != new for old, new in changes.items())
    )


def _with_alternatives(rows: pl.DataFrame, stated: int | None) -> pl.DataFrame:
    """Fill in the size of the closed set where it is stated, or where no words are known."""
    if stated is not None:
        return rows.with_columns(alternatives=stated)
    if "alternatives" not in rows.columns and rows["word"].n_unique() == 1:
        return rows.with_columns(alternatives=OPEN_SET) if WRONG in rows["response"] else rows
    return rows


def _scores_note(trials: pl.DataFrame, *, told: bool) -> str:
    note = "The table says only whether each answer was right, so there are no confusions."
    if told:
        return note
    size = trials["alternatives"][0]
    assumed = "an open set" if size == OPEN_SET else f"a choice among the {size:,} words spoken"
    return f"{note} It is taken as {assumed}: if it was not, give {option('alternatives')}."


def _trials(
    path: Path, files: list[RawTrials], notes: list[str], settings: ResultsSettings
) -> Results:
    alternatives = settings.alternatives or (OPEN_SET if all(f.open_set for f in files) else None)
    left_out = sum((each.left_out for each in files), Counter[str]())
    rows = pl.concat(map(_with_words, files), how="diagonal")
    roles = {role: name for each in files for role, name in each.roles.items()}
    if not all(set(each.roles) >= OWN_COLUMNS for each in files):
        unanswered = missing_in_r(rows["response"], set(rows["word"].unique()))
        left_out[NO_ANSWER] += int(unanswered.sum())
        rows = _one_spelling(rows.with_columns(rows["response"].set(unanswered, None)), notes)
        words = set(rows["word"].unique())
        rows = rows.filter(~unanswered)
        given = set(rows["response"].unique()) - {REJECTION, WRONG}
        if given and not given & words:
            raise LogatomeError(
                f"{path}: no response ({some_of(sorted(given))}) is one of the spoken words "
                f"({some_of(sorted(words))}). If each stood for the same word throughout, say "
                f"which with {option('keys')} or {option('buttons')}. If not, name the columns of "
                f"each trial's labels with {option('columns', {'choices': 'LEFT,RIGHT'})}, or one "
                f"that scores the answers with {option('columns', {'correct': 'NAME'})}."
            )
        if unspoken := sorted(given - words):
            if settings.reject and REJECTION not in rows["response"]:
                raise LogatomeError(
                    f"{path}: {option('reject', list(settings.reject))} has no effect, since no "
                    f"response is that. Those that were never spoken are {some_of(unspoken)}."
                )
            notes.append(unspoken_note(unspoken))
    notes = left_out_note(path, left_out, len(rows)) + notes
    if "condition" not in rows.columns and "level" in rows.columns and rows["level"].count():
        rows = rows.with_columns(condition=pl.lit(roles["level"]))
    trials = complete(_with_alternatives(rows, alternatives)).filter(pl.col("count") > 0)
    if trials.is_empty():
        raise LogatomeError(f"{path}: every count is 0.")
    if any(each.scored for each in files):
        notes.append(_scores_note(trials, told=bool(alternatives) or "alternatives" in roles))
    attributes = {ours: name for each in files for ours, name in each.attributes.items()}
    return Results(
        trials, notes=(*notes, *reading_notes(files)), attributes=attributes, roles=roles
    )


def frame_grid(frame: Any) -> Grid:
    """The cells of a Polars or pandas frame as text, with a pandas index as the first column."""
    if hasattr(frame, "rename_axis") and list(frame.index.names) == [None]:
        frame = frame.rename_axis("")
    columns = (pl.concat([pl.Series([c.name]), as_text(c)]) for c in as_polars(frame))
    cells = pl.DataFrame({str(i): tidy(column) for i, column in enumerate(columns)})
    rows = pl.int_range(-1, len(cells) - 1, eager=True)
    widths = pl.repeat(cells.width, len(cells), eager=True)
    return without_blank_rows(Grid(Path("the data frame"), cells, rows, widths, unit="row"))


def _own_table(source: Any) -> pl.DataFrame | None:
    """The trials of our own table or `trials.csv`. None for any other, or one edited by hand."""
    if isinstance(source, Path) and source.is_file():
        with suppress(LogatomeError, OSError), source.open("rb") as file:
            if file.read(len(_OWN_HEADER)) == _OWN_HEADER:
                source = read_trials_csv(source)
    if not is_complete(source) or source.is_empty():
        return None
    trials = complete(source)
    is_person = pl.col("kind") == HUMAN
    is_machine = (pl.col("kind") == MACHINE) & (pl.col("listener").fill_null(HUMANS) != HUMANS)
    valid = (
        (is_person | is_machine)
        & (pl.col("word") != REJECTION)
        & pl.col("level").is_finite().fill_null(True)
    )
    valid &= pl.min_horizontal("count", "alternatives") > 0
    texts = [cells.drop_nulls().unique() for cells in trials.select(pl.col(pl.String))]
    texts.append(pl.Series(trials.columns))
    is_tidy = all(tidy(cells).equals(cells) and "" not in cells for cells in texts)
    return trials if is_tidy and trials.select(valid.all()).item() else None


def _refuse_options(
    source: object, settings: ResultsSettings, names: Sequence[str], what: str
) -> None:
    for name in names:
        if getattr(settings, name) not in (None, {}):
            raise LogatomeError(f"{source}: {option(name)} has no effect on {what}.")


def _is_matrix(grids: list[Grid], settings: ResultsSettings) -> bool:
    return trial_header(grids, settings) is None and is_matrix(grids)


def _folder(path: Path, settings: ResultsSettings) -> Results:
    """The trials in the files of a folder. A matrix among them is one listener's tallies."""
    notes, matrices = list[str](), []

    def opener(file: AnswerFile) -> tuple[list[Grid], Importer]:
        grids, parser = open_file(file)
        if not _is_matrix(grids, settings):
            return grids, parser
        read = read_matrix(grids, settings)
        if read.per_cent or read.matrix is None:
            raise LogatomeError(
                f"{file.path}: matrices in per cent cannot be added up. Give "
                f"{option('trials_per_row')}, or {option('per_cent', False)} if they hold counts."
            )
        matrices.append(file)
        notes.extend(f"{file.path.name}: {note}" for note in read.notes)
        responses, rows = read.matrix.columns[1:], [["word", "response", "count"]]
        for word, *counts in read.matrix.iter_rows():
            rows += [[word, r, str(count)] for r, count in zip(responses, counts, strict=True)]
        return [rows_grid(file.path, enumerate(rows), unit="cell")], PLAIN

    files = each_file(path, settings, notes, opener=opener)
    if not matrices:
        _refuse_options(path, settings, _FOR_MATRICES, "tables of trials")
    return _trials(path, files, notes, settings)


def read_results(
    source: Any, settings: ResultsSettings | None = None, *, labels: Sequence[str] | None = None
) -> Results:
    """Read a file, a folder with a file for each listener, a frame, or an array with `labels`."""
    source = Path(source) if isinstance(source, str | PathLike) else source
    settings, notes = settings or ResultsSettings(), list[str]()
    if not isinstance(source, Path) and not hasattr(source, "columns"):
        _refuse_options("the array", settings, _FOR_TABLES, "a confusion matrix")
        return array_matrix(source, labels, settings)
    if labels is not None:
        raise LogatomeError(f"{option('labels')} is for an array. A table names its own words.")
    if settings == ResultsSettings() and (own := _own_table(source)) is not None:
        return Results(own, roles={name: name for name in SCHEMA})
    if not isinstance(source, Path):
        grids, parser = [frame_grid(source)], None
    elif source.is_dir():
        return _folder(source, settings)
    else:
        grids, parser = open_file(AnswerFile(source, encoding=settings.encoding, notes=notes))
    path, effects = grids[0].path, Effects()
    if _is_matrix(grids, settings):
        _refuse_options(path, settings, _FOR_TABLES, "a confusion matrix")
        read = read_matrix(grids, settings)
        return replace(read, notes=[*read.notes, *notes])
    files = [raw_trials(grids, parser or PLAIN, settings, effects)]
    effects.refuse_idle(path)
    _refuse_options(path, settings, _FOR_MATRICES, "a table of trials")
    return _trials(path, files, notes, settings)
