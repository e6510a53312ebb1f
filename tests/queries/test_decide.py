import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import jigo as jg


@jg.model
def level(group, y, se):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Flat(), per=group)[group], se))


@jg.model
def pooled(group, y, se):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfNormal(2))), per=group)
    jg.observe(y, jg.Normal(a[group], se))


@jg.model
def demand(days, orders):
    jg.observe(orders, jg.Poisson(days * jg.prior("rate", jg.Gamma(4, rate=2))))


THREE = {"group": ["a", "b", "c"], "y": [1, 0.5, 0], "se": [1, 0.2, 2]}
LAWS = stats.norm(THREE["y"], THREE["se"])


def over_the_best(function):
    """∫ function(x) · P(label i is at x and is the highest) dx, for each label."""
    return integrate.quad_vec(lambda x: function(x) * LAWS.pdf(x) * LAWS.cdf(x).prod() / LAWS.cdf(x), -3, 20)[0]


def normal_shortfall(mean, sd):
    return sd * stats.norm.pdf(mean / sd) - mean * stats.norm.sf(mean / sd)


def test_independent_actions_by_quadrature():
    mu = jg.fit(level, THREE)["mu"]
    decision = jg.decide(utility=mu)
    assert (decision.best, decision.method, decision.expected) == ("a", "quadrature", {"a": 1, "b": 0.5, "c": 0})
    assert list(decision.chance_best.values()) == approx(over_the_best(lambda x: 1), rel=1e-7)
    assert mu.chance_best() == approx(over_the_best(lambda x: 1), rel=1e-7)
    assert decision.evpi == approx(over_the_best(lambda x: x).sum() - 1, rel=1e-7)
    assert jg.decide(loss=mu).best == "c"
    assert mu.chance_best("lowest") == approx(list(jg.decide(loss=mu).chance_best.values()))


def test_a_sure_action_beside_uncertain_ones():
    mu = jg.fit(level, THREE)["mu"]
    decision = jg.decide(utility={"launch": 10 * mu["a"] - 4, "wait": 0})
    assert decision.evpi == approx(normal_shortfall(6, 10), rel=1e-8)
    assert decision.chance_best["wait"] == approx(stats.norm.cdf(-0.6), rel=1e-8)
    three = jg.decide(utility={"a": mu["a"], "c": mu["c"], "wait": 0.0})
    assert three.chance_best["wait"] == approx(stats.norm.cdf(-1) / 2, rel=1e-8)
    assert sum(three.chance_best.values()) == approx(1, rel=1e-8)


def test_two_dependent_actions_are_decided_by_their_difference():
    mu = jg.fit(level, THREE)["mu"]
    decision = jg.decide(utility={"one": mu["a"] + mu["c"], "other": mu["b"] + mu["c"]})
    assert (decision.method, decision.evpi) == ("quadrature", approx(normal_shortfall(0.5, 1.04**0.5), rel=1e-8))


def test_a_stock_level():
    week = jg.fit(demand, {"days": 1, "orders": [3, 1, 4, 2, 5]}).predict({"days": 7})["orders"][0]
    decision = jg.decide(range(60), loss=lambda s: 4 * jg.maximum(week - s, 0) + jg.maximum(s - week, 0))
    law, k = stats.nbinom(19, 0.5), np.arange(300)
    assert (decision.best, decision.method) == (24, "quadrature")
    assert decision.expected[24] == approx(law.pmf(k) @ np.maximum(4 * (k - 24), 24 - k), rel=1e-9)
    assert decision.chance_best[24] == approx(law.pmf(24), rel=1e-9)
    assert decision.evpi == approx(decision.expected[24], rel=1e-4)  # knowing the demand, nothing is lost
    assert "Best action: 24" in str(decision)


def test_draws_come_with_their_errors():
    mu = jg.fit(level, THREE, method="nuts", seed=1)["mu"]
    decision = jg.decide(utility=mu)
    assert decision.method == "monte carlo"
    assert 0.005 < decision.evpi_error < 0.05
    assert decision.evpi == approx(over_the_best(lambda x: x).sum() - 1, abs=4 * decision.evpi_error)
    for action, chance in zip("abc", over_the_best(lambda x: 1), strict=True):
        assert decision.chance_best[action] == approx(chance, abs=4 * decision.errors["chance_best"][action])
    assert mu.chance_best() == approx(list(decision.chance_best.values()))
    assert "±" in str(decision)
    assert decision.to_frame().shape == (3, 7)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda mu: jg.decide(["a"]), "either"),
        (lambda mu: jg.decide(loss=lambda action: mu[action]), "list of them"),
        (lambda mu: jg.decide([], loss=mu), "0 actions"),
        (lambda mu: jg.decide(loss={"x": 1, "y": 2}), "uncertain"),
        (lambda mu: jg.decide(loss={"x": mu, "y": 2}), "sum"),
        (lambda mu: jg.decide(loss={"x": mu["a"], "y": np.nan}), "finite"),
        (lambda mu: jg.decide(loss={"x": jg.log(mu["a"]), "y": 0}), "NaN"),
        (lambda mu: jg.decide(loss={"x": mu["a"] / mu["b"], "y": 0}), "no finite mean"),
        (lambda mu: jg.decide(loss={"x": mu["a"], "y": jg.fit(level, THREE)["mu"]["a"]}), "two different fits"),
        (lambda mu: mu["a"].ranks(), "one plate"),
        (lambda mu: mu.ranks(prob=90), "between 0 and 1"),
        (lambda mu: mu.chance_best("top"), "highest"),
    ],
)
def test_bad_input(mistake, words):
    with pytest.raises(jg.JigoError, match=words):
        mistake(jg.fit(level, THREE, seed=1)["mu"])


def expected_ranks(means, variances, of):
    beaten = stats.norm.sf((means[of, None] - means) / np.sqrt(variances[of, None] + variances))
    return 0.5 + beaten.sum(1)


def test_ranks_of_a_short_plate():
    ranks = jg.fit(level, THREE, seed=1)["mu"].ranks(prob=0.5)
    assert ranks.expected == approx(expected_ranks(LAWS.mean(), LAWS.var(), [0, 1, 2]), abs=0.01)
    # Each is first with the chances 0.52, 0.19 and 0.29, and last with 0.16, 0.28 and 0.56.
    assert (list(ranks.lower), list(ranks.upper)) == ([1, 2, 1], [2, 3, 3])
    assert "expected rank" in str(ranks)


def test_tied_counts_share_their_rank():
    orders = jg.fit(demand, {"days": 1, "orders": 0}, seed=1).predict({"days": [0.1] * 4})["orders"]
    assert orders.ranks().expected == approx([2.5] * 4, abs=0.02)
    assert orders.chance_best() == approx([0.25] * 4, abs=0.005)


def long_plate(size=5000):
    rng = np.random.default_rng(1)
    se = rng.uniform(0.1, 2, size)
    return {"group": np.arange(size), "y": rng.normal(0, np.hypot(1, se)), "se": se}


def test_ranks_of_a_long_plate_come_from_the_pooled_cdf():
    data, some = long_plate(), np.arange(0, 5000, 100)
    ranks = jg.fit(level, data)["mu"].ranks()
    assert ranks.method == "pooled cdf"
    assert ranks.expected[some] == approx(expected_ranks(data["y"], data["se"] ** 2, some), abs=5)
    top = data["y"][some] + 1.959964 * data["se"][some]
    assert ranks.lower[some] == approx(1 + stats.norm.sf(top[:, None], data["y"], data["se"]).sum(1), abs=5)


def test_what_all_labels_share_does_not_blur_their_ranks():
    @jg.model
    def shifted(group, y, se):
        a = jg.prior("a", jg.Flat(), per=group)
        jg.derived("b", a + jg.prior("shift", jg.Normal(0, 100)))
        jg.observe(y, jg.Normal(a[group], se))

    data, some = long_plate(), np.arange(0, 5000, 100)
    ranks = jg.fit(shifted, data, seed=1)["b"].ranks("lowest")
    assert ranks.method == "pooled cdf"
    assert ranks.expected[some] == approx(expected_ranks(-data["y"], data["se"] ** 2, some), abs=5)


@pytest.mark.long
def test_pooled_ranks_in_a_hierarchy_agree_with_joint_draws():
    a = jg.fit(pooled, long_plate(), seed=1)["a"]
    ranks, draws = a.ranks(), a.draws[0]
    drawn = stats.rankdata(-draws, axis=1)[:, :40]
    assert ranks.method == "pooled cdf"
    assert np.all(np.abs(ranks.expected[:40] - drawn.mean(0)) < 4 * drawn.std(0) / len(draws) ** 0.5)


def test_rivals_that_crowd_an_end_more_closely_than_floats_can_tell():
    @jg.model
    def arms(arm, n, x):
        jg.observe(x, jg.Binomial(n, jg.prior("p", jg.Beta(0.05, 0.05), per=arm)[arm]))

    p = jg.fit(arms, {"arm": ["a", "b"], "n": [10, 30], "x": [10, 30]}, seed=1)["p"]
    # P(1 − a < 1 − b), as an integral over the quantiles of 1 − b.
    a = integrate.quad(lambda u: stats.beta.cdf(stats.beta.ppf(u, 0.05, 30.05), 0.05, 10.05), 0, 1)[0]
    decision = jg.decide(utility=p)
    for chances in (p.chance_best(), list(decision.chance_best.values())):
        assert chances == approx([a, 1 - a], abs=4 * decision.errors["chance_best"]["a"])
