"""Mixtures in the likelihood."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import binomial, normal, poisson


def two_normals(y):
    def model(y):
        mu = jg.prior("mu", jg.Normal(0, 3), per=jg.plate("k", 2), ordered=True)
        w = jg.prior("w", jg.Beta(2, 2))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Normal(mu[0], 1), jg.Normal(mu[1], 1)]))
        jg.derived("first", mu[0])
        jg.derived("gap", mu[1] - mu[0])

    def log_likelihood(first, gap, w):
        rows = np.log(w * np.exp(normal(y, first, 1)) + (1 - w) * np.exp(normal(y, first + gap, 1)))
        return rows.sum(-1, keepdims=True) + normal(first + gap, 0, 3) - normal(gap, 0, 4)

    return Case(model, {"y": y}, {"first": st.norm(0, 3), "gap": st.halfnorm(0, 4), "w": st.beta(2, 2)}, log_likelihood)


@case
def two_clear_components(rng):
    return two_normals(rng.normal(np.repeat([-2, 2], [8, 16]), 1))


@case
def two_components_fitted_to_one(rng):
    return two_normals(rng.normal(0.5, 1, 24))


@case
def two_components_fitted_to_three(rng):
    return two_normals(rng.normal(np.repeat([-4, 0, 4], 7), 0.5))


@case
def contaminated_measurements(rng):
    y = np.r_[rng.normal(3, 0.5, 9), rng.normal(-2, 0.3, 5)]

    def model(y):
        m, s, w = jg.prior("m", jg.Normal(0, 5)), jg.prior("s", jg.LogNormal(0, 0.7)), jg.prior("w", jg.Beta(1, 4))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Normal(0, 8), jg.Normal(m, s)]))

    def log_likelihood(m, s, w):
        return np.log(w * np.exp(normal(y, 0, 8)) + (1 - w) * np.exp(normal(y, m, s)))

    return Case(model, {"y": y}, {"m": st.norm(0, 5), "s": st.lognorm(0.7), "w": st.beta(1, 4)}, log_likelihood)


@case
def few_signals_among_nulls(rng):
    y = np.r_[rng.normal(0, 1, 27), rng.normal(3, 1, 3)]

    def model(y):
        m, s, w = jg.prior("m", jg.Normal(0, 3)), jg.prior("s", jg.HalfNormal(2)), jg.prior("w", jg.Beta(1, 9))
        real = jg.prior("real", jg.Bernoulli(w), per=jg.rows)
        jg.observe(y, jg.Normal(real * m, jg.sqrt(1 + real * s**2)))

    def log_likelihood(m, s, w):
        return np.log((1 - w) * np.exp(normal(y, 0, 1)) + w * np.exp(normal(y, m, np.hypot(1, s))))

    return Case(model, {"y": y}, {"m": st.norm(0, 3), "s": st.halfnorm(0, 2), "w": st.beta(1, 9)}, log_likelihood)


@case
def poisson_mixture_with_unequal_priors(rng):
    y = rng.poisson(np.repeat([1.5, 8], [14, 8]))

    def model(y):
        a, b, w = jg.prior("a", jg.LogNormal(0.5, 1)), jg.prior("b", jg.LogNormal(1.5, 1)), jg.prior("w", jg.Beta(1, 1))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Poisson(a), jg.Poisson(b)]))

    def log_likelihood(a, b, w):
        return np.log(w * np.exp(poisson(y, a)) + (1 - w) * np.exp(poisson(y, b)))

    priors = {"a": st.lognorm(1, 0, np.exp(0.5)), "b": st.lognorm(1, 0, np.exp(1.5)), "w": st.uniform()}
    return Case(model, {"y": y}, priors, log_likelihood, fineness=1.4)


@case
def zero_inflated_small_counts(rng):
    x = np.linspace(-1, 1, 24)
    y = rng.poisson(np.exp(0.5 * x)) * (rng.random(24) > 0.3)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 2)), jg.prior("b", jg.Normal(0, 2))
        jg.observe(y, jg.ZeroInflated(jg.Poisson(log_rate=a + b * x), zero=jg.prior("zero", jg.Beta(1, 1))))

    def log_likelihood(a, b, zero):
        return np.log(zero * (y == 0) + (1 - zero) * np.exp(poisson(y, np.exp(a + b * x))))

    return Case(model, {"x": x, "y": y}, {"a": st.norm(0, 2), "b": st.norm(0, 2), "zero": st.uniform()}, log_likelihood)


@case
def occupancy_with_rare_detection(rng):
    x = np.linspace(-1, 1, 20)
    y = rng.binomial(4, 0.25, 20) * (rng.random(20) < sp.expit(0.5 + x))

    def model(x, y):
        a, b = jg.prior("a", jg.Logistic(0, 1)), jg.prior("b", jg.Normal(0, 3))
        present = jg.prior("present", jg.Bernoulli(logit=a + b * x), per=jg.rows)
        jg.observe(y, jg.Binomial(4, present * jg.prior("p", jg.Beta(1, 1))))

    def log_likelihood(a, b, p):
        return np.log(sp.expit(-a - b * x) * (y == 0) + sp.expit(a + b * x) * np.exp(binomial(y, 4, p)))

    return Case(model, {"x": x, "y": y}, {"a": st.logistic(), "b": st.norm(0, 3), "p": st.uniform()}, log_likelihood)


@case
def early_failures_and_wear(rng):
    y = np.r_[rng.exponential(0.5, 6), 5 * rng.weibull(3, 14)]

    def model(y):
        early, life = jg.prior("early", jg.LogNormal(0, 1)), jg.prior("life", jg.LogNormal(1, 1))
        w = jg.prior("w", jg.Beta(1, 1))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Exponential(scale=early), jg.Weibull(3, life)]))

    def log_likelihood(early, life, w):
        return np.log(w * np.exp(-y / early) / early + (1 - w) * 3 * y**2 / life**3 * np.exp(-((y / life) ** 3)))

    return Case(
        model, {"y": y}, {"early": st.lognorm(1), "life": st.lognorm(1, 0, np.e), "w": st.uniform()}, log_likelihood
    )
