"""The `command` step: any program that turns one WAV file into another, such as a codec."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from logatome.audio.files import Samples, pcm_to_wav, read_audio, resample, samples_to_pcm
from logatome.child import NO_SHELL, Child, find_program
from logatome.errors import LogatomeError
from logatome.settings import StudyPath
from logatome.stimuli.custom import Processing
from logatome.stimuli.processing import Call, Processor
from logatome.stimuli.protocol import StepSetup, level_text
from logatome.usercode import command_for_readers, files_digest

_PLACEHOLDER = re.compile(r"\{(in|out|level)\}")
_LAST_LINES = 3  # ffmpeg gives the cause a line or two before its last


class Command(Processing):
    """Run a program on each recording, as a 16-bit WAV file."""

    type: Literal["command"] = "command"
    command: tuple[str, ...] | tuple[tuple[str, ...], ...]
    """Program and arguments, or a list of such lists to run in turn. `{in}`, `{out}` and `{level}`
    are filled in. No shell is used."""
    timeout_s: float = Field(60, gt=0, le=1e6)
    """How long a program may take for one file before it is stopped."""
    folder: StudyPath = Field(Path(), validate_default=True)
    """The folder in which it runs; by default the study's."""

    @field_validator("command", mode="before")
    @classmethod
    def _is_list(cls, command: Any) -> Any:
        if not isinstance(command, list | tuple):
            raise ValueError(NO_SHELL)
        if len({isinstance(part, list | tuple) for part in command}) > 1:
            raise ValueError("write one list of texts, or a list of such lists, but not a mix.")
        return command

    @model_validator(mode="after")
    def _has_placeholders(self) -> Self:
        if not all(self.lines):
            raise ValueError("a command is empty. It starts with the name of a program.")
        used = {name for line in self.lines for a in line[1:] for name in _PLACEHOLDER.findall(a)}
        if not {"in", "out"} <= used:
            raise ValueError(
                "the command needs {in} for the WAV file that it reads, and {out} for the one "
                "that it writes."
            )
        if ("level" in used) != (self.level is not None):
            raise ValueError("{level} in the command and the key `level` go together.")
        return self

    @property
    def lines(self) -> list[tuple[str, ...]]:
        """Each program with its arguments, in the order in which they run."""
        several = [line for line in self.command if isinstance(line, tuple)]
        return several or [tuple(map(str, self.command))]

    @property
    def name(self) -> str:
        return "the command " + ", then ".join(map(command_for_readers, self.lines))

    def content(self) -> dict[str, str]:
        return {"folder": "any"}  # so that the study can be moved

    def processor(self, setup: StepSetup) -> Processor:
        programs = tuple(find_program(line[0], self.folder) for line in self.lines)
        return _Programs(self, programs)


@dataclass(frozen=True)
class _Programs(Processor):
    """A `command` step whose programs have been found."""

    step: Command
    programs: tuple[str, ...]

    def code_key(self) -> str:
        """The digest of each program and of its script: the first argument that is a file."""
        files = [Path(program) for program in self.programs]
        for line in self.step.lines:
            files += [*filter(os.path.isfile, (self.step.folder / text for text in line[1:]))][:1]
        return files_digest(files)

    def __call__(self, call: Call) -> Samples:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            source, result = Path(scratch, "in.wav"), Path(scratch, "out.wav")
            source.write_bytes(pcm_to_wav(samples_to_pcm(call.samples), call.rate_hz))
            values = {"in": str(source), "out": str(result)}
            if call.level is not None:
                values["level"] = level_text(call.level)
            for program, line in zip(self.programs, self.step.lines, strict=True):
                arguments = [_PLACEHOLDER.sub(lambda m: values[m[1]], a) for a in line[1:]]
                last_words = self._run([program, *arguments], line)
            try:
                return resample(*read_audio(result), call.rate_hz)
            except LogatomeError as error:
                cause = str(error).removeprefix(f"{result}: ").partition(". Say which")[0]
                raise LogatomeError(
                    f"{self.step.name} must write one channel of audio to {{out}}, but "
                    f"{cause.rstrip('.')}.{last_words}"
                ) from None

    def _run(self, arguments: list[str], as_written: tuple[str, ...]) -> str:
        """Run one program to its end, and return the last that it printed."""
        child = Child(
            arguments,
            title=f"the command {command_for_readers(as_written)}",
            folder=self.step.folder,
            stdin=subprocess.DEVNULL,
            stdout=None,
            last_lines=_LAST_LINES,
        )
        try:
            with child.within(self.step.timeout_s):
                if child.process.wait():
                    raise child.failure()
            return child.last_words()
        finally:
            child.stop()
