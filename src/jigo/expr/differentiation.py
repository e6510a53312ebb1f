"""Reverse-mode differentiation, from expressions to expressions."""

from collections.abc import Sequence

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
    wanted = frozenset(unknowns)
    adjoints = {value: ONE}
    guarded: set[Expr] = set()
    for x in reversed(walk([value], lambda x: () if wanted.isdisjoint(x.unknowns) else x.args)):
        if x not in adjoints or not x.args:
            continue
        parts = _pull_back(x, adjoints.pop(x), x in guarded, wanted)
        for arg, part in zip(x.args, parts, strict=False):
            if part is not ZERO:
                adjoints[arg] = adjoints.get(arg, ZERO) + part
                if x in guarded or x.op in _SELECTING or _skips_some(x):
                    guarded.add(arg)
    return [adjoints.get(unknown, ZERO) for unknown in unknowns]


def _skips_some(x: Expr) -> bool:
    return x.op is TAKE and not decided(scatter(ONE, x.detail, x.args[1], [x.detail]))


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
