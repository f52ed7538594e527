"""Any program as a machine: it is given WAV files and prints a line for each."""

import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from logatome.audio.files import Pcm, pcm_to_wav
from logatome.child import NO_SHELL, Child, find_program
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.custom.common import CustomMachine, Waveform, anonymous
from logatome.machines.custom.worker import answer_scores
from logatome.machines.protocol import Examples, Model, Scores, Sounds
from logatome.usercode import command_for_readers

_FILES = "{files}"
_WAYS_TO_THE_FILES = (_FILES, "{list}", "{folder}")


class Command(CustomMachine):
    """A program that prints `FILE TRANSCRIPT` for each WAV file that it is given."""

    type: Literal["command"]
    command: tuple[str, ...] = Field(min_length=1)
    """Program and arguments. `{files}`, `{list}`, `{folder}` and `{alternatives}` are filled in."""
    files_per_call: int = Field(200, ge=1)
    """The most WAV files that one call is given."""

    @field_validator("command", mode="before")
    @classmethod
    def _is_list(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError(NO_SHELL)
        return value

    @property
    def learns(self) -> bool:
        return False

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        return _Program(self, alternatives)

    def outside_inputs(self) -> Sequence[str]:
        values = (argument.partition("=")[2] for argument in self.command)
        return self._digests(
            [find_program(self.command[0], self.folder), *self.command[1:], *values]
        )

    def describe(self) -> str:
        return (
            f"an external recogniser ({Path(self.command[0]).name}), "
            "its transcripts mapped to the closed set"
        )


@dataclass(frozen=True)
class _Program:
    settings: Command
    alternatives: Sequence[Word]
    notes: Sequence[str] = ()

    def score(self, sounds: Sounds) -> Scores:
        names, stimuli = anonymous(sounds.features[Waveform()])
        order, step = list(stimuli), self.settings.files_per_call
        said: dict[str, str] = {}
        for start in range(0, len(order), step):
            batch = {name: stimuli[name] for name in order[start : start + step]}
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                said |= self._call(batch, sounds.rate_hz, Path(scratch))
        rows = {text: answer_scores(text, self.alternatives) for text in set(said.values())}
        return np.reshape([rows[said[name]] for name in names], (-1, len(self.alternatives)))

    def arrays(self) -> None:
        return None

    def _call(self, stimuli: Mapping[str, Pcm], rate_hz: int, scratch: Path) -> dict[str, str]:
        """Write the stimuli as WAV files, run the command once, and read each one's transcript."""
        folder = scratch / "audio"
        folder.mkdir()
        files = [folder / f"{name}.wav" for name in stimuli]
        for file, pcm in zip(files, stimuli.values(), strict=True):
            file.write_bytes(pcm_to_wav(pcm, rate_hz))
        places = {"{folder}": folder}
        for name, lines in (
            ("list", files),
            ("alternatives", [w.label for w in self.alternatives]),
        ):
            places[f"{{{name}}}"] = path = scratch / f"{name}.txt"
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        with (scratch / "answers.txt").open("wb") as output:
            child = Child(
                self._arguments(files, places),
                title=f"the command {command_for_readers(self.settings.command)}",
                folder=self.settings.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
            )
        try:
            with child.within(self.settings.timeout_s):
                if child.process.wait():
                    raise child.failure()
            printed = (scratch / "answers.txt").read_text(encoding="utf-8")
            return _transcripts(printed, list(stimuli), child)
        except UnicodeDecodeError:
            raise LogatomeError(f"{child.title} printed text that is not UTF-8.") from None
        finally:
            child.stop()

    def _arguments(self, files: Sequence[Path], places: Mapping[str, Path]) -> list[str]:
        given = list(self.settings.command[1:])
        if not any(way in argument for way in _WAYS_TO_THE_FILES for argument in given):
            given.append(_FILES)
        arguments = [find_program(self.settings.command[0], self.settings.folder)]
        for argument in given:
            for placeholder, path in places.items():
                argument = argument.replace(placeholder, str(path))
            if _FILES in argument:
                arguments += [argument.replace(_FILES, str(file)) for file in files]
            else:
                arguments.append(argument)
        return arguments


_ANSWER = re.compile(r"(?:^|[/\\])([0-9a-f]{32})(?:\.wav)?(?:[\s,:]+(.*))?$")


def _transcripts(printed: str, names: Sequence[str], child: Child) -> dict[str, str]:
    said: dict[str, str] = {}
    for answer in filter(None, map(_ANSWER.search, printed.splitlines())):
        name, text = answer[1], (answer[2] or "").strip()
        if said.setdefault(name, text) != text:
            raise LogatomeError(
                f'{child.title} gave two answers for one file: "{said[name]}" and "{text}". '
                "Anything but answers belongs on standard error."
            )
    skipped = sum(name not in said for name in names)
    if skipped:
        raise LogatomeError(
            f"{child.title} skipped {skipped:,} of the {len(names):,} files of a call. It must "
            "print a line for each: the file's name, then what it heard, or nothing more for a "
            f"rejection.{child.last_words()}"
        )
    return said
