"""A network's matrix products in 8-bit integers, which x86 processors do several times as fast.

Each row of weights and each frame of the input has a scale of its own, so the result for a stimulus
does not depend on its batch. PyTorch's own dynamic quantisation has one scale for the whole batch.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from logatome.audio._simd import compiled


@cache
def largest_weight() -> int | None:
    """The largest integer weight that this computer multiplies exactly, or None if it cannot.

    Without the VNNI instructions, oneDNN adds two products in 16 bits, which leaves 7 for weights.
    """
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return None
    inputs = np.full((64, 256), 255, np.uint8)
    for largest in (127, 63):
        weights = torch.full((64, 256), largest, dtype=torch.int8)
        try:
            sums = _Product(weights, torch.ones(64))(inputs)
        except (AttributeError, RuntimeError):  # a PyTorch that was built without oneDNN
            return None
        if (sums == 255 * largest * 256).all():
            return largest
    return None


class _Product:
    """Integer inputs times integer weights, scaled for each output."""

    def __init__(self, weights: torch.Tensor, scales: torch.Tensor) -> None:
        self._packed = torch.ops.onednn.qlinear_prepack(weights, None)
        self._scales, self._zeros = scales, torch.zeros(len(scales), dtype=torch.long)

    def __call__(self, inputs: NDArray[np.uint8]) -> torch.Tensor:
        operands = torch.from_numpy(inputs), 1.0, 0, self._packed, self._scales, self._zeros
        # No bias, an output in floats with no scale or offset, and no activation.
        return torch.ops.onednn.qlinear_pointwise(
            *operands, None, 1.0, 0, torch.float32, "none", [], ""
        )


class EightBitLinear:
    """The function of a linear layer, with its weights and each row of its input rounded."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        scales = weight.abs().amax(1).clamp_min(1e-20) / largest_weight()
        integers = (weight / scales[:, None]).round_()
        self._product = _Product(integers.to(torch.int8), scales)
        self._sums = (integers.sum(1) * scales).numpy()
        self._bias = np.zeros_like(self._sums) if bias is None else bias.numpy()

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        rows = x.reshape(-1, x.shape[-1]).contiguous().numpy()
        integers = np.empty(rows.shape, np.uint8)
        lowest, steps = _round_rows(rows, integers)
        y = self._product(integers)
        _scale_rows(y.numpy(), lowest, steps, self._sums, self._bias)
        return y.unflatten(0, x.shape[:-1])


@compiled(fastmath=True)
def _round_rows(rows: Any, integers: Any) -> tuple[Any, Any]:
    """Write each row as `lowest + step * integer`, and return those two for each."""
    lowest, steps = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    # Compared as integers, which LLVM vectorises: the largest signed one is the largest number,
    # and the largest unsigned one the most negative. Both start at zero.
    signed, unsigned = rows.view(np.int32), rows.view(np.uint32)
    for r in range(len(rows)):
        top, bottom = np.int32(0), np.uint32(1 << 31)
        for i in range(rows.shape[1]):
            top, bottom = max(top, signed[r, i]), max(bottom, unsigned[r, i])
        low, high = np.uint32(bottom).view(np.float32), np.int32(top).view(np.float32)
        steps[r] = max(high - low, np.float32(1e-20)) / np.float32(254)
        lowest[r] = np.floor(low / steps[r]) * steps[r]  # so that zero is exact
        per_step = np.float32(1) / steps[r]
        offset = np.float32(0.5) - lowest[r] * per_step
        for i in range(rows.shape[1]):
            integers[r, i] = min(np.int32(rows[r, i] * per_step + offset), np.int32(255))
    return lowest, steps


@compiled(fastmath=True)
def _scale_rows(products: Any, lowest: Any, steps: Any, sums: Any, bias: Any) -> None:
    """Turn the products of `_round_rows`' integers into the layer's output, in place. `sums` are
    those of each output's weights."""
    for r in range(len(products)):
        low, step = lowest[r], steps[r]
        for i in range(products.shape[1]):
            products[r, i] = products[r, i] * step + low * sums[i] + bias[i]
