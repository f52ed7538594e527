"""The listening plan in a study's store, and which of today's recordings are the ones it names.

What people heard and answered is a stored fact. Nothing here needs the study file or the corpus.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import polars as pl

from logatome.corpus.model import Corpus, Recording
from logatome.design.settings import Design
from logatome.design.staircase import Staircase
from logatome.errors import LogatomeError
from logatome.people.listening import plan_store
from logatome.people.listening.history import describe_test
from logatome.people.listening.tables import STIMULI_FOLDER, TABLES, is_frozen, stimulus_path
from logatome.people.store import STORE_NAME, refuse_damaged_store, snapshot
from logatome.stimuli.conditions import AnyStep, Condition
from logatome.stimuli.loudness import Gains, NoiseFacts
from logatome.stimuli.protocol import Step
from logatome.stimuli.renderer import StoredStimuli
from logatome.study.freezing import PlanSettings, read_inputs
from logatome.trials import StimulusKey


@dataclass(frozen=True)
class StoredPlan:
    """A stored plan and its answers at one moment. Recordings have the names that they had then."""

    folder: Path
    header: plan_store.PlanHeader
    frozen: bool
    """Whether someone other than a pilot has answered."""
    corpus: Corpus
    """Its words, talkers and recordings as the store describes them, without audio."""
    digests: Mapping[StimulusKey, str]
    answers: pl.DataFrame
    """The listeners' answers and attributes, without pilots and practice."""
    history: tuple[Sequence[str], Sequence[str]]
    """Sentences on who listened, and on the procedure that they met."""
    today: Corpus | None
    """The study's corpus as it is now, if it can be read."""
    erased: frozenset[StimulusKey]
    """The stimuli that were deleted, since they held the voice of a talker who has withdrawn."""
    on_tracks: Sequence[StimulusKey]
    """The recordings that adaptive tracks may need at levels that are not stored yet."""

    @property
    def staircases(self) -> dict[str, Staircase]:
        """The rule of each condition whose levels follow the answers."""
        return self.header.staircases

    @cached_property
    def settings(self) -> PlanSettings:
        """The settings with which the plan was made."""
        return read_inputs(self.header.inputs)

    @property
    def gains(self) -> Gains:
        """The gains of the plan's stimuli. In a plan of release 0.1.0, conditions share none."""
        return Gains(**json.loads(self.header.inputs).get("gains", {"separate": True}))

    @property
    def noise_facts(self) -> NoiseFacts:
        """What the plan's noises took from the corpus, such as its spectrum. Empty if the sample
        rate has changed since, or if the plan is from release 0.1.0."""
        suits = self.today is not None and self.today.rate_hz == self.header.rate_hz
        return NoiseFacts(**json.loads(self.header.inputs).get("noise", {}) if suits else {})

    def _section(self, prefix: str) -> dict[str, Any]:
        keys = ((*name.rpartition("."), value) for name, (value, _) in self.settings.items())
        return {key: value for section, _, key, value in keys if section == prefix}

    @cached_property
    def design(self) -> Design:
        """The design with which the plan was made, for its first round of listeners."""
        return Design(**self._section("listening"), listeners=self.header.first_round)

    @cached_property
    def conditions(self) -> dict[str, Condition]:
        """The conditions as they were set. They can be described, but not rendered."""
        conditions = {}
        for name in self.settings["listening.conditions"][0]:
            steps: list[Step] = []
            while values := self._section(f"conditions.{name}.{len(steps) + 1}"):
                steps.append(_unchecked_step(values))
            conditions[name] = Condition(name, tuple(steps))
        return conditions

    @cached_property
    def found(self) -> dict[str, Recording]:
        """Match the plan's recordings, by name, to those of the corpus as it is now.

        A match has the same word, and the same audio or failing that the same file name. Recordings
        without one are left out.
        """
        unmatched = list(self.today.recordings) if self.today else []
        found: dict[str, Recording] = {}
        for fields in (("digest", "file"), ("digest",), ("file",)):
            likeness = attrgetter("word", *fields)
            alike = defaultdict(list)
            for new in reversed(unmatched):
                alike[likeness(new)].append(new)
            for old in self.corpus.recordings:
                if old.file not in found and alike[likeness(old)]:
                    found[old.file] = alike[likeness(old)].pop()
            unmatched = [new for rest in alike.values() for new in reversed(rest)]
        return found

    def is_unchanged(self, file: str) -> bool:
        """Whether a recording of the plan is still there, with the audio that it had."""
        return file in self.found and self.corpus.by_file[file].digest in (
            self.found[file].digest,
            "",  # not kept by 0.1.0 for those that only practice uses
        )

    @cached_property
    def names(self) -> dict[str, str]:
        """The name under which each of the plan's recordings is in today's results."""
        used = self.today.by_file if self.today else {}
        gone = {f: f"{f} (earlier)" if f in used else f for f in self.corpus.by_file}
        return gone | {file: recording.file for file, recording in self.found.items()}

    @cached_property
    def with_today(self) -> Corpus:
        """Today's corpus, with those of the plan's words, talkers and recordings that it lacks."""
        if (today := self.today) is None:
            return self.corpus
        gone = [r for r in self.corpus.recordings if r.file not in self.found]
        return replace(
            today,
            words={**today.words, **self.corpus.words, **today.words},
            talkers={**today.talkers, **self.corpus.talkers, **today.talkers},
            recordings=(*today.recordings, *(r._replace(file=self.names[r.file]) for r in gone)),
        )

    @cached_property
    def sets_today(self) -> dict[str, str]:
        """Today's name of each of the plan's closed sets that still has the same words."""
        present = self.today.closed_sets if self.today else {}
        names = {frozenset(word.id for word in words): name for name, words in present.items()}
        return {
            name: names[members]
            for name, words in self.corpus.closed_sets.items()
            if (members := frozenset(word.id for word in words)) in names
        }

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The answers under today's names, each with the closed set that was on the screen."""
        sets = {word.id: word.set for word in self.corpus.words.values()}
        sizes = {name: len(words) for name, words in self.corpus.closed_sets.items()}
        shown = pl.col("word").replace_strict(sets, return_dtype=pl.String)
        return self.answers.with_columns(
            pl.col("file").replace(self.names),
            set=shown.replace(self.sets_today),
            alternatives=shown.replace_strict(sizes, return_dtype=pl.Int64),
        )

    @cached_property
    def stimuli(self) -> StoredStimuli:
        """The WAV file of each stimulus that is on disk, under today's name of its recording."""
        present = _stimulus_files(self.folder)
        return {
            key._replace(file=self.names[key.file]): path
            for key, digest in self.digests.items()
            if (path := stimulus_path(self.folder, digest)).name in present
        }


def _unchecked_step(values: Mapping[str, Any]) -> Step:
    """A step with stored settings, in which a few words on its content stand for each path."""
    kinds = {kind.model_fields["type"].default: kind for kind in get_args(get_args(AnyStep)[0])}
    kind, typed = kinds[values["type"]], dict(values)
    for name, value in values.items():
        if isinstance(value, list):
            typed[name] = tuple(value)
        elif value and name in kind.model_fields:
            typed[name] = (
                Path(value) if "Path" in str(kind.model_fields[name].annotation) else value
            )
    return kind.model_construct(**typed)


def _stimulus_files(folder: Path) -> set[str]:
    stimuli = folder / STIMULI_FOLDER
    return {n for n in os.listdir(stimuli) if n.endswith(".wav")} if stimuli.is_dir() else set()


def read_plan(folder: Path, today: Callable[[], Corpus | None]) -> StoredPlan | None:
    """The plan in the store of `folder`, if any. Raises if the store is damaged or lost."""
    with snapshot(folder, TABLES) as db:
        refuse_damaged_store(db, folder / STORE_NAME)
        header, digests = plan_store.header(db), plan_store.stimulus_digests(db)
        if header is None and _stimulus_files(folder):
            raise LogatomeError(
                f"{folder / STORE_NAME} is missing or empty, but {STIMULI_FOLDER} beside it shows "
                "that a listening test was served here. Restore it from a backup, since it holds "
                f"people's answers. To start anew without them, delete {STIMULI_FOLDER} too."
            )
        if header is None or not digests:
            return None
        people = plan_store.listener_attributes(db)
        answers = plan_store.answers(db).join(
            people, on="listener", how="left", maintain_order="left"
        )
        corpus = plan_store.stored_corpus(db, header.rate_hz)
        return StoredPlan(
            folder,
            header,
            is_frozen(db),
            corpus,
            digests,
            answers,
            describe_test(db),
            today(),
            plan_store.erased_stimuli(db),
            plan_store.left_to_tracks(db),
        )
