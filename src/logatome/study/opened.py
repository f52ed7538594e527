"""A study while a command works on it: its corpus, conditions and folds, each read once."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from logatome.corpus.model import Corpus
from logatome.corpus.preparation import read_prepared
from logatome.corpus.reading import read_corpus, refuse_damaged, refuse_mixed_scales
from logatome.design.folds import Fold, make_folds
from logatome.design.plan import Planner
from logatome.design.staircase import Staircase
from logatome.design.track_levels import with_room_for_tracks
from logatome.engine.jobs import JobPlan, plan_jobs
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.machines.protocol import Machine
from logatome.people.forms import Question
from logatome.people.recording.erasing import erase_talkers, withdrawn_talkers
from logatome.people.recording.script import Script
from logatome.people.recording.settings import RecordingSettings
from logatome.people.recording.tables import TABLES as RECORDING_TABLES
from logatome.people.recording.talkers import answered_questions
from logatome.people.review.tables import FINE, current_verdicts
from logatome.people.review.tables import TABLES as REVIEW_TABLES
from logatome.people.store import snapshot
from logatome.people.withdrawal import Withdrawals
from logatome.stimuli.conditions import Condition, build_conditions
from logatome.stimuli.dips import pause_notes
from logatome.stimuli.loudness import Mixer
from logatome.stimuli.noise import Noise
from logatome.stimuli.renderer import Renderer, Stimulus, StoredStimuli, stored_or_rendered
from logatome.storage.cache import Cache
from logatome.storage.derived import open_cache
from logatome.study.freezing import Edit, ListeningTest
from logatome.study.settings import StudyFile
from logatome.study.stored_plan import StoredPlan, read_plan
from logatome.trials import CLEAN, StimulusKey


@dataclass
class OpenStudy:
    """A study's settings, and all that follows from them, computed when it is first asked for."""

    path: Path | None
    """The study file; None for a study that was made from Python values."""
    settings: StudyFile
    folder: Path
    """Holds what cannot be made again, such as people's answers. Temporary if `path` is None."""
    out: Path
    """The folder for results."""

    @property
    def name(self) -> str:
        """What messages call the study."""
        return str(self.path or "The study")

    def require_file(self, command: str) -> Path:
        """The study file. Raises for a study in memory, whose folder would not keep answers."""
        if self.path is None:
            raise LogatomeError(
                f"`{command}` keeps what people give beside the study file, but this study was "
                "made in memory. Write it as a study file, and open that with `Study.load`."
            )
        return self.path

    @cached_property
    def cache(self) -> Cache:
        """The cache of finished work, which lies in the folder for results."""
        return open_cache(self.out, self.path)

    @cached_property
    def surveyed(self) -> Corpus:
        """The original recordings, whether or not some of the files are damaged."""
        withdrawn = partial(withdrawn_talkers, self.folder)
        return read_corpus(self.settings.corpus, cache=self.cache, withdrawn=withdrawn)

    @cached_property
    def asked_of_talkers(self) -> list[Question]:
        """The questions that talkers have answered in `record`. One that the study no longer has
        counts as free text."""
        with snapshot(self.folder, RECORDING_TABLES) as db:
            names = answered_questions(db)
        settings = self.settings.recording or RecordingSettings()
        known = {q.name: q for q in Script(settings, {}, 0, 1, set()).questions} if names else {}
        return [known.get(name) or Question(name=name, text=name) for name in names]

    @property
    def withdrawals(self) -> Withdrawals:
        """The object that erases a withdrawn person's data from the study's folder."""
        corpus = self.settings.corpus
        audio = corpus.audio or (corpus.manifest.parent if corpus.manifest else self.folder)
        erase = partial(erase_talkers, self.folder, audio, self.prepared_folder)
        return Withdrawals(self.folder, self.out, audio, erase)

    @property
    def prepared_folder(self) -> Path:
        """The folder of the trimmed and normalised recordings that `[prepare]` asks for."""
        return self.folder / "prepared"

    @cached_property
    def corpus(self) -> Corpus:
        """The recordings that are heard: prepared, if the study asks. Damage is an error."""
        refuse_damaged(corpus := self.surveyed)
        if steps := self.settings.prepare:
            corpus = read_prepared(corpus, steps, self.prepared_folder, cache=self.cache)
            refuse_damaged(corpus)
        refuse_mixed_scales(corpus)
        return corpus

    @cached_property
    def conditions(self) -> dict[str, Condition]:
        """Each condition under its name, with all the levels that adaptive tracks may take."""
        written = build_conditions(self.settings.conditions or {CLEAN: ()})
        return with_room_for_tracks(written, self.settings.listening)

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        """The divisions of the talkers into training and test."""
        split = self.settings.split
        for side in ("train", "test"):
            if named := getattr(split, side):
                gone = withdrawn_talkers(self.folder) - self.corpus.talkers.keys()
                split = split.model_copy(
                    update={side: [n for n in named if n not in gone] or named}
                )
        return make_folds(split, self.corpus, seed=self.settings.seed)

    @cached_property
    def mixer(self) -> Mixer:
        """The mixer, which makes the conditions equally loud, with the gains of any frozen plan."""
        mixer = partial(Mixer, self.corpus, self.conditions, self.settings.seed, self.cache)
        return mixer(plan.gains, plan.noise_facts) if (plan := self.frozen_plan) else mixer()

    @cached_property
    def listening_test(self) -> ListeningTest:
        """The test that `[listening]` describes."""
        return ListeningTest(self.path, self.settings, self.conditions)

    @cached_property
    def planner(self) -> Planner:
        """The planner, which allocates the trials of the listening test to listeners."""
        test = self.listening_test
        seed, criterion = self.settings.seed, self.settings.analysis.criterion
        return Planner(test.listening, self.corpus, test.levels, seed, criterion)

    @cached_property
    def staircases(self) -> dict[str, Staircase]:
        """The rule of each condition whose levels follow the answers, with the ladder's unit."""
        return {
            name: replace(rule, unit=ladder.named_unit)
            for name, rule in self.planner.staircases.items()
            if (ladder := self.conditions[name].ladder)
        }

    @cached_property
    def stored_plan(self) -> StoredPlan | None:
        """The plan that was last served in the study's folder, frozen or not."""

        def readable_corpus() -> Corpus | None:
            with suppress(LogatomeError, OSError):
                return self.corpus
            return None

        return read_plan(self.folder, readable_corpus)

    @cached_property
    def edits(self) -> list[Edit]:
        """The settings that differ from those of the stored plan."""
        return self.listening_test.edits(self.stored_plan.settings) if self.stored_plan else []

    @cached_property
    def frozen_plan(self) -> StoredPlan | None:
        """The stored plan once people have answered, unless it is another study file's."""
        plan = self.stored_plan
        if not (plan and plan.frozen and self.path):
            return None
        owner = self.folder / plan.header.study
        if owner.is_file() and self.path.is_file() and not owner.samefile(self.path):
            is_alike = not self.edits and all(map(plan.is_unchanged, plan.corpus.by_file))
            return plan if is_alike else None
        return plan

    @property
    def tested_corpus(self) -> Corpus:
        """All that trials can be about: the corpus, and what people heard that it no longer has."""
        return self.frozen_plan.with_today if self.frozen_plan else self.corpus

    @property
    def stored(self) -> StoredStimuli:
        """The WAV files of the frozen plan's stimuli, if they have the corpus's sample rate."""
        plan = self.frozen_plan
        return plan.stimuli if plan and plan.header.rate_hz == self.corpus.rate_hz else {}

    def verdicts(self) -> dict[str, str]:
        """A person's verdict on each recording that has one: "fine", or one of the four faults."""
        with snapshot(self.folder, REVIEW_TABLES) as db:
            if (plan := self.frozen_plan) is None:
                return current_verdicts(db, self.surveyed.by_file)
            moved_or_gone = {
                plan.names[file]: verdict
                for file, verdict in current_verdicts(db, plan.corpus.by_file).items()
                if plan.is_unchanged(file) or file not in plan.found
            }
            return moved_or_gone | current_verdicts(db, self.surveyed.by_file if plan.today else {})

    def confirmed_faults(self) -> frozenset[str]:
        """The `file` of each recording that a person has confirmed as faulty."""
        return frozenset(file for file, verdict in self.verdicts().items() if verdict != FINE)

    def job_plan(
        self,
        *,
        machines: Mapping[str, Machine] | None = None,
        conditions: Iterable[str] | None = None,
        folds: tuple[Fold, ...] | None = None,
    ) -> JobPlan:
        """The machines' work: by default that of all the study's machines, conditions and folds."""
        return plan_jobs(
            self.corpus,
            machines or self.settings.machines,
            folds or self.folds,
            {name: self.renderer(name) for name in conditions or self.conditions},
            stored=self.stored,
            faulty=self.confirmed_faults(),
            seed=self.settings.seed,
            cache=self.cache,
        )

    def condition(self, name: str) -> Condition:
        """The condition of this name, or an error that lists the study's conditions."""
        if name not in self.conditions:
            raise LogatomeError(
                f'{self.name} has no condition "{name}", only {some_of(self.conditions)}.'
                + did_you_mean(name, self.conditions)
            )
        return self.conditions[name]

    def renderer(self, condition: str) -> Renderer:
        """The renderer of a condition's stimuli, with its maskers and headroom made ready."""
        return self.mixer.renderer(condition)

    def forget_if_in_memory(self, condition: str) -> None:
        """Drop the renderer of a condition with a step in memory, which may have been changed."""
        if any(step.in_memory for step in self.conditions[condition].steps):
            self.mixer.forget(condition)

    def stimulus_notes(self, conditions: Collection[str]) -> list[str]:
        """Warnings of pauses in noise that unmask words, and the gains of these conditions."""
        pauses = [
            note
            for name in conditions
            if any(isinstance(s, Noise) and s.file for s in self.conditions[name].steps)
            for note in pause_notes(self.renderer(name), self.corpus, self.cache)
        ]
        return pauses + self.mixer.notes(conditions)

    def stimulus(self, key: StimulusKey) -> Stimulus:
        """What every listener, person or machine, hears of a recording in a condition."""
        renderer, recording = self.renderer(key.condition), self.corpus.by_file[key.file]
        return stored_or_rendered(self.stored.get(key), renderer, self.corpus, recording, key.level)
