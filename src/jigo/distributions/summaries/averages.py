"""E f(X) for a flat batch, with relative accuracy: integrals and sums outward from each member's median.

An `Average` is prepared once for a batch, and then answers many problems, each on one member. Its
function takes points shaped (nodes, m) and the m problems that they belong to. An expectation that
diverges is ±inf, and NaN marks one that is undefined or cannot be settled.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jigo.numerics import panels
from jigo.numerics.panels import Integrand

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

# Where a log weight is below this, nothing counts and the function is not called.
_FLOOR = -700.0
_FARTHEST = 1e100
_LADDER = np.array([0, 0.9, 1.8, 2.6, 3.4, 4.2, 5, 6.5, 9, 14, 24, 44, 84, 160, 320, 640, 1000])[:, None]
# A run of this many problems or fewer gets a finer first look.
_FEW = 16


@dataclass(frozen=True)
class Task:
    """What to average, and the member for each problem.

    `breaks`, shaped (k, problems), are points where the function may turn or jump. `smooth` promises
    that it has no narrow feature of its own, and asks for the best value even where that is in doubt.
    """

    function: Integrand
    members: np.ndarray
    breaks: np.ndarray | None = None
    smooth: bool = False
    tolerance: float = 1e-10

    def part(self, kept: np.ndarray, members: np.ndarray) -> Task:
        """The problems `kept`, on other members."""
        breaks = None if self.breaks is None else self.breaks[:, kept]
        return Task(lambda x, which: self.function(x, kept[which]), members, breaks, self.smooth, self.tolerance)


class Outward:
    """A law's two halves, between `lower` and `upper`. Half 2i runs down from member i's median, and 2i + 1 up."""

    def __init__(
        self, law: Univariate, lower: np.ndarray, upper: np.ndarray, centre: np.ndarray, log_mass: np.ndarray
    ) -> None:
        self.law, self.size, self.log_mass = law, len(centre), log_mass
        self.centre, self.end = np.repeat(centre, 2), np.stack([lower, upper], axis=1).ravel()
        self.sign = np.tile([-1.0, 1.0], self.size)
        self.reach = np.abs(self.end - self.centre)

    def log_density(self, x: np.ndarray, half: np.ndarray) -> np.ndarray:
        return self.law.members((self.size,), half // 2).log_density(x) - self.log_mass[half // 2]

    def place(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points at coordinate t, and the logs of their weights."""
        raise NotImplementedError

    def terms(self, task: Task, t: np.ndarray, half: np.ndarray, which: np.ndarray) -> np.ndarray:
        x, log_weight = self.place(t, half)
        is_live = (log_weight > _FLOOR - 8) & (log_weight < np.inf)
        values = task.function(np.where(is_live, x, self.centre[half]), which)
        return np.where(is_live, values * np.exp(log_weight), 0)

    def last_live(self, ladder: np.ndarray, steps: int) -> np.ndarray:
        """The greatest t on each half with any weight, to within 2^−steps of a rung."""
        halves = np.arange(2 * self.size)
        is_live = self.place(ladder, halves)[1] > _FLOOR
        rung = np.where(is_live.any(0), len(ladder) - 1 - is_live[::-1].argmax(0), 0)
        low, high = ladder[rung, halves], ladder[np.minimum(rung + 1, len(ladder) - 1), halves]
        halves = np.flatnonzero(low < high)
        for _ in range(steps if len(halves) else 0):
            middle = (low[halves] + high[halves]) / 2
            is_live = self.place(middle[None], halves)[1][0] > _FLOOR
            low[halves[is_live]], high[halves[~is_live]] = middle[is_live], middle[~is_live]
        return low


def _halves(members: np.ndarray) -> np.ndarray:
    return (2 * members[:, None] + [0, 1]).ravel()


def _verdict(task: Task, found: np.ndarray, beyond: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Each problem's total from its halves', or NaN if its error is too large to report it."""
    total = np.where(np.isinf(beyond), beyond, found[0] + beyond).reshape(-1, 2).sum(1)
    size, error = (each.reshape(-1, 2).sum(1) for each in (found[1] + np.abs(beyond), found[2] + doubt))
    return np.where((error > 1e-4 * size + 1e-290) & np.isfinite(total) & (not task.smooth), np.nan, total)


class Integrals(Outward):
    """For a density. A half's coordinate is t, at distance d = spread × sinh t from the median.

    Towards a finite end at `reach`, d is bent so that the gap which is left is reach × exp(−d / reach).
    """

    def __init__(
        self, law: Univariate, lower: np.ndarray, upper: np.ndarray, marks: np.ndarray, log_mass: np.ndarray
    ) -> None:
        """`marks` holds the median, between the quantiles at one standard deviation of a Normal."""
        # The last gap at an end is wide enough that its points keep some digits.
        self.gap = np.stack([_last_gap(end, upper - lower) for end in (lower, upper)], axis=1).ravel()
        centre = np.clip(marks[1], lower + 1e3 * self.gap[::2], upper - 1e3 * self.gap[1::2])
        super().__init__(law, lower, upper, np.where(lower < centre, centre, marks[1]), log_mass)
        distance = np.abs(marks[[0, 2]].T.ravel() - self.centre)
        distance = np.maximum(distance, np.maximum(1e-15 * np.abs(self.centre), 1e-300))
        self.spread = np.minimum(self._unbent(distance, self.reach), np.minimum(8 * self.reach, _FARTHEST))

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
        d, log_slope = -np.exp(log_rise) * fall, log_rise + np.log(2 + fall)
        if np.isinf(reach).all():
            return self.centre[half] + sign * d, log_slope
        u = d / reach
        near = self.centre[half] + sign * np.where(np.isinf(reach), d, -reach * np.expm1(-u))
        x = np.where(u < 1, near, end - sign * reach * np.exp(-u))
        # The gap is that of x as rounded, which cancels the rounding in a density with a pole.
        return x, log_slope + np.where(u < 1, -u, np.log(np.abs(end - x) / reach))

    def place(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, log_slope = self._point(t, half)
        return x, self.log_density(x, half) + log_slope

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
        totals = self._by_trapezoids(task) if task.smooth else np.full(len(task.members), np.nan)
        if len(rest := np.flatnonzero(np.isnan(totals))):
            totals[rest] = self._by_panels(task.part(rest, task.members[rest]))
        return totals

    def _by_trapezoids(self, task: Task) -> np.ndarray:
        """A quick rule for bell-shaped integrands, in the log or logit of x. It gives NaN for others."""
        t = np.arange(-28, 29)[:, None] / 28 * 2.5
        scores, log_steps = 2.2 * np.sinh(t), np.log(2.2 * np.cosh(t) * (t[1] - t[0]))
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
            terms = weights * task.function(np.where(weights > 0, x, self.centre[half]), which)
            total, size = terms.sum(0), np.abs(terms).sum(0)
            is_settled = np.abs(2 * terms[::2].sum(0) - total) < 30 * task.tolerance * size
            is_whole = (np.abs(terms[[0, -1]]).sum(0) < task.tolerance * size) & (np.abs(weights.sum(0) - 1) < 1e-9)
            totals[which] = np.where(is_settled & is_whole, total, np.nan)
        return totals

    def _by_panels(self, task: Task) -> np.ndarray:
        halves = _halves(task.members)
        edges = np.broadcast_to(_LADDER, (len(_LADDER), len(halves)))
        if task.breaks is not None:
            distance = np.maximum(self.sign[halves] * (np.repeat(task.breaks, 2, axis=1) - self.centre[halves]), 0)
            breaks = self._coordinate(self._unbent(distance, self.reach[halves]), halves)
            edges = np.sort(np.concatenate([edges, np.nan_to_num(breaks)]), axis=0)
        edges = np.minimum(edges, self.limit[halves])
        rung, side = np.nonzero(np.diff(edges, axis=0) > 0)
        parts = 4 if len(task.members) <= _FEW and not task.smooth else 1
        first = panels.split(edges[rung, side], edges[rung + 1, side] - edges[rung, side], side, parts)

        def integrand(t: np.ndarray, side: np.ndarray) -> np.ndarray:
            return self.terms(task, t, halves[side], side // 2)

        found = panels.refine(panels.integral_rule, integrand, first, len(halves), task.tolerance)
        return _verdict(task, found, *self._beyond(task, halves))

    def _beyond(self, task: Task, halves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What lies past the limit, where the integrand is continued as a power, and the doubt about that."""
        limit, is_open = self.limit[halves], np.isinf(self.reach[halves])
        x = self._point(limit - np.minimum(limit / 8, np.where(is_open, limit, 0.1)) * np.c_[[0, 1, 2]], halves)[0]
        log_length = np.log(np.abs(x - np.where(is_open, self.centre[halves], self.end[halves])))
        values = task.function(x, np.arange(len(halves)) // 2)
        heights = self.log_density(x, halves) + log_length + np.log(np.abs(values))
        decay = np.diff(heights, axis=0) / np.abs(np.diff(log_length, axis=0))
        near, far = np.exp(heights[0]) / decay
        # A function that starts only in the last stretch shows no trend, and its weight is next to nothing.
        counts = (heights[0] > -np.inf) & (heights[1] > -np.inf) & (limit > 0)
        is_endless = (decay[0] < 1e-7) | np.isinf(values[0])
        beyond = np.sign(values[0]) * np.where(is_endless, np.inf, near)
        return np.where(counts, beyond, 0), np.where(counts, np.nan_to_num(np.abs(near - far)), 0)


def _last_gap(end: np.ndarray, width: np.ndarray) -> np.ndarray:
    gap = np.maximum(np.minimum(1e-12 * np.abs(end), 1e-9 * width), np.maximum(np.spacing(np.abs(end)), 1e-303))
    return np.where(np.isinf(end), 0, np.minimum(gap, 1e-4 * width))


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
        halves = _halves(task.members)
        limit = self.limit[halves]
        edges = np.r_[0, panels.SHORT * 2.0 ** np.arange(np.log2(limit.max() + 1) + 1)]
        rung, side = np.nonzero(edges[:-1, None] <= limit)
        left, width = edges[rung], np.diff(edges)[rung]
        # Near the median every term is added, as a function of a count may single out any of them.
        is_near = left < (0 if task.smooth else 1 << 15 if len(task.members) <= _FEW else 1 << 7)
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
        return _verdict(task, found, np.where(is_endless, last * np.inf, 0), is_cut * np.abs(last) * limit)
