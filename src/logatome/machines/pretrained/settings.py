"""What the machines that use a published network have in common."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from logatome.machines.pretrained.source import model_digest
from logatome.machines.protocol import Machine
from logatome.settings import StudyPath


class NetworkMachine(Machine):
    """A machine that needs the `pretrained` extra."""

    model: str = Field(min_length=1)
    """A folder, or a name on the Hugging Face hub such as "openai/whisper-base"."""
    padding_s: float = Field(0.25, ge=0, le=5)
    """The silence that is added at each end of a stimulus."""

    @field_validator("model")
    @classmethod
    def _folder_or_name(cls, model: str, info: ValidationInfo) -> str:
        path = TypeAdapter(StudyPath).validate_python(model, context=info.context)
        return str(path) if path.is_dir() or model.startswith((".", "~")) else model

    @property
    def model_name(self) -> str:
        """For the report, which shows no paths."""
        return Path(self.model).name if Path(self.model).is_absolute() else self.model

    def outside_inputs(self) -> Sequence[str]:
        return [model_digest(self.model)]
