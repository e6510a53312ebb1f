import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import jigo as jg


def twenty(p):
    return jg.Binomial(20, p)


def share(x):
    return x / 20


def is_near(result, expected):
    assert result.method == "monte carlo"
    return np.all(np.abs(result.value - expected) < 4 * result.error)


@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(1, 1))))


@jg.model
def line(x, y):
    spread = jg.prior("spread", jg.Gamma(4, rate=4))
    slope = jg.prior("slope", jg.Normal(0, spread))
    jg.observe(y, jg.Normal(slope * x, jg.prior("sigma", jg.HalfNormal(3))))


def test_risk_by_enumeration_runs_the_estimator_once_for_each_outcome():
    p, seen = np.linspace(0, 1, 11), []
    found = jg.risk(twenty, lambda x: seen.append(x) or (x + 1) / 22, p)
    assert found.value == approx((20 * p * (1 - p) + (1 - 2 * p) ** 2) / 22**2, rel=1e-12)
    assert (found.method, found.error.max(), sorted(seen)) == ("exact", 0, list(range(21)))
    assert np.array_equal(found, found.value)


def test_unbounded_counts_and_several_counts():
    rates = np.array([1e-3, 4, 1e4])
    assert jg.risk(jg.Poisson, float, rates).value == approx(rates, rel=1e-10)
    pooled = jg.risk(lambda r: jg.Poisson(r * np.array([1, 3])), lambda x: x.sum() / 4, 2)
    assert (float(pooled), pooled.method) == (approx(2 / 4, rel=1e-12), "exact")
    assert float(jg.risk(jg.Bernoulli, np.mean, 0.3, size=6)) == approx(0.21 / 6, rel=1e-12)


def test_losses():
    x = np.arange(21)
    expected = stats.binom.pmf(x, 20, 0.33) @ np.where(x / 20 < 0.33, 3 * (0.33 - x / 20), x / 20 - 0.33)
    for loss in jg.LinearLoss(under=3, over=1), lambda t, a: 3 * (t - a) if a < t else a - t:
        assert float(jg.risk(twenty, share, 0.33, loss)) == approx(expected)
    assert float(jg.risk(twenty, lambda x: 20 / x if x else np.inf, 0.99)) == np.inf


def test_bayes_risks_are_exact():
    assert float(jg.bayes_risk(twenty, lambda x: (x + 1) / 22, jg.Beta(1, 1))) == approx(1 / 132, rel=1e-13)
    assert float(jg.bayes_risk(twenty, share, jg.Beta(1, 1))) == approx(1 / 120, rel=1e-13)
    assert float(jg.bayes_risk(twenty, share, jg.Beta(0.5, 0.5))) == approx(1 / 160, rel=1e-10)
    assert float(jg.bayes_risk(jg.Poisson, lambda x: (x + 2) / 4, jg.Gamma(2, rate=3))) == approx(2 / 12, rel=1e-10)
    assert float(jg.bayes_risk(jg.Poisson, float, jg.DiscreteUniform(1, 6))) == approx(3.5, rel=1e-12)


def test_a_bayes_risk_that_diverges_is_infinite():
    def relative(truth, action):
        return (truth - action) ** 2 / (truth * (1 - truth))

    assert float(jg.bayes_risk(twenty, share, jg.Beta(1, 1), relative)) == approx(1 / 20)
    assert float(jg.bayes_risk(twenty, lambda x: (x + 1) / 22, jg.Beta(1, 1), relative)) == np.inf


def test_a_bayes_risk_with_kinks():
    def given(x):
        return integrate.quad(lambda p: abs(p - x / 5) * p**x * (1 - p) ** (5 - x), 0, 1, points=[x / 5])[0]

    expected = np.dot([1, 5, 10, 10, 5, 1], [given(x) for x in range(6)])
    found = jg.bayes_risk(lambda p: jg.Binomial(5, p), lambda x: x / 5, jg.Uniform(0, 1), "absolute")
    assert float(found) == approx(expected, rel=1e-10)


def test_coverage_and_the_warnings_on_the_way():
    p, x = np.array([0.01, 0.15, 0.5]), np.arange(21)[:, None]
    covers = np.abs(x / 20 - p) <= stats.norm.ppf(0.975) * np.sqrt(x * (20 - x) / 20**3)
    wald = jg.coverage(twenty, lambda x: jg.proportion_interval(x, 20, "wald"), p)
    assert wald.value == approx((stats.binom.pmf(x, 20, p) * covers).sum(0))
    assert "warned on some data: Wald's" in str(wald)
    assert f"{1 - 0.99**20:.3f}" in wald._repr_html_()
    assert jg.coverage(twenty, lambda x: [(0, 0.1), (0.9, 1)], [0, 0.5, 0.9]).value == approx([1, 0, 1])


def test_simulation_is_within_its_error():
    def sample(mu):
        return jg.Normal(mu, 2)

    found = jg.risk(sample, np.mean, [0, 50], size=8, simulations=4000, seed=0)
    assert is_near(found, 0.5)
    assert found.error == approx(0.5 * np.sqrt(2 / 4000), rel=0.15)
    assert np.array_equal(found, jg.risk(sample, np.mean, [0, 50], size=8, simulations=4000, seed=0))
    too_short = jg.coverage(sample, lambda y: (y - 2, y + 2), 3, simulations=800, seed=0)
    assert is_near(too_short, 2 * stats.norm.cdf(1) - 1)
    assert is_near(jg.bayes_risk(sample, lambda y: y / 2, jg.Normal(0, 2), simulations=2000, seed=0), 2)


def test_simulation_claims_no_more_than_it_knows():
    assert jg.coverage(lambda mu: jg.Normal(mu, 1), lambda y: (y - 9, y + 9), 0, simulations=100).error > 0.01
    assert float(jg.risk(lambda mu: jg.Cauchy(mu, 1), float, 0, seed=0)) == np.inf


def test_a_model_with_few_outcomes_is_exact():
    def mean(table):
        return jg.fit(page, table)["p"].mean()

    assert float(jg.bayes_risk(page, mean, data={"visitors": 20})) == approx(1 / 132, rel=1e-13)
    found = jg.risk(page, mean, 0.5, data={"visitors": [3, 2]})
    assert (float(found), found.method) == (approx(5 / 4 / 49), "exact")


def test_a_model_by_simulation():
    x = np.array([1.0, 2, 2])

    def least_squares(table):
        return table["x"] @ table["y"] / 9

    options = {"data": {"x": x}, "of": "slope", "seed": 0}
    assert is_near(jg.risk(line, least_squares, [0, 5], values={"sigma": 6}, **options), 36 / 9)
    assert is_near(jg.risk(line, least_squares, 1, **options), 9 / 9)
    assert is_near(jg.bayes_risk(line, lambda table: 0, **options), 1 + 1 / 4)
    assert is_near(jg.bayes_risk(line, lambda table: 0, jg.Uniform(0, 6), simulations=100, **options), 12)


def test_rows_that_share_a_drawn_unknown_are_not_taken_as_independent():
    @jg.model
    def shared(y):
        jg.observe(y, jg.Binomial(jg.prior("n", jg.DiscreteUniform(1, 3)), jg.prior("p", jg.Beta(1, 1))))

    # The mean of y is Binomial(4, p) / 2, and Binomial(4, p) is uniform on 0 to 4.
    found = jg.risk(shared, lambda table: table["y"].mean(), 2, of="n", size=2, seed=0)
    assert is_near(found, np.mean((np.arange(5) / 2 - 2) ** 2))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jg.risk(jg.Binomial(20, 0.5), share, 0.5), "lambda p"),
        (lambda: jg.risk(share, twenty, 0.5), "must give the data's distribution"),
        (lambda: jg.risk(twenty, share, 1.5), "At the true value 1.5"),
        (lambda: jg.risk(twenty, share, []), "one true value or a list"),
        (lambda: jg.risk(twenty, share, 0.5, lambda t, a: np.log(a - t)), "loss is NaN"),
        (lambda: jg.risk(twenty, share, 0.5, "cubic"), "no loss"),
        (lambda: jg.risk(twenty, lambda x: x or np.nan, 0.5), "nan for the data 0"),
        (lambda: jg.risk(twenty, lambda x: (0, 1), 0.5), "one number"),
        (lambda: jg.risk(twenty, share, 0.5, simulations=1), "simulations is 1"),
        (lambda: jg.coverage(twenty, share, 0.5), r"\(lower, upper\)"),
        (lambda: jg.coverage(twenty, lambda x: (1, 0), 0.5), "in that order"),
        (lambda: jg.bayes_risk(twenty, share), "prior="),
        (lambda: jg.bayes_risk(twenty, share, jg.Flat()), "proper"),
        (lambda: jg.risk(line, np.mean, 1, data={"x": 1}), "'spread', 'slope', 'sigma'"),
        (lambda: jg.risk(page, lambda t: jg.fit(page, t)["p"], 0.5, data={"visitors": 2}), r"\.mean\(\)"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(jg.JigoError, match=words):
        call()
