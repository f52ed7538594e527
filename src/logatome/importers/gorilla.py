"""The task data of Gorilla: a row for each event, several of which make one trial."""

from collections.abc import Sequence
from itertools import product

import polars as pl

from logatome.errors import LogatomeError, option, some_of
from logatome.importers.importer import Importer, RawTrials
from logatome.importers.logs import (
    drop_without_stimulus,
    find_sounds,
    join_late_answers,
    sound_names,
)

_TRIAL = (
    *("Participant Private ID", "Tree Node Key", "Repeat Key"),
    *("Display", "Trial Number", "Spreadsheet Row"),
)
"""The columns that together tell one trial from the next."""
_QUESTIONS = ("Screen Name", "Screen", "Screen Number", "Component Name", "Zone Type")
_OBJECTS = ("Object Name", "Object Number", "Zone Name")


def _is_response(trials: RawTrials) -> pl.Series:
    in_zone = trials.column("Zone Type").str.starts_with("response")
    return in_zone | (trials.column("Response Type").str.to_lowercase() == "response")


def _responses(trials: RawTrials) -> pl.Series:
    """What was answered in each event, also where only the verdicts are read."""
    return trials.column(trials.roles.get("response", "Response"))


class Gorilla(Importer):
    """Reads the first response to each trial, in the exports of both task builders."""

    name = "Gorilla"
    signatures = tuple(
        product(["Event Index", "Participant Private ID"], ["Zone Type", "Response Type"])
    )
    columns = {
        "listener": ("Participant Private ID",),
        "response": ("Response",),
        "rt_ms": ("Reaction Time",),
    }
    prefix = "Spreadsheet: "
    bookkeeping = (
        r"(Event|UTC|Local|Experiment|Tree|Repeat|Schedule|Participant|Task|Screen|Zone"
        r"|Reaction|Response|Component|Object|Clock|Absolute|Onset|Trial|Room|Current)( .*)?"
        r"|Checkpoint|Spreadsheet( Name| Row)?|Attempt|Correct|Incorrect|Dishonest|[XY] Coordinate"
        r"|Timed Out|Tag|(Spreadsheet: )?randomise_\w+"
    )

    def names_for(self, role: str) -> Sequence[str]:
        return [*self.columns.get(role, ()), role, self.prefix + role]

    def join(self, trials: RawTrials) -> None:
        answers = _responses(trials).set(~_is_response(trials), "")
        join_late_answers(trials, [answers], trials.column("Display"))

    def select(self, trials: RawTrials) -> None:
        trials.drop(trials.column("Event Index") == "END OF FILE", "marked the end of a file")
        kind = trials.column("Response Type").str.to_lowercase()
        timed_out = trials.column("Timed Out").str.to_lowercase().is_in(["1", "true"]) | (
            kind == "timedout"
        )
        answer = _is_response(trials)
        if "response" in trials.roles:
            trials.put("response", trials.role("response").set(timed_out, ""))
        trial = trials.marks["trial"] = _trial_numbers(trials)
        unanswered = timed_out & ~trial.is_in(trial.filter(answer).to_list())
        unanswered &= trial.set(~unanswered, None).is_first_distinct()  # several screens time out
        other = "were other events than responses"
        trials.drop(~(answer | unanswered), other)
        find_sounds(trials, _responses(trials) != "")
        if {"word", "file"} & set(trials.roles):
            drop_without_stimulus(trials, _responses(trials) != "", other)
        elif "correct" not in trials.roles:
            return
        again = "were further attempts at a trial"
        trials.drop(trials.column("Attempt").cast(pl.Float64, strict=False).fill_null(1) > 1, again)
        answered = trials.marks["trial"].set(_responses(trials) == "", None)
        _refuse_several_questions(trials, answered)
        trials.drop(answered.is_not_null() & ~answered.is_first_distinct(), again)


def _trial_numbers(trials: RawTrials) -> pl.Series:
    """For each event, a number that the others of its trial share."""
    events = pl.DataFrame({name: trials.column(name) for name in _TRIAL})
    alone = pl.when(pl.col("Trial Number") == "").then(pl.int_range(pl.len()))
    return events.select(
        pl.struct(*_TRIAL, alone=alone, sound=sound_names(trials)).rle_id()
    ).to_series()


def _refuse_several_questions(trials: RawTrials, answered: pl.Series) -> None:
    """Ask which question to read if the responses of one trial (`answered` numbers it) differ in
    their screen or their kind, or if most trials have them from several objects. Each button is an
    object too, so a few such trials are further attempts."""
    for name in (*_QUESTIONS, *_OBJECTS):
        events = pl.DataFrame({"trial": answered, "place": trials.column(name)}).drop_nulls()
        several = events.group_by("trial").agg(pl.col("place").n_unique() > 1)["place"]
        if several.sum() > (len(several) / 2 if name in _OBJECTS else 0):
            places = sorted(events["place"].unique())
            raise LogatomeError(
                f"{trials.table.path}: a trial has responses to several questions, with the "
                f"{name} {some_of(places)}. Choose the one with the words, as in "
                f"{option('only', {name: places[0]})}."
            )
