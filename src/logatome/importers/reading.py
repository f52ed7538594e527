"""The steps by which any tool's file becomes raw trials, from detecting the tool onwards."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import polars as pl

from logatome.corpus.lookup import Names, without_extension
from logatome.corpus.pattern import Pattern
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, did_you_mean, option, some_of
from logatome.importers.apex import Apex
from logatome.importers.buttons import pressed_labels, refuse_fixed_labels, take_closed_sets
from logatome.importers.checks import refuse_right_without_answer, take_verdicts, why_left_out
from logatome.importers.columns import type_columns
from logatome.importers.eprime import EPrime
from logatome.importers.gorilla import Gorilla
from logatome.importers.htk import Htk, Kaldi
from logatome.importers.importer import (
    NO_ANSWER,
    SCORES,
    AnswerFile,
    Effects,
    Importer,
    NoTrialsError,
    RawTrials,
)
from logatome.importers.jspsych import JsPsych
from logatome.importers.plain import PlainTable, plain_headers
from logatome.importers.praat import Praat
from logatome.importers.practice import drop_practice, point_out_possible_practice
from logatome.importers.psychopy import PsychoPy
from logatome.importers.settings import ROLES, ImportSettings
from logatome.tables.grids import Grid, text_grid
from logatome.tables.read import (
    SPREADSHEETS,
    grid_table,
    has_header,
    read_grids,
)
from logatome.trials import WRONG

PLAIN = PlainTable()
IMPORTERS = (Praat(), Htk(), Apex(), Gorilla(), JsPsych(), EPrime(), PsychoPy(), Kaldi(), PLAIN)
"""The first that recognises a file reads it."""

_VERDICTS = ("correct", "is_correct", "accuracy", "acc")

_NOT_READ = {
    r"\.e(dat|mrg)\d?": "a binary file of E-Prime. Give its .txt log, or export it as text",
    r"\.psydat": "a binary file of PsychoPy. Give the session's .csv",
    r"\.mat": "a file of MATLAB. Save a table as CSV, with writetable",
    r"\.(rds|rda|rdata)": "a file of R. Save a table as CSV, with write.csv",
    r"\.(sav|dta|sas7bdat)": "a file of SPSS, Stata or SAS. Export it as CSV",
    r"\.(parquet|feather|pkl|pickle|np[yz]|h5)": "a binary data file. Save the table as CSV",
    r"\.(pdf|docx?|odt|rtf)": "a document. Copy the table into a spreadsheet",
    r"\.(zip|gz|7z|tar)": "an archive. Unpack it first",
}
"""By their extensions, formats that are not read, and what to do instead."""


def open_file(file: AnswerFile) -> tuple[list[Grid], Importer]:
    """The cells of a file or of its sheets, and the importer whose syntax the file is in."""
    suffix = file.path.suffix.lower()
    for extensions, advice in _NOT_READ.items():
        if re.fullmatch(extensions, suffix):
            raise LogatomeError(f"{file.path}: {suffix} is not read. It is {advice}.")
    if suffix in SPREADSHEETS:
        return read_grids(file.path), PLAIN
    for importer in IMPORTERS:
        if grid := importer.parse(file):
            return [grid], importer
    if re.match(r"(?i)\s*<(\?xml|!doctype|html)", file.text):
        raise LogatomeError(
            f"{file.path}: this is XML or HTML, of which only the results of APEX are read. "
            "Export the trials as CSV."
        )
    return [text_grid(file.path, file.text)], PLAIN


def trial_header(grids: Sequence[Grid], settings: ImportSettings) -> Sequence[str] | None:
    """The column names that mark the header of a table of trials, or None if there is none."""
    signatures = [names for importer in IMPORTERS for names in importer.signatures]
    return has_header(grids, [*signatures, *plain_headers(settings)])


def raw_trials(
    grids: Sequence[Grid],
    parser: Importer,
    settings: ImportSettings,
    effects: Effects,
    *,
    by_machine: bool = False,
    in_folder: bool = False,
) -> RawTrials:
    """The trials among the cells that `open_file` gave.

    In a tool's log, or a file `in_folder`, rows that name no listener get the name of the file.
    """
    path = grids[0].path
    if not any(len(grid.cells) > 1 for grid in grids):
        raise NoTrialsError(f"{path}: there are no trials in it.")
    table = grid_table(grids, required=trial_header(grids, settings) or ())
    # A table in a tool's syntax, such as JSON, may hold any columns. They tell who wrote it.
    fallback = parser if parser.transcripts else PLAIN
    importer = next((each for each in IMPORTERS if each.matches(table.cells.columns)), fallback)
    trials = RawTrials(table, importer, settings, effects)
    in_names = [name for name in pattern_fields(settings) if trials.named_column(name) is None]
    _find_roles(trials, in_names)
    importer.join(trials)
    _choose_rows(trials, lambda name: name not in in_names)
    drop_practice(trials)
    importer.select(trials)
    _check_columns(trials)
    point_out_possible_practice(trials)
    own = {*table.cells.columns, *trials.gathered}
    trials.taken = {
        r: n for r, n in trials.roles.items() if n in own and (trials.role(r) != "").any()
    }
    if settings.pattern is not None:
        _read_file_names(trials, settings.pattern)
        _choose_rows(trials, lambda name: name in in_names)
    if in_folder or importer.is_log:
        trials.put("listener", trials.role("listener").replace("", path.stem))
    if importer.is_log and "trial" not in trials.roles:
        runs = pl.DataFrame({role: trials.role(role) for role in ("listener", "session")})
        order = runs.select(pl.int_range(1, pl.len() + 1).over("listener", "session"))
        trials.put("trial", order.to_series().cast(pl.String))
    for name in ("buttons", "reject"):
        if value := getattr(settings, name):
            problem = "only whether each answer was right is read, and no response."
            effects.note(name, list(value), worked="correct" not in trials.roles, problem=problem)
    if "correct" in trials.roles:
        _read_scores(trials)
    else:
        _read_responses(trials, keep_blank=by_machine or importer.transcripts)
    importer.finish(trials)
    type_columns(trials)
    return trials


def pattern_fields(settings: ImportSettings) -> Sequence[str]:
    """The fields that the user's pattern takes from the names of stimuli."""
    return Pattern(without_extension(settings.pattern)).fields if settings.pattern else ()


def _hint(trials: RawTrials, name: str) -> str:
    return did_you_mean(name, trials.table.cells.columns) or trials.listed_columns()


def _no_column(trials: RawTrials, name: str) -> NoTrialsError:
    return NoTrialsError(f'{trials.table.path}: there is no column "{name}".{_hint(trials, name)}')


def _find_roles(trials: RawTrials, in_names: Sequence[str]) -> None:
    """Decide which column holds each role (word, response, file and so on): the one that the user
    named, or else one with a usual name. Those `in_names` are read from the file names later."""
    told, roles = trials.settings.columns, trials.roles
    for role, text in told.items():
        if not text or text in in_names:
            continue
        names = [text] if trials.named_column(text) else text.split(",")
        if missing := [name for name in names if trials.named_column(name) is None]:
            raise _no_column(trials, missing[0])
        columns = [trials.column(trials.named_column(name)) for name in names]
        trials.gather("verdict" if role == "correct" and told.get("response") else role, columns)
        if role == "choices":
            trials.put(role, pl.select(pl.concat_str(columns, separator="|")).to_series())
    for role in ROLES:
        if role in ("correct", "choices") or (role == "response" and "correct" in roles):
            continue
        names = list(trials.importer.names_for(role))
        if trials.is_open(role) and (found := trials.unused_column(*names)):
            roles[role] = found


def _choose_rows(trials: RawTrials, is_due: Callable[[str], bool]) -> None:
    """Keep or drop rows by the options `only` and `skip`, for the columns that `is_due` accepts."""
    settings, drops = trials.settings, []
    for kind, choices in (("only", settings.only), ("skip", settings.skip)):
        for name in filter(is_due, choices):
            column, values = trials.named_column(name), choices[name]
            if column is None and kind == "only":
                raise _no_column(trials, name)
            cells = trials.column(column)
            for value in values:
                problem = f'there is no column "{name}".{_hint(trials, name)}'
                if column:
                    present = cells.filter(cells != "").unique(maintain_order=True).head(1000)
                    hint = did_you_mean(value, present) or f" It has {some_of(present)}."
                    problem = f'no row has "{value}" in the column "{column}".{hint}'
                worked = column is not None and _is_among(cells, [value]).any()
                trials.effects.note(kind, {name: value}, worked=worked, problem=problem)
            if column:
                reason = f"had another {column} than" if kind == "only" else f"had as {column}"
                unwanted = _is_among(cells, values) != (kind == "only")
                drops.append((unwanted, f"{reason} {' or '.join(values)}"))
    kept = trials.column(None) == ""
    for unwanted, reason in drops:
        trials.drop(unwanted.filter(kept), reason)
        kept &= ~unwanted


def _is_among(cells: pl.Series, texts: Iterable[str]) -> pl.Series:
    """Where `cells` are one of `texts`, in any case unless the cells have that very spelling."""
    present = Names(cells.unique())
    return cells.is_in([name for text in texts if (name := present.find(text)) is not None])


def _check_columns(trials: RawTrials) -> None:
    """Refuse a table that has no rows left, or no column for the response or the stimulus."""
    path = trials.table.path
    if trials.table.cells.is_empty():
        raise NoTrialsError(f"{path}: there are no trials in it{why_left_out(trials.left_out)}.")
    both = (["response"], ["word", "file"])
    for needed in reversed(both) if trials.importer.is_log else both:  # its sounds find its answers
        if not {"correct", *needed} & set(trials.roles):
            names = " or ".join(f'"{name}"' for name in needed)
            counts = option("columns", {"count": "A,B"})
            other = f" If a column counts each choice, name them all: {counts}."
            if trials.table.cells.width == 1:
                other = " If it is a recogniser's output from Kaldi, end its name in .hyp."
            raise LogatomeError(
                f"{path}: there is no column {names}.{_hint(trials, needed[0])} "
                f"If it has another name, give that with {option('columns', {needed[0]: 'NAME'})}."
                f"{other if needed == ['response'] and not trials.importer.is_log else ''}"
            )


def _read_file_names(trials: RawTrials, written: str) -> None:
    """Add the word and the other fields that a pattern finds in each stimulus's file name."""
    if "file" not in trials.roles:
        raise LogatomeError(
            f"{trials.table.path}: {option('pattern')} reads the stimulus's file name, but there "
            f'is no column "file". Say which it is with {option("columns", {"file": "NAME"})}.'
        )
    pattern, names = Pattern(without_extension(written)), trials.role("file")
    parse = cache(lambda name: pattern.parse(without_extension(name)))
    misfit = trials.table.recode(
        lambda name: None if parse(name) is None else name, names
    ).is_null()
    if not trials.importer.is_log or misfit.all():
        trials.table.refuse(misfit, trials.roles["file"], f'does not fit "{written}".')
    examples = some_of(names.filter(misfit).unique(maintain_order=True), most=3)
    trials.drop(misfit, f"had a stimulus that does not fit the pattern ({examples})")
    names = trials.role("file")
    fields = {name: parse(name) or {} for name in names.unique()}
    told = trials.settings.columns
    for field in pattern.fields:
        named = [role for role, name in told.items() if name == field and role not in trials.roles]
        for role in named:
            trials.roles[role] = field
        if named or field == "file" or not told.get(field):
            values = {name: parsed[field] for name, parsed in fields.items()}
            cells = names.replace_strict(values, default="", return_dtype=pl.String)
            trials.put(named[0] if named else field, cells)
            if field != "file":
                trials.taken.pop(field, None)


def _read_responses(trials: RawTrials, *, keep_blank: bool) -> None:
    """Leave out the unanswered trials, and turn buttons, keys and rejections into responses."""
    settings = trials.settings
    if trials.is_open("verdict") and (found := trials.unused_column(*_VERDICTS)):
        trials.roles["verdict"] = found
    if not keep_blank:
        blank = [text for text in ("", *trials.importer.no_answer) if text not in settings.keys]
        unanswered = trials.role("response").is_in(blank)
        refuse_right_without_answer(trials, unanswered)
        trials.drop(unanswered, NO_ANSWER)
    responses = trials.role("response")
    pressed, buttons = trials.importer.buttons(trials)
    if trials.importer.is_log:
        refuse_fixed_labels(trials)
    if buttons or "choices" in trials.roles:
        responses = pressed_labels(trials, pressed, buttons).fill_null(responses)
    responses = _through_keys(trials, responses, "responses")
    if settings.reject:
        responses = responses.set(_is_among(responses, settings.reject), REJECTION)
    trials.put("response", responses)
    take_closed_sets(trials)
    if choices := trials.roles.pop("choices", None):
        trials.taken["choices"] = choices
        trials.gathered.setdefault(choices, [])
    take_verdicts(trials)


def _through_keys(trials: RawTrials, cells: pl.Series, what: str) -> pl.Series:
    """The `cells`, with each of the user's keys replaced by what it stands for."""
    if not (keys := trials.settings.keys):
        return cells
    problem = f"the {what} are {some_of(cells.unique(maintain_order=True))}."
    trials.effects.note("keys", keys, worked=_is_among(cells, keys).any(), problem=problem)
    names = Names(keys)
    return trials.table.recode(lambda text: keys.get(names.find(text) or text, text), cells)


def _read_scores(trials: RawTrials) -> None:
    """Make responses of the column that says whether each answer was right."""
    scores = _through_keys(trials, trials.role("correct"), "scores")
    scores = scores.str.to_lowercase().replace_strict(SCORES, default=None)
    column = trials.roles["response"] = trials.roles.pop("correct")
    trials.roles.pop("choices", None)
    codes = f"If it stands for one of these, say which with {option('keys')}."
    trials.table.refuse(scores.is_null(), column, f"is not 1 for right or 0 for wrong. {codes}")
    trials.put("response", scores.replace({"right": None, "wrong": WRONG}))
    trials.drop(scores == "missing", "were not marked right or wrong")
    trials.scored = True
