import numpy as np
import pytest
from scipy import stats

import jigo as jg

REFERENCE = {
    jg.Beta: lambda d: stats.beta(d.a, d.b),
    jg.Gamma: lambda d: stats.gamma(d.shape, scale=1 / d.rate),
    jg.InverseGamma: lambda d: stats.invgamma(d.shape, scale=d.scale),
    jg.LogNormal: lambda d: stats.lognorm(d.sigma, scale=np.exp(d.mu)),
    jg.Normal: lambda d: stats.norm(d.mean(), d.sd()),
    jg.StudentT: lambda d: stats.t(3, d.loc, d.scale),
    jg.Cauchy: lambda d: stats.cauchy(d.loc, d.scale),
    jg.Laplace: lambda d: stats.laplace(d.loc, d.scale),
    jg.Logistic: lambda d: stats.logistic(d.loc, d.scale),
}


@pytest.mark.parametrize("family", REFERENCE)
@pytest.mark.parametrize(
    ("lower", "upper", "prob"),
    [(0.05, 0.2, 0.9), (1e-7, 1e-6, 0.9), (0.4999, 0.5001, 0.95), (1e-9, 0.999, 0.5), (0.99, 0.9999, 0.999)],
)
def test_each_tail_gets_half_of_the_rest(family, lower, upper, prob):
    found = jg.prior_from_range(family, lower, upper, prob, df=3 if family is jg.StudentT else None)
    assert type(found) is family
    reference = REFERENCE[family](found)
    assert [reference.cdf(lower), reference.sf(upper)] == pytest.approx([(1 - prob) / 2] * 2, rel=1e-7)


def test_a_range_in_the_billions():
    found = REFERENCE[jg.Gamma](jg.prior_from_range(jg.Gamma, 2e9, 9e12))
    assert found.interval(0.9) == pytest.approx((2e9, 9e12))


def test_families_that_start_at_zero():
    assert jg.prior_from_range(jg.HalfNormal, 0, 5).given["sd"] == pytest.approx(5 / stats.norm.ppf(0.95))
    assert jg.prior_from_range(jg.HalfCauchy, 0, 5, 0.5).scale == pytest.approx(5)
    assert jg.prior_from_range(jg.HalfStudentT, 0, 5, df=4).scale == pytest.approx(5 / stats.t.ppf(0.95, 4))
    assert jg.prior_from_range(jg.Exponential, 0, 5).rate == pytest.approx(np.log(10) / 5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((jg.Beta, 5, 20), "write 0.05 for 5%"),
        ((jg.Beta, 0, 0.2), "strictly between 0 and 1"),
        ((jg.Beta, 0.2, 0.05), "lower end first"),
        ((jg.Beta, 0.05, 0.2, 90), "write 0.95 for 95%"),
        ((jg.Gamma, 0, 3), "HalfNormal"),
        ((jg.LogNormal, -1, 3), "jg.Normal"),
        ((jg.HalfNormal, 1, 3), "Give 0 as the lower end"),
        ((jg.StudentT, 1, 3), "df="),
        ((jg.Normal, 0, np.inf), "finite"),
        ((jg.Gamma, 0.1, 0.9, 1e-4), "floating point"),
        ((jg.Poisson, 1, 3), "must be one of"),
        ((jg.Beta(1, 1), 0.1, 0.3), "must be one of"),
    ],
)
def test_a_range_that_cannot_be_met_says_what_to_change(arguments, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.prior_from_range(*arguments)
