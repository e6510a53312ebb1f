import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import jigo as jg
from jigo.posterior import drawing
from jigo.posterior.marginals import marginals


@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(1, 1))))


@jg.model
def log_odds(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, logit=jg.prior("theta", jg.Normal(-2, 1))))


@jg.model
def demand(store, days, orders):
    jg.observe(orders, jg.Poisson(days * jg.prior("rate", jg.Gamma(4, rate=2), per=store)[store]))


@jg.model
def line(x, y):
    variance = jg.prior("variance", jg.InverseGamma(2, 1))
    a, b = (jg.prior(name, jg.Normal(0, variance=100 * variance)) for name in "ab")
    jg.observe(y, jg.Normal(a + b * x, variance=variance))


PAGE = {"visitors": 20, "buyers": 3}
STORES = {"store": list("aaaaab"), "days": 1, "orders": [3, 1, 4, 2, 5, 9]}
LINE = {"x": np.arange(1.0, 6), "y": np.array([1.2, 1.9, 3.4, 3.8, 5.3])}


def new_points(x):
    """The joint law of the line's new responses."""
    X, new = np.c_[np.ones(5), LINE["x"]], np.c_[np.ones(len(x)), x]
    V = np.linalg.inv(X.T @ X + np.eye(2) / 100)
    mean = V @ X.T @ LINE["y"]
    scale = (1 + (LINE["y"] @ LINE["y"] - mean @ X.T @ LINE["y"]) / 2) / 4.5
    return stats.multivariate_t(new @ mean, scale * (np.eye(len(x)) + new @ V @ new.T), df=9)


def test_the_plug_in_prediction_is_too_narrow():
    post = jg.fit(page, PAGE)
    full, plugged = (post.predict({"visitors": 100}, plug_in=each) for each in (None, "map"))
    assert full["buyers"][0].interval(0.9) == (6, 34)
    assert (plugged["buyers"][0].sd(), plugged["buyers"][0].interval(0.9)) == (approx(12.75**0.5), (9, 21))
    assert "plug-in" in str(plugged)
    assert post.predict({"visitors": 22}, plug_in="mean")["buyers"][0].variance() == approx(4 * 18 / 22)


def test_noise_and_uncertainty():
    buyers = jg.fit(page, PAGE).predict({"visitors": [100, 50]})["buyers"]
    p = stats.beta(4, 18)
    spread = p.mean() - p.moment(2)
    assert buyers[0].expected().interval(0.9) == approx(100 * p.ppf([0.05, 0.95]))
    assert np.array(buyers.variance_split()) == approx(np.outer([spread, p.var()], [1, 1]) * [[100, 50], [1e4, 2500]])
    assert (buyers.sum() / 150).variance_split() == approx((spread / 150, p.var()))
    assert (buyers[0] - buyers[1]).variance_split() == approx((150 * spread, 2500 * p.var()), rel=0.02)
    assert buyers.sum().distribution == jg.BetaBinomial(150, 4, 18)


@pytest.mark.parametrize(
    "family",
    [
        lambda v: jg.Normal(v, 2),
        lambda v: jg.LogNormal(v, 0.3),
        lambda v: jg.Gamma(3, rate=v),
        lambda v: jg.Exponential(rate=v),
        lambda v: jg.Beta(v, 2),
        lambda v: jg.Bernoulli(logit=v),
        lambda v: jg.Binomial(7, v),
        lambda v: jg.BetaBinomial(7, v, 2),
        lambda v: jg.Poisson(log_rate=v),
        lambda v: jg.NegativeBinomial(mean=v, dispersion=2),
        lambda v: jg.Censored(jg.Poisson(v), upper=1),
        lambda v: jg.StudentT(5, v, 1),
    ],
)
def test_the_split_in_each_kind_of_family(family):
    @jg.model
    def m(y):
        jg.observe(y, family(jg.prior("v", jg.Uniform(0.5, 0.9))))

    y = jg.simulate(m, seed=1)["y"][0]
    nodes, weights = np.polynomial.legendre.leggauss(12)
    given, weights = family(0.7 + 0.2 * nodes), weights / 2
    mean = weights @ given.mean()
    assert y.expected().mean() == approx(mean, rel=0.003)
    assert y.variance_split() == approx((weights @ given.variance(), weights @ (given.mean() - mean) ** 2), rel=0.01)


def test_a_week_of_days_keeps_their_dependence():
    rows = {"store": list("ab" * 7) + ["new"] * 2, "days": 1, "region": "north"}
    orders = jg.fit(demand, STORES, seed=1).predict(rows)["orders"]
    weeks = orders.sum(by="store")
    assert (weeks.labels, weeks.method) == (["a", "b", "new"], "exact")
    assert weeks.cdf(24) == approx(stats.nbinom.cdf(24, [19, 13, 4], [7 / 14, 3 / 10, 2 / 4]))
    assert weeks["a"].estimate(jg.LinearLoss(under=4, over=1)) == 24
    assert np.array_equal(weeks["new"].draws, orders[14].draws + orders[15].draws)
    assert orders[list(range(0, 14, 2))].sum().distribution == jg.NegativeBinomial(mean=19, dispersion=19)
    assert [orders.sum().mean(), orders.sum(by="region")["north"].mean()] == approx([19 + 91 / 3 + 4] * 2)
    assert orders.sum().variance() == approx(weeks.variance().sum(), rel=0.02)


def test_a_regression_at_new_points():
    y, law = jg.fit(line, LINE).predict({"x": [6, 8, 0]})["y"], new_points([6, 8, 0])
    assert (y.method, y.distribution.family) == ("exact", "StudentT")
    assert y.quantile(0.9) == approx(law.loc + stats.t.ppf(0.9, 9) * np.diag(law.shape) ** 0.5)
    assert y.sum().quantile(0.9) == approx(law.loc.sum() + stats.t.ppf(0.9, 9) * law.shape.sum() ** 0.5)
    pair = y.sum(by=["u", "u", "v"])["u"]
    assert (pair.method, pair.variance()) == ("exact", approx(law.shape[:2, :2].sum() * 9 / 7))


def test_the_log_predictive_density_of_a_regression():
    found = jg.fit(line, LINE).log_predictive({"x": [6, 7, 8], "y": [6.5, None, 7.0]})
    law = new_points([6, 8])
    assert found.rows[[0, 2]] == approx(stats.t.logpdf([6.5, 7], 9, law.loc, np.diag(law.shape) ** 0.5))
    assert np.isnan(found.rows[1])
    assert (found.joint, found.joint_error) == (approx(law.logpdf([6.5, 7])), 0)
    assert "2 new rows" in str(found)


@pytest.mark.parametrize(("method", "tolerance"), [("auto", 1e-6), ("nuts", 0.08)])
def test_the_log_predictive_density_without_a_closed_form(method, tolerance):
    def evidence(*counts):
        def density(t):
            return stats.norm.pdf(t, -2) * stats.binom.pmf(counts, 20, special.expit(t)).prod()

        return np.log(integrate.quad(density, -8, 3, epsabs=0, epsrel=1e-9)[0])

    found = jg.fit(log_odds, PAGE, method=method, seed=1).log_predictive({"visitors": 20, "buyers": [5, None, 2]})
    assert found.rows[[0, 2]] == approx([evidence(3, each) - evidence(3) for each in (5, 2)], abs=tolerance)
    assert found.joint == approx(evidence(3, 5, 2) - evidence(3), abs=max(4 * found.joint_error, 1e-6))
    assert found.joint_error < tolerance


def test_the_rows_of_a_new_label_inform_each_other():
    found = jg.fit(demand, STORES).log_predictive({"store": ["c", "c"], "days": 1, "orders": [6, 7]})
    assert found.rows == approx(stats.nbinom.logpmf([6, 7], 4, 2 / 3))
    assert found.joint == approx(stats.nbinom.logpmf(6, 4, 2 / 3) + stats.nbinom.logpmf(7, 10, 3 / 4))


def test_many_rows_are_summarised_in_blocks_that_agree_with_the_draws(monkeypatch):
    for module in (drawing, marginals):
        monkeypatch.setattr(module, "MOST_AT_ONCE", 50_000)
        monkeypatch.setattr(module, "BLOCK", 30_000)
    key, visitors, post = np.arange(60) % 7, np.arange(60) + 5, jg.fit(log_odds, PAGE, method="nuts", seed=1)
    y = post.predict({"visitors": visitors, "key": key})["buyers"]
    found = [
        y.mean(),
        y.interval(0.9)[1],
        y.cdf(np.arange(60) // 7),
        y.sum().draws.mean(),
        y.sum(by="key").draws.mean((0, 1)),
        y[33].draws.std(ddof=1),
    ]
    assert len(y.hpd()) == 60
    assert not y.marginals.graph.sources[y.marginals.value.expr].draws
    draws = y.draws.reshape(-1, 60)
    upper = np.quantile(draws, 0.95, axis=0, method="inverted_cdf")
    means = visitors * special.expit(post["theta"].draws).mean()
    expected = [means, upper, (draws <= np.arange(60) // 7).mean(0), draws.sum(1).mean()]
    for got, wanted in zip(found, [*expected, np.bincount(key, draws.mean(0)), draws[:, 33].std(ddof=1)], strict=True):
        assert got == approx(wanted)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda post: post.predict({"visitors": 5}, plug_in=True), '"map"'),
        (lambda post: jg.exp(post.predict({"visitors": 5})["buyers"]).expected(), "not linear"),
        (lambda post: post.predict({"visitors": [5, 6]})["buyers"].sum(by="week"), "week"),
        (lambda post: post.predict({"visitors": [5, 6]})["buyers"].sum(by=["a"]), "each of the 2 rows"),
        (lambda post: post.log_predictive({"visitors": 5}), "buyers"),
        (lambda post: post.log_predictive({"visitors": 5, "buyers": 6}), "buyers is 6"),
    ],
)
def test_bad_input(mistake, words):
    with pytest.raises(jg.JigoError, match=words):
        mistake(jg.fit(page, PAGE))


def test_moments_of_a_sampled_prediction_draw_no_noise():
    post = jg.fit(log_odds, PAGE, method="nuts", seed=1)
    p, n = special.expit(post["theta"].draws.reshape(-1, 1)), np.array([100, 7])
    buyers = post.predict({"visitors": n})["buyers"]
    assert buyers.mean() == approx(n * p.mean())
    assert buyers.variance() == approx(n * np.mean(p * (1 - p)) + n**2 * p.var(ddof=1))
    assert buyers.sum().mean() == approx(107 * p.mean())
