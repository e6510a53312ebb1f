import mpmath
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg


@pytest.mark.parametrize(("method", "theirs"), [("wilson", "wilson"), ("clopper-pearson", "exact")])
@pytest.mark.parametrize("prob", [0.5, 0.95, 0.9999])
def test_every_count_against_scipy(method, theirs, prob):
    lower, upper = jg.proportion_interval(np.arange(21), 20, method, prob)
    expected = [stats.binomtest(x, 20).proportion_ci(prob, theirs) for x in range(21)]
    assert np.column_stack([lower, upper]) == approx(np.array(expected), abs=1e-10)
    assert (lower[0], upper[-1]) == (0, 1)


@pytest.mark.parametrize("trials", [1, 2400, 10**12])
def test_no_successes_at_a_far_level(trials):
    prob = 0.99999998
    upper = -np.expm1(np.log((1 - prob) / 2) / trials)
    assert jg.proportion_interval(0, trials, "clopper-pearson", prob) == (0, approx(upper, rel=1e-10, abs=0))
    assert jg.proportion_interval(trials, trials, "clopper-pearson", prob) == (approx(1 - upper), 1)


def test_wilson_keeps_its_digits():
    x, n, prob = 1, 10**12, 1 - 2**-40
    with mpmath.workdps(50):
        z = mpmath.sqrt(2) * mpmath.erfinv(prob)
        root = z * mpmath.sqrt(mpmath.mpf(x) * (n - x) / n + z * z / 4)
        expected = [float((x + z * z / 2 + sign * root) / (n + z * z)) for sign in (-1, 1)]
    assert jg.proportion_interval(x, n, prob=prob) == approx(expected, rel=1e-13, abs=0)


def test_wald_is_flagged_only_where_it_fails():
    assert jg.proportion_interval(50, 100, "wald") == approx(stats.norm(0.5, 0.05).interval(0.95))
    assert jg.rate_interval(100, 4, "wald") == approx(stats.norm(25, 2.5).interval(0.95))
    with pytest.warns(jg.JigoWarning, match=r"leaves \[0, 1\]") as caught:
        assert jg.proportion_interval(3, 20, "wald") == approx((-0.00649057, 0.30649057), abs=1e-8)
    assert caught[0].filename == __file__
    with pytest.warns(jg.JigoWarning, match="no width in 2 of 3 cases"):
        jg.proportion_interval([0, 20, 45], 45, "wald")
    with pytest.warns(jg.JigoWarning, match="below 0"):
        jg.rate_interval(2, method="wald")
    with pytest.warns(jg.JigoWarning, match="no width"):
        assert jg.rate_interval(0, method="wald") == (0, 0)


def test_the_exact_rate_interval_inverts_two_tests():
    events = np.array([1, 7, 10**6])
    lower, upper = jg.rate_interval(events, 2.5, prob=0.9)
    assert stats.poisson.sf(events - 1, 2.5 * lower) == approx(0.05)
    assert stats.poisson.cdf(events, 2.5 * upper) == approx(0.05)
    assert jg.rate_interval(0, 10) == (0, approx(np.log(40) / 10))


def test_a_normal_mean():
    x = np.array([[4.1, 5.3, 3.8, 6.0], [1, 2, 4, 8]])
    expected = stats.ttest_1samp(x, 0, axis=1).confidence_interval(0.9)
    assert np.array(jg.mean_interval(x, prob=0.9)) == approx(np.array(expected))
    assert np.subtract(jg.mean_interval(x[1] + 1e9, prob=0.9), 1e9) == approx(np.array(expected)[:, 1])
    assert jg.mean_interval(x[0], sd=2) == approx(stats.norm(4.8, 1).interval(0.95))
    with pytest.warns(jg.JigoWarning, match="no width"):
        jg.mean_interval([3, 3, 3])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jg.proportion_interval(3, 20, prob=95), "write 0.95"),
        (lambda: jg.proportion_interval(20, 3), "successes first"),
        (lambda: jg.proportion_interval(0.15, 20), "whole number"),
        (lambda: jg.proportion_interval(0, 0), "1 or more"),
        (lambda: jg.proportion_interval([1, 2], [3, 4, 5]), "shapes do not match"),
        (lambda: jg.proportion_interval(3, 20, "exact"), "clopper-pearson"),
        (lambda: jg.rate_interval(3, 0), "exposure is 0"),
        (lambda: jg.mean_interval([1]), "at least two"),
        (lambda: jg.mean_interval([1, np.nan]), "at index 1"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(jg.JigoError, match=words):
        call()
