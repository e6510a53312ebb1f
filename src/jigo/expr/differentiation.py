"""Reverse-mode differentiation, from expressions to expressions."""

from collections.abc import Mapping, Sequence

from jigo.expr import ops
from jigo.expr.axis_ops import TAKE, scatter, total
from jigo.expr.graph import ONE, ZERO, Expr, as_expr, walk
from jigo.expr.operand import Op
from jigo.expr.primitive import AxisOp
from jigo.expr.simplify import decided

# Below these, an adjoint of 0 marks a side that was not taken, whose derivative may be NaN.
_SELECTING = frozenset({ops.where, ops.weigh, ops.maximum, ops.minimum, ops.logaddexp})


def gradient(value: Expr, unknowns: Sequence[Expr]) -> list[Expr]:
    """The derivative of a scalar in each of the unknowns."""
    return pulled_back({value: ONE}, unknowns)


def pulled_back(seeds: Mapping[Expr, Expr], unknowns: Sequence[Expr]) -> list[Expr]:
    """The derivative of a scalar in each of the unknowns, given those in the nodes through which it sees them."""
    wanted = frozenset(unknowns)
    adjoints = {x: seed for x, seed in seeds.items() if not wanted.isdisjoint(x.unknowns)}
    guarded: set[Expr] = set()
    for x in reversed(walk(seeds, lambda x: () if wanted.isdisjoint(x.unknowns) else x.args)):
        if x not in adjoints or not x.args or wanted.isdisjoint(x.unknowns):
            continue
        parts = _pull_back(x, adjoints.pop(x), x in guarded, wanted)
        for arg, part in zip(x.args, parts, strict=False):
            if part is not ZERO:
                adjoints[arg] = adjoints.get(arg, ZERO) + part
                if x in guarded or selects(x):
                    guarded.add(arg)
    return [adjoints.get(unknown, ZERO) for unknown in unknowns]


def selects(x: Expr) -> bool:
    """Whether x may leave some elements of an argument unused."""
    if x.op is TAKE:
        return not decided(scatter(ONE, x.detail, x.args[1], [x.detail]))
    return x.op in _SELECTING or x.op.selects


def _pull_back(x: Expr, adjoint: Expr, guarded: bool, wanted: frozenset[Expr]) -> Sequence[Expr]:
    if isinstance(x.op, AxisOp):
        return x.op.pull_back(x, adjoint)
    if x.op in ops.CONDITIONS or x.op is ops.floor:
        return []
    if not isinstance(x.op, Op) or x.op.partials is None:
        raise x.op.lacks("its gradient")  # as for digamma, which arises only in gradients
    chain = ops.weigh if guarded else ops.multiply
    return [
        ZERO
        if wanted.isdisjoint(arg.unknowns) or as_expr(partial) is ZERO
        else total(chain(adjoint, partial), *(axis for axis in x.axes if axis not in arg.axes))
        for arg, partial in zip(x.args, x.op.partials(x, *x.args), strict=True)
    ]
