"""A hypothesis with one prior made wider or narrower."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from jigo import distributions as families, expr as ex
from jigo.distributions import Distribution, Parameter
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.posterior.model_fit import refit
from jigo.queries.evidence.hypothesis import Hypothesis
from jigo.queries.evidence.restriction import checked

# The power of the width to which each parameter is proportional. Beta, Gamma and Dirichlet keep their
# means, and their weight in observations falls as the square of the width.
_SPREADS = {"sd": 1, "scale": 1, "sigma": 1, "variance": 2, "cov": 2, "precision": -2, "rate": -1}
_POWERS: dict[type[Distribution], dict[str, int]] = {
    families.Beta: {"a": -2, "b": -2},
    families.Dirichlet: {"alpha": -2},
    families.Gamma: {"shape": -2, "rate": -2, "scale": 2},
    families.InverseGamma: {"shape": -2, "scale": -2},
}


def widened(hypotheses: Sequence[Hypothesis], name: str, times: float) -> list[Hypothesis]:
    """Two hypotheses about one fit still share one."""
    changed = {each.fit: each.fit for each in hypotheses}
    for number, fit in enumerate(changed):
        unknowns = fit.joint.unknowns
        if times != 1 and any(each.name == name for each in unknowns):
            wider = [replace(x, distribution=_wider(x.distribution, times)) if x.name == name else x for x in unknowns]
            try:
                changed[fit] = refit(fit, checked(replace(fit.joint, unknowns=tuple(wider))), 10 + number)
            except JigoError as error:
                raise JigoError(f"With the prior of {name} {times:g} times as wide: {error}") from None
    return [replace(each, fit=changed[each.fit]) for each in hypotheses]


def _wider(prior: Distribution, times: float) -> Distribution:
    """A Uniform grows about its middle, or from 0 if it begins there. A truncation keeps its bounds."""

    def change(owner: Distribution, parameter: Parameter, value: Expr) -> Expr:
        if isinstance(owner, families.Uniform):
            lower, upper = map(ex.as_expr, owner.support())
            still = ex.ZERO if ex.decided(ex.equal(lower, 0)) else (lower + upper) / 2
            return still + times * (value - still)
        power = _POWERS.get(type(owner), _SPREADS).get(parameter.name)
        return value * times**power if power else value

    wider = prior.map(change)
    if prior.discrete or wider == prior:
        raise JigoError(
            f"A {prior.family} prior has no width to vary. Fit a model for each prior, and compare them with "
            "jg.bayes_factor."
        )
    return wider
