"""Expressions evaluated with NumPy, for a batch of values of the unknowns at once."""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import TOTAL
from jigo.expr.graph import Axes, Axis, Expr, in_order, shape_of, walk
from jigo.expr.primitive import UNKNOWN, SharingOp, align
from jigo.limits import CACHE_BLOCK

# Each unknown's values, shaped (batch, *its axes).
Values = Mapping[Expr, np.ndarray]


# Operations in all, past which the whole of an expression that has a recurrence repays its compilation.
MOST_WORK_AROUND_A_SCAN = 3e7


class MachineCode:
    """NumPy can only take a recurrence one step at a time. So the engine, which has the compiler, lends it here."""

    evaluate: ClassVar[Callable[[Sequence[Expr], Values], list[np.ndarray]] | None] = None


def evaluate(x: Expr, values: Values, axes: Sequence[Axis] | None = None) -> np.ndarray:
    """`x` shaped (batch, *axes), from each unknown's values shaped (batch, *its axes).

    With no values the batch has one member. The result may be a view, and must not be changed.
    """
    return evaluate_all([x], values, [x.axes if axes is None else axes])[0]


def evaluate_all(
    roots: Sequence[Expr], values: Values, axes: Sequence[Sequence[Axis]] | None = None
) -> list[np.ndarray]:
    """As `evaluate`, for several expressions that share their work."""
    batch = max(map(len, values.values()), default=1)
    order = walk(roots, operands)
    # The batch is cut so that the largest intermediate array stays in cache.
    step = max(CACHE_BLOCK // max([1, *(x.size for x in order if x.args)]), 1)
    if step >= batch or not any(x.args for x in roots):
        results = evaluate_nodes(order, roots, values)
    elif MachineCode.evaluate and _repays_compiling(order, batch):
        compiled = list(dict.fromkeys(x for x in roots if x.args))
        found = dict(zip(compiled, MachineCode.evaluate(compiled, values), strict=True))
        results = [found[x] if x.args else np.asarray(values.get(x, x.detail)) for x in roots]
    else:
        results = [np.empty((batch, *shape_of(x.axes))) for x in roots]
        for start in range(0, batch, step):
            part = slice(start, start + step)
            chunk = {u: v if len(v) == 1 else v[part] for u, v in values.items()}
            for result, piece in zip(results, evaluate_nodes(order, roots, chunk), strict=True):
                result[part] = piece
    wanted = axes or [x.axes for x in roots]
    return [
        _stretched(align(result, x.axes, to), (batch, *shape_of(to)))
        for result, x, to in zip(results, roots, wanted, strict=True)
    ]


def _repays_compiling(order: Sequence[Expr], batch: int) -> bool:
    has_scan = any(isinstance(x.op, SharingOp) for x in order)
    return has_scan and batch * sum(x.op.cost(x) for x in order) > MOST_WORK_AROUND_A_SCAN


def array(x: Expr, axes: Sequence[Axis] | None = None) -> np.ndarray:
    """The values of an expression that has no unknowns, shaped like `axes`."""
    axes = x.axes if axes is None else axes
    return _stretched(align(np.asarray(x.detail), x.axes, axes), shape_of(axes))


def unflattened(flat: np.ndarray, nodes: Sequence[Expr]) -> list[np.ndarray]:
    """Rows that list the elements of each node in turn, as one array for each node."""
    ends = np.cumsum([x.size for x in nodes])
    return [
        flat[:, end - x.size : end].reshape(len(flat), *shape_of(x.axes)) for x, end in zip(nodes, ends, strict=True)
    ]


def _stretched(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return values if values.shape == shape else np.broadcast_to(values, shape)


def is_contraction(x: Expr) -> bool:
    return x.op is TOTAL and x.args[0].op is ops.multiply


def operands(x: Expr) -> Sequence[Expr]:
    """A sum of products is one matrix product: the products themselves are never held."""
    return x.args[0].args if is_contraction(x) else x.args


def evaluate_nodes(order: list[Expr], roots: Sequence[Expr], values: Values) -> list[np.ndarray]:
    """The roots, where `order` walks them by their `operands`. One that holds no unknown has no batch."""
    done: dict[Expr, np.ndarray] = {}
    shared: dict = {}
    with np.errstate(all="ignore"):
        for x in order:
            if x.op is UNKNOWN:
                done[x] = values[x]
            elif not x.args:
                done[x] = x.detail
            elif is_contraction(x):
                a, b = x.args[0].args
                done[x] = contract(done[a], a.axes, done[b], b.axes, x.axes)
            elif isinstance(x.op, SharingOp):
                done[x] = x.op.evaluate(x, [done[arg] for arg in x.args], shared)
            else:
                done[x] = x.op.evaluate(x, [done[arg] for arg in x.args])
    return [np.asarray(done[x]) for x in roots]


def contract(a: np.ndarray, a_axes: Axes, b: np.ndarray, b_axes: Axes, axes: Axes) -> np.ndarray:
    letters = dict(zip(in_order(a_axes + b_axes), string.ascii_letters, strict=False))
    left, right, result = ("..." + "".join(map(letters.__getitem__, each)) for each in (a_axes, b_axes, axes))
    # BLAS repays the search for a route to it only where the two sides have different axes.
    return np.einsum(f"{left},{right}->{result}", a, b, optimize=a.size * b.size > 10**6 and a_axes != b_axes)
