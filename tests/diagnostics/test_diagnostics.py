import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import norm, rankdata

from jigo.diagnostics import diagnose, mcse_mean, mcse_quantile, mcse_sd
from jigo.errors import JigoError

AXES = {"chain_axis": 0, "draw_axis": 1}
SHAPES = [(4, 1000), (3, 101), (1, 200), (1, 41), (2, 4), (2, 5), (4, 11), (2, 3001)]


def autoregressive(rng, correlation, shape):
    return lfilter([1], [1, -correlation], rng.normal(size=shape), axis=1)


def assorted(shape):
    rng = np.random.default_rng(shape)
    chain = np.arange(shape[0])[:, None]
    variables = [autoregressive(rng, correlation, shape) for correlation in (0, 0.5, -0.7, 0.95, 0.999)]
    variables += [
        rng.normal(size=shape) + chain,
        rng.normal(size=shape) * (1 + chain),
        rng.standard_cauchy(shape),
        np.round(autoregressive(rng, 0.6, shape) * 3),
        np.repeat(rng.normal(size=shape), 2, axis=1)[:, 1 : shape[1] + 1],
    ]
    return np.stack(variables, axis=-1)


def assert_agrees_with_arviz(draws):
    found = diagnose(draws)
    if len(draws) > 1:
        assert_allclose(found.rhat, arviz.rhat(draws, **AXES), rtol=1e-8)
    assert_allclose(found.ess_bulk, arviz.ess(draws, **AXES), rtol=1e-8)
    assert_allclose(found.ess_tail, arviz.ess(draws, method="tail", prob=0.95, **AXES), rtol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_diagnostics_agree_with_arviz(shape):
    assert_agrees_with_arviz(assorted(shape))


@pytest.mark.parametrize("shape", SHAPES)
def test_errors_agree_with_arviz(shape):
    draws = assorted(shape)
    assert_allclose(mcse_mean(draws), arviz.mcse(draws, **AXES), rtol=1e-8)
    for q in 0.025, 0.5, 0.9:
        assert_allclose(mcse_quantile(draws, q), arviz.mcse(draws, method="quantile", prob=q, **AXES), 1e-8)
    # arviz-stats 0.8 divides by the effective size of the mean, where that of the sd belongs.
    correction = np.sqrt(arviz.ess(draws, method="mean", **AXES) / arviz.ess(draws, method="sd", **AXES))
    assert_allclose(mcse_sd(draws), arviz.mcse(draws, method="sd", **AXES) * correction, rtol=1e-8)


@pytest.mark.parametrize("correlation", [-0.7, 0.7])
def test_errors_match_the_spread_of_repeated_runs(correlation):
    runs = 400
    draws = autoregressive(np.random.default_rng(0), correlation, (4, 500, runs))
    tolerance = 4 / np.sqrt(2 * runs)
    assert_allclose(mcse_sd(draws).mean(), draws.std(axis=(0, 1)).std(), rtol=tolerance)
    assert_allclose(mcse_quantile(draws, 0.2).mean(), np.quantile(draws, 0.2, axis=(0, 1)).std(), tolerance)


def test_a_single_chain_is_judged_by_its_halves():
    draws = np.random.default_rng(0).normal(size=200) + np.linspace(0, 3, 200)
    scores = norm.ppf((rankdata(draws) - 3 / 8) / 200.25).reshape(2, 100)
    assert_allclose(diagnose(draws[None]).rhat, arviz.rhat(scores, method="identity"), rtol=1e-8)


@pytest.mark.parametrize(("offset", "unit"), [(0, 2.0**-83), (0, 2.0**-900), (0, 2.0**900), (1.7e9, 2.0**-20)])
def test_units_and_offsets_change_nothing(offset, unit):
    draws = np.round(assorted((4, 200))[..., :7] * 1000)
    expected, moved = diagnose(draws), offset + unit * draws
    found = diagnose(moved)
    assert_allclose(found.rhat, expected.rhat, rtol=1e-12)
    assert_allclose(found.ess_bulk, expected.ess_bulk, rtol=1e-12)
    assert_agrees_with_arviz(moved)
    assert not found.stuck.any()
    assert_allclose(mcse_mean(moved), unit * mcse_mean(draws), rtol=1e-10)
    assert_allclose(mcse_sd(moved), unit * mcse_sd(draws), rtol=1e-10)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_draws_of_two_values():
    rng = np.random.default_rng(0)
    balanced = rng.permutation(np.arange(400) % 2).reshape(4, 100)
    assert_agrees_with_arviz(np.stack([balanced, rng.random((4, 100)) < 0.03], axis=-1).astype(float))


def test_what_cannot_be_judged_is_nan():
    draws = np.random.default_rng(0).normal(size=(4, 25, 5))
    draws[..., 0] = 0.1
    draws[1, 3, 1], draws[2, 12, 2], draws[0, 0, 3] = np.nan, np.inf, -np.inf
    found = diagnose(draws)
    errors = mcse_mean(draws), mcse_sd(draws), mcse_quantile(draws, 0.5)
    for values in found.rhat, found.ess_bulk, found.ess_tail, *errors:
        assert np.isnan(values).tolist() == [True, True, True, True, False]
    assert np.isnan(diagnose(draws[:, :3]).rhat).all()
    assert np.isnan(mcse_mean(draws[:, :3])).all()


@pytest.mark.parametrize("length", [24, 25])
def test_stuck_chains(length):
    draws = np.random.default_rng(0).normal(size=(4, length, 4))
    draws[3, :, :2] = 0.02
    draws[3, 12, 1] = 0.03
    draws[..., 2] = np.arange(4)[:, None]
    found = diagnose(draws)
    assert found.stuck.tolist() == [True, False, True, False]
    assert found.rhat[2] > 100


def test_blocks_threads_and_layouts_change_nothing():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 13, 11))
    draws.flags.writeable = False
    together = diagnose(draws)
    assert together.rhat.shape == together.stuck.shape == mcse_mean(draws).shape == (13, 11)
    for row in range(13):
        alone = diagnose(np.asfortranarray(draws[:, :, row]))
        assert_array_equal(together.rhat[row], alone.rhat)
        assert_array_equal(together.ess_tail[row], alone.ess_tail)
    assert diagnose(draws[:, :, 0, 0]).rhat.shape == ()
    assert diagnose(draws[:, :, :0]).rhat.shape == (0, 11)


def test_bad_input():
    with pytest.raises(JigoError, match="shaped"):
        diagnose(np.zeros(10))
    with pytest.raises(JigoError, match="between 0 and 1"):
        mcse_quantile(np.zeros((2, 10)), 95)


def test_importing_is_light():
    script = "import sys, jigo.diagnostics, jigo.display; assert not {'numba', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
