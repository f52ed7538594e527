"""The listening test that a study file describes, and how that differs from a stored plan's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from logatome.design.settings import Design
from logatome.design.staircase import Staircase
from logatome.errors import LogatomeError, did_you_mean
from logatome.people.settings import Listening
from logatome.stimuli.conditions import Condition
from logatome.stimuli.loudness import Mixer
from logatome.storage.digests import file_digest
from logatome.study.settings import StudyFile

PlanSettings = Mapping[str, tuple[Any, bool]]
"""The settings from which a plan is made: by name, the value and whether the user wrote it."""


@dataclass(frozen=True)
class Edit:
    """A setting that differs from the one with which the plan was made."""

    name: str
    was: Any
    now: Any

    @property
    def is_of_file(self) -> bool:
        """Whether the edit is to a file or folder that a step reads, and not to a value."""
        return "with the digest" in str(self.was) and self.now is not None

    def is_in(self, condition: str) -> bool:
        """Whether it is a setting of a step of this condition."""
        return self.name.rsplit(".", 2)[0] == f"conditions.{condition}"

    def __str__(self) -> str:
        was, now = (
            "not set" if value is None else json.dumps(value, ensure_ascii=False)
            for value in (self.was, self.now)
        )
        return f"{self.name} was {was}, and is now {now}"


@dataclass(frozen=True)
class ListeningTest:
    """The listening test that a study describes, to be compared with the plan in its store."""

    path: Path | None
    """The study file, if there is one."""
    settings: StudyFile
    conditions: Mapping[str, Condition]

    @property
    def name(self) -> str:
        """What messages call the study."""
        return str(self.path or "The study")

    @property
    def listening(self) -> Listening:
        """The `[listening]` section, which must be there."""
        if self.settings.listening is None:
            raise LogatomeError(
                f"{self.name}: there is no listening test. Add a section [listening] "
                "with at least `listeners = 10`."
            )
        return self.settings.listening

    @property
    def levels(self) -> dict[str, list[float | None]]:
        """The levels of each condition that people hear, the easiest first."""
        for name in (names := self.listening.conditions or self.conditions):
            if name not in self.conditions:
                raise LogatomeError(
                    f'{self.name}: listening.conditions: there is no condition "{name}".'
                    + did_you_mean(name, self.conditions)
                )
        return {name: easiest_first(self.conditions[name]) for name in names}

    def _decisive_settings(self, heard: list[str]) -> Iterator[tuple[str, Any, bool]]:
        """Each setting that decides the plan: its name, its value, and whether it was given."""
        yield "seed", self.settings.seed, "seed" in self.settings.model_fields_set
        if listening := self.settings.listening:
            yield "listening.conditions", listening.conditions or heard, True
            for name in Design.model_fields:
                if name not in ("listeners", "conditions"):
                    is_given = name in listening.model_fields_set
                    yield f"listening.{name}", getattr(listening, name), is_given
        for condition in filter(self.conditions.__contains__, heard):
            for number, step in enumerate(self.conditions[condition].steps, 1):
                if step.in_memory:
                    raise LogatomeError(
                        f'Step {number} of the condition "{condition}" is an object in memory, so '
                        "a listening test could not tell later whether it has changed. Put it in "
                        'a file, and give it as function = "file.py:name".'
                    )
                values = step.model_dump()
                with suppress(LogatomeError):  # its folder is gone
                    values |= step.content()
                for name, value in values.items():
                    is_given = name in step.model_fields_set
                    yield f"conditions.{condition}.{number}.{name}", value, is_given

    def inputs(
        self,
        heard: list[str],
        mixer: Mixer | None = None,
        staircases: Mapping[str, Staircase] | None = None,
    ) -> str:
        """The JSON that is stored with a plan: the settings that decide it, except the number of
        listeners, for the conditions `heard`. With a `mixer`, it also holds the gains and noise
        facts, and with `staircases` the rules of the tracks."""
        settings = {name: [value, given] for name, value, given in self._decisive_settings(heard)}
        taken = {"gains": asdict(mixer.gains), "noise": asdict(mixer.facts)} if mixer else {}
        taken["staircases"] = {name: asdict(rule) for name, rule in (staircases or {}).items()}
        return json.dumps({"settings": settings, **taken}, default=_content)

    def edits(self, stored: PlanSettings) -> list[Edit]:
        """What differs from the settings of a stored plan. A changed default is no edit."""
        present = read_inputs(self.inputs(stored["listening.conditions"][0]))
        edits = []
        for name in {**stored, **present}:
            (was, written), (now, is_written) = (
                side.get(name, (None, False)) for side in (stored, present)
            )
            if was != now and (written or is_written) and not name.endswith(".parallel"):
                edits.append(Edit(name, was, now))
        return edits


def easiest_first(condition: Condition) -> list[float | None]:
    """The levels of a condition, from the easiest to the hardest."""
    descending = bool(condition.ladder and condition.ladder.higher_is_easier)
    return sorted(condition.levels, key=lambda level: level or 0, reverse=descending)


def _content(path: Path) -> str:
    return f"a file with the digest {file_digest(path)}" if path.is_file() else f"{path} (missing)"


def read_inputs(inputs: str) -> PlanSettings:
    """The settings in the JSON of `ListeningTest.inputs`, or in that which 0.1.0 stored."""
    settings = json.loads(inputs)["settings"]
    settings.pop("corpus.rate_hz", None)  # the plan has a column for it
    settings.setdefault("listening.same_recordings", (True, False))  # the only design of 0.1.0
    settings.setdefault("listening.procedure", ("fixed", False))
    for name, (_, written) in settings.items():
        step, _, key = name.rpartition(".")
        if key == "modulation_hz" and not written and settings[f"{step}.kind"][0] != "modulated":
            settings[name] = None, False  # 0.1.0 stored a rate even for steady noise
    return settings
