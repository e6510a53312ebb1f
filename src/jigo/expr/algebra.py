"""Vector and matrix formulas built from the nodes. A matrix runs along (axis, axis.twin)."""

from collections.abc import Sequence

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import largest, take, total
from jigo.expr.evaluation import contract
from jigo.expr.graph import ZERO, Axis, Expr, build, in_order, known, shape_of, without
from jigo.expr.operand import Value
from jigo.expr.primitive import Access, AxisOp, align

# Past this size, a triangular inverse is worth importing SciPy for: it is quicker, and keeps more digits.
SMALL_MATRIX = 32


def broadcast(x: Expr, axes: Sequence[Axis]) -> Expr:
    """x, made to run along all of `axes`."""
    return x if all(axis in x.axes for axis in axes) else x + known(np.zeros(shape_of(axes)), axes)


def dot(a: Expr, b: Expr, axis: Axis) -> Expr:
    """`total(a * b, axis)`, without holding the products where both are data."""
    if a.unknowns or b.unknowns or axis not in a.axes or axis not in b.axes:
        return total(a * b, axis)
    axes = without(in_order(a.axes + b.axes), axis)
    return known(contract(a.detail, a.axes, b.detail, b.axes, axes), axes)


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


class _Whiten(AxisOp):
    is_smooth = True

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        matrix = self.reads(x).across
        square = (*(axis for axis in x.axes if axis not in matrix), *matrix)
        return align(_inverse_cholesky(align(inputs[0], x.axes, square)), square, x.axes)

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return whiten(args[0], x.detail)

    def reads(self, x: Expr) -> Access:
        return Access(across=(x.detail, x.detail.twin))

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        """dW = −Φ(W·dC·Wᵀ)·W, where Φ keeps the lower triangle and half of the diagonal."""
        axis = x.detail
        keep = (axis.twin.positions <= axis.positions) - 0.5 * identity(axis)
        w_t = transpose(x, axis)
        lower = -matmul(matmul(w_t, keep * matmul(adjoint, w_t, axis), axis), x, axis)
        return [0.5 * (lower + transpose(lower, axis))]


WHITEN = _Whiten("whiten")


def whiten(matrix: Expr, axis: Axis) -> Expr:
    """W with W·matrix·Wᵀ = I, lower triangular along (axis, axis.twin); NaN unless positive definite."""
    matrix = broadcast(matrix, (axis, axis.twin))
    return build(WHITEN, (matrix,), matrix.axes, axis)


def _inverse_cholesky(matrices: np.ndarray) -> np.ndarray:
    try:
        roots = np.linalg.cholesky(matrices)
        if roots.shape[-1] <= SMALL_MATRIX:
            return np.tril(np.linalg.inv(roots))
        from scipy.linalg.lapack import dtrtri

        return np.reshape([dtrtri(each, lower=1)[0] for each in roots.reshape(-1, *roots.shape[-2:])], roots.shape)
    except np.linalg.LinAlgError:
        if matrices.ndim == 2:
            return np.full(matrices.shape, np.nan)
        return np.stack([_inverse_cholesky(matrix) for matrix in matrices])


def cholesky(matrix: Expr, axis: Axis) -> Expr:
    """The lower triangular L with L·Lᵀ = matrix, which is matrix·Wᵀ."""
    return matmul(matrix, transpose(whiten(matrix, axis), axis), axis)


def log_det(matrix: Expr, axis: Axis) -> Expr:
    """Of a positive definite matrix. A term that is always 0 gives the gradient as the inverse, in one product."""
    inner, w = axis.twin.twin, ops.held(whiten(matrix, axis))
    columns = rename(w, axis, inner)
    trace = total(dot(rename(columns, axis.twin, axis), columns, inner) * matrix, axis.twin, axis)
    return (trace - ops.held(trace)) - 2 * total(ops.log(diagonal(w, axis)), axis)


def log_sum_exp(x: Expr, axis: Axis) -> Expr:
    shift = ops.maximum(largest(x, axis), np.finfo(float).min)
    return shift + ops.log(total(ops.exp(x - shift), axis))
