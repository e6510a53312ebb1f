"""Vector and matrix formulas built from the nodes. A matrix runs along (axis, axis.twin)."""

from collections.abc import Sequence

import numpy as np

from jigo.expr import ops
from jigo.expr.graph import Axis, Expr
from jigo.expr.operand import Value
from jigo.expr.simplify import ZERO, dot, peak, take, total, whiten


def rename(x: Value, old: Axis, new: Axis) -> Expr:
    """x along `new` in place of `old`, which has the same size."""
    return take(x, old, new.positions)


def stack(items: Sequence[Value], axis: Axis) -> Expr:
    """The items in turn along `axis`."""
    return sum((ops.where(ops.equal(axis.positions, k), item, 0) for k, item in enumerate(items)), ZERO)


def identity(axis: Axis) -> Expr:
    return ops.equal(axis.positions, axis.twin.positions)


def diagonal(matrix: Expr, axis: Axis) -> Expr:
    return take(matrix, axis.twin, axis.positions)


def transpose(matrix: Expr, axis: Axis) -> Expr:
    spare = axis.twin.twin
    return rename(rename(rename(matrix, axis, spare), axis.twin, axis), spare, axis.twin)


def matmul(a: Expr, b: Expr, axis: Axis) -> Expr:
    inner = axis.twin.twin
    return dot(rename(a, axis.twin, inner), rename(b, axis, inner), inner)


def matvec(matrix: Expr, vector: Value, axis: Axis) -> Expr:
    return dot(matrix, rename(vector, axis, axis.twin), axis.twin)


def cholesky(matrix: Expr, axis: Axis) -> Expr:
    """The lower triangular L with L·Lᵀ = matrix, which is matrix·Wᵀ."""
    return matmul(matrix, transpose(whiten(matrix, axis), axis), axis)


def log_det(matrix: Expr, axis: Axis) -> Expr:
    """Of a positive definite matrix. A term that is always 0 gives the gradient as the inverse, in one product."""
    inner, w = axis.twin.twin, ops.held(whiten(matrix, axis))
    columns = rename(w, axis, inner)
    slope = total(dot(rename(columns, axis.twin, axis), columns, inner) * matrix, axis.twin, axis)
    return (slope - ops.held(slope)) - 2 * total(ops.log(diagonal(w, axis)), axis)


def cumulative(x: Expr, axis: Axis) -> Expr:
    """Running sums along `axis`."""
    return total(ops.weigh(axis.twin.positions <= axis.positions, rename(x, axis, axis.twin)), axis.twin)


def log_sum_exp(x: Expr, axis: Axis) -> Expr:
    shift = ops.maximum(peak(x, axis), np.finfo(float).min)
    return shift + ops.log(total(ops.exp(x - shift), axis))
