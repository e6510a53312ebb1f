"""Programs on hand-made kernels: the laws of their draws, and how a run is stopped."""

import time

import numpy as np
import pytest
from scipy import stats

from jigo import expr as ex
from jigo.compiler import Kernel
from jigo.engine.compiled import target_of
from jigo.samplers.gibbs import Action, Instruction, Program, Sweeps

X = ex.unknown("x")


def sweeps_of(action, first=None, local=None, progress=lambda *_: None, **options):
    targets = [kernel and target_of(kernel) for kernel in (first, local)]
    program = Program([Instruction(action, 0, 1, *targets, **options)], 1)
    return Sweeps(program, np.ones((2, 1)), np.random.SeedSequence(1), progress)


@pytest.mark.parametrize("shape", [0.05, 0.9, 1, 3.5, 1e9])
def test_exact_draws_follow_their_laws(shape):
    kernel = Kernel(ex.ZERO, [ex.known(shape), ex.known(0.7)], [X])
    laws = {Action.GAMMA: stats.gamma(shape, scale=1 / 0.7), Action.INVERSE_GAMMA: stats.invgamma(shape, scale=0.7)}
    for action, law in (laws | {Action.BETA: stats.beta(shape, 0.7)}).items():
        draws = sweeps_of(action, kernel, count=2).sample(20_000).position.ravel()
        assert stats.kstest(draws, law.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("action", "options"),
    [
        (Action.ENUMERATE, {"count": 40, "lowest": -2}),
        *((Action.SLICE, {"count": count, "whole": True, "least_width": 4}) for count in (1, 3, 100)),
    ],
)
def test_whole_numbers_follow_their_law(action, options):
    kernel = Kernel(ex.where(X >= 0, X * np.log(2.5) - ex.lgamma(X + 1), np.nan), [], [X])
    sweeps = sweeps_of(action, local=kernel, **options)
    sweeps.warm_up()
    draws = sweeps.sample(300_000).position[:, ::30].ravel()
    expected = np.append(stats.poisson.pmf(range(8), 2.5), stats.poisson.sf(7, 2.5))
    assert stats.chisquare(np.bincount(draws.clip(max=8).astype(int)), expected * len(draws)).pvalue > 1e-4


def test_an_interrupt_ends_the_run_within_a_sweep():
    def interrupt(*_):
        raise KeyboardInterrupt

    many = ex.Axis("many", 200_000)
    kernel = Kernel(ex.total(-ex.softplus(X * X + many.positions / many.size), many), [], [X])
    sweeps = sweeps_of(Action.SLICE, local=kernel, progress=interrupt, count=100)
    with pytest.raises(KeyboardInterrupt):
        sweeps.sample(1_000_000)
    done = sweeps.sweeps
    time.sleep(0.02)
    assert sweeps.sweeps == done < 1_000_000
