"""Quicker ways for a CPU to compute the layers of a loaded network."""

from functools import partial
from typing import Any

import torch
from torch.nn.functional import linear, pad
from torch.nn.utils import parametrize

from logatome.machines.pretrained.eight_bits import EightBitLinear, largest_weight

_NARROWEST_TO_ROUND = {127: 256, 63: 512}
"""For each `largest_weight`, the fewest inputs and outputs of a layer that is rounded. A narrower
one takes little time and loses most by rounding, the more so the coarser its weights are."""


def speed_up(model: torch.nn.Module, *, exact: bool) -> None:
    """Replace the computation of the model's layers. Unless `exact`, it may round."""
    has_onednn = torch.backends.mkldnn.is_available()
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):  # else recomputed for each batch
            parametrize.remove_parametrizations(module, "weight")
        if type(module) is torch.nn.Linear:
            largest = None if exact else largest_weight()
            if largest and min(module.weight.shape) >= _NARROWEST_TO_ROUND[largest]:
                module.forward = EightBitLinear(module.weight, module.bias)
            elif has_onednn:
                module.forward = partial(_linear_by_onednn, module)
        elif hasattr(module, "conv_layers"):
            module.forward = _Convolutions(module.conv_layers, exact=exact)


def has_bfloat16() -> bool:
    """Whether the processor has instructions for 16-bit floats, and PyTorch may use them."""
    is_allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_allowed and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def _linear_by_onednn(layer: torch.nn.Linear, x: torch.Tensor) -> torch.Tensor:
    """Apply a linear layer with oneDNN, which on AMD's processors is twice as fast as MKL."""
    return linear(x.to_mkldnn(), layer.weight, layer.bias).to_dense()


class _Convolutions:
    """The convolutions that turn samples into frames in the wav2vec 2.0 family.

    The first may normalise over the whole sound. The others see only a few frames each, so they
    compute the silence at each end once. They round to 16 bits where the processor gains by it,
    and never to 8, which changes one decision in fifteen.
    """

    def __init__(self, layers: Any, *, exact: bool) -> None:
        self._type = torch.bfloat16 if has_bfloat16() and not exact else torch.float32
        self._first, self._others = layers[0], torch.nn.Sequential(*layers[1:]).to(self._type)
        self._size, self._stride = 1, 1  # of the others together
        for layer in layers[1:]:
            self._size += (layer.conv.kernel_size[0] - 1) * self._stride
            self._stride *= layer.conv.stride[0]

    def __call__(self, sounds: torch.Tensor) -> torch.Tensor:
        return torch.cat([self._frames(sound) for sound in sounds])

    def _frames(self, sound: torch.Tensor) -> torch.Tensor:
        """Shape (1, channels, frames). Frames before `first` and after `last` see only silence,
        and so are copies of those two."""
        x = self._first(sound[None, None])
        changes = sound.diff().nonzero()[:, 0].tolist() or [0]
        (size,), (stride,) = self._first.conv.kernel_size, self._first.conv.stride
        size, stride = size + (self._size - 1) * stride, stride * self._stride  # in samples
        final = (len(sound) - size) // stride
        first = min(max((changes[0] + 1 - size) // stride, 0), final)
        last = min(changes[-1] // stride + 1, final)
        between = x[:, :, first * self._stride : last * self._stride + self._size]
        y = self._others(between.to(self._type)).float()
        return pad(y, (first, final - last), mode="replicate")
