"""Rendering the stimuli of adaptive tracks while a test is served, just as the plan's were made."""

from collections.abc import Callable

from logatome.corpus.survey import is_as_surveyed
from logatome.errors import LogatomeError
from logatome.study.before_serving import keep_stimulus
from logatome.study.drift import about_changed_recordings, why_not_as_stored
from logatome.study.opened import OpenStudy
from logatome.study.stored_plan import StoredPlan, read_plan
from logatome.trials import StimulusKey


def track_renderer(study: OpenStudy) -> Callable[[StimulusKey], str]:
    """A function that writes a stimulus of the stored plan's tracks to its file, and returns its
    digest. Any thread may call it. Raises if the study can no longer make such stimuli."""
    adaptive = study.listening_test.listening.track_length
    plan = read_plan(study.folder, lambda: study.corpus) if adaptive else None
    conditions = {key.condition for key in plan.on_tracks} if plan else set()
    if plan:
        _refuse_changes(study, plan, conditions)
    renderers = {name: study.renderer(name) for name in conditions}
    recordings = plan.found if plan else {}

    def render(key: StimulusKey) -> str:
        recording = recordings[key.file]
        is_in_memory = recording.digest in study.corpus.decoded
        if not (is_in_memory or is_as_surveyed(recording, study.corpus.channel)):
            raise LogatomeError(
                f"{recording.path} has changed since the server started. A listener is waiting "
                "for it, and goes on once it is as it was."
            )
        stimulus = renderers[key.condition].render(study.corpus, recording, key.level)
        return keep_stimulus(study, stimulus)

    return render


def _refuse_changes(study: OpenStudy, plan: StoredPlan, conditions: set[str]) -> None:
    """Raise if the tracks' new stimuli would not be made as the stored ones were."""
    if lacking := sorted({key.file for key in plan.on_tracks if not plan.is_unchanged(key.file)}):
        causes = [about_changed_recordings(lacking)]
    else:
        causes = why_not_as_stored(study, plan, conditions)
    if causes:
        raise LogatomeError(
            f"{study.name}: adaptive tracks get their stimuli as they go, and new ones would not "
            "sound like those that listeners have heard:\n"
            + "".join(f"  - {cause}\n" for cause in causes)
            + "Undo that to go on with the test; `logatome run` analyses its answers in any case."
        )
