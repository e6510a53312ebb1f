"""The named family that a formula of a posterior's unknowns has, given those that a solver found."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.distributions import (
    Beta,
    Binomial,
    Categorical,
    Dirichlet,
    Distribution,
    Multinomial,
    MultivariateNormal,
    Normal,
)
from jigo.expr import Axis, Expr, Term
from jigo.limits import MOST_ELEMENTS
from jigo.model import Variable, parameters_of
from jigo.planner.rewrites.conjugacy import conjugate_parameter, predictive
from jigo.posterior.draw_graph import DrawGraph


def closed_form(x: Expr, graph: DrawGraph) -> Distribution | None:
    """The distribution of each element of a resolved x, with as many unknowns integrated out as stay in closed form."""
    family = _given_parents(x, graph)
    while family and (wider := _without_a_parent(family, graph)):
        family = wider
    return family


def unknowns_in(family: Distribution) -> frozenset[Expr]:
    return frozenset().union(*(ex.as_expr(each).unknowns for each in parameters_of(family)))


def _given_parents(x: Expr, graph: DrawGraph) -> Distribution | None:
    if normal := as_normal(x, graph):
        return normal
    if x.op is ex.UNKNOWN:
        variable = graph.variable(x)
        return _of_one_element(variable.distribution) if variable and not variable.ordered else None
    if x.op is ex.TAKE:
        source, axis, index = x.args[0], x.detail, x.args[1]
        if source.op is ex.where and (pushed := ex.restrict([source], axis, index)[0]) is not x:
            return _given_parents(pushed, graph)
        family = _given_parents(source, graph)
        return family and family.map(lambda _, __, each: ex.restrict([each], axis, index)[0])
    if ex.is_flattening(x):
        family = _given_parents(x.args[0], graph)
        return family and family.map(lambda _, __, each: ex.flattened(ex.as_expr(each), x.detail))
    if x.op is ex.where and not x.args[0].unknowns:  # some labels that the fit saw, and some new ones
        a, b = (_given_parents(each, graph) for each in x.args[1:])
        if a and b and type(a) is type(b) and a.given.keys() == b.given.keys() and not (a.components() or a.axis):
            return a.map(lambda _, parameter, each: ex.where(x.args[0], each, b.given[parameter.name]))
    return None


def _of_one_element(family: Distribution) -> Distribution | None:
    if isinstance(family, Dirichlet):
        axis, alpha = family.along, family.given["alpha"]
        # The sum of the others, which subtracting from the whole would round away beside a huge one.
        is_largest = alpha > 0.5 * (whole := ex.total(alpha, axis))
        others = ex.where(is_largest, ex.total(ex.where(is_largest, 0, alpha), axis), whole - alpha)
        return Beta.unchecked(a=alpha, b=others) if axis.size > 1 else None
    if isinstance(family, Multinomial):
        return Binomial.unchecked(n=family.given["n"], p=family.given["p"])
    return None if family.rank else family


def _without_a_parent(family: Distribution, graph: DrawGraph) -> Distribution | None:
    if isinstance(family, Categorical) and "p" in family.given and (element := ex.element_of(family.given["p"])):
        parent = graph.variable(element.atom)
        if parent and isinstance(shares := parent.distribution, Dirichlet):
            mean = shares.given["alpha"] / ex.total(shares.given["alpha"], shares.along)
            return family.map(lambda _, __, p: ex.substitute([p], {element.atom: mean})[0])
    parameter = conjugate_parameter(family)
    powers = ex.powers_of(ex.ONE if parameter is None else ex.as_expr(parameter))
    for base, power in powers.exponents.items():
        prior = _given_parents(base, graph)
        found = prior and predictive(family, powers.coefficient * powers.product(skipping=base), power, prior)
        # What the result still depends on must not itself be drawn from the base.
        if prior and found and (base.unknowns - unknowns_in(prior)).isdisjoint(graph.ancestors(unknowns_in(found))):
            return found
    return None


def as_normal(x: Expr, graph: DrawGraph) -> Normal | None:
    """x, if it is affine in Normal unknowns: each of those is its mean plus a multiple of its own noise."""
    noises: set[Expr] = set()
    if graph.is_sparse(x):
        from jigo.posterior.marginals.sparse import sparse_normal

        found = sparse_normal(x, graph)
        return found if found and _is_positive(found.given["variance"]) else None
    while True:
        pending = graph.ancestors(x.unknowns - noises)
        variables = [graph.variable(each) for each in pending if each in x.unknowns]
        normal = next((each for each in reversed(variables) if each and _is_normal(each)), None)
        if normal is None:
            break
        noises.add(noise := ex.unknown("noise", normal.axes))
        [x] = ex.substitute([x], {normal.value: _from_noise(normal.distribution, noise)})
        if normal.value in graph.ancestors(x.unknowns - noises):
            return None  # something else in x is drawn from it
    form = ex.linear_form(x, noises) if noises else None
    if form is None or not form.terms:
        return None
    variance = ex.ZERO
    for noise in dict.fromkeys(term.atom for term in form.terms):
        part = _variance([term for term in form.terms if term.atom is noise], x)
        if part is None:
            return None
        variance += part
    # An element that is a constant, as in a − a["first"], has no Normal distribution.
    return Normal.unchecked(mean=form.offset, variance=variance) if _is_positive(variance) else None


def _is_positive(variance: Expr) -> bool:
    """Whether no element is 0 for all values of the unknowns, as one arbitrary point shows."""
    point = {x: np.random.default_rng(0).uniform(0.25, 0.75, (1, *ex.shape_of(x.axes))) for x in variance.unknowns}
    return not (ex.evaluate(variance, point) <= 0).any()


def _is_normal(variable: Variable) -> bool:
    return isinstance(variable.distribution, Normal | MultivariateNormal) and not variable.ordered


def _from_noise(family: Distribution, noise: Expr) -> Expr:
    if isinstance(family, MultivariateNormal):
        return family.location + ex.matvec(ex.cholesky(family.covariance, family.along), noise, family.along)
    assert isinstance(family, Normal)
    return family.loc + family.scale * noise


def _variance(terms: list[Term], x: Expr) -> Expr | None:
    """Of some terms in one array of independent standard Normals."""
    if not any(term.summed for term in terms):
        variance = ex.ZERO
        for a in terms:
            for b in terms:
                variance += a.coefficient * b.coefficient * (1 if a is b else ex.equal(a.flat_place(), b.flat_place()))
        return variance
    columns = Axis("noise", terms[0].atom.size)
    if x.size * columns.size > MOST_ELEMENTS:
        return None
    row = sum(
        (each.spread(columns, each.flat_place()) for each in (term.apart_from(x.axes) for term in terms)), ex.ZERO
    )
    powers = ex.powers_of(row)
    if powers.is_scalar:
        return powers.product() ** 2 * ex.dot(powers.coefficient, powers.coefficient, columns)
    return ex.dot(row, row, columns)
