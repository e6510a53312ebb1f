"""Files of format 1, which every release must open. Never write them again: a failure here is the code's fault.

Their models, on the rows below:

- demand: rate ~ Gamma(4, rate=2), per shop; k ~ Poisson(rate[shop]); in the batches "first" and "second".
- line: v ~ InverseGamma(2, 1); a, b ~ Normal(0, variance=4v); y ~ Normal(a + b·(x − x.mean()), variance=v).
- line-nuts and line-gibbs: the same, by those methods.
- pooled: tau ~ HalfNormal(1); a ~ Normal(0, tau), per shop; y ~ Normal(a[shop], 1). By quadrature.
- switch: z ~ Categorical(low: ½, high: ½); r ~ Gamma(4, rate=2); k ~ Poisson(r, or 1.2r if high). By NUTS within Gibbs.
- shares: p ~ Beta(1, 1), k ~ Binomial(6, p); w ~ Dirichlet(a: 1, b: 1), shop ~ Categorical(w);
  rate ~ Gamma(4, rate=2), x ~ Exponential(rate).
- chains: jg.metropolis on a standard Normal.
- statistics: `everything` below, with each kind of statistic and of formula, and a witness.
"""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import jigo as jg
from jigo.model.plain import OPS

SHOP, X = np.array(list("ab") * 6), np.arange(12.0)
Y = np.array([0.3, -0.4, 1.1, 0.9, 1.2, 2.4, 1.7, 2.9, 2.6, 3.8, 3.1, 4.4])
K = np.array([3, 1, 4, 1, 5, 2, 2, 6, 5, 3, 5, 0])


def load(name):
    post = jg.load(Path(__file__).parent / "format-1" / f"{name}.jigo")
    assert post.explain().notes and str(post.explain())
    return post


def log_poisson_gamma(k, multiple=1):
    total, rest = k.sum(), special.gammaln(k + 1).sum()
    prior = 4 * np.log(2) - special.gammaln(4)
    return (
        prior
        + total * np.log(multiple)
        - rest
        + special.gammaln(4 + total)
        - (4 + total) * np.log(2 + multiple * len(k))
    )


def near(evidence, value):
    return float(evidence) == approx(value, abs=5 * evidence.error + 1e-8)


def test_statistics_and_history():
    post = load("demand")
    assert post["rate"]["a"].distribution == jg.Gamma(28, rate=8)
    assert [(each.id, each.rows) for each in post.history] == [("first", 8), ("second", 4)]
    assert near(post.log_evidence(), log_poisson_gamma(K[::2]) + log_poisson_gamma(K[1::2]))
    assert post.update({"shop": ["b", "c"], "k": 2})["rate"].mean() == approx([28 / 8, 19 / 9, 6 / 3])


@pytest.mark.parametrize(("name", "slack"), [("line", 1e-9), ("line-nuts", 0.25), ("line-gibbs", 0.25)])
def test_a_regression_with_a_frozen_mean(name, slack):
    def slope(x, y):
        design = np.column_stack([np.ones(len(x)), x - X.mean()])
        return np.linalg.solve(design.T @ design + np.eye(2) / 4, design.T @ y)

    post, design = load(name), np.column_stack([np.ones(12), X - X.mean()])
    assert post["b"].mean() == approx(slope(X, Y)[1], abs=slack * post["b"].sd())  # five errors, at 400 effective draws
    assert near(
        post.log_evidence(), stats.multivariate_t(shape=(np.eye(12) + 4 * design @ design.T) / 2, df=4).logpdf(Y)
    )
    y = post.predict({"x": 20}, seed=0)["y"][0]
    assert y.mean() == approx(slope(X, Y) @ [1, 20 - X.mean()], abs=slack * y.sd())
    a = post.update({"x": 20, "y": 9}, seed=0)["a"]
    assert a.mean() == approx(slope(np.append(X, 20), np.append(Y, 9))[0], abs=slack * a.sd())


def test_other_statistics():
    post = load("shares").update({"k": 6, "shop": "a", "x": 2})
    assert post["p"].distribution == jg.Beta(44, 36) and post["rate"].distribution == jg.Gamma(17, rate=70)
    assert post["w"].mean() == approx([8 / 15, 7 / 15])
    counts = np.log(special.comb(6, K)).sum() + special.betaln(44, 36) + special.betaln(8, 7)
    assert near(post.log_evidence(), counts + np.log(16 / 6) + special.gammaln(17) - 17 * np.log(70))


def test_quadrature():
    def density(tau):
        covariance = np.eye(12) + tau**2 * (SHOP[:, None] == SHOP)
        return 2 * stats.norm.pdf(tau) * stats.multivariate_normal(cov=covariance).pdf(Y)

    post, mass = load("pooled"), integrate.quad(density, 0, 10, epsabs=0)[0]
    assert post["tau"].mean() == approx(integrate.quad(lambda t: t * density(t), 0, 10, epsabs=0)[0] / mass, rel=1e-5)
    assert float(post.log_evidence()) == approx(np.log(mass), abs=1e-5)


def test_a_sampled_label():
    chance = special.expit(log_poisson_gamma(K, 1.2) - log_poisson_gamma(K))
    found = (load("switch")["z"] == "high").summary().to_dict()
    assert found["mean"][0] == approx(chance, abs=5 * found["mcse"][0])


def test_chains():
    x = load("chains")["x"]
    assert (x.mean(), x.sd()) == approx((0, 1), abs=0.25)


@jg.model
def everything(shop, size, X, x, y, w, k, t):
    a = jg.prior("a", jg.Normal(size.per(shop) / 10, 1), per=shop)
    b, c = jg.prior("b", jg.Normal([0, 1], 1), per=jg.plate("term", ["p", "q"])), jg.prior("c", jg.Normal(0, 1))
    jg.observe(y, jg.Normal(np.sin(x) + a[shop] - c * (x - x.mean()) / x.sd() + X @ b, 1 + x % 3))
    jg.observe(w, jg.LogNormal(jg.where(shop == "a", c, 2 * c) * x / x.max(), 2))
    rate = jg.prior("rate", jg.Gamma(4, rate=2))
    jg.observe(k, jg.Poisson(rate * jg.sqrt(1 + x)))
    jg.observe(t, jg.Gamma(1 + x, scale=2 / rate))


EVERYTHING = {
    "shop": SHOP,
    "size": 3 + (SHOP == "a"),
    "X": {"p": Y[::-1], "q": K},
    "x": X,
    "y": np.where(X == 4, np.nan, Y),
    "w": np.exp(Y),
    "k": K,
    "t": 1 + K,
}


def test_every_kind_of_statistic_against_a_fit_to_the_rows():
    post, whole = load("statistics"), jg.fit(everything, EVERYTHING)
    assert float(post.log_evidence()) == approx(float(whole.log_evidence()))
    for name in whole:
        assert post[name].mean() == approx(whole[name].mean())


def test_the_names_of_operations_stay():
    names = """add subtract multiply divide negative power sqrt absolute floor maximum minimum exp expm1 log log1p
    logistic softplus logaddexp less less_equal equal logical_and logical_or logical_not where"""
    assert set(names.split()) <= set(OPS)
