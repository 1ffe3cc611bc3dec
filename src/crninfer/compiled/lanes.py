"""Eight floats at a time.

Rows of sensitivities are 8 to a few hundred long. LLVM's own vectoriser spends most of such a short
loop in its alias checks and its scalar tail, so rows are padded and these operations are explicit.
Offsets count floats from the start of a C-contiguous array, and are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from crninfer.compiled.jit import inline, routine, whole

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    return _LANES(array, types.int64), lambda c, b, s, args: b.load(_address(c, b, s, args), align=8)


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, types.int64, _LANES), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _LANES(types.float64), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.fadd(builder.fmul(args[0], args[1], flags=["contract"]), args[2], flags=["contract"])

    return _LANES(_LANES, _LANES, _LANES), emit


@intrinsic
def times(_: Any, a: Any, b: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda _c, builder, _s, args: builder.fmul(*args)


@intrinsic
def positive(_: Any, value: Any) -> Any:
    """Each lane, or zero if it is less."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], _VECTOR(None)), _VECTOR(None), args[0])

    return _LANES(_LANES), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = [builder.extract_element(args[0], _INDEX(i)) for i in range(LANES)]
        while len(parts) > 1:
            parts = [builder.fadd(a, b) for a, b in zip(parts[: len(parts) // 2], parts[len(parts) // 2 :])]
        return parts[0]

    return types.float64(_LANES), emit


@inline
def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@routine
def aligned(rows: int, size: int) -> np.ndarray:
    """An uninitialised [rows, size] array that starts on a cache line."""
    raw = np.empty(rows * size + LANES)
    skip = (LANES - whole(raw.ctypes.data) // 8 % LANES) % LANES
    return raw[skip : skip + rows * size].reshape((rows, size))


@inline
def fill(array: np.ndarray, at: int, size: int, value: float) -> None:
    for i in range(0, size, LANES):
        store(array, at + i, splat(value))


@inline
def assign(target: np.ndarray, at: int, factor: float, source: np.ndarray, start: int, size: int) -> None:
    """target[at:] = factor · source[start:], over `size` floats."""
    for i in range(0, size, LANES):
        store(target, at + i, times(splat(factor), load(source, start + i)))


@inline
def add(target: np.ndarray, at: int, factor: float, source: np.ndarray, start: int, size: int) -> None:
    """target[at:] += factor · source[start:], over `size` floats."""
    for i in range(0, size, LANES):
        store(target, at + i, fma(splat(factor), load(source, start + i), load(target, at + i)))


@inline
def combine(target: np.ndarray, row: int, weights: np.ndarray, source: np.ndarray, count: int) -> None:
    """target[row] = Σ weights[j] · source[j], over the first `count` rows of source."""
    size = source.shape[1]
    i = 0
    while i + 4 * LANES <= size:  # four independent sums hide the latency of each
        a = b = c = d = splat(0.0)
        for j in range(count):
            weight, at = splat(weights[j]), j * size + i
            a = fma(weight, load(source, at), a)
            b = fma(weight, load(source, at + LANES), b)
            c = fma(weight, load(source, at + 2 * LANES), c)
            d = fma(weight, load(source, at + 3 * LANES), d)
        at = row * size + i
        store(target, at, a)
        store(target, at + LANES, b)
        store(target, at + 2 * LANES, c)
        store(target, at + 3 * LANES, d)
        i += 4 * LANES
    while i < size:
        a = splat(0.0)
        for j in range(count):
            a = fma(splat(weights[j]), load(source, j * size + i), a)
        store(target, row * size + i, a)
        i += LANES
