"""What is known of some families that lets a summary take a quicker way. Each default is always right."""

import functools

import numpy as np
from scipy import special

from jigo import distributions as jd
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.univariate import Univariate
from jigo.expr import Value

_ONE_PEAK = (
    *(Symmetric, jd.HalfNormal, jd.HalfCauchy, jd.HalfStudentT, jd.LogNormal, jd.Gamma, jd.InverseGamma),
    *(jd.Exponential, jd.Weibull, jd.Pareto, jd.Uniform),
    *(jd.Bernoulli, jd.Binomial, jd.Poisson, jd.NegativeBinomial, jd.DiscreteUniform),
)


@functools.singledispatch
def has_one_peak(law: Univariate) -> Value:
    """Whether each member's density is known never to fall and then rise."""
    if isinstance(law, jd.Beta | jd.BetaBinomial):
        return np.maximum(law.a, law.b) >= 1
    return has_one_peak(law.base) if isinstance(law, jd.Truncated) else isinstance(law, _ONE_PEAK)


@functools.singledispatch
def bulk_cdf(law: Univariate, x: np.ndarray) -> Value:
    """P(X ≤ x), where the digits of the far tails are not needed."""
    if isinstance(law, jd.Beta) and np.all(law.a + law.b < 1e7):
        return special.betainc(law.a, law.b, np.clip(x, 0, 1))
    if isinstance(law, jd.Gamma) and np.all(law.shape < 1e5):
        return special.gammainc(law.shape, law.rate * np.maximum(x, 0))
    if isinstance(law, jd.Normal):
        return special.ndtr((x - law.loc) / law.scale)
    return np.exp(law.guarded_log_cdf(x))


@functools.singledispatch
def rough_quantiles(law: Univariate, p: np.ndarray) -> Value:
    """Quantiles that need only be near, to start a search or to place a grid."""
    if isinstance(law, jd.Beta | jd.Gamma) and np.isfinite(guess := law._quantile_guess(p, 1 - p)).all():
        return guess
    return law.inverse_cdf(p, 1 - p)
