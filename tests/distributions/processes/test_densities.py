"""Each process's plain log density, which is all that a sampler sees of it."""

import numpy as np
import pytest

import jigo as jg
from jigo import expr as ex
from jigo.distributions import GaussianField
from jigo.model import bind


def test_every_process_has_an_example(examples):
    public = {x for name in jg.__all__ if isinstance(x := getattr(jg, name), type) and issubclass(x, GaussianField)}
    assert public == {type(each.prior(1)) for each in examples.values()}


def test_its_density_is_normalised_and_has_the_right_moments(example):
    @jg.model
    def m(t):
        jg.prior("x", example.prior(0.7), per=example.plate(t))

    bound = bind(m, {"t": example.labels[:12]})
    state, density, x = bound.joint.unknowns[0].value, bound.joint.log_density(), bound.reported["x"]
    corners = {state: np.vstack([np.zeros(state.size), np.eye(state.size)])}
    gradients, values = ex.evaluate(ex.gradient(density, [state])[0], corners), ex.evaluate(x.expr, corners)
    cov, readout = np.linalg.inv(gradients[0] - gradients[1:]), values[1:] - values[0]
    mean, root = example.moments(0.7, 12)
    centre = np.linalg.solve(gradients[0] - gradients[1:], gradients[0])
    assert centre @ readout == pytest.approx(mean, abs=1e-4)
    assert readout.T @ cov @ readout == pytest.approx(root @ root.T, abs=1e-5)
    top = ex.evaluate(density, {state: centre[None]})
    assert top == pytest.approx(-0.5 * np.linalg.slogdet(2 * np.pi * cov)[1], abs=1e-4)
