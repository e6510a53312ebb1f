"""Formulas whose moments exist because those of their priors do.

Draws alone cannot tell a heavy tail from a rare and wide component, such as an effect whose flag is seldom off.
"""

from __future__ import annotations

from collections.abc import Sequence

from jigo import distributions as families, expr as ex
from jigo.expr import Expr
from jigo.model import family_tree, parameters_of
from jigo.posterior.draw_graph import DrawGraph

# The first are light wherever their location and scale are, and the second at fixed parameters.
_SHIFTED = (families.Normal, families.HalfNormal, families.Laplace, families.Logistic, families.Mixture)
_FIXED = (families.LogNormal, families.Gamma, families.Exponential, families.Weibull)
_BOUNDED = (families.Bernoulli, families.Beta, families.Dirichlet, families.Categorical)


def has_all_moments(root: Expr, graph: DrawGraph) -> bool:
    """Whether it is a polynomial in unknowns with light priors, which a bounded likelihood cannot make heavy.

    This is claimed only for a model with a discrete unknown or a Mixture prior. In any other, a tail that looks heavy
    is too heavy for the draws to give a reliable moment, even if one exists.
    """
    declared = graph.declared
    priors = (each.distribution for x, each in declared.items() if x not in graph.responses)
    if not any(each.discrete or isinstance(each, families.Mixture) for each in priors):
        return False

    def inputs(x: Expr) -> Sequence[Expr]:
        if x in declared:
            family = declared[x].distribution
            return () if isinstance(family, _BOUNDED) else list(map(ex.as_expr, parameters_of(family)))
        if not x.unknowns or x.op in ex.CONDITIONS:
            return ()
        return x.args[1:] if x.op is ex.where else x.args

    def is_light(x: Expr) -> bool:
        if x not in declared:
            return not x.unknowns or x.op.is_linear or x.op in (ex.multiply, ex.weigh, ex.where, *ex.CONDITIONS)
        return all(
            isinstance(each, _BOUNDED)
            or (isinstance(each, _SHIFTED) and "precision" not in each.given)
            or (isinstance(each, _SHIFTED + _FIXED) and not declared[x].parents)
            for each in family_tree(declared[x].distribution)
        )

    return all(map(is_light, ex.walk([root], inputs)))
