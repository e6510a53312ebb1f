"""Means and variances without draws, which many formulas have though their distribution is not known.

As in the families, inf marks a moment that is infinite, and NaN one that is undefined.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jigo import expr as ex
from jigo.distributions import Univariate
from jigo.expr import Axes, Expr
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.functions import FunctionOfPart
from jigo.posterior.marginals.independence import are_independent, shared_along
from jigo.posterior.marginals.noise import expected, moment_formula, noise_variance
from jigo.posterior.marginals.routes import is_long, marginal_of, one_source


def exact_moment(x: Expr, axes: Axes, graph: DrawGraph, order: int) -> np.ndarray | None:
    """The mean (order 1) or the variance (order 2) of each element, or None where only draws can tell."""
    if graph.is_sampled(x := graph.resolved(x)):
        return None
    with np.errstate(all="ignore"):
        if _divides_by_zero(x, graph):
            return np.full(ex.shape_of(axes), np.nan)
        found = None if is_long(x) else (_mean if order == 1 else _variance)(x, graph)
    return None if found is None else ex.array(found, axes)


def average(marginal: Univariate, function: Callable[[np.ndarray], np.ndarray], breaks: list[np.ndarray]) -> np.ndarray:
    """E function(X) for each member. The function takes arrays shaped (n, *batch), and may turn at `breaks`."""
    from jigo.distributions.summaries.averages import Task
    from jigo.distributions.summaries.expectation import average_of, blocks
    from jigo.distributions.summaries.memberwise import Memberwise

    flat, shape = marginal.flattened(), marginal.batch_shape
    usual = np.broadcast_to(flat.some_point(), flat.batch_shape).astype(float).reshape(shape)
    each, averaged = Memberwise(function, shape, usual), average_of(flat)
    cuts = np.reshape(breaks, (len(breaks), -1)) if breaks else None

    def of(members: np.ndarray) -> np.ndarray:
        return averaged(
            Task(lambda x, which: each(members[which], x), members, None if cuts is None else cuts[:, members])
        )

    with np.errstate(all="ignore"):
        return np.concatenate([np.empty(0), *map(of, blocks(usual.size, 16))]).reshape(shape)


def _divides_by_zero(root: Expr, graph: DrawGraph) -> bool:
    """Whether a term is divided by something that can be 0, however rarely: then no mean exists."""
    for x in ex.walk([root], lambda x: x.args if x.op.is_linear else ()):
        exponents = ex.powers_of(x).exponents if not x.op.is_linear else {}
        for base in (base for base, k in exponents.items() if k <= -1):
            if len(exponents) > 1 and one_source([*exponents], x.axes, graph):
                continue  # the others may vanish with it, as in (exp(v) − 1) / v
            if marginal := marginal_of(base, base.axes, graph):
                lower, upper = marginal.distribution.support()
                is_count = marginal.distribution.discrete
                if np.any(marginal.distribution.logpdf(0) > -np.inf if is_count else (lower < 0) & (upper > 0)):
                    return True
    return False


def _of_one_source(x: Expr, graph: DrawGraph, order: int) -> Expr | None:
    if marginal := marginal_of(x, x.axes, graph):
        values = marginal.distribution.mean_formula() if order == 1 else marginal.distribution.variance_formula()
    elif found := one_source([x], x.axes, graph):
        function, base = FunctionOfPart(x, found[0], x.axes), found[1].distribution
        values = mean = average(base, function, function.breaks())
        if order == 2:
            centre = np.where(np.isfinite(mean), mean, 0)
            values = average(base, lambda y: (function(y) - centre) ** 2, function.breaks())
            values = np.where(np.isfinite(mean), values, np.abs(mean))
    else:
        return None
    return ex.known(np.broadcast_to(values, ex.shape_of(x.axes)), x.axes)


def _factors(x: Expr, graph: DrawGraph) -> tuple[Expr, Expr] | None:
    """x as the product of two independent parts."""
    if x.op not in (ex.multiply, ex.divide) or (x.op is ex.divide and x.args[0] is ex.ONE):
        return None
    pair = (x.args[0], x.args[1] if x.op is ex.multiply else 1 / x.args[1])
    return pair if not all(each.unknowns for each in pair) or are_independent(pair, graph) else None


def _mean(x: Expr, graph: DrawGraph) -> Expr | None:
    if not x.unknowns:
        return x
    is_linear = x.op.is_linear or (x.op is ex.where and not x.args[0].unknowns)
    if x.op is not ex.negative and (found := _of_one_source(x, graph, 1)) is not None:  # −x needs no integral
        return found
    if x.op is ex.UNKNOWN:  # the mean of its mean, given its parents
        variable = graph.variable(x)
        formula = moment_formula(variable, 1) if variable else None
        return None if formula is None else _mean(formula, graph)
    if (parts := x.args if is_linear else _factors(x, graph)) is None:
        return None
    means = [mean for each in parts if (mean := _mean(each, graph)) is not None]
    return None if len(means) < len(parts) else ex.rebuild(x, means) if is_linear else means[0] * means[1]


def _variance(x: Expr, graph: DrawGraph) -> Expr | None:
    if not x.unknowns:
        return ex.ZERO
    for attempt in (lambda x, graph: _of_one_source(x, graph, 2), _by_noise, _of_independent_parts):
        if (found := attempt(x, graph)) is not None:
            return found
    return None


def _by_noise(x: Expr, graph: DrawGraph) -> Expr | None:
    """Var x = E Var[x | unknowns] + Var E[x | unknowns]."""
    noise = noise_variance(x, graph)
    centre = noise and expected(x, noise[1])
    if not (noise and centre):
        return None
    graph = centre[1]
    first, second = _mean(graph.resolved(noise[0]), graph), _variance(graph.resolved(centre[0]), graph)
    return None if first is None or second is None else first + second


def _of_independent_parts(x: Expr, graph: DrawGraph) -> Expr | None:
    parts = [each for each in x.args if each.unknowns]
    if pair := _factors(x, graph):
        found = [y for moment in (_mean, _variance) for each in pair if (y := moment(each, graph)) is not None]
        if len(found) < 4:
            return None
        a, b, of_a, of_b = found
        return ex.weigh(of_a, b * b) + ex.weigh(of_b, a * a) + ex.weigh(ex.minimum(of_a, of_b), ex.maximum(of_a, of_b))
    if x.op is ex.TOTAL and (form := ex.linear_form(x, x.unknowns)) and len(form.terms) == 1 and not x.axes:
        # A weighted sum of the labels of one unknown, each of which may come in many rows.
        [term] = form.terms
        atom = term.atom
        if len(atom.axes) == 1 and not shared_along(atom, atom.axes[0], graph):
            weights, each = ex.placed(term.coefficient, term.summed, atom.axes, term.places), _variance(atom, graph)
            return None if each is None else ex.total(ex.weigh(weights * weights, each), *atom.axes)
    if x.op not in (ex.add, ex.subtract, ex.negative) or not are_independent(parts, graph):
        return None
    variances = [y for each in parts if (y := _variance(each, graph)) is not None]
    return sum(variances, ex.ZERO) if len(variances) == len(parts) else None
