"""Combination(a, b, op): the sum, difference, product or ratio of two independent distributions.

Given one operand, the result is a monotone function of the other. So each tail, and the density,
is an average over the first of the second's own. It runs over the narrower, which keeps it smooth.
"""

from __future__ import annotations

import copy
import functools
from typing import Self

import numpy as np

from jigo.distributions.continuous.beta import Beta
from jigo.distributions.numerical.base import Numerical, flat_support
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import ONE_SD, Average, average_of, remembered
from jigo.distributions.summaries.shortcuts import rough_quantiles, tail
from jigo.distributions.univariate import Univariate, normal_quantile
from jigo.errors import JigoError
from jigo.expr import Value

_BULK = 1e-3  # a smaller tail is found from its own side
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OPPOSITE = {"+": np.subtract, "-": np.add, "*": np.divide, "/": np.multiply}


class Combination(Numerical):
    """`a op b`, member by member, for batches that broadcast together."""

    def __init__(self, a: Univariate, b: Univariate, op: str) -> None:
        if not self.supports(a, b, op):
            raise JigoError(f"{a} {op} {b} has no exact distribution here. Combine their draws instead.")
        super().__init__(np.broadcast_shapes(a.batch_shape, b.batch_shape))
        self.op, self.discrete = op, a.discrete and b.discrete
        if op == "-" and isinstance(a, Beta) and isinstance(b, Beta):
            # Floats are sparse next to 1 and dense next to 0, and a − b is (1 − b) − (1 − a).
            is_high = (a.a > a.b) & (b.a > b.b)
            a, b = (Beta(np.where(is_high, y.b, x.a), np.where(is_high, y.a, x.b)) for x, y in ((a, b), (b, a)))
        self._pair = _Pair(a.flattened(self.shape), b.flattened(self.shape), op)
        self._places = np.arange(self.size)

    @staticmethod
    def supports(a: Univariate, b: Univariate, op: str) -> bool:
        """Sums and differences of counts and densities, and products and ratios of positive densities."""
        if op not in _OPERATIONS or not all(each.proper and not each.has_labels for each in (a, b)):
            return False
        if op in "+-":
            return all(each.discrete or not each.has_atoms for each in (a, b))
        return all(not each.has_atoms and np.all(each.support()[0] >= 0) for each in (a, b))

    def take(self, positions: np.ndarray) -> Self:
        taken = copy.copy(self)
        taken.shape, taken._places = positions.shape, self._places[positions.ravel()]
        if 2 * positions.size <= self._pair.size and "marks" not in vars(self._pair):
            # A few members should not pay for preparing them all.
            a, b = (each.members((self._pair.size,), taken._places) for each in self._pair.distributions)
            taken._pair, taken._places = _Pair(a, b, self.op), np.arange(positions.size)
        return taken

    def _own(self, values: Value) -> np.ndarray:
        return np.broadcast_to(values, (self._pair.size,))[self._places].reshape(self.shape)

    def support(self) -> tuple[Value, Value]:
        return self._own(self._pair.ends[0]), self._own(self._pair.ends[1])

    def _formula(self, name: str, x: Value) -> Value:
        return self.pointwise(lambda which, z: np.log(self._pair.averaged(name, self._places[which], z)), x)

    def log_density(self, x: Value) -> Value:
        return self._formula("density", x)

    def log_cdf(self, x: Value) -> Value:
        return self._formula("cdf", x)

    def log_sf(self, x: Value) -> Value:
        return self._formula("sf", x)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        if self.discrete or np.any(np.minimum(p, q) < _BULK):
            return super().inverse_cdf(p, q)
        return self.bulk_quantiles(
            p,
            q,
            lambda which, z: np.exp(self.take(which).guarded_log_cdf(z)),
            lambda which, z: np.exp(self.take(which).guarded_log_density(z)),
            tolerance=1e-8,
        )

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        centre = self._own(_OPERATIONS[self.op](*(marks[1] for marks in self._pair.marks)))
        shift = self._own(np.hypot(*self._pair.spreads)) * normal_quantile(p, q)
        return centre + shift if self.op in "+-" else centre * np.exp(shift)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        which = self._places[self.positions(shape).ravel()]
        a, b = (each.members((self._pair.size,), which).draw(rng, which.shape) for each in self._pair.distributions)
        return _OPERATIONS[self.op](a, b).reshape(shape)

    def mean_formula(self) -> Value:
        a, b = self._pair.distributions
        if self.op == "/":
            return self._own(a.mean_formula() * self._pair.reciprocal[0])
        return self._own(_OPERATIONS[self.op](a.mean_formula(), b.mean_formula()))

    def variance_formula(self) -> Value:
        a, b = self._pair.distributions
        if self.op in "+-":
            return self._own(a.variance_formula() + b.variance_formula())
        mean, variance = self._pair.reciprocal if self.op == "/" else (b.mean_formula(), b.variance_formula())
        return self._own(a.variance_formula() * (variance + mean**2) + variance * a.mean_formula() ** 2)


class _Pair:
    """The two operands as flat batches, with what is worked out from them once."""

    def __init__(self, a: Univariate, b: Univariate, op: str) -> None:
        self.distributions, self.op, self.size = (a, b), op, a.batch_shape[0]
        ends = np.array(flat_support(b))
        with np.errstate(all="ignore"):
            self.ends = _OPERATIONS[op](np.array(flat_support(a)), ends if op in "+*" else ends[::-1])
        self._averages: dict[int, Average] = {}

    @functools.cached_property
    def marks(self) -> list[np.ndarray]:
        return [np.broadcast_to(rough_quantiles(each, ONE_SD), (3, self.size)) for each in self.distributions]

    @functools.cached_property
    def spreads(self) -> list[np.ndarray]:
        scaled = self.marks if self.op in "+-" else [np.log(np.maximum(each, 1e-300)) for each in self.marks]
        return [(each[2] - each[0]) / 2 for each in scaled]

    def _average(self, side: int) -> Average:
        if side not in self._averages:
            self._averages[side] = average_of(self.distributions[side])
        return self._averages[side]

    @functools.cached_property
    def reciprocal(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of 1 / b."""
        everyone = np.arange(self.size)
        mean = self._average(1)(Task(lambda y, _: 1 / y, everyone, smooth=True))
        variance = self._average(1)(Task(lambda y, which: (1 / y - mean[which]) ** 2, everyone, smooth=True))
        return mean, np.where(np.isinf(mean), np.inf, variance)

    def averaged(self, name: str, members: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The "cdf", "sf" or "density" at each member's z."""
        a, b = self.distributions
        over_b = (
            np.full(len(z), b.discrete) if a.discrete != b.discrete else (self.spreads[1] < self.spreads[0])[members]
        )
        found = np.empty(len(z))
        for side in (0, 1):
            if (mine := over_b == side).any():
                found[mine] = self._over(side, name, members[mine], z[mine])
        return np.maximum(found, 0)

    def _needed(self, side: int, given: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The other operand's value that makes z, when this side's is `given`."""
        if side == 0 and self.op in "-/":
            return _OPERATIONS[self.op](given, z)
        return _OPPOSITE[self.op](z, given)

    def _over(self, side: int, name: str, members: np.ndarray, z: np.ndarray) -> np.ndarray:
        other, falls = self.distributions[1 - side], side == 0 and self.op in "-/"

        def function(given: np.ndarray, which: np.ndarray) -> np.ndarray:
            distribution, needed = other.members((self.size,), members[which]), self._needed(side, given, z[which])
            if name == "density":
                jacobian = 1.0 if self.op in "+-" else needed / z[which] if falls else _OPPOSITE[self.op](1.0, given)
                return np.nan_to_num(np.exp(distribution.guarded_log_density(needed)) * jacobian, posinf=0)
            # a − b ≤ z is b ≥ a − z, which for a count is b > a − z − 1.
            needed = needed - (falls and other.discrete)
            return tail(distribution, needed, (name == "sf") != falls)

        def at_each(given: np.ndarray, which: np.ndarray) -> np.ndarray:
            return np.broadcast_to(function(given, which), given.shape)

        turns = np.stack([*flat_support(other), self.marks[1 - side][1]])[:, members]
        breaks = self._needed(1 - side, turns, z)
        return self._average(side)(Task(at_each, members, breaks, smooth=True, is_finite=True, tolerance=1e-11))


@average_of.register
def _average(distribution: Combination, quick: bool = False) -> Average:
    return (remembered(distribution) if quick else None) or average_of.dispatch(Univariate)(distribution)
