"""Compound(conditional, weights): the mixture Σ wₖ fₖ(x) over the nodes of a quadrature."""

from __future__ import annotations

import copy
import functools
from typing import Any, Self

import numpy as np

from jigo.distributions.numerical.law import Law
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import Average, blocks, weighted
from jigo.distributions.univariate import Univariate
from jigo.errors import JigoError
from jigo.expr import Value

_CELLS = 1 << 16


class Compound(Law):
    """`conditional` has the batch (nodes, *batch). `weights` is (nodes,) or that, and is normalised here."""

    def __init__(self, conditional: Univariate, weights: Any) -> None:
        weights = np.asarray(weights, dtype=float)
        if not (weights.ndim and np.all(weights >= 0) and np.all(np.isfinite(weights)) and np.all(weights.sum(0) > 0)):
            raise JigoError("Compound's weights must be an array of finite numbers, none negative and not all 0.")
        own = conditional.batch_shape
        weights = weights.reshape(weights.shape + (1,) * (len(own) - weights.ndim))
        self._full = np.broadcast_shapes(own, weights.shape)
        super().__init__(self._full[1:])
        self.conditional, self.discrete = conditional, conditional.discrete
        self._weights = np.broadcast_to(weights / weights.sum(0), self._full)
        self._nodes = np.flatnonzero(weights.reshape(len(weights), -1).any(1))
        # Each member's position in the conditional's batch.
        self._places = np.arange(self.size)
        self._known: dict[str, np.ndarray] = {}

    def take(self, positions: np.ndarray) -> Self:
        taken, flat = copy.copy(self), positions.ravel()
        taken.shape, taken._places = positions.shape, self._places[flat]
        taken._known = {name: rows[:, flat] for name, rows in self._known.items()}
        return taken

    @property
    def has_atoms(self) -> bool:
        return self.conditional.has_atoms

    def _index(self, nodes: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, ...]:
        if len(self._full) == 1:
            return (nodes + 0 * which,)
        return (nodes, *np.unravel_index(self._places[which], self._full[1:]))

    def _block(self, which: np.ndarray) -> tuple[Univariate, np.ndarray]:
        """These members' conditionals and weights, shaped (nodes, members)."""
        index = self._index(self._nodes[:, None], which)
        return self.conditional.members(self._full, index), self._weights[index]

    def _blocks(self, count: int) -> list[np.ndarray]:
        return blocks(count, len(self._nodes), _CELLS)

    def support(self) -> tuple[Value, Value]:
        lower, upper = self.conditional.support()
        if not np.ndim(lower) and not np.ndim(upper):
            return lower, upper
        if "ends" not in self._known:
            ends = np.broadcast_to(lower, self._full).min(0), np.broadcast_to(upper, self._full).max(0)
            self._known["ends"] = np.reshape(ends, (2, -1))[:, self._places]
        return self._known["ends"][0].reshape(self.shape), self._known["ends"][1].reshape(self.shape)

    def _mixed(self, formula: str, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        found = np.empty(len(x))
        for block in self._blocks(len(x)):
            conditional, weights = self._block(which[block])
            logs = np.where(weights > 0, getattr(conditional, formula)(x[block]), -np.inf)
            top = np.nan_to_num(logs.max(0), posinf=0, neginf=0)
            found[block] = top + np.log((weights * np.exp(logs - top)).sum(0))
        return found

    def log_density(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._mixed, "guarded_log_density"), x)

    def log_cdf(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._mixed, "guarded_log_cdf"), x)

    def log_sf(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._mixed, "guarded_log_sf"), x)

    def _moments(self) -> np.ndarray:
        """The mean and the variance."""
        if "moments" not in self._known:
            found = np.empty((2, self.size))
            for which in self._blocks(self.size):
                conditional, weights = self._block(which)
                means = conditional._mean()
                found[0, which] = mean = _average(weights, means)
                variance = _average(weights, conditional._variance() + (means - mean) ** 2)
                found[1, which] = np.where(np.isinf(mean), np.inf, variance)
            self._known["moments"] = found
        return self._known["moments"]

    def _mean(self) -> Value:
        return self._moments()[0].reshape(self.shape)

    def _variance(self) -> Value:
        return self._moments()[1].reshape(self.shape)

    def _quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        """The heaviest node's quantile, stretched to the mixture's mean and sd."""
        everyone = np.arange(self.size)
        first = self._weights[self._index(self._nodes, np.zeros(1, dtype=np.intp))]
        index = self._index(self._nodes[first.argmax()], everyone.reshape(self.shape))
        typical = self.conditional.members(self._full, index)
        x = typical.inverse_cdf(p, q)
        stretched = self._mean() + (x - typical._mean()) * self._sd() / typical._sd()
        lower, upper = self.support()
        return np.where((lower < stretched) & (stretched < upper), stretched, x)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        which = self.positions(shape).ravel()
        chances, found = rng.random(len(which)), np.zeros(len(which), dtype=np.intp)
        is_shared = not any(self._weights.strides[1:])
        own = self._weights[self._index(self._nodes[:, None], np.arange(1 if is_shared else self.size))]
        totals, columns = np.cumsum(own, axis=0), 0 if is_shared else which
        for bit in reversed(range(len(totals).bit_length())):
            trial = np.minimum(found + (1 << bit), len(totals) - 1)
            found = np.where(totals[trial - 1, columns] <= chances, trial, found)
        chosen = self.conditional.members(self._full, self._index(self._nodes[found], which))
        return np.asarray(chosen.draw(rng, which.shape)).reshape(shape)

    def average(self, quick: bool = False) -> Average:
        def average(task: Task) -> np.ndarray:
            found = np.empty(len(task.members))
            for block in blocks(len(found), len(self._nodes), 1 << 13):
                conditional, weights = self._block(task.members[block])
                each = task.part(np.broadcast_to(block, weights.shape).ravel(), np.arange(weights.size))
                found[block] = _average(
                    weights, conditional.flattened(weights.shape).average()(each).reshape(weights.shape)
                )
            return found

        return average


def _average(weights: np.ndarray, values: Value) -> np.ndarray:
    total = (weights * values).sum(0)
    return total if np.isfinite(total).all() else np.where(weights > 0, weighted(weights, values), 0).sum(0)
