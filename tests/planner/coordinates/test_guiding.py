"""Guided coordinates leave the density as it is, and make a Gaussian posterior standard."""

import numpy as np
import pytest

import jigo as jg
from jigo import expr as ex
from jigo.model import bind, scattered_points
from jigo.planner import Density, guided_centring
from jigo.planner.coordinates import positions_of
from jigo.planner.coordinates.guiding import Guide

RNG = np.random.default_rng(0)
STATE = RNG.integers(6, size=60)
DATA = {"state": STATE, "region": STATE // 2, "X": RNG.normal(size=(60, 2)), "y": RNG.integers(2, size=60)}


def nested(likelihood, state_spread):
    @jg.model
    def m(state, region, X, y):
        mean, spread = jg.prior("mean", jg.Normal(0, 1)), jg.prior("spread", jg.HalfNormal(1))
        u = jg.prior("u", jg.Normal(mean, 2 * spread), per=region)
        v = jg.prior("v", jg.Normal(0, state_spread()), per=state)
        b = jg.prior("b", jg.Normal(1, [1, 3]), per=X.columns)
        jg.observe(y, likelihood(u[region] + v[state] + X @ b))

    return bind(m, DATA).joint


def guided(joint):
    centring = guided_centring(joint, scattered_points(joint.unknowns, 40))
    assert next(x.detail for x, how in centring.items() if isinstance(how, Guide)) == "u"
    return centring, Density(joint, centring)


def test_the_density_is_the_joint_times_the_jacobian():
    joint = nested(lambda eta: jg.Bernoulli(logit=eta), lambda: jg.prior("other", jg.HalfNormal(1)))
    centring, density = guided(joint)
    position = np.random.default_rng(1).normal(size=(1, density.dimension))
    steps = 1e-6 * np.eye(density.dimension)
    ahead, behind = (
        np.hstack([each.reshape(len(steps), -1) for each in density.unknowns_at(position + sign * steps).values()])
        for sign in (1, -1)
    )
    values = density.unknowns_at(position)
    expected = ex.evaluate(joint.log_density(), values) + np.linalg.slogdet((ahead - behind) / 2e-6)[1]
    assert ex.evaluate(density.log_density, density.split(position)) == pytest.approx(expected, abs=1e-6)
    np.testing.assert_allclose(positions_of(density, centring, values), position, atol=1e-9)


def test_a_gaussian_posterior_becomes_standard_at_any_spread():
    _, density = guided(nested(lambda eta: jg.Normal(eta, 0.5), lambda: 0.7))
    positions = 3 * np.random.default_rng(2).normal(size=(5, density.dimension))
    point = density.split(positions)
    for z, slope in zip(density.free[2:], ex.gradient(density.log_density, density.free[2:]), strict=True):
        np.testing.assert_allclose(ex.evaluate(slope, point), -point[z], atol=1e-5)
