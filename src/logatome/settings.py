"""What the sections of a study file have in common."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo


class Settings(BaseModel):
    """A section of the study file: immutable, with unknown keys refused.

    The docstring under each field becomes its entry in the manual.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


def beside_study(path: Path, info: ValidationInfo) -> Path:
    """The absolute form of a path that a study file gives."""
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / Path(str(path).replace("\\", "/")).expanduser()).resolve()


StudyPath = Annotated[Path, AfterValidator(beside_study)]
"""A path relative to the study file, whose folder is `folder` in the validation context."""


def listed(value: Any) -> Any:
    """Let a user write one value where a list is expected."""
    return value if isinstance(value, list | tuple) else [value]


Values = Annotated[tuple[str, ...], BeforeValidator(listed)]
"""One text, or a list of them."""
