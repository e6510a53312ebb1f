"""Growth, decay and dose-response curves, and other nonlinear means."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import binomial, linear, normal, poisson


@case
def exponential_decay(rng):
    x = np.linspace(0, 8, 15)
    y = rng.normal(1 + 4 * np.exp(-0.6 * x), 0.4)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 5)), jg.prior("b", jg.Normal(0, 5))
        k, s = jg.prior("k", jg.LogNormal(0, 1)), jg.prior("s", jg.HalfNormal(1))
        jg.observe(y, jg.Normal(a + b * jg.exp(-k * x), s))

    priors = {"k": st.lognorm(1), "s": st.halfnorm()}
    return Case(model, {"x": x, "y": y}, priors, lambda k, s: linear(y, s, a=(1, 0, 5), b=(np.exp(-k * x), 0, 5)))


@case
def logistic_growth_before_its_plateau(rng):
    x = np.arange(12.0)
    y = rng.normal(20 * sp.expit(0.5 * (x - 10)), 0.7)

    def model(x, y):
        top, middle = jg.prior("top", jg.Normal(20, 15)), jg.prior("middle", jg.Normal(10, 5))
        r, s = jg.prior("r", jg.HalfNormal(1)), jg.prior("s", jg.HalfNormal(2))
        jg.observe(y, jg.Normal(top * jg.logistic(r * (x - middle)), s))

    def log_likelihood(middle, r, s):
        return linear(y, s, top=(sp.expit(r * (x - middle)), 20, 15))

    priors = {"middle": st.norm(10, 5), "r": st.halfnorm(), "s": st.halfnorm(0, 2)}
    return Case(model, {"x": x, "y": y}, priors, log_likelihood)


@case
def gompertz_counts(rng):
    x = np.arange(14.0)
    y = rng.poisson(40 * np.exp(-3 * np.exp(-0.3 * x)))

    def model(x, y):
        top, b = jg.prior("top", jg.LogNormal(4, 1)), jg.prior("b", jg.HalfNormal(5))
        jg.observe(y, jg.Poisson(top * jg.exp(-b * jg.exp(-jg.prior("k", jg.HalfNormal(1)) * x))))

    priors = {"top": st.lognorm(1, 0, np.exp(4)), "b": st.halfnorm(0, 5), "k": st.halfnorm()}
    return Case(
        model, {"x": x, "y": y}, priors, lambda top, b, k: poisson(y, top * np.exp(-b * np.exp(-k * x))), {}, 1.6
    )


@case
def von_bertalanffy(rng):
    age = np.repeat(np.arange(1.0, 7), 3)
    y = rng.lognormal(np.log(80 * (1 - np.exp(-0.25 * age))), 0.12)

    def model(age, y):
        length, k = jg.prior("length", jg.LogNormal(4.5, 1)), jg.prior("k", jg.Uniform(0, 2))
        jg.observe(y, jg.LogNormal(jg.log(length * (1 - jg.exp(-k * age))), jg.prior("s", jg.Exponential(rate=2))))

    def log_likelihood(length, k, s):
        return normal(np.log(y), np.log(-length * np.expm1(-k * age)), s)

    priors = {"length": st.lognorm(1, 0, np.exp(4.5)), "k": st.uniform(0, 2), "s": st.expon(0, 0.5)}
    return Case(model, {"age": age, "y": y}, priors, log_likelihood)


@case
def michaelis_menten_at_low_doses(rng):
    x = np.repeat([0.5, 1, 2, 4], 3)
    y = rng.normal(10 * x / (6 + x), 0.4)

    def model(x, y):
        v, k = jg.prior("v", jg.Normal(0, 30)), jg.prior("k", jg.HalfNormal(20))
        jg.observe(y, jg.Normal(v * x / (k + x), jg.prior("s", jg.HalfCauchy(1))))

    priors = {"k": st.halfnorm(0, 20), "s": st.halfcauchy()}
    return Case(model, {"x": x, "y": y}, priors, lambda k, s: linear(y, s, v=(x / (k + x), 0, 30)))


@case
def emax_with_a_weak_drug(rng):
    dose = np.repeat([0, 5, 25, 50, 100.0], 4)
    y = rng.normal(2 + dose / (20 + dose), 1)

    def model(dose, y):
        e0, emax = jg.prior("e0", jg.Normal(0, 10)), jg.prior("emax", jg.Normal(0, 10))
        ed50, s = jg.prior("ed50", jg.LogNormal(3, 1)), jg.prior("s", jg.HalfNormal(2))
        jg.observe(y, jg.Normal(e0 + emax * dose / (ed50 + dose), s))

    def log_likelihood(ed50, s):
        return linear(y, s, e0=(1, 0, 10), emax=(dose / (ed50 + dose), 0, 10))

    return Case(
        model, {"dose": dose, "y": y}, {"ed50": st.lognorm(1, 0, np.exp(3)), "s": st.halfnorm(0, 2)}, log_likelihood
    )


@case
def four_parameter_hill(rng):
    dose = np.repeat([0.01, 0.1, 1, 10, 100], 2)
    y = rng.normal(5 + 90 / (1 + (dose / 2) ** 1.5), 6)

    def model(dose, y):
        low, span = jg.prior("low", jg.Normal(0, 20)), jg.prior("span", jg.Normal(100, 30))
        ic50, hill = jg.prior("ic50", jg.LogNormal(0, 2)), jg.prior("hill", jg.LogNormal(0, 0.7))
        jg.observe(y, jg.Normal(low + span / (1 + (dose / ic50) ** hill), jg.prior("s", jg.HalfNormal(10))))

    def log_likelihood(ic50, hill, s):
        return linear(y, s, low=(1, 0, 20), span=(sp.expit(-hill * np.log(dose / ic50)), 100, 30))

    priors = {"ic50": st.lognorm(2), "hill": st.lognorm(0.7), "s": st.halfnorm(0, 10)}
    return Case(model, {"dose": dose, "y": y}, priors, log_likelihood)


@case
def bioassay_with_natural_deaths(rng):
    x = np.linspace(-2, 2, 6)
    y = rng.binomial(12, 0.15 + 0.85 * sp.expit(-1 + 2.5 * x))

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 5)), jg.prior("b", jg.Normal(0, 5))
        c = jg.prior("c", jg.Beta(1, 3))
        jg.observe(y, jg.Binomial(12, c + (1 - c) * jg.logistic(a + b * x)))

    priors = {"a": st.norm(0, 5), "b": st.norm(0, 5), "c": st.beta(1, 3)}
    return Case(model, {"x": x, "y": y}, priors, lambda a, b, c: binomial(y, 12, c + (1 - c) * sp.expit(a + b * x)))


@case
def psychometric_with_lapses(rng):
    x = np.linspace(-3, 3, 7)
    y = rng.binomial(20, 0.5 + 0.46 * sp.ndtr(x / 0.8))

    def model(x, y):
        m, w = jg.prior("m", jg.Normal(0, 2)), jg.prior("w", jg.LogNormal(0, 1))
        jg.observe(y, jg.Binomial(20, 0.5 + (0.5 - jg.prior("lapse", jg.Uniform(0, 0.2))) * sp.ndtr((x - m) / w)))

    def log_likelihood(m, w, lapse):
        return binomial(y, 20, 0.5 + (0.5 - lapse) * sp.ndtr((x - m) / w))

    return Case(
        model, {"x": x, "y": y}, {"m": st.norm(0, 2), "w": st.lognorm(1), "lapse": st.uniform(0, 0.2)}, log_likelihood
    )


@case
def absorption_flip_flop(rng):
    t = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12])
    y = rng.normal(10 * (np.exp(-0.2 * t) - np.exp(-1.2 * t)), 0.5)

    def model(t, y):
        ka, ke = jg.prior("ka", jg.LogNormal(0, 1)), jg.prior("ke", jg.LogNormal(-1, 1))
        jg.observe(y, jg.Normal(jg.prior("c", jg.Normal(0, 20)) * (jg.exp(-ke * t) - jg.exp(-ka * t)), 0.5))

    def log_likelihood(ka, ke):
        return linear(y, 0.5, c=(np.exp(-ke * t) - np.exp(-ka * t), 0, 20))

    return Case(
        model, {"t": t, "y": y}, {"ka": st.lognorm(1), "ke": st.lognorm(1, 0, np.exp(-1))}, log_likelihood, fineness=2
    )


@case
def two_exponentials(rng):
    t = np.linspace(0, 10, 20)
    y = rng.normal(3 * np.exp(-1.5 * t) + 2 * np.exp(-0.2 * t), 0.2)

    def model(t, y):
        a, b = jg.prior("a", jg.Normal(2, 2)), jg.prior("b", jg.Normal(2, 2))
        fast, slow = jg.prior("fast", jg.LogNormal(0, 1)), jg.prior("slow", jg.LogNormal(-1, 1))
        jg.observe(y, jg.Normal(a * jg.exp(-fast * t) + b * jg.exp(-slow * t), 0.2))

    def log_likelihood(fast, slow):
        return linear(y, 0.2, a=(np.exp(-fast * t), 2, 2), b=(np.exp(-slow * t), 2, 2))

    priors = {"fast": st.lognorm(1), "slow": st.lognorm(1, 0, np.exp(-1))}
    return Case(model, {"t": t, "y": y}, priors, log_likelihood, fineness=2)


@case
def power_law_with_growing_noise(rng):
    x = np.linspace(1, 10, 20)
    y = rng.normal(2 * x**0.75, 0.3 * x**0.8)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0, 5)), jg.prior("b", jg.Normal(1, 1))
        jg.observe(y, jg.Normal(a * x**b, jg.prior("s", jg.HalfNormal(1)) * x ** jg.prior("g", jg.Normal(0, 1))))

    priors = {"b": st.norm(1, 1), "s": st.halfnorm(), "g": st.norm()}
    return Case(model, {"x": x, "y": y}, priors, lambda b, s, g: linear(y, s * x**g, a=(x**b, 0, 5)))


@case
def cycle_of_unknown_period(rng):
    t = np.sort(rng.uniform(0, 20, 22))
    y = rng.normal(np.sin(1.3 * t + 1), 0.9)

    def model(t, y):
        a, b = jg.prior("a", jg.Normal(0, 1)), jg.prior("b", jg.Normal(0, 1))
        # The language has no sine of an unknown, so the frequency is one of a list.
        which = jg.prior("which", jg.DiscreteUniform(1, 12))
        wave = sum((which == k) * (a * np.sin(k * t / 6) + b * np.cos(k * t / 6)) for k in range(1, 13))
        jg.observe(y, jg.Normal(wave, jg.prior("s", jg.HalfNormal(2))))

    def log_likelihood(which, s):
        return linear(y, s, a=(np.sin(which * t / 6), 0, 1), b=(np.cos(which * t / 6), 0, 1))

    return Case(model, {"t": t, "y": y}, {"which": st.randint(1, 13), "s": st.halfnorm(0, 2)}, log_likelihood)


@case
def product_of_two_effects(rng):
    x = np.linspace(-1, 1, 16)
    y = rng.normal(0.8 * x, 0.4)

    def model(x, y):
        a, b = jg.prior("a", jg.Normal(0.5, 1)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Normal(a * b * x, jg.prior("s", jg.HalfNormal(1))))

    return Case(
        model, {"x": x, "y": y}, {"a": st.norm(0.5), "s": st.halfnorm()}, lambda a, s: linear(y, s, b=(a * x, 0, 1))
    )


@case
def weibull_survival_mostly_censored(rng):
    arm = np.arange(24) % 2
    y = np.minimum(rng.weibull(1.5, 24) * 10 * np.exp(0.5 * arm), 6)

    def model(arm, y):
        a, b = jg.prior("a", jg.Normal(2, 2)), jg.prior("b", jg.Normal(0, 1))
        jg.observe(y, jg.Censored(jg.Weibull(jg.prior("k", jg.Gamma(2, rate=1)), jg.exp(a + b * arm)), upper=6))

    def log_likelihood(a, b, k):
        z = k * (np.log(y) - a - b * arm)
        return (y < 6) * (np.log(k) + z) - np.exp(z)

    return Case(model, {"arm": arm, "y": y}, {"a": st.norm(2, 2), "b": st.norm(), "k": st.gamma(2)}, log_likelihood)
