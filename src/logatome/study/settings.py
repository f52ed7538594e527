"""The study file: its sections, and what is said about a wrong one."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from logatome import progress
from logatome.analysis.curves.criterion import read_criterion
from logatome.corpus.preparation import Preparation
from logatome.corpus.settings import CorpusSettings
from logatome.design.folds import Split
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.importers.settings import Responses
from logatome.machines.kinds import MachineSettings
from logatome.people.recording.settings import RecordingSettings
from logatome.people.settings import Listening
from logatome.settings import Settings, StudyPath, listed
from logatome.stimuli.conditions import ConditionSettings
from logatome.storage.atomic import safe_name
from logatome.study.exclusion import Exclusion
from logatome.tables.text import decode
from logatome.trials import CLEAN, HUMANS

STUDY_FILE = "study.toml"
EXPORT_KEY = "export_format"
"""The one key in the study file of an export."""


def _criterion(given: float | str) -> float:
    try:
        return read_criterion(given)
    except LogatomeError as error:
        raise ValueError(str(error)) from None


class AnalysisSettings(Settings):
    """Choices of the analysis and the report."""

    features: StudyPath | None = None
    """A table of `phone` and phonetic features, in place of the built-in ones."""
    phones: tuple[str, ...] | None = Field(default=None, min_length=2)
    """Restrict the analysis to these targets, as Meyer does to 11 of 14 consonants."""
    references: tuple[Literal["meyer-human"], ...] = ()
    """Published matrices to show beside the results, labelled as such."""
    criterion: Annotated[float, BeforeValidator(_criterion)] | None = None
    """The accuracy at which thresholds are read, as 50 or 0.5 for 50 % correct. By default halfway
    from chance to 100 %."""
    exclude: Annotated[tuple[Exclusion, ...], BeforeValidator(listed)] = ()
    """The listeners to leave out of every figure: their names, or rules."""
    keep_heard_twice: bool = False
    """Count the trials that were played again after an interruption, such as a reload. By default
    they are in `trials.csv`, and in no figure."""
    words_sampled: bool = False
    """Treat the words as a sample, so that intervals also hold for other words of their kind. By
    default the words are the test."""
    tally_listener_sd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """How much the unnamed listeners behind tallies are assumed to differ, as a standard deviation
    in log odds of a right answer. By default 0.4, which suits a group with normal hearing."""
    baseline: str | None = None
    """The condition with which the others are compared. By default the first."""
    sounds: bool = True
    """Whether the report holds stimuli to play, and so the talkers' voices."""
    full_report: bool = False
    """Give the report every analysis, at each level and by each attribute, and not only those that
    most readers need."""


class StudyFile(Settings):
    """A whole study."""

    title: str = "Untitled study"
    """The heading of the report."""
    seed: int = 1
    """Decides every noise, order and fold. The same seed gives the same study."""
    corpus: CorpusSettings
    recording: RecordingSettings | None = None
    prepare: Preparation | None = None
    split: Split = Split()
    conditions: ConditionSettings = {}
    machines: MachineSettings = {}
    responses: tuple[Responses, ...] = ()
    listening: Listening | None = None
    analysis: AnalysisSettings = AnalysisSettings()

    @model_validator(mode="after")
    def _machine_names(self) -> Self:
        if HUMANS in self.machines:
            raise ValueError(f'"{HUMANS}" stands for all people, so no machine can have that name')
        if not all(name.strip() for name in self.machines):
            raise ValueError("a machine needs a name, as in [machines.hmm]")
        if len({safe_name(name).casefold() for name in self.machines}) < len(self.machines):
            raise ValueError("the names of two machines differ only in case")
        return self

    @model_validator(mode="after")
    def _baseline(self) -> Self:
        baseline, names = self.analysis.baseline, list(self.conditions or [CLEAN])
        if baseline is not None and baseline not in names:
            hint = did_you_mean(baseline, names) or f" They are: {some_of(names)}."
            raise ValueError(
                f'the baseline "{baseline}" is none of the conditions.{hint}'.rstrip(".")
            )
        return self


def find_study_file(study: str | Path) -> Path:
    """The file itself, or `study.toml` in a folder."""
    path = Path(study) / STUDY_FILE if Path(study).is_dir() else Path(study)
    if not path.is_file():
        raise LogatomeError(f"{path}: there is no such study file. `logatome init` starts one.")
    return path


def read_study_file(path: Path) -> StudyFile:
    """Read and check a study file. One error names all that is wrong in it."""
    text, guess = decode(path)
    if guess:
        progress.tell(f"{guess} If that is wrong, save it in UTF-8.")
    try:
        document = tomllib.loads(text)
        json.loads(json.dumps(document, default=str), parse_int=lambda n: float(int(n)))
    except tomllib.TOMLDecodeError as error:
        raise LogatomeError(f"{path}: {error}.{_syntax_hint(text, str(error))}") from None
    except (ValueError, OverflowError):  # Python's limit on digits, or beyond any float
        number = re.search(r"[\da-fA-F_]{250}", text)
        line = text.count("\n", 0, number.start() if number else 0) + 1
        raise LogatomeError(f"{path}, line {line}: this number is too large.") from None
    except RecursionError:
        raise LogatomeError(f"{path}: its brackets are nested too deeply.") from None
    if EXPORT_KEY in document:
        raise LogatomeError(
            f"{path} belongs to an export, which holds a study's answers and not its settings. "
            "`logatome run` makes its report, and `logatome analyze` takes its trials.csv."
        )
    return check_sections(document, path=path, text=text)


def check_sections(
    sections: dict[str, Any], *, path: Path | None = None, text: str = ""
) -> StudyFile:
    """Check a study's sections. If they are from a file, errors name its `path` and the line."""
    try:
        folder = path.parent if path else Path()
        return StudyFile.model_validate(sections, context={"folder": folder})
    except ValidationError as error:
        problems = (_explain(problem, sections, text, path) for problem in error.errors())
        raise LogatomeError("\n".join(dict.fromkeys(problems))) from None


def _syntax_hint(text: str, message: str) -> str:
    number = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if re.search("[“”„‘’]", line):
        return ' Write straight quotes ("), not typographic ones.'
    if any(c.isspace() and not c.isascii() for c in line):
        return " This line has a no-break space, as after pasting. Type it again."
    if "\\" in line:
        return " In a path, write / in place of \\."
    if re.search(r"=\s*-?\d+,\d+\s*$", line):
        return " Write a decimal point, not a comma."
    if "Invalid value" in message:
        return ' Text goes between "quotes", and true and false are in lower case.'
    return ""


def _explain(problem: ErrorDetails, document: dict[str, Any], text: str, path: Path | None) -> str:
    keys = list(_keys_in(document, problem["loc"]))
    context, kind = problem.get("ctx", {}), problem["type"]
    if kind == "extra_forbidden":
        key = str(problem["loc"][-1])
        cause = f"there is no such key.{did_you_mean(key, set(_all_keys(Settings)) - {key})}"
        if path and key in ("title", "seed"):
            cause = "this key belongs above the first [section]."
    elif kind == "missing":
        cause = f"`{problem['loc'][-1]}` is missing."
    elif kind == "union_tag_not_found":
        cause = f"{context['discriminator']} is missing.".replace("'", "`")
    elif kind == "union_tag_invalid":
        tag, tags = str(context["tag"]), re.findall("'(.*?)'", context["expected_tags"])
        cause = f'"{tag}" is not one of: {", ".join(tags)}.{did_you_mean(tag, tags)}'
    elif kind == "value_error":
        cause = f"{context['error']}".rstrip(".") + "."
        cause = cause.replace("?.", "?")
    elif kind in ("tuple_type", "list_type"):
        cause = "this must be a list in [brackets]"
        cause += ", or a section in [[double brackets]]." if path else "."
    elif kind in ("model_type", "dict_type", "model_attributes_type"):
        cause = "this must be a section of keys and values."
    else:
        cause = f"{problem['msg'].replace('Input', repr(problem['input'])[:60], 1)}."
    place = ".".join(f"{key + 1}" if isinstance(key, int) else key for key in keys)
    line = _line_of(keys, text)
    source = f"{path}, line {line}" if line else path
    return ": ".join(str(part) for part in (source, place, cause) if part)


def _keys_in(value: Any, location: Sequence[str | int]) -> Iterator[str | int]:
    """The parts of an error's location that the user wrote, without the tags of unions."""
    for key in location:
        inside = range(len(value)) if isinstance(value, list) else value
        if isinstance(value, list | dict) and key in inside:
            value = value[key]  # type: ignore[index]
            yield key


def _line_of(keys: Sequence[str | int], text: str) -> int | None:
    """The line on which the last of `keys` stands, looking for each after the one before."""
    code = re.sub(r"(?m)^\s*?#.*$", lambda comment: "\n" * comment[0].count("\n"), text)
    position, last = None, ""
    for key in keys:
        if isinstance(key, int):
            headers = list(re.finditer(rf"\[\[\s*{re.escape(last)}\s*]]", code))
            position = headers[key].start() if key < len(headers) else position
            continue
        written = re.compile(rf"(?<![\w-]){re.escape(last := key)}[\"']?\s*[=.\]]")
        if found := written.search(code, position or 0):
            position = found.start()
    return None if position is None else code.count("\n", 0, position) + 1


def _all_keys(section: type[Settings]) -> Iterator[str]:
    yield from section.model_fields
    for special in section.__subclasses__():
        yield from _all_keys(special)
