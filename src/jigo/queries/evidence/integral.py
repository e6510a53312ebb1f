"""The integral of a fit's joint density over all of its unknowns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.engine import draws_of
from jigo.expr import Expr
from jigo.limits import EPSILON
from jigo.model import Joint, Variable
from jigo.numerics.estimate import Estimate
from jigo.planner.split import only
from jigo.posterior.model_fit import Fit, once_per_fit, query_seed, refit

# Rounding, relative to the log evidence, past which the constant terms are summed in another way.
MOST_ROUNDING = 1e-12


@once_per_fit
def log_integral(fit: Fit) -> Estimate:
    """What the planner leaves is a product of independent parts, and of a constant."""
    return sum((part.log_integral(query_seed(fit, 0)) for part in fit.parts), _constant(fit))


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
