"""StudentT(df, loc, scale): density ∝ (1 + z²/df)^(−(df + 1)/2), with z = (x − loc) / scale."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.half_student_t import HalfStudentT, log_half_t, log_half_t_sf, t_draws
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.formulas import LOG_2
from jigo.distributions.parameters import POSITIVE, REAL, Given, Parameter
from jigo.expr import Value


class StudentT(Symmetric):
    """Student's t distribution. `scale` is not its standard deviation."""

    PARAMETERS = (Parameter("df", POSITIVE), Parameter("loc", REAL), Parameter("scale", POSITIVE))
    df = Given()

    def __init__(self, df: Value = None, loc: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("StudentT(df, loc, scale)", [df], [loc], [scale], extra=extra)
        super().__init__(df=df, loc=loc, scale=scale)

    def standard_log_density(self, z: Value) -> Value:
        return log_half_t(self.df, z) - LOG_2

    def standard_log_sf(self, z: Value) -> Value:
        return log_t_sf(self.df, z)

    def standard_isf(self, tail: np.ndarray) -> Value:
        return HalfStudentT.unchecked(df=self.df, scale=1).inverse_cdf(1 - 2 * tail, 2 * tail)

    def mean_formula(self) -> Value:
        return ex.where(self.df > 1, self.loc, np.nan)

    def variance_formula(self) -> Value:
        df = self.df
        return ex.where(df > 2, self.scale**2 * df / (df - 2), ex.where(df > 1, np.inf, np.nan))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.loc + self.scale * t_draws(rng, self.df, shape)


def log_t_sf(df: Value, z: Value) -> Value:
    """log P(T > z)."""
    beyond = log_half_t_sf(df, abs(z)) - LOG_2
    return ex.where(z < 0, ex.log1p(-ex.exp(beyond)), beyond)
