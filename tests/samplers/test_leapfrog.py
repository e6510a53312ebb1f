"""The integrator is reversible and of second order, under every form of metric."""

import numba
import numpy as np
import pytest

from jigo.samplers.nuts.leapfrog import MOMENTUM, PARTS, POSITION, evaluate_state, leapfrog, system_of
from jigo.samplers.nuts.metric import MassMatrix
from jigo.samplers.vectors import aligned_zeros, start_of

SIZE = 11


@numba.njit
def integrate(kernel, origin, factor, dense, state, spare, step, steps):
    """Moves `state` by an even number of steps, and returns the change in energy."""
    system = system_of(kernel, SIZE, origin, factor, dense)
    before = -evaluate_state(system, start_of(state))
    for i in range(SIZE):
        before += 0.5 * state[MOMENTUM, i] ** 2
    log_density = kinetic = 0.0
    for _ in range(steps // 2):
        leapfrog(system, start_of(state), start_of(spare), step)
        log_density, kinetic = leapfrog(system, start_of(spare), start_of(state), step)
    return kinetic - log_density - before


@pytest.fixture(params=[0, 2, SIZE], ids=["diagonal", "low-rank", "dense"])
def flow(request, targets):
    random = np.random.default_rng(request.param)
    target = targets.independent("log-gamma", SIZE, 2.0)
    metric = MassMatrix(random.uniform(0.5, 1, SIZE), *random.normal(0, 0.15, (2, request.param, SIZE)))
    origin, state, spare = aligned_zeros(2, SIZE), aligned_zeros(PARTS, SIZE), aligned_zeros(PARTS, SIZE)
    origin[0, :SIZE], state[MOMENTUM, :SIZE] = random.normal(size=(2, SIZE))

    def run(state, step, steps):
        kernel = (target.address, target.data, 0)
        return integrate(kernel, origin, metric.packed, metric.dense, state, spare, step, steps)

    return run, state, origin[0]


def test_integrating_backwards_returns_to_the_start(flow):
    run, state, origin = flow
    momentum = state[MOMENTUM].copy()
    run(state, 0.2, 20)
    assert np.abs(state[POSITION] - origin).max() > 0.5
    run(state, -0.2, 20)
    np.testing.assert_allclose(state[POSITION], origin, atol=1e-12)
    np.testing.assert_allclose(state[MOMENTUM], momentum, atol=1e-12)


def test_halving_the_step_quarters_the_error_in_energy(flow):
    run, state, _ = flow
    assert run(state.copy(), 0.01, 100) / run(state.copy(), 0.005, 200) == pytest.approx(4, rel=0.01)
