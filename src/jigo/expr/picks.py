"""An element chosen by a position that may be unknown."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import SCATTER, TAKE, TOTAL, scatter, take, total
from jigo.expr.graph import Axis, Expr, walk
from jigo.expr.primitive import UNKNOWN
from jigo.expr.scans import Scan
from jigo.expr.simplify import rebuild

_KEEP_WHOLE = {ops.add, ops.subtract, ops.multiply, ops.weigh, ops.negative, ops.absolute, ops.maximum, ops.minimum}


def pick(x: Expr, axis: Axis, position: Expr) -> Expr:
    """`take`, for any position within the axis. An unknown one makes it the sum of x times an indicator."""
    if not position.unknowns or axis not in x.axes:
        return take(x, axis, position)
    if axis in position.axes:
        other = Axis(axis.name, axis.size)
        x, axis = take(x, axis, other.positions), other
    return total(ops.weigh(ops.equal(axis.positions, position), x), axis)


def as_pick(x: Expr) -> tuple[Expr, Expr] | None:
    """The array and the position, if x is such a sum."""
    if x.op is TOTAL and x.args[0].op in (ops.weigh, ops.multiply):
        indicator, array = x.args[0].args
        if indicator.op is ops.equal and indicator.args[0] is x.detail.positions:
            position = indicator.args[1]
            return None if x.detail in position.axes else (array, position)
    return None


def at_outcomes(roots: Sequence[Expr], outcomes: Mapping[Expr, Expr]) -> list[Expr]:
    """`substitute` for any nodes, by values that run along new axes. A pick that is then known becomes a take."""
    gone, done = frozenset(outcomes), dict(outcomes)

    def inputs(x: Expr) -> Sequence[Expr]:
        return () if x in gone or gone.isdisjoint(x.unknowns) else as_pick(x) or x.args

    for x in walk(roots, inputs):
        if not (args := [done[arg] for arg in inputs(x)]):
            done.setdefault(x, x)
        elif as_pick(x):
            done[x] = pick(args[0], x.detail, args[1])
        elif x.op is SCATTER:
            new = [axis for axis in args[0].axes if axis not in x.args[0].axes]
            new = [axis for axis in new if any(axis in value.axes for value in outcomes.values())]
            done[x] = scatter(args[0], x.detail, args[1], (*x.axes, *new))
        else:
            done[x] = rebuild(x, args)
    return [done[x] for x in roots]


def is_whole(root: Expr, is_discrete: Callable[[Expr], bool]) -> bool:
    """Whether every value is a whole number, given which unknowns are."""

    def inputs(x: Expr) -> Sequence[Expr]:
        if isinstance(x.op, Scan):
            return x.args if all(is_whole(each, lambda _: True) for each in x.op.recurrence.step.results) else ()
        if x.op in (TAKE, SCATTER, TOTAL):
            return x.args[:1]
        return x.args[1:] if x.op is ops.where else x.args if x.op in _KEEP_WHOLE else ()

    def holds(x: Expr) -> bool:
        if x.op is UNKNOWN:
            return is_discrete(x)
        return x.op in ops.CONDITIONS or x.op is ops.floor or (not x.args and bool(np.all(np.mod(x.detail, 1) == 0)))

    return all(inputs(x) or holds(x) for x in walk([root], inputs))
