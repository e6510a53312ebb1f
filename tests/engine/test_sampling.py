"""Whole NUTS fits: right answers, the checks, and what a fit does when it fails them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import jigo as jg


@jg.model
def line(x, y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Flat()) + jg.prior("b", jg.Flat()) * x, 2))


@jg.model
def funnel(y):
    theta = jg.prior("theta", jg.Normal(0, jg.prior("tau", jg.LogNormal(-2, 3))), per=jg.rows)
    jg.observe(y, jg.Logistic(theta, 5))


def assert_normal(draws, mean, sd):
    """Within five Monte Carlo errors, allowing for as few as 1,000 effective draws."""
    z = (draws - mean) / sd
    assert abs(z.mean()) < 5 / np.sqrt(1000)
    assert abs(z.std() - 1) < 5 / np.sqrt(2000)


@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (1.7e9, 1e7), (1.7e9, 100), (5e6, 2e6), (0, 1e-9)])
def test_predictors_on_wild_scales_need_no_rescaling(offset, spread):
    rng = np.random.default_rng(0)
    x = offset + spread * rng.normal(size=200)
    centred = x - x.mean()
    y = rng.normal(3 + centred / spread, 2)
    post = jg.fit(line, {"x": x, "y": y}, method="nuts", seed=1)
    assert_normal(post["b"].draws, centred @ y / (centred @ centred), 2 / np.linalg.norm(centred))
    assert_normal((post["a"] + post["b"] * x.mean()).draws, y.mean(), 2 / np.sqrt(200))


def test_a_fit_draws_more_until_it_passes_its_checks():
    data = {"x": [0, 1, 2], "y": [1, 2, 2]}
    post = jg.fit(line, data, method="nuts", draws=20, seed=1)
    figures = post.summary().to_dict()
    assert post["a"].draws.shape[1] > 20
    assert min(figures["ess_bulk"] + figures["ess_tail"]) >= 400
    assert max(figures["rhat"]) < 1.01
    assert "more_draws" in post.explain().codes

    unchecked = jg.fit(line, data, method="nuts", draws=20, seed=1, check=False)
    assert unchecked["a"].draws.shape == (4, 20)
    assert "FAILED ITS CHECKS" in str(unchecked.summary()) and "failed_checks" in unchecked.explain().codes


def test_a_funnel_as_written_is_refused_and_the_planner_samples_it():
    data = {"y": np.zeros(10)}
    with pytest.raises(jg.ConvergenceError, match="tau") as refusal:
        jg.fit(funnel, data, method="nuts", seed=1)
    assert refusal.value.code in {"divergences", "stuck_chain", "high_rhat"}
    assert "smaller_step" in refusal.value.posterior.explain().codes
    assert refusal.value.posterior["tau"].draws.shape[0] == 4

    # The data say next to nothing below tau = 1, so the odds of two stretches there are the prior's.
    tau = jg.fit(funnel, data, seed=1, draws=4000)["tau"]
    assert tau.cdf(np.exp(-5)) / tau.cdf(np.exp(-2)) == pytest.approx(0.158655 / 0.5, abs=0.04)


def test_a_parameter_that_may_leave_its_domain_is_fitted_and_reported():
    @jg.model
    def m(y):
        s = jg.prior("s", jg.Normal(0, 1))
        jg.observe(y, jg.Poisson(s * s * s + s + 0.5))

    for method in ("auto", "nuts"):
        with pytest.warns(jg.JigoWarning, match="parameter of y was invalid"):
            s = jg.fit(m, {"y": [0, 0]}, method=method, seed=1)["s"]
        assert s.draws.min() > -0.4239  # the root of s³ + s + ½


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a way to limit the cores")
def test_a_seed_gives_the_same_draws_on_one_core_and_on_all():
    script = """
import hashlib, os, sys
if sys.argv[1] == "one":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import numpy as np, jigo as jg

@jg.model
def m(shop, x, y):
    a = jg.prior("a", jg.Normal(0, jg.prior("tau", jg.HalfNormal(1))), per=shop)
    jg.observe(y, jg.Poisson(jg.exp(a[shop] + jg.prior("b", jg.Normal(0, 1)) * x)))

rng = np.random.default_rng(0)
data = {"shop": rng.integers(80, size=900), "x": rng.normal(size=900), "y": rng.poisson(rng.gamma(2, size=900))}
post = jg.fit(m, data, seed=5)
future = post.predict({"shop": range(200), "x": 0})["y"]
print(hashlib.sha256(post["a"].draws.tobytes() + future.draws.tobytes()).hexdigest())
"""
    one, every = (
        subprocess.run([sys.executable, "-c", script, cores], capture_output=True, text=True, check=True)
        for cores in ("one", "all")
    )
    assert one.stdout == every.stdout
    assert one.stderr == ""  # no progress bar in a pipe
