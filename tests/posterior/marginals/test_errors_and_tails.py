"""An mcse is that of the mean beside it, and a moment that the priors prove finite is never called infinite."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.posterior.marginals.light_tails import finite_order


def row(quantity):
    return {name: cells[0] for name, cells in quantity.summary().to_dict().items()}


@jg.model
def growth(x, y):
    jg.observe(y, jg.Poisson(jg.exp(jg.prior("a", jg.Normal(0, 2)) + jg.prior("b", jg.Normal(0, 1)) * x)))


@jg.model
def kinds(y):
    far = jg.prior("far", jg.Bernoulli(0.5), per=jg.rows)
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 0.3)) + far, 1))


DAYS, KINDS = {"x": np.arange(6), "y": [1, 0, 2, 3, 2, 5]}, {"y": [0.2, 0.9, -0.5]}


def forecast(x):
    a, b = np.linspace(-8, 4, 400)[:, None], np.linspace(-1.5, 2.5, 400)
    logs = -a * a / 8 - b * b / 2 + sum(y * (a + b * t) - np.exp(a + b * t) for t, y in enumerate(DAYS["y"]))
    return np.sum(special.softmax(logs) * np.exp(a + b * x))


def chance_far():
    mu = np.linspace(-2, 2, 401)[:, None]
    near, far = stats.norm.pdf(KINDS["y"], mu), stats.norm.pdf(KINDS["y"], mu + 1)
    weights = stats.norm.pdf(mu[:, 0], 0, 0.3) * (near + far).prod(1)
    return weights @ (far / (near + far))[:, 0] / weights.sum()


@pytest.mark.parametrize(
    ("quantity", "truth"),
    [
        (lambda seed: jg.fit(growth, DAYS, seed=seed, method="nuts").predict({"x": 3})["y"][0], forecast(3)),
        (lambda seed: jg.exp((post := jg.fit(growth, DAYS, seed=seed))["a"] + 3 * post["b"]), forecast(3)),
        (lambda seed: jg.fit(kinds, KINDS, seed=seed, method="nuts")["far"][0], chance_far()),
    ],
    ids=["a prediction without its noise", "more draws than were asked for", "an average of chances"],
)
def test_the_mcse_is_that_of_the_mean(quantity, truth):
    found = [row(quantity(seed)) for seed in range(20)]
    # The mean of 20 squared standard Normals lies here 999 times in 1,000.
    assert 0.27 < np.mean([((each["mean"] - truth) / each["mcse"]) ** 2 for each in found]) < 2.38


def test_a_mean_that_needs_no_draws_has_no_error():
    post = jg.fit(jg.model(lambda: [jg.prior(name, jg.Beta(2, 3)) for name in "abc"] and None), {}, seed=1)
    found = row(post["a"] * post["b"] * post["c"])
    assert (found["method"], found["mean"], found["mcse"]) == ("monte carlo", pytest.approx(0.4**3), 0)


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_a_mean_that_lies_beyond_the_draws_claims_no_precision(method):
    for seed in range(3):
        far = jg.fit(growth, DAYS, seed=seed, method=method).predict({"x": 25})["y"][0]
        assert np.isnan(row(far)["mcse"]) and np.isfinite(far.sd()) and "very rough" in str(far)


@pytest.mark.parametrize(
    ("formula", "order"),
    [
        (lambda p: p["normal"] + 2 * p["laplace"] * p["half"], np.inf),
        (lambda p: jg.exp(3 * p["normal"]) / p["log_normal"], np.inf),
        (lambda p: p["effect"], np.inf),
        (lambda p: jg.exp(-p["half"] * p["cauchy"] ** 2) + (p["cauchy"] > 0), np.inf),
        (lambda p: p["t"] + p["normal"], 5),
        (lambda p: p["t"] ** 2, 2.5),
        (lambda p: jg.sqrt(p["variance"]) * p["normal"], 6),
        (lambda p: p["by_precision"], 4),
        (lambda p: p["mixed"], 5),
        (lambda p: jg.exp(p["laplace"]), 0),
        (lambda p: jg.exp(p["effect"]), 0),
        (lambda p: 1 / p["normal"], 0),
        (lambda p: p["cauchy"], 0),
    ],
)
def test_the_moments_that_priors_prove(formula, order):
    @jg.model
    def priors():
        jg.prior("normal", jg.Normal(0, 1)), jg.prior("laplace", jg.Laplace(0, 1)), jg.prior("t", jg.StudentT(5, 0, 1))
        jg.prior("effect", jg.Normal(0, jg.prior("half", jg.HalfNormal(1))))
        jg.prior("by_precision", jg.Normal(0, precision=jg.prior("precision", jg.Gamma(2, rate=1))))
        jg.prior("log_normal", jg.LogNormal(0, 1)), jg.prior("variance", jg.InverseGamma(3, 1))
        jg.prior("mixed", jg.Mixture([0.5, 0.5], [jg.Normal(0, 1), jg.StudentT(5, 0, 1)]))
        jg.prior("cauchy", jg.Cauchy(0, 1))

    marginals = formula(jg.simulate(priors, draws=10, seed=1)).marginals
    assert finite_order(marginals.value.expr, marginals.graph) == pytest.approx(order)


@pytest.mark.parametrize(
    ("prior", "order"),
    [
        *((each, np.inf) for each in (jg.Exponential(scale=2), jg.Exponential(rate=2), jg.Gamma(2, scale=2))),
        *((each, np.inf) for each in (jg.Gamma(2, rate=2), jg.Weibull(0.5, 2), jg.Logistic(0, 1), jg.Beta(1, 2))),
        *((each, np.inf) for each in (jg.Poisson(log_rate=1), jg.NegativeBinomial(mean=2, dispersion=1))),
        *((each, np.inf) for each in (jg.Uniform(0, 1), jg.Binomial(3, 0.5), jg.Categorical([0.5, 0.5]))),
        *(
            (each, np.inf)
            for each in (jg.ZeroInflated(jg.Poisson(2), zero=0.1), jg.Truncated(jg.Cauchy(0, 1), lower=0, upper=1))
        ),
        *((each, 3) for each in (jg.HalfStudentT(3, 1), jg.Pareto(3, 1), jg.Truncated(jg.StudentT(3, 0, 1), lower=0))),
        (jg.HalfCauchy(1), 0),
    ],
    ids=str,
)
def test_the_moments_of_each_family(prior, order):
    @jg.model
    def model():
        jg.prior("x", prior)

    marginals = jg.simulate(model, draws=10, seed=1)["x"].marginals
    assert finite_order(marginals.value.expr, marginals.graph) == pytest.approx(order)


def test_the_moments_of_vectors_and_processes():
    @jg.model
    def model():
        k, sd = jg.plate("k", 3), jg.prior("sd", jg.HalfStudentT(4, 1))
        jg.prior("shares", jg.Dirichlet([1, 1, 1]), per=k)
        jg.prior("u", jg.MultivariateNormal(0, sd=sd, corr=jg.prior("corr", jg.LKJ(2), per=k)), per=k)
        jg.prior("walk", jg.GaussianRandomWalk(sd, start=jg.Normal(0, 1)), per=k)
        jg.prior("balanced", jg.ZeroSumNormal(1), per=k)
        jg.prior("ar", jg.AR([jg.prior("rho", jg.Uniform(-1, 1))], 1), per=k)

    found = {name: each.marginals for name, each in jg.fit(model, {}, seed=1).items()}
    orders = {name: finite_order(each.value.expr, each.graph) for name, each in found.items()}
    assert orders == {"sd": 4, "u": 4, "walk": 4, "ar": 0} | dict.fromkeys(
        ["shares", "corr", "balanced", "rho"], np.inf
    )


def test_draws_that_look_heavy_leave_a_proven_sd_finite():
    def wide(scale):
        @jg.model
        def model():
            jg.derived("b", jg.prior("z", jg.Normal(0, 1)) * jg.prior("s", scale))

        return jg.fit(model, {}, seed=1, method="nuts")["b"].sd()

    assert np.isfinite(wide(jg.LogNormal(0, 2))) and wide(jg.HalfCauchy(1)) == np.inf
