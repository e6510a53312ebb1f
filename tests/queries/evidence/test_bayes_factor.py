"""Bayes factors between fits and within one, and their curves."""

import math

import mpmath as mp
import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg


def binomial(prior, n=20, x=3, **options):
    @jg.model
    def page(n, x):
        jg.observe(x, jg.Binomial(n, prior if isinstance(prior, float) else jg.prior("p", prior)))

    return jg.fit(page, {"n": n, "x": x}, seed=1, **options)


def normal(prior, y, **options):
    @jg.model
    def mean(y):
        jg.observe(y, jg.Normal(prior if isinstance(prior, float) else jg.prior("mu", prior), 1))

    return jg.fit(mean, {"y": y}, seed=1, **options)


def test_a_point_null_as_a_model_and_as_an_event():
    free = binomial(jg.Beta(1, 1))
    factor = jg.bayes_factor(free, binomial(0.1))
    assert (factor.log, factor.error, float(factor)) == (approx(-1.3844219339), 0, approx(math.exp(-1.3844219339)))
    assert factor.reading == "moderate evidence for the second"
    assert factor.probability(prior_odds=4) == approx(1 / (1 + math.exp(1.3844219339) / 4))
    assert free.bayes_factor(free["p"] == 0.1).log == approx(1.3844219339)


def test_overwhelming_evidence_does_not_overflow():
    factor = jg.bayes_factor(binomial(jg.Beta(1, 1), 200000, 112000), binomial(0.5, 200000, 112000))
    assert (factor.log, float(factor), factor.probability()) == (approx(1437.591560475626, rel=1e-10), math.inf, 1)
    assert "2.18e624" in str(factor) and "overwhelming" in str(factor)


@pytest.mark.parametrize(("n", "x"), [(20, 3), (1000, 680), (200000, 112000)])
def test_one_side_from_one_fit_and_from_a_truncated_prior(n, x):
    with mp.workdps(30):  # P(p < ½) under Beta(x + 1, n − x + 1) is a Binomial's tail
        tail = mp.fsum(mp.binomial(n + 1, k) for k in range(x + 1, min(n + 1, x + 300) + 1)) / mp.mpf(2) ** (n + 1)
        against_null = mp.log(2 * tail / (n + 1) / mp.binomial(n, x) * mp.mpf(2) ** n)
    post, null = binomial(jg.Beta(1, 1), n, x), binomial(0.5, n, x)
    below = post["p"] < 0.5
    assert post.bayes_factor(below).log == approx(float(mp.log(tail / (1 - tail))), rel=1e-9)
    for factor in (
        post.bayes_factor(below, against=null),
        post.bayes_factor(below, against=post["p"] == 0.5),
        jg.bayes_factor(post.log_evidence(given=below), null),
        jg.bayes_factor(binomial(jg.Truncated(jg.Beta(1, 1), upper=0.5), n, x), null),
    ):
        assert factor.log == approx(float(against_null), rel=1e-8)


@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.parametrize("y", [1.0, 17.0, 70.0])
def test_an_interval_however_little_mass_it_has(method, y):
    post = normal(jg.Normal(0, 1), y, method=method)
    high, low = (special.log_ndtr((cut - y / 2) * math.sqrt(2)) for cut in (0.2, -0.2))
    inside, before = high + math.log1p(-math.exp(low - high)), 2 * special.ndtr(0.2) - 1
    factor = post.bayes_factor(abs(post["mu"]) < 0.2)
    truth = inside - math.log1p(-math.exp(inside)) - math.log(before / (1 - before))
    assert factor.error < 0.1 and factor.log == approx(truth, abs=4 * factor.error + 1e-7)


def test_a_tiny_mass_for_a_difference_in_a_sampled_fit():
    @jg.model
    def arms(arm, y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 1), per=arm)[arm], 1))

    post = jg.fit(arms, {"arm": list("ABC"), "y": [23.0, 0.0, 1.0]}, seed=1, method="nuts")
    factor = post.bayes_factor(post["mu"]["B"] > post["mu"]["A"])
    assert factor.error < 0.1 and factor.log == approx(special.log_ndtr(-11.5), abs=4 * factor.error + 1e-6)
    # Savage and Dickey's ratio of densities.
    factor = post.bayes_factor(post["mu"]["C"] == 0.25)
    truth = stats.norm.logpdf(0.25, 0.5, math.sqrt(0.5)) - stats.norm.logpdf(0.25)
    assert factor.log == approx(truth, abs=4 * factor.error + 1e-6)


def test_lindleys_paradox():
    y = np.full(100, 0.25)
    post, times = normal(jg.Normal(0, 0.5), y), np.array([0.5, 1, 10, 1000])
    truth = stats.norm.logpdf(0.25, 0, np.hypot(0.1, 0.5 * times)) - stats.norm.logpdf(0.25, 0, 0.1)
    curve = jg.bayes_factor(post, normal(0.0, y)).curve("mu", times)
    assert curve.log == approx(truth, rel=1e-10) and not curve.error.any()
    assert "depends on the width" in str(curve)
    assert post.bayes_factor(post["mu"] == 0).curve("mu", times).log == approx(-truth, rel=1e-10)


@pytest.mark.parametrize(
    ("prior", "doubled"),
    [
        (jg.Normal(1, precision=4), jg.Normal(1, 1)),
        (jg.Truncated(jg.Cauchy(0, 0.7), lower=0), jg.HalfCauchy(1.4)),
        (jg.Uniform(-1, 3), jg.Uniform(-3, 5)),
        (jg.Uniform(0, 3), jg.Uniform(0, 6)),
        (jg.Beta(4, 8), jg.Beta(1, 2)),
        (jg.Gamma(8, scale=0.25), jg.Gamma(2, rate=1)),
        (jg.Exponential(rate=2), jg.Exponential(rate=1)),
    ],
)
def test_what_twice_as_wide_means(prior, doubled):
    null = normal(0.0, 0.8)
    [log] = jg.bayes_factor(normal(prior, 0.8), null).curve("mu", [2]).log
    assert log == approx(jg.bayes_factor(normal(doubled, 0.8), null).log)


def test_different_data_are_refused():
    @jg.model
    def logged(log_y):
        jg.observe(log_y, jg.Normal(0, 1))

    @jg.model
    def counted(y):
        jg.observe(y, jg.Poisson(2))

    post = normal(0.0, [1.0, 2.0, 3.0])
    for other, cause in (
        (jg.fit(logged, {"log_y": np.log([1, 2, 3])}), "different responses"),
        (normal(0.0, [1.0, 2.0]), "3 against 2"),
        (normal(0.0, [1.0, 2.0, None]), "y is missing"),
        (normal(0.0, np.log([1, 2, 3])), "different values"),
        (jg.fit(counted, {"y": [1, 2, 3]}), "a probability and the other a density"),
        (3.0, "compares fits"),
    ):
        with pytest.raises(jg.JigoError, match=cause):
            jg.bayes_factor(post, other)


def test_bad_hypotheses_and_widths_are_refused():
    post, other = binomial(jg.Uniform(0, 1)), binomial(jg.Beta(1, 1))
    p = post["p"]
    for mistake, cause in (
        (lambda: post.bayes_factor(p), "is an event"),
        (lambda: post.bayes_factor(other["p"] > 0.5), "not about the unknowns of this fit"),
        (lambda: post.bayes_factor(post.predict({"n": 5})["x"][0] > 1), "not about the unknowns of this fit"),
        (lambda: post.bayes_factor(p > 2), "no probability"),
        (lambda: post.bayes_factor(p == 2), "outside the range of the prior"),
        (lambda: post.bayes_factor(p * p == 0.25), "model of its own"),
        (lambda: post.bayes_factor(p > 0.5).probability(-1), "positive number"),
        (lambda: post.bayes_factor(p > 0.5).curve("q"), "prior called 'q'"),
        (lambda: post.bayes_factor(p > 0.5).curve("p", [0]), "positive multiples"),
        (lambda: post.bayes_factor(p > 0.5).curve("p", [2]), "2 times as wide"),
    ):
        with pytest.raises(jg.JigoError, match=cause):
            mistake()


def test_the_same_successes_out_of_other_trials_are_other_data():
    with pytest.raises(jg.JigoError, match="different numbers of trials"):
        jg.bayes_factor(binomial(jg.Beta(1, 1), n=20), binomial(0.1, n=200))


def test_a_negative_sd_is_refused_even_where_only_statistics_are_kept():
    @jg.model
    def noise(y):
        jg.observe(y, jg.Normal(0, jg.prior("s", jg.Uniform(0.5, 2))))

    post = jg.fit(noise, {"y": [1, 2, 0]}).update({"y": [-1]})
    with pytest.raises(jg.JigoError, match="outside the range of the prior"):
        post.bayes_factor(post["s"] == -1)
    with pytest.raises(jg.JigoError, match="sd must be positive"):
        post.bayes_factor(post["s"] > 1).curve("s", [4])


def test_what_comes_of_a_laplace_fit_says_so():
    rough = binomial(jg.Beta(1, 1), method="laplace")
    for report in (jg.model_average({"rough": rough, "null": binomial(0.1)}), rough.sensitivity()):
        assert "APPROXIMATE" in str(report)
