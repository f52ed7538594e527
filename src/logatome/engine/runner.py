"""Doing one task: rendering its stimuli, training its models and scoring the test stimuli."""

import errno
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logatome import cores
from logatome.audio.files import Pcm
from logatome.engine.carrier import WordPlaces
from logatome.engine.jobs import JobPlan, Presentation, Task, Unit, explain_failure
from logatome.errors import LogatomeError, some_of
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Model, Sounds
from logatome.progress import Advance
from logatome.stimuli.renderer import Stimulus, stored_or_rendered
from logatome.trials import StimulusKey

SPEECH_FOR_A_CORE_S = 10 * 3600
"""So much speech may be held as features for each core: about 200 MB of MFCCs."""

_SMALL_CHUNK, _LARGE_CHUNK = 128, 512
_BLOCK = 8192


class MachineFailure(Exception):
    """These `machines` cannot go on, for this `cause`. The other machines are not affected."""

    def __init__(self, machines: Sequence[str], cause: str) -> None:
        super().__init__(machines, cause)
        self.machines, self.cause = machines, cause


@contextmanager
def _fault_of(*machines: str) -> Iterator[None]:
    """Raise whatever goes wrong in the block as a `MachineFailure` of these machines."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise  # a full disk is no machine's fault
        raise MachineFailure(machines, explain_failure(error)) from error


@dataclass
class _Extracted:
    """The features and the digest of each stimulus, which are kept in place of its samples."""

    features: dict[FrontEnd, dict[Presentation, NDArray[Any]]] = field(default_factory=dict)
    digests: dict[Presentation, str] = field(default_factory=dict)


def _cut(places: WordPlaces, item: Presentation, stimulus: Stimulus) -> Pcm:
    """The word of a stimulus without its carrier."""
    draw = item.draw if item.practice is None else -item.draw
    return places.cut(stimulus.pcm, stimulus.rate_hz, item.file, item.cell.condition, draw)


def do_task(plan: JobPlan, task: Task, advance: Advance = lambda steps: None) -> dict[Unit, Arrays]:
    """Do one task as a worker does, ours or Dask's: with only the cache to go on."""
    return Runner(plan, task.answer, advance).do(task)


class Runner:
    """Does the tasks of a job plan. Any number of threads may use it at once."""

    def __init__(
        self,
        plan: JobPlan,
        units: Iterable[Unit] = (),
        advance: Advance = lambda steps: None,
    ) -> None:
        """A model is kept in memory for as long as any of `units` still needs it."""
        self.plan = plan
        self._advance = advance
        self._models: dict[str, Model] = {}
        self._waiting: dict[str, set[Unit]] = {}
        for unit in units:
            self._waiting.setdefault(plan.model_key(unit), set()).add(unit)
        self._locks: dict[str, threading.Lock] = {}

    def do(self, task: Task) -> dict[Unit, Arrays]:
        """Train and test the machines of a task, skipping what is cached. Returns for each test the
        `scores`, the digests of the `stimuli`, and the model's `notes`."""
        if task.again:
            return self._score_again(*task.again)
        answers = {u: self.plan.cache.arrays(self.plan.answers_key(u)) or {} for u in task.answer}
        todo = [unit for unit in task.answer if not answers[unit]]
        if self.plan.choices[task.first.choice].duration_s > SPEECH_FOR_A_CORE_S:
            for unit in task.train:
                self.train(unit)
            return answers | {unit: self._answer_in_blocks(unit) for unit in todo}
        needs = {unit: self._needs(unit, answering=False) for unit in task.train}
        needs |= {unit: self._needs(unit, answering=True) for unit in todo}
        shared = {u: [i for i in items if i.held_out is None] for u, items in needs.items()}
        common = self._extract_features(shared, _Extracted())

        def do_fold(fold: int) -> dict[Unit, Arrays]:
            units, found = [unit for unit in needs if unit.fold == fold], {}
            own = {u: [item for item in needs[u] if item.held_out is not None] for u in units}
            extracted = self._extract_features(own, common)
            for unit in units:
                with _fault_of(unit.machine):
                    model = self._model(unit, extracted)
                    if unit in todo:
                        tested = self._test(unit, self.plan.test_items(unit), model, extracted)
                        found[unit] = self._answer(unit, model, [tested])
            return found

        for found in cores.parallel_map(do_fold, sorted({unit.fold for unit in needs})):
            answers |= found
        return answers

    def _answer_in_blocks(self, unit: Unit) -> Arrays:
        """Train and test a unit whose features are too many to hold at once. Those of training are
        dropped before the test, which holds one block of stimuli at a time."""
        model, items, blocks = self.train(unit), self.plan.test_items(unit), []
        adaptation = self._extract_features({unit: self.plan.adaptation_items(unit)}, _Extracted())
        for block in (items[start : start + _BLOCK] for start in range(0, len(items), _BLOCK)):
            extracted = self._extract_features({unit: block}, adaptation)
            with _fault_of(unit.machine):
                blocks.append(self._test(unit, block, model, extracted))
        with _fault_of(unit.machine):
            return self._answer(unit, model, blocks)

    def _score_again(self, unit: Unit, items: Sequence[Presentation]) -> dict[Unit, Arrays]:
        needs = [*items, *self.plan.adaptation_items(unit), *self._needs(unit, answering=False)]
        extracted = self._extract_features({unit: needs}, _Extracted())
        with _fault_of(unit.machine):
            model = self._model(unit, extracted)
            return {unit: self._test(unit, items, model, extracted)}

    def train(self, unit: Unit) -> Model:
        """Train the model of one unit, or take it from the cache."""
        extracted = self._extract_features({unit: self._needs(unit, answering=False)}, _Extracted())
        with _fault_of(unit.machine):
            return self._model(unit, extracted)

    def _front_ends(self, unit: Unit) -> Sequence[FrontEnd]:
        return self.plan.machines[unit.machine].front_ends(self.plan.alternatives(unit))

    def _needs(self, unit: Unit, *, answering: bool) -> list[Presentation]:
        items = self.plan.test_items(unit) + self.plan.adaptation_items(unit) if answering else []
        with _fault_of(unit.machine):
            if self._finished_model(unit) is None:
                items += self.plan.training_items(unit)
        return items

    def _extract_features(
        self, needs: Mapping[Unit, Iterable[Presentation]], before: _Extracted
    ) -> _Extracted:
        """Render each needed stimulus once, and add its features to a copy of `before`."""
        wanted: dict[FrontEnd, dict[Presentation, None]] = {}
        users: dict[FrontEnd, set[str]] = {}
        for unit, items in needs.items():
            with _fault_of(unit.machine):
                for front_end in self._front_ends(unit):
                    wanted.setdefault(front_end, {}).update(dict.fromkeys(items))
                    users.setdefault(front_end, set()).add(unit.machine)
        every: list[Presentation] = list(reduce(or_, wanted.values(), {}))
        size = min(max(len(every) // 16, _SMALL_CHUNK), _LARGE_CHUNK)
        features = {end: dict(before.features.get(end, {})) for end in wanted}
        extracted = _Extracted(features, dict(before.digests))

        def extract_chunk(start: int) -> None:
            stimuli = [(item, self._render(item)) for item in every[start : start + size]]
            extracted.digests.update({item: stimulus.digest for item, stimulus in stimuli})
            for front_end, items in wanted.items():
                if chunk := [each for each in stimuli if each[0] in items]:
                    with _fault_of(*users[front_end]):
                        places = self.plan.cuts_words_for(min(users[front_end]))
                        pcm = [_cut(places, *each) if places else each[1].pcm for each in chunk]
                        arrays = front_end(pcm, self.plan.corpus.rate_hz)
                        pairs = zip(chunk, arrays, strict=True)
                        features[front_end].update({item: array for (item, _), array in pairs})
            self._advance(len(stimuli))

        cores.parallel_map(extract_chunk, range(0, len(every), size))
        return extracted

    def _render(self, item: Presentation) -> Stimulus:
        corpus, (condition, level) = self.plan.corpus, item.cell
        renderer, recording = self.plan.renderers[condition], corpus.by_file[item.file]
        if item.practice is not None:
            return renderer.render_practice(
                corpus, recording, level, draw=item.draw, mix=item.practice
            )
        if item.held_out is not None or item.draw > 1 or not self.plan.stored:
            return renderer.render(corpus, recording, level, held_out=item.held_out, draw=item.draw)
        stored = self.plan.stored.get(StimulusKey(item.file, condition, level))
        return stored_or_rendered(stored, renderer, corpus, recording, level)

    def _sounds(self, unit: Unit, items: Sequence[Presentation], extracted: _Extracted) -> Sounds:
        features = {
            end: list(map(extracted.features[end].__getitem__, items))
            for end in self._front_ends(unit)
        }
        return Sounds(features, self.plan.corpus.rate_hz)

    def _examples(
        self, unit: Unit, items: Sequence[Presentation], extracted: _Extracted
    ) -> Examples:
        recordings = [self.plan.corpus.by_file[item.file] for item in items]
        return Examples(
            self._sounds(unit, items, extracted),
            [self.plan.corpus.words[recording.word] for recording in recordings],
            [recording.talker for recording in recordings],
            self.plan.material(unit).training_draws,
        )

    def _finished_model(self, unit: Unit) -> Model | None:
        key, machine = self.plan.model_key(unit), self.plan.machines[unit.machine]
        if key not in self._models and (arrays := self.plan.cache.arrays(key)):
            self._models[key] = machine.restore(arrays, self.plan.alternatives(unit))
        return self._models.get(key)

    def _model(self, unit: Unit, extracted: _Extracted) -> Model:
        key, machine = self.plan.model_key(unit), self.plan.machines[unit.machine]
        with self._locks.setdefault(key, threading.Lock()):
            if (model := self._finished_model(unit)) is not None:
                return model
            model = machine.learn(
                self._examples(unit, self.plan.training_items(unit), extracted),
                self.plan.alternatives(unit),
                rng=np.random.default_rng(self.plan.model_seed(unit)),
            )
            if machine.learns and (arrays := model.arrays()):
                self.plan.cache.keep_arrays(key, arrays)
            self._models[key] = model
            return model

    def _release(self, unit: Unit) -> None:
        waiting = self._waiting.get(key := self.plan.model_key(unit), set())
        waiting.discard(unit)
        if not waiting and self.plan.machines[unit.machine].learns:
            self._models.pop(key, None)

    def _test(
        self, unit: Unit, items: Sequence[Presentation], model: Model, extracted: _Extracted
    ) -> Arrays:
        """The model's `scores` for these stimuli, and the digests of the `stimuli`."""
        sounds = self._sounds(unit, items, extracted)
        scores = np.empty((len(items), len(self.plan.choices[unit.choice].alternatives)))
        for positions, suited in self._models_by_talker(unit, items, model, extracted):
            part = np.asarray(suited.score(sounds.take(positions)), dtype=np.float64)
            if part.shape != (len(positions), scores.shape[1]) or np.isnan(part).any():
                raise LogatomeError("it did not give a number for each stimulus and alternative.")
            scores[positions] = part
        digests = np.array([extracted.digests[item] for item in items], dtype=np.bytes_)
        return {"scores": scores, "stimuli": digests}

    def _answer(self, unit: Unit, model: Model, blocks: Sequence[Arrays]) -> Arrays:
        """Join the blocks of a unit's test, cache the result, and let go of the model."""
        answers: Arrays = {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}
        answers["batch"] = np.array(self.plan.batches.get(unit.machine, ""))
        answers["notes"] = np.array(list(model.notes), dtype=np.str_)
        self.plan.cache.keep_arrays(self.plan.answers_key(unit), answers)
        self._release(unit)
        return answers

    def _models_by_talker(
        self, unit: Unit, items: Sequence[Presentation], model: Model, extracted: _Extracted
    ) -> Iterator[tuple[list[int], Model]]:
        """Yield each model with the positions of the test stimuli that it is to score. A machine
        that adapts has a model for each test talker, and any other has one for all."""
        machine = self.plan.machines[unit.machine]
        if not machine.adapt:
            yield list(range(len(items))), model
            return
        talkers = [self.plan.corpus.by_file[item.file].talker for item in items]
        examples = self._examples(unit, self.plan.adaptation_items(unit), extracted)
        if lacking := set(talkers) - set(examples.talkers):
            raise LogatomeError(
                'it is to adapt, but there are no recordings of words with `use` = "training" '
                f"by {some_of(sorted(lacking))}."
            )
        for talker in dict.fromkeys(talkers):
            own = examples.take([i for i, name in enumerate(examples.talkers) if name == talker])
            positions = [i for i, name in enumerate(talkers) if name == talker]
            yield positions, machine.adapted(model, own)
