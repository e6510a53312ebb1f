import pytest
from pytest import approx

import jigo as jg


@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))


@jg.model
def shops(shop, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Flat()), 2), per=shop)
    jg.observe(y, jg.Normal(a[shop], 0.01))


def test_the_prior_predictive_is_exact_and_its_draws_agree():
    simulated = jg.simulate(page, {"visitors": [100, 10]}, draws=4000, seed=1)
    assert simulated["buyers"][0].distribution == jg.BetaBinomial(100, 2, 18)
    assert simulated["p"].distribution == jg.Beta(2, 18)
    assert simulated["buyers"].draws[0, :, 0].mean() == approx(10, abs=4 * 7.2 / 4000**0.5)


def test_given_values_are_matched_by_label():
    simulated = jg.simulate(shops, {"shop": ["b", "a", "b"]}, {"mu": 0, "a": {"b": 5, "a": -5}}, seed=1)
    assert simulated.table()["y"] == approx([5, -5, 5], abs=0.05)
    assert list(simulated.truth()["a"]) == [-5, 5]


def test_a_simulated_table_can_be_fitted():
    simulated = jg.simulate(page, {"visitors": 1000}, rows=50, seed=2)
    table, p = simulated.table(3), simulated.truth(3)["p"]
    total = table["buyers"].sum()
    assert total / 50_000 == approx(p, abs=4 * (p / 50_000) ** 0.5)
    assert jg.fit(page, table)["p"].distribution == jg.Beta(2 + total, 18 + 50_000 - total)


def test_labelled_and_vector_responses_can_be_fitted():
    @jg.model
    def votes(choice, tally):
        share = jg.prior("share", jg.Dirichlet({"yes": 1, "no": 1}))
        jg.observe(choice, jg.Categorical(share))
        jg.observe(tally, jg.Multinomial(10, share))

    table = jg.simulate(votes, values={"share": {"no": 0.9, "yes": 0.1}}, rows=200, seed=1).table()
    noes = (table["choice"] == "no").sum() + table["tally"]["no"].sum()
    assert noes / 2200 == approx(0.9, abs=0.03)
    assert jg.fit(votes, table)["share"]["no"].mean() == approx((1 + noes) / 2202)


def test_a_response_that_predicts_another_is_the_simulated_one():
    @jg.model
    def chain(first, second):
        jg.observe(first, jg.Normal(first.mean(), 1))
        jg.observe(second, jg.Normal(first, 1e-6))

    table = jg.simulate(chain, {"first": [99, 101], "second": [0, 0]}, seed=1).table()
    assert table["second"] == approx(table["first"], abs=1e-4)
    assert table["first"] == approx(100, abs=5)


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        (shops, {"data": {"shop": ["a"]}}, "mu is improper"),
        (shops, {"data": {"shop": ["a", "b"]}, "values": {"mu": 0, "a": {"a": 1}}}, "'b'"),
        (page, {"data": {"visitors": 5}, "values": {"p": 1.5}}, "value of p"),
        (page, {"data": {"visitors": 5}, "values": {"q": 0.5}}, "no unknown 'q'"),
        (page, {"data": {"visitors": [5, 6]}, "rows": 3}, "rows is 3"),
        (page, {"data": {"visitors": 5}, "draws": 0}, "draws"),
        (page, {}, "visitors"),
    ],
)
def test_bad_input(model, arguments, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.simulate(model, **arguments)
