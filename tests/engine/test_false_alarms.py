"""Well-posed models, on fresh data for each seed, are next to never refused."""

import numpy as np
import pytest
from scipy.special import expit

import jigo as jg


@jg.model
def rates(group, x, n, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 2)), jg.prior("tau", jg.HalfNormal(1))), per=group)
    jg.observe(y, jg.Binomial(n, logit=a[group] + jg.prior("b", jg.Normal(0, 1)) * x))


@jg.model
def crossed(shop, day, y):
    u = jg.prior("u", jg.Normal(0, jg.prior("sd_u", jg.HalfNormal(1))), per=shop)
    v = jg.prior("v", jg.Normal(0, jg.prior("sd_v", jg.HalfNormal(1))), per=day)
    jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Normal(0, 2.5)) + u[shop] + v[day]))


@jg.model
def logistic(X, y):
    jg.observe(y, jg.Bernoulli(logit=jg.prior("a", jg.Flat()) + X @ jg.prior("b", jg.Flat(), per=X.columns)))


@jg.model
def overdispersed(x, y):
    mean = jg.exp(jg.prior("a", jg.Normal(0, 5)) + jg.prior("b", jg.Normal(0, 2)) * x)
    jg.observe(y, jg.NegativeBinomial(mean=mean, dispersion=jg.prior("phi", jg.Gamma(2, rate=0.1))))


@jg.model
def mixture(y):
    component = jg.plate("component", 2)
    mu = jg.prior("mu", jg.Normal(0, 5), per=component, ordered=True)
    sd, w = jg.prior("sd", jg.LogNormal(0, 1), per=component), jg.prior("w", jg.Beta(2, 2))
    jg.observe(y, jg.Mixture([w, 1 - w], [jg.Normal(mu[0], sd[0]), jg.Normal(mu[1], sd[1])]))


@jg.model
def robust(x, y):
    mean = jg.prior("a", jg.Cauchy(0, 10)) + jg.prior("b", jg.Cauchy(0, 2.5)) * x
    jg.observe(y, jg.StudentT(jg.prior("df", jg.Gamma(2, rate=0.1)), mean, jg.prior("s", jg.HalfCauchy(2))))


@jg.model
def growth(t, y):
    top, rate = jg.prior("top", jg.LogNormal(2, 1)), jg.prior("rate", jg.LogNormal(0, 1))
    curve = top * jg.logistic(rate * (t - jg.prior("middle", jg.Normal(5, 5))))
    jg.observe(y, jg.Normal(curve, jg.prior("sd", jg.HalfNormal(2))))


def groups(count, trials, spread):
    def case(rng):
        group, x = np.repeat(np.arange(count), 3), rng.normal(size=3 * count)
        chance = expit(rng.normal(-1, spread, count)[group] + 0.5 * x)
        return rates, {"group": group, "x": x, "n": trials, "y": rng.binomial(trials, chance)}

    return case


def shops_by_days(rng):
    shop, day = np.indices((12, 4)).reshape(2, -1)
    y = rng.poisson(np.exp(3 + rng.normal(0, 0.4, 12)[shop] + rng.normal(0, 0.1, 4)[day]))
    return crossed, {"shop": shop, "day": day, "y": y}


def flat_logistic(rng):
    X = rng.normal(size=(200, 3)) * [1, 100, 0.01]
    return logistic, {"X": X, "y": rng.random(200) < expit(X @ [1, -0.01, 50])}


def counts(rng):
    x = rng.normal(size=80)
    return overdispersed, {"x": x, "y": rng.poisson(rng.gamma(3, np.exp(2 + 0.5 * x) / 3))}


def clusters(rng):
    return mixture, {"y": np.where(rng.random(150) < 0.35, rng.normal(-2, 0.7, 150), rng.normal(2.5, 1.2, 150))}


def outliers(rng):
    x = rng.normal(size=40)
    return robust, {"x": x, "y": 3 + 2 * x + rng.standard_t(2, 40)}


def curve(rng):
    t = np.linspace(0, 10, 25)
    return growth, {"t": t, "y": rng.normal(10 * expit(1.2 * (t - 4)), 0.7)}


CASES = [
    *(groups(8, 2, 0.5), groups(25, 500, 0.5), groups(5, 300, 0.1), shops_by_days),
    *(flat_logistic, counts, clusters, outliers, curve, groups(15, 20, 0.3)),
]


def refusals(seeds):
    for seed in seeds:
        try:
            jg.fit(*CASES[seed % len(CASES)](np.random.default_rng(seed)), seed=seed)
        except jg.JigoError as error:
            yield f"seed {seed}: {error}"


def test_one_of_each_is_fitted():
    assert not list(refusals(range(len(CASES))))


@pytest.mark.long
def test_at_most_one_in_200_is_refused():
    refused = list(refusals(range(200)))
    assert len(refused) <= 1, refused
