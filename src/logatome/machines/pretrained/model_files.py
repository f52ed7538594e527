"""Finding, fetching and identifying the files of a pretrained model, without importing PyTorch.

A `model` is either the absolute path of a local folder or a name on the Hugging Face hub.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from logatome.errors import LogatomeError, missing_extra, some_of
from logatome.storage.digests import digest, file_digest

_DESCRIPTIONS = ("*.json", "*.txt", "*.model")
_PROCESSORS = ("*processor_config.json", "tokenizer*.json")
_WEIGHTS = (
    ("model.safetensors", "model-*.safetensors"),
    ("pytorch_model.bin", "pytorch_model-*.bin"),  # read as tensors only, never as objects
)


def extra_is_installed() -> bool:
    """Whether the libraries of the `pretrained` extra are there."""
    return bool(find_spec("torch") and find_spec("transformers"))


def is_local(model: str) -> bool:
    """Whether `model` is a folder of the user's, and not a name on the hub."""
    return Path(model).is_absolute()


def model_folder(model: str) -> Path:
    """A local folder as it is, or the copy of a model of the hub, downloaded if need be.

    A copy that is there already is used as it is, so that results do not change unasked.
    """
    if not extra_is_installed():
        raise missing_extra("pretrained", f'The model "{model}"')
    if is_local(model):
        if not (Path(model, "config.json").is_file() and _has_weights(Path(model))):
            raise LogatomeError(
                f"{model}: not the folder of a model, which holds config.json and its weights "
                "as transformers' `save_pretrained` writes them."
            )
        return Path(model)
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    with _explaining_hub_errors(model):
        config = try_to_load_from_cache(model, "config.json")
        copy = Path(config).parent if isinstance(config, str) else None
        if copy and _has_weights(copy) and all(any(copy.glob(name)) for name in _PROCESSORS):
            return copy
        with disable_progress_bars():
            folder = _fetch(model, copy.name if copy else None, _DESCRIPTIONS)
        for patterns in _WEIGHTS:
            if _has_weights(_fetch(model, folder.name, patterns)):
                return folder
    raise LogatomeError(f'"{model}" on the Hugging Face hub has no weights for PyTorch.')


def _fetch(model: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """Download the files that match, and return their folder, whose name is the revision."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, revision=revision, allow_patterns=list(patterns)))


@contextmanager
def _explaining_hub_errors(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client passes on those of its HTTP library too
        raise LogatomeError(
            f'"{model}" is no folder beside the study, and could not be fetched from the Hugging '
            f"Face hub. Check the name and the connection. ({first_line(error)})"
        ) from None


def model_digest(model: str) -> str:
    """What identifies the weights: the hub's commit, or the content of a local folder."""
    folder = model_folder(model)
    if not is_local(model):
        return folder.name
    patterns = (*_DESCRIPTIONS, *_WEIGHTS[0], *_WEIGHTS[1])
    return digest(*map(file_digest, sorted(f for p in patterns for f in folder.glob(p))))


def _json_file(model: str, name: str) -> Mapping[str, Any]:
    """The content of one of the model's JSON files; empty if it has no such file."""
    path = model_folder(model) / name
    if not path.is_file():
        return {}
    status = path.stat()
    return _read_json(path, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=32)
def _read_json(path: Path, stamp: tuple[int, int]) -> Mapping[str, Any]:
    """Read a file again only when its `stamp` has changed."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise LogatomeError(f"{path}: damaged ({first_line(error)}).") from None


def is_whisper(model: str) -> bool:
    """Whether the model is of the Whisper family. Any other is taken for a CTC model."""
    return _json_file(model, "config.json").get("model_type") == "whisper"


def writes_phones(model: str) -> bool:
    """Whether the model's tokenizer is transformers' own for phones."""
    return "Phoneme" in str(_json_file(model, "tokenizer_config.json").get("tokenizer_class"))


def adapter_for(model: str, language: str) -> Path | None:
    """The file of weights that turn a CTC model with a head for each language, such as MMS, to
    `language`. None if the model as it is will do, as a Whisper model always does.

    English is the default, and so also stands for the only language of a model.
    """
    if is_whisper(model):
        return None
    own = _json_file(model, "tokenizer_config.json").get("target_lang")
    known = list(_json_file(model, "vocab.json")) if own else []
    code = "eng" if language.lower() in ("en", "english") else language
    if code == own or (code == "eng" and code not in known):
        return None
    if not known:
        raise LogatomeError(
            f'`language` is "{language}", but {model} has no choice of languages. Remove the key.'
        )
    if code not in known:
        near = [name for name in known if name.startswith(language[:2].lower())] or known
        raise LogatomeError(
            f'`language` is "{language}", which {model} does not know. It takes the codes of '
            f"ISO 639-3, such as {some_of(near)}."
        )
    names = [f"adapter.{code}.{suffix}" for suffix in ("safetensors", "bin")]
    folder = model_folder(model)
    for name in names:
        if not (folder / name).is_file() and not is_local(model):
            with _explaining_hub_errors(model):
                _fetch(model, folder.name, [name])
        if (folder / name).is_file():
            return folder / name
    raise LogatomeError(f'`language` is "{language}", but {model} lacks the file {names[0]}.')


def first_line(error: Exception) -> str:
    """The first line of an exception's message, or its type if it has no message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _has_weights(folder: Path) -> bool:
    """Whether the weights are there, all of them where they come in numbered files."""
    for single, numbered in _WEIGHTS:
        shards = list(folder.glob(numbered))
        if (folder / single).is_file() or (
            shards and shards[0].stem.endswith(f"-of-{len(shards):05}")
        ):
            return True
    return False
