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

_serials = itertools.count()

Node = TypeVar("Node")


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

    def __deepcopy__(self, _: dict) -> Axis:
        return self

    def __repr__(self) -> str:
        return f"{self.name}[{self.size}]"


Axes = tuple[Axis, ...]


def in_order(axes: Iterable[Axis]) -> Axes:
    """Distinct axes in the one order in which every node keeps them."""
    return tuple(sorted(set(axes), key=attrgetter("serial")))


def shape_of(axes: Iterable[Axis]) -> tuple[int, ...]:
    return tuple([axis.size for axis in axes])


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

    __slots__ = ("__weakref__", "args", "axes", "detail", "op", "serial", "unknowns")

    def __init__(self, op: Op | str, args: tuple[Expr, ...], axes: Axes, detail: Any = None) -> None:
        self.op, self.args, self.axes, self.detail = op, args, axes, detail
        self.serial = next(_serials)
        found: frozenset[Expr] = frozenset((self,)) if op == "unknown" else _NONE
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
        if self.op in ("constant", "unknown"):
            return str(self.detail)
        return f"known{list(self.axes)}" if self.op == "known" else f"{self.op}({', '.join(map(repr, self.args))})"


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
    return remember(value, Expr("constant", (), (), value)) if found is None else found


def constant(value: float) -> Expr:
    return _constant(float(value) + 0.0)  # −0 and 0 are one key, so they must be one value


def known(values: Any, axes: Sequence[Axis] = ()) -> Expr:
    """An array from the data, whose dimensions are `axes`. A kernel takes it at run time."""
    order = in_order(axes)
    return Expr("known", (), order, np.asarray(values, dtype=float).transpose([axes.index(a) for a in order]))


def unknown(name: str, axes: Iterable[Axis] = ()) -> Expr:
    """A new unknown, distinct from every other whatever its name."""
    return Expr("unknown", (), in_order(axes), name)


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else constant(value)


def walk(roots: Iterable[Node], inputs: Callable[[Node], Sequence[Node]] = attrgetter("args")) -> list[Node]:
    """Every node under `roots`, each after its inputs."""
    order: list[Node] = []
    seen: set[Node] = set()
    path: list[Node] = []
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
