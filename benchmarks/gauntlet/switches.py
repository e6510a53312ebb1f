"""Effects that switch on and off: flags, spikes on slabs, and spreads inside Mixture priors."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import groups, linear, logit_binomial, normal


def sparse_rows(rng, effects):
    X = rng.normal(size=(25, len(effects)))
    return X, rng.normal(X @ effects, 1)


@case
def flags_on_collinear_columns(rng):
    X, y = sparse_rows(rng, [0.8, 0, 0, 0.4])
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]

    def model(X, y):
        on, b = jg.prior("on", jg.Bernoulli(0.5), per=X.columns), jg.prior("b", jg.Normal(0, 3), per=X.columns)
        jg.observe(y, jg.Normal(X @ (on * b), jg.prior("s", jg.HalfNormal(2))))
        for k in range(4):
            jg.derived(f"on{k}", on[k])

    def log_likelihood(s, *on):
        return linear(y, s, **{f"_b{k}": (on[k] * X[:, k], 0, 3) for k in range(4)})

    return Case(
        model,
        {"X": X, "y": y},
        {"s": st.halfnorm(0, 2)} | {f"on{k}": st.bernoulli(0.5) for k in range(4)},
        log_likelihood,
    )


def spikes(X, y):
    count = X.shape[1]

    def model(X, y):
        b = jg.prior("b", jg.Mixture([0.7, 0.3], [jg.Normal(0, 0.02), jg.Normal(0, 2)]), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, jg.prior("s", jg.HalfNormal(2))))
        for k in range(count):
            jg.derived(f"b{k}", b[k])

    def log_likelihood(s, *on):
        return linear(y, s, **{f"b{k}": (X[:, k], 0, np.where(on[k], 2, 0.02)) for k in range(count)})

    priors = {"s": st.halfnorm(0, 2)} | {f"_on{k}": st.bernoulli(0.3) for k in range(count)}
    return Case(model, {"X": X, "y": y}, priors, log_likelihood, fineness=0.2)


@case
def three_spikes_on_slabs(rng):
    return spikes(*sparse_rows(rng, [1, 0.5, 0]))


@case
def seven_spikes_on_slabs(rng):
    return spikes(*sparse_rows(rng, [1, 0.6, -0.5, 0, 0, 0, 0]))


@case
def spike_in_a_logistic_regression(rng):
    x, z = rng.normal(size=(2, 30))
    y = rng.binomial(1, sp.expit(x + 0.5 * z))

    def model(x, z, y):
        a, c = jg.prior("a", jg.Normal(0, 2)), jg.prior("c", jg.Normal(0, 2))
        on, b = jg.prior("on", jg.Bernoulli(0.3)), jg.prior("b", jg.Normal(0, 5))
        jg.observe(y, jg.Bernoulli(logit=a + on * b * x + c * z))

    priors = {"on": st.bernoulli(0.3), "a": st.norm(0, 2), "b": st.norm(0, 5), "c": st.norm(0, 2)}
    return Case(
        model,
        {"x": x, "z": z, "y": y},
        priors,
        lambda on, a, b, c: logit_binomial(y, 1, a + on * b * x + c * z),
        fineness=0.7,
    )


@case
def bump_that_may_not_exist(rng):
    x = np.linspace(0, 20, 41)
    y = rng.normal(3 * np.exp(-2 * (x - 12) ** 2), 1)

    def model(x, y):
        on, a, b = jg.prior("on", jg.Bernoulli(0.5)), jg.prior("a", jg.Normal(0, 3)), jg.prior("b", jg.Normal(0, 1))
        c, s = jg.prior("c", jg.Uniform(0, 20)), jg.prior("s", jg.HalfNormal(2))
        jg.observe(y, jg.Normal(b + on * a * jg.exp(-2 * (x - c) ** 2), s))

    def log_likelihood(c, on, s):
        return linear(y, s, a=(on * np.exp(-2 * (x - c) ** 2), 0, 3), b=(1, 0, 1))

    priors = {"c": st.uniform(0, 20), "on": st.bernoulli(0.5), "s": st.halfnorm(0, 2)}
    return Case(model, {"x": x, "y": y}, priors, log_likelihood, {"c": np.linspace(0, 20, 81)}, 0.5)


@case
def line_or_saturating_curve(rng):
    x = np.linspace(0.5, 5, 12)
    y = rng.normal(8 * x / (8 + x), 0.3)

    def model(x, y):
        bends, b = jg.prior("bends", jg.Bernoulli(0.5)), jg.prior("b", jg.Normal(0, 2))
        top, k = jg.prior("top", jg.Normal(0, 10)), jg.prior("k", jg.LogNormal(1, 1))
        jg.observe(y, jg.Normal(jg.where(bends, top * x / (k + x), b * x), jg.prior("s", jg.HalfNormal(1))))

    def log_likelihood(bends, k, s):
        return linear(y, s, top=(bends * x / (k + x), 0, 10), b=((1 - bends) * x, 0, 2))

    return Case(
        model,
        {"x": x, "y": y},
        {"bends": st.bernoulli(0.5), "k": st.lognorm(1, 0, np.e), "s": st.halfnorm()},
        log_likelihood,
    )


@case
def spread_inside_a_mixture_prior(rng):
    y, se = np.r_[rng.normal(0, 0.6, 4), 3], np.full(5, 0.5)

    def model(y, se):
        tau = jg.prior("tau", jg.HalfNormal(1))
        effect = jg.prior("effect", jg.Mixture([0.8, 0.2], [jg.Normal(0, tau), jg.Normal(0, 3)]), per=jg.rows)
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 1)) + effect, se))

    def log_likelihood(tau, mu):
        return np.log(0.8 * np.exp(normal(y, mu, np.hypot(tau, se))) + 0.2 * np.exp(normal(y, mu, np.hypot(3, se))))

    return Case(model, {"y": y, "se": se}, {"tau": st.halfnorm(), "mu": st.norm()}, log_likelihood)


@case
def baskets_that_may_not_be_exchangeable(rng):
    y = rng.binomial(30, [0.3, 0.3, 0.35, 0.3, 0.7])

    def model(y):
        mu, tau = jg.prior("mu", jg.Normal(-1, 2)), jg.prior("tau", jg.HalfNormal(1))
        effect = jg.prior("effect", jg.Mixture([0.5, 0.5], [jg.Normal(mu, tau), jg.Normal(-1, 2)]), per=jg.rows)
        jg.observe(y, jg.Binomial(30, logit=effect))

    def log_likelihood(mu, tau):
        return groups(
            lambda t: st.binom.logpmf(y, 30, sp.expit(t)),
            -6,
            5,
            lambda t: sp.ndtr((t - mu) / tau) + sp.ndtr((t + 1) / 2),
        )

    return Case(model, {"y": y}, {"mu": st.norm(-1, 2), "tau": st.halfnorm()}, log_likelihood, fineness=0.5)


@case
def slab_of_unknown_width_and_share(rng):
    y = np.r_[rng.normal(0, 1, 9), 4, -3.5, 5]

    def model(y):
        w, slab = jg.prior("w", jg.Beta(1, 2)), jg.prior("slab", jg.HalfNormal(5))
        jg.observe(
            y,
            jg.Normal(
                jg.prior("effect", jg.Mixture([1 - w, w], [jg.Normal(0, 0.05), jg.Normal(0, slab)]), per=jg.rows), 1
            ),
        )

    def log_likelihood(w, slab):
        return np.log((1 - w) * np.exp(normal(y, 0, np.hypot(1, 0.05))) + w * np.exp(normal(y, 0, np.hypot(1, slab))))

    return Case(model, {"y": y}, {"w": st.beta(1, 2), "slab": st.halfnorm(0, 5)}, log_likelihood)


@case
def historical_control_that_may_be_wrong(rng):
    arm = np.repeat([0, 1], 8)
    y = rng.normal(1.3 + 0.5 * arm, 1)

    def model(arm, y):
        control = jg.prior("control", jg.Mixture([0.8, 0.2], [jg.Normal(0, 0.1), jg.Normal(0, 5)]))
        jg.observe(y, jg.Normal(control + jg.prior("lift", jg.Normal(0, 2)) * arm, jg.prior("s", jg.HalfNormal(2))))

    def log_likelihood(vague, s):
        return linear(y, s, control=(1, 0, np.where(vague, 5, 0.1)), lift=(arm, 0, 2))

    return Case(model, {"arm": arm, "y": y}, {"_vague": st.bernoulli(0.2), "s": st.halfnorm(0, 2)}, log_likelihood)
