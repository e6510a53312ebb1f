"""A compiled value and gradient, with the data that it reads."""

import ctypes
import os
import threading
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler import cache, machine
from jigo.compiler.layout import KernelLayout, aligned_zeros
from jigo.compiler.loops import NAME, generate
from jigo.compiler.products import with_products
from jigo.errors import JigoError
from jigo.expr import Expr

_BATCH_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, *[ctypes.c_int64] * 3)
_MOST_LOADED = 256

_loaded: dict[str, machine.Loaded] = {}
_loading = threading.Lock()


class Kernel:
    """`double kernel(position, output, data, scratch)` at `address`: it returns a scalar, and writes arrays.

    The position is each unknown in turn, flattened row by row, and so is the output for the arrays.
    Every caller brings its own `scratch` doubles, zeroed and aligned to 64 bytes.
    """

    def __init__(self, value: Expr, arrays: Sequence[Expr], unknowns: Sequence[Expr], width: int | None = None) -> None:
        layout = KernelLayout([value, *arrays], unknowns, width or _default_width())
        self._foreign = [x.op for x in ex.foreign_in(layout.outputs)]  # they must live as long as it can call them
        self._code = _code_for(layout)
        self._arena, self.scratch = layout.pack()
        self.address, self.data = self._code.address(NAME), self._arena.ctypes.data
        self.dimension, self.outputs = sum(x.size for x in unknowns), sum(x.size for x in arrays)
        self._batch = _BATCH_SIGNATURE(self._code.address(f"{NAME}_batch"))

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        [result] = self.each(np.reshape(position, (1, self.dimension)))
        return float(result[-1]), result[:-1]

    def each(self, positions: np.ndarray) -> np.ndarray:
        """For each row of `positions`, the arrays and then the scalar. Other threads run meanwhile."""
        positions = np.ascontiguousarray(positions, dtype=float).reshape(len(positions), self.dimension)
        results, scratch = np.empty((len(positions), self.outputs + 1)), aligned_zeros(self.scratch)
        if len(positions):
            pointers = positions.ctypes.data, results.ctypes.data, self.data, scratch.ctypes.data
            self._batch(*pointers, len(positions), self.dimension, self.outputs + 1)
        return results


def compile_kernel(value: Expr, unknowns: Sequence[Expr], width: int | None = None) -> Kernel:
    """Machine code for a log density and its gradient, by default on the host's full vector width."""
    gradients = [ex.broadcast(each, x.axes) for x, each in zip(unknowns, ex.gradient(value, unknowns), strict=True)]
    return Kernel(with_products(value), gradients, unknowns, width)


def _code_for(layout: KernelLayout) -> machine.Loaded:
    signature = layout.signature()
    with _loading:
        code = _loaded.pop(signature, None)
        if code is None:
            code = machine.Loaded(cache.object_file(signature, lambda: machine.assemble(generate(layout))))
        _loaded[signature] = code
        if len(_loaded) > _MOST_LOADED:
            del _loaded[next(iter(_loaded))]
    return code


def _default_width() -> int:
    chosen = os.environ.get("JIGO_VECTOR_WIDTH")
    if chosen not in (None, "1", "2", "4", "8"):
        raise JigoError(f"JIGO_VECTOR_WIDTH is {chosen!r}. Set it to 1, 2, 4 or 8, or unset it.")
    return int(chosen) if chosen else machine.host_width()
