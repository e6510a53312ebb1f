"""What the numerical distributions share: they are plain values with a batch, but no parameters."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import special

from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import Parameter
from jigo.distributions.summaries.profile import AtPoints, mode_of
from jigo.distributions.univariate import Univariate
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.numerics.roots import find_roots


class Numerical(Univariate):
    """A distribution keeps its members in a flat row, and writes `take` in place of `members`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.given = {}
        self.shape = shape

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def take(self, positions: np.ndarray) -> Self:
        """The members at these flat positions, as a batch of their shape."""
        raise NotImplementedError

    def members(self, shape: tuple[int, ...], index: Any) -> Self:
        if shape == self.shape and len(shape) == 1 and isinstance(index, np.ndarray) and index.dtype.kind == "i":
            return self.take(np.where(index < 0, index + shape[0], index))
        return self.take(np.asarray(self.positions(shape)[index]))

    def positions(self, shape: tuple[int, ...]) -> np.ndarray:
        """Each member's flat position, broadcast to `shape`."""
        return np.broadcast_to(np.arange(self.size).reshape(self.shape), shape)

    def pointwise(self, formula: Callable[..., np.ndarray], *arrays: Value) -> np.ndarray:
        """formula(which, *arrays) on flat arrays, where `which` is the position of each element's member."""
        shape = np.broadcast_shapes(self.shape, *map(np.shape, arrays))
        if not math.prod(shape):
            return np.empty(shape)
        flat = (np.broadcast_to(np.asarray(each, dtype=float), shape).ravel() for each in arrays)
        with np.errstate(all="ignore"):
            return formula(self.positions(shape).ravel(), *flat).reshape(shape)

    def bulk_quantiles(self, p: np.ndarray, q: np.ndarray, cdf: AtPoints, density: AtPoints, tolerance: float) -> Value:
        """Both sides in one search, on the Normal score of the cdf, which is nearly a straight line."""

        def solve(which: np.ndarray, scores: np.ndarray, *bracket: np.ndarray) -> np.ndarray:
            def excess(x: np.ndarray, open_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                score = special.ndtri(np.minimum(cdf(which[open_], x), 1))
                return score - scores[open_], density(which[open_], x) * np.sqrt(2 * np.pi) * np.exp(score**2 / 2)

            lower, upper, start = bracket
            return find_roots(excess, lower, upper, start, tolerance)

        return self.pointwise(solve, special.ndtri(p), *self.support(), self.quantile_guess(p, q))

    def mode_formula(self) -> Value:
        return mode_of(self.flattened()).reshape(self.shape)

    def flattened(self, shape: tuple[int, ...] | None = None) -> Self:
        # What a distribution has worked out stays with it.
        return self if len(self.shape) == 1 and shape in (None, self.shape) else super().flattened(shape)

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        raise JigoError(f"{self} is a numerical result, not a family. Use a family that resembles it.")

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"{self.family}({f'batch of shape {self.shape}' if self.shape else ''})"


def flat_support(distribution: Univariate) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each member's support, in a row."""
    lower, upper = (
        np.broadcast_to(np.asarray(end, dtype=float), distribution.batch_shape).ravel()
        for end in distribution.support()
    )
    return lower, upper
