"""Improper posteriors are refused by name, and their proper neighbours are fitted."""

import numpy as np
import pytest
from scipy import special

import jigo as jg

METHODS = ["auto", "nuts", "metropolis"]
X = np.array([-2, -1, -0.5, 0.5, 1.5, 3])
POSITIVE = jg.Truncated(jg.Flat(), lower=0)


@jg.model
def slope(x, y):
    jg.observe(y, jg.Bernoulli(logit=jg.prior("b", jg.Flat()) * x))


@jg.model
def logistic(X, y):
    jg.observe(y, jg.Bernoulli(logit=jg.prior("a", jg.Flat()) + X @ jg.prior("b", jg.Flat(), per=X.columns)))


@jg.model
def sample(y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Flat()), jg.prior("sigma", POSITIVE)))


def hierarchy(spread):
    @jg.model
    def m(y):
        theta = jg.prior("theta", jg.Normal(jg.prior("mu", jg.Flat()), spread()), per=jg.rows)
        jg.observe(y, jg.Normal(theta, 1))

    return m


def overlapping(rows=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, (rng.random(rows) < special.expit(X @ [1, -1, 0.5])).astype(float)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("method", METHODS)
def test_separation(method, unit):
    with pytest.raises(jg.JigoError, match=r"improper in b:.*separat"):
        jg.fit(slope, {"x": X * unit, "y": [0, 0, 0, 1, 1, 1]}, method=method, seed=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", METHODS)
def test_quasi_separation_names_only_the_unknowns_at_fault(method, seed):
    X, y = overlapping()
    X[:, 1] = (np.arange(len(y)) % 20 == 0) & (y == 1)
    with pytest.raises(jg.JigoError, match=r"improper in b(\[1\]| for X.columns 1):"):
        jg.fit(logistic, {"X": X, "y": y}, method=method, seed=seed)

    tied = {"X": np.array([[1], [2], [3], [3], [3], [4], [5]]), "y": [0, 0, 0, 1, 1, 1, 1]}
    with pytest.raises(jg.JigoError, match=r"improper in a and b"):
        jg.fit(logistic, tied, method=method, seed=seed)


@pytest.mark.parametrize("method", METHODS)
def test_a_group_of_zero_counts(method):
    @jg.model
    def m(shop, x, y):
        jg.observe(
            y, jg.Poisson(log_rate=jg.prior("a", jg.Flat(), per=shop)[shop] + jg.prior("b", jg.Normal(0, 1)) * x)
        )

    with pytest.raises(jg.JigoError, match="improper in a for shop 'q':"):
        jg.fit(m, {"shop": list("ppqqrr"), "x": X, "y": [3, 1, 0, 0, 2, 0]}, method=method, seed=1)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_one_row_of_overlap_is_enough(unit):
    y = np.array([0, 0, 1, 0, 1, 1])
    b = jg.fit(slope, {"x": X * unit, "y": y}, method="nuts", seed=1)["b"].draws * unit
    grid = np.linspace(-10, 60, 7001)
    density = special.expit(np.outer(grid, X * (2 * y - 1))).prod(1)
    assert abs(b.mean() - grid @ density / density.sum()) < 5 * b.std() / np.sqrt(400)


@pytest.mark.parametrize("method", METHODS)
def test_two_intercepts_need_proper_priors(method):
    def intercepts(prior):
        return jg.model(lambda y: jg.observe(y, jg.Logistic(jg.prior("a", prior) + jg.prior("b", prior), 0.1)))

    with pytest.raises(jg.JigoError, match="improper in a and b"):
        jg.fit(intercepts(jg.Flat()), {"y": X}, method=method, seed=1)
    post = jg.fit(intercepts(jg.Normal(0, 100)), {"y": X}, method=method, seed=1)
    assert (post["a"] - post["b"]).sd() == pytest.approx(100 * np.sqrt(2), rel=0.15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("model", "y", "words"),
    [
        (sample, [1.0, 2.0], "sigma.*larger"),
        (sample, [1.0], "sigma.*larger"),
        (hierarchy(lambda: jg.prior("tau", POSITIVE)), [1.0, 9.0], "tau.*larger"),
        (hierarchy(lambda: jg.exp(jg.prior("log_tau", jg.Flat()))), X, "log_tau.*smaller"),
    ],
)
def test_a_flat_prior_on_a_scale_with_too_little_data(method, model, y, words):
    with pytest.raises(jg.JigoError, match=f"improper in {words}"):
        jg.fit(model, {"y": y}, method=method, seed=1)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_a_flat_prior_on_a_scale_with_enough_data(unit):
    sigma = jg.fit(sample, {"y": X * unit}, method="nuts", seed=1)["sigma"].draws / unit
    # The sum of squares over σ² is chi-squared with n − 2 degrees of freedom, whose median is 3.3567.
    assert np.mean(X.var() * len(X) / sigma**2 < 3.3567) == pytest.approx(0.5, abs=5 * 0.5 / np.sqrt(400))
