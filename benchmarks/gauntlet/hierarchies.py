"""Hierarchies: funnels, groups far from their priors, and spreads with several modes."""

import numpy as np
from scipy import special as sp, stats as st

import jigo as jg

from .cases import Case, case
from .truth import groups, linear, normal, poisson, student


def meta_analysis(y, se, mu_sd, tau_prior, tau_twin):
    def model(y, se):
        mu, tau = jg.prior("mu", jg.Normal(0, mu_sd)), jg.prior("tau", tau_prior)
        jg.observe(y, jg.Normal(jg.prior("theta", jg.Normal(mu, tau), per=jg.rows), se))

    return Case(
        model, {"y": y, "se": se}, {"tau": tau_twin}, lambda tau: linear(y, np.hypot(tau, se), mu=(1, 0, mu_sd))
    )


@case
def meta_analysis_far_from_its_prior(rng):
    return meta_analysis(rng.normal(7, 0.2, 8), np.full(8, 0.1), 1, jg.HalfCauchy(1), st.halfcauchy())


@case
def spread_with_two_modes(rng):
    """Precise studies agree, and vague ones lie far apart."""
    y, se = np.r_[rng.normal(0, 0.05, 5), -11, 10, 12], np.repeat([0.05, 2.6], [5, 3])
    return meta_analysis(y, se, 5, jg.HalfNormal(5), st.halfnorm(0, 5))


@case
def robust_meta_analysis(rng):
    y, se = np.r_[rng.normal(0.3, 0.25, 7), 2.5], np.full(8, 0.25)

    def model(y, se):
        mu, tau = jg.prior("mu", jg.Normal(0, 2)), jg.prior("tau", jg.HalfNormal(1))
        jg.observe(y, jg.Normal(jg.prior("theta", jg.StudentT(2, mu, tau), per=jg.rows), se))

    def log_likelihood(mu, tau):
        return groups(
            lambda t: normal(y, t, se), -2, 4.5, lambda t: 0.5 + (t - mu) / np.sqrt(2 * tau**2 + (t - mu) ** 2) / 2
        )

    return Case(model, {"y": y, "se": se}, {"mu": st.norm(0, 2), "tau": st.halfnorm()}, log_likelihood, fineness=0.5)


def logit_groups(y, n, mu_sd, tau_prior, tau_twin, span, is_centred):
    def model(y):
        mu, tau = jg.prior("mu", jg.Normal(0, mu_sd)), jg.prior("tau", tau_prior)
        effect = jg.prior("effect", jg.Normal(mu, tau) if is_centred else jg.Normal(0, 1), per=jg.rows)
        jg.observe(y, jg.Binomial(n, logit=effect if is_centred else mu + tau * effect))

    def log_likelihood(mu, tau):
        return groups(lambda t: st.binom.logpmf(y, n, sp.expit(t)), *span, lambda t: sp.ndtr((t - mu) / tau))

    return Case(model, {"y": y}, {"mu": st.norm(0, mu_sd), "tau": tau_twin}, log_likelihood, fineness=0.7)


@case
def centred_funnel(rng):
    return logit_groups(rng.binomial(30, 0.35, 8), 30, 2, jg.HalfNormal(1), st.halfnorm(), (-5, 3), True)


@case
def non_centred_with_strong_data(rng):
    y = rng.binomial(2000, sp.expit(rng.normal(-1, 0.7, 6)))
    return logit_groups(y, 2000, 2, jg.HalfNormal(2), st.halfnorm(0, 2), (-3.5, 1.5), False)


@case
def rare_events_far_from_their_prior(rng):
    y = rng.binomial(500_000, sp.expit(rng.normal(-6.8, 0.1, 7)))
    return logit_groups(y, 500_000, 1, jg.HalfCauchy(2.5), st.halfcauchy(0, 2.5), (-7.5, -6.1), False)


@case
def counts_with_a_vague_variance(rng):
    y = rng.poisson(np.exp(rng.normal(2.5, 0.2, 8)))

    def model(y):
        mu, v = jg.prior("mu", jg.Normal(0, 10)), jg.prior("v", jg.InverseGamma(0.5, 0.001))
        jg.observe(y, jg.Poisson(log_rate=jg.prior("effect", jg.Normal(mu, variance=v), per=jg.rows)))
        jg.derived("log_v", jg.log(v))

    def log_likelihood(mu, log_v):
        rows = groups(lambda t: poisson(y, np.exp(t)), -1.5, 4.2, lambda t: sp.ndtr((t - mu) / np.exp(log_v / 2)))
        return rows.sum(-1, keepdims=True) - log_v / 2 - 0.001 * np.exp(-log_v) - normal(log_v, -4, 3)

    return Case(model, {"y": y}, {"mu": st.norm(0, 10), "log_v": st.norm(-4, 3)}, log_likelihood, fineness=0.6)


@case
def three_groups_and_unknown_noise(rng):
    g = np.repeat([0, 1, 2], 3)
    y = rng.normal(np.array([4, 5, 5.5])[g], 0.8)

    def model(g, y):
        mu, tau = jg.prior("mu", jg.Normal(0, 10)), jg.prior("tau", jg.HalfStudentT(4, 2))
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(mu, tau), per=g)[g], jg.prior("s", jg.HalfNormal(2))))

    def log_likelihood(tau, s):
        rows = linear(y, s, mu=(1, 0, 10), **{f"_{k}": (g == k, 0, tau) for k in range(3)})
        return rows._replace(log_likelihood=rows.log_likelihood + student(tau, 4, 0, 2) + np.log1p(tau**2))

    return Case(model, {"g": g, "y": y}, {"tau": st.halfcauchy(), "s": st.halfnorm(0, 2)}, log_likelihood)


@case
def crossed_raters_and_items(rng):
    rater, item = np.divmod(np.arange(12), 4)
    y = rng.normal(3 + rng.normal(0, 1, 4)[item], 0.6)

    def model(rater, item, y):
        a = jg.prior("a", jg.Normal(0, jg.prior("raters", jg.HalfNormal(1))), per=rater)
        b = jg.prior("b", jg.Normal(0, jg.prior("items", jg.HalfNormal(1))), per=item)
        jg.observe(y, jg.Normal(3 + a[rater] + b[item], jg.prior("s", jg.HalfNormal(1))))

    def log_likelihood(raters, items, s):
        # The covariance of a balanced table has four eigenspaces: those of the analysis of variance.
        table = y.reshape(3, 4) - 3
        rows, columns, mean = table.mean(1, keepdims=True), table.mean(0), table.mean()
        squares = [12 * mean**2, 4 * ((rows - mean) ** 2).sum(), 3 * ((columns - mean) ** 2).sum()]
        squares = np.array([*squares, ((table - rows - columns + mean) ** 2).sum()])
        variances = s**2 + raters**2 * np.array([4, 4, 0, 0]) + items**2 * np.array([3, 0, 3, 0])
        return -(squares / variances + np.array([1, 2, 3, 6]) * np.log(variances)) / 2

    return Case(
        model,
        {"rater": rater, "item": item, "y": y},
        dict.fromkeys(("raters", "items", "s"), st.halfnorm()),
        log_likelihood,
    )


@case
def two_spreads_that_only_add(rng):
    y = rng.normal(1, 1.5, 12)

    def model(y):
        mu, tau = jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfNormal(2))
        jg.observe(y, jg.Logistic(jg.prior("a", jg.Normal(mu, tau), per=jg.rows), jg.prior("s", jg.LogNormal(-1, 0.5))))

    def log_likelihood(mu, tau, s):
        # The logistic noise is summed over by the trapezoid rule where it is the narrower, and else the Normal is.
        z = np.linspace(-16, 16, 49)[:, *[None] * 4]
        by_noise = (st.logistic.pdf(z) * np.exp(normal(y, mu + s * z, tau))).sum(0) * 2 / 3
        p = sp.expit((y - mu - tau * z * 3 / 8) / s)
        return np.log(np.where(tau > s, by_noise, (np.exp(-((z * 3 / 8) ** 2) / 2) * p * (1 - p) / s).sum(0) / 4))

    priors = {"mu": st.norm(0, 5), "tau": st.halfnorm(0, 2), "s": st.lognorm(0.5, 0, np.exp(-1))}
    return Case(model, {"y": y}, priors, log_likelihood, fineness=0.45)


@case
def beta_binomial_with_a_trend(rng):
    x = np.linspace(-1, 1, 10)
    y = rng.binomial(25, sp.expit(-1 + 0.5 * x))

    def model(x, y):
        mean = jg.logistic(jg.prior("a", jg.Normal(0, 2)) + jg.prior("b", jg.Normal(0, 1)) * x)
        k = jg.prior("k", jg.Exponential(scale=50))
        jg.observe(y, jg.Binomial(25, jg.prior("p", jg.Beta(mean * k, (1 - mean) * k), per=jg.rows)))

    def log_likelihood(a, b, k):
        hits, misses = k * sp.expit(a + b * x), k * sp.expit(-a - b * x)
        return sp.betaln(hits + y, misses + 25 - y) - sp.betaln(hits, misses)

    return Case(
        model,
        {"x": x, "y": y},
        {"a": st.norm(0, 2), "b": st.norm(), "k": st.expon(0, 50)},
        log_likelihood,
        fineness=0.6,
    )


@case
def slope_with_its_own_scale(rng):
    x = np.linspace(-1, 1, 20)
    y = rng.poisson(np.exp(1 + 0.35 * x))

    def model(x, y):
        scale = jg.prior("scale", jg.LogNormal(-2, 1))
        jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Normal(0, 3)) + jg.prior("b", jg.Normal(0, scale)) * x))

    priors = {"scale": st.lognorm(1, 0, np.exp(-2)), "a": st.norm(0, 3), "_z": st.norm()}
    return Case(model, {"x": x, "y": y}, priors, lambda scale, a, z: poisson(y, np.exp(a + scale * z * x)))


@case
def small_horseshoe(rng):
    X = rng.normal(size=(12, 2))
    y = rng.normal(X @ [0.9, 0], 1)

    def model(X, y):
        local = jg.prior("local", jg.HalfCauchy(1), per=X.columns)
        b = jg.prior("b", jg.Normal(0, jg.prior("tau", jg.HalfNormal(0.3)) * local), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, 1))
        jg.derived("first", b[0])
        jg.derived("second", b[1])

    def log_likelihood(tau, one, two):
        return linear(y, 1, first=(X[:, 0], 0, tau * one), second=(X[:, 1], 0, tau * two))

    priors = {"tau": st.halfnorm(0, 0.3), "_one": st.halfcauchy(), "_two": st.halfcauchy()}
    return Case(model, {"X": X, "y": y}, priors, log_likelihood, fineness=0.7)
