"""A function from one vector to another that is computed outside the graph, such as a sparse factorisation."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from jigo.expr.algebra import broadcast
from jigo.expr.axis_ops import total
from jigo.expr.graph import Axis, Expr, build, in_order, known, walk, without
from jigo.expr.primitive import Access, AxisOp, align

_POINTER = ctypes.POINTER(ctypes.c_double)
_CALLBACK = ctypes.CFUNCTYPE(None, _POINTER, _POINTER)


class Foreign(AxisOp):
    """`function` maps arrays shaped (batch, reads) to (batch, gives). Each is a primitive of its own, in no table.

    If it gives one number, it may have a `gradient`. Machine code calls it back, at the address that is the node's
    second argument, so a cached kernel serves any such function.
    """

    is_smooth = True

    def __init__(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        reads: Axis,
        gives: Axis,
        work: float,
        gradient: Foreign | None = None,
    ) -> None:
        self.name, self.function, self.work, self.gradient = "foreign", function, int(work), gradient
        self.taken, self.given = reads, gives

        def call(inputs: Any, outputs: Any) -> None:
            results = np.ctypeslib.as_array(outputs, (1, gives.size))
            results[:] = np.nan  # which stands if the function raises
            results[:] = function(np.ctypeslib.as_array(inputs, (1, reads.size)))

        self._callback = _CALLBACK(call)
        self._address = known([ctypes.cast(self._callback, ctypes.c_void_p).value], [Axis("address", 1)])

    def __call__(self, x: Expr) -> Expr:
        x = broadcast(x, [self.taken])
        return build(self, (x, self._address), in_order((*without(x.axes, self.taken), self.given)), self.taken)

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        others = without(x.args[0].axes, self.taken)
        values = align(inputs[0], x.args[0].axes, (*others, self.taken))
        results = self.function(values.reshape(-1, self.taken.size))
        return align(results.reshape(*values.shape[:-1], self.given.size), (*others, self.given), x.axes)

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return self(args[0])

    def reads(self, x: Expr) -> Access:
        return Access(across=(self.taken, self.given, *x.args[1].axes))

    def cost(self, x: Expr) -> int:
        return self.work * (x.args[0].size // self.taken.size)

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        if self.gradient is None:
            raise self.lacks("its gradient")
        return [total(adjoint, self.given) * self.gradient(x.args[0])]


def foreign_in(roots: Iterable[Expr]) -> list[Expr]:
    return [x for x in walk(roots) if isinstance(x.op, Foreign)]
