"""Averages over a density."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions.summaries.averages import FEW, FLOOR, Outward, Task, halves_of, verdict
from jigo.numerics import panels

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

_FARTHEST = 1e100
_STEPS = 28, 64  # of the trapezoid rules, on each side
_LADDER = np.array([0, 0.9, 1.8, 2.6, 3.4, 4.2, 5, 6.5, 9, 14, 24, 44, 84, 160, 320, 640, 1000])[:, None]


class Integrals(Outward):
    """For a density. A half's coordinate is t, at distance d = spread × sinh t from the median.

    Towards a finite end at `reach`, d is bent so that the gap which is left is reach × exp(−d / reach).
    """

    def __init__(
        self, distribution: Univariate, lower: np.ndarray, upper: np.ndarray, marks: np.ndarray, log_mass: np.ndarray
    ) -> None:
        """`marks` holds the median, between the quantiles at one standard deviation of a Normal."""
        self.gap = np.stack([last_gap(end, upper - lower) for end in (lower, upper)], axis=1).ravel()
        centre = np.clip(marks[1], lower + 1e3 * self.gap[::2], upper - 1e3 * self.gap[1::2])
        super().__init__(distribution, lower, upper, np.where(lower < centre, centre, marks[1]), log_mass)
        distance = np.abs(marks[[0, 2]].T.ravel() - self.centre)
        distance = np.maximum(distance, np.maximum(1e-15 * np.abs(self.centre), 1e-300))
        # A pole at the nearer end shapes both halves, on the scale of its own distance.
        nearer = np.repeat(self.reach.reshape(-1, 2).min(1), 2)
        self.spread = np.minimum(self._unbent(distance, self.reach), np.clip(8 * nearer, 1e-300, _FARTHEST))
        self.usual = self._point(np.full(2 * self.size, 0.1), np.arange(2 * self.size))[0]

    @staticmethod
    def _unbent(distance: np.ndarray, reach: np.ndarray) -> np.ndarray:
        return np.where(np.isinf(reach), distance, -reach * np.log1p(-np.minimum(distance / reach, 1)))

    def _coordinate(self, d: np.ndarray, half: np.ndarray | slice) -> np.ndarray:
        ratio = d / self.spread[half]
        return np.where(ratio < 1e100, np.arcsinh(ratio), np.log(2 * d) - np.log(self.spread[half]))

    def _point(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x, and log dx/dt."""
        reach, sign, end = self.reach[half], self.sign[half], self.end[half]
        log_rise, fall = t + np.log(self.spread[half] / 2), np.expm1(-2 * t)
        d, log_jacobian = -np.exp(log_rise) * fall, log_rise + np.log(2 + fall)
        if np.isinf(reach).all():
            return self.centre[half] + sign * d, log_jacobian
        u = d / reach
        near = self.centre[half] + sign * np.where(np.isinf(reach), d, -reach * np.expm1(-u))
        x = np.where(u < 1, near, end - sign * reach * np.exp(-u))
        # The gap is that of x as rounded, which cancels the rounding in a density with a pole.
        return x, log_jacobian + np.where(u < 1, -u, np.log(np.abs(end - x) / reach))

    def place(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, log_jacobian = self._point(t, half)
        return x, self.log_density(x, half) + log_jacobian

    @functools.cached_property
    def _edge(self) -> np.ndarray:
        """The t at which the floats run out."""
        farthest = np.where(
            np.isinf(self.reach),
            np.maximum(_FARTHEST, 1e6 * np.abs(self.centre)),
            self.reach * np.maximum(np.log(self.reach) - np.log(self.gap), 0),
        )
        return np.nan_to_num(self._coordinate(farthest, slice(None)))

    @functools.cached_property
    def limit(self) -> np.ndarray:
        return self.last_live(np.minimum(_LADDER, self._edge), steps=7)

    def __call__(self, task: Task) -> np.ndarray:
        totals = np.full(len(task.members), np.nan)
        # For a few problems, points cost less than a second attempt.
        steps = () if not task.smooth else _STEPS[1:] if len(totals) <= FEW else _STEPS
        rules: list[Callable[[Task], np.ndarray]] = [functools.partial(self._by_trapezoids, each) for each in steps]
        for rule in *rules, self._by_panels:
            if len(rest := np.flatnonzero(np.isnan(totals))):
                totals[rest] = rule(task.part(rest, task.members[rest]))
        return totals

    def _by_trapezoids(self, steps: int, task: Task) -> np.ndarray:
        """A quick rule for bell-shaped integrands, in the log or logit of x. It gives NaN for others."""
        t = np.arange(-steps, steps + 1)[:, None] / steps * 2.5
        scores, log_steps = 2.2 * np.sinh(t), np.log(2.2 * np.cosh(t) * (t[1] - t[0]))
        # Lookouts on each side, where a heavy tail would show that the bell is not all there is.
        far = np.c_[[25, 60, 300, 1e4, 1e8, 1e20]] * [-1, 1]
        scores, log_steps = (
            np.vstack([scores, far.reshape(-1, 1)]),
            np.vstack([log_steps, np.log(np.abs(far)).reshape(-1, 1)]),
        )
        totals = np.empty(len(task.members))
        for start in range(0, len(totals), 2048):
            which = np.arange(start, min(start + 2048, len(totals)))
            half = 2 * task.members[which]
            # dx/dy = (x − lower)(upper − x) / (below × above), with 1 for each infinite factor.
            down, up = 1 / self.reach[half], 1 / self.reach[half + 1]
            rate, scale = down + up, (self.spread[half] + self.spread[half + 1]) / 2
            y = scale * scores
            growth = np.expm1(rate * y)
            bend = 1 + growth * np.where(rate > 0, up / rate, 0)
            x = self.centre[half] + np.where(rate > 0, growth / (rate * bend), y)
            x = np.clip(x, self.end[half] + self.gap[half], self.end[half + 1] - self.gap[half + 1])
            weights = np.exp(self.log_density(x, half) + rate * y + log_steps) * (scale / bend**2)
            weights[len(t) :] = np.nan_to_num(weights[len(t) :])
            terms = weights * task.function(np.where(weights > 0, x, self.usual[half]), which)
            weights, terms, outer = (
                weights[: len(t)],
                terms[: len(t)],
                np.abs(terms[len(t) - 1 :]).sum(0) + np.abs(terms[0]),
            )
            total, size = terms.sum(0), np.abs(terms).sum(0)
            is_settled = np.abs(2 * terms[::2].sum(0) - total) < 30 * task.tolerance * size
            is_whole = (outer < task.tolerance * size) & (np.abs(weights.sum(0) - 1) < 1e-9)
            totals[which] = np.where(is_settled & is_whole, total, np.nan)
        return totals

    def _by_panels(self, task: Task) -> np.ndarray:
        halves = halves_of(task.members)
        edges = np.broadcast_to(_LADDER, (len(_LADDER), len(halves)))
        if task.breaks is not None:
            distance = np.maximum(self.sign[halves] * (np.repeat(task.breaks, 2, axis=1) - self.centre[halves]), 0)
            breaks = self._coordinate(self._unbent(distance, self.reach[halves]), halves)
            edges = np.sort(np.concatenate([edges, np.nan_to_num(breaks)]), axis=0)
        edges = np.minimum(edges, self.limit[halves])
        rung, side = np.nonzero(np.diff(edges, axis=0) > 0)
        parts = 4 if len(task.members) <= FEW and not task.smooth else 1
        first = panels.split(edges[rung, side], edges[rung + 1, side] - edges[rung, side], side, parts)

        def integrand(t: np.ndarray, side: np.ndarray) -> np.ndarray:
            return self.terms(task, t, halves[side], side // 2)

        found = panels.refine(panels.integral_rule, integrand, first, len(halves), task.tolerance)
        return verdict(task, found, *self._beyond(task, halves))

    @functools.cached_property
    def _rim(self) -> np.ndarray:
        """Four points back from each limit, the logs of their distances, and their log densities."""
        halves, is_open = np.arange(2 * self.size), np.isinf(self.reach)
        steps = np.minimum(self.limit / 8, np.where(is_open, self.limit, 0.1))
        x = self._point(self.limit - steps * np.c_[[0, 1, 2, 3]], halves)[0]
        return np.stack([x, np.log(np.abs(x - np.where(is_open, self.centre, self.end))), self.log_density(x, halves)])

    def _beyond(self, task: Task, halves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What lies past the limit, where the integrand is continued as a power, and the doubt about that."""
        x, log_length, log_density = self._rim[:, :, halves]
        values = task.function(x, np.arange(len(halves)) // 2)
        logs = log_density + log_length + np.log(np.abs(values))
        decay = np.diff(logs, axis=0) / np.abs(np.diff(log_length, axis=0))
        near, far = np.exp(logs[0]) / decay[:2]
        # A function that starts only in the last stretch shows no trend, and its weight is next to nothing.
        counts = (logs[0] > -np.inf) & (logs[1] > -np.inf) & (self.limit[halves] > 0)
        is_endless = (decay[0] < 1e-7) | np.isinf(values[0])
        beyond = np.sign(values[0]) * np.where(is_endless, np.inf, near)
        of_logs = _polynomial_tail(-np.abs(log_length - log_length[0]), log_density + log_length, values)
        is_log = np.isfinite(of_logs)
        beyond, doubt = np.where(is_log, of_logs, beyond), np.where(is_log, 0, np.nan_to_num(np.abs(near - far)))
        return np.where(counts, beyond, 0), np.where(counts, doubt, 0)


class Interpolated(Integrals):
    """The same, with the log weights read from a table in log(1 + t), by cubics."""

    _POINTS = 384

    def __call__(self, task: Task) -> np.ndarray:
        return super().__call__(replace(task, tolerance=1e-8))

    @functools.cached_property
    def _table(self) -> np.ndarray:
        t = np.expm1(np.linspace(0, np.log1p(self.limit), self._POINTS))
        return np.maximum(self.place(t, np.arange(2 * self.size))[1], 2 * FLOOR)

    def weigh(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = np.log1p(t) / np.log1p(self.limit[half]) * (self._POINTS - 1)
        row = np.clip(at.astype(np.intp), 1, self._POINTS - 3)
        u, (a, b, c, d) = at - row, (self._table[row + k, half] for k in (-1, 0, 1, 2))
        bend = ((2 - u) * (a - 2 * b + c) + (1 + u) * (b - 2 * c + d)) / 6
        return self._point(t, half)[0], b + u * (c - b + (u - 1) * bend)


def _polynomial_tail(u: np.ndarray, log_weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """∫ f(u) w(u) du from u = 0 up, if four points show that w is exponential and f a quadratic. Else NaN.

    u is the log of a distance, so f is a log or its square. A tiny shape puts much of their mean past the floats.
    """
    rates, differences = (np.diff(each, axis=0) / np.diff(u, axis=0) for each in (-log_weights, values))
    bends, rate = np.diff(differences, axis=0) / (u[2:] - u[:-2]), rates[0]
    mean = values[0] + (differences[0] - bends[0] * u[1]) / rate + 2 * bends[0] / rate**2
    # A cubic term must be negligible among the points, and out where the weight lies.
    cubic = np.abs((bends[1] - bends[0]) / u[3])
    fits = (cubic * u[3] ** 2 < 1e-6 * np.abs(differences[0])) & (cubic < 1e-3 * np.abs(mean) * rate**3)
    return np.where(fits & (np.ptp(rates, axis=0) < 1e-3 * rate), np.exp(log_weights[0]) * mean / rate, np.nan)


def last_gap(end: np.ndarray, width: np.ndarray) -> np.ndarray:
    """The least distance from an end of a support at which points keep some of their digits."""
    gap = np.maximum(np.minimum(1e-12 * np.abs(end), 1e-9 * width), np.maximum(np.spacing(np.abs(end)), 1e-303))
    # A power of 2 is added to the end without rounding.
    return np.where(np.isinf(end), 0, 2 ** np.floor(np.log2(np.minimum(gap, 1e-4 * width))))
