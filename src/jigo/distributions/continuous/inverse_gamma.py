"""InverseGamma(shape, scale): 1 / X ~ Gamma(shape, rate=scale)."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.formulas import LARGE, log_poisson, usually
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.univariate import Univariate, by_smaller_tail
from jigo.expr import Value


class InverseGamma(Univariate):
    """The density is scale^shape x^(−shape − 1) exp(−scale / x) / Γ(shape)."""

    UNIMODAL = True
    PARAMETERS = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE))
    shape = Given()
    scale = Given()

    def __init__(self, shape: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("InverseGamma(shape, scale)", [shape], [scale], extra=extra)
        super().__init__(shape=shape, scale=scale)

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        a, scale = self.shape, self.scale

        def plain() -> Value:
            return -(a + 1) * ex.log(x) - scale * (1 / x) + (a * ex.log(scale) - ex.lgamma(a))

        def careful() -> Value:
            return log_poisson(a, scale / x, ex.log(scale) - ex.log(x)) + ex.log(a) - ex.log(x)

        return usually(x > 0, lambda: usually(a < LARGE, plain, careful), lambda: -np.inf)

    def log_cdf(self, x: Value) -> Value:
        return ex.log_gamma_upper(self.shape, self.scale / x)

    def log_sf(self, x: Value) -> Value:
        return ex.log_gamma_lower(self.shape, self.scale / x)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.scale / by_smaller_tail(p, q, special.gammainccinv, special.gammaincinv, self.shape)

    def mean_formula(self) -> Value:
        return np.where(self.shape > 1, self.scale / (self.shape - 1), np.inf)

    def variance_formula(self) -> Value:
        return np.where(self.shape > 2, self.mean_formula() ** 2 / (self.shape - 2), np.inf)

    def mode_formula(self) -> Value:
        return self.scale / (self.shape + 1)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.scale / rng.standard_gamma(self.shape, shape)
