"""A Numba type that holds sixteen float32 numbers (lanes), and the operations on it.

In a kernel, `+`, `-`, `*`, `/` and the operations below work lane by lane, and a plain number
stands for sixteen copies of itself. An array of lanes is C-contiguous float32 with a last axis of
`LANES`. It is read with `get` and written with `put`, neither of which checks its index.
"""

import math
import operator
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from logatome.audio._simd import compiled
from logatome.storage.digests import digest

LANES = 16
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

_SOURCE_DIGEST = digest(*map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))[:12]


subkernel = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Compiles a function that only kernels call."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that uses lanes and that Python calls.

    Numba keeps machine code under the function's qualified name, and renews it only when the
    function's own file changes. With a digest of this package in that name, an edit here renews
    every kernel too.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    return compiled(function, error_model="numpy", no_cfunc_wrapper=True)


def empty(*shape: int) -> Floats:
    """An unfilled array of lanes, of shape (*shape, LANES), aligned to the processor's cache."""
    size = math.prod(shape) * LANES
    room = np.empty(size + LANES, np.float32)
    skip = -room.ctypes.data // room.itemsize % LANES
    return room[skip : skip + size].reshape(*shape, LANES)


def several(*shapes: tuple[int, ...]) -> list[Floats]:
    """An unfilled array of lanes for each shape, all cut from one allocation to save time."""
    sizes = [math.prod(shape) for shape in shapes]
    rows = empty(sum(sizes))
    spans = zip(shapes, sizes, accumulate(sizes), strict=True)
    return [rows[end - size : end].reshape(*shape, LANES) for shape, size, end in spans]


def zeros(*shape: int) -> Floats:
    """An array of lanes, of shape (*shape, LANES), filled with zeros."""
    array = empty(*shape)
    array.fill(0)
    return array


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _operation(emit: Callable[..., Any], name: Any = None) -> Any:
    """Make a function that emits LLVM code, `emit(builder, *vectors)`, callable in kernels.

    Kernels call it without `builder`. If `name` is one of Python's operators, they use that
    instead.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        return _lanes if name is None or _lanes in (a, b) else None

    type_callable(name or emit)(lambda context: typer)
    if name is None:
        lower_builtin(emit, types.VarArg(types.Any))(lower)
    else:
        for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
            lower_builtin(name, *kinds)(lower)
    return emit


for _name, _method in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _operation(getattr(ir.IRBuilder, _method), getattr(operator, _name))
    _operation(getattr(ir.IRBuilder, _method), getattr(operator, f"i{_name}"))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


def _polynomial(builder: Any, x: Any, coefficients: NDArray[np.float64]) -> Any:
    result = _FLOATS(float(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        result = _call(builder, "fmuladd", result, x, _FLOATS(float(coefficient)))
    return result


def _fit(function: Callable[..., Any], degree: int, low: float, high: float) -> NDArray[Any]:
    """The coefficients, constant first, of a polynomial that approximates `function` from `low` to
    `high`, by interpolation at the Chebyshev nodes."""
    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    nodes = (low + high + nodes * (high - low)) / 2
    return np.linalg.solve(np.vander(nodes, increasing=True), function(nodes))


@_operation
def full(builder: Any, x: Any) -> Any:
    """In a kernel, `full(x)` gives sixteen lanes that all hold the number `x`."""
    return x


@_operation
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """In a kernel, `fma(a, b, c)` gives a * b + c in each lane (a fused multiply-add)."""
    return _call(builder, "fmuladd", a, b, c)


@_operation
def sqrt(builder: Any, x: Any) -> Any:
    """In a kernel, `sqrt(x)` gives the square root of each lane."""
    return _call(builder, "sqrt", x)


@_operation
def if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In a kernel, `if_less(a, b, then, otherwise)` is `np.where(a < b, then, otherwise)`."""
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """In a kernel, `maximum(a, b)` gives the larger of the two in each lane."""
    return if_less(builder, a, b, b, a)


@_operation
def exp2(builder: Any, x: Any) -> Any:
    """In a kernel, `exp2(x)` gives 2 ** x in each lane, with a relative error below 4e-6.

    `x` must be below 127. Below -60 the result is 0, since subnormal numbers are slow.
    """
    bounded = maximum(builder, x, _FLOATS(-60.0))
    whole = _call(builder, "floor", bounded)
    power = _polynomial(builder, builder.fsub(bounded, whole), _fit(np.exp2, 4, 0, 1))
    exponent = builder.shl(builder.fptosi(whole, _INTEGERS), _INTEGERS(23))
    result = builder.bitcast(builder.add(builder.bitcast(power, _INTEGERS), exponent), _FLOATS)
    return if_less(builder, x, bounded, _FLOATS(0.0), result)


@_operation
def log2(builder: Any, x: Any) -> Any:
    """In a kernel, `log2(x)` gives the base-2 logarithm of each positive lane, within 3e-6."""
    bits = builder.bitcast(x, _INTEGERS)
    exponent = builder.sub(builder.lshr(bits, _INTEGERS(23)), _INTEGERS(127))
    mantissa = builder.sub(bits, builder.shl(exponent, _INTEGERS(23)))
    excess = builder.fsub(builder.bitcast(mantissa, _FLOATS), _FLOATS(1.0))
    fraction = _polynomial(builder, excess, _fit(lambda x: np.log2(1 + x), 6, 0, 1))
    return builder.fadd(builder.sitofp(exponent, _FLOATS), fraction)


@intrinsic
def any_above(typing: Any, x: Any, limit: Any) -> Any:
    """In a kernel, `any_above(x, limit)` tells whether any lane of `x` exceeds the number."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], _as_lanes(context, builder, values[1], limit))
        return cgutils.is_not_null(builder, builder.bitcast(above, ir.IntType(LANES)))

    return types.boolean(x, limit), lower


def _row(context: Any, builder: Any, kind: Any, value: Any, index_kind: Any, index: Any) -> Any:
    """The address of `array[index]`, where the index is a tuple or one integer."""
    array = context.make_array(kind)(context, builder, value)
    several = isinstance(index_kind, types.BaseTuple)
    parts = cgutils.unpack_tuple(builder, index) if several else [index]
    if (kind.dtype, kind.layout, kind.ndim) != (types.float32, "C", len(parts) + 1):
        raise TypeError(f"{kind} is no array of lanes with {len(parts)} indices")
    offset = parts[0]
    for size, part in zip(cgutils.unpack_tuple(builder, array.shape)[1:], parts[1:], strict=False):
        offset = builder.add(builder.mul(offset, size), part)
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [offset])


@intrinsic
def get(typing: Any, array: Any, index: Any) -> Any:
    """In a kernel, `get(array, index)` reads the sixteen lanes at `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, values[0], index, values[1]), align=4)

    return _lanes(array, index), lower


@intrinsic
def put(typing: Any, array: Any, index: Any, x: Any) -> Any:
    """In a kernel, `put(array, index, x)` writes sixteen lanes to `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = _row(context, builder, array, values[0], index, values[1])
        builder.store(_as_lanes(context, builder, values[2], x), row, align=4)

    return types.void(array, index, x), lower


def _joined(builder: Any, vectors: list[Any]) -> Any:
    """One LLVM vector from several, end to end. Their number is a power of two."""
    if not (half := len(vectors) // 2):
        return vectors[0]
    a, b = _joined(builder, vectors[:half]), _joined(builder, vectors[half:])
    count = 2 * a.type.count
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), count)(list(range(count))))


@intrinsic
def interleave(typing: Any, source: Any, starts: Any, first: Any, out: Any) -> Any:
    """In a kernel, `interleave(source, starts, first, out)` copies a stretch into each lane.

    It sets `out[i, lane] = source[starts[lane] + i]` for the sixteen values of i from `first`.
    `source` has one axis, and is int16 or float32.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(source)(context, builder, values[0]).data
        places = context.make_array(starts)(context, builder, values[1]).data
        # Shuffles are cheap only within 128 bits, so squares of that side are transposed, all the
        # squares of a row of lanes at once. Each round of zipping does one bit of the index.
        side = 128 // source.dtype.bitwidth
        piece = ir.VectorType(context.get_data_type(source.dtype), side).as_pointer()
        zips = [
            _INTEGERS([i - i % side + half + i % side // 2 + i % 2 * LANES for i in range(LANES)])
            for half in (0, side // 2)
        ]

        def read(lane: int, offset: int) -> Any:
            start = builder.add(builder.load(cgutils.gep(builder, places, lane)), values[2])
            address = cgutils.gep(builder, builder.gep(data, [start]), offset)
            return builder.load(builder.bitcast(address, piece), align=2)

        target = _row(context, builder, out, values[3], first, values[2])
        for offset in range(0, LANES, side):
            rows = [
                _joined(builder, [read(lane, offset) for lane in range(i, LANES, side)])
                for i in range(side)
            ]
            for _ in range(side.bit_length() - 1):
                pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
                rows = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in zips]
            for i, row in enumerate(rows, offset):
                floats = row if source.dtype == types.float32 else builder.sitofp(row, _FLOATS)
                builder.store(floats, cgutils.gep(builder, target, i), align=4)

    return types.void(source, starts, first, out), lower
