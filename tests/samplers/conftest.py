"""Densities with known answers, as C kernels that take their parameters through the data pointer."""

import functools
import math

import numba
import numpy as np
import pytest
from numba import types

from jigo.samplers import Nuts, Target

DOUBLES = types.CPointer(types.float64)
SIGNATURE = types.float64(DOUBLES, DOUBLES, DOUBLES, DOUBLES)


def gaussian(x, g, data, scratch):
    """data: the dimension, the mean, and the rows of W, where the precision is WᵀW."""
    d = int(data[0])
    total = 0.0
    for j in range(d):
        g[j] = 0.0
    for i in range(d):
        z = 0.0
        for j in range(d):
            z += data[1 + d + i * d + j] * (x[j] - data[1 + j])
        total -= 0.5 * z * z
        for j in range(d):
            g[j] -= data[1 + d + i * d + j] * z
    return total


def independent(x, g, data, scratch):
    """data: the dimension, a family and its parameter."""
    family, a = data[1], data[2]
    total = 0.0
    for i in range(int(data[0])):
        v = x[i]
        if family == 0:  # Normal(0, a)
            total -= 0.5 * (v / a) ** 2
            g[i] = -v / a**2
        elif family == 1:  # the log of a Gamma(a)
            total += a * v - math.exp(v)
            g[i] = a - math.exp(v)
        elif family == 2:  # Student's t
            total -= 0.5 * (a + 1) * math.log1p(v * v / a)
            g[i] = -(a + 1) * v / (a + v * v)
        elif family == 3:  # a standard Normal above 1, and `a` below it
            total += -0.5 * v * v if v > 1 else a
            g[i] = -v
        elif family == 4:  # standard Normals at -a and a
            total -= 0.5 * (abs(v) - a) ** 2
            g[i] = math.copysign(a, v) - v
        else:  # flat in the first `a` coordinates
            total -= 0.0 if i < a else 0.5 * v * v
            g[i] = 0.0 if i < a else -v
    return total


def regression(x, g, data, scratch):
    """data: rows, family, groups, whether centred, the prior sd of coefficients; then (y, t, group) rows.

    x: intercept, slope, log sigma (standard Normal where the family has none), log tau, group effects.
    """
    rows, family, groups, centred, prior = int(data[0]), data[1], int(data[2]), data[3], data[4]
    total = -0.5 * (x[0] ** 2 + x[1] ** 2) / prior**2
    g[0], g[1], g[2] = -x[0] / prior**2, -x[1] / prior**2, 0.0
    if family != 0:
        total -= 0.5 * x[2] ** 2
        g[2] = -x[2]
    tau = 1.0
    if groups:
        tau = math.exp(x[3])
        total += x[3] - 0.5 * tau**2
        g[3] = 1 - tau**2
        for j in range(4, 4 + groups):
            z = (x[j] - x[0]) / tau if centred else x[j]
            total -= 0.5 * z * z + (x[3] if centred else 0.0)
            g[j] = -z / tau if centred else -z
            if centred:
                g[0] += z / tau
                g[3] += z * z - 1
    precision = math.exp(-2 * x[2])
    for i in range(rows):
        y, t, j = data[5 + 3 * i], data[6 + 3 * i], 4 + int(data[7 + 3 * i])
        eta = x[1] * t + (x[0] if not groups else x[j] if centred else x[0] + tau * x[j])
        if family == 0:
            gradient = (y - eta) * precision
            total -= 0.5 * gradient * (y - eta) + x[2]
            g[2] += gradient * (y - eta) - 1
        elif family == 1:
            total += y * eta - max(eta, 0.0) - math.log1p(math.exp(-abs(eta)))
            gradient = y - 1 / (1 + math.exp(-eta))
        else:
            total += y * eta - math.exp(eta)
            gradient = y - math.exp(eta)
        g[1] += gradient * t
        if groups and centred:
            g[j] += gradient
        else:
            g[0] += gradient
            if groups:
                g[j] += gradient * tau
                g[3] += gradient * tau * x[j]
    return total


@functools.cache
def machine_code(density):
    return numba.cfunc(SIGNATURE, error_model="numpy")(density)


class Targets:
    """Makes targets, and keeps their data alive."""

    def __init__(self):
        self.kept = []

    def of(self, density, dimension, *data, scratch=0):
        self.kept.append(np.concatenate([np.ravel(part) for part in data]).astype(float))
        return Target(machine_code(density).address, self.kept[-1].ctypes.data, dimension, scratch)

    def gaussian(self, mean, whitener):
        return self.of(gaussian, len(mean), len(mean), mean, whitener)

    def independent(self, family, dimension, parameter):
        families = ["normal", "log-gamma", "student", "wall", "two modes", "flat"]
        return self.of(independent, dimension, dimension, families.index(family), parameter)

    def regression(self, family, y, t, group=None, centred=False, prior=1e15):
        groups = 0 if group is None else group.max() + 1
        head = [len(y), ["linear", "logistic", "poisson"].index(family), groups, centred, prior]
        rows = np.column_stack([y, t, group if groups else 0 * t])
        return self.of(regression, 4 + groups if groups else 3, head, rows)


def start(target, seed=0, chains=4, progress=lambda *report: None):
    return Nuts(target, chains, np.random.SeedSequence(seed), np.zeros(target.dimension), progress)


def fit(target, draws=1000, **options):
    sampler = start(target, **options)
    sampler.warm_up()
    return sampler, sampler.sample(draws)


@pytest.fixture
def targets():
    return Targets()


@pytest.fixture(name="start")
def start_fixture():
    return start


@pytest.fixture(name="fit")
def fit_fixture():
    return fit
