"""Change points, and bumps whose place is unknown."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import linear, logit_binomial, normal, poisson


@case
def step_with_unknown_noise(rng):
    x = np.linspace(0, 10, 21)
    y = rng.normal(np.where(x < 6.2, 1, 2.2), 0.7)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 5)), jg.prior("b", jg.Normal(0, 5))
        jg.observe(y, jg.Normal(jg.where(x < jg.prior("c", jg.Uniform(0, 10)), a, b), jg.prior("s", jg.HalfNormal(1))))

    def log_likelihood(c, s):
        return linear(y, s, a=(x < c, 0, 5), b=(x >= c, 0, 5))

    return Case(model, {"x": x, "y": y}, {"c": st.uniform(0, 10), "s": st.halfnorm()}, log_likelihood, {"c": x})


@case
def step_in_a_rate(rng):
    x = np.arange(20.0)
    y = rng.poisson(np.where(x < 8, 3.2, 1.2))

    def model(x, y):
        early, late = jg.prior("early", jg.LogNormal(0, 1)), jg.prior("late", jg.LogNormal(0, 1))
        jg.observe(y, jg.Poisson(jg.where(x < jg.prior("c", jg.Uniform(0, 19)), early, late)))

    priors = {"c": st.uniform(0, 19), "early": st.lognorm(1), "late": st.lognorm(1)}
    return Case(
        model, {"x": x, "y": y}, priors, lambda c, early, late: poisson(y, np.where(x < c, early, late)), {"c": x}
    )


@case
def step_in_the_noise(rng):
    x = np.arange(24.0)
    y = rng.normal(0, np.where(x < 15, 1, 2.5))

    def model(x, y):
        calm, wild = jg.prior("calm", jg.HalfNormal(3)), jg.prior("wild", jg.HalfNormal(3))
        jg.observe(y, jg.Normal(0, jg.where(x < jg.prior("c", jg.Normal(12, 6)), calm, wild)))

    priors = {"c": st.norm(12, 6), "calm": st.halfnorm(0, 3), "wild": st.halfnorm(0, 3)}
    return Case(
        model, {"x": x, "y": y}, priors, lambda c, calm, wild: normal(y, 0, np.where(x < c, calm, wild)), {"c": x}
    )


@case
def step_on_a_whole_day(rng):
    x = np.arange(30.0)
    y = rng.normal(0.05 * x + 1.2 * (x >= 20), 0.7)

    def model(x, y):
        a, b, jump = jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.Normal(0, 0.3)), jg.prior("jump", jg.Normal(0, 3))
        day = jg.prior("day", jg.DiscreteUniform(1, 29))
        jg.observe(y, jg.Normal(a + b * x + jump * (x >= day), jg.prior("s", jg.HalfNormal(1))))

    def log_likelihood(day, s):
        return linear(y, s, a=(1, 0, 3), b=(x, 0, 0.3), jump=(x >= day, 0, 3))

    return Case(model, {"x": x, "y": y}, {"day": st.randint(1, 30), "s": st.halfnorm()}, log_likelihood)


@case
def two_steps(rng):
    x = np.arange(18.0)
    y = rng.normal(1.8 * (x > 5) - 1.5 * (x > 12), 0.6)

    def model(x, y):
        up, down = jg.prior("up", jg.Normal(0, 3)), jg.prior("down", jg.Normal(0, 3))
        start, end = jg.prior("start", jg.Uniform(0, 9)), jg.prior("end", jg.Uniform(9, 17))
        jg.observe(y, jg.Normal(up * (x > start) + down * (x > end), jg.prior("s", jg.HalfNormal(1))))

    def log_likelihood(start, end, s):
        return linear(y, s, up=(x > start, 0, 3), down=(x > end, 0, 3))

    priors = {"start": st.uniform(0, 9), "end": st.uniform(9, 8), "s": st.halfnorm()}
    return Case(model, {"x": x, "y": y}, priors, log_likelihood, {"start": x, "end": x}, 0.6)


@case
def broken_stick(rng):
    x = np.linspace(0, 10, 21)
    y = rng.normal(1 + 0.2 * x + 0.5 * np.maximum(x - 6, 0), 0.6)

    def model(x, y):
        a, b, bend = jg.prior("a", jg.Normal(0, 5)), jg.prior("b", jg.Normal(0, 2)), jg.prior("bend", jg.Normal(0, 2))
        c, s = jg.prior("c", jg.Uniform(0, 10)), jg.prior("s", jg.HalfNormal(1))
        jg.observe(y, jg.Normal(a + b * x + bend * jg.maximum(x - c, 0), s))

    def log_likelihood(c, s):
        return linear(y, s, a=(1, 0, 5), b=(x, 0, 2), bend=(np.maximum(x - c, 0), 0, 2))

    return Case(model, {"x": x, "y": y}, {"c": st.uniform(0, 10), "s": st.halfnorm()}, log_likelihood, {"c": x})


@case
def threshold_dose(rng):
    x = np.arange(8.0)
    y = rng.binomial(25, sp.expit(-2 + 0.7 * np.maximum(x - 4, 0)))

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.HalfNormal(2))
        jg.observe(y, jg.Binomial(25, logit=a + b * jg.maximum(x - jg.prior("c", jg.Uniform(0, 7)), 0)))

    priors = {"a": st.norm(0, 3), "b": st.halfnorm(0, 2), "c": st.uniform(0, 7)}
    return Case(
        model, {"x": x, "y": y}, priors, lambda a, b, c: logit_binomial(y, 25, a + b * np.maximum(x - c, 0)), {"c": x}
    )


@case
def smooth_transition(rng):
    x = np.linspace(0, 10, 16)
    y = rng.normal(2 * sp.expit((x - 4) / 0.3), 0.5)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.Normal(0, 3))
        c, w = jg.prior("c", jg.Uniform(0, 10)), jg.prior("w", jg.LogNormal(-0.5, 1))
        jg.observe(y, jg.Normal(a + b * jg.logistic((x - c) / w), 0.5))

    def log_likelihood(c, w):
        return linear(y, 0.5, a=(1, 0, 3), b=(sp.expit((x - c) / w), 0, 3))

    return Case(
        model, {"x": x, "y": y}, {"c": st.uniform(0, 10), "w": st.lognorm(1, 0, np.exp(-0.5))}, log_likelihood, {"c": x}
    )


def bump_of_height(rng, heights):
    x = np.linspace(0, 20, 41)
    y = rng.normal(sum(height * np.exp(-2 * (x - at) ** 2) for at, height in heights.items()), 1)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.Normal(0, 1))
        c, s = jg.prior("c", jg.Uniform(0, 20)), jg.prior("s", jg.HalfNormal(2))
        jg.observe(y, jg.Normal(b + a * jg.exp(-2 * (x - c) ** 2), s))

    def log_likelihood(c, s):
        return linear(y, s, a=(np.exp(-2 * (x - c) ** 2), 0, 3), b=(1, 0, 1))

    priors = {"c": st.uniform(0, 20), "s": st.halfnorm(0, 2)}
    return Case(model, {"x": x, "y": y}, priors, log_likelihood, {"c": np.linspace(0, 20, 81)})


@case
def faint_bump(rng):
    return bump_of_height(rng, {7: 3})


@case
def one_bump_fitted_to_two(rng):
    return bump_of_height(rng, {4: 5, 15: 5})


@case
def bump_of_unknown_width(rng):
    x = np.linspace(0, 10, 21)
    y = rng.normal(2 * np.exp(-((x - 6) ** 2)), 0.7)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.Normal(0, 1))
        c, w = jg.prior("c", jg.Uniform(0, 10)), jg.prior("w", jg.LogNormal(0, 0.6))
        jg.observe(y, jg.Normal(b + a * jg.exp(-(((x - c) / w) ** 2)), 0.7))

    def log_likelihood(c, w):
        return linear(y, 0.7, a=(np.exp(-(((x - c) / w) ** 2)), 0, 3), b=(1, 0, 1))

    return Case(model, {"x": x, "y": y}, {"c": st.uniform(0, 10), "w": st.lognorm(0.6)}, log_likelihood, {"c": x})


@case
def spectral_line_in_counts(rng):
    x = np.arange(24.0)
    y = rng.poisson(4 + 6 / (1 + (x - 15) ** 2))

    def model(x, y):
        floor, line = jg.prior("floor", jg.Gamma(2, rate=0.5)), jg.prior("line", jg.Exponential(scale=5))
        jg.observe(y, jg.Poisson(floor + line / (1 + (x - jg.prior("c", jg.Uniform(0, 23))) ** 2)))

    priors = {"c": st.uniform(0, 23), "floor": st.gamma(2, 0, 2), "line": st.expon(0, 5)}
    breaks = {"c": np.linspace(0, 23, 47)}
    return Case(
        model,
        {"x": x, "y": y},
        priors,
        lambda c, floor, line: poisson(y, floor + line / (1 + (x - c) ** 2)),
        breaks,
        0.7,
    )
