"""A weighted sum of other machines' scores, its weights chosen on held-out training talkers.

The members' scales have nothing in common, so each score first becomes evidence,
-log(1 + gap / scale), where the gap is its distance below the member's best. The logarithm keeps
one confidently wrong member from outvoting the others.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PrivateAttr

from logatome.cores import parallel_map
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, did_you_mean
from logatome.machines.classes import class_numbers, inner_folds, log_softmax
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Machine, Model, Scores, Sounds

_SHARE = 0.1  # a machine's scale, as a share of its median gap
_WIDEST_GAP = 200.0  # in scales; an alternative that a machine cannot score lies this far down
_RIDGE = 1.0  # the penalty on the weights' squared distances from their mean, in log likelihood


@dataclass(frozen=True)
class Fusion:
    """The rule that joins the scores of an ensemble's members: a scale and a weight for each.

    With scales of 0, the scale is taken from the scores of each stimulus alone.
    """

    scales: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def unfitted(cls, machines: int) -> Self:
        """A fusion with equal weights, for when no training talker can be held out to fit them."""
        return cls(np.zeros(machines), np.ones(machines))

    @property
    def fitted(self) -> bool:
        """Whether the weights were fitted on held-out talkers, and not just set equal."""
        return bool(self.scales.all())

    def __call__(self, scores: Sequence[Scores]) -> Scores:
        fused = _evidence(scores, self.scales) @ self.weights
        return np.where(np.isfinite(scores).any(axis=0), fused, -np.inf)


def fit_fusion(scores: Sequence[Scores], truth: NDArray[np.integer]) -> Fusion:
    """Fit a positive weight for each member of an ensemble, so that the softmax of their weighted
    evidence makes the spoken words most likely. `truth` is the column of each stimulus's word."""
    scales = np.array([_scale(_gaps(machine)) for machine in scores])
    evidence = _evidence(scores, scales)
    right = evidence[np.arange(len(truth)), truth].sum(axis=0)
    count = len(scores)
    penalty = _RIDGE * (np.eye(count) - 1 / count) + 0.01 * np.eye(count)
    weights = np.ones(count)
    for _ in range(60):  # damped Newton steps on one weight at a time, which keeps each positive
        for i in range(count):
            probabilities = np.exp(log_softmax(evidence @ weights))
            mean = (probabilities * evidence[..., i]).sum(axis=1)
            variance = (probabilities * evidence[..., i] ** 2).sum(axis=1) - mean**2
            slope = right[i] - mean.sum() - penalty[i] @ weights
            step = slope / (variance.sum() + penalty[i, i])
            weights[i] = max(weights[i] + np.clip(step, -1, 1), 1e-3)
    return Fusion(scales, weights)


def _gaps(scores: Scores) -> Scores:
    """How far each word's score lies below the best for that stimulus; all 0 for a rejection."""
    best = scores.max(axis=1, keepdims=True)
    return np.subtract(best, scores, out=np.zeros_like(scores), where=np.isfinite(best))


def _scale(gaps: Scores) -> float:
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return _SHARE * float(np.median(gaps)) if gaps.size else 1.0


def _evidence(scores: Sequence[Scores], scales: NDArray[np.float64]) -> NDArray[np.float64]:
    """The members' scores on one scale, -log(1 + gap / scale): (stimuli, alternatives, members)."""
    scaled = [
        gaps / (scale or np.array([_scale(row) for row in gaps])[:, None])
        for gaps, scale in zip(map(_gaps, scores), scales, strict=True)
    ]
    return -np.log1p(np.minimum(np.stack(scaled, axis=-1), _WIDEST_GAP))


class Ensemble(Machine):
    """A fusion of other machines of the study."""

    type: Literal["ensemble"] = "ensemble"
    members: tuple[str, ...] = Field(min_length=2)
    """The names of the machines to fuse. They follow the ensemble's `train` and `choice`."""
    folds: int = Field(3, ge=2, le=20)
    """The folds of training talkers on which the members' weights are chosen."""

    _machines: dict[str, Machine] = PrivateAttr(default_factory=dict)

    @property
    def machines(self) -> Mapping[str, Machine]:
        """The settings of each member."""
        return self._machines

    def resolved(self, name: str, machines: Mapping[str, Machine]) -> Self:
        """A copy that holds the settings of its members, found among `machines`."""
        for member in self.members:
            problem = ""
            if member not in machines:
                problem = f"is not one of this study's machines.{did_you_mean(member, machines)}"
            elif self.members.count(member) > 1:
                problem = "is named twice."
            elif isinstance(machines[member], Ensemble):
                problem = "is an ensemble. Name its members instead."
            elif machines[member].predicts:
                problem = "is a predictor, which knows the test's recordings."
            elif machines[member].type == "saved":
                problem = (
                    "is a saved machine, which may have heard the talkers that set its weight."
                )
            if problem:
                raise ValueError(f'the member "{member}" of the ensemble "{name}" {problem}')
        if self.adapt and not any(machines[member].adapt for member in self.members):
            raise ValueError(f'the ensemble "{name}" has `adapt`, but none of its members has.')
        copy = self.model_copy()
        copy._machines = {
            m: machines[m].model_copy(update={"train": self.train}) for m in self.members
        }
        return copy

    @property
    def uses_training_only_words(self) -> bool:
        return any(machine.uses_training_only_words for machine in self._machines.values())

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[FrontEnd]:
        ends = (end for m in self._machines.values() for end in m.front_ends(alternatives))
        return tuple(dict.fromkeys(ends))

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        truth = class_numbers(examples, alternatives)
        testable = truth >= 0
        folds = [
            held
            for held in inner_folds(examples.talkers, most=self.folds)
            if testable[held].any() and testable[~held].any()
        ]
        tests = [np.flatnonzero(held & testable) for held in folds]

        def learn_member(job: tuple[str, np.random.Generator]) -> tuple[Model, list[Scores]]:
            name, member_rng = job
            machine = self._machines[name]
            usable = (testable | machine.uses_training_only_words) & machine.learns

            def trained(on: NDArray[np.bool_], rng: np.random.Generator) -> Model:
                chosen = examples.take(np.flatnonzero(on).tolist())
                return machine.learn(chosen, alternatives, rng=rng)

            def held_out(fold: int) -> Scores:
                inner = trained(usable & ~folds[fold], rngs[fold]) if machine.learns else model
                return inner.score(examples.sounds.take(tests[fold].tolist()))

            rngs = member_rng.spawn(len(folds))
            with _naming_member(name):
                model = trained(usable, member_rng)
                return model, parallel_map(held_out, range(len(folds)))

        jobs = zip(self.members, rng.spawn(len(self.members)), strict=True)
        models, scores = zip(*parallel_map(learn_member, jobs), strict=True)
        if folds:
            held_scores = [np.concatenate(member) for member in scores]
            fusion = fit_fusion(held_scores, truth[np.concatenate(tests)])
        else:
            fusion = Fusion.unfitted(len(models))
        return EnsembleModel(dict(zip(self.members, models, strict=True)), fusion)

    def restore(self, arrays: Arrays, alternatives: Sequence[Word]) -> Model:
        models = {
            name: machine.restore(unnest(arrays, i), alternatives)
            for i, (name, machine) in enumerate(self._machines.items())
        }
        return EnsembleModel(models, Fusion(arrays["scales"], arrays["weights"]))

    def adapted(self, model: Model, examples: Examples) -> Model:
        assert isinstance(model, EnsembleModel)
        models = {
            name: machine.adapted(model.models[name], examples)
            if machine.adapt
            else model.models[name]
            for name, machine in self._machines.items()
        }
        return EnsembleModel(models, model.fusion)

    @property
    def runs_users_code(self) -> bool:
        return any(machine.runs_users_code for machine in self._machines.values())

    @property
    def portable(self) -> bool:
        return super().portable and all(machine.portable for machine in self._machines.values())

    def outside_inputs(self) -> Sequence[str]:
        return [machine.key() for machine in self._machines.values()]

    def describe(self) -> str:
        members = "; ".join(machine.describe() for machine in self._machines.values())
        return (
            f"a fusion of {len(self.members)} machines ({members}), "
            "weighted by logistic regression on held-out training talkers"
        )


def with_members(machines: Mapping[str, Machine]) -> dict[str, Machine]:
    """The machines of a study, with each ensemble holding the settings of those that it names.
    Raises `ValueError` for a wrong member, or for `adapt` on a machine that cannot adapt."""
    for name, machine in machines.items():
        if machine.adapt and type(machine).adapted is Machine.adapted:
            raise ValueError(f'"{name}" has `adapt`, but the type "{machine.type}" cannot adapt.')
    return {
        name: machine.resolved(name, machines) if isinstance(machine, Ensemble) else machine
        for name, machine in machines.items()
    }


def nest(models: Iterable[Model]) -> Arrays | None:
    """Join the parameter arrays of several models in one dict, with each model's number before its
    names. None if any model cannot be saved."""
    nested: Arrays = {}
    for number, model in enumerate(models):
        arrays = model.arrays()
        if arrays is None:
            return None
        nested |= {f"{number}/{name}": array for name, array in arrays.items()}
    return nested


def unnest(arrays: Arrays, number: int) -> Arrays:
    """The arrays of one of the models given to `nest`."""
    prefix = f"{number}/"
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}


@contextmanager
def _naming_member(member: str) -> Iterator[None]:
    try:
        yield
    except LogatomeError as error:
        raise LogatomeError(f'its member "{member}": {error}') from None


@dataclass(frozen=True)
class EnsembleModel:
    """The model of each member, and the rule that joins their scores."""

    models: Mapping[str, Model]
    fusion: Fusion

    def score(self, sounds: Sounds) -> Scores:
        scores = []
        for name, model in self.models.items():
            with _naming_member(name):
                scores.append(model.score(sounds))
        return self.fusion(scores)

    def arrays(self) -> Arrays | None:
        nested = nest(self.models.values())
        if nested is None:
            return None
        return {**nested, "scales": self.fusion.scales, "weights": self.fusion.weights}

    @property
    def notes(self) -> Sequence[str]:
        notes = [f"Member {name}: {note}" for name, m in self.models.items() for note in m.notes]
        if not self.fusion.fitted:
            notes.append("With one training talker, the members have equal weights.")
        return notes
