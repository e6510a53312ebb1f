"""jg.gibbs on conditionals whose joint distribution is known."""

import math

import numpy as np
import pytest
from scipy import integrate

import jigo as jg
from jigo.diagnostics import mcse_mean


def errors(draws, expected):
    return np.max(np.abs(draws.mean((0, 1)) - expected) / mcse_mean(draws))


def correlated(rho):
    sd = math.sqrt(1 - rho**2)
    return {"x": lambda s, rng: rng.normal(rho * s["y"], sd), "y": lambda s, rng: rng.normal(rho * s["x"], sd)}


def test_a_normal_sample_with_unknown_mean_and_precision():
    x = np.array([4.9, 5.6, 4.2, 5.1, 6.3, 5.4, 4.7, 5.8])

    def rate(mu):
        return 1 + ((x - mu) ** 2).sum() / 2

    def mu(s):
        precision = 1 / 4 + 8 * s["tau"]
        return jg.Normal((1 + s["tau"] * x.sum()) / precision, precision=precision)

    def integral(f):  # over mu, with tau integrated out
        return integrate.quad(lambda m: f(m) * math.exp(-((m - 4) ** 2) / 8) / rate(m) ** 6, 0, 10)[0]

    conditionals = {"mu": mu, "tau": lambda s: jg.Gamma(6, rate=rate(s["mu"]))}
    post = jg.gibbs(conditionals, {"mu": 0, "tau": 1}, draws=500, burn_in=20, seed=0)
    assert errors(post["mu"].draws, integral(lambda m: m) / integral(lambda m: 1)) < 4
    assert errors(post["tau"].draws, integral(lambda m: 6 / rate(m)) / integral(lambda m: 1)) < 4
    assert "mu, then tau" in str(post.explain())
    assert "other regions were not ruled out" in str(post.summary())


def test_each_conditional_sees_the_latest_state():
    post = jg.gibbs(correlated(0.9), {"x": 0, "y": 0}, draws=4000, seed=1)
    x = post["x"].draws
    assert errors((post["x"] * post["y"]).draws, 0.9) < 4  # with a stale state it would be 0
    assert errors(x[:, 1:] * x[:, :-1], 0.81) < 4
    assert post.acceptance_rate == 1


def test_the_seed_burn_in_and_thinning():
    options = {"start": {"x": 0, "y": 0}, "seed": 2, "check": False}
    whole = jg.gibbs(correlated(0.5), draws=35, burn_in=0, **options)["x"].draws
    assert np.array_equal(whole[:, 7::3], jg.gibbs(correlated(0.5), draws=10, burn_in=5, thin=3, **options)["x"].draws)


def test_labels_stay_whole_and_a_certain_one_is_no_fault():
    p = np.array([0.5, 0.1, 1 - 1e-12])

    def y(s, rng):
        return rng.normal(np.array([0.0, 1.0])[s["z"]])

    def z(s):
        return jg.Bernoulli(logit=np.log(p / (1 - p)) + s["y"] - 0.5)

    post = jg.gibbs({"z": z, "y": y}, {"z": [0, 0, 0], "y": [0, 0, 0]}, draws=400, burn_in=20, chains=2, seed=3)
    assert errors(post["z"].draws[..., :2], p[:2]) < 4
    assert errors((post["y"] - post["z"]).draws, 0) < 4
    assert (post["z"][2].mean(), post["z"][1].mode()) == (1, 0)
    [unjudged] = [note.text for note in post.explain().notes if note.code == "unjudged" and " z " in note.text]
    assert unjudged in str(post)
    assert post.to_arviz()["posterior"]["z"].shape == post["z"].draws.shape


@pytest.mark.parametrize("starts", [[0, 0], [0, 1]])
def test_unknowns_that_lock_each_other_are_refused(starts):
    locked = {"a": lambda s: float(s["b"]), "b": lambda s: float(s["a"])}
    with pytest.raises(jg.ConvergenceError) as error:
        jg.gibbs(locked, starts=[{"a": k, "b": k} for k in starts])
    assert error.value.code == "stuck_chain"


def test_a_sweep_that_crawls_is_refused():
    with pytest.raises(jg.ConvergenceError, match="together"):
        jg.gibbs(correlated(0.99999), starts=[{"x": k, "y": k} for k in (-1, 1)], seed=4)


@pytest.mark.parametrize(
    ("conditionals", "start", "message"),
    [
        ([abs], {"x": 0}, "dict of functions"),
        (correlated(0), {"x": 0}, "just the names"),
        ({"x": jg.Normal(0, 1)}, {"x": 0}, "function of the state"),
        ({"x": lambda s: math.nan}, {"x": 2.5}, r"draw of x is nan.*x = 2\.5"),
        ({"x": lambda s: None}, {"x": 0}, "draw of x is None"),
        ({"x": lambda s: jg.Normal(0, 1)}, {"x": [0, 0]}, r"started with shape \(2,\)"),
    ],
)
def test_bad_input(conditionals, start, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.gibbs(conditionals, start)


def test_an_exception_is_unchanged():
    with pytest.raises(KeyError, match="missing"):
        jg.gibbs({"x": lambda s: s["missing"]}, {"x": 0})
