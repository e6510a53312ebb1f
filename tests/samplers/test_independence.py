"""Independence steps on densities whose moments and tails have formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from jigo.diagnostics import mcse_mean
from jigo.samplers.independence.proposal import NearNormal, matched
from jigo.samplers.independence.sampler import IndependenceSampler


def mixed(slope_and_height, matrix):
    """The density of matrix · y, where y has independent coordinates."""
    inverse = np.linalg.inv(matrix)

    def each(positions):
        gradients, log_densities = slope_and_height(positions @ inverse.T)
        return np.column_stack([gradients @ inverse, log_densities.sum(1)])

    return each


def log_gammas(shapes):
    return lambda y: (shapes - np.exp(y), shapes * y - np.exp(y))


def students(df):
    return lambda y: (-(df + 1) * y / (df + y * y), -(df + 1) / 2 * np.log1p(y * y / df))


def sampler(each, start, seed, chains=4):
    random = np.random.default_rng(seed)
    proposal = matched(each, np.asarray(start, float), 0.05 * np.eye(len(start)), random)
    found = proposal and IndependenceSampler(each, proposal, chains, random)
    return found if found and found.is_reliable else None


def z_score(values, truth):
    return (values.mean() - truth) / mcse_mean(1.0 * values)


SHAPES = np.array([12.0, 30, 100, 400])
TURN = np.linalg.qr(np.random.default_rng(5).normal(size=(4, 4)))[0]


def skewed(seed):
    return sampler(mixed(log_gammas(SHAPES), TURN), TURN @ np.log(SHAPES), seed)


def scores_of(found, draws):
    y = (found.sample(draws).position @ TURN)[..., 0]
    assert found.is_reliable
    shape, law = SHAPES[0], stats.loggamma(SHAPES[0])
    return [
        z_score(y, special.digamma(shape)),
        z_score((y - special.digamma(shape)) ** 2, special.polygamma(1, shape)),
        *(z_score(y < law.ppf(p), p) for p in (0.01, 0.5, 0.99)),
    ]


def test_a_skewed_density_is_sampled_without_bias():
    assert np.abs(scores_of(skewed(0), 50_000)).max() < 4


def test_wider_proposals_add_no_bias():
    found = skewed(0)
    found.proposal = replace(found.proposal, defensive=0.3)
    assert np.abs(scores_of(found, 50_000)).max() < 4


@pytest.mark.long
def test_stated_errors_hold_over_many_seeds():
    scores = np.array([scores_of(found, 1000) for seed in range(400) if (found := skewed(seed))])
    assert len(scores) > 380
    assert (scores.std(0) < 1.15).all() and (np.abs(scores.mean(0)) < 0.25).all()


def test_the_weights_correct_a_proposal_that_is_off():
    """The proposal is shifted and too wide, so that only the acceptance rule and the choice of ends can mend it."""
    off = NearNormal(np.array([0.3]), np.array([[1.2]]), np.eye(1), np.array([0.05]), np.array([0.01]))
    found = IndependenceSampler(mixed(lambda y: (-y, -y * y / 2), np.eye(1)), off, 4, np.random.default_rng(0))
    x = found.sample(40_001).position[..., 0]
    assert x.shape == (4, 40_001) and found.acceptance < 0.95
    for half in (x[:, ::2], x[:, 1::2]):
        assert abs(z_score(half, 0)) < 4 and abs(z_score(half**2, 1)) < 4


def test_a_normal_is_matched_exactly_whatever_its_scales():
    root = np.diag([1e-6, 1.0, 1e3]) @ np.linalg.cholesky(0.999 + 0.001 * np.eye(3))
    each = mixed(lambda y: (-y, -y * y / 2), root)
    proposal = matched(each, np.zeros(3), np.diag([1e-8, 1e-2, 10.0]), np.random.default_rng(0))
    np.testing.assert_allclose(proposal.root @ proposal.root.T, root @ root.T, rtol=1e-6)


def test_the_proposal_has_the_density_that_it_states():
    bent = NearNormal(np.zeros(2), np.array([[2.0, 0], [1, 3]]), np.array([[0.6, 0.8]]), *np.array([[0.15], [0.012]]))
    noise = np.random.default_rng(0).normal(0, 2, (20, 2))
    gradients = np.stack([(bent.place(noise + h)[0] - bent.place(noise - h)[0]) / 2e-6 for h in 1e-6 * np.eye(2)], 2)
    expected = -(noise**2).sum(1) / 2 - np.log(np.linalg.det(gradients) / 6)
    np.testing.assert_allclose(bent.place(noise)[1], expected, atol=1e-6)


def wall(y):
    return -y, np.where(y > -2.5, -y * y / 2, -np.inf)


def shoulder(y):
    """A Normal core, with 2% of the mass in tails that are four times as wide."""
    core, tails = np.log(0.98) - y * y / 2, np.log(0.02 / 4) - y * y / 32
    share = special.expit(tails - core)
    return -y * (1 - share + share / 16), np.logaddexp(core, tails)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("coordinates", [students(3.0), log_gammas(np.full(3, 0.7)), wall, shoulder])
def test_it_declines_what_is_far_from_normal(coordinates, seed):
    assert sampler(mixed(coordinates, np.eye(3)), np.zeros(3), seed) is None


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_one_heavy_tail_that_is_spread_over_many_coordinates(seed):
    turn = np.linalg.qr(np.random.default_rng(5).normal(size=(30, 30)))[0]
    assert sampler(mixed(students(np.r_[5.0, np.full(29, 1e4)]), turn), np.zeros(30), seed) is None


def test_it_gives_up_once_it_meets_mass_that_the_probes_missed():
    def each(x):
        spike = np.log(0.3) + stats.norm.logpdf(x, 2.9, 0.02)
        return np.column_stack([-x, np.logaddexp(stats.norm.logpdf(x), spike)])

    standard = NearNormal(np.zeros(1), np.eye(1), np.empty((0, 1)), np.empty(0), np.empty(0))
    found = IndependenceSampler(each, standard, 4, np.random.default_rng(0))
    assert found.is_reliable
    found.sample(1000)
    assert not found.is_reliable
