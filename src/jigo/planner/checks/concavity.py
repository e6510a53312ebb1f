"""Whether a density is provably log-concave, and so has no separate modes."""

from __future__ import annotations

from jigo import expr as ex
from jigo.distributions import Bernoulli, Binomial, Logistic, NegativeBinomial, Poisson
from jigo.expr import Expr
from jigo.expr.curvature import curvature
from jigo.model import Factor, Joint, Variable
from jigo.planner.coordinates.density import Density


def is_log_concave(density: Density) -> bool:
    """In the unknowns as they were declared, or else in free coordinates. Either leaves no valley to cross."""
    joint = density.joint
    if _has_convex_support(joint) and all(map(_is_concave, joint)):
        return True
    return all(curvature(term.log_density).concave for term in density.terms)


def _has_convex_support(joint: Joint) -> bool:
    ends = (ex.as_expr(end) for each in joint.unknowns for end in each.distribution.support())
    return not any(end.unknowns for end in ends)


def _is_concave(term: Variable | Factor) -> bool:
    if isinstance(term, Variable) and (inner := _concave_in(term)) is not None and curvature(inner).affine:
        return True
    return curvature(term.term().log_density).concave


def _concave_in(variable: Variable) -> Expr | None:
    """For a family whose formula, written to keep its digits, hides that it is concave: in what it is."""
    family = variable.distribution
    if isinstance(family, Logistic) and not ex.as_expr(family.scale).unknowns:
        return variable.value - family.loc
    if isinstance(family, Poisson):
        return ex.as_expr(family.log_rate)
    if isinstance(family, NegativeBinomial) and not family.given["dispersion"].unknowns:
        return ex.log(family.given["mean"])
    if isinstance(family, Bernoulli | Binomial):
        chance = ex.as_expr(family.p)
        return family.given.get("logit", chance.args[0] if chance.op is ex.logistic else chance)
    return None
