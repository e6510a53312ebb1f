"""Random-walk Metropolis on kernels with known answers, and the starts that it shares with NUTS."""

import numpy as np
import pytest
from scipy import special

from jigo.diagnostics import diagnose, mcse_mean
from jigo.samplers import Ending, Metropolis, NoStartingPoint, Nuts


def sampler_of(target, kind=Metropolis, seed=0, starts=None):
    return kind(target, 4, np.random.SeedSequence(seed), np.zeros(target.dimension), lambda *report: None, starts)


def run(target, draws=2000, **options):
    sampler = sampler_of(target, **options)
    sampler.warm_up()
    return sampler, sampler.sample(draws)


def assert_mean(draws, expected):
    assert np.all(np.abs(draws.mean((0, 1)) - expected) < 4.5 * mcse_mean(draws))


def assert_standard(z):
    assert_mean(z, 0)
    assert_mean(z * z, 1)
    assert diagnose(z).ess_bulk.min() > 0.1 * z[..., 0].size  # the best possible is about 0.3


@pytest.mark.parametrize("size", [1, 2, 10])
def test_a_correlated_gaussian_with_wild_scales(targets, size):
    rng = np.random.default_rng(size)
    sd = 10.0 ** rng.uniform(-9, 9, size)
    whitener, mean = rng.normal(size=(size, size)) / sd, 1000 * sd * rng.normal(size=size)
    assert_standard((run(targets.gaussian(mean, whitener))[1].position - mean) @ whitener.T)


def test_a_regression_on_raw_timestamps(targets):
    t = 1.7e9 + 3600.0 * np.arange(50)
    y = 3 + 1e-5 * (t - t[0]) + np.random.default_rng(0).normal(size=50)
    position = run(targets.regression("linear", y, t))[1].position
    assert_mean(position[..., 1], np.polyfit(t - t[0], y, 1)[0])
    assert diagnose(position).ess_bulk.min() > 800


def test_a_skewed_target(targets):
    position = run(targets.independent("log-gamma", 3, 0.7))[1].position
    assert_mean(position, special.digamma(0.7))
    assert_mean(np.exp(position), 0.7)


@pytest.mark.parametrize(("outside", "ending"), [(-np.inf, Ending.TURNED), (np.nan, Ending.INVALID)])
def test_a_wall_is_a_rejection_and_only_nan_is_reported(targets, outside, ending):
    transitions = run(targets.independent("wall", 2, outside))[1]
    assert_mean(transitions.position, np.exp(-0.5) / np.sqrt(2 * np.pi) / special.ndtr(-1))
    assert transitions.ending.max() == ending


def test_an_improper_density_ends_in_chains_that_disagree(targets):
    assert not diagnose(run(targets.independent("flat", 2, 1))[1].position).rhat[0] < 1.1


def test_the_counts_the_seed_and_retuning(targets):
    target = targets.independent("normal", 5, 2.0)
    sampler, first = run(target, 1000)
    assert np.array_equal(first.position, run(target, 1000)[1].position)
    assert np.allclose(first.log_density, -(first.position**2).sum(2) / 8)
    assert first.acceptance.mean() == pytest.approx(0.275, abs=0.05)
    before = sampler.gradients
    assert sampler.sample(10).steps.sum() == sampler.gradients - before == 200
    sampler.retune(0.97)
    assert sampler.sample(1000).acceptance.mean() > first.acceptance.mean() + 0.05


@pytest.mark.parametrize("kind", [Metropolis, Nuts])
def test_given_starts_keep_their_modes(targets, kind):
    starts = np.array([[-50.0], [50.0], [50.0], [-50.0]])
    position = run(targets.independent("two modes", 1, 50.0), 200, kind=kind, starts=starts)[1].position
    assert np.abs(position - starts[:, None]).max() < 6


@pytest.mark.parametrize("kind", [Metropolis, Nuts])
def test_a_given_start_of_zero_density_is_refused(targets, kind):
    with pytest.raises(NoStartingPoint) as error:
        sampler_of(targets.independent("wall", 1, -np.inf), kind, starts=[[2.0], [2.0], [0.5], [2.0]])
    assert error.value.position == [0.5]
