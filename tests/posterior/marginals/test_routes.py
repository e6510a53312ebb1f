"""Derived quantities and events of exact posteriors, against SciPy and formulas."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import jigo as jg

A, B = stats.beta(31, 171), stats.beta(46, 166)


@jg.model
def arms(arm, n, x):
    jg.observe(x, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=arm)[arm]))


@jg.model
def level(group, y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Flat(), per=group)[group], 1))


def rates(n, x):
    return jg.fit(arms, {"arm": list("ABCD")[: len(n)], "n": n, "x": x}, seed=1)["p"]


@pytest.fixture(scope="module")
def post():
    return jg.fit(arms, {"arm": list("ABC"), "n": [200, 210, 20], "x": [30, 45, 3]}, seed=1)


def over_a(function):
    return integrate.quad(lambda a: A.pdf(a) * function(a), 0, 1, points=[0.1, 0.15, 0.25], epsabs=1e-13)[0]


@pytest.mark.parametrize(
    ("event", "given_a"),
    [
        (lambda a, b: b > a, lambda a: B.sf(a)),
        (lambda a, b: b / a - 1 > 0.2, lambda a: B.sf(1.2 * a)),
        (lambda a, b: (b - a) / a > 0.2, lambda a: B.sf(1.2 * a)),
        (lambda a, b: 100 * (b - a) / a <= 20, lambda a: B.cdf(1.2 * a)),
        (lambda a, b: b - a > 0.2 * a, lambda a: B.sf(1.2 * a)),
        (lambda a, b: abs(b - a) < 0.01, lambda a: B.cdf(a + 0.01) - B.cdf(a - 0.01)),
        (lambda a, b: jg.maximum(a - b, 0) > 0, lambda a: B.cdf(a)),
        (lambda a, b: jg.log(b) - jg.log(a) > 0.1, lambda a: B.sf(np.exp(0.1) * a)),
    ],
)
def test_events_about_two_arms(post, event, given_a):
    event = event(post["p"]["A"], post["p"]["B"])
    assert (event.method, jg.prob(event)) == ("quadrature", approx(over_a(given_a), rel=1e-7))


def test_a_lift_has_exact_summaries(post):
    a, b = post["p"]["A"], post["p"]["B"]
    lift = (b - a) / a
    assert lift.mean() == approx(46 / 212 * 201 / 30 - 1, rel=1e-8)
    end = lift.interval(0.9)[1]
    assert over_a(lambda a: B.sf((1 + end) * a)) == approx(0.05, rel=1e-6)


def test_counts_of_two_arms_are_compared_exactly(post):
    x = post.predict({"arm": ["A", "B", "A"], "n": 50})["x"]
    k = np.arange(51)
    first, second = stats.betabinom(50, 31, 171), stats.betabinom(50, 46, 166)
    assert jg.prob(x[1] > x[0]) == approx(first.pmf(k) @ second.sf(k), rel=1e-8)
    assert jg.prob(x[1] == x[0]) == approx(first.pmf(k) @ second.pmf(k), rel=1e-8)
    assert (x[2] > x[0]).method == "monte carlo"  # they share a rate


def test_functions_that_turn_have_exact_moments(post):
    p = post["p"]["C"]
    square, law = (p - 0.1) ** 2, stats.beta(4, 18)
    assert square.mean() == approx(law.var() + (4 / 22 - 0.1) ** 2, rel=1e-9)
    assert square.variance() == approx(law.expect(lambda p: (p - 0.1) ** 4) - square.mean() ** 2, rel=1e-7)
    shortfall = over_a(lambda a: a * B.cdf(a) - 46 / 212 * special.betainc(47, 166, a))
    assert jg.maximum(post["p"]["A"] - post["p"]["B"], 0).mean() == approx(shortfall, rel=1e-7)


def test_sums_and_products_have_exact_moments(post):
    p, laws = post["p"], [A, B, stats.beta(4, 18)]
    means, variances = np.array([each.stats() for each in laws]).T
    total = (p * {"C": 3, "A": 1, "B": 2}).sum()
    assert (total.mean(), total.variance()) == approx((means @ [1, 2, 3], variances @ [1, 4, 9]), rel=1e-12)
    assert (p["A"] + p["B"] - p["C"]).variance() == approx(variances.sum(), rel=1e-9)
    assert (p["A"] * p["B"] * p["C"]).mean() == approx(means.prod(), rel=1e-9)


def test_fall_backs_of_an_exact_posterior_take_many_draws(post):
    p = post["p"]
    exact = over_a(lambda a: B.cdf(a) * stats.beta.cdf(a, 4, 18))
    assert jg.prob((p["A"] > p["B"]) & (p["A"] > p["C"])) == approx(exact, abs=4 * (exact / 200_000) ** 0.5)


def test_moments_that_do_not_exist():
    p = rates([10, 10, 10], [0, 1, 5])
    assert list((1 / p).mean()) == approx([np.inf, 11, 11 / 5])
    assert (1 / p["B"]).variance() == np.inf
    assert (p["C"] / p["A"]).mean() == ((p["C"] - p["A"]) / p["A"]).mean() == np.inf
    assert (p["C"] * p["B"] / p["A"]).mean() == np.inf


def test_a_ratio_of_normals_has_no_mean_however_far_the_divisor_is_from_0():
    mu = jg.fit(level, {"group": ["a", "b"], "y": [20, 10]}, seed=1)["mu"]
    for ratio in (mu["a"] / mu["b"], 1 / mu["b"], (mu["a"] - mu["b"]) / mu["b"] + 3):
        for moment in (ratio.mean, ratio.sd):
            with pytest.raises(jg.JigoError, match="median"):
                moment()
    assert (mu["a"] / mu["b"]).median() == approx(2, abs=0.005)
    assert "none" in str(mu["a"] / mu["b"])


def test_draws_keep_to_the_support_of_each_element():
    @jg.model
    def m(n, x):
        jg.observe(x, jg.Binomial(n, logit=jg.prior("theta", jg.Normal(3, 1))))

    x = jg.fit(m, {"n": 5, "x": 5}, method="nuts", seed=1).predict({"n": [3, 40]})["x"]
    assert [list(end) for end in x.marginal.support()] == [[0, 0], [3, 40]]
    assert list(x.mode()) == [3, 40]
    assert [region[-1][1] for region in x.hpd(0.9)] == [3, 40]


def test_a_long_plate_in_a_hierarchy_agrees_with_each_label_alone():
    @jg.model
    def m(arm, n, x):
        a, b = jg.prior("a", jg.Exponential(rate=0.1)), jg.prior("b", jg.Exponential(rate=0.01))
        jg.observe(x, jg.Binomial(n, jg.prior("p", jg.Beta(a, b), per=arm)[arm]))

    rng = np.random.default_rng(1)
    n = rng.integers(1, 200, 3000)
    p = jg.fit(m, {"arm": np.arange(3000), "n": n, "x": rng.binomial(n, rng.beta(3, 30, 3000))}, seed=1)["p"]
    upper = p.interval(0.9)[1]
    assert p.method == "quadrature"
    assert [p[at].cdf(upper[at]) for at in (7, 1234, int(n.argmin()))] == approx([0.95] * 3, abs=1e-4)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda p: p.interval(95), "between 0 and 1"),
        (lambda p: p.hpd(0), "between 0 and 1"),
        (lambda p: p.quantile(1.5), "between 0 and 1"),
        (lambda p: (p * p["B"]).interval(1), "between 0 and 1"),
        (lambda p: p["A"].estimate(lambda truth, action: np.nan), "NaN"),
        (lambda p: p["A"].estimate(lambda truth, action: truth - action), "minimum"),
        (lambda p: p["A"] - rates([5], [1])["A"], "two different fits"),
        (lambda p: jg.prob(p["A"]), "event"),
        (lambda p: jg.prob(0.1 < p["A"] < 0.2), "neither true nor false"),
        (lambda p: p["A"].cdf(p["B"]), "uncertain"),
        (lambda p: p + np.ones(2), "shape"),
        (lambda p: p * {"A": 1}, "'B'"),
        (lambda p: p > np.nan, "nan"),
        (lambda p: jg.log(p["A"] - 0.15).mean(), "undefined"),
    ],
)
def test_bad_input(post, mistake, words):
    with pytest.raises(jg.JigoError, match=words):
        mistake(post["p"])


@pytest.mark.parametrize("compare", [np.less, np.less_equal, np.equal])
@pytest.mark.parametrize(
    ("function", "cut"),
    [(lambda y: y / 100, 0.29), (lambda y: y / 100, 0), (lambda y: 50 - 2.5 * y, 5), (lambda y: y / 100, np.inf)],
)
def test_a_cut_at_a_value_of_a_scaled_count(post, compare, function, cut):
    buyers, k = post.predict({"arm": "C", "n": 100})["x"][0], np.arange(101)
    expected = stats.betabinom(100, 4, 18).pmf(k)[compare(function(k), cut)].sum()
    assert jg.prob(compare(function(buyers), cut)) == approx(expected)


@pytest.mark.parametrize("function", [lambda y: y - 1, lambda y: 1 - y, lambda y: 1000 + y])
def test_a_cut_at_a_shifted_bound(function):
    @jg.model
    def clipped(y):
        jg.observe(y, jg.Censored(jg.Normal(0, 1), upper=1))

    y = jg.simulate(clipped, rows=1)["y"][0]
    assert jg.prob(function(y) == function(1.0)) == approx(stats.norm.sf(1))


def test_rates_that_crowd_one():
    p = rates([4 * 10**9, 5 * 10**9], [4 * 10**9, 5 * 10**9])  # Beta(n + 1, 1) is the greatest of n + 1 uniforms
    assert jg.prob(p["B"] > p["A"]) == approx(5 / 9, rel=1e-9)


def test_a_mixture_over_nodes_has_only_the_moments_that_its_spread_has():
    @jg.model
    def sample(y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Flat()), jg.prior("sigma", jg.HalfCauchy(1))))

    # From n values, the density of sigma falls as sigma^-(n + 1), and Var mu = E sigma² / n.
    one, two, three = (jg.fit(sample, {"y": [1, 3, 4][:n]}, seed=1) for n in (1, 2, 3))
    with pytest.raises(jg.JigoError, match="no mean"):
        one["mu"].mean()
    assert two["mu"].mean() == approx(2)
    assert two["mu"].sd() == two.predict({"y": [0]})["y"][0].sd() == two["mu"].expected_loss(2, "squared") == np.inf
    assert 0 < jg.logistic(two["mu"] - 30).mean() < 1
    total, squares = (
        integrate.quad(lambda s, k=k: s ** (k - 2) * np.exp(-7 / 3 / s**2) / (1 + s * s), 0, np.inf)[0] for k in (0, 2)
    )
    assert three["mu"].variance() == approx(squares / total / 3, rel=1e-4)


def test_a_log_normal_with_an_uncertain_spread_may_have_no_mean():
    @jg.model
    def sizes(y):
        jg.observe(y, jg.LogNormal(jg.prior("mu", jg.Normal(0, 1)), jg.prior("sigma", jg.HalfNormal(2))))

    # The mean exp(mu + sigma²/2) outgrows the prior's exp(−sigma²/8), and data only add a power of sigma.
    post = jg.fit(sizes, {"y": [1, 2, 5, 3, 0.5, 2, 4]}, seed=1)
    assert post.predict({"y": [1]})["y"][0].mean() == np.inf
