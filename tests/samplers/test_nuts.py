"""Draws match known answers within their Monte Carlo error."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special

from jigo.samplers import Ending, NoStartingPoint, Transitions

LENGTHS = [1000, pytest.param(200_000, marks=pytest.mark.long)]


def assert_mean(values, expected, least_ess=400):
    """`values` is shaped (chain, draw, ...)."""
    values = np.moveaxis(values.astype(float), (0, 1), (-2, -1))
    ess = array_stats.ess(values, method="mean")
    assert np.all(ess > least_ess)
    errors = (values.mean((-2, -1)) - expected) / (values.std((-2, -1)) / np.sqrt(ess))
    assert np.abs(errors).max() < 4.5


def assert_standard_normal(z):
    assert_mean(z, 0)
    assert_mean(z**2, 1)
    assert_mean((z**2).mean(2), 1)
    assert_mean(z > 1.5, special.ndtr(-1.5))


@pytest.mark.parametrize("draws", LENGTHS)
@pytest.mark.parametrize("size", [1, 2, 7, 20])
def test_correlated_gaussian(targets, fit, size, draws):
    random = np.random.default_rng(size)
    mean, whitener = random.normal(0, 10, size), random.normal(size=(size, size))
    sampler, run = fit(targets.gaussian(mean, whitener), draws)
    z = (run.position - mean) @ whitener.T
    assert_standard_normal(z)
    np.testing.assert_allclose(run.log_density, -0.5 * (z**2).sum(2), atol=1e-9)
    assert_mean(run.energy + run.log_density, size / 2)
    assert np.all(run.ending == Ending.TURNED)
    assert np.all((2.0 ** (run.depth - 1) <= run.steps) & (run.steps < 2.0**run.depth))
    assert run.steps.mean() < 7.5
    assert sampler.warm_up_draws < 200


def test_many_dimensions_with_one_long_direction(targets, fit):
    whitener = np.eye(60) - 0.99 / 60
    sampler, run = fit(targets.gaussian(np.zeros(60), whitener))
    assert sampler.metric == "low-rank"
    assert_standard_normal(run.position @ whitener.T)
    assert_mean(run.position, 0, least_ess=2000)


@pytest.mark.parametrize("draws", LENGTHS)
@pytest.mark.parametrize(("size", "shape"), [(3, 1.0), (10, 20.0), (40, 3.0)])
def test_skewed(targets, fit, size, shape, draws):
    x = fit(targets.independent("log-gamma", size, shape), draws)[1].position
    assert_mean(x, special.digamma(shape))
    assert_mean(np.exp(x), shape)
    assert_mean(np.exp(x) > special.gammaincinv(shape, 0.95), 0.05)


@pytest.mark.parametrize("draws", LENGTHS)
def test_heavy_tailed(targets, fit, draws):
    x = fit(targets.independent("student", 5, 4.0), draws)[1].position
    for cut in (-2.5, 0.0, 1.0):
        assert_mean(x < cut, special.stdtr(4, cut))


@pytest.mark.parametrize("draws", [5000, LENGTHS[1]])
@pytest.mark.parametrize(("beyond", "ending"), [(-np.inf, Ending.OUTSIDE), (np.nan, Ending.INVALID)])
def test_a_wall_is_reported_and_never_crossed(targets, fit, beyond, ending, draws):
    run = fit(targets.independent("wall", 2, beyond), draws)[1]
    assert run.position.min() > 1
    assert set(np.unique(run.ending)) == {Ending.TURNED, ending}
    assert_mean(run.position, np.exp(-0.5) / np.sqrt(2 * np.pi) / special.ndtr(-1))


def test_a_cliff_is_a_divergence(targets, start):
    sampler = start(targets.independent("wall", 1, -1e6), seed=1)
    for chain in sampler.chains:
        chain.move_to(np.array([1.5]))
    assert Ending.DIVERGED in sampler.sample(50).ending


def test_no_finite_point(targets, start):
    with pytest.raises(NoStartingPoint) as error:
        start(targets.gaussian([np.nan, 0], np.eye(2)))
    assert error.value.position.shape == (2,)


def test_chains_stay_in_the_modes_that_they_found(targets, fit):
    run = fit(targets.independent("two modes", 3, 30.0), chains=8)[1]
    assert len(np.unique(np.sign(run.position[:, 0]), axis=0)) > 1
    assert_standard_normal(np.abs(run.position) - 30)


@pytest.mark.parametrize("flat", ["one axis", "every axis", "a difference"])
def test_an_improper_density_ends_with_chains_that_disagree(targets, fit, flat):
    if flat == "a difference":
        target = targets.gaussian(np.zeros(2), [[1, 1], [0, 0]])
    else:
        target = targets.independent("flat", 2, 1 if flat == "one axis" else 2)
    x = fit(target, 200)[1].position[:, :, 0]
    assert np.isfinite(x).all()
    assert array_stats.rhat(x) > 1.05


def test_sampling_continues_the_chains(targets, fit):
    target = targets.independent("student", 3, 5.0)
    sampler, first = fit(target, 30)
    before = sampler.gradients
    second = sampler.sample(20)
    assert sampler.gradients - before == second.steps.sum()
    joined, whole = Transitions.concatenate([first, second]), fit(target, 50)[1]
    for name, values in vars(whole).items():
        np.testing.assert_array_equal(getattr(joined, name), values)


@pytest.mark.parametrize("chains", [1, 4])
def test_retuning_reaches_its_target(targets, fit, chains):
    sampler, _ = fit(targets.independent("log-gamma", 4, 2.0), 10, chains=chains)
    step, warm_up_draws = sampler.step_size, sampler.warm_up_draws
    sampler.retune(0.99)
    assert sampler.step_size < 0.6 * step
    assert sampler.warm_up_draws > warm_up_draws
    run = sampler.sample(2000)
    assert run.acceptance.mean() == pytest.approx(0.99, abs=0.007)
    assert_mean(run.position, special.digamma(2))


def test_modes_of_equal_mass_and_unlike_widths_keep_their_chains(targets, start):
    def spike_and_slab(x, g, data, scratch):
        mean, sd = (20.0, 1.0) if x[0] > 0 else (-20.0, 1e-3)
        g[0] = (mean - x[0]) / sd**2
        return -0.5 * ((x[0] - mean) / sd) ** 2 - np.log(sd)

    sampler = start(targets.of(spike_and_slab, 1, 0))
    for chain, x in zip(sampler.chains, [-20.0, 20, -20, 20], strict=True):
        chain.move_to(np.array([x]))
    sampler.warm_up()
    x = sampler.sample(1000).position
    assert_standard_normal(np.concatenate([(x[::2] + 20) / 1e-3, x[1::2] - 20]))
