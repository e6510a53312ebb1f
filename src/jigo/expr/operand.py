"""One spelling of arithmetic for every kind of value.

A formula written with operators and ops runs as it stands on NumPy arrays, on graph nodes, on a
model's symbols, on posterior quantities and on vector registers: each of those only defines `apply`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from jigo.errors import JigoError
from jigo.expr.primitive import Access, Primitive, align

if TYPE_CHECKING:
    from jigo.expr.graph import Expr

# An array, a number or an Operand. Formulas are generic over these, which no annotation can say.
Value = Any

_SAME_PLACE = Access()


class Op(Primitive):
    """An elementwise function. `partials(result, *args)` gives its derivative in each argument."""

    named: ClassVar[dict[str, Op]] = {}  # saved models name these, so a name must keep its meaning
    commutes_with_take = True

    def __init__(
        self, name: str, numpy: Callable[..., Any], partials: Callable[..., Sequence[Value]] | None = None
    ) -> None:
        super().__init__(name)
        self.numpy, self.partials, Op.named[name] = numpy, partials, self

    def __call__(self, *args: Value) -> Value:
        for arg in args:
            if isinstance(arg, Operand):
                return arg.apply(self, args)
        return self.numpy(*args)

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        if x.axes:
            inputs = [
                value if arg.axes == x.axes or not (arg.axes or arg.unknowns) else align(value, arg.axes, x.axes)
                for value, arg in zip(inputs, x.args, strict=True)
            ]
        return np.asarray(self.numpy(*inputs), dtype=float)

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return x.elementwise(self, *args)

    def reads(self, x: Expr) -> Access:
        return _SAME_PLACE


class SmoothOp(Op):
    is_smooth = True


class LinearOp(SmoothOp):
    is_linear = True


def _operator(name: str, swapped: bool = False) -> Callable[..., Value]:
    if swapped:
        return lambda self, other: self.apply(Op.named[name], (other, self))
    return lambda self, *other: self.apply(Op.named[name], (self, *other))


class Operand:
    """Python's operators and NumPy's ufuncs, routed to `apply`. Truth values are 0 and 1."""

    __slots__ = ()

    def apply(self, op: Op, args: Sequence[Value]) -> Value:
        raise NotImplementedError

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", swapped=True)
    __and__, __rand__ = _operator("logical_and"), _operator("logical_and", swapped=True)
    __or__, __ror__ = _operator("logical_or"), _operator("logical_or", swapped=True)
    __lt__, __gt__ = _operator("less"), _operator("less", swapped=True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", swapped=True)
    __neg__, __abs__, __invert__ = _operator("negative"), _operator("absolute"), _operator("logical_not")

    def __pos__(self) -> Value:
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Value, **options: Any) -> Value:
        if method != "__call__" or options:
            raise JigoError(f"np.{ufunc.__name__} works here only as a plain call, with no options.")
        name = ufunc.__name__
        if name in _SPELLINGS:
            return _SPELLINGS[name](self, *args)
        return self.apply(Op.named[name], args) if name in Op.named else self.other_ufunc(ufunc, args)

    def other_ufunc(self, ufunc: np.ufunc, args: Sequence[Value]) -> Value:
        """A ufunc that is not one of the ops."""
        return NotImplemented


def _call(name: str, *args: Value) -> Value:
    return Op.named[name](*args)


_SPELLINGS: dict[str, Callable[..., Value]] = {
    "greater": lambda _, a, b: _call("less", b, a),
    "greater_equal": lambda _, a, b: _call("less_equal", b, a),
    "not_equal": lambda _, a, b: ~_call("equal", a, b),
    "bitwise_and": lambda _, a, b: _call("logical_and", a, b),
    "bitwise_or": lambda _, a, b: _call("logical_or", a, b),
    "square": lambda _, a: a * a,
    "reciprocal": lambda _, a: 1 / a,
    "fabs": lambda _, a: abs(a),
    "log2": lambda _, a: _call("log", a) / np.log(2),
    "log10": lambda _, a: _call("log", a) / np.log(10),
    "tanh": lambda _, a: 2 * _call("logistic", 2 * a) - 1,
    "expit": lambda _, a: _call("logistic", a),
    "logit": lambda _, a: _call("log", a) - _call("log1p", -a),
    "ndtr": lambda _, a: _call("exp", _call("log_ndtr", a)),
    "gammaln": lambda _, a: _call("lgamma", a),
}
