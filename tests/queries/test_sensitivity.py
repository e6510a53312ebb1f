"""Power-scaling, against the Normal formulas and on priors whose fault is known."""

import math

import numpy as np
import pytest
from pytest import approx

import jigo as jg


def normal(prior, y, se, **options):
    @jg.model
    def mean(y):
        jg.observe(y, jg.Normal(jg.prior("mu", prior), se))

    return jg.fit(mean, {"y": y}, seed=1, **options).sensitivity()


@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.parametrize(
    ("y", "se", "reading"),
    [
        (0.5, 0.05, "little influence"),
        (0.5, 1.0, "shapes the posterior"),
        (1.0, 10.0, "shapes the posterior"),
        (6.0, 1.0, "conflicts with the data"),
        (6.0, 0.1, "conflicts with the data"),
    ],
)
def test_normal_formulas(method, y, se, reading):
    found, weight = normal(jg.Normal(0, 1), y, se, method=method)["mu"], se**2 / (1 + se**2)
    assert found.shift == approx(-math.log(2) * y * (1 - weight) * math.sqrt(weight), abs=4 * found.error)
    assert found.spread == approx(-math.log(2) * weight / 2, abs=4 * found.error)
    assert found.reading == reading


def test_quadrature_and_flat_priors():
    assert normal(jg.Laplace(0, 0.2), 8.0, 1.0).conflicts == ["mu"]
    assert normal(jg.Cauchy(0, 5), 1.0, 0.1).sensitive == []
    assert normal(jg.Flat(), 1.0, 1.0)["mu"].shift == 0


@pytest.mark.parametrize(
    "prior", [jg.Beta(0.5, 0.5), jg.Beta(2, 18), jg.HalfNormal(1), jg.Exponential(rate=1), jg.LogNormal(0, 1)]
)
def test_a_skewed_prior_that_the_data_hardly_touch_is_no_conflict(prior):
    report = normal(prior, float(prior.mean()), 10 * float(prior.sd()))
    assert (report.sensitive, report.conflicts) == (["mu"], [])


def test_it_names_the_one_bad_prior_of_a_hierarchy():
    @jg.model
    def groups(g, X, y):
        a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 10)), jg.prior("tau", jg.HalfNormal(5))), per=g)
        b = jg.prior("b", jg.Normal(0, 0.5), per=X.columns)
        jg.observe(y, jg.Normal(a[g] + X @ b, jg.prior("sigma", jg.HalfNormal(5))))

    rng, g = np.random.default_rng(0), np.arange(120) % 20
    X = rng.normal(size=(120, 2))
    report = jg.fit(
        groups, {"g": g, "X": X, "y": rng.normal(size=20)[g] + rng.normal(X @ [0, 5])}, seed=1
    ).sensitivity()
    assert report.to_dict()["prior"] == ["mu", "tau", "b", "sigma"]
    assert (report.sensitive, report.conflicts, report["b"].unknown) == (["b"], ["b"], "b[1]")
    assert "conflicts with the data" in str(report)
