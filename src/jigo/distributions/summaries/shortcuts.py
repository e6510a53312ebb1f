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

DEEP = 1e-200


@functools.singledispatch
def has_one_peak(law: Univariate) -> Value:
    """Whether each member's density is known never to fall and then rise."""
    if isinstance(law, jd.Beta | jd.BetaBinomial):
        return np.maximum(law.a, law.b) >= 1
    return has_one_peak(law.base) if isinstance(law, jd.Truncated) else isinstance(law, _ONE_PEAK)


def tail(law: Univariate, x: np.ndarray, is_upper: bool = False, least: float = 0.0) -> Value:
    """P(X ≤ x) or P(X > x), with all its digits down to `least`. Unlike its log, it has no work to do past 10⁻³⁰⁸."""
    if isinstance(law, jd.Normal):
        return special.ndtr((law.loc - x if is_upper else x - law.loc) / law.scale)
    of_beta = special.betaincc if is_upper else special.betainc
    if isinstance(law, jd.Gamma):
        a, x = np.broadcast_arrays(law.shape, law.rate * np.maximum(x, 0))
        found, is_large = np.array((special.gammaincc if is_upper else special.gammainc)(a, x)), a > 1e5
        # There SciPy's series stops short. A Gamma is the limit of b × Beta(a, b).
        found[is_large] = of_beta(a[is_large], 2.0**100, np.minimum(x[is_large] / 2.0**100, 1))
        return found
    if not isinstance(law, jd.Beta):
        return np.exp(law.guarded_log_sf(x) if is_upper else law.guarded_log_cdf(x))
    # Under a small shape SciPy underflows early. With whole ones it loses digits to (1 − x)ᵇ, unless one is nudged.
    is_small, x = np.minimum(law.a, law.b) <= 40, np.clip(x, 0, 1)
    found = np.array(of_beta(np.where(is_small, np.nextafter(law.a, np.inf), law.a), law.b, x))
    if least < DEEP and not is_upper and (is_deep := is_small & (found < DEEP) & (x > 0)).any():
        found[is_deep] = np.exp(law.members(found.shape, is_deep).log_cdf(np.broadcast_to(x, found.shape)[is_deep]))
    return found


@functools.singledispatch
def bulk_cdf(law: Univariate, x: np.ndarray) -> Value:
    """P(X ≤ x), where the digits of the far tails are not needed."""
    return tail(law, x, least=DEEP)


@functools.singledispatch
def rough_quantiles(law: Univariate, p: np.ndarray) -> Value:
    """Quantiles that need only be near, to start a search or to place a grid."""
    return rough_inverse(law, p, 1 - p)


def rough_inverse(law: Univariate, p: np.ndarray, q: np.ndarray) -> Value:
    """The same, with `q` above it, as `inverse_cdf` takes them."""
    guess = law._quantile_guess(p, q) if isinstance(law, jd.Beta | jd.Gamma) else np.nan
    if isinstance(law, jd.Beta) and np.isnan(guess).any():
        # SciPy gives up very near an end, where a tail is xᵃ / (a B(a, b)).
        a = np.where(p < q, law.a, law.b)
        gap = np.exp((np.log(np.minimum(p, q) * a) + special.betaln(law.a, law.b)) / a)
        guess = np.where(np.isnan(guess) & (gap * (law.a + law.b) < 1), np.where(p < q, gap, 1 - gap), guess)
    return guess if np.isfinite(guess).all() else law.inverse_cdf(p, q)
