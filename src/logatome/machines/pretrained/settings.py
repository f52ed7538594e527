"""The settings that the machines `pretrained` and `encoder` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from logatome.machines.pretrained.model_files import is_local, model_digest
from logatome.machines.protocol import Machine
from logatome.settings import StudyPath
from logatome.storage.digests import digest


class NetworkChoice(NamedTuple):
    """Which network to load, where, and whether it may round its arithmetic."""

    model: str
    device: str
    exact: bool


class NetworkMachine(Machine):
    """A machine that needs the `pretrained` extra."""

    model: str = Field(min_length=1)
    """A folder, or a name on the Hugging Face hub such as "openai/whisper-base"."""
    padding_s: float = Field(0.25, ge=0, le=5)
    """The silence that is added at each end of a stimulus."""
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d{1,2})?)$")
    """Where it runs: "cpu", "cuda" or "cuda:1" for NVIDIA's GPUs, or "mps" for Apple's. With "auto"
    on a GPU if there is one."""
    exact: bool = False
    """Compute in 32 bits throughout, and with every frame of Whisper's silence. That takes two to
    four times as long, and changes a few close decisions."""

    @field_validator("model")
    @classmethod
    def _folder_or_name(cls, model: str, info: ValidationInfo) -> str:
        path = TypeAdapter(StudyPath).validate_python(model, context=info.context)
        return str(path) if path.is_dir() or model.startswith((".", "~")) else model

    @property
    def model_name(self) -> str:
        """The model's name on the hub, or its folder's name without the path, for the report."""
        return Path(self.model).name if is_local(self.model) else self.model

    @property
    def network(self) -> NetworkChoice:
        """The settings that decide how the network is loaded."""
        return NetworkChoice(self.model, self.device, self.exact)

    @property
    def model_and_revision(self) -> str:
        """The model's name, what identifies its weights and how it is run, as a paper gives it."""
        what = "digest" if is_local(self.model) else "revision"
        rounded = "" if self.network.exact else ", rounded to 8 bits on x86 processors"
        return f"{self.model_name} ({what} {model_digest(self.model)[:12]}{rounded})"

    @property
    def portable(self) -> bool:
        return False  # PyTorch releases Python's lock, and one copy of the weights is enough

    def outside_inputs(self) -> Sequence[str]:
        return [model_digest(self.model)]

    def key(self) -> str:
        """Also holds how this computer rounds, so that a study that is moved to another does not
        compare answers from two kinds of arithmetic."""
        settings_and_weights = super().key()  # first, since it says if PyTorch is not installed
        if self.network.exact:
            return settings_and_weights
        from logatome.machines.pretrained.devices import rounding

        return digest(settings_and_weights, rounding(self.device))
