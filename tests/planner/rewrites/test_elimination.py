"""What is integrated out of larger models, proved as it goes, and what is then left to a solver."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg
from jigo.numerics.quadrature import Unreliable

_rng = np.random.default_rng(0)
ROWS = {
    "g": np.arange(60) % 5,
    "h": _rng.integers(0, 4, 60),
    "x": _rng.uniform(0.5, 3, 60),
    "y": _rng.normal(1, 1, 60),
    "k": _rng.binomial(4, 0.4, 60),
}


def spread(name, per=None):
    return jg.prior(name, jg.LogNormal(-0.5, 0.3), per=per)


def effect(name, key):
    return jg.prior(name, jg.Normal(0, spread(f"sd_{name}")), per=key)[key]


def beta_population(g, k):
    jg.observe(k, jg.Binomial(4, jg.prior("p", jg.Beta(5 * spread("a"), 5 * spread("b")), per=g)[g]))


def gamma_population(g, x, k):
    jg.observe(k, jg.Poisson(jg.prior("r", jg.Gamma(5 * spread("a"), rate=5 * spread("b")), per=g)[g] * x))


def dirichlet_population(g, k):
    label = jg.plate("label", 5)
    alpha = 10 * jg.prior("overall", jg.Dirichlet(5), per=label)
    jg.observe(k, jg.Categorical(jg.prior("share", jg.Dirichlet(alpha), per=(g, label))[g]))


def intercepts_and_slopes(g, x, y):
    jg.observe(y, jg.Normal(jg.prior("c", jg.Flat()) + effect("a", g) + effect("b", g) * x, spread("sigma")))


def correlated(g, x, y):
    term = jg.plate("term", ["level", "slope"])
    mean, corr = jg.prior("mean", jg.Normal(0, 2), per=term), jg.prior("corr", jg.LKJ(6), per=term)
    u = jg.prior("u", jg.MultivariateNormal(mean, sd=spread("sd", term), corr=corr), per=(g, term))
    jg.observe(y, jg.Normal(u[g, "level"] + u[g, "slope"] * x, spread("sigma")))


def crossed(g, h, y):
    jg.observe(y, jg.Normal(effect("a", g) + effect("b", h), spread("sigma")))


def linear_in_a_curve(x, y):
    a, b = (jg.prior(name, jg.Normal(0, 2)) for name in "ab")
    jg.observe(y, jg.Normal(a - b * jg.prior("decay", jg.Beta(5, 5)) ** x, spread("sigma")))


def product_of_normals(g, x, y):
    a = jg.prior("a", jg.Normal(1, 0.5), per=g)
    jg.observe(y, jg.Normal(a[g] * jg.prior("gain", jg.Normal(1, 0.2)), 1))


def variance_by_label(g, x, y):
    s2 = jg.prior("s2", jg.InverseGamma(8, 8 * spread("scale")), per=g)
    a, b = (jg.prior(name, jg.Normal(0, variance=s2), per=g) for name in "ab")
    jg.observe(y, jg.Normal(a[g] + b[g] * x, variance=s2[g] * x))


def variance_by_another_label(g, h, y):
    s2 = jg.prior("s2", jg.InverseGamma(8, 8), per=jg.plate("team", g, h))
    a = jg.prior("a", jg.Normal(0, variance=s2), per=jg.plate("team", g, h))
    jg.observe(y, jg.Normal(a[g], variance=s2[h]))


def log_normal_response(g, x):
    jg.observe(x, jg.LogNormal(effect("a", g), spread("sigma")))


def variance_with_a_negative_coefficient(g, y):
    jg.observe(y, jg.Normal(effect("a", g), variance=-2 * jg.log(jg.prior("p", jg.Beta(5, 5)))))


LEFT = {
    variance_with_a_negative_coefficient: "sd_a p",
    beta_population: "a b",
    gamma_population: "a b",
    dirichlet_population: "overall",
    intercepts_and_slopes: "sd_a sd_b sigma",
    correlated: "corr sd sigma",
    crossed: "sd_a sd_b sigma",
    linear_in_a_curve: "decay sigma",
    product_of_normals: "gain",
    variance_by_label: "scale",
    variance_by_another_label: "s2",
    log_normal_response: "sd_a sigma",
}


@pytest.mark.parametrize("function", LEFT)
def test_only_what_has_no_closed_form_is_left(function, planned):
    assert planned(function, ROWS) == set(LEFT[function].split())


@pytest.mark.long
@pytest.mark.parametrize("function", LEFT)
def test_what_was_removed_is_recovered(function, agrees_with_nuts):
    agrees_with_nuts(jg.model(function), ROWS, seed=1)


def test_the_hierarchical_normal_model_against_a_grid():
    y, se = np.array([9.0, 2, -3, 4]), np.array([3.0, 2, 4, 2])

    def model(g, y, se):
        theta = jg.prior("theta", jg.Normal(jg.prior("mu", jg.Flat()), jg.prior("tau", jg.HalfNormal(5))), per=g)
        jg.observe(y, jg.Normal(theta[g], se))

    tau = (np.arange(4000)[:, None] + 0.5) / 100
    w = 1 / (se**2 + tau**2)
    mu = (w * y).sum(1, keepdims=True) / w.sum(1, keepdims=True)
    density = np.exp((np.log(w) - w * (y - mu) ** 2).sum(1) / 2 - tau[:, 0] ** 2 / 50) / np.sqrt(w.sum(1))
    post = jg.fit(jg.model(model), {"g": range(4), "y": y, "se": se})
    assert post["theta"].method == "quadrature"
    assert post["theta"].mean() == approx(np.average(y + (mu - y) * w * se**2, axis=0, weights=density), rel=1e-6)


def test_a_plate_of_independent_posteriors_is_integrated_label_by_label():
    def model(g, k):
        jg.observe(k, jg.Binomial(4, logit=jg.prior("u", jg.Normal(-1, 1), per=g)[g]))

    u, grid = jg.fit(jg.model(model), ROWS)["u"], np.linspace(-5, 5, 2001)[:, None]
    density = stats.norm.pdf(grid, -1) * stats.binom.pmf(np.bincount(ROWS["g"], ROWS["k"]), 48, special.expit(grid))
    assert u.method == "quadrature"
    assert u.mean() == approx((grid * density).sum(0) / density.sum(0), abs=1e-7)


def test_nuts_takes_over_where_quadrature_gives_up(monkeypatch):
    def model(k):
        jg.observe(k, jg.Binomial(4, logit=jg.prior("u", jg.Normal(-1, 1))))

    def unreliable(*_):
        raise Unreliable("it found a second mode")

    exact = jg.fit(jg.model(model), ROWS)["u"]
    monkeypatch.setattr("jigo.engine.solving.integrated", unreliable)
    post = jg.fit(jg.model(model), ROWS, seed=1)
    assert post["u"].method == "monte carlo"
    assert post["u"].mean() == approx(exact.mean(), abs=5 * exact.sd() / 400**0.5)
    assert [each.text for each in post.explain().notes if each.code == "quadrature_unreliable"] == [
        "u: it found a second mode."
    ]
