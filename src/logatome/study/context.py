"""What the report of a study says besides the trials."""

import platform

from logatome import __version__
from logatome.audio.files import Pcm
from logatome.design.folds import describe_split
from logatome.files.cache import code_digest, library_versions
from logatome.files.digests import digest, file_digest
from logatome.report.context import ConditionInfo, Context, MachineInfo
from logatome.stimuli.conditions import Condition
from logatome.study.listen import MachineTrials
from logatome.study.listening import listening_methods
from logatome.study.opening import Study
from logatome.study.references import REFERENCES
from logatome.trials.features import read_features


def study_context(study: Study, machines: MachineTrials, notes: list[str]) -> Context:
    """The study in words, with a way to hear its stimuli."""
    corpus, analysis = study.corpus, study.settings.analysis

    def stimulus(file: str, condition: str, level: float | None) -> tuple[Pcm, int]:
        heard = study.stimulus(corpus.by_file[file], condition, level)
        return heard.pcm, heard.rate_hz

    return Context(
        title=study.settings.title,
        words=corpus.words,
        conditions={name: _condition(c) for name, c in study.conditions.items()},
        machines={name: _machine(study, name, machines) for name in study.settings.machines},
        features=read_features(analysis.features) if analysis.features else None,
        phones=analysis.phones,
        notes=notes,
        synthetic_speech=study.settings.corpus.synthetic,
        references=[REFERENCES[name] for name in analysis.references],
        methods=_methods(study),
        provenance=_provenance(study),
        seed=study.settings.seed,
        stimulus=stimulus,
    )


def _condition(condition: Condition) -> ConditionInfo:
    if (ladder := condition.ladder) is None:
        return ConditionInfo(condition.describe(), is_clean=condition.is_clean)
    return ConditionInfo(
        condition.describe(), ladder.parameter, ladder.unit, ladder.higher_is_easier
    )


def _machine(study: Study, name: str, trials: MachineTrials) -> MachineInfo:
    machines = study.settings.machines
    machine, failure = machines[name], trials.failures.get(name)
    unvoiced = machine.model_dump() | {"voicing": False}
    twins = (n for n, other in machines.items() if n != name and other.model_dump() == unvoiced)
    return MachineInfo(
        description=f'of type "{machine.type}"' if failure else machine.describe(),
        train=machine.train if machine.learns else None,
        adapted=machine.adapt,
        semi_open=machine.choice == "semi-open",
        notes=trials.notes.get(name, ()),
        failure=failure,
        adds_voicing_to=next(twins, None) if getattr(machine, "voicing", False) else None,
    )


def _methods(study: Study) -> list[str]:
    corpus = study.corpus
    sizes = sorted({len(words) for words in corpus.closed_sets.values()})
    sets = len(corpus.closed_sets)
    sentences = [
        f"The corpus held {len(corpus.testable):,} "
        f"{'synthesised ' if study.settings.corpus.synthetic else ''}recordings of "
        f"{sum(map(len, corpus.closed_sets.values()))} words by {len(corpus.talkers)} talkers, "
        f"sampled at {corpus.rate_hz / 1000:g} kHz.",
        f"The words formed {f'{sets} closed sets' if sets > 1 else 'one closed set'} "
        f"of {' or '.join(map(str, sizes))} alternatives.",
    ]
    if study.settings.prepare:
        sentences.append(study.settings.prepare.describe())
    if any(machine.learns for machine in study.settings.machines.values()):
        sentences.append(describe_split(study.settings.split, study.folds))
    return sentences + listening_methods(study)


def _provenance(study: Study) -> dict[str, str]:
    conditions = {
        f"Condition {name}": digest(*map(study.renderer(name).key, condition.levels))
        for name, condition in study.conditions.items()
    }
    return {
        "logatome": f"{__version__} (code {code_digest()[:12]})",
        "Python": platform.python_version(),
        "Libraries": ", ".join(map(" ".join, library_versions().items())),
        "Seed": str(study.settings.seed),
        "Study file": file_digest(study.path),
        "Corpus": study.corpus.digest,
        **conditions,
    }
