"""E f(X) for a flat batch, with relative accuracy: integrals and sums outward from each member's median.

An `Average` is prepared once for a batch, and then answers many problems, each on one member. Its
function takes points shaped (nodes, m) and the m problems that they belong to. An expectation that
diverges is ±inf, and NaN marks one that is undefined or cannot be settled.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jigo.numerics.panels import Integrand
from jigo.records import record

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

# Where a log weight is below this, nothing counts and the function is not called.
FLOOR = -700.0
# This many members or problems, or fewer, get a finer first look.
FEW = 16


@record
class Task:
    """What to average, and the member for each problem.

    `breaks`, shaped (k, problems), are points where the function may turn or jump. `smooth` promises
    that it has no narrow feature of its own. `is_finite` promises that the answer exists.
    """

    function: Integrand
    members: np.ndarray
    breaks: np.ndarray | None = None
    smooth: bool = False
    is_finite: bool = False
    tolerance: float = 1e-10

    def part(self, kept: np.ndarray, members: np.ndarray) -> Task:
        """The problems `kept`, on other members."""
        breaks = None if self.breaks is None else self.breaks[:, kept]
        return replace(self, function=lambda x, which: self.function(x, kept[which]), members=members, breaks=breaks)


class Outward:
    """Each member's two halves, from `lower` to `upper`. Half 2i runs down from member i's median, and 2i + 1 up."""

    def __init__(
        self, distribution: Univariate, lower: np.ndarray, upper: np.ndarray, centre: np.ndarray, log_mass: np.ndarray
    ) -> None:
        self.distribution, self.size, self.log_mass = distribution, len(centre), log_mass
        self.centre, self.end = np.repeat(centre, 2), np.stack([lower, upper], axis=1).ravel()
        self.sign = np.tile([-1.0, 1.0], self.size)
        self.reach = np.abs(self.end - self.centre)
        # What the function is asked about in place of a point with no weight.
        self.usual = self.centre

    def log_density(self, x: np.ndarray, half: np.ndarray) -> np.ndarray:
        found = self.distribution.members((self.size,), half // 2).log_density(x) - self.log_mass[half // 2]
        return np.broadcast_to(found, x.shape)

    def place(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points at coordinate t, and the logs of their weights."""
        raise NotImplementedError

    def weigh(self, t: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`place`, or something quicker that is near it."""
        return self.place(t, half)

    def terms(self, task: Task, t: np.ndarray, half: np.ndarray, which: np.ndarray) -> np.ndarray:
        x, log_weight = self.weigh(t, half)
        is_live = (log_weight > FLOOR - 8) & (log_weight < np.inf)
        values = task.function(np.where(is_live, x, self.usual[half]), which)
        return np.where(is_live, values * np.exp(log_weight), 0)

    def last_live(self, ladder: np.ndarray, steps: int) -> np.ndarray:
        """The greatest t on each half with any weight, to within 2^−steps of a rung."""
        halves = np.arange(2 * self.size)
        is_live = self.place(ladder, halves)[1] > FLOOR
        rung = np.where(is_live.any(0), len(ladder) - 1 - is_live[::-1].argmax(0), 0)
        low, high = ladder[rung, halves], ladder[np.minimum(rung + 1, len(ladder) - 1), halves]
        halves = np.flatnonzero(low < high)
        for _ in range(steps if len(halves) else 0):
            middle = (low[halves] + high[halves]) / 2
            is_live = self.place(middle[None], halves)[1][0] > FLOOR
            low[halves[is_live]], high[halves[~is_live]] = middle[is_live], middle[~is_live]
        return low


def halves_of(members: np.ndarray) -> np.ndarray:
    return (2 * members[:, None] + [0, 1]).ravel()


def verdict(task: Task, found: np.ndarray, beyond: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Each problem's total from its halves', or NaN if its error is too large to report it."""
    total = np.where(np.isinf(beyond), beyond, found[0] + beyond).reshape(-1, 2).sum(1)
    size, error = (each.reshape(-1, 2).sum(1) for each in (found[1] + np.abs(beyond), found[2] + 100 * doubt))
    return np.where((error > 1e-4 * size + 1e-290) & np.isfinite(total) & (not task.is_finite), np.nan, total)
