"""What a report says of its study besides the trials: methods, provenance and references."""

import platform
from collections.abc import Iterator, Mapping

import polars as pl

from logatome import __version__
from logatome.audio.files import Pcm
from logatome.corpus.words import WORD_FIELD
from logatome.design.folds import DEFAULT_FOLDS, FEW_TALKERS, describe_split
from logatome.design.track_levels import describe_tracks
from logatome.engine.machine_trials import MachineTrials
from logatome.errors import LogatomeError, counted, some_of
from logatome.importers.features import read_features
from logatome.machines.hmm.settings import HmmSettings
from logatome.machines.protocol import Machine
from logatome.report.context import ConditionInfo, Context, MachineInfo, Reference
from logatome.stimuli.conditions import Condition
from logatome.stimuli.renderer import read_stored
from logatome.storage.cache import code_digest, library_versions
from logatome.storage.digests import digest, file_digest
from logatome.study.drift import Drift
from logatome.study.opened import OpenStudy
from logatome.study.stored_plan import StoredPlan
from logatome.trials import StimulusKey
from logatome.usercode import message_for_readers

_KINDS = {
    "hmm": "a hidden Markov model",
    "mlp": "a small neural network",
    "discriminant": "a linear classifier",
    "encoder": "a pretrained neural network with a classifier on top",
    "pretrained": "a published neural recogniser",
    "ensemble": "a combination of other recognisers",
}
"""What the built-in types of machine are, for a reader who does not know them."""

_MEYER_HUMAN: dict[str, dict[str, float]] = {
    "p": {"p": 97.1, "b": 2.5, "f": 0.5},
    "t": {"t": 99.5, "d": 0.5},
    "k": {"k": 100.0},
    "b": {"p": 2.0, "b": 94.6, "v": 3.4},
    "d": {"d": 100.0},
    "g": {"k": 2.4, "g": 97.6},
    "s": {"s": 100.0},
    "f": {"s": 2.0, "f": 98.0},
    "v": {"v": 100.0},
    "n": {"d": 0.5, "n": 99.5},
    "m": {"m": 100.0},
}

REFERENCES = {
    "meyer-human": Reference(
        title="Six people listening to real German consonants in quiet",
        source=(
            "Meyer, Wesker, Brand, Mertins and Kollmeier, A human-machine comparison in speech "
            "recognition based on a logatome corpus, Fig. 7"
        ),
        per_cent=pl.DataFrame(
            {"spoken": list(_MEYER_HUMAN)}
            | {
                heard: [row.get(heard, 0.0) for row in _MEYER_HUMAN.values()]
                for heard in _MEYER_HUMAN
            }
        ),
    )
}
"""Published results that a report can show beside its own."""


def study_context(
    study: OpenStudy, machines: MachineTrials, drift: Drift, notes: list[str]
) -> Context:
    """Describe the study's conditions, machines and methods for its report."""
    corpus, analysis, plan = study.tested_corpus, study.settings.analysis, study.frozen_plan
    rendered = {name: c for name, c in study.conditions.items() if name not in drift.changed}

    def stimulus(file: str, condition: str, level: float | None) -> tuple[Pcm, int] | None:
        key = StimulusKey(file, condition, level)
        if plan and key in plan.stimuli:
            try:
                heard = read_stored(plan.stimuli[key])
            except LogatomeError:  # damaged, which must not cost the answers their report
                return None
        elif condition in rendered and level in rendered[condition].levels:
            if file not in study.corpus.by_file:
                return None
            heard = study.stimulus(key)
        else:
            return None
        return heard.pcm, heard.rate_hz

    targets = {word.target or word.id for word in corpus.words.values()}
    return Context(
        title=study.settings.title,
        words=corpus.words,
        conditions={
            name: _condition(c, study.renderer(name).headroom_db if name in rendered else 0)
            for name, c in _as_heard(study, drift).items()
        },
        machines={name: _machine(study, name, machines) for name in study.settings.machines},
        features=read_features(analysis.features, targets) if analysis.features else None,
        phones=analysis.phones,
        notes=notes,
        synthetic_speech=study.settings.corpus.synthetic,
        references=[REFERENCES[name] for name in analysis.references],
        methods=_methods(study, machines),
        provenance=_provenance(study, rendered),
        seed=study.settings.seed,
        stimulus=stimulus if analysis.sounds else None,
        asked_of_talkers=[question.name for question in study.asked_of_talkers],
        criterion=analysis.criterion,
        baseline=analysis.baseline,
        full_report=analysis.full_report,
    )


def _as_heard(study: OpenStudy, drift: Drift) -> dict[str, Condition]:
    """The conditions as the report should describe them. One that was edited or removed after
    people heard it has the settings stored with the plan.
    """
    conditions = dict(study.conditions)
    for name, stored in study.frozen_plan.conditions.items() if study.frozen_plan else ():
        reset = any(edit.is_in(name) and not edit.is_of_file for edit in study.edits)
        if name not in conditions or name in drift.edited or (name in drift.changed and reset):
            conditions[name] = stored
    return conditions


def _condition(condition: Condition, gain_db: float) -> ConditionInfo:
    if (ladder := condition.ladder) is None:
        return ConditionInfo(
            condition.describe(), is_clean=condition.is_clean, levels=[None], gain_db=gain_db
        )
    return ConditionInfo(
        condition.describe(),
        ladder.parameter,
        ladder.unit,
        ladder.higher_is_easier,
        levels=condition.levels,
        gain_db=gain_db,
    )


def _machine(study: OpenStudy, name: str, trials: MachineTrials) -> MachineInfo:
    machines = study.settings.machines
    machine, failure = machines[name], trials.failures.get(name)
    unvoiced = machine.model_dump() | {"voicing": False}
    twins = (n for n, other in machines.items() if n != name and other.model_dump() == unvoiced)
    return MachineInfo(
        description=f'of type "{machine.type}"' if failure else _described(study, machine),
        train=machine.train if _learns_from_talkers(machine) else None,
        adapted=machine.adapt,
        semi_open=machine.choice == "semi-open",
        notes=trials.notes.get(name, ()),
        failure=failure and message_for_readers(failure),
        adds_voicing_to=next(twins, None) if getattr(machine, "voicing", False) else None,
        few_talkers=None if failure else _few_talkers(study, machine),
        kind=_KINDS.get(machine.type, ""),
    )


def _described(study: OpenStudy, machine: Machine) -> str:
    if isinstance(machine, HmmSettings):
        return machine.describe(list(study.tested_corpus.words.values()))
    return machine.describe()


def _few_talkers(study: OpenStudy, machine: Machine) -> int | None:
    """The number of talkers on whom a machine is trained, if that is too few to trust it. None if
    there are enough, or if the machine is pretrained or learns from no talkers.
    """
    parts = [machine, *(study.settings.machines[name] for name in getattr(machine, "members", ()))]
    if not _learns_from_talkers(machine) or any(p.type in ("encoder", "pretrained") for p in parts):
        return None
    talkers = min(len(fold.train) for fold in study.folds)
    return talkers if talkers < FEW_TALKERS * (1 - 1 / DEFAULT_FOLDS) else None


def _learns_from_talkers(machine: Machine) -> bool:
    """Whether a machine is trained on some talkers and tested on others, as no predictor is."""
    return machine.learns and not machine.predicts


def _methods(study: OpenStudy, machines: MachineTrials) -> list[str]:
    corpus, plan = study.tested_corpus, study.frozen_plan
    words = {recording.word for recording in corpus.testable}
    used = {corpus.words[word].set for word in words}
    sizes, sets = sorted({len(corpus.closed_sets[name]) for name in used}), len(used)
    talkers = {recording.talker for recording in corpus.testable}
    source = "listening plan" if plan and not plan.today else "corpus"
    sentences = [
        f"The {source} held {len(corpus.testable):,} "
        f"{'synthesised ' if study.settings.corpus.synthetic else ''}recordings of "
        f"{counted(len(words), 'word')} by "
        f"{counted(len(talkers), 'talker')}, sampled at {corpus.rate_hz / 1000:g} kHz.",
        f"The words formed {f'{sets} closed sets' if sets > 1 else 'one closed set'} "
        f"of {' or '.join(map(str, sizes))} alternatives.",
    ]
    if corpus.carrier:
        sentences += _carrier_methods(study, corpus.carrier)
    if study.settings.prepare:
        sentences.append(study.settings.prepare.describe())
    learners = filter(_learns_from_talkers, study.settings.machines.values())
    if machines.rows is not None and any(learners):
        sentences.append(describe_split(study.settings.split, study.folds))
    return sentences + listening_methods(study)


def _carrier_methods(study: OpenStudy, carrier: str) -> list[str]:
    sentences = [f"Each word was spoken in the phrase “{carrier.replace(WORD_FIELD, '…')}”."]
    machines = study.settings.machines
    if whole := [name for name, machine in machines.items() if machine.hears_carrier]:
        sentences.append(f"The whole phrase was scored by {some_of(whole, most=20)}.")
    if alone := [name for name in machines if name not in whole]:
        sentences.append(
            f"For {some_of(alone, most=20)}, the word was cut out of each stimulus at the place "
            "where a talker's undamaged recordings, aligned in time, ceased to be alike."
        )
    return sentences


def _provenance(study: OpenStudy, rendered: Mapping[str, Condition]) -> dict[str, str]:
    conditions = {
        f"Condition {name}": digest(*map(study.renderer(name).key, condition.levels))
        for name, condition in rendered.items()
    }
    has_file = study.path is not None and study.path.is_file()
    plan = None if has_file else study.frozen_plan
    return {
        "logatome": f"{__version__} (code {code_digest()[:12]})",
        "Python": platform.python_version(),
        "Libraries": ", ".join(map(" ".join, library_versions().items())),
        "Seed": str(plan.settings["seed"][0] if plan else study.settings.seed),
        "Study file": file_digest(study.path) if study.path and has_file else "none",
        "Corpus": study.tested_corpus.digest,
        **conditions,
    }


def listening_methods(study: OpenStudy) -> list[str]:
    """Sentences on the listening test, for the report's methods."""
    if (plan := study.frozen_plan) is None or plan.answers.is_empty():
        return []
    on_listeners, on_procedure = plan.history
    return [*on_listeners, *_on_design(plan), *on_procedure]


def _on_design(plan: StoredPlan) -> Iterator[str]:
    settings, levels = plan.design, {name: c.levels for name, c in plan.conditions.items()}
    allocation = {
        "split": "The recordings were divided among the listeners, balanced for talker and word",
        "shared": "All listeners heard the same recordings",
    }[settings.design]
    borrowed = f", with {settings.overlap} a session heard by a second listener too"
    yield f"{allocation}{borrowed if settings.overlap else ''}."
    if len(levels) > 1:
        conditions = f"the conditions {some_of(levels, most=99)}"
        yield (
            f"A listener heard each of their recordings in {conditions}."
            if settings.same_recordings
            else f"Lists of recordings rotated over listeners and {conditions} as a Latin square."
        )
        order = "in blocks, in counterbalanced order" if settings.blocks else "interleaved"
        yield f"The conditions were {order}."
    if plan.staircases:
        yield (
            "Levels followed the answers by the weighted up-down rule (Kaernbach, 1991), with a "
            "step that shrank at each reversal."
        )
        yield from describe_tracks(settings, plan.staircases)
    elif any(len(ladder) > 1 for ladder in levels.values()):
        yield "On a ladder, a listener heard each recording at one level only."
    if settings.repeat_sessions:
        yield f"Session {some_of(settings.repeat_sessions)} was held again at the end."
