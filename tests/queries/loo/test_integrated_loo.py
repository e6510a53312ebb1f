"""Leaving out a group that has effects of its own, against integrals on a grid and Normal formulas."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.queries.loo.ownership import SHARED, UNREAD, owners_of
from jigo.queries.predict.log_predictive import likelihood_by_row


@jg.model
def counts(g, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 2)), jg.prior("tau", jg.HalfNormal(1))), per=g)
    jg.observe(y, jg.Poisson(jg.exp(a[g])))


@jg.model
def nested(g, h, x, y):
    """Each class h of a school g has an effect, about the school's, and each school has a slope."""
    school = jg.prior("school", jg.Normal(jg.prior("mu", jg.Normal(0, 2)), 1), per=g)
    room, b = jg.prior("room", jg.Normal(school[g.per(h)], 0.5), per=h), jg.prior("b", jg.Normal(0, 1), per=g)
    jg.observe(y, jg.Normal(room[h] + b[g] * x, 0.4))


@pytest.mark.parametrize("rows", [1, 3])
def test_counts_match_a_grid(rows):
    rng, g = np.random.default_rng(1), np.repeat(np.arange(20), rows)
    y = rng.poisson(np.exp(1 + rng.normal(0, 0.4, 20)[g]))
    loo = jg.fit(counts, {"g": g, "y": y}, seed=0, draws=4000).loo(by=g if rows > 1 else None)
    z, weights = special.roots_hermitenorm(60)
    mu, tau = np.linspace(0, 2, 41)[:, None], np.arange(0.02, 1.6, 0.04)
    rates = np.exp(mu[..., None] + tau[:, None] * z)
    by_row = special.xlogy(y[:, None, None, None], rates) - rates - special.gammaln(y + 1)[:, None, None, None]
    logs = special.logsumexp(by_row.reshape(20, rows, *rates.shape).sum(1), -1, weights / weights.sum())
    whole = logs.sum(0) + stats.norm.logpdf(mu, 0, 2) + stats.norm.logpdf(tau)
    expected = sum(special.logsumexp(whole) - special.logsumexp(whole - each) for each in logs)
    assert set(loo.methods) == {"importance sampling"}
    assert abs(float(loo) - expected) < 3.5 * loo.mcse < 0.25


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_nested_effects_match_the_normal_formula(method):
    rng, h = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    g, x = np.minimum(h // 2, 11), rng.normal(size=120)
    covariance = 4 + (g == g[:, None]) * (1 + np.outer(x, x)) + 0.25 * (h == h[:, None]) + 0.16 * np.eye(120)
    y = rng.multivariate_normal(np.zeros(120), covariance)
    loo = jg.fit(nested, {"g": g, "h": h, "x": x, "y": y}, seed=0, method=method).loo(by=g, refits=0)

    def evidence(kept):
        return stats.multivariate_normal.logpdf(y[kept], cov=covariance[np.ix_(kept, kept)])

    expected = sum(evidence(g >= 0) - evidence(g != k) for k in range(12))
    assert abs(float(loo) - expected) < 3.5 * loo.mcse < 0.25


def test_which_elements_are_a_groups_own():
    @jg.model
    def mixed(X, item, y):
        b = jg.prior("b", jg.Normal(0, 1), per=X.columns)
        each = jg.prior("each", jg.Normal(0, 1), per=jg.rows)
        c = jg.prior("c", jg.Normal(0, 1), per=jg.plate("items", ["p", "q", "r"]))
        jg.observe(y, jg.Normal(X @ b + each + c[item], 1))

    X = np.array([[1.0, 1, 0], [1, 1, 0], [1, 0, 2]])
    bound = jg.fit(mixed, {"X": X, "item": ["p", "q", "p"], "y": [1, 2, 3]}, seed=0).fit.bound
    terms, rows = likelihood_by_row(bound)
    found = {x.detail: each.tolist() for x, each in owners_of(bound.joint, terms, (rows,), np.array([0, 0, 1])).items()}
    assert found == {"b": [SHARED, 0, 1], "each": [0, 0, 1], "c": [SHARED, 0, UNREAD]}


def test_a_group_with_a_flat_effect_cannot_be_predicted():
    @jg.model
    def flat(g, y):
        jg.observe(y, jg.StudentT(4, jg.prior("a", jg.Flat(), per=g)[g], 1))

    g = np.arange(12) % 3
    with pytest.raises(jg.JigoError, match="cannot be predicted"):
        jg.fit(flat, {"g": g, "y": np.sin(np.arange(12))}, seed=0).loo(by=g)


def test_a_discrete_effect_matches_its_sum():
    @jg.model
    def kinds(g, y):
        is_keen = jg.prior("is_keen", jg.Bernoulli(jg.prior("w", jg.Beta(1, 1))), per=g)
        jg.observe(y, jg.Binomial(10, jg.where(is_keen[g], 0.7, 0.3)))

    y, w = np.random.default_rng(0).integers(0, 11, 30), np.arange(0.0005, 1, 0.001)[:, None]
    loo = jg.fit(kinds, {"g": np.arange(30).repeat(2), "y": np.c_[y, y].ravel()}, seed=0).loo(np.arange(60) // 2)
    each = w * stats.binom.pmf(y, 10, 0.7) ** 2 + (1 - w) * stats.binom.pmf(y, 10, 0.3) ** 2
    whole = each.prod(1, keepdims=True)
    assert set(loo.methods) == {"importance sampling"}
    assert abs(float(loo) - np.log(whole.sum() / (whole / each).sum(0)).sum()) < 3.5 * loo.mcse < 0.3


@pytest.mark.parametrize("seeds", [1, pytest.param(20, marks=pytest.mark.long)])
@pytest.mark.parametrize("noise", [1, 1.6, 2.5])
def test_tied_effects_match_the_normal_formula(noise, seeds):
    """The groups' leverages are near 0.7, 0.5 and 0.3, about which importance sampling starts to fail."""

    @jg.model
    def tied(g, y):
        a = jg.prior("a", jg.Normal(0, 1), per=g)
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 2)) + (a - a.mean())[g], noise))

    g = np.repeat(np.arange(12), 2)
    covariance = 4 + (g == g[:, None]) - 1 / 12 + noise**2 * np.eye(24)
    y = np.random.default_rng(0).multivariate_normal(np.zeros(24), covariance)

    def evidence(kept):
        return stats.multivariate_normal.logpdf(y[kept], cov=covariance[np.ix_(kept, kept)])

    expected = sum(evidence(g >= 0) - evidence(g != k) for k in range(12))
    found = [jg.fit(tied, {"g": g, "y": y}, seed=seed, method="nuts").loo(by=g) for seed in range(seeds)]
    z = np.array([(float(each) - expected) / each.mcse for each in found])
    print(f"\nnoise {noise}: mean {z.mean():.2f}, sd {z.std():.2f}, mcse {found[0].mcse:.3f}")
    assert abs(z.mean()) < 3 / np.sqrt(seeds) and max(each.mcse for each in found) < 0.25
