"""explain(), plan() and shrinkage(). Steps are tested by their codes, and worked examples by their arithmetic."""

import numpy as np
import pytest
from pytest import approx

import jigo as jg


def explained(function, data, **options):
    return jg.fit(jg.model(function), data, seed=1, **options).explain()


def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))


def test_a_beta_update():
    steps = explained(page, {"visitors": 20, "buyers": 3})
    assert steps.codes == ["conjugate_update", "nothing_left", "exact"] and not steps.declined
    for figures in ("p ~ Beta(2, 18)", "p | data ~ Beta(5, 35)", "20 visitors", "0.125 = 0.5 × 0.1 + 0.5 × 0.15"):
        assert figures in str(steps)


def test_a_gamma_update():
    def demand(days, orders):
        jg.observe(orders, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2)) * days))

    text = str(explained(demand, {"days": [2, 3], "orders": [7, 8]}))
    assert " 2 days" in text
    assert "19/7 = 2/7 × 2 + 5/7 × 3" in text


@pytest.mark.parametrize(
    ("prior", "likelihood", "phrases"),
    [
        (jg.Normal(0, 0.5), lambda v: jg.Normal(v, 1), ["5 = 4 + 1", "0.4 = 0.8 × 0 + 0.2 × 2"]),
        (jg.Flat(), lambda v: jg.Normal(v, 1), ["worth no data"]),
        (jg.Gamma(3, rate=2), lambda v: jg.Normal(0, precision=v), ["shape + n/2", "0.875 = 0.5 × 1.5 + 0.5 × 0.25"]),
        (jg.Gamma(3, rate=2), lambda v: jg.Exponential(rate=v), ["rate + Σ y", "1 = 0.5 × 1.5 + 0.5 × 0.5"]),
        (jg.InverseGamma(3, 2), lambda v: jg.Normal(0, variance=v), ["4 degrees of", "1.6 = 0.8 × 1 + 0.2 × 4"]),
        (jg.HalfNormal(1), lambda v: jg.Normal(v, 1), ["exactly truncated Normal"]),
        (jg.Mixture([0.5, 0.5], [jg.Beta(1, 9), jg.Beta(1, 1)]), lambda v: jg.Binomial(5, v), ["exactly Beta-mixture"]),
    ],
)
def test_other_updates(prior, likelihood, phrases):
    steps = explained(lambda y: jg.observe(y, likelihood(jg.prior("v", prior))), {"y": 2})
    assert steps.codes[-1] == "exact"
    assert [each for each in phrases if each not in str(steps)] == []


@pytest.mark.parametrize(
    ("prior", "likelihood", "code", "culprit"),
    [
        (jg.Beta(2, 2), lambda v: jg.Binomial(5, v / 2), "transformed_chance", " y "),
        (jg.Gamma(3, rate=2), lambda v: jg.Censored(jg.Poisson(v), upper=2), "other_likelihood", "Censored"),
        (jg.Normal(0, 1), lambda v: jg.Poisson(log_rate=v), "not_normal", "Poisson"),
    ],
)
def test_a_declined_update_says_why(prior, likelihood, code, culprit):
    steps = explained(lambda y: jg.observe(y, likelihood(jg.prior("v", prior))), {"y": 2})
    assert steps.declined == [code] and steps.codes == ["quadrature", "quadrature_error"]
    [reason] = [note.text.partition(": ")[2] for note in steps.notes if not note.taken]
    assert culprit in reason and reason in str(steps)


def test_an_update_by_label():
    def model(store, visitors, buyers):
        p = jg.prior("p", jg.Beta(2, 18), per=jg.plate("shop", ["<b>", "shut", "c", "d", "e", "f"]))
        jg.observe(buyers, jg.Binomial(visitors, p[store]))

    explanation = jg.fit(jg.model(model), {"store": "<b>", "visitors": 20, "buyers": 3}).explain()
    for words in ("0.125 = 0.5 × 0.1 + 0.5 × 0.15", "0.1, the prior's mean, for want of data", "and 2 more"):
        assert words in str(explanation)
        assert words.replace("'", "&#x27;") in explanation._repr_html_()
    assert "<b>" not in explanation._repr_html_()


def test_a_forced_sampler_says_so_and_gives_its_accuracy():
    steps = explained(page, {"visitors": 20, "buyers": 3}, method="nuts")
    assert {"method_asked", "sample", "diagnostics"} <= set(steps.codes) and "exact" not in steps.codes
    assert all(note.code and note.text in str(steps) for note in steps.notes)


def test_a_plan_runs_nothing(monkeypatch):
    def model(g, h, y):
        a, b = (jg.prior(name, jg.Normal(0, 1)) for name in "ab")
        u = jg.prior("u", jg.Normal(0, jg.prior("tau", jg.HalfNormal(1))), per=g)
        jg.observe(y, jg.Bernoulli(logit=a + b * h + u[g]))

    monkeypatch.delattr("jigo.posterior.model_fit.solve")
    steps = jg.plan(jg.model(model), {"g": [0, 1, 2], "h": [0, 1, 1], "y": [0, 1, 1]})
    assert steps.codes == ["gaussian_block"]
    assert steps.declined.count("not_normal") == 3
    assert "a, b and u" in str(steps) and str(steps).count("y is Bernoulli") == 1  # a shared reason is given once


def test_shrinkage_in_a_normal_hierarchy():
    def model(g, y, se):
        theta = jg.prior("theta", jg.Normal(jg.prior("mu", jg.Flat()), 2), per=jg.plate("school", list("abcd")))
        jg.observe(y, jg.Normal(theta[g], se))

    y, se = np.array([5.0, -1, 2]), np.array([1.0, 2, 4])
    post = jg.fit(jg.model(model), {"g": list("abc"), "y": y, "se": se}, seed=1)
    table, weight, mu = post.shrinkage("theta"), se**2 / (se**2 + 4), np.average(y, weights=1 / (se**2 + 4))
    assert table.labels == list("abcd")
    assert table.raw == approx([*y, np.nan], nan_ok=True)
    assert table.weight == approx([*weight, 1])
    assert table.pooled == approx([*(weight * mu + (1 - weight) * y), mu])
    assert "no data" in str(table)
    assert str(table) in str(post.explain())
    assert "<table>" in post.explain()._repr_html_()
    with pytest.raises(jg.JigoError, match="mu is not pooled"):
        post.shrinkage("mu")


TRIALS = {"g": list("abcde"), "n": np.array([10, 40, 200, 5, 80]), "k": np.array([3, 4, 50, 0, 12])}


def test_shrinkage_under_a_beta_population():
    def model(g, n, k):
        m = jg.prior("m", jg.Beta(2, 8))
        jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Beta(20 * m, 20 * (1 - m)), per=g)[g]))

    post = jg.fit(jg.model(model), TRIALS, seed=1)
    table = post.shrinkage("p")
    assert table.raw == approx(TRIALS["k"] / TRIALS["n"])
    assert table.weight == approx(20 / (20 + TRIALS["n"]))
    assert table.pooled == approx(table.weight * post["m"].mean() + (1 - table.weight) * table.raw)
    assert list(table.to_dict()) == ["label", "raw", "pooled", "weight"]


def test_shrinkage_on_the_scale_of_log_odds():
    def model(g, n, k):
        u = jg.prior("u", jg.Normal(jg.prior("mu", jg.Normal(0, 2)), jg.prior("tau", jg.HalfNormal(1))), per=g)
        jg.observe(k, jg.Binomial(n, logit=u[g]))

    table = jg.fit(jg.model(model), TRIALS, seed=1).shrinkage("u")
    assert table.raw == approx([np.log(3 / 7), np.log(1 / 9), np.log(1 / 3), -np.inf, np.log(12 / 68)], abs=1e-4)
    assert np.argsort(table.weight).tolist() == np.argsort(-TRIALS["n"]).tolist()
    assert "infinite" in str(table)


def test_labels_that_share_their_rows_get_no_table_of_raw_estimates():
    @jg.model
    def league(home, away, margin):
        spread = jg.prior("spread", jg.HalfNormal(1))
        skill = jg.prior("skill", jg.Normal(0, spread), per=jg.plate("team", home, away))
        jg.observe(margin, jg.Normal(skill[home] - skill[away], 1))

    post = jg.fit(league, {"home": list("abca"), "away": list("bcac"), "margin": [1, 0, -2, 3]}, seed=1)
    assert "Pooling" not in str(post.explain())
    with pytest.raises(jg.JigoError, match="rows that each belong to one"):
        post.shrinkage("skill")
