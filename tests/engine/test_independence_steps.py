"""Whole fits by independence steps: right answers, and NUTS wherever those steps cannot vouch for them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import jigo as jg
from jigo.diagnostics import mcse_mean
from jigo.engine import evaluations, sampled_in
from jigo.samplers import threads
from jigo.samplers.independence import sampler as independence


@jg.model
def logistic(x, z, y):
    a, b, c = (jg.prior(name, jg.Normal(0, 2)) for name in "abc")
    jg.observe(y, jg.Bernoulli(logit=a + b * x + c * z))


@jg.model
def counts(g, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 2)), jg.prior("tau", jg.HalfNormal(1))), per=g)
    jg.observe(y, jg.Poisson(log_rate=a[g]))


def table(rows):
    rng = np.random.default_rng(rows)
    x, z = rng.normal(size=(2, rows))
    return {"x": x, "z": z, "y": 1 * (rng.random(rows) < special.expit(x - 0.5))}


DATA = table(600)


@pytest.fixture(scope="module")
def grid():
    """The log evidence, and each coefficient's mean and variance, by the trapezoid rule."""
    line = np.linspace(-0.75, 0.75, 25)
    points = np.stack(np.meshgrid(line - 0.5, line + 1, line), -1).reshape(-1, 3)
    eta = points @ np.stack([np.ones(600), DATA["x"], DATA["z"]])
    logs = (DATA["y"] * eta - np.logaddexp(0, eta)).sum(1) - (points**2 / 8 + np.log(8 * np.pi) / 2).sum(1)
    weights = special.softmax(logs)
    mean = weights @ points
    return special.logsumexp(logs) + 3 * np.log(line[1] - line[0]), mean, weights @ (points - mean) ** 2


def assert_right(post, grid):
    for name, mean, variance in zip("abc", *grid[1:], strict=True):
        deviations = post[name].draws - mean
        assert abs(deviations.mean()) < 4 * mcse_mean(deviations)
        assert abs((deviations**2).mean() - variance) < 4 * mcse_mean(deviations**2)


def sampler_of(post):
    return sampled_in(post.fit.parts).chains.name


def test_a_regression_is_right_and_says_how(grid, tmp_path):
    post = jg.fit(logistic, DATA, seed=1)
    assert sampler_of(post) == "Independence steps" and "independence_steps" in post.explain().codes
    assert_right(post, grid)
    evidence = post.log_evidence()
    assert abs(float(evidence) - grid[0]) < 4 * evidence.error + 1e-4
    post.save(tmp_path / "fit.jigo")
    assert np.array_equal(jg.load(tmp_path / "fit.jigo")["b"].draws, post["b"].draws)


def test_few_rows_and_a_forced_method_get_nuts():
    assert sampler_of(jg.fit(logistic, table(6) | {"x": 30 * table(6)["x"]}, seed=1)) == "NUTS"
    assert sampler_of(jg.fit(logistic, DATA, seed=1, method="nuts")) == "NUTS"


def test_nuts_takes_over_from_a_run_that_is_in_doubt(grid, monkeypatch):
    sample = independence.IndependenceSampler.sample

    def doubtful(sampler, draws):
        run, sampler.is_reliable = sample(sampler, draws), False
        return replace(run, position=run.position + 1)  # these draws must be dropped

    monkeypatch.setattr(independence.IndependenceSampler, "sample", doubtful)
    post = jg.fit(logistic, DATA, seed=1)
    assert sampler_of(post) == "NUTS"
    assert_right(post, grid)


@pytest.mark.parametrize(("chains", "draws"), [(1, 7), (3, 1), (70, 11)])
def test_any_number_of_chains_and_draws(chains, draws):
    post = jg.fit(logistic, DATA, seed=1, chains=chains, draws=draws, check=False)
    assert sampler_of(post) == "Independence steps" and post["a"].draws.shape == (chains, draws)


def test_the_draws_depend_on_neither_the_cores_nor_the_sharing_of_passes(monkeypatch):
    usual = jg.fit(logistic, DATA, seed=1, draws=501)["b"].draws
    monkeypatch.setattr(threads, "usable_cores", lambda: 1)
    assert np.array_equal(jg.fit(logistic, DATA, seed=1, draws=501)["b"].draws, usual)
    monkeypatch.setattr(evaluations, "CACHE_BLOCK", 0)
    monkeypatch.setattr(evaluations, "ABREAST", 5)
    np.testing.assert_allclose(jg.fit(logistic, DATA, seed=1, draws=501)["b"].draws, usual, rtol=1e-9)


def test_a_hierarchy_with_much_data_agrees_with_nuts():
    rng = np.random.default_rng(0)
    data = {"g": np.arange(80), "y": rng.poisson(np.exp(rng.normal(7, 0.6, 80)))}
    post, plain = (jg.fit(counts, data, seed=1, method=method) for method in ("auto", "nuts"))
    for name, power in (("mu", 1), ("tau", 1), ("tau", 2)):
        ours, theirs = ((each[name].draws - plain[name].mean()) ** power for each in (post, plain))
        assert abs(ours.mean() - theirs.mean()) < 4 * np.hypot(mcse_mean(ours), mcse_mean(theirs))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spike", [0.01, 1e-4])
def test_a_spike_on_a_slab_is_not_taken_for_a_normal(spike, seed):
    """x says little of b, so the slab holds about 3.5% of the mass, at a density that no Normal probe would notice."""

    @jg.model
    def sparse(x, z, y):
        a, c = (jg.prior(name, jg.Normal(0, 2)) for name in "ac")
        b = jg.prior("b", jg.Mixture([0.9, 0.1], [jg.Normal(0, spike), jg.Normal(0, 1)]))
        jg.observe(y, jg.Bernoulli(logit=a + b * x + c * z))

    data = {name: np.tile(DATA[name][:50], 2) for name in "zy"} | {"x": np.repeat([-0.5, 0.5], 50)}
    assert sampler_of(jg.fit(sparse, data, seed=seed, draws=10, check=False)) != "Independence steps"
