"""Checking a reading against what the file says of itself, and showing it to the user."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from logatome.errors import LogatomeError, option, some_of
from logatome.importers.importer import SCORES, RawTrials
from logatome.tables.read import find_column
from logatome.tables.text import folded

_SHOWN = ("listener", "file", "word", "response", "correct", "choices", "count", "level")


def _verdicts(trials: RawTrials) -> pl.Series:
    return trials.role("verdict").str.to_lowercase().replace_strict(SCORES, default=None)


def refuse_right_without_answer(trials: RawTrials, unanswered: pl.Series) -> None:
    """Raise an error if a file that scored its answers calls a trial right that we would leave out
    as `unanswered`. Its answer is then elsewhere, or was to press nothing."""
    if "verdict" not in trials.roles:
        return
    scores = _verdicts(trials)
    lost = unanswered & (scores == "right")
    if lost.any() and "wrong" in scores and "right" in scores.filter(~unanswered):
        name, row = trials.roles["verdict"], lost.arg_true()[0]
        silence = option("keys", {trials.role("response")[row]: "WORD"})
        raise trials.table.error(
            row,
            f'no response was found, but the column "{name}" calls the trial right. If pressing '
            f"nothing was an answer, give its word, as in {silence}. To go by "
            f"the verdict alone, give {option('columns', {'correct': name})}, and to leave such "
            f"trials out {option('columns', {'correct': ''})}.",
        )


def take_verdicts(trials: RawTrials) -> None:
    """Set aside the file's column that marks each response right or wrong, to check the reading
    against it later. Also note any column that equals the response in just the right trials, since
    it probably holds the word.

    A tool's log with no right response at all is taken not to have been scored.
    """
    if "verdict" not in trials.roles:
        return
    scores, name = _verdicts(trials), trials.roles.pop("verdict")
    if scores.has_nulls() or (trials.importer.is_log and "right" not in scores):
        return
    right = (scores == "right").set(scores == "missing", None)
    trials.marks["verdict"] = right.alias(name)
    for column in trials.table.cells:
        fits = ((column == trials.role("response")) == right).all()
        if fits and column.name not in trials.roles.values():
            trials.likely_word = trials.likely_word or column.name


def check_reading(trials: RawTrials, words: pl.Series, responses: pl.Series) -> None:
    """Refuse `words` and `responses` that the file contradicts, and describe how they were read."""
    if trials.marks:
        said, heard = (trials.table.recode(folded, cells) for cells in (words, responses))
        _refuse_other_tasks(trials, heard.is_in(said.unique().to_list()))
        if (right := trials.marks.get("verdict")) is not None:
            # Whether case counts is the tool's to say.
            differ = (right & (said != heard)) | (~right & (words == responses))
            if differ.any():
                row = differ.arg_true()[0]
                raise trials.table.error(
                    row,
                    f'the word was read as "{words[row]}" and the response as "{responses[row]}", '
                    f'but the column "{right.name}" calls that '
                    f"{'right' if right[row] else 'wrong'}. They disagree in {differ.sum():,} of "
                    f"{right.count():,} trials. {_remedies(trials, right)}",
                )
    trials.reading = _describe(trials, words, responses)


def _remedies(trials: RawTrials, right: pl.Series) -> str:
    """What the user can do if the file's own scoring, `right`, contradicts our reading."""
    word = option("columns", {"word": trials.likely_word or "NAME"})
    ignore = option("columns", {"correct": ""})
    alone = option("columns", {"correct": right.name})
    verdict = f"To go by the verdict alone, give {alone}, and to ignore it {ignore}."
    if right.all():  # as Gorilla's Task Builder 2 does where it was given no answers
        verdict = f"If the tool calls every answer right since it scored none, give {ignore}."
    return (
        f"Name the column of the spoken word, as in {word}, or check what the keys or buttons "
        f"stand for: if that changes from trial to trial, name the columns of their labels with "
        f"{option('columns', {'choices': 'LEFT,RIGHT'})}. {verdict}"
    )


def _refuse_other_tasks(trials: RawTrials, is_word: pl.Series) -> None:
    """Where sounds or responses were gathered from several columns, raise an error if no response
    in the rows of one column is a word (`is_word`). Those rows may be of another task."""
    for role in ("file", "response"):
        if (source := trials.marks.get(role)) is None or role in trials.settings.columns:
            continue
        fitting = list(source.filter(is_word).drop_nulls().unique(maintain_order=True))
        if fitting and (others := sorted(set(source.drop_nulls()) - set(fitting))):
            raise LogatomeError(
                f"{trials.table.path}: in the rows that use the column {some_of(others)}, no "
                "response is one of the words, so they may be of another task. Name the columns "
                f"to read, as in {option('columns', {role: ','.join(fitting)})}."
            )


def _describe(trials: RawTrials, words: pl.Series, responses: pl.Series) -> str:
    """Which column was taken for what, and the first trial. Nothing if nothing was inferred."""
    taken = {role: trials.taken[role] for role in _SHOWN if role in trials.taken}
    told, pattern = trials.settings.columns, trials.settings.pattern
    plain = all(role in told or find_column([name], role) for role, name in taken.items())
    plain &= "word" in taken or not words.equals(trials.column("word"))
    if not responses.count() or (plain and not pattern and not trials.importer.is_log):
        return ""
    parts = [f'the {role} from "{name}"' for role, name in taken.items()]
    if pattern:
        parts.append(f'the fields of "{pattern}" from the name of the file')
    row, table = responses.is_not_null().arg_true()[0], trials.table
    sound = f' in "{file}"' if (file := trials.column("file")[row]) else ""
    return (
        f"{table.path.name}: read as {trials.importer.name}, with {', '.join(parts)}. "
        f'The first trial ({table.unit} {table.lines[row]}) has the word "{words[row]}"{sound} '
        f'and the response "{responses[row]}".{trials.practice_hint}'
    )


def why_left_out(left_out: Counter[str]) -> str:
    """The end of a message, such as ": 3 were practice; 1 had no answer", or nothing."""
    reasons = [
        f"{count:,} {reason if count > 1 else re.sub('^were', 'was', reason)}"
        for reason, count in (+left_out).most_common()
    ]
    return f": {'; '.join(reasons)}" if reasons else ""


def left_out_note(path: Path, left_out: Counter[str], kept: int) -> list[str]:
    """A note on how many rows were left out and why, if any were."""
    count = left_out.total()
    if not kept:
        raise LogatomeError(f"{path}: there are no answers in it{why_left_out(left_out)}.")
    note = f"{path.name}: {count:,} of {count + kept:,} rows were left out{why_left_out(left_out)}."
    return [note] if count else []


def reading_notes(files: Sequence[RawTrials]) -> list[str]:
    """How the files were read: one note for all those whose columns were taken alike."""
    alike = {str(sorted(each.taken.items())): each.reading for each in reversed(files)}
    return sorted(filter(None, alike.values()))
