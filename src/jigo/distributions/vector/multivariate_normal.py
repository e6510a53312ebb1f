"""MultivariateNormal(mean, cov=): exp(−½ (x − mean)ᵀ cov⁻¹ (x − mean)) / √det(2π cov)."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.normal import Normal
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, REAL, Parameter
from jigo.distributions.vector.along_axis import on_axes
from jigo.distributions.vector.matrices import is_correlation, is_covariance, log_determinant
from jigo.distributions.vector.multivariate import Multivariate
from jigo.errors import JigoError
from jigo.expr import Axes, Expr, Value

_CORRELATION = "corr must be symmetric and positive definite, with ones on its diagonal"


class MultivariateNormal(Multivariate):
    """Give `cov=`, or `sd=` and `corr=`. One mean or one sd serves for every element."""

    PARAMETERS = (
        Parameter("mean", REAL, rank=1),
        Parameter("cov", REAL, rank=2),
        Parameter("sd", POSITIVE, rank=1),
        Parameter("corr", REAL, rank=2),
    )
    KEYWORDS = ("cov", "sd", "corr")

    def __init__(
        self, mean: Value = None, *extra: Value, cov: Value = None, sd: Value = None, corr: Value = None
    ) -> None:
        usage = "MultivariateNormal(mean, cov=...) or MultivariateNormal(mean, sd=..., corr=...)"
        self._require(usage, [mean], [cov, sd], [cov, corr], extra=extra)
        super().__init__(mean=mean, cov=cov, sd=sd, corr=corr)

    def _check(self) -> None:
        if isinstance(self._matrix, np.ndarray) and self._matrix.ndim < 2:
            raise JigoError(
                "MultivariateNormal's cov or corr must be a square matrix. For independent elements, use Normal."
            )
        super()._check()

    @property
    def location(self) -> Value:
        """The parameter `mean`."""
        return self.in_order(self.given["mean"], "MultivariateNormal's mean")

    @property
    def _scale(self) -> Value:
        return self.in_order(self.given.get("sd", 1.0), "MultivariateNormal's sd")

    @property
    def _matrix(self) -> Value:
        """The covariance of x / scale."""
        return self.given["cov" if "cov" in self.given else "corr"]

    @property
    @on_axes(result_rank=2)
    def covariance(self) -> Value:
        return self._scale * ex.rename(self._scale, self.along, self.along.twin) * self._matrix

    def canonical(self) -> tuple[Value, ...]:
        # A matrix has no labels of its own, so their order counts.
        order = {label: position for position, label in enumerate(self.labels)} if self.is_labelled else 0
        return self._spread(self.location), self.covariance, order

    def conditions(self) -> Sequence[tuple[Value, str]]:
        words = "cov must be symmetric and positive definite" if "cov" in self.given else _CORRELATION
        return [(self._matrix_is_valid(), words)]

    @on_axes()
    def _matrix_is_valid(self) -> Value:
        return (is_covariance if "cov" in self.given else is_correlation)(self, self._matrix)

    @on_axes()
    def contains(self, x: Value) -> Value:
        return self.throughout(REAL.contains(x))

    @on_axes()
    def log_density(self, x: Value) -> Value:
        axis, scale = self.along, self._scale
        z = ex.matvec(ex.whiten(self._matrix, axis), (x - self.location) / scale, axis)
        log_volume = 0.5 * log_determinant(self._matrix, axis) + ex.total(ex.log(scale) + ex.LOG_SQRT_2PI, axis)
        return -0.5 * ex.total(z * z, axis) - log_volume

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        axis, scale = self.along, ex.as_expr(self._scale)
        z = ex.matvec(ex.whiten(self._matrix, axis) / ex.rename(scale, axis, axis.twin), x - self.location, axis)
        log_volume = 0.5 * log_determinant(self._matrix, axis) + ex.total(ex.log(scale) + ex.LOG_SQRT_2PI, axis)
        return GaussianForm((Residual(z, ex.ONE, (axis,)),), -log_volume)

    def _marginal(self) -> Normal:
        sd = self._scale * np.sqrt(np.diagonal(self._matrix, axis1=-2, axis2=-1))
        return Normal.unchecked(mean=self._spread(self.location), sd=sd)

    def mode_formula(self) -> Value:
        return self.location

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        noise = np.linalg.cholesky(self._matrix) @ rng.standard_normal((*shape, self.size, 1))
        return self.location + self._scale * noise[..., 0]
