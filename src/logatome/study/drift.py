"""Whether a study still makes the stimuli of its stored plan, and what follows if it does not.

Digests of files cannot tell: a noise file with a new title sounds the same, and an unchanged
function sounds different once a module that it imports is edited. So stimuli are rendered again.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logatome.audio.files import Pcm
from logatome.engine.machine_trials import MachineTrials
from logatome.errors import LogatomeError, counted, some_of
from logatome.people.listening.tables import STIMULI_FOLDER
from logatome.stimuli.renderer import Stimulus, read_stored
from logatome.study.opened import OpenStudy
from logatome.study.stored_plan import StoredPlan
from logatome.trials import StimulusKey

_PROBES = 8
_ROUNDING = 1e-6
"""Of a stimulus's energy: processors round differently, and that changes a few last bits."""
_QUANTISATION = 1 / 12
"""The power that rounding to 16 bits adds anyway, which in a faint stimulus is more than that."""
_STIMULUS = ["file", "condition", "level"]


def render_again(study: OpenStudy, plan: StoredPlan, key: StimulusKey) -> Stimulus | None:
    """A stimulus of the plan as the study makes it today; None if it no longer makes it."""
    if not (plan.is_unchanged(key.file) and key.condition in study.conditions):
        return None
    try:
        return study.renderer(key.condition).render(study.corpus, plan.found[key.file], key.level)
    except LogatomeError:
        return None


def _comes_out_alike(study: OpenStudy, plan: StoredPlan, key: StimulusKey) -> bool:
    """Whether the study still makes this stimulus, but for the rounding of another computer."""
    if (again := render_again(study, plan, key)) is None:
        return False
    if again.digest == plan.digests[key]:
        return True
    try:
        stored = read_stored(plan.stimuli[key])
    except (KeyError, LogatomeError):
        return False
    return stored.rate_hz == again.rate_hz and differ_by_rounding(stored.pcm, again.pcm)


def differ_by_rounding(one: Pcm, other: Pcm) -> bool:
    """Whether two sounds differ by no more than the arithmetic of two computers may."""
    samples = one.astype(float)
    allowed = max(_ROUNDING * np.sum(samples**2), _QUANTISATION * len(samples))
    return len(one) == len(other) and bool(np.sum((other - samples) ** 2) <= allowed)


def changed_conditions(study: OpenStudy, plan: StoredPlan, *, probes: int = _PROBES) -> list[str]:
    """The plan's conditions that come out differently today, tried on `probes` stimuli of each."""
    changed = []
    for name in plan.conditions:
        levels = study.conditions[name].levels if name in study.conditions else ()
        stored = [key for key in plan.digests if key.condition == name]
        keys = [key for key in stored if key.level in levels and plan.is_unchanged(key.file)]
        keys.sort(key=lambda key: key.level or 0)
        tried = keys[:: max(1, len(keys) // probes)]
        if stored and not (tried and all(_comes_out_alike(study, plan, key) for key in tried)):
            changed.append(name)
    return changed


def possible_causes(study: OpenStudy, condition: str) -> str:
    """A sentence on why a condition may no longer come out as it was stored."""
    if edits := [edit for edit in study.edits if edit.is_in(condition) or edit.name == "seed"]:
        return f"{some_of(edits, most=3)}."
    return "Code that a step uses may have changed, or the recordings from which a noise is made."


def why_not_as_stored(
    study: OpenStudy, plan: StoredPlan, conditions: Collection[str], *, probes: int = _PROBES
) -> list[str]:
    """For each of these conditions whose new stimuli would differ from the stored ones, why."""
    return [
        f'the condition "{name}" no longer gives the stored samples. {possible_causes(study, name)}'
        for name in (changed_conditions(study, plan, probes=probes) if conditions else ())
        if name in conditions
    ]


def about_changed_recordings(files: Sequence[str]) -> str:
    """A cause to list beside those of `why_not_as_stored`: these recordings are not as planned."""
    return f"these recordings are gone or have changed: {some_of(files, most=4)}."


@dataclass(frozen=True)
class Drift:
    """How a study has moved away from its frozen plan."""

    changed: frozenset[str] = frozenset()
    """The conditions whose stimuli would now be rendered differently, or not at all."""
    edited: frozenset[str] = frozenset()
    """Those of them that are, or may be, another processing under the same name."""

    @classmethod
    def of(cls, study: OpenStudy, plan: StoredPlan) -> "Drift":
        """Find the conditions that have changed, by rendering some of the stored stimuli again."""
        changed = changed_conditions(study, plan)
        edited = [
            name
            for name in changed
            if name not in study.conditions
            or any(edit.is_in(name) for edit in study.edits)
            or any(step.content() for step in study.conditions[name].steps)
        ]
        return cls(frozenset(changed), frozenset(edited))

    def notes(self, study: OpenStudy, plan: StoredPlan) -> Iterator[str]:
        """Notes for the report on how the study now differs from the test that people took."""
        if gone := set(plan.answers["file"]) - set(plan.found):
            yield (
                f"People heard {counted(len(gone), 'recording')} that the corpus no longer has, "
                f"and their answers are included: {some_of(sorted(gone), most=3)}."
            )
        if erased := plan.erased & plan.digests.keys():
            yield (
                "A talker has withdrawn, so the stimuli that held their voice were deleted: "
                f"{len(erased):,} of {len(plan.digests):,}. The answers to those are "
                "included, but later listeners did not hear them."
            )
        if (lost := len(plan.digests) - len(erased) - len(plan.stimuli)) > 0:
            yield (
                f"{STIMULI_FOLDER} lacks {counted(lost, 'stimulus', 'stimuli')}. Restore them from "
                "a backup, or start `logatome serve`, which makes them again if it can."
            )
        for name in filter(self.changed.__contains__, plan.conditions):
            note = (
                f'The study no longer makes the stimuli that people heard as "{name}": '
                f"{possible_causes(study, name)} The results are those for the stored stimuli."
            )
            if name in self.edited and study.settings.machines:
                note += (
                    " Machines that would learn in this condition are left out of it. To test "
                    "them in what it is now, give that another name."
                )
            yield note
        if other := [name for name in plan.corpus.closed_sets if name not in plan.sets_today]:
            yield (
                f"People chose from other words than the study now has in the closed set "
                f"{some_of(other)}, so machines are left out of it in their conditions."
            )

    def fair_trials(
        self, study: OpenStudy, plan: StoredPlan, trials: MachineTrials
    ) -> MachineTrials:
        """Keep only those trials of the machines that belong to the test which people took.

        Where a condition's stimuli now come out differently, only trials on the stored stimuli
        stay. If the user edited that condition, machines that were trained on its new stimuli lose
        their trials in it.
        """
        if trials.rows is None:
            return trials
        condition = pl.col("condition")
        stored = pl.col("stimulus").is_in(list(plan.digests.values()))
        learners = [
            n for n, m in study.settings.machines.items() if m.learns and m.train != "clean"
        ]
        words = study.corpus.words
        other_sets = {
            words[word.id].set
            for word in plan.corpus.words.values()
            if word.set not in plan.sets_today and word.id in words
        }
        other_choice = [r.file for r in study.corpus.recordings if words[r.word].set in other_sets]
        rows = trials.rows.remove(
            (condition.is_in(self.changed) & ~stored)
            | (condition.is_in(self.edited) & pl.col("listener").is_in(learners))
            | (condition.is_in(list(plan.conditions)) & pl.col("file").is_in(other_choice))
        )
        if len(rows) == len(trials.rows):
            return trials
        scores = {
            (machine, choice): table.join(
                rows.filter(listener=machine),
                on=[*_STIMULUS, "draw"],
                how="semi",
                nulls_equal=True,
                maintain_order="left",
            )
            for (machine, choice), table in trials.scores.items()
        }
        return replace(trials, rows=rows if len(rows) else None, scores=scores)
