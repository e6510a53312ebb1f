"""Densities, gradients and draws at edges and huge parameters, against textbook formulas in mpmath."""

import mpmath as mp
import numpy as np
import pytest
from mpmath import log, loggamma
from numpy.testing import assert_allclose

from jigo import distributions as jd, expr as ex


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


def exact(d, x):
    return DENSITIES[type(d)](mp.mpf(x), **{name: mp.mpf(float(value)) for name, value in d.given.items()})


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
    expected = [float(exact(d, x)) for x in points]
    assert_allclose([d.logpdf(x) for x in points], expected, rtol=1e-10)
    assert_allclose(d.logpdf(points), expected, rtol=1e-10)


def random_batch(family, rng, size, digits):
    """Members whose parameters range from 0.01 to 10 ** digits."""

    def positive():
        return 10 ** rng.uniform(-2, digits, size)

    given = {}
    for parameter in family.PARAMETERS:
        if parameter.name in ("logit", "log_rate", "precision", "variance") or (
            parameter.name == "scale" and "rate" in given
        ):
            continue
        if parameter.name == "n":
            given["n"] = np.floor(positive() ** (0.3 if family is jd.BetaBinomial else 1))
        elif parameter.name == "p":
            given["p"] = 1 / (1 + positive())
        elif parameter.domain.lower < 0:
            given[parameter.name] = rng.normal(size=size)
        else:
            given[parameter.name] = positive() ** (0.3 if family in (jd.Weibull, jd.LogNormal) else 1)
    return family(**given)


@pytest.mark.parametrize("family", DENSITIES, ids=lambda family: family.__name__)
def test_random_parameters_of_any_size(family, size=40):
    rng = np.random.default_rng(1)
    batch = random_batch(family, rng, size, digits=12)
    for side in (-1, 1):
        tail = 10 ** -(10 ** rng.uniform(-0.5, 1.5, size))
        x = batch.quantile(tail) if side < 0 else batch.isf(tail)
        beyond = batch.cdf if side < 0 else batch.sf
        step = 1 if batch.discrete else 1e-13 * np.minimum(abs(x), 1e300) + 1e-290
        inner, outer = beyond(np.clip(x, -1e300, 1e300) - side * step), beyond(x + side * step)
        assert np.all((outer <= tail * (1 + 1e-9)) & (tail * (1 - 1e-9) <= inner))
        usable = np.flatnonzero(batch.discrete | (abs(x) > 1e-290) & (abs(x) < 1e290))
        expected = [float(exact(batch[i], x[i])) for i in usable]
        assert_allclose(batch[usable].logpdf(x[usable]), expected, rtol=1e-9, atol=1e-9)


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


@pytest.mark.parametrize("formula", ["log_density", "log_cdf"])
def test_a_row_with_no_exposure_adds_nothing_to_the_gradient(formula):
    rate, dispersion = unknowns = ex.unknown("rate"), ex.unknown("dispersion")

    def slopes(exposure, counts):
        rows = ex.Axis("row", len(counts))
        mean, x = rate * ex.known(exposure, [rows]), ex.known(counts, [rows])
        families = jd.Poisson(mean), jd.NegativeBinomial(mean=mean, dispersion=dispersion), jd.Binomial(4, mean)
        value = ex.total(sum(getattr(d, formula)(x) for d in families), rows)
        return ex.evaluate_all(ex.gradient(value, unknowns), {rate: np.array([0.3]), dispersion: np.array([2.0])})

    assert_allclose(slopes([0, 1, 2], [0, 0, 3]), slopes([1, 2], [0, 3]), rtol=1e-12, equal_nan=False)


@pytest.mark.parametrize(
    "d", [jd.Beta(2_400_000_124, 3_599_999_878), jd.Gamma(4e12, rate=3), jd.InverseGamma(2e9, 1)], ids=repr
)
@pytest.mark.parametrize("tail", [0.025, 1e-30])
def test_quantiles_of_huge_shapes(d, tail, huge_shapes):
    """The mass beyond each quantile, integrated over 12 sds."""
    for x, direction in ((d.quantile(tail), -1), (d.isf(tail), 1)):
        cuts = [mp.mpf(x) + direction * d.sd() * step for step in (0, 1, 4, 12)]
        share = mp.quad(lambda t: mp.exp(exact(d, t)) / tail, cuts, method="gauss-legendre", maxdegree=3)
        assert abs(float(share)) == pytest.approx(1, rel=1e-7)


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
