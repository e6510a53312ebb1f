"""The log predictive density of rows that lie beyond the draws, or beyond a quadrature's nodes, against grids."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg

X, Y = np.linspace(-1, 1, 12), np.array([1, 0, 2, 1, 1, 0, 3, 1, 2, 2, 1, 3])
A, B = np.linspace(-5, 4, 301)[:, None, None], np.linspace(-3, 10, 431)[:, None]


@jg.model
def counts(x, y):
    jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Normal(0, 1)) + jg.prior("b", jg.Normal(0, 1)) * x))


def by_grid(x, y):
    def evidence(x, y):
        return special.logsumexp(stats.poisson.logpmf(y, np.exp(A + B * x)).sum(-1) - (A * A + B * B)[..., 0] / 2)

    return evidence(np.r_[X, x], np.r_[Y, y]) - evidence(X, Y)


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_rows_near_and_far(method):
    new = {"x": [0, 0, 0.5, 1], "y": [1, 90, None, 300]}
    found = jg.fit(counts, {"x": X, "y": Y}, seed=1, method=method).log_predictive(new, seed=1)
    expected = [by_grid(0, 1), by_grid(0, 90), by_grid(1, 300)]
    assert found.refitted == [1, 3] and np.isnan(found.rows[2]) and "2 of them" in str(found)
    assert abs(found.total - sum(expected)) < 4 * found.total_error + 1e-4 < 0.2
    assert abs(found.joint - by_grid([0, 0, 1], [1, 90, 300])) < 4 * found.joint_error + 1e-4 < 0.2
    assert (found.total_error == 0) == (method == "auto")


def test_a_far_row_among_many():
    """Many rows are mixed over few nodes, which serve only the bulk."""
    y, s = np.random.default_rng(0).normal(size=3000), np.linspace(0.9, 1.2, 3001)

    @jg.model
    def noise(y):
        jg.observe(y, jg.Normal(0, jg.prior("s", jg.HalfNormal(2))))

    new = np.r_[np.linspace(-2, 2, 100), 8, 25]
    found = jg.fit(noise, {"y": y}, seed=1).log_predictive({"y": new}, seed=1)
    log_weights = special.log_softmax(-len(y) * np.log(s) - y @ y / (2 * s * s) - s * s / 8)
    expected = special.logsumexp(log_weights + stats.norm.logpdf(new[:, None], 0, s), 1)
    assert found.rows == approx(expected, abs=0.03)


def test_a_new_group_far_from_its_population():
    @jg.model
    def groups(g, y):
        jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 1)), 0.3), per=g)[g]))

    found = jg.fit(groups, {"g": list("abc"), "y": [2, 3, 1]}, seed=1).log_predictive({"g": "new", "y": 80}, seed=1)
    mu, a = np.linspace(-3, 5, 801)[:, None], np.linspace(-5, 6, 2201)
    each = stats.norm.pdf(a, mu, 0.3) @ stats.poisson.pmf([2, 3, 1, 80], np.exp(a)[:, None]) * 0.005
    before = stats.norm.pdf(mu[:, 0]) * each[:, :3].prod(1)
    assert abs(found.total - np.log(before @ each[:, 3] / before.sum())) < 4 * found.total_error < 0.3


def test_rows_beyond_an_unknown_bound():
    @jg.model
    def tanks(y):
        jg.observe(y, jg.Uniform(0, jg.prior("top", jg.Uniform(0, 100))))

    found = jg.fit(tanks, {"y": np.linspace(1, 10, 20)}, seed=1, method="nuts").log_predictive({"y": [50]})
    expected = np.log((50.0**-20 - 100.0**-20) / 20) - np.log((10.0**-19 - 100.0**-19) / 19)
    assert abs(found.total - expected) < 4 * found.total_error < 0.3


def test_refits_can_be_limited():
    with pytest.raises(jg.JigoError, match=r"such as row 1.*refits=2"):
        jg.fit(counts, {"x": X, "y": Y}, seed=1).log_predictive({"x": 0, "y": [1, 90, 95]}, refits=1)
