"""What the battery does not ask of Categorical and OrderedLogistic: labels, far tails and bad input."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jigo import distributions as jd, expr as ex
from jigo.errors import JigoError


def test_text_labels():
    d = jd.Categorical({"low": 0.2, "medium": 0.5, "high": 0.3})
    assert d.labels == ["low", "medium", "high"]
    assert_allclose(d.pdf(["high", "low"]), [0.3, 0.2])
    assert d.cdf("medium") == pytest.approx(0.7)
    assert (d.mode(), d.median(), d.interval(0.9)) == ("medium", "medium", ("low", "high"))
    assert d.sample(seed=1) in d.labels
    assert jd.Categorical({("a", 1): 0.25, ("b", 2): 0.75}).pdf(("b", 2)) == 0.75
    assert np.mean(d.sample(10_000, seed=1) == "high") == pytest.approx(0.3, abs=5 * np.sqrt(0.21 / 10_000))


def test_labels_that_are_numbers():
    d = jd.Categorical({10: 0.25, 1: 0.75})
    assert_allclose(d.pdf([0, 1, 5, 10, 11]), [0, 0.75, 0, 0.25, 0])
    assert_allclose(d.cdf([0, 1, 5, 10, 11]), [0, 0.75, 0.75, 1, 1])
    assert (d.mean(), d.variance(), d.quantile(0.9)) == pytest.approx((3.25, 81 * 0.25 * 0.75, 10))


def test_far_logits_and_impossible_categories():
    d = jd.Categorical(logits=[-900, -np.inf, 900, 0])
    assert_array_equal(d.logpdf([0, 1, 2, 3]), [-1800, -np.inf, 0, -900])
    assert (d.log_cdf(1.0), d.log_sf(2.0)) == (-1800, -900)
    assert set(jd.Categorical([0, 0.5, 0, 0.5, 0]).sample(1000, seed=1)) == {1, 3}


@pytest.mark.parametrize("eta", [-800, -30, 0.3, 30, 800])
def test_ordered_logistic_matches_mpmath(eta):
    cutpoints = [-1, 0.5, 0.5 + 1e-12, 2]
    with mp.workdps(500):
        below = [0, *(1 / (1 + mp.exp(mp.mpf(eta) - c)) for c in cutpoints), 1]
        expected = [float(mp.log(below[k + 1] - below[k])) for k in range(5)]
    assert_allclose(jd.OrderedLogistic(eta, cutpoints).logpdf(range(5)), expected, rtol=1e-13, atol=1e-300)


def test_lists_and_dicts_of_symbols_are_stored_as_they_are():
    w = ex.unknown("w")
    with jd.deferring_checks():
        assert jd.OrderedLogistic(0, [0, w]).given["cutpoints"] == [0, w]
        assert jd.Categorical({"a": w, "b": 0.5}).given["p"] == {"a": w, "b": 0.5}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jd.Categorical([0.5, 0.4]), "sum to 1"),
        (lambda: jd.Categorical({"a": 0.5, "b": 0.4}), "sum to 1"),
        (lambda: jd.Categorical(0.3), "how many elements"),
        (lambda: jd.Categorical([0.5, 0.5], logits=[0, 0]), "ambiguous"),
        (lambda: jd.Categorical(logits=[-np.inf, -np.inf]), "finite"),
        (lambda: jd.Categorical({"a": 0.5, "b": 0.5}).logpdf("c"), "one of the labels"),
        (lambda: jd.Categorical({"a": 0.5, "b": 0.5}).mean(), "not numbers"),
        (lambda: jd.OrderedLogistic(0, [1, 1]), "must increase"),
        (lambda: jd.OrderedLogistic(0, []), "1 or more"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(JigoError, match=words):
        call()
