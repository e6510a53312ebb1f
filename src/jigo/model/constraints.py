"""Each unknown as a smooth one-to-one function of free real numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import LKJ, Dirichlet
from jigo.expr import Axis, Expr, Range
from jigo.model.bound import Variable
from jigo.records import record

Bounds = tuple[Expr, Expr]


@record
class Freed:
    """`value` as a function of the unknown `free`, and the log of that map's Jacobian, per `batch`."""

    free: Expr
    value: Expr
    log_jacobian: Expr
    batch: tuple[Axis, ...]


def free_all(variables: Sequence[Variable], limits: Mapping[Expr, Bounds] | None = None) -> dict[Expr, Freed]:
    """Each variable's unknown in free coordinates alone. `limits` narrows some supports."""
    freed: dict[Expr, Freed] = {}
    for variable in variables:
        lower, upper = map(ex.as_expr, variable.distribution.support())
        if limits and variable.value in limits:
            lower, upper = ex.maximum(lower, limits[variable.value][0]), ex.minimum(upper, limits[variable.value][1])
        if lower.unknowns or upper.unknowns:
            lower, upper = ex.substitute([lower, upper], {x: each.value for x, each in freed.items()})
        freed[variable.value] = _freed(variable, lower, upper)
    return freed


def _freed(variable: Variable, lower: Expr, upper: Expr) -> Freed:
    if isinstance(variable.distribution, Dirichlet):
        return _simplex(variable)
    if isinstance(variable.distribution, LKJ):
        return _correlations(variable)
    free = real = ex.unknown(variable.name, variable.axes)
    log_jacobian = ex.ZERO
    if variable.distribution.discrete:  # not one-to-one, so this serves only to find points in the support
        return Freed(free, ex.minimum(ex.floor(_interval(real, lower, upper + 1)[0]), upper), ex.ZERO, variable.axes)
    if rises_from_its_floor(variable, lower, upper):
        return Freed(free, lower + ex.cumulative(ex.exp(free), variable.axes[-1]), free, variable.axes)
    if variable.ordered:  # the first as it is, then positive steps
        is_first = ex.equal(variable.axes[-1].positions, 0)
        real = ex.cumulative(ex.where(is_first, free, ex.exp(free)), variable.axes[-1])
        log_jacobian = ex.weigh(~is_first, free)
    value, log_derivative = _interval(real, lower, upper)
    return Freed(free, value, log_jacobian + log_derivative, variable.axes)


def rises_from_its_floor(variable: Variable, lower: Expr, upper: Expr) -> bool:
    """Whether it is a floor plus positive steps. Steps in its log would all depend on a first value near the floor."""
    has_floor = not (lower.axes or lower.unknowns) and bool(ex.decided(lower > -np.inf))
    return variable.ordered and has_floor and ex.decided(upper < np.inf) is False


def _interval(z: Expr, lower: Expr, upper: Expr) -> tuple[Expr, Expr]:
    """An increasing map of z onto (lower, upper), and the log of its derivative."""
    has_lower, has_upper = (ex.ONE if end.unknowns else abs(end) < np.inf for end in (lower, upper))

    def by_ends(both: Expr, below: Expr, above: Expr, neither: Expr) -> Expr:
        return ex.where(has_lower, ex.where(has_upper, both, below), ex.where(has_upper, above, neither))

    if ex.decided(has_upper) is False and ex.decided(has_lower) is not None:  # the usual cases, built quickly
        return (lower + ex.exp(z), z) if ex.decided(has_lower) else (z, ex.ZERO)
    width = upper - lower
    return (
        by_ends(lower + width * ex.logistic(z), lower + ex.exp(z), upper - ex.exp(-z), z),
        by_ends(ex.log(width) - ex.softplus(-z) - ex.softplus(z), z, -z, ex.ZERO),
    )


def _simplex(variable: Variable) -> Freed:
    """The softmax of K − 1 free numbers and a 0. The Jacobian is the product of all K shares."""
    axis = variable.axes[-1]
    fewer = Axis(axis.name, axis.size - 1)
    free = ex.unknown(variable.name, (*variable.batch, fewer))
    logits = _placed(free, fewer, np.arange(axis.size) - 1, [axis])
    log_shares = logits - ex.log_sum_exp(logits, axis)
    return Freed(free, ex.exp(log_shares), log_shares, variable.axes)


def _correlations(variable: Variable) -> Freed:
    """L·Lᵀ, where row i of L is (sinh z, 1, 0, …) scaled to length 1.

    Scaling has Jacobian Lᵢᵢ^(i+2) and L·Lᵀ has Lᵢᵢ^(K−i−1): together Lᵢᵢ^(K+1) for each row.
    """
    axis = variable.axes[-2]
    pairs = Axis(axis.name, axis.size * (axis.size - 1) // 2)
    free = ex.unknown(variable.name, (*variable.batch, pairs))
    numbers = np.full((axis.size, axis.size), -1)
    numbers[np.tril_indices(axis.size, -1)] = np.arange(pairs.size)
    rows = _placed((ex.exp(free) - ex.exp(-free)) / 2, pairs, numbers, [axis, axis.twin]) + ex.identity(axis)
    square_length = ex.total(rows * rows, axis.twin)
    root = rows / ex.sqrt(square_length)
    value = ex.where(ex.identity(axis), 1, ex.matmul(root, ex.transpose(root, axis), axis))
    log_cosh = ex.total(ex.logaddexp(free, -free) - np.log(2), pairs)
    return Freed(free, value, log_cosh - (axis.size + 1) / 2 * ex.total(ex.log(square_length), axis), variable.batch)


def _placed(x: Expr, axis: Axis, numbers: np.ndarray, axes: Sequence[Axis]) -> Expr:
    """Element `numbers` of x at each place along `axes`, and 0 where that is −1."""
    return (
        ex.where(ex.known(numbers >= 0, axes), ex.take(x, axis, ex.known(numbers.clip(0), axes)), 0)
        if axis.size
        else ex.ZERO
    )


def support_of(variable: Variable, parents: Mapping[Expr, Range]) -> Range:
    """The values that any element of a variable can take, whatever its parents are."""
    ends = [ex.as_expr(end) for end in variable.distribution.support()]
    lower, upper = (
        ex.value_range(end, parents, coarse=True)[side] if end.unknowns else end.detail for side, end in enumerate(ends)
    )
    lower, upper = np.fmax(np.min(lower, initial=np.inf), -np.inf), np.fmin(np.max(upper, initial=-np.inf), np.inf)
    is_tied = variable.ordered or variable.distribution.rank or any(end.unknowns or end.axes for end in ends)
    return Range(lower, upper, not (is_tied or variable.distribution.discrete))


def supports_of(variables: Sequence[Variable]) -> dict[Expr, Range]:
    supports: dict[Expr, Range] = {}
    for variable in variables:
        supports[variable.value] = support_of(variable, supports)
    return supports


def scattered_points(variables: Sequence[Variable], count: int, reach: float = 2) -> dict[Expr, np.ndarray]:
    """The same few points each time, spread over the unknowns' supports."""
    freed, rng = free_all(variables), np.random.default_rng(0)
    free = {each.free: rng.uniform(-reach, reach, (count, *ex.shape_of(each.free.axes))) for each in freed.values()}
    values = ex.evaluate_all([each.value for each in freed.values()], free, [x.axes for x in freed])
    return dict(zip(freed, values, strict=True))
