"""Averages over whole numbers."""

from __future__ import annotations

import functools

import numpy as np

from jigo.distributions.summaries.averages import FEW, Outward, Task, halves_of, verdict
from jigo.numerics import panels


class Sums(Outward):
    """For whole numbers. The upper half starts at the median, and the lower half one below it."""

    def place(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distance = np.floor(t) + (self.sign[half] < 0)
        x = self.centre[half] + self.sign[half] * np.minimum(distance, self.reach[half])
        return x, np.where(distance <= self.reach[half], self.log_density(x, half), -np.inf)

    @functools.cached_property
    def limit(self) -> np.ndarray:
        ladder = np.r_[0, 4.0 ** np.arange(1, 11), 2.0 ** np.arange(24, 100, 4)][:, None]
        return np.floor(self.last_live(np.minimum(ladder, np.maximum(self.reach - (self.sign < 0), 0)), steps=10))

    def __call__(self, task: Task) -> np.ndarray:
        halves = halves_of(task.members)
        limit = self.limit[halves]
        edges = np.r_[0, panels.SHORT * 2.0 ** np.arange(np.log2(limit.max() + 1) + 1)]
        rung, side = np.nonzero(edges[:-1, None] <= limit)
        left, width = edges[rung], np.diff(edges)[rung]
        # Near the median every term is added, as a function of a count may single out any of them.
        is_near = left < (0 if task.smooth else 1 << 15 if len(task.members) <= FEW else 1 << 7)
        first = panels.split(left, width, side, np.where(is_near, np.ceil(width / 64), 1).astype(np.intp))

        if task.breaks is not None:
            breaks = self.sign[halves] * (np.repeat(task.breaks, 2, axis=1) - self.centre[halves])
            first = panels.shortened(*first, breaks)

        def integrand(t: np.ndarray, side: np.ndarray) -> np.ndarray:
            return self.terms(task, t, halves[side], side // 2)

        sides = np.arange(len(halves))
        found = panels.refine(panels.sum_rule, integrand, first, len(halves), task.tolerance, most_open=1 << 13)
        last, before = integrand(np.stack([limit, np.floor(0.9 * limit)]), sides)
        is_cut = (limit + 1 < self.reach[halves]) & (np.abs(last) > 1e-12 * found[1])
        is_endless = is_cut & (np.abs(last) >= np.abs(before)) & (before != 0) & (limit > 0)
        return verdict(task, found, np.where(is_endless, last * np.inf, 0), is_cut * np.abs(last) * limit)
