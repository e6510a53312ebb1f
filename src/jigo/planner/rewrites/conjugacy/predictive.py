"""A family with one parameter integrated over its conjugate distribution, where that is a named family."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jigo import expr as ex
from jigo.distributions import (
    Bernoulli,
    Beta,
    BetaBinomial,
    Binomial,
    Distribution,
    Exponential,
    Gamma,
    InverseGamma,
    Mixture,
    NegativeBinomial,
    Normal,
    Poisson,
    StudentT,
)
from jigo.expr import Expr

# The parameter through which each family meets its conjugate prior.
_PARAMETERS = {Bernoulli: "p", Binomial: "p", Poisson: "rate", Normal: "precision"}


def conjugate_parameter(family: Distribution) -> Expr | None:
    name = _PARAMETERS.get(type(family))
    return getattr(family, name) if name else None


def predictive(family: Distribution, factor: Expr, power: float, prior: Distribution) -> Distribution | None:
    """The family whose conjugate parameter is factor·v^power, where v ~ prior and enters nowhere else."""
    if isinstance(prior, Mixture):
        parts = [predictive(family, factor, power, each) for each in prior.components()]
        return None if any(each is None for each in parts) else prior.with_components(parts)
    if isinstance(prior, Exponential):
        prior = Gamma.unchecked(shape=ex.ONE, rate=prior.rate)
    if isinstance(prior, InverseGamma):
        prior, power = Gamma.unchecked(shape=prior.shape, rate=prior.scale), -power
    rule = _RULES.get((type(family), type(prior)))
    is_scaled_chance = isinstance(prior, Beta) and not ex.decided(ex.equal(factor, 1))
    return rule(family, prior, factor) if rule and power == 1 and not is_scaled_chance else None


_RULES: dict[tuple[type, type], Callable[[Any, Any, Expr], Distribution]] = {
    (Bernoulli, Beta): lambda _, v, __: Bernoulli.unchecked(p=v.a / (v.a + v.b)),
    (Binomial, Beta): lambda y, v, _: BetaBinomial.unchecked(n=y.n, a=v.a, b=v.b),
    (Poisson, Gamma): lambda _, v, c: NegativeBinomial.unchecked(mean=c * v.shape / v.rate, dispersion=v.shape),
    (Normal, Gamma): lambda y, v, c: StudentT.unchecked(
        df=2 * v.shape, loc=y.loc, scale=ex.sqrt(v.rate / (v.shape * c))
    ),
}
