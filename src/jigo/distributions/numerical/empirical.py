"""Empirical(draws): the distribution that a sample stands for."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from jigo.distributions.numerical import densest, smoothing
from jigo.distributions.numerical.base import Numerical
from jigo.distributions.numerical.tail_index import is_too_heavy
from jigo.distributions.over_labels import OverLabels, are_numbers
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import Average, average_of, blocks, over_points
from jigo.distributions.summaries.hpd import most_probable, regions_of
from jigo.distributions.summaries.pieces import Pieces
from jigo.errors import JigoError
from jigo.expr import Value


class Empirical(Numerical, OverLabels):
    """Draws shaped (count, *batch), inside a support. With `labels`, they are positions among those.

    Whether a moment exists is judged from the tails, unless its order is below one known to be `finite_below`.
    """

    def __init__(
        self,
        draws: Any,
        lower: Any = -np.inf,
        upper: Any = np.inf,
        discrete: bool = False,
        labels: Sequence[Any] | None = None,
        finite_below: float = 0,
    ) -> None:
        draws = np.asarray(draws, dtype=float)
        if not draws.ndim or not len(draws):
            raise JigoError("Empirical needs at least one draw, in an array shaped (count, *batch).")
        super().__init__(draws.shape[1:])
        self.labels = None if labels is None else list(labels)
        self.discrete = discrete or labels is not None
        if self.labels is not None:
            lower, upper = 0, len(self.labels) - 1
            if are_numbers(self.labels):
                # Numbers are ordered by their size, so that a quantile means what it says.
                draws = np.argsort(np.argsort(self.labels)).astype(float)[draws.astype(np.intp)]
                self.labels.sort()
        self.count, self._finite_below = len(draws), finite_below
        self._sample = _Sample(draws.reshape(self.count, self.size))
        self._columns = np.arange(self.size)
        self._lower, self._upper = (np.broadcast_to(end, self.shape).astype(float).ravel() for end in (lower, upper))

    def take(self, positions: np.ndarray) -> Self:
        taken, flat = copy.copy(self), positions.ravel()
        taken.shape, taken._columns = positions.shape, self._columns[flat]
        taken._lower, taken._upper = self._lower[flat], self._upper[flat]
        if 2 * len(flat) <= self._sample.draws.shape[1]:
            # A few members should not pay for sorting them all.
            taken._sample, taken._columns = _Sample(self._sample.draws[:, taken._columns]), np.arange(len(flat))
        return taken

    def support(self) -> tuple[Value, Value]:
        return self._lower.reshape(self.shape), self._upper.reshape(self.shape)

    @property
    def has_atoms(self) -> bool:
        return True

    def _by_block(self, summary: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """summary(sorted draws by member, lower, upper) for every member."""
        found = np.empty(self.size)
        for which in blocks(self.size, self.count):
            found[which] = summary(self._sample.ordered[self._columns[which]], self._lower[which], self._upper[which])
        return found.reshape(self.shape)

    def _at_most(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        """How many draws do not exceed x, by bisection on every member at once."""
        ordered, rows, found = self._sample.ordered, self._columns[which], np.zeros(len(x), dtype=np.intp)
        for bit in reversed(range(self.count.bit_length())):
            trial = np.minimum(found + (1 << bit), self.count)
            found = np.where(ordered[rows, trial - 1] <= x, trial, found)
        return found

    def log_cdf(self, x: Value) -> Value:
        return np.log(self.pointwise(self._at_most, x) / self.count)

    def log_sf(self, x: Value) -> Value:
        return np.log((self.count - self.pointwise(self._at_most, x)) / self.count)

    def log_density(self, x: Value) -> Value:
        def share(which: np.ndarray, x: np.ndarray) -> np.ndarray:
            return (self._at_most(which, x) - self._at_most(which, np.nextafter(x, -np.inf))) / self.count

        def smoothed(which: np.ndarray, x: np.ndarray) -> np.ndarray:
            found = np.empty(len(x))
            for block in blocks(len(x), self.count):
                mine = which[block]
                ordered = self._sample.ordered[self._columns[mine]]
                found[block] = smoothing.density(ordered, self._lower[mine], self._upper[mine], x[block])
            return found

        return np.log(self.pointwise(share if self.discrete else smoothed, x))

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        def quantile(which: np.ndarray, p: np.ndarray) -> np.ndarray:
            ordered, rows = self._sample.ordered, self._columns[which]
            if self.discrete:
                return ordered[rows, np.clip(np.ceil(p * self.count - 1e-9) - 1, 0, self.count - 1).astype(np.intp)]
            rank, part = np.divmod(p * (self.count - 1), 1)
            below, above = (ordered[rows, np.minimum(rank + k, self.count - 1).astype(np.intp)] for k in (0, 1))
            return np.where(np.isfinite(above - below), below + part * (above - below), np.where(part, above, below))

        return self.pointwise(quantile, p)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self._sample.draws[rng.integers(self.count, size=shape), self._columns[self.positions(shape)]]

    # Moments.

    def _values(self) -> np.ndarray:
        """The draws as the numbers that they stand for, shaped (count, members)."""
        draws = self._sample.draws
        draws = draws if np.array_equal(self._columns, np.arange(draws.shape[1])) else draws[:, self._columns]
        if self.labels is None:
            return draws
        if not are_numbers(self.labels):
            raise JigoError(f"The labels {self.labels} are not numbers, so they have no average. Use mode().")
        return np.array(self.labels, dtype=float)[draws.astype(np.intp)]

    def _moments(self, order: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, the variance, and whether each tail is too heavy for the moment of this order."""
        values = self._values()
        mean, variance, reach = self._sample.moments[:, self._columns] if self.labels is None else _moments(values)
        is_open = np.isinf([self._lower, self._upper]) & (order >= self._finite_below)
        return mean, variance, is_too_heavy(values, reach, is_open, order)

    def mean_formula(self) -> Value:
        mean, _, (below, above) = self._moments(1)
        return (mean + np.where(below, -np.inf, 0) + np.where(above, np.inf, 0)).reshape(self.shape)

    def variance_formula(self) -> Value:
        mean, variance, is_heavy = self._moments(2)
        return np.where(is_heavy.any(0) | np.isinf(mean), np.inf, variance).reshape(self.shape)

    def average(self, quick: bool = False) -> Average:
        values = self._values()
        plain, is_open = over_points(values), np.isinf([self._lower, self._upper]) & (self._finite_below <= 4)
        # Only a function of heavy-tailed draws is doubted, as a rare event makes any function look heavy.
        is_wild = not quick and is_too_heavy(values, _moments(values)[2], is_open, order=4).any(0)

        def checked(task: Task) -> np.ndarray:
            heavy = np.zeros((2, len(task.members)), dtype=bool)

            def watched(x: np.ndarray, which: np.ndarray) -> np.ndarray:
                found = task.function(x, which)
                heavy[:, which] = is_too_heavy(found, _moments(found)[2], np.take(is_wild, task.members[which]), 1)
                return found

            mean = plain(replace(task, function=watched))
            return mean + np.where(heavy[0], -np.inf, 0) + np.where(heavy[1], np.inf, 0)

        return plain if quick else checked

    def mode_formula(self) -> Value:
        return self._by_block(smoothing.most_frequent if self.discrete else smoothing.mode)

    def regions(self, prob: np.ndarray) -> Pieces:
        found = []
        for block in blocks(self.size, self.count):
            ordered = self._sample.ordered[self._columns[block]]
            if self.discrete:
                found.append(most_probable(block, *smoothing.shares(ordered), prob[block]))
                continue
            for level in np.unique(prob[block]):
                mine = np.flatnonzero(prob[block] == level)
                pieces = densest.regions(ordered[mine], self._lower[block[mine]], self._upper[block[mine]], level)
                found.append(pieces._replace(member=block[mine[pieces.member]]))
        return Pieces.joined(found).merged()

    @property
    def has_labels(self) -> bool:
        return self.labels is not None


average_of.register(Empirical, Empirical.average)
regions_of.register(Empirical, Empirical.regions)


class _Sample:
    """Draws shaped (count, members), with what is worked out from them once."""

    def __init__(self, draws: np.ndarray) -> None:
        self.draws = draws

    @functools.cached_property
    def ordered(self) -> np.ndarray:
        """Each member's draws in a sorted row."""
        ordered = self.draws.T.copy()
        ordered.sort()
        if np.isnan(ordered[:, -1]).any():
            raise _missing()
        return ordered

    @functools.cached_property
    def moments(self) -> np.ndarray:
        moments = _moments(self.draws)
        if np.isnan(self.draws[:, np.isnan(moments[0])]).any():
            raise _missing()
        return moments


def _missing() -> JigoError:
    return JigoError("Some draws are NaN, as from the log of a negative number. Keep the formula inside its domain.")


def _moments(values: np.ndarray) -> np.ndarray:
    """Each column's mean, its variance, and how many standard deviations away its farthest value is."""
    mean, squares, farthest = values.mean(0), np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for rows in blocks(len(values), max(values.shape[1], 1), cells=1 << 17):
        gaps = np.square(values[rows[0] : rows[-1] + 1] - mean)
        squares, farthest = squares + gaps.sum(0), np.maximum(farthest, gaps.max(0))
    variance = squares / max(len(values) - 1, 1)
    return np.stack([mean, variance, np.sqrt(farthest / variance)])
