"""Averaged(weights, distributions): a mixture whose components may be numerical, and need not be alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Self

import numpy as np

from jigo.distributions.numerical.base import Numerical
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Averaged(Numerical):
    def __init__(self, weights: Sequence[float] | np.ndarray, distributions: Sequence[Univariate]) -> None:
        super().__init__(distributions[0].batch_shape)
        self.weights, self.distributions = np.asarray(weights), distributions
        self.discrete = all(each.discrete for each in distributions)

    def take(self, positions: np.ndarray) -> Self:
        return type(self)(
            self.weights, [each.flattened().members((self.size,), positions) for each in self.distributions]
        )

    @property
    def has_atoms(self) -> bool:
        return any(each.has_atoms for each in self.distributions)

    def support(self) -> tuple[Value, Value]:
        lowers, uppers = zip(*(each.support() for each in self.distributions), strict=True)
        return reduce(np.minimum, lowers), reduce(np.maximum, uppers)

    def _log_mean(self, log: Callable[[Univariate], Value]) -> Value:
        return reduce(
            np.logaddexp, (np.log(w) + log(each) for w, each in zip(self.weights, self.distributions, strict=True))
        )

    def log_density(self, x: Value) -> Value:
        return self._log_mean(lambda each: each.guarded_log_density(x))

    def log_cdf(self, x: Value) -> Value:
        return self._log_mean(lambda each: each.guarded_log_cdf(x))

    def log_sf(self, x: Value) -> Value:
        return self._log_mean(lambda each: each.guarded_log_sf(x))

    def mean_formula(self) -> Value:
        return sum(w * each.mean_formula() for w, each in zip(self.weights, self.distributions, strict=True))

    def variance_formula(self) -> Value:
        mean, pairs = self.mean_formula(), zip(self.weights, self.distributions, strict=True)
        spreads = sum(w * (each.variance_formula() + (each.mean_formula() - mean) ** 2) for w, each in pairs)
        return np.where(np.isinf(mean), np.inf, spreads)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.distributions[int(self.weights.argmax())].inverse_cdf(p, q)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        chosen = rng.choice(len(self.distributions), shape, p=self.weights)
        return np.select(
            [chosen == k for k in range(len(self.distributions))],
            [each.draw(rng, shape) for each in self.distributions],
        )
