"""The machines' work on a study, cut into tasks, with the key of each model and each answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

from logatome.corpus.model import Corpus, Recording, WordNotFound
from logatome.corpus.words import Word, in_carrier
from logatome.design.folds import Fold, practice_lists
from logatome.engine.carrier import WordPlaces, find_words
from logatome.engine.material import Material, OtherTalkers, Practice
from logatome.errors import LogatomeError
from logatome.machines.protocol import Machine
from logatome.seeds import derive_seed
from logatome.stimuli.conditions import Condition
from logatome.stimuli.loudness import prepare
from logatome.stimuli.protocol import Mix
from logatome.stimuli.renderer import Renderer, StoredStimuli
from logatome.storage.cache import Cache
from logatome.storage.digests import digest

_TRIALS_AT_A_LEVEL = 400
"""A small corpus is heard in several draws of the noise, to reach this many trials at a level.
Then the standard error of a threshold is 0.15 dB in steady noise and 0.25 dB in
modulated noise, on a ladder with steps of 3 dB."""


class ConditionLevel(NamedTuple):
    """A condition at one level."""

    condition: str
    level: float | None


UNTOUCHED = ConditionLevel("", None)
"""The recordings as they are. Clean training uses them even if no condition is clean."""


class Presentation(NamedTuple):
    """One stimulus for a machine, with the draw of its noise and its use in training or test."""

    file: str
    cell: ConditionLevel
    held_out: frozenset[str] | None = None
    """For a training stimulus: the test talkers, whose voices must stay out of its babble."""
    draw: int = 1
    practice: Mix | None = None
    """For a predictor's training, which has noise of its own: how speech and noise are mixed."""


@dataclass(frozen=True)
class AnswerSet:
    """The words among which a machine chooses (a closed set, or all), and their recordings."""

    name: str
    alternatives: tuple[Word, ...]
    recordings: tuple[Recording, ...] = field(repr=False)

    @cached_property
    def duration_s(self) -> float:
        """The length of all its recordings together."""
        return sum(recording.duration_s for recording in self.recordings)


class Unit(NamedTuple):
    """One machine's test in one closed set, fold, condition and level. Its answers are cached."""

    machine: str
    choice: str
    fold: int
    """A position in `JobPlan.folds` or, for a predictor, among the lists that it practises."""
    cell: ConditionLevel


@dataclass(frozen=True)
class Task:
    """Machine tests (units) that share stimuli, done together so that each is rendered once."""

    answer: tuple[Unit, ...] = ()
    train: tuple[Unit, ...] = ()
    """The units whose models this task trains ahead, because later tasks share them."""
    again: tuple[Unit, tuple[Presentation, ...]] | None = None
    """In place of those, a spot check: stimuli for a unit's model, whose scores are not cached."""

    @property
    def first(self) -> Unit:
        """One of its units, all of which have the same closed set."""
        return self.again[0] if self.again else (self.answer or self.train)[0]


@dataclass(frozen=True)
class JobPlan:
    """Which stimuli each machine learns from and is tested on. It can be sent to a worker."""

    corpus: Corpus
    machines: Mapping[str, Machine]
    identities: Mapping[str, str]
    """For each machine, the digest of its settings and outside inputs."""
    unavailable: Mapping[str, str]
    """Why each of these machines cannot start, such as a missing file. They are not run."""
    folds: tuple[Fold, ...]
    cells: tuple[ConditionLevel, ...]
    """The conditions and levels at which machines are tested."""
    clean: ConditionLevel
    renderers: Mapping[str, Renderer]
    stored: StoredStimuli
    seed: int
    cache: Cache
    word_places: WordPlaces | None = None
    """Where the word lies in each stimulus, if some machine must hear it without its carrier."""
    batches: Mapping[str, str] = field(default_factory=dict)
    """For each machine of the user's, the batch that its new answers join; see `spot_check`."""
    faulty: frozenset[str] = frozenset()
    """The files that a person has confirmed as faulty. No machine learns from them."""

    def __getstate__(self) -> dict[str, object]:
        """For a worker: the keys, but no list of recordings that it can make from the corpus."""
        names = [*(each.name for each in fields(self)), "_cell_keys", "_talker_keys"]
        return {name: getattr(self, name) for name in names}

    @cached_property
    def choices(self) -> dict[str, AnswerSet]:
        """Each closed set by its name, and under "" the choice among all words ("semi-open")."""
        members: dict[str, list[Recording]] = {name: [] for name in self.corpus.closed_sets}
        for recording in self.corpus.testable:
            members[self.corpus.words[recording.word].set].append(recording)
        every_word = tuple(w for w in self.corpus.words.values() if not w.training_only)
        return {"": AnswerSet("", every_word, self.corpus.testable)} | {
            name: AnswerSet(name, self.corpus.closed_sets[name], tuple(recordings))
            for name, recordings in members.items()
        }

    @cached_property
    def training_only(self) -> tuple[Recording, ...]:
        """The recordings of words and sentences that are never tested."""
        return tuple(r for r in self.corpus.recordings if self.corpus.words[r.word].training_only)

    def choices_of(self, name: str) -> list[str]:
        """The names of a machine's closed sets, or only "" if it chooses among all words."""
        semi_open = self.machines[name].choice == "semi-open" and len(self.corpus.closed_sets) > 1
        return [""] if semi_open else list(self.corpus.closed_sets)

    def alternatives(self, unit: Unit) -> tuple[Word, ...]:
        """The words of a unit's closed set as its machine gets them: in the carrier, or alone."""
        words, carrier = self.choices[unit.choice].alternatives, self.corpus.carrier
        if carrier and self.machines[unit.machine].hears_carrier:
            return tuple(in_carrier(word, carrier) for word in words)
        return words

    def cuts_words_for(self, name: str) -> WordPlaces | None:
        """Where to cut each word out of its carrier phrase for the machine `name`. None if the
        machine hears the whole phrase, or there is no carrier."""
        return None if self.machines[name].hears_carrier else self.word_places

    def units(self, name: str) -> Iterator[Unit]:
        """A machine's units: one for each closed set, fold, condition and level."""
        for choice in self.choices_of(name):
            talkers = {recording.talker for recording in self.choices[choice].recordings}
            for number, material in enumerate(self._materials_of(name, choice)):
                if talkers & material.test_talkers:
                    yield from (Unit(name, choice, number, cell) for cell in self.cells_of(name))

    def material(self, unit: Unit) -> Material:
        """The recordings that a unit learns from and is tested on."""
        return self._materials_of(unit.machine, unit.choice)[unit.fold]

    def _materials_of(self, name: str, choice: str) -> Sequence[Material]:
        return (self._practice if self.machines[name].predicts else self._other_talkers)[choice]

    @cached_property
    def _other_talkers(self) -> dict[str, list[OtherTalkers]]:
        """For each closed set, a recogniser's material in each fold."""
        materials = {}
        for name, choice in self.choices.items():
            groups = [None, *([name] if name else self.corpus.closed_sets)]
            keys = {
                talker: "".join(self._talker_keys.get((group, talker), "") for group in groups)
                for talker in self.corpus.talkers
            }
            materials[name] = [OtherTalkers(choice.recordings, fold, keys) for fold in self.folds]
        return materials

    @cached_property
    def _practice(self) -> dict[str, list[Practice]]:
        """For each closed set, the groups of recordings that a predictor learns and answers on."""
        talkers, practice = self._test_talkers, {}
        for name, choice in self.choices.items():
            heard = [r for r in choice.recordings if r.talker in talkers]
            lists = practice_lists([r for r in heard if r.file not in self.faulty])
            practice[name] = [Practice(each, number) for number, each in enumerate(lists)]
        return practice

    def cells_of(self, name: str) -> list[ConditionLevel]:
        """The conditions and levels of a machine's test. A predictor gets only those with noise."""
        predicts = self.machines[name].predicts
        return [c for c in self.cells if not predicts or self.renderers[c.condition].adds_noise]

    @cached_property
    def _test_talkers(self) -> frozenset[str]:
        return frozenset().union(*(fold.test for fold in self.folds))

    @cached_property
    def _usual_draws(self) -> int:
        tested = sum(recording.talker in self._test_talkers for recording in self.corpus.testable)
        return math.ceil(_TRIALS_AT_A_LEVEL / max(tested, 1))

    def draws(self, unit: Unit) -> int:
        """With how many different samples of noise the machine is tested on each recording."""
        if not self.renderers[unit.cell.condition].has_draws:
            return 1
        return self.machines[unit.machine].draws or self._usual_draws

    def hearings(self, unit: Unit) -> int:
        """About how many stimuli a unit makes of each recording, for training and test together."""
        material = self.material(unit)
        return self.draws(unit) + material.training_draws * len(material.mixes) - 1

    def test_items(self, unit: Unit) -> list[Presentation]:
        """The stimuli of a machine's test: each tested recording with each sample of noise."""
        draws = range(1, self.draws(unit) + 1)
        tested = self.material(unit).tested
        return [Presentation(r.file, unit.cell, draw=draw) for r in tested for draw in draws]

    def training_cell(self, unit: Unit) -> ConditionLevel | None:
        """The condition and level of a unit's training stimuli; None for a mix of all."""
        machine = self.machines[unit.machine]
        regime = machine.train if machine.learns else "clean"
        return {"clean": self.clean, "matched": unit.cell, "mixed": None}[regime]

    def training_items(self, unit: Unit) -> list[Presentation]:
        """The stimuli that a model learns from: for a recogniser, only its training talkers'."""
        machine = self.machines[unit.machine]
        if not machine.learns:
            return []
        others = self.training_only if machine.uses_training_only_words else ()
        return self._items(unit, self.material(unit).learned(others))

    def adaptation_items(self, unit: Unit) -> list[Presentation]:
        """The test talkers' training-only words, for a machine that was told to adapt."""
        if not self.machines[unit.machine].adapt:
            return []
        talkers = self.material(unit).test_talkers
        return self._items(unit, [r for r in self.training_only if r.talker in talkers])

    def _items(self, unit: Unit, recordings: Sequence[Recording]) -> list[Presentation]:
        material = self.material(unit)
        held_out = {name: material.held_out(each) for name, each in self.renderers.items()}
        versions = list(product(range(1, material.training_draws + 1), material.mixes))
        fixed = self.training_cell(unit)
        recordings = [r for r in recordings if r.file not in self.faulty]
        cells = (fixed or self._mixed_cells[recording.file] for recording in recordings)
        return [
            Presentation(recording.file, cell, held_out[cell.condition], draw, mix)
            for recording, cell in zip(recordings, cells, strict=True)
            for draw, mix in versions
        ]

    @cached_property
    def _mixed_cells(self) -> dict[str, ConditionLevel]:
        """Each recording's condition and level in mixed training, spread evenly for each word."""
        cells = list(dict.fromkeys([self.clean, *self.cells]))
        deck = sorted(
            self.corpus.recordings, key=lambda r: (r.word, derive_seed(self.seed, "mixed", r.file))
        )
        return {recording.file: cells[i % len(cells)] for i, recording in enumerate(deck)}

    def model_seed(self, unit: Unit) -> int:
        """The seed of the random numbers with which a machine is trained in this fold."""
        if not self.machines[unit.machine].learns:
            return derive_seed(self.seed, "training", unit.choice, "")
        return derive_seed(self.seed, *self.material(unit).purpose(unit.choice, unit.cell.level))

    def model_key(self, unit: Unit) -> str:
        """The cache key of a trained model: a digest of its settings, seed and training data."""
        parts = [self.identities[unit.machine], self.alternatives(unit)]
        if self.machines[unit.machine].learns:
            cell = self.training_cell(unit)
            parts += [
                self.material(unit).training_key,
                *(self._cell_keys[c] for c in ([cell] if cell else [self.clean, *self.cells])),
                "" if cell else self.corpus.digest,
            ]
        return digest("model", self.corpus.rate_hz, self.model_seed(unit), *parts)

    def answers_key(self, unit: Unit) -> str:
        """The cache key of a machine's answers: a digest of its model and its test stimuli."""
        tested, cell = self.material(unit).test_key, self._cell_keys[unit.cell]
        return digest("answers", self.model_key(unit), tested, cell, self.draws(unit))

    @cached_property
    def _cell_keys(self) -> dict[ConditionLevel, str]:
        frozen: dict[ConditionLevel, list[tuple[str, str]]] = {
            c: [] for c in [self.clean, *self.cells]
        }
        for (file, condition, level), path in self.stored.items():
            frozen.setdefault(ConditionLevel(condition, level), []).append((file, path.name))
        return {
            cell: digest(self.renderers[cell.condition].key(cell.level), sorted(frozen[cell]))
            for cell in [self.clean, *self.cells]
        }

    @cached_property
    def _talker_keys(self) -> dict[tuple[str | None, str], str]:
        """For each closed set (None: training-only words) and talker, a digest of recordings."""
        rows: dict[tuple[str | None, str], list[str]] = {}
        for r in self.corpus.recordings:
            word = self.corpus.words[r.word]
            group, what = (None, repr(word)) if word.training_only else (word.set, word.id)
            rows.setdefault((group, r.talker), []).append(f"{r.file}\0{what}\0{r.digest}")
            if r.file in self.faulty:
                rows[group, r.talker].append("faulty")
        return {owner: digest(*owner, "\0".join(lines)) for owner, lines in rows.items()}

    def is_portable(self, unit: Unit) -> bool:
        """Whether a worker process may do a unit: its machine, and the stimuli that it needs."""
        source = self.training_cell(unit)
        cells = [unit.cell, source] if source else self.cells
        return (
            self.machines[unit.machine].portable
            and all(self.renderers[cell.condition].chain.portable for cell in cells)
            and not self._has_step_in_memory
        )

    @cached_property
    def _has_step_in_memory(self) -> bool:
        """Such a step may not survive pickling, and then the plan cannot be sent anywhere."""
        return any(s.in_memory for r in self.renderers.values() for s in r.condition.steps)

    def for_workers(self) -> "JobPlan":
        """The plan without the machines that must stay in this process."""
        machines = {name: each for name, each in self.machines.items() if each.portable}
        return self if len(machines) == len(self.machines) else replace(self, machines=machines)

    def stages(self, units: Sequence[Unit]) -> list[list[Task]]:
        """Group the machine tests (`units`) into tasks, and those into stages that run in turn.
        Models that several levels share are trained in an early stage.
        """
        by_cell: dict[tuple[str, ConditionLevel | None], list[Unit]] = {}
        shared: dict[tuple[str, ConditionLevel | None], dict[str, Unit]] = {}
        for unit in units:
            by_cell.setdefault((unit.choice, unit.cell), []).append(unit)
            source = self.training_cell(unit)
            if source != unit.cell and self.machines[unit.machine].learns:
                shared.setdefault((unit.choice, source), {})[self.model_key(unit)] = unit
        mixed = [Task(train=tuple(m.values())) for place, m in shared.items() if place[1] is None]
        first = [
            Task(tuple(by_cell.pop(place, ())), tuple(models.values()))
            for place, models in shared.items()
            if place[1] is not None
        ]
        second = [Task(tuple(group)) for group in by_cell.values()]
        return [mixed, first, second]


def plan_jobs(
    corpus: Corpus,
    machines: Mapping[str, Machine],
    folds: tuple[Fold, ...],
    renderers: Mapping[str, Renderer],
    *,
    stored: StoredStimuli,
    seed: int,
    cache: Cache,
    faulty: frozenset[str] = frozenset(),
) -> JobPlan:
    """The plan for testing `machines` in these folds, at every level of each renderer."""
    identities, unavailable = {}, {}
    for name, machine in machines.items():
        try:
            identities[name] = machine.key()
        except (LogatomeError, OSError) as error:
            unavailable[name] = explain_failure(error)
    conditions = {name: renderer.condition for name, renderer in renderers.items()}
    cells = tuple(
        ConditionLevel(name, level) for name, c in conditions.items() for level in c.levels
    )
    clean = next((cell for cell in cells if conditions[cell.condition].is_clean), UNTOUCHED)
    if clean is UNTOUCHED:
        renderers = {**renderers, "": prepare(corpus, Condition("", ()), seed=seed, cache=cache)}
    places = None
    if corpus.carrier and (alone := [n for n in identities if not machines[n].hears_carrier]):
        try:
            places = find_words(corpus, renderers, cache)
            identities |= {name: digest(identities[name], places) for name in alone}
        except WordNotFound as error:
            unavailable |= dict.fromkeys(alone, str(error))
    ready = {name: machines[name] for name in identities if name not in unavailable}
    return JobPlan(
        corpus,
        ready,
        identities,
        unavailable,
        folds,
        cells,
        clean,
        renderers,
        stored,
        seed,
        cache,
        places,
        faulty=faulty,
    )


def explain_failure(error: BaseException) -> str:
    """One line on why a machine failed."""
    return str(error) if isinstance(error, LogatomeError) else f"{type(error).__name__}: {error}"
