import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg


@jg.model
def demand(orders):
    jg.observe(orders, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2))))


def test_the_tail_of_a_total_is_the_negative_binomial_one():
    check = jg.fit(demand, {"orders": [3, None, 1, 4, 2, 5]}).check(np.sum, draws=10_000, seed=1)
    total = stats.nbinom(19, 7 / 12)  # five replicated days: the missing one is left out
    assert check.observed == 15
    assert (check.at_least, check.at_most) == approx((total.sf(14), total.cdf(15)), abs=4 * 0.005)
    assert "within" in str(check)


def test_too_many_zeros_are_found():
    check = jg.fit(demand, {"orders": [0, 12] * 20}).check(lambda y: (y == 0).mean(), seed=1)
    assert check.tail == 0
    assert "outside" in str(check)


def test_replicates_keep_the_fitted_unknown_of_each_row():
    @jg.model
    def m(y):
        jg.observe(y, jg.Normal(jg.prior("theta", jg.Normal(0, 100), per=jg.rows), 0.1))

    check = jg.fit(m, {"y": [50, None, -50, 7]}).check(np.mean, by=["b", "c", "a", "b"], seed=1)
    assert check.labels == ["a", "b"]
    assert check.replicated.mean(0) == approx([-50, 28.5], abs=0.03)
    assert check.to_dict()["observed"] == [-50, 28.5]


def test_a_labelled_response_reaches_the_statistic_as_labels():
    @jg.model
    def m(choice):
        jg.observe(choice, jg.Categorical(jg.prior("share", jg.Dirichlet({"yes": 1, "no": 1}))))

    check = jg.fit(m, {"choice": ["no"] * 7 + ["yes"]}).check(lambda y: (y == "no").sum(), seed=1)
    assert (check.observed, check.replicated.mean()) == (7, approx(6.4, abs=0.2))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"statistic": "mean"}, "function"),
        ({"statistic": lambda y: np.nan}, "NaN"),
        ({"statistic": np.max, "response": "y"}, "orders"),
        ({"statistic": np.max, "by": ["a"]}, "each of the 2 rows"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.fit(demand, {"orders": [3, 1]}).check(**arguments)
