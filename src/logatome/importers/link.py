"""Answers made elsewhere, joined to the recordings, words and conditions of a study."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from urllib.parse import unquote

import polars as pl

from logatome.corpus.lookup import Files, Names, match_transcript, path_parts
from logatome.corpus.model import Corpus
from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, as_study_key, did_you_mean, options_spelled, some_of
from logatome.importers.checks import check_reading, left_out_note, reading_notes
from logatome.importers.copies import AnswersSeen
from logatome.importers.folders import each_file
from logatome.importers.importer import NO_ANSWER, RawTrials
from logatome.importers.reading import pattern_fields
from logatome.importers.settings import Responses
from logatome.importers.vocabulary import Vocabulary, missing_in_r
from logatome.tables.read import Table
from logatome.tables.text import folded
from logatome.trials import HUMAN, MACHINE, SCHEMA, WRONG, attribute_columns

Levels = Mapping[str, Sequence[float | None]]
"""The levels of each condition of a study: `(None,)` off a ladder."""

_FROM_THE_STUDY = (
    "talker",
    "set",
    "target",
    "response_target",
    "alternatives",
    "stimulus",
    "faulty",
    "excluded_because",
)
"""Columns that the study knows better than an imported file does."""


@dataclass(frozen=True)
class Imported:
    """The answers of one `[[responses]]` section."""

    rows: pl.DataFrame
    """`file`, `word`, `response`, `condition`, `level`, `count`, `kind` and `listener`, with the
    other trial columns and the attributes that the file has and the corpus has not."""
    notes: Sequence[str]
    """What was left out or skipped, and why."""


class _Lookup:
    """Finds the recordings and words of a corpus that the texts in a file stand for."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._files = Files(corpus.by_file), Files(corpus.unchosen)
        self._all = Vocabulary(list(corpus.words.values()))
        self._sets = {name: Vocabulary(words) for name, words in corpus.closed_sets.items()}
        self.transcript = cache(self._transcript)

    def file(self, text: str) -> str | None:
        found = (files.find(form) for files in self._files for form in (text, unquote(text)))
        return next(filter(None, found), None)

    def files(self, table: Table, fields: Sequence[str]) -> pl.Series:
        """The recording of each row of answers: found by its file, or else by its talker and word.

        If the `fields` of the user's pattern include both talker and word, they identify the
        recording even where the stimulus's name matches no file.
        """
        rows = table.cells
        if "file" not in rows.columns:
            if not {"talker", "word"} <= set(rows.columns):
                raise LogatomeError(
                    f'{table.path}: there is no column "file" to tell which recording was heard. '
                    "If it has another name, give that with `columns`."
                )
            return table.recode(self._only_recording, *rows["talker", "word"].fill_null(""))
        files = table.recode(self.file, rows["file"])
        if {"talker", "word"} <= set(fields):
            known = set(self.corpus.attributes(self.corpus.recordings[0])) - {"talker", "word"}
            others = [name for name in fields if name in known and name in rows.columns]
            named = rows.select("word", *others)
            files = files.fill_null(
                table.recode(
                    lambda talker, word, *values: self._only_recording(
                        talker, word, dict(zip(others, values, strict=True))
                    ),
                    rows["talker"].set(files.is_not_null(), None),
                    *named,
                )
            )
        if (unknown := files.is_null()).any():
            names = rows["file"].fill_null("").filter(unknown).unique(maintain_order=True)
            last = path_parts(f"_/{names[0]}")[-1]
            near = [name for name in self.corpus.by_file if last[:2] in name][:2000]
            more = f" Nor is {some_of(names[1:], most=5)}." if len(names) > 1 else ""
            raise table.error(
                unknown.arg_true()[0],
                f'"{names[0]}" is not one of the recordings.{more or did_you_mean(last, near)} '
                "Rows that do not belong to the study can be left out with `skip`. Names that tell "
                'a talker and a word need a `pattern`, such as "{talker}-{word}".',
            )
        return files

    @cached_property
    def _takes(self) -> dict[tuple[str, str], list[str]]:
        takes: dict[tuple[str, str], list[str]] = {}
        for recording in self.corpus.recordings:
            takes.setdefault((recording.talker, recording.word), []).append(recording.file)
        return takes

    @cached_property
    def _talkers(self) -> Names:
        return Names(self.corpus.talkers)

    def _only_recording(self, talker: str, word: str, told: Mapping[str, str] | None = None) -> str:
        files = self._takes.get((self._talkers.find(talker) or "", self._all.find(word) or ""), [])
        for name, value in (told or {}).items():
            recordings = (self.corpus.by_file[file] for file in files)
            files = [r.file for r in recordings if self.corpus.attributes(r)[name] == value]
        if len(files) != 1:
            raise LogatomeError(
                f'the talker "{talker}" has {len(files)} recordings of "{word}", '
                'so a column "file" must tell which was heard.'
            )
        return files[0]

    def check_word(self, word: str, stated: str) -> None:
        """Refuse a row whose `stated` word is not the `word` of its recording."""
        known = self.corpus.words[word]
        if Vocabulary([known]).find(stated) is None or self._sets[known.set].find(stated) != word:
            raise LogatomeError(f'the word is "{stated}" here, but this recording is of "{word}".')

    def response(self, closed_set: str, text: str) -> str:
        """The id of the word that a person's response means, or else `*` or `(wrong)`."""
        offered = self._sets[closed_set]
        if word := text if text in (REJECTION, WRONG) else offered.find(text):
            return word
        if self._all.find(text) is not None:
            raise LogatomeError(
                f'the response "{text}" is not in the closed set of this recording, which is '
                f"{some_of((word.id for word in offered.words), most=20)}."
            )
        names = [name for word in offered.words for name in (word.id, word.label)]
        hint = did_you_mean(text, names) or ' If it means "could not tell", name it with `reject`.'
        raise LogatomeError(f'the response "{text}" is not one of this study\'s words.{hint}')

    def _transcript(self, closed_set: str, text: str) -> str:
        return match_transcript(text, self._sets[closed_set].words)


def _read_folders(
    table: Table, files: pl.Series, names: Names, *, expected: bool
) -> tuple[pl.Series, pl.Series]:
    """The condition and level of each row whose file is named `CONDITION[/LEVEL]/FILE`.

    `render` writes such names. Where they are `expected`, a folder under `stimuli` has to
    be a condition.
    """

    @cache
    def place(file: str, written: str) -> tuple[str | None, str | None]:
        folders = [unquote(part) for part in path_parts(written)[: -len(path_parts(file))]]
        if len(folders) > 1 and (condition := names.find(folders[-2])) is not None:
            with suppress(ValueError):
                return condition, str(float(folders[-1]))
        condition = names.find(folders[-1]) if folders else None
        if condition is None and expected and "stimuli" in folders[-3:-1]:
            raise LogatomeError(f'"{written}" is not in the folder of a condition of this study.')
        return condition, None

    written = table.cells.get_column("file", default=files)
    written = written.set(written == files, None)
    conditions = table.recode(lambda file, path: place(file, path)[0], files, written)
    levels = table.recode(lambda file, path: place(file, path)[1], files, written)
    return conditions, levels.cast(pl.Float64, strict=False)


def _agreed(table: Table, what: str, told: Sequence[pl.Series]) -> pl.Series:
    """Merge the sources that give each row's condition or level (`what`), such as the study file, a
    column and the folders. Raises an error if two of those in `told` disagree."""
    values = told[0]
    for other in told[1:]:
        if (differ := values != other).any():
            row = differ.arg_true()[0]
            raise table.error(
                row,
                f"the {what} is given both as {values[row]} and as {other[row]}. The [[responses]] "
                "section, the table's column and the file's folders must agree.",
            )
        values = values.fill_null(other)
    return values


def _condition(text: str, names: Names, levels: Levels) -> str:
    if (name := names.find(text)) is None:
        hint = did_you_mean(text, levels) or f" They are {some_of(levels)}."
        raise LogatomeError(f'"{text}" is not one of this study\'s conditions.{hint}')
    return name


def _conditions_heard(
    table: Table, files: pl.Series, settings: Responses, levels: Levels
) -> pl.DataFrame:
    """The rows of `table`, which are of `files`, with a `condition` and `level` of the study."""
    rows, names = table.cells, Names(levels)

    def every_row(value: str | float | None, kind: type[pl.DataType]) -> pl.Series:
        return pl.repeat(value, len(rows), dtype=kind, eager=True)

    try:
        stated = settings.condition and _condition(settings.condition, names, levels)
    except LogatomeError as error:
        raise LogatomeError(f"[[responses]] of {settings.file.name}: {error}") from None
    column = rows.get_column("condition", default=every_row(None, pl.String))
    if stated and column.count() and not any(map(names.find, column.drop_nulls().unique())):
        rows = rows.with_columns(condition_text=column)  # the user's own use of the word
        column = every_row(None, pl.String)
    in_column = table.recode(lambda text: _condition(text, names, levels), column)
    expected = settings.machine is not None and not stated
    in_path, level_in_path = _read_folders(table, files, names, expected=expected)
    condition = _agreed(table, "condition", [every_row(stated, pl.String), in_column, in_path])
    if len(levels) == 1:
        condition = condition.fill_null(next(iter(levels)))
    if condition.has_nulls():
        raise table.error(
            condition.is_null().arg_true()[0],
            f"nothing tells in which condition this was heard. Add `condition`, one of "
            f"{some_of(levels)}, to the [[responses]] section or to the table.",
        )
    level_in_column = rows.get_column("level", default=every_row(None, pl.Float64))
    level = _agreed(
        table, "level", [every_row(settings.level, pl.Float64), level_in_column, level_in_path]
    )
    for name in condition.unique(maintain_order=True):
        here = condition == name
        given, first = level.filter(here), here.arg_true()[0]
        if None in levels[name] and (given.n_unique() > 1 or settings.level is not None):
            raise table.error(
                first, f'the answers have levels, but the condition "{name}" is no ladder.'
            )
        if None in levels[name]:
            level = level.set(here, None)
        elif not given.count():
            raise table.error(
                first,
                f'the condition "{name}" is a ladder, but nothing tells the level. Add `level` to '
                "the [[responses]] section, or name its column with `columns`.",
            )
    return rows.with_columns(condition=condition, level=level)


def _join(trials: RawTrials, settings: Responses, lookup: _Lookup, levels: Levels) -> pl.DataFrame:
    """One file's rows with the ids of the study. `_said` keeps the response as it was written."""
    corpus = lookup.corpus
    if not settings.machine:
        spellings = {name for word in corpus.words.values() for name in (word.id, word.label)}
        trials.drop(missing_in_r(trials.table.cells["response"], spellings), NO_ANSWER)
    files = lookup.files(trials.table, pattern_fields(settings))
    unchosen = files.is_in(list(corpus.unchosen))
    trials.drop(unchosen, "were of recordings that `only` or `leave_out` set aside")
    files = files.filter(~unchosen)
    words = trials.table.recode(lambda file: corpus.by_file[file].word, files)
    untested = words.is_in([word.id for word in corpus.words.values() if word.training_only])
    trials.drop(untested, "were of words that serve only for training")
    table, files, words = trials.table, files.filter(~untested), words.filter(~untested)
    said = table.cells["response"]
    if "word" in table.cells.columns:
        table.recode(lookup.check_word, words, table.cells["word"])
    if trials.scored:
        responses = said.fill_null(words)
    else:
        sets = table.recode(lambda word: corpus.words[word].set, words)
        meaning = lookup.transcript if settings.machine else lookup.response
        responses = table.recode(meaning, sets, said)
    check_reading(trials, words, responses)
    rows = _conditions_heard(table, files, settings, levels).drop(_FROM_THE_STUDY, strict=False)
    defaults = {"count": 1, "kind": HUMAN, "listener": None}
    return rows.with_columns(
        *(pl.lit(v, SCHEMA[name]).alias(name) for name, v in defaults.items() if name not in rows),
        file=files,
        word=words,
        response=responses,
        _said=said,
    )


def _beside_the_corpus(rows: pl.DataFrame, corpus: Corpus) -> tuple[pl.DataFrame, dict[str, str]]:
    """Drop the attributes that repeat the corpus's, and rename those that only share a name.

    A column `sex` may be the listener's, where the corpus has the talker's.
    """
    theirs = {name.casefold(): name for name in corpus.attributes(corpus.recordings[0])}
    renamed = {}
    for column in attribute_columns(rows):
        if (name := theirs.get(column.casefold())) is None:
            continue
        pairs = rows.select("file", column).drop_nulls().unique().iter_rows()
        if all(folded(corpus.attributes(corpus.by_file[f])[name]) == folded(v) for f, v in pairs):
            rows = rows.drop(column)
            continue
        listeners = rows["listener"]
        personal = listeners.count() and rows.n_unique(["listener", column]) == listeners.n_unique()
        renamed[column] = f"listener_{column}" if personal else f"{column}_text"
        while renamed[column] in rows.columns:
            renamed[column] += "_text"
    return rows.rename(renamed), renamed


def _machine_notes(settings: Responses, rows: pl.DataFrame, corpus: Corpus) -> list[str]:
    """Name the files that the machine skipped, and the transcripts that matched nothing."""
    name, notes = f'{settings.file.name}: the machine "{settings.machine}"', []
    for (condition, level), part in rows.group_by("condition", "level", maintain_order=True):
        answered = set(part["file"])
        if skipped := [r.file for r in corpus.testable if r.file not in answered]:
            heard = condition if level is None else f"{condition} at {level:g}"
            notes.append(
                f"{name} has no answer here for {len(skipped):,} of {len(corpus.testable):,} "
                f"recordings ({heard}): {some_of(skipped)}."
            )
    unmatched = rows.filter(pl.col("response") == REJECTION, pl.col("_said") != REJECTION)["_said"]
    if len(unmatched):
        examples = some_of(
            (f'"{text[:40]}"' for text, _ in Counter(unmatched).most_common()), most=5
        )
        notes.append(
            f"{name} gave {len(unmatched):,} transcript(s) that name no one alternative, "
            f"and count as rejections: {examples}."
        )
    return notes


def read_responses(
    settings: Responses,
    corpus: Corpus,
    levels: Levels,
    *,
    check: Callable[[RawTrials, pl.DataFrame], None] | None = None,
) -> Imported:
    """Read one `[[responses]]` section. `levels` are those of each condition of the study.

    `check` is called with the trials of each file, and the rows that were made of them.
    """
    lookup, notes, left_out, parts = _Lookup(corpus), list[str](), Counter[str](), []
    files = each_file(settings.file, settings, notes, by_machine=bool(settings.machine))
    for trials in files:
        if trials.importer.transcripts and settings.machine is None:
            raise LogatomeError(
                f'{trials.table.path}: a recogniser wrote this. Add `machine = "NAME"` to its '
                "[[responses]] section."
            )
        parts.append(_join(trials, settings, lookup, levels))
        left_out.update(trials.left_out)
        if check:
            check(trials, parts[-1])
    rows = pl.concat(parts, how="diagonal")
    notes = left_out_note(settings.file, left_out, len(rows)) + notes
    rows, renamed = _beside_the_corpus(rows.filter(pl.col("count") > 0), corpus)
    notes += [
        f'{settings.file.name}: its column "{old}" is not the corpus\'s, and is called "{new}".'
        for old, new in renamed.items()
    ]
    if rows.is_empty():
        raise LogatomeError(f"{settings.file}: every count is 0.")
    if settings.machine is not None:
        rows = rows.with_columns(kind=pl.lit(MACHINE), listener=pl.lit(settings.machine))
        notes += _machine_notes(settings, rows, corpus)
    heard = rows.group_by("condition", maintain_order=True).agg(pl.col("level").unique())
    for condition, found in heard.iter_rows():
        others = set(found) - set(levels[condition])
        # Levels of all sorts, as on tracks, are meant. A few stray ones may be slips.
        if 0 < len(others) <= len(levels[condition]):
            shown = sorted("none" if level is None else f"{level:g}" for level in others)
            notes.append(
                f'{settings.file.name}: answers are at levels that the ladder of "{condition}" '
                f"does not have: {some_of(shown)}."
            )
    return Imported(rows.drop("_said"), (*notes, *reading_notes(files)))


def read_sections(sections: Sequence[Responses], corpus: Corpus, levels: Levels) -> list[Imported]:
    """Read all the `[[responses]]` sections of a study, and refuse answers that are there twice."""
    seen, imported, answers = AnswersSeen(), [], []
    of_people = sum(section.machine is None for section in sections)

    def refuse_copies(number: int, trials: RawTrials, rows: pl.DataFrame) -> None:
        seen.add(f"[[responses]] section {number} ({trials.table.path.name})", trials, rows)

    for number, section in enumerate(sections, 1):
        # Two machines may answer alike. That one answers twice is seen below.
        has_rivals = of_people > 1 or (len(sections) > 1 and section.file.is_dir())
        may_repeat = has_rivals and section.machine is None
        check = partial(refuse_copies, number) if may_repeat else None
        with options_spelled(as_study_key):
            imported.append(each := read_responses(section, corpus, levels, check=check))
        draw = pl.col("draw").fill_null(1) if "draw" in each.rows else pl.lit(1, pl.Int64)
        by_machines = each.rows.filter(kind=MACHINE)
        answers.append(
            by_machines.with_columns(draw=draw)["listener", "file", "condition", "level", "draw"]
        )
    if answers and (twice := (keys := pl.concat(answers)).is_duplicated()).any():
        machine, file, condition, *_ = keys.filter(twice).row(0)
        raise LogatomeError(
            f'[[responses]]: the machine "{machine}" answers "{file}" more than once in the '
            f'condition "{condition}". Give each condition and level one section of its own, or '
            "name the files as `render` does."
        )
    return imported
