"""A formula as a function of one part of it, through which all of its randomness comes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Univariate, numerical
from jigo.expr import Axes, Expr, Op

# Where bounds cannot show that a derivative keeps its sign, it is probed, on a plate of up to this many labels.
MOST_PROBED = 64
# For y = op(a) or op(a, b): each argument, from y and any other argument.
INVERSES: dict[Any, Sequence[Callable[..., Expr]]] = {
    ex.exp: [ex.log],
    ex.log: [ex.exp],
    ex.logistic: [lambda y: ex.log(y) - ex.log1p(-y)],
    ex.negative: [ex.negative],
    ex.add: [ex.subtract] * 2,
    ex.subtract: [ex.add, lambda y, a: a - y],
    ex.multiply: [ex.divide] * 2,
    ex.divide: [ex.multiply, lambda y, a: a / y],
}


def bottlenecks(roots: Sequence[Expr]) -> list[Expr]:
    """The parts through which all of their randomness comes, element by element. The innermost is first."""

    def reached(stop: Expr | None) -> list[Expr]:
        def inputs(y: Expr) -> list[Expr]:
            return [arg for arg in y.args if arg.unknowns] if isinstance(y.op, Op) and y is not stop else []

        return ex.walk([x for x in roots if x.unknowns], inputs)

    unknowns = frozenset().union(*(x.unknowns for x in roots))
    first = next(iter(reached(None)), None)  # a bottleneck lies on every path to this
    above = {first}
    for y in reached(None):
        above |= {y} if not above.isdisjoint(y.args) else set()
    candidates = [y for y in reached(None) if y in above and y.unknowns == unknowns]
    return [y for y in candidates if all(isinstance(z.op, Op) or z is y for z in reached(y))]


class FunctionOfPart:
    """x as a function of its part `inner`, on arrays shaped (…, *axes)."""

    def __init__(self, x: Expr, inner: Expr, axes: Axes) -> None:
        self.axes, self.argument = axes, ex.unknown("inner", axes)
        self.formula = ex.substitute([x], {inner: self.argument})[0]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._on_arrays(self.formula)(values)

    def _on_arrays(self, x: Expr) -> Callable[[np.ndarray], np.ndarray]:
        shape, argument = ex.shape_of(self.axes), self.argument

        def function(values: np.ndarray) -> np.ndarray:
            whole = np.broadcast_shapes(np.shape(values), shape)
            flat = np.broadcast_to(values, whole).reshape(-1, *shape)
            return ex.evaluate(x, {argument: ex.align(flat, self.axes, argument.axes)}, self.axes).reshape(whole)

        return function

    @property
    def is_smooth(self) -> bool:
        return all(each.op.is_smooth for each in ex.walk([self.formula]) if each.args)

    def breaks(self) -> list[np.ndarray]:
        """Each member's points where the function turns or jumps, as far as they are plain to see."""
        found = []
        for x in ex.walk([self.formula]):
            if x.unknowns and x.op in (ex.absolute, ex.maximum, ex.minimum, ex.less, ex.less_equal):
                form = ex.linear_form(x.args[0] - (x.args[1] if x.args[1:] else 0), [self.argument])
                if form and len(form.terms) == 1:
                    found.append(np.nan_to_num(ex.array(-form.offset / form.terms[0].coefficient, self.axes)))
        return found

    def marginal(self, base: Univariate, is_whole: bool) -> numerical.Transformed | None:
        """Of a smooth function of `base`, if every member's rises or falls throughout."""
        [derivative] = ex.gradient(ex.total(self.formula, *self.axes), [self.argument])
        rises = self._direction(derivative, base)
        if rises is None:
            return None
        return numerical.Transformed(base, self, self._on_arrays(derivative), rises, is_whole, self._inverse())

    def _inverse(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """By undoing one op after another, where the part enters once."""
        x, y = self.formula, self.argument
        while x is not self.argument:
            places = [at for at, arg in enumerate(x.args) if arg.unknowns]
            if x.op not in INVERSES or len(places) != 1:
                return None
            x, y = x.args[places[0]], INVERSES[x.op][places[0]](y, *(arg for arg in x.args if not arg.unknowns))
        return self._on_arrays(y)

    def _direction(self, derivative: Expr, base: Univariate) -> np.ndarray | None:
        lower, upper = base.support()
        span = {self.argument: ex.Range(np.min(lower), np.max(upper), True)}
        if _has_pole(self.formula, span):
            return None
        least, most, _ = ex.value_range(derivative, span)
        is_defined = not np.isnan(ex.value_range(self.formula, span)[:2]).any()
        if is_defined and np.all(((least >= 0) & (most > 0)) | ((most <= 0) & (least < 0))):
            return np.broadcast_to(ex.align(most > 0, derivative.axes, self.axes), ex.shape_of(self.axes))
        if self.argument.size > MOST_PROBED:
            return None
        tails = np.geomspace(1e-12, 0.5, 60).reshape(-1, *(1 for _ in self.axes))
        points = np.concatenate([base.quantile(tails), base.isf(tails[::-1])])
        derivatives = self._on_arrays(derivative)(points)
        rises, falls = (derivatives > 0).all(0), (derivatives < 0).all(0)
        return np.asarray(rises) if np.all(rises | falls) and np.isfinite(self(points)).all() else None


def _has_pole(x: Expr, span: dict[Expr, ex.Range]) -> bool:
    """Whether x may divide by something that crosses 0: 1/v falls on each side, but not across."""
    ranges = [ex.value_range(y.args[1], span) for y in ex.walk([x]) if y.op is ex.divide and y.args[1].unknowns]
    return any(not np.all((each.lower >= 0) | (each.upper <= 0)) for each in ranges)
