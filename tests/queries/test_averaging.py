"""Model probabilities, and predictions averaged over models."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg


@jg.model
def free(y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 1)), 1))


@jg.model
def null(y):
    jg.observe(y, jg.Normal(0, 1))


ODDS = stats.norm.pdf(3, 0, math.sqrt(2)) / stats.norm.pdf(3) / 3
WEIGHT, FREE = ODDS / (1 + ODDS), stats.norm(1.5, math.sqrt(1.5))


@pytest.mark.parametrize(("method", "tolerance"), [("auto", 1e-8), ("nuts", 0.08)])
def test_probabilities_and_predictions(method, tolerance):
    fits = {"free": jg.fit(free, {"y": 3.0}, method=method, seed=1), "null": jg.fit(null, {"y": 3.0})}
    average = jg.model_average(fits, prior={"null": 3, "free": 1})
    assert average.probabilities == approx({"free": WEIGHT, "null": 1 - WEIGHT}, abs=4 * average.errors["free"] + 1e-12)
    y = average.predict(seed=1)["y"][0]

    def cdf(x):
        return WEIGHT * FREE.cdf(x) + (1 - WEIGHT) * stats.norm.cdf(x)

    assert y.mean() == approx(1.5 * WEIGHT, abs=tolerance)
    assert y.sd() == approx(math.sqrt(1 + 0.5 * WEIGHT + 2.25 * WEIGHT * (1 - WEIGHT)), abs=tolerance)
    assert y.sf(1) == approx(1 - cdf(1), abs=tolerance / 3)
    assert cdf(np.array(y.interval(0.8))) == approx([0.1, 0.9], abs=tolerance / 3)
    assert np.diff(cdf(y.hpd(0.9)[0])) == approx(0.9, abs=tolerance / 3 + 1e-6)
    assert y.sample(20_000, seed=1).mean() == approx(y.mean(), abs=0.04)


def test_counts_by_quadrature_and_labels():
    @jg.model
    def logit(n, x):
        jg.observe(x, jg.Binomial(n, logit=jg.prior("theta", jg.Logistic(0, 1))))

    @jg.model
    def fixed(n, x):
        jg.observe(x, jg.Binomial(n, 0.1))

    average = jg.model_average({each.name: jg.fit(each, {"n": 20, "x": 3}) for each in (logit, fixed)})
    weight, n = 1 / (1 + 21 * stats.binom.pmf(3, 20, 0.1)), np.array([10, 50])
    x = average.predict({"n": n})["x"]
    assert x.pdf(2) == approx(
        weight * stats.betabinom.pmf(2, n, 4, 18) + (1 - weight) * stats.binom.pmf(2, n, 0.1), 1e-4
    )
    assert list(x.median()) == [1, 5] and x[1].mode() == 5

    @jg.model
    def even(y):
        jg.observe(y, jg.Categorical({"a": 0.5, "b": 0.5}))

    @jg.model
    def uneven(y):
        jg.observe(y, jg.Categorical(jg.prior("p", jg.Dirichlet({"b": 1, "a": 1}))))

    average = jg.model_average({each.name: jg.fit(each, {"y": list("aaa")}) for each in (even, uneven)})
    assert average.predict()["y"].pdf("a") == approx(0.5 / 3 + 0.8 * 2 / 3)


def test_bad_input():
    fits = {"free": jg.fit(free, {"y": 3.0}), "null": jg.fit(null, {"y": 3.0})}
    for mistake, cause in (
        (lambda: jg.model_average(list(fits.values())), "fits by name"),
        (lambda: jg.model_average(fits, prior={"free": 1}), "a positive weight for each"),
        (lambda: jg.model_average(fits | {"other": jg.fit(null, {"y": 2.0})}), "free and other cannot be compared"),
        (lambda: jg.model_average(fits)["mu"], "Not every model has 'mu'"),
    ):
        with pytest.raises(jg.JigoError, match=cause):
            mistake()
