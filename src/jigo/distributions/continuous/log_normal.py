"""LogNormal(mu, sigma): log X ~ Normal(mu, sigma)."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.normal import Normal
from jigo.distributions.formulas import usually
from jigo.distributions.parameters import POSITIVE, REAL, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class LogNormal(Univariate):
    """`mu` and `sigma` are the mean and standard deviation of the log."""

    UNIMODAL = True
    PARAMETERS = (Parameter("mu", REAL), Parameter("sigma", POSITIVE))
    mu = Given()
    sigma = Given()

    def __init__(self, mu: Value = None, sigma: Value = None, *extra: Value) -> None:
        self._require("LogNormal(mu, sigma)", [mu], [sigma], extra=extra)
        super().__init__(mu=mu, sigma=sigma)

    @property
    def _of_log(self) -> Normal:
        return Normal.unchecked(mean=self.mu, sd=self.sigma)

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        return usually(x > 0, lambda: self._of_log.log_density(ex.log(x)) - ex.log(x), lambda: -np.inf)

    def log_cdf(self, x: Value) -> Value:
        return self._of_log.log_cdf(ex.log(x))

    def log_sf(self, x: Value) -> Value:
        return self._of_log.log_sf(ex.log(x))

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return np.exp(self._of_log.inverse_cdf(p, q))

    def mean_formula(self) -> Value:
        return np.exp(self.mu + self.sigma**2 / 2)

    def variance_formula(self) -> Value:
        return -np.expm1(-(self.sigma**2)) * np.exp(2 * (self.mu + self.sigma**2))

    def mode_formula(self) -> Value:
        return np.exp(self.mu - self.sigma**2)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return np.exp(self._of_log.draw(rng, shape))
