"""Immutable, interned expression nodes over named axes.

A node lists the axes along which it varies, and is constant along every other. So nothing is
ever broadcast explicitly, and a node may have fewer axes than the quantity that it stands for.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from jigo.expr.operand import Op, Operand, Value

_serials = itertools.count()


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
        return Expr("known", (), (self,), np.arange(self.size, dtype=float))

    def __repr__(self) -> str:
        return f"{self.name}[{self.size}]"


Axes = tuple[Axis, ...]


def in_order(axes: Iterable[Axis]) -> Axes:
    """Distinct axes in the one order in which every node keeps them."""
    return tuple(sorted(set(axes), key=attrgetter("serial")))


def shape_of(axes: Iterable[Axis]) -> tuple[int, ...]:
    return tuple(axis.size for axis in axes)


class Expr(Operand):
    """A node. `op` is an elementwise Op, or one of these:

    | op | args | detail |
    |---|---|---|
    | "constant" | | a float that is part of the formula |
    | "known" | | an array from the data, shaped like `axes` |
    | "unknown" | | a name |
    | "total", "peak" | x | the axis that is summed or maximised away |
    | "take" | x, index | the axis of x that index points into |
    | "scatter" | x, index | the axis into which x is added: the adjoint of take |
    | "whiten" | C | the axis of the square matrix C |
    """

    __slots__ = ("__weakref__", "args", "axes", "detail", "op", "unknowns")

    def __init__(self, op: Op | str, args: tuple[Expr, ...], axes: Axes, detail: Any = None) -> None:
        self.op, self.args, self.axes, self.detail = op, args, axes, detail
        found: frozenset[Expr] = frozenset((self,)) if op == "unknown" else _NONE
        for arg in args:
            if not arg.unknowns <= found:
                found = arg.unknowns if found <= arg.unknowns else found | arg.unknowns
        self.unknowns: frozenset[Expr] = found

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    def apply(self, op: Op, args: Sequence[Value]) -> Expr:
        return Expr.elementwise(op, *map(as_expr, args))

    # Set by `simplify`, which builds on this module.
    elementwise: Callable[..., Expr]

    def __bool__(self) -> bool:
        raise TypeError("An expression has no truth value: use where or branch.")

    def __repr__(self) -> str:
        if self.op in ("constant", "unknown"):
            return str(self.detail)
        return f"known{list(self.axes)}" if self.op == "known" else f"{self.op}({', '.join(map(repr, self.args))})"


_NONE: frozenset[Expr] = frozenset()
_interned: WeakValueDictionary[tuple, Expr] = WeakValueDictionary()


def interned(key: tuple, build: Callable[[], Expr]) -> Expr:
    """The one live node for `key`. Keys hold ids, so the table itself keeps no data alive."""
    node = _interned.get(key)
    if node is None:
        node = _interned[key] = build()
    return node


def node(op: Op | str, args: tuple[Expr, ...], axes: Axes, detail: Axis | None = None) -> Expr:
    """The node as stated, with no simplification."""
    return interned((op, id(detail), *map(id, args), *map(id, axes)), lambda: Expr(op, args, axes, detail))


def constant(value: float) -> Expr:
    value = float(value) + 0.0  # −0 and 0 are one key, so they must be one value
    return interned(("constant", value), lambda: Expr("constant", (), (), value))


def known(values: Any, axes: Sequence[Axis] = ()) -> Expr:
    """An array from the data, whose dimensions are `axes`. A kernel takes it at run time."""
    order = in_order(axes)
    return Expr("known", (), order, np.asarray(values, dtype=float).transpose([axes.index(a) for a in order]))


def unknown(name: str, axes: Iterable[Axis] = ()) -> Expr:
    """A new unknown, distinct from every other whatever its name."""
    return Expr("unknown", (), in_order(axes), name)


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else constant(value)


def walk(roots: Iterable[Expr], inputs: Callable[[Expr], Sequence[Expr]] = attrgetter("args")) -> list[Expr]:
    """Every node under `roots`, each after its inputs."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        current, finished = stack.pop()
        if finished:
            order.append(current)
        elif current not in seen:
            seen.add(current)
            stack.append((current, True))
            stack += [(arg, False) for arg in reversed(inputs(current)) if arg not in seen]
    return order
