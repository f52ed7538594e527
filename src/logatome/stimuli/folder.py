"""The `folder` step: files that another program has processed, in place of the recordings."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from logatome.audio.files import SUFFIXES, read_audio, resample
from logatome.corpus.model import Recording
from logatome.corpus.sources import audio_files
from logatome.corpus.survey import survey
from logatome.errors import LogatomeError, some_of
from logatome.settings import StudyPath
from logatome.stimuli.custom import CustomStep
from logatome.stimuli.names import refuse_shared_names, stem_of
from logatome.stimuli.protocol import (
    Effect,
    Sound,
    StepContext,
    StepSetup,
    each,
    level_text,
)
from logatome.storage.atomic import safe_path
from logatome.storage.digests import digest, file_digest


class Folder(CustomStep):
    """Take each recording from a folder of files that another program has processed."""

    type: Literal["folder"] = "folder"
    folder: StudyPath
    """Its files are named as the recordings are. With `level`, it has a folder for each level."""
    channel: int | None = Field(None, ge=1)
    """The channel of its files, from 1."""

    replaces_recording: ClassVar = True

    def describe(self) -> str:
        return f"replaced by their processed copies in {self.folder.name}{self._at_levels()}"

    def content(self) -> dict[str, str]:
        files, _ = audio_files(self.folder)
        held = digest(*(f"{name} {file_digest(Path(path))}" for name, path in files.items()))
        return {"folder": f"audio files with the digest {held}"}

    def place(self, level: float | None) -> Path:
        """The folder that holds the processed files of one level of the ladder."""
        return self.folder if level is None else self.folder / level_text(level)

    def prepare(self, setup: StepSetup) -> Effect:
        refuse_shared_names(setup.corpus.recordings, self.folder)
        levels = (None,) if self.level is None else each(self.level)
        return PreparedFolder(self, {level: self._content(level, setup) for level in levels})

    def _content(self, level: float | None, setup: StepSetup) -> str:
        place, recordings = self.place(level), setup.corpus.recordings
        if not place.is_dir():
            raise LogatomeError(f"{place}: there is no such folder.")
        paths = [processed_copy(place, recording) for recording in recordings]
        if missing := [r.file for r, path in zip(recordings, paths, strict=True) if not path]:
            raise LogatomeError(
                f"{place} lacks {len(missing):,} of {len(recordings):,} recordings: "
                f"{some_of(missing)}."
            )
        copies = [
            r._replace(path=str(path), start_s=None, end_s=None)
            for r, path in zip(recordings, paths, strict=True)
        ]
        found = survey(copies, channel=self.channel, cache=setup.cache)
        if found.damaged:
            damaged, cause = next(iter(found.damaged.items()))
            raise LogatomeError(f"{damaged.path}: {cause}")
        return digest("\n".join(f"{r.file} {r.digest}" for r in found.recordings))


def processed_copy(folder: Path, recording: Recording) -> Path | None:
    """Find the processed file of a recording in `folder`, or return None. It may have another audio
    ending than the recording, and its name may be encoded as `logatome render` does."""
    for name in (recording.file, *(stem_of(recording.file) + suffix for suffix in SUFFIXES)):
        if (path := safe_path(folder, name)).is_file():
            return path
        inside = not Path(name).anchor and ".." not in Path(name).parts
        if inside and os.path.isfile(folder / name):
            return folder / name
    return None


@dataclass(frozen=True)
class PreparedFolder(Effect):
    """A `folder` step whose files have been found and digested, ready to replace recordings."""

    step: Folder
    digests: dict[float | None, str]
    """For each level, the digest of the audio in its folder."""

    def _level(self, level: float | None) -> float | None:
        return level if isinstance(self.step.level, tuple) else self.step.level

    def apply(self, sound: Sound, context: StepContext) -> Sound:
        place = self.step.place(self._level(context.level))
        path = processed_copy(place, context.recording) or safe_path(place, context.recording.file)
        samples, rate_hz = read_audio(path, channel=self.step.channel)
        return Sound(resample(samples, rate_hz, context.rate_hz))

    def key(self, level: float | None) -> str:
        return digest("folder", self.digests[self._level(level)])
