"""Priors that the data contradict, outliers, and heavy tails."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import linear, logit_binomial, student


@case
def mean_far_from_its_prior(rng):
    x = np.linspace(-1, 1, 14)
    y = rng.normal(9 + 0.3 * x, 0.5)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 1)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Normal(a + b * x, jg.prior("s", jg.HalfCauchy(1))))

    return Case(model, {"x": x, "y": y}, {"s": st.halfcauchy()}, lambda s: linear(y, s, a=(1, 0, 1), b=(x, 0, 1)))


@case
def robust_line_far_from_its_prior(rng):
    x = np.linspace(-1, 1, 12)
    y = rng.normal(9, 0.3, 12)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 1.05)), jg.prior("b", jg.Laplace(0, 1))
        jg.observe(y, jg.StudentT(5, a + b * x, jg.prior("s", jg.HalfCauchy(1))))

    priors = {"a": st.norm(0, 1.05), "b": st.laplace(), "s": st.halfcauchy()}
    breaks = {"a": np.linspace(8, 10, 15), "b": np.linspace(-0.6, 0.6, 7)}
    return Case(model, {"x": x, "y": y}, priors, lambda a, b, s: student(y, 5, a + b * x, s), breaks, 2)


@case
def heavy_prior_against_heavy_data(rng):
    x = np.array([-1, -0.3, 0.3, 1])
    y = rng.normal(12, 1, 4)

    def model(x, y):
        a, b = jg.prior("a", jg.StudentT(6, 0, 0.5)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Cauchy(a + b * x, jg.prior("s", jg.LogNormal(0, 0.4))))

    priors = {"a": st.t(6, 0, 0.5), "b": st.norm(), "s": st.lognorm(0.4)}
    return Case(model, {"x": x, "y": y}, priors, lambda a, b, s: student(y, 1, a + b * x, s), {"a": np.arange(7.0, 16)})


@case
def two_lines_under_cauchy_noise(rng):
    x = np.tile(np.linspace(-2, 2, 6), 2)
    y = rng.normal(np.repeat([1, -1], 6) * x, 0.2)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 2)), jg.prior("b", jg.Normal(0, 2))
        jg.observe(y, jg.Cauchy(a + b * x, jg.prior("s", jg.LogNormal(-1, 0.5))))

    priors = {"a": st.norm(0, 2), "b": st.norm(0, 2), "s": st.lognorm(0.5, 0, np.exp(-1))}
    return Case(model, {"x": x, "y": y}, priors, lambda a, b, s: student(y, 1, a + b * x, s), fineness=1.3)


@case
def unknown_degrees_of_freedom(rng):
    y = np.r_[rng.normal(0, 1, 15), 7]

    def model(y):
        m, s = jg.prior("m", jg.Normal(0, 5)), jg.prior("s", jg.HalfCauchy(2))
        jg.observe(y, jg.StudentT(jg.prior("df", jg.Gamma(2, rate=0.1)), m, s))

    priors = {"m": st.norm(0, 5), "s": st.halfcauchy(0, 2), "df": st.gamma(2, 0, 10)}
    return Case(model, {"y": y}, priors, lambda m, s, df: student(y, df, m, s))


@case
def separated_logistic(rng):
    x, z = np.linspace(-1, 1, 12), rng.normal(size=12)
    y = (x > 0) * 1

    def model(x, z, y):
        a, b, c = (
            jg.prior("a", jg.Normal(0, 5)),
            jg.prior("b", jg.StudentT(7, 0, 2.5)),
            jg.prior("c", jg.Normal(0, 2.5)),
        )
        jg.observe(y, jg.Bernoulli(logit=a + b * x + c * z))

    priors = {"a": st.norm(0, 5), "b": st.t(7, 0, 2.5), "c": st.norm(0, 2.5)}
    return Case(model, {"x": x, "z": z, "y": y}, priors, lambda a, b, c: logit_binomial(y, 1, a + b * x + c * z))


@case
def counts_far_above_their_prior(rng):
    x = np.linspace(-1, 1, 10)
    y = rng.poisson(rng.gamma(30, 400 / 30, 10))

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 0.7)), jg.prior("b", jg.Normal(0, 0.5))
        jg.observe(y, jg.NegativeBinomial(mean=jg.exp(a + b * x), dispersion=jg.prior("k", jg.LogNormal(0, 2))))

    def log_likelihood(a, b, k):
        eta = a + b * x - np.log(k)
        return -sp.betaln(y, k) + y * eta - (y + k) * np.logaddexp(0, eta)

    return Case(
        model,
        {"x": x, "y": y},
        {"a": st.norm(0, 0.7), "b": st.norm(0, 0.5), "k": st.lognorm(2)},
        log_likelihood,
        {},
        1.4,
    )


@case
def median_regression(rng):
    x = np.linspace(-1, 1, 9)
    y = rng.laplace(1 + x, 0.7)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.Cauchy(0, 0.1))
        jg.observe(y, jg.Laplace(a + b * x, jg.prior("s", jg.HalfNormal(2))))

    priors = {"a": st.norm(0, 3), "b": st.cauchy(0, 0.1), "s": st.halfnorm(0, 2)}
    return Case(model, {"x": x, "y": y}, priors, lambda a, b, s: -abs(y - a - b * x) / s - np.log(s), fineness=1.5)
