"""Vectors as bare pointers, which cost nothing to slice or pass, and the loops over them."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from jigo.samplers.compiling import vectorised

Vector = Any  # a `double*` in compiled code; whoever made the array keeps it alive

LINE = 8  # doubles in a cache line


def padded(size: int) -> int:
    """The size rounded up to whole cache lines."""
    return -(-size // LINE) * LINE


def aligned_zeros(rows: int, size: int) -> np.ndarray:
    """Rows of at least `size` zeros, each on cache lines of its own."""
    width = padded(max(size, 1))
    block = np.zeros(rows * width + LINE)
    skip = -(block.ctypes.data // 8) % LINE
    return block[skip : skip + rows * width].reshape(rows, width)


@intrinsic
def start_of(context: Any, array: Any) -> Any:
    """The first element of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


@intrinsic
def shifted(context: Any, vector: Any, count: Any) -> Any:
    """`vector + count`, as in C."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return vector(vector, types.intp), emit


@vectorised
def dot(a: Vector, b: Vector, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


@vectorised
def add_multiple(out: Vector, factor: float, a: Vector, size: int) -> None:
    for i in range(size):
        out[i] += factor * a[i]


@vectorised
def set_multiple(out: Vector, factor: float, a: Vector, size: int) -> None:
    for i in range(size):
        out[i] = factor * a[i]


@vectorised
def copy(out: Vector, a: Vector, size: int) -> None:
    for i in range(size):
        out[i] = a[i]
