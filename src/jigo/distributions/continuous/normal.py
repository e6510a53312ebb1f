"""Normal(mean, sd): exp(−z²/2) / (sd √2π), with z = (x − mean) / sd."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, REAL, Parameter, unwrapped
from jigo.distributions.summaries.shortcuts import tail
from jigo.expr import Axes, Expr, Value


class Normal(Symmetric):
    """The Normal distribution. Its spread is given as one of `sd`, `precision=` and `variance=`."""

    PARAMETERS = (
        Parameter("mean", REAL),
        Parameter("sd", POSITIVE),
        Parameter("precision", POSITIVE),
        Parameter("variance", POSITIVE),
    )
    KEYWORDS = ("precision", "variance")
    CANONICAL = ("loc", "scale")

    def __init__(
        self, mean: Value = None, sd: Value = None, *extra: Value, precision: Value = None, variance: Value = None
    ) -> None:
        usage = "Normal(mean, sd), Normal(mean, precision=...) or Normal(mean, variance=...)"
        self._require(usage, [mean], [sd, precision, variance], extra=extra)
        super().__init__(mean=mean, sd=sd, precision=precision, variance=variance)

    @property
    def loc(self) -> Value:
        return unwrapped(self.given["mean"])

    @property
    def scale(self) -> Value:
        if "sd" in self.given:
            return unwrapped(self.given["sd"])
        return ex.sqrt(self.given["variance"]) if "variance" in self.given else 1 / ex.sqrt(self.given["precision"])

    @property
    def precision(self) -> Value:
        return unwrapped(self.given["precision"]) if "precision" in self.given else 1 / self.variance_formula()

    def standard_log_density(self, z: Value) -> Value:
        return -0.5 * (z * z) - ex.LOG_SQRT_2PI

    def log_density(self, x: Value) -> Value:
        if "variance" not in self.given:
            return super().log_density(x)
        # A variance for each row, as in GARCH, then costs no square root.
        error, variance = x - self.loc, self.given["variance"]
        return -0.5 * (error * (error / variance) + ex.log(variance)) - ex.LOG_SQRT_2PI

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        return GaussianForm.independent(Residual(x - self.loc, ex.as_expr(self.precision)))

    def standard_log_sf(self, z: Value) -> Value:
        return ex.log_ndtr(-z)

    def standard_isf(self, tail: np.ndarray) -> Value:
        return -special.ndtri(tail)

    def variance_formula(self) -> Value:
        if "sd" in self.given:
            return self.scale * self.scale
        return self.given["variance"] if "variance" in self.given else 1 / self.given["precision"]

    def sd_formula(self) -> Value:
        return self.scale

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.loc + self.scale * rng.standard_normal(shape)


@tail.register(Normal)
def _tail(distribution: Normal, x: np.ndarray, is_upper: bool = False, least: float = 0.0) -> Value:
    return special.ndtr((distribution.loc - x if is_upper else x - distribution.loc) / distribution.scale)
