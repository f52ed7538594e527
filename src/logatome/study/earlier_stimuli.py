"""Whether the study still makes the stimuli of earlier trials, such as those of its last run."""

from contextlib import suppress

import polars as pl
from pydantic import ValidationError

from logatome.errors import LogatomeError
from logatome.stimuli.conditions import Condition
from logatome.stimuli.loudness import Mixer
from logatome.stimuli.protocol import Step
from logatome.study.opened import OpenStudy
from logatome.trials import StimulusKey


def changed_since(study: OpenStudy, trials: pl.DataFrame) -> list[str]:
    """The conditions of these trials that the study no longer has, or now makes differently.

    One stimulus of each is made again and compared with the trial's digest. Moving a ladder's
    levels is no change: the answers at the earlier levels still lie on the same curve.
    """
    trials = trials.drop_nulls("stimulus")
    if "draw" in trials.columns:
        trials = trials.filter(pl.col("draw").fill_null(1) == 1)
    heard = {str(name): rows for (name,), rows in trials.group_by("condition", maintain_order=True)}
    # All ladders are put back, since their levels together decide the gain of every stimulus.
    as_then = {
        name: _at_levels(condition, heard[name]["level"]) if name in heard else condition
        for name, condition in study.conditions.items()
    }
    mixer = Mixer(study.corpus, as_then, study.settings.seed, study.cache)

    def is_still_made(name: str, rows: pl.DataFrame) -> bool:
        rows = rows.filter(pl.col("file").is_in(list(study.corpus.by_file)))
        if name not in study.conditions or rows.is_empty():
            return False
        file, level, digest = rows.select("file", "level", "stimulus").row(0)
        is_kept = level in study.conditions[name].levels
        if is_kept and study.stimulus(StimulusKey(file, name, level)).digest == digest:
            return True
        with suppress(LogatomeError):  # it cannot be made at the earlier levels
            made = mixer.renderer(name).render(study.corpus, study.corpus.by_file[file], level)
            return bool(made.digest == digest)
        return False

    return [name for name, rows in heard.items() if not is_still_made(name, rows)]


def _at_levels(condition: Condition, levels: pl.Series) -> Condition:
    """The condition with these levels on its ladder, if it has one and they suit it."""
    ladder = levels.drop_nulls().unique(maintain_order=True).to_list()

    def moved(step: Step) -> Step:
        if ladders := step.lists():
            keys = {key: getattr(step, key) for key in type(step).model_fields}
            with suppress(ValidationError):
                return step.model_validate(keys | dict.fromkeys(ladders, ladder))
        return step

    return Condition(condition.name, tuple(map(moved, condition.steps)))
