"""Immutable, interned expression nodes over named axes.

A node lists the axes along which it varies, and is constant along every other. So nothing is
ever broadcast explicitly, and a node may have fewer axes than the quantity that it stands for.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from typing import Any, NoReturn, TypeVar
from weakref import ref

import numpy as np

from jigo.errors import JigoError
from jigo.expr.operand import Op, Operand, Value
from jigo.expr.primitive import CONSTANT, KNOWN, UNKNOWN, AxisOp, Primitive

_serials = itertools.count()

Vertex = TypeVar("Vertex")


class Axis:
    """A dimension, equal only to itself. `labels` is carried along for the layers above."""

    def __init__(self, name: str, size: int, labels: Any = None) -> None:
        self.name, self.size, self.labels = name, size, labels
        self.serial = next(_serials)

    @cached_property
    def twin(self) -> Axis:
        """The second axis of a square matrix along this one."""
        return Axis(self.name + "′", self.size, self.labels)

    @cached_property
    def positions(self) -> Expr:
        """0, 1, 2, … along the axis."""
        return Expr(KNOWN, (), (self,), np.arange(self.size, dtype=float))

    def __deepcopy__(self, _: dict) -> Axis:
        return self

    def __repr__(self) -> str:
        return f"{self.name}[{self.size}]"


Axes = tuple[Axis, ...]


def in_order(axes: Iterable[Axis]) -> Axes:
    """Distinct axes in the one order in which every node keeps them."""
    return tuple(sorted(set(axes), key=attrgetter("serial")))


def without(axes: Axes, axis: Axis) -> Axes:
    return tuple(each for each in axes if each is not axis)


def shape_of(axes: Iterable[Axis]) -> tuple[int, ...]:
    return tuple([axis.size for axis in axes])


class Expr(Operand):
    """A node: a primitive `op` applied to `args`. `detail` is a leaf's value or name, or the axis of an AxisOp."""

    __slots__ = ("__weakref__", "args", "axes", "detail", "op", "serial", "unknowns")

    def __init__(self, op: Primitive, args: tuple[Expr, ...], axes: Axes, detail: Any = None) -> None:
        if not isinstance(op, Primitive):
            raise TypeError(f"{op!r} is not a primitive.")
        self.op, self.args, self.axes, self.detail = op, args, axes, detail
        self.serial = next(_serials)
        found: frozenset[Expr] = frozenset((self,)) if op is UNKNOWN else _NONE
        for arg in args:
            if not arg.unknowns <= found:
                found = arg.unknowns if found <= arg.unknowns else found | arg.unknowns
        self.unknowns: frozenset[Expr] = found

    @property
    def size(self) -> int:
        return math.prod([axis.size for axis in self.axes])

    def apply(self, op: Op, args: Sequence[Value]) -> Expr:
        return Expr.elementwise(op, *[arg if type(arg) is Expr else constant(arg) for arg in args])

    # Set by `simplify`, which builds on this module.
    elementwise: Callable[..., Expr]

    def __bool__(self) -> bool:
        raise TypeError("An expression has no truth value: use where or branch.")

    def __deepcopy__(self, _: dict) -> Expr:
        return self

    def __reduce__(self) -> NoReturn:
        """Serial numbers mean nothing in another process, where they would recall the wrong nodes."""
        raise JigoError("This cannot be pickled. Pickle the posterior that it came from, or its .draws.")

    def __repr__(self) -> str:
        if self.op in (CONSTANT, UNKNOWN):
            return str(self.detail)
        return f"known{list(self.axes)}" if self.op is KNOWN else f"{self.op}({', '.join(map(repr, self.args))})"


_NONE: frozenset[Expr] = frozenset()
# Results by what they were built from. Keys hold serial numbers, so the table keeps no data alive.
_built: dict[Any, ref[Expr]] = {}


def recall(key: Any) -> Expr | None:
    """The node that was built for `key`, if it still lives."""
    found = _built.get(key)
    return None if found is None else found()


def remember(key: Any, node: Expr) -> Expr:
    _built[key] = ref(node, partial(_built.pop, key))
    return node


@lru_cache(maxsize=1024)
def _constant(value: float) -> Expr:
    found = recall(value)
    return remember(value, Expr(CONSTANT, (), (), value)) if found is None else found


def constant(value: float) -> Expr:
    return _constant(float(value) + 0.0)  # −0 and 0 are one key, so they must be one value


ZERO, ONE = constant(0), constant(1)


def known(values: Any, axes: Sequence[Axis] = ()) -> Expr:
    """An array from the data, whose dimensions are `axes`. A kernel takes it at run time."""
    order = in_order(axes)
    return Expr(KNOWN, (), order, np.asarray(values, dtype=float).transpose([axes.index(a) for a in order]))


def unknown(name: str, axes: Iterable[Axis] = ()) -> Expr:
    """A new unknown, distinct from every other whatever its name."""
    return Expr(UNKNOWN, (), in_order(axes), name)


class PlaceholderName(str):
    """Marks an unknown that stands for any expression, which need not be finite."""


def placeholder(name: str, axes: Iterable[Axis] = ()) -> Expr:
    return unknown(PlaceholderName(name), axes)


def numbered(axes: Sequence[Axis]) -> Expr:
    """Each element's number along `axes`, in row-major order."""
    if len(axes) <= 1:
        return axes[0].positions if axes else ZERO
    return known(np.arange(math.prod(shape_of(axes))).reshape(shape_of(axes)), axes)


def build(op: AxisOp, args: tuple[Expr, ...], axes: Axes, axis: Axis) -> Expr:
    """The one node for a primitive along `axis` on these arguments."""
    key = (op, axis.serial, *[arg.serial for arg in args], *[each.serial for each in axes])
    found = recall(key)
    return remember(key, folded(Expr(op, args, axes, axis))) if found is None else found


def folded(x: Expr) -> Expr:
    """A new node, or its value if that depends on data alone."""
    if x.unknowns:
        return x
    with np.errstate(all="ignore"):
        values = x.op.evaluate(x, [arg.detail for arg in x.args])
    is_constant = not x.axes and all(arg.op is CONSTANT for arg in x.args)
    return constant(float(values)) if is_constant else Expr(KNOWN, (), x.axes, values)


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else constant(value)


def walk(roots: Iterable[Vertex], inputs: Callable[[Vertex], Sequence[Vertex]] = attrgetter("args")) -> list[Vertex]:
    """Every node under `roots`, each after its inputs."""
    order: list[Vertex] = []
    seen: set[Vertex] = set()
    path: list[Vertex] = []
    stack = [iter(roots)]
    while stack:
        for node in stack[-1]:
            if node not in seen:
                seen.add(node)
                if args := inputs(node):
                    path.append(node)
                    stack.append(iter(args))
                    break
                order.append(node)
        else:
            stack.pop()
            order += path[-1:]
            del path[-1:]
    return order


def work(roots: Iterable[Expr]) -> int:
    """Roughly, the arithmetic operations in one evaluation of the expressions."""
    return sum(x.op.cost(x) for x in walk(roots))
