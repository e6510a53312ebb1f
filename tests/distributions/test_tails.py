"""Far tails and edges of each cdf, against textbook formulas in mpmath."""

import mpmath as mp
import numpy as np
import pytest
from mpmath import log
from numpy.testing import assert_allclose

from jigo import distributions as jd


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(80):
        yield


def chances(logit):
    return mp.sigmoid(logit), mp.sigmoid(-logit)


def beta_tails(a, b, x, y):
    """The smaller tail is found directly, and the other by subtraction."""
    if x > a / (a + b):
        return beta_tails(b, a, y, x)[::-1]
    lower = mp.betainc(a, b, 0, x, regularized=True)
    return lower, 1 - lower


def gamma_tails(a, x):
    return mp.gammainc(a, 0, x, regularized=True), mp.gammainc(a, x, mp.inf, regularized=True)


def half_t_tails(x, df, scale):
    square = (x / scale) ** 2
    return beta_tails(0.5, df / 2, square / (df + square), df / (df + square))


def t_tails(x, df, loc, scale):
    beyond = half_t_tails(x - loc, df, scale)[1] / 2
    return (beyond, 1 - beyond) if x < loc else (1 - beyond, beyond)


def hazard_tails(h):
    return -mp.expm1(-h), mp.exp(-h)


def laplace_tails(x, loc, scale):
    beyond = mp.exp(-abs(x - loc) / scale) / 2
    return (beyond, 1 - beyond) if x < loc else (1 - beyond, beyond)


def summed_tails(x, n, chance_of_one_order):
    terms = [mp.binomial(n, k) * chance_of_one_order(k, n - k) for k in range(int(n) + 1)]
    return sum(terms[: int(x) + 1]), sum(terms[int(x) + 1 :])


def binomial_tails(x, n, p=None, logit=None):
    p, q = chances(logit) if p is None else (p, 1 - p)
    return summed_tails(x, n, lambda k, m: p**k * q**m)


TAILS = {
    jd.Normal: lambda x, mean, sd: (mp.ncdf(x, mean, sd), mp.ncdf(-x, -mean, sd)),
    jd.StudentT: t_tails,
    jd.Cauchy: lambda x, loc, scale: (mp.atan2(scale, loc - x) / mp.pi, mp.atan2(scale, x - loc) / mp.pi),
    jd.Laplace: laplace_tails,
    jd.Logistic: lambda x, loc, scale: chances(logit=(x - loc) / scale),
    jd.HalfNormal: lambda x, sd: (mp.erf(x / sd / mp.sqrt(2)), mp.erfc(x / sd / mp.sqrt(2))),
    jd.HalfCauchy: lambda x, scale: (2 * mp.atan2(x, scale) / mp.pi, 2 * mp.atan2(scale, x) / mp.pi),
    jd.HalfStudentT: half_t_tails,
    jd.LogNormal: lambda x, mu, sigma: (mp.ncdf(log(x), mu, sigma), mp.ncdf(-log(x), -mu, sigma)),
    jd.Gamma: lambda x, shape, rate: gamma_tails(shape, rate * x),
    jd.InverseGamma: lambda x, shape, scale: gamma_tails(shape, scale / x)[::-1],
    jd.Exponential: lambda x, rate: hazard_tails(rate * x),
    jd.Weibull: lambda x, shape, scale: hazard_tails((x / scale) ** shape),
    jd.Pareto: lambda x, shape, scale: hazard_tails(shape * log(x / scale)),
    jd.Beta: lambda x, a, b: beta_tails(a, b, x, 1 - x),
    jd.Binomial: binomial_tails,
    jd.BetaBinomial: lambda x, n, a, b: summed_tails(x, n, lambda k, m: mp.beta(a + k, b + m) / mp.beta(a, b)),
    jd.Poisson: lambda x, rate=0, log_rate=0: gamma_tails(x + 1, rate or mp.exp(log_rate))[::-1],
    jd.NegativeBinomial: lambda x, mean, dispersion: beta_tails(
        dispersion, x + 1, *chances(logit=log(dispersion / mean))
    ),
}

HARD_TAILS = [
    (jd.Normal(2, 2), [-500, 92]),
    (jd.StudentT(4, 0, 1), [-1e200, -1e90, -1e-7, 0, 1e-12, 30]),
    (jd.StudentT(0.01, 0, 1), [-1e250, 1e-9, 1e50]),
    (jd.StudentT(5000, 0, 1), [-60, 1]),
    (jd.Cauchy(0, 1), [-1e300, 1e-9, 1e17]),
    (jd.Laplace(0, 1), [-900, 900]),
    (jd.Logistic(0, 1), [-900, 900]),
    (jd.HalfNormal(1), [0, 1e-200, 0.029, 0.031, 60]),
    (jd.HalfCauchy(1), [0, 1e-200, 1e-7, 1e200]),
    (jd.HalfStudentT(0.01, 1), [1e-200, 1e-5, 1e200]),
    (jd.LogNormal(0, 1), [1e-300, 1e300]),
    (jd.Gamma(0.001, rate=12), [0, 1e-300, 1e-3, 200]),
    (jd.Gamma(300, rate=1), [1, 300, 5000]),
    (jd.InverseGamma(3, 2), [1e-4, 1e200]),
    (jd.Exponential(rate=2), [0, 1e-200, 1e4]),
    (jd.Weibull(50, 2), [0, 1e-20, 0.8, 1, 3]),
    (jd.Pareto(3, 7), [7, 7 + 1e-13, 1e200]),
    (jd.Beta(0.5, 37.5), [0, 1e-300, 1 - 1e-15, 1]),
    (jd.Beta(400, 900), [1e-3, 0.3, 0.99]),
    (jd.Binomial(300, 0.01), [0, 290, 300]),
    (jd.Binomial(12, logit=860), [0, 11, 12]),
    (jd.Binomial(12, logit=-860), [0, 11]),
    (jd.Binomial(12, logit=50), [3, 11]),
    (jd.Binomial(3, 1), [0, 2, 3]),
    (jd.Binomial(3, 0), [0, 2, 3]),
    (jd.Poisson(2000), [0, 100, 9000]),
    (jd.Poisson(log_rate=-800), [0, 3]),
    (jd.NegativeBinomial(mean=6.5, dispersion=3e15), [0, 4, 60]),
    (jd.NegativeBinomial(mean=5, dispersion=1e-6), [0, 1000]),
    (jd.NegativeBinomial(mean=1000, dispersion=900), [0, 7000]),
    (jd.BetaBinomial(100, 6.5, 394.5), [0, 60, 99, 100]),
    (jd.BetaBinomial(100, 3e12 + 1, 7e12 + 1), [0, 25]),
    (jd.BetaBinomial(300, 5000, 0.01), [0, 128, 299]),
]


@pytest.mark.parametrize(("d", "points"), HARD_TAILS, ids=repr)
def test_log_tails(d, points):
    given = {name: mp.mpf(float(value)) for name, value in d.given.items()}
    expected = [[float(log(tail)) for tail in TAILS[type(d)](mp.mpf(x), **given)] for x in points]
    x = np.array(points, dtype=float)
    with np.errstate(all="ignore"):
        for formulas in [(d.log_cdf, d.log_sf), (d.guarded_log_cdf, d.guarded_log_sf)]:
            assert_allclose(np.transpose([formula(x) for formula in formulas]), expected, rtol=1e-12, atol=1e-13)


def test_quantiles_beyond_the_floats():
    # P(X ≤ x) ≈ xᵃ / Γ(1 + a) puts the lower end at 4e-1604.
    lower, upper = jd.Gamma(0.001, rate=12.001).interval(0.95)
    assert lower == 0
    assert float(gamma_tails(mp.mpf(0.001), 12.001 * mp.mpf(upper))[1]) == pytest.approx(0.025, rel=1e-10)
    assert jd.InverseGamma(0.001, 1).quantile(0.9) == np.inf
    assert jd.Beta(1e-4, 1e-4).interval(0.5) == (0, 1)


def test_beta_binomial_with_a_million_trials():
    # With b = 1 the cdf telescopes to Γ(n + 1) Γ(a + x + 1) / (Γ(x + 1) Γ(a + n + 1)).
    n, a = 10**6, mp.mpf(7.5)
    x = [0, 1000, 500_000, 999_999]
    below = [mp.rf(k + 1, a) / mp.rf(n + 1, a) for k in x]
    d = jd.BetaBinomial(n, 7.5, 1)
    assert_allclose(d.cdf(x), np.array(below, dtype=float), rtol=1e-10)
    assert_allclose(d.sf(x), [float(1 - each) for each in below], rtol=1e-10)
    k = int(d.quantile(0.3))
    assert mp.rf(k, a) / mp.rf(n + 1, a) < 0.3 <= mp.rf(k + 1, a) / mp.rf(n + 1, a)
