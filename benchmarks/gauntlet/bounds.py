"""Bounds and totals that are unknown."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import binomial, logit_binomial, normal, poisson


@case
def uniform_between_unknown_ends(rng):
    y = rng.uniform(2, 7, 8)

    def model(y):
        jg.observe(y, jg.Uniform(jg.prior("low", jg.Uniform(-5, 4)), jg.prior("high", jg.Uniform(4, 20))))

    def log_likelihood(low, high):
        return np.where((low <= y) & (y <= high), -np.log(high - low), -np.inf)

    priors = {"low": st.uniform(-5, 9), "high": st.uniform(4, 16)}
    return Case(model, {"y": y}, priors, log_likelihood, {"low": [y.min()], "high": [y.max()]})


@case
def pareto_with_unknown_floor(rng):
    x = np.arange(16) % 2
    y = 3 * (1 + rng.pareto(2 + x))

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 1)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Pareto(jg.exp(a + b * x), jg.prior("floor", jg.LogNormal(0, 2))))

    def log_likelihood(a, b, floor):
        return np.where(y >= floor, a + b * x + np.exp(a + b * x) * np.log(floor / y), -np.inf)

    priors = {"a": st.norm(), "b": st.norm(), "floor": st.lognorm(2)}
    return Case(model, {"x": x, "y": y}, priors, log_likelihood, {"floor": [y.min()]})


@case
def normal_cut_at_an_unknown_point(rng):
    y = st.truncnorm(-9, 0.7, 5, 2).rvs(20, rng)

    def model(y):
        m, s = jg.prior("m", jg.Normal(5, 3)), jg.prior("s", jg.HalfNormal(3))
        jg.observe(y, jg.Truncated(jg.Normal(m, s), upper=jg.prior("cut", jg.Normal(7, 3))))

    def log_likelihood(m, s, cut):
        return np.where(y <= cut, normal(y, m, s) - sp.log_ndtr((cut - m) / s), -np.inf)

    return Case(
        model,
        {"y": y},
        {"m": st.norm(5, 3), "s": st.halfnorm(0, 3), "cut": st.norm(7, 3)},
        log_likelihood,
        {"cut": [y.max()]},
    )


@case
def shifted_reaction_times(rng):
    y = 0.25 + rng.lognormal(-1, 0.5, 20)

    def model(y):
        m, s = jg.prior("m", jg.Normal(-1, 1)), jg.prior("s", jg.HalfNormal(1))
        wait = jg.log(y - jg.prior("shift", jg.Uniform(0, y.min())))
        jg.factor("times", -(((wait - m) / s) ** 2) / 2 - jg.log(s) - wait)

    def log_likelihood(m, s, shift):
        return normal(np.log(y - shift), m, s) - np.log(y - shift)

    return Case(
        model, {"y": y}, {"m": st.norm(-1), "s": st.halfnorm(), "shift": st.uniform(0, y.min())}, log_likelihood
    )


@case
def guarantee_time(rng):
    x = np.linspace(-1, 1, 14)
    y = 2 + rng.exponential(np.exp(0.5 * x))

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 2)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Truncated(jg.Exponential(rate=jg.exp(a + b * x)), lower=jg.prior("start", jg.HalfNormal(5))))

    def log_likelihood(a, b, start):
        return np.where(y >= start, a + b * x - np.exp(a + b * x) * (y - start), -np.inf)

    priors = {"a": st.norm(0, 2), "b": st.norm(), "start": st.halfnorm(0, 5)}
    return Case(model, {"x": x, "y": y}, priors, log_likelihood, {"start": [y.min()]})


@case
def unknown_number_of_trials(rng):
    x = np.linspace(-1, 1, 8)
    y = rng.binomial(40, sp.expit(-0.5 + 0.6 * x))

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 1)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Binomial(jg.prior("n", jg.DiscreteUniform(1, 90)), logit=a + b * x))

    def log_likelihood(n, a, b):
        return np.log(sp.binom(n, y)) + logit_binomial(y, n, a + b * x)

    return Case(
        model, {"x": x, "y": y}, {"n": st.randint(1, 91), "a": st.norm(), "b": st.norm()}, log_likelihood, fineness=0.5
    )


@case
def abundance_from_repeated_counts(rng):
    y = rng.binomial(25, 0.4, 6)

    def model(y):
        n = jg.prior("n", jg.Poisson(jg.prior("rate", jg.LogNormal(3, 0.5))))
        jg.observe(y, jg.Binomial(n, jg.prior("p", jg.Beta(4, 4))))

    def log_likelihood(n, rate, p):
        return poisson(n, rate) + (np.log(sp.binom(n, y)) + binomial(y, n, p)).sum(-1, keepdims=True)

    priors = {"n": st.randint(y.max(), 160), "rate": st.lognorm(0.5, 0, np.exp(3)), "p": st.beta(4, 4)}
    return Case(model, {"y": y}, priors, log_likelihood, fineness=0.5)


@case
def prevalence_by_an_imperfect_test(rng):
    data = {"positive": 14, "false_alarms": 2, "found": 43}

    def model(positive, false_alarms, found):
        p, miss, false = (jg.prior(name, jg.Beta(1, 1)) for name in ("p", "miss", "false"))
        jg.observe(positive, jg.Binomial(800, p * (1 - miss) + (1 - p) * false))
        jg.observe(false_alarms, jg.Binomial(200, false))
        jg.observe(found, jg.Binomial(50, 1 - miss))

    def log_likelihood(p, miss, false):
        return binomial(14, 800, p * (1 - miss) + (1 - p) * false) + binomial(2, 200, false) + binomial(7, 50, miss)

    return Case(model, data, dict.fromkeys(("p", "miss", "false"), st.uniform()), log_likelihood)
