"""`export`: a study's data for other labs, with nothing that identifies a person."""

import io
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import soundfile

from logatome import progress
from logatome.errors import LogatomeError
from logatome.people.withdrawal import refuse_archive_inside
from logatome.storage.atomic import replacing
from logatome.study import exported
from logatome.study.anonymous import anonymous_context, anonymous_trials
from logatome.study.opened import OpenStudy
from logatome.study.results import gather, refuse_failures
from logatome.study.settings import STUDY_FILE
from logatome.study.study import Study, open_study
from logatome.tables.write import write_csv
from logatome.trials import HUMAN, attribute_columns, decoded

_COMMENT = b"logatome export"


@dataclass(frozen=True)
class Export:
    """An archive that `export` wrote."""

    path: Path
    trials: pl.DataFrame
    """The trial table as it was exported."""
    left_out: Sequence[str]
    """The attributes that it lacks."""


def export(
    study: Study | str | Path,
    archive: str | Path,
    *,
    audio: bool = False,
    details: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Export:
    """Write a ZIP archive from which another lab gets the study's figures with `run`.

    It holds the answers of people and machines, and the description of the methods. It has no
    participant id, link, device or free text. Recordings are numbered, and so are talkers and
    imported listeners whose names could identify them.

    Parameters
    ----------
    study
        A `Study`, a study file, or its folder.
    archive
        The ZIP file, outside the study's folder. An earlier export of that name is replaced.
    audio
        Add the recordings and the stimuli that people heard, and so the talkers' voices.
    details
        Add what listeners and talkers said of themselves, where three or more said the same.
    out, jobs
        The folder for results and the number of cores, as for `run`.

    Returns
    -------
    Export
        Its `path`, the exported `trials`, and the attributes that were `left_out`.

    Examples
    --------
    >>> import numpy as np
    >>> audio = np.random.default_rng(0).normal(0, 0.05, (4, 4000))
    >>> corpus = {"audio": audio, "rate_hz": 8000, "word": ["ba", "pa", "ba", "pa"],
    ...           "talker": ["ann", "ann", "bob", "bob"]}
    >>> study = logatome.Study(corpus=corpus, machines={"lda": {"type": "discriminant"}})
    >>> logatome.export(study, "shared.zip").trials["talker"].unique().sort().to_list()
    ['T1', 'T2']
    """
    archive = Path(archive).absolute()
    if archive.exists() and not _is_export(archive):
        raise LogatomeError(f"{archive} exists and is no export of a study. Choose another name.")
    with (
        replacing(archive) as scratch,  # outermost, so that a withdrawal meanwhile leaves none
        open_study(study, out=out, jobs=jobs) as opened,
        tempfile.TemporaryDirectory() as folder,
    ):
        refuse_archive_inside(archive, opened.folder)
        coded, machines, context = gather(opened)
        named = decoded(coded)
        refuse_failures(machines.failures)
        trials, files = anonymous_trials(opened, named, details=details)
        write_csv(trials, table := Path(folder, exported.TRIALS))
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as packed:
            packed.comment = _COMMENT
            packed.write(table, exported.TRIALS)
            packed.writestr(STUDY_FILE, exported.STUDY_TEXT)
            described = exported.context_to_json(anonymous_context(context))
            packed.writestr(exported.DESCRIPTION, described)
            for name, wav in _audio(opened, named, files) if audio else ():
                packed.writestr(name, wav, zipfile.ZIP_STORED)
    return Export(archive, trials, [n for n in attribute_columns(named) if n not in trials.columns])


def _audio(
    study: OpenStudy, trials: pl.DataFrame, files: Mapping[str, str]
) -> Iterator[tuple[str, bytes]]:
    """The tested recordings and people's stimuli, written anew so that they carry no tags."""
    corpus, tested = study.corpus, set(trials["file"].unique())
    recordings = [recording for recording in corpus.recordings if recording.file in tested]
    heard = set(trials.filter(kind=HUMAN)["stimulus"].unique())
    stored = study.frozen_plan.stimuli.values() if study.frozen_plan else ()
    stimuli = sorted({path for path in stored if path.stem in heard})
    with progress.track("Adding the audio", len(recordings) + len(stimuli)) as advance:
        for recording in recordings:
            samples, wav = corpus.load_exact(recording), io.BytesIO()
            kind = "PCM_16" if samples.dtype.kind == "i" else "FLOAT"
            soundfile.write(wav, samples, corpus.rate_hz, kind, format="WAV")
            yield f"recordings/{files[recording.file]}", wav.getvalue()
            advance(1)
        for path in stimuli:
            yield f"{exported.STIMULI}/{path.name}", path.read_bytes()
            advance(1)


def _is_export(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as packed:
        return packed.comment == _COMMENT
    return False
