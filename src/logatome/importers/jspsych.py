"""The data of jsPsych, as CSV or JSON: a row for each screen that a plugin showed."""

import json
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from logatome.errors import LogatomeError, option, some_of
from logatome.importers.buttons import labels_in
from logatome.importers.importer import LISTENER_COLUMNS, AnswerFile, Importer, RawTrials
from logatome.importers.logs import (
    AUDIO,
    any_filled,
    drop_without_stimulus,
    find_sounds,
    join_late_answers,
    plays_sound,
    with_na_emptied,
)
from logatome.tables.grids import Grid, records_grid

_RESPONSES = ("response", "button_pressed", "key_press", "responses")
"""Where plugins put the response: version 7 and later in the first, version 6 in the others."""
MAX_JSON_MB = 100


class JsPsych(Importer):
    """Reads the rows that played a sound, and the answer in each or in a row after it."""

    name = "jsPsych"
    suffixes = (".json", ".jsonl")
    signatures = tuple(product(["trial_type"], ["trial_index", "time_elapsed", "internal_node_id"]))
    columns = {
        "listener": (*LISTENER_COLUMNS, "PROLIFIC_PID", "workerId", "run_id"),
        "rt_ms": ("rt",),
    }
    no_answer = ("null", "undefined")
    bookkeeping = (
        r"trial_(type|index)|time_elapsed|internal_node_id|plugin_version|stimulus|choices"
        r"|correct|success|timeout"
    )

    def parse(self, file: AnswerFile) -> Grid | None:
        if file.path.suffix.lower() in self.suffixes or re.match(r'\s*(\[\s*)?\{\s*"', file.text):
            return _json_grid(file.path, file.text)
        return None

    def names_for(self, role: str) -> Sequence[str]:
        return () if role == "response" else super().names_for(role)

    def _answers(self, trials: RawTrials) -> list[pl.Series]:
        told = trials.roles.get("response") or trials.roles.get("correct")
        names = [told] if told else filter(None, map(trials.unused_column, _RESPONSES))
        return [trials.column(name).replace(list(self.no_answer), "") for name in names]

    def join(self, trials: RawTrials) -> None:
        trials.table = with_na_emptied(trials.table)
        answers, plugins = self._answers(trials), trials.column("trial_type")
        if chosen := trials.settings.only.get("trial_type"):
            answers = [cells.set(~plugins.is_in(list(chosen)), "") for cells in answers]
        elif answers:
            _refuse_mere_continuing(trials, pl.select(pl.concat_str(answers)).to_series())
        join_late_answers(trials, answers, plugins)

    def select(self, trials: RawTrials) -> None:
        if (is_sound := trials.role("file").str.contains(AUDIO)).any():
            trials.put("file", trials.role("file").set(~is_sound, ""))  # the text of a screen
        find_sounds(trials, any_filled(trials, self._answers(trials)))
        if not {"word", "file"} & set(trials.roles):
            return
        other = "were screens that took no answer"
        drop_without_stimulus(trials, any_filled(trials, self._answers(trials)), other)
        plugins = trials.column("trial_type")
        answering = plugins.filter(any_filled(trials, self._answers(trials))).unique()
        trials.drop(~plugins.is_in(answering.to_list()), other)
        if trials.is_open("response") and "correct" not in trials.roles:
            trials.choose("response", self._answers(trials))
        if "response" in trials.roles:
            trials.put("response", trials.table.recode(_only_field, trials.role("response")))

    def buttons(self, trials: RawTrials) -> tuple[pl.Series, Sequence[str]]:
        (pressed, named), settings = super().buttons(trials), trials.settings
        path, plugins = trials.table.path, trials.column("trial_type")
        used = list(plugins.unique(maintain_order=True))
        if len(used) > 1 and "trial_type" not in settings.only:
            raise LogatomeError(
                f"{path}: the plugins {some_of(used)} all took answers to sounds. Name each that "
                f"is to be read, as in {option('only', {'trial_type': used[0]})}."
            )
        if "choices" in settings.columns or not set(trials.columns_of("response")) <= {*_RESPONSES}:
            return pressed, named
        is_index = plugins.str.contains("button") & pressed.str.contains(r"^\d+(\.0+)?$")
        if not is_index.any():
            return pressed, named
        pressed = pressed.set(~is_index, None)
        saved = trials.column("choices").filter(is_index)
        orders = {tuple(labels_in(cell)) for cell in saved.unique() if cell}
        if not named and (saved != "").all():
            trials.roles["choices"] = saved.name
            return pressed, ()
        if len(orders) > 1 or any(set(o) == set(named) and o != tuple(named) for o in orders):
            raise LogatomeError(
                f'{path}: the column "choices" has the buttons of each trial, and one order does '
                f"not fit them all. Leave out {option('buttons')}, and any trial without choices."
            )
        if not named and not settings.keys:
            raise LogatomeError(
                f"{path}: jsPsych gives the index of the button, not its label. If every trial had "
                f"the same labels in the same order, list them with {option('buttons')}. If not, "
                f"name the columns that have them with {option('columns', {'choices': 'NAME'})}."
            )
        return pressed, named


def _refuse_mere_continuing(trials: RawTrials, said: pl.Series) -> None:
    """Raise an error that asks which screen took the answer, if every sound has the same response
    (probably a "continue" button) while the responses on the next screen vary."""
    plays, plugins = plays_sound(trials), trials.column("trial_type")
    follows = plays.shift(fill_value=False) & ~plays & (said != "")
    own = set(said.filter(plays))
    if (
        len(own) == 1
        and own != {""}
        and said.filter(follows).n_unique() > 1
        and follows.sum() > plays.sum() / 2
    ):
        first, second = ({"trial_type": plugins.filter(rows)[0]} for rows in (plays, follows))
        raise LogatomeError(
            f"{trials.table.path}: every sound has the same response, so the answer may be on the "
            f"screen after it. Say which plugin took it: {option('only', second)} or "
            f"{option('only', first)}."
        )


def _only_field(response: str) -> str:
    """What was typed or chosen in a survey of one question, which is saved as `{"Q0": "ba"}`."""
    try:
        (value,) = json.loads(response).values()
    except (ValueError, AttributeError, RecursionError):
        return response
    return _cell(value).strip()


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return (value or "").encode(errors="replace").decode()
    return json.dumps(value)


def _json_grid(path: Path, text: str) -> Grid:
    """The cells of a JSON list of trials, or of several: in a list, or in a row as from JATOS."""
    if len(text) > MAX_JSON_MB * 10**6:
        raise LogatomeError(f"{path}: larger than the limit of {MAX_JSON_MB} MB for JSON.")
    decoder, records, end = json.JSONDecoder(), [], 0
    try:
        while start := re.compile(r"\S").search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            value = value.get("trials", [value]) if isinstance(value, dict) else value
            for each in value if isinstance(value, list) else [value]:
                records += each if isinstance(each, list) else [each]
    except json.JSONDecodeError as error:
        raise LogatomeError(
            f"{path}, line {error.lineno}: this is not whole JSON ({error.msg}). "
            "The file may be cut short."
        ) from None
    except (RecursionError, ValueError):
        raise LogatomeError(
            f"{path}: its JSON is nested too deeply, or has huge numbers."
        ) from None
    if not records or not all(isinstance(record, dict) for record in records):
        raise LogatomeError(f"{path}: its JSON is not a list of trials, as jsPsych writes it.")
    texts = [{name: _cell(value) for name, value in record.items()} for record in records]
    return records_grid(path, list(enumerate(texts, 1)), unit="trial")
