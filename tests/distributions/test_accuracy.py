"""Far tails, edges and huge parameters, against textbook formulas in mpmath."""

import mpmath as mp
import numpy as np
import pytest
from mpmath import log, loggamma
from numpy.testing import assert_allclose

from jigo import distributions as jd
from jigo import expr as ex


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(80):
        yield


def power(base, exponent):
    """log(base ** exponent), with 0⁰ = 1."""
    return exponent * log(base) if exponent else 0


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def log_choose(n, k):
    return loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)


def chances(p=None, logit=None):
    return (p, 1 - p) if logit is None else (mp.sigmoid(logit), mp.sigmoid(-logit))


def student(x, df, loc, scale):
    return -(df + 1) / 2 * mp.log1p(((x - loc) / scale) ** 2 / df) - log_beta(df / 2, 0.5) - log(mp.sqrt(df) * scale)


def binomial(x, n=1, **chance):
    p, q = chances(**chance)
    return log_choose(n, x) + power(p, x) + power(q, n - x)


def poisson(x, rate=None, log_rate=None):
    rate = mp.exp(log_rate) if rate is None else rate
    return power(rate, x) - rate - loggamma(x + 1)


def negative_binomial(x, mean, dispersion):
    total = mean + dispersion
    return log_choose(x + dispersion - 1, x) + power(mean / total, x) + power(dispersion / total, dispersion)


DENSITIES = {
    jd.Normal: lambda x, mean, sd: log(mp.npdf(x, mean, sd)),
    jd.StudentT: student,
    jd.Cauchy: lambda x, loc, scale: -log(mp.pi * scale * (1 + ((x - loc) / scale) ** 2)),
    jd.Laplace: lambda x, loc, scale: -abs(x - loc) / scale - log(2 * scale),
    jd.Logistic: lambda x, loc, scale: log(mp.sech((x - loc) / (2 * scale)) ** 2 / (4 * scale)),
    jd.HalfNormal: lambda x, sd: log(2 * mp.npdf(x, 0, sd)),
    jd.HalfCauchy: lambda x, scale: log(2 / (mp.pi * scale * (1 + (x / scale) ** 2))),
    jd.HalfStudentT: lambda x, df, scale: log(2) + student(x, df, 0, scale),
    jd.LogNormal: lambda x, mu, sigma: log(mp.npdf(log(x), mu, sigma) / x),
    jd.Gamma: lambda x, shape, rate: power(x, shape - 1) + shape * log(rate) - rate * x - loggamma(shape),
    jd.InverseGamma: lambda x, shape, scale: shape * log(scale / x) - scale / x - log(x) - loggamma(shape),
    jd.Exponential: lambda x, rate: log(rate) - rate * x,
    jd.Weibull: lambda x, shape, scale: log(shape / scale) + power(x / scale, shape - 1) - (x / scale) ** shape,
    jd.Pareto: lambda x, shape, scale: log(shape / x) + shape * log(scale / x),
    jd.Beta: lambda x, a, b: power(x, a - 1) + power(1 - x, b - 1) - log_beta(a, b),
    jd.Bernoulli: binomial,
    jd.Binomial: binomial,
    jd.Poisson: poisson,
    jd.NegativeBinomial: negative_binomial,
    jd.BetaBinomial: lambda x, n, a, b: log_choose(n, x) + log_beta(a + x, b + n - x) - log_beta(a, b),
}


def exact(table, d, x):
    return table[type(d)](mp.mpf(x), **{name: mp.mpf(float(value)) for name, value in d.given.items()})


HARD_DENSITIES = [
    (jd.Normal(1.75e9, 1e-3), [1.75e9 + 0.002, 0]),
    (jd.StudentT(1e14, 0, 1), [0, 3, 40]),
    (jd.StudentT(0.01, 0, 1), [0, 1e99, -1e250]),
    (jd.Cauchy(0, 1), [1e200]),
    (jd.Laplace(0, 2), [-1e5]),
    (jd.Logistic(0, 1), [-2000, 0, 2000]),
    (jd.HalfNormal(2), [0, 500]),
    (jd.HalfCauchy(2), [0, 1e180]),
    (jd.HalfStudentT(3, 2), [0, 1e180]),
    (jd.LogNormal(0, 1), [1e-300, 1e300]),
    (jd.Gamma(1, rate=3), [0]),
    (jd.Gamma(0.001, rate=0.001), [0, 1e-300, 5]),
    (jd.Gamma(99_000, rate=1), [98_500]),
    (jd.Gamma(4e12, rate=2), [0, 1e-9, 1e12, 2e12 + 3e6, 1e14]),
    (jd.InverseGamma(5e10, 1e11), [2.00001, 1e-3, 1e9]),
    (jd.Exponential(rate=2), [0, 1e9]),
    (jd.Weibull(1, 2), [0]),
    (jd.Weibull(500, 3), [0, 2.99, 1]),
    (jd.Pareto(1e12, 3), [3, 3 + 1e-11]),
    (jd.Beta(1, 6.5), [0, 1]),
    (jd.Beta(0.5, 1), [0, 1]),
    (jd.Beta(2, 1e13), [1e-13, 0.5]),
    (jd.Beta(1e13, 1e-3), [1 - 1e-13]),
    (jd.Beta(2_400_000_124, 3_599_999_878), [0, 1e-30, 0.40001, 0.9, 1]),
    (jd.Bernoulli(logit=-900), [0, 1]),
    (jd.Bernoulli(1), [0, 1]),
    (jd.Binomial(12, logit=860), [0, 11, 12]),
    (jd.Binomial(0, 0.3), [0]),
    (jd.Binomial(5, 0), [0, 1]),
    (jd.Binomial(1e13, 0.3), [0, 5, 3e12 + 2e6, 9e12, 1e13]),
    (jd.Binomial(1e13, 2e-13), [0, 1, 7]),
    (jd.Binomial(1e15, logit=20), [1e15 - 2_061_000, 1e15 - 3]),
    (jd.Poisson(0), [0, 1, 1e6]),
    (jd.Poisson(log_rate=-800), [0, 2, 1e6]),
    (jd.Poisson(4e12), [0, 3, 4e12 + 3e6, 1e15]),
    (jd.NegativeBinomial(mean=6.5, dispersion=3e15), [0, 4, 90]),
    (jd.NegativeBinomial(mean=0, dispersion=2), [0, 1]),
    (jd.NegativeBinomial(mean=50, dispersion=1e-8), [0, 1, 1e4, 1e10]),
    (jd.NegativeBinomial(mean=4e12, dispersion=7), [2, 1e12, 5e12]),
    (jd.NegativeBinomial(mean=4e12, dispersion=3e15), [4e12 + 3e6]),
    (jd.BetaBinomial(100, 3e12 + 1, 7e12 + 1), [0, 25, 100]),
    (jd.BetaBinomial(10, 1e-9, 2e-9), [0, 4, 10]),
    (jd.BetaBinomial(0, 2, 3), [0]),
    (jd.BetaBinomial(1e12, 2.5, 0.5), [0, 3, 4e11, 1e12]),
    (jd.BetaBinomial(1e9, 3e12, 7e12), [0, 3e8 + 2e4]),
]


@pytest.mark.parametrize(("d", "points"), HARD_DENSITIES, ids=repr)
def test_log_density(d, points):
    expected = [float(exact(DENSITIES, d, x)) for x in points]
    assert_allclose([d.logpdf(x) for x in points], expected, rtol=1e-10)
    assert_allclose(d.logpdf(points), expected, rtol=1e-10)


@pytest.mark.parametrize("d", [jd.LogNormal(0, 1), jd.InverseGamma(2, 3), jd.InverseGamma(1e9, 3)], ids=repr)
def test_density_vanishes_at_zero(d):
    assert d.pdf(0) == 0


@pytest.mark.parametrize(
    ("d", "name", "points"),
    [
        (jd.NegativeBinomial(mean=6.5, dispersion=1e9), "dispersion", [0, 4, 30]),
        (jd.NegativeBinomial(mean=3e11, dispersion=4), "dispersion", [0, 7, 5e11]),
        (jd.NegativeBinomial(mean=3e11, dispersion=4), "mean", [0, 7, 5e11]),
        (jd.Poisson(4e12), "rate", [4e12 + 3e6, 4e12 + 1e6]),
        (jd.Poisson(2e5), "rate", [0, 2.1e5]),
        (jd.Binomial(1e13, 0.25), "p", [2.5e12 + 1e6]),
        (jd.Binomial(1e6, logit=0.3), "logit", [0, 5.7e5, 1e6]),
        (jd.BetaBinomial(1e10, 3, 8), "a", [0, 2e9, 1e10]),
        (jd.StudentT(1e7, 0, 1), "df", [0, 3]),
        (jd.Gamma(4e12, rate=2), "rate", [2e12 + 3e6]),
        (jd.Weibull(1, 2), "scale", [0, 1]),
    ],
    ids=repr,
)
def test_gradient_in_the_limits(d, name, points):
    unknown, rows = ex.unknown(name), ex.Axis("row", len(points))
    symbolic = d.map(lambda _, parameter, value: unknown if parameter.name == name else ex.known(value))
    [slope] = ex.gradient(ex.total(symbolic.log_density(ex.known(points, [rows])), rows), [unknown])
    given = {key: mp.mpf(float(value)) for key, value in d.given.items()}
    expected = mp.diff(lambda t: sum(DENSITIES[type(d)](mp.mpf(x), **given | {name: t}) for x in points), given[name])
    got = ex.evaluate(slope, {unknown: d.given[name][None]})[0]
    # A sampler moves a positive parameter's log, so the slope in that is what must be right.
    assert got == pytest.approx(float(expected), rel=1e-8, abs=1e-12 / d.given[name])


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


def summed_tails(family):
    def tails(x, n, **rest):
        terms = [mp.exp(DENSITIES[family](k, n, **rest)) for k in range(int(n) + 1)]
        return sum(terms[: int(x) + 1]), sum(terms[int(x) + 1 :])

    return tails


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
    jd.Binomial: summed_tails(jd.Binomial),
    jd.BetaBinomial: summed_tails(jd.BetaBinomial),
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
    expected = np.array([[float(log(tail)) for tail in exact(TAILS, d, x)] for x in points])
    x = np.array(points, dtype=float)
    with np.errstate(all="ignore"):
        for formulas in [(d.log_cdf, d.log_sf), (d.guarded_log_cdf, d.guarded_log_sf)]:
            assert_allclose(np.transpose([formula(x) for formula in formulas]), expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize(
    "d", [jd.Beta(2_400_000_124, 3_599_999_878), jd.Gamma(4e12, rate=3), jd.InverseGamma(2e9, 1)], ids=repr
)
def test_quantiles_of_huge_shapes(d):
    """The mass beyond each quantile, integrated over 12 sds."""
    with mp.workdps(30):
        for tail in (0.025, 1e-30):
            for x, direction in ((d.quantile(tail), -1), (d.isf(tail), 1)):
                cuts = [mp.mpf(x) + direction * d.sd() * step for step in (0, 1, 4, 12)]
                mass = mp.quad(
                    lambda t: mp.exp(exact(DENSITIES, d, t)) / tail, cuts, method="gauss-legendre", maxdegree=3
                )
                assert abs(float(mass)) == pytest.approx(1, rel=1e-7)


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


def test_moments_that_cancel():
    t = 1 / mp.mpf(1e6)
    assert jd.Weibull(1e6, 1).variance() == pytest.approx(float(mp.gamma(1 + 2 * t) - mp.gamma(1 + t) ** 2), abs=1e-24)
    assert jd.LogNormal(0, 1e-9).sd() == pytest.approx(1e-9, abs=1e-21)
    assert jd.Binomial(10, logit=50).variance() == pytest.approx(10 * np.exp(-50), abs=1e-33)
    assert jd.HalfStudentT(1e15, 1).mean() == pytest.approx(np.sqrt(2 / np.pi), rel=1e-13)


@pytest.mark.parametrize(
    "d",
    [
        jd.Gamma(0.001, rate=0.001),
        jd.InverseGamma(0.01, 0.01),
        jd.Beta(0.002, 0.006),
        jd.Beta(2e9, 3e9),
        jd.StudentT(0.01, 0, 1),
        jd.Poisson(4e12),
        jd.Poisson(1e20),
        jd.Binomial(1e15, 0.7),
        jd.Binomial(1e20, 3e-20),
        jd.Binomial(1e15, logit=33),
        jd.NegativeBinomial(mean=5, dispersion=0.002),
        jd.NegativeBinomial(mean=1e14, dispersion=1e15),
        jd.BetaBinomial(30, 0.001, 0.002),
    ],
    ids=repr,
)
def test_draws_at_extreme_parameters(d):
    draws = d.sample(50_000, seed=1)
    x = d.quantile(np.linspace(0.02, 0.98, 25))
    x = x[(abs(x) > 1e-300) & (abs(x) < 1e300) & (abs(x - 1) > 1e-10) | d.discrete]  # elsewhere draws round
    assert not np.isnan(draws).any()
    assert np.abs((draws[:, None] <= x).mean(axis=0) - d.cdf(x)).max() < np.sqrt(np.log(2e6) / (2 * len(draws)))
