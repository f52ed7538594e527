"""The device on which a network runs, and how that device rounds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from logatome.errors import LogatomeError, some_of
from logatome.machines.pretrained.eight_bits import largest_weight
from logatome.machines.pretrained.layers import has_bfloat16

_on_gpu = threading.Lock()


def _present() -> list[str]:
    """The names of this computer's devices, the quickest first."""
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    return [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def _full_name(name: str, present: list[str]) -> str:
    return {"auto": present[0], "cuda": "cuda:0"}.get(name, name)


def find_device(name: str) -> torch.device:
    """The device that the setting `device` names."""
    present = _present()
    chosen = _full_name(name, present)
    if chosen not in present:
        raise LogatomeError(f'`device` is "{name}", but PyTorch finds only {some_of(present)}.')
    return torch.device(chosen)


def rounding(name: str) -> tuple[int | None, bool]:
    """How the named device of this computer rounds, unless `exact` is set: the largest integer
    weight if it uses integers, and whether it convolves in 16 bits."""
    if _full_name(name, _present()) != "cpu":
        return None, False
    return largest_weight(), has_bfloat16()


@contextmanager
def using(device: torch.device) -> Iterator[None]:
    """On a GPU, keep other threads off it, and compute in full single precision.

    Apple's GPU ends the process if two threads use it at once, and on any other each would hold a
    batch in its memory. cuDNN, which would round the inputs of convolutions to 10 bits (TF32), is
    turned off. Its own switch for that raises an error once a program has set `fp32_precision`.
    """
    if device.type == "cpu":
        yield
        return
    with _on_gpu:
        before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
        try:
            yield
        finally:
            torch.backends.cudnn.enabled = before
