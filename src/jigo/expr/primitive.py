"""The closed table of primitives: the only things that a node of the graph can do.

A primitive is a `Leaf`, an elementwise `Op` (operand.py, with the ops in ops.py), or an `AxisOp` (axis_ops.py,
algebra.py and scans.py). Evaluation, gradients, rewriting and the dependence analysis ask the primitive, so they serve
a new one unchanged. Where it has no rule they raise an error. The compiler keeps a rule of its own for each.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from jigo.records import record

if TYPE_CHECKING:
    from jigo.expr.graph import Axes, Axis, Expr


@record
class Access:
    """Which elements of its arguments one element of a node reads. By default, those at its own place.

    Along the axes `across`, it may read every element. With a `gather` index, it reads the place that the index
    gives along the node's axis. With a `scatter` index, it reads only elements whose index is its own place.
    """

    across: Axes = ()
    gather: Expr | None = None
    scatter: Expr | None = None


class Primitive:
    """Its name stands for it in the keys of cached kernels, so no two may share one."""

    table: ClassVar[dict[str, Primitive]] = {}
    # What an analysis may rely on. Each is false unless a primitive says so.
    is_smooth = False  # it has no jump or kink inside its domain
    is_linear = False  # in all its arguments together, apart from an index
    # Whether taking some places of a node is the same as applying it to those places of its arguments.
    commutes_with_take = False
    # Whether it may leave some elements of an argument unused, as a `where` does, in ways of its own.
    selects = False

    def __init__(self, name: str) -> None:
        if name in Primitive.table:
            raise ValueError(f"There is already a primitive named {name!r}.")
        self.name, Primitive.table[name] = name, self

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """The node x, from its arguments' values. Leading dimensions beyond the axes are a batch."""
        raise self.lacks("NumPy evaluation")

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        """The node x on other arguments, simplified afresh."""
        raise self.lacks("rebuilding")

    def reads(self, x: Expr) -> Access:
        raise self.lacks("the elements that it reads")

    def place_by_place(self, x: Expr, axis: Axis) -> bool:
        """Whether it commutes with a take along this one of its axes."""
        return self.commutes_with_take

    def cost(self, x: Expr) -> int:
        """Roughly, the arithmetic operations in x, beyond those in its arguments."""
        return x.size

    def lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"The primitive {self.name} has no rule for {what}.")

    def __repr__(self) -> str:
        return self.name


class Leaf(Primitive):
    """A node with no arguments."""

    def cost(self, x: Expr) -> int:
        return 0


CONSTANT = Leaf("constant")  # its `detail` is a float that is part of the formula
KNOWN = Leaf("known")  # an array from the data, shaped like the node's axes
UNKNOWN = Leaf("unknown")  # a name


class AxisOp(Primitive):
    """A primitive that works along one axis, which is the node's `detail`."""

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        """Given the gradient of a scalar in x, its gradient in each argument, or in the first few of them."""
        raise self.lacks("its gradient")


class SharingOp(AxisOp):
    """One of several primitives whose values come from one computation, which `shared` keeps for the others."""

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray], shared: dict | None = None) -> np.ndarray:
        raise self.lacks("NumPy evaluation")


def align(values: np.ndarray, axes: Sequence[Axis], to: Sequence[Axis]) -> np.ndarray:
    """`values`, whose last dimensions are `axes`, viewed so that they broadcast against `to`."""
    if axes == to:
        return values
    values = np.asarray(values)
    if len(axes) > 1:
        lead = values.ndim - len(axes)
        values = values.transpose([*range(lead), *[lead + axes.index(axis) for axis in to if axis in axes]])
    return values[(..., *[slice(None) if axis in axes else None for axis in to])]
