"""Arrays and frames that are given to `Study`, written as the files that a study file would name.

So data in memory passes through the same readers and checks as a user's files, and can reach
machines that run in other processes.
"""

import atexit
import shutil
import tempfile
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import soundfile

from logatome.audio.files import SUFFIXES
from logatome.corpus.settings import CorpusSettings
from logatome.errors import LogatomeError, did_you_mean
from logatome.tables.write import write_csv
from logatome.trials import as_polars, as_text


def temporary_folder() -> Path:
    """A new private folder, which is removed when Python ends."""
    folder = tempfile.mkdtemp(prefix="logatome-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def with_data_as_files(sections: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The sections of a study, with the path of a file in `folder` for each array and frame."""
    written = dict(sections)
    if isinstance(corpus := sections.get("corpus"), Mapping):
        if not isinstance(corpus.get("audio"), str | Path | None):
            corpus = _write_recordings(corpus, folder / "audio")
        elif _is_frame(corpus.get("manifest")):
            corpus = {"audio": ".", **corpus}
        written["corpus"] = corpus
    if (responses := sections.get("responses")) is not None:
        listed = responses if isinstance(responses, list | tuple) else [responses]
        written["responses"] = [
            {"file": each} if _is_frame(each) or isinstance(each, str | Path) else each
            for each in listed
        ]
    for name in written.keys() & {"corpus", "responses", "analysis"}:
        written[name] = _write_frames(written[name], folder, name)
    return written


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def _write_frames(value: Any, folder: Path, name: str) -> Any:
    """`value`, with each frame in it replaced by a CSV file that is named after its keys."""
    if isinstance(value, Mapping):
        return {key: _write_frames(each, folder, f"{name}.{key}") for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_write_frames(each, folder, f"{name}.{n}") for n, each in enumerate(value, 1)]
    if not _is_frame(value):
        return value
    write_csv(pl.DataFrame(list(map(as_text, as_polars(value)))), path := folder / f"{name}.csv")
    return path


def _write_recordings(corpus: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Write each array as a WAV file, and give the `[corpus]` section that lists them."""
    arrays, rate_hz = list(corpus["audio"]), corpus.get("rate_hz")
    settings = {key: value for key, value in corpus.items() if key in CorpusSettings.model_fields}
    columns = {key: value for key, value in corpus.items() if key not in settings}
    if not arrays or "word" not in columns or not isinstance(rate_hz, int | np.integer):
        raise LogatomeError(
            "corpus: recordings in memory need `audio` (a list of arrays), `rate_hz` (a whole "
            "number), and the lists `word` and, unless there is only one, `talker`."
        )
    for key in ("words", "talkers"):
        if isinstance(corpus.get(key), list | tuple | np.ndarray):
            raise LogatomeError(
                f"corpus: `{key}` is a table. The list with a value for each array is `{key[:-1]}`."
            )
    for key, values in columns.items():
        if isinstance(values, str) or not isinstance(values, Sized) or len(values) != len(arrays):
            raise LogatomeError(
                f"corpus: `{key}` must be a list with a value for each of the {len(arrays):,} "
                f"arrays.{did_you_mean(key, CorpusSettings.model_fields)}"
            )
    names = map(str, columns.get("file", range(len(arrays))))
    columns["file"] = [name if name.lower().endswith(SUFFIXES) else f"{name}.wav" for name in names]
    settings["rate_hz"] = int(rate_hz)
    for name, array in zip(columns["file"], arrays, strict=True):
        _write_recording(np.asarray(array), int(rate_hz), folder, name)
    texts = {key: _cells(values) for key, values in columns.items()}
    return settings | {"audio": folder, "manifest": pl.DataFrame(texts)}


def _cells(values: Any) -> list[str]:
    """A list, array or series as text, as in a frame: a missing value is empty, and 1.0 is "1"."""

    def cell(value: object) -> str:
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        return "" if value is None else str(value)

    is_pandas = hasattr(values, "isna")
    return list(map(cell, values.to_numpy(object, na_value=None) if is_pandas else values))


def _write_recording(samples: Any, rate_hz: int, folder: Path, name: str) -> None:
    if samples.ndim != 1 or not (samples.dtype == np.int16 or samples.dtype.kind == "f"):
        raise LogatomeError(
            f'corpus: the audio of "{name}" is {samples.dtype} of shape {samples.shape}, but each '
            "recording must be one channel of floats with full scale at 1, or of int16."
        )
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()) or path.exists():
        raise LogatomeError(
            f'corpus: "{name}" cannot name a recording. Each `file` must be a name of its own, '
            'such as "ann_up.wav", and not a full path.'
        )
    if rate_hz < 1:
        raise LogatomeError(f"corpus: `rate_hz` is {rate_hz}, which is no sample rate.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if samples.dtype == np.int16:
        soundfile.write(path, samples, rate_hz, "PCM_16", format="WAV")
    else:
        soundfile.write(path, samples.astype(np.float32), rate_hz, "FLOAT", format="WAV")
