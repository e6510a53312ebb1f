"""Compound(conditional, weights): the mixture Σ wₖ fₖ(x) over the nodes of a quadrature."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import special

from jigo.distributions.numerical.base import Numerical
from jigo.distributions.numerical.tail_index import FAR, sum_diverges
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import Average, average_of, blocks, remembered, weighted
from jigo.distributions.summaries.profile import Profile, atoms_of, profile_of
from jigo.distributions.summaries.shortcuts import bulk_cdf, is_unimodal, rough_quantiles
from jigo.distributions.univariate import Univariate
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.numerics.thinning import thinned

_CELLS = 1 << 16
# A batch of more cells than this is thinned. A tail smaller than _BULK is still summed over every node.
_LARGE, _BULK = 500_000, 1e-4


class Compound(Numerical):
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
        self._factors = np.ones(len(self._nodes))
        # For a large batch, the few nodes and their factors that stand in for all of them, once they have been found.
        self.thinned: tuple[np.ndarray, np.ndarray] | None = None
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
        index: Any = self._index(self._nodes[:, None], which)
        if len(self._full) == 2 and len(self._nodes) == self._full[0] and np.all(np.diff(index[1]) == 1):
            index = np.s_[:, index[1][0] : index[1][-1] + 1]  # a view, not a copy
        return self.conditional.members(self._full, index), self._weights[index] * self._factors[:, None]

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
            largest = np.nan_to_num(logs.max(0), posinf=0, neginf=0)
            found[block] = largest + np.log((weights * np.exp(logs - largest)).sum(0))
        return found

    def log_density(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._mixed, "guarded_log_density"), x)

    def _log_tail(self, which: np.ndarray, x: np.ndarray, is_upper: bool) -> np.ndarray:
        below = self.bulk_cdf(which, x)
        tail = 1 - below if is_upper else below
        found, far = np.log(tail), ~(tail > _BULK)
        found[far] = self._mixed("guarded_log_sf" if is_upper else "guarded_log_cdf", which[far], x[far])
        return found

    def log_cdf(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._log_tail, is_upper=False), x)

    def log_sf(self, x: Value) -> Value:
        return self.pointwise(functools.partial(self._log_tail, is_upper=True), x)

    def _moments(self) -> np.ndarray:
        """The mean, the variance, and the part of that which lies between the nodes."""
        if "moments" not in self._known:
            found = np.empty((3, self.size))
            for which in self._blocks(self.size):
                found[:, which] = _moments_of(*self._block(which))
            self._known["moments"] = found
        return self._known["moments"]

    def mean_formula(self) -> Value:
        return self._moments()[0].reshape(self.shape)

    def variance_formula(self) -> Value:
        return self._moments()[1].reshape(self.shape)

    # In the bulk of a large batch, a few nodes with new weights stand for them all.

    @property
    def _is_large(self) -> bool:
        return self.size > 32 and ("is_thin" in self._known or self.size * len(self._nodes) > _LARGE)

    def _with_nodes(self, nodes: np.ndarray, factors: np.ndarray) -> Self:
        other = copy.copy(self)
        other._nodes, other._factors, other._known = nodes, factors, {}
        return other

    def _thin_out(self) -> None:
        """Fits the cdfs of varied members, and trusts the result for each member whose moments it keeps."""
        if "is_thin" in self._known or not self._is_large:
            return
        moments = self._moments()
        mean, variance, between = np.nan_to_num(moments)
        ranks = np.linspace(0, self.size - 1, 12).astype(np.intp)
        keys = (mean, variance, between / variance, np.arange(self.size))
        chosen = np.unique([np.argsort(key)[ranks] for key in keys])
        levels = special.ndtr(np.linspace(-3.7, 3.7, 9))[:, None]
        conditional, weights = self._block(chosen)
        points = self.take(chosen).quantile_guess(levels, 1 - levels)
        scales = np.sqrt(levels * (1 - levels))
        features = [weights * bulk_cdf(conditional, x) / scale for x, scale in zip(points, scales, strict=True)]
        fit = thinned(np.hstack([*features, weights]), tolerance=1e-6, most=min(len(self._nodes) // 2, 64))
        self._known["is_thin"] = np.zeros((1, self.size), dtype=bool)
        if fit is not None:
            self.thinned = self._nodes[fit[0]], fit[1]
            kept = self._with_nodes(*self.thinned)._moments()
            self._known["is_thin"] = (np.abs(kept - moments)[:2] <= 4e-6 * np.stack([variance**0.5, variance])).all(0)[
                None
            ]

    def _in_bulk(self, formula: Callable[[Univariate, np.ndarray], Value], which: np.ndarray, x: np.ndarray) -> Any:
        """Σ wₖ formula(fₖ, x)."""
        self._thin_out()
        groups = [(self, np.arange(len(x)))]
        if self.thinned and self._is_large:
            is_thin = self._known["is_thin"][0, which]
            groups = [(self, np.flatnonzero(~is_thin)), (self._with_nodes(*self.thinned), np.flatnonzero(is_thin))]
        found = np.empty(len(x))
        for distribution, places in groups:
            for block in distribution._blocks(len(places)):
                conditional, weights = distribution._block(which[places[block]])
                found[places[block]] = _average(weights, formula(conditional, x[places[block]])) / weights.sum(0)
        return found

    def bulk_cdf(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self._in_bulk(bulk_cdf, which, x)

    def _bulk_density(self, which: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self._in_bulk(lambda distribution, x: np.exp(distribution.guarded_log_density(x)), which, x)

    def _typical(self) -> Univariate:
        """Each member's conditional at the heaviest node."""
        first = self._weights[self._index(self._nodes, np.zeros(1, dtype=np.intp))]
        index = self._index(self._nodes[first.argmax()], self.positions(self.shape))
        return self.conditional.members(self._full, index)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        """The typical node's quantile, stretched to the mixture's mean and sd."""
        typical = self._typical()
        x = rough_quantiles(typical, p) if np.all(np.minimum(p, q) > 1e-9) else typical.inverse_cdf(p, q)
        stretched = self.mean_formula() + (x - typical.mean_formula()) * self.sd_formula() / typical.sd_formula()
        lower, upper = self.support()
        return np.where((lower < stretched) & (stretched < upper), stretched, x)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        self._thin_out()
        if self.has_atoms or np.any(np.minimum(p, q) < _BULK):
            return super().inverse_cdf(p, q)
        return self.bulk_quantiles(p, q, self.bulk_cdf, self._bulk_density, 1e-4 if self._is_large else 1e-6)

    def rough_quantiles(self, p: np.ndarray) -> Value:
        return (
            self.quantile_guess(p, 1 - p) if self._is_large and self.is_unimodal().all() else self.inverse_cdf(p, 1 - p)
        )

    def is_unimodal(self) -> np.ndarray:
        """Bells that differ by little, against their own widths, add up to a bell."""
        _, variance, between = self._moments()
        is_tight = (between < 0.02 * variance) & np.isfinite(variance) & self._is_large
        return is_tight.reshape(self.shape) & is_unimodal(self._typical())

    def profile(self) -> Profile:
        profile = profile_of.dispatch(Univariate)(self)
        if self.has_atoms or not self._is_large:
            return profile

        def at_points(formula: Callable[..., np.ndarray], which: np.ndarray, x: np.ndarray) -> np.ndarray:
            return formula(np.broadcast_to(which, x.shape).ravel(), x.ravel()).reshape(x.shape)

        self._thin_out()
        return replace(profile, log_density=lambda which, x: np.log(at_points(self._bulk_density, which, x)))

    def atoms(self) -> np.ndarray:
        points = atoms_of(self._block(np.arange(self.size))[0])
        if np.any(points != points[:, :1]):
            raise JigoError(f"The atoms of {self.conditional.family} move from node to node. Use draws instead.")
        return points[:, 0].reshape(-1, *self.shape)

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
                values = average_of(conditional.flattened(weights.shape))(each).reshape(weights.shape)
                # A function that is not smooth may be a rare event's, which makes any tail look heavy.
                found[block] = (_checked_average if task.smooth and not task.is_finite else _average)(weights, values)
            return found

        return (remembered(self) if quick else None) or average


atoms_of.register(Compound, Compound.atoms)
average_of.register(Compound, Compound.average)
bulk_cdf.register(Compound, lambda distribution, x: distribution.pointwise(distribution.bulk_cdf, x))
is_unimodal.register(Compound, Compound.is_unimodal)
profile_of.register(Compound, Compound.profile)
rough_quantiles.register(Compound, Compound.rough_quantiles)


def _moments_of(conditional: Univariate, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    means, variances = (
        np.broadcast_to(each, weights.shape) for each in (conditional.mean_formula(), conditional.variance_formula())
    )
    # On the whole line, an sd without a mean makes both tails too heavy for one.
    lower, upper = conditional.support()
    mean = _checked_average(weights, means, np.where(np.isinf(lower) & np.isinf(upper), variances**0.5, 0))
    squares = (means - mean) ** 2
    variance, between = _checked_average(weights, variances + squares), _average(weights, squares)
    return mean, np.where(np.isinf(mean), np.inf, variance), between


def _checked_average(weights: np.ndarray, values: np.ndarray, spread: Value = 0) -> np.ndarray:
    """Infinite or NaN where it would go on growing with more nodes. `spread` widens each value on both sides."""
    if weights.min() > FAR:
        return _average(weights, values)
    shifts = values - np.take_along_axis(values, weights.argmax(0)[None], 0)
    above, below = (np.where(sum_diverges(spread + each, weights), np.inf, 0) for each in (shifts, -shifts))
    return _average(weights, values) + above - below


def _average(weights: np.ndarray, values: Value) -> np.ndarray:
    total = (weights * values).sum(0)
    return total if np.isfinite(total).all() else np.where(weights > 0, weighted(weights, values), 0).sum(0)
