"""Loading a network, and passing stimuli through it in batches."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from logatome.audio.files import Pcm, pcm_to_samples, resample
from logatome.cores import parallel_map
from logatome.errors import LogatomeError
from logatome.machines.pretrained.ctc import Ctc
from logatome.machines.pretrained.devices import find_device, using
from logatome.machines.pretrained.layers import speed_up
from logatome.machines.pretrained.model_files import (
    adapter_for,
    first_line,
    is_whisper,
    model_folder,
    writes_phones,
)
from logatome.machines.pretrained.settings import NetworkChoice
from logatome.machines.pretrained.whisper import Whisper

Network = Ctc | Whisper

LONGEST_S = 30
"""The longest stimulus, padding included, that a pretrained model is given, in seconds."""

_PEAK = 0.9
_BATCH_S = {"cpu": 12, "cuda": 60, "mps": 60}
"""The seconds of sound in one batch. On a GPU, wav2vec 2.0 needs about 16 MB for each."""
_loading = threading.Lock()
_counting = threading.Lock()
_threads_before: list[int] = []
"""PyTorch's number of threads before we changed it, once for each `_one_thread` under way."""


@contextmanager
def _one_thread() -> Iterator[None]:
    """Give PyTorch one thread, and afterwards as many as it had, however calls overlap."""
    with _counting:
        _threads_before.append(_threads_before[0] if _threads_before else torch.get_num_threads())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _counting:
            torch.set_num_threads(_threads_before.pop())


def load_network(choice: NetworkChoice, *, with_text: bool, language: str = "en") -> Network:
    """The network, read again only when its files change. Code that comes with it is never run.

    Without `with_text`, a CTC model needs no tokenizer and no output layer.
    """
    folder, device = model_folder(choice.model), find_device(choice.device)
    adapter = adapter_for(choice.model, language)
    head = adapter.stem.removeprefix("adapter.") if adapter else None
    stamps = tuple(sorted(file.stat().st_mtime_ns for file in folder.iterdir()))
    with_text = with_text or is_whisper(choice.model)  # so that both kinds of machine share it
    with _loading, _quietly(), _one_thread():
        try:
            return _load(folder, stamps, device, with_text, head, choice.exact)
        except Exception as error:  # each file format has exceptions of its own
            raise LogatomeError(
                f'"{choice.model}" cannot be loaded as a Whisper or CTC model that transformers '
                f"itself knows; code that comes with a model is never run. ({first_line(error)})"
            ) from None


@lru_cache(maxsize=4)
def _load(
    folder: Path,
    stamps: Sequence[int],
    device: torch.device,
    with_text: bool,
    head: str | None,
    exact: bool,
) -> Network:
    """`stamps` are only part of the cache's key. `head` is the language of a model such as MMS."""
    safely = {"trust_remote_code": False, "local_files_only": True}
    whisper = is_whisper(str(folder))
    name = "AutoModelForCTC" if with_text else "AutoModel"
    name = "AutoModelForSpeechSeq2Seq" if whisper else name
    model, report = getattr(transformers, name).from_pretrained(
        folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **safely
    )
    if missing := sorted(k for k in report["missing_keys"] if "masked_spec_embed" not in k):
        raise ValueError(f"its weights lack {missing[0]}, which would be left random")
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **safely)
    tokenizer: Any = None
    if with_text:  # a tokenizer of phones would otherwise load a program that spells them from text
        as_given = {"do_phonemize": False} if writes_phones(str(folder)) else {}
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely, **as_given)
    if head:
        model.load_adapter(head, local_files_only=True)
        tokenizer.set_target_lang(head)
    with using(device):
        model = model.eval().requires_grad_(False).to(device)
    if device.type == "cpu":
        speed_up(model, exact=exact)
    if whisper:
        return Whisper(model, extractor, tokenizer, exact=exact)
    return Ctc(model, extractor, tokenizer)


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep transformers' reports and progress bars out of ours."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def in_batches(
    network: Network,
    stimuli: Sequence[Pcm],
    rate_hz: int,
    work: Callable[[NDArray[np.float32], Sequence[int]], torch.Tensor],
    *,
    padding_s: float,
    step_s: float,
    shortest_s: float,
) -> list[NDArray[Any]]:
    """Pass the stimuli in batches to `work(sounds, positions)`, and return its row for each.

    Each stimulus is scaled to the same peak. It gets `padding_s` of silence before it, and at least
    as much after it, up to a multiple of `step_s`. Only sounds of equal length share a batch, and
    each batch runs on one thread, so that no result depends on the other stimuli.
    """
    before, step = round(padding_s * network.rate_hz), round(step_s * network.rate_hz)
    sounds = [resample(pcm_to_samples(pcm), rate_hz, network.rate_hz) for pcm in stimuli]
    by_length: dict[int, list[int]] = {}
    for position, sound in enumerate(sounds):
        needed = max(len(sound) + 2 * before, round(shortest_s * network.rate_hz))
        if needed > LONGEST_S * network.rate_hz:
            raise LogatomeError(
                f"a stimulus lasts {needed / network.rate_hz:.1f} s with its padding, "
                f"and pretrained models take at most {LONGEST_S} s."
            )
        by_length.setdefault(-(-needed // step) * step, []).append(position)

    def run(batch: tuple[int, list[int]]) -> dict[int, NDArray[Any]]:
        length, positions = batch
        padded = np.zeros((len(positions), length), np.float32)
        for row, sound in zip(padded, (sounds[i] for i in positions), strict=True):
            row[before : before + len(sound)] = sound * (
                _PEAK / (np.abs(sound).max(initial=0) or 1)
            )
        torch.set_num_threads(1)  # PyTorch keeps the number for each thread
        with using(network.model.device), torch.inference_mode():
            return dict(zip(positions, work(padded, positions).cpu().numpy(), strict=True))

    batches = []
    for length, positions in by_length.items():
        size = max(_BATCH_S[network.model.device.type] * network.rate_hz // length, 1)
        batches += [(length, positions[i : i + size]) for i in range(0, len(positions), size)]
    with _one_thread():
        rows = {
            position: row for done in parallel_map(run, batches) for position, row in done.items()
        }
    return [rows[position] for position in range(len(stimuli))]
