"""Before a listening test is served: storing its plan, and writing its stimuli as WAV files."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from logatome import progress, workers
from logatome.audio.files import Pcm, pcm_to_wav, read_audio
from logatome.audio.speech_level import SpeechMeter
from logatome.corpus.model import Recording
from logatome.errors import LogatomeError, some_of
from logatome.people.listening import plan_store, roster
from logatome.people.listening.sound_checks import calibration_noise
from logatome.people.listening.tables import (
    STIMULI_FOLDER,
    is_frozen,
    remove_other_stimuli,
    stimulus_path,
)
from logatome.people.store import Database, Store
from logatome.seeds import derive_rng
from logatome.stimuli.renderer import Stimulus, read_stored
from logatome.storage.atomic import write_file
from logatome.study.drift import changed_conditions, possible_causes, render_again
from logatome.study.extension import added_trials, refuse_edited_test, stimulus_keys, stored_trials
from logatome.study.opened import OpenStudy
from logatome.study.stored_plan import StoredPlan
from logatome.trials import StimulusKey

_METERED = 60
_CHUNK = 64


def store_plan_and_stimuli(study: OpenStudy, store: Store) -> list[str]:
    """Go on with a frozen plan, or else store the study's. Returns notes for the user."""
    plan = study.stored_plan
    if plan and plan.frozen:
        if study.frozen_plan is None:
            raise LogatomeError(
                f"{store.path} holds the answers to {plan.header.study}. "
                f"Give {study.require_file('serve').name} a folder of its own."
            )
        refuse_edited_test(study)
        _keep_stored_plan(study, plan, store)
        if changed := changed_conditions(study, plan):
            return [
                f'Listeners go on with the stored stimuli of "{name}", which the study no longer '
                f"makes. {possible_causes(study, name)}"
                for name in changed
            ]
    elif plan and stored_plan_is_current(study):
        _keep_stored_plan(study, plan, store)
    else:
        _store_new_plan(study, store)
    return study.stimulus_notes(plan.conditions if plan and plan.frozen else study.planner.levels)


def stored_plan_is_current(study: OpenStudy) -> bool:
    """Whether the study, as it is now, gives the stored trials, buttons and stimuli."""
    plan, planner = study.stored_plan, study.planner
    if plan is None or plan.erased or study.edits or list(plan.conditions) != list(planner.levels):
        return False
    buttons, today = (
        {name: [(word.id, word.label) for word in words] for name, words in c.closed_sets.items()}
        for c in (plan.corpus, study.corpus)
    )
    return (
        all(today.get(name) == shown for name, shown in buttons.items())
        and all(plan.is_unchanged(file) and file == name for file, name in plan.names.items())
        and plan.staircases == study.staircases
        and planner.plan().equals(stored_trials(study))
        and not changed_conditions(study, plan)
    )


def _keep_stored_plan(study: OpenStudy, plan: StoredPlan, store: Store) -> None:
    """Keep the stored plan, and hand out as many lists as the study now asks for."""
    _check_stimuli(study, plan)
    added, recordings = added_trials(study, plan, stored_trials(study))
    keys = [key for key in stimulus_keys(added) if key not in plan.digests]
    new = _write_stimuli(study, keys, recordings)

    def extend(db: Database) -> None:
        if plan.today:
            plan_store.add_trials(db, added, new, recordings, plan.today, reject=plan.design.reject)
        roster.hand_out(db, study.listening_test.listening.listeners)

    store.call(extend)


def _store_new_plan(study: OpenStudy, store: Store) -> None:
    """Replace the stored plan, if any, and its stimuli by the study's."""
    test, corpus, trials = study.listening_test, study.corpus, study.planner.plan()
    header = plan_store.PlanHeader(
        study=study.require_file("serve").name,
        inputs=test.inputs(list(test.levels)),
        first_round=test.listening.listeners,
        rate_hz=corpus.rate_hz,
        level_dbov=0.0,
        noise=b"",
    )
    if study.stored_plan is None:  # first, since stimuli beside no plan mean a lost store
        store.call(lambda db: plan_store.start_plan(db, header))
    digests = _write_stimuli(study, stimulus_keys(trials), corpus.by_file)
    level_dbov, noise = _calibration(study, digests)
    inputs = test.inputs(list(test.levels), study.mixer, study.staircases)
    calibrated = replace(
        header, inputs=inputs, level_dbov=level_dbov, noise=noise.astype("<i2").tobytes()
    )

    def replace_plan(db: Database) -> None:
        if is_frozen(db):
            raise LogatomeError(f"{store.path}: another server has just stored an answer. Stop it.")
        plan_store.start_plan(db, calibrated)
        reject = test.listening.reject
        plan_store.add_trials(db, trials, digests, corpus.by_file, corpus, reject=reject)
        roster.hand_out(db, header.first_round)

    store.call(replace_plan)
    remove_other_stimuli(study.folder, set(digests.values()))


def keep_stimulus(study: OpenStudy, stimulus: Stimulus) -> str:
    """Write a stimulus to its file, and return its digest. Those of an adaptive test come a few at
    a time, and each is forced to the disk."""
    wav = pcm_to_wav(stimulus.pcm, stimulus.rate_hz)
    durable = bool(study.listening_test.listening.track_length)
    write_file(stimulus_path(study.folder, stimulus.digest), wav, durable=durable)
    return stimulus.digest


def _write_stimuli(
    study: OpenStudy, keys: Sequence[StimulusKey], recordings: Mapping[str, Recording]
) -> dict[StimulusKey, str]:
    renderers = {name: study.renderer(name) for name in {key.condition for key in keys}}

    def write(chunk: Sequence[StimulusKey]) -> list[str]:
        return [
            keep_stimulus(study, renderers[condition].render(study.corpus, recordings[file], level))
            for file, condition, level in chunk
        ]

    chunks = workers.map_chunks(
        write, keys, size=_CHUNK, title="Rendering the stimuli", portable=False
    )
    return dict(zip(keys, (digest for chunk in chunks for digest in chunk), strict=True))


def _is_whole(path: Path) -> bool:
    try:
        read_stored(path)
    except LogatomeError:
        return False
    return True


def _check_stimuli(study: OpenStudy, plan: StoredPlan) -> None:
    """Make lost or damaged stimuli again, if they come out exactly as they were."""
    lost = []
    with progress.track("Checking the stimuli", len(plan.digests)) as advance:
        for key, digest in plan.digests.items():
            path = stimulus_path(study.folder, digest)
            if key not in plan.erased and not _is_whole(path):
                if (again := render_again(study, plan, key)) and again.digest == digest:
                    keep_stimulus(study, again)
                else:
                    lost.append(path.name)
            advance(1)
    if lost:
        raise LogatomeError(
            f"{study.folder / STIMULI_FOLDER}: {some_of(lost, most=3)} are missing or damaged, and "
            "do not come out the same when rendered again. Restore them from a backup."
        )


def _calibration(study: OpenStudy, digests: dict[StimulusKey, str]) -> tuple[float, Pcm]:
    """The median speech level in dBov of the first condition's stimuli at its easiest level, and a
    noise of that level and spectrum with which listeners can set their volume."""
    condition, levels = next(iter(study.listening_test.levels.items()))
    used = {key.level for key in digests if key.condition == condition}
    easiest = next(level for level in levels if level in used)
    names = [digest for key, digest in digests.items() if key[1:] == (condition, easiest)]
    rng, rate_hz = derive_rng(study.settings.seed, "calibration"), study.corpus.rate_hz
    speech = [
        read_audio(stimulus_path(study.folder, name))[0]
        for name in rng.permutation(names)[:_METERED]
    ]
    level_dbov = median(SpeechMeter(samples, rate_hz).level_db() for samples in speech)
    if not math.isfinite(level_dbov):
        raise LogatomeError(
            f'{study.name}: most stimuli of the condition "{condition}" are silent.'
        )
    return level_dbov, calibration_noise(speech, rate_hz=rate_hz, level_dbov=level_dbov, rng=rng)
