"""The maps from free coordinates: their Jacobians against differences, and prior moments through NUTS."""

import numpy as np
import pytest
from pytest import approx

import jigo as jg
from jigo import expr as ex
from jigo.diagnostics import mcse_mean
from jigo.model import bind, free_all

K = jg.plate("k", 4)
PRIORS = {
    "positive": lambda: jg.prior("x", jg.HalfNormal(1), per=K),
    "mixed ends": lambda: jg.prior(
        "x", jg.Truncated(jg.Normal(0, 1), [-np.inf, 0, -np.inf, 1], [np.inf, np.inf, 2, 3]), per=K
    ),
    "ordered": lambda: jg.prior("x", jg.Normal(0, 1), per=K, ordered=True),
    "ordered and bounded": lambda: jg.prior("x", jg.Beta(2, 2), per=K, ordered=True),
    "simplex": lambda: jg.prior("x", jg.Dirichlet(2), per=K),
    "correlations": lambda: jg.prior("x", jg.LKJ(2), per=K),
}


@pytest.mark.parametrize("name", PRIORS)
def test_jacobian_against_differences(name):
    [variable] = bind(jg.model(PRIORS[name]), {}).joint.unknowns
    [freed] = free_all([variable]).values()
    z, step = np.random.default_rng(1).normal(size=freed.free.size), 1e-6 * np.eye(freed.free.size)

    def coordinates(points):
        x = ex.evaluate(freed.value, {freed.free: points}, variable.axes)
        return x[:, *np.tril_indices(4, -1)] if x.ndim == 3 else x[:, : len(z)]

    expected = np.linalg.slogdet((coordinates(z + step) - coordinates(z - step)) / 2e-6)[1]
    found = ex.evaluate(ex.total(freed.log_jacobian, *freed.batch), {freed.free: z[None]})[0]
    assert found == approx(expected, abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_prior_moments_on_every_space(method):
    @jg.model
    def spaces():
        three, two = jg.plate("three", 3), jg.plate("two", 2)
        top = jg.prior("top", jg.Gamma(3, rate=1))
        jg.prior("below", jg.Uniform(0, top))
        jg.prior("sorted", jg.Uniform(0, 1), per=(two, three), ordered=True)
        jg.prior("shares", jg.Dirichlet([1, 3]), per=(three, two))
        corr = jg.prior("corr", jg.LKJ(2), per=three)
        jg.derived("squared", corr[2, 1] ** 2)

    post = jg.fit(spaces, {}, seed=1, method=method)
    means = {"top": 3, "below": 1.5, "sorted": [0.25, 0.5, 0.75], "shares": [0.25, 0.75], "squared": 1 / 6}
    for name, mean in means.items():
        draws = post[name].draws
        assert np.all(abs(draws.mean((0, 1)) - mean) < 4.5 * mcse_mean(draws)), name


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_data_bound_an_unknown(method):
    @jg.model
    def tanks(y):
        theta = jg.prior("theta", jg.Pareto(3, 1))
        jg.observe(y, jg.Uniform(0, theta))

    draws = jg.fit(tanks, {"y": [0, 4, 9, 2]}, seed=1, method=method)["theta"].draws
    assert draws.min() >= 9
    assert abs(draws.mean() - 7 * 9 / 6) < 4.5 * mcse_mean(draws)  # Pareto(7, 9)
