"""DiscreteUniform(lower, upper): each whole number from lower to upper, both included, alike."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.parameters import INTEGER, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class DiscreteUniform(Univariate):
    """DiscreteUniform(1, 6) is a die."""

    UNIMODAL = True
    discrete = True
    PARAMETERS = (Parameter("lower", INTEGER), Parameter("upper", INTEGER))
    lower = Given()
    upper = Given()

    def __init__(self, lower: Value = None, upper: Value = None, *extra: Value) -> None:
        self._require("DiscreteUniform(lower, upper)", [lower], [upper], extra=extra)
        super().__init__(lower=lower, upper=upper)

    @property
    def _count(self) -> Value:
        return self.upper - self.lower + 1

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(self.lower <= self.upper, "lower must not be greater than upper")]

    def support(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    def log_density(self, x: Value) -> Value:
        return -ex.log(self._count)

    def log_cdf(self, x: Value) -> Value:
        return ex.log((x - self.lower + 1) / self._count)

    def log_sf(self, x: Value) -> Value:
        return ex.log((self.upper - x) / self._count)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.lower + np.floor(p * self._count)

    def mean_formula(self) -> Value:
        return (self.lower + self.upper) / 2

    def variance_formula(self) -> Value:
        return (self._count**2 - 1) / 12

    def mode_formula(self) -> Value:
        return np.where(self.lower == self.upper, self.lower, np.nan)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.lower + np.floor(rng.random(shape) * self._count)
