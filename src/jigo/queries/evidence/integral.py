"""The integral of a fit's joint density over all of its unknowns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.engine import draws_of
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.limits import EPSILON
from jigo.model import Joint, Variable
from jigo.model.labelled import is_rows
from jigo.numerics.estimate import Estimate, log_sum
from jigo.planner.split import only
from jigo.posterior.model_fit import Fit, once_per_fit, query_seed, refit

# Rounding, relative to the log evidence, past which the constant terms are summed in another way.
MOST_ROUNDING = 1e-12
WORST_ERROR = 0.25  # in a log, past which an error cannot itself be believed
# Each outcome takes a refit. A plate of more discrete labels than this has too many outcomes for any to be likely.
MOST_OUTCOMES, MOST_SWITCHES, NEARLY_ALL = 4, 64, 0.9


@once_per_fit
def log_integral(fit: Fit) -> Estimate:
    """What the planner leaves is a product of independent parts, and of a constant.

    A switch between models gives a posterior that is narrow in different unknowns under each outcome. No proposal
    suits that, so a sampled fit is taken outcome by outcome if a few hold nearly all of it, or if all else fails.
    """
    outcomes, share = _likeliest_outcomes(fit)
    if share.value < math.log(NEARLY_ALL):
        try:
            return sum((part.log_integral(query_seed(fit, 0)) for part in fit.parts), _constant(fit))
        except JigoError:
            if not share.error < WORST_ERROR or not outcomes:
                raise
    # p(data) = p(data, these outcomes) / P(these outcomes | data), as in Chib (1995).
    return (
        log_sum([log_integral(refit(fit, _given(fit.joint, each), 10 + k)) for k, each in enumerate(outcomes)]) - share
    )


def _likeliest_outcomes(fit: Fit) -> tuple[list[dict[Expr, Expr]], Estimate]:
    """A few joint values of a sampled fit's switches, and the log of their posterior probability together."""
    graph = fit.graph
    switches = [each.value for each in fit.joint.unknowns if _is_switch(each)]
    if not (switches and graph.has_sampler):
        return [], Estimate(-math.inf)
    draws = [graph.draws(x, x.axes) for x in switches]
    together = np.hstack([each.reshape(graph.count, -1) for each in draws])
    _, firsts, which, counts = np.unique(together, True, True, True, axis=0)
    likeliest = np.argsort(-counts)[:MOST_OUTCOMES]
    outcomes = [
        {x: ex.known(each[at], x.axes) for x, each in zip(switches, draws, strict=True)} for at in firsts[likeliest]
    ]
    holds = np.isin(which.ravel(), likeliest).astype(float)
    error = math.hypot(graph.error_of_mean(holds), 1 / graph.count)  # an outcome that no draw had may hold this much
    return outcomes, Estimate.within(math.log(holds.mean()), error / holds.mean(), "monte carlo")


def _is_switch(variable: Variable) -> bool:
    family = variable.distribution
    is_few = 0 < variable.value.size <= MOST_SWITCHES and not any(map(is_rows, variable.axes))
    return family.discrete and not family.rank and is_few


def _given(joint: Joint, outcome: Mapping[Expr, Expr]) -> Joint:
    """With some unknowns at these values, and their priors' probabilities of those as factors."""
    fixed = [each for each in joint.unknowns if each.value in outcome]
    return joint.without(fixed).adding(*(each.term() for each in fixed)).substitute(outcome)


@once_per_fit
def prior_of(fit: Fit) -> Fit:
    """The same model with no data."""
    return refit(fit, Joint(fit.joint.unknowns), 2)


def _constant(fit: Fit) -> Estimate:
    """The terms that have no unknown, and that no part has taken in."""
    rewrite = fit.plan.rewrite
    constants = only(rewrite.joint, []).without([term for part in fit.parts for term in part.joint])
    terms = [ex.array(term.log_density, term.axes) for term in (each.term() for each in constants)]
    value = float(sum(each.sum() for each in terms))
    rounding = EPSILON * sum(np.abs(each).sum() for each in terms)
    if rounding <= MOST_ROUNDING * max(abs(value), 1):
        return Estimate(value)
    if not rewrite.definitions:
        # At huge counts those terms nearly cancel. Densities are written so as not to, and at any
        # point the joint density is that of what was removed, given the rest, times that of the rest.
        point, rest = _likely_point(fit), rewrite.joint.without(list(constants))
        whole, removed, left = (
            float(ex.evaluate(each.log_density(), point)[0])
            for each in (fit.joint, Joint(tuple(rewrite.recovered)), rest)
        )
        if np.isfinite(stable := whole - removed - left):
            return Estimate(stable)
    return Estimate.within(value, rounding, "exact")


def _likely_point(fit: Fit) -> dict[Expr, np.ndarray]:
    """One value of every unknown."""
    point: dict[Expr, np.ndarray] = {}
    for part in fit.parts:
        roots = {x: each[:1] for x, each in part.draws(np.random.SeedSequence(0), 1).items()}
        point |= roots | {x: ex.evaluate(formula, roots, x.axes) for x, formula in part.definitions.items()}
    return point | drawn(fit.plan.rewrite.recovered, point, 1)


def drawn(variables: Sequence[Variable], given: Mapping[Expr, np.ndarray], count: int) -> dict[Expr, np.ndarray]:
    """The same draws each time, of each variable given those before it. None is left rounded to 0 or 1."""
    values = dict(given)
    for variable, seed in zip(variables, np.random.SeedSequence(0).spawn(len(variables)), strict=True):
        x = draws_of(variable, values, count, seed, may_compile=False)
        is_exact = variable.distribution.discrete or variable.distribution.rank == 2
        values[variable.value] = x if is_exact else np.where(x == 0, 1e-300, np.where(x == 1, 1 - EPSILON, x))
    return values
