"""Each numerical distribution, built so that it equals a family, must answer as that family does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jigo import distributions as jd
from jigo.distributions.numerical.combination import Combination
from jigo.distributions.numerical.compound import Compound
from jigo.distributions.numerical.transformed import Transformed
from jigo.errors import JigoError

M = np.array([[0.5, 1.0, 2.0], [3.0, 0.7, 1.5]])
SIGNED = M * [1, -1, 1]
Z, Z_WEIGHTS = special.roots_hermitenorm(120)
G, G_WEIGHTS = special.roots_genlaguerre(100, 2)

TWINS = {
    "exp": (Transformed(jd.Normal(M, 0.5), np.exp, np.exp, True), jd.LogNormal(M, 0.5)),
    "by member": (
        Transformed(jd.Normal(1, 2), lambda x: SIGNED * x, lambda x: SIGNED + 0 * x, SIGNED > 0),
        jd.Normal(SIGNED, 2 * M),
    ),
    "reciprocal": (
        Transformed(jd.Gamma(6, rate=M), lambda x: 1 / x, lambda x: -1 / x**2, False),
        jd.InverseGamma(6, M),
    ),
    "twice": (
        Transformed(
            Transformed(jd.Normal(0, 0.5), np.exp, np.exp, True), lambda x: 1 / x**2, lambda x: -2 / x**3, False
        ),
        jd.LogNormal(0, 1),
    ),
    "failures": (
        Transformed(jd.Binomial(20, M / 4.1), lambda x: 20 - x, lambda x: 0 * x - 1, False, discrete=True),
        jd.Binomial(20, 1 - M / 4.1),
    ),
    "normal mixture": (Compound(jd.Normal(M + 0.6 * Z[:, None, None], 0.8), Z_WEIGHTS), jd.Normal(M, 1)),
    "poisson mixture": (Compound(jd.Poisson(G * 0.8), G_WEIGHTS), jd.NegativeBinomial(mean=2.4, dispersion=3)),
    "own weights": (
        Compound(jd.Normal([[0], [5]], 1), [[0.3, 0.9], [0.7, 0.1]]),
        jd.Mixture([[0.3, 0.7], [0.9, 0.1]], [jd.Normal(0, 1), jd.Normal(5, 1)]),
    ),
    "difference": (Combination(jd.Normal(1, M), jd.Normal(3, 1.2), "-"), jd.Normal(-2, np.hypot(M, 1.2))),
    "sum": (Combination(jd.Gamma(2.5, rate=2), jd.Gamma([1, 7], rate=2), "+"), jd.Gamma([3.5, 9.5], rate=2)),
    "product": (Combination(jd.Beta(3, 2), jd.Beta(5, 4), "*"), jd.Beta(3, 6)),
    "ratio": (Combination(jd.LogNormal(1, 0.4), jd.LogNormal(2, [0.3, 0.96]), "/"), jd.LogNormal(-1, [0.5, 1.04])),
    "counts": (Combination(jd.Poisson(2.2), jd.Poisson([0.5, 30]), "+"), jd.Poisson([2.7, 32.2])),
}


@pytest.fixture(params=TWINS)
def twins(request):
    return TWINS[request.param]


def test_summaries(twins):
    distribution, family = twins
    assert distribution.batch_shape == family.batch_shape
    for method in ("mean", "sd", "median", "interval"):
        assert_allclose(getattr(distribution, method)(), getattr(family, method)(), rtol=1e-8, err_msg=method)
    assert_allclose(distribution.mode(), family.mode(), rtol=1e-5, atol=1e-7)


def test_tails_and_density(twins):
    distribution, family = twins
    x = family.quantile(np.reshape([1e-9, 0.2, 0.7, 1 - 1e-6], (4, *(1 for _ in distribution.batch_shape))))
    for method in ("cdf", "sf", "pdf"):
        assert_allclose(getattr(distribution, method)(x), getattr(family, method)(x), rtol=1e-7, err_msg=method)
    assert np.all(distribution.cdf(-np.inf) == 0)
    assert np.all(distribution.sf(np.inf) == 0)


def test_a_member_answers_questions(twins):
    distribution, family = (each[(-1,) * len(each.batch_shape)] if each.batch_shape else each for each in twins)
    assert_allclose(distribution.hpd(0.9), family.hpd(0.9), rtol=1e-7)
    cut = family.quantile(0.8)
    assert distribution.expectation(lambda x: x > cut) == pytest.approx(family.sf(cut), rel=1e-8)
    assert distribution.estimate(lambda t, a: np.maximum(4 * (t - a), a - t)) == pytest.approx(cut, rel=1e-5)


def test_draws(twins):
    distribution, family = twins
    cut = family.quantile(0.3)
    share = (distribution.sample(4000, seed=1) <= cut).mean(0)
    assert_allclose(share, family.cdf(cut), atol=4.5 * 0.5 / np.sqrt(4000))


def test_moments_of_odds_exist_only_where_they_should():
    odds = Transformed(jd.Beta(4, [0.8, 1, 1.5, 2.5]), lambda p: p / (1 - p), lambda p: (1 - p) ** -2, True)
    assert_allclose(odds.mean(), [np.inf, np.inf, 8, 4 / 1.5], rtol=1e-8)
    assert_allclose(odds.variance(), [np.inf, np.inf, np.inf, 4 * 5.5 / (0.5 * 1.5**2)], rtol=1e-8)
    assert Transformed(jd.StudentT(30, 0, 0.1), np.exp, np.exp, True).mean() == np.inf


def test_a_transformation_can_split_a_region():
    chance = Transformed(jd.Normal(0, 3), special.expit, stats.logistic.pdf, True)
    (a, b), (c, d) = chance.hpd(0.8)
    assert_allclose([a, b], [1 - d, 1 - c], atol=1e-8)
    z = special.logit([a, b])
    assert np.diff(special.ndtr(z / 3))[0] == pytest.approx(0.4)
    assert np.ptp(stats.norm.logpdf(z, 0, 3) - np.log([a * (1 - a), b * (1 - b)])) < 1e-5


def test_a_multiple_of_a_count_keeps_its_atoms():
    tenth = Transformed(jd.Poisson(4.5), lambda k: 0.1 * k, lambda k: 0 * k + 0.1, True)
    assert (tenth.cdf(0.3), tenth.pdf(0.3), tenth.pdf(0.35)) == pytest.approx(
        (*stats.poisson(4.5).cdf([3]), stats.poisson(4.5).pmf(3), 0)
    )


def test_a_falling_function_of_a_censored_value():
    distribution = Transformed(jd.Censored(jd.Normal(0, 1), upper=1), lambda x: -2 * x, lambda x: 0 * x - 2, False)
    assert (distribution.cdf(-2), distribution.pdf(-2), distribution.quantile(0.1)) == pytest.approx(
        (special.ndtr(-1), special.ndtr(-1), -2)
    )
    assert_allclose(distribution.hpd(0.9), [(-2, 2 * special.ndtri(0.9))])


def test_a_large_compound_agrees_with_the_plain_sum():
    rng = np.random.default_rng(1)
    n = rng.integers(0, 500, 5000)
    x = rng.binomial(n, rng.beta(3, 40, 5000))
    a, b = [[3], [40]] * np.exp(rng.normal(0, 0.02, (2, 150)))
    a, b, weights = a[:, None] + x, b[:, None] + n - x, rng.dirichlet(np.ones(150))
    distribution = Compound(jd.Beta(a, b), weights)
    assert_allclose(weights @ special.betainc(a, b, distribution.quantile(0.025)), 0.025, rtol=2e-5)
    assert len(distribution.thinned[0]) < 30
    ends = np.array(distribution.hpd())[::10, 0].T[:, None]
    a, b = a[:, ::10], b[:, ::10]
    assert_allclose(np.diff(weights @ special.betainc(a, b, ends), axis=0), 0.95, rtol=1e-6)
    assert_allclose(*(weights @ stats.beta.pdf(ends, a, b)), rtol=1e-4)
    assert_allclose(distribution.cdf(1e-3)[::10], weights @ special.betainc(a, b, 1e-3), rtol=1e-3)


def test_a_compound_of_censored_values():
    distribution = Compound(jd.Censored(jd.Normal([0, 1], 1), lower=0), [1, 1])
    ((lower, upper),) = distribution.hpd(0.9)
    assert (lower, special.ndtr([upper, upper - 1]).mean()) == pytest.approx((0, 0.9))
    assert distribution.quantile(0.2) == 0


def test_billions_of_trials(huge_shapes):
    a, b = jd.Beta(60_000_001, 1_940_000_001), jd.Beta(90_017_001, 2_909_983_001)
    assert Combination(b, a, "-").sf(0) == pytest.approx(0.8750615182280396, rel=1e-10)  # mpmath


def test_the_loss_from_a_clear_winner_is_tiny_and_positive():
    gap = Combination(jd.Beta(201, 3801), jd.Beta(481, 3521), "-")
    assert gap.expectation(lambda x: np.maximum(x, 0)) == pytest.approx(1.602705137332314e-33, rel=1e-8, abs=0)


def test_a_difference_of_counts():
    distribution, k = Combination(jd.Poisson(3), jd.Poisson([1, 9]), "-"), np.c_[[-30, -2, 0, 4, 25]]
    assert_allclose(distribution.pdf(k), stats.skellam.pmf(k, 3, [1, 9]), rtol=1e-9)
    assert_allclose(distribution.sf(0), stats.skellam.sf(0, 3, [1, 9]), rtol=1e-9)


def test_a_ratio_may_have_no_mean():
    assert_allclose(Combination(jd.Gamma(2, rate=1), jd.Gamma([1, 3], rate=1), "/").mean(), [np.inf, 1])


def test_what_cannot_be_combined():
    assert not Combination.supports(jd.Normal(0, 1), jd.Beta(1, 1), "/")
    with pytest.raises(JigoError, match="draws"):
        Combination(jd.Censored(jd.Normal(0, 1), lower=0), jd.Normal(0, 1), "+")
