"""Beta(a, b): x^(a − 1) (1 − x)^(b − 1) / B(a, b)."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.formulas import LARGE, log_beta, log_binomial, usually
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.summaries.shortcuts import DEEP, is_unimodal, rough_inverse, tail
from jigo.distributions.univariate import Univariate, by_smaller_tail, normal_quantile
from jigo.expr import Value


class Beta(Univariate):
    """The Beta distribution on [0, 1], with mean a / (a + b)."""

    PARAMETERS = (Parameter("a", POSITIVE), Parameter("b", POSITIVE))
    a = Given()
    b = Given()

    def __init__(self, a: Value = None, b: Value = None, *extra: Value) -> None:
        self._require("Beta(a, b)", [a], [b], extra=extra)
        super().__init__(a=a, b=b)

    def support(self) -> tuple[Value, Value]:
        return 0.0, 1.0

    def log_density(self, x: Value) -> Value:
        a, b = self.a, self.b
        log_x, log_rest = ex.log(x), ex.log1p(-x)
        return usually(
            ex.minimum(a, b) < LARGE,
            lambda: ex.weigh(a - 1, log_x) + ex.weigh(b - 1, log_rest) - log_beta(a, b),
            lambda: log_binomial(a - 1, b - 1, x, 1 - x, log_x, log_rest) + ex.log(a + b - 1),
        )

    def log_cdf(self, x: Value) -> Value:
        return ex.log_beta_lower(self.a, self.b, x, 1 - x)

    def log_sf(self, x: Value) -> Value:
        return ex.log_beta_lower(self.b, self.a, 1 - x, x)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        # With both shapes large the logit is nearly Normal, and SciPy's inverse is slow.
        a, b = self.a, self.b
        is_large = np.minimum(a, b) > 1000
        normal = special.expit(np.log(a / b) + np.sqrt(1 / a + 1 / b) * normal_quantile(p, q))
        small = (np.where(is_large, 1, each) for each in (a, b))
        return np.where(is_large, normal, by_smaller_tail(p, q, special.betaincinv, special.betainccinv, *small))

    def mean_formula(self) -> Value:
        return self.a / (self.a + self.b)

    def variance_formula(self) -> Value:
        total = self.a + self.b
        return (self.a / total) * (self.b / total) / (total + 1)

    def mode_formula(self) -> Value:
        a, b = self.a, self.b
        flat_or_u_shaped = ((a < 1) & (b < 1)) | ((a == 1) & (b == 1))
        return np.select([flat_or_u_shaped, (a > 1) & (b > 1), a < b], [np.nan, (a - 1) / (a + b - 2), 0.0], 1.0)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.beta(self.a, self.b, shape)


is_unimodal.register(Beta, lambda distribution: np.maximum(distribution.a, distribution.b) >= 1)


@tail.register(Beta)
def _tail(distribution: Beta, x: np.ndarray, is_upper: bool = False, least: float = 0.0) -> Value:
    # Under a small shape SciPy underflows early. With whole ones it loses digits to (1 − x)ᵇ, unless one is nudged.
    is_small, x = np.minimum(distribution.a, distribution.b) <= 40, np.clip(x, 0, 1)
    a = np.where(is_small, np.nextafter(distribution.a, np.inf), distribution.a)
    found = np.array((special.betaincc if is_upper else special.betainc)(a, distribution.b, x))
    if least < DEEP and not is_upper and (is_deep := is_small & (found < DEEP) & (x > 0)).any():
        found[is_deep] = np.exp(
            distribution.members(found.shape, is_deep).log_cdf(np.broadcast_to(x, found.shape)[is_deep])
        )
    return found


@rough_inverse.register(Beta)
def _rough_inverse(distribution: Beta, p: np.ndarray, q: np.ndarray) -> Value:
    if np.isnan(guess := distribution.quantile_guess(p, q)).any():
        # SciPy gives up very near an end, where a tail is xᵃ / (a B(a, b)).
        a = np.where(p < q, distribution.a, distribution.b)
        gap = np.exp((np.log(np.minimum(p, q) * a) + special.betaln(distribution.a, distribution.b)) / a)
        guess = np.where(
            np.isnan(guess) & (gap * (distribution.a + distribution.b) < 1), np.where(p < q, gap, 1 - gap), guess
        )
    return guess if np.isfinite(guess).all() else distribution.inverse_cdf(p, q)
