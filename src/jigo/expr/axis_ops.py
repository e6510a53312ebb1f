"""The primitives that sum and index along an axis, each with its constructor, which simplifies as it builds."""

from collections.abc import Iterable, Sequence

import numpy as np

from jigo.expr import ops
from jigo.expr.graph import ZERO, Axes, Axis, Expr, as_expr, build, in_order, known, shape_of, walk, without
from jigo.expr.operand import Op, Value
from jigo.expr.primitive import CONSTANT, Access, AxisOp, SharingOp, align


class AxisReduction(AxisOp):
    """Its argument with one axis combined away."""

    commutes_with_take = True

    def reads(self, x: Expr) -> Access:
        return Access(across=(x.detail,))


def dimension_of(x: Expr) -> int:
    """Where the axis of x lies among the dimensions of its first argument, counted from the end."""
    return x.args[0].axes.index(x.detail) - len(x.args[0].axes)


class _Sum(AxisReduction):
    is_smooth = is_linear = True

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return inputs[0].sum(dimension_of(x))

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return _total(args[0], x.detail)

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        return [adjoint]


TOTAL = _Sum("total")


def total(x: Value, *axes: Axis) -> Expr:
    """The sum of x over `axes`."""
    x = as_expr(x)
    for axis in axes:
        x = _total(x, axis)
    return x


def _total(x: Expr, axis: Axis) -> Expr:
    if axis.size == 0:
        return ZERO
    if axis not in x.axes:
        return x if x is ZERO else x * known(axis.size)
    if x.op is ops.negative:
        return -_total(x.args[0], axis)
    if x.op is ops.multiply:
        for outer, inner in (x.args, x.args[::-1]):
            if axis not in outer.axes:
                return outer * _total(inner, axis)
    return build(TOTAL, (x,), without(x.axes, axis), axis)


class _Largest(AxisReduction):
    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return inputs[0].max(dimension_of(x))

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return largest(args[0], x.detail)

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        return []


LARGEST = _Largest("largest")


def largest(x: Expr, axis: Axis) -> Expr:
    """The largest x along `axis`, for use as a shift: gradients treat it as a constant."""
    return build(LARGEST, (x,), without(x.axes, axis), axis) if axis in x.axes else x


class _Take(AxisOp):
    is_smooth = is_linear = commutes_with_take = True

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        axes, index = x.args[0].axes, np.asarray(inputs[1])
        if len(axes) == 1:
            return np.take(inputs[0], index.astype(np.intp), axis=-1)
        places: tuple = (..., *_coordinates(x, index, axes, x.axes))
        return inputs[0][places]

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return take(args[0], x.detail, args[1])

    def reads(self, x: Expr) -> Access:
        return Access(gather=x.args[1])

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        return [scatter(adjoint, x.detail, x.args[1], x.args[0].axes)]


TAKE = _Take("take")


def take(x: Value, axis: Axis, index: Value) -> Expr:
    """x with its place along `axis` chosen by `index`, which depends on no unknown."""
    x, index = as_expr(x), as_expr(index)
    if axis not in x.axes or index is axis.positions:
        return x
    if x is axis.positions:
        return index
    if x.op is TAKE and axis not in without(x.args[0].axes, x.detail):
        return take(x.args[0], x.detail, take(x.args[1], axis, index))
    if isinstance(x.op, Op) and not index.axes:
        return restrict([x], axis, index)[0]  # later rules can see through f(a[0]), but not f(a)[0]
    return build(TAKE, (x, index), in_order(without(x.axes, axis) + index.axes), axis)


def restrict(roots: Sequence[Expr], axis: Axis, index: Expr) -> list[Expr]:
    """`take`, done on the leaves, so that nothing is computed for the places that are not taken."""

    def inputs_of(x: Expr) -> Sequence[Expr]:
        if x.op is SCATTER and index.size < axis.size and set(index.axes).isdisjoint((x.detail, *scattered_axes(x))):
            is_carried = axis in x.axes and axis in x.args[0].axes and axis not in (x.detail, *x.args[1].axes)
            return x.args[:1] if is_carried else ()
        # Below a sum or a take along one of the index's own axes, that axis means something else.
        if isinstance(x.op, SharingOp) and (
            index.size > axis.size or not set(index.axes).isdisjoint(x.op.reads(x).across)
        ):
            return ()  # nor is a recurrence run again for each row of a series
        return () if x.args and x.detail in index.axes else along(x, axis)

    done: dict[Expr, Expr] = {}
    for x in walk(roots, inputs_of):
        if (inputs := inputs_of(x)) and x.op is SCATTER:
            done[x] = scatter(done[x.args[0]], x.detail, x.args[1], (*without(x.axes, axis), *index.axes))
        elif inputs:
            done[x] = x.op.rebuild(x, [done[arg] if arg in inputs else arg for arg in x.args])
        else:
            done[x] = take(x, axis, index)
    return [done[x] for x in roots]


def along(x: Expr, axis: Axis) -> Sequence[Expr]:
    """The arguments from which x is computed place by place along `axis`."""
    if axis not in x.axes or not x.op.place_by_place(x, axis):
        return ()
    return [arg for arg in (x.args[1:] if x.detail is axis else x.args) if axis in arg.axes]


class _Scatter(AxisOp):
    is_smooth = is_linear = True

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
        (values, index), axes = map(np.asarray, inputs), x.args[0].axes
        if axes == x.args[1].axes and len(x.axes) == 1 and values.ndim == len(axes) == 1:
            return np.bincount(index.astype(np.intp), values, x.size).astype(float)
        over, shape, batch = scattered_axes(x), shape_of(x.axes), values.shape[: values.ndim - len(axes)]
        kept, by = without(x.axes, x.detail), x.args[1].axes
        is_plain = x.size > 1000 and len(by) <= 1 and set(over) - set(kept) == set(by) and x.detail not in by
        if is_plain and len(np.unique(index)) == index.size:  # nothing to add, so it is a copy
            found = np.zeros(batch + shape)
            moved = np.moveaxis(found, len(batch) + x.axes.index(x.detail), -1)
            moved[..., index.astype(np.intp)] = align(values, axes, (*kept, *by))
            return found
        members = int(np.prod(batch))
        places = np.ravel_multi_index(_coordinates(x, index, x.axes, over), shape)
        places = np.add.outer(x.size * np.arange(members), np.broadcast_to(places, shape_of(over)))
        weights = np.broadcast_to(align(values, axes, over), batch + shape_of(over))
        return np.bincount(places.ravel(), weights.ravel(), members * x.size).reshape(batch + shape).astype(float)

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        return scatter(args[0], x.detail, args[1], x.axes)

    def reads(self, x: Expr) -> Access:
        summed = (axis for axis in scattered_axes(x) if axis not in x.axes)
        return Access(across=(x.detail, *summed), scatter=x.args[1])

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        spread_along = (axis for axis in scattered_axes(x) if axis not in x.args[0].axes)
        return [total(take(adjoint, x.detail, x.args[1]), *spread_along)]


SCATTER = _Scatter("scatter")


def scatter(x: Value, axis: Axis, index: Value, axes: Iterable[Axis]) -> Expr:
    """An array along `axes`, with each element of x added at the place along `axis` that `index` gives.

    It is the adjoint of `take`.
    """
    x, index, axes = as_expr(x), as_expr(index), in_order(axes)
    if index.op is CONSTANT:
        is_there = ops.equal(axis.positions, index)
        return ops.where(is_there, total(x, *(each for each in x.axes if each is axis or each not in axes)), 0)
    return ZERO if x is ZERO else build(SCATTER, (x, index), axes, axis)


def scattered_axes(x: Expr) -> Axes:
    """The axes of the terms that a scatter adds up."""
    return in_order((*x.args[0].axes, *x.args[1].axes, *without(x.axes, x.detail)))


def _coordinates(x: Expr, index: np.ndarray, axes: Axes, over: Axes) -> list[np.ndarray]:
    """For each element of `over`, its place in an array along `axes`, with the index of x standing for its axis."""
    return [
        align(index.astype(np.intp), x.args[1].axes, over)
        if axis is x.detail
        else align(np.arange(axis.size), (axis,), over)
        for axis in axes
    ]
