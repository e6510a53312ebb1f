"""A row's density given all the other rows, by taking it back out of the closed forms that it updated.

Unknowns that have no closed form stay in the result. Since 1/p(row | others) is the posterior mean of
1/p(row | others, those unknowns), importance sampling can finish the job, with much tamer weights.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Categorical, Dirichlet, Distribution, Normal
from jigo.distributions.stepwise import HiddenChain
from jigo.expr import Expr
from jigo.model import Variable
from jigo.planner.rewrite import Declined
from jigo.planner.rewrites.conjugacy.forms import MEAN, PRIORS, SHARES, Form
from jigo.planner.rewrites.conjugacy.likelihoods import Message, message
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.closed_forms import as_normal, unknowns_in

# Where the other rows and the prior hold less of the precision than this, subtraction has lost too many digits.
LEAST_SHARE = 1e-7


def given_other_rows(observation: Variable, graph: DrawGraph) -> Expr:
    """Its log density along its rows. That is NaN where a row cannot be taken out."""
    resolved = observation.map(lambda x: graph.resolved(ex.as_expr(x)))
    left = _without_normals(resolved, graph)
    for x in reversed(graph.ancestors(left.parents)):
        variable = graph.variable(x) if x in left.parents else None
        if variable and left is resolved and (found := _without_chain(left, variable, graph)) is not None:
            return found
        form = PRIORS.get(type(variable.distribution)) if variable and not variable.ordered else None
        if variable and form and form is not MEAN and x not in graph.ancestors(left.parents - {x}):
            try:
                return _without_conjugate(left, variable, form, message(left, x, form))
            except Declined:
                continue
    return (observation if left is resolved else left).term().log_density


def _without_normals(observation: Variable, graph: DrawGraph) -> Variable:
    """With leverage h, the residual and the variance are those of the fit, over 1 − h."""
    family = observation.distribution
    fitted = as_normal(ex.as_expr(family.loc), graph) if isinstance(family, Normal) else None
    if fitted is None or not isinstance(family, Normal):
        return observation
    precision = ex.as_expr(family.precision)
    if not (ex.as_expr(family.loc).unknowns - unknowns_in(fitted)).isdisjoint(graph.ancestors(precision.unknowns)):
        return observation
    share = 1 - _folded(fitted.given["variance"] * precision, graph)
    share = ex.where(share > LEAST_SHARE, share, np.nan)
    mean = observation.value - (observation.value - _folded(ex.as_expr(fitted.loc), graph)) / share
    return replace(observation, distribution=Normal.unchecked(mean=mean, precision=precision * share))


def _without_chain(observation: Variable, variable: Variable, graph: DrawGraph) -> Expr | None:
    """A hidden state's chances, over what this row said of it, are those that the other rows give it."""
    chain, x, term = variable.distribution, variable.value, observation.term().log_density
    if not isinstance(chain, HiddenChain) or x in graph.ancestors(observation.parents - {x}):
        return None
    if (places := ex.place_read(term, x)) is None:
        return None
    logits = ex.take_all(ex.held(chain.marginal().given["logits"]), dict(zip(x.axes, places, strict=True)))
    [said] = ex.at_outcomes([term], {x: chain.state.positions + chain.lower})
    return ex.log_sum_exp(logits, chain.state) - ex.log_sum_exp(logits - said, chain.state)


def _folded(x: Expr, graph: DrawGraph) -> Expr:
    """x as numbers, if its one unknown cancels out of it, as a common scale does from a leverage."""
    if len(x.unknowns) != 1:
        return x
    [scale] = x.unknowns
    variable = graph.sources[scale].variable
    if variable is None or variable.distribution.discrete or variable.distribution.rank:
        return x
    points = np.quantile(graph.draws(scale, scale.axes), [0, 0.5, 1], axis=0)
    values = ex.evaluate(x, {scale: points})
    return ex.known(values[1], x.axes) if np.allclose(values, values[1], rtol=1e-12, atol=0) else x


def _without_conjugate(observation: Variable, variable: Variable, form: Form, said: Message) -> Expr:
    """The posterior less a row's statistics is the prior that this row meets."""
    family, statistics, constant = variable.distribution, said.statistics, said.constant
    assert constant is not None
    along = family.along if isinstance(family, Dirichlet) else None

    def of_each_row(_: Distribution, __: object, x: Expr) -> Expr:
        for axis, place in zip(variable.value.axes, said.element.places, strict=True):
            x = x if axis is along else ex.take(x, axis, place)
        return x

    if form is SHARES and along:
        is_one = isinstance(observation.distribution, Categorical)
        statistics = (ex.equal(along.positions, observation.value),) if is_one else statistics
        constant = ex.total(constant, along)
    before = form.update(family.map(of_each_row), *(-x for x in statistics)).posterior
    after = form.update(family.map(of_each_row), *(ex.ZERO for _ in statistics)).posterior
    density = constant + form.update(before, *statistics).log_expectation
    for name, x in before.given.items():
        is_lost = x <= LEAST_SHARE * after.given[name]
        density = ex.where(ex.total(is_lost, along) > 0 if along else is_lost, np.nan, density)
    return density
