"""A new observation as its expected value, given the unknowns, and the noise about that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from jigo import distributions as families, expr as ex
from jigo.distributions import Distribution, Parameter, Univariate
from jigo.distributions.composite.extra_zeros import ExtraZeros
from jigo.expr import Expr, Value
from jigo.model import Variable
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.mixing import plain

# Their mean and variance are plain arithmetic, which serves expressions as it does arrays.
_BY_FORMULA = (
    *(families.Normal, families.LogNormal, families.Gamma, families.Exponential, families.Beta),
    *(families.Laplace, families.Logistic, families.HalfNormal, families.Uniform, families.Weibull),
    *(families.Bernoulli, families.Binomial, families.BetaBinomial, families.Poisson, families.NegativeBinomial),
)


class Moment(Univariate):
    """All of its mass is at the mean or the variance of a family that has no formula for it on expressions."""

    def __init__(self, of: Univariate, order: int) -> None:
        self.given, self.of, self.order = {}, of, order

    def components(self) -> Sequence[Distribution]:
        return (self.of,)

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        return type(self)(self.of.map(change), self.order)

    def support(self) -> tuple[Value, Value]:
        return self.of.support() if self.order == 1 else (0.0, np.inf)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return np.broadcast_to(_moment(self.of, self.order), shape)


def expected(x: Expr, graph: DrawGraph) -> tuple[Expr, DrawGraph] | None:
    """E[x | unknowns], if x is linear in the new observations."""
    while noisy := [each for each in graph.responses if each in x.unknowns]:
        found = _conditional(graph.responses[noisy[-1]], 1, graph) if _is_linear(x, noisy[-1]) else None
        if found is None:
            return None
        [x], graph = ex.substitute([x], {noisy[-1]: found[0]}), found[1]
    return x, graph


def noise_variance(x: Expr, graph: DrawGraph) -> tuple[Expr, DrawGraph] | None:
    """Var[x | unknowns], if x only picks, scales, shifts and adds up the rows of one new observation."""
    noisy = [arg for arg in x.args if not arg.unknowns.isdisjoint(graph.responses)]
    if x in graph.responses:
        variable = graph.responses[x]
        is_plain = variable.parents.isdisjoint(graph.responses) and not variable.distribution.rank
        return _conditional(variable, 2, graph) if is_plain else None
    if (
        len(noisy) != 1
        or (x.op is ex.divide and noisy[0] is x.args[1])
        or not (found := noise_variance(noisy[0], graph))
    ):
        return None
    inner, graph = found
    if x.op in (ex.add, ex.subtract, ex.negative):
        return found
    if x.op in (ex.multiply, ex.divide):
        return ex.rebuild(x, [inner if arg is noisy[0] else arg * arg for arg in x.args]), graph
    if x.op is ex.TAKE or (x.op in (ex.TOTAL, ex.SCATTER) and _has_own_noises(noisy[0], graph)):
        return ex.rebuild(x, [inner, *x.args[1:]]), graph
    return None


def _has_own_noises(x: Expr, graph: DrawGraph) -> bool:
    """Whether no two elements of x hold the same row of an observation."""
    while x not in graph.responses:
        [inner] = [arg for arg in x.args if not arg.unknowns.isdisjoint(graph.responses)]
        is_spread = x.size > inner.size or (x.op is ex.TAKE and len(np.unique(x.args[1].detail)) < x.args[1].size)
        if is_spread:
            return False
        x = inner
    return True


def _is_linear(root: Expr, y: Expr) -> bool:
    for x in ex.walk([root], lambda x: x.args if y in x.unknowns else ()):
        places = [at for at, arg in enumerate(x.args) if y in arg.unknowns]
        is_scaled = (x.op is ex.multiply and len(places) == 1) or (x.op is ex.divide and places == [0])
        is_chosen = x.op is ex.where and 0 not in places
        if places and not (is_scaled or is_chosen or x.op.is_linear):
            return False
    return True


def moment_formula(variable: Variable, order: int) -> Expr | None:
    """The mean or the variance of each element, given its parents."""
    family = variable.distribution
    if isinstance(family, ExtraZeros):
        rest = replace(variable, distribution=family.rest)
        if (mean := moment_formula(rest, 1)) is None:
            return None
        return (1 - family.zero) * (mean if order == 1 else moment_formula(rest, 2) + family.zero * mean * mean)
    if isinstance(family, families.Mixture):
        return _mixed_moment(variable, family, order)
    if isinstance(family, families.Multinomial):
        family = families.Binomial.unchecked(n=family.given["n"], p=family.given["p"])
    return ex.as_expr(_moment(family, order)) if isinstance(family, _BY_FORMULA) and not variable.ordered else None


def _mixed_moment(variable: Variable, family: families.Mixture, order: int) -> Expr | None:
    """Σ wₖ mₖ, or Σ wₖ (vₖ + (mₖ − m)²)."""
    parts = [replace(variable, distribution=each) for each in family.components()]
    means, own = ([x for each in parts if (x := moment_formula(each, k)) is not None] for k in (1, order))
    if len(own) < len(parts):
        return None
    weights = [family.pick(family.weights, k) for k in range(family.size)]
    mean = sum(w * m for w, m in zip(weights, means, strict=True))
    if order == 1:
        return ex.as_expr(mean)
    return ex.as_expr(sum(w * (v + (m - mean) * (m - mean)) for w, m, v in zip(weights, means, own, strict=True)))


def _conditional(variable: Variable, order: int, graph: DrawGraph) -> tuple[Expr, DrawGraph] | None:
    family = variable.distribution
    if (formula := moment_formula(variable, order)) is not None:
        return formula, graph
    if isinstance(family, families.StudentT) and _is_above(ex.as_expr(family.df), order, graph):
        return ex.as_expr(_moment(family, order)), graph
    if isinstance(family, families.MultivariateNormal) and order == 1:
        return family.location, graph
    if not isinstance(family, Univariate) or not variable.parents.isdisjoint(graph.responses):
        return None
    if not variable.parents:
        values = _moment(plain(family, {}, variable.axes), order)
        return ex.known(np.broadcast_to(values, (1, *ex.shape_of(variable.axes)))[0], variable.axes), graph
    moment = replace(variable, value=ex.unknown(variable.name, variable.axes), distribution=Moment(family, order))
    return moment.value, graph.supposing(moment)


def _is_above(x: Expr, bound: float, graph: DrawGraph) -> bool:
    """Whether x is above a bound wherever it is known, or is one number that a sampler never drew below."""
    if not x.unknowns:
        return bool(np.all(x.detail > bound))
    return not x.axes and graph.is_sampled(graph.resolved(x)) and bool(np.all(graph.draws(x, ()) > bound))


def _moment(family: Univariate, order: int) -> Value:
    with np.errstate(all="ignore"):
        return family.mean_formula() if order == 1 else family.variance_formula()
