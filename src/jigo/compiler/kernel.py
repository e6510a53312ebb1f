"""A compiled value and gradient, with the data that it reads."""

import ctypes
import os
import threading
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler import cache, machine
from jigo.compiler.layout import Layout, aligned_zeros
from jigo.compiler.loops import NAME, generate
from jigo.errors import JigoError
from jigo.expr import Expr

_C_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 4)
_MOST_LOADED = 256

_loaded: dict[str, machine.Loaded] = {}
_loading = threading.Lock()


class Kernel:
    """`double kernel(position, gradient, data, scratch)` at `address`.

    The position is each unknown in turn, flattened row by row. Every caller brings its own
    `scratch` doubles, zeroed and aligned to 64 bytes.
    """

    def __init__(self, code: machine.Loaded, layout: Layout) -> None:
        self._code = code
        self._arena, self.scratch = layout.pack()
        self.address, self.data = code.address, self._arena.ctypes.data
        self.dimension = sum(x.size for x in layout.unknowns)

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        position = np.ascontiguousarray(position, dtype=float).reshape(self.dimension)
        gradient, scratch = np.empty(self.dimension), aligned_zeros(self.scratch)
        value = _C_SIGNATURE(self.address)(position.ctypes.data, gradient.ctypes.data, self.data, scratch.ctypes.data)
        return value, gradient

    def values(self, positions: np.ndarray) -> np.ndarray:
        """The value at each row of `positions`."""
        positions = np.ascontiguousarray(positions, dtype=float).reshape(-1, self.dimension)
        gradient, scratch = np.empty(self.dimension), aligned_zeros(self.scratch)
        function, rest = _C_SIGNATURE(self.address), (gradient.ctypes.data, self.data, scratch.ctypes.data)
        start, step = positions.ctypes.data, 8 * self.dimension
        return np.array([function(start + step * row, *rest) for row in range(len(positions))])


def compile_kernel(value: Expr, unknowns: Sequence[Expr], width: int | None = None, gradient: bool = True) -> Kernel:
    """Machine code for a scalar and its gradient, by default on the host's full vector width."""
    gradients = [
        slope if slope.axes == x.axes else slope + ex.known(np.zeros(ex.shape_of(x.axes)), x.axes)
        for x, slope in zip(unknowns, ex.gradient(value, unknowns) if gradient else (), strict=False)
    ]
    layout = Layout([value, *gradients], unknowns, width or _default_width())
    signature = layout.signature()
    with _loading:
        code = _loaded.pop(signature, None)
        if code is None:
            code = machine.Loaded(cache.object_file(signature, lambda: machine.assemble(generate(layout))), NAME)
        _loaded[signature] = code
        if len(_loaded) > _MOST_LOADED:
            del _loaded[next(iter(_loaded))]
    return Kernel(code, layout)


def _default_width() -> int:
    chosen = os.environ.get("JIGO_VECTOR_WIDTH")
    if chosen not in (None, "1", "2", "4", "8"):
        raise JigoError(f"JIGO_VECTOR_WIDTH is {chosen!r}. Set it to 1, 2, 4 or 8, or unset it.")
    return int(chosen) if chosen else machine.host_width()
