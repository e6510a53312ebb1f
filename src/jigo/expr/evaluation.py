"""Expressions evaluated with NumPy, for a batch of values of the unknowns at once."""

import string
from collections.abc import Mapping, Sequence

import numpy as np

from jigo.expr import ops
from jigo.expr.graph import Axes, Axis, Expr, in_order, shape_of, walk
from jigo.expr.operand import Op

# Elements in the largest intermediate array: batches are cut so that it stays in cache.
CHUNK = 1 << 16
_ALL = slice(None)


def evaluate(x: Expr, values: Mapping[Expr, np.ndarray], axes: Sequence[Axis] | None = None) -> np.ndarray:
    """`x` shaped (batch, *axes), from each unknown's values shaped (batch, *its axes).

    With no values the batch has one member. The result may be a view, and must not be changed.
    """
    return evaluate_all([x], values, [x.axes if axes is None else axes])[0]


def evaluate_all(
    roots: Sequence[Expr], values: Mapping[Expr, np.ndarray], axes: Sequence[Sequence[Axis]] | None = None
) -> list[np.ndarray]:
    """As `evaluate`, for several expressions that share their work."""
    batch = max(map(len, values.values()), default=1)
    order = walk(roots, operands)
    step = max(CHUNK // max([1, *(x.size for x in order if x.args)]), 1)
    if step >= batch or not any(x.args for x in roots):
        results = _run(order, roots, values)
    else:
        results = [np.empty((batch, *shape_of(x.axes))) for x in roots]
        for start in range(0, batch, step):
            part = slice(start, start + step)
            chunk = {u: v if len(v) == 1 else v[part] for u, v in values.items()}
            for result, piece in zip(results, _run(order, roots, chunk), strict=True):
                result[part] = piece
    wanted = axes or [x.axes for x in roots]
    return [
        _stretched(align(result, x.axes, to), (batch, *shape_of(to)))
        for result, x, to in zip(results, roots, wanted, strict=True)
    ]


def array(x: Expr, axes: Sequence[Axis] | None = None) -> np.ndarray:
    """The values of an expression that has no unknowns, shaped like `axes`."""
    axes = x.axes if axes is None else axes
    return _stretched(align(np.asarray(x.detail), x.axes, axes), shape_of(axes))


def _stretched(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return values if values.shape == shape else np.broadcast_to(values, shape)


def align(values: np.ndarray, axes: Sequence[Axis], to: Sequence[Axis]) -> np.ndarray:
    """`values`, whose last dimensions are `axes`, viewed so that they broadcast against `to`."""
    if axes == to:
        return values
    values = np.asarray(values)
    if len(axes) > 1:
        lead = values.ndim - len(axes)
        values = values.transpose([*range(lead), *[lead + axes.index(axis) for axis in to if axis in axes]])
    return values[(..., *[_ALL if axis in axes else None for axis in to])]


def is_contraction(x: Expr) -> bool:
    return x.op == "total" and x.args[0].op is ops.multiply


def operands(x: Expr) -> Sequence[Expr]:
    """A sum of products is one matrix product: the products themselves are never held."""
    return x.args[0].args if is_contraction(x) else x.args


def _run(order: list[Expr], roots: Sequence[Expr], values: Mapping[Expr, np.ndarray]) -> list[np.ndarray]:
    done: dict[Expr, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for x in order:
            if x.op == "unknown":
                done[x] = values[x]
            elif not x.args:
                done[x] = x.detail
            elif is_contraction(x):
                a, b = x.args[0].args
                done[x] = contract(done[a], a.axes, done[b], b.axes, x.axes)
            else:
                done[x] = compute(x, [done[arg] for arg in x.args])
    return [np.asarray(done[x]) for x in roots]


def compute(x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """One node, from its arguments' values. Leading dimensions beyond the axes are a batch."""
    first, axis = x.args[0], x.detail
    if isinstance(x.op, Op):
        if x.axes:
            inputs = [
                value if arg.axes == x.axes or not (arg.axes or arg.unknowns) else align(value, arg.axes, x.axes)
                for value, arg in zip(inputs, x.args, strict=True)
            ]
        return np.asarray(x.op.numpy(*inputs), dtype=float)
    if x.op == "total":
        return inputs[0].sum(first.axes.index(axis) - len(first.axes))
    if x.op == "peak":
        return inputs[0].max(first.axes.index(axis) - len(first.axes))
    if x.op == "whiten":
        rest = [other for other in x.axes if other not in (axis, axis.twin)]
        square = (*rest, axis, axis.twin)
        return align(whitener(align(inputs[0], x.axes, square)), square, x.axes)
    index = x.args[1]
    if x.op == "take":
        return _take(inputs[0], first.axes, axis, np.asarray(inputs[1]), index.axes, x.axes)
    return _scatter(np.asarray(inputs[0]), first.axes, axis, np.asarray(inputs[1]), index.axes, x.axes)


def whitener(matrices: np.ndarray) -> np.ndarray:
    """The inverse of each matrix's Cholesky factor; NaN where it is not positive definite."""
    try:
        return np.tril(np.linalg.inv(np.linalg.cholesky(matrices)))
    except np.linalg.LinAlgError:
        if matrices.ndim == 2:
            return np.full(matrices.shape, np.nan)
        return np.stack([whitener(matrix) for matrix in matrices])


def contract(a: np.ndarray, a_axes: Axes, b: np.ndarray, b_axes: Axes, axes: Axes) -> np.ndarray:
    letters = dict(zip(in_order(a_axes + b_axes), string.ascii_letters, strict=False))
    left, right, result = ("..." + "".join(map(letters.__getitem__, each)) for each in (a_axes, b_axes, axes))
    # BLAS repays the search for a route to it only where the two sides have different axes.
    return np.einsum(f"{left},{right}->{result}", a, b, optimize=a.size * b.size > 10**6 and a_axes != b_axes)


def _coordinates(axes: Axes, axis: Axis, index: np.ndarray, index_axes: Axes, over: Axes) -> list[np.ndarray]:
    """For each element of `over`, its place in an array along `axes`, with `index` standing for `axis`."""
    return [
        align(index.astype(np.intp), index_axes, over) if each is axis else align(np.arange(each.size), (each,), over)
        for each in axes
    ]


def _take(values: np.ndarray, axes: Axes, axis: Axis, index: np.ndarray, index_axes: Axes, to: Axes) -> np.ndarray:
    if len(axes) == 1:
        return np.take(values, index.astype(np.intp), axis=-1)
    places: tuple = (..., *_coordinates(axes, axis, index, index_axes, to))
    return values[places]


def _scatter(values: np.ndarray, axes: Axes, axis: Axis, index: np.ndarray, index_axes: Axes, to: Axes) -> np.ndarray:
    if axes == index_axes and len(to) == 1 and values.ndim == len(axes) == 1:
        return np.bincount(index.astype(np.intp), values, axis.size).astype(float)
    over = in_order((*axes, *index_axes, *(each for each in to if each is not axis)))
    batch = values.shape[: values.ndim - len(axes)]
    members, size = int(np.prod(batch)), int(np.prod(shape_of(to)))
    places = np.ravel_multi_index(_coordinates(to, axis, index, index_axes, over), shape_of(to))
    places = np.add.outer(size * np.arange(members), np.broadcast_to(places, shape_of(over)))
    weights = np.broadcast_to(align(values, axes, over), batch + shape_of(over))
    return np.bincount(places.ravel(), weights.ravel(), members * size).reshape(batch + shape_of(to)).astype(float)
