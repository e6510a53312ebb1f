"""The stated error of bridge sampling, on models whose evidence is known exactly."""

import math

import numpy as np
import pytest
from scipy import stats

import jigo as jg
from jigo.engine import bridging, sampled_in
from jigo.queries.evidence.integral import log_integral


@jg.model
def rates(y):
    jg.observe(y, jg.Poisson(jg.prior("rate", jg.Gamma(2, rate=1), per=jg.rows)))


@jg.model
def regression(X, y):
    variance = jg.prior("variance", jg.InverseGamma(3, 2))
    b = jg.prior("b", jg.Normal(0, variance=variance), per=X.columns)
    jg.observe(y, jg.Normal(X @ b, variance=variance))


def skewed(size):
    y = np.arange(size) % 5
    return rates, {"y": y}, stats.nbinom.logpmf(y, 2, 0.5).sum()


def correlated(size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * size, size - 1)) + rng.normal(size=(2 * size, 1))
    y = rng.normal(X @ rng.normal(size=size - 1))
    return regression, {"X": X, "y": y}, stats.multivariate_t(shape=2 / 3 * (np.eye(len(y)) + X @ X.T), df=6).logpdf(y)


def z_scores(model, data, truth, seeds, method="nuts"):
    found = [jg.fit(model, data, seed=seed, method=method).log_evidence() for seed in range(seeds)]
    return np.array([(float(each) - truth) / each.error for each in found])


def test_the_error_is_of_the_right_size():
    # The mean of 20 squared standard Normals lies here 999 times in 1,000.
    assert 0.27 < np.mean(z_scores(*skewed(5), seeds=20) ** 2) < 2.38


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "size", "method"),
    [
        *((skewed, size, "nuts") for size in (1, 10, 50, 250)),
        *((correlated, size, "nuts") for size in (3, 30, 200)),
        (skewed, 5, "metropolis"),
        (correlated, 5, "gibbs"),
    ],
)
def test_about_95_percent_lie_within_two_errors(case, size, method):
    z = z_scores(*case(size), seeds=100 if size < 100 else 40, method=method)
    print(f"\n{case.__name__} {size} {method}: {np.mean(abs(z) < 2):.0%}, mean {z.mean():.2f}, sd {z.std():.2f}")
    assert np.sum(abs(z) < 2) >= stats.binom.ppf(0.002, len(z), 0.95)
    assert abs(z.mean()) < 3.5 / math.sqrt(len(z)) and abs(math.log(z.std())) < 3.5 / math.sqrt(2 * len(z))


def test_it_draws_more_and_then_refuses():
    model, data, truth = skewed(5)
    post, again = (jg.fit(model, data, seed=1, method="nuts") for _ in range(2))
    first, sampled, seed = post.log_evidence().error, sampled_in(again.fit.parts), np.random.SeedSequence(1)
    evidence = bridging.bridged(sampled, seed, wanted_error=first / 2)
    assert evidence.error < first / 2 and abs(evidence.value - truth) < 4 * evidence.error
    assert np.array_equal(again["rate"].draws, post["rate"].draws)
    with pytest.raises(jg.JigoError, match="cannot be estimated"):
        bridging.bridged(sampled, seed, wanted_error=first / 100, worst_error=first / 100)


def test_a_half_that_missed_the_tail_does_not_look_precise():
    """The log of a Gamma(2) has a long left tail, and here the chains met its last 1% only in their first halves."""
    rng, z = np.random.default_rng(0), []
    for _ in range(20):
        shares = 0.01 + 0.99 * rng.random((4, 1000))
        shares[:2, 100:110] = 0.01 * rng.random((2, 1))
        points = np.log(stats.gamma.ppf(shares, 2))[..., None]
        target = bridging.BridgeTarget(points, lambda x: (2 * x - np.exp(x))[:, 0], lambda x: 2 - np.exp(x))
        value, error = bridging.bridge_once(target, rng)
        z.append((value - math.lgamma(2)) / error)
    # The second halves alone put a typical estimate four errors out.
    assert np.median(np.abs(z)) < 2


@pytest.mark.long
@pytest.mark.parametrize(("size", "count"), [(3, 20), (6, 60)])
def test_errors_near_a_thousandth_are_not_too_small(size, count):
    """Under flat priors, log rates that are running sums of the unknowns have the integral 1 / ∏ y."""

    @jg.model
    def flat(X, y):
        jg.observe(y, jg.Poisson(log_rate=X @ jg.prior("b", jg.Flat(), per=X.columns)))

    y = count + np.arange(size)
    found = [log_integral(jg.fit(flat, {"X": np.tri(size), "y": y}, seed=seed).fit) for seed in range(300)]
    z = np.array([(each.value + np.log(y).sum()) / each.error for each in found])
    assert np.median([each.error for each in found]) < 0.002
    assert np.mean(z * z) < stats.chi2.isf(0.005, len(z)) / len(z)
