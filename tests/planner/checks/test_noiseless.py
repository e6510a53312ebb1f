"""With k spare rows and no residual, the likelihood of the sd is sd⁻ᵏ. Its integral against the prior decides."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

X = np.random.default_rng(0).normal(size=20)
EXACT, G = {"x": X, "y": 1.3 + 0.7 * X}, np.arange(20) % 4
HALF = jg.HalfNormal(1)


def line(prior, noise=jg.Normal, coefficient=lambda s: jg.Flat()):
    @jg.model
    def model(x, y):
        s = jg.prior("s", prior)
        jg.observe(y, noise(jg.prior("a", coefficient(s)) + jg.prior("b", coefficient(s)) * x, s))

    return model


@jg.model
def groups(g, y):
    jg.observe(y, jg.Normal(jg.prior("m", jg.Normal(0, 10), per=g)[g], jg.prior("s", HALF, per=g)[g]))


@jg.model
def hierarchy(g, x, y):
    effect = jg.prior("tau", HALF) * jg.prior("z", jg.Normal(0, 1), per=g)[g]
    jg.observe(y, jg.Normal(effect + jg.prior("b", jg.Normal(0, 1)) * x, jg.prior("s", HALF)))


@pytest.mark.parametrize(
    ("model", "data", "method"),
    [
        (line(HALF), EXACT, "auto"),
        (line(HALF), EXACT, "nuts"),
        (line(HALF), {"x": [1, 2, 3], "y": [0.1, 0.2, 0.3]}, "auto"),
        (line(HALF), EXACT | {"x": X + 1e6, "y": 0.7 * (X + 1e6) - 7e5}, "auto"),
        (line(jg.Gamma(18, rate=1)), EXACT, "auto"),  # sd¹⁷ · sd⁻¹⁸ just fails to integrate
        (line(jg.Flat(), lambda mean, s: jg.Normal(mean, jg.exp(s))), EXACT, "auto"),
        (line(HALF, lambda mean, s: jg.StudentT(4, mean, s)), EXACT, "auto"),
        (line(HALF, jg.LogNormal), EXACT | {"y": np.exp(EXACT["y"])}, "auto"),
        (hierarchy, {"g": G, "x": X, "y": X + 0.3 * G}, "auto"),
    ],
)
def test_an_exact_fit_is_refused(model, data, method):
    with pytest.raises(jg.JigoError, match=r"improper in s: the mean fits \d+ rows of y exactly.*InverseGamma"):
        jg.fit(model, data, method=method)


def test_equal_values_are_refused_by_their_group_and_after_an_update():
    data = {"g": G, "y": np.where(G == 2, 0.3, X)}
    with pytest.raises(jg.JigoError, match=r"improper in s for g 2: all 5 values of y are 0\.3"):
        jg.fit(groups, data)
    with pytest.raises(jg.JigoError, match="improper in s for g 2: the mean fits 6 rows"):
        jg.fit(groups, {name: x[:4] for name, x in data.items()}).update(data)


def test_a_proper_posterior_below_rounding_error_is_refused():
    # log sd is Normal(−18 × 3², 3).
    with pytest.raises(jg.JigoError, match="lost in rounding error in s"):
        jg.fit(line(jg.LogNormal(0, 3)), EXACT)


@pytest.mark.parametrize(
    ("prior", "noise", "posterior"),
    [
        (jg.InverseGamma(2, 1), lambda mean, s: jg.Normal(mean, variance=s), stats.invgamma(11)),
        (jg.Gamma(19, rate=1), jg.Normal, stats.expon()),
        (jg.LogNormal(0, 0.5), jg.Normal, stats.lognorm(0.5, scale=np.exp(-18 * 0.25))),
    ],
)
def test_a_prior_that_falls_fast_enough_keeps_it_proper(prior, noise, posterior):
    assert jg.fit(line(prior, noise), EXACT)["s"].median() == approx(posterior.median(), rel=1e-4)


def test_whatever_leaves_a_residual_is_fitted():
    noise = 1e-10 * np.random.default_rng(1).normal(size=20)
    squares = np.polyfit(X, noise, 1, full=True)[1][0]
    found = jg.fit(line(HALF), EXACT | {"y": EXACT["y"] + noise})["s"].median()
    assert found == approx(np.sqrt(squares / stats.chi2.median(17)), rel=1e-3)
    for model, data in (
        (line(HALF), {"x": [1, 2], "y": [3, 5]}),
        (line(HALF, lambda mean, s: jg.Normal(mean, s + 0.01)), EXACT),
        (line(HALF, coefficient=lambda s: jg.Normal(0, 10 * s)), EXACT),
        (line(HALF, coefficient=lambda s: HALF), EXACT | {"y": -X}),
    ):
        assert jg.fit(model, data, seed=0)["s"].median() > 1e-5
