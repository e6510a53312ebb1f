"""Tallied(lower, logits): the whole numbers from `lower` up, each with a weight of its own."""

import numpy as np

from jigo.distributions.parameters import BOUND, INTEGER, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.distributions.vector.along_axis import AlongAxis
from jigo.distributions.vector.categorical import Categorical
from jigo.expr import Value


class Tallied(AlongAxis, Univariate):
    """lower + Categorical(logits=): the posterior of an unknown whose outcomes were summed over."""

    discrete = True
    PARAMETERS = (Parameter("lower", INTEGER), Parameter("logits", BOUND, rank=1))
    KEYWORDS = ("logits",)
    lower = Given()

    @property
    def _steps(self) -> Categorical:
        steps = Categorical.unchecked(logits=self.given["logits"])
        steps.axis = self.axis
        return steps

    def support(self) -> tuple[Value, Value]:
        return self.lower, self.lower + (self.size - 1.0)

    def log_density(self, x: Value) -> Value:
        return self._steps.log_density(x - self.lower)

    def log_cdf(self, x: Value) -> Value:
        return self._steps.log_cdf(x - self.lower)

    def log_sf(self, x: Value) -> Value:
        return self._steps.log_sf(x - self.lower)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.lower + self._steps.inverse_cdf(p, q)

    def mean_formula(self) -> Value:
        return self.lower + self._steps.mean_formula()

    def variance_formula(self) -> Value:
        return self._steps.variance_formula()

    def mode_formula(self) -> Value:
        return self.lower + self._steps.mode_formula()

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.lower + self._steps.draw(rng, shape)
