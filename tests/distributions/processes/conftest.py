"""The battery's examples: each process with its mean and covariance, worked out by dense algebra."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from scipy import linalg

import jigo as jg

PAIRS = [(0, 1), (1, 2), (2, 0), (2, 3), (1, 0), (5, 4), (7, 8), (9, 7), (7, 10), (11, 10), (9, 11)]
STEPS = np.arange(18)
# The first twelve are fitted. The others lie before, between and after those.
POINTS = np.array([0, 0.3, 0.31, 1, 1.1, 1.7, 2.5, 2.9, 4, 4.2, 5, 6.5, -0.7, 0.305, 3.3, 3.5, 7, 30])


class Example(NamedTuple):
    """`prior` takes the spread. `moments` gives the mean and a root of the covariance, at the first `n` labels."""

    prior: Callable
    moments: Callable
    labels: np.ndarray = STEPS
    extends: bool = True

    def plate(self, column):
        return jg.timeline(column, every=1) if self.labels is STEPS and self.extends else column


def recursion(lags, first, n):
    """The matrix from the innovations to the values, where all but the `first` follow the lags."""
    return np.linalg.inv(
        np.eye(n) - sum(c * np.eye(n, k=-k) for k, c in enumerate(lags, 1)) * (STEPS[:n, None] >= first)
    )


def walk(sd, n):
    return 2 + 0.3 * STEPS[:n], recursion([1], 1, n) * np.where(STEPS[:n] < 1, 3, sd)


def seasonal(sd, n):
    matrix = recursion([-1] * 3, 3, n)
    return matrix @ (0.5 * (STEPS[:n] < 3)), matrix * np.where(STEPS[:n] < 3, 2, sd)


def autoregression(lags):
    def moments(sd, n):
        step = np.vstack([lags, np.eye(len(lags))[:-1]])
        state = linalg.solve_discrete_lyapunov(step, np.diag(np.eye(len(lags))[0]))
        column = [(np.linalg.matrix_power(step, k) @ state)[0, 0] for k in range(n)]
        return np.full(n, 5.0), sd * np.linalg.cholesky(linalg.toeplitz(column))

    return moments


def neighbours(sd, n):
    rows = np.array([np.eye(n)[i] - np.eye(n)[j] for i, j in {tuple(sorted(pair)) for pair in PAIRS}] + [np.eye(n)[6]])
    return np.zeros(n), sd * np.linalg.pinv(rows)


def smooth(kernel):
    def moments(sd, n):
        return np.full(n, -1.0), sd * np.linalg.cholesky(kernel(abs(np.subtract.outer(POINTS[:n], POINTS[:n])) / 0.8))

    return moments


def matern(nu, polynomial):
    root = (2 * nu) ** 0.5
    moments = smooth(lambda r: np.polyval(polynomial, root * r) * np.exp(-root * r))
    return Example(lambda sd: jg.GaussianProcess(jg.Matern(sd, 0.8, nu=nu), mean=-1), moments, POINTS)


EXAMPLES = {
    "walk": Example(lambda sd: jg.GaussianRandomWalk(sd, start=jg.Normal(2, 3), drift=0.3), walk),
    "seasonal": Example(lambda sd: jg.Seasonal(4, sd, start=jg.Normal(0.5, 2)), seasonal),
    "ar1": Example(lambda sd: jg.AR(-0.6, sd, mean=5), autoregression([-0.6])),
    "ar3": Example(lambda sd: jg.AR([0.9, -0.4, 0.2], sd, mean=5), autoregression([0.9, -0.4, 0.2])),
    "partial": Example(lambda sd: jg.AR(partial=[0.5, -0.4], sd=sd, mean=5), autoregression([0.7, -0.4])),
    "zero sum": Example(jg.ZeroSumNormal, lambda sd, n: (np.zeros(n), sd * (np.eye(n) - 1 / n)), extends=False),
    "icar": Example(lambda sd: jg.ICAR(PAIRS, sd), neighbours, extends=False),
    "matern 1/2": matern(0.5, [1]),
    "matern 3/2": matern(1.5, [1, 1]),
    "matern 5/2": matern(2.5, [1 / 3, 1, 1]),
    "squared exponential": Example(
        lambda sd: jg.GaussianProcess(jg.SquaredExponential(sd, 0.8), mean=-1),
        smooth(lambda r: np.exp(-(r**2) / 2) + 1e-10 * (r == 0)),
        POINTS,
    ),
}


@pytest.fixture(params=EXAMPLES)
def example(request):
    return EXAMPLES[request.param]


@pytest.fixture
def examples():
    return EXAMPLES
