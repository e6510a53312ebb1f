import mpmath
import numpy as np
import pytest
from scipy import special

import jigo as jg
from jigo.distributions.summaries.shortcuts import rough_inverse, tail

SCORES = np.array([-36, -31, -8, -5, -1, 0.3, 5, 20, 36])


@pytest.mark.parametrize(
    "distribution",
    [
        *(jg.Beta(a, b) for a, b in [(3, 8), (5, 10**7), (20, 900), (121, 881), (1e5, 4e5), (8e7, 4e9)]),
        *(jg.Gamma(a, rate=3) for a in [4, 300, 1e6, 1e9]),
        jg.Normal(2, 3),
        jg.LogNormal(0, 1),
    ],
    ids=repr,
)
def test_a_tail_has_the_digits_of_its_log(distribution, request):
    if distribution.sd() < 2e-4 * distribution.mean():
        request.getfixturevalue("huge_shapes")
    x = distribution.inverse_cdf(special.ndtr(SCORES), special.ndtr(-SCORES))
    with np.errstate(all="ignore"):
        assert tail(distribution, x) == pytest.approx(distribution.cdf(x), rel=5e-10, abs=0)
        assert tail(distribution, x, is_upper=True) == pytest.approx(distribution.sf(x), rel=5e-10, abs=0)
        assert list(tail(distribution, np.array([-np.inf, np.inf]))) == [0, 1]


def test_a_few_successes_in_many_trials_lose_no_digits():
    with mpmath.workdps(40):
        n, x = 10**8 + 4, mpmath.mpf(6e-8)
        expected = 1 - sum(mpmath.binomial(n, k) * x**k * (1 - x) ** (n - k) for k in range(5))
    assert tail(jg.Beta(5, 10**8), np.array(6e-8)) == pytest.approx(float(expected), rel=1e-13, abs=0)


def test_rough_quantiles_reach_the_far_tails():
    distribution, p = jg.Beta(4, 98), special.ndtr(np.arange(-36.0, 0))
    assert distribution.cdf(rough_inverse(distribution, p, 1 - p)) == pytest.approx(p, rel=0.01, abs=0)
