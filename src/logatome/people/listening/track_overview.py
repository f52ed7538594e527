"""The adaptive tracks as the experimenter's page draws them."""

from collections import defaultdict
from typing import Any

from logatome.design.staircase import Outcome
from logatome.people.listening.procedure import Procedure
from logatome.people.store import Database


def track_overview(db: Database, procedure: Procedure) -> list[dict[str, Any]]:
    """For each condition with tracks, its limits and every track that has begun. A finished track
    has any `fault`, and its `threshold` unless it ran into a limit."""
    answers = db.execute(
        """SELECT id, name, pilot, listeners.session > answers.session, condition, track,
            word, response
        FROM answers JOIN listeners ON id = listener
        WHERE track NOT NULL AND NOT (pilot AND status != 'active')  -- those of an earlier plan
        ORDER BY list, id, answers.session, answers.trial"""
    )
    heard: dict[tuple[Any, ...], list[Outcome]] = defaultdict(list)
    for *track, word, response in answers:
        heard[tuple(track)].append(procedure.outcome(word, response))
    length = procedure.settings.track_trials
    conditions: dict[str, dict[str, Any]] = {
        name: {"condition": name, "unit": rule.unit, "length": length, "tracks": []}
        | {"easiest": rule.levels[0], "hardest": rule.levels[-1]}
        for name, rule in procedure.staircases.items()
    }
    for (number, name, pilot, session_is_over, condition, track), outcomes in heard.items():
        rule = procedure.staircases[condition]
        shown = {"id": number, "name": name, "pilot": pilot, "track": int(track)}
        shown["levels"] = rule.course(outcomes).levels[:-1]
        shown["right"] = [int(outcome.credit == 1) for outcome in outcomes]
        if session_is_over or len(outcomes) == length:
            shown["fault"] = fault = rule.fault(outcomes)
            shown["threshold"] = None if fault == "limit" else rule.threshold(outcomes)
        conditions[condition]["tracks"].append(shown)
    return list(conditions.values())
