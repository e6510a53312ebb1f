"""LKJ(eta): det(R)^(η − 1) / c, over the elements below the diagonal of a correlation matrix R.

For K rows, c = Πⱼ π^(j/2) Γ(η + (K − 1 − j)/2) / Γ(η + (K − 1)/2), over j = 0, …, K − 1
(Lewandowski, Kurowicka and Joe, 2009).
"""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from jigo import expr as ex
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.distributions.vector.along_axis import on_axes
from jigo.distributions.vector.matrices import is_correlation, log_determinant
from jigo.distributions.vector.multivariate import Multivariate
from jigo.errors import JigoError
from jigo.expr import Value


class LKJ(Multivariate):
    """Correlation matrices: uniform at eta = 1, and nearer the identity as eta grows.

    In a model it runs along a plate. A plain value needs `size=` for its draws and summaries.
    """

    PARAMETERS = (Parameter("eta", POSITIVE),)
    rank = 2
    eta = Given()

    def __init__(self, eta: Value = None, *extra: Value, size: int | None = None) -> None:
        self._require("LKJ(eta) or LKJ(eta, size=...)", [eta], extra=extra)
        if size is not None and not (isinstance(size, Integral) and size > 0):
            raise JigoError(f"LKJ's size is {size!r}, but must be a whole number, 1 or more.")
        self.given_size = size
        super().__init__(eta=eta)

    def _sizes(self) -> set[int]:
        return super()._sizes() or ({self.given_size} if self.given_size else set())

    @property
    def size(self) -> int:
        if not self._sizes():
            raise JigoError(f"{self} does not say how many rows its matrix has. Give it size=.")
        return super().size

    def canonical(self) -> tuple[Value, ...]:
        return self.eta, self.given_size or 0

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(float(self.given_size == self.size), "its size must be that of its plate")] if self.given_size else []

    def support(self) -> tuple[Value, Value]:
        return -1.0, 1.0

    @on_axes()
    def contains(self, x: Value) -> Value:
        return is_correlation(self, x)

    @on_axes()
    def log_density(self, x: Value) -> Value:
        half, top = self.along.positions / 2, self.eta + (self.size - 1) / 2
        log_c = self.total(half * np.log(np.pi) + ex.lgamma(top - half) - ex.lgamma(top))
        return ex.weigh(self.eta - 1, log_determinant(x, self.along)) - log_c

    def _marginal(self) -> Univariate:
        raise JigoError(
            "LKJ has no marginal of its own. Each correlation is 2·B − 1, "
            "where B is a Beta with both shapes eta − 1 + size / 2."
        )

    def mean(self) -> np.ndarray:
        return self._spread(np.eye(self.size)).copy()

    median = mean

    def variance(self) -> np.ndarray:
        return (1 - self.mean()) / np.expand_dims(2 * self.eta + self.size - 1, (-1, -2))

    def mode_formula(self) -> Value:
        return np.where(np.expand_dims(self.eta, (-1, -2)) > 1, np.eye(self.size), np.nan)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        # The correlations of a Wishart matrix with 2η + K − 1 degrees of freedom, by Bartlett's factor.
        k = np.arange(self.size)
        factor = np.tril(rng.standard_normal((*shape, self.size, self.size)), -1)
        gammas = rng.standard_gamma(np.expand_dims(self.eta, -1) + k[::-1] / 2, (*shape, self.size))
        factor[..., k, k] = np.sqrt(2 * gammas)
        factor[..., 0, 0] = 1
        factor /= np.linalg.norm(factor, axis=-1, keepdims=True)
        matrix = np.clip(factor @ np.swapaxes(factor, -1, -2), -1, 1)
        matrix[..., k, k] = 1
        return matrix

    def __repr__(self) -> str:
        return super().__repr__().removesuffix(")") + (f", size={self.given_size})" if self.given_size else ")")
