"""Transformed(base, function, derivative, increasing): the distribution of a strictly monotone function of X."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from jigo.distributions.numerical.base import Numerical, flat_support
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import Average, average_of
from jigo.distributions.summaries.memberwise import Memberwise
from jigo.distributions.summaries.profile import Profile, atoms_of, profile_of
from jigo.distributions.summaries.shortcuts import rough_quantiles
from jigo.distributions.univariate import Univariate
from jigo.expr import Value
from jigo.numerics.panels import Integrand
from jigo.numerics.roots import find_roots, first_whole

OfArrays = Callable[[np.ndarray], Any]


class Transformed(Numerical):
    """`function` and its `derivative` take arrays shaped (n, *batch).

    The batch is that of `base` and `increasing`, broadcast together. `discrete` says that the values
    are whole numbers. Without it, a function of a count still has atoms. An `inverse` saves a search for each point.
    """

    def __init__(
        self,
        base: Univariate,
        function: OfArrays,
        derivative: OfArrays,
        increasing: Any,
        discrete: bool = False,
        inverse: OfArrays | None = None,
    ) -> None:
        super().__init__(np.broadcast_shapes(base.batch_shape, np.shape(increasing)))
        self.discrete = discrete and base.has_atoms
        self.base = base.flattened(self.shape)
        self._sign = np.where(np.broadcast_to(increasing, self.shape), 1.0, -1.0).ravel()
        # Each member's position in the batch that the functions know.
        self._places = np.arange(self.size)
        with np.errstate(all="ignore"):
            usual = np.broadcast_to(self.base.some_point(), (self.size,)).reshape(self.shape).astype(float)
        self._function = Memberwise(function, self.shape, usual)
        self._derivative = Memberwise(derivative, self.shape, usual)
        self._inverse = Memberwise(inverse, self.shape, usual) if inverse and not base.has_atoms else None
        ends = self._function(self._places, np.stack(flat_support(self.base)))
        # A formula may be undefined at an end, as ∞/∞ is, and still have a limit there.
        if np.isnan(ends).any():
            inside = np.clip(np.nextafter(np.stack(flat_support(self.base)), usual.ravel()), -1e150, 1e150)
            ends = np.where(np.isnan(ends), self._function(self._places, inside), ends)
        self._ends = np.where(self._sign > 0, ends, ends[::-1])
        self._ends = np.where(np.isnan(self._ends), [[-np.inf], [np.inf]], self._ends)

    def take(self, positions: np.ndarray) -> Self:
        taken, flat = copy.copy(self), positions.ravel()
        taken.__dict__.pop("_moments", None)
        taken.shape, taken.base = positions.shape, self.base.members((self.size,), flat)
        taken._sign, taken._places, taken._ends = self._sign[flat], self._places[flat], self._ends[:, flat]
        return taken

    @property
    def has_atoms(self) -> bool:
        return self.base.has_atoms

    def support(self) -> tuple[Value, Value]:
        return self._ends[0].reshape(self.shape), self._ends[1].reshape(self.shape)

    def _of(self, which: np.ndarray) -> Univariate:
        return self.base.members((self.size,), which)

    def _forward(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self._function(self._places[which], x)

    def _steepness(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.abs(self._derivative(self._places[which], x))

    def _backward(self, which: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The least x at which the function has reached y, or for a count has passed it if it rises."""
        base, sign = self._of(which), self._sign[which]
        lower, upper = flat_support(base)
        if self._inverse:
            least, most = self._ends[:, which]
            with np.errstate(all="ignore"):
                x = np.clip(self._inverse(self._places[which], y), lower, upper)
            is_inside = (least < y) & (y < most)
            return np.where(is_inside, x, np.where((y <= least) == (sign > 0), lower, upper))
        members, places = np.unique(which, return_inverse=True)
        start = np.broadcast_to(rough_quantiles(self._of(members), np.array(0.5)), members.shape)[places]

        def excess(x: np.ndarray, open_: np.ndarray) -> np.ndarray:
            return sign[open_] * (self._forward(which[open_], x) - y[open_])

        if base.discrete:
            # 0.1 × 3 is 0.3, though the floats differ.
            slack = (1e-15 * np.abs(y) + 1e-300) * sign
            return first_whole(lambda x, open_: excess(x, open_) > slack[open_], lower, upper + 1, start)

        def with_derivative(x: np.ndarray, open_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scale = np.maximum(np.abs(y[open_]), 1e-300)
            return excess(x, open_) / scale, self._steepness(which[open_], x) / scale

        return find_roots(with_derivative, lower, upper, start, tolerance=0 if base.has_atoms else 1e-15)

    def _log_tail(self, which: np.ndarray, y: np.ndarray, is_upper: bool) -> np.ndarray:
        x, rises = self._backward(which, y), self._sign[which] > 0
        if self.base.discrete:
            x = x - 1
        elif self.has_atoms:
            # The root is rounded, so each atom's own value says on which side of it the atom lies.
            sign = self._sign[which]
            for atom in atoms_of(self._of(which)):
                value = self._forward(which, atom)
                x = np.where((value <= y) & (sign * x <= sign * atom), np.nextafter(atom, sign * np.inf), x)
                x = np.where((value > y) & (sign * x >= sign * atom), np.nextafter(atom, -sign * np.inf), x)
        found = np.empty(len(x))
        for side, tail in ((rises == is_upper, "guarded_log_sf"), (rises != is_upper, "guarded_log_cdf")):
            if side.any():
                found[side] = getattr(self._of(which[side]), tail)(x[side])
        return found

    def log_cdf(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._log_tail, is_upper=False), x)

    def log_sf(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._log_tail, is_upper=True), x)

    def log_density(self, x: Value) -> Value:
        def at(which: np.ndarray, y: np.ndarray) -> np.ndarray:
            x = self._backward(which, y)
            if not self.base.discrete:
                return self._height(which, x)
            x = x - (self._sign[which] > 0)
            is_value = np.abs(self._forward(which, x) - y) <= 1e-15 * np.abs(y)
            return np.where(is_value, self._of(which).guarded_log_density(x), -np.inf)

        return self.pointwise(at, x)

    def _height(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The log density of f(X) at f(x)."""
        log_density, steepness = self._of(which).guarded_log_density(x), self._steepness(which, x)
        if self.has_atoms:
            steepness = np.where((atoms_of(self._of(which)) == x).any(0), 1, steepness)
        return np.nan_to_num(log_density - np.log(steepness), nan=-np.inf, posinf=np.inf, neginf=-np.inf)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        def quantile(which: np.ndarray, p: np.ndarray, q: np.ndarray) -> np.ndarray:
            # Where the function falls, a tie at an atom goes to the base's next value.
            nudge, rises = np.minimum(p, q) * 1e-11 * self.has_atoms, self._sign[which] > 0
            x = self._of(which).inverse_cdf(np.where(rises, p, q + nudge), np.where(rises, q, p - nudge))
            return self._mapped(which, x)

        return self.pointwise(quantile, p, q)

    def _mapped(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        """f(x), with its limits at the ends."""
        y, (lower, upper) = self._forward(which, x), self._ends[:, which]
        is_low = (x <= flat_support(self.base)[0][which]) == (self._sign[which] > 0)
        return np.clip(np.where(np.isnan(y), np.where(is_low, lower, upper), y), lower, upper)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        which = self.positions(shape).ravel()
        return self._mapped(which, self._of(which).draw(rng, which.shape).astype(float)).reshape(shape)

    def average(self, quick: bool = False) -> Average:
        of_base = average_of(self.base, quick)

        def average(task: Task) -> np.ndarray:
            def composed(x: np.ndarray, which: np.ndarray) -> np.ndarray:
                return task.function(self._forward(task.members[which], x), which)

            breaks = task.breaks
            if breaks is not None:
                inside = np.clip(breaks, *self._ends[:, task.members])
                breaks = np.stack([self._backward(task.members, row) for row in inside])
            return of_base(replace(task, function=composed, breaks=breaks))

        return average

    @functools.cached_property
    def _moments(self) -> tuple[Average, np.ndarray]:
        average = self.average()
        return average, average(self._task(lambda y, _: y))

    def _task(self, function: Integrand) -> Task:
        return Task(function, np.arange(self.size), smooth=True, is_finite=bool(np.isfinite(self._ends).all()))

    def mean_formula(self) -> Value:
        return self._moments[1].reshape(self.shape)

    def variance_formula(self) -> Value:
        average, mean = self._moments
        centre = np.where(np.isfinite(mean), mean, 0)
        variance = average(self._task(lambda y, which: (y - centre[which]) ** 2))
        return np.where(np.isfinite(mean), variance, np.abs(mean)).reshape(self.shape)

    def profile(self) -> Profile:
        """The base's own, with its log densities and values on the new scale."""
        inner = profile_of(self.base)

        def value(which: np.ndarray, x: np.ndarray) -> np.ndarray:
            return self._mapped(which, inner.value(which, x))

        def stretch(which: np.ndarray, x: np.ndarray) -> np.ndarray:
            found = np.log(self._steepness(which, inner.value(which, x)))
            return np.where(np.isfinite(found), found, np.nan)

        if inner.distribution.discrete:
            return replace(inner, value=value)
        return replace(
            inner,
            value=value,
            log_density=lambda which, x: inner.log_density(which, x) - stretch(which, x),
            log_stretch=lambda which, x: inner.log_stretch(which, x) + stretch(which, x),
            is_unimodal=np.zeros(self.size, dtype=bool),
        )


average_of.register(Transformed, Transformed.average)
profile_of.register(Transformed, Transformed.profile)
