"""Families reach their limiting family, however far a parameter goes."""

import math

import pytest

import jigo as jg


@pytest.mark.parametrize("weight", [1e18, 1e22, 1e30, 1e60, 1e200])
def test_a_beta_binomial_of_many_trials_tends_to_the_binomial(weight):
    n, p = 10**6, 2e-6
    binomial = math.log(math.comb(n, 3)) + 3 * math.log(p) + (n - 3) * math.log1p(-p)
    assert jg.BetaBinomial(n, weight * p, weight * (1 - p)).logpdf(3) == pytest.approx(binomial, rel=1e-8)
