"""Reverse-mode differentiation, from expressions to expressions."""

from collections.abc import Sequence

from jigo.expr import ops
from jigo.expr.algebra import identity, matmul, transpose
from jigo.expr.graph import Axis, Expr, as_expr, in_order, walk
from jigo.expr.operand import Op
from jigo.expr.simplify import ONE, ZERO, decided, scatter, take, total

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
    return x.op == "take" and not decided(scatter(ONE, x.detail, x.args[1], [x.detail]))


def _pull_back(x: Expr, adjoint: Expr, guarded: bool, wanted: frozenset[Expr]) -> list[Expr]:
    if x.op == "total":
        return [adjoint]
    if x.op == "take":
        return [scatter(adjoint, x.detail, x.args[1], x.args[0].axes)]
    if x.op == "whiten":
        return [_whiten_adjoint(x, adjoint, x.detail)]
    if x.op == "peak":
        return []
    if x.op == "scatter":
        part = take(adjoint, x.detail, x.args[1])
        over = in_order((*x.args[1].axes, *(axis for axis in x.axes if axis is not x.detail)))
        return [total(part, *(axis for axis in over if axis not in x.args[0].axes))]
    if x.op in ops.CONDITIONS or x.op is ops.floor:
        return []
    if not isinstance(x.op, Op) or x.op.partials is None:
        raise NotImplementedError(f"{x.op} arises only in gradients, which are not differentiated again")
    chain = ops.weigh if guarded else ops.multiply
    return [
        ZERO
        if wanted.isdisjoint(arg.unknowns) or as_expr(partial) is ZERO
        else total(chain(adjoint, partial), *(axis for axis in x.axes if axis not in arg.axes))
        for arg, partial in zip(x.args, x.op.partials(x, *x.args), strict=True)
    ]


def _whiten_adjoint(w: Expr, adjoint: Expr, axis: Axis) -> Expr:
    """dW = −Φ(W·dC·Wᵀ)·W, where Φ keeps the lower triangle and half of the diagonal."""
    keep = (axis.twin.positions <= axis.positions) - 0.5 * identity(axis)
    w_t = transpose(w, axis)
    lower = -matmul(matmul(w_t, keep * matmul(adjoint, w_t, axis), axis), w, axis)
    return 0.5 * (lower + transpose(lower, axis))
