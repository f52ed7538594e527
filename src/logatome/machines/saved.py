"""Trained machines in a file that runs no code, and the machine that applies one.

The file is a NumPy archive (.npz) of plain arrays. Its entry `header` is JSON in UTF-8: the format
and its version, the machine's settings, the rate, the talkers and the words of each closed set.
The arrays of the n-th closed set's model have names that start with `n/`.
"""

import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from logatome.audio.files import Pcm, pcm_to_samples, resample, samples_to_pcm
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, some_of
from logatome.machines.discriminant import Discriminant
from logatome.machines.ensemble import Ensemble, nest, unnest, with_members
from logatome.machines.hmm import Hmm
from logatome.machines.mlp import Mlp
from logatome.machines.pretrained.encoder import Encoder
from logatome.machines.pretrained.likelihood import Pretrained
from logatome.machines.protocol import Arrays, Examples, FrontEnd, Machine, Model, Scores, Sounds
from logatome.settings import StudyPath
from logatome.storage.atomic import replacing
from logatome.storage.digests import file_digest

FORMAT = "logatome machine"
VERSION = 1
LARGEST_BYTES = 2**31
"""The most that a file may hold once unpacked."""

Storable = Hmm | Mlp | Discriminant | Pretrained | Encoder | Ensemble
"""The kinds of machine that a file may hold: those that are plain arrays and run no user's code."""
_KINDS = {kind.model_fields["type"].default: kind for kind in get_args(Storable)}
_ITSELF = ""


def save_machine(
    path: str | Path,
    machine: Machine,
    models: Mapping[tuple[Word, ...], Model],
    *,
    rate_hz: int,
    talkers: Iterable[str],
) -> None:
    """Write the model of each list of alternatives, with the rate and talkers of its training."""
    machines: dict[str, Machine] = {**getattr(machine, "machines", {}), _ITSELF: machine}
    arrays = nest(models.values())
    if arrays is None or any(type(part) not in _KINDS.values() for part in machines.values()):
        raise LogatomeError(f"{path}: only machines of the built-in kinds can be saved.")
    header = {
        "format": FORMAT,
        "version": VERSION,
        "machines": {
            name: part.model_dump(mode="json", exclude={"device"})  # that is the computer's
            for name, part in machines.items()
        },
        "inputs": _inputs(machines),
        "rate_hz": rate_hz,
        "talkers": sorted(set(talkers)),
        "sets": [[asdict(word) for word in alternatives] for alternatives in models],
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _inputs(machines: Mapping[str, Machine]) -> dict[str, list[str]]:
    """Digests of the pretrained weights that the file relies on but does not hold."""
    return {
        name: list(machine.outside_inputs())
        for name, machine in machines.items()
        if machine.type != "ensemble"
    }


@dataclass(frozen=True)
class SavedMachine:
    """A saved machine as read from its file: settings, closed sets, parameters, rate and
    talkers."""

    machine: Machine
    sets: Sequence[tuple[Word, ...]]
    arrays: Arrays
    rate_hz: int
    talkers: frozenset[str]


def load_machine(path: str | Path) -> SavedMachine:
    """Read a file that `save_machine` wrote, without running any code that it may hold."""
    try:
        arrays = _read_arrays(Path(path))
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != FORMAT:
            raise ValueError(header["format"])
        if header["version"] > VERSION:
            raise LogatomeError(
                f"{path}: its format has version {header['version']}, and this release reads up "
                f"to {VERSION}. Install a newer logatome."
            )
        for settings in header["machines"].values():
            if settings["type"] not in _KINDS:
                raise LogatomeError(
                    f'{path}: it asks for a machine of type "{settings["type"]}", '
                    "which a saved file may not hold."
                )
            if "exact" in _KINDS[settings["type"]].model_fields:
                settings.setdefault("exact", True)  # a file without it was trained in 32 bits
        machines = with_members(
            {name: _KINDS[s["type"]].model_validate(s) for name, s in header["machines"].items()}
        )
        if _inputs(machines) != header["inputs"]:
            raise LogatomeError(
                f"{path}: its pretrained model is no longer the one with which it was trained. "
                "Put that one back, or train the machine again."
            )
        sets = TypeAdapter(list[tuple[Word, ...]]).validate_python(header["sets"])
        if not sets:
            raise ValueError(sets)
        return SavedMachine(
            machines[_ITSELF], sets, arrays, int(header["rate_hz"]), frozenset(header["talkers"])
        )
    except OSError as error:
        raise LogatomeError(f"{path}: cannot be read ({error.strerror}).") from None
    except (zipfile.BadZipFile, AttributeError, EOFError, KeyError, TypeError, ValueError):
        raise LogatomeError(f"{path}: not a machine that logatome saved, or damaged.") from None


def _read_arrays(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LARGEST_BYTES:
            raise LogatomeError(f"{path}: larger than the limit of {LARGEST_BYTES >> 30} GiB.")
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


@dataclass(frozen=True)
class AtRate:
    """A front end that is given its stimuli at the rate of the training."""

    front_end: FrontEnd
    rate_hz: int

    def __call__(self, stimuli: Sequence[Pcm], rate_hz: int) -> Sequence[NDArray[Any]]:
        if rate_hz != self.rate_hz:
            resampled = (resample(pcm_to_samples(pcm), rate_hz, self.rate_hz) for pcm in stimuli)
            stimuli = [samples_to_pcm(x / np.abs(x).max(initial=1)) for x in resampled]
        return self.front_end(stimuli, self.rate_hz)


class Saved(Machine):
    """A machine that was trained in another study with the same words."""

    type: Literal["saved"] = "saved"
    file: StudyPath
    """The file in which that study saved it."""

    @cached_property
    def _content(self) -> SavedMachine:
        return load_machine(self.file)

    @property
    def portable(self) -> bool:
        return super().portable and self._content.machine.portable

    @property
    def learns(self) -> bool:
        return False

    @property
    def trained_on_talkers(self) -> frozenset[str]:
        """The talkers on whom the saved machine was trained, and so must not be tested."""
        return self._content.talkers

    def _set_of(self, alternatives: Sequence[Word]) -> int:
        """The saved closed set that holds all the alternatives."""
        sets = self._content.sets
        lacking = [
            [word.id for word in alternatives if word.id not in known]
            for known in ({word.id for word in words} for words in sets)
        ]
        fewest = min(lacking, key=len)
        if fewest:
            raise LogatomeError(
                f"{self.file}: it was not trained to choose among these words. Its nearest closed "
                f"set is {some_of(word.id for word in sets[lacking.index(fewest)])}, "
                f"which lacks {some_of(fewest)}."
            )
        return lacking.index(fewest)

    def front_ends(self, alternatives: Sequence[Word]) -> Sequence[AtRate]:
        saved = self._content
        words = saved.sets[self._set_of(alternatives)]
        return [AtRate(end, saved.rate_hz) for end in saved.machine.front_ends(words)]

    def learn(
        self, examples: Examples, alternatives: Sequence[Word], *, rng: np.random.Generator
    ) -> Model:
        saved, number = self._content, self._set_of(alternatives)
        words = saved.sets[number]
        model = saved.machine.restore(unnest(saved.arrays, number), words)
        ids = [word.id for word in words]
        columns = [ids.index(word.id) for word in alternatives]
        notes = list(model.notes)
        if relabelled := [
            f'{new.id} ("{new.label}", then "{old.label}")'
            for new, old in zip(alternatives, (words[i] for i in columns), strict=True)
            if new.label != old.label
        ]:
            notes.append(f"It was trained with other labels for {some_of(relabelled)}.")
        if examples.sounds.rate_hz < saved.rate_hz:
            notes.append(
                f"It was trained at {saved.rate_hz:,} Hz, and so on higher frequencies than "
                f"stimuli at {examples.sounds.rate_hz:,} Hz hold."
            )
        return _Applied(model, self.front_ends(alternatives), columns, notes)

    def outside_inputs(self) -> Sequence[str]:
        return [self._content.machine.key(), file_digest(self.file)]

    def describe(self) -> str:
        saved = self._content
        return (
            f"{saved.machine.describe()}, trained beforehand on {len(saved.talkers)} other "
            f"talkers at {saved.rate_hz:,} Hz"
        )


@dataclass(frozen=True)
class _Applied:
    """A saved model in a new study, whose alternatives are these `columns` of its scores."""

    model: Model
    front_ends: Sequence[AtRate]
    columns: list[int]
    notes: Sequence[str]

    def score(self, sounds: Sounds) -> Scores:
        features = {end.front_end: sounds.features[end] for end in self.front_ends}
        return self.model.score(Sounds(features, self.front_ends[0].rate_hz))[:, self.columns]

    def arrays(self) -> None:
        return None
