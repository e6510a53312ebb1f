"""Interval arithmetic: the values that an expression can take as its unknowns roam their supports."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import LARGEST, SCATTER, TAKE, TOTAL
from jigo.expr.flattening import is_flattening
from jigo.expr.graph import Expr, walk
from jigo.expr.operand import Op
from jigo.expr.picks import as_pick
from jigo.expr.primitive import UNKNOWN, align
from jigo.expr.scans import Recurrence, Scan
from jigo.expr.special import log_ndtr

Ends = tuple[np.ndarray, np.ndarray]


class Range(NamedTuple):
    """Bounds for each element. They are NaN where a value may be undefined, as in the log of a negative.

    If `tight`, the bounds are reached or approached, so what lies between them does happen.
    """

    lower: np.ndarray
    upper: np.ndarray
    tight: bool


def value_range(root: Expr, supports: Mapping[Expr, Range], coarse: bool = False) -> Range:
    """Each unknown's Range must be scalar. If `coarse`, so is every other: quick, but never tight."""
    done: dict[Expr, Range] = {}
    with np.errstate(all="ignore"):
        for x in walk([root]):
            if x.op is UNKNOWN:
                done[x] = supports[x] if coarse else _spread(supports[x], x)
            elif not x.args:
                values = np.asarray(x.detail)
                ends = (values.min(initial=np.inf), values.max(initial=-np.inf)) if coarse else (values, values)
                lower, upper = (np.where(np.isfinite(end), end, np.nan) for end in ends)
                done[x] = Range(lower, upper, not coarse)
            elif picked := as_pick(x):
                done[x] = _of_any(x, picked[0], done[picked[0]], coarse)
            else:
                done[x] = _range_of(x, [done[arg] for arg in x.args], coarse)
    return done[root]


def _spread(scalar: Range, x: Expr) -> Range:
    shape = [axis.size for axis in x.axes]
    return Range(np.broadcast_to(scalar.lower, shape), np.broadcast_to(scalar.upper, shape), scalar.tight)


def _of_any(x: Expr, array: Expr, span: Range, coarse: bool) -> Range:
    """Of x, which is any one element of `array`."""
    if coarse:
        return Range(span.lower, span.upper, False)
    axes = (*x.axes, x.detail)
    lower, upper = (align(end, array.axes, axes) for end in span[:2])
    return _spread(Range(lower.min(-1), upper.max(-1), False), x)


def _range_of(x: Expr, args: Sequence[Range], coarse: bool) -> Range:
    # An unknown that appears twice moves both places at once, which intervals cannot follow.
    tight = all(arg.tight for arg in args) and sum(len(arg.unknowns) for arg in x.args) == len(x.unknowns)
    if isinstance(x.op, Op):
        spans = [
            (each.lower, each.upper)
            if coarse
            else (align(each.lower, arg.axes, x.axes), align(each.upper, arg.axes, x.axes))
            for each, arg in zip(args, x.args, strict=True)
        ]
        if x.op is ops.multiply and x.args[0] is x.args[1]:
            least, most = _absolute(spans[0])
            return Range(least**2, most**2, False)
        if x.op in _MONOTONE:
            return Range(*_corners(x.op, *spans), tight)
        if x.op is ops.divide:
            return Range(*_corners(ops.multiply, spans[0], _reciprocal(spans[1])), tight and _has_one_sign(spans[1]))
        if x.op in _LOOSE:
            return Range(*_LOOSE[x.op](*spans), False)
    if isinstance(x.op, Scan):
        carried = _of_carries(x.op.recurrence, args)[x.op.number]
        return carried if coarse else _spread(carried, x)
    if x.op not in (TAKE, TOTAL, LARGEST) and not is_flattening(x):
        lower, upper = (0.0, 1.0) if x.op in ops.CONDITIONS else (-np.inf, np.inf)
        anything = Range(np.asarray(lower), np.asarray(upper), False)
        return anything if coarse else _spread(anything, x)
    if coarse:
        count = x.detail.size if x.op is TOTAL else 1
        return Range(args[0].lower * count, args[0].upper * count, False)
    ends = [x.op.evaluate(x, [end, *(arg.detail for arg in x.args[1:])]) for end in args[0][:2]]
    separate = x.op in (TAKE, SCATTER) or all(x.detail in unknown.axes for unknown in x.unknowns)
    return Range(ends[0], ends[1], tight and separate)


def _of_carries(recurrence: Recurrence, args: Sequence[Range]) -> list[Range]:
    """Bounds that hold at the start, and that no step can leave. One that keeps moving is given up, by way of 0."""
    spans = [Range(np.min(each.lower, initial=np.inf), np.max(each.upper, initial=-np.inf), False) for each in args]
    step, count = recurrence.step, len(recurrence.carries)
    carried = np.array([each[:2] for each in spans[:count]])
    for turn in itertools.count():
        found = [Range(lower, upper, False) for lower, upper in carried]
        supports = dict(zip((*step.variables, *step.inputs), (*found, *spans[count:]), strict=True))
        results = np.array([value_range(result, supports, coarse=True)[:2] for result in step.results])
        # An undefined step only loses the bounds here, since it may come of their width alone.
        results = np.where(np.isnan(results) | np.isnan(carried), [-np.inf, np.inf], results)
        is_outside = ~(results * [-1, 1] <= carried * [-1, 1])
        if not is_outside.any():
            break
        widened = results if turn <= count else np.where(results * [-1, 1] <= 0, 0, [-np.inf, np.inf])
        carried = np.where(is_outside, widened, carried)
    return found


# Monotone in each argument, so that the extremes are at the corners.
_MONOTONE = {
    *(ops.add, ops.subtract, ops.multiply, ops.weigh, ops.negative, ops.maximum, ops.minimum, ops.logaddexp),
    *(ops.exp, ops.expm1, ops.log, ops.log1p, ops.sqrt, ops.logistic, ops.softplus, log_ndtr),
}


def _corners(op: Op, a: Ends, b: Ends | None = None) -> Ends:
    if b is None:
        values = [op(end) for end in a]
    elif op is ops.add or op is ops.subtract:
        values = [op(a[i], b[i if op is ops.add else 1 - i]) for i in (0, 1)]
    elif op is ops.multiply or op is ops.weigh:
        # An infinite end is only approached, so 0 times it is 0.
        values = [np.where((i == 0) & np.isinf(j) | (j == 0) & np.isinf(i), 0, op(i, j)) for i in a for j in b]
    else:
        values = [op(i, j) for i in a for j in b]
    return reduce(np.minimum, values), reduce(np.maximum, values)


def _has_one_sign(a: Ends) -> bool:
    return bool(np.all((a[0] >= 0) | (a[1] <= 0)))


def _reciprocal(a: Ends) -> Ends:
    crosses, is_zero = (a[0] < 0) & (a[1] > 0), (a[0] == 0) & (a[1] == 0)
    lower = np.where(crosses | (a[1] == 0), -np.inf, 1 / a[1])
    return np.where(is_zero, np.nan, lower), np.where(crosses | (a[0] == 0), np.inf, 1 / a[0])


def _absolute(a: Ends) -> Ends:
    return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])


def _where(condition: Ends, a: Ends, b: Ends) -> Ends:
    always, never = condition[0] > 0, (condition[0] == 0) & (condition[1] == 0)
    lower, upper = (
        np.where(always, a[i], np.where(never, b[i], either(a[i], b[i])))
        for i, either in enumerate((np.minimum, np.maximum))
    )
    return lower, upper


def _power(base: Ends, exponent: Ends) -> Ends:
    lower, upper = _corners(ops.power, base, exponent)
    is_whole = (exponent[0] == exponent[1]) & (exponent[0] % 1 == 0)
    signed = np.where(is_whole, np.inf, np.nan)
    return np.where(base[0] < 0, -signed, lower), np.where(base[0] < 0, signed, upper)


_LOOSE: dict[Op, Callable[..., Ends]] = {ops.absolute: _absolute, ops.where: _where, ops.power: _power}
