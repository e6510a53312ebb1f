"""The adaptive integrator, for many problems at once.

Each problem's range is cut into panels. A panel is integrated by the Gauss–Lobatto rule, and the last coefficients of
the Chebyshev series through its nodes bound its error. Panels whose error is too large are cut in four, until none is.

`refine` does that for integrals and for sums over whole numbers. `quadrature/log_panels.py` does it for a log density,
and keeps the polynomials. Their callers only choose a change of variables and the first panels.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from jigo.numerics import lobatto

# From points shaped (nodes, panels), and each panel's problem, to values shaped (…, nodes, panels).
Integrand = Callable[[np.ndarray, np.ndarray], np.ndarray]
# From an integrand and panels to their integrals, those of the absolute value, and their errors: (3, …, panels).
Rule = Callable[[Integrand, np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# A panel of no more than four times this many whole numbers is added term by term.
SHORT = 16
_BLOCK = 1 << 10  # panels evaluated at once, so that the integrand's temporary arrays stay in cache
# The weights for a panel of width 1, above those that give the last coefficients.
_INTEGRAL_WEIGHTS = np.vstack([lobatto.WEIGHTS, lobatto.TO_COEFFICIENTS.T[-3:]])
_ROUNDS = 27  # after which a panel is 2⁻⁵⁴ of its first width, and floats can go no finer


class Panels(ABC):
    """A table with a row for each panel. `members` says which problem each belongs to."""

    COLUMNS: tuple[str, ...]
    members: np.ndarray

    @abstractmethod
    def quarters(self, which: np.ndarray) -> Self:
        """Four measured panels in place of each of these."""

    @abstractmethod
    def weigh(self) -> None:
        """Brings each problem's total up to date."""

    def refine(self, is_wanting: Callable[[Self], np.ndarray], rounds: int) -> Self:
        """Splits the panels that are wanting until none is. Their order is kept."""
        self.weigh()
        for _ in range(rounds):
            if not (is_split := is_wanting(self)).any():
                break
            parts = self.quarters(np.flatnonzero(is_split))
            rows = np.arange(len(is_split)).repeat(1 + 3 * is_split)
            new = np.flatnonzero(is_split[rows])
            for name in self.COLUMNS:
                column = getattr(self, name).take(rows, axis=0)
                column[new] = getattr(parts, name)
                setattr(self, name, column)
            self.weigh()
        return self


class _RulePanels(Panels):
    """Panels of an ordinary integrand. `found` holds what the rule gave for each, and `totals` for each problem."""

    COLUMNS = ("left", "width", "members", "found")

    def __init__(self, rule: Callable[..., np.ndarray], count: int, *panels: np.ndarray) -> None:
        self._rule, self._count = rule, count
        self.left, self.width, self.members = panels
        blocks = ([each[at : at + _BLOCK] for each in panels] for at in range(0, len(self.left), _BLOCK))
        self.found = np.concatenate([rule(*block).T for block in blocks])

    def quarters(self, which: np.ndarray) -> Self:
        parts = type(self)(self._rule, self._count, *split(self.left[which], self.width[which], self.members[which], 4))
        # A node has met a pole. The panel is left out, and its neighbours' errors tell if that matters.
        parts.found[~np.isfinite(parts.found[..., 1])] = 0, 0, np.inf
        return parts

    def weigh(self) -> None:
        self.sizes = self.total(self.found[..., 1])

    def total(self, values: np.ndarray) -> np.ndarray:
        columns = [np.bincount(self.members, each, self._count) for each in values.reshape(len(values), -1).T]
        return np.transpose(columns).reshape(self._count, *values.shape[1:])


def refine(
    rule: Rule,
    integrand: Integrand,
    panels: tuple[np.ndarray, np.ndarray, np.ndarray],
    count: int,
    tolerance: float,
    most_open: int = 256,
) -> np.ndarray:
    """Rows of totals, of totals of absolute values, and of errors, for `count` problems: (3, …, count).

    `panels` holds each panel's left end, width and problem. One is split if its error exceeds `tolerance` of its
    problem's absolute total. Noise, unlike a kink or a pole, keeps every panel open, so a problem that has over
    `most_open` such panels is left as it is.
    """

    def is_wanting(table: _RulePanels) -> np.ndarray:
        is_open = table.found[..., 2] > tolerance * table.sizes[table.members]
        is_open = is_open.any(1) if is_open.ndim > 1 else is_open
        return is_open & (np.bincount(table.members, is_open, count) <= most_open)[table.members]

    if not len(panels[0]):
        return np.zeros((3, count))
    table = _RulePanels(functools.partial(rule, integrand), count, *panels).refine(is_wanting, _ROUNDS)
    table.found[np.isinf(table.found[..., 2]), 2] = 0
    return table.total(table.found).T


def split(
    left: np.ndarray, width: np.ndarray, which: np.ndarray, parts: int | np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each panel cut into equal parts."""
    parts = np.broadcast_to(parts, left.shape)
    place = np.arange(parts.sum()) - np.repeat(np.cumsum(parts) - parts, parts)
    width = np.repeat(width / parts, parts)
    return np.repeat(left, parts) + place * width, width, np.repeat(which, parts)


def shortened(
    left: np.ndarray, width: np.ndarray, which: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Panels of whole numbers, cut until those at each problem's `points` are added term by term."""
    while True:
        holds = ((left - 1 <= points[:, which]) & (points[:, which] <= left + width)).any(0) & (width > 4 * SHORT)
        if not holds.any():
            return left, width, which
        left, width, which = split(left, width, which, np.where(holds, 4, 1))


def integral_rule(integrand: Integrand, left: np.ndarray, width: np.ndarray, which: np.ndarray) -> np.ndarray:
    """The Gauss–Lobatto rule, with its ends drawn in a little, since a pole is often at one."""
    points = left + width * lobatto.NODES[:, None].clip(5e-13, 1 - 5e-13)
    return _weighed(_INTEGRAL_WEIGHTS, integrand(points, which)) * width


def sum_rule(integrand: Integrand, left: np.ndarray, width: np.ndarray, which: np.ndarray) -> np.ndarray:
    """The sum over left, left + 1, …, left + width − 1, where each width is a power of 2."""
    found = np.empty((3, len(left)))
    for size in np.unique(width):
        mine = width == size
        offsets, weights = _sum_weights(float(size))
        found[:, mine] = _weighed(weights, integrand(left[mine] + offsets[:, None], which[mine]))
    return found


def _weighed(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    errors = np.abs(weights[1:] @ values).max(-2, initial=0)
    return np.stack([weights[0] @ values, np.abs(weights[0]) @ np.abs(values), errors])


@functools.cache
def _sum_weights(size: float) -> tuple[np.ndarray, np.ndarray]:
    """The whole numbers nearest the nodes, and weights that sum the polynomial through them over the whole panel."""
    if size <= 4 * SHORT:
        return np.arange(size), np.ones((1, int(size)))
    offsets, degree = np.round(lobatto.NODES * (size - 1)), lobatto.SIZE - 1
    to_series = np.linalg.inv(chebyshev.chebvander(2 * offsets / (size - 1) - 1, degree))
    if size <= 1 << 14:
        sums = chebyshev.chebvander(np.linspace(-1, 1, int(size)), degree).sum(0)
    else:
        # Euler–Maclaurin. For an even k, ∫Tₖ = 2/(1 − k²), Tₖ(±1) = 1 and Tₖ′(±1) = ±k². An odd k gives 0.
        sums, k = np.zeros(lobatto.SIZE), np.arange(0, lobatto.SIZE, 2)
        sums[k] = (size - 1) / (1 - k * k) + 1 + k * k / (3 * (size - 1))
    return offsets, np.vstack([sums @ to_series, size * to_series[-3:]])
