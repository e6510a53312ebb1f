"""The `Average` of a flat batch, put together from its atoms and its slices."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions.parameters import deferring_checks
from jigo.distributions.parts import Atom, Slice
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.integrals import Integrals, Interpolated
from jigo.distributions.summaries.shortcuts import rough_quantiles
from jigo.distributions.summaries.sums import Sums
from jigo.limits import MEMORY_BLOCK

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

Average = Callable[[Task], np.ndarray]

ONE_SD = np.array([0.16, 0.5, 0.84])[:, None]


@functools.singledispatch
def average_of(distribution: Univariate, quick: bool = False) -> Average:
    """A `quick` one is for a search that asks many times, and may give up some digits."""
    shape = distribution.batch_shape
    terms = []
    for part in distribution.parts():
        log_mass = np.broadcast_to(part.log_mass(), shape)
        if len(present := np.flatnonzero(log_mass > -np.inf)):
            if isinstance(part, Atom):
                average = over_points(np.broadcast_to(part.at, shape)[None, present])
            else:
                average = _over_slice(distribution, part, shape, present)
            terms.append((np.exp(log_mass), present, average))
    return lambda task: _added(terms, task)


def _added(terms: Sequence[tuple[np.ndarray, np.ndarray, Average]], task: Task) -> np.ndarray:
    total = np.zeros(len(task.members))
    for mass, present, average in terms:
        if len(kept := np.flatnonzero(np.isin(task.members, present))):
            members = task.members[kept]
            total[kept] += weighted(mass[members], average(task.part(kept, np.searchsorted(present, members))))
    return total


def weighted(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Their products. An expectation that diverges does so under any weight, even one that has underflowed."""
    return np.where(np.isfinite(values), weights * values, values)


def kept_by(distribution: Univariate, part: Slice, shape: tuple[int, ...], present: np.ndarray) -> Univariate:
    """The distribution of one of its slices, for the members in which it has some probability."""
    family = part.family.members(shape, present)
    if np.all(part.lower == -np.inf) and np.all(part.upper == np.inf):
        return family
    with deferring_checks():
        return distribution.truncated(family, *(np.broadcast_to(end, shape)[present] for end in part.ends()))


def _over_slice(distribution: Univariate, part: Slice, shape: tuple[int, ...], present: np.ndarray) -> Average:
    family, size = part.family.members(shape, present), (len(present),)
    lower, upper, log_mass = (
        np.broadcast_to(np.asarray(each, dtype=float), shape)[present]
        for each in (*part.ends(), Slice(0.0, part.family, part.lower, part.upper).log_mass())
    )
    if (values := family.outcome_values()) is not None:
        outcomes = np.arange(len(values), dtype=float)[:, None]
        weights = np.exp(family.log_density(outcomes) - log_mass) * ((lower <= outcomes) & (outcomes <= upper))
        return over_points(np.broadcast_to(values[:, None], weights.shape), weights)
    kept = kept_by(distribution, part, shape, present)
    if family.discrete:
        half = np.full(size, 0.5)
        return Sums(family, lower, upper, np.broadcast_to(kept.inverse_cdf(half, half), size), log_mass)
    return Integrals(family, lower, upper, np.broadcast_to(rough_quantiles(kept, ONE_SD), (3, *size)), log_mass)


def remembered(distribution: Univariate) -> Average | None:
    """A quick average for a costly density, from a table of it. None where a table misses some probability."""
    shape = distribution.batch_shape
    lower, upper = (np.broadcast_to(np.asarray(end, dtype=float), shape) for end in distribution.support())
    if distribution.discrete:
        first, last = distribution.inverse_cdf(np.c_[[1e-15, 1]], np.c_[[1, 1e-15]])
        if (width := (last - first).max() + 1) > 10_000:
            return None
        values = first + np.arange(width)[:, None]
        return over_points(values, np.exp(distribution.guarded_log_density(values)))
    if distribution.has_atoms:
        return None
    average = Interpolated(distribution, lower, upper, rough_quantiles(distribution, ONE_SD), np.zeros(shape))
    total = average(Task(lambda x, _: np.ones(x.shape), np.arange(*shape)))
    return average if np.all(np.abs(total - 1) < 1e-6) else None


def over_points(points: np.ndarray, weights: np.ndarray | None = None) -> Average:
    """For values shaped (count, members), which by default are equally likely."""

    def block(task: Task, which: np.ndarray) -> np.ndarray:
        members = task.members[which]
        if weights is None:
            return task.function(points[:, members], which).mean(0)
        x, w = points[:, members], weights[:, members]
        likeliest = np.take_along_axis(x, w.argmax(0)[None], 0)
        return np.where(w > 0, w * task.function(np.where(w > 0, x, likeliest), which), 0).sum(0)

    return lambda task: np.concatenate([block(task, which) for which in blocks(len(task.members), len(points))])


def blocks(count: int, cost: int, cells: int = MEMORY_BLOCK) -> list[np.ndarray]:
    """The indices below `count`, in runs that take bounded memory at `cost` cells for each."""
    step = max(cells // cost, 1)
    return [np.arange(start, min(start + step, count)) for start in range(0, count, step)]
