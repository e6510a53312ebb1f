"""Laplace's approximation, against its formula and against the truth."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg


@jg.model
def counts(y):
    jg.observe(y, jg.Poisson(jg.prior("rate", jg.Gamma(2, rate=1))))


DATA = {"y": [3, 1, 4]}


def test_a_gamma_posterior_becomes_a_log_normal_and_its_evidence_stirlings_formula():
    post, exact = jg.fit(counts, DATA, method="laplace"), float(jg.fit(counts, DATA).log_evidence())
    assert post["rate"].interval(0.9) == approx(stats.lognorm(10**-0.5, scale=10 / 4).interval(0.9), rel=1e-5)
    evidence = post.log_evidence()
    stirling = 9.5 * math.log(10) - 10 + math.log(2 * math.pi) / 2
    assert float(evidence) == approx(exact + stirling - math.lgamma(10), abs=1e-6)
    assert abs(float(evidence) - exact) < 3 * evidence.error < 0.1
    assert post.map()["rate"] == approx(9 / 4)


def test_it_is_exact_for_a_normal_posterior():
    @jg.model
    def line(X, y):
        jg.observe(y, jg.Normal(X @ jg.prior("b", jg.Normal(0, 1e4), per=X.columns), 50))

    rng = np.random.default_rng(0)
    data = {"X": rng.normal(size=(30, 3)) * [1e-3, 1, 1e3] + [0, 100, 0], "y": 1e3 * rng.normal(size=30)}
    post, exact = jg.fit(line, data, method="laplace"), jg.fit(line, data)
    assert post["b"].mean() == approx(exact["b"].mean(), rel=1e-5)
    assert (post["b"][0] + post["b"][1]).sd() == approx((exact["b"][0] + exact["b"][1]).sd(), rel=1e-4)
    assert float(post.log_evidence()) == approx(float(exact.log_evidence()), abs=1e-4)


def test_it_is_labelled_wherever_it_shows():
    post = jg.fit(counts, DATA, method="laplace", seed=0)
    new = post.predict({})
    assert {post["rate"].method, (2 * post["rate"]).method, new["y"].method} == {"laplace"}
    assert post.log_predictive({"y": 2}).method == "laplace"
    assert post.to_arviz()["posterior"].attrs["approximation"] == post.to_frame()[".approximation"][0] == "laplace"
    factor = post.bayes_factor(post["rate"] > 2)
    for shown in (post, post.explain(), new, post.log_evidence(), factor, jg.plan(counts, DATA, "laplace")):
        assert "approximat" in str(shown).lower() and "Exact" not in str(shown)
    assert post.explain().codes == ["method_asked", "laplace", "approximate"]
    assert jg.decide(loss={"stay": 2, "go": post["rate"]}).method == "laplace"
    for ask in (post.loo, post.normality):
        with pytest.raises(jg.JigoError, match="laplace"):
            ask()


def test_two_peaks_and_discrete_unknowns_are_refused():
    @jg.model
    def square(y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 3)) ** 2, 0.5))

    @jg.model
    def whole(y):
        jg.observe(y, jg.Normal(jg.prior("k", jg.Poisson(3)), 1))

    for model, reason in ((square, "more than one peak"), (whole, "k is discrete")):
        with pytest.raises(jg.JigoError, match=reason):
            jg.fit(model, DATA, method="laplace")
